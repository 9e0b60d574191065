"""Picks the configuration files out of a folder or an archive."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from audits.agents.registry import AGENTS
from audits.core.formats import skills
from audits.core.parsing.decoding import decode_anything, normalise, source_from
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.limits import MAX_FILE_BYTES, MAX_FILES, LimitError, check_file_size
from audits.core.parsing.paths import clean_path
from audits.core.parsing.scripts import summarise
from audits.core.parsing.types import TOP, InputError, SourceFile, UnreadError
from audits.reading.jobs import is_ci_file, survey
from audits.reading.pins import pins_in
from audits.reading.places import (
    NOT_LOADED,
    SAMPLE_NAME,
    folder_of,
    has_sample_name,
    holds_a_project,
    named_by,
    reasons_to_pass_over,
    scripts_of,
)
from audits.reading.registry import format_by_path, formats, identify, is_candidate

SKIPPED_FOLDERS = frozenset(
    ".git .hg .svn .jj node_modules bower_components .venv venv site-packages __pycache__ .tox .nox "  # noqa: SIM905
    ".mypy_cache .pytest_cache .ruff_cache .terraform .gradle .m2 .cargo .rustup .npm .yarn .pnpm-store .next .cache "
    "Pods __MACOSX".split()
)
SKIPPED_PATHS = re.compile(
    "".join(f"(?:^|/){re.escape(folder)}/|" for agent in AGENTS.values() for folder in agent.skipped_folders)
    # Dependencies, unless it is a project, command or skill of that name.
    + r"(?<![^/])(?<!apps/)(?<!services/)(?<!packages/)(?<!commands/)(?<!agents/)(?<!skills/)vendor/"
)
_MAX_UNNAMED_BYTES = 32 * 1024
# The limits on an upload hold for each folder of a scan. This one holds for all of them together.
MOST_OPENED = 100 * MAX_FILES
_GRANTING_KEYS = ("allowed-tools", "hooks", "mcpServers", "permissionMode", "permission")

# Gives at most that many bytes of a file, or None where there is no such file. It may raise UnreadError.
Fetch = Callable[[str, int], bytes | None]


def may_be_configuration(path: str) -> bool:
    """Whether to open the file. Any JSON file at the top may be a configuration under a name of its own."""
    return is_candidate(path) or ("/" not in path and path.lower().endswith((".json", ".jsonc")))


def select(paths: Collection[str], fetch: Fetch, chosen: str = "", most_opened: int = MOST_OPENED) -> list[SourceFile]:
    """The agents' files and their companions. One that no agent loads from its place is marked as passed over."""
    candidates = _candidates(paths, most_opened)
    reasons, has_project = reasons_to_pass_over(candidates, chosen), holds_a_project(candidates, chosen)
    files = [file for path in candidates if (file := _configuration(path, fetch, matters=path not in reasons))]
    configs = [file for file in files if not _is_markdown(file)]
    selected: dict[str, SourceFile] = {}
    counting = []
    for file in files:
        if reason := reasons.get(file.path) or _why_not_at_the_top(file, has_project):
            if not file.format or file.source.unread or formats()[file.format].makes_deployment(file):
                selected[file.path] = replace(file.source, passed_over=reason)
        elif not _says_nothing(file) or _always_counts(file, configs):
            selected[file.path] = file.source
            counting.append(file)
    for file in counting:
        wanted = (name for name in named_by(file, paths) if name not in selected or selected[name].passed_over)
        for source in (*filter(None, (_source(name, fetch) for name in wanted)), *_scripts(file, fetch)):
            if source.path not in selected or selected[source.path].passed_over:
                selected[source.path] = source
    for folder in {folder_of(file.path) for file in counting} | ({TOP} if counting else set()):
        selected |= {source.path: source for source in pins_in(folder, paths, fetch)}
    of_jobs = {one.path: one for one in _of_jobs(paths, fetch) if not _counts(selected.get(one.path))}
    sources = [selected[path] for path in sorted(selected) if path not in of_jobs]
    # Where there are several folders, each is made to fit when it is read.
    return [*(fit(sources) if all(folder_of(file.path) == TOP for file in counting) else sources), *of_jobs.values()]


def _counts(source: SourceFile | None) -> bool:
    return bool(source and not source.passed_over)


def _of_jobs(paths: Collection[str], fetch: Fetch) -> list[SourceFile]:
    """The files of the CI jobs that run an agent. One that calls what cannot be read is named, as passed over."""
    opened: dict[str, SourceFile] = {}

    def text_of(path: str) -> str | None:
        if not (source := _source(path, fetch)):
            return None
        opened[path] = replace(source, path=path)
        if source.unread:
            raise InputError(source.unread, file=path)
        return source.text

    found = survey(set(paths), text_of)
    # Only all that was opened is sure to give the same error again.
    wanted = set(opened) if found.errors else found.paths
    named = [SourceFile(path, "", passed_over=note) for path, note in found.notes.items() if path not in wanted]
    return [*(opened[path] for path in sorted(wanted & opened.keys())), *named]


