"""Setting up a source, and where its tokens may go."""

import pytest
from django.core.management import CommandError, call_command

from audits import tasks
from audits.actions.sources import add_source
from audits.models import Deployment, Source
from audits.pipeline.actors import COMMAND_LINE
from audits.queries.sources import connection_of
from audits.sources.types import SourceError
from tests.support.gitea import needs_gitea
from tests.support.organization import everything_stored

ROUTE, TOKEN = "/api/v1/sources/acme/", "plain-reading-value"
NEW = {"kind": "gitea", "urls": ["https://git.example.com/acme"], "token": TOKEN, "write_token": "plain-writing-value"}


def test_tokens_are_stored_encrypted_and_never_shown(org, api, as_user, settings):
    reply = api(org.admin).put(ROUTE, NEW)
    pages = [as_user(org.admin).get(f"/settings/sources/{path}").text for path in ("", "acme/edit/")]
    assert reply.status_code == 201
    assert not [text for text in (reply.text, everything_stored(), *pages) if "ing-value" in text]
    source = Source.objects.get()
    assert (connection_of(source).token, connection_of(source, write=True).token) == (TOKEN, NEW["write_token"])
    settings.SECRET_KEY = "another"
    with pytest.raises(SourceError, match="Enter it again"):
        connection_of(source)


@pytest.mark.parametrize("saved", [{"token": TOKEN}, {"token_variable": "FORGE"}, {"write_token": TOKEN}])
def test_a_saved_token_does_not_follow_an_address_to_another_server(org, api, saved):
    add_source(name="acme", kind="git", urls=["https://git.example.com/a.git"], by=COMMAND_LINE, **saved)
    client, elsewhere = api(org.admin), {"urls": ["https://example.org/a.git", "https://git.example.com/a.git"]}
    assert client.put(ROUTE, {"urls": ["https://git.example.com/b.git"]}).status_code == 200
    assert "for another server" in client.put(ROUTE, elsewhere).text
    reply = client.put(ROUTE, elsewhere | {"token": "", "write_token": ""}).json()
    assert (reply["has_token"], reply["has_write_token"]) == (False, False)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"kind": "git", "urls": ["file:///srv/shop"]}, "add_source"),
        ({"token_variable": "FORGE"}, "token_variable"),
        ({"urls": ["https://127.0.0.1/acme"]}, "private or loopback"),
        ({"urls": ["https://me:word@git.example.com/acme"]}, "user name or password"),
        ({"default_team": "nobody"}, "no such team"),
        ({"urls": []}, "at least one"),
        ({"interval_minutes": 1}, "minutes"),
    ],
)
def test_what_the_api_refuses(org, api, given, cause):
    reply = api(org.admin).put(ROUTE, NEW | given)
    assert (reply.status_code, Source.objects.count()) == (400, 0)
    assert cause in reply.text


def test_a_variable_is_read_when_it_is_needed(org, monkeypatch):
    command = ["add_source", "acme", "--kind=gitea", "--url=https://git.example.com/acme", "--team=payments"]
    with pytest.raises(CommandError, match="not the token"):
        call_command(*command, f"--token-env={TOKEN}")
    call_command(*command, "--token-env=FORGE_TOKEN_OF_TEST")
    tasks.list_sources()
    assert "FORGE_TOKEN_OF_TEST is not set" in Source.objects.get().error
    monkeypatch.setenv("FORGE_TOKEN_OF_TEST", TOKEN)
    assert connection_of(Source.objects.get()).token == TOKEN


@needs_gitea
def test_an_address_and_a_token_fill_the_map(org, as_user, gitea, settings):
    settings.ALLOW_PRIVATE_TARGETS = True
    owner, admin = gitea.add_organization(), as_user(org.admin)
    gitea.add_repository(f"{owner}/shop", {".claude/settings.json": "{}", "CODEOWNERS": f".* @{owner}/search"})
    form = {"name": "acme", "kind": "gitea", "urls": f"{gitea.url}/{owner}", "interval_minutes": 60}
    assert "Connected" in admin.post("/settings/sources/add/", form | {"token": gitea.read_token}, follow=True).text
    tasks.list_sources()
    assert "Syncing: 0 of 1" in admin.get("/settings/sources/").text
    tasks.sync_repository()
    assert Deployment.objects.get().team == org.other_team
