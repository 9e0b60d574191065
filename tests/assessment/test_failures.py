"""What a failed test outlasts, and what it leaves open."""

import pytest

from audits.core.assessment.changes import changes_between
from audits.core.assessment.findings import finding_weights
from audits.core.boundary import Boundary
from audits.core.boundary.answers import apply_answers
from audits.core.catalog import load_catalog
from tests.support.assessing import assessed, claude, evidence_on
from tests.support.organization import SANDBOX_AND_DENYLIST, STRICT_SANDBOX

STRICT = claude(SANDBOX_AND_DENYLIST)
NO_SANDBOX = {"sandbox": {"enabled": False}}


def failures(result):
    return {one.subject: one.message for one in result.findings if one.rule == "test-failed"}


@pytest.mark.parametrize(
    ("subject", "answers"),
    [
        ("os-sandbox", NO_SANDBOX),
        ("sandbox-vs-file-tools", NO_SANDBOX),
        ("denylist+os-sandbox", NO_SANDBOX),
        ("sandbox-vs-file-tools", {"sandbox": {"covers": "process"}}),
        ("approval-gate", {"approval_gates": {"commands": "none"}}),
    ],
)
def test_an_answer_that_the_files_contradict_clears_no_failure(subject, answers):
    answered = apply_answers(STRICT, Boundary(**answers))
    assert "the files still show it" in failures(assessed(answered, evidence_on(STRICT, subject, "failed")))[subject]


@pytest.mark.parametrize("name", ["files", "another"])
def test_nor_does_an_answer_about_an_entry_of_a_list(name):
    confined = {"command": "docker", "args": ["run", "-i", "--rm", "files:1.0.0"]}
    read = claude({}, {".mcp.json": {"mcpServers": {"files": confined}}})
    answered = apply_answers(read, Boundary(tool_servers=[{"name": name, "transport": "local", "confined": False}]))
    assert failures(assessed(answered, evidence_on(read, "tool-server-confinement", "failed")))


def test_nor_does_an_entry_that_only_a_manifest_has():
    files = {".mcp.json": {"mcpServers": {"files": {"command": "docker", "args": ["run", "-i", "files:1.0.0"]}}}}
    manifest = {"boundary": {"tool_servers": [{"name": "another", "transport": "local", "confined": False}]}}
    claimed = claude({}, files | {"execmap.yaml": manifest})
    assert len(claimed.tool_servers) == 2
    assert failures(assessed(claimed, evidence_on(claude({}, files), "tool-server-confinement", "failed")))


def test_a_disputed_control_earns_nothing():
    result = assessed(apply_answers(STRICT, Boundary(**NO_SANDBOX)), evidence_on(STRICT, "os-sandbox"))
    assert (result.coverage["isolation"].state, failures(result)) == ("uncovered", {})


@pytest.mark.parametrize("subject", ["os-sandbox", "sandbox-vs-file-tools", "denylist+os-sandbox"])
def test_a_failure_outlasts_its_control_until_a_reviewer_closes_it(subject):
    failed, switched_off = evidence_on(STRICT, subject, "failed"), claude(NO_SANDBOX)
    result = assessed(switched_off, failed, tier="low")
    assert "switched off or gone" in failures(result)[subject]
    assert (assessed(switched_off, tier="low").judgement.verdict, result.judgement.verdict) == ("meets", "falls_short")
    assert not failures(assessed(switched_off, failed, closed_failures=[failed.id]))
    assert failures(assessed(STRICT, failed, closed_failures=[failed.id]))


def test_a_changed_answer_ends_no_failure():
    said, unsaid = (apply_answers(STRICT, Boundary(sandbox={"runs_in": place})) for place in ("vm", "host"))
    assert failures(assessed(unsaid, evidence_on(said, "microvm", "failed")))


def test_a_removed_control_supports_no_category():
    with_failure = assessed(claude(NO_SANDBOX), evidence_on(STRICT, "os-sandbox", "failed")).coverage
    without = assessed(claude(NO_SANDBOX)).coverage
    assert {cell.state for name, cell in with_failure.items() if cell != without[name]} == {"failed"}


@pytest.mark.parametrize("subject", ["os-sandbox", "sandbox-vs-denylist-bypass"])
def test_a_failure_closes_no_finding_and_adds_one_step(subject):
    leaky = claude(SANDBOX_AND_DENYLIST | {"sandbox": STRICT_SANDBOX | {"failIfUnavailable": False}})
    before = assessed(leaky, tier="critical")
    after = assessed(leaky, evidence_on(leaky, subject, "failed"), tier="critical")
    assert [one for one in changes_between(before, after, load_catalog()) if one.after is None] == []
    weights = finding_weights(after, "critical")
    about = [one for one in after.findings if one.subject in (subject, "isolation")]
    assert [one.rule for one in about if weights[one.key]] == ["test-failed"]


def test_a_failed_cell_is_as_grave_as_an_uncovered_one():
    results = (
        assessed(claude({}), tier="high"),
        assessed(STRICT, evidence_on(STRICT, "os-sandbox", "failed"), tier="high"),
    )
    assert [one.severity for result in results for one in result.all_findings if one.subject == "isolation"] == [
        "high"
    ] * 2
