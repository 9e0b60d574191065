"""Edits to the flags and inputs of a CI job. They swap words, since the rest of such a value is not kept."""

import re
from collections.abc import Iterator, Sequence

from audits.core.fixes.edits import Edit, whole_words
from audits.core.formats.workflows import WORKFLOW
from audits.core.parsing.document import ConfigFile, Node

_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_FLAG = re.compile(r"--allowed-?[tT]ools")


def values_in(files: Sequence[ConfigFile]) -> Iterator[Node]:
    return (node for file in files if file.format == WORKFLOW.name for node in file.root.walk() if node.text)


def swapped(files: Sequence[ConfigFile], old: str, new: str) -> tuple[Edit, ...]:
    """Swaps these words wherever the job uses them."""
    nodes = (node for node in values_in(files) if whole_words(old).search(node.as_text))
    return tuple(Edit(node.file.path, node.path, "substitute", (old, new)) for node in nodes)


def with_rules(node: Node, old: str, rules: Sequence[str]) -> tuple[Edit, ...]:
    """Puts `rules` in the place of one that stands, once, in a flag's list, an input's, a skill's, or inline JSON."""
    text = node.as_text
    if len(found := list(whole_words(old).finditer(text))) != 1:
        return ()
    start = found[0].start()
    if re.search(r'[\[,]\s*"\Z', text[:start]) and "{" in text[:start]:
        new = '", "'.join(rules)
    elif _FLAG.search(text[:start]) and not any(part.start() < start < part.end() for part in _QUOTED.finditer(text)):
        new = f'"{",".join(rules)}"'
    else:
        new = ",".join(rules)
    return (Edit(node.file.path, node.path, "substitute", (old, new)),)
