"""Runs the `git` program against one remote repository, within limits, and with nothing of this machine's set-up."""

import os
import re
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path

from audits.core.network import NetworkError, resolve
from audits.reading.remotes import COMMIT_ID
from audits.sources.types import Connection, SourceError

# For one repository: all its commands together, and all that they download and unpack.
MAX_SECONDS, MAX_BYTES = 120, 500 * 1024 * 1024
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_AUTHOR_NAME": "execmap",
    "GIT_COMMITTER_NAME": "execmap",
    "EMAIL": "execmap@execmap.invalid",
    "GIT_NO_REPLACE_OBJECTS": "1",
    # A small download can unpack to any size.
    "GIT_ALLOC_LIMIT": "256m",
}
_SETTINGS = (
    ("core.hooksPath", os.devnull),
    ("core.bigFileThreshold", "8m"),
    ("http.followRedirects", "false"),
    # So Git also gives up on a silent server when the worker that watched it has been killed.
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", str(MAX_SECONDS)),
    ("maintenance.auto", "false"),
    # One pack, and not a file for each object.
    ("fetch.unpackLimit", "1"),
    # Only a fetch knows the remote, so no other command can download a missing blob by itself.
    ("remote.origin.promisor", "true"),
    ("remote.origin.partialCloneFilter", "blob:none"),
    ("fetch.negotiationAlgorithm", "noop"),
)
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--filter=blob:none")
_CAUSES = {
    "could not read Username|Authentication failed|error: 40[13]": "The server refused access. Check the token.",
    "error: 30[0-9]": "The address redirects, which is not followed. Give the final one; it often ends in .git.",
    "dubious ownership": "The repository belongs to another user of this machine, so Git does not read it.",
}


@dataclass(frozen=True)
class BranchHead:
    """The default branch and its commit. Both are empty for a repository without commits."""

    commit: str = ""
    branch: str = ""


def find_head(connection: Connection, url: str) -> BranchHead:
    with open_remote(connection, url) as remote:
        return remote.head()


@contextmanager
def open_remote(connection: Connection, url: str) -> Iterator["GitRemote"]:
    try:
        with tempfile.TemporaryDirectory(prefix="execmap-git-") as folder:
            yield GitRemote(connection, url, Path(folder))
    except OSError as error:
        cause = "it is not installed" if error.filename == "git" else error.strerror
        raise SourceError(f"Git cannot be run: {cause}.") from None


