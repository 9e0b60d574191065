"""Finds the CI jobs that run an agent. What an agent's actions and flags mean is in that agent's own package.

`github` and `gitlab` read a job into `runs`, and `scripts` finds the agent in a step's shell code. `contexts`,
`expressions`, `outsiders` and `templates` work out who can start it. `boundary` lays the result over the project's
settings, and `keeping` cuts the files down to what was used.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from audits.agents.registry import AGENTS
from audits.core.boundary import AgentName
from audits.core.ci import JobSettings
from audits.core.parsing.decoding import normalise
from audits.core.parsing.document import ConfigFile, quoted
from audits.core.parsing.limits import check_file_size
from audits.core.parsing.paths import pattern_for
from audits.core.parsing.syntax import parse
from audits.core.parsing.types import TOP, InputError, SourceFile
from audits.core.redaction import NOT_KEPT, is_hidden, redact
from audits.reading.jobs import github, gitlab
from audits.reading.jobs.keeping import Kept
from audits.reading.jobs.runs import AgentRun
from audits.reading.jobs.scripts import programs, script_files
from audits.reading.keeping import kept_text
from audits.reading.places import folder_of

_FOLDERS = (".github", ".gitea", ".forgejo")
_WORKFLOW = re.compile(rf"(?:{'|'.join(map(re.escape, _FOLDERS))})/workflows/[^/]+\.ya?ml$")
_ACTION = re.compile(r"(?:.*/)?action\.ya?ml")
# A key of JSON that has an expression for its value, with one of the commas beside it.
_UNKNOWN_KEY = re.compile(rf',\s*+"[^"]*+":\s*+{NOT_KEPT}|"[^"]*+":\s*+{NOT_KEPT}\s*+,?')
_USES = re.compile(r"^[^#\n]*?\buses[\"']?: *+[\"']?([\w$.:/@-]++)", re.MULTILINE)
_LONGEST_NAME = 500
# Any other file that a step names may be a large program, which a browser should not send.
_TEXT_FILES = (".yml", ".yaml", ".json", ".sh", ".bash")
# The files that a browser is told to send from a dropped folder.
USUAL_PATHS = (
    *(f"{top}/{name}.{end}" for top in _FOLDERS for name in ("workflows/*", "**/action") for end in ("yml", "yaml")),
    gitlab.MAIN_FILE,
)

TextOf = Callable[[str], str | None]


class FoundJob(NamedTuple):
    kept: Kept
    runs: list[AgentRun]

    @property
    def agents(self) -> list[AgentName]:
        return [name for name in AGENTS if any(run.agent == name for run in self.runs)]

    def folder_among(self, files: Sequence[SourceFile]) -> str:
        """The folder in which it starts the agent, if that has files of its own, and otherwise the top one."""
        folder = posixpath.normpath(self.runs[0].folder)
        return folder if any(folder_of(file.path) == folder for file in files) else TOP

    @property
    def paths(self) -> set[str]:
        return {*self.kept.files, *self.kept.named, *self.kept.script_files}


@dataclass
class Survey:
    # By name, as in `.github/workflows/triage.yml#triage`.
    jobs: dict[str, FoundJob] = field(default_factory=dict)
    # The files that seem to run an agent, but cannot be read.
    errors: dict[str, InputError] = field(default_factory=dict)
    # For a file that calls or includes what is not here, a sentence that names it.
    notes: dict[str, str] = field(default_factory=dict)
    # The files of GitLab's pipeline, which may have any name.
    included: set[str] = field(default_factory=set)
    # The paths and patterns that the files name, and that are not there.
    absent: set[str] = field(default_factory=set)

    @property
    def paths(self) -> set[str]:
        return {path for job in self.jobs.values() for path in job.paths}


def is_ci_file(path: str) -> bool:
    return path == gitlab.MAIN_FILE or bool(_ACTION.fullmatch(path) or _WORKFLOW.search(path))


def survey_of(files: Sequence[SourceFile], only: str = "") -> Survey:
    own = {file.path: file for file in files if not file.inherited_from}

    def text_of(path: str) -> str | None:
        if own[path].unread:
            raise InputError(own[path].unread, file=path)
        return own[path].text

    return survey(own, text_of, only)


def survey(paths: Collection[str], text_of: TextOf, only: str = "") -> Survey:
    """`text_of` may raise InputError. A workflow is parsed only if it, or an action that it uses, names an agent."""
    found, workflows = Survey(), sorted(filter(_WORKFLOW.fullmatch, paths))

    @cache
    def normal(path: str) -> str | None:
        if (text := text_of(path) if path in paths else None) is None:
            found.absent.update([path] if path.endswith(_TEXT_FILES) else [])
            return None
        check_file_size(path, len(text))
        return normalise(text)

    for path in [*workflows, *({gitlab.MAIN_FILE} & set(paths))]:
        if only and not only.startswith(f"{path}#"):
            continue
        try:
            reader = (
                _gitlab_jobs(paths, normal, found)
                if path == gitlab.MAIN_FILE
                else _github_jobs(path, workflows, paths, normal, found)
            )
            for name, read in reader:
                if only in ("", job := redact(f"{path}#{name}")[:_LONGEST_NAME]) and (one := read()).runs:
                    _read_settings(one)
                    found.jobs[job] = one
        except (InputError, RecursionError) as raised:
            error = raised if isinstance(raised, InputError) else InputError("its references go too deep", file=path)
            if _seems_to_run_an_agent(normal, {path, error.file or path, *found.included}):
                found.errors[path] = error
            else:
                found.notes[path] = redact(f"Whether it runs an agent is unknown: {str(error).rstrip('.')}.")
    return found


# Each job's name, and a function that reads it.
_Readers = Iterator[tuple[str, Callable[[], FoundJob]]]


def _github_jobs(path: str, workflows: list[str], paths: Collection[str], text_of: TextOf, found: Survey) -> _Readers:
    @cache
    def find(patterns: tuple[str, ...]) -> list[str]:
        found.absent.update(patterns)
        return sorted(one for one in paths if pattern_for(patterns).match(one.lower()))

    def read(name: str) -> FoundJob:
        kept = Kept(text_of)
        return FoundJob(kept, github.Workflows(kept, workflows, find).runs(path, name))

    if unknown := [redact(one) for one in _USES.findall(text_of(path) or "") if _is_elsewhere(one, text_of)]:
        found.notes[path] = f"It calls {quoted(unknown)}, which is not here. Whether that runs an agent is unknown."
    is_agents_own = any(job.startswith(f"{path}#") for spec in AGENTS.values() for job in spec.ci.jobs)
    root = Kept(text_of).parsed(path) if is_agents_own or _names_an_agent(path, text_of, set()) else None
    for name in root.get("jobs").entries if root else ():
        yield name, partial(read, name)


def _is_elsewhere(uses: str, text_of: TextOf) -> bool:
    if not (local := github.local_path(uses)):
        return any(f"/{top}/workflows/" in uses for top in _FOLDERS) and not github.agent_suggested_by(uses)
    return all(text_of(path) is None for path in ([local] if _WORKFLOW.search(uses) else github.action_paths(uses)))


def _gitlab_jobs(paths: Collection[str], text_of: TextOf, found: Survey) -> _Readers:
    def read(name: str) -> FoundJob:
        kept = Kept(text_of)
        return FoundJob(kept, gitlab.Pipeline(kept, paths).runs(name))

    whole = gitlab.Pipeline(Kept(text_of), paths)
    try:
        names = whole.names()
    finally:
        found.included = set(whole.kept.files)
    if missing := [name for name, _ in whole.missing]:
        found.absent.update(name.lstrip("/") for name in missing)
        found.notes[gitlab.MAIN_FILE] = f"It includes {quoted(missing)}. Whether that runs an agent is unknown."
    if any(_may_start_one(file.source.text, text_of) for file in whole.kept.files.values()):
        for name in filter(whole.runs, names):
            yield name, partial(read, name)
    if whole.only_installing:
        note = f"An agent is installed in {quoted(whole.only_installing)}. Whether a later command runs it is unknown."
        found.notes[gitlab.MAIN_FILE] = f"{found.notes.get(gitlab.MAIN_FILE, '')} {redact(note)}".strip()


def _names_an_agent(path: str, text_of: TextOf, seen: set[str]) -> bool:
    seen.add(path)
    text = text_of(path) or ""
    local = [one for uses in _USES.findall(text) for one in github.action_paths(uses)]
    return _may_start_one(text, text_of) or any(
        one not in seen and _names_an_agent(one, text_of, seen) for one in local
    )


def _may_start_one(text: str, text_of: TextOf) -> bool:
    return bool(mention().search(text) or script_files(text, text_of))


@cache
def mention() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, (*programs(), *github.actions()))), re.IGNORECASE)


def _seems_to_run_an_agent(text_of: TextOf, paths: set[str]) -> bool:
    """For files that cannot be parsed: whether a line uses an agent's action, or starts with its program."""
    starts = re.compile(rf"^[ \t-]*+(?:run: )?(?:npx )?(?:{'|'.join(map(re.escape, programs()))}) ", re.MULTILINE)
    for path in sorted(paths):
        try:
            text = text_of(path) or ""
        except InputError:
            continue
        used = (github.action_of(one).partition("@")[0].lower() for one in _USES.findall(text))
        if starts.search(text) or any(one in github.actions() for one in used):
            return True
    return False


