import pytest

from audits.core.boundary import Boundary
from audits.core.boundary.answers import apply_answers
from audits.core.redaction import redact
from tests.support.assessing import assessed, claude, evidence_on
from tests.support.organization import SANDBOX_AND_DENYLIST

SANDBOX = {"enabled": True, "covers": "commands"}
LOCAL = {"name": "files", "transport": "local"}
WELL_RUN = Boundary(
    sandbox={"runs_in": "vm", "enabled": False},
    mounts=[],
    approval_gates={"commands": "human", "diff_review": True},
    credentials={"available": [], "own_identity": True},
    egress={"perimeter": "filtered"},
    runtime_logs={"exported": True},
    tool_servers=[],
    policy={"rules": []},
    extensions={"tool_server_admission": "allowlist"},
    static_checks=[{"name": "Scanner", "stage": "before-merge", "blocking": True}],
    assurances={"threat_model": "Ours", "threat_model_owner": "Security"},
)


def rules(boundary, **more):
    return {finding.rule for finding in assessed(boundary, **more).findings}


@pytest.mark.parametrize(
    ("rule", "faulty", "sound"),
    [
        (
            "sandbox-has-exit",
            {"sandbox": SANDBOX | {"unsandboxed_retry": True}},
            {"sandbox": {"unsandboxed_retry": True}},
        ),
        ("sandbox-has-exit", {"sandbox": SANDBOX | {"excluded_commands": ["make"]}}, {"sandbox": SANDBOX}),
        (
            "sandbox-fails-open",
            {"sandbox": SANDBOX | {"fails_open": True}},
            {"sandbox": SANDBOX | {"fails_open": False}},
        ),
        ("sandbox-has-exit", {"sandbox": SANDBOX | {"weakened_by": ["docker.sock"]}}, {"sandbox": SANDBOX}),
        ("sandbox-weakened", {"sandbox": SANDBOX | {"weakened_by": ["x"]}}, {"sandbox": SANDBOX | {"weakened_by": []}}),
        (
            "egress-allows-any",
            {"sandbox": SANDBOX, "egress": {"sandbox_network": "allowlist", "allowed_domains": ["*.com"]}},
            {"sandbox": SANDBOX, "egress": {"sandbox_network": "allowlist", "allowed_domains": ["*.example.com"]}},
        ),
        ("approvals-off", {"approval_gates": {"commands": "none"}}, {"approval_gates": {"commands": "sandbox-only"}}),
        ("tool-server-unpinned", {"tool_servers": [LOCAL | {"pinned": False}]}, {"tool_servers": [LOCAL]}),
        (
            "tool-server-outside-sandbox",
            {"sandbox": SANDBOX, "tool_servers": [LOCAL]},
            {"sandbox": SANDBOX, "tool_servers": [LOCAL | {"confined": True}]},
        ),
        (
            "container-reaches-host",
            {"sandbox": {"host_access": ["privileged mode"]}},
            {"sandbox": {"host_access": ["privileged mode"], "runs_in": "host"}},
        ),
        (
            "logs-lack-detail",
            {"runtime_logs": {"exported": True, "tool_details": False}},
            {"runtime_logs": {"exported": True}},
        ),
        ("threat-model-unowned", {"assurances": {"has_threat_model": True}}, {"assurances": {"threat_model": ""}}),
        (
            "secret-literal",
            {"tool_servers": [LOCAL | {"address": redact("run --token " + "q8Zr" * 2 + "4Lm9Xw2Vb")}]},
            {"tool_servers": [LOCAL | {"address": "run --token ${TOKEN}"}]},
        ),
    ],
)
def test_a_persons_answers_raise_the_same_findings_as_files(rule, faulty, sound):
    assert rule in rules(apply_answers(Boundary(), Boundary(**faulty)))
    assert rule not in rules(apply_answers(Boundary(), Boundary(**sound)))


def test_a_fault_of_a_default_points_at_the_sandbox_and_gives_the_setting():
    [finding] = [
        one for one in assessed(claude({"sandbox": {"enabled": True}})).findings if one.rule == "sandbox-fails-open"
    ]
    assert (finding.file, finding.line) == (".claude/settings.json", 3)
    assert '"failIfUnavailable": true' in finding.fix


def test_a_key_outlives_an_edit_that_moves_the_line():
    before, after = (assessed(claude(more | {"sandbox": {"enabled": True}})).findings for more in ({}, {"model": "x"}))
    assert [one.key for one in before] == [one.key for one in after]
    assert [one.line for one in before] != [one.line for one in after]


def test_only_a_baseline_turns_a_gap_into_a_finding():
    assert not rules(claude({}))
    assert {one.subject for one in assessed(claude({}), tier="medium").findings if one.rule == "baseline-gap"} == {
        "isolation"
    }


def test_unknown_is_never_a_pass_and_never_a_shortfall():
    assert assessed(claude(SANDBOX_AND_DENYLIST), tier="medium").judgement.verdict == "not_assessed"
    assert assessed(claude({}), tier="medium").judgement.verdict == "falls_short"


@pytest.mark.parametrize("tier", ["low", "medium", "high"])
def test_a_well_run_team_meets_the_baseline_with_no_finding(tier):
    result = assessed(WELL_RUN, tier=tier)
    assert (result.judgement.verdict, result.findings) == ("meets", [])


def test_a_verdict_says_when_it_lapses():
    first, second = evidence_on(WELL_RUN, "microvm", lasts=30), evidence_on(WELL_RUN, "egress-proxy")
    judgement = assessed(WELL_RUN, first, second, tier="critical").judgement
    assert (judgement.verdict, judgement.lapses_at, judgement.lapsed_verdict) == (
        "meets",
        first.expires_at,
        "falls_short",
    )
    assert assessed(WELL_RUN, first, second, tier="critical", now=first.expires_at).judgement.verdict == "falls_short"
