"""Reads a questionnaire that a vendor returns."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, time

from audits.core.assessment.inputs import Result
from audits.core.boundary import Boundary
from audits.core.boundary.words import is_qualified, yes_or_no
from audits.core.catalog import Catalog
from audits.core.redaction import redact
from audits.reading import InputError
from audits.spreadsheets import SheetRow, Table, folded, read_table
from audits.spreadsheets.cells import without_error
from audits.spreadsheets.dates import day_comes_first, read_date
from audits.spreadsheets.questionnaire import (
    AnswerErrors,
    VendorTest,
    boundary_from,
    is_unanswered,
    questions,
    result_meant,
)
from audits.spreadsheets.questionnaire_form import COLUMNS, INSTRUCTIONS_TITLE, OPEN, TEST

_RESULTS: dict[str, Result] = {
    "passed": "passed",
    "pass": "passed",
    "failed": "failed",
    "fail": "failed",
    "inconclusive": "inconclusive",
}
_NOT_TESTED = ("", "nottested", "never", "nevertested")
# Release 0.1.0 put this before the question of each test.
_ASKS_IF_TESTED = "Have you tested this?"


class RowErrors(InputError):
    """A sentence for each row that cannot be used."""

    def __init__(self, causes: list[str], *, file: str) -> None:
        self.causes = causes
        super().__init__(" ".join(causes), file=file)


@dataclass(frozen=True)
class ReturnedQuestionnaire:
    answers: Boundary
    tests: list[VendorTest]
    # Free text by question. It is shown, and decides nothing.
    notes: dict[str, str]
    # Each answer as it was typed, by id.
    words: dict[str, str]


def read_questionnaire(name: str, data: bytes, catalog: Catalog) -> ReturnedQuestionnaire:
    """Raises RowErrors, or InputError for a file that cannot be read at all."""
    table = read_table(name, data, columns=COLUMNS, needs=["Id", "Answer"])
    rows = [row for row in table.rows if row.cells["Answer"] or row.cells.get("Notes")]
    answers, tests, notes, errors = {}, [], _unread_tabs(name, table), {}
    # Both this and `errors` count in `rows`.
    first: dict[str, int] = {}
    day_first = day_comes_first(row.cells.get("Date", "") for row in rows)
    for index, given in enumerate(rows):
        try:
            row = replace(given, cells={column: _cell(given, column) for column in given.cells})
            key, answer = row.cells["Id"].lower(), row.cells["Answer"]
            if not key or key in first:
                raise ValueError("its Id is empty" if not key else f"its Id is also in row {rows[first[key]].place}")
            first[key] = index
            remark = answer if key.startswith(OPEN) else ""
            if key.startswith(TEST):
                if test := _test(row, catalog, day_first):
                    tests.append(test)
                elif answer and folded(answer) not in _NOT_TESTED:
                    remark = f"{answer} (not counted as a test, which needs a result and a date)"
            elif answer and not remark:
                answers[key] = answer
            if remark := "\n".join(filter(None, [remark, row.cells.get("Notes")])):
                notes[row.cells.get("Question") or key] = remark
        except ValueError as error:
            errors[index] = str(error)
    try:
        boundary = boundary_from(answers)
    except AnswerErrors as refusal:
        by_shown_id = {redact(key): index for key, index in first.items()}
        errors |= {by_shown_id[key]: error for key, error in refusal.errors.items()}
    if errors:
        raise RowErrors([_refusal(rows[index], error) for index, error in sorted(errors.items())], file=name)
    if not rows:
        raise InputError("no question is answered", file=name)
    return ReturnedQuestionnaire(boundary, tests, notes, answers)


def _refusal(row: SheetRow, error: str) -> str:
    question = redact(row.cells.get("Question", ""))[:200]
    return f"Row {row.place}: {error.rstrip('.')}." + (f" It asks: {question}" if question else "")


def _unread_tabs(name: str, table: Table) -> dict[str, str]:
    """A note for each tab that was not read. There is no preview, so one that may hold answers is refused."""
    for tab in table.left_out:
        if any(cell in questions() or cell.startswith((TEST, OPEN)) for cell in map(str.lower, tab.first_cells)):
            raise InputError(f"the tab “{tab.title}” has questions, but {tab.cause}. Mend it, or delete it", file=name)
    added = (tab for tab in table.left_out if INSTRUCTIONS_TITLE not in tab.first_cells)
    return {f"The tab “{tab.title}”": f"execmap did not read it: {tab.cause}." for tab in added}


def _cell(row: SheetRow, column: str) -> str:
    try:
        return without_error(row.cells[column])
    except InputError as error:
        raise ValueError(f"“{redact(row.cells[column])[:60]}” under {column} {error.cause}") from None


def _test(row: SheetRow, catalog: Catalog, day_first: bool | None) -> VendorTest | None:
    subject, answer = row.cells["Id"].lower().removeprefix(TEST), row.cells["Answer"]
    if subject not in catalog.compositions:
        raise ValueError("there is no such test")
    word, is_dated = folded(answer), not is_unanswered(row.cells.get("Date", ""))
    said = yes_or_no(word) if word in ("yes", "y", "no", "n") else None
    if word in _NOT_TESTED or is_unanswered(answer) or (said is False and not is_dated):
        return None
    result = _RESULTS.get(word) if said is None else result_meant(subject, said=said)
    if not result or is_qualified(answer):
        raise ValueError(f"“{redact(answer)[:60]}” is not one of: passed, failed, inconclusive, not tested")
    if said and result == "failed" and row.cells.get("Question", "").startswith(_ASKS_IF_TESTED):
        raise ValueError("“Yes” could mean that it was tested, or that the test failed. Write passed or failed")
    if not is_dated:
        raise ValueError("a test needs its date under Date")
    try:
        moment = datetime.combine(read_date(row.cells["Date"], day_first=day_first), time(), UTC)
    except InputError as error:
        raise ValueError(f"its Date {error.cause}") from None
    test = VendorTest(subject, result, moment)
    if test.unlikely_date:
        raise ValueError(f"its Date is {test.unlikely_date}")
    return test
