"""The `prefix_rule` calls of a `.rules` file. Starlark's syntax is part of Python's; it is parsed and never run.

One failing statement loses every rule, so a statement counts as read only where Codex is known to accept it.
"""

import ast
import re
import shlex
import warnings
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any, NamedTuple

from audits.agents.codex.dialect import GLOBALS, Refusal, refusal
from audits.agents.codex.spelling import CODEX_DECISIONS
from audits.core.boundary.base import storable
from audits.core.parsing.document import ConfigFile, quoted
from audits.core.redaction import is_hidden

# Each function's parameters in order, and how many of them are required.
_SIGNATURES: dict[str, tuple[dict[str, type], int]] = {
    "prefix_rule": (
        {
            "pattern": list,
            "decision": str,
            "match": list,
            "not_match": list,
            "justification": str,
            "canonical_matching": bool,
        },
        1,
    ),
    "network_rule": ({"host": str, "protocol": str, "decision": str, "justification": str}, 3),
    "host_executable": ({"name": str, "paths": list}, 2),
}
_TYPE_NAMES = {list: "a list in square brackets", str: "a string", bool: "`True` or `False`"}
_PROTOCOLS = ("http", "https", "socks5_tcp", "socks5_udp", "https_connect", "http-connect")
_MAX_WORDS = 500
_MAX_NAMES = 2000
_MAX_TEXT = 2000
# An example's words, and the comment after them.
_EXAMPLE = re.compile(r"""((?>\s*+(?!#)(?>[^\s'"\\]|\\.|'[^']*+'|"(?>[^"\\]|\\.)*+")++)*+)\s*+(#.*)?""", re.DOTALL)


class PrefixRule(NamedTuple):
    pattern: list[list[str]]
    decision: str
    line: int


@dataclass
class Program:
    rules: list[PrefixRule] = field(default_factory=list)
    # Statements that only running the file would settle.
    unread_lines: list[int] = field(default_factory=list)
    # The first reason why Codex cannot load the file.
    refusal: Refusal | None = None
    # The programs that `host_executable` ties to paths, and those that an example names by a path.
    tied: set[str] = field(default_factory=set)
    by_path: set[str] = field(default_factory=set)


class _UnsettledError(Exception):
    pass


class _RefusedError(Exception):
    """Its arguments are the cause and the fix."""


def read_program(file: ConfigFile) -> Program:
    tree = _parse(file)
    if found := refusal(file.source.text, tree):
        return Program(refusal=found)
    program = Program()
    names: dict[str, Any] = {}
    for statement in tree.body:
        try:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if name not in GLOBALS and name != "load":
                    names[name] = _constant(value, names)
                    if len(names) > _MAX_NAMES:
                        raise _UnsettledError
                case ast.Expr(value=ast.Call(func=ast.Name(id="prefix_rule")) as call):
                    _add_rule(program, _arguments("prefix_rule", call, names), call.lineno)
                case ast.Expr(value=ast.Call(func=ast.Name(id="network_rule" | "host_executable" as name)) as call):
                    check = _check_network_rule if name == "network_rule" else _check_host_executable
                    check(values := _arguments(name, call, names))
                    program.tied.update([values["name"]] if "name" in values else [])
                    file.note(f"`{name}` cannot be judged, and earns no credit.", statement.lineno)
                case ast.Expr(value=ast.Constant(value=str())) | ast.Pass():
                    pass
                case _:
                    raise _UnsettledError
        except _UnsettledError:
            program.unread_lines.append(statement.lineno)
            # What was not read may have changed any of them.
            names.clear()
        except _RefusedError as error:
            return Program(refusal=Refusal(error.args[0], error.args[1], statement.lineno))
    return program


def _parse(file: ConfigFile) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.source.text)
    except SyntaxError as error:
        raise file.broken(f"not valid Starlark: {error.msg[:200]}", error.lineno) from None
    except (ValueError, RecursionError, MemoryError):
        raise file.broken("not valid Starlark: it is nested too deeply, or is not text") from None


def _constant(node: ast.expr, names: dict[str, Any], depth: int = 0) -> Any:
    match node:
        case ast.Constant(value=str(text)) if storable(text) == text:
            return text
        case ast.Constant(value=bool() | None as value):
            return value
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.List(elts=elements) | ast.Tuple(elts=elements) if depth < 8:
            items = [_constant(element, names, depth + 1) for element in elements]
            return items if isinstance(node, ast.List) else tuple(items)
        case ast.BinOp(left=left, op=ast.Add(), right=right) if depth < 8:
            first, second = (_constant(side, names, depth + 1) for side in (left, right))
            if type(first) is type(second) and isinstance(first, str | list) and len(first) + len(second) < _MAX_TEXT:
                return first + second
    raise _UnsettledError


