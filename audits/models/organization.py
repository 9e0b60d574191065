"""What the organization sets once for many deployments."""

from datetime import datetime, timedelta
from functools import cached_property

from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

from audits.core.boundary import Boundary
from audits.models.deployments import Deployment, Place
from audits.models.seals import Sealed
from governance.accounts.models import Team, User


def default_cadence() -> dict[str, int]:
    return {"low": 365, "medium": 180, "high": 90, "critical": 30}


class Organization(Sealed):
    """A single row, made when it is first needed."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    # Facts that hold for every deployment that does not say otherwise.
    answers_json = models.TextField(default="{}")
    checklist_dismissed = models.BooleanField(default=False)
    # Days between scheduled audits, by tier.
    cadence_days = models.JSONField(default=default_cadence)
    silence_days = models.PositiveSmallIntegerField(default=14)
    refresh_advisories = models.BooleanField(default=False)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_organization")]

    def __str__(self) -> str:
        return "organization"

    @classmethod
    def current(cls) -> "Organization":
        return cls.objects.first() or cls()

    def cadence_of(self, deployment: Deployment) -> int:
        return deployment.cadence_days or int(self.cadence_days[deployment.tier])

    def due_date_of(self, deployment: Deployment) -> datetime:
        return deployment.reviewed_at + timedelta(days=self.cadence_of(deployment))

    @cached_property
    def answers(self) -> Boundary:
        return Boundary.model_validate_json(self.answers_json)


class SharedAnswers(Sealed):
    """Answers for a team, for a source or, with neither, for every CI job. `Organization` holds the widest ones."""

    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="+")
    source = models.ForeignKey("Source", models.PROTECT, null=True, blank=True, related_name="+")
    # Otherwise they are about workstations, or about what holds wherever an agent runs.
    for_ci = models.BooleanField(default=False)
    answers_json = models.TextField(default="{}")

    class Meta:
        verbose_name_plural = "shared answers"
        constraints = [
            models.UniqueConstraint(
                Coalesce("team", 0, output_field=models.IntegerField()),
                Coalesce("source", 0, output_field=models.IntegerField()),
                "for_ci",
                name="one_set_of_answers_in_a_scope",
            )
        ]

    def __str__(self) -> str:
        return f"Answers for {self.team or self.source or 'the organization'}"

    @cached_property
    def answers(self) -> Boundary:
        return Boundary.model_validate_json(self.answers_json)


class LayerFile(Sealed):
    """A deployed managed file or a user file, which merges into the deployments of a team or of the organization."""

    class Layer(models.TextChoices):
        MANAGED = "managed"
        USER = "user"

    # Null for the whole organization.
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="+")
    layer = models.CharField(max_length=10, choices=Layer)
    path = models.CharField(max_length=500)
    # That of the deployments that get it: repositories, which stand for workstations, or CI jobs.
    place = models.CharField(max_length=10, choices=Place, default=Place.REPOSITORY, db_default=Place.REPOSITORY)
    # Whether a team's file takes the place of the organization's of the same name. Otherwise the two merge.
    replaces_wider = models.BooleanField(default=False, db_default=False)
    # Redacted before it is stored.
    text = models.TextField(blank=True)
    # `file_hash` of the whole file, as machines report it. Empty where only the kept text is known.
    sha256 = models.CharField(max_length=64, blank=True, default="", db_default="")
    format = models.CharField(max_length=100)
    status = models.CharField(max_length=20)
    notes = models.JSONField(default=list, blank=True)
    attached_by = models.CharField(max_length=150)
    attached_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["layer", "path", "id"]
        constraints = [
            models.UniqueConstraint(fields=["team", "layer", "path", "place"], name="one_layer_file_in_a_team"),
            models.UniqueConstraint(
                fields=["layer", "path", "place"],
                condition=models.Q(team=None),
                name="one_layer_file_in_the_organization",
            ),
        ]

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return _file_name(self.path)

    def is_same_file(self, format_name: str, path: str) -> bool:
        """Whether a managed file of that format and path would overwrite this one, on whichever system."""
        return (self.layer, self.format, self.name) == (self.Layer.MANAGED, format_name, _file_name(path))


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].lower()


class SharedControl(Sealed):
    """A control that is run once for many deployments, such as the company's egress proxy."""

    kind = models.CharField(max_length=60)
    name = models.CharField(max_length=200)
    # Digests cover the name and this text, so changing either makes earlier evidence stale.
    detail = models.TextField(max_length=2_000, blank=True)
    everyone = models.BooleanField(default=False)
    teams: "models.ManyToManyField[Team, SharedControlTeam]" = models.ManyToManyField(
        Team, through="SharedControlTeam", blank=True, related_name="shared_controls"
    )
    deployments: "models.ManyToManyField[Deployment, SharedControlDeployment]" = models.ManyToManyField(
        Deployment, through="SharedControlDeployment", blank=True, related_name="shared_controls"
    )

    class Meta:
        ordering = ["name", "id"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "name"],
                name="one_shared_control_of_a_name",
                violation_error_message="There is already a shared control of this kind and name.",
            )
        ]

    def __str__(self) -> str:
        return self.name


class SharedControlTeam(Sealed):
    sharedcontrol = models.ForeignKey(SharedControl, models.CASCADE, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")

    class Meta:
        db_table = "audits_sharedcontrol_teams"
        unique_together = [("sharedcontrol", "team")]


class SharedControlDeployment(Sealed):
    sharedcontrol = models.ForeignKey(SharedControl, models.CASCADE, related_name="+")
    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="+")

    class Meta:
        db_table = "audits_sharedcontrol_deployments"
        unique_together = [("sharedcontrol", "deployment")]


class OwnKind(Sealed):
    """A control kind that the organization added. Its cells are crosswalk overrides."""

    slug = models.SlugField(max_length=60, unique=True)
    name = models.CharField(max_length=100)
    summary = models.TextField(max_length=2_000)
    facet = models.CharField(max_length=40)
    bypassed_by = models.JSONField(default=dict, blank=True)
    added_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    added_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class CrosswalkOverride(Sealed):
    """Names its cell by ids and holds no copy of the catalog, so that it survives an upgrade."""

    class Strength(models.TextChoices):
        PRIMARY = "primary"
        SUPPORTING = "supporting"
        NONE = "none", "Does not cover it"

    kind = models.CharField(max_length=60)
    category = models.CharField(max_length=40)
    strength = models.CharField(max_length=20, choices=Strength)
    reason = models.TextField(max_length=2_000)
    set_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    set_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "category"], name="one_override_of_a_cell")]

    def __str__(self) -> str:
        return f"{self.kind} × {self.category}"
