"""Reads the agents' files of a remote repository's default branch, as a scan of its checkout would."""

import posixpath
from bisect import bisect_left
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from audits.core.parsing.limits import MAX_FILE_BYTES, TOO_LARGE
from audits.core.parsing.types import InputError, SourceFile, UnreadError
from audits.reading.jobs import is_ci_file
from audits.reading.selection import is_skipped, select
from audits.reading.sources import is_in_agents_folder, with_unread_folders
from audits.sources.git import BranchHead, GitRemote, as_lines, open_remote
from audits.sources.owners import LOCATIONS
from audits.sources.types import Connection, SourceError

# About half a million files.
MAX_LISTING_BYTES = 64 * 1024 * 1024
_LINK = b"120000"
_NOT_FOLLOWED = {_LINK: "it is a link, and is not followed", b"160000": "it is a submodule, and is not followed"}
# For one path, since each may cost a fetch.
_MOST_HOPS = 8
_MOST_LINKED_FILES = 20_000
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Snapshot:
    head: BranchHead
    # As `read_folder` gives them for a checkout.
    files: list[SourceFile]
    # The text of the CODEOWNERS file that the forge uses, for `owners_of`.
    codeowners: str = ""

    @property
    def partial(self) -> list[str]:
        """What could not be read, and why. If there is any, an agent that is not among the files may still be there."""
        return [f"{file.path}: {file.unread}" for file in self.files if file.unread and not file.passed_over]

    @property
    def unresolved(self) -> list[str]:
        """The CI files of which it is unknown whether they run an agent, and why."""
        return [f"{file.path}: {file.passed_over}" for file in self.files if file.passed_over and is_ci_file(file.path)]


def fetch_snapshot(connection: Connection, url: str, head: BranchHead | None = None) -> Snapshot:
    """Give the `head` that `find_head` has just returned, to save asking again. Raises SourceError."""
    with open_remote(connection, url) as remote:
        head = head or remote.head()
        if not head.commit:
            return Snapshot(head, [])
        head = BranchHead(remote.fetch_trees("HEAD", head.commit), head.branch)
        tree = Tree(remote, head.commit)
        try:
            files, codeowners = tree.reading(lambda: (_agent_files(tree), _codeowners(tree, connection)))
        except InputError as error:
            raise SourceError(str(error)) from None
        return Snapshot(head, files, codeowners)


def fetch_files(connection: Connection, url: str, commit: str, paths: Collection[str]) -> dict[str, bytes]:
    """The files as they are, secrets included, to make a change from. A path that the commit lacks is left out."""
    with open_remote(connection, url) as remote:
        tree = Tree(remote, remote.fetch_trees(commit, commit))
        try:
            found = tree.reading(lambda: {path: tree.fetch(path, MAX_FILE_BYTES + 1) for path in paths})
        except InputError as error:
            raise SourceError(str(error)) from None
    return {path: data for path, data in found.items() if data is not None}


