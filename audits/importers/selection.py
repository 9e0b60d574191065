"""Picks the configuration files out of a folder or an archive."""

from collections.abc import Callable, Collection
from contextlib import suppress

from audits.importers.decoding import decode_anything, normalise
from audits.importers.document import ConfigFile
from audits.importers.formats import opencode, skills
from audits.importers.limits import MAX_FILE_BYTES, MAX_FILES, check_file_size, check_upload_size
from audits.importers.paths import clean_path
from audits.importers.registry import format_by_path, formats, identify, is_candidate
from audits.importers.types import InputError, SourceFile, UnreadError
from audits.regexes import lazy_regex

SKIPPED_FOLDERS = frozenset(
    ".git .hg .svn .jj node_modules bower_components vendor .venv venv site-packages __pycache__ .tox .nox "  # noqa: SIM905
    ".mypy_cache .pytest_cache .ruff_cache .terraform .gradle .m2 .cargo .rustup .npm .yarn .pnpm-store .next .cache "
    "Pods __MACOSX".split()
)
# Whole copies of a repository or of others' plugins, which agents keep in their own folders.
SKIPPED_PATHS = lazy_regex(r"(?:^|/)\.claude/(?:worktrees|plugins|projects)/")
_MAX_UNNAMED_BYTES = 32 * 1024

# Gives at most that many bytes of a file, or None where there is no such file. It may raise UnreadError.
Fetch = Callable[[str, int], bytes | None]


def worth_opening(path: str) -> bool:
    """Any JSON file at the top may be a configuration under a name of its own."""
    return is_candidate(path) or ("/" not in path and path.lower().endswith((".json", ".jsonc")))


def select(paths: Collection[str], fetch: Fetch) -> list[SourceFile]:
    chosen: dict[str, SourceFile] = {}
    found_skills, found_agents, configs, size = [], [], [], 0
    for path in sorted(paths):
        found = format_by_path(path)
        if found and found.only_when_named:
            continue
        if found in (skills.SKILL, skills.LOOSE_SKILL):
            found_skills.append(path)
        elif found is opencode.AGENT:
            found_agents.append(path)
        elif file := _configuration(path, fetch):
            configs.append(file)
            named = formats()[file.format].companions(file) if file.format else ()
            companions = (_source(name, fetch) for name in named)
            for source in (file.source, *filter(None, companions)):
                size += 0 if source.path in chosen else len(source.text)
                chosen[source.path] = source
            check_upload_size(len(chosen), size)
    default_agents, other_agents = _agents(found_agents, configs, fetch)
    sources = [*chosen.values(), *default_agents]
    heads = [skills.head(skill) for path in found_skills if (skill := _source(path, fetch, cut=True))]
    sources += skills.fit(heads, MAX_FILES - len(sources))
    sources += other_agents[: max(MAX_FILES - len(sources), 0)]
    return sorted(sources, key=lambda source: source.path)


def _agents(paths: list[str], configs: list[ConfigFile], fetch: Fetch) -> tuple[list[SourceFile], list[SourceFile]]:
    """The front matter of OpenCode's default agent, and that of the others, which an inherited file may name."""
    default, others = [], []
    for source in filter(None, (_source(path, fetch) for path in paths)):
        file = ConfigFile(skills.head(source))
        with suppress(InputError):
            identify(file)
        if opencode.may_be_default(file, configs):
            default.append(file.source)
        elif file.root.entries:
            others.append(file.source)
    return default, others


def _source(path: str, fetch: Fetch, *, cut: bool = False) -> SourceFile | None:
    try:
        data = fetch(path, _MAX_UNNAMED_BYTES if cut else MAX_FILE_BYTES + 1)
    except UnreadError as error:
        return SourceFile(clean_path(path), "", unread=error.cause)
    if data is None:
        return None
    check_file_size(path, len(data))
    return SourceFile(clean_path(path), normalise(decode_anything(data)))


def _configuration(path: str, fetch: Fetch) -> ConfigFile | None:
    """The file, parsed as far as it goes, unless it is something else. It is not yet redacted."""
    try:
        source = _source(path, fetch, cut=not is_candidate(path))
    except InputError:
        if format_by_path(path):
            raise
        return None
    if source is None:
        return None
    file = ConfigFile(source)
    if source.unread:
        return file if is_candidate(path) else None
    try:
        identify(file)
    except InputError:
        # A broken file that its path gives away is kept, so that reading it reports the cause.
        return file if file.format else None
    return file if format_by_path(path) or formats()[file.format].makes_deployment(file) else None
