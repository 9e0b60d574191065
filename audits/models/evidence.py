"""Test results, their attachments, and reviewers' rulings."""

from typing import ClassVar

from django.db import models
from django.urls import reverse
from django.utils import timezone

from audits.core.assessment.basis import Basis, basis_of
from audits.core.assessment.versions import release_name
from audits.models.base import Immutable, Stamped, StampedQuerySet, TeamScoped
from audits.models.deployments import Deployment, Revision
from audits.models.seals import Sealed
from governance.accounts.models import User

# How long evidence counts, unless it is given another date.
EVIDENCE_DAYS = 90


class Evidence(Sealed, Stamped):
    class SubjectType(models.TextChoices):
        CONTROL = "control"
        COMPOSITION = "composition"

    class Result(models.TextChoices):
        PASSED = "passed"
        FAILED = "failed"
        INCONCLUSIVE = "inconclusive"

    class Method(models.TextChoices):
        PROBE = "probe"
        BENCHMARK = "benchmark"
        REVIEW = "review"
        VENDOR = "vendor"

    class Review(models.TextChoices):
        # Only a pass that could verify is reviewed. A failure counts at once.
        NOT_NEEDED = "not_needed"
        PENDING = "pending"
        ACCEPTED = "accepted"
        REJECTED = "rejected"

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="evidence")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    subject_type = models.CharField(max_length=20, choices=SubjectType)
    subject = models.CharField(max_length=130)
    result = models.CharField(max_length=20, choices=Result)
    method = models.CharField(max_length=20, choices=Method)
    summary = models.TextField(max_length=10_000, blank=True)
    # Those of the facets that the subject depends on, as they were in the revision that was tested.
    digests = models.JSONField()
    # The agent, sandbox runtimes and tool servers of that revision, with their versions.
    software = models.JSONField(default=list, blank=True)
    # What a probe of the real agent ran on.
    agent_version = models.CharField(max_length=60, blank=True, default="", db_default="")
    system = models.CharField(max_length=10, blank=True, default="", db_default="")
    # Set by `probe --fleet`. It then counts for every deployment with this set-up, version and system.
    setup = models.CharField(max_length=64, blank=True, default="", db_default="", db_index=True)
    gathered_at = models.DateTimeField()
    gathered_by = models.CharField(max_length=200)
    expires_at = models.DateTimeField()
    # The caller's own id, by which a retry is known.
    external_id = models.CharField(max_length=200, blank=True)
    recorded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    recorded_at = models.DateTimeField(default=timezone.now)

    review = models.CharField(max_length=20, choices=Review)
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    reviewed_at = models.DateTimeField(null=True, blank=True)
    review_note = models.TextField(max_length=2_000, blank=True)

    shared = models.BooleanField(default=False)
    # Other deployments that have matched it. They keep it when they change, as they would their own.
    borrowers: "models.ManyToManyField[Deployment, EvidenceBorrower]" = models.ManyToManyField(
        Deployment, through="EvidenceBorrower", related_name="borrowed_evidence", blank=True
    )

    objects: ClassVar = StampedQuerySet["Evidence"].as_manager()

    class Meta:
        ordering = ["-gathered_at", "-id"]
        verbose_name_plural = "evidence"
        indexes = [
            models.Index(fields=["-gathered_at", "-id"], name="latest_evidence_first"),
            models.Index(fields=["deployment"], condition=models.Q(review="pending"), name="evidence_to_review"),
            models.Index(fields=["subject"], condition=models.Q(shared=True), name="shared_evidence"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["deployment", "external_id"],
                condition=~models.Q(external_id=""),
                name="one_record_of_an_external_id",
            ),
            models.CheckConstraint(
                condition=models.Q(expires_at__gt=models.F("gathered_at")),
                name="expires_after_it_was_gathered",
                violation_error_message="Evidence must expire after it was gathered.",
            ),
            models.CheckConstraint(
                condition=models.Q(review="not_needed") | (models.Q(result="passed") & ~models.Q(method="vendor")),
                name="only_a_pass_is_reviewed",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.subject}: {self.result}"

    def get_absolute_url(self) -> str:
        return reverse("evidence", args=[self.pk])

    @property
    def basis(self) -> Basis:
        return basis_of(self.method, self.subject, self.external_id)

    @property
    def release(self) -> str:
        """What a probe of the real agent ran on, in words."""
        return release_name(self.agent_version, self.system) if self.agent_version else ""

    @property
    def counts(self) -> bool:
        return self.result == self.Result.FAILED or self.review == self.Review.ACCEPTED


class EvidenceBorrower(Sealed):
    evidence = models.ForeignKey(Evidence, models.CASCADE, related_name="+")
    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="+")

    class Meta:
        db_table = "audits_evidence_borrowers"
        unique_together = [("evidence", "deployment")]


class AttachmentQuerySet(TeamScoped["Attachment"]):
    team_path = "evidence__deployment__team"


class Attachment(Sealed, Immutable):
    evidence = models.ForeignKey(Evidence, models.PROTECT, related_name="attachments")
    name = models.CharField(max_length=255)
    size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)

    objects: ClassVar = AttachmentQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class AttachmentContent(Sealed, Immutable):
    """In the database, so that it commits and is backed up with its record; apart, so that no list loads it."""

    attachment = models.OneToOneField(Attachment, models.PROTECT, primary_key=True, related_name="content")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Content of {self.attachment}"


class Ruling(Sealed):
    """A reviewer's decision that a category does not apply to a deployment, until a date."""

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="rulings")
    category = models.CharField(max_length=40)
    reason = models.TextField(max_length=2_000)
    ruled_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    ruled_at = models.DateTimeField(default=timezone.now)
    ends_at = models.DateTimeField()

    objects: ClassVar = TeamScoped["Ruling"].as_manager()

    def __str__(self) -> str:
        return f"{self.category} does not apply"


class ClosedFailure(Sealed):
    """A reviewer's decision that a failed test ends for one deployment, because what it tested was removed."""

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="closed_failures")
    evidence = models.ForeignKey(Evidence, models.PROTECT, related_name="+")
    reason = models.TextField(max_length=2_000)
    closed_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    closed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["deployment", "evidence"], name="one_closing_of_a_failure")]

    def __str__(self) -> str:
        return self.reason
