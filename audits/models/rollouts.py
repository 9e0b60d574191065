"""Managed files that are planned, and so count for nothing yet, with what each would change."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from audits.models.base import TeamScoped
from audits.models.deployments import Deployment, Place
from audits.models.organization import LayerFile
from governance.accounts.models import Team


class PlannedFile(models.Model):
    """Deploying it makes a `LayerFile`, whose fields these are."""

    path = models.CharField(max_length=500)
    text = models.TextField(blank=True)
    sha256 = models.CharField(max_length=64)
    format = models.CharField(max_length=100)
    status = models.CharField(max_length=20)
    notes = models.JSONField(default=list, blank=True)
    planned_by = models.CharField(max_length=150)
    planned_at = models.DateTimeField(default=timezone.now)
    preview_started_at = models.DateTimeField(default=timezone.now)
    # The id of the last deployment in the preview so far. Null once it has them all.
    previewed_to = models.PositiveBigIntegerField(null=True, blank=True, default=0)

    class Meta:
        ordering = ["path", "id"]

    def __str__(self) -> str:
        return self.path

    def get_absolute_url(self) -> str:
        return reverse("planned_file", args=[self.pk])

    def as_deployed(self, team: Team | None = None, place: str = Place.REPOSITORY) -> LayerFile:
        """Not yet saved."""
        same = {name: getattr(self, name) for name in ("path", "text", "sha256", "format", "status", "notes")}
        return LayerFile(team=team, place=place, layer=LayerFile.Layer.MANAGED, replaces_wider=True, **same)


class PreviewRow(models.Model):
    """One thing that a planned file would change in one deployment."""

    class Kind(models.TextChoices):
        # Each deployment has one of these five.
        MEETS = "meets", "Meets it already"
        WOULD_MEET = "would_meet", "Would meet"
        WOULD_STOP = "would_stop", "Would stop meeting"
        SHORT = "short", "Would still not meet"
        FAILED = "failed", "Could not be previewed"
        CLOSES = "closes"
        OPENS = "opens"
        # What it would lose.
        ALLOW = "allow", "Allow rule"
        ASK = "ask", "Ask rule"
        DENY = "deny", "Deny rule"
        HOOK = "hook"
        SERVER = "server", "Tool server"
        HOST = "host", "Allowed host"

    OUTCOMES = (Kind.MEETS, Kind.WOULD_MEET, Kind.WOULD_STOP, Kind.SHORT, Kind.FAILED)
    LOSSES = (Kind.ALLOW, Kind.ASK, Kind.DENY, Kind.HOOK, Kind.SERVER, Kind.HOST)

    plan = models.ForeignKey(PlannedFile, models.CASCADE, related_name="rows", db_index=False)
    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    # The finding's title, or the rule, hook, server or host.
    what = models.CharField(max_length=500, blank=True)

    objects = TeamScoped["PreviewRow"].as_manager()

    class Meta:
        indexes = [models.Index(fields=["plan", "kind"], name="rows_of_a_preview")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.what}"
