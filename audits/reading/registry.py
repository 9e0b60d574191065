"""Lists the importers, and finds the format of a file: by its path or, failing that, by its keys."""

import re
from functools import cache, lru_cache

from audits.agents.registry import AGENTS
from audits.core.formats import devcontainer, hook_scripts, installs, manifest, mcp_json, skills, srt, unread, workflows
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.limits import LimitError
from audits.core.parsing.paths import layer_of, matches, plain_path
from audits.core.parsing.spec import Format, Importer
from audits.core.parsing.syntax import Syntax, parse
from audits.core.parsing.types import InputError

_SYNTAX_BY_SUFFIX: dict[str, Syntax] = {"json": "json", "jsonc": "json", "toml": "toml", "yaml": "yaml", "yml": "yaml"}
_TOML_LINE = re.compile(r"^(?:\[[^\n]*\][ \t]*$|[\w.-]+[ \t]*=)", re.MULTILINE)

# These run for every agent, in this order, after the agent's own importer.
SHARED_IMPORTERS = (
    hook_scripts.IMPORTER,
    mcp_json.importer(AGENTS),
    skills.importer(AGENTS),
    devcontainer.importer(AGENTS),
    srt.IMPORTER,
    installs.importer(AGENTS),
    manifest.importer(AGENTS),
    workflows.IMPORTER,
    unread.IMPORTER,
)


def importers() -> list[Importer]:
    return [*(agent.importer for agent in AGENTS.values() if agent.importer), *SHARED_IMPORTERS]


@cache
def formats() -> dict[str, Format]:
    """The agents go by name, which settles a tie between two of their formats."""
    own = [
        found._replace(agents=(name, *found.agents))
        for name in sorted(AGENTS)
        if (importer := AGENTS[name].importer)
        for found in importer.formats
    ]
    shared = [found for importer in SHARED_IMPORTERS for found in importer.formats]
    return {found.name: found for found in (*own, *shared)}


@cache
def _candidate_patterns() -> tuple[str, ...]:
    return tuple(pattern for found in formats().values() for pattern in (*found.paths, *found.names))


def is_candidate(path: str) -> bool:
    """Whether a file at this path is worth opening. Its keys may still show it to be something else."""
    return matches(path.replace("\\", "/"), _candidate_patterns())


@cache
def agent_folders() -> frozenset[str]:
    """The folders of the usual paths, each with its final slash."""
    paths = (path for found in formats().values() for path in found.usual_paths)
    return frozenset(path.rpartition("/")[0] + "/" for path in paths if "/" in path)


@lru_cache(maxsize=16384)
def format_by_path(path: str) -> Format | None:
    fits = [
        (len(pattern), found)
        for found in formats().values()
        if matches(path, found.paths)
        for pattern in found.paths
        if matches(path, (pattern,))
    ]
    return max(fits, key=lambda fit: fit[0])[1] if fits else None


def is_agents(path: str) -> bool:
    """Whether the path alone shows this to be an agent's file, or a folder in which an agent looks for them."""
    return bool(format_by_path(path)) or any(f"/{path}/".endswith(f"/{folder}") for folder in agent_folders())


def usual_paths(files: list[ConfigFile]) -> dict[ConfigFile, str]:
    """The path that each file stands for, under which its findings keep their keys. No two files get the same."""
    usual = {file: _usual_path(file) for file in files}
    taken: dict[str, ConfigFile] = {}
    for file in sorted(files, key=lambda file: (file.path != usual[file], file.path.count("/"), len(file.path))):
        if taken.setdefault(usual[file], file) is not file:
            usual[file] = file.path
    return usual


def _usual_path(file: ConfigFile) -> str:
    found, plain, owner = formats()[file.format], plain_path(file.path), file.source.inherited_from
    # Skills all have one name, and only their folders tell them apart.
    if not found.usual_paths or found.syntax == "front_matter":
        return file.path
    # A layer guessed from the contents would move the key when they are edited.
    layer = file.layer if owner else layer_of(file.path)
    # A repository can hold several, and one must never inherit another's acceptances.
    if not owner and layer == "project" and "/" in plain:
        return plain

    def fit(path: str) -> tuple[bool, bool, int]:
        # A browser drops the leading dot of a name.
        same_name = path.rpartition("/")[2].lstrip(".") == file.name.lstrip(".")
        return same_name, layer_of(path) == layer, len(path) if plain.endswith(path.lower()) else 0

    usual = max(found.usual_paths, key=fit)
    same_name, same_layer, _ = fit(usual)
    if not (same_layer or owner or layer == "project"):
        return plain
    if not same_name:
        folder, slash, _ = usual.rpartition("/")
        if matches(beside := f"{folder}{slash}{file.name}", found.paths):
            usual = beside
        elif matches(file.path, found.paths):
            return plain
    return f"{owner}/{layer}/{usual.lstrip('/')}" if owner else usual


def identify(file: ConfigFile) -> Format:
    """Parse the file and set its format. Raises InputError where it is broken or of no known format."""
    if found := format_by_path(file.path):
        file.format = found.name
        parse(file, found.syntax)
        return found
    syntax = _guess_syntax(file)
    nearby = "/".join(file.path.lower().split("/")[-2:])
    hinted = [f for f in formats().values() if f.hint and f.hint in nearby and matches(file.path, f.names)]
    try:
        parse(file, syntax)
    except InputError as error:
        if not isinstance(error, LimitError) and (found := _best(file, "text", [])):
            return found
        file.format = hinted[0].name if len(hinted) == 1 else ""
        raise
    if found := _best(file, syntax, hinted) or _best(file, "text", hinted):
        return found
    if not file.source.text.strip():
        raise file.broken("the file is empty")
    raise file.broken("neither its path nor its keys are those of a known format; give it its usual path")


def _best(file: ConfigFile, syntax: Syntax, hinted: list[Format]) -> Format | None:
    scored = [(found.recognise(file), found) for found in formats().values() if found.syntax == syntax]
    # A hint outweighs keys, unless the file shows none of the hinted format's keys and some of another's.
    ranked = [((score > 0, found in hinted, score), found) for score, found in scored if score or found in hinted]
    if not ranked:
        return None
    best = max(ranked, key=lambda entry: entry[0])[1]
    file.format = best.name
    return best


def _guess_syntax(file: ConfigFile) -> Syntax:
    if syntax := _SYNTAX_BY_SUFFIX.get(file.name.rpartition(".")[2]):
        return syntax
    text = file.source.text.lstrip()
    if text.startswith(("{", "//", "/*")):
        return "json"
    if _TOML_LINE.search(text):
        return "toml"
    return "yaml" if re.search(r"^[\w-]+:(?: |$)", text, re.MULTILINE) else "text"
