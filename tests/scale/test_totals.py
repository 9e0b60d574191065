"""Whatever happens, and whether or not a sweep has run since, the totals equal a count from scratch.

For a longer search: TOTALS_EXAMPLES=200 pytest tests/scale/test_totals.py
"""

import os
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from audits.actions import acceptances, crosswalk, evidence, organization, rulings
from audits.actions.deployments import register_deployment
from audits.core.assessment import assess
from audits.core.assessment.subjects import subjects_of
from audits.models import Acceptance, CauseTotal, Contribution, DayTotal, Deployment, Finding, Total
from audits.pipeline import queue
from audits.pipeline.totals import check_totals
from audits.queries.assessing import assessment_inputs
from audits.queries.catalog import current_catalog
from audits.queries.deployments import Selection
from audits.queries.finding_groups import TotalledFindingGroups
from tests.scale.counting import check, check_causes
from tests.support.organization import (
    SANDBOX_AND_DENYLIST,
    STRICT_SANDBOX,
    claude_files,
    everything_stored,
    run_the_tasks,
)

CONFIGURATIONS = [SANDBOX_AND_DENYLIST, {}, {"sandbox": STRICT_SANDBOX | {"failIfUnavailable": False}}]
DETAILS = {
    "tier": st.sampled_from(["low", "high", "critical"]),
    "environment": st.sampled_from(["", "CI", "laptop"]),
    "lifecycle": st.sampled_from(["active", "proposed", "retired"]),
    "product": st.sampled_from(["", "Example Agent"]),
}
SELECTIONS = [
    Selection(),
    Selection(team="payments"),
    Selection(tier="high"),
    Selection(environment="CI"),
    Selection(agent="claude-code"),
    Selection(place="repository"),
    Selection(team="search", tier="critical", agent="claude-code"),
]
any_one = st.integers(0, 11)
days = st.sampled_from([1, 3, 10])


def one_of(rows, index):
    rows = list(rows)
    return rows[index % len(rows)]


class Fleet(RuleBasedStateMachine):
    def __init__(self, org):
        super().__init__()
        self.org, self.stack, self.checks = org, ExitStack(), 0
        self.stack.enter_context(transaction.atomic())
        self.stack.callback(transaction.set_rollback, True)
        self.clock = self.stack.enter_context(time_machine.travel(datetime(2030, 1, 1, 9, tzinfo=UTC)))

    def teardown(self):
        self.stack.close()

    def deployment(self, index):
        return one_of(Deployment.objects.order_by("pk"), index)

    @initialize()
    def start_with_things_that_will_run_out(self):
        for index, tier in enumerate(("high", "critical", "high")):
            self.upload(index, CONFIGURATIONS[2 * (index == 2)], {"tier": tier, "environment": "CI"})
        self.record_test(0, 0, "passed", 3, share=True)
        self.accept(0, 1)

    @rule(
        index=st.integers(0, 4),
        files=st.sampled_from(CONFIGURATIONS),
        details=st.fixed_dictionaries({}, optional=DETAILS),
    )
    def upload(self, index, files, details):
        team = (self.org.team, self.org.other_team)[index % 2]
        register_deployment(
            team=team, slug=f"d{index}", files=claude_files(files), details=details, by=self.org.security
        )

    @rule(index=any_one, details=st.one_of(st.fixed_dictionaries({name: values}) for name, values in DETAILS.items()))
    def change_a_detail(self, index, details):
        deployment = self.deployment(index)
        register_deployment(team=deployment.team, slug=deployment.slug, details=details, by=self.org.security)

    @rule(
        index=any_one,
        subject=st.integers(0, 30),
        result=st.sampled_from(["passed", "failed"]),
        days=days,
        share=st.booleans(),
    )
    def record_test(self, index, subject, result, days, share):
        deployment = self.deployment(index)
        subject_type, subject = one_of(subjects_of(deployment.current_revision().boundary, current_catalog()), subject)
        recorded = evidence.record_evidence(
            deployment=deployment,
            subject_type=subject_type,
            subject=subject,
            result=result,
            method="probe",
            link="https://ci.example.com/runs/1",
            expires_at=timezone.now() + timedelta(days=days),
            by=self.org.security,
        )
        # It is refused where a facet is unknown.
        with suppress(ValidationError):
            if share:
                evidence.share_evidence(evidence=recorded, shared=True, by=self.org.security)

    @rule(index=any_one, days=days)
    def accept(self, index, days):
        if findings := Finding.objects.open().order_by("-weight", "pk"):
            ends_at = timezone.now() + timedelta(days=days)
            asked = acceptances.request_acceptances(
                findings=[one_of(findings, index)], reason="Known.", ends_at=ends_at, by=self.org.admin
            )
            acceptances.decide_acceptances(acceptances=asked, approve=True, by=self.org.security)

    @rule()
    def withdraw_an_acceptance(self):
        acceptances.end_acceptances(acceptances=list(Acceptance.objects.live()[:1]), by=self.org.security)

    @rule(index=any_one, category=st.sampled_from(["isolation", "egress", "identity"]), days=days)
    def rule_out(self, index, category, days):
        ends_at = timezone.now() + timedelta(days=days)
        rulings.rule_not_applicable(
            deployment=self.deployment(index), category=category, reason="Ruled.", ends_at=ends_at, by=self.org.security
        )

    @rule(strength=st.sampled_from(["supporting", "none", "primary"]))
    def override(self, strength):
        crosswalk.override_cell(
            kind="os-sandbox", category="isolation", strength=strength, reason="Ours.", by=self.org.security
        )

    @rule(files=st.sampled_from(CONFIGURATIONS))
    def attach_a_managed_file(self, files):
        organization.attach_layer_files(
            files=claude_files(files), layer="managed", teams=[self.org.team], by=self.org.security
        )

    @rule(days=st.sampled_from([2, 4]))
    def let_time_pass(self, days):
        self.clock.shift(timedelta(days=days))

    @rule()
    def sweep(self):
        """Then the rows that the invariant counts must themselves equal a new assessment."""
        run_the_tasks()
        revisions = {one: one.current_revision() for one in Deployment.objects.exclude(lifecycle="retired")}
        for deployment, given in assessment_inputs(revisions, current_catalog(), timezone.now()).items():
            fresh = assess(given)
            cells = fresh.coverage | fresh.compositions | fresh.compositions_left_out
            assert {str(one): one.state for one in deployment.cells.all()} == {k: one.state for k, one in cells.items()}
            assert {one.key for one in deployment.findings.open()} == {one.key for one in fresh.findings}

    @invariant()
    def totals_equal_a_count_from_scratch(self):
        # The whole fleet each time, and the other views of it in turn.
        self.checks += 1
        users = (self.org.owner, self.org.auditor, self.org.outsider, self.org.procurement)
        check(self.org.security, Selection())
        check(one_of(users, self.checks), one_of(SELECTIONS, self.checks))


