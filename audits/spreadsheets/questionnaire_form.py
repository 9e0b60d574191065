"""Writes the questionnaire as a workbook that a vendor fills in."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from io import BytesIO
from typing import Any, NamedTuple

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.page import PageMargins
from openpyxl.worksheet.properties import PageSetupProperties

from audits.core.assessment.questions import Question
from audits.core.boundary.facts import fact_specs
from audits.core.catalog import Catalog
from audits.spreadsheets.questionnaire import Ask, VendorTest, questions, result_meant
from audits.spreadsheets.writing import text_cell

# Each with its width. Programs that fill the form in rely on this order, and on the header being the first row.
COLUMNS = {"Id": 16, "Topic": 14, "Question": 44, "How to answer": 44, "Answer": 38, "Date": 13, "Notes": 36}
TEST, OPEN = "test:", "open:"
INSTRUCTIONS_TITLE = "How to answer"
_INSTRUCTIONS = [
    "Answer for one configuration of the product, as you would deliver it to us.",
    "Fill in the yellow cells of the Questionnaire tab. Where a cell has a list, choose from it, and put any "
    "explanation under Notes.",
    "An empty cell, “Don't know” and “N/A” all mean unknown, which never counts as met. If the product has no such "
    "thing, answer “No” or “None”.",
    "For several entries, start a new line in the cell: Alt+Enter, or Control+Option+Return on a Mac.",
    "For a test, give its result and its date. Two controls tested apart are not tested together. Under Notes, say "
    "which version was tested, and link to the report.",
    "Where your earlier answers are filled in, correct any that no longer hold, and leave the rest.",
    "Give the names of credentials, never their values.",
    "Leave the Id column and the first row as they are. Send this file back as XLSX or CSV, with the product's "
    "configuration files if it has any.",
]
_UNKNOWN = ("Don't know", "N/A")
_RESULTS = ("Passed", "Failed", "Inconclusive", "Not tested", "N/A")
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_POINTS_A_LINE, _LINES_FOR_OWN_WORDS = 15, 6
_THIN, _THICK = Side("thin", "C4CAD4"), Side("medium", "566070")
_TO_FILL, _HEADER = PatternFill("solid", "FFF8DC"), PatternFill("solid", "1C3A66")


class _Row(NamedTuple):
    id: str
    topic: str
    question: str
    how: str
    options: Sequence[str] = ()


def questionnaire_xlsx(
    catalog: Catalog,
    open_questions: Sequence[Question] = (),
    *,
    words: Mapping[str, str] | None = None,
    tests: Sequence[VendorTest] = (),
) -> bytes:
    """The vendor's earlier `words` and `tests` are filled in, since a reply is evaluated on its own."""
    earlier: dict[str, tuple[str, date | None]] = {key: (text, None) for key, text in (words or {}).items()}
    earlier |= {f"{TEST}{one.subject}": (one.result.capitalize(), one.gathered_at.date()) for one in tests}
    book, saved = Workbook(), BytesIO()
    sheet, instructions = book.worksheets[0], book.create_sheet("Instructions")
    sheet.title, sheet.freeze_panes = "Questionnaire", "A2"
    _start(sheet, COLUMNS)
    topic = ""
    for number, row in enumerate(_rows(catalog, open_questions), 2):
        _add_row(sheet, number, row, *earlier.get(row.id, ("", None)), starts_topic=row.topic != topic)
        topic = row.topic
    _start(instructions, {INSTRUCTIONS_TITLE: 110})
    instructions.sheet_properties.tabColor = "EFCB52"
    for number, line in enumerate(_INSTRUCTIONS, 2):
        instructions.cell(number, 1, line).alignment = _WRAPPED
        _fit_height(instructions, number, least_lines=1)
    book.save(saved)
    return saved.getvalue()


