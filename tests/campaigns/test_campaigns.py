"""Campaigns without a forge: items, reminders, scope and confirmations."""

import json
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from audits import tasks
from audits.actions.acceptances import decide_acceptances, request_acceptances
from audits.actions.advisories import import_advisories
from audits.actions.campaign_tickets import edited_files
from audits.actions.campaigns import change_campaign, confirm_campaign, end_campaign
from audits.actions.deployments import register_deployment
from audits.actions.sources import add_source
from audits.models import Deployment, Event, Repository, Source
from audits.notifications.summary_content import summary_sections
from audits.pipeline.actors import COMMAND_LINE
from audits.queries.sources import connection_of
from audits.reading import SourceFile
from audits.sources.markdown import as_shown, inert_prose
from audits.sources.types import RemoteRepository
from tests.advisories.records import read, record
from tests.campaigns.conftest import FAULTY, MENDED, RULE, statuses, work
from tests.sources.test_sync import sync
from tests.support.repositories import make_repository


def in_repository(deployment, name, token="WRITE_TOKEN", **listing):
    source = Source.objects.create(name=name, kind="gitea", is_active=False, write_token_variable=token)
    deployment.repository = Repository.objects.create(source=source, name=name, status="agents", listing=listing)
    deployment.save(update_fields=["repository"])


def test_items_follow_the_audits(org, register, draft, clock):
    found = {slug: register(FAULTY, slug=slug) for slug in ("fixed", "accepted", "retired")}
    campaign = draft()
    confirm_campaign(campaign=campaign, by=org.security)
    register(MENDED, slug="fixed")
    register(None, slug="retired", lifecycle="retired", by=org.security)
    findings, ends_at = list(found["accepted"].findings.filter(rule=RULE)), timezone.now() + timedelta(days=2)
    asked = request_acceptances(findings=findings, reason="For now", ends_at=ends_at, by=org.owner)
    decide_acceptances(acceptances=asked, approve=True, by=org.security)
    work()
    assert statuses(campaign) == {slug: slug for slug in found}
    assert Event.objects.filter(action="campaign.item").count() == 3
    register(FAULTY, slug="fixed")
    clock.shift(timedelta(days=3))
    assert statuses(campaign) == {"fixed": "open", "accepted": "open", "retired": "retired"}


def test_a_search_closes_when_its_match_is_gone(register, draft):
    register({"sandbox": MENDED["sandbox"] | {"network": {"allowedDomains": ["paste.example.com"]}}})
    campaign = draft(search="paste.example.com")
    assert statuses(campaign) == {"checkout": "open"}
    register(MENDED)
    assert statuses(campaign) == {"checkout": "fixed"}


def test_a_change_of_advisories_fixes_nothing(org, draft, client):
    def advise(*records):
        import_advisories(advisories=read(*records), source="test", by=org.security)
        while tasks.take_audits():
            pass
        work()

    servers = {"mcpServers": {"docs": {"command": "npx", "args": ["demo@1.0.0"]}}}
    files = [SourceFile(".mcp.json", json.dumps(servers))]
    # With no record of it left, a search for the package could not tell.
    advise(record(), record("TEST-0", events="introduced 0, fixed 0.5.0"))
    made = register_deployment(team=org.team, slug="checkout", files=files, agent="claude-code", by=org.owner)
    key = made.deployment.findings.get(rule="advisory-match").key
    campaigns = [draft(search="TEST-1"), draft(key=key, rule=""), draft(search="demo"), draft(rule="advisory-match")]
    for campaign in campaigns:
        confirm_campaign(campaign=campaign, by=org.security)
    advise(record("TEST-2"))
    assert made.deployment.findings.get(key=key).closed_at
    assert list(map(statuses, campaigns)) == [{"checkout": "open"}] * 4
    advise(*(record(name, withdrawn="2026-02-02T03:04:05Z") for name in ("TEST-1", "TEST-2")))
    files.append(SourceFile(".claude/settings.json", json.dumps(MENDED)))
    register_deployment(team=org.team, slug="checkout", files=files, agent="claude-code", by=org.owner)
    assert list(map(statuses, campaigns)) == [{"checkout": "no_longer_applies"}] * 4
    client.force_login(org.owner)
    page = client.get(campaigns[0].get_absolute_url()).text
    assert "– No longer applies" in page
    assert "✓ Fixed" not in page


def test_a_tier_that_stops_asking_fixes_nothing(org, register, draft):
    unsandboxed = {"sandbox": {"enabled": False}}
    for slug in ("lowered", "pushed", "mended", "late"):
        register(unsandboxed, slug=slug, tier="high")
    campaign = draft(rule="baseline-gap", subject="isolation")
    confirm_campaign(campaign=campaign, by=org.security)
    register(None, slug="lowered", tier="low", by=org.security)
    register(unsandboxed | {"permissions": {"deny": ["Bash(curl:*)"]}}, slug="pushed", tier="low", by=org.security)
    register(MENDED, slug="mended")
    end_campaign(campaign=campaign, by=org.security)
    register(None, slug="late", tier="low", by=org.security)
    gone = "no_longer_applies"
    assert statuses(campaign) == {"lowered": gone, "pushed": gone, "mended": "fixed", "late": "open"}


