"""The exposure search, on its page, in the API and as CSV."""

import csv
import json

import pytest
from django.core.management import call_command

from audits.actions.advisories import import_advisories
from audits.actions.deployments import register_deployment
from audits.core.boundary import Boundary
from audits.demo.building import load_plan
from audits.queries.deployments import Selection
from audits.queries.exposure import Status, find_exposure
from audits.reading import SourceFile
from tests.advisories.records import read, record
from tests.support.site import text_of

PACKAGE = "@acme/docs-mcp"
YES, MAYBE, NO, BLOCKED = "affected", "may_be_affected", "not_affected", "blocked"


@pytest.fixture
def fleet(org):
    def add(slug, spec, team=org.team, version=None, more=None, **settings):
        server = {"command": "npx", "args": ["-y", spec], "env": {"DOCS_TOKEN": "${DOCS_TOKEN}"}}
        documents = {".mcp.json": {"mcpServers": {"=docs": server, **(more or {})}}, "managed-settings.json": settings}
        documents[".claude/settings.json"] = {"env": {"ANTHROPIC_BASE_URL": f"https://{slug}.example.net/v1"}}
        files = [SourceFile(path, json.dumps(content, indent=1)) for path, content in documents.items()]
        answers = Boundary(agent={"name": "claude-code", "version": version})
        register_deployment(team=team, slug=slug, files=files, answers=answers, agent="claude-code", by=org.security)

    network = {"allowedDomains": ["*.example.com"], "deniedDomains": ["paste.example.org"]}
    add("old", f"{PACKAGE}@1.0.0", version="2.1.3", more={"wiki": {"type": "http", "url": "https://mcp.example.com/"}})
    add("fixed", f"{PACKAGE}@2.0.0", version="2.1.30", sandbox={"enabled": True, "network": network})
    add("unpinned", PACKAGE)
    add("blocked", f"{PACKAGE}@1.0.0", team=org.outsider.teams.get(), deniedMcpServers=[{"serverName": "=docs"}])


def found(client, text, **filters):
    rows = client.get("/api/v1/exposure/", {"q": text, **filters}).json()["results"]
    return {row["deployment"]: row["status"] for row in rows}


def test_each_kind_of_search(fleet, org, api, tmp_path):
    client, by_version = api(org.auditor), {"old": YES, "fixed": NO, "unpinned": MAYBE, "blocked": BLOCKED}
    assert found(client, "docs-mcp") == {"old": MAYBE, "fixed": MAYBE, "unpinned": MAYBE, "blocked": BLOCKED}
    assert found(client, "docs-mcp < 2") == found(client, "pkg:npm/%40acme/docs-mcp@1.0.0") == by_version
    assert found(client, "claude code 2.1.3") == by_version | {"blocked": MAYBE}
    assert found(client, "mcp.example.com") == {"old": YES, "fixed": MAYBE}
    assert found(client, "https://old.example.net") == {"old": YES}
    assert found(client, "paste.example.org") == {"fixed": BLOCKED}
    assert found(client, "docs_token") == dict.fromkeys(["old", "fixed", "unpinned"], YES)
    assert found(client, "%") == found(client, "docs-mcp", place="ci") == {}
    assert "nobody was checked" in client.get("/api/v1/exposure/?q=CVE-2030-1").json()["note"]

    flaw = record(package=f"npm:{PACKAGE}") | {"aliases": ["CVE-2030-1"]}
    (file := tmp_path / "flaw.json").write_text(json.dumps(flaw))
    imported = call_command("import_advisories", file)
    assert imported.endswith("Affected: payments/old. May be affected: payments/unpinned.")
    assert found(client, "cve-2030-1") == found(client, "TEST-1") == found(client, "docs-mcp") == by_version
    assert found(client, "TEST-1", status=NO) == {"fixed": NO}
    assert found(api(org.outsider), "TEST-1") == {"blocked": BLOCKED}
    assert api(org.outsider).get("/api/v1/exposure/?q=TEST-1").json()["counts"][YES] == 0

    register_deployment(team=org.team, slug="old", details={"lifecycle": "retired"}, by=org.security)
    assert "old" not in found(client, "docs-mcp")
    for query in ("", "q=a<b", "q=a&stauts=affected", "q=a&status=bad"):
        assert client.get(f"/api/v1/exposure/?{query}").status_code == 400


