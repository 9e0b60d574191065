import json
import re
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from audits.actions.acceptances import decide_acceptances, request_acceptances
from audits.actions.deployments import register_deployment
from audits.core.boundary import Boundary
from audits.models import Acceptance, Deployment, Finding
from audits.notifications.summary_content import summary_sections
from audits.reading import SourceFile
from tests.support.organization import STRICT_SANDBOX, is_accepted, run_the_tasks, state

DAY = timedelta(days=1)
FAILS_OPEN = {"sandbox": STRICT_SANDBOX | {"failIfUnavailable": False}}


def finding(rule="sandbox-fails-open"):
    return Finding.objects.get(rule=rule)


def accept(org, row, days=10):
    asked = request_acceptances(findings=[row], reason="For now.", ends_at=timezone.now() + days * DAY, by=org.owner)
    decide_acceptances(acceptances=asked, approve=True, by=org.security)


def shown_in(page):
    """What a browser sends back with a decision."""
    return {"shown": re.search(r'name="shown" value="([^"]*)"', page.text)[1]}


def test_an_acceptance_marks_a_state_and_never_replaces_it(register, org, as_user):
    deployment = register(FAILS_OPEN, tier="high")
    accept(org, finding())
    page = as_user(org.owner).get("/")
    assert (finding().status, state(deployment, "isolation"), page.context["headline"].falls_short) == (
        "accepted",
        "partial",
        1,
    )
    assert is_accepted(deployment.cells.get(category="isolation", composition=""))
    assert "sandbox-fails-open" not in [step.rule for step, _ in page.context["steps"]]


def test_an_acceptance_expires_with_nothing_running_and_is_then_audited(register, org, clock):
    deployment = register(FAILS_OPEN)
    accept(org, finding())
    clock.shift(11 * DAY)
    assert finding().status == "open"
    run_the_tasks()
    [change] = deployment.audits.get(trigger="expiry").changes
    assert (change["before"], change["after"]) == ("accepted", "open")


def test_a_fixed_finding_closes_though_accepted_and_comes_back_accepted(register, org):
    register(FAILS_OPEN)
    accept(org, finding())
    register({"sandbox": STRICT_SANDBOX})
    assert finding().status == "closed"
    register(FAILS_OPEN)
    assert finding().status == "accepted"


def test_an_acceptance_does_not_cover_a_graver_finding(register, org):
    register({})
    gap = Finding.objects.get(rule="baseline-gap", subject="isolation")
    accept(org, gap)
    register(None, tier="critical")
    gap.refresh_from_db()
    assert (gap.severity, gap.status) == ("high", "open")


def test_the_due_date_follows_the_severity(register, clock):
    register({"sandbox": STRICT_SANDBOX | {"failIfUnavailable": False, "excludedCommands": ["make *"]}})
    clock.shift(31 * DAY)
    assert (finding("sandbox-has-exit").status, finding().status) == ("overdue", "open")


@pytest.mark.parametrize(("reason", "days"), [(" ", 5), ("\u200b", 5), ("Why.", -1), ("Why.", 400)])
def test_it_needs_a_reason_and_an_end(register, org, reason, days):
    register(FAILS_OPEN)
    with pytest.raises(ValidationError):
        request_acceptances(findings=[finding()], reason=reason, ends_at=timezone.now() + days * DAY, by=org.owner)


