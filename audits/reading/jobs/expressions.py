"""Evaluates GitHub's `${{ }}` expressions, where some values are not known."""

import json
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Any

from audits.core.parsing.limits import MAX_DEPTH
from audits.core.redaction import is_hidden

EXPRESSION = re.compile(r"\$\{\{((?>'[^']*+'|[^'}$]|\$(?!\{\{)|\}(?!\}))*+)\}\}")
STRING = re.compile(r"'(?>[^']|'')*+'")
_TOKEN = re.compile(rf"{STRING.pattern}|-?\d[\w.]*+|[A-Za-z_][\w-]*+|[=!<>]=|&&|\|\||\S")
_INDEX = re.compile(r"\[\s*+'([\w-]++)'\s*+\]")
_REFERENCE = re.compile(r"(?<![\w.-])[a-z_][\w-]*+(?>\.(?:[\w-]++|\*))*+(?!\s*+\()", re.IGNORECASE)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LITERALS = {"true": True, "false": False, "null": None}
_LONGEST_TEXT = 100_000


class Unsure(Enum):
    UNKNOWN = auto()
    # Unknown, but not empty.
    SOMETHING = auto()
    # Whatever suits the outsider who starts the job.
    CHOSEN = auto()
    # The outsider's account or fork, which no workflow names.
    STRANGER = auto()
    # The repository's own name, owner or branch. A test for it is taken to pass.
    OWN = auto()


UNKNOWN, SOMETHING, CHOSEN, STRANGER, OWN = Unsure
# True, False, UNKNOWN or CHOSEN.
Truth = bool | Unsure


def truth(value: Any) -> Truth:
    return value if value in (UNKNOWN, CHOSEN) else isinstance(value, list | dict) or bool(value)


def negated(value: Any) -> Truth:
    return not known if isinstance(known := truth(value), bool) else known


def both(left: Any, right: Any) -> Any:
    if isinstance(first := truth(left), bool):
        return right if first else left
    return right if truth(right) is False else UNKNOWN if UNKNOWN in (first, right) else CHOSEN


def either(left: Any, right: Any) -> Any:
    if isinstance(first := truth(left), bool):
        return left if first else right
    return CHOSEN if CHOSEN in (first, right) else SOMETHING if truth(right) is True else UNKNOWN


def all_of(values: Iterable[Any]) -> Truth:
    found = [truth(value) for value in values]
    return False if False in found else UNKNOWN if UNKNOWN in found else True


def any_of(values: Iterable[Any]) -> Truth:
    found = [truth(value) for value in values]
    return True if True in found or CHOSEN in found else UNKNOWN if UNKNOWN in found else False


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)


def references(expression: str) -> Iterator[str]:
    """Each path that it reads, such as `secrets.API_KEY`."""
    bare = STRING.sub("''", _INDEX.sub(r".\1", expression))
    return (found for found in _REFERENCE.findall(bare) if found.lower() not in _LITERALS)


def evaluate(expression: str, look_up: Callable[[list[str]], Any], keep: Callable[[str], None]) -> Any:
    """`look_up` gets a path in lower case, or a call such as `success()`. `keep` gets each text that is compared."""
    parser = _Parser(expression, look_up, keep)
    try:
        value = parser.alternatives(0)
    except (ValueError, IndexError, RecursionError):
        return UNKNOWN
    return UNKNOWN if parser.tokens else value


