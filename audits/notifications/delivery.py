"""Sends each queued message at least once. A receiver recognises a repeat by its id."""

import logging
import random
import smtplib
import time
from datetime import datetime, timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from audits.core.boundary.base import storable
from audits.models import DeliveryAttempt, Message, Target
from audits.notifications.http import DeliveryError, post, signature_headers
from audits.pipeline.actors import EXECMAP, log_event
from audits.pipeline.locks import lock_slug
from audits.pipeline.outbox import enqueue_messages
from audits.queries.links import absolute
from governance.accounts.models import Role, User

logger = logging.getLogger(__name__)

# After the last of these it is given up, about three days from the first attempt.
RETRIES = [
    timedelta(seconds=5),
    *(timedelta(minutes=n) for n in (5, 30)),
    *(timedelta(hours=n) for n in (2, 5, 10, 14, 20, 24)),
]
# If a worker dies while sending, another takes the message and its target over after this long.
_LEASE = timedelta(minutes=5)
# No attempt starts after a turn's time is up, and no turn after a batch's. So a turn ends well within its lease.
_TURN, _TURN_SECONDS, _BATCH_SECONDS = 50, 5, 20
_SHORTEST_PAUSE, _LONGEST_PAUSE = timedelta(minutes=1), timedelta(hours=1)
_DISABLE_AFTER_DAYS = 5


def deliver_due_messages() -> bool:
    """Sends due mail, then each target's messages, starting with the target that has waited longest.

    Says whether it is worth calling again at once.
    """
    tried = _send_some(_due().filter(target=None))
    stop_at = time.monotonic() + _BATCH_SECONDS
    waiting = Target.objects.filter(Exists(_due().filter(target=OuterRef("pk"))), claimed_until__lte=timezone.now())
    for target in list(waiting.order_by("claimed_until")):
        # One worker at a time, so that a slow target cannot occupy them all.
        row, lease = Target.objects.filter(pk=target.pk), timezone.now() + _LEASE
        if time.monotonic() < stop_at and row.filter(claimed_until=target.claimed_until).update(claimed_until=lease):
            try:
                tried |= _send_some(_due().filter(target=target))
            finally:
                row.filter(claimed_until=lease).update(claimed_until=timezone.now())
    return tried


def _due() -> QuerySet[Message]:
    now = timezone.now()
    held = Target.objects.filter(Q(is_active=False) | Q(slowed_until__gt=now))
    return Message.objects.filter(next_attempt_at__lte=now).exclude(target__in=held)


def _send_some(due: QuerySet[Message]) -> bool:
    stop_at, tried = time.monotonic() + _TURN_SECONDS, False
    for message in list(due.select_related("target", "recipient").order_by("next_attempt_at")[:_TURN]):
        # Through `due`, since the last reply may have slowed or disabled the target.
        unclaimed = due.filter(pk=message.pk, next_attempt_at=message.next_attempt_at)
        message.next_attempt_at = timezone.now() + _LEASE
        if unclaimed.update(next_attempt_at=message.next_attempt_at):
            _attempt(message)
            tried = True
        if time.monotonic() >= stop_at:
            break
    return tried


def _attempt(message: Message) -> None:
    failure = None
    try:
        outcome = _post(message, message.target) if message.target else _mail(message)
    except DeliveryError as error:
        failure = error
    except Exception as error:
        logger.error("Message %s could not be sent: %s", message.pk, type(error).__name__)
        failure = DeliveryError(f"Could not be sent ({type(error).__name__}).")
    with transaction.atomic():
        # It keeps the target from being removed, and its messages with it. No team has this id.
        lock_slug(0, f"target {message.target_id}")
        row = Message.objects.filter(pk=message.pk)
        if not (stored := row.select_related("target").first()):
            return
        target = stored.target
        if failure:
            # Unless it was queued again or taken over meanwhile.
            row.filter(next_attempt_at=message.next_attempt_at).update(
                next_attempt_at=_next_attempt_at(message, failure), failures=message.failures + 1, delivered_at=None
            )
        else:
            row.update(next_attempt_at=None, delivered_at=timezone.now())
        if target and failure:
            _note_failure(target, failure)
        elif target and target.failing_since:
            Target.objects.filter(pk=target.pk).update(failing_since=None)
        DeliveryAttempt.objects.create(message=message, outcome=storable(str(failure or outcome))[:300])


def _next_attempt_at(message: Message, failure: DeliveryError) -> datetime | None:
    if message.failures >= len(RETRIES):
        return None
    # With jitter, so that messages which failed together do not return together.
    wait = RETRIES[message.failures] * random.uniform(0.9, 1)
    return timezone.now() + max(wait, failure.retry_after or timedelta())


def _note_failure(target: Target, failure: DeliveryError) -> None:
    """Slows or disables the whole target, as Standard Webhooks recommends."""
    now = timezone.now()
    target.failing_since = target.failing_since or now
    failing_for = now - target.failing_since
    if failure.retry_after:
        target.slowed_until = now + failure.retry_after
    elif failure.is_busy:
        # Pausing for as long as it has been failing doubles the pause each time.
        target.slowed_until = now + min(max(failing_for, _SHORTEST_PAUSE), _LONGEST_PAUSE)
    target.save(update_fields=["failing_since", "slowed_until"])
    earlier_failures = DeliveryAttempt.objects.filter(message__target=target, at__gte=target.failing_since)
    if failure.is_gone:
        disable_target(target=target, reason="Its receiver answered 410 Gone.")
    elif failing_for.days >= _DISABLE_AFTER_DAYS and earlier_failures.count() > len(RETRIES):
        disable_target(target=target, reason=f"Every attempt failed for {failing_for.days} days.")


def _post(message: Message, target: Target) -> str:
    signed = target.kind == Target.Kind.WEBHOOK
    headers = signature_headers(target.secret, f"msg_{message.pk.hex}", message.body, timezone.now()) if signed else {}
    return f"HTTP {post(target.url, message.body, headers, allow_private=settings.ALLOW_PRIVATE_TARGETS)}"


def _mail(message: Message) -> str:
    if not (message.recipient and message.recipient.is_active and message.recipient.email):
        raise DeliveryError("The user is inactive, or has no e-mail address.")
    headers = {"Message-ID": f"<{message.pk.hex}@execmap>", "Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(message.subject, message.body, to=[message.recipient.email], headers=headers).send()
    except (OSError, smtplib.SMTPException) as error:
        raise DeliveryError(f"The mail server did not take it: {error}") from None
    return "The mail server took it"


@transaction.atomic
def disable_target(*, target: Target, reason: str) -> None:
    """Pauses a target whose receiver is gone, and mails the admins."""
    if not Target.objects.filter(pk=target.pk, is_active=True).update(is_active=False, disabled_because=reason):
        return
    summary = f"Disabled the target {target.name}. {reason}"
    event = log_event(EXECMAP, "target.changed", summary, target=target.pk)
    if settings.SENDS_MAIL:
        subject = "execmap: a notification target was disabled"
        body = f"{summary}\n\nIt gets nothing until an admin enables it again: {absolute(reverse('notifications'))}\n"
        admins = User.objects.filter(role=Role.ADMIN, is_active=True).exclude(email="")
        enqueue_messages(
            [Message(recipient=one, key=f"event:{event.number}:{one.pk}", subject=subject, body=body) for one in admins]
        )
