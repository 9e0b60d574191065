"""Listing, pull requests and issues on the stand-ins for GitHub and GitLab."""

import logging
import socket
import time
from datetime import timedelta

import jsonschema
import pytest

from audits.sources.forges import transport
from audits.sources.forges.registry import connect
from audits.sources.tickets import open_issue, open_pull_request, read_ticket
from audits.sources.types import Connection, RemoteRepository, SourceError
from tests.support.repositories import git
from tests.support.stand_ins import TOKEN, GitHubStandIn, GitLabStandIn, StandIn, serving

NAMES = [f"acme/r{number}" for number in range(5)]
# The schema of GitHub's API description that each route of the stand-in answers with.
GITHUB_MODELS = {
    "user": "PrivateUser",
    "organizations": "OrganizationSimple",
    "owned": "MinimalRepository",
    "teams": "Team",
    "pulls": "PullRequestSimple",
    **dict.fromkeys(("pull", "new_pull"), "PullRequest"),
    **dict.fromkeys(("issues", "issue", "new_issue"), "Issue"),
}
on_github = pytest.mark.parametrize("server", [GitHubStandIn], indirect=True)
on_gitlab = pytest.mark.parametrize("server", [GitLabStandIn], indirect=True)


@pytest.fixture(params=[GitHubStandIn, GitLabStandIn])
def server(request, tmp_path):
    with serving(request.param, tmp_path) as server:
        for name in NAMES:
            server.add_repository(name, on_disk=False)
        yield server


def connection(server, *owners):
    return Connection(server.kind, tuple(f"{server.url}/{owner}" for owner in owners or ["acme"]), TOKEN, True)


def names(server, *owners):
    return [repository.name for repository in connect(connection(server, *owners)).repositories()]


def on_second_page(server, *replies):
    waiting = list(replies)
    server.intercept = lambda request: waiting.pop(0) if waiting and request.query.get("page") == "2" else None


def test_a_repository_comes_with_its_facts_and_teams(server):
    forge = connect(connection(server))
    first, url = next(forge.repositories()), f"{server.url}/acme/r0"
    ssh = "git@ssh.test:acme/r0.git"
    assert first == RemoteRepository("1", "acme/r0", f"{url}.git", url, ssh, "main", False, True, True, ("payments",))
    assert forge.teams(first) == ["admins", "writers"]
    server.intercept = lambda request: (403, {}, {"message": "Resource not accessible"})
    assert forge.teams(first) == []


def test_an_address_names_an_organization_a_user_or_the_server(server):
    server.add_repository("bot/notes", on_disk=False)
    assert names(server, "acme/") == NAMES
    assert names(server, "bot") == ["bot/notes"]
    assert names(server, "") == names(server, "acme", "") == [*NAMES, "bot/notes"]
    with pytest.raises(SourceError, match="no organization, group or user named nobody"):
        names(server, "acme", "nobody")


@on_gitlab
def test_subgroups_are_listed_and_count_as_teams(server):
    server.add_repository("acme/platform/data/lake", on_disk=False)
    forge = connect(connection(server))
    assert forge.teams(list(forge.repositories())[-1]) == ["admins", "writers", "data", "platform"]
    assert names(server, "acme/platform") == ["acme/platform/data/lake"]


@on_gitlab
def test_a_server_may_live_below_a_path_whose_neighbours_get_no_token(server):
    server.api = "/gitlab/api/v4"
    server.intercept = lambda request: None if request.path.startswith(server.api) else (200, {}, b"<html>")
    assert names(server, "gitlab/acme") == NAMES
    assert [TOKEN in str(one.headers) for one in server.requests if not one.path.startswith(server.api)] == [False]


@pytest.mark.parametrize(
    ("url", "api"),
    [("https://github.com/a", "https://api.github.com/"), ("https://a.ghe.com/a", "https://api.a.ghe.com/")],
)
def test_the_cloud_has_its_api_on_another_host(url, api):
    assert connect(Connection("github", (url,))).api_server() == api


def test_a_deletion_during_the_listing_hides_no_other_repository(server):
    def delete_first(request):
        if request.query.get("page") == "2" and server.repositories[0].id == 1:
            del server.repositories[0]

    server.intercept = delete_first
    assert sorted(names(server)) == NAMES


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((500, {}, b"Oops"), "HTTP 500"),
        ((404, {}, {}), "HTTP 404"),
        ((200, {}, b"<html>"), "does not answer as"),
        ((200, {}, {"message": "Hello"}), "does not answer as"),
        ((200, {}, [{"id": 7}]), "does not answer as"),
        ((200, {"Link": '<>; rel="next"'}, []), "not whole"),
        ((200, {"X-GitHub-SSO": "partial-results; organizations=1"}, []), "not whole"),
        ((401, {}, {"message": f"Bad token {TOKEN}"}), r"wrong or expired.*Bad token \[token\]"),
    ],
)
def test_a_partial_listing_ends_in_an_error_without_the_token(server, reply, cause, caplog):
    caplog.set_level(logging.DEBUG)
    on_second_page(server, reply)
    with pytest.raises(SourceError, match=cause) as raised:
        names(server)
    assert TOKEN not in f"{raised.getrepr(funcargs=False, style='native')} {caplog.text} {connection(server)}"


