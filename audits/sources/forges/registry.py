"""Gives the forge of a source's kind."""

from pkgutil import resolve_name

from audits.sources.forges.base import Forge
from audits.sources.types import Connection

# By name, so that only a process that talks to GitHub or GitLab imports their large libraries.
_CLASSES = {"github": "github:GitHub", "gitlab": "gitlab:GitLab", "gitea": "gitea:Gitea", "git": "addresses:Addresses"}


def connect(connection: Connection) -> Forge:
    forge: type[Forge] = resolve_name(f"audits.sources.forges.{_CLASSES[connection.kind]}")
    return forge(connection)
