"""The routes and replies that Gitea shares with GitHub."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from audits.sources.forges.hosted import HostedForge, web_address
from audits.sources.types import RemoteRepository, Ticket, TicketKind, TicketState

_ROUTES = {"pull_request": "pulls", "issue": "issues"}


class GitHubStyle(HostedForge):
    @abstractmethod
    def call(self, method: str, path: str, **fields: str) -> Any: ...

    @abstractmethod
    def pages(self, path: str, key: str = "", **query: str) -> Iterator[Any]:
        """The entries of every page. `key` holds them where a reply is not a list."""

    def reread(self, repository: RemoteRepository) -> RemoteRepository:
        return repository_from(self.call("GET", f"repos/{repository.name}"))

    def own_issues(self, repository: RemoteRepository) -> Iterable[Ticket]:
        login = self.call("GET", "user")["login"]
        found = self.issues_by(repository, login)
        return (ticket_from(one) for one in found if one["user"]["login"] == login and not one.get("pull_request"))

    @abstractmethod
    def issues_by(self, repository: RemoteRepository, login: str) -> Iterable[Any]: ...

    def get(self, repository: RemoteRepository, kind: TicketKind, number: int) -> Ticket:
        return ticket_from(self.call("GET", f"repos/{repository.name}/{_ROUTES[kind]}/{number}"))

    def edit(self, repository: RemoteRepository, kind: TicketKind, number: int, title: str, body: str) -> Ticket:
        path = f"repos/{repository.name}/{_ROUTES[kind]}/{number}"
        return ticket_from(self.call("PATCH", path, title=title, body=body))

    def create_issue(self, repository: RemoteRepository, title: str, body: str) -> Ticket:
        return ticket_from(self.call("POST", f"repos/{repository.name}/issues", title=title, body=body))

    def create_pull_request(
        self, repository: RemoteRepository, branch: str, base: str, title: str, body: str
    ) -> Ticket:
        path = f"repos/{repository.name}/pulls"
        return ticket_from(self.call("POST", path, head=branch, base=base, title=title, body=body))


def not_from_forks(pulls: Iterable[Any]) -> list[Ticket]:
    return [ticket_from(pull) for pull in pulls if (pull["head"]["repo"] or {}).get("id") == pull["base"]["repo"]["id"]]


def repository_from(reply: dict[str, Any]) -> RemoteRepository:
    return RemoteRepository(
        id=str(reply["id"]),
        name=reply["full_name"],
        clone_url=reply.get("clone_url") or "",
        ssh_url=reply.get("ssh_url") or "",
        web_url=reply.get("html_url") or "",
        default_branch=reply.get("default_branch") or "",
        # Gitea's `internal` marks a public repository of a private organization.
        is_public=not (reply.get("private") or reply.get("internal")) and reply.get("visibility", "public") == "public",
        is_archived=bool(reply.get("archived")),
        is_fork=bool(reply.get("fork")),
        topics=tuple(reply.get("topics") or ()),
    )


def ticket_from(reply: dict[str, Any]) -> Ticket:
    state: TicketState = "merged" if reply.get("merged_at") else reply["state"]
    return Ticket(reply["number"], web_address(reply["html_url"]), state, reply["title"], reply.get("body") or "")
