"""Takes audits. Actions call this inside their own transaction, with the deployments locked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from audits.core.assessment import Assessment
from audits.core.assessment.changes import changes_between
from audits.core.boundary import Fault
from audits.core.boundary.digests import digest_of
from audits.core.catalog import Catalog
from audits.models import Audit, Deployment, Event, Lifecycle, Revision, Trigger
from audits.pipeline.actors import Actor, log_events, new_event
from audits.pipeline.outbox import announce_audits
from audits.pipeline.posture import store_postures
from audits.pipeline.totals import recount
from audits.queries.assessing import current_revisions
from audits.queries.audits import last_audits
from audits.queries.catalog import current_catalog

# These reach many deployments that they turn out not to concern.
_ONLY_IF_CHANGED = (Trigger.ADVISORY,)


@dataclass(frozen=True)
class Cause:
    """Why an audit is taken."""

    trigger: str
    # Names one occurrence. A deployment has at most one audit for it.
    key: str
    detail: str

    @classmethod
    def of(cls, trigger: str, event: Event, detail: str = "") -> Self:
        """Give `detail` where the event's own words are not for every team that it reaches."""
        return cls(trigger, f"event:{event.number}", detail or event.summary)


@dataclass(frozen=True)
class Order:
    """One audit to take."""

    deployment: Deployment
    cause: Cause
    by: Actor
    # The current one, where the caller has it at hand.
    revision: Revision | None = None
    # What led to it and is not yet in the log.
    events: tuple[Event, ...] = ()
    # Given where its files were just analysed. Otherwise those of its last audit serve again.
    policy_faults: Sequence[Fault] | None = None


def take_audit(deployment: Deployment, cause: Cause, *, by: Actor, catalog: Catalog | None = None) -> Audit | None:
    return next(iter(take_audits([Order(deployment, cause, by)], catalog or current_catalog())), None)


def take_audits(orders: Sequence[Order], catalog: Catalog) -> list[Audit]:
    """Audits several different deployments, with the same number of queries as one."""
    deployments = [order.deployment for order in orders]
    current = current_revisions([order.deployment for order in orders if not order.revision])
    revisions = {order.deployment: order.revision or current[order.deployment.pk] for order in orders}
    new = {deployment for deployment in deployments if not deployment.is_assessed}
    last = last_audits([deployment for deployment in deployments if deployment not in new])
    analysed = {order.deployment: order.policy_faults for order in orders if order.policy_faults is not None}
    open_findings = store_postures(revisions, analysed, catalog)
    drafts = [(one, _draft(one, revisions[one.deployment], last.get(one.deployment.pk), catalog)) for one in orders]
    taken = [(order, audit) for order, audit in drafts if audit.changes or audit.trigger not in _ONLY_IF_CHANGED]
    audits = Audit.objects.bulk_create([audit for _, audit in taken])
    announce_audits(audits)
    events = [
        new_event(
            order.by,
            "audit.taken",
            f"Took audit {audit.pk}",
            deployment=order.deployment,
            audit=audit.pk,
            seal=digest_of(audit.sealed_content()),
            # No cleaning may begin after this: see `audits.queries.log`.
            final=True,
        )
        for order, audit in taken
    ]
    recount(deployments, catalog, open_findings, audits, never_counted=new)
    log_events([*(event for order in orders for event in order.events), *events])
    return audits


def _draft(order: Order, revision: Revision, last: Audit | None, catalog: Catalog) -> Audit:
    deployment, cause, assessment = order.deployment, order.cause, order.deployment.posture.assessment
    changes = changes_between(last.assessment if last else None, assessment, catalog)
    totals = _totals(assessment, deployment.lifecycle)
    if last:
        totals.subtract(_totals(last.assessment, last.lifecycle))
    return Audit(
        deployment=deployment,
        revision=revision,
        trigger=cause.trigger,
        cause=cause.key,
        detail=cause.detail,
        taken_at=deployment.posture.assessed_at,
        catalog_version=assessment.catalog_version,
        tier=deployment.tier,
        lifecycle=deployment.lifecycle,
        verdict=deployment.verdict,
        baseline_version=deployment.baseline_version,
        assessment_json=deployment.posture.assessment_json,
        changes=[change.model_dump() for change in changes],
        more_meeting=totals["meets"],
        more_not_assessed=totals["not_assessed"],
        more_falling_short=totals["falls_short"],
        more_passed=totals["passed"],
        more_never_tested=totals["never_tested"],
    )


def _totals(assessment: Assessment, lifecycle: str) -> Counter[str]:
    if lifecycle != Lifecycle.ACTIVE or not assessment.judgement:
        return Counter()
    return Counter([assessment.judgement.verdict, *(one.state for one in assessment.compositions.values())])
