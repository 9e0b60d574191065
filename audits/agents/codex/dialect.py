"""Text that Python's parser takes and Codex's Starlark refuses."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from audits.core.parsing.document import quoted

GLOBALS = frozenset(
    "prefix_rule network_rule host_executable abs all any bool bytes chr dict dir enumerate fail float getattr "  # noqa: SIM905
    "hasattr hash int len list max min ord range repr reversed sorted str tuple type zip".split()
)
_PYTHON_ONLY: dict[type[ast.AST], str] = {
    ast.Import: "`import`",
    ast.ImportFrom: "`import`",
    ast.While: "`while`",
    ast.ClassDef: "`class`",
    ast.Try: "`try`",
    ast.With: "`with`",
    ast.Raise: "`raise`",
    ast.Assert: "`assert`",
    ast.Delete: "`del`",
    ast.Global: "`global`",
    ast.Set: "sets",
    ast.GeneratorExp: "generators",
}
_STRING = "|".join(
    rf"{mark * 3}(?>[^\\{mark}]|\\[\s\S]|{mark}(?!{mark * 2}))*+{mark * 3}|{mark}(?>[^\\{mark}]|\\[\s\S])*+{mark}"
    for mark in "\"'"
)
_TOKEN = re.compile(
    rf"(?P<indent>(?<![^\n]) *+\t[ \t]*+(?=[#\n]|\Z))|(?P<blank>#.*| ++|\\\n)"
    rf"|(?P<prefix>[A-Za-z]{{0,2}})(?P<string>{_STRING})"
    r"|[A-Za-z0-9_]++|[\n!-~]|(?P<stray>[\s\S])"
)


class Refusal(NamedTuple):
    cause: str
    fix: str
    line: int


def refusal(text: str, tree: ast.Module) -> Refusal | None:
    """Codex checks these before it runs any statement, so they count in code that is never reached too."""
    return next(_in_tokens(text), None) or min(_in_tree(tree), key=lambda found: found.line, default=None)


def _in_tokens(text: str) -> Iterator[Refusal]:
    depth, after_string = 0, False
    for token in _TOKEN.finditer(text):
        # A tab may indent a line with no code, but not inside brackets.
        if token["blank"] or (token[0] == "\n" if depth else token["indent"]):
            continue
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        problem = None
        if token["stray"] or token["indent"]:
            what = "a tab" if "\t" in token[0] else f"the character U+{ord(token[0]):04X}"
            problem = f"{what} stands outside a string", "Use only spaces and ASCII there."
        elif token["string"] and after_string:
            problem = "two strings stand side by side", "Put `,` or `+` between them."
        elif token["string"] and (token["prefix"] in ("u", "U", "R", "F", "B")):
            problem = "a string has a prefix that Starlark lacks", f"Remove the `{token['prefix']}`."
        if problem:
            yield Refusal(*problem, text.count("\n", 0, token.start()) + 1)
        after_string = bool(token["string"])


def _in_tree(tree: ast.Module) -> Iterator[Refusal]:
    bound, used = set(GLOBALS), []
    for node in ast.walk(tree):
        match node:
            case ast.Name(ctx=ast.Load()):
                used.append(node)
            case ast.Name(id=name) | ast.FunctionDef(name=name) | ast.arg(arg=name):
                bound.add(name)
            case ast.stmt() | ast.expr() if what := _PYTHON_ONLY.get(type(node)):
                yield Refusal(f"Starlark has no {what}", "Write the rules without it.", node.lineno)
    for node in used:
        if node.id not in bound:
            yield Refusal(
                f"{quoted([node.id])} is not defined", "Correct the name, or quote it if it is text.", node.lineno
            )