def test_a_jobs_action_and_secrets_are_found(org, api):
    files = [SourceFile(path, text) for path, text in load_plan("examples.yaml")["open-job"].items()]
    register_deployment(team=org.team, slug="triage", files=files, by=org.security)
    client = api(org.owner)
    [row] = client.get("/api/v1/exposure/", {"q": "anthropics/claude-code-action@v1"}).json()["results"]
    assert (row["status"], row["place"], row["file"], row["line"]) == (YES, "ci", files[0].path, 8)
    assert found(client, "claude-code-action < 1.0.5") == {"triage": MAYBE}
    assert found(client, "secrets.ANTHROPIC_API_KEY") == {"triage": YES}


def test_the_page_and_its_export(fleet, org, api, as_user):
    unsure = record("TEST-0", package=f"npm:{PACKAGE}", events="introduced 0, fixed 0.5.0")
    import_advisories(advisories=read(unsure, record(package=f"npm:{PACKAGE}")), source="a test", by=org.security)
    browser = as_user(org.owner)
    hits = [one.record.name for one in browser.get("/exposure/").context["page"]]
    assert hits.index("TEST-1") < hits.index("TEST-0")
    assert "?q=TEST-1&amp;status=affected" in browser.get("/exposure/").text
    assert "TEST-1" not in as_user(org.outsider).get("/exposure/").text
    page = browser.get("/exposure/", {"q": "docs-mcp"})
    assert [row.deployment.slug for row, _ in page.context["rows"]] == ["old", "unpinned", "fixed"]
    assert ".mcp.json:3" in text_of(page)
    assert "cannot be read as versions" in browser.get("/exposure/", {"q": "docs < soon"}).text

    sent = b"".join(browser.get("/exposure/?q=docs-mcp&format=csv").streaming_content)
    assert sent == b"".join(api(org.owner).get("/api/v1/exports/exposure.csv?q=docs-mcp").streaming_content)
    rows = list(csv.DictReader(sent.decode("utf-8-sig").splitlines()))
    assert [(row["status"], row["name"], row["line"]) for row in rows] == [(s, "'=docs", "3") for s in (YES, NO, MAYBE)]


def test_pages_of_any_size_give_each_row_once_and_worst_first(fleet, org):
    found = find_exposure(org.auditor, "docs", Selection())
    whole = [(row.pk, row.status) for row in found[0 : len(found)]]
    assert sorted(whole) == sorted(found.rows.values_list("pk", "status"))
    assert whole == sorted(whole, key=lambda row: Status.values.index(row[1]))
    assert max(group.size for group in found.groups.values()) > 2
    for size in (1, 2, 4):
        assert [(row.pk, row.status) for at in range(0, len(found), size) for row in found[at : at + size]] == whole


def test_a_credential_is_found_by_the_variable_that_it_comes_from(org, api):
    server = {"command": "publish", "env": {"NODE_AUTH_TOKEN": "${NPM_TOKEN}"}}
    body = {"agent": "claude-code", "files": {".mcp.json": json.dumps({"mcpServers": {"publish": server}})}}
    api(org.owner).put("/api/v1/teams/payments/deployments/publisher/", body, format="json")
    for name in ("NODE_AUTH_TOKEN", "NPM_TOKEN"):
        [row] = api(org.owner).get("/api/v1/exposure/", {"q": name}).json()["results"]
        assert (row["status"], row["file"]) == ("affected", ".mcp.json")
