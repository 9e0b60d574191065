"""Edits TOML with tomlkit."""

from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from audits.core.fixes.edits import Edit


def apply(text: str, edit: Edit) -> str:
    try:
        document = tomlkit.parse(text)
        _change(document, edit)
    except TOMLKitError as error:
        raise ValueError from error
    return tomlkit.dumps(document)


def _change(parent: Any, edit: Edit) -> None:
    *above, last = edit.path
    for step in above:
        if isinstance(step, str) and step not in parent and edit.operation in ("set", "add"):
            parent[step] = tomlkit.inline_table() if isinstance(parent, InlineTable) else {}
        parent = parent[step]
    if isinstance(parent, list) and isinstance(last, str):
        last = parent.index(last)
    if edit.operation == "add":
        entries = parent.setdefault(last, [])
        entries.extend([value for value in edit.value if value not in entries])
    elif edit.operation == "set":
        parent[last] = edit.value
    else:
        del parent[last]
        if isinstance(last, int):
            for value in reversed(edit.value or ()):
                parent.insert(last, value)
        else:
            parent.update({key: value for key, value in dict(edit.value or {}).items() if key not in parent})
