"""From files to one boundary for each agent that they configure."""

from collections.abc import Sequence
from dataclasses import replace

from audits.agents.registry import AGENTS
from audits.core.boundary import AgentName, Boundary, BoundaryBuilder, Origin
from audits.core.boundary.limits import past_limit
from audits.core.formats.installs import installed_version
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.limits import LimitError
from audits.core.parsing.paths import depth, matches
from audits.core.parsing.spec import Context, Format
from audits.core.parsing.types import LAYER_ORDER, TOP, FileReport, InputError, Reading, SourceFile, workflow_of
from audits.core.redaction import redact
from audits.reading.jobs import FoundJob
from audits.reading.jobs.boundary import job_boundary
from audits.reading.jobs.files import as_kept, not_loaded_by, reports_of, separate
from audits.reading.loading import check_lists, load_files
from audits.reading.places import folder_of, nearest_first, passed_over, reasons_to_pass_over
from audits.reading.registry import SHARED_IMPORTERS, format_by_path, formats, usual_paths
from audits.reading.selection import fit, outline

_MAX_NOTES = 40
# A manifest describes the folders below it too, but these name one deployment.
_IDENTITY = ("slug", "name", "external_id")


def read_files(
    files: Sequence[SourceFile],
    *,
    agent: AgentName | None = None,
    agent_version: str | None = None,
    limit_entries: bool = True,
) -> Reading:
    """Read one folder's boundaries. It is the folder that the files name, or else the nearest one with an agent.

    Raises InputError past a limit or for an unusable path. A broken file is reported, and the rest are read.
    Pass `limit_entries=False` for files that were accepted before, so that no count of rules or servers refuses them.
    """
    job = next((file.job for file in files if file.job), "")
    counting, of_jobs, survey = separate(files, job)
    if job and job not in survey.jobs:
        raise next(iter(survey.errors.values()), InputError(f"no job {redact(job)} in these files runs an agent"))
    if limit_entries:
        check_lists(counting)
    loaded = load_files(counting)
    agents_by_folder = _agents_by_folder(loaded, chosen := next((file.folder for file in files if file.folder), ""))
    found = as_kept(survey.jobs[job], job) if job else None
    folder = found.folder_among(counting) if found else chosen or _default_folder(loaded, agents_by_folder, agent)
    left_out = passed_over(loaded, folder)
    if found:
        left_out = not_loaded_by(found, loaded) | left_out
    known = sorted((file for file in loaded if file.format and file not in left_out), key=_precedence)
    agents = [agent] if agent else found.agents if found else agents_by_folder.get(folder, [])
    version = redact(agent_version.strip()) if agent_version else None
    boundaries = {name: _boundary_in(found, name, _files_of(name, known), version) for name in agents}
    if limit_entries and (cause := next(filter(None, map(past_limit, boundaries.values())), None)):
        raise LimitError(cause)
    details: dict[str, str] = {}
    for file in known:
        if not file.source.inherited_from and (not file.agents or set(file.agents) & set(agents)):
            is_here = folder_of(file.path) == folder
            details = {key: text for key, text in file.details.items() if is_here or key not in _IDENTITY} | details
    details = {key: text for key, text in details.items() if not job or key in ("team", "tier")}
    reports = [_left_out(file.source, left_out[file]) if file in left_out else _report(file) for file in loaded]
    reports += [_left_out(replace(file, text=""), file.passed_over) for file in files if file.passed_over]
    reports += reports_of(of_jobs, survey, job)
    agents_by_job = {name: one.agents for name, one in survey.jobs.items()}
    return Reading(reports, boundaries, details, folder, agents_by_folder, job, agents_by_job)


