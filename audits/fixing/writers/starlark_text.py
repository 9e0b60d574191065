"""Removes a call from a Starlark file. An edit's path is the line on which the call starts, and its program."""

import ast

from audits.core.fixes.edits import Edit


def apply(text: str, edit: Edit) -> str:
    lines, statements = text.split("\n"), ast.parse(text).body
    (call,) = [one for one in statements if edit.path[0] in range(one.lineno, (one.end_lineno or 0) + 1)]
    # The kept text has the same lines, but a real file may have changed since.
    words = {node.value for node in ast.walk(call) if isinstance(node, ast.Constant)}
    if not isinstance(call, ast.Expr) or not words.isdisjoint(("prompt", "forbidden")) or edit.path[1] not in words:
        raise ValueError("not the allow rule that was read")
    before, after = lines[: call.lineno - 1], lines[call.end_lineno :]
    # Of the blank lines on both sides of it, one is enough.
    is_set_apart = len(after) > 1 and not after[0] and not "".join(before[-1:])
    return "\n".join(before + after[is_set_apart:])
