"""Finds the checkouts in a home folder, and says which of their files Git does not have."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from audits.agents.registry import AGENTS
from audits.core.parsing.types import cause_of
from audits.reading.registry import format_by_path
from audits.reading.selection import SKIPPED_FOLDERS
from audits.sources.checkouts import own_git_folder

_DEEPEST = 6
# Programs' own data, dependencies and media.
_NOT_WORK = frozenset(("Library", "AppData", "Applications", "snap", "scoop", "go/pkg", "Music", "Pictures", "Movies"))


def project_folders(home: Path, unread: dict[Path, str]) -> Iterator[Path]:
    """Each Git checkout, and each other folder with an agent's files. One that cannot be listed goes into `unread`."""
    own_folders = {agent.folder for agent in AGENTS.values()}

    def note(error: OSError) -> None:
        unread[Path(error.filename)] = cause_of(error)

    for name, folders, files in os.walk(home, onerror=note):
        inside = Path(name).relative_to(home)
        # A home folder may itself be a checkout of dotfiles.
        is_checkout = bool(inside.parts) and ".git" in (*folders, *files)
        if is_checkout or (inside.parts and (own_folders.intersection(folders) or any(map(_is_settings, files)))):
            yield Path(name)
        further = [] if is_checkout or len(inside.parts) == _DEEPEST else sorted(set(folders) - SKIPPED_FOLDERS)
        folders[:] = [one for one in further if one[0] != "." and (inside / one).as_posix() not in _NOT_WORK]


def _is_settings(name: str) -> bool:
    found = format_by_path(name) if ".json" in name else None
    return bool(found and found.agents and not found.only_when_named)


def is_committed(checkout: Path, path: str) -> bool:
    """Whether Git's index lists the file's content. Git is not run: its settings can make it start programs."""
    file = checkout / path
    with suppress(OSError, StopIteration, ValueError):
        git = own_git_folder(
            next(one for one in file.parents if one.is_relative_to(checkout) and (one / ".git").exists())
        )
        if file.is_file() and (git / "index").is_file():
            index, data = (git / "index").read_bytes(), file.read_bytes()
            blobs = (b"blob %d\0%b" % (len(one), one) for one in (data, data.replace(b"\r\n", b"\n")))
            return any(hashlib.new(kind, blob).digest() in index for blob in blobs for kind in ("sha1", "sha256"))
    return False
