"""A unified diff that shows no secret."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from audits.core.parsing.decoding import LAST_LINE, normalise
from audits.core.redaction import MARKER, has_marker, is_hidden, redact
from audits.reading import SourceFile
from audits.reading.keeping import dropped_pieces, kept_text
from audits.reading.keeping.values import is_ordinary

_CONTEXT = 3
_EMPTIED_COMMENT = re.compile(r"(?://|#)$|/\* \*/")


class Replacement(NamedTuple):
    # Each a line and a column, from 1. The end is not included.
    start: tuple[int, int]
    end: tuple[int, int]
    text: str


class FileDiff(NamedTuple):
    text: str
    # Whether `git apply` takes it for the real file. False where a line that it must show is hidden.
    applies: bool
    # The same without the old text, which may then hold a secret. Empty where the new text would show one.
    replacements: list[Replacement]


class _Line(NamedTuple):
    sign: str
    shown: str
    # Whether it is shown as the real file has it, and whether it is better left out of the context.
    is_exact: bool
    is_private: bool


def file_diff(path: str, old: str | None, new: str, *, is_kept: bool = False, shown_as: str = "") -> FileDiff:
    """`old` is None for a new file. With `is_kept` the texts are kept ones, and the diff is meant for the real file."""
    before, after = (_split(LAST_LINE.sub("", text) if is_kept else text) for text in (old or "", new))
    removed, added = _shown(path, before, "-", is_kept=is_kept), _shown(path, after, "+", is_kept=is_kept)
    lines: list[_Line] = []
    replacements = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag == "equal":
            lines += [line._replace(sign=" ") for line in removed[start:end]]
        else:
            lines += removed[start:end] + added[new_start:new_end]
            inserted = "".join(after[new_start:new_end]).removeprefix("\ufeff")
            replacements.append(Replacement(_position(before, start), _position(before, end), inserted))
    hunks = list(_hunks(lines))
    name = shown_as or path
    text = f"--- {'/dev/null' if old is None else _header(f'a/{name}')}\n+++ {_header(f'b/{name}')}\n"
    for start, end in hunks:
        text += f"@@ -{_range(lines, start, end, '+')} +{_range(lines, start, end, '-')} @@\n"
        for line in lines[start:end]:
            text += line.sign + line.shown + ("" if line.shown.endswith("\n") else "\n\\ No newline at end of file\n")
    hidden = {line.sign for start, end in hunks for line in lines[start:end] if not line.is_exact}
    return FileDiff(text if hunks else "", not hidden, [] if "+" in hidden else replacements)


def _position(lines: list[str], count: int) -> tuple[int, int]:
    """Where the first `count` lines end. A column counts UTF-16 code units, as editors do."""
    if count and not lines[count - 1].endswith("\n"):
        return count, len(lines[count - 1].removeprefix("\ufeff").encode("utf-16-le", "replace")) // 2 + 1
    return count + 1, 1


def _header(path: str) -> str:
    return path if re.fullmatch(r"[\w./~@+-]+", path) else json.dumps(path, ensure_ascii=False)


def _split(text: str) -> list[str]:
    """Git ends a line at a line feed only."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _shown(path: str, lines: list[str], sign: str, *, is_kept: bool) -> list[_Line]:
    if is_kept:
        hidden = [is_hidden(line) or bool(_EMPTIED_COMMENT.search(line.rstrip())) for line in lines]
        if sign == "-" and path.endswith((".yml", ".yaml", ".md")):
            # Kept YAML has a value that it wrote again on one line, in double quotes, and blanks for its other lines.
            hidden = [was or '"' in line or not line.strip() for was, line in zip(hidden, lines, strict=True)]
        # The real first line may start with a byte order mark, so it is no context.
        return [_Line(sign, line, not hidden[at], hidden[at] or not at) for at, line in enumerate(lines)]
    text = "".join(lines)
    kept, redacted = (iter(one.split("\n")) for one in (kept_text(SourceFile(path, text)), redact(normalise(text))))
    shown = []
    for line in lines:
        real = normalise(line).removesuffix("\n")
        safe, marked = ("\n".join(next(one, "") for _ in real.split("\n")) for one in (kept, redacted))
        # A value that is not kept may be a secret that nothing gives away, unless it is made of ordinary words.
        is_odd = _is_odd(" ".join(dropped_pieces(real, safe)) if safe else real)
        if marked != real or (has_marker(safe) and MARKER not in real) or is_odd:
            shown.append(_Line(sign, safe + ("\n" if line.endswith("\n") else ""), is_exact=False, is_private=True))
        else:
            shown.append(_Line(sign, line, is_exact=True, is_private=safe != real or _is_odd(real)))
    return shown


def _is_odd(text: str) -> bool:
    return not all(map(is_ordinary, text.split()))


def _hunks(lines: list[_Line]) -> Iterator[tuple[int, int]]:
    """The context stops at a private line. Git needs one line after a change, and none before it."""
    hunk: tuple[int, int] | None = None
    for at, line in enumerate(lines):
        if line.sign == " ":
            continue
        start, end = at, min(at + 2, len(lines))
        while start > max(at - _CONTEXT, 0) and not lines[start - 1].is_private:
            start -= 1
        while end < min(at + _CONTEXT + 1, len(lines)) and not lines[end].is_private:
            end += 1
        if hunk and start > hunk[1]:
            yield hunk
            hunk = None
        hunk = (hunk[0] if hunk else start, end)
    if hunk:
        yield hunk


def _range(lines: list[_Line], start: int, end: int, other_side: str) -> str:
    first, count = (sum(line.sign != other_side for line in part) for part in (lines[:start], lines[start:end]))
    return f"{first + bool(count)},{count}"
