"""The machines that report their own agents, and the managed files found on them."""

from datetime import datetime, timedelta
from typing import ClassVar, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from audits.models.base import TeamScoped
from audits.models.organization import Organization
from governance.accounts.models import Team, Token


def silent_before() -> datetime:
    """A machine whose last report is no later than this is silent."""
    return timezone.now() - timedelta(days=Organization.current().silence_days)


class MachineQuerySet(TeamScoped["Machine"]):
    team_path = "team"

    def in_use(self) -> Self:
        return self.filter(removed_at=None)

    def reporting(self) -> Self:
        return self.in_use().filter(last_seen_at__gt=silent_before())

    def silent(self) -> Self:
        return self.in_use().filter(last_seen_at__lte=silent_before())

    def with_status(self) -> Self:
        """Adds `status`, one of `Machine.Status`."""
        status = models.Case(
            models.When(removed_at__isnull=False, then=models.Value("removed")),
            models.When(last_seen_at__lte=silent_before(), then=models.Value("silent")),
            default=models.Value("reporting"),
        )
        return self.annotate(status=status)


class Machine(models.Model):
    """One person's account on one computer. Its token tells it from others, since names repeat."""

    class Status(models.TextChoices):
        REPORTING = "reporting"
        SILENT = "silent"
        REMOVED = "removed"

    class System(models.TextChoices):
        LINUX = "linux", "Linux"
        MACOS = "macos", "macOS"
        WINDOWS = "windows", "Windows"

    team = models.ForeignKey(Team, models.PROTECT, related_name="machines")
    name = models.CharField(max_length=200)
    system = models.CharField(max_length=10, choices=System, default=System.LINUX)
    token_digest = models.CharField(max_length=64, unique=True)
    enrolled_with = models.ForeignKey(Token, models.PROTECT, null=True, blank=True, related_name="machines")
    enrolled_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(default=timezone.now, db_index=True)
    removed_at = models.DateTimeField(null=True, blank=True)
    # What its last report could not read or the server could not take, a sentence each.
    problems = models.JSONField(default=list, blank=True)

    objects: ClassVar = MachineQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("machine", args=[self.pk])

    @property
    def place_prefix(self) -> str:
        """Its deployments' `pushed_from` is this, and then `~` or a checkout's folder."""
        return f"machine {self.pk}/"


class ManagedFile(models.Model):
    """A managed file that was on a machine at its last report."""

    machine = models.ForeignKey(Machine, models.CASCADE, related_name="managed_files")
    path = models.CharField(max_length=500)
    # `file_hash` of the whole file, taken on the machine, and of the text that is left once values are removed.
    sha256 = models.CharField(max_length=64, db_index=True)
    kept_sha256 = models.CharField(max_length=64, db_index=True)

    class Meta:
        ordering = ["path"]

    def __str__(self) -> str:
        return self.path
