"""Queues a daily e-mail for each person and summaries for Slack. With nothing new, nothing is sent."""

import json
import logging
from datetime import datetime, timedelta
from html import escape

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from audits.models import Audit, Deployment, Message, Reader, Target
from audits.notifications.summary_content import SummarySection, mail_recipients, summary_sections
from audits.pipeline.outbox import enqueue_messages
from audits.queries.links import absolute
from audits.queries.outbox import has_had_a_summary
from governance.accounts.models import Role, User

logger = logging.getLogger(__name__)

MAIL_EVERY, SLACK_EVERY = timedelta(days=1), timedelta(minutes=15)
# What is dated a moment ago may not have committed yet, so it waits for the next summary.
_SETTLING = timedelta(minutes=2)
# A first summary does not wait for its turn, but follows an audit. This bounds the search for one.
_RECENT = timedelta(hours=1)
_FIRST_MAIL_AFTER = timedelta(minutes=15)
_KEPT = timedelta(days=90)


def queue_summaries() -> None:
    until = timezone.now() - _SETTLING
    if settings.SENDS_MAIL:
        new = mail_recipients().exclude(pk__in=Reader.objects.values("user"))
        Reader.objects.bulk_create(
            (Reader(user=user, told_until=until - MAIL_EVERY) for user in new), ignore_conflicts=True
        )
        for reader in _readers_due(until):
            _queue_summary(reader, until)
    for target in _channels_due(until):
        _queue_summary(target, until)
    Message.objects.filter(next_attempt_at=None, created_at__lt=until - _KEPT).delete()


def _unreported_audits(until: datetime) -> QuerySet[Audit]:
    return Audit.objects.filter(taken_at__range=(until - _RECENT, until), taken_at__gt=OuterRef("told_until"))


def _readers_due(until: datetime) -> QuerySet[Reader]:
    audits = _unreported_audits(until)
    of_their_teams = audits.filter(deployment__team__members=OuterRef("user"))
    has_audits = Q(Exists(of_their_teams)) | Q(~Q(user__role=Role.ENGINEER), Exists(audits))
    first = Q(told_until__lte=until - _FIRST_MAIL_AFTER) & ~has_had_a_summary(Reader) & has_audits
    due = Q(told_until__lte=until - MAIL_EVERY) | first
    return Reader.objects.filter(due, user__in=mail_recipients()).select_related("user")


def _channels_due(until: datetime) -> QuerySet[Target]:
    audits = _unreported_audits(until)
    has_audits = Q(Exists(audits.filter(deployment__team=OuterRef("team")))) | Q(Exists(audits), team=None)
    due = Q(told_until__lte=until - SLACK_EVERY) | Q(~has_had_a_summary(Target), has_audits)
    return Target.objects.filter(due, kind=Target.Kind.SLACK, is_active=True)


def next_summary_at(target: Target) -> datetime:
    return max(target.told_until + SLACK_EVERY + _SETTLING, timezone.now())


def next_mail_at() -> datetime | None:
    """When the next daily summary is due for anybody."""
    told_until = Reader.objects.filter(user__in=mail_recipients()).aggregate(earliest=Min("told_until"))["earliest"]
    return max(told_until + MAIL_EVERY + _SETTLING, timezone.now()) if told_until else None


def _queue_summary(recipient: Reader | Target, until: datetime) -> None:
    since = recipient.told_until
    try:
        with transaction.atomic():
            if type(recipient).objects.filter(pk=recipient.pk, told_until=since).update(told_until=until):
                message = (
                    _mail(recipient.user, since, until)
                    if isinstance(recipient, Reader)
                    else _slack(recipient, since, until)
                )
                enqueue_messages([message] if message else [])
    except Exception:
        logger.exception("The summary for %s could not be made, and is left for the next sweep.", recipient)


def _subject(sections: list[SummarySection]) -> str:
    prefix = "Overdue: " if sections[0].escalates else ""
    return f"{prefix}execmap: {', '.join(f'{one.count:,} {one.what}' for one in sections[:2])}"


def _mail(user: User, since: datetime, until: datetime) -> Message | None:
    if not (sections := summary_sections(Deployment.objects.visible_to(user), since, until, user)):
        return None
    body = render_to_string("mail/daily_summary.txt", {"sections": sections, "since": since, "home": absolute("/")})
    return Message(recipient=user, key=f"user:{user.pk}:{since.isoformat()}", subject=_subject(sections), body=body)


def slack_body(lines: list[str]) -> str:
    return json.dumps({"text": "\n".join(lines), "unfurl_links": False, "link_names": False})


def _slack(target: Target, since: datetime, until: datetime) -> Message | None:
    deployments = Deployment.objects.all()
    if not (
        sections := summary_sections(deployments.filter(team=target.team) if target.team else deployments, since, until)
    ):
        return None
    lines = []
    for section in sections:
        lines.append(f"*{section.count:,} {section.what}*")
        # Escaped, a name can neither mention a channel nor close the link.
        lines += [f"• <{item.url}|{escape(item.text, quote=False)}>" for item in section.items]
        if section.more:
            lines.append(f"• <{section.url}|and {section.more:,} more>")
    key = f"target:{target.pk}:{since.isoformat()}"
    return Message(target=target, key=key, subject=_subject(sections), body=slack_body(lines))
