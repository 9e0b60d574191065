import pytest

from audits import policy
from audits.actions.auditing import Cause, take_audit
from audits.models import Trigger
from audits.queries import policy_faults

OPEN = {"permissions": {"allow": ["Bash(python:*)"], "deny": ["Bash(curl:*)"]}}


@pytest.fixture
def analysed(monkeypatch):
    """The boundaries whose policies have been analysed."""
    boundaries, analyse = [], policy.policy_faults
    monkeypatch.setattr(policy, "policy_faults", lambda boundary: boundaries.append(boundary) or analyse(boundary))
    return boundaries


def audit_again(deployment, org):
    deployment.refresh_from_db()
    return take_audit(deployment, Cause(Trigger.DETAILS, "again", "Again"), by=org.security)


def faults(deployment):
    return list(deployment.findings.open().filter(rule="deny-has-equivalent").values("key", "message", "fix", "line"))


def test_an_unchanged_policy_is_analysed_once_and_keeps_its_findings(org, register, analysed):
    deployment = register(OPEN)
    before = faults(deployment)
    assert audit_again(deployment, org).changes == []
    assert (len(analysed), faults(deployment)) == (1, before)
    assert before


def test_a_changed_policy_is_analysed_anew(register):
    assert faults(register(OPEN))
    assert not faults(register({"permissions": {"deny": ["Bash(curl:*)"]}}))


def test_an_upgrade_of_the_analysis_replaces_what_was_kept(org, register, monkeypatch):
    deployment = register(OPEN)
    monkeypatch.setattr(policy_faults, "_analysis_digest", lambda: "a later release")
    monkeypatch.setattr(policy, "policy_faults", lambda _: [])
    audit_again(deployment, org)
    assert not faults(deployment)
