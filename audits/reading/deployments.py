"""Lists the deployments in a repository, and names each. A scan, a push and a sync share it, so that they agree."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from audits.agents.registry import AGENTS
from audits.core.boundary import AgentName
from audits.core.boundary.digests import digest_of
from audits.core.formats.manifest import MANIFEST
from audits.core.formats.unread import list_file
from audits.core.parsing.types import TOP, InputError, Reading, SourceFile
from audits.core.redaction import redact
from audits.reading.loading import load_file
from audits.reading.places import is_within
from audits.reading.reading import errors_of, files_of, for_folder, read_files, read_folders
from audits.reading.remotes import within

_MOST_FROM_NAME = 60
_LONGEST_SLUG = 80


@dataclass(frozen=True)
class FoundDeployment:
    reading: Reading
    agent: AgentName
    slug: str
    # False where the slug is made up from names. The deployment is then known by `pushed_from` and its agent.
    slug_is_chosen: bool
    # Empty unless a manifest or the caller names one.
    team: str
    # The rest of what they say: name, tier, environment, product and external_id.
    details: dict[str, str]
    # Its files and folders that could not be opened. Its `files` name them in a list.
    unread: tuple[SourceFile, ...] = ()

    @property
    def files(self) -> list[SourceFile]:
        """The kept text of its files, ready for `register_deployment`."""
        folder = "" if self.reading.folder == TOP else self.reading.folder
        sources = [one.source for one in files_of(self.reading, self.agent) if not one.source.unread]
        sources += [load_file(list_file(self.unread)).source] if self.unread else []
        return [SourceFile(one.path, one.text, folder=folder, job=self.reading.job) for one in sources]

    @property
    def errors(self) -> list[InputError]:
        """With any, do not register it: leaving a broken file out would remove what it said."""
        listed = {file.path for file in self.unread}
        return [error for error in errors_of(self.reading, self.agent) if error.file not in listed]

    @property
    def shows_an_agent(self) -> bool:
        """False for a manifest that names no agent, where there is none for it to describe."""
        files = files_of(self.reading, self.agent)
        return bool(self.reading.job) or any(file.format != MANIFEST.name or file.agents for file in files)

    def pushed_from(self, place: str) -> str:
        """`place` names the repository, as `remote_name` gives it."""
        return redact(within(place, self.reading.job or self.reading.folder))


def read_repository(
    files: Sequence[SourceFile], *, chosen: str = "", agent_version: str | None = None
) -> list[Reading]:
    """A reading for each folder, the top one first, and then for each CI job that runs an agent."""
    readings = read_folders(files, chosen=chosen, agent_version=agent_version)
    return [replace(one, boundaries={}) if _is_only_a_manifest(one, readings) else one for one in readings]


def deployments_in(readings: Sequence[Reading], repository: str) -> list[FoundDeployment]:
    """Each agent of each reading. `repository` is the repository's own name, without its owner."""
    alone = has_one_folder(readings)
    unread = {file.source.path: file.source for one in readings for file in one.files if file.source.unread}
    found = (identify(one, agent, repository, alone=alone) for one in readings for agent in one.boundaries)
    return [replace(one, unread=_among(unread, one.reading, one.agent)) for one in found]


def _among(unread: Mapping[str, SourceFile], reading: Reading, agent: AgentName) -> tuple[SourceFile, ...]:
    """The agent's own files among them, and whatever lies in its folders."""
    own = {file.source.path for file in files_of(reading, agent)}
    start = "" if reading.folder == TOP else f"{reading.folder}/"
    folders = tuple(f"{start}{name}/" for name in (AGENTS[agent].folder, ".agents") if name)
    return tuple(unread[path] for path in sorted(unread) if path in own or f"{path}/".startswith(folders))


def has_one_folder(readings: Sequence[Reading]) -> bool:
    """Jobs are not counted, so that a new one renames no other deployment."""
    return len({one.folder for one in readings if one.boundaries and not one.job}) == 1


def errors_in(readings: Sequence[Reading]) -> list[InputError]:
    """The files' errors, without repeats: several folders may read one file."""
    return list({str(file.error): file.error for one in readings for file in one.files if file.error}.values())


