"""Listing, fetching, pull requests and issues, on a real Gitea with the least token scopes."""

import httpx
import pytest

from audits.sources.forges.registry import connect
from audits.sources.git import find_head
from audits.sources.markdown import inert_code, inert_text
from audits.sources.tickets import open_issue, open_pull_request, read_ticket
from audits.sources.trees import fetch_snapshot
from audits.sources.types import Connection, SourceError
from tests.support.gitea import ADMIN, READ_SCOPES, needs_gitea
from tests.support.repositories import add_commit, git

pytestmark = needs_gitea
SETTINGS = ".claude/settings.json"


def connection(gitea, owner, token=None):
    return Connection("gitea", (f"{gitea.url}/{owner}",), gitea.read_token if token is None else token, True)


@pytest.fixture(scope="module")
def owner(gitea):
    owner = gitea.add_organization()
    gitea.add_repository(f"{owner}/shop", {SETTINGS: "{}", "CODEOWNERS": ".* @a/b", "README.md": "A shop"})
    gitea.add_repository(f"{owner}/site", {"README.md": "A site"}, private=False, archived=True)
    gitea.call("POST", f"orgs/{owner}/repos", name="empty", private=True)
    gitea.call("PUT", f"repos/{owner}/shop/topics", topics=["payments"])
    return owner


@pytest.fixture(scope="module")
def listed(gitea, owner):
    return {found.name.partition("/")[2]: found for found in connect(connection(gitea, owner)).repositories()}


def test_an_organization_is_listed_over_several_pages(gitea, owner, listed):
    assert {name: (one.is_public, one.is_archived, one.topics) for name, one in listed.items()} == {
        "shop": (False, False, ("payments",)),
        "site": (True, True, ()),
        "empty": (False, False, ()),
    }
    assert connect(connection(gitea, owner)).check().startswith("Connected")


def test_an_address_may_name_a_user_or_the_server(gitea, listed):
    gitea.call("POST", "user/repos", name="notes", private=True)
    of_user = connect(connection(gitea, ADMIN, gitea.token([*READ_SCOPES, "read:user"])))
    (notes,) = of_user.repositories()
    assert (notes.name, of_user.teams(notes)) == (f"{ADMIN}/notes", [])
    assert {notes, *listed.values()} <= set(connect(connection(gitea, "")).repositories())


def test_a_private_repository_is_read_with_the_token_only(gitea, owner, listed):
    snapshot = fetch_snapshot(connection(gitea, owner), listed["shop"].clone_url)
    assert ([file.path for file in snapshot.files], snapshot.codeowners) == ([SETTINGS], ".* @a/b")
    assert fetch_snapshot(connection(gitea, owner), listed["empty"].clone_url).head.commit == ""
    with pytest.raises(SourceError, match="Check the token"):
        find_head(connection(gitea, owner, ""), listed["shop"].clone_url)
    with pytest.raises(SourceError, match="no repository here") as raised:
        find_head(connection(gitea, owner), f"{gitea.url}/{owner}/gone.git")
    assert raised.value.status == 404
    with pytest.raises(SourceError, match="missing, wrong or expired"):
        connect(connection(gitea, owner, "wrong")).check()


def test_teams_are_those_that_write_to_this_repository(gitea, owner, listed):
    for name, right in (("readers", "read"), ("writers", "write")):
        team = gitea.call("POST", f"orgs/{owner}/teams", name=name, units_map={"repo.code": right})
        gitea.call("PUT", f"teams/{team['id']}/repos/{owner}/shop")
    assert connect(connection(gitea, owner)).teams(listed["shop"]) == ["writers"]


def test_a_pull_request_is_opened_once_updated_and_never_reopened(gitea, owner, listed):
    writer, shop, folder = connection(gitea, owner, gitea.write_token), listed["shop"], gitea.folder(f"{owner}/shop")
    commit = git(folder, "rev-parse", "main")

    def propose(body):
        files = {SETTINGS: b'{"model": "a"}'}
        return open_pull_request(writer, shop, key="one", commit=commit, files=files, title="Fix it", body=body)

    first, second = propose("First"), propose("Second")
    assert (second.number, second.state, second.body) == (first.number, "open", "Second")
    assert git(folder, "rev-parse", "main", "execmap/one^").split() == [commit, commit]
    add_commit(folder, {"README.md": "A person's"}, "execmap/one", "execmap/one")
    assert propose("Third").is_taken_over
    gitea.call("PATCH", f"repos/{shop.name}/pulls/{first.number}", state="closed")
    assert propose("Fourth") == read_ticket(writer, shop, "pull_request", first.number)
    assert (propose("Fifth").state, propose("Fifth").body) == ("closed", "Second")


def test_an_issue_is_opened_once_updated_and_never_reopened(gitea, owner, listed):
    writer, shop = connection(gitea, owner, gitea.write_token), listed["shop"]
    first = open_issue(writer, shop, key="one", title="Fix it", body="First")
    others = [open_issue(writer, shop, key=key, title="Fix it", body="First") for key in ("one-more", "two")]
    second = open_issue(writer, shop, key="one", title="Fix it soon", body="Second")
    assert (second.number, second.title) == (first.number, "Fix it soon")
    assert first.number not in [other.number for other in others]
    gitea.call("PATCH", f"repos/{shop.name}/issues/{first.number}", state="closed")
    third = open_issue(writer, shop, key="one", title="Fix it", body="Third")
    assert (third.number, third.state, third.body) == (first.number, "closed", second.body)


def test_users_text_is_rendered_as_text(gitea, owner, listed):
    def rendered(text):
        asked = {"Text": text, "Mode": "comment", "Context": f"{gitea.url}/{owner}/site"}
        token = {"Authorization": f"token {gitea.token(['write:misc'])}"}
        return httpx.post(f"{gitea.url}/api/v1/markup", json=asked, headers=token, trust_env=False).text

    text = f"@{ADMIN} fixes {owner}/shop#1 ![a](http://a.test/b) https://a.test www.a.test a@a.test <b>x</b> `\n# h"
    assert rendered(text).count("<a ") >= 5
    for inert in (inert_text(text), inert_code(text)):
        assert not any(tag in rendered(inert) for tag in ("<a ", "<img", "<b>", "<h1"))
