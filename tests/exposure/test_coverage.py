"""How much the Overview covers, and its filter by kind of place."""

import html
import re
from datetime import timedelta

from django.utils import timezone

from audits.actions.machines import enrol_machine, store_report
from audits.models import Source
from audits.pipeline.totals import check_totals
from audits.queries.overview import FleetCoverage
from audits.sources.machine.report import AgentReport, MachineReport


def test_the_overview_counts_what_each_reader_may_see_and_filters_by_place(org, deployment, as_user, api):
    source = Source.objects.create(name="acme", is_active=False)
    for status in ("agents", "no_agents", "failed", "excluded"):
        source.repositories.create(name=status, status=status, team=org.team)
    source.repositories.create(name="theirs", status="failed", team=org.other_team)
    laptop, silent = (enrol_machine(team=org.team, name=name, secret=name, by=org.security) for name in "ab")
    agent = AgentReport(agent="claude-code", installs={"~/bin/claude": "2.1.3"})
    store_report(machine=laptop, report=MachineReport(name="a", system="linux", agents=[agent]))
    silent.last_seen_at = timezone.now() - timedelta(days=30)
    silent.save()

    browser, client = as_user(org.security), api(org.owner)
    assert browser.get("/").context["coverage"] == FleetCoverage(4, 1, 2, 0, 1, 1)
    assert browser.get("/?team=payments").context["coverage"] == FleetCoverage(3, 1, 1, 0, 1, 1)
    assert as_user(org.outsider).get("/").context["coverage"] == FleetCoverage(1, 0, 1, 0, 0, 0)

    enrol_machine(team=org.other_team, name="theirs", secret="theirs", by=org.security)
    listed = browser.get("/?team=payments").text.partition('id="coverage"')[2].partition("</ul>")[0]
    links = re.findall(r'href="([^"]+)"[^>]*>(\d+)', listed)
    assert [len(browser.get(html.unescape(url)).context["page"]) for url, _ in links] == [3, 1, 1, 1, 1]
    assert [count for _, count in links] == ["3", "1", "1", "1", "1"]

    for place, count in {"repository": 1, "machine": 1, "ci": 0}.items():
        rows = client.get("/api/v1/heatmaps/categories/", {"place": place}).json()["rows"]
        listed = client.get("/api/v1/deployments/", {"place": place}).json()["results"]
        assert sum(row["cells"]["isolation"]["total"] for row in rows) == count
        assert [one["place"] for one in listed] == [place] * count
        assert len(browser.get("/categories/isolation/", {"place": place}).context["page"]) == count
    [row] = client.get("/api/v1/exposure/", {"q": "claude code 2.1.3", "status": "affected"}).json()["results"]
    assert (row["place"], row["file"]) == ("machine", "~/bin/claude")
    assert check_totals(rebuild=False) == []
