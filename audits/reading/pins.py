"""Finds the version to which a repository pins an agent: in package.json, its lock file, or a dev container."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from audits.agents.registry import AGENTS
from audits.core.agent_spec import AgentSpec
from audits.core.formats.installs import Install, installs_file
from audits.core.parsing.limits import MAX_FILE_BYTES
from audits.core.parsing.types import TOP, InputError, SourceFile

_EXACT = r"(?P<version>\d++\.\d++\.\d++(?:-[0-9A-Za-z.-]++)?)"
_DEPENDENCY = rf'"PACKAGE"\s*:\s*"=?{_EXACT}"'
_NPM_LOCK = rf'"(?:node_modules/)?PACKAGE"\s*:\s*\{{\s*"version"\s*:\s*"{_EXACT}"'
_NAMED = rf"(?<![\w@.-])PACKAGE@{_EXACT}"
_LOCKS = {
    "package-lock.json": _NPM_LOCK,
    "npm-shrinkwrap.json": _NPM_LOCK,
    "pnpm-lock.yaml": _NAMED,
    "bun.lock": _NAMED,
    "yarn.lock": rf'^"?PACKAGE@.*\n\s+version:? "?{_EXACT}',
}
# The settings come first, since their build arguments overrule the Dockerfile's.
_CONTAINER = (".devcontainer.json", ".devcontainer/devcontainer.json", ".devcontainer/Dockerfile")
_COMMENT = re.compile(r"^[ \t]*(?:#|//).*", re.MULTILINE)


def pins_in(folder: str, paths: Collection[str], fetch: Callable[[str, int], bytes | None]) -> Iterator[SourceFile]:
    """A file for each agent that `folder` pins. Only the version is kept of what is read here."""
    prefix, texts = "" if folder == TOP else f"{folder}/", dict[str, str]()

    def text_of(name: str) -> str:
        if name not in texts and prefix + name in paths:
            texts[name] = ""
            # One that is too large to read pins nothing that is known.
            with suppress(InputError):
                texts[name] = _COMMENT.sub("", (fetch(prefix + name, MAX_FILE_BYTES) or b"").decode(errors="replace"))
        return texts.get(name, "")

    for agent in AGENTS.values():
        found = [
            Install(prefix + name, match["version"], text_of(name).count("\n", 0, match.start("version")) + 1)
            for search in (_of_packages, _of_container)
            if (first := _first(search(agent, text_of), agent, text_of))
            for name, match in [first]
        ]
        if found:
            yield installs_file(folder, agent.name, found)


def _first(
    searches: Iterator[tuple[str, str]], agent: AgentSpec, text_of: Callable[[str], str]
) -> tuple[str, re.Match[str]] | None:
    for name, pattern in searches:
        if match := re.search(pattern.replace("PACKAGE", _package(agent)), text_of(name), re.MULTILINE | re.IGNORECASE):
            return name, match
    return None


def _package(agent: AgentSpec) -> str:
    """A pattern for its npm package and for those extensions that have its version."""
    names = [name for name, has_version in agent.on_machine.extensions.items() if has_version]
    names += [agent.npm_package] if agent.npm_package else []
    return f"(?:{'|'.join(map(re.escape, names)) or '(?!)'})"


def _of_packages(agent: AgentSpec, text_of: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """Each file to look in, with a pattern. A lock file is opened only for a dependency that package.json names."""
    if agent.npm_package and f'"{agent.npm_package}"' in text_of("package.json"):
        yield "package.json", _DEPENDENCY
        yield from _LOCKS.items()


def _of_container(agent: AgentSpec, text_of: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    yield from ((name, _NAMED) for name in _CONTAINER)
    for variable in re.findall(rf"{_package(agent)}@\$\{{?(\w+)", text_of(_CONTAINER[-1])):
        setting = rf'\b{variable}(?:"\s*:\s*|=)"?'
        # The first file that sets it decides, also where it says `latest`.
        yield from [(name, setting + _EXACT) for name in _CONTAINER if re.search(setting, text_of(name))][:1]
    for feature in agent.on_machine.names:
        option = rf'/{re.escape(feature)}(?::[\w.]+)?"\s*:\s*\{{[^{{}}]*?"version"\s*:\s*"{_EXACT}"'
        yield from ((name, option) for name in _CONTAINER[:2])
