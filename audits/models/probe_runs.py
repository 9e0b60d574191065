"""The work of `execmap probe --fleet`."""

from django.db import models
from django.utils import timezone

from audits.models.deployments import Revision
from audits.models.seals import Sealed
from governance.accounts.models import Token


class RunnerRelease(Sealed):
    """The version and system on which an agent is tested for the deployments that do not say what they run."""

    agent = models.CharField(max_length=20, unique=True)
    version = models.CharField(max_length=60)
    system = models.CharField(max_length=10)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.agent} {self.version} on {self.system}"


class ProbeRun(models.Model):
    """The latest run of one set-up, on one version and system. It is leased while a runner has it."""

    setup = models.CharField(max_length=64)
    version = models.CharField(max_length=60)
    system = models.CharField(max_length=10)
    # When all its suites were last run. Trying the inconclusive ones again does not move it.
    finished_at = models.DateTimeField(null=True)
    # Digests of the runners that have finished it. One that is equipped otherwise may settle what they could not.
    runners = models.JSONField(default=list)

    lease = models.UUIDField(null=True, unique=True)
    leased_until = models.DateTimeField(null=True)
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")
    runner = models.CharField(max_length=64, blank=True)
    # The one whose files the runner was given.
    revision = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "system", "setup"], name="one_run_of_a_setup")]

    def __str__(self) -> str:
        return f"Run of {self.setup[:12]}"