def _read_settings(job: FoundJob) -> None:
    """Leaves each run with the kept text of the settings that can be read, and names the rest."""
    for run in job.runs:
        job.kept.add(" ".join(given.text for given in (run.start.version, run.start.folder) if given))
        if run.start.folder:
            run.folder = posixpath.join(run.folder, run.start.folder.text)
        for one in run.start.settings:
            if (text := _kept_settings(one, job.kept)) is None:
                run.unread.append(one)
                # The rest may show that the job approves less than its action does by default.
                rest = one.given._replace(text=_UNKNOWN_KEY.sub("", one.given.text))
                text = _kept_settings(one._replace(given=rest), job.kept)
            if text is not None:
                run.settings.append((one, text))


def _kept_settings(settings: JobSettings, kept: Kept) -> str | None:
    text: str | None = settings.given.text
    path = posixpath.normpath(settings.given.text.strip())
    if settings.is_path:
        kept.add(settings.given.text if path.endswith(".json") else "")
        text = None if is_hidden(path) or not path.endswith(".json") else kept.text_of(path)
    if text is None:
        return None
    source = SourceFile(next(iter(settings.format.usual_paths)), text)
    try:
        parse(ConfigFile(source), settings.format.syntax)
    except InputError:
        return None
    text = kept_text(source)
    if settings.is_path:
        kept.named[path] = text
    else:
        kept.add(text)
    return text
