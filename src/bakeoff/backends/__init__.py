"""Calling models, and telling an outage from a failure."""
