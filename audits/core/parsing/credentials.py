"""The names of the credentials that files show."""

import re

from audits.core.boundary import BoundaryBuilder, Credential
from audits.core.boundary.facets import CREDENTIAL_SOURCES
from audits.core.boundary.model import entry_path
from audits.core.parsing.document import Node
from audits.core.redaction import has_marker, is_credential_name, is_hidden

_REFERENCE = re.compile(r"(?:\$\{(?:localEnv:|containerEnv:|env:|input:)?|\{env:|\$)([A-Za-z_][\w-]*+)")


def add_credential(builder: BoundaryBuilder, name: str, node: Node, *, literal: bool = False) -> None:
    if name and not has_marker(name):
        credential = Credential(name=name, delivery="literal" if literal else "environment")
        builder.add("credentials.available", credential, node.origin, replace=literal)


def add_variable(builder: BoundaryBuilder, name: str, value: str, node: Node) -> None:
    if has_marker(value) or is_credential_name(name):
        add_credential(builder, name, node, literal=has_marker(value))
        for source in _REFERENCE.findall(value):
            if source != name and not is_hidden(source):
                builder.origins.setdefault(entry_path(CREDENTIAL_SOURCES, source), node.origin)
    else:
        add_referenced(builder, node)


def add_variables(builder: BoundaryBuilder, block: Node) -> None:
    """From a block of NAME: value, or a list of NAME=value or NAME. An empty value switches a variable off."""
    for name, node in block.entries.items():
        if node.value != "":
            add_variable(builder, name, node.as_text, node)
    for node in block.strings:
        name, _, value = node.as_text.partition("=")
        add_variable(builder, name, value, node)


def add_referenced(builder: BoundaryBuilder, node: Node, *, label: str = "", any_name: bool = False) -> None:
    """From the variables that a header, URL or argument refers to. A literal there is named by `label`."""
    for name in _REFERENCE.findall(node.as_text):
        if any_name or is_credential_name(name):
            add_credential(builder, name, node)
    if label and has_marker(node.as_text):
        add_credential(builder, label, node, literal=True)
