"""Builds a machine's report: for each agent its installs, user files, managed files and checkouts."""

from collections.abc import Iterator
from pathlib import Path

from audits.agents.registry import AGENTS
from audits.core.agent_spec import AgentSpec
from audits.core.formats.hook_scripts import HOOK_SCRIPT
from audits.core.formats.installs import INSTALLS
from audits.core.formats.manifest import MANIFEST
from audits.core.parsing.decoding import decode_anything, source_from
from audits.core.parsing.limits import MAX_FILE_BYTES, MAX_FILES, TOO_LARGE
from audits.core.parsing.paths import layer_of
from audits.core.parsing.types import REPOSITORY_LAYERS, TOP, FileReport, InputError, Reading, UnreadError
from audits.core.redaction import redact
from audits.reading import files_of, read_files, read_folder, read_folders
from audits.reading.places import folder_of
from audits.reading.registry import format_by_path, formats
from audits.reading.selection import outline, select
from audits.sources.machine.checkouts import is_committed, project_folders
from audits.sources.machine.disk import Disk
from audits.sources.machine.installs import installs_of
from audits.sources.machine.report import MOST_CHECKOUTS, AgentReport, CheckoutReport, MachineReport, file_hash

_SHARED_SKILLS = "~/.agents/skills/*/SKILL.md"
# A file that also holds history may be far larger than its settings.
_MOST_BEFORE_CUTTING = 100 * MAX_FILE_BYTES


def collect(disk: Disk, *, name: str, team: str = "") -> MachineReport:
    """What could not be read is named in the report, and its cause is added to `disk.problems`."""
    unread: dict[Path, str] = {}
    projects = list(_read_projects(disk, unread))
    reports = []
    for agent in (agent for agent in AGENTS.values() if agent.importer):
        report, is_present = _agent_report(agent, disk)
        # Anybody's checkout may hold an agent's project files, but only its own user writes local ones.
        files = (file for _, reading in projects for file in files_of(reading, agent.name))
        if not (is_present or any(file.layer == "local" for file in files)):
            continue
        found = [(folder, one) for folder, reading in projects if (one := _checkout(agent, disk, folder, reading))]
        unread |= {folder: f"there are over {MOST_CHECKOUTS} checkouts" for folder, _ in found[MOST_CHECKOUTS:]}
        reports.append(report.model_copy(update={"checkouts": [one for _, one in found[:MOST_CHECKOUTS]]}))
    disk.problems.extend(f"{_shown(disk, folder)}: {cause}" for folder, cause in unread.items())
    folders = [_shown(disk, folder) for folder in unread] if len(unread) <= MAX_FILES else ["~"]
    return MachineReport(name=name, system=disk.system, team=team, agents=reports, unread_folders=folders)


def _shown(disk: Disk, folder: Path) -> str:
    return redact(("~" / folder.relative_to(disk.home)).as_posix()).encode(errors="replace").decode()


def _agent_report(agent: AgentSpec, disk: Disk) -> tuple[AgentReport, bool]:
    """Also says whether the agent is there. A managed file does not show that: every machine may get one."""
    known = agent.on_machine
    folder = known.managed_folders.get(disk.system)
    managed = [path for name in known.managed_files if folder for path in disk.glob(f"{folder}/{name}")]
    own = [path for pattern in (*known.user_files, _SHARED_SKILLS) for path in disk.glob(pattern)]
    paths, hashes = [path for path in (*own, *managed) if format_by_path(path)], {}

    def fetch(path: str, most: int) -> bytes | None:
        cut = known.settings_in.get(path)
        data = disk.read(path, _MOST_BEFORE_CUTTING if cut else most)
        if data is not None and cut:
            try:
                text = decode_anything(data).lstrip("\ufeff")
                # Where nothing is cut the bytes stay, since an agent may refuse their encoding.
                data = data if (left := cut(text)) == text else left.encode(errors="replace")
            except (ValueError, RecursionError):
                raise UnreadError("it is not valid JSON") from None
        if data is not None and len(data) > MAX_FILE_BYTES:
            raise UnreadError(TOO_LARGE)
        if data is not None and path in managed:
            hashes[path] = file_hash(source_from(path, data).text)
        return data

    installs = installs_of(agent, disk)
    try:
        files = files_of(read_files(select(paths, fetch), agent=agent.name), agent.name)
    except InputError as error:
        disk.problems.append(f"{agent.label}: {error}")
        return AgentReport(agent=agent.name, installs=installs, unread_files=paths[:MAX_FILES]), True
    texts, unread = _texts(files, disk)
    of_managed = {path: text for path, text in texts.items() if layer_of(path) == "managed"}
    report = AgentReport(
        agent=agent.name,
        installs=installs,
        user_files={path: text for path, text in texts.items() if path not in of_managed},
        managed_files=of_managed,
        managed_hashes=hashes,
        unread_files=unread,
    )
    personal = (file for file in files if file.layer == "user" and not formats()[file.format].shared)
    return report, bool(installs) or any(map(_configures, personal))


def _texts(files: list[FileReport], disk: Disk, within: str = "") -> tuple[dict[str, str], list[str]]:
    """The kept texts, and the paths of the broken files. Those are never sent: not every value could be removed."""
    unread = [file for file in files if file.status == "unreadable"]
    disk.problems.extend(f"{within}{file.error or file.source.path}" for file in unread)
    texts = {redact(file.source.path): file.source.text for file in files if file not in unread}
    return texts, [redact(file.source.path) for file in unread]


def _configures(file: FileReport) -> bool:
    return formats()[file.format].makes_deployment(outline(file.source))


def _read_projects(disk: Disk, unread: dict[Path, str]) -> Iterator[tuple[Path, Reading]]:
    for folder in project_folders(disk.home, unread):
        try:
            readings = read_folders(read_folder(folder))
        except InputError as error:
            unread[folder] = str(error)
            continue
        for reading in (one for one in readings if not one.job):
            # Outside a checkout, the search itself comes to each folder below.
            if reading.folder == TOP or (folder / ".git").exists():
                yield folder, reading
            for file in filter(_is_unread_folder, reading.files):
                unread[folder] = str(file.error)


def _is_unread_folder(file: FileReport) -> bool:
    return bool(file.error and file.source.unread and not file.format)


def _checkout(agent: AgentSpec, disk: Disk, folder: Path, reading: Reading) -> CheckoutReport | None:
    """None where all is committed, and so is the repository's own deployment.

    Only the agent's own files count. A manifest or dev container says nothing of an agent that runs on the machine.
    """
    files = [
        file
        for file in files_of(reading, agent.name)
        if agent.name in file.agents
        and (file.layer in REPOSITORY_LAYERS or file.format == HOOK_SCRIPT.name)
        and file.format not in (MANIFEST.name, INSTALLS)
    ]
    here = (file for file in files if folder_of(file.source.path) == reading.folder and _configures(file))
    if all(is_committed(folder, file.source.path) for file in here):
        return None
    texts, unread = _texts(files, disk, f"{_shown(disk, folder)}/")
    return CheckoutReport(path=_shown(disk, folder), folder=redact(reading.folder), files=texts, unread_files=unread)