class _Parser:
    """It evaluates both sides of every operator, so that what is kept does not depend on the event."""

    def __init__(self, expression: str, look_up: Callable[[list[str]], Any], keep: Callable[[str], None]) -> None:
        self.tokens: list[str] = _TOKEN.findall(expression)[::-1]
        self.look_up, self.keep = look_up, keep

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""

    def close(self, bracket: str) -> None:
        if not self.take(bracket):
            raise ValueError(bracket)

    def alternatives(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError(depth)
        value = self.conjunction(depth)
        while self.take("||"):
            value = either(value, self.conjunction(depth))
        return value

    def conjunction(self, depth: int) -> Any:
        value = self.comparison(depth)
        while self.take("&&"):
            value = both(value, self.comparison(depth))
        return value

    def comparison(self, depth: int) -> Any:
        value = self.operand(depth)
        while sign := self.take("==", "!=", *_ORDERS):
            other = self.operand(depth)
            self.compared(value, other)
            if sign in _ORDERS:
                value = _unsure_of(value, other) or _ORDERS[sign](_number(value), _number(other))
            else:
                value = _equal(value, other) if sign == "==" else negated(_equal(value, other))
        return value

    def compared(self, *values: Any) -> None:
        # A test for being empty needs no word of a text.
        for value in values if "" not in values else ():
            if not isinstance(value, Unsure):
                self.keep(as_text(value))

    def operand(self, depth: int) -> Any:
        token, path = self.tokens.pop(), []
        if token == "!":
            return negated(self.operand(depth + 1))
        if token == "(":
            value = self.alternatives(depth + 1)
            self.close(")")
        elif token[0] == "'":
            value = token[1:-1].replace("''", "'")
        elif token.lower() in _LITERALS:
            value = _LITERALS[token.lower()]
        elif not (token[0].isalpha() or token[0] == "_"):
            value = json.loads(token)
        elif self.take("("):
            value = self.call(token.lower(), depth + 1)
        else:
            value, path = None, [token.lower()]
        keys = list(self.keys(depth))
        if any(isinstance(key, Unsure) for key in keys):
            return UNKNOWN
        if path:
            return self.look_up([*path, *(as_text(key).lower() for key in keys)])
        for key in keys:
            value = _member(value, key)
        return value

    def keys(self, depth: int) -> Iterator[Any]:
        while sign := self.take(".", "["):
            if sign == ".":
                yield self.tokens.pop()
            else:
                self.compared(key := self.alternatives(depth + 1))
                self.close("]")
                yield key

    def call(self, name: str, depth: int) -> Any:
        values: list[Any] = []
        while not self.take(")"):
            values.append(self.alternatives(depth))
            self.take(",")
        if not values:
            return self.look_up([f"{name}()"])
        if name in ("contains", "startswith", "endswith", "fromjson"):
            self.compared(*values)
        match name, values:
            case "contains", [list() as entries, entry]:
                found = [_equal(one, entry) for one in entries]
                return CHOSEN if CHOSEN in found else any_of(found)
            case (("contains" | "startswith" | "endswith"), [text, part]):
                return _has_part(name, text, part)
            case "format", [str() as pattern, *rest] if not _unsure_of(*rest):
                text = re.sub(r"\{\{|\}\}|\{(\d+)\}", lambda one: _filled(one, rest), pattern)
                return text if len(text) <= _LONGEST_TEXT else SOMETHING
            case "format", [str(), *rest]:
                return STRANGER if STRANGER in rest else CHOSEN if CHOSEN in rest else SOMETHING
            case "fromjson", [value] if not isinstance(value, Unsure):
                return json.loads(as_text(value))
            case "tojson", [value] if not isinstance(value, Unsure):
                return json.dumps(value)
            case "join", [list() as entries, *rest]:
                return as_text(rest[0] if rest else ",").join(map(as_text, entries))
        return CHOSEN if CHOSEN in values else UNKNOWN


def _filled(found: re.Match[str], values: list[Any]) -> str:
    return as_text(values[int(found[1])]) if found[1] else found[0][0]


def _member(value: Any, key: Any) -> Any:
    if isinstance(value, dict):
        return next((inner for name, inner in value.items() if name.lower() == as_text(key).lower()), None)
    return value[key] if isinstance(value, list) and isinstance(key, int) else UNKNOWN


def _unsure_of(*values: Any) -> Unsure | None:
    if UNKNOWN in values or SOMETHING in values:
        return UNKNOWN
    return CHOSEN if any(isinstance(value, Unsure) for value in values) else None


def _number(value: Any) -> float:
    try:
        return float(value or 0)
    except (ValueError, TypeError, OverflowError):
        return float("nan")


def _equal(left: Any, right: Any) -> Truth:
    pair = (left, right)
    if CHOSEN in pair or left is right is STRANGER:
        return CHOSEN
    if STRANGER in pair or (False in map(truth, pair) and (OWN in pair or SOMETHING in pair)):
        return False
    if unsure := _unsure_of(*pair):
        return unsure
    if isinstance(left, str) and isinstance(right, str):
        return UNKNOWN if left and right and is_hidden(left + right) else left.lower() == right.lower()
    return _number(left) == _number(right)


def _has_part(name: str, text: Any, part: Any) -> Truth:
    if part is STRANGER:
        return CHOSEN if text is CHOSEN else False
    if text is STRANGER:
        # Anyone can take a name that holds some word, but not an app's name, or one of this repository.
        return False if isinstance(part, Unsure) or "[" in as_text(part) or "/" in as_text(part) else CHOSEN
    if text is CHOSEN:
        return CHOSEN
    if unsure := _unsure_of(text, part):
        return unsure
    whole, piece = as_text(text).lower(), as_text(part).lower()
    return piece in whole if name == "contains" else bool(getattr(whole, name)(piece))
