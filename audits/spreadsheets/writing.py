"""Tables as files."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, date, datetime
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from audits.core.boundary.base import storable

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# Ends a text that is longer than a workbook's cell can be.
CUT = " [cut: too long for a cell]"

_LONGEST_CELL = 32_767
# Excel's limit, less the header.
_ROWS_IN_A_SHEET = 2**20 - 1
_CHUNK = 64 * 1024
_ROWS_MEASURED = 100
_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ILLEGAL_IN_TITLE = re.compile(r"[\\/*?:\[\]]")

# A program that splits on another separator ignores our quotes, and starts a cell after each of these.
_CELL_START = r"(?:^|(?<=[;|\t\r\n]))"
# Text that already has such an apostrophe gets a second, so that the reader never takes its own.
_FORMULA = r"""(?>['"]|[^\S\t\r\n])*+[-=+@＝＋－＠]"""
_TO_GUARD = re.compile(rf"{_CELL_START}(?={_FORMULA})|^(?='*+[\t\r\n])")
_GUARD = re.compile(rf"{_CELL_START}'(?={_FORMULA})|^'(?='*+[\t\r\n])")

Rows = Iterable[Sequence[object]]
Sheets = Mapping[str, tuple[Sequence[str], Rows]]


def csv_chunks(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """UTF-8 with a byte-order mark, without which Excel takes it for Windows-1252."""
    buffer = io.StringIO()
    buffer.write("\ufeff")
    plain, quoting = csv.writer(buffer), csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        cells = [guarded(storable(value)) if isinstance(value, str) else value for value in map(_plain, row)]
        # Some programs split on several separators at once, and the writer quotes only for its own.
        has_separator = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for cell in cells)
        (quoting if has_separator else plain).writerow(cells)
        if buffer.tell() >= _CHUNK:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def xlsx_file(sheets: Sheets) -> IO[bytes]:
    """An open temporary file. A zip ends with its index, so none of it can be sent before it is whole."""
    book = Workbook(write_only=True)
    for title, (header, rows) in sheets.items():
        name = _ILLEGAL_IN_TITLE.sub(" ", title)[:31]
        for number, some in enumerate(_sheetfuls(iter(rows)), 1):
            _fill(book.create_sheet(name if number == 1 else f"{name[:26]} ({number})"), header, some)
    with ExitStack() as on_failure:
        saved = on_failure.enter_context(TemporaryFile())
        book.save(saved)
        saved.seek(0)
        on_failure.pop_all()
    return saved


def _sheetfuls(rows: Iterator[Sequence[object]]) -> Iterator[Iterator[Sequence[object]]]:
    yield islice(rows, _ROWS_IN_A_SHEET)
    for first in rows:
        yield chain([first], islice(rows, _ROWS_IN_A_SHEET - 1))


def _fill(sheet: Any, header: Sequence[str], rows: Iterator[Sequence[object]]) -> None:
    first = list(islice(rows, _ROWS_MEASURED))
    for index in range(len(header)):
        longest = max(len(str(_plain(row[index]) or "")) for row in [header, *first] if index < len(row))
        sheet.column_dimensions[get_column_letter(index + 1)].width = min(max(longest + 3, 10), 60)
    sheet.freeze_panes = "A2"
    titles = [text_cell(sheet, title) for title in header]
    for cell in titles:
        cell.font = Font(bold=True)
    sheet.append(titles)
    for row in chain(first, rows):
        sheet.append([text_cell(sheet, value) if isinstance(value, str) else value for value in map(_plain, row)])


def _plain(value: object) -> object:
    """A number, a date, a time in UTC, text or nothing."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return (value.astimezone(UTC) if value.tzinfo else value).replace(tzinfo=None, microsecond=0)
    return value if value is None or isinstance(value, int | float | date) else str(value) or None


def text_cell(sheet: Any, text: str) -> Cell:
    needs_guard = guarded(text) != text
    cell = WriteOnlyCell(sheet, fitted(guarded(text) if unguarded(text) != text else text))
    cell.data_type = "s"
    if needs_guard:
        # Excel's own unseen apostrophe, which keeps it text after an edit too.
        cell.quotePrefix = True
    return cell


def fitted(text: str) -> str:
    """As much of a text as a workbook's cell can hold."""
    text = _ILLEGAL_IN_XML.sub("\ufffd", text)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - len(CUT)] + CUT


def guarded(text: str) -> str:
    """Puts an apostrophe before text that starts like a formula. `unguarded` takes it off again."""
    return _TO_GUARD.sub("'", text)


def unguarded(text: str) -> str:
    return _GUARD.sub("", text)
