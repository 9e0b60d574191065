"""What goes into Git and the forges, and what comes out."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

import httpx

from audits.core.network import NetworkError, parse_url
from audits.core.redaction import redact

ForgeKind = Literal["github", "gitlab", "gitea", "git"]
TicketKind = Literal["pull_request", "issue"]
TicketState = Literal["open", "closed", "merged"]
NO_REPOSITORY = "The server answers, but shows no repository. Check the address and the token's scope."


class SourceError(Exception):
    """Its text names the cause and holds no token. With `retry_after`, the server asked to be left alone that long."""

    def __init__(self, message: str, *, retry_after: timedelta | None = None, status: int | None = None) -> None:
        super().__init__(message)
        self.retry_after, self.status = retry_after, status


@dataclass(frozen=True)
class Connection:
    """A source's addresses and token. Making one checks them without the network, and may raise SourceError."""

    kind: ForgeKind
    urls: tuple[str, ...]
    token: str = field(default="", repr=False)
    allow_private: bool = False
    # For `file://` addresses, which only the command line may give.
    allow_files: bool = False

    def __post_init__(self) -> None:
        if not self.urls:
            raise SourceError("Give at least one address.")
        if not re.fullmatch("[!-~]*", self.token):
            raise SourceError("The token holds a space, a line break or another character that no token has.")
        servers = {origin(self.parse(url)) for url in self.urls if not self.is_local(url)}
        if self.kind != "git" and len(servers) > 1:
            raise SourceError("The addresses are on different servers. Add a source for each server.")

    def is_local(self, url: str) -> bool:
        return self.kind == "git" and self.allow_files and url.startswith("file:///") and url.isprintable()

    def parse(self, url: str) -> httpx.URL:
        try:
            parsed = parse_url(url, allow_private=self.allow_private)
        except NetworkError as error:
            raise SourceError(str(error)) from None
        if "?" in url or "#" in url:
            raise SourceError("The address may not hold a ? or a #.")
        return parsed

    def git_credentials(self, url: httpx.URL) -> str:
        """The token as HTTP Basic has it. Empty unless `url` is on the server of the source's first web address."""
        first = next((given for given in self.urls if not self.is_local(given)), None)
        return self._basic if self.token and first and origin(self.parse(first)) == origin(url) else ""

    @property
    def _basic(self) -> str:
        # The forges take any user name. A server that needs a certain one is given a token as `name:token`.
        return b64encode((self.token if ":" in self.token else f"x-access-token:{self.token}").encode()).decode()

    def quote(self, said: str) -> str:
        """A server's own words, fit for an error: one short line, without the token that it may have echoed."""
        for secret in filter(None, (self.token and self._basic, self.token, self.token.partition(":")[2])):
            said = said.replace(secret, "[token]")
        return redact("".join(filter(str.isprintable, " ".join(said[:2000].split()))))[:300]


@dataclass(frozen=True)
class RemoteRepository:
    # It survives a rename or a move on its server. In a list of addresses it is the address.
    id: str
    # With its owner, as in `acme/shop` or `acme/platform/shop`.
    name: str
    clone_url: str
    web_url: str = ""
    # It is never fetched from, but it is what a push from such a clone calls the repository.
    ssh_url: str = ""
    default_branch: str = ""
    # None where nothing says.
    is_public: bool | None = None
    is_archived: bool = False
    is_fork: bool = False
    topics: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ticket:
    """A pull request, a merge request or an issue."""

    number: int
    url: str
    state: TicketState
    title: str
    body: str
    # Set by `open_pull_request` where a person has pushed to the branch, which was therefore left alone.
    is_taken_over: bool = False


def origin(url: httpx.URL) -> httpx.URL:
    return url.copy_with(raw_path=b"/", fragment=None)
