"""Records, reviews and shares evidence."""

import hashlib
import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import cast

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audits.actions.inputs import checked_external_id, conflict
from audits.agents.registry import AGENTS
from audits.core.advisories import components
from audits.core.assessment.basis import basis_of
from audits.core.assessment.inputs import SubjectType
from audits.core.assessment.subjects import can_share, subject_digests, subject_name, subjects_of
from audits.core.assessment.wording import listing
from audits.core.boundary.base import storable
from audits.core.boundary.facts import section_title
from audits.core.catalog import Catalog
from audits.core.redaction import redact
from audits.models import Attachment, AttachmentContent, Deployment, Event, Evidence, Lifecycle, Revision, Trigger
from audits.models.evidence import EVIDENCE_DAYS
from audits.pipeline.actors import EXECMAP, log_event, require_reviewer, require_writer
from audits.pipeline.auditing import Cause, take_audit
from audits.pipeline.locks import lock_deployment, lock_organization
from audits.pipeline.queue import audit_all
from audits.pipeline.versions import require_unchanged
from audits.queries.assessing import matching_deployments
from audits.queries.catalog import current_catalog
from governance.accounts.models import Role, Token, User

MOST_EVIDENCE_DAYS = 730
MOST_ATTACHMENT_BYTES = 25 * 2**20
_LINK = re.compile(r"\bhttps?://\w", re.IGNORECASE)
_CLOCK_SKEW, LONGEST_AGO = timedelta(minutes=5), timedelta(days=3653)


@transaction.atomic
def record_evidence(
    *,
    deployment: Deployment,
    subject_type: str,
    subject: str,
    result: str,
    method: str,
    summary: str = "",
    gathered_at: datetime | None = None,
    gathered_by: str = "",
    expires_at: datetime | None = None,
    revision_number: int | None = None,
    attachments: Sequence[tuple[str, bytes]] = (),
    link: str = "",
    external_id: str = "",
    token: Token | None = None,
    by: User,
) -> Evidence:
    """Records a test of the revision that was current at `gathered_at`, or of `revision_number`.

    The `link` becomes the summary's last line. Sent again under its `external_id`, it gives the earlier record back.
    """
    # Procurement passes on what a vendor reported of a deployment that it proposes.
    if not (by.role == Role.PROCUREMENT and method == "vendor" and deployment.lifecycle == Lifecycle.PROPOSED):
        require_writer(by, deployment.team)
    lock_for_evidence(deployment, [result])
    evidence = Evidence(
        deployment=deployment,
        subject_type=subject_type,
        subject=subject,
        result=result,
        method=method,
        summary=redact(storable(_with_link(summary, link))),
        gathered_by=redact(storable(gathered_by)) or by.username,
        external_id=checked_external_id(external_id),
        recorded_by=by,
    )
    if evidence.external_id and (earlier := deployment.evidence.filter(external_id=evidence.external_id).first()):
        return _require_same_content(earlier, evidence, gathered_at, attachments)
    if basis_of(method, subject, evidence.external_id) == "observed":
        raise ValidationError({"external_id": "An id of this form is kept for the reports of `execmap probe`."})
    evidence.gathered_at, evidence.expires_at = checked_dates(gathered_at, expires_at)
    evidence.revision = _revision_tested(evidence, revision_number)
    evidence.software = [one.model_dump() for one in components(evidence.revision.boundary, AGENTS)]
    set_first_review(evidence, accepted=by.is_reviewer)
    # A vendor's pass verifies nothing, so it needs no proof.
    has_proof = any(data for _, data in attachments) or _LINK.search(evidence.summary)
    if evidence.review != Evidence.Review.NOT_NEEDED and not has_proof:
        raise ValidationError({"attachments": "A pass that a person attests needs an attachment or a link."})
    catalog = current_catalog()
    event = add_evidence(evidence, attachments, catalog, token)
    take_audit(deployment, Cause.of(Trigger.EVIDENCE, event), by=by, catalog=catalog)
    return evidence


def _with_link(summary: str, link: str) -> str:
    if not link:
        return summary
    try:
        URLValidator(["http", "https"])(link)
    except ValidationError:
        raise ValidationError({"link": "Give a whole address that starts with https:// or http://."}) from None
    return f"{summary}\n{link}".lstrip()


def lock_for_evidence(deployment: Deployment, results: Collection[str]) -> None:
    if Evidence.Result.FAILED in results:
        lock_organization()  # A failure may reach other deployments; see `add_evidence`.
    lock_deployment(deployment)


