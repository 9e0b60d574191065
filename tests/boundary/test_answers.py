import pytest

from audits.boundary import Boundary, Origin
from audits.boundary.answers import apply_answers, attribute, overlay
from audits.boundary.facts import conflict_in_words
from tests.support.assessing import claude

SERVERS = {".mcp.json": {"mcpServers": {"a": {"command": "npx", "args": ["a-mcp"], "env": {"A_TOKEN": "${A_TOKEN}"}}}}}


def said(who="someone", **facts):
    return attribute(Boundary(**facts), Origin(kind="person", detail=who))


def test_a_person_replaces_an_assumption_with_no_conflict():
    joined = apply_answers(claude({}), said(sandbox={"runs_in": "vm"}))
    assert (joined.sandbox.runs_in, str(joined.origin("sandbox.runs_in")), joined.conflicts) == (
        "vm",
        "said by someone",
        [],
    )


def test_a_person_overrules_a_default_and_the_conflict_is_kept():
    joined = apply_answers(claude({}), said(sandbox={"enabled": True}))
    assert joined.sandbox.enabled is True
    assert [conflict.counted for conflict in joined.conflicts] == ["person"]


def test_a_claim_cannot_close_a_hole_that_a_file_shows():
    joined = apply_answers(claude({"sandbox": {"enabled": False}}), said(sandbox={"enabled": True}))
    assert joined.sandbox.enabled is False
    assert "the files give “No” (.claude/settings.json:3)" in conflict_in_words(joined.conflicts[0])


def test_a_person_can_open_a_hole_that_no_file_shows():
    joined = apply_answers(
        claude({"permissions": {"defaultMode": "default"}}), said(approval_gates={"commands": "none"})
    )
    assert joined.approval_gates.commands == "none"


def test_a_person_describes_an_entry_that_a_file_names():
    joined = apply_answers(claude({}, SERVERS), said(credentials={"available": [{"name": "A_TOKEN", "scoped": True}]}))
    [credential] = joined.credentials.available
    assert (credential.scoped, credential.delivery) == (True, "environment")


def test_a_person_cannot_unsay_an_entry_or_its_fault():
    read = claude({}, SERVERS)
    for answer in ([], [{"name": "a", "pinned": True}]):
        joined = apply_answers(read, said(tool_servers=answer))
        assert joined.tool_servers == read.tool_servers
        assert "The files count." in conflict_in_words(joined.conflicts[0])


def test_an_unchanged_answer_stays_with_whoever_first_gave_it():
    earlier = said("first", sandbox={"runs_in": "vm", "disposable": True})
    later = attribute(
        Boundary(sandbox={"runs_in": "vm", "disposable": False}),
        Origin(kind="person", detail="second"),
        earlier=earlier,
    )
    assert [later.origin(f"sandbox.{name}").detail for name in ("runs_in", "disposable")] == ["first", "second"]


def test_a_deployments_answer_replaces_the_organizations_and_lists_join():
    general = said(egress={"perimeter": "filtered"}, static_checks=[{"name": "A"}])
    joined = overlay(general, said(egress={"perimeter": "open"}, static_checks=[{"name": "B"}]))
    assert (joined.egress.perimeter, [check.name for check in joined.static_checks]) == ("open", ["A", "B"])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("none", ""), ("No.", ""), ("not yet", ""), ("", ""), ("TBD", None), ("n/a", None), (" ", None), ("Nightly",) * 2],
)
def test_a_word_for_none_or_for_unknown_names_no_control(typed, meant):
    joined = apply_answers(claude({}), said(assurances={"escape_tests": typed}))
    assert joined.value("assurances.escape_tests") == meant


def test_a_word_for_unknown_leaves_the_organizations_answer():
    joined = overlay(said(assurances={"threat_model": "Ours"}), said(assurances={"threat_model": "don't know"}))
    assert joined.assurances.threat_model == "Ours"


@pytest.mark.parametrize(("typed", "meant"), [(["None"], []), (["TBD"], None), (["~/.aws"], ["~/.aws"])])
def test_such_a_word_alone_in_a_list_is_no_entry(typed, meant):
    assert apply_answers(Boundary(), said(credentials={"hidden": typed})).value("credentials.hidden") == meant