def test_nobody_approves_their_own_request_by_any_way_in(register, org, as_user, api):
    register(FAILS_OPEN)
    row, browser, client = finding(), as_user(org.security), api(org.security)
    asked = client.post(
        "/api/v1/acceptances/", {"finding": row.pk, "reason": "Mine.", "ends_at": timezone.now() + DAY}
    ).json()
    decision = f"/api/v1/acceptances/{asked['id']}/decision/"
    assert client.put(decision, {"approve": True}).status_code == 403
    for url, chosen in (
        (row.get_absolute_url(), ""),
        ("/findings/", row.key),
        (f"/findings/causes/{row.key}/", row.pk),
    ):
        page = browser.post(url, {"do": "approve", "chosen": chosen, "shown": asked["id"]})
        assert "another reviewer must approve" in page.text
    with pytest.raises(IntegrityError), transaction.atomic():
        Acceptance.objects.update(status="approved", decided_by=org.security)
    with pytest.raises(PermissionDenied):
        decide_acceptances(acceptances=Acceptance.objects.all(), approve=True, by=org.owner)
    assert finding().status == "open"
    assert api(org.admin).put(decision, {"approve": True}).json()["status"] == "approved"
    assert [one["id"] for one in client.get("/api/v1/findings/?status=accepted").json()["results"]] == [row.pk]


def test_one_cause_is_one_group_and_is_acted_on_within_the_users_teams(register, org, as_user):
    for slug, team in (("a", org.team), ("b", org.team), ("c", org.other_team)):
        register(FAILS_OPEN, slug=slug, team=team)
    engineer, reviewer, url = as_user(org.owner), as_user(org.security), "/findings/?rule=sandbox-fails-open"
    [cause] = reviewer.get(url).context["page"]
    assert (cause.findings, engineer.get(url).context["page"][0].findings) == (3, 2)
    chosen, rows = (
        {"chosen": cause.example.key},
        Finding.objects.filter(key=cause.example.key).order_by("deployment__slug"),
    )
    engineer.post(url, chosen | {"do": "assign", "assignee": org.teammate.pk})
    engineer.post(url, chosen | {"do": "comment", "text": "Looking."})
    engineer.post(url, chosen | {"do": "request", "reason": "For now.", "ends_at": (timezone.now() + DAY).date()})
    reviewer.post(url, chosen | {"do": "approve"} | shown_in(reviewer.get(f"{url}&status=requested")))
    assert [(one.owner, one.comments.count(), one.status) for one in rows.all()] == [
        *[(org.teammate, 1, "accepted")] * 2,
        (org.outsider, 0, "open"),
    ]
    assert reviewer.get(f"{url}&owner=teammate&status=accepted").context["page"][0].findings == 2
    assert "cannot work on" in reviewer.post(url, chosen | {"do": "assign", "assignee": org.outsider.pk}).text
    engineer.post(url, chosen | {"do": "withdraw"})
    assert "Withdrawn by " in engineer.get(rows[0].get_absolute_url()).text
    assert {one.status for one in rows.all()} == {"open"}


def test_a_request_made_after_the_page_was_opened_is_not_approved(register, org, as_user):
    register(FAILS_OPEN)
    row, reviewer = finding(), as_user(org.security)
    request_acceptances(findings=[row], reason="A day.", ends_at=timezone.now() + DAY, by=org.owner)
    opened = reviewer.get(row.get_absolute_url())
    request_acceptances(findings=[row], reason="A year.", ends_at=timezone.now() + 365 * DAY, by=org.owner)
    page = reviewer.post(row.get_absolute_url(), {"do": "approve"} | shown_in(opened))
    assert "after you opened this page" in page.text
    assert finding().status == "open"
    reviewer.post(row.get_absolute_url(), {"do": "approve"} | shown_in(page))
    assert finding().status == "accepted"


def test_a_decision_covers_only_the_requests_that_were_shown(register, org, as_user):
    for slug in "abcdef":
        row = register(FAILS_OPEN, slug=slug).findings.get(rule="sandbox-fails-open")
        request_acceptances(findings=[row], reason=f"Reason {slug}.", ends_at=timezone.now() + DAY, by=org.owner)
    reviewer, queue, approve = (
        as_user(org.security),
        "/findings/?status=requested",
        {"do": "approve", "chosen": row.key},
    )
    waiting = Acceptance.objects.filter(status="requested").values_list("reason", flat=True)
    for url in ("/findings/", queue):
        reviewer.post(url, approve)
        assert waiting.count() == 6
    page = reviewer.get(queue)
    assert ("Reason e." in page.text, "Reason f." in page.text, "1 more request" in page.text) == (True, False, True)
    page = reviewer.post(queue, approve | shown_in(page), follow=True)
    assert list(waiting) == ["Reason f."]
    assert ("1 was not shown" in page.text, "Reason f." in page.text) == (True, True)


