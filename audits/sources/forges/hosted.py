"""What GitHub, GitLab and Gitea have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import quote

import httpx

from audits.sources.forges.base import Forge
from audits.sources.forges.transport import ForgeTransport
from audits.sources.types import Connection, RemoteRepository, SourceError, Ticket, TicketKind, origin


class HostedForge(Forge):
    """Its abstract methods may raise their library's errors, so call them inside `plain_errors`."""

    # The header that carries the token, and what stands before it.
    token_header: ClassVar[tuple[str, str]]
    # What answers below the server's own address, if that can have a path, as in `example.com/gitlab`.
    version_path: ClassVar[str] = ""
    # What reading a reply of the wrong shape raises.
    reply_errors: tuple[type[Exception], ...] = (ValueError, LookupError, TypeError, AttributeError, httpx.InvalidURL)

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.server = origin(connection.parse(connection.urls[0]))
        self.transport = ForgeTransport(connection, self.api_server(), self.token_header)

    def api_server(self) -> httpx.URL:
        return self.server

    @cached_property
    def home(self) -> httpx.URL:
        """The server's own address, which ends in a slash."""
        parts = _parts(self.connection.parse(self.connection.urls[0]))
        homes = [self.server.join("".join(f"{quote(part)}/" for part in parts[:at])) for at in range(len(parts) + 1)]
        if not (self.version_path and parts):
            return self.server
        return next((home for home in homes if self.transport.is_api(home.join(self.version_path))), self.server)

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except self.reply_errors:
            # Not the error's own text, which may quote the reply.
            cause = f"{self.server.host} does not answer as {type(self).__name__} does. Check the address and the kind."
            raise SourceError(cause) from None

    def repositories(self) -> Iterator[RemoteRepository]:
        seen: set[str] = set()
        with self.plain_errors():
            for url in self.connection.urls:
                before = self.transport.pages_turned
                yield from self._unseen(url, seen)
                # A repository that is deleted meanwhile moves another back onto a page that has been read.
                if self.transport.pages_turned > before:
                    yield from self._unseen(url, seen)

    def _unseen(self, url: str, seen: set[str]) -> Iterator[RemoteRepository]:
        for repository in self.list_repositories(self.owner_in(url)):
            if repository.id not in seen:
                seen.add(repository.id)
                yield self._on_this_server(repository)

    def owner_in(self, url: str) -> str:
        return "/".join(_parts(self.connection.parse(url))[len(_parts(self.home)) :])

    def _on_this_server(self, repository: RemoteRepository) -> RemoteRepository:
        """A reply may name any address, but a repository is fetched only from the server that the admin gave."""
        own = str(self.home) + quote(repository.name)
        clone_url = repository.clone_url if repository.clone_url.startswith(str(self.server)) else f"{own}.git"
        return replace(repository, clone_url=clone_url, web_url=web_address(repository.web_url) or own)

    def teams(self, repository: RemoteRepository) -> list[str]:
        try:
            with self.plain_errors():
                return self.list_teams(repository)
        except SourceError as error:
            # The token may not ask, or a user's repository has none.
            if error.status not in (403, 404, 405):
                raise
        return []

    @abstractmethod
    def list_repositories(self, owner: str) -> Iterable[RemoteRepository]:
        """Those of an organization, group or user, or without one those of the whole server."""

    @abstractmethod
    def reread(self, repository: RemoteRepository) -> RemoteRepository: ...

    @abstractmethod
    def list_teams(self, repository: RemoteRepository) -> list[str]: ...

    @abstractmethod
    def pull_requests_from(self, repository: RemoteRepository, branch: str, base: str) -> Iterable[Ticket]:
        """Open or not. None is from a fork, whose branch anyone can name."""

    @abstractmethod
    def own_issues(self, repository: RemoteRepository) -> Iterable[Ticket]:
        """Those that the token's user opened, open or not."""

    @abstractmethod
    def get(self, repository: RemoteRepository, kind: TicketKind, number: int) -> Ticket: ...

    @abstractmethod
    def edit(self, repository: RemoteRepository, kind: TicketKind, number: int, title: str, body: str) -> Ticket: ...

    @abstractmethod
    def create_issue(self, repository: RemoteRepository, title: str, body: str) -> Ticket: ...

    @abstractmethod
    def create_pull_request(
        self, repository: RemoteRepository, branch: str, base: str, title: str, body: str
    ) -> Ticket: ...


def first_found(owner: str, *listings: Iterable[Any]) -> Iterator[Any]:
    """The entries of the first listing that exists: an address does not say whether it names a user."""
    for listing in map(iter, listings):
        try:
            yield next(listing)
        except StopIteration:
            return
        except SourceError as error:
            if error.status == httpx.codes.NOT_FOUND:
                continue
            raise
        yield from listing
        return
    raise SourceError(f"The token sees no organization, group or user named {owner}. Check the address and the kind.")


def web_address(url: str) -> str:
    """Empty unless it is safe to link to."""
    return url if url.startswith(("https://", "http://")) else ""


def _parts(url: httpx.URL) -> list[str]:
    return [part for part in url.path.split("/") if part]