def read_folders(files: Sequence[SourceFile], *, chosen: str = "", agent_version: str | None = None) -> list[Reading]:
    """A reading for each folder of a scan, the top one first, and then for each CI job.

    The limits on an upload hold for each alone.
    """
    own, of_jobs, survey = separate(files)
    top, *rest = _read_each_folder([*own, *(file for file in files if file.passed_over)], chosen, agent_version)
    outlines = [outline(file) for file in own] if survey.jobs else []
    for name, job in survey.jobs.items():
        left_out = passed_over(outlines, job.folder_among(own))
        sources = fit([file.source for file in outlines if file not in left_out or file.path in job.paths])
        sources += [file for file in of_jobs if file.path in job.paths]
        try:
            reading = read_files(for_job(sources, name), agent_version=agent_version)
        except InputError as error:
            # It must not hide the repository's other agents.
            survey.errors[workflow_of(name)] = error
            continue
        rest.append(replace(reading, files=[file for file in reading.files if not file.passed_over]))
    of_no_job = [one for one in reports_of(of_jobs, survey) if one.error or one.source.path not in survey.paths]
    return [replace(top, files=top.files + of_no_job), *rest]


def _read_each_folder(files: Sequence[SourceFile], chosen: str, agent_version: str | None) -> list[Reading]:
    counting = [file for file in files if not file.passed_over]
    reasons = reasons_to_pass_over([file.path for file in counting], chosen)
    folders = nearest_first({TOP, *(folder_of(file.path) for file in counting if file.path not in reasons)})
    if folders == [TOP]:
        return [read_files(files, agent_version=agent_version)]
    outlines, readings = [outline(file) for file in counting], []
    # The top folder's reading also reports the files that no folder takes.
    rest = {file.path: replace(file, passed_over=file.passed_over or reasons.get(file.path, "")) for file in files}
    for folder in reversed(folders):
        left_out = passed_over(outlines, folder)
        own = fit([file.source for file in outlines if file not in left_out])
        for file in own:
            rest.pop(file.path, None)
        own += [file for file in rest.values() if file.passed_over] if folder == TOP else []
        readings.append(read_files(for_folder(own, folder), agent_version=agent_version))
    return readings[::-1]


def for_folder(files: Sequence[SourceFile], folder: str) -> list[SourceFile]:
    return [replace(file, folder=folder) for file in files]


def for_job(files: Sequence[SourceFile], job: str) -> list[SourceFile]:
    return [replace(file, job=job) for file in files]


def _agents_by_folder(files: list[ConfigFile], chosen: str) -> dict[str, list[AgentName]]:
    """The agents that each folder's own files configure."""
    own = [file for file in files if not file.source.inherited_from]
    reasons = reasons_to_pass_over([file.path for file in own], chosen)
    by_folder: dict[str, list[ConfigFile]] = {}
    for file in own:
        if file.format and file.path not in reasons and formats()[file.format].makes_deployment(file):
            by_folder.setdefault(folder_of(file.path), []).append(file)
    everywhere = [file for file in by_folder.get(TOP, ()) if _is_of_machine(file)]
    return {folder: _configured_agents(by_folder[folder], everywhere) for folder in nearest_first(by_folder)}


def _default_folder(files: list[ConfigFile], found: dict[str, list[AgentName]], agent: AgentName | None) -> str:
    """The nearest folder with this agent's own project files, or else with any agent's."""
    placed = [file for file in files if file.agents and not _is_of_machine(file) and not formats()[file.format].shared]
    homes = {folder_of(file.path) for file in placed if agent in (None, *file.agents)}
    fitting = [folder for folder, agents in found.items() if (agent in agents if agent else agents != ["other"])]
    return next(iter([folder for folder in fitting if folder in homes] or fitting or found), TOP)


def _is_of_machine(file: ConfigFile) -> bool:
    return file.layer in ("managed", "user")


def _precedence(file: ConfigFile) -> tuple[int, int, int, int, str]:
    if file.layer == "job":
        # These keep the order in which the job gives them.
        return LAYER_ORDER.index(file.layer), 0, 0, 0, ""
    return LAYER_ORDER.index(file.layer), file.owner_rank, -depth(file.folder), file.path.count("/"), file.path


