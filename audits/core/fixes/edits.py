"""Edits to settings. They name keys and entries, not lines, so one made from a kept text applies to the real file."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from audits.core.parsing.document import KeyPath, Node

Operation = Literal["set", "prepend", "add", "replace", "remove", "substitute", "drop-repeats", "drop-trailing-commas"]


class Edit(NamedTuple):
    """`set` gives a key its value, and `prepend` does so with a new first key. Both make the tables above it.

    `add` appends those of its values that a list lacks. `replace` puts several entries in the place of one.
    `substitute` swaps words within a text in YAML. Its value is the old words and the new.
    `drop-repeats` removes the first copy of a key that JSON has twice.
    """

    file: str
    # In a list, a text stands for the first entry with that text, and a number for a position.
    path: KeyPath
    operation: Operation
    value: Any = None


class Proposal(NamedTuple):
    """Edits that are tried, and kept or dropped, together."""

    summary: str
    edits: tuple[Edit, ...]
    # What will ask or be refused afterwards.
    effect: str = ""
    # What a person must do besides.
    follow_up: str = ""


class ProposedFile(NamedTuple):
    """A file that an organization installs on its machines."""

    name: str
    text: str
    # What it changes for engineers, and what it cannot do.
    notes: tuple[str, ...] = ()
    # Where to install it, by the system's label.
    paths: Mapping[str, str] = {}


def edit_at(node: Node, operation: Operation, value: Any = None) -> Edit:
    """An edit to a value that was read. A list's entry goes by its text, which other edits do not move."""
    path, parent = list[str | int](), node.file.root
    for step in node.path:
        parent = parent.elements[step] if isinstance(step, int) else parent.get(step)
        path.append(parent.text if isinstance(step, int) and parent.text is not None else step)
    return Edit(node.file.path, tuple(path), operation, value)


def whole_words(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w(-]){re.escape(words)}(?![\w(-])")


def without(*nodes: Node) -> tuple[Edit, ...]:
    return tuple(edit_at(node, "remove") for node in nodes if node)
