"""The whole round on a real Gitea: sync, campaign, pull request, merge, sync, closed."""

import json
import time
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from audits.actions.campaigns import change_campaign, confirm_campaign
from audits.actions.source_work import CLAIM
from audits.actions.sources import add_source
from audits.models import Campaign, CampaignTicket, Event
from audits.pipeline.actors import COMMAND_LINE
from audits.sources import tickets
from audits.sources.types import SourceError
from tests.campaigns.conftest import FAULTY, RULE, statuses, work
from tests.sources.test_sync import SETTINGS, sync
from tests.support.gitea import needs_gitea
from tests.support.repositories import add_commit, git

pytestmark = needs_gitea
PRIVATE_VALUE = "only-in-the-real-file"
REAL = json.dumps(FAULTY | {"env": {"REGION": PRIVATE_VALUE}}, indent=4).replace("\n", "\r\n")


@pytest.fixture
def owner(org, gitea, settings):
    """An organization on Gitea that is a source."""
    settings.ALLOW_PRIVATE_TARGETS = True
    name, tokens = gitea.add_organization(), {"token": gitea.read_token, "write_token": gitea.write_token}
    add_source(
        name="acme", kind="gitea", urls=[f"{gitea.url}/{name}"], default_team=org.team, **tokens, by=COMMAND_LINE
    )
    return name


def confirm(org, campaign, **more):
    digests = campaign.tickets.exclude(digest="").values_list("digest", flat=True)
    confirm_campaign(campaign=campaign, digests=list(digests), **more, by=org.security)


def die_after(monkeypatch, name):
    """The forge has done it, and the worker is gone before it can store that."""
    real = getattr(tickets, name)

    def dying(*args, **kwargs):
        real(*args, **kwargs)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(tickets, name, dying)
        with pytest.raises(SystemExit):
            work()


def test_a_cause_is_previewed_sent_merged_and_closed(org, gitea, owner, client, clock, monkeypatch):
    shop = f"{owner}/shop"
    gitea.add_repository(shop, {SETTINGS: REAL, f"api/{SETTINGS}": REAL})
    sync()
    client.force_login(org.security)
    address = f"{reverse('new_campaign')}?rule={RULE}"
    assert address in client.get("/").text
    form = {"name": "Close it", "deadline": "2999-01-01", "sends": "pull_requests", "note": "@boss closes #1"}
    preview = client.post(address, form).url
    work()
    campaign, ticket = Campaign.objects.get(), CampaignTicket.objects.get()
    assert "allowUnsandboxedCommands" in client.get(preview).text
    assert gitea.call("GET", f"repos/{shop}/pulls") == []

    client.post(preview, {"chosen": ticket.digest})
    die_after(monkeypatch, "open_pull_request")
    clock.shift(CLAIM)
    work()
    [pull] = gitea.call("GET", f"repos/{shop}/pulls?state=all")
    assert (pull["title"], pull["body"]) == (ticket.title, ticket.body)
    assert "@boss" not in pull["body"]
    folder, branch = gitea.folder(shop), pull["head"]["ref"]
    mended = REAL.replace('"allowUnsandboxedCommands": true', '"allowUnsandboxedCommands": false')
    for path in (SETTINGS, f"api/{SETTINGS}"):
        assert git(folder, "rev-parse", f"{branch}:{path}") == git(
            folder, "hash-object", "--stdin", given=mended.encode()
        )
    assert PRIVATE_VALUE not in str([*CampaignTicket.objects.values(), *Event.objects.values()])

    while not gitea.call("GET", f"repos/{shop}/pulls/1")["mergeable"]:
        time.sleep(0.1)
    gitea.call("POST", f"repos/{shop}/pulls/1/merge", Do="merge")
    clock.shift(timedelta(hours=1))
    work()
    assert (CampaignTicket.objects.get().state, set(statuses(campaign).values())) == ("merged", {"open"})
    sync()
    work()
    assert list(statuses(campaign).values()) == ["fixed", "fixed"]
    assert "2 of 2 closed" in client.get(campaign.get_absolute_url()).text

    add_commit(folder, {SETTINGS: REAL})
    sync()
    work()
    assert sorted(statuses(campaign).values()) == ["fixed", "open"]
    assert CampaignTicket.objects.get().status == "to_confirm"
    confirm(org, campaign)
    add_commit(folder, {SETTINGS: json.dumps(FAULTY)})
    work()
    assert "is not as it was previewed" in CampaignTicket.objects.get().error
    assert gitea.call("GET", f"repos/{shop}/pulls?state=open") == []


def test_an_issue_is_opened_once_and_never_in_public_unconfirmed(org, gitea, owner, draft, clock, monkeypatch):
    shop = f"{owner}/shop"
    gitea.add_repository(shop, {SETTINGS: REAL})
    sync()
    campaign = draft(sends="issues")
    confirm(org, campaign)
    gitea.call("PATCH", f"repos/{shop}", private=False)
    work()
    assert (campaign.tickets.get().status, gitea.call("GET", f"repos/{shop}/issues")) == ("to_confirm", [])
    with pytest.raises(ValidationError, match=f"Anyone could read about the weakness in {shop}"):
        confirm(org, campaign)
    confirm(org, campaign, public=[shop])

    def limited(*args, **kwargs):
        raise SourceError("Slow down.", retry_after=timedelta(minutes=1))

    with monkeypatch.context() as patch:
        patch.setattr(tickets, "open_issue", limited)
        work()
    assert (campaign.tickets.get().status, campaign.tickets.get().attempts) == ("sending", 0)
    clock.shift(timedelta(minutes=2))
    die_after(monkeypatch, "open_issue")
    clock.shift(CLAIM)
    work()
    change_campaign(campaign=campaign, name="Second thoughts", by=org.security)
    work()
    assert [one["title"] for one in gitea.call("GET", f"repos/{shop}/issues")] == ["Close the exit"]
    confirm(org, campaign, public=[shop])
    work()
    assert [one["title"] for one in gitea.call("GET", f"repos/{shop}/issues")] == ["Second thoughts"]
