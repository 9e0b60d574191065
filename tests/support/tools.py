"""The programs besides Python that some tests need."""

import shutil
from pathlib import Path

import pytest

MODULES = Path(__file__).parents[2] / ".tools" / "node_modules"

# What `make tools` installs; None where it has not run. One on PATH is never used.
CLAUDE = min(MODULES.glob("@anthropic-ai/claude-code-*/claude"), default=None)
CODEX = min(MODULES.glob("@openai/codex-*/vendor/*/bin/codex"), default=None)
GEMINI = min(MODULES.glob(".bin/gemini"), default=None)
OPENCODE = min(MODULES.glob("opencode-*/bin/opencode"), key=lambda path: len(str(path)), default=None)
SRT = min(MODULES.glob(".bin/srt"), default=None)


def needs(*programs):
    """A marker that skips the test unless these are on PATH."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"Not installed: {', '.join(missing)}.")
