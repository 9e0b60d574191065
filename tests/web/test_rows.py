"""These rows are not drawn by a template, so nothing escapes their text for them."""

from datetime import date

from django.utils import timezone

from audits.catalog import load_catalog
from audits.queries.causes import Cause, Example, Place
from audits.queries.cells import CellRow
from audits.queries.glances import Glance
from audits.web.rows import cause_rows, cell_rows, deployment_rows

TEXT = '"><x-tag>`<x-tag>`'


def stays_text(html, times):
    return "<x-tag" not in html and html.count("&quot;&gt;&lt;x-tag&gt;") == times


def test_a_deployments_text_stays_text():
    glance = Glance("meets", TEXT, TEXT, TEXT, TEXT, "low", "codex", TEXT, TEXT, "proposed", {"mcp": "failed"}, 1, 2, 3)
    for details in (True, False):
        html = deployment_rows([glance], load_catalog(), details)
        assert stays_text(html, 4)
        assert ("href" in html, "is-failed" in html, "Proposed" in html) == (details, True, True)


def test_a_cells_text_stays_text():
    html = cell_rows([CellRow("failed", TEXT, timezone.now(), "mcp", TEXT, True, 2, TEXT, TEXT, "low", TEXT, TEXT)])
    assert stays_text(html, 4)
    assert "2 compositions never tested" in html


def test_a_causes_text_stays_text():
    alone = Cause(TEXT, "high", Example(1, TEXT, TEXT, TEXT, TEXT), Place(TEXT, TEXT, TEXT), 1, 0, 0, date(2027, 1, 5))
    html = cause_rows([alone], "", True, [TEXT], {})
    assert stays_text(html, 7)
    assert (" checked" in html, "5 Jan 2027" in html) == (True, True)
    html = cause_rows([alone._replace(findings=2, place=None, overdue=2)], TEXT, False, [], {})
    assert stays_text(html, 3)
    assert ("checkbox" in html, "2 overdue" in html) == (False, True)