def add_evidence(
    evidence: Evidence, attachments: Sequence[tuple[str, bytes]], catalog: Catalog, token: Token | None
) -> Event:
    """Stores and logs a record. The caller holds the locks, and then audits the deployment."""
    by, subject = evidence.recorded_by, evidence.subject
    evidence.digests = _digests_tested(catalog, evidence.revision, evidence.subject_type, subject)
    evidence.full_clean()
    # Those who rely on a shared result must hear that the very same set-up has now failed.
    same = Evidence.objects.filter(shared=True, subject_type=evidence.subject_type, subject=subject)
    is_failure = evidence.result == Evidence.Result.FAILED
    evidence.shared = is_failure and by.can_write and any(one.digests == evidence.digests for one in same)
    evidence.save()
    for name, data in attachments:
        _attach(evidence, name, data)
    summary = f"Recorded a {evidence.method} of “{subject_name(catalog, subject)}”: {evidence.result}"
    about = {"evidence": evidence.pk, "review": evidence.review, "token": token and token.pk}
    event = log_event(by, "evidence.recorded", summary, deployment=evidence.deployment, **about)
    if evidence.shared:
        _audit_borrowers(evidence, event)
    return event


@transaction.atomic
def review_evidence(*, evidence: Evidence, accept: bool, note: str = "", seen: int | None = None, by: User) -> None:
    """Accepts or rejects a pass. Overturning another reviewer needs `seen`, to show that their review was read."""
    require_reviewer(by, "review evidence")
    lock_organization()
    evidence.refresh_from_db()
    require_unchanged(seen, _decisions_on([evidence]))
    if evidence.review == Evidence.Review.NOT_NEEDED:
        raise ValidationError("Only a pass that could verify is reviewed. A failure stands until a later test passes.")
    if not accept and not note.strip():
        raise ValidationError({"note": "Say why, so that the team can do better."})
    wanted = Evidence.Review.ACCEPTED if accept else Evidence.Review.REJECTED
    if (evidence.review, evidence.reviewed_by, evidence.review_note) == (wanted, by, redact(storable(note))):
        return
    earlier = {} if evidence.review == Evidence.Review.PENDING else {"overturned": _review_of(evidence)}
    # A pass that counted as soon as it was recorded has had no review to overturn.
    is_unread = seen is None and evidence.reviewed_by != by
    if earlier and is_unread and evidence.deployment.events.filter(_reviews_of(evidence)).exists():
        said = f"{evidence.reviewed_by} has already {evidence.review} this pass. Read that review before you change it."
        raise conflict(said, "accept")
    evidence.review = wanted
    evidence.reviewed_by, evidence.reviewed_at, evidence.review_note = by, timezone.now(), redact(storable(note))
    evidence.shared = evidence.shared and accept
    evidence.full_clean()
    evidence.save()
    summary = f"{evidence.get_review_display()} evidence {evidence.pk}"
    told = f"{summary}: {evidence.review_note}" if evidence.review_note else summary
    event = log_event(
        by, f"evidence.{evidence.review}", told, deployment=evidence.deployment, evidence=evidence.pk, **earlier
    )
    take_audit(evidence.deployment, Cause.of(Trigger.EVIDENCE, event, summary), by=by)
    _audit_borrowers(evidence, event)


def _reviews_of(evidence: Evidence) -> Q:
    return Q(action__in=("evidence.accepted", "evidence.rejected"), data__evidence=evidence.pk)


def _decisions_on(records: Sequence[Evidence]) -> Q:
    return Q(action__startswith="evidence.", data__evidence__in=[one.pk for one in records])


def _review_of(evidence: Evidence) -> dict[str, str]:
    return {
        "review": evidence.review,
        "by": evidence.reviewed_by.username if evidence.reviewed_by else "",
        "at": evidence.reviewed_at.isoformat() if evidence.reviewed_at else "",
        "note": evidence.review_note,
    }


@transaction.atomic
def accept_passes(*, passes: Sequence[Evidence], seen: int | None = None, by: User) -> None:
    """All or none, each with the event and the audit that it would have alone."""
    require_reviewer(by, "review evidence")
    lock_organization()
    require_unchanged(seen, _decisions_on(passes))
    for evidence in Evidence.objects.filter(pk__in=[one.pk for one in passes]).order_by("gathered_at", "pk"):
        # Another reviewer's rejection must not be overturned unread.
        if evidence.review != Evidence.Review.PENDING:
            raise ValidationError("One of these is no longer awaiting review, so none was accepted. Tick them again.")
        review_evidence(evidence=evidence, accept=True, by=by)


@transaction.atomic
def share_evidence(*, evidence: Evidence, shared: bool, seen: int | None = None, by: User) -> None:
    """Shared evidence counts for every deployment that has the same digests, now or later."""
    require_reviewer(by, "share evidence")
    lock_organization()
    evidence.refresh_from_db()
    require_unchanged(seen, _decisions_on([evidence]))
    if shared and not evidence.counts:
        raise ValidationError("Only an accepted pass or a failure can be shared.")
    if shared and not can_share(evidence.digests):
        unknown = listing([section_title(name).lower() for name, digest in evidence.digests.items() if digest is None])
        raise ValidationError(f"It depends on settings that were unknown, and those never match: {unknown}.")
    evidence.shared = shared
    evidence.save(update_fields=["shared"])
    summary = f"{'Shared' if shared else 'Stopped sharing'} evidence {evidence.pk}"
    event = log_event(
        by, "evidence.sharing_changed", summary, deployment=evidence.deployment, evidence=evidence.pk, shared=shared
    )
    _audit_borrowers(evidence, event)