class GitRemote:
    """A remote repository, and an empty bare one in `folder` that takes what is fetched from it."""

    def __init__(self, connection: Connection, url: str, folder: Path) -> None:
        self._connection, self._folder, self._ends_at = connection, folder, time.monotonic() + MAX_SECONDS
        self._online = _remote_environment(connection, url)
        # All that a bare repository needs, without the process and the templates of `git init`.
        (folder / "objects").mkdir()
        (folder / "refs").mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/none\n")

    def head(self) -> BranchHead:
        refs = self.ask("ls-remote", "--symref", "origin", "HEAD", "refs/heads/*", online=True)
        commit = re.search(r"^([0-9a-f]{40,64})\tHEAD$", refs, re.MULTILINE)
        branch = re.search(r"^ref: refs/heads/(.+)\tHEAD$", refs, re.MULTILINE)
        if not commit and "\trefs/heads/" in refs:
            raise SourceError("The repository has branches, but its default branch (HEAD) is not one of them.")
        return BranchHead(commit[1], branch[1] if branch else "") if commit else BranchHead()

    def fetch_trees(self, name: str, expected: str) -> str:
        """Fetches a ref or a commit, without blobs if the server can. Returns the commit, which may have moved on."""
        if not COMMIT_ID.fullmatch(expected):
            raise SourceError("That is not the whole id of a commit.")
        if len(expected) == 64:
            (self._folder / "config").write_text("[core]\nrepositoryFormatVersion=1\n[extensions]\nobjectFormat=sha256")
        self.run(*_FETCH, "--depth=1", "origin", name, online=True)
        if not (commit := (self._folder / "FETCH_HEAD").read_bytes().partition(b"\t")[0].decode()):
            raise SourceError("The server sent no commit.")
        return commit

    def ask(self, *arguments: str, given: bytes = b"", online: bool = False) -> str:
        return self.run(*arguments, given=given, online=online).read_text("utf-8", errors="replace").strip()

    def fetch_blobs(self, ids: Iterable[str]) -> None:
        self.run(*_FETCH, "--no-write-fetch-head", "--stdin", "origin", given=as_lines(ids), online=True)

    def run(self, *arguments: str, given: bytes = b"", online: bool = False, most: int = 0) -> Path:
        """Returns the file that holds the command's output. `most` is a further limit on its size."""
        environment = {
            **_environment(),
            "HOME": str(self._folder),
            "GIT_DIR": str(self._folder),
            **(self._online if online else {"GIT_ALLOW_PROTOCOL": ""}),
        }
        with (
            tempfile.TemporaryFile(dir=self._folder) as stdin,
            tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as output,
        ):
            stdin.write(given)
            stdin.seek(0)
            with subprocess.Popen(
                ["git", *arguments],
                stdin=stdin,
                stdout=output,
                stderr=subprocess.PIPE,
                cwd=self._folder,
                env=environment,
                start_new_session=True,
            ) as process:
                try:
                    said = self._watch(process, Path(output.name), most or MAX_BYTES)
                except BaseException:
                    # Its group, since Git starts helpers.
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    raise
        if process.returncode:
            raise self._failure(said)
        return Path(output.name)

    def _watch(self, process: subprocess.Popen[bytes], output: Path, most: int) -> str:
        """Waits within the limits until the process closes its error stream, and returns the start of that."""
        assert process.stderr
        said, is_open = b"", True
        with selectors.DefaultSelector() as selector:
            selector.register(process.stderr, selectors.EVENT_READ)
            while is_open:
                if selector.select(0.1):
                    piece = os.read(process.stderr.fileno(), 65536)
                    said, is_open = (said + piece)[:65536], bool(piece)
                if time.monotonic() > self._ends_at:
                    raise SourceError(f"Reading the repository took longer than the limit of {MAX_SECONDS} seconds.")
                if _size(self._folder) > MAX_BYTES:
                    raise SourceError(f"Reading the repository takes more than the limit of {MAX_BYTES >> 20} MiB.")
                if output.stat().st_size > most:
                    raise SourceError(f"The list of the repository's files is over the limit of {most >> 20} MiB.")
        return said.decode(errors="replace")

    def _failure(self, said: str) -> SourceError:
        if "error: 429" in said:
            # Git does not pass on Retry-After.
            return SourceError("The server's rate limit is used up.", retry_after=timedelta(minutes=1))
        if re.search("fatal: (repository .* not found|.* does not appear to be a git repository)", said):
            return SourceError("There is no repository here, or the token cannot see it.", status=404)
        known = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, said))
        return SourceError(next(known, "") or f"Git failed: {self._connection.quote(said) or 'it was stopped'}")


def as_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _environment() -> dict[str, str]:
    return {**_ENVIRONMENT, "PATH": os.environ.get("PATH", os.defpath)}


def _remote_environment(connection: Connection, address: str) -> dict[str, str]:
    """The settings go into the environment, where other users cannot read the token as they can on a command line."""
    protocol, settings = "file", [("remote.origin.url", address)]
    if not connection.is_local(address):
        url = connection.parse(address)
        try:
            found = resolve(url, allow_private=connection.allow_private)
        except NetworkError as error:
            raise SourceError(str(error)) from None
        if _version() < (2, 37):
            raise SourceError("Git 2.37 or later is needed, since an older one cannot be held to a checked address.")
        protocol, port = url.scheme, url.port or (443 if url.scheme == "https" else 80)
        pinned = ",".join(f"[{one}]" if one.version == 6 else str(one) for one in found)
        settings = [("remote.origin.url", str(url))]
        if ":" not in url.host:
            # `*` also holds where curl spells the host otherwise, but an old curl knows only names.
            settings += [("http.curloptResolve", f"{host}:{port}:{pinned}") for host in (url.raw_host.decode(), "*")]
        if credentials := connection.git_credentials(url):
            settings.append(("http.extraHeader", f"Authorization: Basic {credentials}"))
        for key, variable in (("http.sslCAInfo", "SSL_CERT_FILE"), ("http.sslCAPath", "SSL_CERT_DIR")):
            if path := os.environ.get(variable):
                settings.append((key, str(Path(path).absolute())))
    environment = {"GIT_ALLOW_PROTOCOL": protocol, "GIT_CONFIG_COUNT": str(len(settings) + len(_SETTINGS))}
    for at, (key, value) in enumerate((*_SETTINGS, *settings)):
        environment |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
    return environment


@cache
def _version() -> tuple[int, ...]:
    said = subprocess.run(["git", "version"], env=_environment(), capture_output=True, text=True, check=False).stdout
    return tuple(map(int, re.findall(r"\d+", said)[:2]))


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            # Git renames files as it works.
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total
