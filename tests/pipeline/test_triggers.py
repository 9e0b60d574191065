from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from audits.actions import crosswalk, organization, reviews
from audits.actions.deployments import register_deployment
from audits.models import Audit, AuditRequest, Deployment, Posture
from audits.pipeline import auditing, queue
from audits.pipeline.sweeping import sweep
from audits.queries.audits import queue_status, trend
from audits.queries.deployments import Selection
from tests.support.organization import SANDBOX_AND_DENYLIST, claude_files, run_the_tasks, state

DAY = timedelta(days=1)


def triggers(deployment):
    return list(deployment.audits.order_by("pk").values_list("trigger", flat=True))


def changed(audit):
    return {change["subject"] or change["kind"]: (change["before"], change["after"]) for change in audit.changes}


def override(org):
    crosswalk.override_cell(kind="os-sandbox", category="isolation", strength="none", reason="No.", by=org.security)


def test_each_revision_is_audited_once_with_what_changed(register):
    register()
    register()
    deployment = register({})
    run_the_tasks()
    assert triggers(deployment) == ["revision", "revision"]
    assert changed(deployment.audits.first())["isolation"] == ("declared", "uncovered")
    assert deployment.audits.last().assessment.coverage["isolation"].state == "declared"
    with pytest.raises(TypeError, match="cannot be changed"):
        deployment.audits.first().save()


def test_expired_evidence_is_audited_once(deployment, record, clock):
    record(deployment, expires_at=timezone.now() + DAY)
    clock.shift(2 * DAY)
    sweep()
    run_the_tasks()
    run_the_tasks()
    assert triggers(deployment) == ["revision", "evidence", "expiry"]
    assert changed(deployment.audits.first()) == {"isolation": ("verified", "stale")}


def test_a_request_that_is_delivered_again_gives_no_second_audit(deployment, org):
    audit = reviews.ask_for_audit(deployment=deployment, by=org.owner)
    queue.enqueue([(deployment.pk, auditing.Cause(audit.trigger, audit.cause, ""))], by=org.owner)
    run_the_tasks()
    assert (triggers(deployment), AuditRequest.objects.count()) == (["revision", "request"], 0)


def test_a_shared_control_gives_one_audit_where_it_reaches(register, org):
    ours, theirs = register(), register(team=org.other_team)
    organization.save_shared_control(kind="egress-proxy", name="Proxy", teams=[org.team], by=org.security)
    run_the_tasks()
    assert (triggers(ours), triggers(theirs)) == (["revision", "inherited"], ["revision"])


def test_an_upgrade_of_the_catalog_or_a_baseline_is_audited(deployment):
    Posture.objects.update(catalog_stamp="of an earlier release")
    run_the_tasks()
    run_the_tasks()
    assert triggers(deployment) == ["revision", "catalog"]


def test_a_wide_change_waits_for_the_workers_and_pages_say_so(register, org, as_user, monkeypatch):
    monkeypatch.setattr(queue, "AT_ONCE", 1)
    first, second = register(slug="a"), register(slug="b")
    override(org)
    assert "2 deployments are waiting" in as_user(org.owner).get("/").text
    assert "waiting" not in as_user(org.outsider).get("/").text
    # Opening one does its part first.
    assert (
        as_user(org.owner).get(first.get_absolute_url()).context["assessment"].coverage["isolation"].state
        == "uncovered"
    )
    run_the_tasks()
    assert [triggers(one) for one in (first, second)] == [["revision", "catalog"]] * 2


def test_one_bad_row_is_set_aside_and_tried_again(register, org, monkeypatch, clock):
    monkeypatch.setattr(queue, "AT_ONCE", 0)
    bad, good = register(slug="bad"), register(slug="good")
    whole = bad.current_revision().boundary_json
    bad.revisions.update(boundary_json="{")
    override(org)
    run_the_tasks()
    assert (state(good, "isolation"), queue_status(org.security).stuck) == ("uncovered", 1)
    bad.revisions.update(boundary_json=whole)
    clock.shift(timedelta(minutes=5))
    run_the_tasks()
    assert triggers(bad) == ["revision", "catalog"]


def test_silence_raises_a_finding_only_after_a_habit_and_a_push_closes_it(org, clock):
    def push(slug):
        return register_deployment(
            team=org.team, slug=slug, files=claude_files(SANDBOX_AND_DENYLIST), pushed=True, by=org.owner
        )

    def silent():
        return [one.slug for one in Deployment.objects.all() if one.findings.open().filter(rule="deployment-silent")]

    for slug in ("habit", "habit", "once"):
        push(slug)
    clock.shift(13 * DAY)
    run_the_tasks()
    assert silent() == []
    clock.shift(2 * DAY)
    run_the_tasks()
    run_the_tasks()
    assert silent() == ["habit"]
    assert triggers(push("habit").deployment) == ["revision", "silence", "silence"]
    assert silent() == []


def test_pages_warn_when_the_sweep_is_late(org, deployment, as_user, clock):
    run_the_tasks()
    assert "not running" not in as_user(org.owner).get("/").text
    clock.shift(timedelta(minutes=10))
    assert "The scheduler last looked for due work 10\xa0minutes ago" in as_user(org.owner).get("/").text


def test_a_deployment_is_seen_as_it_stood_even_where_no_sweep_ran(register, record, org, as_user, clock):
    start = timezone.now()
    deployment = register()
    record(deployment, expires_at=start + 5 * DAY)
    clock.shift(10 * DAY)
    register({})

    def on(days):
        return as_user(org.owner).get(f"{deployment.get_absolute_url()}audits/?date={(start + days * DAY).date()}")

    assert [on(days).context["assessment"].coverage["isolation"].state for days in (1, 7, 11)] == [
        "verified",
        "stale",
        "uncovered",
    ]
    assert "not registered yet" in on(-1).text


def test_the_trend_follows_the_audits_and_is_scoped(register, record, org, clock):
    deployment = register(tier="low")
    register(team=org.other_team, tier="low")
    clock.shift(DAY)
    record(deployment, "sandbox-vs-denylist-bypass")
    register(None, tier="critical")
    clock.shift(DAY)
    register(None, lifecycle="retired", by=org.security)
    points = [(one["meeting"], one["falling_short"], one["passed"]) for _, one in trend(org.owner, Selection())]
    assert points == [(1, 0, 0), (0, 1, 1), (0, 0, 0)]
    assert trend(org.security, Selection())[-1][1]["meeting"] == 1
    assert Audit.objects.filter(trigger="details").count() == 2


def test_an_override_does_not_claim_audits_that_are_still_waiting(deployment, org, as_user):
    cell = {"category": "isolation", "strength": "none", "reason": "No."}
    page = as_user(org.security).post(reverse("kind", args=["os-sandbox"]), cell, follow=True)
    assert "Each deployment shows the change once it has been re-audited." in page.text
