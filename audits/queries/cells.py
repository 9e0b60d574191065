"""The deployments behind a heatmap's cell."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Case, Q, QuerySet, When

from audits.assessment.states import COMPOSITION, COVERAGE, LEFT_OUT
from audits.models import Cell, Lifecycle
from audits.models.posture import state_is
from audits.queries.deployments import Selection
from audits.queries.heatmaps import Tally
from audits.queries.totals import total
from governance.accounts.models import User

_SHOWN = [one.name for one in Cell._meta.concrete_fields]
_SHOWN += [f"deployment__{name}" for name in ("slug", "name", "tier", "team__slug", "team__name")]


@dataclass(frozen=True)
class CellsBehind:
    """Worst first, then the required ones, then the most urgent. A paginator can count and slice it.

    The totals say where each state begins, so a page reads only the states that are on it.
    """

    cells: QuerySet[Cell]
    counts: Counter[str]
    # Each state, required and then not, with its number of cells.
    runs: list[tuple[Q, int]]

    def __len__(self) -> int:
        return sum(size for _, size in self.runs)

    def __getitem__(self, window: slice) -> list[Cell]:
        shown, skipped, start = [], 0, 0
        for condition, size in self.runs:
            if start + size <= window.start:
                skipped += size
            elif start < window.stop:
                shown.append(condition)
            start += size
        if not shown:
            return []
        # Within one run, the database can follow its index of urgency and stop early.
        by_run = [Case(*(When(one, then=place) for place, one in enumerate(shown)))] if len(shown) > 1 else []
        cells = self.cells.filter(Q(*shown, _connector=Q.OR)).order_by(*by_run, "-deployment__urgency", "deployment")
        return list(cells[window.start - skipped : window.stop - skipped])


def cells_behind(
    user: User, selection: Selection, *, category: str = "", composition: str = "", state: str | None = None
) -> CellsBehind:
    """`state` narrows the list, and not the counts."""
    tally, categories = Tally(), set()
    for subject, measures in total(user, selection, "compositions" if composition else "categories").items():
        name, *placed = subject.split(" ")
        if name == (composition or category):
            tally.add(Tally(measures))
            categories.add(placed[0] if composition else name)
    runs = [
        (state_is(name) & Q(required=required), size)
        for name in (COMPOSITION | LEFT_OUT if composition else COVERAGE)
        for required, size in ((True, tally[f"required {name}"]), (False, tally[name] - tally[f"required {name}"]))
        if size and (not state or state == name)
    ]
    cells = Cell.objects.visible_to(user).filter(category__in=categories, composition=composition)
    cells = selection.narrow(cells.filter(deployment__lifecycle=Lifecycle.ACTIVE), through="deployment__")
    return CellsBehind(cells.select_related("deployment__team").only(*_SHOWN), tally.states, runs)
