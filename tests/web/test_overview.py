import re
from datetime import timedelta
from html import unescape

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from audits.actions.acceptances import decide_acceptances, request_acceptances
from audits.core.boundary import Boundary
from audits.models import Posture
from tests.support.organization import STRICT_SANDBOX
from tests.support.workflows import JOB, runs, workflow

OPEN_AGENT = "KEY=${{ secrets.DEPLOY_KEY }} claude -p --dangerously-skip-permissions triage"


def test_do_next_puts_failures_first_then_weighs_by_tier(org, register, record, as_user):
    record(register(slug="failing", tier="low"), result="failed")
    register({"sandbox": STRICT_SANDBOX | {"failIfUnavailable": False}}, slug="critical", tier="critical")
    for number in range(2):
        register({"sandbox": STRICT_SANDBOX | {"allowUnsandboxedCommands": True}}, slug=f"low-{number}", tier="low")
    steps = [step.rule for step, _ in as_user(org.security).get("/").context["steps"]]
    assert steps[:2] == ["test-failed", "sandbox-fails-open"]


def test_a_critical_finding_leads_whatever_it_weighs(org, api, register, record, as_user):
    record(register(slug="failing", tier="critical"), result="failed")
    body = {"files": workflow(runs(OPEN_AGENT)), "job": JOB, "tier": "low", "name": "Triage bot"}
    api(org.owner).put("/api/v1/teams/payments/deployments/bot/", body, format="json")
    page = as_user(org.security).get("/")
    assert [step.rule for step, _ in page.context["steps"]][:2] == ["agent-open-to-outsiders", "test-failed"]
    assert "<b>Outsiders can start this agent</b>: critical in Triage bot" in page.text


def test_a_steps_example_is_the_graver_of_two_that_weigh_the_same(org, register, as_user):
    untested = register(slug="untested", tier="critical")
    bare = register({}, slug="bare", tier="high", answers=Boundary(egress={"perimeter": "filtered"}))
    gaps = [one.findings.get(rule="baseline-gap", subject="isolation") for one in (untested, bare)]
    assert [(gap.severity, gap.weight) for gap in gaps] == [("medium", 16), ("high", 16)]
    steps = as_user(org.security).get("/").context["steps"]
    assert [step.example for step, _ in steps if step.subject == "isolation"] == [gaps[1]]


@pytest.mark.parametrize(
    ("query", "slugs"),
    [
        ("q=LEDGER+payments", ["a"]),
        ("q=%25", []),
        ("tier=low", ["b"]),
        ("verdict=meets", ["b"]),
        ("environment=CI", ["a"]),
        ("finding=baseline-gap", ["a"]),
        ("lifecycle=retired", ["c"]),
        ("", ["a", "b"]),
    ],
)
def test_the_list_is_searched_and_filtered(org, register, as_user, query, slugs):
    register({}, slug="a", name="Ledger", environment="CI")
    register(slug="b", tier="low")
    register(slug="c", lifecycle="retired", by=org.security)
    assert [one.slug for one in as_user(org.owner).get(f"/deployments/?{query}").context["rows"]] == slugs


def test_a_new_organization_opens_on_the_checklist(org, as_user):
    admin = as_user(org.admin)
    assert admin.get("/").url == "/start/"
    admin.post("/start/", {"dismiss": ""})
    assert "No deployments yet" in admin.get("/").text


def test_the_notice_asks_for_the_organizations_answers_only_until_they_are_given(org, deployment, as_user):
    admin = as_user(org.admin)
    assert "Answering once" in admin.get("/").text
    admin.post(reverse("answers"), {"egress.perimeter": "filtered"})
    page = admin.get("/").text
    assert ("set-up step" in page, "Answering once" in page) == (True, False)


def test_a_filters_choices_stay_text_and_the_chosen_one_is_kept(org, register, as_user):
    register(environment='"><b>')
    page = as_user(org.owner).get("/deployments/", {"environment": '"><b>'}).text
    assert '<option value="&quot;&gt;&lt;b&gt;" selected>&quot;&gt;&lt;b&gt;</option>' in page
    assert '<option value="payments">Payments</option>' in page


def test_it_counts_the_acceptances_that_await_a_decision(org, deployment, as_user):
    ends_at = timezone.now() + timedelta(days=30)
    request_acceptances(findings=deployment.findings.all()[:1], reason="Known.", ends_at=ends_at, by=org.owner)
    assert "1 acceptance awaiting a decision" in as_user(org.security).get("/").text
    assert as_user(org.outsider).get("/").context["headline"].acceptances_requested == 0