def test_a_short_wait_is_slept_through(server, monkeypatch):
    slept = []
    monkeypatch.setattr(transport.time, "sleep", slept.append)
    on_second_page(server, (429, {"Retry-After": "2"}, {}), (503, {"Retry-After": "3"}, {}))
    assert (names(server), slept) == (NAMES, [2, 3])
    on_second_page(server, *[(429, {"Retry-After": "2"}, {})] * 9)
    with pytest.raises(SourceError, match="rate limit"):
        names(server)


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"Retry-After": "600"}, "", 600),
        (403, {"Retry-After": "600"}, "", 600),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "2000000900"}, "", 900),
        (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": "2000000900"}, "", 900),
        (403, {"X-RateLimit-Remaining": "9"}, "You have exceeded a secondary rate limit.", 60),
        (429, {}, "", 60),
        (403, {"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": "2000000900"}, "Forbidden", None),
    ],
)
def test_a_long_wait_is_raised_with_its_time(server, monkeypatch, status, headers, message, seconds):
    monkeypatch.setattr(time, "time", lambda: 2_000_000_000)
    on_second_page(server, (status, headers, {"message": message}))
    with pytest.raises(SourceError) as raised:
        names(server)
    assert raised.value.retry_after == (seconds and timedelta(seconds=seconds))


def test_a_server_that_a_reply_names_is_never_called(server, tmp_path):
    with serving(StandIn, tmp_path) as other:
        server.link_url = other.url
        found = list(connect(connection(server)).repositories())
        assert [one.clone_url for one in found] == [f"{server.url}/{name}.git" for name in NAMES]
        on_second_page(server, (302, {"Location": f"{other.url}/api"}, {}))
        with pytest.raises(SourceError, match="redirects"):
            names(server)
    assert other.requests == []


@on_github
@pytest.mark.parametrize("kind", ["github", "gitlab", "gitea", "git"])
def test_a_name_with_a_private_address_is_refused(server, kind, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: [(0, 0, 0, "", ("127.0.0.1", 0))])
    with pytest.raises(SourceError, match="private or loopback"):
        connect(Connection(kind, (server.url.replace("http://127.0.0.1", "https://forge.test"),))).check()


@on_github
def test_a_reply_is_capped(server, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 100)
    with pytest.raises(SourceError, match="over the limit"):
        names(server)


@pytest.fixture
def shop(server):
    server.add_repository("acme/shop", {"a.json": "{}"})
    return list(connect(connection(server)).repositories())[-1]


def propose(server, shop, body, **options):
    commit, files = git(server.folder / "acme/shop.git", "rev-parse", "main"), {"a.json": b"[]"}
    return open_pull_request(
        connection(server), shop, key="k", commit=commit, files=files, title="T", body=body, **options
    )


def test_a_pull_request_is_found_again_after_a_crash(server, shop):
    server.add_ticket("pull_request", "A stranger's", "", "execmap/k", is_from_fork=True).state = "closed"
    server.intercept = lambda request: (500, {}, {}) if request.json else None
    with pytest.raises(SourceError, match="HTTP 500"):
        propose(server, shop, "First")
    server.intercept = lambda request: None
    first, second = propose(server, shop, "First"), propose(server, shop, "Second")
    assert (first.number, second.number, second.state, second.body) == (2, 2, "open", "Second")
    assert sum(request.path.endswith("git-receive-pack") for request in server.requests) == 1
    server.tickets[1].state = "merged"
    assert propose(server, shop, "Third") == read_ticket(connection(server), shop, "pull_request", 2)
    assert (propose(server, shop, "Third", number=2).state, server.tickets[1].body) == ("merged", "Second")


def test_an_issue_is_found_again_but_not_a_strangers_copy(server, shop):
    def report(body):
        return open_issue(connection(server), shop, key="k", title="Ask @all", body=body)

    server.add_ticket("issue", "A stranger's", "<!-- execmap:k -->", author="stranger")
    assert [report(body).number for body in ("First", "First", "Second")] == [2, 2, 2]
    assert sum(bool(request.json) for request in server.requests) == 2
    server.tickets[1].state = "closed"
    assert (report("Third").state, server.tickets[1].body) == ("closed", "<!-- execmap:k -->\n\nSecond")
    assert "@all" not in server.tickets[1].title


def exact(schema):
    """The stand-in may leave a field out, but may not invent one."""
    for part in (schema, *schema.get("$defs", {}).values()):
        part.update(required=[], additionalProperties=False)
    return schema


@on_github
def test_the_stand_in_answers_as_github_describes(server, shop):
    from githubkit_schemas.latest import models

    names(server, "")
    connect(connection(server)).teams(shop)
    for body in ("First", "Second"):
        propose(server, shop, body)
        open_issue(connection(server), shop, key="k", title="T", body=body)
    replies = {one.route: one.reply for one in server.requests if getattr(one, "reply", None)}
    assert replies.keys() == GITHUB_MODELS.keys()
    for route, reply in replies.items():
        schema = exact(getattr(models, GITHUB_MODELS[route]).model_json_schema())
        jsonschema.Draft202012Validator(schema).validate(reply[0] if isinstance(reply, list) else reply)
