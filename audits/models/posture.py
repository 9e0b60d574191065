"""Stored results. They are written in the transaction of each change, so that no page reassesses."""

from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from audits.core.assessment import expiry
from audits.core.assessment.passes import basis_now
from audits.core.assessment.results import Assessment
from audits.core.assessment.wording import day
from audits.core.boundary import Fault
from audits.core.boundary.base import Frozen
from audits.models.base import TeamScoped
from audits.models.deployments import Deployment, as_of, is_now
from audits.models.seals import Sealed


def summary_of(assessment: Assessment) -> dict[str, Any]:
    """The states and counts that a list of deployments shows."""
    return {
        "states": {name: cell.state for name, cell in assessment.coverage.items()},
        "attested": [name for name, cell in assessment.coverage.items() if basis_now(cell) == "attested"],
        "never_tested": sum(seam.state == "never_tested" for seam in assessment.compositions.values()),
        "open_findings": len(assessment.findings),
        "failures": assessment.failed_tests,
        "critical": assessment.critical_findings,
        "high": assessment.high_findings,
        "unknown_seams": sum(seam.state == "unknown" for seam in assessment.compositions_left_out.values()),
    }


def lapse_in_words(state: str, lapsed_at: datetime) -> str:
    return f"Its {'ruling' if state == 'not_applicable' else 'evidence'} ran out on {day(lapsed_at)}."


class PolicyFaults(Frozen):
    faults: list[Fault]
    # Kept here since it too serves until the files are next read, and so that the seal covers it.
    setup: str = ""


class Posture(Sealed):
    """A deployment's latest assessment, whole."""

    deployment = models.OneToOneField(Deployment, models.PROTECT, primary_key=True, related_name="posture")
    assessment_json = models.TextField()
    # Its `summary_of`, which holds until `lapses_at`.
    summary_json = models.TextField(db_column="glance_json")
    # Differs whenever the catalog, an override or a baseline does.
    catalog_stamp = models.CharField(max_length=64)
    # The faults of its policy, which serve again until its files are next read.
    policy_json = models.TextField()
    # Of the analysis that last read its files.
    analysis_stamp = models.CharField(max_length=64, db_column="policy_stamp")
    # By these a fleet's runner finds its work. Each is empty where there is none, or it is unknown.
    setup = models.CharField(max_length=64, default="", db_default="", db_index=True)
    agent_version = models.CharField(max_length=60, default="", db_default="")
    assessed_at = models.DateTimeField()
    lapses_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return f"Posture of {self.deployment}"

    @cached_property
    def assessment(self) -> Assessment:
        return Assessment.model_validate_json(self.assessment_json)

    @property
    def policy_faults(self) -> list[Fault]:
        return PolicyFaults.model_validate_json(self.policy_json).faults

    @property
    def current(self) -> Assessment:
        """The assessment without the evidence and decisions that have expired since."""
        return expiry.as_of(self.assessment, timezone.now())


def state_now(now: datetime | None = None) -> models.Case:
    """A cell's state as an expression. It is the only state to count or filter by."""
    return as_of(now or timezone.now(), "state", "lapses_at", models.F("lapsed_state"))


def state_is(state: str, now: datetime | None = None) -> models.Q:
    return is_now(state, "state", "lapses_at", "lapsed_state", now)


class PostureCell(models.Model):
    """One deployment's state in one category, or on one composition."""

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="cells", db_index=False)
    category = models.CharField(max_length=40)
    # Both are empty for a category's own cell.
    neighbour = models.CharField(max_length=40, blank=True)
    composition = models.CharField(max_length=130, blank=True)
    # A composition that is left out is "missing" or "unknown".
    state = models.CharField(max_length=20)
    reason = models.TextField()
    required = models.BooleanField()
    untested_seams = models.PositiveSmallIntegerField(default=0)
    lapses_at = models.DateTimeField(null=True)
    lapsed_state = models.CharField(max_length=20, blank=True)
    accepted_until = models.DateTimeField(null=True)

    objects = TeamScoped["PostureCell"].as_manager()

    class Meta:
        db_table = "audits_cell"
        constraints = [models.UniqueConstraint(fields=["deployment", "category", "composition"], name="one_cell")]
        indexes = [
            models.Index(fields=["category", "composition", "state", "required"], name="cells_in_a_state"),
            models.Index(fields=["lapses_at"], condition=models.Q(lapses_at__isnull=False), name="cells_that_lapse"),
        ]

    def __str__(self) -> str:
        return self.composition or self.category
