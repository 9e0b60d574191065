"""Finds where an agent is installed, and reads its version from what the package manager left on disk."""

import json
import os
import plistlib
import re
from collections.abc import Iterator
from contextlib import suppress
from glob import escape
from xml.parsers.expat import ExpatError

from audits.core.agent_spec import AgentSpec
from audits.core.parsing.spec import parse_version
from audits.core.parsing.types import UnreadError
from audits.sources.machine.disk import Disk

_VERSION = re.compile(
    r"v?(\d{1,9}\.\d{1,9}\.\d{1,9}(?:-(?:[0-9a-f]{7}\b|(?:alpha|beta|rc|preview|nightly)[\w.]{0,40}))?)"
)
_MOST_BYTES = 32 * 1024 * 1024
_HOMEBREW = ("/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew", "~/.linuxbrew")
_FNM = ("~/.fnm", "~/.local/share/fnm", "~/Library/Application Support/fnm")
# The folders that hold a global `node_modules`.
_NPM = (
    *(f"{prefix}/lib" for prefix in (*_HOMEBREW, "/usr", "~/.local", "~/.npm-global", "~/.npm-packages", "~/n")),
    *(f"{top}/node-versions/*/installation/lib" for top in _FNM),
    *("~/.nvm/versions/node/*/lib", "~/.config/nvm/versions/node/*/lib", "~/.local/share/nvm/*/lib"),
    *("~/.asdf/installs/nodejs/*/lib", "~/.nodenv/versions/*/lib", "~/.local/share/mise/installs/n[op][dm]*/*/lib"),
    *("~/.volta/tools/image/packages/PACKAGE/lib", "~/AppData/Local/Volta/tools/image/packages/PACKAGE"),
    *(
        f"{top}/pnpm/global/{inner}"
        for top in ("~/.local/share", "~/Library", "~/AppData/Local")
        for inner in ("*", "v*/*")
    ),
    *("~/.bun/install/global", "~/.config/yarn/global", "~/AppData/Local/Yarn/Data/global"),
    *("~/AppData/Roaming/npm", "~/AppData/*/nvm/v*", "~/AppData/Roaming/fnm/node-versions/*/installation"),
    "/Program Files/nodejs",
)
# Each has a folder for a package, and in it one for each version.
_BY_VERSION = (
    *(f"{prefix}/{kind}" for prefix in _HOMEBREW for kind in ("Cellar", "Caskroom")),
    *("~/scoop/apps", "~/.local/share/mise/installs"),
)
# VS Code, and each editor that is built on it.
_EDITORS = "~/.*/extensions"
_COMMANDS = (*(f"{prefix}/bin" for prefix in (*_HOMEBREW, "/usr", "~/.local", "~/.nix-profile")), "~/bin", "/snap/bin")
_DPKG = "/var/lib/dpkg/status"


def installs_of(agent: AgentSpec, disk: Disk) -> dict[str, str]:
    """By path, the version of each install. It is empty where nothing says."""
    known = agent.on_machine
    ways = [*known.installs, *((f"{top}/{name}/[0-9]*",) for top in _BY_VERSION for name in known.names)]
    found = dict(filter(None, (_newest(disk, [disk.glob(one) for one in way]) for way in ways)))
    found |= {**dict(_from_npm(agent, disk)), **dict(_from_editors(agent, disk)), **dict(_from_dpkg(agent, disk))}
    if known.command and not found:
        commands = (path for top in _COMMANDS for path in disk.glob(f"{top}/{known.command}"))
        return dict.fromkeys(commands, "")
    return found


def _newest(disk: Disk, choices: list[list[str]]) -> tuple[str, str] | None:
    """Of the first list of paths that gives a version. A link with none may lead to an install of another kind."""
    for paths in choices:
        if versions := [(path, version) for path in paths if (version := _version_at(disk, path))]:
            return max(versions, key=lambda one: parse_version(one[1]))
    real = (path for paths in choices for path in paths if (found := disk.locate(path)) and not found.is_symlink())
    return next(((path, "") for path in real), None)


def _version_at(disk: Disk, path: str) -> str:
    names = [re.sub(r"^[A-Za-z]+-", "", path.rpartition("/")[2])]
    with suppress(OSError, UnreadError, ValueError, AttributeError, ExpatError, RecursionError):
        if path.endswith(".json"):
            names = [json.loads(disk.read(path, _MOST_BYTES) or b"{}").get("version")]
        elif path.endswith(".plist"):
            names = [plistlib.loads(disk.read(path, _MOST_BYTES) or b"").get("CFBundleShortVersionString")]
        elif found := disk.locate(path):
            names = list(found.readlink().parts[-2:])
    return next((match[1] for name in names if (match := _VERSION.match(str(name)))), "")


def _text(disk: Disk, path: str) -> str:
    with suppress(UnreadError):
        return (disk.read(path, _MOST_BYTES) or b"").decode(errors="replace")
    return ""


def _from_npm(agent: AgentSpec, disk: Disk) -> Iterator[tuple[str, str]]:
    if not (package := agent.npm_package):
        return
    tops = [top.replace("PACKAGE", package) for top in _NPM]
    for written in re.findall(r"^prefix\s*=\s*(.*\S)", _text(disk, "~/.npmrc"), re.MULTILINE):
        prefix = re.sub(rf"^(?:\$\{{HOME\}}|{re.escape(disk.home.as_posix())})", "~", written.replace("\\", "/"))
        tops += [f"{escape(prefix)}/lib", escape(prefix)] if re.match(r"~?/\w|~/\.\w", prefix) else []
    paths = (path for top in tops for path in disk.glob(f"{top}/node_modules/{package}/package.json"))
    # A version manager gives one folder several names.
    for path in {os.path.realpath(disk.locate(path) or path): path for path in paths}.values():
        yield path, _version_at(disk, path)


def _from_editors(agent: AgentSpec, disk: Disk) -> Iterator[tuple[str, str]]:
    for folder in disk.glob(_EDITORS):
        # An editor lists an extension there when it is removed, and deletes it later.
        removed = _text(disk, f"{folder}/.obsolete")
        for name, has_version in agent.on_machine.extensions.items():
            copies = disk.glob(f"{escape(folder)}/{name}-[0-9]*/package.json")
            if found := _newest(disk, [[one for one in copies if f'"{one.split("/")[-2]}"' not in removed]]):
                yield found[0], found[1] if has_version else ""


def _from_dpkg(agent: AgentSpec, disk: Disk) -> Iterator[tuple[str, str]]:
    for name in agent.on_machine.names:
        entry = rf"^Package: {re.escape(name)}\nStatus: .* installed\n(?:.+\n)*?Version: (?:\d+:)?{_VERSION.pattern}"
        if found := re.search(entry, _text(disk, _DPKG), re.MULTILINE):
            yield _DPKG, found[1]
