"""Audits that are taken later, because their cause reaches many deployments or is only the passing of time."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from itertools import zip_longest

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from audits.batching import batched
from audits.core.assessment import Assessment
from audits.core.assessment.wording import day
from audits.core.catalog import Catalog
from audits.models import Audit, AuditRequest, Deployment, Lifecycle, Review, Trigger
from audits.models.deployments import outdating_requests, shown_verdict
from audits.pipeline.actors import EXECMAP, Actor, System
from audits.pipeline.auditing import Cause, Order, take_audits
from audits.pipeline.locks import lock_deployments
from audits.pipeline.revisions import OutdatedError, repeat_if_outdated, require_same_inheritance, revise
from audits.queries.analysis import Analysis, analyse_stored, analysis_stamp
from audits.queries.assessing import current_revisions
from audits.queries.catalog import current_catalog
from audits.queries.log import current_head
from governance.task_dispatch import wake

logger = logging.getLogger(__name__)

BATCH = 100
# A change that reaches no more than this many deployments is finished before its author gets a reply.
AT_ONCE = 20
# Audited in one transaction. More would save few queries, and keep other writers waiting longer.
_TOGETHER = 25
_HELPERS = 4
# These read the stored files again.
_READING = (Trigger.INHERITED, Trigger.ANALYSIS)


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


def enqueue_all(deployments: QuerySet[Deployment], cause: Cause, *, by: Actor) -> list[int]:
    """Call it with the organization locked. Returns their ids. Workers are woken if there are more than `AT_ONCE`."""
    ids = list(deployments.exclude(lifecycle=Lifecycle.RETIRED).order_by("pk").values_list("pk", flat=True))
    enqueue(((pk, cause) for pk in ids), by=by)
    if len(ids) > AT_ONCE:
        wake_for(len(ids))
    return ids


def audit_all(deployments: QuerySet[Deployment], cause: Cause, *, by: Actor) -> int:
    """For a cause that reads no files. Call it with the organization locked. Returns how many are left for workers."""
    ids = enqueue_all(deployments, cause, by=by)
    if len(ids) > AT_ONCE:
        return len(ids)
    if ids:
        _take_requested(ids, wait=True, read_files=False)
    return 0


def take_if_few(ids: list[int]) -> None:
    """Call it with what `enqueue_all` returned, once its transaction has ended."""
    if 0 < len(ids) <= AT_ONCE:
        _take_requested(ids, wait=True)


def take_queued_audits() -> bool:
    """Takes one batch of queued audits. Returns whether it found any."""
    waiting = AuditRequest.objects.filter(run_at__lte=timezone.now()).values_list("deployment", flat=True)[:BATCH]
    # A list, not a generator: `any` must not stop at the first success.
    taken = [_take_requested(ids, wait=False) for ids in batched(dict.fromkeys(waiting), _TOGETHER)]
    return any(taken)


def _take_requested(ids: list[int], *, wait: bool, read_files: bool = True) -> bool:
    """A deployment that cannot be audited is set aside, and the others go on."""
    try:
        return _take_together(ids, wait=wait, read_files=read_files)
    except (OperationalError, InterfaceError):
        raise  # The database is at fault, not the row.
    except Exception as error:
        if len(ids) == 1:
            _set_aside(ids[0], error)
            return True
    taken = [_take_requested([pk], wait=wait, read_files=read_files) for pk in ids]
    return any(taken)


@repeat_if_outdated
def _take_together(ids: list[int], *, wait: bool, read_files: bool) -> bool:
    head, analyses = current_head(), _analyse_requested(ids) if read_files else {}
    with transaction.atomic():
        deployments = {deployment.pk: deployment for deployment in lock_deployments(ids, wait=wait)}
        waiting = AuditRequest.objects.filter(deployment__in=deployments)
        requests = list(waiting if read_files else waiting.exclude(trigger__in=_READING))
        if analyses:
            require_same_inheritance(head)
        queues = defaultdict(list)
        for request in requests:
            request.deployment = deployment = deployments[request.deployment_id]
            if request.trigger in _READING and (deployment.pk, deployment.revision_number) not in analyses:
                raise OutdatedError
            queues[deployment.pk].append(request)
        by_deployment = {pk: analysis for (pk, _), analysis in analyses.items()}
        # The oldest request of each deployment, then the next.
        for turn in zip_longest(*queues.values()):
            _take([request for request in turn if request], by_deployment, current_catalog())
        done = [request.pk for request in requests]
        # Even where no audit was needed, `changed_since` must report that they are no longer outdated.
        were_outdated = outdating_requests().filter(pk__in=done).values("deployment")
        Deployment.objects.filter(pk__in=were_outdated).update(updated_at=timezone.now())
        AuditRequest.objects.filter(pk__in=done).delete()
        return bool(requests)


def _analyse_requested(ids: list[int]) -> dict[tuple[int, int], Analysis]:
    """By deployment and the number of the revision whose files were read."""
    requested = AuditRequest.objects.filter(deployment__in=ids, trigger__in=_READING).values("deployment")
    deployments = list(Deployment.objects.filter(pk__in=requested).select_related("team"))
    if not deployments:
        return {}
    catalog, revisions = current_catalog(), current_revisions(deployments)
    return {
        (one.pk, current.number): analyse_stored(one, current, current.answers, catalog)
        for one in deployments
        if (current := revisions[one.pk])
    }


def _set_aside(deployment_id: int, error: Exception) -> None:
    logger.exception("Deployment %s cannot be audited, and is set aside.", deployment_id)
    requests_left = AuditRequest.objects.filter(deployment=deployment_id)
    failures = max(requests_left.values_list("failures", flat=True), default=0)
    later = timezone.now() + timedelta(minutes=2 ** min(failures, 8))
    requests_left.update(run_at=later, failures=F("failures") + 1, error=type(error).__name__)


def _take(requests: list[AuditRequest], analyses: Mapping[int, Analysis], catalog: Catalog) -> None:
    earlier = Audit.objects.filter(
        deployment__in=[one.deployment_id for one in requests], cause__in={one.cause for one in requests}
    )
    done = set(earlier.order_by().values_list("deployment", "cause"))
    orders = [_order(one, analyses) for one in requests if (one.deployment_id, one.cause) not in done]
    if any(orders):
        Review.objects.bulk_create(
            Review(deployment=audit.deployment, audit=audit, due_at=audit.deployment.audit_due_at)
            for audit in take_audits([order for order in orders if order], catalog)
            if audit.trigger == Trigger.SCHEDULE
        )


def _order(request: AuditRequest, analyses: Mapping[int, Analysis]) -> Order | None:
    """None where it turns out that there is nothing to audit."""
    deployment, by = request.deployment, System(request.actor)
    cause = Cause(request.trigger, request.cause, request.detail)
    if cause.trigger in _READING:
        analysis, current = analyses[deployment.pk], deployment.current_revision()
        if revised := revise(deployment, analysis, current=current, cause=cause.detail, by=by):
            return Order(deployment, cause, by, revised.revision, (revised.event,), analysis.policy_faults)
        if cause.trigger == Trigger.INHERITED or deployment.posture.analysis_stamp == analysis_stamp():
            return None
        return Order(deployment, cause, by, current, policy_faults=analysis.policy_faults)
    if cause.trigger == Trigger.SCHEDULE and not _is_due(deployment):
        return None
    return Order(deployment, cause, by)


def _is_due(deployment: Deployment) -> bool:
    """Its date or lifecycle may have changed while the request waited."""
    is_due = deployment.lifecycle == Lifecycle.ACTIVE and deployment.audit_due_at <= timezone.now()
    return is_due and not deployment.reviews.filter(signed_at=None).exists()


def expiry_cause(lapses_at: datetime) -> Cause:
    detail = f"Evidence, a ruling, an acceptance or a machine's report ran out on {day(lapses_at)}"
    return Cause(Trigger.EXPIRY, f"expiry:{lapses_at.isoformat()}", detail)


def current_assessment(deployment: Deployment) -> Assessment:
    """The stored assessment, after taking the waiting audits. If one fails, the judgement says so and never meets."""
    lapses_at = deployment.posture.lapses_at
    if lapses_at and lapses_at <= timezone.now():
        enqueue([(deployment.pk, expiry_cause(lapses_at))], by=EXECMAP)
    if deployment.audit_requests.exists():
        _take_requested([deployment.pk], wait=True)
        deployment.refresh_from_db()
        assessment = deployment.posture.assessment
        if (failure := audit_failure(deployment)) and (judgement := assessment.judgement):
            outdated = {"verdict": shown_verdict(judgement.verdict, True), "reasons": [failure, *judgement.reasons]}
            return assessment.model_copy(update={"judgement": judgement.model_copy(update=outdated)})
    return deployment.posture.assessment


def audit_failure(deployment: Deployment) -> str:
    """Why the deployment's stored result is outdated, if its audit keeps failing. Empty otherwise."""
    if not (failed := deployment.audit_requests.filter(failures__gt=0).first()):
        return ""
    return (
        f"This result is outdated: its audit failed with {failed.error}, and will be tried again. "
        "The server's log has the details."
    )
