"""Applies edits to a file's text, and leaves all else as it was: comments, order, indentation and line ends."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import product

from audits.core.fixes.edits import Edit
from audits.core.parsing.decoding import ENCODINGS, LAST_LINE, decode_anything
from audits.core.parsing.document import KeyPath
from audits.core.parsing.types import InputError, SourceFile
from audits.core.redaction import is_hidden
from audits.fixing.writers import json_text, starlark_text, toml_text, yaml_text
from audits.reading.keeping import kept_text

_WRITERS: dict[str, Callable[[str, Edit], str]] = {
    "json": json_text.apply,
    "jsonc": json_text.apply,
    "toml": toml_text.apply,
    "yaml": yaml_text.apply,
    "yml": yaml_text.apply,
    "md": yaml_text.apply_to_front_matter,
    "rules": starlark_text.apply,
}
# These find an entry of which only a part was kept.
_POSITIONS: dict[object, Callable[[str, KeyPath], KeyPath]] = {
    json_text.apply: json_text.positions,
    yaml_text.apply: yaml_text.positions,
}
_LINE_END = re.compile(r"(\r\n|\r|\n)")


def apply_to_bytes(data: bytes, edits: Sequence[Edit]) -> bytes:
    """As `apply_edits`, for a real file. It keeps its encoding."""
    text = decode_anything(data)
    for encoding, mark in product((*ENCODINGS, "utf-32-le", "utf-32-be"), ("", "\ufeff")):
        with suppress(UnicodeError):
            if (mark + text).encode(encoding) == data:
                return apply_edits(mark + text, edits).encode(encoding)
    raise InputError("its encoding cannot be kept; save it as UTF-8", file=edits[0].file)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """The text after these edits, which are all to one file. It may be the real text or the kept one.

    Raises InputError where an edit does not fit, as when the file has changed since it was read.
    """
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    note = found[0] if (found := LAST_LINE.search(text)) else ""
    old = text.removeprefix(mark).removesuffix(note)
    new = _LINE_END.sub("\n", old)
    for edit in edits:
        try:
            new = _apply(new, edit)
        except (LookupError, ValueError, TypeError, SyntaxError):
            # The error's own text may quote the file.
            raise InputError("the fix does not fit this file as it is now", file=edit.file) from None
    return mark + _with_line_ends(old, new) + note


def _apply(text: str, edit: Edit) -> str:
    writer = _WRITERS[edit.file.rpartition(".")[2].lower()]
    if is_hidden(str(edit.value)):
        raise ValueError("a value that was not kept cannot be written")
    if writer in _POSITIONS and is_hidden(str(edit.path)):
        edit = edit._replace(path=_POSITIONS[writer](kept_text(SourceFile(edit.file, text)), edit.path))
    return writer(text, edit)


def _with_line_ends(old: str, new: str) -> str:
    """Each line that stays keeps its own line end, and a new one gets the file's usual one."""
    pieces = _LINE_END.split(old)
    old_ends, lines = pieces[1::2], new.split("\n")
    usual = max(dict.fromkeys(old_ends), key=old_ends.count, default="\n")
    ends = [usual] * len(lines)
    if len(set(old_ends)) > 1:
        for at, to, size in SequenceMatcher(None, pieces[:-1:2], lines, autojunk=False).get_matching_blocks():
            ends[to : to + size] = old_ends[at : at + size]
    return "".join(line + end for line, end in zip(lines, [*ends[:-1], ""], strict=True))