def _arguments(function: str, call: ast.Call, names: dict[str, Any]) -> dict[str, Any]:
    types, required = _SIGNATURES[function]
    if any(word.arg is None for word in call.keywords) or any(isinstance(node, ast.Starred) for node in call.args):
        raise _UnsettledError
    given = dict(zip(types, call.args, strict=False)) | {str(word.arg): word.value for word in call.keywords}
    if unknown := [key for key in given if key not in types]:
        raise _RefusedError(f"`{function}` has no parameter {quoted(unknown)}", f"Use only {quoted(list(types))}.")
    if len(given) < len(call.args) + len(call.keywords):
        raise _RefusedError(f"`{function}` has an argument too many", "Give each parameter once.")
    if missing := [key for key in list(types)[:required] if key not in given]:
        raise _RefusedError(f"`{function}` lacks {quoted(missing)}", f"Add {quoted(missing)}.")
    values = {key: _constant(node, names) for key, node in given.items()}
    for key, value in values.items():
        if not isinstance(value, types[key]):
            raise _RefusedError(f"`{key}` has the wrong type", f"Write it as {_TYPE_NAMES[types[key]]}.")
    if "justification" in values and not values["justification"].strip():
        raise _RefusedError("a `justification` is empty", "Give a reason, or leave `justification` out.")
    items = (item for value in values.values() if isinstance(value, list) for item in value)
    if any(size > _MAX_WORDS for size in accumulate(len(item) + 1 if isinstance(item, list) else 1 for item in items)):
        raise _UnsettledError
    return values


def _check_decision(decision: str, *others: str) -> None:
    if decision not in (*CODEX_DECISIONS, *others):
        raise _RefusedError(
            "a rule has an unknown decision", f"Set `decision` to one of {quoted(list(CODEX_DECISIONS))}."
        )


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(word, str) for word in value)


def _add_rule(program: Program, values: dict[str, Any], line: int) -> None:
    pattern = [[position] if isinstance(position, str) else position for position in values["pattern"]]
    if not pattern or not all(map(_is_words, pattern)):
        raise _RefusedError("a pattern must be a list of words", 'Write it as `pattern = ["git", "push"]`.')
    _check_decision(decision := values.get("decision", "allow"))
    if values.get("canonical_matching"):
        raise _UnsettledError
    for key, expected in (("match", True), ("not_match", False)):
        for example in values.get(key, []):
            first, *rest = _example(example)[: len(pattern)]
            if first not in pattern[0] and "/" in first:
                first = first.rpartition("/")[2]
                program.by_path.add(first)
                # Such an example passes only where `host_executable` leaves the path out.
                if first in pattern[0] and not expected:
                    raise _UnsettledError
            words = [first, *rest]
            fits = len(words) == len(pattern) and all(map(list.__contains__, pattern, words))
            if fits != expected and not any(map(is_hidden, chain(words, *pattern))):
                raise _RefusedError(
                    f"an example under `{key}` fails its own rule", "Correct the pattern, or the example."
                )
    program.rules.append(PrefixRule(pattern, decision, line))


def _example(example: Any) -> list[str]:
    if isinstance(example, str):
        if len(example) > _MAX_TEXT:
            raise _UnsettledError
        found = _EXAMPLE.fullmatch(example)
        if found and "\n" in (found[2] or ""):
            raise _UnsettledError
        example = shlex.split(found[1]) if found else []
    if not _is_words(example):
        raise _RefusedError("an example is not a command", "Write it as a command line, or as a list of its words.")
    return list(example)


def _check_network_rule(values: dict[str, Any]) -> None:
    _check_decision(values["decision"], "deny")
    if values["protocol"] not in _PROTOCOLS:
        raise _RefusedError(
            "a rule has an unknown protocol", f"Set `protocol` to one of {quoted(list(_PROTOCOLS[:4]))}."
        )
    if not values["host"] or "*" in values["host"] or "/" in values["host"]:
        raise _RefusedError("`host` is not one host", "Name one host, with no wildcard, scheme or path.")
    if not re.fullmatch(r"\w[\w.-]*(?::\d+)?", values["host"]):
        raise _UnsettledError


def _check_host_executable(values: dict[str, Any]) -> None:
    """What else is a path depends on the operating system."""
    name, paths = values["name"], values["paths"]
    absolute = all(isinstance(path, str) and path.startswith("/") and path.endswith(f"/{name}") for path in paths)
    if not (absolute and re.fullmatch(r"\w[\w.+-]*", name)):
        raise _UnsettledError
