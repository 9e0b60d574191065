"""Audits: the queue, the trend, and whether the sweep and the workers are keeping up."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.conf import settings
from django.db.models import Count, Max, Q, QuerySet, Sum
from django.utils import timezone

from audits.models import Audit, AuditRequest, DayTotal, Deployment, Heartbeat, Review
from audits.models.audits import ReviewQuerySet
from audits.models.totals import TRENDS
from audits.queries.deployments import Selection, active_deployments
from audits.queries.totals import stored_totals
from governance.accounts.models import User

TREND_DAYS = 182
_SOON = timedelta(days=30)


def visible_audits(user: User) -> QuerySet[Audit]:
    audits = (
        Audit.objects.visible_to(user)
        .select_related("deployment__team", "revision")
        .prefetch_related("sign_offs__signed_by", "sign_offs__confirmed_by")
    )
    return audits.defer("assessment_json", "revision__boundary_json", "revision__answers_json")


def last_audits(deployments: list[Deployment]) -> dict[int, Audit]:
    if not deployments:
        return {}
    latest = Audit.objects.filter(deployment__in=deployments).values("deployment").annotate(last=Max("pk"))
    return {audit.deployment_id: audit for audit in Audit.objects.filter(pk__in=latest.values("last")).order_by()}


def open_reviews(user: User, selection: Selection) -> ReviewQuerySet:
    reviews = selection.narrow(Review.objects.visible_to(user).open(), through="deployment__")
    return reviews.select_related("deployment__team", "deployment__owner", "confirmed_by")


def falling_due(user: User, selection: Selection) -> QuerySet[Deployment]:
    """Deployments whose scheduled audit is due within 30 days, and has not been opened yet."""
    soon = active_deployments(user, selection).filter(audit_due_at__lte=timezone.now() + _SOON)
    return (
        soon.exclude(pk__in=Review.objects.open().values("deployment"))
        .select_related("team")
        .order_by("audit_due_at", "pk")
    )


def trend(user: User, selection: Selection) -> list[tuple[date, dict[str, int]]]:
    """The totals at the end of each day, as the audits had them. The filters go by what a deployment is today."""
    days = DayTotal.objects.filter(total__in=stored_totals(user, selection)).values_list("day")
    added = {day: dict(zip(TRENDS, sums, strict=True)) for day, *sums in days.annotate(*map(Sum, TRENDS)) if any(sums)}
    today, points = timezone.now().date(), []
    totals: Counter[str] = Counter()
    day = min(added, default=today)
    while day <= today:
        totals.update(added.get(day, {}))
        points.append((day, {name: totals[name] for name in TRENDS}))
        day += timedelta(days=1)
    return points[-TREND_DAYS:]


@dataclass(frozen=True)
class QueueStatus:
    swept_at: datetime | None
    waiting: int
    stuck: int

    @property
    def is_late(self) -> bool:
        allowed = timedelta(seconds=max(5 * settings.SWEEP_SECONDS, 60))
        return self.swept_at is None or timezone.now() - self.swept_at > allowed


def queue_status(user: User) -> QueueStatus:
    """When the sweep last ran, and how many of the user's deployments wait for an audit or failed one."""
    swept_at = Heartbeat.objects.filter(job=Heartbeat.SWEEP).values_list("finished_at", flat=True).first()
    counts = AuditRequest.objects.visible_to(user).aggregate(
        waiting=Count("deployment", distinct=True),
        stuck=Count("deployment", distinct=True, filter=Q(failures__gt=0)),
    )
    return QueueStatus(swept_at, **counts)
