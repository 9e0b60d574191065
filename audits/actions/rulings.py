"""A reviewer's rulings that a category does not apply."""

from datetime import datetime

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audits.actions.inputs import require_ahead
from audits.core.redaction import redact
from audits.models import Deployment, Ruling, Trigger
from audits.pipeline.actors import log_event, require_reviewer
from audits.pipeline.auditing import Cause, take_audit
from audits.pipeline.locks import lock_deployment
from audits.pipeline.versions import require_unchanged
from audits.queries.catalog import current_catalog
from governance.accounts.models import User

MOST_RULING_DAYS = 730


@transaction.atomic
def rule_not_applicable(
    *, deployment: Deployment, category: str, reason: str, ends_at: datetime, seen: int | None = None, by: User
) -> Ruling:
    require_reviewer(by, "rule that a category does not apply")
    lock_deployment(deployment)
    require_unchanged(seen, _rulings_on(deployment, category) | Q(action="revision.added", deployment=deployment))
    catalog, now = current_catalog(), timezone.now()
    if category not in catalog.categories:
        raise ValidationError({"category": "There is no such category."})
    require_ahead("ends_at", ends_at, MOST_RULING_DAYS)
    ruling = Ruling(
        deployment=deployment, category=category, reason=redact(reason.strip()), ends_at=ends_at, ruled_by=by
    )
    ruling.full_clean()
    deployment.rulings.filter(category=category, ends_at__gt=now).update(ends_at=now)
    ruling.save()
    summary = f"Ruled that {catalog.categories[category].short_name} does not apply: {ruling.reason}"
    event = log_event(by, "ruling.made", summary, deployment=deployment, ruling=ruling.pk)
    take_audit(deployment, Cause.of(Trigger.RULING, event), by=by)
    return ruling


@transaction.atomic
def end_ruling(*, ruling: Ruling, seen: int | None = None, by: User) -> None:
    require_reviewer(by, "end a ruling")
    lock_deployment(ruling.deployment)
    require_unchanged(seen, _rulings_on(ruling.deployment, ruling.category))
    now = timezone.now()
    if Ruling.objects.filter(pk=ruling.pk, ends_at__gt=now).update(ends_at=now):
        summary = f"Ended the ruling on {ruling.category}"
        event = log_event(by, "ruling.ended", summary, deployment=ruling.deployment, ruling=ruling.pk)
        take_audit(ruling.deployment, Cause.of(Trigger.RULING, event), by=by)


def _rulings_on(deployment: Deployment, category: str) -> Q:
    return Q(data__ruling__in=list(deployment.rulings.filter(category=category).values_list("pk", flat=True)))
