"""The rows of the long lists."""

from datetime import date

from django.template.loader import render_to_string
from django.test import RequestFactory
from django.utils import timezone

from audits.core.catalog import load_catalog
from audits.queries.cells import CellRow
from audits.queries.deployment_summaries import DeploymentSummary
from audits.queries.finding_groups import Example, FindingGroup, OnlyDeployment

TEXT = '"><x-tag>`<x-tag>`'
SUMMARY = DeploymentSummary(
    "meets",
    False,
    "team",
    TEXT,
    "slug",
    TEXT,
    "low",
    "codex",
    TEXT,
    TEXT,
    "proposed",
    "repository",
    1,
    {"mcp": "failed"},
    [],
    1,
    2,
    3,
    0,
    0,
    0,
)


def deployment_row(row, details=True):
    context = {"row": row, "catalog": load_catalog(), "user": {"reads_details": details}}
    return render_to_string("deployments/row.html", context)


def cell_rows(cells):
    context = {"page": cells, "counts": [("failed", 1)]}
    return render_to_string("parts/cells.html", context, RequestFactory().get("/"))


def group_row(group, filters, can_write, chosen):
    context = {"group": group, "same_filters": filters, "user": {"can_write": can_write}, "chosen": chosen}
    return render_to_string("findings/row.html", context)


def stays_text(html, times):
    return "<x-tag" not in html and html.count("&quot;&gt;&lt;x-tag&gt;") == times


def test_a_deployments_text_stays_text():
    for details in (True, False):
        html = deployment_row(SUMMARY, details)
        assert stays_text(html, 4)
        assert ("href" in html, "is-failed" in html, "Proposed" in html) == (details, True, True)


def test_unknown_compositions_never_read_as_none_untested():
    def row(**counts):
        return deployment_row(SUMMARY._replace(**counts))

    assert '"Untested">0<' in row(never_tested=0)
    assert '"Untested"><span class="badge is-unknown">' in row(never_tested=0, unknown_seams=18)
    assert "and 15 unknown" in row(never_tested=3, unknown_seams=15)


def test_a_cells_text_stays_text():
    html = cell_rows([CellRow("failed", TEXT, timezone.now(), "mcp", TEXT, True, 2, "slug", TEXT, "low", "team", TEXT)])
    assert stays_text(html, 4)
    assert "2 compositions never tested" in html


def test_a_causes_text_stays_text():
    alone = FindingGroup(
        TEXT, "high", Example(1, TEXT, TEXT, TEXT, TEXT), OnlyDeployment(TEXT, TEXT, TEXT), 1, 0, 0, date(2027, 1, 5)
    )
    html = group_row(alone, "", True, [TEXT])
    assert stays_text(html, 7)
    assert (" checked" in html, '"Fix due">5 Jan 2027' in html) == (True, True)
    html = group_row(alone._replace(findings=2, place=None, overdue=2), TEXT, False, [])
    assert stays_text(html, 3)
    assert ("checkbox" in html, "2 overdue" in html) == (False, True)
