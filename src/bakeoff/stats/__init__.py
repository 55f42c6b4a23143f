"""Pure mathematics, with no I/O."""
