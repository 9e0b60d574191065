"""Edits YAML by the spans of its values, since writing a whole document again would lay it out anew."""

import json
import re
from typing import Any

import yaml

from audits.core.fixes.edits import Edit, whole_words
from audits.core.parsing.document import KeyPath
from audits.core.parsing.syntax import front_matter
from audits.fixing.writers import json_text

_PLAIN = re.compile(r"[A-Za-z][\w./-]*")


def _parse(text: str) -> Any:
    try:
        return yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise ValueError from error


def positions(text: str, path: KeyPath) -> KeyPath:
    """The path with a position for each entry of a list, which is the same in a kept text and in the real one."""
    node, found = _parse(text), list[str | int]()
    for step in path:
        if not (entry := _find(node, step)):
            raise KeyError(step)
        found.append(node.value.index(entry[1]) if isinstance(node, yaml.SequenceNode) else step)
        node = entry[1]
    return tuple(found)


def apply(text: str, edit: Edit) -> str:
    key = parent = node = _parse(text)
    for depth, step in enumerate(edit.path):
        # An anchored value stands in other places too.
        if text[node.start_mark.index] == "&":
            raise ValueError("an anchor")
        # An action takes settings as JSON in a text.
        if isinstance(node, yaml.ScalarNode) and node.value.lstrip().startswith("{"):
            value = json_text.apply(node.value, edit._replace(path=edit.path[depth:]))
            return apply(text, Edit(edit.file, edit.path[:depth], "set", value))
        if not (found := _find(node, step)):
            if edit.operation != "set" or not isinstance(node, yaml.MappingNode):
                raise KeyError(step)
            return _insert(text, node, edit.path[depth:], edit.value)
        parent, (key, node) = node, found
    return _change(text, parent, key, node, edit)


def _change(text: str, parent: Any, key: Any, node: Any, edit: Edit) -> str:
    start, end = int(node.start_mark.index), _end(text, node)
    if text[start : start + 1] == "&":
        raise ValueError("an anchor")
    if edit.operation == "remove" and not parent.flow_style and len(parent.value) > 1:
        line = text.rfind("\n", 0, key.start_mark.index)
        if line < 0 or text[line : key.start_mark.index].strip() != ("-" if key is node else ""):
            raise ValueError("it shares its line")
        return text[:line] + text[_line_end(text, end) :]
    if edit.operation == "substitute" and isinstance(node, yaml.ScalarNode):
        return text[:start] + _substituted(text[start:end], node.style, *edit.value) + text[end:]
    if edit.operation != "set" or not isinstance(node, yaml.ScalarNode):
        raise TypeError("only a single value can be set")
    if node.style in ("|", ">"):
        header, _, body = text[start:end].partition("\n")
        margin = body[: len(body) - len(body.lstrip(" "))]
        lines = (margin + line if line else "" for line in edit.value.rstrip("\n").split("\n"))
        return text[:start] + "\n".join([header, *lines]) + text[end:]
    return text[:start] + (" " if start == end else "") + _written(edit.value) + text[end:]


def apply_to_front_matter(text: str, edit: Edit) -> str:
    """Only the lines of the edit's key are parsed, since agents put up with descriptions that are not YAML."""
    block = front_matter(text)
    lines = re.compile(rf"^{re.escape(str(edit.path[0]))}:.*\n(?:[ \t-].*\n)*", re.MULTILINE)
    if not (found := block and lines.search(text, *block.span(1))):
        raise KeyError(edit.path[0])
    return text[: found.start()] + apply(found[0], edit) + text[found.end() :]


def _substituted(written: str, style: str | None, old: str, new: str) -> str:
    old, new = (
        json.dumps(one)[1:-1] if style == '"' else one.replace("'", "''") if style == "'" else one for one in (old, new)
    )
    # In double quotes a line break is written with a letter, which is no part of the next word.
    pieces = re.split(r"(\\n)", written) if style == '"' else [written]
    if not any(map(whole_words(old).search, pieces)):
        raise KeyError(old)
    return "".join(whole_words(old).sub(lambda _: new, piece) for piece in pieces)


def _find(node: Any, step: str | int) -> tuple[Any, Any] | None:
    """The key and the value. A list's entry is its own key."""
    if isinstance(node, yaml.MappingNode):
        return next(((key, value) for key, value in reversed(node.value) if key.value == step), None)
    if isinstance(node, yaml.SequenceNode):
        return next(((one, one) for at, one in enumerate(node.value) if step in (at, one.value)), None)
    return None


def _written(value: Any) -> str:
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value) and yaml.safe_load(value) == value
    if isinstance(value, str) and '"' in value and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def _end(text: str, node: Any) -> int:
    """A block's own mark lies past the comments and blank lines that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.start_mark.index + len(text[node.start_mark.index : node.end_mark.index].rstrip()))


def _line_end(text: str, at: int) -> int:
    return f"{text}\n".index("\n", at)


def _insert(text: str, table: Any, keys: tuple[str | int, ...], value: Any) -> str:
    if table.flow_style:
        for key in reversed(keys):
            value = {key: value}
        at = table.start_mark.index + 1
        return text[:at] + json.dumps(value)[1:-1] + (", " if table.value else "") + text[at:]
    column, at = table.value[0][0].start_mark.column, _line_end(text, _end(text, table))
    step = min(map(len, re.findall(r"^ +(?=\w)", text, re.MULTILINE)), default=2)
    lines = "".join(f"\n{' ' * (column + step * depth)}{key}:" for depth, key in enumerate(keys))
    return f"{text[:at]}{lines} {_written(value)}{text[at:]}"
