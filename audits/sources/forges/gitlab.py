"""GitLab, with its subgroups."""

import io
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, cast
from urllib.parse import quote

import gitlab
import httpx
import requests
from gitlab.const import AccessLevel

from audits.sources.forges.hosted import HostedForge, first_found, web_address
from audits.sources.types import RemoteRepository, Ticket, TicketKind, TicketState

_ROUTES = {"pull_request": "merge_requests", "issue": "issues"}
# Oldest first, so that a new project moves no other to another page.
_BY_ID = {"order_by": "id", "sort": "asc"}


class GitLab(HostedForge):
    token_header = ("PRIVATE-TOKEN", "")
    version_path = "api/v4/version"
    reply_errors = (*HostedForge.reply_errors, gitlab.GitlabError)

    @cached_property
    def _client(self) -> gitlab.Gitlab:
        session = requests.Session()
        session.trust_env = False
        for scheme in ("https://", "http://"):
            session.mount(scheme, _Adapter(self.transport))
        return gitlab.Gitlab(str(self.home), session=session, keep_base_url=True)

    def _call(self, method: str, path: str, **fields: Any) -> Any:
        return self._client.http_request(method, path, post_data=fields or None).json()

    def _pages(self, path: str, **query: str) -> Iterator[Any]:
        yield from self._client.http_list(path, {"per_page": 100, **query}, iterator=True)

    def list_repositories(self, owner: str) -> Iterable[RemoteRepository]:
        if not owner:
            # Anyone sees millions of projects on gitlab.com.
            own = {"membership": "true"} if self.server.host == "gitlab.com" else {}
            return map(_repository, self._pages("/projects", pagination="keyset", **_BY_ID, **own))
        name = quote(owner, safe="")
        of_group = self._pages(f"/groups/{name}/projects", include_subgroups="true", with_shared="false", **_BY_ID)
        return map(_repository, first_found(owner, of_group, self._pages(f"/users/{name}/projects", **_BY_ID)))

    def reread(self, repository: RemoteRepository) -> RemoteRepository:
        return _repository(self._call("GET", f"/projects/{repository.id}"))

    def list_teams(self, repository: RemoteRepository) -> list[str]:
        """The groups that it is shared with for writing, then those that hold it below the source's, nearest first."""
        project = self._call("GET", f"/projects/{repository.id}")
        shared = sorted(project.get("shared_with_groups") or (), key=lambda group: -group["group_access_level"])
        names = [one["group_full_path"] for one in shared if one["group_access_level"] >= AccessLevel.DEVELOPER]
        holder = project["namespace"]["full_path"] if project["namespace"]["kind"] == "group" else ""
        given = {self.owner_in(url).lower() for url in self.connection.urls}
        while holder and holder.lower() not in given:
            names.append(holder)
            holder = holder.rpartition("/")[0]
        return [name.rpartition("/")[2] for name in names]

    def pull_requests_from(self, repository: RemoteRepository, branch: str, base: str) -> Iterable[Ticket]:
        found = self._pages(f"/projects/{repository.id}/merge_requests", state="all", source_branch=branch)
        return (_ticket(one) for one in found if one["source_project_id"] == one["target_project_id"])

    def own_issues(self, repository: RemoteRepository) -> Iterable[Ticket]:
        return map(_ticket, self._pages(f"/projects/{repository.id}/issues", scope="created_by_me"))

    def get(self, repository: RemoteRepository, kind: TicketKind, number: int) -> Ticket:
        return _ticket(self._call("GET", f"/projects/{repository.id}/{_ROUTES[kind]}/{number}"))

    def edit(self, repository: RemoteRepository, kind: TicketKind, number: int, title: str, body: str) -> Ticket:
        path = f"/projects/{repository.id}/{_ROUTES[kind]}/{number}"
        return _ticket(self._call("PUT", path, title=title, description=body))

    def create_issue(self, repository: RemoteRepository, title: str, body: str) -> Ticket:
        return _ticket(self._call("POST", f"/projects/{repository.id}/issues", title=title, description=body))

    def create_pull_request(
        self, repository: RemoteRepository, branch: str, base: str, title: str, body: str
    ) -> Ticket:
        path = f"/projects/{repository.id}/merge_requests"
        return _ticket(
            self._call("POST", path, source_branch=branch, target_branch=base, title=title, description=body)
        )


def _repository(project: dict[str, Any]) -> RemoteRepository:
    return RemoteRepository(
        id=str(project["id"]),
        name=project["path_with_namespace"],
        clone_url=project.get("http_url_to_repo") or "",
        ssh_url=project.get("ssh_url_to_repo") or "",
        web_url=project.get("web_url") or "",
        default_branch=project.get("default_branch") or "",
        # Without a token GitLab lists only public projects, and leaves this out.
        is_public=project.get("visibility", "public") == "public",
        is_archived=bool(project.get("archived")),
        is_fork=bool(project.get("forked_from_project")),
        topics=tuple(project.get("topics") or ()),
    )


def _ticket(reply: dict[str, Any]) -> Ticket:
    # One that is locked is being merged.
    state: TicketState = reply["state"] if reply["state"] in ("closed", "merged") else "open"
    return Ticket(reply["iid"], web_address(reply["web_url"]), state, reply["title"], reply["description"] or "")


class _Adapter(requests.adapters.BaseAdapter):
    """Hands python-gitlab's requests to the transport."""

    def __init__(self, transport: httpx.BaseTransport) -> None:
        super().__init__()
        self._transport = transport

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        headers, body = cast(dict[str, str], request.headers), cast(bytes, request.body)
        sent = httpx.Request(str(request.method), str(request.url), headers=headers, content=body)
        reply, response = self._transport.handle_request(sent), requests.Response()
        response.status_code, response.raw, response.url = reply.status_code, io.BytesIO(reply.content), str(sent.url)
        response.headers.update(reply.headers)
        return response

    def close(self) -> None:
        self._transport.close()
