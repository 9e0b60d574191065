import io

import pytest
from openpyxl import Workbook

from audits.core.catalog import load_catalog
from audits.reading import InputError
from audits.spreadsheets.columns import read_deployments
from audits.spreadsheets.questionnaire_file import read_questionnaire
from audits.spreadsheets.questionnaire_form import questionnaire_xlsx

HEADER = ["Id", "Answer", "Notes"]


def workbook(**tabs):
    book, saved = Workbook(), io.BytesIO()
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        tab.sheet_state = "hidden" if title == "Hidden" else "visible"
        for row in rows:
            tab.append(row)
    book.save(saved)
    return saved.getvalue()


def returned(**tabs):
    return read_questionnaire("a.xlsx", workbook(**tabs), load_catalog())


DEPLOYMENTS = workbook(
    Cover=[["Our agents"]],
    First=[["team", "name", "tier"], ["payments", "A", "low"]],
    Second=[["Agents"], ["Name", "Team"], ["B", "payments"]],
    Search=[["name"], ["C"]],
    Hidden=[["team", "name"], ["payments", "D"]],
    Totals=[["=COUNTA(First!A:A)"]],
)


def test_every_tab_is_read_or_named():
    table = read_deployments("a.xlsx", DEPLOYMENTS)
    assert [(row.place, row.cells) for row in table.rows] == [
        ("2 of “First”", {"team": "payments", "name": "A", "tier": "low"}),
        ("3 of “Second”", {"team": "payments", "name": "B"}),
    ]
    assert [(tab.title, tab.cause) for tab in table.left_out] == [
        ("Cover", "no row is a header with a column “team” and “name”"),
        ("Search", "the header has no column “team”"),
        ("Hidden", "it is hidden"),
        ("Totals", "the formula in A1 has no saved result. Open the workbook and save it again"),
    ]


def test_a_questionnaire_is_read_from_every_tab():
    read = returned(A=[HEADER, ["sandbox.enabled", "yes"]], B=[HEADER, ["agent.model", "M1"]], Prices=[["Free"]])
    assert (read.answers.sandbox.enabled, read.answers.agent.model) == (True, "M1")
    assert list(read.notes) == ["The tab “Prices”"]
    with pytest.raises(InputError, match="Row 2 of “B”: its Id is also in row 2 of “A”"):
        returned(A=[HEADER, ["sandbox.enabled", "yes"]], B=[HEADER, ["sandbox.enabled", "no"]])
    with pytest.raises(InputError, match="no question is answered"):
        read_questionnaire("a.xlsx", questionnaire_xlsx(load_catalog()), load_catalog())


@pytest.mark.parametrize(("title", "top"), [("Hidden", HEADER), ("More", ["Continued"])])
def test_a_questionnaire_with_answers_that_would_be_left_out_is_refused(title, top):
    with pytest.raises(InputError, match=f"the tab “{title}” has questions"):
        returned(A=[HEADER, ["agent.model", "M1"]], **{title: [top, ["sandbox.enabled", "no"]]})


def test_a_questionnaire_keeps_no_error_of_a_formula():
    read = returned(A=[HEADER, ["agent.model", "#N/A", "#N/A"], ["open:a:b", "#N/A"], ["sandbox.enabled", "no"]])
    assert (read.notes, read.words) == ({}, {"sandbox.enabled": "no"})
    with pytest.raises(InputError, match=r"Row 2: “#REF!” under Notes is the error.*Row 3: “#NAME\?” under Answer"):
        returned(A=[HEADER, ["agent.model", "M1", "#REF!"], ["open:a:b", "#NAME?"]])
