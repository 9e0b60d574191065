"""The evidence behind an audit, as it stood when the audit was taken."""

from dataclasses import dataclass
from datetime import datetime

from audits.core.assessment.results import Standing
from audits.core.assessment.subjects import subject_name
from audits.core.catalog import Catalog
from audits.models import Audit, Event, Evidence

_DECISIONS = {f"evidence.{review}": review for review in (Evidence.Review.ACCEPTED, Evidence.Review.REJECTED)}


@dataclass(frozen=True)
class PastReview:
    state: str
    by: str | None = None
    at: datetime | None = None
    # None where a later review has replaced it.
    note: str | None = None


@dataclass(frozen=True)
class OwnRecord:
    evidence: Evidence
    name: str
    review: PastReview
    # The facets on which it depends that differ in the audit's revision.
    changed: list[str]


@dataclass(frozen=True)
class SharedRecord:
    """All that may be said of another deployment's evidence."""

    id: int
    subject: str
    name: str
    result: str
    basis: str
    gathered_at: datetime
    expires_at: datetime


def own_evidence(audit: Audit, catalog: Catalog) -> list[OwnRecord]:
    rows = (
        audit.deployment.evidence.filter(recorded_at__lte=audit.taken_at)
        .select_related("recorded_by", "reviewed_by", "revision")
        .defer("revision__boundary_json", "revision__answers_json")
        .prefetch_related("attachments")
    )
    events = audit.deployment.events.filter(action__in=["evidence.recorded", *_DECISIONS], at__lte=audit.taken_at)
    last_events = {event.data["evidence"]: event for event in events.order_by("number")}
    return [
        OwnRecord(
            row,
            subject_name(catalog, row.subject),
            _review_then(row, audit, last_events[row.pk]),
            [name for name, was in row.digests.items() if audit.revision.digests.get(name) != was],
        )
        for row in rows
    ]


def _review_then(row: Evidence, audit: Audit, event: Event) -> PastReview:
    """A record keeps only its last review, so an earlier one comes from the log."""
    if row.reviewed_at is None or row.reviewed_at <= audit.taken_at:
        return PastReview(
            row.review, row.reviewed_by.username if row.reviewed_by else None, row.reviewed_at, row.review_note
        )
    state = _DECISIONS[event.action].value if event.action in _DECISIONS else event.data["review"]
    return PastReview(state) if state == Evidence.Review.PENDING else PastReview(state, event.actor, event.at)


def _standings(audit: Audit) -> list[Standing]:
    return [*(control.standing for control in audit.assessment.controls), *audit.assessment.compositions.values()]


def shared_evidence(audit: Audit, catalog: Catalog) -> list[SharedRecord]:
    """Those that the audit cites. What is shared today says nothing of what was shared then."""
    cited = Evidence.objects.filter(pk__in={one.evidence for one in _standings(audit)}).exclude(
        deployment=audit.deployment
    )
    return [
        SharedRecord(
            one.pk,
            one.subject,
            subject_name(catalog, one.subject),
            one.result,
            one.basis,
            one.gathered_at,
            one.expires_at,
        )
        for one in cited.defer("summary")
    ]
