"""The Overview's headline counts, its list of things to do, and the first-run checklist."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.db.models import Count, Q

from audits.core.assessment.changes import finding_name
from audits.core.assessment.states import VERDICTS
from audits.core.boundary.facts import known_facts
from audits.core.catalog import Catalog
from audits.models import (
    Acceptance,
    Deployment,
    Evidence,
    Finding,
    LayerFile,
    Lifecycle,
    Machine,
    Organization,
    Repository,
    SharedControl,
)
from audits.models.findings import is_overdue
from audits.queries.audits import open_reviews
from audits.queries.deployments import Selection, get_team
from audits.queries.evidence import count_awaiting_review
from audits.queries.finding_groups import TotalledFindingGroups
from audits.queries.findings import find_findings
from audits.queries.totals import sum_of_verdicts, total
from governance.accounts.models import Team, User

_MOST_STEPS = 6


@dataclass(frozen=True)
class Headline:
    deployments: int
    falls_short: int
    not_assessed: int
    failing: int
    lapsed: int
    awaiting_review: int
    acceptances_requested: int
    audits_overdue: int

    @property
    def meets(self) -> int:
        return self.deployments - self.falls_short - self.not_assessed


def headline(user: User, selection: Selection) -> Headline:
    evidence = Evidence.objects.visible_to(user).exclude(deployment__lifecycle=Lifecycle.RETIRED)
    requested = Acceptance.objects.visible_to(user).filter(status=Acceptance.Status.REQUESTED)
    requested = requested.exclude(finding__deployment__lifecycle=Lifecycle.RETIRED)
    counts = total(user, selection, "verdicts")
    active = sum_of_verdicts(counts, [Lifecycle.ACTIVE] if user.reads_details else [])
    return Headline(
        deployments=sum(active[verdict] for verdict in VERDICTS),
        falls_short=active["falls_short"],
        not_assessed=active["not_assessed"],
        failing=active["failing"],
        lapsed=active["lapsed"],
        acceptances_requested=selection.narrow(requested, through="finding__deployment__").count(),
        audits_overdue=open_reviews(user, selection).overdue().count(),
        awaiting_review=count_awaiting_review(selection.narrow(evidence, through="deployment__")),
    )


@dataclass(frozen=True)
class FleetCoverage:
    repositories: int
    with_agents: int
    failed: int
    waiting: int
    reporting: int
    silent: int


def fleet_coverage(user: User, selection: Selection) -> FleetCoverage:
    """Of the filters only the team applies, since a repository or a machine has no tier or agent."""
    teams = [get_team(user, selection.team).pk] if selection.team else None
    repositories = Repository.objects.visible_to(user).of_teams(teams).covered()
    counts = Counter(dict(repositories.values_list("status").annotate(Count("pk"))))
    machines = Machine.objects.visible_to(user).of_teams(teams)
    return FleetCoverage(
        counts.total(),
        counts["agents"],
        counts["failed"],
        counts["waiting"],
        machines.reporting().count(),
        machines.silent().count(),
    )


def finding_counts(user: User, selection: Selection, catalog: Catalog) -> dict[str, int]:
    """The open findings that are "critical", "high" and "overdue"."""
    if not selection.is_within_teams:
        return TotalledFindingGroups(user, catalog, team=selection.team).counts()
    # The totals of findings know no filter but the team.
    counted = {"critical": Q(severity="critical"), "high": Q(severity="high"), "overdue": is_overdue()}
    found = find_findings(user, selection).filter(reduce(or_, counted.values()))
    return found.aggregate(**{name: Count("pk", filter=condition) for name, condition in counted.items()})


@dataclass(frozen=True)
class NextStep:
    rule: str
    subject: str
    title: str
    deployments: int
    # On how many of them it is critical.
    critical: int
    # The weightiest finding of the group.
    example: Finding

    @property
    def action(self) -> str:
        return "probe" if self.rule == "baseline-untested" else "fix"


def _example(user: User, selection: Selection, rule: str, subject: str) -> Finding | None:
    findings = Finding.objects.visible_to(user).unaccepted().filter(deployment__lifecycle=Lifecycle.ACTIVE)
    findings = selection.narrow(findings, through="deployment__").select_related("deployment__team")
    found = findings.filter(rule=rule, subject=subject).order_by("-weight", "pk").first()
    # An untested control in the critical tier weighs as much as no control in the high tier, which is more work.
    # No index serves a sort by weight and then severity, so this tie has a query of its own.
    if found and (rule, found.severity, found.deployment.tier) == ("baseline-gap", "medium", "critical"):
        return findings.filter(key=found.key, severity="high", weight__gt=0).order_by("team_id", "pk").first() or found
    return found


def do_next(user: User, selection: Selection, catalog: Catalog) -> list[NextStep]:
    """Critical findings, failed tests, then what closes the most weight across the selected deployments."""
    groups = [
        (rule, subject, measures["weight"], measures["deployments"], measures.get("critical", 0))
        for name, measures in total(user, selection, "steps").items()
        for rule, subject in [name.split(" ")]
    ]
    ranked = sorted(groups, key=lambda group: (-group[2], group[0], group[1]))
    critical = [group for group in ranked if group[4]]
    # Failures come next, but may not crowd out everything else.
    failures = [group for group in ranked if group[0] == "test-failed"][: _MOST_STEPS // 3]
    steps = []
    for rule, subject, _, count, critical_count in list(dict.fromkeys([*critical, *failures, *ranked]))[:_MOST_STEPS]:
        if not (example := _example(user, selection, rule, subject)):
            continue  # The last one closed a moment ago.
        action = catalog.rules[rule].action.rstrip(".") if rule in catalog.rules else example.title
        steps.append(NextStep(rule, subject, finding_name(catalog, action, subject), count, critical_count, example))
    return steps


def checklist() -> dict[str, bool]:
    """Which first-run steps are done. It is shown to reviewers only."""
    return {
        "teams": Team.objects.exists(),
        "files": LayerFile.objects.exists(),
        "answers": bool(known_facts(Organization.current().answers)) or SharedControl.objects.exists(),
        "deployment": Deployment.objects.exists(),
        "users": User.objects.count() > 1,
    }
