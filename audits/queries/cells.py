"""The deployments behind a heatmap's cell."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from operator import or_
from typing import NamedTuple

from django.db.models import Case, Q, QuerySet, When
from django.utils import timezone
from pydantic_core import from_json

from audits.core.assessment.states import COMPOSITION, COVERAGE, LEFT_OUT
from audits.models import Lifecycle, PostureCell
from audits.models.posture import lapse_in_words, state_is
from audits.models.totals import Part
from audits.queries.deployments import Selection
from audits.queries.heatmaps import Tally
from audits.queries.totals import texts_by_deployment, total
from governance.accounts.models import User

_OF_THE_DEPLOYMENT = [f"deployment__{name}" for name in ("slug", "name", "tier", "team__slug", "team__name")]


class CellRow(NamedTuple):
    """A cell and its deployment, with expiry applied."""

    state: str
    reason: str
    accepted_until: datetime | None
    category: str
    composition: str
    required: bool
    untested_seams: int
    slug: str
    name: str
    tier: str
    team_slug: str
    team_name: str


def _rows(ids: list[int]) -> list[CellRow]:
    rows, now, own = {}, timezone.now(), CellRow._fields[: -len(_OF_THE_DEPLOYMENT)]
    stored = PostureCell.objects.filter(pk__in=ids).values_list(
        "pk", "lapses_at", "lapsed_state", *own, *_OF_THE_DEPLOYMENT
    )
    for pk, lapses_at, lapsed_state, state, reason, accepted_until, *rest in stored:
        if lapses_at and lapses_at <= now:
            state, reason = lapsed_state, lapse_in_words(state, lapses_at)
        rows[pk] = CellRow(state, reason, accepted_until if accepted_until and accepted_until > now else None, *rest)
    # An audit may have replaced one a moment ago.
    return [rows[pk] for pk in ids if pk in rows]


class _Run(NamedTuple):
    state: str
    required: bool


@dataclass(frozen=True)
class CellsBehind:
    """Worst first, then the required ones, then the most urgent. A paginator can count and slice it.

    The totals say where each state begins, so a page reads only the states that are on it.
    """

    cells: QuerySet[PostureCell]
    tally: Tally
    # Each state, required and then not, with its number of cells.
    runs: list[tuple[_Run, int]]

    @property
    def counts(self) -> Counter[str]:
        return self.tally.states

    def only(self, states: Collection[str]) -> "CellsBehind":
        """Narrows the list, and not the counts."""
        return replace(self, runs=[(run, size) for run, size in self.runs if run.state in states])

    def first(self) -> CellRow | None:
        return next(iter(replace(self, runs=self.runs[:1])[0:1]), None)

    def __len__(self) -> int:
        return sum(size for _, size in self.runs)

    def __getitem__(self, window: slice) -> list[CellRow]:
        shown, skipped, start = [], 0, 0
        for run, size in self.runs:
            if start + size <= window.start:
                skipped += size
            elif start < window.stop:
                shown.append(run)
            start += size
        if not shown:
            return []
        conditions = [state_is(run.state) & Q(required=run.required) for run in shown]
        # Within one run, the database can follow its index of urgency and stop early.
        by_run = [Case(*(When(one, then=place) for place, one in enumerate(conditions)))] if len(shown) > 1 else []
        cells = self.cells.filter(reduce(or_, conditions)).order_by(*by_run, "-deployment__urgency", "deployment_id")
        return _rows(list(cells.values_list("pk", flat=True)[window.start - skipped : window.stop - skipped]))


def cells_behind(
    user: User, selection: Selection, *, category: str = "", composition: str = "", deployment: int | None = None
) -> CellsBehind:
    part: Part = "compositions" if composition else "categories"
    cells = PostureCell.objects.visible_to(user).filter(composition=composition, deployment__lifecycle=Lifecycle.ACTIVE)
    if deployment:
        counts = from_json(texts_by_deployment(user, [deployment], part).get(deployment, "{}"))
        cells = cells.filter(deployment=deployment)
    else:
        counts = total(user, selection, part)
    tally, categories = Tally(), set()
    for subject, measures in counts.items():
        name, *placed = subject.split(" ")
        if name == (composition or category):
            tally.add(Tally(measures))
            categories.add(placed[0] if composition else name)
    runs = [
        (_Run(name, required), size)
        for name in (COMPOSITION | LEFT_OUT if composition else COVERAGE)
        for required, size in ((True, tally[f"required {name}"]), (False, tally[name] - tally[f"required {name}"]))
        if size
    ]
    return CellsBehind(selection.narrow(cells.filter(category__in=categories), through="deployment__"), tally, runs)
