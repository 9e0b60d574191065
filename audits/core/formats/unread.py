"""A list that is stored in place of the files that a sync could not read, such as links out of the repository."""

import re
from collections.abc import Sequence

from audits.core.boundary import BoundaryBuilder
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.spec import Context, Format, Importer
from audits.core.parsing.types import SourceFile

_PATH = "execmap-not-read.list"
_SETTINGS = re.compile(r"\.(?:jsonc?|toml|ya?ml|rules)$|/(?:rules|policies)$")
_SWITCHES = (
    *("approval_gates.mode", "approval_gates.commands", "approval_gates.edits"),
    *("sandbox.enabled", "egress.sandbox_network"),
)


def list_file(unread: Sequence[SourceFile]) -> SourceFile:
    return SourceFile(_PATH, "".join(f"{' '.join(file.path.split())}: {file.unread}\n" for file in unread))


def forget_protections(builder: BoundaryBuilder) -> None:
    """What is not known may switch any of them off. It cannot take back what is allowed."""
    if builder.get("approval_gates.commands") == "none":
        return
    for fact in _SWITCHES:
        builder.forget(fact)
    for rule in builder.get("policy.rules") or ():
        if rule.is_protection:
            builder.remove("policy.rules", rule)


def _check(file: ConfigFile) -> None:
    for line in file.source.text.splitlines():
        file.note(f"Not read: {line[:500]}.")
        file.assumptions.append(f"What {line.rpartition(': ')[0][:400]} holds is unknown, since it was not read.")


def _read(context: Context) -> None:
    for line in (line for file in context.in_force(NOT_READ) for line in file.source.text.splitlines()):
        path, lists = line.rpartition(": ")[0], ["extensions.installed"]
        if path.endswith("mcp.json"):
            lists = ["tool_servers"]
        elif _SETTINGS.search(path):
            lists.append("tool_servers")
            forget_protections(context.builder)
        for fact in lists:
            # Entries that were read stay, or their findings would go.
            if not context.builder.get(fact):
                context.builder.forget(fact)


NOT_READ = Format(
    name="not-read",
    syntax="text",
    paths=(_PATH,),
    check=_check,
    makes_deployment=lambda file: False,
    in_subfolders=("*",),
)
IMPORTER = Importer(formats=(NOT_READ,), read=_read)
