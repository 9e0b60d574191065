"""Whatever happens, and whether or not a sweep has run since, the totals equal a count from scratch.

For a longer search: TOTALS_EXAMPLES=200 pytest tests/scale/test_totals.py
"""

import os
from collections import Counter, defaultdict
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
from audits.core.assessment.states import COVERAGE, GAPS, VERDICTS
from audits.core.assessment.subjects import subjects_of
from audits.models import Acceptance, CauseTotal, Contribution, DayTotal, Deployment, Finding, PostureCell, Total
from audits.models.posture import lapse_in_words
from audits.models.totals import TRENDS
from audits.pipeline import queue
from audits.pipeline.totals import check_totals
from audits.queries.assessing import assessment_inputs
from audits.queries.audits import trend
from audits.queries.catalog import current_catalog
from audits.queries.cells import cells_behind
from audits.queries.deployment_summaries import deployment_summaries
from audits.queries.deployments import Selection, environments
from audits.queries.finding_groups import FindingGroups, TotalledFindingGroups
from audits.queries.findings import find_findings
from audits.queries.frameworks import framework_coverage
from audits.queries.heatmaps import category_heatmap, composition_heatmap, count_teams
from audits.queries.overview import headline
from audits.queries.procurement import summarise, visible_products
from audits.queries.totals import count_deployments, total
from governance.accounts.models import Team
from tests.support.organization import (
    SANDBOX_AND_DENYLIST,
    STRICT_SANDBOX,
    claude_files,
    everything_stored,
    is_accepted,
    run_the_tasks,
    state_of,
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


def selected(user, selection, *, listed=False):
    def may_see(deployment):
        return user.reads_everything or deployment.team in teams or (listed and not user.reads_details)

    def matches(deployment):
        values = vars(deployment) | {"team": deployment.team.slug}
        return all(values[name] == wanted for name, wanted in selection.given().items())

    teams = list(user.teams.all())
    return [one for one in Deployment.objects.select_related("team", "posture") if may_see(one) and matches(one)]


def counted(cells):
    return (
        Counter(state_of(cell) for cell in cells),
        sum(cell.required for cell in cells),
        sum(cell.required and state_of(cell) in GAPS for cell in cells),
        sum(cell.untested_seams for cell in cells),
        sum(is_accepted(cell) for cell in cells),
    )


def shown(tally):
    assert tally.total == tally.states.total()
    return tally.states, tally.required, tally.required_gaps, tally.untested_seams, tally.accepted


def reason_of(cell):
    has_lapsed = cell.lapses_at and cell.lapses_at <= timezone.now()
    return lapse_in_words(cell.state, cell.lapses_at) if has_lapsed else cell.reason


def check_cells(user, selection, active):
    catalog, groups = current_catalog(), defaultdict(list)
    for cell in PostureCell.objects.filter(deployment__in=active).select_related("deployment__team"):
        team, slug = cell.deployment.team.slug, cell.deployment.slug
        for key in [cell.composition] if cell.composition else [(team, "", cell.category), (team, slug, cell.category)]:
            groups[key].append(cell)
    rows = [row for by in ("team", "deployment") for row in category_heatmap(user, selection, catalog, by=by).rows]
    tallies = {(row.team, row.deployment, name): tally for row in rows for name, tally in row.cells.items()}
    tallies |= {seam.id: seam.tally for seam in composition_heatmap(user, selection, catalog) if seam.tally.total}
    assert {key: shown(tally) for key, tally in tallies.items()} == {key: counted(of) for key, of in groups.items()}
    assert count_teams(user, selection) == len({one.team_id for one in active})

    def place(cell):
        return list(COVERAGE).index(state_of(cell)), not cell.required, -cell.deployment.urgency, cell.deployment_id

    cells = [groups[one.team.slug, one.slug, "isolation"][0] for one in active]
    behind = cells_behind(user, selection, category="isolation")
    rows = [row for start in range(0, len(behind), 2) for row in behind[start : start + 2]]
    assert [(row.team_slug, row.slug, row.state, row.reason, bool(row.accepted_until)) for row in rows] == [
        (cell.deployment.team.slug, cell.deployment.slug, state_of(cell), reason_of(cell), is_accepted(cell))
        for cell in sorted(cells, key=place)
    ]


def check_summaries(user, deployments):
    for deployment, summary in zip(
        deployments, deployment_summaries(user, [one.pk for one in deployments]), strict=True
    ):
        cells, findings = list(deployment.cells.all()), list(deployment.findings.open())
        assert summary.verdict == deployment.current_verdict
        assert summary.states == {cell.category: state_of(cell) for cell in cells if not cell.composition}
        assert summary.never_tested == sum(cell.state == "never_tested" for cell in cells)
        assert summary.unknown_seams == sum(cell.state == "unknown" for cell in cells if cell.composition)
        assert summary.open_findings == len(findings)
        assert summary.critical == sum(one.severity == "critical" for one in findings)
        assert summary.high == sum(one.severity == "high" for one in findings)
        assert summary.failures == sum(one.rule == "test-failed" for one in findings)


def check_frameworks(user, selection, active):
    states = defaultdict(dict)
    for cell in PostureCell.objects.filter(deployment__in=active, composition=""):
        states[cell.deployment_id][cell.category] = state_of(cell)
    for _, entries in framework_coverage(user, selection, current_catalog()):
        for entry in entries:
            mapped = [[own[category.id] for category, _ in entry.categories] for own in states.values()]
            worst = (min(own, key=list(COVERAGE).index, default="unknown") for own in mapped)
            assert entry.overall.states == Counter(worst)
            for category, counts in entry.categories:
                assert counts.states == Counter(own[category.id] for own in states.values())


def check_findings(user, selection, active):
    findings, groups = list(Finding.objects.filter(deployment__in=active, closed_at=None)), defaultdict(list)
    for finding in findings:
        if finding.weight and finding.status != "accepted":
            groups[f"{finding.rule} {finding.subject}"].append(finding)
    assert total(user, selection, "steps") == {
        name: {"weight": sum(one.weight for one in group), "deployments": len({one.deployment_id for one in group})}
        | ({"critical": len(on)} if (on := {one.deployment_id for one in group if one.severity == "critical"}) else {})
        for name, group in groups.items()
    }
    counts, verdicts = headline(user, selection), Counter(one.current_verdict for one in active)
    assert {name: getattr(counts, name) for name in VERDICTS} == {name: verdicts[name] for name in VERDICTS}
    assert counts.failing == len({one.deployment_id for one in findings if one.rule == "test-failed"})
    assert counts.lapsed == sum(
        bool(one.posture.lapses_at and one.posture.lapses_at <= timezone.now()) for one in active
    )


def check_causes(user, selection):
    def shown(cause):
        assert found.filter(pk=cause.example.pk, severity=cause.severity).exists()
        return cause.example.key, cause.severity, cause.findings, cause.accepted, cause.overdue, cause.first_due

    catalog = current_catalog()
    is_theirs = not selection.team or Team.objects.visible_to(user).filter(slug=selection.team).exists()
    for filters in ({}, {"severity": "high"}, {"rule": "baseline-gap"}) if is_theirs else ():
        found = find_findings(user, Selection(selection.team), **filters)
        grouped, totalled = (
            FindingGroups(found, catalog),
            TotalledFindingGroups(user, catalog, team=selection.team, **filters),
        )
        assert len(totalled) == len(grouped)
        late = ["overdue" for one in found if one.status == "overdue"]
        assert +Counter(totalled.counts()) == Counter([*(one.severity for one in found), *late])
        assert list(map(shown, [*totalled[0:3], *totalled[3:500]])) == list(map(shown, grouped[0:500]))


def check_trend(user, selection, deployments):
    """From each audit's own snapshot, and not from the differences that it stores."""
    histories = [list(one.audits.all()) for one in deployments]
    points = dict(trend(user, selection))
    for day in {timezone.now().date(), *(audit.taken_at.date() for audits in histories for audit in audits)}:
        states = Counter()
        for audits in histories:
            last = next((audit for audit in audits if audit.taken_at.date() <= day), None)
            if last and last.lifecycle == "active":
                states.update([last.verdict, *(one.state for one in last.assessment.compositions.values())])
        expected = [states[name] for name in ("meets", "not_assessed", "falls_short", "passed", "never_tested")]
        assert [points.get(day, {}).get(name, 0) for name in TRENDS] == expected


def check_lists(user, selection):
    listed = selected(user, selection, listed=True)
    for lifecycles, verdict in ((["active", "proposed"], ""), (["retired"], ""), (["active"], "meets")):
        expected = sum(one.lifecycle in lifecycles and verdict in ("", one.current_verdict) for one in listed)
        assert count_deployments(user, selection, lifecycles=lifecycles, verdict=verdict) == expected
    listed = selected(user, Selection(), listed=True)
    # Procurement lists every deployment, and is shown no environment.
    shown = {one.environment for one in listed if user.reads_details}
    assert environments(user) == sorted(shown - {""})
    summaries = summarise(user, list(visible_products(user)))
    assert {one.product.slug for one in summaries} == {one.product_slug for one in listed if one.lifecycle != "retired"}
    for summary in summaries:
        running = [one for one in listed if (one.product_slug, one.lifecycle) == (summary.product.slug, "active")]
        assert +Counter(summary.verdicts) == Counter(one.current_verdict for one in running)
        assert summary.teams == sorted({one.team.slug for one in running})


def check(user, selection):
    deployments = selected(user, selection)
    active = [one for one in deployments if one.lifecycle == "active"]
    check_cells(user, selection, active)
    check_summaries(user, deployments)
    check_frameworks(user, selection, active)
    check_findings(user, selection, active)
    check_causes(user, selection)
    check_trend(user, selection, deployments)
    check_lists(user, selection)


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