def test_a_failure_is_not_marked_by_the_acceptance_of_something_else(register, record, org):
    deployment = register(FAILS_OPEN)
    accept(org, finding())
    record(deployment, result="failed")
    cell = deployment.cells.filter(category="isolation", composition="")
    assert (cell.get().state, is_accepted(cell.get())) == ("failed", False)
    accept(org, finding("test-failed"), days=5)
    assert cell.get().accepted_until == finding("test-failed").accepted_until


def test_a_cause_that_is_no_key_chooses_nothing(deployment, org, as_user):
    assert "Tick from 1" in as_user(org.owner).post("/findings/", {"do": "assign", "chosen": "a\0"}).text


def test_enter_in_the_date_asks_to_accept_and_reassigns_nothing(register, org, as_user):
    register(FAILS_OPEN)
    for url in ("/findings/", f"/findings/causes/{finding().key}/", finding().get_absolute_url()):
        form = as_user(org.owner).get(url).text.partition('name="ends_at"')[0].rpartition("<form")[2]
        assert re.search(r"<button[^>]*>", form)[0] == '<button name="do" value="request" hidden>'


@pytest.mark.parametrize(
    ("subject", "cell"),
    [
        ("scope-creep", "?open=scope-creep#scope-creep"),
        ("os-sandbox", "?open=isolation#isolation"),
        ("sandbox-vs-symlink", "compositions/?open=sandbox-vs-symlink#sandbox-vs-symlink"),
    ],
)
def test_a_finding_about_a_cell_leads_to_that_cell(deployment, record, org, as_user, subject, cell):
    if subject != "scope-creep":
        record(deployment, subject, "failed")
    browser, home = as_user(org.owner), deployment.get_absolute_url()
    link = f"{home}cells/{subject}/"
    # An unanswered category is a question, which has no page of its own.
    own = [] if subject == "scope-creep" else [Finding.objects.get(subject=subject).get_absolute_url()]
    for page in (*own, f"{home}findings/"):
        assert f'href="{link}"' in browser.get(page).text
    assert browser.get(link).url == home + cell
    assert as_user(org.outsider).get(link).status_code == 404


def test_the_list_shows_what_is_asked_beside_the_buttons_that_decide(register, org, as_user):
    for slug in "ab":
        register(FAILS_OPEN, slug=slug)
    rows = list(Finding.objects.filter(rule="sandbox-fails-open"))
    request_acceptances(findings=rows, reason="<b>Until the move.", ends_at=timezone.now() + DAY, by=org.owner)
    queue, every = (as_user(org.security).get(f"/findings/?status={status}").text for status in ("requested", ""))
    assert re.search(r"owner asks to accept 2 of them until \d+ \w+ \d{4}: &lt;b&gt;Until the move", queue)
    assert ('value="approve"' in queue, 'value="approve"' in every) == (True, False)


def test_an_acceptance_outlasts_a_push_of_the_file_under_its_usual_path(register, org):
    settings = {"permissions": {"defaultMode": "default", "allow": ["Bash(python3 *)"]}}
    files = [SourceFile("settings.json", json.dumps(settings))]
    register_deployment(team=org.team, slug="checkout", files=files, details={}, by=org.owner)
    accept(org, finding("allow-runs-anything"))
    register(settings)
    row = finding("allow-runs-anything")
    assert (row.status, row.file) == ("accepted", ".claude/settings.json")


def test_a_failure_restarts_no_clock(register, record, clock):
    deployment = register(tier="critical")
    clock.shift(91 * DAY)
    record(deployment, result="failed")
    gap, failure = Finding.objects.get(rule="baseline-gap", subject="isolation"), finding("test-failed")
    assert (gap.became, failure.status) == (failure.key, "overdue")


