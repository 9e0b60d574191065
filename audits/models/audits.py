"""Audits: immutable snapshots, the queue of those still to be taken, and the reviews of scheduled ones."""

from datetime import timedelta
from functools import cached_property
from typing import ClassVar, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from audits.core.assessment.results import Assessment
from audits.models.base import Immutable, TeamScoped
from audits.models.deployments import Deployment, Lifecycle, Revision
from audits.models.seals import Sealed
from governance.accounts.models import User

# How long after its date a scheduled audit may stay unsigned before it is overdue.
GRACE = timedelta(days=14)


class Trigger(models.TextChoices):
    SCHEDULE = "schedule", "Fell due"
    REVISION = "revision", "New revision"
    DETAILS = "details", "Tier or lifecycle"
    EVIDENCE = "evidence", "Evidence"
    RULING = "ruling", "Ruling"
    ACCEPTANCE = "acceptance", "Acceptance"
    EXPIRY = "expiry", "Expiry"
    INHERITED = "inherited", "Inherited change"
    CATALOG = "catalog", "Catalog or baseline"
    ANALYSIS = "analysis", "Read again"
    ADVISORY = "advisory", "Advisory"
    SILENCE = "silence", "Pushes"
    REQUEST = "request", "Asked for"


class Audit(Immutable):
    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="audits", db_index=False)
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    trigger = models.CharField(max_length=20, choices=Trigger)
    # Names the one occurrence that caused it.
    cause = models.CharField(max_length=120)
    detail = models.TextField()
    taken_at = models.DateTimeField(db_index=True)
    catalog_version = models.CharField(max_length=40)
    tier = models.CharField(max_length=10)
    lifecycle = models.CharField(max_length=10)
    verdict = models.CharField(max_length=20)
    baseline_version = models.PositiveIntegerField(default=1)
    assessment_json = models.TextField()
    changes = models.JSONField()

    # What it added to the fleet's totals. Their running sums are the trend.
    more_meeting = models.SmallIntegerField()
    more_not_assessed = models.SmallIntegerField()
    more_falling_short = models.SmallIntegerField()
    more_passed = models.SmallIntegerField()
    more_never_tested = models.SmallIntegerField()

    objects = TeamScoped["Audit"].as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["deployment", "cause"], name="one_audit_for_a_cause")]

    def __str__(self) -> str:
        return f"Audit {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("audit", args=[self.pk])

    @cached_property
    def assessment(self) -> Assessment:
        return Assessment.model_validate_json(self.assessment_json)

    def sealed_content(self) -> list[object]:
        """What the log's event for this audit holds a digest of."""
        said = [self.trigger, self.detail, self.tier, self.lifecycle, self.verdict, self.assessment_json, self.changes]
        return [self.deployment_id, self.revision_id, self.taken_at.timestamp(), *said]


class AuditRequest(models.Model):
    """An audit still to be taken. It commits with its cause and goes with its audit, so none is lost or doubled."""

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="audit_requests", db_index=False)
    trigger = models.CharField(max_length=20, choices=Trigger)
    cause = models.CharField(max_length=120)
    detail = models.TextField()
    actor = models.CharField(max_length=150)
    run_at = models.DateTimeField(default=timezone.now, db_index=True)
    failures = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=100, blank=True)

    objects = TeamScoped["AuditRequest"].as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["deployment", "cause"], name="one_request_for_a_cause")]

    def __str__(self) -> str:
        return self.cause


class ReviewQuerySet(TeamScoped["Review"]):
    def open(self) -> Self:
        return self.filter(signed_at=None, deployment__lifecycle=Lifecycle.ACTIVE)

    def overdue(self) -> Self:
        return self.open().filter(due_at__lte=timezone.now() - GRACE)


class Review(Sealed):
    """The people's part of a scheduled audit: the team confirms the boundary, then a reviewer signs off."""

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="reviews")
    audit = models.OneToOneField(Audit, models.PROTECT, related_name="review")
    due_at = models.DateTimeField()
    # When the team was last asked, which is again whenever the boundary changes before sign-off.
    asked_at = models.DateTimeField(default=timezone.now)
    confirmed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    confirmed_at = models.DateTimeField(null=True)
    signed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    signed_at = models.DateTimeField(null=True)
    # The latest audit at that moment, which is what the reviewer saw.
    signed_audit = models.ForeignKey(Audit, models.PROTECT, null=True, related_name="sign_offs")
    note = models.TextField(blank=True)

    objects: ClassVar = ReviewQuerySet.as_manager()

    class Meta:
        ordering = ["due_at", "id"]
        constraints = [
            models.UniqueConstraint(fields=["deployment"], condition=models.Q(signed_at=None), name="one_open_review"),
            models.CheckConstraint(
                condition=models.Q(signed_at=None) | models.Q(confirmed_at__isnull=False),
                name="confirmed_before_signed",
            ),
        ]

    def __str__(self) -> str:
        return f"Review of {self.deployment}"

    @property
    def is_overdue(self) -> bool:
        return self.signed_at is None and self.due_at + GRACE <= timezone.now()


class Heartbeat(models.Model):
    """When a recurring job last ran."""

    SWEEP, ADVISORY_REFRESH, STATISTICS = "sweep", "advisory-refresh", "statistics"

    job = models.CharField(max_length=40, primary_key=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.job
