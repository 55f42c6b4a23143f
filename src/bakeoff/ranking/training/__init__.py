"""Training runs into groups, ranks and verdicts."""
