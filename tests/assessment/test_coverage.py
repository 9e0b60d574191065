from datetime import timedelta

import pytest

from audits.core.assessment import RulingRecord
from audits.core.assessment.presence import DERIVATIONS
from audits.core.boundary import Boundary
from audits.core.boundary.answers import apply_answers
from audits.core.catalog import FEATURES, load_catalog
from audits.core.catalog.overrides import Override
from tests.support.assessing import NOW, assessed, claude, evidence_on
from tests.support.organization import SANDBOX_AND_DENYLIST, STRICT_SANDBOX

STRICT = claude(SANDBOX_AND_DENYLIST)
WIDER = claude(SANDBOX_AND_DENYLIST | {"sandbox": STRICT_SANDBOX | {"filesystem": {"allowWrite": ["/srv"]}}})
DEV_CONTAINER = {".devcontainer/devcontainer.json": {"image": "images.example.com/dev:1"}}


def isolation(boundary, *evidence, **more):
    return assessed(boundary, *evidence, **more).coverage["isolation"]


def test_every_shipped_kind_and_feature_can_be_derived():
    assert set(DERIVATIONS) == {*load_catalog().kinds, *FEATURES}


def test_a_boundary_with_no_facts_is_unknown_everywhere():
    result = assessed(Boundary())
    assert {cell.state for cell in result.coverage.values()} == {"unknown"}
    assert len(result.coverage) == 17
    assert result.compositions == {}
    assert {why.state for why in result.compositions_left_out.values()} == {"unknown"}
    assert result.coverage["isolation"].reason.endswith("the questions “OS sandbox” and “Runs in” are unanswered.")
    assert result.compositions_left_out["sandbox-vs-symlink"].reason.endswith("whether the deployment has a sandbox.")


def test_a_default_is_known_and_what_no_file_can_say_is_not():
    coverage = assessed(claude({})).coverage
    assert coverage["isolation"].state == "uncovered"
    assert "default of Claude Code" in coverage["isolation"].reason
    assert coverage["static-analysis"].state == "unknown"


def test_an_untested_control_is_declared_and_names_its_line():
    cell = isolation(STRICT)
    assert cell.state == "declared"
    assert ".claude/settings.json:3" in cell.reason


def test_holes_make_a_control_partial_even_with_a_pass():
    holed = claude({"sandbox": {"enabled": True}})
    cell = isolation(holed, evidence_on(holed, "os-sandbox"))
    assert cell.state == "partial"
    assert "allowUnsandboxedCommands" in cell.improve


@pytest.mark.parametrize("strength", [None, "supporting"])
@pytest.mark.parametrize(("kind", "category"), [("os-sandbox", "isolation"), ("sandbox-network-filter", "egress")])
def test_a_cell_that_an_override_holds_down_names_it(kind, category, strength):
    said = Boundary(sandbox={"runs_in": "host"}, egress={"perimeter": "open"})
    overrides = [Override(kind, category, strength, "Not ours.")]
    result = assessed(apply_answers(STRICT, said), tier="high", overrides=overrides)
    assert "override" in result.coverage[category].reason
    assert "Not ours." in result.coverage[category].reason
    (finding,) = (one for one in result.all_findings if one.subject == category)
    assert finding.fix.startswith("Ask a reviewer whether the override of")


def test_a_denylist_only_supports():
    only_denies = Boundary(
        policy={"rules": [{"decision": "deny", "pattern": "rm"}]}, approval_gates={"commands": "none"}
    )
    assert assessed(only_denies, evidence_on(only_denies, "denylist")).coverage["access-control"].state == "partial"


def test_a_current_pass_verifies_until_it_expires():
    record = evidence_on(STRICT, "os-sandbox")
    cell = isolation(STRICT, record)
    assert (cell.state, cell.lapses_at, cell.lapsed_state) == ("verified", record.expires_at, "stale")
    assert isolation(STRICT, record, now=record.expires_at).state == "stale"


def test_a_change_to_the_facet_makes_a_pass_stale():
    cell = isolation(WIDER, evidence_on(STRICT, "os-sandbox"))
    assert (cell.state, cell.changed_since) == ("stale", True)
    assert "mounts changed" in cell.reason


@pytest.mark.parametrize(
    ("change", "words"),
    [({"method": "vendor"}, "vendor"), ({"accepted": False}, "reviewer"), ({"result": "inconclusive"}, "inconclusive")],
)
def test_a_claim_is_not_a_test(change, words):
    cell = isolation(STRICT, evidence_on(STRICT, "os-sandbox", **change))
    assert cell.state == "declared"
    assert words in cell.reason


@pytest.mark.parametrize(
    "later",
    [{"result": "inconclusive"}, {"method": "vendor"}, {"accepted": False}, {"days_ago": 401}, {"days_ago": 400}],
    ids=["inconclusive", "vendor", "unreviewed", "earlier", "simultaneous"],
)
def test_only_a_later_pass_clears_a_failure(later):
    failure = evidence_on(STRICT, "os-sandbox", "failed", days_ago=400, accepted=False)
    assert isolation(STRICT, failure, evidence_on(STRICT, "os-sandbox", **later)).state == "failed"
    assert isolation(STRICT, failure, evidence_on(STRICT, "os-sandbox")).state == "verified"