def _rows(catalog: Catalog, open_questions: Sequence[Question]) -> Iterator[_Row]:
    for one in open_questions:
        yield _Row(f"{OPEN}{one.about}:{one.asks}", "Our questions", one.text, "In your own words.")
    yield from map(_fact_row, questions().values())
    for name, composition in catalog.compositions.items():
        good, bad = ("yes", "no") if result_meant(name, said=True) == "passed" else ("no", "yes")
        how = (
            f"Choose a result, and give the test's Date.\n• Passed: a test showed “{good}”\n• Failed: it showed “{bad}”"
        )
        yield _Row(f"{TEST}{name}", "Tests", composition.question, how, _RESULTS)


def _fact_row(ask: Ask) -> _Row:
    spec = fact_specs()[ask.id]
    # In a drop-down list these marks would start the next option.
    options = [re.sub("[,;]", " -", label) for label in ask.labels.values()]
    if spec.shape == "bool":
        how = "Choose Yes or No."
    elif options:
        how = "\n• ".join(["Choose one:", *options])
    else:
        how = "One on each line, or “None”." if spec.is_list else "A name or a few words."
    if spec.confirmed_by:
        how += " It counts only with a Yes in the row above."
    return _Row(ask.id, ask.topic, ask.question, how, options and [*options, *_UNKNOWN])


def _start(sheet: Any, widths: dict[str, int]) -> None:
    sheet.append(list(widths))
    for cell, width in zip(sheet[1], widths.values(), strict=True):
        cell.font, cell.fill = Font(name="Calibri", size=11, bold=True, color="FFFFFF"), _HEADER
        sheet.column_dimensions[cell.column_letter].width = width
    sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight, sheet.print_title_rows = "landscape", 0, "1:1"
    sheet.page_margins = PageMargins(left=0.4, right=0.4, top=0.5, bottom=0.5)


def _fit_height(sheet: Any, number: int, *, least_lines: int) -> None:
    """LibreOffice does not fit a row to its wrapped text when it opens the file."""
    lines = [least_lines]
    for cell in sheet[number]:
        # With room to spare, since the reader's font may be wider.
        width = int(sheet.column_dimensions[cell.column_letter].width * 0.9 * 11 / cell.font.size)
        lines.append(sum(len(textwrap.wrap(line, width)) for line in (cell.value or "").splitlines()))
    sheet.row_dimensions[number].height = _POINTS_A_LINE * max(lines) + 4


def _add_row(sheet: Any, number: int, row: _Row, said: str, tested_on: date | None, *, starts_topic: bool) -> None:
    sheet.append(
        [text_cell(sheet, text) if text else None for text in (row.id, row.topic, row.question, row.how, said)]
    )
    key, *_, answer, day, notes = cells = [sheet.cell(number, column + 1) for column in range(len(COLUMNS))]
    for cell in cells:
        cell.alignment, cell.border = _WRAPPED, Border(_THIN, _THIN, _THICK if starts_topic else _THIN, _THIN)
    key.font = Font(name="Calibri", size=8, color="566070")
    _fit_height(sheet, number, least_lines=_LINES_FOR_OWN_WORDS if row.id.startswith(OPEN) else 2)
    # As text, or a spreadsheet program makes 1.1 of the version 1.10.
    answer.fill, answer.number_format, notes.number_format = _TO_FILL, "@", "@"
    hint = "Empty and N/A both mean unknown, which never counts as met. The Instructions tab says more."
    if row.options:
        listed = f'"{",".join(row.options)}"'
        _check(sheet, answer, hint, "Choose from the list, and explain under Notes.", type="list", formula1=listed)
    else:
        _check(sheet, answer, hint)
    if row.id.startswith(TEST):
        day.value, day.fill, day.number_format = tested_on, _TO_FILL, "yyyy-mm-dd"
        hint = "The day on which the test ran, as year-month-day."
        _check(sheet, day, hint, hint, type="date", formula1="TODAY()-3650", formula2="TODAY()")


def _check(sheet: Any, cell: Any, hint: str, refusal: str | None = None, **rule: Any) -> None:
    """Shows `hint` while the cell is chosen, and `refusal` for an entry that breaks the rule."""
    rule |= {"prompt": hint, "showInputMessage": True, "error": refusal, "showErrorMessage": bool(refusal)}
    sheet.add_data_validation(DataValidation(sqref=cell.coordinate, allow_blank=True, **rule))
