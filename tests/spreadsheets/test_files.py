import csv
import io
import zipfile
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHEET_MAIN_NS

from audits.reading import InputError
from audits.spreadsheets import csv_chunks, limits, read_table, writing
from tests.support.workbooks import xlsx_bytes

HEADER = ["team", "name", "external id"]
CLEAN = "team,name,external id\npayments,Café,7\n"
FORMULAS = [
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    "'=1+1",
    "''-1",
    "'plain",
    "#N/A",
    "x;=5+5;y",
    "x;'=5",
    "a;-b\t'+c",
    'a,"b";\nc',
]


def read(data):
    return read_table("sheet", data.encode() if isinstance(data, str) else data, columns=HEADER, needs=HEADER[:2])


def as_csv(rows):
    return b"".join(csv_chunks(HEADER, rows))


def as_xlsx(rows):
    return xlsx_bytes({"Notes": (["Read me"], []), "Rows": (HEADER, rows)})


def workbook(*rows, merge=None):
    book, saved = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if merge:
        book.active.merge_cells(merge)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", " , ")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "cp1252", "utf-16", "utf-16-be")),
        f"```csv\n{CLEAN}```\n",
        "Agents, by team\n\n TEAM ;Name;External_ID;;\r\n;;\r\npayments;Café\xa0;7;;\r\n\r\n",
        workbook(["Agents"], [], ["Team", "NAME", "External-Id"], [], ["payments", " Café", 7.0]),
    ],
    ids=range(10),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    table = read(data)
    assert (list(table.titles), table.unknown, table.left_out) == (HEADER, [], [])
    assert [row.cells for row in table.rows] == [{"team": "payments", "name": "Café", "external id": "7"}]


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert [row.number for row in read('Title\n\nteam,name\na,"b\nc"\n\nd,e').rows] == [4, 6]


def test_other_columns_are_named():
    assert read("team,name,Notes\na,b,c,d\n").unknown == ["Notes", "D (no title; first used in row 2)"]


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
def test_text_comes_back_unchanged(write):
    assert [row.cells["name"] for row in read(write([["a", text] for text in FORMULAS])).rows] == FORMULAS


def test_a_formula_stays_text():
    assert as_csv([["=A1", " @b", -1]]) == "\ufeffteam,name,external id\r\n'=A1,' @b,-1\r\n".encode()
    cell = load_workbook(io.BytesIO(as_xlsx([["=A1"]])))["Rows"]["A2"]
    assert (cell.value, cell.data_type, cell.quotePrefix) == ("=A1", "s", True)


@given(st.text("a=-;|,\t\n\"' ", max_size=10))
def test_no_separator_finds_a_formula_and_the_text_comes_back(inner):
    text = f"{inner}z".strip()
    data = as_csv([[text, text]])
    for separator in ",;\t|":
        rows = csv.reader(io.StringIO(data.decode()), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.lstrip(' "').startswith(("=", "-"))]
    assert read(data).rows[0].cells["name"] == text


def test_text_with_another_separator_is_quoted():
    assert as_csv([["a;b", 1]]).endswith(b'"a;b",1\r\n')


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *(("cp1250", name) for name in ("Łódź", "Kraków Płatności", "Plzeň účetní", "Gdańsk")),
        *(("cp1252", name) for name in ("São Paulo", "Señor", "Crème brûlée", "Tromsø", "Größe", "Don’t – €5")),
        *((encoding, "Łódź 支払い") for encoding in ("utf-8", "utf-16", "utf-16-le", "utf-32")),
    ],
)
@pytest.mark.parametrize("other_rows", [0, 12_000])
def test_names_are_read_in_the_encoding_of_the_file(encoding, name, other_rows):
    text = "team,name\r\n" + "payments,Release bot\r\n" * other_rows + f"payments,{name}\r\n"
    assert read(text.encode(encoding)).rows[-1].cells["name"] == name


def test_the_limit_of_rows_holds_for_all_tabs_together(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="more rows than"):
        read(xlsx_bytes(dict.fromkeys("AB", (HEADER, [["a", "b"]] * 2))))


def test_a_wrong_declared_size_hides_no_cell():
    data = edited(workbook(HEADER, ["a", "b", "c"]), "sheet1.xml", b'ref="A1:C2"', b'ref="A1"')
    assert read(data).rows[0].cells["external id"] == "c"


def test_a_workbook_has_dates_a_frozen_header_and_only_legal_characters():
    rows = [[date(2025, 3, 4), datetime(2025, 3, 4, 5, tzinfo=UTC), "a\x07b"], ["x" * 40_000]]
    sheet = load_workbook(io.BytesIO(as_xlsx(rows)))["Rows"]
    assert (sheet["A2"].is_date, sheet["B2"].value.hour, sheet["C2"].value) == (True, 5, "a\ufffdb")
    assert (sheet.freeze_panes, sheet["A1"].font.bold) == ("A2", True)
    assert sheet["A3"].value.endswith("too long for a cell]")


