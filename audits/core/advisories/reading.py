"""Reads OSV records from a JSON file or a zip of them."""

import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from audits.core.advisories.model import Advisory, newest
from audits.core.advisories.osv import Record
from audits.core.parsing.decoding import decode
from audits.core.parsing.types import InputError
from audits.core.parsing.zips import open_zip, require_plain

MAX_ZIP_BYTES = 256 << 20
MAX_UNPACKED_BYTES = 1024 << 20
MAX_JSON_BYTES = 32 << 20
MAX_RECORDS = 300_000

_Path = Sequence[str | int]
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_PUNCTUATION = re.compile(r"[\s,:]*")


def read_advisories(name: str, data: bytes) -> list[Advisory]:
    """Every record in the file, sorted by id, or an error and none."""
    is_zip = data.startswith(b"PK") or name.lower().endswith(".zip")
    found: list[Advisory] = []
    for file, content in _unpack(name, data) if is_zip else [(name, data)]:
        for advisory in _read_json(file, content):
            found.append(advisory)
            if len(found) > MAX_RECORDS:
                raise InputError(f"there are more records than the limit of {MAX_RECORDS:,}", file=name)
    return newest(found)


def _unpack(name: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    if len(data) > MAX_ZIP_BYTES:
        raise InputError(f"the zip is larger than the limit of {MAX_ZIP_BYTES >> 20} MiB", file=name)
    with open_zip(name, data) as archive:
        for member in _members(name, archive):
            with archive.open(member) as stream:
                # No more than the size that the zip declares, and that the limits were checked against.
                yield f"{name}/{member.filename}", stream.read(min(member.file_size, MAX_JSON_BYTES) + 1)


def _members(name: str, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = []
    for member in archive.infolist():
        leaf = member.filename.replace("\\", "/").rpartition("/")[2].lower()
        if leaf.startswith(".") or not leaf.endswith((".json", ".jsonl", ".zip")):
            continue
        if leaf.endswith(".zip"):
            raise InputError("a zip inside a zip is not read; import it by itself", file=f"{name}/{member.filename}")
        require_plain(name, member)
        members.append(member)
    if not members:
        raise InputError("the zip holds no .json file", file=name)
    if len(members) > MAX_RECORDS:
        raise InputError(f"the zip holds more files than the limit of {MAX_RECORDS:,}", file=name)
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(f"the zip unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB", file=name)
    return members


def _read_json(file: str, data: bytes) -> Iterator[Advisory]:
    if len(data) > MAX_JSON_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_JSON_BYTES >> 20} MiB", file=file)
    text = decode(file, data)
    for start, document in _documents(file, text):
        if isinstance(document, dict) and "results" in document:
            cause = "this is a batch reply or a scanner's report; give the OSV records themselves"
            raise InputError(cause, file=file, line=_line(text, start, ["results"]))
        for path, record in _records(document):
            try:
                yield Record.model_validate(record).advisory()
            except ValidationError as error:
                place = _line(text, start, [*path, *error.errors()[0]["loc"]])
                raise InputError(f"this is not an OSV record: {describe(error)}", file=file, line=place) from None


def describe(error: ValidationError) -> str:
    first = error.errors()[0]
    field = ".".join(str(step)[:40] for step in first["loc"] if step != "[key]")
    if first["type"] == "missing":
        return f"{field} is missing"
    cause = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{field} is wrong ({cause})" if field else cause


def _documents(file: str, text: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value and where it starts. Files joined end to end hold several."""
    position = _skip(_SPACE, text, 0)
    if position == len(text):
        raise InputError("the file is empty", file=file)
    while position < len(text):
        try:
            document, end = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            cause = f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
            raise InputError(cause, file=file, line=error.lineno) from None
        except (RecursionError, ValueError):
            cause = "the JSON is nested too deeply, or holds a number that is too long"
            raise InputError(cause, file=file, line=_line(text, position, [])) from None
        yield position, document
        position = _skip(_SPACE, text, end)


def _records(document: Any) -> Iterator[tuple[_Path, Any]]:
    path: _Path = []
    # The API leaves `vulns` out of a page that has none.
    if isinstance(document, dict) and document.keys() <= {"vulns", "next_page_token"}:
        path, document = ["vulns"], document.get("vulns") or []
    if isinstance(document, list):
        yield from (([*path, index], record) for index, record in enumerate(document))
    else:
        yield path, document


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := pattern.match(text, position)) else position


def _line(text: str, position: int, path: _Path) -> int:
    """The line of the value at a path in valid JSON, or of the nearest value around it."""
    for step in path:
        position = next((start for key, start in _children(text, position) if key == step), position)
    return text.count("\n", 0, position) + 1


def _children(text: str, start: int) -> Iterator[tuple[str | int, int]]:
    position, index = start + 1, 0
    while text[start] in "[{" and text[position := _skip(_PUNCTUATION, text, position)] not in "]}":
        key: str | int = index
        if text[start] == "{":
            key, position = _DECODER.raw_decode(text, position)
            position = _skip(_PUNCTUATION, text, position)
        yield key, position
        position, index = _DECODER.raw_decode(text, position)[1], index + 1
