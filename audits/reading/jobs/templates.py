"""Reads the labels and assignees that GitHub's templates put on an issue or a discussion, whoever opens it."""

import json

from audits.core.parsing.document import ConfigFile, Node
from audits.core.parsing.syntax import parse
from audits.core.parsing.types import InputError, SourceFile
from audits.core.redaction import NOT_KEPT, redact
from audits.reading.jobs.keeping import Kept
from audits.reading.jobs.outsiders import Template

# By the trigger that using one fires.
TEMPLATE_PATHS = {
    "issues": tuple(f".github/ISSUE_TEMPLATE/*.{end}" for end in ("md", "yml", "yaml")),
    "discussion": tuple(f".github/DISCUSSION_TEMPLATE/*.{end}" for end in ("yml", "yaml")),
}


def read_template(path: str, trigger: str, kept: Kept) -> Template:
    """Only its labels and assignees are kept. Those of a file that cannot be read are hidden."""
    try:
        file = ConfigFile(SourceFile(path, kept.text_of(path) or ""))
        parse(file, "front_matter" if path.lower().endswith(".md") else "yaml")
        labels, assignees = _names(file.root.get("labels")), _names(file.root.get("assignees"))
    except InputError:
        labels, assignees = (NOT_KEPT,), ()
    # This reads the same as YAML and as front matter.
    kept.named[path] = f"---\n{json.dumps({'labels': labels, 'assignees': assignees}, ensure_ascii=False)}\n---\n"
    return Template(trigger, labels, assignees)


def _names(node: Node) -> tuple[str, ...]:
    """Of a list, or of a text with commas."""
    names = [one.as_text for one in node.elements] or node.as_text.split(",")
    return tuple(redact(name.strip()) for name in names if name.strip())