def test_a_merged_cell_stands_for_each_of_its_rows():
    data = workbook(HEADER, ["a", "one"], [None, "two"], [None, "three"], merge="A2:A3")
    assert [row.cells["team"] for row in read(data).rows] == ["a", "a", ""]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ("team,title\na,b", "has no column “name”"),
        ("team,name,Name\n", "line 1: two columns mean “name”"),
        ('team,name\na,"b\nc,d\n', "line 2: a quote opens"),
        ("team,name\n" + "a,b\n" * 50_001, "limit of 50,000"),
        (b"\xd0\xcf\x11\xe0", "old XLS"),
        (as_xlsx([])[:900], "damaged"),
        (workbook(HEADER, ["a", "b", *[None] * 498, "c"]), "more columns than"),
        (workbook(HEADER, ["a", "=A2"]), "formula in B2 has no saved result"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=f"^sheet.*{cause}"):
        read(data)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1 << 20)
    packed = io.BytesIO(as_xlsx([]))
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/media/large", bytes(1 << 20))
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(packed.getvalue())


def edited(data, part, old, new):
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as before, zipfile.ZipFile(saved, "w") as after:
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new) if name.endswith(part) else before.read(name))
    return saved.getvalue()


def with_rows(xml):
    return edited(workbook(HEADER), "sheet1.xml", b"</sheetData>", xml + b"</sheetData>")


ROW = b"<row><c><v>1</v></c></row>"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: with_rows(ROW * 50_001), "rows than the limit of 50,000"),
        (lambda: with_rows(b"<row>" + b"<c/>" * 600_000 + b"</row>"), "row is larger than the limit of 2 MiB"),
        (lambda: with_rows(b'<row r="1048577"/>'), "limit of 1,048,576"),
        (lambda: edited(workbook(HEADER), "styles.xml", b"</cellXfs>", b"<xf/>" * 200_000 + b"</cellXfs>"), "200,000"),
        (lambda: "team,name\n" + "," * 3_000_000, "line 2: a row is larger than the limit of 2 MiB"),
    ],
    ids=range(5),
)
def test_a_file_past_a_limit_is_refused_before_its_rows_are_parsed(make, cause, monkeypatch):
    data, parsed, parse = make(), [], WorkSheetParser.parse_row
    monkeypatch.setattr(WorkSheetParser, "parse_row", lambda *given: parsed.append(1) or parse(*given))
    with pytest.raises(InputError, match=cause):
        read(data)
    assert len(parsed) <= 1


@pytest.mark.parametrize("kind", ["cells", "texts"])
def test_the_elements_of_a_workbook_are_bounded(monkeypatch, kind):
    monkeypatch.setitem(limits.MAX_ELEMENTS, kind, 5)
    with pytest.raises(InputError, match=f"{kind} are past the limit of 5"):
        read(with_shared_texts())


def with_shared_texts():
    """As Excel saves text."""
    kind = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    data = with_rows(b'<row><c t="s"><v>0</v></c><c t="s"><v>2</v></c></row>')
    listed = b'<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
    saved = io.BytesIO(
        edited(data, "Types].xml", listed, listed + b'<Override PartName="/xl/texts.xml" ContentType="%b"/>' % kind)
    )
    with zipfile.ZipFile(saved, "a") as archive:
        texts = "".join(f"<si><t>{text}</t></si>" for text in "abc")
        archive.writestr("xl/texts.xml", f'<sst xmlns="{SHEET_MAIN_NS}">{texts}</sst>')
    return saved.getvalue()


def test_shared_texts_are_read():
    assert read(with_shared_texts()).rows[0].cells == {"team": "a", "name": "c", "external id": ""}


def test_the_limit_counts_neither_the_header_nor_rows_that_are_only_formatted(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    formatted = b'<row r="7" ht="20"/><row r="8"><c r="XFD8" s="0"/><c r="A8" t="str"><f>B1</f><v></v></c></row>'
    assert [row.number for row in read(with_rows(ROW + formatted + ROW)).rows] == [2, 9]
    assert len(read("Title\nteam,name\na,b\n,\nc,d\n").rows) == 2


def test_a_text_of_empty_lines_is_not_read_to_its_end(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINES", 10)
    with pytest.raises(InputError, match="more lines, with the empty ones, than the limit"):
        read(CLEAN + "\n" * 9)


@pytest.mark.parametrize(("count", "sheets"), [(0, [[]]), (2, [[0, 1]]), (5, [[0, 1], [2, 3], [4]])])
def test_rows_that_a_sheet_cannot_hold_go_on_to_the_next(monkeypatch, count, sheets):
    monkeypatch.setattr(writing, "_ROWS_IN_A_SHEET", 2)
    book = load_workbook(io.BytesIO(xlsx_bytes({"Rows": (["n"], ([n] for n in range(count)))})))
    assert [[value for (value,) in sheet.values] for sheet in book] == [["n", *rows] for rows in sheets]
    assert book.sheetnames == ["Rows", "Rows (2)", "Rows (3)"][: len(sheets)]
