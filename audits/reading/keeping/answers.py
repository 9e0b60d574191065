"""Cuts down the commands and rules in a person's answers, in the same way as those in a file."""

from collections.abc import Callable, Iterator
from typing import Any

from audits.core.parsing.document import Node
from audits.reading.keeping import commands
from audits.reading.keeping.edits import TextEdit, kept_rule
from audits.reading.keeping.values import bare_addresses, is_address


def _address(entry: dict[str, Any]) -> str:
    address = entry["address"]
    return bare_addresses(address, paths_too=True) if is_address(address) else commands.launch(address)


def _pattern(entry: dict[str, Any]) -> str:
    return kept_rule(entry["pattern"], grants=entry.get("decision") == "allow")


def _source(entry: dict[str, Any]) -> str:
    kept = commands.shell_code if entry.get("kind") in ("hook", "helper") else commands.limiting_rule
    return kept(entry["source"])


# A list fact, the field of its entries, and the function that cuts that field down.
_FIELDS: tuple[tuple[str, str, Callable[[dict[str, Any]], str]], ...] = (
    ("tool_servers", "address", _address),
    ("policy.rules", "pattern", _pattern),
    ("extensions.installed", "source", _source),
)


def kept_answers(answers: dict[str, Any]) -> dict[str, Any]:
    """Changes a dumped boundary in place, and returns it."""
    for fact, field, kept in _FIELDS:
        facet, _, name = fact.partition(".")
        entries = (answers.get(facet) or {}).get(name) if name else answers.get(facet)
        for entry in entries or ():
            if entry.get(field):
                entry[field] = kept(entry)
    return answers


def manifest_edits(root: Node) -> Iterator[TextEdit]:
    for fact, field, kept in _FIELDS:
        for entry in root.get("boundary", *fact.split(".")).elements:
            node = entry.get(field)
            if node.text and node.span and (new := kept(entry.plain())) != node.text:
                yield TextEdit(node.span, node.text, new)
