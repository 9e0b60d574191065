"""The programs besides Python that some tests need."""

import shutil
from pathlib import Path

import pytest

_MODULES = Path(__file__).parents[2] / ".tools" / "node_modules"

# What `make tools` installs; None where it has not run. One on PATH is never used.
CLAUDE = min(_MODULES.glob("@anthropic-ai/claude-code-*/claude"), default=None)
CODEX = min(_MODULES.glob("@openai/codex-*/vendor/*/bin/codex"), default=None)
GEMINI = min(_MODULES.glob(".bin/gemini"), default=None)
OPENCODE = min(_MODULES.glob("opencode-*/bin/opencode"), key=lambda path: len(str(path)), default=None)
SRT = min(_MODULES.glob(".bin/srt"), default=None)


def needs(*programs):
    """A marker that skips the test unless these are on PATH."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"Not installed: {', '.join(missing)}.")
