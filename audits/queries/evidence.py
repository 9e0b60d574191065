"""Evidence, with whether each record counts."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.utils import timezone
from pydantic import ValidationError

from audits.core.assessment import Assessment
from audits.core.assessment.engine import evidence_statuses
from audits.core.assessment.evidence_status import EvidenceStatus, Status
from audits.core.assessment.subjects import subject_name
from audits.core.catalog import Catalog
from audits.models import AttachmentContent, Deployment, Evidence, Revision
from audits.probes.report import ProbeRecord
from audits.queries.assessing import assessment_inputs, current_revisions
from governance.accounts.models import User

_WORDS: dict[Status, str] = {
    "counts": "Counts",
    "stale": "Stale",
    "superseded": "Superseded",
    "stands": "Still stands",
    "cleared": "Cleared",
    "pending": "Awaiting review",
    "rejected": "Rejected",
    "no_effect": "Changes no state",
}


def visible_evidence(user: User) -> QuerySet[Evidence]:
    return Evidence.objects.visible_to(user).select_related("deployment__team", "recorded_by", "reviewed_by")


def awaiting_review(rows: QuerySet[Evidence]) -> QuerySet[Evidence]:
    """The passes that a review could make count: a later accepted pass of the deployment's own supersedes one."""
    pending, on_newer = _pending(rows)
    overtaken = pending.filter(on_newer).order_by().values_list("pk", "digests", _current_digests())
    return pending.filter(~on_newer | Q(pk__in=[pk for pk, then, now in overtaken if not _changed(then, now)]))


def count_awaiting_review(rows: QuerySet[Evidence]) -> int:
    """The number of `awaiting_review`, in one query."""
    pending, on_newer = _pending(rows)
    groups = pending.order_by().values(
        then=Case(When(on_newer, then="digests")), now=Case(When(on_newer, then=_current_digests()))
    )
    counts = groups.annotate(count=Count("pk")).values_list("then", "now", "count")
    return sum(count for then, now, count in counts if not (then and _changed(then, now)))


def _pending(rows: QuerySet[Evidence]) -> tuple[QuerySet[Evidence], Exists]:
    """Those with no later accepted pass on the same configuration, and whether there is one on a newer.

    That supersedes a pass too, unless the deployment has gone back to the configuration that it tested.
    """
    later = Evidence.objects.filter(
        Q(expires_at__gt=timezone.now()) | Q(expires_at__gte=OuterRef("expires_at")),
        deployment=OuterRef("deployment"),
        subject=OuterRef("subject"),
        review=Evidence.Review.ACCEPTED,
        gathered_at__gt=OuterRef("gathered_at"),
    )
    pending = rows.filter(~Exists(later.filter(digests=OuterRef("digests"))), review=Evidence.Review.PENDING)
    return pending, Exists(later.filter(revision__number__gt=OuterRef("revision__number")))


def _current_digests() -> Subquery:
    current = Revision.objects.filter(deployment=OuterRef("deployment"), number=OuterRef("deployment__revision_number"))
    return Subquery(current.values("digests"))


def _changed(then: dict[str, str | None], now: dict[str, str | None]) -> list[str]:
    return [name for name, was in then.items() if now.get(name) != was]


@dataclass(frozen=True)
class ListedEvidence:
    evidence: Evidence
    name: str
    # The facets on which it depends that have changed since it was gathered.
    changed: list[str]
    effect: EvidenceStatus

    @property
    def word(self) -> str:
        return _WORDS[self.effect.status]

    @property
    def is_in_force(self) -> bool:
        return self.effect.status in ("counts", "stands")

    @property
    def will_expire(self) -> bool:
        """Beside any other record, a date in the future would read as "good until"."""
        return self.effect.status in ("counts", "pending")


def listed(rows: Iterable[Evidence], catalog: Catalog, held_against: Deployment | None = None) -> list[ListedEvidence]:
    """Each record with its effect on its own deployment, or on `held_against` if that is given."""
    pairs = [(row, held_against or row.deployment) for row in rows]
    pending = {row.pk for row, _ in pairs if row.review == Evidence.Review.PENDING}
    waiting = set(awaiting_review(Evidence.objects.filter(pk__in=pending)).values_list("pk", flat=True))
    to_weigh = defaultdict(set)
    for row, deployment in pairs:
        if row.counts or row.pk in waiting:
            to_weigh[deployment].add(row.pk)
    revisions = current_revisions(list({deployment for _, deployment in pairs}))
    found = dict.fromkeys(
        pending - waiting, EvidenceStatus("superseded", "A later pass was accepted, so it needs no review.")
    )
    for one, given in assessment_inputs({one: revisions[one.pk] for one in to_weigh}, catalog, timezone.now()).items():
        found |= evidence_statuses(given, to_weigh[one])
    return [
        ListedEvidence(
            row,
            subject_name(catalog, row.subject),
            [] if row.setup else _changed(row.digests, revisions[deployment.pk].digests),
            found.get(row.pk) or EvidenceStatus("rejected" if row.review == Evidence.Review.REJECTED else "no_effect"),
        )
        for row, deployment in pairs
    ]


def probe_records(rows: Iterable[Evidence]) -> dict[int, ProbeRecord]:
    """By the id of the evidence.

    Anybody can attach a file of that name, so one that does not fit its record is only an attachment.
    """
    results, found = {row.pk: row.result for row in rows}, {}
    files = AttachmentContent.objects.filter(attachment__evidence__in=results, attachment__name=ProbeRecord.FILE_NAME)
    # A few at a time, since each may be as large as any attachment.
    for pk, data in files.order_by("pk").values_list("attachment__evidence", "data").iterator(chunk_size=4):
        with suppress(ValidationError):
            record = ProbeRecord.model_validate_json(bytes(data))
            if record.test.result == results[pk] and pk not in found:
                found[pk] = record
    return found


@dataclass(frozen=True)
class ProbeFixes:
    evidence: Evidence
    fixes: list[str]
    changed_since: bool


def probe_fixes(user: User, assessment: Assessment) -> dict[str, ProbeFixes]:
    """By subject, for the failures that stand. A fix can name paths, so another team's shared failure gives none."""
    standings = [*(control.standing for control in assessment.controls), *assessment.compositions.values()]
    failed = {one.evidence: one.changed_since for one in standings if one.state == "failed"}
    rows = Evidence.objects.visible_to(user).in_bulk(list(failed))
    return {
        rows[pk].subject: ProbeFixes(rows[pk], record.test.fixes, failed[pk])
        for pk, record in probe_records(rows.values()).items()
        if record.test.fixes
    }
