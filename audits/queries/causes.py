"""Findings grouped by cause, the gravest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Any

from django.db.models import Case, Count, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum, Value, When
from django.utils import timezone

from audits.assessment.changes import finding_name
from audits.boundary import SEVERITIES
from audits.catalog import Catalog
from audits.models import CauseTotal, Finding, Lifecycle
from audits.models.findings import FindingQuerySet, is_accepted, is_overdue
from audits.models.totals import total_key
from audits.queries.deployments import get_team
from governance.accounts.models import User
from governance.prepared import prepared

_RANK = Max(Case(*(When(severity=name, then=Value(index)) for index, name in enumerate(SEVERITIES))))
_GRAVEST_FIRST = ("-rank", "-sum_of_weights", "key")
_SHOWN = ["key", "title", "subject", "message", "fix", "assignee__username"]
_SHOWN += ["deployment__name", "deployment__team__name", "deployment__owner__username"]


@dataclass(frozen=True)
class Cause:
    name: str
    severity: str
    example: Finding
    count: int
    accepted: int
    overdue: int
    # Of those that are open and not accepted.
    first_due: date | None


def _shown(findings: QuerySet[Finding]) -> QuerySet[Finding]:
    return findings.select_related("deployment__team", "deployment__owner", "assignee").only(*_SHOWN)


def _cause(group: dict[str, Any], example: Finding, catalog: Catalog) -> Cause:
    name, counts = finding_name(catalog, example.title, example.subject), ("count", "accepted", "overdue", "first_due")
    return Cause(name, SEVERITIES[group["rank"]], example, *(group[one] for one in counts))


@dataclass(frozen=True)
class GroupedCauses:
    """Of any findings, which it reads one by one. A paginator can count and slice it."""

    findings: FindingQuerySet
    catalog: Catalog

    @cached_property
    def _groups(self) -> list[dict[str, Any]]:
        groups = self.findings.values("key").annotate(
            count=Count("pk"),
            rank=_RANK,
            sum_of_weights=Sum("weight"),
            example=Min("pk"),
            accepted=Count("pk", filter=is_accepted()),
            overdue=Count("pk", filter=is_overdue()),
            due=Min("due_at", filter=Q(closed_at=None) & ~is_accepted()),
        )
        return [{**one, "first_due": one["due"] and one["due"].date()} for one in groups.order_by(*_GRAVEST_FIRST)]

    def __len__(self) -> int:
        return len(self._groups)

    def __getitem__(self, window: slice) -> list[Cause]:
        groups = self._groups[window]
        examples = _shown(Finding.objects.all()).in_bulk([group["example"] for group in groups])
        return [_cause(group, examples[group["example"]], self.catalog) for group in groups]


class TotalledCauses:
    """The same for the open findings of deployments that are not retired, from the running totals."""

    def __init__(self, user: User, catalog: Catalog, *, team: str = "", severity: str = "", rule: str = "") -> None:
        self._catalog, self._filters = catalog, {"severity": severity, "rule": rule}
        self._teams = [get_team(user, team).pk] if team and user.reads_details else user.reads_teams
        self._totals = [total_key(None)] if self._teams is None else list(map(total_key, self._teams))

    def __len__(self) -> int:
        return sum(_count(totals=self._totals, **self._filters))

    def __getitem__(self, window: slice) -> list[Cause]:
        now = timezone.now()
        keys = _keys(window.start, window.stop, totals=self._totals, **self._filters)
        found = _groups(totals=self._totals, keys=keys, today=now.date(), seconds=now.timestamp(), **self._filters)
        groups = {one["key"]: one for one in found}
        midnight = datetime.combine(now.date(), time(), UTC)
        for key, count in _late_today(
            teams=self._teams, keys=list(groups), midnight=midnight, now=now, **self._filters
        ):
            groups[key]["overdue"] += count
        rows = [group["row"] for group in groups.values()]
        examples = {one.key: one for one in _examples(teams=self._teams, rows=rows, **self._filters)}
        # An audit may have removed the row of a cause a moment ago, or closed its last finding.
        for key in groups.keys() - examples.keys():
            if example := _shown(_findings(self._teams, self._filters).filter(key=key)).first():
                examples[key] = example
        return [_cause(groups[key], examples[key], self._catalog) for key in keys if key in examples]


def _given(filters: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in filters.items() if value}


def _rows(totals: Sequence[str], filters: dict[str, str]) -> QuerySet[CauseTotal]:
    return CauseTotal.objects.filter(total__in=totals, **_given(filters))


def _findings(teams: list[int] | None, filters: dict[str, str]) -> FindingQuerySet:
    return (
        Finding.objects.of_teams(teams)
        .open()
        .filter(**_given(filters))
        .exclude(deployment__lifecycle=Lifecycle.RETIRED)
    )


@prepared
def _count(*, totals: list[str], **filters: str) -> QuerySet[Any, int]:
    return (
        _rows(totals, filters).values(all=Value(1)).annotate(n=Count("key", distinct=True)).values_list("n", flat=True)
    )


@prepared
def _keys(start: int, stop: int, *, totals: list[str], **filters: str) -> QuerySet[Any, str]:
    ranked = _rows(totals, filters).values("key").annotate(rank=_RANK, sum_of_weights=Sum("weight"))
    return ranked.order_by(*_GRAVEST_FIRST).values_list("key", flat=True)[start:stop]


@prepared
def _groups(
    *, totals: list[str], keys: list[str], today: date, seconds: float, **filters: str
) -> QuerySet[Any, dict[str, Any]]:
    """Their `overdue` leaves out what fell due today, since the totals know only the day."""
    accepted = Q(accepted_until__gt=seconds)
    return (
        _rows(totals, filters)
        .filter(key__in=keys)
        .values("key")
        .annotate(
            count=Sum("findings"),
            rank=_RANK,
            row=Min("pk"),
            accepted=Sum("findings", filter=accepted, default=0),
            overdue=Sum("findings", filter=Q(due_on__lt=today) & ~accepted, default=0),
            first_due=Min("due_on", filter=~accepted),
        )
    )


@prepared
def _late_today(
    *, teams: list[int] | None, keys: list[str], midnight: datetime, now: datetime, **filters: str
) -> QuerySet[Any, tuple[str, int]]:
    late = _findings(teams, filters).filter(is_overdue(now), key__in=keys, due_at__gte=midnight)
    return late.values_list("key").annotate(count=Count("pk"))


@prepared
def _examples(*, teams: list[int] | None, rows: list[int], **filters: str) -> QuerySet[Finding]:
    first = _findings(teams, filters).filter(key=OuterRef("key")).order_by("team_id", "pk").values("pk")[:1]
    return _shown(Finding.objects.filter(pk__in=CauseTotal.objects.filter(pk__in=rows).values(one=Subquery(first))))
