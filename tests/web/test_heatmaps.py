import re
from datetime import date, timedelta
from html import unescape

import pytest
import time_machine

from audits.core.boundary import Boundary
from audits.core.catalog import load_catalog
from audits.queries.deployments import Selection
from audits.queries.heatmaps import Tally
from audits.web.charts import VERDICT_TREND, area_chart, progress
from audits.web.heatmaps import Subject, grid, required_of
from governance.accounts.actions.teams import rename_team

DENYLIST = load_catalog().compositions["sandbox-vs-denylist-bypass"]


def cell(page, row, column, name="category_grid"):
    found = page.context[name]
    cells = next(cells for heading, cells in found.rows if heading.label == row)
    return cells[[heading.label for heading in found.columns].index(column)]


def panel(browser, of):
    return browser.get(f"{of.url}{'&' if '?' in of.url else '?'}panel")


def subject(**measures):
    return Subject("one", "One", "/one/", Tally(measures))


@pytest.mark.parametrize(
    ("measures", "text", "depth"),
    [
        ({"required": 9, "uncovered": 2, "unknown": 7}, "▲ 2", 1),
        ({"required": 9, "uncovered": 7, "verified": 2}, "▲ 7", 3),
        ({"required": 9, "unknown": 1, "verified": 8}, "? 1", 1),
        ({"required": 9, "unknown": 1, "passed": 8}, "? 1", 1),
        ({"required": 9, "declared": 1, "verified": 8}, "●", 1),
        ({"required": 9, "missing": 9}, "⊘", 1),
        ({"uncovered": 9}, "▲ 9", 0),
        ({"failed": 1, "uncovered": 8}, "✕ 1", 1),
    ],
)
def test_a_cell_counts_only_its_worst_state(measures, text, depth):
    [(_, [one])] = grid([subject(total=9, **measures)], [], Selection()).rows
    assert (one.text, one.depth) == (text, depth)


def test_a_failure_is_shown_though_no_baseline_requires_it():
    subjects = [subject(failed=1), subject(required=1), subject(uncovered=1)]
    assert (required_of(subjects, 1), required_of(subjects, 6)) == (subjects[:2], subjects)


def test_a_cell_leads_to_its_deployments_and_to_a_fix_a_question_and_a_probe(org, register, record, as_user):
    record(register(slug="failing", team=org.other_team), result="failed")
    uncovered, _ = register({}, slug="uncovered"), register(slug="declared")
    register(None, slug="unknown", answers=Boundary())
    register({}, slug="proposed", lifecycle="proposed")
    rename_team(team=org.team, name="<b>Pay", by=org.admin)
    browser = as_user(org.security)
    page = browser.get("/?tier=medium")
    rows = {heading.label: cell(page, heading.label, "Isolation") for heading, _ in page.context["category_grid"].rows}
    assert [(name, one.text) for name, one in rows.items()] == [
        ("All teams", "✕ 1"),
        ("Search", "✕ 1"),
        ("<b>Pay", "▲ 1"),
    ]
    required = {load_catalog().categories[name].short_name for name in load_catalog().baselines["medium"].categories}
    assert {one.label for one in page.context["category_grid"].columns} == required
    assert len(browser.get("/?show=all").context["category_grid"].columns) == 17
    assert cell(page, "<b>Pay", DENYLIST.name, "composition_grid").text == "◇ 1"

    opened = panel(browser, rows["<b>Pay"])
    fix, ask, probe = opened.context["steps"]
    assert (fix.finding.deployment, fix.finding.subject) == (uncovered, "isolation")
    assert (ask.deployment.slug, probe.command) == ("unknown", "execmap probe --fleet --agent claude-code")
    assert "<b>Pay" not in page.text + opened.text
    for address in re.findall(r'class="button[^"]*" href="([^"]+)"', opened.text):
        assert browser.get(unescape(address), follow=True).status_code == 200

    listed = browser.get(rows["<b>Pay"].url)
    assert [one.state for one in listed.context["page"]] == ["uncovered", "unknown", "declared"]
    onward = re.findall(r'href="(/(?:compositions/[^"]+|\?[^"]*))"', listed.text)
    assert {address.partition("?")[2] for address in onward} == {"team=payments&amp;tier=medium"}


def test_a_deployments_panel_is_only_for_those_who_may_read_it(org, deployment, as_user):
    own = cell(as_user(org.owner).get("/"), deployment.name, "Isolation")
    assert "settings.json:3" in panel(as_user(org.owner), own).text
    assert as_user(org.owner).get(own.url, follow=True).context["open"] == "isolation"
    assert [panel(as_user(user), own).status_code for user in (org.outsider, org.procurement)] == [404, 403]
    assert deployment.name not in as_user(org.outsider).get("/categories/isolation/?panel").text


def test_lapsed_evidence_is_stale_on_every_page_with_nothing_running(org, deployment, record, as_user):
    evidence = record(deployment)
    record(deployment, DENYLIST.id)
    with time_machine.travel(evidence.expires_at + timedelta(minutes=1)):
        browser = as_user(org.owner)
        assert cell(browser.get("/"), deployment.name, "Isolation").state == "stale"
        assert cell(browser.get("/compositions/"), DENYLIST.name, "Payments", "grid").state == "stale"
        assert browser.get("/deployments/").context["rows"][0].states["isolation"] == "stale"
        assert "ran out" in browser.get("/categories/isolation/").text
        assert browser.get(deployment.get_absolute_url()).context["assessment"].coverage["isolation"].state == "stale"


def test_a_count_of_findings_heads_the_page_behind_it_under_any_filter(org, register, as_user):
    for slug in "ab":
        register({"permissions": {"defaultMode": "dontAsk", "allow": ["Bash"]}}, slug=slug)
    register(slug="calm", tier="low")
    browser = as_user(org.security)
    for query in ("", "tier=medium"):
        page = browser.get(f"/?{query}").text
        address, count = re.search(r'href="([^"]+)"><span class="severity high">(\d+) high', page).groups()
        assert f"<h1>{count} findings" in browser.get(unescape(address)).text
        assert "Answer the open questions" in page
    assert 'class="severity' not in browser.get("/?tier=low").text


def test_progress_compares_shares_with_a_month_ago():
    def days(*counts):
        return [
            (date(2026, 1, 1) + timedelta(number), {"meeting": meeting, "not_assessed": 0, "falling_short": short})
            for number, (meeting, short) in enumerate(counts)
        ]

    assert progress(days((1, 1)), 1, 2) is None
    assert progress(days((0, 9), (1, 1), *[(2, 6)] * 30), 2, 8) == (25, 50, date(2026, 1, 2))
    assert progress(days((0, 0), (0, 1), (999, 1)), 999, 1000) == (99, 0, date(2026, 1, 2))
    chart = area_chart(days((0, 1), (2, 1)), VERDICT_TREND)
    assert chart.ticks == [4, 2, 0]
    assert (chart.areas[0], chart.areas[-1]) == (("falls_short", "M0 4V3h1V1h1V4z"), ("meets", "M0 4V4h1V2h1V4z"))
