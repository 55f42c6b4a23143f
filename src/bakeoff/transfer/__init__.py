"""Moving outcomes between a store and files."""
