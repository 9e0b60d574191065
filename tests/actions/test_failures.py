"""Stored verdicts follow grave findings and failed tests."""

from datetime import timedelta

import pytest
from django.utils import timezone

from audits.actions.acceptances import decide_acceptances, request_acceptances
from audits.actions.baselines import save_baseline
from audits.actions.evaluations import evaluate
from audits.core.catalog import load_catalog
from audits.models import Deployment
from audits.queries.baselines import all_baselines, effect_of
from audits.queries.deployments import Selection
from audits.queries.overview import headline
from tests.support.organization import STRICT_SANDBOX, claude_files

ASKS = {"permissions": {"defaultMode": "default"}}
LEAKY = ASKS | {"sandbox": STRICT_SANDBOX | {"excludedCommands": ["make"]}}


@pytest.fixture
def low(register, org):
    return lambda settings: register(settings, tier="low", by=org.security)


def verdict():
    return Deployment.objects.get().current_verdict


def test_the_verdict_and_the_totals_lapse_with_an_acceptance_and_no_sweep(low, org, clock, as_user):
    findings = list(low(LEAKY).findings.filter(severity="high"))
    assert verdict() == "falls_short"
    asked = request_acceptances(
        findings=findings, reason="For now.", ends_at=timezone.now() + timedelta(days=5), by=org.owner
    )
    decide_acceptances(acceptances=asked, approve=True, by=org.security)
    assert (verdict(), headline(org.security, Selection()).meets) == ("meets", 1)
    assert effect_of(all_baselines()["default-low"], load_catalog()).changed == 0
    assert "It meets its baseline until" in as_user(org.owner).get(Deployment.objects.get().get_absolute_url()).text
    clock.shift(timedelta(days=6))
    assert (verdict(), headline(org.security, Selection()).meets) == ("falls_short", 0)
    assert effect_of(all_baselines()["default-low"], load_catalog()).changed == 0


def test_a_customised_baseline_is_held_to_the_same(low, org):
    edited = all_baselines()["default-low"].model_copy(
        update={"categories": {"access-control": "partial"}, "name": "Ours"}
    )
    save_baseline(baseline=edited, by=org.security)
    judgement = low(LEAKY).posture.assessment.judgement
    assert (judgement.baseline_version, judgement.verdict) == (2, "falls_short")


def test_an_evaluation_with_a_high_finding_falls_short(org):
    made, _ = evaluate(baseline=all_baselines()["default-low"], files=claude_files(LEAKY), by=org.procurement)
    assert made.judgement.verdict == "falls_short"
    assert made.judgement.reasons == ["A high finding is open and not accepted: “Sandbox has a way out”."]


def test_only_a_reviewer_closes_a_failure_and_only_once_its_control_is_gone(low, record, org, as_user, api):
    sandboxed = ASKS | {"sandbox": STRICT_SANDBOX}
    deployment = low(sandboxed)
    record(deployment, result="failed")
    finding = deployment.findings.get(rule="test-failed")
    page, closure = finding.get_absolute_url(), f"/api/v1/findings/{finding.pk}/closure/"
    reviewer, said = as_user(org.security), {"do": "close", "why_closed": "It runs in a VM."}
    assert "Close the failure" not in reviewer.get(page).text
    assert "known to be removed" in reviewer.post(page, said).text

    low(ASKS | {"sandbox": {"enabled": False}})
    as_user(org.owner).post(page, said)
    assert api(org.security).put(closure, {"reason": "..."}).status_code == 400
    assert (verdict(), deployment.findings.get(rule="test-failed").closed_at) == ("falls_short", None)
    assert "Close the failure" in reviewer.get(page).text
    assert "It runs in a VM." in reviewer.post(page, said, follow=True).text
    assert verdict() == "meets"
    assert api(org.security).put(closure, {"reason": "Again."}).json()["status"] == "closed"

    low(sandboxed)
    assert verdict() == "falls_short"
