"""execmap as pip installs it, run outside the checkout."""

import html
import json
import re
from urllib.parse import urlsplit

import pytest
from django.urls import resolve, reverse

from audits.core.assessment.states import COMPOSITION, COVERAGE
from tests.engine.compose import ROOT
from tests.support.organization import SANDBOX_AND_DENYLIST
from tests.support.processes import bare_environment, output_of, run
from tests.support.rights import RIGHTS
from tests.support.serving import api_client, client_for, is_ready, password_in, signs_in
from tests.support.site import routes

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("demo")]

# No link that the test follows leads to these. Their templates are among the files that are compared.
UNLINKED = {"accept_invitation", "edit_kind", "kept_form", "reset_password", "shared_control"}
# It opens one page of each kind and sends no form, and the demo plans no managed file.
UNLINKED |= {"download_patch", "finding_tracking", "planned_file"}
LINK = re.compile(r'(?:href="|src="|action="(?=[^"]*/explain/))(/[^"]*)"')


@pytest.fixture
def environment(installed, tmp_path):
    (tmp_path / "shop/.claude").mkdir(parents=True)
    (tmp_path / "shop/.claude/settings.json").write_text(json.dumps(SANDBOX_AND_DENYLIST))
    return bare_environment(tmp_path, PATH=installed.path)


@pytest.fixture
def browser(installed_demo):
    with client_for(installed_demo.port) as browser:
        installed_demo.server.wait_for(lambda: is_ready(browser), "the demo")
        assert signs_in(browser, "demo-admin", password_in(installed_demo.server.log))
        yield browser


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.parametrize("folder", ["audits", "governance", "governance/templates", "governance/static"])
def test_every_file_is_installed(installed, folder):
    expected = files_in(ROOT / folder.removeprefix("governance/"))
    assert expected
    assert expected - files_in(installed.packages / folder) == set()


def test_the_checkout_is_out_of_reach(installed, environment):
    assert output_of(["python", "-c", "import audits; print(audits.__file__)"], environment).startswith(
        str(installed.packages)
    )
    assert "No module named 'benchmarks'" in run(["python", "-c", "import benchmarks"], environment).stderr


def test_the_demo_serves_every_page_and_all_that_it_loads(browser):
    pages = {name for name, (readers, _) in RIGHTS.items() if "admin" in readers and not name.startswith("api:")}
    waiting = [reverse(name) for name, arguments in routes() if name in pages and not arguments] + ["/api/v1/docs/"]
    seen = {}
    while waiting:
        address = waiting.pop(0)
        path = urlsplit(address).path
        name = path if path.startswith("/static/") else resolve(path).view_name
        if name not in seen:
            seen[name] = reply = browser.get(address, follow_redirects=True).raise_for_status()
            if reply.headers["Content-Type"].startswith("text/html"):
                waiting += map(html.unescape, LINK.findall(reply.text))
    assert pages - set(seen) <= UNLINKED
    assert ":root" in seen["/static/execmap/execmap.css"].text
    assert "showPopover" in seen["/static/execmap/heatmap.js"].text
    assert "Isolation" in seen["crosswalk"].text


@pytest.mark.usefixtures("browser")
def test_the_demo_keeps_to_its_own_folder_and_shows_every_state(installed_demo):
    with api_client(installed_demo.port, installed_demo.environment, "demo-auditor") as api:
        teams = api.get("/api/v1/heatmaps/categories/").json()["rows"]
        seams = api.get("/api/v1/heatmaps/compositions/").json()["compositions"]
        places = {one["place"] for one in api.get("/api/v1/deployments/").json()["results"]}
        statuses = {one["status"] for one in api.get("/api/v1/repositories/").json()["results"]}
        assert api.get("/api/v1/findings/?rule=agent-open-to-outsiders").json()["results"]
    assert places == {"repository", "ci", "machine"}
    assert statuses >= {"agents", "no_agents", "failed"}
    assert {state for team in teams for cell in team["cells"].values() for state in cell["states"]} == set(COVERAGE)
    assert {state for seam in seams for state in seam["states"]} == set(COMPOSITION)
    assert [path.name for path in installed_demo.data.iterdir()] == ["demo"]


def test_scan_has_its_catalog(environment):
    (deployment,) = json.loads(output_of(["execmap", "scan", "shop", "--format", "json"], environment))["deployments"]
    assert deployment["coverage"]["isolation"]["state"] == "declared"
    assert deployment["compositions"]["sandbox-vs-denylist-bypass"]["state"] == "never_tested"


def test_probe_has_its_suites(environment):
    assert "sandbox-vs-" in output_of(["execmap", "probe", "shop", "--via", "env", "--dry-run"], environment)


def test_no_document_installs_execmap_by_its_bare_name():
    """It is not on PyPI, where anybody could take the name."""
    bare = re.compile(r"""(?:(?:pip3?|pipx|uv tool) (?:install|run)|uvx|uv add)(?: -\S+)* ["']?execmap(?![\w./-])""")
    documents = [ROOT / "README.md", ROOT / "Dockerfile", *ROOT.glob("docs/**/*.md"), *ROOT.glob("templates/**/*.html")]
    assert bare.search("pip install -U execmap")
    assert [document.name for document in documents if bare.search(document.read_text())] == []
