"""Audits that are taken later, because their cause reaches many deployments or is only the passing of time."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from audits.actions.actors import EXECMAP, Actor, System
from audits.actions.auditing import Cause, Order, take_audits
from audits.actions.locks import lock_deployments
from audits.actions.revisions import revise
from audits.assessment import Assessment
from audits.assessment.wording import day
from audits.batching import batched
from audits.catalog import Catalog
from audits.models import Audit, AuditRequest, Deployment, Lifecycle, Review, Trigger
from audits.queries.catalog import current_catalog
from governance.prepared import prepared
from governance.waking import wake

logger = logging.getLogger(__name__)

BATCH = 100
# A change that reaches no more than this many deployments is finished before its author gets a reply.
AT_ONCE = 20
# Audited in one transaction. More would save few queries, and keep other writers waiting longer.
_TOGETHER = 25
_HELPERS = 4


def enqueue(causes: Iterable[tuple[int, Cause]], *, by: Actor) -> int:
    requests = (
        AuditRequest(deployment_id=pk, trigger=cause.trigger, cause=cause.key, detail=cause.detail, actor=by.username)
        for pk, cause in causes
    )
    count = 0
    for batch in batched(requests, 1000):
        count += len(AuditRequest.objects.bulk_create(batch, ignore_conflicts=True))
    return count


def wake_for(count: int) -> None:
    if count:
        wake("take_audits", workers=min(1 + count // BATCH, _HELPERS))


def audit_all(deployments: QuerySet[Deployment], cause: Cause, *, by: Actor) -> int:
    """Call it with the organization locked. Returns how many are left for the workers."""
    reached = deployments.exclude(lifecycle=Lifecycle.RETIRED).order_by("pk")
    ids = list(reached.values_list("pk", flat=True))
    enqueue(((pk, cause) for pk in ids), by=by)
    if len(ids) > AT_ONCE:
        wake_for(len(ids))
        return len(ids)
    if ids:
        _take_requested(ids, wait=True)
    return 0


def take_queued_audits() -> bool:
    """One batch. Says whether it is worth calling again at once."""
    waiting = AuditRequest.objects.filter(run_at__lte=timezone.now()).values_list("deployment", flat=True)[:BATCH]
    # A list, not a generator: `any` must not stop at the first success.
    taken = [_take_requested(ids, wait=False) for ids in batched(dict.fromkeys(waiting), _TOGETHER)]
    return any(taken)


def _take_requested(ids: list[int], *, wait: bool) -> bool:
    """A deployment that cannot be audited is set aside, and the others go on."""
    try:
        with transaction.atomic():
            deployments = {deployment.pk: deployment for deployment in lock_deployments(ids, wait=wait)}
            requests = list(AuditRequest.objects.filter(deployment__in=deployments))
            queues = defaultdict(list)
            for request in requests:
                request.deployment = deployments[request.deployment_id]
                queues[request.deployment_id].append(request)
            # The oldest request of each deployment, then the next.
            for turn in zip_longest(*queues.values()):
                _take([request for request in turn if request], current_catalog())
            AuditRequest.objects.filter(pk__in=[request.pk for request in requests]).delete()
            return bool(requests)
    except (OperationalError, InterfaceError):
        raise  # The database is at fault, not the row.
    except Exception as error:
        if len(ids) == 1:
            _set_aside(ids[0], error)
            return True
    taken = [_take_requested([pk], wait=wait) for pk in ids]
    return any(taken)


def _set_aside(deployment_id: int, error: Exception) -> None:
    logger.exception("Deployment %s cannot be audited, and is set aside.", deployment_id)
    requests_left = AuditRequest.objects.filter(deployment=deployment_id)
    failures = max(requests_left.values_list("failures", flat=True), default=0)
    later = timezone.now() + timedelta(minutes=2 ** min(failures, 8))
    requests_left.update(run_at=later, failures=F("failures") + 1, error=type(error).__name__)


def _take(requests: list[AuditRequest], catalog: Catalog) -> None:
    earlier = Audit.objects.filter(
        deployment__in=[one.deployment_id for one in requests], cause__in={one.cause for one in requests}
    )
    done = set(earlier.order_by().values_list("deployment", "cause"))
    orders = [_order(one, catalog) for one in requests if (one.deployment_id, one.cause) not in done]
    if any(orders):
        Review.objects.bulk_create(
            Review(deployment=audit.deployment, audit=audit, due_at=audit.deployment.audit_due_at)
            for audit in take_audits([order for order in orders if order], catalog)
            if audit.trigger == Trigger.SCHEDULE
        )


def _order(request: AuditRequest, catalog: Catalog) -> Order | None:
    """None where it turns out that there is nothing to audit."""
    deployment, by = request.deployment, System(request.actor)
    cause = Cause(request.trigger, request.cause, request.detail)
    if cause.trigger == Trigger.INHERITED:
        current = deployment.current_revision()
        revised = revise(
            deployment,
            files=current.own_files(),
            answers=current.answers,
            current=current,
            catalog=catalog,
            cause=cause.detail,
            by=by,
        )
        return revised and Order(deployment, cause, by, revised.revision, (revised.event,))
    if cause.trigger == Trigger.SCHEDULE and not _is_due(deployment):
        return None
    return Order(deployment, cause, by)


def _is_due(deployment: Deployment) -> bool:
    """Its date or lifecycle may have changed while the request waited."""
    is_due = deployment.lifecycle == Lifecycle.ACTIVE and deployment.audit_due_at <= timezone.now()
    return is_due and not deployment.reviews.filter(signed_at=None).exists()


def expiry_cause(lapses_at: datetime) -> Cause:
    detail = f"Evidence, a ruling or an acceptance ran out on {day(lapses_at)}"
    return Cause(Trigger.EXPIRY, f"expiry:{lapses_at.isoformat()}", detail)


@prepared
def _requests(*, deployment: int) -> QuerySet[Any, int]:
    return AuditRequest.objects.filter(deployment=deployment).values_list("pk", flat=True)


def current_assessment(deployment: Deployment) -> Assessment:
    """The stored assessment, once what has lapsed or is waiting in the queue for this deployment is done."""
    lapses_at = deployment.posture.lapses_at
    if lapses_at and lapses_at <= timezone.now():
        enqueue([(deployment.pk, expiry_cause(lapses_at))], by=EXECMAP)
    if _requests(deployment=deployment.pk):
        _take_requested([deployment.pk], wait=True)
        deployment.refresh_from_db()
        if deployment.audit_requests.filter(failures__gt=0).exists():
            raise RuntimeError(f"Deployment {deployment.pk} cannot be audited, and its stored result is out of date.")
    return deployment.posture.assessment
