"""Running totals, so that a dashboard reads a few rows however large the fleet is.

Each part is JSON text of the form {subject: {measure: number}}, with no zeros.
"""

from typing import Literal, Self, get_args

from django.db import models
from django.utils import timezone

from audits.models.base import TeamScoped
from audits.models.deployments import Deployment
from governance.accounts.models import Team

Counts = dict[str, dict[str, int]]
Part = Literal["categories", "compositions", "steps", "verdicts", "questions"]
PARTS: tuple[Part, ...] = get_args(Part)
TRENDS = ("meeting", "not_assessed", "falling_short", "passed", "never_tested")
# As the tier or agent of a team's total: it counts every value of what it does not name, and holds only `categories`.
ANY = "*"
CAUSE = ("key", "rule", "severity", "due_on", "accepted_until")


def add_counts(total: Counts, more: Counts, times: int = 1) -> None:
    for subject, measures in more.items():
        if times == 1 and subject not in total:
            total[subject] = measures.copy()
            continue
        sums = total.setdefault(subject, {})
        for measure, number in measures.items():
            if result := sums.get(measure, 0) + number * times:
                sums[measure] = result
            else:
                sums.pop(measure, None)
        if not sums:
            del total[subject]


class Counted(models.Model):
    tier = models.CharField(max_length=10, blank=True)
    agent = models.CharField(max_length=20, blank=True)
    environment = models.CharField(max_length=100, blank=True)
    place = models.CharField(max_length=10, blank=True, default="")

    # By category, and by "composition category neighbour". See queries.heatmaps.Tally for their measures.
    categories = models.TextField(default="{}")
    compositions = models.TextField(default="{}")
    # By "rule subject": the weight of unaccepted findings, and the deployments that have one.
    steps = models.TextField(default="{}")
    # By "lifecycle product": each verdict, "failing" and "lapsed". Only this part counts inactive deployments.
    verdicts = models.TextField(default="{}")
    # By the path of an unanswered fact: the unknown "cells" that wait for it, and how many of them are "required".
    questions = models.TextField(default="{}", db_default="{}")

    class Meta:
        abstract = True


class ContributionQuerySet(TeamScoped["Contribution"]):
    team_path = "team"

    def in_force(self) -> Self:
        return self.filter(models.Q(starts_at=None) | models.Q(starts_at__lte=timezone.now()))


class Contribution(Counted):
    """What one deployment adds to the totals, or how that changes when something of it runs out."""

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="contributions")
    team = models.ForeignKey(Team, models.PROTECT, related_name="+", db_index=False)
    # Null for the one that is in the totals. A reader adds each of the others once its time has come.
    starts_at = models.DateTimeField(null=True)
    # Of the one that is in the totals: its open findings, each as CAUSE and its weight. A retired deployment has none.
    causes = models.TextField(default="[]")

    objects = ContributionQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["starts_at"], condition=models.Q(starts_at__isnull=False), name="lapses")]

    def __str__(self) -> str:
        return f"Contribution of {self.deployment}"


def total_key(team_id: int | None, tier: str = "", agent: str = "", environment: str = "", place: str = "") -> str:
    key = f"{team_id or ''}/{tier}/{agent}/{environment}"
    return f"{place}/{key}" if place else key


class TotalQuerySet(TeamScoped["Total"]):
    team_path = "team"


class Total(Counted):
    key = models.CharField(max_length=160, primary_key=True)
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+", db_index=False)

    objects = TotalQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["team", "tier"], name="totals_of_a_team"),
            models.Index(fields=["tier"], name="totals_of_a_tier"),
        ]

    def __str__(self) -> str:
        return self.key


class DayTotal(models.Model):
    """What one day's audits added, for the deployments that are in a total today. Running sums are the trend."""

    total = models.ForeignKey(Total, models.PROTECT, related_name="days", db_index=False)
    day = models.DateField()
    meeting = models.IntegerField(default=0)
    not_assessed = models.IntegerField(default=0)
    falling_short = models.IntegerField(default=0)
    passed = models.IntegerField(default=0)
    never_tested = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["total", "day"], name="one_total_a_day")]

    def __str__(self) -> str:
        return f"{self.total_id} on {self.day}"


class CauseTotal(models.Model):
    """The open findings that are alike in CAUSE, in the organization or in a team.

    They are rows and no part of a total, because causes come from people's files and have no bound.
    """

    total = models.ForeignKey(Total, models.PROTECT, related_name="causes", db_index=False)
    key = models.CharField(max_length=80)
    rule = models.CharField(max_length=60)
    severity = models.CharField(max_length=10)
    due_on = models.DateField()
    # Seconds since 1970, and 0 for none: nulls would not be alike.
    accepted_until = models.FloatField()
    findings = models.IntegerField()
    weight = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["total", *CAUSE], name="one_total_of_a_cause")]

    def __str__(self) -> str:
        return f"{self.key} in {self.total_id}"
