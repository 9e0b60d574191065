"""Findings across deployments, and who can own them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import product
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from audits.agents.policy import model_for
from audits.core.assessment import results
from audits.core.assessment.acceptances import can_cover, widening
from audits.core.assessment.wording import day
from audits.models import Acceptance, Event, Finding, Lifecycle, Posture
from audits.models.findings import AcceptanceQuerySet, FindingQuerySet
from audits.queries.deployments import Selection, named_teams
from governance.accounts.models import Role, User


def visible_findings(user: User) -> FindingQuerySet:
    return Finding.objects.visible_to(user).select_related("deployment__team", "deployment__owner", "assignee")


def visible_acceptances(user: User) -> QuerySet[Acceptance]:
    return Acceptance.objects.visible_to(user).select_related("finding__deployment__team", "requested_by", "decided_by")


class Asked(NamedTuple):
    """Requests that were made together."""

    by: str
    reason: str
    ends_at: datetime
    # The name of each one's deployment, by the request's id.
    deployments: dict[int, str]


def requests_by_cause(findings: FindingQuerySet, keys: list[str]) -> dict[str, list[Asked]]:
    """The acceptance requests that wait for a reviewer, by their findings' key, oldest first."""
    waiting = Acceptance.objects.filter(finding__in=findings.filter(key__in=keys), status=Acceptance.Status.REQUESTED)
    columns = ("pk", "finding__deployment__name", "finding__key", "requested_by__username", "reason", "ends_at")
    alike: dict[tuple[Any, ...], dict[int, str]] = defaultdict(dict)
    for row in waiting.values_list(*columns).iterator():
        alike[row[2:]][row[0]] = row[1]
    found = defaultdict(list)
    for (key, by, reason, ends_at), deployments in alike.items():
        found[key].append(Asked(by, reason, ends_at, deployments))
    return found


def assessed_findings(findings: Sequence[Finding]) -> dict[int, results.Finding]:
    """The open ones as their deployments' assessments have them, by id. Only those say what they are about."""
    ids = {(one.deployment_id, one.key): one.pk for one in findings}
    postures = Posture.objects.filter(pk__in={deployment for deployment, _ in ids}).only("assessment_json")
    return {
        ids[posture.pk, one.key]: one
        for posture in postures.iterator()
        for one in posture.assessment.findings
        if (posture.pk, one.key) in ids
    }


def why_not_covered(acceptance: Acceptance, risk: results.Finding) -> str:
    """Says how the finding goes beyond what the acceptance is for. Empty where it does not."""
    model = model_for(acceptance.finding.deployment.current_revision().boundary)
    return widening(risk, acceptance.severity, acceptance.about, model)


def why_ended(finding: Finding) -> dict[int, str]:
    """What became of each of its acceptances that ended before its date. Only a withdrawal is logged."""
    logged = Event.objects.filter(deployment=finding.deployment, action="acceptance.ended", data__finding=finding.pk)
    withdrawn = {one.data["acceptance"]: f"Withdrawn by {one.actor} on {day(one.at)}" for one in logged}
    asked = list(finding.acceptances.all())
    return {
        one.pk: withdrawn.get(one.pk)
        or f"Never decided: {'the finding closed first' if one == asked[-1] else 'a later request took its place'}"
        for one in asked
        if one.status == Acceptance.Status.ENDED
    }


def acceptances_of(findings: Sequence[Finding]) -> AcceptanceQuerySet:
    """Their own, and each approved one of a wider finding that covers one of them."""
    accepted = [one for one in findings if one.accepted_until]
    approved = Acceptance.objects.live().filter(status=Acceptance.Status.APPROVED, about__isnull=False)
    others = approved.filter(finding__deployment__in={one.deployment_id for one in accepted}).select_related("finding")
    risks, covering = assessed_findings(accepted), []
    for other, row in product(others.exclude(finding__in=findings), accepted):
        risk = risks.get(row.pk) if row.deployment_id == other.finding.deployment_id else None
        if risk and can_cover(other.finding.key, risk) and not why_not_covered(other, risk):
            covering.append(other.pk)
    return Acceptance.objects.filter(Q(finding__in=findings) | Q(pk__in=covering))


def find_findings(
    user: User, selection: Selection, *, status: str = "", severity: str = "", rule: str = "", owner: User | None = None
) -> FindingQuerySet:
    """The matching findings of deployments that are not retired. With no status, the open ones."""
    found = selection.narrow(visible_findings(user), through="deployment__").with_status(status)
    found = found.exclude(deployment__lifecycle=Lifecycle.RETIRED)
    found = found.filter(**{name: value for name, value in (("severity", severity), ("rule", rule)) if value})
    return found.owned_by(owner) if owner else found


def colleagues(teams: list[int] | None) -> QuerySet[User]:
    """Who can own something in these teams. None stands for all."""
    memberships = User.teams.through.objects.filter(
        user=OuterRef("pk"), **({} if teams is None else {"team__in": teams})
    )
    able = Q(Exists(memberships), role=Role.ENGINEER) | Q(role__in=[Role.ADMIN, Role.SECURITY])
    return User.objects.filter(able, is_active=True)


def colleague_names(user: User) -> dict[int, str]:
    return dict(colleagues(named_teams(user)).values_list("pk", "username"))
