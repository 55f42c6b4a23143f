"""Running a program that nobody has read: where it runs, within what limits, and how it ends."""
