"""The advisories held, and the software that deployments run."""

from functools import cached_property
from typing import ClassVar, Self

from django.db import models

from audits.core.advisories import Advisory
from audits.models.base import TeamScoped
from audits.models.deployments import Deployment
from audits.models.seals import Sealed

LONGEST_PACKAGE = 400
# Together they must fit into an index's row.
LONGEST_VERSION = 200


class AdvisoryRecord(Sealed):
    name = models.TextField(unique=True)
    advisory_json = models.TextField()
    # When execmap learnt what it now says is affected. Evidence from before then did not know of it.
    known_at = models.DateTimeField()
    source = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def advisory(self) -> Advisory:
        return Advisory.model_validate_json(self.advisory_json)


class AdvisoryPackage(Sealed):
    record = models.ForeignKey(AdvisoryRecord, models.CASCADE, related_name="packages")
    package = models.CharField(max_length=LONGEST_PACKAGE, db_index=True)

    def __str__(self) -> str:
        return self.package


class AdvisoryName(models.Model):
    """An advisory's id or one of its aliases, in capitals."""

    record = models.ForeignKey(AdvisoryRecord, models.CASCADE, related_name="names")
    name = models.CharField(max_length=LONGEST_PACKAGE, db_index=True)

    def __str__(self) -> str:
        return self.name


def searchable(text: str) -> str:
    return text.lower().replace("_", "-")


class SoftwareQuerySet(TeamScoped["Software"]):
    def assessed(self) -> Self:
        """The packages that audits check against the advisories."""
        return self.exclude(outcome="")


class Software(models.Model):
    """Something that a deployment runs or names, as of its latest audit. A retired deployment has no rows."""

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="software")
    # These five are those of `core.advisories.mentions.Mention`.
    kind = models.CharField(max_length=20, default="package")
    package = models.CharField(max_length=LONGEST_PACKAGE, blank=True)
    name = models.TextField(default="")
    version = models.TextField(blank=True, default="")
    blocked = models.BooleanField(default=False)
    # Empty for what audits do not check against the advisories.
    outcome = models.CharField(max_length=20, blank=True, default="cannot_tell")
    reason = models.TextField(default="")
    file = models.TextField(blank=True, default="")
    line = models.PositiveIntegerField(null=True, blank=True)
    # The package without its ecosystem, and the name. On PostgreSQL a migration gives it a trigram index.
    search_text = models.TextField(default="")

    objects: ClassVar = SoftwareQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["package", "version", "blocked", "id"], name="software_by_version")]

    def __str__(self) -> str:
        return self.package

    @property
    def label(self) -> str:
        return self.name if self.kind in ("credential", "action") else self.package.removeprefix("host:") or self.name

    @property
    def kind_name(self) -> str:
        return "host of" if self.kind == "host" and self.name else self.kind.replace("-", " ")
