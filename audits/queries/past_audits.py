"""The fleet as it stood at an earlier moment, and what has changed since."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce

from audits.models import Acceptance, Audit, Deployment, Evidence, Finding, Lifecycle, Review
from audits.models.deployments import DeploymentQuerySet, has_verdict, is_outdated
from audits.queries.deployments import Selection, active_deployments
from governance.accounts.models import User


def _last_audit(moment: datetime) -> QuerySet[Audit]:
    return Audit.objects.filter(deployment=OuterRef("pk"), taken_at__lte=moment).order_by("-pk")[:1]


def _then(column: str, moment: datetime) -> Coalesce:
    """A column of each deployment's last audit at that moment. It is empty where there was none."""
    return Coalesce(Subquery(_last_audit(moment).values(column)), Value(""))


def deployments_at(user: User, selection: Selection, moment: datetime) -> DeploymentQuerySet:
    """Those registered by then and not yet retired, each with the id of its last audit as `audit_then`."""
    registered = selection.narrow(Deployment.objects.visible_to(user)).filter(created_at__lte=moment)
    in_service = registered.alias(was=_then("lifecycle", moment)).exclude(was=Lifecycle.RETIRED)
    return in_service.annotate(audit_then=Subquery(_last_audit(moment).values("pk")))


@dataclass(frozen=True)
class ChangesSince:
    # Deployments. The first two were active then, and still are.
    came_to_meet: int
    ceased_to_meet: int
    added: int
    retired: int
    # Of the deployments that are active now.
    findings_opened: int
    findings_closed: int
    risks_accepted: int
    tests_passed: int
    tests_failed: int
    audits_signed: int


def changes_since(user: User, selection: Selection, start: datetime) -> ChangesSince:
    active = active_deployments(user, selection)
    # Grouped, so that each deployment's past is looked up once. It is None for one that was not active then.
    verdict_then = _last_audit(start).values_list(Case(When(lifecycle=Lifecycle.ACTIVE, then="verdict")))
    meets_now = Case(When(has_verdict("meets") & ~is_outdated(), then=True), default=False)
    moves = list(active.values_list(Subquery(verdict_then), meets_now).annotate(count=Count("pk")).order_by())
    selected = selection.narrow(Deployment.objects.visible_to(user)).alias(was=_then("lifecycle", start))
    active_since = Audit.objects.filter(deployment=OuterRef("pk"), taken_at__gt=start, lifecycle=Lifecycle.ACTIVE)
    findings = Finding.objects.filter(Q(opened_at__gt=start) | Q(closed_at__gt=start), deployment__in=active).aggregate(
        findings_opened=Count("pk", filter=Q(opened_at__gt=start, became="")),
        # One that was merged, or became a question, is not fixed.
        findings_closed=Count("pk", filter=Q(closed_at__gt=start, became="")),
    )
    tests = Evidence.objects.filter(deployment__in=active, gathered_at__gt=start).aggregate(
        tests_passed=Count("pk", filter=Q(result="passed", review=Evidence.Review.ACCEPTED) & ~Q(method="vendor")),
        tests_failed=Count("pk", filter=Q(result="failed") & ~Q(review=Evidence.Review.REJECTED)),
    )
    approved = Acceptance.objects.filter(status=Acceptance.Status.APPROVED, decided_at__gt=start)
    return ChangesSince(
        came_to_meet=sum(count for then, meets, count in moves if meets and then not in (None, "meets")),
        ceased_to_meet=sum(count for then, meets, count in moves if then == "meets" and not meets),
        added=sum(count for then, _, count in moves if then is None),
        retired=selected.filter(Q(was=Lifecycle.ACTIVE) | Exists(active_since), lifecycle=Lifecycle.RETIRED).count(),
        risks_accepted=approved.filter(finding__deployment__in=active).count(),
        audits_signed=Review.objects.filter(deployment__in=active, signed_at__gt=start).count(),
        **findings,
        **tests,
    )
