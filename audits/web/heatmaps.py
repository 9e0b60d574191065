"""Lays the heatmaps out as tables. A cell shows its worst state, and how many deployments are in that state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from audits.core.assessment.states import ATTESTED, COMPOSITION, COVERAGE, LEFT_OUT, StateInfo
from audits.core.catalog import Catalog
from audits.queries.deployments import Selection
from audits.queries.heatmaps import Cells, HeatmapRow, Seam, Tally

STATES = LEFT_OUT | COMPOSITION | COVERAGE | ATTESTED
# Worst first. Unknown comes before any pass, so that what nobody has said never hides behind one.
_ORDER = ("failed", "uncovered", "never_tested", "unknown", "partial", "stale")
_SETTLED = ("declared", "verified", "passed", "not_applicable", "missing")


class Subject(NamedTuple):
    """A category or a composition, across all that is selected."""

    id: str
    name: str
    path: str
    tally: Tally
    note: str = ""
    # Whether a cell loses its colour where no baseline requires it. That would leave most compositions with none.
    fades: bool = True


class GridCell(NamedTuple):
    state: str
    # The state's glyph, and how many are in it. A settled cell has no number, so that a higher one is always worse.
    text: str
    word: str
    # From 1 to 3, by their share of the row. It is 0 where the cell fades.
    depth: int
    # What a screen reader says, and a pointer shows.
    label: str
    url: str


class Heading(NamedTuple):
    label: str
    url: str = ""
    note: str = ""


@dataclass(frozen=True)
class Grid:
    columns: list[Heading]
    rows: list[tuple[Heading, Sequence[GridCell | None]]]

    @property
    def key(self) -> list[tuple[str, StateInfo]]:
        """The states that its cells show, worst first."""
        shown = {cell.state for _, cells in self.rows for cell in cells if cell}
        return [(state, STATES[state]) for state in (*_ORDER, *ATTESTED, *_SETTLED) if state in shown]

    @property
    def has_faded_cells(self) -> bool:
        return any(cell and not cell.depth for _, cells in self.rows for cell in cells)

    def transposed(self) -> "Grid":
        across = zip(*(cells for _, cells in self.rows), strict=True)
        return Grid([heading for heading, _ in self.rows], list(zip(self.columns, across, strict=True)))


def link(name: str, *args: str, selection: Selection, **more: str) -> str:
    return reverse(name, args=args, query=selection.given() | more)


def query_of(selection: Selection, **narrower: str) -> str:
    """What to put after a path to keep the filters."""
    return f"?{urlencode(selection.given() | narrower)}".removesuffix("?")


def state_counts(tally: Tally) -> list[tuple[str, int]]:
    """Worst first."""
    return [(state, tally[state]) for state in (*_ORDER, *_SETTLED) if tally[state]]


def _worst_first(subjects: list[Subject]) -> list[Subject]:
    def badness(tally: Tally) -> tuple[int, ...]:
        required = (tally[f"required {state}"] for state in _ORDER)
        return tally["failed"], bool(tally.required), *required, *(tally[state] for state in _ORDER)

    return sorted(subjects, key=lambda one: badness(one.tally), reverse=True)


def category_subjects(totals: Cells, catalog: Catalog) -> list[Subject]:
    return _worst_first(
        [
            Subject(one.id, one.short_name, reverse("category", args=[one.id]), totals[one.id])
            for one in catalog.categories.values()
        ]
    )


def composition_subjects(seams: list[Seam], catalog: Catalog) -> list[Subject]:
    def note(seam: Seam) -> str:
        ends = (catalog.categories.get(name) for name in (seam.category, seam.neighbour))
        attested = seam.tally["attested"]
        passes = {"observed by a probe": seam.tally["passed"] - attested, "attested by a person": attested}
        notes = [" against ".join(one.short_name for one in ends if one), "required" if seam.tally.required else ""]
        notes += [f"{count:,} pass{'es' * (count > 1)} {how}" for how, count in passes.items() if count]
        return " · ".join(filter(None, notes))

    return _worst_first(
        [
            Subject(one.id, one.name, reverse("composition", args=[one.id]), one.tally, note(one), fades=False)
            for one in seams
        ]
    )


def required_of(subjects: list[Subject], at_least: int) -> list[Subject]:
    """Those that a baseline requires, and any with a failed test. They sort first, and the next worst fill up."""
    return subjects[: max(at_least, sum(bool(one.tally.required or one.tally["failed"]) for one in subjects))]


def grid(subjects: list[Subject], rows: list[HeatmapRow], selection: Selection) -> Grid:
    """Its first row sums all that is selected, on every page."""

    def cells(name: str, tallies: Mapping[str, Tally], **narrower: str) -> list[GridCell | None]:
        query = query_of(selection, **narrower)
        is_single = "deployment" in narrower
        return [_cell(name, one, tallies.get(one.id), query, is_single=is_single) for one in subjects]

    whole = "All deployments" if any(row.deployment for row in rows) else "All teams"
    lines = [(Heading(whole), cells(whole, {one.id: one.tally for one in subjects}))]
    for row in rows:
        if row.deployment:
            heading = Heading(row.name, reverse("deployment", args=[row.team, row.deployment]))
            lines.append((heading, cells(row.name, row.cells, team=row.team, deployment=row.deployment)))
        else:
            heading = Heading(row.name, link("overview", selection=replace(selection, team=row.team)))
            lines.append((heading, cells(row.name, row.cells, team=row.team)))
    return Grid([Heading(one.name, one.path + query_of(selection), one.note) for one in subjects], list(lines))


def _cell(row: str, subject: Subject, tally: Tally | None, query: str, *, is_single: bool) -> GridCell | None:
    if not tally or not tally.total:
        return None
    state, count = state_counts(tally)[0]
    if state in ("verified", "passed") and tally["attested"]:
        state, count = "attested", tally["attested"]
    info = STATES[state]
    word = info.word.lower()
    share = count / tally.total if state in _ORDER else 0
    depth = 1 + (share > 1 / 3) + (share > 2 / 3) if tally.required or state == "failed" or not subject.fades else 0
    words = word if is_single else f"{count:,} of {tally.total:,} {word}"
    words = f"{row}, {subject.name.rstrip('?')}: {words}{'' if tally.required else ', not required'}"
    text = f"{info.glyph} {count:,}" if share and not is_single else info.glyph
    return GridCell(state, text, word, depth, words, subject.path + query)
