"""Adds, pauses, tests and removes notification targets. Only an admin can."""

import base64
import secrets

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audits.core.network import NetworkError, parse_url
from audits.models import Message, Target
from audits.notifications.daily_summary import slack_body
from audits.pipeline.actors import Actor, log_event, require_admin
from audits.pipeline.locks import lock_organization
from audits.pipeline.outbox import enqueue_messages, webhook_message
from audits.pipeline.versions import require_unchanged
from governance.accounts.models import Team
from governance.task_dispatch import wake


@transaction.atomic
def add_target(*, name: str, kind: str, url: str, team: Team | None = None, by: Actor) -> Target:
    require_admin(by)
    try:
        parse_url(url, allow_private=settings.ALLOW_PRIVATE_TARGETS)
    except NetworkError as error:
        raise ValidationError({"url": str(error)}) from None
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}" if kind == Target.Kind.WEBHOOK else ""
    target = Target(name=name, kind=kind, url=url, team=team, secret=secret)
    target.full_clean()
    target.save()
    log_event(
        by, "target.added", f"Added the target {name} at {target.host}", target=target.pk, team=team and team.slug
    )
    return target


@transaction.atomic
def pause_target(*, target: Target, paused: bool, seen: int | None = None, by: Actor) -> None:
    """Pauses or resumes a target. While it is paused nothing new is queued, and queued messages wait."""
    require_admin(by)
    lock_organization()
    require_unchanged(seen, _changes_to(target))
    target.is_active, target.told_until = not paused, timezone.now()
    target.disabled_because, target.failing_since, target.slowed_until = "", None, None
    target.save(update_fields=["is_active", "told_until", "disabled_because", "failing_since", "slowed_until"])
    log_event(by, "target.changed", f"{'Paused' if paused else 'Resumed'} the target {target.name}", target=target.pk)
    wake("deliver")


@transaction.atomic
def remove_target(*, target: Target, seen: int | None = None, by: Actor) -> None:
    require_admin(by)
    # Another write may be queueing a message for it.
    lock_organization()
    require_unchanged(seen, _changes_to(target))
    summary, pk = f"Removed the target {target.name}", target.pk
    target.delete()
    log_event(by, "target.removed", summary, target=pk)


@transaction.atomic
def send_test(*, target: Target, by: Actor) -> None:
    """Queues a test message. It also ends a slowdown, so that an admin who has fixed the receiver need not wait."""
    require_admin(by)
    Target.objects.filter(pk=target.pk).update(slowed_until=None)
    event = log_event(by, "target.tested", f"Sent a test to {target.name}", target=target.pk)
    message = webhook_message(target, "test", f"event:{event.number}", {})
    if target.kind == Target.Kind.SLACK:
        message.body = slack_body(["This is a test from execmap."])
    enqueue_messages([message])


@transaction.atomic
def redeliver(*, message: Message, by: Actor) -> None:
    """Queues a message again, with the same id and body."""
    require_admin(by)
    Message.objects.filter(pk=message.pk).update(next_attempt_at=timezone.now(), failures=0)
    log_event(by, "message.redelivered", f"Queued message {message.pk} again")
    wake("deliver")


def _changes_to(target: Target) -> Q:
    return Q(data__target=target.pk) & ~Q(action="target.tested")
