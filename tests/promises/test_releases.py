"""What each release stored opens, whole, in this one."""

import json
import lzma
import sqlite3
from contextlib import closing
from datetime import datetime
from importlib.metadata import version
from itertools import product
from pathlib import Path

import psycopg
import pytest

from tests.support.organization import PASSWORD
from tests.support.processes import bare_environment
from tests.support.services import postgresql, postgresql_programs
from tests.support.serving import api_client, assert_log_is_whole, client_for, manage, serving, signs_in

RELEASES = Path(__file__).with_name("releases")
VERSIONS = sorted(path.stem for path in RELEASES.glob("*.json"))
EARLIER = [one for one in VERSIONS if one != version("execmap")]
_KEPT_BY_DJANGO = ("sqlite_", "django_", "auth_")


def rows_of(path, like=None):
    """By table, with the columns that the tables had in `like`."""
    with closing(sqlite3.connect(path)) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        found = {}
        for name in like or [name for name in names if not name.startswith(_KEPT_BY_DJANGO)]:
            columns = like[name][0] if like else [row[1] for row in database.execute(f"PRAGMA table_info({name})")]
            found[name] = columns, set(database.execute(f"SELECT [{'], ['.join(columns)}] FROM {name}"))
    return found


def as_in_the_first_release(tables):
    """Its rows have been sealed. The totals' keys have gained a place, and each team a total for that place alone."""
    [sealing] = [event for event in tables["audits_event"][1] if "rows.sealed" in event]
    tables["audits_event"][1].remove(sealing)
    for name in ("audits_total", "audits_daytotal"):
        columns, rows = tables[name]
        kept = [row for row in rows if not any(str(value).endswith("/*/*/") for value in row)]
        tables[name] = columns, {tuple(v.removeprefix("repository/") if type(v) is str else v for v in r) for r in kept}
    return tables


@pytest.fixture(params=VERSIONS)
def release(request, tmp_path):
    """Its database file once migrated, and its version."""
    path = tmp_path / "execmap.sqlite3"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(lzma.decompress((RELEASES / f"{request.param}.sql.xz").read_bytes()).decode())
    stored = rows_of(path)
    manage(bare_environment(tmp_path, EXECMAP_DATA_DIR=str(tmp_path)), "migrate")
    migrated = rows_of(path, like=stored)
    assert (as_in_the_first_release(migrated) if request.param == "0.1.0" else migrated) == stored
    return path, request.param


def assert_everything_is_there(environment, stored_by):
    addresses = json.loads((RELEASES / f"{stored_by}.json").read_text())
    assert_log_is_whole(environment)
    with serving(environment) as (_, port), client_for(port) as browser, api_client(port, environment) as api:
        assert signs_in(browser, "admin", PASSWORD)
        assert [url for url in addresses if (api if url.startswith("/api/") else browser).get(url).is_error] == []
        if stored_by in EARLIER:
            assert api.get("/api/v1/audits/", params={"trigger": "analysis"}).json()["results"]
        for url in ("/api/v1/heatmaps/categories/", "/api/v1/heatmaps/compositions/"):
            assert api.get(url, params={"place": "repository"}).json() == api.get(url).json()
        for text in ("claude", "CVE-2025-59536"):
            assert api.get("/api/v1/exposure/", params={"q": text}).json()["results"]
        assert api.get("/api/v1/attachments/1/").content == b"made up"
        assert "What the probe found" in browser.get("/evidence/4/").text
        # A control that was only named counts once somebody says that it is in place.
        jailed = api.get(url := "/api/v1/teams/search/deployments/jailed/").json()
        for control in jailed["answers"]["declared_controls"]:
            assert control["in_place"] or control["name"] in str(jailed["boundary"]["unconfirmed"])
            control["in_place"] = True
        api.put(url, json={"boundary": jailed["answers"]}).raise_for_status()
        # Each is assessed anew by this version, with the organization's own crosswalk.
        for team, slug, category, kind in [
            ("search", "jailed", "isolation", "own-jail"),
            ("payments", "checkout", "egress", "denylist"),
        ]:
            api.post("/api/v1/audits/", json={"team": team, "deployment": slug}).raise_for_status()
            deployment = api.get(f"/api/v1/teams/{team}/deployments/{slug}/").json()
            assert kind in [control["kind"] for control in deployment["coverage"][category]["controls"]]
        assert deployment["compositions"]["sandbox-vs-tool-server"]["state"] == "failed"
    assert_log_is_whole(environment)


def assert_is_tuned(database):
    """The migration passes over a step that fails, so a mistake in one would go unseen."""
    assert database.execute("SELECT 1 FROM pg_indexes WHERE indexname = 'deployments_by_text'").fetchone()
    assert database.execute("SELECT 1 FROM pg_indexes WHERE indexname = 'software_by_text'").fetchone()
    assert database.execute("SELECT stxname, stxstattarget FROM pg_statistic_ext").fetchall() == [("cells_alike", 500)]
    compressed = database.execute(
        "SELECT attrelid::regclass::text, attname FROM pg_attribute WHERE attcompression = 'l'"
    )
    assert set(compressed) == {
        ("audits_audit", "assessment_json"),
        ("audits_posture", "assessment_json"),
        ("audits_posture", "policy_json"),
        ("audits_revision", "boundary_json"),
        *product(("audits_total", "audits_contribution"), ("categories", "compositions")),
    }


def test_each_release_is_kept():
    assert {"0.1.0", version("execmap")} <= set(VERSIONS)


def test_a_releases_database_opens(release, tmp_path):
    assert_everything_is_there(bare_environment(tmp_path, EXECMAP_DATA_DIR=str(tmp_path)), release[1])


@pytest.mark.skipif(not postgresql_programs(), reason="PostgreSQL's server programs are not installed")
@pytest.mark.parametrize("release", EARLIER, indirect=True)
def test_a_releases_database_moves_to_postgresql(release, tmp_path):
    with postgresql() as url:
        environment = bare_environment(tmp_path, EXECMAP_DATA_DIR=str(tmp_path), DATABASE_URL=url)
        manage(environment, "import_sqlite", release[0])
        with psycopg.connect(url) as database:
            moved = {moment for (moment,) in database.execute("SELECT updated_at FROM audits_finding")}
            assert_is_tuned(database)
        with closing(sqlite3.connect(release[0])) as database:
            stored = {moment for (moment,) in database.execute("SELECT updated_at FROM audits_finding")}
        assert moved == {datetime.fromisoformat(f"{moment}Z") for moment in stored}
        assert_everything_is_there(environment, release[1])
