"""Stand-ins for GitHub Enterprise Server and GitLab on loopback, with the real Git behind them."""

import json
import os
import re
import subprocess
import threading
from base64 import b64decode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlencode

from tests.support.repositories import git, make_repository

TOKEN = "-".join(["stand", "in", "token"])


class StandIn:
    """It serves Git, and a subclass adds its API's routes. Lists have two entries to a page."""

    api, routes = "/api", {}

    def __init__(self, folder, url):
        self.folder, self.url, self.link_url = folder, url, url
        self.repositories, self.tickets, self.requests = [], [], []
        # Called before each request. What it returns is the reply, as (status, headers, body).
        self.intercept = lambda request: None

    def add_repository(self, name, files=None, *, on_disk=True):
        if on_disk:
            make_repository(self.folder / f"{name}.git", files)
            git(self.folder / f"{name}.git", "config", "uploadpack.allowFilter", "true")
        self.repositories.append(SimpleNamespace(id=len(self.repositories) + 1, name=name))

    def add_ticket(self, kind, title, body, branch="", *, author="bot", is_from_fork=False):
        facts = {"kind": kind, "title": title, "body": body, "branch": branch, "author": author, "state": "open"}
        self.tickets.append(SimpleNamespace(number=len(self.tickets) + 1, is_from_fork=is_from_fork, **facts))
        return self.tickets[-1]

    def answer(self, request):
        self.requests.append(request)
        if reply := self.intercept(request):
            return reply
        if ".git/" in request.path:
            return self._git(request)
        if TOKEN not in (request.headers["PRIVATE-TOKEN"], request.headers.get("Authorization", "")[len("Bearer ") :]):
            return 401, {}, {"message": "401 Unauthorized"}
        for route, name in self.routes.items():
            if found := re.fullmatch(route.replace(" ", f" {self.api}/", 1), f"{request.method} {request.path}"):
                request.route, request.reply = name, getattr(self, name)(request, *map(unquote, found.groups()))
                if request.reply is not None:
                    return self._page(request) if isinstance(request.reply, list) else (200, {}, request.reply)
        return 404, {}, {"message": "Not Found"}

    def _page(self, request):
        page = int(request.query.get("page", 1))
        link = f'<{self.link_url}{request.path}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
        return 200, {"Link": link} if len(request.reply) > 2 * page else {}, request.reply[2 * page - 2 : 2 * page]

    def _git(self, request):
        if not b64decode(request.headers.get("Authorization", "")[len("Basic ") :]).endswith(f":{TOKEN}".encode()):
            return 401, {"WWW-Authenticate": "Basic"}, b""
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "bot",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=request.body, env=environment, capture_output=True)
        top, _, request.sent = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in top.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, request.sent


class GitHubStandIn(StandIn):
    kind, api = "github", "/api/v3"
    routes = {
        "GET user": "user",
        "GET organizations": "organizations",
        "GET orgs/(acme)/repos": "owned",
        "GET users/(bot)/repos": "public",
        "GET user/repos": "owned",
        "GET repos/.+/teams": "teams",
        "GET repos/.+/pulls": "pulls",
        "GET repos/.+/issues": "issues",
        "POST repos/.+/pulls": "new_pull",
        "POST repos/.+/issues": "new_issue",
        r"(?:GET|PATCH) repos/.+/pulls/(\d+)": "pull",
        r"(?:GET|PATCH) repos/.+/issues/(\d+)": "issue",
    }

    def user(self, request):
        return {"login": "bot"}

    def organizations(self, request):
        return [{"login": "acme"}]

    def public(self, request, owner):
        return []

    def owned(self, request, owner=""):
        return [
            {
                "id": one.id,
                "full_name": one.name,
                "owner": {"login": one.name.partition("/")[0]},
                "clone_url": f"{self.link_url}/{one.name}.git",
                "ssh_url": f"git@ssh.test:{one.name}.git",
                "html_url": f"{self.url}/{one.name}",
                "default_branch": "main",
                "private": True,
                "visibility": "internal",
                "archived": True,
                "fork": True,
                "topics": ["payments"],
            }
            for one in self.repositories
            if one.name.startswith(owner)
        ]

    def teams(self, request):
        rights = {"readers": "pull", "writers": "push", "admins": "admin"}
        return [{"slug": slug, "permission": right} for slug, right in rights.items()]

    def pulls(self, request):
        branch = request.query["head"].partition(":")[2]
        return [self._shown(one) for one in self._listed(request) if one.branch == branch]

    def issues(self, request):
        return [self._shown(one) for one in self._listed(request) if one.kind == "issue"]

    def _listed(self, request):
        return [one for one in self.tickets if one.state == "open" or request.query.get("state") == "all"]

    def new_pull(self, request):
        sent = request.json
        return self._shown(self.add_ticket("pull_request", sent["title"], sent["body"], sent["head"]))

    def new_issue(self, request):
        return self._shown(self.add_ticket("issue", request.json["title"], request.json["body"]))

    def pull(self, request, number):
        vars(self.tickets[int(number) - 1]).update(request.json)
        return self._shown(self.tickets[int(number) - 1])

    issue = pull

    def _shown(self, one):
        shown = {"number": one.number, "html_url": f"{self.url}/{one.number}", "title": one.title, "body": one.body}
        shown |= {"state": "open" if one.state == "open" else "closed", "user": {"login": one.author}}
        if one.kind == "pull_request":
            shown["merged_at"] = "2026-01-01T00:00:00Z" if one.state == "merged" else None
            shown |= {"head": {"repo": {"id": 99 if one.is_from_fork else 1}}, "base": {"repo": {"id": 1}}}
        return shown


