"""Coding agents: the workspace that each is given, how it is started, and what it reports."""
