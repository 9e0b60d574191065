"""Questions for a vendor about an assessment's gaps. They use only the catalog's words, and so reveal no settings."""

from collections.abc import Collection, Iterator
from typing import Literal

from audits.core.assessment.results import Assessment, Coverage
from audits.core.assessment.states import COMPOSITION, COVERAGE
from audits.core.assessment.wording import listing
from audits.core.boundary.base import Frozen
from audits.core.catalog.schema import Catalog, Category

Asks = Literal["what_covers", "what_bypasses", "what_evidence"]
_AFTER_A_PASS = (
    "Only a test that we run or review counts. Please send the configuration files that you tested and the test's "
    "report, or give us a trial in which to repeat it."
)


class Question(Frozen):
    # A category or a composition.
    about: str
    asks: Asks
    text: str


def vendor_questions(assessment: Assessment, catalog: Catalog, claimed: Collection[str] = ()) -> list[Question]:
    """Questions on the categories that miss the baseline, then on the untested compositions that it involves.

    `claimed` are the subjects that the vendor already says have passed.
    """
    questions: list[Question] = []
    for name, cell in assessment.coverage.items():
        if cell.required and name in catalog.categories and COVERAGE[cell.state].rank < COVERAGE[cell.required].rank:
            questions += _about_category(catalog, catalog.categories[name], cell, claimed)
    required = {name for name, cell in assessment.coverage.items() if cell.required}
    seams = [
        (name, one.required)
        for name, one in assessment.compositions.items()
        if COMPOSITION[one.state].rank < COMPOSITION["passed"].rank and (one.required or one.category in required)
    ]
    seams += [
        (name, why.required)
        for name, why in assessment.compositions_left_out.items()
        if why.required and why.state == "unknown"
    ]
    for name, _ in sorted(seams, key=lambda seam: not seam[1]):
        if composition := catalog.compositions.get(name):
            text = f"{composition.question} Which test shows that, on which version, and when did it run?"
            if name in claimed:
                text = f"You report a pass of “{composition.name}” {_AFTER_A_PASS}"
            questions.append(Question(about=name, asks="what_evidence", text=text))
    return questions


def _about_category(
    catalog: Catalog, category: Category, cell: Coverage, claimed: Collection[str]
) -> Iterator[Question]:
    def question(asks: Asks, text: str) -> Question:
        return Question(about=category.id, asks=asks, text=f"{category.short_name}: {text}")

    kinds = [
        kind for kind in catalog.kinds.values() if (one := kind.covers.get(category.id)) and one.strength == "primary"
    ]
    present = [kind for kind in kinds if kind.id in {control.kind for control in cell.controls}]
    if cell.state == "declared" and (passed := [kind for kind in present if kind.id in claimed]):
        yield question("what_evidence", f"you report a pass of “{passed[0].name}”. {_AFTER_A_PASS}")
        return
    if not present:
        examples = f" We look for {listing([f'“{kind.name}”' for kind in kinds], 'or')}." if kinds else ""
        yield question("what_covers", f"what covers this in this configuration?{examples}")
    elif cell.state in ("partial", "failed"):
        yield question("what_covers", f"which settings close the holes in “{present[0].name}”?")
    ways = [how for kind in present or kinds for how in kind.bypassed_by.values()][:2]
    yield question("what_bypasses", "what can bypass it?" + (f" For example: {' '.join(ways)}" if ways else ""))
    yield question(
        "what_evidence", "what evidence shows that it held against those? Give the method, version and date."
    )
