"""Where notifications go, and each message with its attempts."""

import uuid
from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone

from governance.accounts.models import Team, User


class Target(models.Model):
    class Kind(models.TextChoices):
        WEBHOOK = "webhook", "Signed webhook"
        SLACK = "slack", "Slack-compatible"

    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=10, choices=Kind)
    # A Slack address is itself a credential, so pages and the log show only its host.
    url = models.CharField(max_length=2_000)
    secret = models.CharField(max_length=100, blank=True)
    # Null for every team.
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="+")
    is_active = models.BooleanField(default=True)
    # Why execmap made it inactive. Empty where an admin paused it.
    disabled_because = models.CharField(max_length=200, blank=True, default="")
    # The first failed attempt since the last one that succeeded.
    failing_since = models.DateTimeField(null=True, blank=True)
    # Its receiver is busy, so nothing is sent to it before then.
    slowed_until = models.DateTimeField(null=True, blank=True)
    # In the future while a worker is sending to it. Otherwise, when its last turn ended.
    claimed_until = models.DateTimeField(default=timezone.now)
    # The moment up to which its summaries have reported.
    told_until = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_slowed(self) -> bool:
        return bool(self.slowed_until and self.slowed_until > timezone.now())


class Reader(models.Model):
    """The moment up to which a person's daily summaries have reported."""

    user = models.OneToOneField(User, models.PROTECT, primary_key=True, related_name="+")
    told_until = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.user)


class Message(models.Model):
    """It commits with what it reports, and keeps its id through every attempt."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    target = models.ForeignKey(Target, models.CASCADE, null=True, related_name="messages")
    recipient = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Names what it reports, so that nothing is queued twice.
    key = models.CharField(max_length=120, unique=True)
    subject = models.CharField(max_length=200)
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Null once it is delivered or given up.
    next_attempt_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    failures = models.PositiveSmallIntegerField(default=0)
    delivered_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(target=None, recipient__isnull=False)
                | models.Q(target__isnull=False, recipient=None),
                name="to_a_target_or_a_person",
            )
        ]

    def __str__(self) -> str:
        return self.subject

    @property
    def status(self) -> str:
        if self.next_attempt_at:
            return "retrying" if self.failures else "queued"
        return "delivered" if self.delivered_at else "given up"


class DeliveryAttempt(models.Model):
    message = models.ForeignKey(Message, models.CASCADE, related_name="attempts")
    at = models.DateTimeField(default=timezone.now)
    outcome = models.CharField(max_length=300)

    class Meta:
        db_table = "audits_attempt"
        ordering = ["id"]

    def __str__(self) -> str:
        return self.outcome