def test_a_team_sees_and_hears_only_of_its_own(org, register, draft, client, api, clock):
    register(FAULTY, name="Ours")
    register(FAULTY, team=org.other_team, name="Theirs")
    campaign, since = draft(), timezone.now()

    def reminders(user, days):
        nonlocal since
        clock.shift(timedelta(days=days))
        start, since = since, timezone.now()
        sections = summary_sections(Deployment.objects.visible_to(user), start, since, user)
        return [(one.what, item.text.split()[0]) for one in sections if "campaign" in one.what for item in one.items]

    client.force_login(org.owner)
    assert (client.get(campaign.get_absolute_url()).status_code, reminders(org.owner, 1)) == (404, [])
    confirm_campaign(campaign=campaign, by=org.security)
    client.force_login(org.owner)
    page = client.get(campaign.get_absolute_url()).text
    assert "0 of 1 closed" in page
    assert not any(name in page for name in ("Theirs", org.other_team.name))
    [listed] = api(org.owner).get("/api/v1/campaigns/").json()["results"]
    closed = {"fixed": 0, "accepted": 0, "retired": 0, "no_longer_applies": 0}
    assert listed["teams"] == [{"team": "payments", "open": 1, **closed}]
    asked = [("fix that a campaign asks for", "Ours")]
    assert [reminders(org.owner, days) for days in (0.5, 1, 1, 4, 2)] == [asked, [], asked, [], asked]
    assert reminders(org.owner, 1) == [("campaign fix overdue", "Ours")]
    end_campaign(campaign=campaign, by=org.security)
    assert reminders(org.owner, 7) == []


def test_only_the_preview_that_was_read_is_confirmed(org, register, draft):
    in_repository(register(FAULTY, slug="a"), "private", is_public=False)
    in_repository(register(FAULTY, slug="b"), "tokenless", token="", is_public=False)
    campaign = draft()
    read = campaign.tickets.exclude(digest="").get().digest
    change_campaign(campaign=campaign, note="Other words", by=org.security)
    in_repository(register(FAULTY, slug="c"), "unknown")
    work()
    with pytest.raises(ValidationError, match="a preview has changed"):
        confirm_campaign(campaign=campaign, digests=[read], by=org.security)
    tickets = {one.repository.name: one for one in campaign.tickets.all()}
    with pytest.raises(ValidationError, match="weakness in unknown"):
        confirm_campaign(campaign=campaign, digests=[tickets["unknown"].digest], by=org.security)
    confirm_campaign(campaign=campaign, digests=[tickets["private"].digest], by=org.security)
    found = {one.repository.name: one.status for one in campaign.tickets.all()}
    assert found == {"private": "sending", "tokenless": "not_sent", "unknown": "to_confirm"}


@pytest.mark.parametrize("text", ["In `a.json`, ask @all to [see](x) `#1`.", r"A \ and `b\c` <i>"])
def test_a_preview_reads_as_the_words_that_were_made_inert(text):
    assert as_shown(inert_prose(text)) == text
    assert not any(live in inert_prose(text) for live in ("@all", "](", "#1", "<i"))


@pytest.mark.parametrize("became", ["question", "another:key"])
def test_a_finding_that_only_changed_its_form_is_not_fixed(register, draft, became):
    findings = register(FAULTY).findings.filter(rule=RULE)
    campaign = draft()
    findings.update(closed_at=timezone.now(), became=became)
    assert statuses(campaign) == {"checkout": "open"}


def test_two_jobs_of_one_workflow_are_mended_in_its_real_text(org, tmp_path, draft):
    job = """
    runs-on: ubuntu-latest
    steps:
      - uses: openai/codex-action@v1  # Not kept.
        with:
          prompt: Not kept either.
          sandbox: danger-full-access
"""
    path, real = ".github/workflows/triage.yml", f"on: [push]\njobs:\n  one:{job}  two:{job}"
    urls = [make_repository(tmp_path / "shop", {path: real})]
    source = add_source(name="acme", kind="git", urls=urls, default_team=org.team, by=COMMAND_LINE)
    sync()
    Source.objects.update(kind="gitea", write_token_variable="WRITE_TOKEN")
    ticket = draft(rule="approvals-off").tickets.get()
    _, files = edited_files(ticket, connection_of(source), RemoteRepository(**ticket.repository.listing))
    assert files == {path: real.replace("danger-full-access", "workspace-write").encode()}