@pytest.mark.slow
def test_totals_equal_a_count_from_scratch(org, monkeypatch):
    # So that a change for several deployments waits in the queue, as it would in a large fleet.
    monkeypatch.setattr(queue, "AT_ONCE", 1)
    examples = int(os.environ.get("TOTALS_EXAMPLES", 3))
    run_state_machine_as_test(lambda: Fleet(org), settings=settings(max_examples=examples, stateful_step_count=20))


def test_one_of_each_action_keeps_the_totals(org):
    """A few random sequences could miss these."""
    fleet = Fleet(org)
    steps = [
        fleet.start_with_things_that_will_run_out,
        lambda: fleet.rule_out(1, "identity", 1),
        lambda: fleet.let_time_pass(2),
        lambda: fleet.change_a_detail(0, {"environment": "laptop"}),
        lambda: fleet.change_a_detail(1, {"product": "Example Agent"}),
        lambda: fleet.let_time_pass(2),
        lambda: fleet.change_a_detail(2, {"tier": "low"}),
        lambda: fleet.change_a_detail(1, {"lifecycle": "retired"}),
        fleet.sweep,
    ]
    with fleet.stack:
        for step in steps:
            step()
            fleet.totals_equal_a_count_from_scratch()
            assert check_totals(rebuild=False) == []


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda: Total.objects.filter(key="///").update(steps="{}"), "The total /// is wrong."),
        (lambda: DayTotal.objects.update(meeting=7), "The trend of the total /// is wrong."),
        (lambda: CauseTotal.objects.all().delete(), "The count of findings of the total /// is wrong."),
        (lambda: Contribution.objects.all().delete(), "The share of deployment"),
    ],
)
def test_a_wrong_total_is_named_and_changed_only_by_a_rebuild(deployment, org, capsys, damage, named):
    damage()
    before = everything_stored()
    with pytest.raises(CommandError, match="--rebuild") as refusal:
        call_command("check_totals")
    assert (refusal.value.returncode, everything_stored()) == (1, before)
    assert named in capsys.readouterr().err
    call_command("check_totals", "--rebuild")
    check(org.security, Selection())
    assert call_command("check_totals") == "The totals are right."


def test_a_cause_is_overdue_from_the_very_moment(org):
    """Its totals know only the day."""
    fleet = Fleet(org)
    with fleet.stack:
        fleet.start_with_things_that_will_run_out()
        due_at, overdue = Finding.objects.open().order_by("due_at")[0].due_at, []
        for hours in (-1, 1, 25):
            fleet.clock.move_to(due_at + timedelta(hours=hours))
            check_causes(org.security, Selection())
            overdue.append(sum(one.overdue for one in TotalledFindingGroups(org.security, current_catalog())[0:500]))
    assert 0 == overdue[0] < overdue[1] == overdue[2]


def test_a_cause_stays_listed_while_an_audit_replaces_its_rows(org, monkeypatch):
    def listed():
        return [one.example.key for one in TotalledFindingGroups(org.security, current_catalog())[0:500]]

    def replace_rows(_):
        CauseTotal.objects.update(id=-F("id"))
        return {}

    fleet = Fleet(org)
    with fleet.stack:
        fleet.start_with_things_that_will_run_out()
        before = listed()
        monkeypatch.setattr(TotalledFindingGroups, "_overdue_today", replace_rows)
        assert listed() == before != []
