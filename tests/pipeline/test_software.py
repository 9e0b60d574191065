"""Who runs a package that an advisory names, and how current the advisories are."""

import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from audits import tasks
from audits.actions.advisories import import_advisories, set_refresh
from audits.actions.deployments import register_deployment
from audits.actions.evaluations import evaluate
from audits.models import Heartbeat
from audits.queries.advisories import advisory_feed
from audits.queries.catalog import current_catalog
from audits.reading import SourceFile
from tests.advisories.osv_stand_in import osv_stand_in
from tests.advisories.records import read
from tests.advisories.records import record as osv_record
from tests.support.organization import state
from tests.support.site import text_of

MALWARE = osv_record("MAL-2026-1", events="introduced 0")
LATER = {"modified": "2026-03-01T00:00:00Z"}


@pytest.fixture
def running(org):
    def running(spec, slug="checkout", **settings):
        documents = {
            ".mcp.json": {"mcpServers": {"demo": {"command": "npx", "args": ["-y", spec]}}},
            ".claude/settings.json": {"permissions": {"defaultMode": "default"}, "sandbox": {"enabled": True}},
            **({"managed-settings.json": settings} if settings else {}),
        }
        files = [SourceFile(path, json.dumps(content)) for path, content in documents.items()]
        return register_deployment(
            team=org.team, slug=slug, files=files, details={"tier": "low"}, by=org.security
        ).deployment

    return running


@pytest.fixture
def take_in(org):
    return lambda *records: import_advisories(advisories=read(*records), source="a test", by=org.security)


@pytest.fixture
def osv(org, settings):
    with osv_stand_in() as server:
        settings.OSV_URL = server.url
        set_refresh(on=True, by=org.admin)
        yield server


def listed(client, **filters):
    rows = client.get("/api/v1/software/", {"package": "npm:demo", **filters}).json()["results"]
    return {one["deployment"]: (one["outcome"], one["blocked"]) for one in rows}


def test_malware_flags_every_user_of_the_package(running, take_in, record, org, api):
    users = [running(spec, f"d{n}") for n, spec in enumerate(["demo", "demo@latest", "demo@^1.0.0", "demo@1.0.0"])]
    record(users[0], "sandbox-vs-tool-server")
    take_in(MALWARE)
    for one in users:
        one.refresh_from_db()
        finding = one.findings.get(rule="advisory-match")
        assert (finding.severity, finding.due_at - finding.opened_at) == ("critical", timedelta(days=7))
        assert one.current_verdict == "falls_short"
    assert state(users[0], "sandbox-vs-tool-server") == "stale"
    assert listed(api(org.owner)) == {one.slug: ("affected", False) for one in users}
    assert listed(api(org.outsider)) == {}


def test_an_unpinned_server_that_may_be_affected_is_listed(running, take_in, org, api, as_user):
    unpinned = running("demo")
    running("demo@2.0.0", "fixed")
    take_in(osv_record())
    assert listed(api(org.owner), outcome="may_be_affected") == {"checkout": ("may_be_affected", False)}
    for page in (
        "/settings/advisories/",
        f"{unpinned.get_absolute_url()}findings/",
    ):
        assert as_user(org.auditor).get(page).text.count("May be affected") == 1
    assert not unpinned.findings.filter(rule__startswith="advisory").exists()


def test_a_blocked_server_stays_in_the_inventory(running, take_in, org, api, as_user):
    deployment = running("demo", deniedMcpServers=[{"serverName": "demo"}])
    take_in(MALWARE)
    deployment.refresh_from_db()
    assert (deployment.current_verdict, listed(api(org.owner))) == ("meets", {"checkout": ("affected", True)})
    assert "Affected if it ran" in as_user(org.auditor).get(f"{deployment.get_absolute_url()}findings/").text
    assert "1 Blocked" in as_user(org.auditor).get("/exposure/?q=MAL-2026-1").text
    inventory = json.loads(b"".join(api(org.owner).get("/api/v1/exports/cyclonedx.json").streaming_content))
    assert [one["name"] for one in inventory["components"] if one.get("scope") == "excluded"] == ["demo"]


@pytest.mark.parametrize(
    "change",
    [
        {"withdrawn": "2026-03-01T00:00:00Z", **LATER},
        {"withdrawn": "2026-03-01T00:00:00Z"},
        {"affected": osv_record(package="npm:another")["affected"], **LATER},
    ],
)
def test_a_refresh_learns_of_a_withdrawal_or_a_corrected_package(running, osv, clock, change):
    deployment = running("demo")
    for edition in (MALWARE, MALWARE | change, MALWARE | change):
        osv.records = [edition]
        tasks.refresh_advisories()
        clock.shift(timedelta(days=2))
    assert deployment.findings.get(rule="advisory-match").closed_at
    assert osv.ids == ["MAL-2026-1"]


