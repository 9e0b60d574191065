"""Findings, what people say about them, and acceptances of their risk."""

from datetime import datetime, timedelta
from typing import ClassVar, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from audits.core.assessment.findings import FAILED_TEST, GAP_RULES, GRAVE
from audits.models.base import Immutable, Stamped, StampedQuerySet
from audits.models.deployments import Deployment, Lifecycle
from audits.models.seals import Sealed
from governance.accounts.models import Team, User

TIME_TO_FIX = {
    name: timedelta(days=days) for name, days in (("critical", 7), ("high", 30), ("medium", 90), ("low", 180))
}
# What `with_status` takes.
STATUS_FILTERS = ("open", "todo", "overdue", "requested", "accepted", "closed")


def is_accepted(now: datetime | None = None) -> models.Q:
    return models.Q(accepted_until__gt=now or timezone.now())


def is_overdue(now: datetime | None = None) -> models.Q:
    return models.Q(closed_at=None, due_at__lte=now or timezone.now()) & ~is_accepted(now)


def _has_request() -> models.Exists:
    return models.Exists(Acceptance.objects.filter(finding=models.OuterRef("pk"), status=Acceptance.Status.REQUESTED))


class FindingQuerySet(StampedQuerySet["Finding"]):
    team_path = "team"

    def open(self) -> Self:
        """An accepted finding is still open."""
        return self.filter(closed_at=None)

    def unaccepted(self, now: datetime | None = None) -> Self:
        return self.open().exclude(is_accepted(now))

    def blocking(self) -> Self:
        """Findings that make a deployment fall short of every baseline."""
        grave = models.Q(severity__in=GRAVE) & ~models.Q(rule__in=GAP_RULES) & ~is_accepted()
        return self.open().filter(grave | models.Q(rule=FAILED_TEST))

    def to_do(self) -> Self:
        """What "Do next" counts. A finding that weighs nothing closes when another is mended."""
        return self.unaccepted().filter(weight__gt=0, deployment__lifecycle=Lifecycle.ACTIVE)

    def owned_by(self, user: User) -> Self:
        return self.filter(models.Q(assignee=user) | models.Q(assignee=None, deployment__owner=user))

    def with_requests(self) -> Self:
        """Adds `is_requested`: whether a request to accept it waits for a reviewer."""
        return self.annotate(is_requested=_has_request())

    def with_status(self, status: str) -> Self:
        if status == "closed":
            return self.exclude(closed_at=None)
        if status == "todo":
            return self.to_do()
        conditions = {
            "accepted": is_accepted(),
            "overdue": is_overdue(),
            "requested": models.Q(_has_request()),
        }
        return self.open().filter(conditions.get(status, models.Q()))


class Finding(Stamped):
    """One cause in one deployment. It closes when the cause goes, and reopens when it returns."""

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="findings", db_index=False)
    # Its deployment's, and moved with it. With it, a team's findings can be read in order from an index.
    team = models.ForeignKey(Team, models.PROTECT, related_name="+", db_index=False)
    # The same cause has the same key in every deployment.
    key = models.CharField(max_length=80)
    rule = models.CharField(max_length=60)
    subject = models.CharField(max_length=130, blank=True)
    title = models.CharField(max_length=200)
    severity = models.CharField(max_length=10)
    message = models.TextField()
    fix = models.TextField()
    file = models.TextField(blank=True)
    line = models.PositiveIntegerField(null=True)
    # Orders the work to do, by severity, tier and the required cells that it holds back.
    weight = models.PositiveIntegerField()
    first_seen_at = models.DateTimeField()
    opened_at = models.DateTimeField()
    due_at = models.DateTimeField()
    # A person chose `due_at`. Otherwise it follows from the severity.
    has_chosen_date = models.BooleanField(default=False, db_default=False)
    ticket_url = models.URLField(max_length=500, blank=True, default="", db_default="")
    closed_at = models.DateTimeField(null=True)
    # Of one that left the open findings unfixed: "question", "note", or the key of the finding that it is merged into.
    became = models.CharField(max_length=80, blank=True, default="", db_default="")
    accepted_until = models.DateTimeField(null=True)
    # Null while it belongs to the deployment's owner or, without one, to its team.
    assignee = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    objects = FindingQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["deployment", "key"], name="one_finding_for_a_cause")]
        indexes = [
            models.Index(
                fields=["rule", "subject", "-weight", "id"], condition=models.Q(closed_at=None), name="weightiest_first"
            ),
            models.Index(fields=["team", "id"], name="findings_of_a_team"),
            models.Index(fields=["severity", "id"], name="findings_of_a_severity"),
            models.Index(fields=["key", "severity", "team", "id"], name="findings_of_a_cause"),
            models.Index(fields=["due_at"], condition=models.Q(closed_at=None), name="findings_by_date"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("finding", args=[self.pk])

    @property
    def owner(self) -> User | None:
        return self.assignee or self.deployment.owner

    @property
    def status(self) -> str:
        if self.closed_at:
            return "closed"
        if self.accepted_until and self.accepted_until > timezone.now():
            return "accepted"
        return "overdue" if self.due_at <= timezone.now() else "open"


class Comment(Immutable):
    finding = models.ForeignKey(Finding, models.PROTECT, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField(max_length=5_000)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.text


class AcceptanceQuerySet(StampedQuerySet["Acceptance"]):
    team_path = "finding__deployment__team"

    def live(self) -> Self:
        """Those that are in force, or could be."""
        approved = models.Q(status=Acceptance.Status.APPROVED, ends_at__gt=timezone.now())
        return self.filter(approved | models.Q(status=Acceptance.Status.REQUESTED))


class Acceptance(Sealed, Stamped):
    class Status(models.TextChoices):
        REQUESTED = "requested"
        APPROVED = "approved"
        REJECTED = "rejected"
        # Withdrawn, or its finding closed before it was decided.
        ENDED = "ended"

    finding = models.ForeignKey(Finding, models.PROTECT, related_name="acceptances")
    # The risk that it covers: the finding's severity and `about` when it was requested.
    severity = models.CharField(max_length=10)
    # Null in one that release 0.1.0 stored, until it is approved or next audited.
    about = models.JSONField(null=True, blank=True, default=None)
    reason = models.TextField(max_length=2_000)
    ends_at = models.DateTimeField()
    requested_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    requested_at = models.DateTimeField(default=timezone.now)
    status = models.CharField(max_length=20, choices=Status, default=Status.REQUESTED)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    decided_at = models.DateTimeField(null=True, blank=True)
    note = models.TextField(max_length=2_000, blank=True)

    objects: ClassVar = AcceptanceQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(status="approved")
                | (models.Q(decided_by__isnull=False) & ~models.Q(decided_by=models.F("requested_by"))),
                name="approved_by_another",
            ),
            models.CheckConstraint(condition=~models.Q(reason=""), name="accepted_for_a_reason"),
            models.UniqueConstraint(
                fields=["finding"], condition=models.Q(status="requested"), name="one_request_at_a_time"
            ),
        ]

    def __str__(self) -> str:
        return f"Acceptance of {self.finding}"

    @property
    def current_status(self) -> str:
        return "expired" if self.status == self.Status.APPROVED and self.ends_at <= timezone.now() else self.status