@pytest.mark.parametrize("path", ["/", "/deployments/"])
def test_an_engineer_in_no_team_is_told_so(org, deployment, as_user, path):
    assert "You are in no team" not in as_user(org.outsider).get(path).text
    org.outsider.teams.clear()
    assert "You are in no team" in as_user(org.outsider).get(path).text


def test_procurement_sees_a_failure_beside_the_verdict_and_no_states(org, deployment, record, as_user):
    record(deployment, result="failed")
    page = as_user(org.procurement).get("/deployments/")
    [row] = page.context["rows"]
    assert (row.states, row.open_findings, "1 failed" in page.text) == ({}, 0, True)


def test_grave_findings_are_counted_beside_each_verdict(org, register, as_user):
    deployment = register({"permissions": {"deny": ["bash(curl:*)"]}}, tier="high", product="Acme")
    said = f"{deployment.findings.filter(severity='high').count()} high findings"
    browser = as_user(org.procurement)
    assert said in browser.get("/deployments/").text
    assert said in browser.get(reverse("product", args=["acme"])).text
    Posture.objects.update(summary_json='{"states": {}, "never_tested": 0, "open_findings": 0, "failures": 0}')
    assert said in browser.get("/deployments/").text


def test_a_search_pages_without_counting_every_match(org, register, as_user, monkeypatch):
    monkeypatch.setattr("audits.web.views.common.PAGE_SIZE", 2)
    for slug in "abc":
        register({}, slug=slug, name="Ledger")
    browser = as_user(org.owner)
    first, last, beyond, bad = (browser.get(f"/deployments/?q=ledger&page={n}") for n in (1, 2, "9" * 30, "x"))
    assert ("more than 2" in first.text, "1 to 2</span>" in first.text, "3 to 3 of 3" in last.text) == (True,) * 3
    slugs = [[one.slug for one in page.context["rows"]] for page in (first, last, bad)]
    assert slugs == [["a", "b"], ["c"], ["a", "b"]]
    assert beyond.context["rows"][-1].slug == "c"


def test_the_overview_counts_grave_and_overdue_findings(org, register, as_user):
    findings = register({"permissions": {"defaultMode": "dontAsk", "allow": ["Bash"]}}).findings
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        high, late = findings.filter(severity="high").count(), findings.with_status("overdue").count()
        page = as_user(org.owner).get("/").text
        assert min(high, late) > 0
        assert (f">{high} high<" in page, f">{late} overdue<" in page) == (True, True)
        assert f">{late} overdue<" in as_user(org.owner).get(f"/?tier={findings.first().deployment.tier}").text


def test_a_step_leads_to_the_deployments_that_it_counts(org, register, as_user):
    for slug, lifecycle in (("a", "active"), ("b", "active"), ("proposed", "proposed")):
        register({}, slug=slug, lifecycle=lifecycle, tier="high")
    exits = {"sandbox": STRICT_SANDBOX | {"excludedCommands": ["make"], "allowUnsandboxedCommands": True}}
    for slug in ("holed", "also-holed"):
        register(exits, slug=slug, tier="high")
    accepted, ends_at = register(exits, slug="accepted", tier="high"), timezone.now() + timedelta(days=1)
    asked = request_acceptances(findings=accepted.findings.all(), reason="Known.", ends_at=ends_at, by=org.owner)
    decide_acceptances(acceptances=asked, approve=True, by=org.security)
    browser = as_user(org.owner)
    pages = {step.subject or step.rule: (step, browser.get(url)) for step, url in browser.get("/").context["steps"]}
    assert {one.deployment.slug for one in pages["isolation"][1].context["page"]} == {"a", "b"}
    assert pages["sandbox-has-exit"][0].deployments == 2
    for step, page in pages.values():
        assert f"To do in {step.deployments} deployments" in page.text


def test_the_passes_awaiting_review_are_those_behind_the_link(org, register, record, as_user):
    for slug, lifecycle in (("a", "active"), ("b", "proposed"), ("c", "retired")):
        record(register(slug=slug), by=org.owner)
        register(None, slug=slug, lifecycle=lifecycle, by=org.security)
    record(register(team=org.other_team), by=org.outsider)
    browser = as_user(org.security)
    url, count = re.search(r'href="([^"]+)">(\d+) pass(?:es)? awaiting', browser.get("/?team=payments").text).groups()
    assert len(browser.get(unescape(url)).context["rows"]) == int(count) == 2
