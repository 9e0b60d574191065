"""Requests, decides and withdraws acceptances of risk. Each needs a reason, an end date and a second person."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audits.actions.findings import lock_findings
from audits.actions.inputs import require_ahead
from audits.agents.policy import model_for
from audits.core.assessment import results
from audits.core.assessment.acceptances import widening
from audits.core.assessment.wording import day
from audits.core.boundary.base import storable
from audits.core.redaction import redact
from audits.models import Acceptance, Audit, Deployment, Event, Finding, Trigger
from audits.pipeline.actors import log_event, require_reviewer
from audits.pipeline.auditing import Cause
from audits.pipeline.outbox import announce
from audits.pipeline.queue import audit_all
from audits.pipeline.versions import ChangedError, changes_since, require_unchanged
from audits.queries.findings import assessed_findings
from governance.accounts.models import User

MOST_ACCEPTANCE_DAYS = 366


@transaction.atomic
def request_acceptances(
    *, findings: Sequence[Finding], reason: str, ends_at: datetime, seen: int | None = None, by: User
) -> list[Acceptance]:
    """A request covers the finding as it is now, and replaces a request that is still waiting."""
    fresh = lock_findings(findings, by)
    require_unchanged(seen, _events_of(fresh))
    risks = assessed_findings(fresh)
    if seen is not None:
        _require_no_wider(fresh, risks, seen)
    if not any(map(str.isalnum, reason)):
        raise ValidationError({"reason": "Say why the risk is acceptable."})
    require_ahead("ends_at", ends_at, MOST_ACCEPTANCE_DAYS)
    made = []
    for finding in fresh:
        if finding.closed_at:
            raise ValidationError(f"“{finding.title}” is already closed in {finding.deployment.name}.")
        finding.acceptances.filter(status=Acceptance.Status.REQUESTED).update(status=Acceptance.Status.ENDED)
        acceptance = Acceptance(
            finding=finding,
            severity=finding.severity,
            about=risks[finding.pk].about,
            reason=redact(storable(reason.strip())),
            ends_at=ends_at,
            requested_by=by,
        )
        acceptance.full_clean()
        acceptance.save()
        _record(acceptance, f"Asked to accept “{finding.title}” until {day(ends_at)}: {acceptance.reason}", by)
        made.append(acceptance)
    return made


@transaction.atomic
def decide_acceptances(
    *, acceptances: Sequence[Acceptance], approve: bool, note: str = "", seen: int | None = None, by: User
) -> None:
    require_reviewer(by, "decide on an acceptance")
    fresh, now = _locked(acceptances, by), timezone.now()
    findings = [one.finding for one in fresh]
    require_unchanged(seen, _events_of(findings))
    risks = assessed_findings(findings) if approve else {}
    if not approve and not note.strip():
        raise ValidationError({"note": "Say why, so that the team knows what to do."})
    for acceptance in fresh:
        about = f"“{acceptance.finding.title}” in {acceptance.finding.deployment.name}"
        if acceptance.status != Acceptance.Status.REQUESTED:
            raise ValidationError(f"The request for {about} is already {acceptance.status}.")
        if approve and acceptance.requested_by == by:
            raise PermissionDenied(f"You asked to accept {about}, so another reviewer must approve it.")
        if approve and acceptance.ends_at <= now:
            raise ValidationError(f"The request for {about} ended on {day(acceptance.ends_at)}. Ask again.")
        if risk := risks.get(acceptance.finding_id):
            model = model_for(acceptance.finding.deployment.current_revision().boundary)
            if wider := widening(risk, acceptance.severity, acceptance.about, model):
                raise ValidationError(f"The risk of {about} is wider than the request. {wider} Ask again.")
            if acceptance.about is None:
                acceptance.about = risk.about
        acceptance.status = Acceptance.Status.APPROVED if approve else Acceptance.Status.REJECTED
        acceptance.decided_by, acceptance.decided_at, acceptance.note = by, now, redact(storable(note))
        acceptance.full_clean()
        acceptance.save()
        summary = f"{acceptance.get_status_display()} the acceptance of “{acceptance.finding.title}”"
        event = _record(acceptance, f"{summary}: {acceptance.note}" if acceptance.note else summary, by)
    if approve and fresh:
        _audit(fresh, Cause.of(Trigger.ACCEPTANCE, event, "A risk was accepted"), by)


@transaction.atomic
def end_acceptances(*, acceptances: Sequence[Acceptance], seen: int | None = None, by: User) -> None:
    fresh = _locked(acceptances, by)
    require_unchanged(seen, _events_of([one.finding for one in fresh]))
    in_force = [one for one in fresh if one.status == Acceptance.Status.APPROVED]
    for acceptance in [*in_force, *(one for one in fresh if one.status == Acceptance.Status.REQUESTED)]:
        what = "acceptance of" if acceptance.decided_at else "request to accept"
        acceptance.status = Acceptance.Status.ENDED
        acceptance.save(update_fields=["status"])
        event = _record(acceptance, f"Withdrew the {what} “{acceptance.finding.title}”", by)
    if in_force:
        _audit(in_force, Cause.of(Trigger.ACCEPTANCE, event, "An acceptance was withdrawn"), by)


def _events_of(findings: Sequence[Finding]) -> Q:
    return Q(action__startswith="acceptance.", data__finding__in=[one.pk for one in findings])


def _require_no_wider(findings: Sequence[Finding], risks: Mapping[int, results.Finding], seen: int) -> None:
    """Refuses where a finding has opened or widened since the audit that the page showed."""
    audits = Event.objects.filter(action="audit.taken")
    audited = set(audits.filter(number__gt=seen).values_list("deployment", flat=True))
    for finding in findings:
        if finding.deployment_id not in audited or finding.pk not in risks:
            continue
        last = audits.filter(deployment=finding.deployment_id, number__lte=seen).first()
        shown = Audit.objects.get(pk=last.data["audit"]).assessment.findings if last else []
        then = next((one for one in shown if one.key == finding.key), None)
        model = model_for(finding.deployment.current_revision().boundary)
        if wider := widening(risks[finding.pk], then.severity, then.about, model) if then else "It has just opened.":
            edits = changes_since(seen, Q(action="revision.added", deployment=finding.deployment_id))
            raise ChangedError([*edits, f"“{finding.title}” in {finding.deployment.name}: {wider}"])


def _locked(acceptances: Sequence[Acceptance], by: User) -> list[Acceptance]:
    lock_findings([one.finding for one in acceptances], by)
    return list(
        Acceptance.objects.filter(pk__in=[one.pk for one in acceptances]).select_related("finding__deployment__team")
    )


def _record(acceptance: Acceptance, summary: str, by: User) -> Event:
    deployment = acceptance.finding.deployment
    event = log_event(
        by,
        f"acceptance.{acceptance.status}",
        summary,
        deployment=deployment,
        acceptance=acceptance.pk,
        finding=acceptance.finding_id,
    )
    about = {"acceptance": acceptance.pk, "finding": acceptance.finding_id, "ends_at": acceptance.ends_at.isoformat()}
    announce(event.action, deployment, f"event:{event.number}", about)
    return event


def _audit(acceptances: Sequence[Acceptance], cause: Cause, by: User) -> None:
    audit_all(Deployment.objects.filter(pk__in={one.finding.deployment_id for one in acceptances}), cause, by=by)
