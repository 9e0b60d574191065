"""A file that execmap writes: the versions of one agent that a machine has installed, or that a repository pins."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from audits.core.agent_spec import Agents
from audits.core.boundary import AgentName, Origin
from audits.core.boundary.facets import OTHER_INSTALLS
from audits.core.boundary.model import entry_path
from audits.core.parsing.document import ConfigFile, quoted
from audits.core.parsing.paths import layer_of
from audits.core.parsing.spec import Context, Format, Importer, parse_version
from audits.core.parsing.types import TOP, SourceFile

INSTALLS = "installs"


class Install(NamedTuple):
    # Where it was found.
    path: str
    # Empty where nothing on disk says.
    version: str = ""
    line: int | None = None


def installs_file(folder: str, agent: AgentName, installs: Sequence[Install], unread: Sequence[str] = ()) -> SourceFile:
    """`folder` is `~` for a machine. `unread` has the paths of the agent's files that could not be read there."""
    rows = [{name: value for name, value in one._asdict().items() if value} for one in installs]
    text = json.dumps({"installs": rows} | ({"unread_files": list(unread)} if unread else {}), indent=2)
    return SourceFile(f"{'' if folder == TOP else f'{folder}/'}.execmap/{agent}.json", f"{text}\n")


def installs_in(file: ConfigFile) -> list[Install]:
    """Those with a version come first, the oldest before the others."""
    found = [
        Install(one.get("path").as_text, one.get("version").as_text, line if type(line) is int else None)
        for one in file.root.get("installs").elements
        for line in [one.get("line").plain()]
    ]
    return sorted(found, key=lambda one: (not one.version, parse_version(one.version)))


def installed_version(files: Sequence[ConfigFile]) -> tuple[str, Origin] | None:
    """The oldest, since any of them can be started, and it has had the fewest fixes."""
    found = (one for file in files if file.format == INSTALLS for one in installs_in(file) if one.version)
    return next(((one.version, Origin(kind="file", file=one.path, line=one.line)) for one in found), None)


def _read(context: Context) -> None:
    for file in (file for file in context.files if file.format == INSTALLS):
        if others := [one for one in installs_in(file) if one.version != context.version]:
            places = quoted([f"{one.path} ({one.version or 'version unknown'})" for one in others])
            context.assume(f"The version that is assessed is not known to be that of {places}.")
        for one in others if context.version else ():
            at = Origin(kind="file", file=one.path, line=one.line)
            context.builder.origins.setdefault(entry_path(OTHER_INSTALLS, one.version), at)
        if unread := [node.as_text for node in file.root.get("unread_files").strings]:
            message = f"These files could not be read on the machine, so what they set is unknown: {quoted(unread)}."
            file.fault("files-not-read", "high", message, "`execmap collect --dry-run` there names the cause.")


def importer(agents: Agents) -> Importer:
    def check(file: ConfigFile) -> None:
        file.agents = (file.name.removesuffix(".json"),)

    found = Format(
        name=INSTALLS,
        syntax="json",
        paths=tuple(f".execmap/{agent}.json" for agent in agents),
        check=check,
        # An installed agent is a deployment, but a dependency alone is none.
        makes_deployment=lambda file: layer_of(file.path) == "user",
        only_when_named=True,
        in_subfolders=("*",),
    )
    return Importer(formats=(found,), read=_read)
