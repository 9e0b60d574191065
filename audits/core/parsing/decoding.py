"""Turns a file's bytes into clean text, and records an unusual encoding or line end, for which some agents refuse it.

Only text is sent and stored, so a last comment such as `# saved as: utf-16` carries what the bytes showed. It is kept
only on a file that its agent refuses.
"""

import codecs
import re
from dataclasses import replace

import chardet

from audits.core.boundary.base import storable
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.types import InputError, SourceFile

# More code pages would make the guess worse for these: a few names are little to go by.
ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1250")
# Such lines read the same in each, and their English would outweigh the names that do not.
_ASCII_LINES = re.compile(rb"^[\t\r -~]*+(?:\n|\Z)", re.MULTILINE)
FLAWS = {
    "utf-16": "is saved as UTF-16",
    "wide": "is saved as UTF-32, or as UTF-16 that is big-endian or has no byte-order mark",
    "8-bit": "is not valid UTF-8",
    "bom": "starts with a byte-order mark",
    "cr": "has a carriage return with no line feed after it",
    "padding": "has a second byte-order mark, or a NUL or Ctrl-Z at its end",
}
_NAME = f"(?:{'|'.join(FLAWS)})"
LAST_LINE = re.compile(rf"\r?\n(?:#|//) saved as: ({_NAME}(?: {_NAME})*)\s*+\Z")
# Starlark skips a carriage return in an indent, a line of comment or a string. A comment goes on after it.
_SKIPS_CR = re.compile(r"""^[ \r]++(?:#.*)?|^#.*|"(?>[^"\\\n]|\\.)*+"?|'(?>[^'\\\n]|\\.)*+'?""", re.MULTILINE)


def decode(path: str, data: bytes) -> str:
    text = decode_anything(data)
    if "\x00" in text.rstrip("\x00"):
        raise InputError("this is not a text file", file=path)
    return normalise(text)


def decode_anything(data: bytes) -> str:
    """UTF-8's byte-order mark stays in the text, since some agents refuse a file for it."""
    body = data.removeprefix(codecs.BOM_UTF8)
    found = chardet.detect(_ASCII_LINES.sub(b"", body), include_encodings=ENCODINGS, max_bytes=len(body) + 1)
    return ("" if body == data else "\ufeff") + body.decode(found["encoding"] or "utf-8", errors="replace")


def normalise(text: str) -> str:
    """No byte-order mark, LF line ends, and nothing that a database refuses."""
    if text.count("\x00") * 3 > len(text):
        # UTF-16 that a client read a byte at a time. Left so, its secrets would pass the redactor.
        text = text.replace("\x00", "").lstrip("\ufffdÿþ")
    return storable(text.lstrip("\ufeff").rstrip("\x00\x1a").replace("\r\n", "\n").replace("\r", "\n"))


def source_from(path: str, data: bytes) -> SourceFile:
    """The file as clean text, with a last line if it was saved in an unusual way."""
    text = decode_anything(data)
    source, flaws = without_flaws(SourceFile(path, text))
    if data.startswith(codecs.BOM_UTF16_LE) and not data.startswith(codecs.BOM_UTF32_LE):
        flaws.add("utf-16")
    elif b"\0" in data.rstrip(b"\0") and "\0" not in text.rstrip("\0"):
        flaws.add("wide")
    elif data.decode(errors="ignore").encode() != data:
        flaws.add("8-bit")
    return _with_flaws(source, flaws)


def without_flaws(source: SourceFile) -> tuple[SourceFile, set[str]]:
    """The file as clean text that can be parsed, and the keys of `FLAWS` that it had."""
    text, flaws = source.text, set[str]()
    if last_line := LAST_LINE.search(text):
        text, flaws = text[: last_line.start()], set(last_line[1].split())
    if source.path.lower().endswith(".rules") and "\r" in text:
        text = _SKIPS_CR.sub(lambda found: found[0].replace("\r", ""), text)
    signs = {
        "bom": text.startswith("\ufeff"),
        "cr": re.search(r"\r(?!\n)", text),
        "padding": text.startswith("\ufeff\ufeff") or text.endswith(("\0", "\x1a")),
    }
    return replace(source, text=normalise(text)), flaws | {flaw for flaw, found in signs.items() if found}


def ignore_if_refused(file: ConfigFile, flaws: set[str]) -> None:
    """Mark the file as ignored if it has `flaws` that its agent refuses. Call this after all parsing."""
    if flaws and file.status == "read":
        cause = next(words for flaw, words in FLAWS.items() if flaw in flaws)
        fix = "Save it as UTF-8 without a byte-order mark, with LF or CRLF line ends."
        file.ignore(f"The agent cannot load this file, because it {cause}.", fix, 1)
        file.source = _with_flaws(file.source, flaws)


def _with_flaws(source: SourceFile, flaws: set[str]) -> SourceFile:
    comment = "//" if source.text.lstrip().startswith(("{", "/")) or ".json" in source.path[-6:] else "#"
    return replace(source, text=f"{source.text}\n{comment} saved as: {' '.join(sorted(flaws))}") if flaws else source
