"""Reads of a whole fleet, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import TypeVar

from django.db.models import Model, QuerySet

from audits.models import Deployment, Evidence, PostureCell
from audits.models.posture import state_now
from audits.queries.deployments import Selection, active_deployments
from audits.queries.procurement import with_failed_tests
from governance.accounts.models import User

BATCH = 200
# For rows that hold a whole assessment or boundary, which is large once it is parsed.
SMALL_BATCH = 20

_Row = TypeVar("_Row", bound=Model)


def batches(rows: QuerySet[_Row], size: int | None = None) -> Iterator[list[_Row]]:
    """By key, so that no cursor stays open while a slow client reads, and a write meanwhile doubles no row."""
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[: size or BATCH]):
        yield batch
        last = batch[-1].pk


def dates_of_tests(batch: list[Deployment]) -> dict[int | None, datetime]:
    """When each record was gathered that these deployments' assessments cite."""
    cited = {
        standing.evidence
        for assessment in (deployment.posture.assessment for deployment in batch)
        for standing in (*(control.standing for control in assessment.controls), *assessment.compositions.values())
    }
    return dict(Evidence.objects.filter(pk__in=cited).values_list("pk", "gathered_at"))


def with_states(user: User, selection: Selection, *, compositions: bool) -> Iterator[tuple[Deployment, dict[str, str]]]:
    """Each active deployment, with how it stands now in each category or on each composition."""
    cells = PostureCell.objects.exclude(composition="") if compositions else PostureCell.objects.filter(composition="")
    subject = "composition" if compositions else "category"
    active = with_failed_tests(active_deployments(user, selection)).with_outdated()
    for batch in batches(active.select_related("team", "posture"), SMALL_BATCH):
        states: dict[int, dict[str, str]] = defaultdict(dict)
        for pk, name, state in cells.filter(deployment__in=batch).values_list("deployment", subject, state_now()):
            states[pk][name] = state
        yield from ((deployment, states[deployment.pk]) for deployment in batch)
