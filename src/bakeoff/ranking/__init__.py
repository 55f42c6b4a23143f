"""Outcomes in; standings and comparisons out."""
