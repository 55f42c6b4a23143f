"""How sure every interval and test is."""

ALPHA = 0.05
Z = 1.96
