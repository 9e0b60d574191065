"""Has the real agents judge our models of their rules: `make conformance`. See docs/reference/conformance.md."""