def _configured_agents(own: list[ConfigFile], everywhere: list[ConfigFile]) -> list[AgentName]:
    named = {name for file in own if not formats()[file.format].shared for name in file.agents}
    # A user's or managed file shows which agent reads a folder's shared file.
    installed = {name for file in everywhere if not formats()[file.format].shared for name in file.agents}
    for file in own:
        if not named.intersection(file.agents or AGENTS):
            named |= installed.intersection(file.agents or AGENTS)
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
    """The agent's own files, and the shared ones that it reads."""
    return [file for file in reading.files if file.format and not file.passed_over and _joins(agent, file)]


def errors_of(reading: Reading, agent: AgentName) -> list[InputError]:
    """The errors that leave this agent's result incomplete. Another agent's broken file is not among them."""
    unknown = [file for file in reading.files if not file.format and _may_read(agent, file.source.path)]
    return [file.error for file in (*files_of(reading, agent), *unknown) if file.error]


def _may_read(agent: AgentName, path: str) -> bool:
    """Whether the agent may read a file or folder of unknown format. Any may, if its name suggests no format."""

    def suggests(found: Format) -> bool:
        folders = tuple(usual.rpartition("/")[0] for usual in found.usual_paths if "/" in usual)
        return matches(path, (*found.names, *folders))

    suggested = list(filter(suggests, formats().values()))
    return not suggested or any(agent in (found.agents or AGENTS) for found in suggested)


def _boundary_in(job: FoundJob | None, agent: AgentName, files: list[ConfigFile], version: str | None) -> Boundary:
    if not job:
        return _boundary(agent, files, version)
    if agent not in job.agents:
        raise InputError(f"this job does not run {AGENTS[agent].label}")
    return job_boundary(
        job, agent, files, lambda own, pin: _boundary(agent, sorted(own, key=_precedence), pin or version)
    )


def _boundary(agent: AgentName, files: list[ConfigFile], version: str | None) -> Boundary:
    builder = BoundaryBuilder(agent)
    if version:
        builder.set("agent.version", version, Origin(kind="person", detail="whoever supplied the files"))
    elif stated := next((file.agent_version for file in files if file.agent_version), None):
        builder.set("agent.version", stated.as_text, stated.origin.model_copy(update={"kind": "person"}))
    elif not any(file.source.job for file in files) and (installed := installed_version(files)):
        # A job installs an agent of its own.
        builder.set("agent.version", *installed)
    context = Context(builder, AGENTS[agent], builder.get("agent.version"), files)
    if caveat := context.agent.version_caveat(context.version):
        context.assume(caveat)
    alone = {file: (dict(file.faults), file.status) for file in files}
    if (own := AGENTS[agent].importer) and context.supplied(*own.formats):
        _assume_surroundings(context)
    for importer in filter(None, (own, *SHARED_IMPORTERS)):
        if any(file.status != "unreadable" for file in files):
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
    """Assume a bare host with an open network. A dev container's file replaces these assumptions."""
    context.builder.set("sandbox.runs_in", "host", Origin(kind="assumption", detail="no file shows a container or VM"))
    context.builder.set("egress.perimeter", "open", Origin(kind="assumption", detail="no file shows a firewall"))


def _report(file: ConfigFile) -> FileReport:
    notes = list(file.notes)
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"{len(notes) - _MAX_NOTES} more notes are left out."]
    status = "ignored-by-agent" if file.dropped_by_an_agent else file.status
    in_force = status == "read" and not file.passed_over
    return FileReport(file.source, file.format, status, file.layer, file.agents, tuple(notes), file.error, in_force)


def _left_out(source: SourceFile, reason: str) -> FileReport:
    found = format_by_path(source.path)
    return FileReport(source, found.name if found else "", "ignored-by-agent", notes=(reason,), passed_over=reason)
