"""Edits that take a repository's settings toward a baseline."""