class GitLabStandIn(StandIn):
    kind, api = "gitlab", "/api/v4"
    routes = {
        "GET groups/(acme[^/]*)/projects": "of_group",
        "GET users/(bot)/projects": "projects",
        "GET projects": "projects",
        r"GET projects/(\d+)": "project",
        r"GET projects/\d+/merge_requests": "merge_requests",
        r"GET projects/\d+/issues": "issues",
        r"POST projects/\d+/(merge_requests|issues)": "new",
        r"(?:GET|PUT) projects/\d+/(?:merge_requests|issues)/(\d+)": "ticket",
    }

    def of_group(self, request, group):
        found, is_deep = self.projects(request, group), request.query.get("include_subgroups") == "true"
        return [one for one in found if is_deep or one["namespace"]["full_path"] == group]

    def projects(self, request, owner=""):
        return [self.project(request, one.id) for one in self.repositories if one.name.startswith(owner)]

    def project(self, request, id):
        (name,) = (one.name for one in self.repositories if one.id == int(id))
        return {
            "id": int(id),
            "path_with_namespace": name,
            "namespace": {"kind": "group", "full_path": name.rpartition("/")[0]},
            "http_url_to_repo": f"{self.link_url}/{name}.git",
            "ssh_url_to_repo": f"git@ssh.test:{name}.git",
            "web_url": f"{self.url}/{name}",
            "default_branch": "main",
            "visibility": "internal",
            "archived": True,
            "forked_from_project": {"id": 99},
            "topics": ["payments"],
            "shared_with_groups": [
                {"group_full_path": f"acme/{group}", "group_access_level": level}
                for group, level in {"readers": 20, "writers": 30, "admins": 40}.items()
            ],
        }

    def merge_requests(self, request):
        return [self._shown(one) for one in self.tickets if one.branch == request.query["source_branch"]]

    def issues(self, request):
        found = [one for one in self.tickets if one.author == "bot" or request.query.get("scope") != "created_by_me"]
        return [self._shown(one) for one in found if one.kind == "issue"]

    def new(self, request, route):
        kind, sent = "issue" if route == "issues" else "pull_request", request.json
        return self._shown(self.add_ticket(kind, sent["title"], sent["description"], sent.get("source_branch", "")))

    def ticket(self, request, number):
        one = self.tickets[int(number) - 1]
        one.title, one.body = request.json.get("title", one.title), request.json.get("description", one.body)
        return self._shown(one)

    def _shown(self, one):
        shown = {"iid": one.number, "web_url": f"{self.url}/{one.number}", "title": one.title, "description": one.body}
        shown["state"] = "opened" if one.state == "open" else one.state
        if one.kind == "pull_request":
            shown |= {"source_project_id": 99 if one.is_from_fork else 1, "target_project_id": 1}
        return shown


@contextmanager
def serving(kind, folder):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            sent = json.loads(body) if body.startswith(b"{") else {}
            request = SimpleNamespace(
                method=self.command, path=path, query=dict(parse_qsl(query)), headers=self.headers, body=body, json=sent
            )
            status, headers, reply = stand_in.answer(request)
            if not isinstance(reply, bytes):
                headers, reply = {"Content-Type": "application/json", **headers}, json.dumps(reply).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(reply)}.items():
                self.send_header(name, value)
            # A client that has given up is gone.
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(reply)

        do_POST = do_PUT = do_PATCH = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in = kind(folder, f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()
