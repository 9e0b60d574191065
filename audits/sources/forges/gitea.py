"""Gitea and Forgejo."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx

from audits.sources.forges.github_style import GitHubStyle, not_from_forks, repository_from
from audits.sources.forges.hosted import first_found
from audits.sources.types import RemoteRepository, SourceError, Ticket


class Gitea(GitHubStyle):
    token_header = ("Authorization", "token ")
    version_path = "api/v1/version"

    @cached_property
    def _client(self) -> httpx.Client:
        return httpx.Client(base_url=self.home.join("api/v1/"), transport=self.transport, trust_env=False)

    def call(self, method: str, path: str, **fields: str) -> Any:
        return self._client.request(method, path, json=fields or None).json()

    def pages(self, path: str, key: str = "", **query: str) -> Iterator[Any]:
        reply = self._client.get(path, params={"limit": 50, "page": 1, **query})
        while True:
            yield from reply.json()[key] if key else reply.json()
            if "next" not in reply.links:
                return
            reply = self._client.get(reply.links["next"]["url"])

    def list_repositories(self, owner: str) -> Iterable[RemoteRepository]:
        if not owner:
            return map(repository_from, self.pages("repos/search", "data", sort="id"))
        listings = (self.pages(f"{kind}/{owner}/repos") for kind in ("orgs", "users"))
        return map(repository_from, first_found(owner, *listings))

    def list_teams(self, repository: RemoteRepository) -> list[str]:
        # A team that has every repository, as Owners does, says nothing about this one.
        teams = [one for one in self.pages(f"repos/{repository.name}/teams") if not one["includes_all_repositories"]]
        admins = [team["name"] for team in teams if team["permission"] == "admin"]
        writers = [team["name"] for team in teams if (team.get("units_map") or {}).get("repo.code") == "write"]
        return list(dict.fromkeys(admins + writers))

    def pull_requests_from(self, repository: RemoteRepository, branch: str, base: str) -> Iterable[Ticket]:
        try:
            return not_from_forks([self.call("GET", f"repos/{repository.name}/pulls/{quote(base, safe='')}/{branch}")])
        except SourceError as error:
            if error.status != httpx.codes.NOT_FOUND:
                raise
        return []

    def issues_by(self, repository: RemoteRepository, login: str) -> Iterable[Any]:
        return self.pages(f"repos/{repository.name}/issues", state="all", type="issues", created_by=login)
