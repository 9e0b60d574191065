"""Measures `execmap probe --fleet`, with the agents of `make tools` and a server of its own."""
