"""Edits JSON with comments by the spans of its tokens."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from audits.core.fixes.edits import Edit
from audits.core.parsing.document import KeyPath
from audits.core.parsing.syntax.json_tree import TOKEN


@dataclass
class _Entry:
    """A value, with its key if it has one."""

    start: int
    value_start: int
    end: int
    # A list's entry goes by its text.
    name: Any = None
    bracket: str = ""
    entries: list["_Entry"] = field(default_factory=list)
    comma: int | None = None

    def find(self, step: str | int) -> "_Entry | None":
        """Of a repeated key, the last counts."""
        if isinstance(step, int):
            return self.entries[step]
        order = self.entries[::-1] if self.bracket == "{" else self.entries
        return next((entry for entry in order if entry.name == step), None)

    def walk(self) -> Iterator["_Entry"]:
        yield self
        for entry in self.entries:
            yield from entry.walk()


def _parse(text: str) -> _Entry:
    tokens = [token for token in TOKEN.finditer(text) if token[0][0] not in "/\n"][::-1]

    def value() -> _Entry:
        token = tokens.pop()
        entry = _Entry(token.start(), token.start(), token.end())
        if token[0] not in ("{", "["):
            entry.name = json.loads(token[0])
            return entry
        entry.bracket = token[0]
        while tokens[-1][0] not in ("}", "]"):
            key = tokens.pop() if entry.bracket == "{" else None
            entry.entries.append(inner := value())
            if key:
                inner.start, inner.name = key.start(), json.loads(key[0])
            if tokens[-1][0] == ",":
                inner.comma = tokens.pop().start()
        entry.end = tokens.pop().end()
        return entry

    return value()


def positions(text: str, path: KeyPath) -> KeyPath:
    """The path as positions, which are the same in a kept text and in the real one."""
    parent, found = _parse(text), list[str | int]()
    for step in path:
        if not (entry := parent.find(step)):
            raise KeyError(step)
        found.append(parent.entries.index(entry))
        parent = entry
    return tuple(found)


def apply(text: str, edit: Edit) -> str:
    if all(token[0][0] in "/\n" for token in TOKEN.finditer(text)):
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    parent = entry = _parse(text)
    if edit.operation == "drop-trailing-commas":
        commas = (one.entries[-1].comma for one in entry.walk() if one.entries)
        for comma in sorted(filter(None, commas), reverse=True):
            text = text[:comma] + text[comma + 1 :]
        return text
    for depth, step in enumerate(edit.path):
        if not (found := entry.find(step)):
            if edit.operation not in ("set", "prepend", "add") or entry.bracket != "{":
                raise KeyError(step)
            value = edit.value
            for key in reversed(edit.path[depth:]):
                value = {key: value}
            return _insert(text, entry, value, first=edit.operation == "prepend" and depth == len(edit.path) - 1)
        parent, entry = entry, found
    return _change(text, parent, entry, edit)


def _change(text: str, parent: _Entry, entry: _Entry, edit: Edit) -> str:
    if edit.operation == "drop-repeats":
        first, _, *_ = (other for other in parent.entries if other.name == entry.name)
        return _remove(text, parent, first)
    if edit.operation == "add":
        if entry.bracket != "[":
            raise TypeError("not a list")
        missing = [value for value in edit.value if not entry.find(value)]
        return _insert(text, entry, missing) if missing else text
    margin = _margin(text, parent.entries[0].start)
    if edit.operation in ("set", "prepend"):
        return text[: entry.value_start] + _written(text, edit.value, margin) + text[entry.end :]
    names = [other.name for other in parent.entries if other is not entry]
    if not (new := [name for name in edit.value or () if name not in names]):
        return _remove(text, parent, entry)
    entries = {name: edit.value[name] for name in new} if parent.bracket == "{" else new
    return text[: entry.start] + _entries(text, entries, margin) + text[entry.end :]


def _margin(text: str, at: int) -> str | None:
    """The indentation before `at`, if nothing else is before it on its line."""
    before = text[text.rfind("\n", 0, at) + 1 : at]
    return None if before.strip() else before


def _indent(text: str) -> str:
    return found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "


def _written(text: str, value: Any, margin: str | None) -> str:
    indent = None if margin is None else _indent(text)
    return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", f"\n{margin}")


def _entries(text: str, new: dict[str, Any] | list[Any], margin: str | None) -> str:
    if isinstance(new, dict):
        parts = [f"{_written(text, key, None)}: {_written(text, value, margin)}" for key, value in new.items()]
    else:
        parts = [_written(text, value, margin) for value in new]
    return (", " if margin is None else f",\n{margin}").join(parts)


def _after_comments(text: str, at: int) -> int:
    """Past the comments that follow on this line."""
    found = re.compile(r"(?:[ \t]*(?://.*|/\*.*?\*/))*(?:[ \t]+$)?", re.MULTILINE).match(text, at)
    return found.end() if found else at


def _insert(text: str, parent: _Entry, new: dict[str, Any] | list[Any], *, first: bool = False) -> str:
    if not parent.entries:
        inside, outer = text[: parent.end - 1].rstrip(), _margin(text, parent.start)
        if outer is None and "\n" not in text[parent.value_start : parent.end]:
            return inside + _entries(text, new, None) + text[parent.end - 1 :]
        inner = (outer or "") + _indent(text)
        return f"{inside}\n{inner}{_entries(text, new, inner)}\n{outer or ''}{text[parent.end - 1 :]}"
    margin = _margin(text, parent.entries[0].start)
    entries, gap = _entries(text, new, margin), " " if margin is None else f"\n{margin}"
    if first and margin is None:
        return f"{text[: parent.entries[0].start]}{entries}, {text[parent.entries[0].start :]}"
    if first:
        at = _after_comments(text, parent.value_start + 1)
        return f"{text[:at]}{gap}{entries},{text[at:]}"
    last = parent.entries[-1]
    end = last.end if last.comma is None else last.comma + 1
    at = end if margin is None else _after_comments(text, end)
    before, after = (",", "") if last.comma is None else ("", ",")
    return f"{text[:end]}{before}{text[end:at]}{gap}{entries}{after}{text[at:]}"


def _remove(text: str, parent: _Entry, entry: _Entry) -> str:
    if not (text[parent.value_start + 1 : entry.start] + text[entry.end : parent.end - 1]).strip(", \t\n"):
        return text[: parent.value_start + 1] + text[parent.end - 1 :]
    if entry.comma is not None:
        text = text[: entry.comma] + text[entry.comma + 1 :]
    start, rest = entry.start, text[entry.end :].lstrip(" \t")
    if (margin := _margin(text, start)) is not None and rest.startswith("\n"):
        start -= len(margin) + 1
    elif entry.comma is None and margin is None:
        start, rest = len(text[:start].rstrip(" \t")), text[entry.end :]
    text = text[:start] + rest
    if entry.comma is None and len(parent.entries) > 1 and (comma := parent.entries[-2].comma):
        text = text[:comma] + text[comma + 1 :]
    return text
