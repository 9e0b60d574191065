"""Finding deployments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, TypeVar

from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Lower
from django.shortcuts import get_object_or_404

from audits.models import Deployment, Evaluation, Finding, Total
from audits.models.deployments import DeploymentQuerySet
from governance.accounts.models import Role, Team, User

_Rows = TypeVar("_Rows", bound=QuerySet[Any])
_LOOKUPS = {"team": "team__slug", "environment": "environment__iexact"}


@dataclass(frozen=True)
class Selection:
    """The filters that every dashboard shares. An empty one selects all."""

    team: str = ""
    tier: str = ""
    agent: str = ""
    environment: str = ""
    place: str = ""

    def narrow(self, rows: _Rows, *, through: str = "") -> _Rows:
        """Deployments, their totals, or rows that lead to a deployment `through` a lookup's prefix."""
        return rows.filter(**{through + _LOOKUPS.get(name, name): value for name, value in self.given().items()})

    def given(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if value}

    @property
    def is_within_teams(self) -> bool:
        return bool(self.given().keys() - {"team"})


def active_deployments(user: User, selection: Selection) -> DeploymentQuerySet:
    return selection.narrow(Deployment.objects.visible_to(user).active())


def named_teams(user: User) -> list[int] | None:
    """The ids of the teams whose names the user may see. None stands for all."""
    return user.team_ids if user.role == Role.ENGINEER else None


def _named_teams(user: User) -> QuerySet[Team]:
    teams = named_teams(user)
    return Team.objects.all() if teams is None else Team.objects.filter(pk__in=teams)


def get_team(user: User, slug: str) -> Team:
    return get_object_or_404(_named_teams(user), slug=slug)


def team_names(user: User) -> dict[str, str]:
    return dict(_named_teams(user).values_list("slug", "name"))


def deployment_named(team: Team, slug: str) -> Deployment | None:
    return team.deployments.filter(slug=slug).first()


def get_deployment(user: User, team: str, slug: str) -> Deployment:
    """Another team's deployment is a 404, like one that does not exist."""
    return get_object_or_404(
        Deployment.objects.visible_to(user).select_related("team", "owner"), team__slug=team, slug=slug
    )


def can_change(user: User, deployment: Deployment) -> bool:
    return Team.objects.writable_by(user).filter(pk=deployment.team_id).exists()


def search(deployments: DeploymentQuerySet, words: str) -> DeploymentQuerySet:
    """Every word must be in a name, slug, product, environment, external id or team's name."""
    wanted = words.casefold().split()[:10]
    # Listed first, since the database would not use its index of the text beside a subquery.
    names = Team.objects.values_list("pk", "name")
    for word in wanted:
        teams = [pk for pk, name in names if word in name.casefold()]
        deployments = deployments.filter(Q(search_text__contains=word) | Q(team__in=teams))
    return deployments


def search_listed(user: User, deployments: DeploymentQuerySet, words: str) -> DeploymentQuerySet:
    """Like `search`, but procurement searches only the fields that it is shown."""
    if user.reads_details:
        return search(deployments, words)
    for word in words[:200].split()[:10]:
        # Both cases are spelt out, since SQLite, and PostgreSQL in the C locale, fold only ASCII letters.
        pattern = "".join(f"(?:{'|'.join(map(re.escape, {one, one.lower(), one.upper()}))})" for one in word)
        shown = [Q(**{f"{field}__regex": pattern}) for field in ("name", "slug", "product", "team__name")]
        by_id = Q(has_an_evaluations_id(), external_id__regex=pattern)
        deployments = deployments.filter(reduce(or_, shown, by_id))
    return deployments


def has_an_evaluations_id() -> Exists:
    """Whether a deployment still has the external id of the evaluation from which it was proposed.

    Procurement reads every evaluation, so it may see that id, and no other.
    """
    return Exists(Evaluation.objects.filter(deployments=OuterRef("pk"), external_id=OuterRef("external_id")))


def list_order(user: User) -> tuple[str, ...]:
    """Urgency counts findings that procurement may not see, so its lists go by name."""
    return ("-urgency", "id") if user.reads_details else ("name", "id")


def with_open_finding(user: User, deployments: DeploymentQuerySet, rule: str) -> DeploymentQuerySet:
    return deployments.filter(
        Exists(Finding.objects.visible_to(user).open().filter(deployment=OuterRef("pk"), rule=rule))
    )


def environments(user: User) -> list[str]:
    """The environments of the user's deployments, in one spelling each."""
    totals = Total.objects.filter(team=None) if user.reads_teams is None else Total.objects.visible_to(user)
    used = totals.exclude(environment="").exclude(verdicts="{}")
    spellings = used.values(folded=Lower("environment")).annotate(name=Min("environment"))
    return list(spellings.order_by("folded").values_list("name", flat=True)[:100])


def teams_with_counts(user: User) -> QuerySet[Team]:
    return (
        Team.objects.visible_to(user)
        .annotate(deployment_count=Count("deployments"))
        .prefetch_related("members")
        .order_by("name")
    )


def filter_deployments(
    user: User,
    deployments: DeploymentQuerySet,
    *,
    lifecycles: Sequence[str] = (),
    q: str = "",
    verdict: str = "",
    finding: str = "",
) -> DeploymentQuerySet:
    """An empty filter selects all."""
    found = search_listed(user, deployments.filter(lifecycle__in=lifecycles) if lifecycles else deployments, q)
    if verdict:
        found = found.with_verdict(verdict)
    return with_open_finding(user, found, finding) if finding else found
