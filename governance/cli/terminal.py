"""All that the commands print. Text from files, arguments and servers cannot steer the terminal."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TextIO

from rich.console import Console, Group, RenderableType
from rich.text import Text

from audits.core.redaction import redact

DONE, THRESHOLD_CROSSED, BAD_USE = 0, 1, 2

_NARROWEST, _WIDEST = 40, 120


class CommandError(Exception):
    """Bad use or unusable input. Its text is for the user."""


def printable(text: str) -> str:
    """One line, with control, direction and other invisible characters spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def show(text: str) -> None:
    _write(sys.stdout, text)


def show_bytes(data: bytes) -> None:
    """For output that another program reads, such as a diff. Its line ends stay as they are."""
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def show_json(data: Any) -> None:
    show(json.dumps(data, indent=2))


def complain(message: str) -> None:
    _write(sys.stderr, f"execmap: {printable(redact(message))}")


def _write(stream: TextIO, text: str) -> None:
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        # What is left in the buffer would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # After a closed pipe or a lost message the command goes on, so that its exit code still gates.
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise CommandError(f"Cannot write the output: {error.strerror}.") from None


class Page:
    """A report for Rich to print. Text is passed as `Text`, so that nothing in it is read as markup."""

    def __init__(self) -> None:
        self.width = min(max(shutil.get_terminal_size((100, 0)).columns, _NARROWEST), _WIDEST)
        self.parts: list[RenderableType] = []

    def add(self, text: str, *, indent: int = 0, label: str = "", style: str = "", label_style: str = "") -> None:
        """Adds a paragraph that hangs beside its label."""
        label = printable(label)
        margin = indent + len(label)
        # Rich's own wrapping would cut a long path or setting, which could then not be copied.
        room = max(self.width - margin, 10)
        lines = textwrap.wrap(printable(text), room, break_long_words=False, break_on_hyphens=False)
        body = f"\n{' ' * margin}".join(lines)
        self.parts.append(Text.assemble(" " * indent, (label, label_style), (body, style), overflow="ignore"))

    def gap(self) -> None:
        if self.parts:
            self.parts.append(Text())

    def heading(self, text: str) -> None:
        self.gap()
        self.add(text, style="bold")

    def bullets(self, heading: str, lines: Sequence[str]) -> None:
        if lines:
            self.heading(heading)
        for line in lines:
            self.add(line, indent=2, label="- ")

    def show(self, stream: TextIO | None = None) -> None:
        console = Console(width=self.width, file=stream)
        # Captured, because Rich exits with 1 on a closed pipe, and here 1 means a finding.
        with console.capture() as capture:
            console.print(Group(*self.parts), crop=False)
        _write(stream or sys.stdout, "\n".join(line.rstrip() for line in capture.get().splitlines()))