def test_a_gap_that_becomes_a_question_is_not_fixed_and_keeps_its_age(register, clock, org, as_user):
    on_host = Boundary(sandbox={"enabled": False, "runs_in": "host"})
    deployment = register(None, answers=on_host, tier="high")
    row = deployment.findings.get(subject="isolation")
    clock.shift(40 * DAY)
    since = timezone.now()
    register(None, answers=Boundary())
    assert deployment.findings.get(subject="isolation").became == "question"
    assert "This is not fixed" in as_user(org.owner).get(row.get_absolute_url()).text
    assert not [one for one in deployment.audits.first().changes if one["kind"] == "finding"]
    assert "closed" not in repr(summary_sections(Deployment.objects.all(), since, timezone.now()))

    register(None, answers=on_host)
    again = deployment.findings.get(subject="isolation")
    assert (again.status, again.opened_at, again.became) == ("overdue", row.opened_at, "")


def test_a_finding_that_becomes_a_note_is_not_fixed(register, org, as_user, monkeypatch):
    rules = {"allow": ["Write(docs/**)"]}
    with monkeypatch.context() as earlier:
        earlier.setattr("audits.core.assessment.engine.notes_among", lambda *given: [])
        register({"permissions": rules})
    deployment = register({"permissions": rules | {"ask": ["Bash(make *)"]}})
    row = finding("rule-never-matches")
    assert (row.status, row.became) == ("closed", "note")
    assert "This is not fixed" in as_user(org.owner).get(row.get_absolute_url()).text
    assert f'id="{row.key}"' in as_user(org.owner).get(f"{deployment.get_absolute_url()}findings/").text


def test_a_gap_with_a_request_is_not_merged(register, record, org):
    deployment = register(tier="critical")
    gap = deployment.findings.get(rule="baseline-gap", subject="isolation")
    [asked] = request_acceptances(findings=[gap], reason="For now.", ends_at=timezone.now() + DAY, by=org.owner)
    record(deployment, result="failed")
    assert deployment.findings.open().filter(acceptances=asked, acceptances__status="requested").exists()


def test_what_was_typed_is_not_lost_to_another_button(register, org, as_user):
    register(FAILS_OPEN)
    browser, url = as_user(org.owner), finding().get_absolute_url()
    assign = {"do": "assign", "assignee": org.teammate.pk, "text": "Yours now."}
    for refused in ({"reason": "Half written."}, {"assignee": org.outsider.pk}):
        page = browser.post(url, assign | refused).text
        assert ("Nothing was changed" in page, "Yours now.</textarea>" in page) == (True, True)
    browser.post(url, assign)
    assert (finding().assignee, finding().comments.get().text) == (org.teammate, "Yours now.")


def test_a_requester_is_not_offered_their_own_approval(register, org, as_user):
    register(FAILS_OPEN)
    request_acceptances(findings=[finding()], reason="For now.", ends_at=timezone.now() + DAY, by=org.security)
    own, others = (as_user(user).get(finding().get_absolute_url()).text for user in (org.security, org.admin))
    assert ['value="approve"' in page for page in (own, others)] == [False, True]
    assert ["another reviewer must decide" in page for page in (own, others)] == [True, False]


def test_a_reopened_finding_says_when_it_was_first_seen(register, org, as_user):
    client = as_user(org.owner)
    register(FAILS_OPEN)
    assert "First seen" not in client.get(finding().get_absolute_url()).text
    register({"sandbox": STRICT_SANDBOX})
    register(FAILS_OPEN)
    assert "First seen" in client.get(finding().get_absolute_url()).text


def test_a_deployments_header_counts_its_grave_findings(register, org, as_user):
    client, url = as_user(org.owner), register(FAILS_OPEN).get_absolute_url()
    assert "high finding" not in client.get(url).text
    register({"sandbox": STRICT_SANDBOX | {"excludedCommands": ["make"]}})
    assert ">1 high finding<" in client.get(url).text
