"""Counts from scratch what the dashboards show, and compares the two."""

from collections import Counter, defaultdict

from django.utils import timezone

from audits.core.assessment.states import COVERAGE, GAPS, VERDICTS
from audits.models import Deployment, Finding, PostureCell
from audits.models.posture import lapse_in_words
from audits.models.totals import TRENDS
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
    is_accepted,
    state_of,
)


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
