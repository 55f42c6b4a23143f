"""The plain types and errors that every other layer shares."""