def is_skipped(path: str) -> bool:
    return not SKIPPED_FOLDERS.isdisjoint(path.split("/")[:-1]) or bool(SKIPPED_PATHS.search(path))


def fit(sources: Sequence[SourceFile]) -> list[SourceFile]:
    """Past the limit on files, keep the skills, commands and subagents that grant most, and name the rest in a list."""
    excess = sum(not (source.passed_over or is_ci_file(source.path)) for source in sources) - MAX_FILES
    if excess <= 0:
        return list(sources)
    files = [outline(source) for source in sources if not source.passed_over]
    configs = [file for file in files if not _is_markdown(file)]
    spare = [file for file in files if _is_markdown(file) and not file.source.unread]
    # Many files repeat one grant, and the first of them stands for the rest.
    firsts = set({_grants(file): file for file in reversed(spare)}.values())
    spare.sort(key=lambda file: (not _always_counts(file, configs), not _grants(file), file not in firsts))
    left_out = dict.fromkeys(file.source for file in spare[-excess - 1 :])
    return [*(source for source in sources if source not in left_out), skills.list_file(list(left_out))]


def outline(source: SourceFile) -> ConfigFile:
    """The file with its format and layer, parsed as far as it goes. It is not redacted, so nothing in it is shown."""
    file = ConfigFile(source)
    with suppress(InputError):
        identify(file)
    if file.format:
        file.layer = formats()[file.format].layer(file)
    return file


def _candidates(paths: Collection[str], most: int) -> list[str]:
    """Markdown files are not counted, since those that an upload has no room for are only listed."""
    candidates, counted = [], 0
    for path in filter(may_be_configuration, paths):
        if not ((found := format_by_path(path)) and found.only_when_named) and not is_ci_file(path):
            candidates.append(path)
            counted += not path.endswith(".md")
        if counted > most:
            raise LimitError(
                f"there are over {most} files to read, far more than the limit of {MAX_FILES} in one upload; "
                "give one folder at a time"
            )
    return sorted(candidates)


def _why_not_at_the_top(file: ConfigFile, has_project: bool) -> str:
    """Why to pass over a file in the top folder: it is a sample, or has an unusual name beside a real project."""
    if "/" in file.path or not file.format:
        return ""
    if has_sample_name(file.path):
        return SAMPLE_NAME
    is_made_up = not format_by_path(file.path) and formats()[file.format].layer(file) != "managed"
    return NOT_LOADED if has_project and is_made_up else ""


def _is_markdown(file: ConfigFile) -> bool:
    return bool(file.format) and formats()[file.format].syntax == "front_matter"


def _grants(file: ConfigFile) -> str:
    found = {key: node.plain() for key in _GRANTING_KEYS if (node := file.root.get(key))}
    return repr((file.format, found, file.root.get("disable-model-invocation").as_text)) if found else ""


def _says_nothing(file: ConfigFile) -> bool:
    """A command or subagent of which nothing is kept. A skill counts by being there."""
    is_empty = not (skills.only_front_matter(file.source.text) or file.source.unread or file.root.entries)
    return _is_markdown(file) and is_empty and file.name != "skill.md"


def _always_counts(file: ConfigFile, configs: list[ConfigFile]) -> bool:
    return formats()[file.format].always_counts(file, configs)


def _source(path: str, fetch: Fetch, *, cut: bool = False) -> SourceFile | None:
    try:
        data = fetch(path, _MAX_UNNAMED_BYTES if cut else MAX_FILE_BYTES + 1)
    except UnreadError as error:
        return SourceFile(clean_path(path), "", unread=error.cause)
    if data is None:
        return None
    check_file_size(path, len(data))
    text, found = source_from(path, data).text, format_by_path(path)
    return SourceFile(clean_path(path), found.keep(text) if found else text)


def _configuration(path: str, fetch: Fetch, *, matters: bool) -> ConfigFile | None:
    """The file, parsed as far as it goes, unless it is something else. It is not yet redacted."""
    try:
        source = _source(path, fetch, cut=not is_candidate(path) or path.endswith("SKILL.md"))
    except InputError:
        if matters and format_by_path(path):
            raise
        return None
    if source is None:
        return None
    file, found = ConfigFile(source), format_by_path(path)
    if source.unread:
        return file if found or (matters and is_candidate(path)) else None
    try:
        identify(file)
    except InputError:
        # A broken file that its path gives away is kept, so that reading it reports the cause.
        return file if file.format else None
    return file if found or formats()[file.format].makes_deployment(file) else None


def _scripts(file: ConfigFile, fetch: Fetch) -> list[SourceFile]:
    """The summaries of the scripts that the file's hooks run. One that cannot be had is left out, and so unknown."""
    found = []
    for path in scripts_of(file):
        with suppress(InputError):
            if (data := fetch(path, MAX_FILE_BYTES + 1)) is not None and len(data) <= MAX_FILE_BYTES:
                found.append(SourceFile(clean_path(path), summarise(path, normalise(decode_anything(data)))))
    return found
