"""Coverage seen through other frameworks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from django.db.models import BigIntegerField, Case, Sum, When

from audits.core.assessment.states import COVERAGE
from audits.core.catalog import Catalog, Category, Framework
from audits.models import Lifecycle, PostureCell
from audits.models.posture import state_is
from audits.queries.deployments import Selection
from audits.queries.totals import total
from governance.accounts.models import User

CAVEAT = (
    "The mappings are execmap's own, model-labelled reading, and a mapping is no claim of compliance. "
    "An entry is no better than its worst category. Entries that execmap does not map are not listed."
)
_WORST_FIRST = list(COVERAGE)
# A category that has no cell adds nothing, and so is unknown.
_DIGITS = sorted(COVERAGE, key=lambda state: state != "unknown")


def _worst(states: Iterable[str]) -> str:
    return min(states, key=_WORST_FIRST.index, default="unknown")


@dataclass(frozen=True)
class StateCounts:
    """How many deployments are in each state."""

    states: Counter[str] = field(default_factory=Counter)
    # Of the verified, those that rest on a person's word. Counted only for a category.
    attested: int | None = None

    @property
    def worst(self) -> str:
        return _worst(self.states)

    @property
    def counts(self) -> list[tuple[str, int]]:
        return [(state, self.states[state]) for state in COVERAGE if self.states[state]]


@dataclass(frozen=True)
class FrameworkEntry:
    id: str
    title: str
    categories: list[tuple[Category, StateCounts]]
    # Each deployment counts once, in the state of its worst category.
    overall: StateCounts = field(default_factory=StateCounts)


def _profiles(user: User, selection: Selection, catalog: Catalog) -> Iterator[tuple[dict[str, str], int]]:
    """Each combination of states by category, with the number of active deployments that have it.

    The database packs a deployment's cells into one number, a digit for each category. 64 bits hold 21 of them.
    """
    places = {name: len(_DIGITS) ** index for index, name in enumerate(catalog.categories)}
    place = Case(*(When(category=name, then=value) for name, value in places.items()), default=0)
    digit = Case(*(When(state_is(state), then=value) for value, state in enumerate(_DIGITS)))
    cells = PostureCell.objects.visible_to(user).filter(composition="", deployment__lifecycle=Lifecycle.ACTIVE)
    by_deployment = selection.narrow(cells, through="deployment__").values("deployment")
    packed = by_deployment.annotate(number=Sum(place * digit, output_field=BigIntegerField()))
    for number, count in Counter(packed.values_list("number", flat=True).iterator()).items():
        yield {name: _DIGITS[number // value % len(_DIGITS)] for name, value in places.items()}, count


def framework_coverage(
    user: User, selection: Selection, catalog: Catalog
) -> list[tuple[Framework, list[FrameworkEntry]]]:
    totals = total(user, selection, "categories")
    categories = [
        (one, StateCounts(attested=totals.get(one.id, {}).get("attested", 0))) for one in catalog.categories.values()
    ]
    frameworks = [
        (
            framework,
            [
                FrameworkEntry(entry, title, [pair for pair in categories if entry in pair[0].frameworks.get(name, ())])
                for entry, title in framework.entries.items()
            ],
        )
        for name, framework in catalog.frameworks.items()
    ]
    for states, count in _profiles(user, selection, catalog):
        for category, counts in categories:
            counts.states[states[category.id]] += count
        for _, entries in frameworks:
            for entry in entries:
                entry.overall.states[_worst(states[category.id] for category, _ in entry.categories)] += count
    return frameworks
