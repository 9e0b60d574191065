"""JSON with comments. The standard library judges the syntax; a pass over the tokens supplies the lines."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from audits.core.boundary.base import storable
from audits.core.parsing.document import ConfigFile, KeyPath, Node, Span, replace_spans
from audits.core.parsing.limits import check_depth

TOKEN = re.compile(r'"(?>[^"\\\n]|\\.)*+"?|//[^\n]*+|/\*(?>[^*]|\*(?!/))*+(?:\*/)?|[\[\]{},\n]|[^\s\[\]{},:"/]++')
_CAUSES = {
    "Expecting ',' delimiter": "a comma or a closing bracket is missing before this",
    "Expecting ':' delimiter": "a colon is missing after the key",
    "Expecting property name": "a key in double quotes is expected here",
    "Expecting value": "a value is expected here; text needs double quotes",
    "Extra data": "there is more text after the closing bracket",
    "Invalid control character": "a string is not closed, or holds a raw tab or line break",
    "Invalid \\": "a backslash in a string must be doubled",
    "Unterminated string": "a string is not closed",
}
_LOOKALIKES = {"“": "a curly quote", "”": "a curly quote", "\xa0": "a no-break space", "'": "a single quote"}


class _Pairs(list[tuple[str, Any]]):
    """An object's members in order, repeated keys included."""


def parse(file: ConfigFile) -> Node:
    text, places = _scan(file)
    if not text.strip():
        return Node(file, (), 1, {})

    def refuse(constant: str) -> NoReturn:
        raise json.JSONDecodeError("Expecting value", text, text.find(constant))

    try:
        value = json.loads(text, object_pairs_hook=_Pairs, parse_constant=refuse, parse_int=_integer)
    except json.JSONDecodeError as error:
        line = min(error.lineno, text.rstrip().count("\n") + 1)
        raise file.broken(f"not valid JSON: {_cause(error)}", line) from None
    remaining = iter(places)
    return _node(file, (), *next(remaining), value, remaining)


def _integer(digits: str) -> int | float:
    # Python refuses to convert very long integers.
    return int(digits) if len(digits) < 100 else float(digits)


def _cause(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if not rest.strip():
        return "the file ends before its brackets are closed"
    if rest[0] in _LOOKALIKES:
        return f"{_LOOKALIKES[rest[0]]} stands where JSON needs a plain double quote or space"
    if rest.startswith(("NaN", "Infinity", "-Infinity")):
        return "JSON has no NaN or Infinity"
    return next((cause for start, cause in _CAUSES.items() if error.msg.startswith(start)), error.msg)


def _scan(file: ConfigFile) -> tuple[str, list[tuple[int, Span]]]:
    """The text with comments and trailing commas blanked, and the line and span of every key and value in order."""
    text, line, depth, previous = file.source.text, 1, 0, ""
    places: list[tuple[int, Span]] = []
    blanks: list[tuple[int, int]] = []
    comma: tuple[int, int] | None = None
    for match in TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
            continue
        if token[0] == "/":
            if token[1] == "*" and (len(token) < 4 or not token.endswith("*/")):
                raise file.broken("not valid JSON: a comment is not closed", line)
            file.comments.append(line)
            file.comment_spans.append(match.span())
            line += token.count("\n")
            continue
        if token in ("]", "}"):
            depth -= 1
            if comma:
                file.trailing_commas.append(comma[1])
                blanks.append((comma[0], comma[0] + 1))
        elif token != ",":
            places.append((line, match.span()))
            if token in ("[", "{"):
                depth += 1
                check_depth(file.path, line, depth)
        comma = (match.start(), line) if token == "," and previous not in ("[", "{") else None
        previous = token
    return replace_spans(text, ((span, " ") for span in blanks + file.comment_spans)), places


def _node(
    file: ConfigFile, path: KeyPath, line: int, span: Span, value: Any, places: Iterator[tuple[int, Span]]
) -> Node:
    if isinstance(value, _Pairs):
        entries: dict[str, Node] = {}
        for key, member in value:
            (key_line, key_span), (_, member_span) = next(places), next(places)
            child = _node(file, (*path, storable(key)), key_line, member_span, member, places)
            child.key_span = key_span
            file.put(entries, child)
        return Node(file, path, line, entries)
    if isinstance(value, list):
        elements = [_node(file, (*path, index), *next(places), one, places) for index, one in enumerate(value)]
        return Node(file, path, line, elements)
    node = Node(file, path, line, value)
    node.span = span
    return node
