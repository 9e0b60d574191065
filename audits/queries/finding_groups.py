"""Findings grouped by cause, the gravest first."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Case, Count, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from audits.core.assessment.changes import finding_name
from audits.core.boundary import SEVERITIES
from audits.core.catalog import Catalog
from audits.models import CauseTotal, Finding, Lifecycle
from audits.models.findings import FindingQuerySet, is_accepted, is_overdue
from audits.models.totals import total_key
from audits.queries.deployments import get_team
from governance.accounts.models import User

_RANK = Max(Case(*(When(severity=name, then=Value(index)) for index, name in enumerate(SEVERITIES))))
_GRAVEST_FIRST = ("-rank", "-sum_of_weights", "key")
# So that an example's words go with the severity shown.
_A_GRAVEST_ROW = Coalesce(*(Min("pk", filter=Q(severity=name)) for name in reversed(SEVERITIES)))


class Example(NamedTuple):
    pk: int
    key: str
    title: str
    subject: str
    message: str


class OnlyDeployment(NamedTuple):
    deployment: str
    team: str
    owner: str | None


class FindingGroup(NamedTuple):
    name: str
    severity: str
    example: Example
    # Given where it has only one finding.
    place: OnlyDeployment | None
    findings: int
    accepted: int
    overdue: int
    # Of those that are open and not accepted.
    first_due: date | None


def _described(groups: list[dict[str, Any]], catalog: Catalog) -> list[FindingGroup]:
    found = Finding.objects.filter(pk__in=[group["example"] for group in groups])
    examples = {row[0]: Example(*row) for row in found.values_list(*Example._fields)}
    alone = Finding.objects.filter(pk__in=[group["example"] for group in groups if group["count"] == 1])
    owner = Coalesce("assignee__username", "deployment__owner__username")
    places = {
        pk: OnlyDeployment(*names) for pk, *names in alone.values_list("pk", "deployment__name", "team__name", owner)
    }
    described = []
    for group in groups:
        example, severity = examples[group["example"]], SEVERITIES[group["rank"]]
        name = finding_name(catalog, example.title, example.subject)
        counts = (group[one] for one in ("count", "accepted", "overdue", "first_due"))
        described.append(FindingGroup(name, severity, example, places.get(example.pk), *counts))
    return described


@dataclass(frozen=True)
class FindingGroups:
    """Groups any findings, by reading each. A paginator can count and slice it."""

    findings: FindingQuerySet
    catalog: Catalog

    @cached_property
    def _groups(self) -> list[dict[str, Any]]:
        groups = self.findings.values("key").annotate(
            count=Count("pk"),
            rank=_RANK,
            sum_of_weights=Sum("weight"),
            example=_A_GRAVEST_ROW,
            accepted=Count("pk", filter=is_accepted()),
            overdue=Count("pk", filter=is_overdue()),
            due=Min("due_at", filter=Q(closed_at=None) & ~is_accepted()),
        )
        return [{**one, "first_due": one["due"] and one["due"].date()} for one in groups.order_by(*_GRAVEST_FIRST)]

    def __len__(self) -> int:
        return len(self._groups)

    def count_findings(self) -> int:
        return sum(group["count"] for group in self._groups)

    def __getitem__(self, window: slice) -> list[FindingGroup]:
        return _described(self._groups[window], self.catalog)


class TotalledFindingGroups:
    """Groups the open findings of deployments that are not retired, by reading the running totals."""

    def __init__(self, user: User, catalog: Catalog, *, team: str = "", severity: str = "", rule: str = "") -> None:
        filters = {name: value for name, value in (("severity", severity), ("rule", rule)) if value}
        teams = [get_team(user, team).pk] if team and user.reads_details else user.reads_teams
        keys = [total_key(None)] if teams is None else list(map(total_key, teams))
        findings = Finding.objects.of_teams(teams).open().exclude(deployment__lifecycle=Lifecycle.RETIRED)
        self._catalog, self._now = catalog, timezone.now()
        self._totals = CauseTotal.objects.filter(total__in=keys, **filters)
        self._findings = findings.filter(**filters)

    def __len__(self) -> int:
        return self._totals.values("key").distinct().count()

    def count_findings(self) -> int:
        return int(self._totals.aggregate(count=Sum("findings", default=0))["count"])

    def __getitem__(self, window: slice) -> list[FindingGroup]:
        # The other sums are made only for the groups on the page.
        on_page = self._totals.filter(key__in=_ranked(self._totals).values("key")[window])
        accepted = Q(accepted_until__gt=self._now.timestamp())
        groups = list(
            _ranked(on_page).annotate(
                count=Sum("findings"),
                row=_A_GRAVEST_ROW,
                accepted=Sum("findings", filter=accepted, default=0),
                overdue=self._overdue_before_today(),
                first_due=Min("due_on", filter=~accepted),
            )
        )
        late = self._overdue_today()
        alike = self._findings.filter(key=OuterRef("key"), severity=OuterRef("severity")).order_by("team_id", "pk")
        gravest = CauseTotal.objects.filter(pk__in=[group["row"] for group in groups])
        examples = dict(gravest.values_list("key", Subquery(alike.values("pk")[:1])))
        for group in groups:
            group["overdue"] += late.get(key := group["key"], 0)
            # An audit may have removed that row of the totals a moment ago, or closed the last finding.
            group["example"] = examples.get(key) or self._findings.filter(key=key).values_list("pk", flat=True).first()
        return _described([group for group in groups if group["example"]], self._catalog)

    def counts(self) -> dict[str, int]:
        """The open findings of each severity, and those that are "overdue"."""
        rows = self._totals.values_list("severity").annotate(n=Sum("findings"), late=self._overdue_before_today())
        overdue = sum(late for *_, late in rows) + sum(self._overdue_today().values())
        return {severity: count for severity, count, _ in rows} | {"overdue": overdue}

    def _overdue_before_today(self) -> Sum:
        unaccepted = Q(accepted_until__lte=self._now.timestamp())
        return Sum("findings", filter=unaccepted & Q(due_on__lt=self._now.date()), default=0)

    def _overdue_today(self) -> dict[str, int]:
        """By key. These are counted from the findings, since the totals know only the day."""
        late = self._findings.filter(is_overdue(self._now), due_at__gte=datetime.combine(self._now.date(), time(), UTC))
        return dict(late.values_list("key").annotate(count=Count("pk")))


def _ranked(totals: QuerySet[CauseTotal]) -> QuerySet[Any, dict[str, Any]]:
    return totals.values("key").annotate(rank=_RANK, sum_of_weights=Sum("weight")).order_by(*_GRAVEST_FIRST)
