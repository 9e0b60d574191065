"""GitHub's cloud and its Enterprise Server."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from typing import Any

import githubkit
import httpx
from githubkit.exception import RequestError

from audits.sources.forges.github_style import GitHubStyle, not_from_forks, repository_from
from audits.sources.forges.hosted import first_found
from audits.sources.types import RemoteRepository, Ticket

# The newest that every supported Enterprise Server knows.
_VERSION = {"X-GitHub-Api-Version": "2022-11-28"}
_WRITERS = ("admin", "maintain", "push")


class GitHub(GitHubStyle):
    """It calls by path, since githubkit's own methods ask for a version that an older Enterprise Server refuses."""

    token_header = ("Authorization", "Bearer ")

    @property
    def _is_cloud(self) -> bool:
        return self.server.host == "github.com" or self.server.host.endswith(".ghe.com")

    def api_server(self) -> httpx.URL:
        return self.server.copy_with(host=f"api.{self.server.host}") if self._is_cloud else self.server.join("api/v3/")

    @cached_property
    def _client(self) -> githubkit.GitHub[githubkit.UnauthAuthStrategy]:
        return githubkit.GitHub(
            base_url=self.api_server(),
            transport=self.transport,
            trust_env=False,
            http_cache=False,
            auto_retry=False,
        )

    def call(self, method: str, path: str, **fields: str) -> Any:
        with _unwrapped():
            return self._client.request(method, path, json=fields or None, headers=_VERSION).json()

    def pages(self, path: str, key: str = "", **query: str) -> Iterator[Any]:
        def entries(reply: githubkit.Response[Any]) -> Any:
            return reply.json()[key] if key else reply.json()

        first = partial(self._client.request, "GET", path, params={"per_page": 100, **query})
        with _unwrapped():
            yield from self._client.rest.paginate(first, entries, headers=_VERSION)

    def list_repositories(self, owner: str) -> Iterable[RemoteRepository]:
        if owner:
            return map(repository_from, first_found(owner, self._of_organization(owner), self._of_user(owner)))
        organizations = () if self._is_cloud else self.pages("organizations")
        listings = (self._of_organization(organization["login"]) for organization in organizations)
        return map(repository_from, chain(self._of_token(), chain.from_iterable(listings)))

    def _of_organization(self, name: str) -> Iterator[Any]:
        return self.pages(f"orgs/{name}/repos", type="all", sort="created", direction="asc")

    def _of_user(self, name: str) -> Iterator[Any]:
        yield from self.pages(f"users/{name}/repos")
        # That list holds only the public ones.
        if self.connection.token:
            yield from (reply for reply in self._of_token() if reply["owner"]["login"].lower() == name.lower())

    def _of_token(self) -> Iterator[Any]:
        is_an_apps = self.connection.token.startswith("ghs_")
        return self.pages("installation/repositories", "repositories") if is_an_apps else self.pages("user/repos")

    def list_teams(self, repository: RemoteRepository) -> list[str]:
        teams = list(self.pages(f"repos/{repository.name}/teams"))
        return [team["slug"] for right in _WRITERS for team in teams if team["permission"] == right]

    def pull_requests_from(self, repository: RemoteRepository, branch: str, base: str) -> Iterable[Ticket]:
        owner = repository.name.partition("/")[0]
        found = self.pages(f"repos/{repository.name}/pulls", state="all", head=f"{owner}:{branch}")
        return not_from_forks(found)

    def issues_by(self, repository: RemoteRepository, login: str) -> Iterable[Any]:
        return self.pages(f"repos/{repository.name}/issues", state="all", creator=login)


@contextmanager
def _unwrapped() -> Iterator[None]:
    """githubkit wraps what the transport raises."""
    try:
        yield
    except RequestError as error:
        raise error.exc from None