def identify(
    reading: Reading, agent: AgentName, repository: str, *, alone: bool, given: Mapping[str, str] = {}
) -> FoundDeployment:
    """`given` overrules the manifests. `alone` says that the repository's slug and name are this deployment's."""
    top, details = details_of(reading, agent, TOP), details_of(reading, agent)
    prefix = _repository_slug(repository)
    if reading.job:
        # A manifest's slug, name and id are those of the deployment outside CI.
        prefix = prefix if alone else given.get("slug", prefix)
        details = {key: details[key] for key in ("team", "tier") if key in details}
        details |= {key: text for key, text in given.items() if alone or key in ("team", "tier")}
        details.setdefault("name", f"{given.get('name', repository)} ({reading.job.rpartition('workflows/')[2]})"[:200])
        is_chosen = "slug" in details
    elif reading.folder == TOP or alone:
        details = top | details | dict(given)
        is_chosen = "slug" in details
    else:
        top |= given
        is_chosen = "slug" in top or "slug" in details
        # For a folder below the top, the repository's slug and name are only prefixes.
        prefix = top.get("slug") or prefix
        details = ({"name": f"{top['name']} ({reading.folder})"[:200]} if "name" in top else {}) | details
        details |= {key: given[key] for key in ("team", "tier") if key in given}
    details = {key: redact(text) for key, text in details.items()}
    made_up = _job_slug(prefix, reading.job, agent) if reading.job else _folder_slug(prefix, reading.folder, agent)
    slug, team = details.pop("slug", redact(made_up)), details.pop("team", "")
    return FoundDeployment(reading, agent, slug, is_chosen, team, details)


def details_of(reading: Reading, agent: AgentName, folder: str = "") -> dict[str, str]:
    """What the manifests say of this agent's deployment. One that names another agent gives only the folder's team."""
    manifests = [replace(file.source, job="") for file in files_of(reading, agent) if file.format == MANIFEST.name]
    details = read_files(for_folder(manifests, folder or reading.folder), agent=agent).details if manifests else {}
    if "team" not in details and len(teams := named_teams(reading)) == 1:
        return details | {"team": teams[0]}
    return details


def named_teams(reading: Reading) -> list[str]:
    manifests = (file.source for file in reading.files if file.format == MANIFEST.name and not file.passed_over)
    return sorted({team for one in manifests if (team := read_files([replace(one, job="")]).details.get("team"))})


def _is_only_a_manifest(reading: Reading, readings: list[Reading]) -> bool:
    """Whether the folder holds only a manifest for the agents in its jobs or below it, and so is no deployment."""
    if reading.job or any(
        file.format != MANIFEST.name for agent in reading.boundaries for file in files_of(reading, agent)
    ):
        return False
    below = {
        agent
        for one in readings
        if one is not reading and is_within(one.folder, reading.folder)
        for agent in one.boundaries
    }
    return bool(below) and set(reading.boundaries) <= {"other", *below}


def _folder_slug(repository: str, folder: str, agent: AgentName) -> str:
    """Two hyphens stand for a slash, which keeps `a/b` apart from `a-b`."""
    if folder == TOP:
        return f"{repository}-{agent}"
    start = "--".join([repository, *(_hyphenated(name.lower()) for name in folder.split("/"))])
    room = _LONGEST_SLUG - len(agent) - 1
    if len(start) > room or start[len(repository) + 2 :].replace("--", "/") != folder:
        # Folders that lose letters here must not get the same slug.
        start = f"{start[: room - 9].rstrip('-')}-{digest_of([repository, folder])[:8]}"
    return f"{start}-{agent}"


def _job_slug(repository: str, job: str, agent: AgentName) -> str:
    """That of a folder such as `_ci/triage/label`."""
    path, _, name = job.partition("#")
    workflow = path.removeprefix(".github/workflows/").removeprefix(".").removesuffix(".yml")
    return _folder_slug(repository, f"_ci/{workflow}/{name}", agent)


def _repository_slug(name: str) -> str:
    letters = "".join(one for one in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(one))
    slug = _hyphenated(letters)
    if slug and letters.isascii() and len(slug) <= _MOST_FROM_NAME:
        return slug
    # Names that lose letters here must not get the same slug.
    return f"{slug[: _MOST_FROM_NAME - 9]}-{digest_of(letters)[:8]}".lstrip("-")


def _hyphenated(name: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", name).strip("-")
