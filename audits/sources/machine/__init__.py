"""Reads a machine for `execmap collect`. It only opens files, and runs nothing."""