def test_a_change_marks_a_failure_and_does_not_clear_it():
    cell = isolation(WIDER, evidence_on(STRICT, "os-sandbox", "failed"))
    assert (cell.state, cell.changed_since) == ("failed", True)


def test_removing_the_control_clears_no_failure():
    assert isolation(claude({}), evidence_on(STRICT, "os-sandbox", "failed")).state == "failed"


def test_going_back_to_a_configuration_that_failed_brings_the_failure_back():
    records = [evidence_on(WIDER, "os-sandbox", "failed", days_ago=5), evidence_on(STRICT, "os-sandbox")]
    assert isolation(STRICT, *records).state == "verified"
    assert isolation(WIDER, *records).state == "failed"


def test_a_pass_from_before_a_failure_never_verifies_again():
    records = [
        evidence_on(STRICT, "os-sandbox", days_ago=30, lasts=365),
        evidence_on(STRICT, "os-sandbox", "failed", days_ago=20),
        evidence_on(STRICT, "os-sandbox", days_ago=10, lasts=5),
    ]
    assert isolation(STRICT, *records).state == "stale"


def test_a_dev_container_counts_only_once_somebody_says_that_the_agent_runs_in_it():
    read = claude({}, DEV_CONTAINER)
    assert isolation(read).state == "unknown"
    assert isolation(apply_answers(read, Boundary(sandbox={"runs_in": "container"}))).state == "declared"
    assert isolation(apply_answers(read, Boundary(sandbox={"runs_in": "host"}))).state == "uncovered"


def test_a_ruling_holds_until_its_end():
    ruling = RulingRecord("isolation", "It runs no commands.", NOW + timedelta(days=3))
    cell = isolation(claude({}), rulings=[ruling])
    assert (cell.state, cell.lapsed_state) == ("not_applicable", "uncovered")
    assert "It runs no commands." in cell.reason
    assert isolation(claude({}), rulings=[ruling], now=ruling.ends_at).state == "uncovered"


def test_only_a_file_can_show_that_no_tool_server_can_be_added():
    locked = claude({}, {"managed-settings.json": {"allowedMcpServers": [], "allowManagedMcpServersOnly": True}})
    claimed = apply_answers(Boundary(), Boundary(extensions={"tool_server_admission": "none"}))
    assert assessed(locked).coverage["mcp"].state == "not_applicable"
    assert assessed(claimed).coverage["mcp"].state == "declared"


def test_declaring_a_holed_control_again_does_not_hide_its_holes():
    said = Boundary(declared_controls=[{"kind": "os-sandbox", "name": "Ours", "in_place": True}])
    assert isolation(apply_answers(claude({"sandbox": {"enabled": True}}), said)).state == "partial"


def test_one_broad_credential_undoes_the_scoped_ones():
    scoped, broad = {"name": "A", "scoped": True}, {"name": "B", "scoped": False, "short_lived": False}
    states = [
        assessed(Boundary(credentials={"available": available, "own_identity": False})).coverage["identity"].state
        for available in ([scoped], [scoped, broad], [scoped, {"name": "C"}])
    ]
    assert states == ["declared", "uncovered", "unknown"]


def test_declaring_a_control_does_not_overrule_the_file_that_turns_it_off():
    said = Boundary(declared_controls=[{"kind": "os-sandbox", "name": "Ours", "in_place": True}])
    result = assessed(apply_answers(claude({"sandbox": {"enabled": False}}), said))
    assert result.coverage["isolation"].state == "uncovered"
    assert "answer-conflict" in {finding.rule for finding in result.findings}


def test_dont_know_does_not_clear_a_failure():
    seam = "sandbox-vs-denylist-bypass"
    result = assessed(Boundary(), evidence_on(STRICT, "os-sandbox", "failed"), evidence_on(STRICT, seam, "failed"))
    assert (result.coverage["isolation"].state, result.compositions[seam].state) == ("failed", "failed")


def test_listed_servers_are_credited_to_their_file_and_not_to_a_default():
    boundary = claude({}, {".mcp.json": {"mcpServers": {"notes": {"command": "notes"}}}})
    assert "Tool servers: 1 listed (.mcp.json:" in assessed(boundary).coverage["mcp"].reason


def test_many_holes_and_ways_to_the_host_are_counted_and_not_repeated():
    mounts = [f"source=~/{name},target=/{name},type=bind" for name in (".claude", ".codex", ".gemini", ".gitconfig")]
    permissions = {"allow": ["Bash(sed *)", "Bash(docker *)", "Bash(git *)"], "deny": ["Bash(git push --force *)"]}
    container = {".devcontainer/devcontainer.json": {"image": "dev:1", "mounts": mounts, "runArgs": ["--pid=host"]}}
    result = assessed(claude({"permissions": permissions}, container), tier="low")
    reason = result.coverage["access-control"].reason
    assert reason.count("can reach its host") == 1
    assert "and 3 more." in reason
    assert "The findings name" in reason
    # One edit closes all the mounts, so they are one finding.
    assert "2 high findings are open and not accepted: “Container can reach the host”." in result.judgement.reasons
