"""What ordinary work in a repository needs: its build and test commands, registries and caches."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tomli

from audits.core.boundary.reach import admits_any_host

# The files in which a project names its registries.
REGISTRY_FILES = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "package-lock.json", "yarn.lock", "pnpm-lock.yaml"),
    *("pyproject.toml", "uv.toml", "uv.lock", "poetry.lock", "Pipfile", "pip.conf", "requirements.txt"),
    *(".cargo/config.toml", "Gemfile"),
)
_REGISTRY = re.compile(
    r"(?:registry(?:Server)?|index(?:[-_]url)?|resolved|tarball|^source|^-i"
    r"|(?:source|index)\]\][^\[]{0,200}?url|\{ url)"
    r"[\s\"':=]{1,6}(?:sparse\+)?https?://(?:[^\s/\"']*@)?([a-z\d-]+(?:\.[a-z\d-]+)+)(?=[:/\s\"']|$)",
    re.IGNORECASE | re.MULTILINE,
)


class Toolchain(NamedTuple):
    # Names of files that show it. With none, every repository has it.
    files: tuple[str, ...] = ()
    # Each may take further arguments.
    commands: tuple[str, ...] = ()
    caches: tuple[str, ...] = ()
    # Whether it is assumed where nothing shows which toolchains are used.
    common: bool = False

    @property
    def programs(self) -> set[str]:
        return {command.split()[0] for command in self.commands}


class Project(NamedTuple):
    """What is known of a repository besides its agents' files. The server knows nothing."""

    file_names: frozenset[str] = frozenset()
    # Of the registries that its files, or the user's own settings, name. None is assumed.
    hosts: tuple[str, ...] = ()


UNKNOWN_PROJECT = Project()


@cache
def toolchains() -> tuple[Toolchain, ...]:
    data = tomli.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return tuple(Toolchain(**entry) for entry in data.values())


def project_of(file_names: Iterable[str], texts: Iterable[str]) -> Project:
    """`texts` are those of its `REGISTRY_FILES`, and of any other settings that name a registry."""
    hosts = {host.lower() for text in texts for host in _REGISTRY.findall(text)}
    return Project(frozenset(file_names), tuple(sorted(host for host in hosts if not admits_any_host(host))))


def used_in(project: Project, programs: Iterable[str] = ()) -> Toolchain:
    """All that the project uses, by its files and the `programs` that its rules name, as one toolchain."""
    named = set(programs)
    found = [
        one
        for one in toolchains()
        if one.files
        and (named & one.programs or any(fnmatchcase(name, sign) for name in project.file_names for sign in one.files))
    ]
    if not any(one.caches for one in found):
        found += [one for one in toolchains() if one.common]
    found += [one for one in toolchains() if not one.files]
    return Toolchain(
        commands=tuple(dict.fromkeys(command for one in found for command in one.commands)),
        caches=tuple(dict.fromkeys(path for one in found for path in one.caches)),
    )