@pytest.mark.parametrize(
    ("reply", "error"), [(None, ""), ((500, {}, b""), "HTTP 500"), ((200, {}, b"{}"), "id is missing")]
)
def test_a_record_that_cannot_be_fetched_again_stays_and_hides_no_new_one(running, take_in, osv, reply, error):
    deployment = running("demo@1.0.0")
    take_in(osv_record("OURS/1"), osv_record("OURS-2", package="npm:unused"))
    osv.records, osv.reply_for_ids = [MALWARE], reply
    tasks.refresh_advisories()
    assert "MAL-2026-1, OURS/1" in deployment.findings.open().get(rule="advisory-match").message
    beat = Heartbeat.objects.get(job=Heartbeat.ADVISORY_REFRESH)
    assert (error in beat.error, beat.finished_at is None) == (True, bool(error))
    assert osv.ids == ([] if reply else ["OURS/1"])


def test_a_site_says_when_its_advisories_are_not_current(running, osv, org, api, as_user, clock):
    own = running("demo@1.0.0").get_absolute_url()
    pages = ["/settings/advisories/", "/findings/?rule=advisory-match", f"{own}findings/", f"{own}report/"]
    routes = ["software/", "findings/", "exports/cyclonedx.json", "exports/oscal.json"]
    routes += ["teams/payments/deployments/checkout/", "teams/payments/deployments/checkout/verdict/"]

    def saying(words):
        browser, client = as_user(org.auditor), api(org.auditor)
        replies = [*map(browser.get, pages), *(client.get(f"/api/v1/{route}") for route in routes)]
        assert [reply.status_code for reply in replies] == [200] * len(replies)
        return {words in text_of(reply) for reply in replies}

    assert saying("never been refreshed") == {True}
    tasks.refresh_advisories()
    assert saying("may be missing") == {False}
    clock.shift(timedelta(days=8))
    assert saying("were last refreshed") == {True}


@pytest.mark.parametrize(
    ("flags", "days_old", "warning"),
    [([], 1, "Advisories have never"), (["--complete"], 8, "Advisories were last"), (["--complete"], 1, "")],
)
def test_a_complete_export_is_a_refresh_as_old_as_its_newest_record(org, tmp_path, flags, days_old, warning):
    file, modified = tmp_path / "all.json", timezone.now() - timedelta(days=days_old)
    file.write_text(json.dumps(MALWARE | {"modified": modified.isoformat()}))
    call_command("import_advisories", file, *flags)
    assert advisory_feed().warning.split()[:3] == warning.split()


def test_an_evaluation_names_an_advisory_that_came_after_it(org, take_in, as_user):
    def page():
        files = [SourceFile(".mcp.json", json.dumps({"mcpServers": {"a": {"command": "npx demo"}}}))]
        return evaluate(baseline=current_catalog().baselines["low"], files=files, by=org.procurement)[
            0
        ].get_absolute_url()

    earlier, browser = page(), as_user(org.procurement)
    take_in(MALWARE)
    assert "This verdict does not count MAL-2026-1" in browser.get(earlier).text
    later = browser.get(page()).text
    assert ("Every version of demo is affected" in later, "This verdict does not count" in later) == (True, False)


def test_lists_and_the_api_mark_an_evaluation_that_a_later_advisory_names(org, take_in, as_user, api):
    files = [SourceFile(".mcp.json", json.dumps({"mcpServers": {"a": {"command": "npx demo"}}}))]
    made, _ = evaluate(baseline=current_catalog().baselines["low"], files=files, by=org.procurement)
    since, browser, program = timezone.now(), as_user(org.procurement), api(org.procurement)
    assert program.get(f"/api/v1/evaluations/{made.pk}/").json()["advisories_since"] == []
    take_in(MALWARE)
    assert program.get(f"/api/v1/evaluations/{made.pk}/").json()["advisories_since"] == ["MAL-2026-1"]
    [listed] = program.get("/api/v1/evaluations/", {"changed_since": since.isoformat()}).json()["results"]
    assert listed["advisories_since"] == ["MAL-2026-1"]
    for page in (reverse("procurement"), made.product.get_absolute_url()):
        assert "does not count MAL-2026-1" in browser.get(page).text
