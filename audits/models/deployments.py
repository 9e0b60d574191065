"""Deployments, and the immutable revisions of their boundaries."""

from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, Self

from django.apps import apps
from django.db import models
from django.urls import reverse
from django.utils import timezone

from audits.agents.registry import AGENT_LABELS, label_of
from audits.core.boundary import Boundary
from audits.core.parsing.types import SourceFile
from audits.models.base import Immutable, TeamScoped
from audits.models.seals import Sealed
from governance.accounts.models import Team, User

# One call may be a registration by script; a second shows a habit.
HABITUAL_PUSHES = 2
_SEARCHED = ("name", "slug", "product", "environment", "external_id")


class Tier(models.TextChoices):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class Lifecycle(models.TextChoices):
    PROPOSED = "proposed"
    ACTIVE = "active"
    RETIRED = "retired"


class Place(models.TextChoices):
    """Where an agent runs. A control in one kind of place never covers another."""

    REPOSITORY = "repository"
    CI = "ci", "CI job"
    MACHINE = "machine"


def as_of(now: datetime, value: str, lapses_at: str, lapsed_value: Any) -> models.Case:
    """The column `value`, or `lapsed_value` once `lapses_at` has passed, so that nothing stays green unswept."""
    return models.Case(models.When(**{f"{lapses_at}__lte": now}, then=lapsed_value), default=value)


def is_now(wanted: str, value: str, lapses_at: str, lapsed_value: str, now: datetime | None = None) -> models.Q:
    """`as_of` as a condition, in a form whose rows the database can estimate and find by an index."""
    lapsed = models.Q(**{f"{lapses_at}__lte": now or timezone.now()})
    return (~lapsed & models.Q(**{value: wanted})) | (lapsed & models.Q(**{lapsed_value: wanted}))


def outdating_requests() -> models.QuerySet[Any]:
    """Queued audits that may change a result. A scheduled one does not, and readers apply expiry themselves."""
    harmless = models.Q(trigger__in=["schedule", "expiry"], failures=0)
    requests: models.QuerySet[Any] = apps.get_model("audits.AuditRequest")._default_manager.exclude(harmless)
    return requests


def is_outdated(deployment: str = "pk") -> models.Exists:
    """Whether a deployment's stored result waits to be replaced. Until then it does not count as meeting."""
    return models.Exists(outdating_requests().filter(deployment=models.OuterRef(deployment)))


def shown_verdict(verdict: str, outdated: bool) -> str:
    return "not_assessed" if outdated and verdict == "meets" else verdict


def has_verdict(verdict: str, now: datetime | None = None) -> models.Q:
    """Deployments whose last audit gives this verdict, once expired evidence and decisions are left out."""
    return is_now(verdict, "verdict", "verdict_lapses_at", "lapsed_verdict", now)


class DeploymentQuerySet(TeamScoped["Deployment"]):
    team_path = "team"

    def listed_for(self, user: User) -> Self:
        """Those whose name, product and verdict the user may see. Procurement sees that much of all."""
        return self.visible_to(user) if user.reads_details else self

    def active(self) -> Self:
        return self.filter(lifecycle=Lifecycle.ACTIVE)

    def changed_since(self, moment: datetime) -> Self:
        """A verdict that has lapsed or is outdated has changed, whether or not an audit has noticed."""
        lapsed = models.Q(verdict_lapses_at__range=(moment, timezone.now()))
        return self.filter(models.Q(updated_at__gte=moment) | lapsed | is_outdated())

    def outdated(self) -> Self:
        return self.filter(pk__in=outdating_requests().values("deployment"))

    def with_outdated(self) -> Self:
        """Saves `is_outdated` and `current_verdict` a query for each row."""
        return self.annotate(was_outdated=is_outdated())

    def with_verdict(self, verdict: str) -> Self:
        """As `current_verdict` gives it."""
        if verdict == "meets":
            return self.filter(has_verdict(verdict), ~is_outdated())
        if verdict == "not_assessed":
            return self.filter(has_verdict(verdict) | (has_verdict("meets") & is_outdated()))
        return self.filter(has_verdict(verdict))


