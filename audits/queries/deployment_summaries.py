"""What a list shows of each deployment. It is read for one page, so its cost does not grow with the fleet."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import F
from django.utils import timezone
from pydantic_core import from_json

from audits.agents.registry import label_of
from audits.models import Deployment, Place, Posture
from audits.models.deployments import as_of, is_outdated, shown_verdict
from audits.models.posture import summary_of
from governance.accounts.models import User

_DETAILS = (
    *("team__slug", "team__name", "slug", "name", "tier", "agent", "product", "environment", "lifecycle", "place"),
    "baseline_version",
)
_HIDDEN: dict[str, Any] = {
    "environment": "",
    "states": {},
    "attested": [],
    "never_tested": 0,
    "unknown_seams": 0,
    "open_findings": 0,
}


class DeploymentSummary(NamedTuple):
    verdict: str
    outdated: bool
    team_slug: str
    team_name: str
    slug: str
    name: str
    tier: str
    agent: str
    product: str
    environment: str
    lifecycle: str
    place: str
    baseline_version: int
    states: dict[str, str]
    # The verified categories whose pass no probe observed.
    attested: list[str]
    never_tested: int
    open_findings: int
    failures: int
    critical: int
    high: int
    # Compositions that may or may not apply.
    unknown_seams: int

    @property
    def agent_name(self) -> str:
        return label_of(self.agent, in_ci=self.place == Place.CI)

    @property
    def place_name(self) -> str:
        return Place(self.place).label


_STORED = frozenset(DeploymentSummary._fields) - {
    "verdict",
    "outdated",
    *(name.replace("__", "_") for name in _DETAILS),
}


def deployment_summaries(user: User, ids: Sequence[int]) -> list[DeploymentSummary]:
    """A summary for each id, in that order. The caller checks that the user may list these deployments."""
    now, teams, found = timezone.now(), user.reads_teams, {}
    rows = Deployment.objects.filter(pk__in=ids).values_list(
        "pk",
        "team",
        as_of(now, "posture__summary_json", "posture__lapses_at", None),
        as_of(now, "verdict", "verdict_lapses_at", F("lapsed_verdict")),
        is_outdated(),
        *_DETAILS,
    )
    stored = {pk: from_json(text or "{}") for pk, _, text, *_ in rows}
    # One that has lapsed, or that another version stored with other keys, is made again from its assessment.
    postures = Posture.objects.in_bulk([pk for pk, counts in stored.items() if counts.keys() != _STORED])
    for pk, team, _, verdict, outdated, *details in rows:
        counts = summary_of(postures[pk].current) if pk in postures else stored[pk]
        # Whoever sees a verdict sees the failures and the grave findings counted beside it.
        summary = DeploymentSummary(shown_verdict(verdict, outdated), outdated, *details, **counts)
        found[pk] = summary if teams is None or team in teams else summary._replace(**_HIDDEN)
    return [found[pk] for pk in ids]
