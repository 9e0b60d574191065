"""From files to one boundary for each agent that they configure."""

from collections.abc import Sequence

from audits.boundary import AGENTS, AgentName, Boundary, BoundaryBuilder, Origin
from audits.boundary.redaction import redact
from audits.importers.document import ConfigFile
from audits.importers.loading import load_files
from audits.importers.registry import formats, importers, usual_paths
from audits.importers.spec import Context
from audits.importers.types import FileReport, Reading, SourceFile

_LAYERS = ("managed", "local", "project", "user", None)
_MAX_NOTES = 40


def read_files(
    files: Sequence[SourceFile], *, agent: AgentName | None = None, agent_version: str | None = None
) -> Reading:
    """Raises InputError past a limit or for an unusable path. A broken file is reported, and the rest are read."""
    loaded = load_files(files)
    known = sorted((file for file in loaded if file.format), key=_precedence)
    agents = [agent] if agent else _configured_agents(known)
    version = redact(agent_version.strip()) if agent_version else None
    boundaries = {name: _boundary(name, _files_of(name, known), version) for name in agents}
    details: dict[str, str] = {}
    for file in known:
        if not file.source.inherited_from and (not file.agents or set(file.agents) & set(agents)):
            details = file.details | details
    return Reading([_report(file) for file in loaded], boundaries, details)


def _precedence(file: ConfigFile) -> tuple[int, int, int, str]:
    return _LAYERS.index(file.layer), file.owner_rank, file.path.count("/"), file.path


def _configured_agents(files: list[ConfigFile]) -> list[AgentName]:
    own = [file for file in files if not file.source.inherited_from and formats()[file.format].makes_deployment(file)]
    named = {name for file in own if not formats()[file.format].shared for name in file.agents}
    # A shared file that none of these agents reads is there for some other agent, and must not vanish.
    if any(not named.intersection(file.agents or AGENTS) for file in own):
        named.add("other")
    return [name for name in AGENTS if name in named]


def _joins(agent: AgentName, file: ConfigFile | FileReport) -> bool:
    stands_in = agent == "other" and formats()[file.format].shared and not file.source.inherited_from
    return not file.agents or agent in file.agents or stands_in


def _files_of(agent: AgentName, files: list[ConfigFile]) -> list[ConfigFile]:
    return [file for file in files if _joins(agent, file)]


def files_of(reading: Reading, agent: AgentName) -> list[FileReport]:
    """Its own files and the shared ones that join it."""
    return [file for file in reading.files if file.format and _joins(agent, file)]


def _boundary(agent: AgentName, files: list[ConfigFile], version: str | None) -> Boundary:
    builder = BoundaryBuilder(agent)
    if version:
        builder.set("agent.version", version, Origin(kind="person", detail="whoever supplied the files"))
    elif stated := next((file.agent_version for file in files if file.agent_version), None):
        builder.set("agent.version", stated.as_text, stated.origin.model_copy(update={"kind": "person"}))
    context = Context(builder, builder.get("agent.version"), files)
    alone = {file: (dict(file.faults), file.status) for file in files}
    for importer in importers():
        if importer.agent == agent and context.supplied(*importer.formats):
            _assume_surroundings(context)
        if importer.agent in (agent, None) and any(file.status != "unreadable" for file in files):
            importer.read(context)
    for file, usual in usual_paths(files).items():
        if usual != file.path:
            context.builder.usual_paths[file.path] = usual
        context.builder.assumptions += file.assumptions
        context.builder.faults += file.faults_at(usual)
        # What one agent makes of a shared file does not hold for the next.
        file.dropped_by_an_agent |= file.status == "ignored-by-agent"
        file.faults, file.status = alone[file]
    return context.builder.build()


def _assume_surroundings(context: Context) -> None:
    """An agent's own files cannot say what lies around it. A dev container takes these back."""
    context.builder.set("sandbox.runs_in", "host", Origin(kind="assumption", detail="no file shows a container or VM"))
    context.builder.set("egress.perimeter", "open", Origin(kind="assumption", detail="no file shows a firewall"))


def _report(file: ConfigFile) -> FileReport:
    notes = list(file.notes)
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"{len(notes) - _MAX_NOTES} more notes are left out."]
    status = "ignored-by-agent" if file.dropped_by_an_agent else file.status
    in_force = status == "read" and not file.passed_over
    return FileReport(file.source, file.format, status, file.layer, file.agents, tuple(notes), file.error, in_force)