class Deployment(Sealed):
    team = models.ForeignKey(Team, models.PROTECT, related_name="deployments", db_index=False)
    slug = models.SlugField(max_length=80)
    name = models.CharField(max_length=200)
    owner = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    tier = models.CharField(max_length=10, choices=Tier, default=Tier.MEDIUM)
    environment = models.CharField(max_length=100, blank=True)
    lifecycle = models.CharField(max_length=10, choices=Lifecycle, default=Lifecycle.ACTIVE)
    product = models.CharField(max_length=200, blank=True)
    product_slug = models.CharField(max_length=80, blank=True, db_index=True)
    external_id = models.CharField(max_length=200, blank=True)
    agent = models.CharField(max_length=20, choices=list(AGENT_LABELS.items()))
    place = models.CharField(max_length=10, choices=Place, default=Place.REPOSITORY, db_default=Place.REPOSITORY)
    # Of a CI job: the workflow's path and the job's id, as in `.github/workflows/triage.yml#triage`.
    job = models.CharField(max_length=500, blank=True, default="", db_default="")
    repository = models.ForeignKey("Repository", models.PROTECT, null=True, blank=True, related_name="deployments")
    machine = models.ForeignKey("Machine", models.PROTECT, null=True, blank=True, related_name="deployments")
    revision_number = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now, db_index=True)
    last_seen_at = models.DateTimeField(default=timezone.now)

    pushes = models.PositiveIntegerField(default=0)
    last_pushed_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # The repository and folder that `execmap push` sends it from. Empty until a push says.
    pushed_from = models.CharField(max_length=500, blank=True, default="", db_default="", db_index=True)

    # Null where it follows its tier.
    cadence_days = models.PositiveSmallIntegerField(null=True, blank=True)
    # Its last sign-off or, before the first, its registration. No recomputation moves it.
    reviewed_at = models.DateTimeField(default=timezone.now)
    audit_due_at = models.DateTimeField(default=timezone.now, db_index=True)

    # Written with each assessment.
    verdict = models.CharField(max_length=20, blank=True)
    verdict_lapses_at = models.DateTimeField(null=True, blank=True)
    lapsed_verdict = models.CharField(max_length=20, blank=True)
    # The one that gave its verdict, which is not today's while it is outdated or retired.
    baseline_version = models.PositiveIntegerField(default=1)
    # Its failed tests, then its unaccepted findings' weights. It orders lists, and is never shown as a score.
    urgency = models.PositiveIntegerField(default=0)

    # What a search looks in. On PostgreSQL a migration gives it a trigram index.
    search_text = models.TextField(default="", editable=False, blank=True)

    objects: ClassVar = DeploymentQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["team", "slug"], name="one_slug_in_a_team"),
            models.CheckConstraint(condition=models.Q(tier__in=Tier.values), name="known_tier"),
            models.CheckConstraint(condition=models.Q(lifecycle__in=Lifecycle.values), name="known_lifecycle"),
        ]
        indexes = [
            models.Index(fields=["team", "id"], name="deployments_of_a_team"),
            models.Index(fields=["-urgency", "id"], name="most_urgent_first"),
            models.Index(fields=["team", "-urgency", "id"], name="most_urgent_of_a_team"),
            # Counting other rows by their deployment's lifecycle then reads no deployment.
            models.Index(fields=["id", "lifecycle"], name="lifecycles"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_agent_display(self) -> str:  # type: ignore[no-redef]
        return self.agent and label_of(self.agent, in_ci=self.place == Place.CI)

    def save(self, *args: Any, **kwargs: Any) -> None:
        # Not a generated column, with which SQLite's VACUUM INTO fails on this table.
        self.search_text = self.text_to_search()
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("deployment", args=[self.team.slug, self.slug])

    def text_to_search(self) -> str:
        return " ".join(getattr(self, name) for name in _SEARCHED).casefold()

    @property
    def is_assessed(self) -> bool:
        """False only while it is being registered, when it has no results, rulings or acceptances to look for."""
        return bool(self.verdict)

    @property
    def is_outdated(self) -> bool:
        if (known := getattr(self, "was_outdated", None)) is not None:
            return bool(known)
        return outdating_requests().filter(deployment=self.pk).exists()

    @property
    def current_verdict(self) -> str:
        lapsed = self.verdict_lapses_at and self.verdict_lapses_at <= timezone.now()
        verdict = self.lapsed_verdict if lapsed else self.verdict
        return shown_verdict(verdict, verdict == "meets" and self.is_outdated)

    def current_revision(self) -> "Revision":
        return self.revisions.get(number=self.revision_number)


class Revision(Immutable):
    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    # Text, not jsonb, which would lose the order of keys.
    boundary_json = models.TextField()
    # What this deployment's people said, kept apart so that it outlives the next upload.
    answers_json = models.TextField()
    digests = models.JSONField()
    # Covers the boundary, the answers and the files: the same input again makes no revision.
    fingerprint = models.CharField(max_length=64)
    cause = models.CharField(max_length=200)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    objects = TeamScoped["Revision"].as_manager()

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["deployment", "number"], name="one_revision_of_a_number")]

    def __str__(self) -> str:
        return f"Revision {self.number}"

    @cached_property
    def boundary(self) -> Boundary:
        return Boundary.model_validate_json(self.boundary_json)

    @cached_property
    def answers(self) -> Boundary:
        return Boundary.model_validate_json(self.answers_json)

    def sealed_content(self, files: list[tuple[str, str]] | None = None) -> list[object]:
        """What the log's event for this revision holds a digest of. `files` saves reading their paths and texts."""
        return [
            self.boundary_json,
            self.answers_json,
            self.digests,
            self.created_by,
            self.created_at.timestamp(),
            list(self.files.values_list("path", "text")) if files is None else files,
        ]

    def all_files(self) -> list[SourceFile]:
        """With those that it inherited, as they were read."""
        return [
            SourceFile.stored(file.path, file.text, file.layer, file.inherited_from, file.folder, self.deployment.job)
            for file in self.files.all()
        ]

    def own_files(self) -> list[SourceFile]:
        own = self.files.filter(inherited_from="")
        return [SourceFile(file.path, file.text, folder=file.folder, job=self.deployment.job) for file in own]


class RevisionFile(Immutable):
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="files")
    path = models.TextField()
    # Redacted before it is stored.
    text = models.TextField()
    format = models.CharField(max_length=100)
    status = models.CharField(max_length=20)
    layer = models.CharField(max_length=10, blank=True)
    inherited_from = models.CharField(max_length=20, blank=True)
    # The deployment's folder, where that is not the top one.
    folder = models.TextField(blank=True, default="")
    notes = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.path
