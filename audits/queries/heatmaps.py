"""The data behind the two heatmaps. They count active deployments, from the running totals."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal

from pydantic_core import from_json

from audits.core.assessment.states import COMPOSITION, COVERAGE, GAPS, LEFT_OUT
from audits.core.assessment.subjects import subject_name
from audits.core.catalog import Catalog, Category
from audits.core.catalog.schema import ROLES
from audits.queries.deployments import Selection, active_deployments
from audits.queries.totals import count_deployments, stored_totals, texts_by_deployment, texts_by_team, total
from governance.accounts.models import Team, User

RowsBy = Literal["team", "deployment"]
_ROWS_KEPT = 512
_STATES = COVERAGE | COMPOSITION | LEFT_OUT


@dataclass(slots=True)
class Tally:
    """Counts of deployments by their state in one category, or on one composition."""

    # Deployments in each state, in "total", and with an "accepted" risk; those that a baseline binds as "required" and
    # "required STATE"; their "untested_seams"; and those whose pass is only "attested".
    measures: dict[str, int] = field(default_factory=dict)

    def __getitem__(self, measure: str) -> int:
        return self.measures.get(measure, 0)

    def add(self, other: "Tally") -> None:
        self.measures.update({name: self[name] + count for name, count in other.measures.items()})

    @property
    def states(self) -> Counter[str]:
        return Counter({name: count for name, count in self.measures.items() if name in _STATES})

    @property
    def total(self) -> int:
        return self["total"]

    @property
    def required(self) -> int:
        return self["required"]

    @property
    def accepted(self) -> int:
        return self["accepted"]

    @property
    def untested_seams(self) -> int:
        return self["untested_seams"]

    @property
    def gaps(self) -> int:
        return sum(self[state] for state in GAPS)

    @property
    def required_gaps(self) -> int:
        return sum(self[f"required {state}"] for state in GAPS)

    @property
    def applicable(self) -> int:
        """For a composition: those in which it applies."""
        return sum(self[state] for state in COMPOSITION)


_BADNESS = ("total", "failed", "required", *GAPS, *(f"required {state}" for state in GAPS))


def _overall(tallies: Iterable[tuple[Tally, int]]) -> Tally:
    """Adds up the measures that order rows and columns. Each tally comes with how often it counts."""
    every = [(tally.measures, times) for tally, times in tallies]
    return Tally({name: sum(measures.get(name, 0) * times for measures, times in every) for name in _BADNESS})


def _badness(tally: Tally) -> tuple[float, ...]:
    """What is known to be open comes before what nobody has said."""
    counts = tally["required uncovered"], tally.required_gaps, tally.gaps
    return tally["failed"], *(count / (tally.total or 1) for count in counts)


class Cells(dict[str, Tally]):
    """One row's tallies, by category or composition. Rows with equal counts share one object, so do not change it."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    @cached_property
    def badness(self) -> tuple[float, ...]:
        return _badness(_overall((tally, 1) for tally in self.values()))

    @cached_property
    def counts(self) -> dict[str, dict[str, object]]:
        """As the API gives them."""
        return {
            category: {
                "total": tally.total,
                "gaps": tally.gaps,
                "states": {state: tally[state] for state in COVERAGE if tally[state]},
                "required_gaps": tally.required_gaps,
                "untested_seams": tally.untested_seams,
                "accepted": tally.accepted,
                "attested": tally["attested"],
            }
            for category, tally in self.items()
        }


@dataclass(frozen=True)
class HeatmapRow:
    # Of the team, or of the deployment.
    pk: int
    team: str
    # Empty where the row is a whole team.
    deployment: str
    name: str
    cells: Cells


@dataclass(frozen=True)
class Column:
    category: Category
    required: bool


@dataclass(frozen=True)
class CategoryHeatmap:
    by: RowsBy
    # Grouped by role; within a role the required ones first, then the worst.
    columns: list[Column]
    # Worst first.
    rows: list[HeatmapRow]
    row_count: int


def category_totals(user: User, selection: Selection, catalog: Catalog) -> Cells:
    counts = total(user, selection, "categories")
    return Cells({category: Tally(counts.get(category, {})) for category in catalog.categories})


