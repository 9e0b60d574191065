"""Evaluations side by side."""

from collections.abc import Sequence
from typing import NamedTuple

from audits.core.assessment import Assessment
from audits.core.assessment.baseline import outcomes_of
from audits.core.assessment.changes import finding_name
from audits.core.assessment.results import CompositionResult, Coverage, Finding, LeftOut
from audits.core.assessment.subjects import subject_name
from audits.core.boundary import SEVERITIES
from audits.core.catalog import Catalog


class ComparedCell(NamedTuple):
    # None where the catalog did not have the subject yet.
    cell: Coverage | CompositionResult | LeftOut | None
    # As a verdict. None where its baseline does not ask for it.
    outcome: str | None
    # Nothing but the vendor's pass stands for it.
    is_claimed: bool


class ComparedRow(NamedTuple):
    subject: str
    name: str
    cells: list[ComparedCell]

    @property
    def is_required(self) -> bool:
        return any(one.outcome for one in self.cells)

    @property
    def is_known(self) -> bool:
        return any(one.cell and one.cell.state != "unknown" for one in self.cells)


def compared_states(
    assessments: Sequence[Assessment], claims: Sequence[set[str]], catalog: Catalog
) -> list[ComparedRow]:
    """A row for each category, then for each composition. `claims` has the passes that each one's vendor reports."""
    columns = [_column(one, claimed, catalog) for one, claimed in zip(assessments, claims, strict=True)]
    absent = ComparedCell(None, None, False)
    return [
        ComparedRow(subject, subject_name(catalog, subject), [column.get(subject, absent) for column in columns])
        for subject in (*catalog.categories, *catalog.compositions)
    ]


def _column(assessment: Assessment, claimed: set[str], catalog: Catalog) -> dict[str, ComparedCell]:
    outcomes = outcomes_of(assessment, catalog)
    cells: dict[str, Coverage | CompositionResult | LeftOut] = {
        **assessment.coverage,
        **assessment.compositions_left_out,
        **assessment.compositions,
    }
    return {
        name: ComparedCell(cell, outcomes.get(name), name in claimed and cell.state == "never_tested")
        for name, cell in cells.items()
    }


def named_findings(assessment: Assessment, catalog: Catalog) -> list[tuple[str, Finding]]:
    """Without those about the baseline, which the verdict's reasons say."""
    own = (one for one in assessment.findings if not one.rule.startswith("baseline-"))
    return [(finding_name(catalog, one.title, one.subject), one) for one in own]


def compared_findings(assessments: Sequence[Assessment], catalog: Catalog) -> dict[str, list[list[Finding]]]:
    """By name, the findings of each assessment. The gravest come first, among the names and in each list."""
    found = [(place, *named) for place, one in enumerate(assessments) for named in named_findings(one, catalog)]
    rows: dict[str, list[list[Finding]]] = {}
    for place, name, finding in sorted(found, key=lambda row: -SEVERITIES.index(row[2].severity)):
        rows.setdefault(name, [[] for _ in assessments])[place].append(finding)
    return rows