class Tree:
    """The files of one commit. A blob is downloaded only once something has asked for it."""

    def __init__(self, remote: GitRemote, commit: str) -> None:
        self._remote = remote
        listing = remote.run("ls-tree", "-r", "-z", commit, most=MAX_LISTING_BYTES)
        # Each path's blob.
        self.ids: dict[str, str] = {}
        self.executables: set[str] = set()
        # Links and submodules, each with the reason.
        self.not_followed: dict[str, str] = {}
        self._links: dict[str, str] = {}
        for entry in listing.read_bytes().split(b"\0")[:-1]:
            about, _, name = entry.partition(b"\t")
            (mode, _, blob), path = about.split(), name.decode(errors="surrogateescape")
            if mode in _NOT_FOLLOWED:
                self.not_followed[path] = _NOT_FOLLOWED[mode]
            else:
                self.ids[path] = blob.decode()
            if mode == _LINK:
                self._links[path] = blob.decode()
            if mode == b"100755":
                self.executables.add(path)
        # The file, offset and size at which each blob was unpacked.
        self._unpacked: dict[str, tuple[Path, int, int]] = {}
        self._wanted: set[str] = set()
        self._lacks_blobs = False

    def reading(self, read: Callable[[], _Result]) -> _Result:
        """Calls `read` until all that it fetches is here. One file can name others, so it may take a few rounds."""
        while True:
            result = read()
            if not self._wanted:
                return result
            # A server without partial clone has sent every blob already.
            missing = self._wanted if self._lacks_blobs else self._unpack(self._wanted)
            if missing:
                self._lacks_blobs = True
                self._remote.fetch_blobs(missing)
                if self._unpack(missing):
                    raise SourceError("The server did not send all the files that were asked for.")
            self._wanted = set()

    def fetch(self, path: str, most: int) -> bytes | None:
        """The file's first bytes. Call it inside `reading`, since a blob that is not yet here is None as well."""
        self.refuse_links(path := posixpath.normpath(path))
        return self._blob(blob, path, most) if (blob := self.ids.get(path)) else None

    def target(self, path: str) -> str:
        """Where the path leads among the commit's own names. It stays as it is unless its links can be resolved."""
        done: list[str] = []
        rest, hops = path.split("/")[::-1], 0
        while rest:
            if (name := rest.pop()) == ".." and done:
                done.pop()
            elif name not in ("", "."):
                done.append(name)
            if blob := self._links.get("/".join(done)):
                text = (self._blob(blob, path, 4096) or b"/").decode(errors="surrogateescape")
                if text.startswith("/") or (hops := hops + 1) > _MOST_HOPS:
                    return path
                done.pop()
                rest += text.split("/")[::-1]
            if done == [".."]:
                return path
        return "/".join(done)

    def below(self, folder: str) -> list[str]:
        """The files, links and submodules in a folder, without its name."""
        start, stop = (bisect_left(self._paths, folder + end) for end in "/0")
        return [path.removeprefix(folder) for path in self._paths[start:stop]]

    @cached_property
    def _paths(self) -> list[str]:
        return sorted((*self.ids, *self.not_followed))

    def _blob(self, blob: str, path: str, most: int) -> bytes | None:
        if blob not in self._unpacked:
            self._wanted.add(blob)
            return None
        file, offset, size = self._unpacked[blob]
        if min(size, most) > MAX_FILE_BYTES:
            raise UnreadError(TOO_LARGE, file=path)
        with file.open("rb") as stream:
            stream.seek(offset)
            data = stream.read(min(size, most))
        if data.startswith(_LFS_POINTER):
            raise UnreadError("it is stored in Git LFS, which is not followed", file=path)
        return data

    def refuse_links(self, path: str) -> None:
        """Raises UnreadError for a link or a submodule, and for what lies below one."""
        while path:
            if path in self.not_followed:
                raise UnreadError(self.not_followed[path], file=path)
            path = path.rpartition("/")[0]

    def _unpack(self, blobs: Collection[str]) -> list[str]:
        """Returns those that have not been downloaded."""
        file = self._remote.run("cat-file", "--batch", given=as_lines(blobs))
        with file.open("rb") as stream:
            while header := stream.readline().split():
                if header[-1] != b"missing":
                    self._unpacked[header[0].decode()] = (file, stream.tell(), int(header[2]))
                    stream.seek(int(header[2]) + 1, 1)
        return [blob for blob in blobs if blob not in self._unpacked]


def _is_scanned(path: str) -> bool:
    # Git refuses to check out a path with such a part.
    return {"", ".", ".."}.isdisjoint(path.split("/")) and not is_skipped(path)


def _agent_files(tree: Tree) -> list[SourceFile]:
    """A link that leads to a file or folder of the same commit is read as that. Any other is named as unread."""
    paths, hiding = [*tree.ids, *tree.not_followed], {}
    pending, most = list(tree.not_followed), len(paths) + _MOST_LINKED_FILES
    while pending:
        if not (is_in_agents_folder(f"{(path := pending.pop())}/") and _is_scanned(f"{path}/file")):
            continue
        target = tree.target(path)
        inside = [] if path.startswith(f"{target}/") or len(paths) > most else tree.below(target)
        if inside and len(paths) + len(inside) <= most:
            paths += (path + name for name in inside)
            pending += (path + name for name in inside if target + name in tree.not_followed)
        elif target not in tree.ids:
            hiding[path] = tree.not_followed.get(path, _NOT_FOLLOWED[_LINK])

    def fetch(path: str, most: int) -> bytes | None:
        if (target := tree.target(path)) in tree.ids:
            return tree.fetch(target, most)
        # What a linked folder lacks is not there. Any other link hides something.
        folder, _, name = path.rpartition("/")
        return tree.fetch(f"{real}/{name}" if tree.below(real := tree.target(folder)) else path, most)

    return with_unread_folders(select(list(filter(_is_scanned, paths)), fetch), hiding)


def _codeowners(tree: Tree, connection: Connection) -> str:
    path = next((path for path in LOCATIONS[connection.kind] if path in tree.ids), None)
    try:
        return ((path and tree.fetch(path, MAX_FILE_BYTES + 1)) or b"").decode("utf-8-sig", errors="replace")
    except UnreadError:
        return ""
