"""Queues the audits that a date or an upgrade has made due. Every date is in the database."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from audits.core.assessment.wording import day
from audits.models import AuditRequest, Deployment, Finding, Heartbeat, Organization, Review, Trigger
from audits.models.deployments import HABITUAL_PUSHES
from audits.pipeline import heartbeats
from audits.pipeline.actors import EXECMAP
from audits.pipeline.auditing import Cause
from audits.pipeline.queue import enqueue, expiry_cause, wake_for
from audits.queries.analysis import analysis_stamp
from audits.queries.catalog import catalog_stamp, current_catalog

_BATCH = 1000
ANALYSIS_CHANGED = "execmap's analysis changed, so the stored files and answers were read again"


def sweep() -> None:
    """Two sweeps at once name the same causes, so they queue the same audits once."""
    now = timezone.now()
    for find in (_due, _lapsed, _silent, _of_another_analysis, _of_another_catalog):
        enqueue(find(now), by=EXECMAP)
    _refresh_statistics()
    heartbeats.finish(Heartbeat.SWEEP)
    wake_for(AuditRequest.objects.filter(run_at__lte=timezone.now()).count())


def queue_reading_again() -> int:
    """Queues the deployments whose files another version of the analysis read. Returns how many."""
    return enqueue(_of_another_analysis(timezone.now()), by=EXECMAP)


def _refresh_statistics() -> None:
    """Without them SQLite sorts a whole table for one page. PostgreSQL keeps its own."""
    if connection.vendor == "sqlite" and heartbeats.claim(Heartbeat.STATISTICS, every=timedelta(hours=1)):
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def _in_batches(deployments: QuerySet[Deployment], trigger: str, column: str) -> Iterator[tuple[int, datetime]]:
    waiting = AuditRequest.objects.filter(deployment=OuterRef("pk"), trigger=trigger)
    rows, last = deployments.exclude(Exists(waiting)).order_by("pk").values_list("pk", column), 0
    while batch := list(rows.filter(pk__gt=last)[:_BATCH]):
        yield from batch
        last = batch[-1][0]


def _due(now: datetime) -> Iterator[tuple[int, Cause]]:
    under_review = Review.objects.filter(deployment=OuterRef("pk"), signed_at=None)
    due = Deployment.objects.active().filter(audit_due_at__lte=now).exclude(Exists(under_review))
    # A period is named by its start, which a change of cadence does not move.
    for pk, since in _in_batches(due, Trigger.SCHEDULE, "reviewed_at"):
        detail = f"The audit period that began on {day(since)} ended"
        yield pk, Cause(Trigger.SCHEDULE, f"schedule:{since.isoformat()}", detail)


def _lapsed(now: datetime) -> Iterator[tuple[int, Cause]]:
    lapsed = Deployment.objects.filter(posture__lapses_at__lte=now)
    for pk, lapses_at in _in_batches(lapsed, Trigger.EXPIRY, "posture__lapses_at"):
        yield pk, expiry_cause(lapses_at)


def _silent(now: datetime) -> Iterator[tuple[int, Cause]]:
    raised = Finding.objects.open().filter(deployment=OuterRef("pk"), rule="deployment-silent")
    since = now - timedelta(days=Organization.current().silence_days)
    silent = (
        Deployment.objects.active()
        .filter(Q(pushes__gte=HABITUAL_PUSHES) | Q(machine__isnull=False), last_pushed_at__lte=since)
        .exclude(Exists(raised))
    )
    for pk, assessed_at in _in_batches(silent, Trigger.SILENCE, "posture__assessed_at"):
        yield pk, Cause(Trigger.SILENCE, f"silence:{assessed_at.isoformat()}", "Its pushes have stopped")


def _of_another_analysis(now: datetime) -> Iterator[tuple[int, Cause]]:
    behind = Deployment.objects.exclude(lifecycle="retired").exclude(posture__analysis_stamp=analysis_stamp())
    for pk, assessed_at in _in_batches(behind, Trigger.ANALYSIS, "posture__assessed_at"):
        yield pk, Cause(Trigger.ANALYSIS, f"analysis:{assessed_at.isoformat()}", ANALYSIS_CHANGED)


def _of_another_catalog(now: datetime) -> Iterator[tuple[int, Cause]]:
    catalog = current_catalog()
    # One that is to be read again gets the new catalog with that audit.
    read = Deployment.objects.exclude(lifecycle="retired").filter(posture__analysis_stamp=analysis_stamp())
    behind = read.exclude(posture__catalog_stamp=catalog_stamp(catalog))
    for pk, assessed_at in _in_batches(behind, Trigger.CATALOG, "posture__assessed_at"):
        detail = f"The catalog and baselines are now {catalog.version}"
        yield pk, Cause(Trigger.CATALOG, f"catalog:{assessed_at.isoformat()}", detail)
