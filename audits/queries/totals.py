"""Reads the running totals, corrected for the evidence and decisions that have expired since each audit."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.db.models import Case, Count, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Concat
from django.utils import timezone
from pydantic_core import from_json, to_json

from audits.core.assessment.states import VERDICTS
from audits.models import Contribution, Deployment, Lifecycle, Total
from audits.models.deployments import has_verdict
from audits.models.totals import ANY, Counts, Part, TotalQuerySet, add_counts
from audits.queries.deployments import Selection
from governance.accounts.models import User


def _readable_teams(user: User, part: Part) -> list[int] | None:
    """Procurement sees every deployment's product and verdict, and no other part."""
    return user.reads_teams if user.reads_details or part != "verdicts" else None


def _stored(teams: list[int] | None, selection: Selection, by_team: bool, part: Part | None) -> TotalQuerySet:
    rows = Total.objects.of_teams(teams).filter(team__isnull=teams is None and not by_team and not selection.team)
    filters = selection.given().keys() - {"team"}
    if not filters:
        rows = rows.filter(tier="")
    elif len(filters) == 1 and by_team and part == "categories":
        rows = rows.filter(**dict.fromkeys({"tier", "agent"} - filters, ANY))
    else:
        rows = rows.exclude(tier__in=["", ANY]).exclude(agent=ANY)
    return selection.narrow(rows)


def stored_totals(
    user: User, selection: Selection, *, by_team: bool = False, part: Part | None = None
) -> TotalQuerySet:
    """The fewest rows that together count each selected deployment once, in one part or in all."""
    return _stored(user.reads_teams, selection, by_team, part)


def _terms(
    user: User, selection: Selection, part: Part, *, by_team: bool, among: list[int] | None = None
) -> QuerySet[Any, tuple[int, str, int]]:
    """The stored totals and the corrections for expiry, each as a team, JSON counts and how often to add them.

    It is one statement, so that an audit which commits meanwhile is not counted in both.
    """
    teams, now = _readable_teams(user, part), timezone.now()
    if among is not None:
        teams = [team for team in among if teams is None or team in teams]
    stored = _stored(teams, selection, by_team, part).annotate(times=Value(1))
    lapsed = selection.narrow(Contribution.objects.of_teams(teams)).filter(starts_at__lte=now).exclude(Q((part, "{}")))
    alike = lapsed.values_list("team", part).annotate(times=Count("pk"))
    outdated = [_outdated(teams, selection, now)] if part == "verdicts" else []
    return stored.values_list("team", part, "times").union(alike, *outdated, all=True)


def _outdated(teams: list[int] | None, selection: Selection, now: datetime) -> QuerySet[Any, tuple[int, str, int]]:
    """Terms that count the outdated deployments, and move those that met their baseline to "not_assessed"."""
    moved = Case(When(has_verdict("meets", now), then=Value(',"meets":-1,"not_assessed":1')), default=Value(""))
    subject = (Value('{"'), "lifecycle", Value(" "), "product_slug")
    term = Concat(*subject, Value('":{"outdated":1'), moved, Value("}}"), output_field=TextField())
    deployments = selection.narrow(Deployment.objects.of_teams(teams).outdated())
    return deployments.annotate(term=term).values_list("team", "term").annotate(times=Count("pk"))


def _sums(terms: Iterable[tuple[int, str, int]]) -> dict[int, Counts]:
    sums: dict[int, Counts] = defaultdict(dict)
    for owner, text, times in terms:
        if times == 1 and owner not in sums:
            sums[owner] = from_json(text)
        else:
            add_counts(sums[owner], from_json(text), times)
    return sums


def total(user: User, selection: Selection, part: Part) -> Counts:
    return _sums((0, text, times) for _, text, times in _terms(user, selection, part, by_team=False))[0]


def _texts(terms: Iterable[tuple[int, str, int]]) -> dict[int, str]:
    """Each owner's sum as JSON text, which the heatmaps cache by. A single term is passed on unparsed."""
    grouped = defaultdict(list)
    for term in terms:
        grouped[term[0]].append(term)
    return {
        owner: own[0][1] if len(own) == own[0][2] == 1 else to_json(_sums(own)[owner]).decode()
        for owner, own in grouped.items()
    }


def texts_by_team(user: User, selection: Selection, part: Part, among: list[int] | None = None) -> dict[int, str]:
    texts = _texts(_terms(user, selection, part, by_team=True, among=among))
    return {team: text for team, text in texts.items() if text != "{}"}


def totals_by_team(user: User, selection: Selection, part: Part) -> dict[int, Counts]:
    return {team: from_json(text) for team, text in texts_by_team(user, selection, part).items()}


def texts_by_deployment(user: User, ids: list[int], part: Part) -> dict[int, str]:
    rows = Contribution.objects.visible_to(user).in_force().filter(deployment__in=ids)
    return _texts((pk, text, 1) for pk, text in rows.values_list("deployment", part))


def sum_of_verdicts(counts: Counts, lifecycles: Collection[str]) -> dict[str, int]:
    """The measures of the "verdicts" part, over these lifecycles."""
    sums: Counts = {}
    for subject, measures in counts.items():
        if subject.partition(" ")[0] in lifecycles:
            add_counts(sums, {"": measures})
    return defaultdict(int, sums.get("", {}))


def count_outdated(user: User, selection: Selection) -> int:
    """The active deployments that wait to be audited again."""
    return sum_of_verdicts(total(user, selection, "verdicts"), [Lifecycle.ACTIVE])["outdated"]


def count_deployments(
    user: User, selection: Selection, *, lifecycles: Collection[str] = (Lifecycle.ACTIVE,), verdict: str = ""
) -> int:
    counts = sum_of_verdicts(total(user, selection, "verdicts"), lifecycles)
    return counts[verdict] if verdict else sum(counts[name] for name in VERDICTS)