def count_teams(user: User, selection: Selection) -> int:
    """The teams that have a row in the category heatmap."""
    totals = stored_totals(user, selection, by_team=True, part="categories")
    return totals.exclude(categories="{}").values("team").distinct().count()


def category_heatmap(
    user: User,
    selection: Selection,
    catalog: Catalog,
    *,
    by: RowsBy = "team",
    offset: int = 0,
    limit: int | None = None,
) -> CategoryHeatmap:
    window = slice(offset, None if limit is None else offset + limit)
    if by == "team":
        every_row = _team_rows(user, selection, catalog)
        rows, row_count = every_row[window], len(every_row)
    else:
        every_row = rows = _deployment_rows(user, selection, catalog, window)
        row_count = count_deployments(user, selection)

    alike = Counter(row.cells for row in every_row).items()
    overall = {name: _overall((cells[name], times) for cells, times in alike) for name in catalog.categories}
    columns = [Column(category, bool(overall[category.id].required)) for category in catalog.categories.values()]
    columns.sort(key=lambda one: (one.required, _badness(overall[one.category.id])), reverse=True)
    columns.sort(key=lambda one: ROLES.index(one.category.role))
    return CategoryHeatmap(by, columns, rows, row_count)


@lru_cache(maxsize=_ROWS_KEPT)
def _cells(counts: str, categories: tuple[str, ...]) -> Cells:
    """Parsing is most of a large heatmap's time. The cache goes by the stored text, so it is never stale."""
    parsed = from_json(counts)
    return Cells({category: Tally(parsed.get(category) or {}) for category in categories})


def _team_rows(user: User, selection: Selection, catalog: Catalog) -> list[HeatmapRow]:
    totals, categories = texts_by_team(user, selection, "categories"), tuple(catalog.categories)
    teams = Team.objects.visible_to(user).values_list("pk", "slug", "name")
    rows = [HeatmapRow(pk, slug, "", name, _cells(totals[pk], categories)) for pk, slug, name in teams if pk in totals]
    return sorted(rows, key=lambda row: row.cells.badness, reverse=True)


def _deployment_rows(user: User, selection: Selection, catalog: Catalog, window: slice) -> list[HeatmapRow]:
    deployments = active_deployments(user, selection).order_by("-urgency", "id")
    page = list(deployments.values_list("pk", "team__slug", "slug", "name")[window])
    counts, categories = texts_by_deployment(user, [pk for pk, *_ in page], "categories"), tuple(catalog.categories)
    return [HeatmapRow(pk, team, slug, name, _cells(counts.get(pk, "{}"), categories)) for pk, team, slug, name in page]


@dataclass(frozen=True)
class Seam:
    """One composition across the selected deployments."""

    id: str
    name: str
    category: str
    neighbour: str
    gap: int | None
    tally: Tally


def composition_heatmap(user: User, selection: Selection, catalog: Catalog) -> list[Seam]:
    """Every named composition, then each other pair of controls that somebody has tested."""
    seams = {
        one.id: Seam(one.id, one.name, one.category, one.neighbour, one.gap, Tally())
        for one in catalog.compositions.values()
    }
    for subject, measures in sorted(total(user, selection, "compositions").items()):
        name, category, neighbour = subject.split(" ")
        seam = seams.setdefault(name, Seam(name, subject_name(catalog, name), category, neighbour, None, Tally()))
        seam.tally.add(Tally(measures))
    return list(seams.values())


def composition_rows(user: User, selection: Selection, rows: list[HeatmapRow]) -> list[HeatmapRow]:
    """The same teams or deployments, with a tally for each composition in place of each category."""
    ids = [row.pk for row in rows]
    if any(row.deployment for row in rows):
        texts = texts_by_deployment(user, ids, "compositions")
    else:
        texts = texts_by_team(user, selection, "compositions", among=ids)
    return [replace(row, cells=_by_composition(texts.get(row.pk, "{}"))) for row in rows]


def _by_composition(counts: str) -> Cells:
    cells = Cells()
    for subject, measures in from_json(counts).items():
        cells.setdefault(subject.partition(" ")[0], Tally()).add(Tally(measures))
    return cells