def _audit_borrowers(evidence: Evidence, event: Event) -> None:
    # Their teams may not know who recorded it, so the audit names nobody.
    cause = Cause.of(Trigger.EVIDENCE, event, "Shared evidence changed")
    if evidence.shared:
        audit_all(matching_deployments(evidence), cause, by=EXECMAP)
    else:
        former = list(evidence.borrowers.values_list("pk", flat=True))
        evidence.borrowers.clear()
        audit_all(Deployment.objects.filter(pk__in=former), cause, by=EXECMAP)


def _require_same_content(
    earlier: Evidence, new: Evidence, gathered_at: datetime | None, attachments: Sequence[tuple[str, bytes]]
) -> Evidence:
    fields = ("subject_type", "subject", "result", "method", "summary")
    attached = [hashlib.sha256(data).hexdigest() for _, data in attachments]
    if (
        any(getattr(earlier, name) != getattr(new, name) for name in fields)
        or (gathered_at and abs(gathered_at - earlier.gathered_at) > _CLOCK_SKEW)
        or attached != [one.sha256 for one in earlier.attachments.all()]
    ):
        raise conflict(f"Evidence {earlier.pk} has this external id, and other content.", "external_id")
    return earlier


def checked_dates(gathered_at: datetime | None, expires_at: datetime | None) -> tuple[datetime, datetime]:
    now = timezone.now()
    if gathered_at and gathered_at > now + _CLOCK_SKEW:
        raise ValidationError({"gathered_at": "That is in the future. Times are in UTC."})
    if gathered_at and gathered_at < now - LONGEST_AGO:
        raise ValidationError({"gathered_at": "That is more than ten years ago."})
    gathered_at = min(gathered_at or now, now).astimezone(UTC)
    expires_at = expires_at or gathered_at + timedelta(days=EVIDENCE_DAYS)
    if expires_at <= gathered_at:
        raise ValidationError({"expires_at": "That is before the evidence was gathered. Choose a later day."})
    if expires_at > gathered_at + timedelta(days=MOST_EVIDENCE_DAYS):
        raise ValidationError(
            {"expires_at": f"Evidence expires within {MOST_EVIDENCE_DAYS} days after it was gathered."}
        )
    return gathered_at, expires_at


def _revision_tested(evidence: Evidence, number: int | None) -> Revision:
    deployment, gathered_at = evidence.deployment, evidence.gathered_at
    if number is None:
        if evidence.result == Evidence.Result.PASSED and gathered_at < deployment.created_at - _CLOCK_SKEW:
            raise ValidationError({"revision": "It ran before this was registered. Say which revision it tested."})
        return deployment.revisions.filter(Q(created_at__lte=gathered_at) | Q(number=1))[0]
    if revision := deployment.revisions.filter(number=number).first():
        return revision
    raise ValidationError({"revision": f"This deployment has no revision {number}."})


def _digests_tested(catalog: Catalog, revision: Revision, subject_type: str, subject: str) -> dict[str, str | None]:
    if (subject_type, subject) not in subjects_of(revision.boundary, catalog):
        name = subject_name(catalog, redact(storable(subject)))
        raise ValidationError(
            {"subject": f"Revision {revision.number} of this deployment has no {subject_type} “{name}”."}
        )
    return subject_digests(catalog, cast(SubjectType, subject_type), subject, revision.digests)


def set_first_review(evidence: Evidence, *, accepted: bool) -> None:
    if evidence.result != Evidence.Result.PASSED or evidence.method == Evidence.Method.VENDOR:
        evidence.review = Evidence.Review.NOT_NEEDED
    elif accepted:
        evidence.review, evidence.reviewed_at = Evidence.Review.ACCEPTED, timezone.now()
        evidence.reviewed_by = evidence.recorded_by if evidence.recorded_by.is_reviewer else None
    else:
        evidence.review = Evidence.Review.PENDING


def _attach(evidence: Evidence, name: str, data: bytes) -> None:
    name = redact(storable(name))[-255:] or "attachment"
    if len(data) > MOST_ATTACHMENT_BYTES:
        raise ValidationError({"attachments": f"{name}: an attachment may hold {MOST_ATTACHMENT_BYTES // 2**20} MiB."})
    digest = hashlib.sha256(data).hexdigest()
    attachment = Attachment.objects.create(evidence=evidence, name=name, size=len(data), sha256=digest)
    AttachmentContent.objects.create(attachment=attachment, data=data)
