"""Assigns, discusses and closes findings. An action that takes several does all or none."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import transaction
from django.db.models import Q

from audits.actions.inputs import require_ahead
from audits.core.assessment.subjects import subject_name
from audits.core.boundary.base import storable
from audits.core.redaction import redact
from audits.models import ClosedFailure, Comment, Deployment, Finding, Trigger
from audits.pipeline.actors import log_event, require_reviewer, require_writer
from audits.pipeline.auditing import Cause, take_audit
from audits.pipeline.locks import lock_deployment, lock_organization
from audits.pipeline.queue import current_assessment
from audits.pipeline.totals import recount
from audits.pipeline.versions import require_unchanged
from audits.queries.catalog import current_catalog
from governance.accounts.models import Team, User

_LONGEST_WAIT = timedelta(days=366)


def lock_findings(findings: Sequence[Finding], by: User) -> list[Finding]:
    """Takes the lock, reloads the findings and checks that `by` may change each."""
    lock_organization()
    fresh = list(
        Finding.objects.filter(pk__in=[one.pk for one in findings]).select_related("deployment__team").order_by("pk")
    )
    for team in {finding.deployment.team for finding in fresh}:
        require_writer(by, team)
    return fresh


@transaction.atomic
def assign_findings(*, findings: Sequence[Finding], assignee: User | None, seen: int | None = None, by: User) -> None:
    """With no assignee, each goes back to its deployment's owner."""
    their_teams = set(Team.objects.writable_by(assignee)) if assignee else set()
    fresh = lock_findings(findings, by)
    require_unchanged(seen, Q(action="finding.assigned", data__finding__in=[one.pk for one in fresh]))
    for finding in fresh:
        if assignee and finding.deployment.team not in their_teams:
            raise ValidationError({"assignee": f"{assignee} cannot work on {finding.deployment.team}'s deployments."})
        finding.assignee = assignee
        finding.save(update_fields=["assignee"])
        summary = f"Assigned “{finding.title}” to {assignee or 'the owner'}"
        log_event(by, "finding.assigned", summary, deployment=finding.deployment, finding=finding.pk)


@transaction.atomic
def track_finding(
    *,
    finding: Finding,
    due_at: datetime | None = None,
    ticket_url: str | None = None,
    seen: int | None = None,
    by: User,
) -> None:
    """What is None keeps its value. Only a reviewer can put the date off, so that no team hides its own lateness."""
    [finding] = lock_findings([finding], by)
    require_unchanged(seen, Q(action="finding.tracked", data__finding=finding.pk))
    changes = []
    if due_at and due_at != finding.due_at:
        if finding.closed_at:
            raise ValidationError({"due_at": "The finding is closed."})
        require_ahead("due_at", due_at, _LONGEST_WAIT.days)
        if due_at > finding.due_at:
            require_reviewer(by, "put off a due date. Choose an earlier day, or ask to accept the risk")
        changes.append(f"due date {finding.due_at:%Y-%m-%d} → {due_at:%Y-%m-%d}")
        finding.due_at, finding.has_chosen_date = due_at, True
    if ticket_url is not None and ticket_url != finding.ticket_url:
        if ticket_url:
            _check_link(ticket_url)
        changes.append(f"ticket {finding.ticket_url or 'none'} → {ticket_url or 'none'}")
        finding.ticket_url = ticket_url
    if changes:
        finding.save(update_fields=["due_at", "has_chosen_date", "ticket_url"])
        recount([finding.deployment], current_catalog(), finding.deployment.findings.open())
        summary = f"Changed “{finding.title}”: {'; '.join(changes)}"
        log_event(by, "finding.tracked", summary, deployment=finding.deployment, finding=finding.pk)


def _check_link(url: str) -> None:
    try:
        URLValidator(schemes=["https", "http"])(url)
    except ValidationError:
        raise ValidationError({"ticket_url": "Give the ticket's whole address, starting with https://."}) from None
    if redact(storable(url)) != url:
        raise ValidationError({"ticket_url": "This address seems to hold a secret. Give it without."})


@transaction.atomic
def comment_on_findings(*, findings: Sequence[Finding], text: str, by: User) -> None:
    for finding in lock_findings(findings, by):
        comment = Comment(finding=finding, author=by, text=redact(storable(text.strip())))
        comment.full_clean()
        comment.save()
        summary = f"Commented on “{finding.title}”"
        log_event(
            by, "finding.commented", summary, deployment=finding.deployment, finding=finding.pk, text=comment.text
        )


@transaction.atomic
def close_failure(*, finding: Finding, reason: str, seen: int | None = None, by: User) -> None:
    """Closes a failed test of a removed control, for this deployment alone and only while it stays removed."""
    require_reviewer(by, "close a failed test")
    lock_deployment(finding.deployment)
    deployment = Deployment.objects.get(pk=finding.deployment_id)
    tests = list(deployment.evidence.filter(subject=finding.subject).values_list("pk", flat=True))
    require_unchanged(seen, Q(deployment=deployment) & (Q(action="revision.added") | Q(data__evidence__in=tests)))
    evidence = current_assessment(deployment).closable_failure(finding.key)
    if evidence is None:
        raise ValidationError("Only a failed test whose control is known to be removed can be closed.")
    if not any(map(str.isalnum, reason)):
        raise ValidationError({"reason": "Say why this control is not needed, or what has taken its place."})
    closed = ClosedFailure(
        deployment=deployment, evidence_id=evidence, reason=redact(storable(reason.strip())), closed_by=by
    )
    closed.full_clean()
    closed.save()
    summary = f"Closed the failed test of {subject_name(current_catalog(), finding.subject)}: {closed.reason}"
    event = log_event(by, "failure.closed", summary, deployment=deployment, evidence=evidence, finding=finding.pk)
    take_audit(deployment, Cause.of(Trigger.EVIDENCE, event), by=by)
