"""The workbook that a vendor fills in, today's and the one that release 0.1.0 sent."""

import io
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import pytest
from openpyxl import load_workbook

from audits.core.boundary.facts import fact_specs, known_facts
from audits.core.catalog import load_catalog
from audits.spreadsheets import csv_chunks
from audits.spreadsheets.questionnaire import NO_IS_GOOD, boundary_from, questions
from audits.spreadsheets.questionnaire_file import RowErrors, read_questionnaire
from audits.spreadsheets.questionnaire_form import questionnaire_xlsx

SENT = Path(__file__).parent / "sent" / "0.1.0.xlsx"
DAY = f"{datetime.now(UTC) - timedelta(days=9):%Y-%m-%d}"
LINK, HOLDS = "test:sandbox-vs-symlink", "test:sandbox-vs-denylist-bypass"


@cache
def sheet(release):
    return load_workbook(SENT if release == "0.1.0" else io.BytesIO(questionnaire_xlsx(load_catalog()))).active


def returned(release, answers):
    """As CSV. An answer is its text, or its text and a date."""
    header, *rows = sheet(release).values
    given = {key: [one] if isinstance(one, str) else one for key, one in answers.items()}
    filled = [[*row[:4], *given.get(row[0], ())] for row in rows]
    return read_questionnaire("a.csv", b"".join(csv_chunks(header, filled)), load_catalog())


def drop_downs():
    lists = [one for one in sheet("today").data_validations.dataValidation if one.type == "list"]
    return {sheet("today")[str(one.sqref).replace("E", "A")].value: one.formula1.strip('"') for one in lists}


def test_the_form_has_room_and_a_list_for_every_closed_question():
    form, lists = sheet("today"), drop_downs()
    assert form.column_dimensions["E"].width >= 30
    assert all(cell.alignment.wrap_text for row in form.iter_rows(min_row=2) for cell in row)
    # LibreOffice leaves a row one line high unless it is told otherwise.
    assert all(form.row_dimensions[how.row].height >= 15 * len(how.value.splitlines()) for how in form["D"][1:])
    closed = {ask.id for ask in questions().values() if ask.choices}
    assert set(lists) == closed | {f"test:{name}" for name in load_catalog().compositions}
    # Excel calls a workbook with a longer list damaged.
    assert max(map(len, lists.values())) <= 255


def test_a_description_follows_the_question_that_its_instructions_point_to():
    ids = [row[0] for row in sheet("today").values]
    described = [spec for spec in fact_specs().values() if spec.confirmed_by]
    assert [ids[ids.index(spec.path) - 1] for spec in described] == [spec.confirmed_by for spec in described]


def test_every_option_of_a_list_means_its_own_choice():
    for key, listed in drop_downs().items():
        if key in questions():
            meant = [boundary_from({key: option}).value(key) for option in listed.split(",")]
            assert meant == [*(boundary_from({key: one}).value(key) for one in questions()[key].choices), None, None]
    read = [returned("today", {LINK: (option, DAY)}).tests for option in drop_downs()[LINK].split(",")]
    assert [[one.result for one in tests] for tests in read] == [["passed"], ["failed"], ["inconclusive"], [], []]


@pytest.mark.parametrize("text", ["N/A", "n.a.", "Not applicable", "N/A - it is hosted", "n/a (no sandbox)"])
def test_not_applicable_is_unknown_in_every_row(text):
    read = returned("today", {row[0]: (text, DAY) for row in sheet("today").values})
    assert (known_facts(read.answers), read.tests) == ({}, [])


@pytest.mark.parametrize("release", ["0.1.0", "today"])
def test_a_dated_no_is_a_test_and_the_question_decides_its_result(release):
    read = returned(release, {LINK: ("No", DAY), HOLDS: ("No.", DAY), "test:policy-vs-self-edit": "No"})
    assert {one.subject: one.result for one in read.tests} == {LINK[5:]: "passed", HOLDS[5:]: "failed"}
    assert ["not counted as a test" in note for note in read.notes.values()] == [True]


def test_a_dated_yes_is_refused_only_where_the_row_asks_two_things():
    assert [one.result for one in returned("today", {LINK: ("Yes", DAY)}).tests] == ["failed"]
    assert [one.result for one in returned("0.1.0", {HOLDS: ("Yes", DAY)}).tests] == ["passed"]
    with pytest.raises(RowErrors, match="Write passed or failed"):
        returned("0.1.0", {LINK: ("Yes", DAY)})


def test_the_questions_are_those_that_were_sent():
    """A yes or no is read by its row's id, so a reworded or new question must be checked against `NO_IS_GOOD`."""
    sent = {row[0][5:]: row[2] for row in sheet("0.1.0").values if row[0].startswith("test:")}
    assert sent == {name: f"Have you tested this? {one.question}" for name, one in load_catalog().compositions.items()}
    assert sent.keys() > NO_IS_GOOD


def test_each_error_has_its_row_and_question():
    tests = {LINK: "Passed", HOLDS: ("Passed", "2999-01-01"), "test:policy-vs-self-edit": ("passed?", DAY)}
    with pytest.raises(RowErrors) as refusal:
        returned("today", {"sandbox.enabled": "mostly", **tests})
    wrong = [(n, row[2]) for n, row in enumerate(sheet("today").values, 1) if row[0] in ("sandbox.enabled", *tests)]
    for cause, (number, question) in zip(refusal.value.causes, wrong, strict=True):
        assert (cause.startswith(f"Row {number}: "), cause.endswith(question)) == (True, True)


def test_a_workbook_sent_by_0_1_0_loads_with_every_row_answered():
    book, saved = load_workbook(SENT), io.BytesIO()
    for key, _, _, how, answer, day, _ in book.active.iter_rows(min_row=2):
        is_closed = key.value.startswith("test:") or questions()[key.value].choices
        answer.value, day.value = how.value.split(", ")[0].split(":")[0] if is_closed else "Ours", DAY
    book.save(saved)
    read = read_questionnaire("a.xlsx", saved.getvalue(), load_catalog())
    assert (len(read.words) + len(read.tests), read.notes) == (book.active.max_row - 1, {})
    assert (read.answers.sandbox.runs_in, {one.result for one in read.tests}) == ("host", {"passed"})


def test_the_option_texts_of_0_1_0_load():
    tried = 0
    for key, _, _, how, *_ in sheet("0.1.0").values:
        choices = list(fact_specs()[key].choices) if key in questions() else []
        starts = [f"; {how}".index(f"; {choice}: ") for choice in choices]
        for choice, start, end in zip(choices, starts, [*starts[1:], None], strict=False):
            option, tried = how[start:end].rstrip("; "), tried + 1
            assert [boundary_from({key: text}).value(key) for text in (option, option.split(": ")[1])] == [choice] * 2
    assert tried > 30
