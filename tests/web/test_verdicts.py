"""A verdict is shown with the version of the baseline that gave it."""

import csv
import io
import re
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audits.actions.baselines import save_baseline
from audits.models import Audit, Deployment
from audits.queries.baselines import all_baselines
from tests.exports.opening import body
from tests.support.organization import run_the_tasks

LISTS = ("/deployments/", "/deployments/yours/", "/exports/report/", "/audits/")
API_LISTS = ("/api/v1/deployments/", "/api/v1/audits/")


@pytest.fixture
def revised(org, register):
    """Its first audit was by version 1, and its second by version 2."""
    deployment = register(tier="low")
    stricter = all_baselines()["default-low"].model_copy(update={"categories": {"isolation": "verified"}})
    save_baseline(baseline=stricter, by=org.security)
    run_the_tasks()
    return deployment


def test_lists_and_exports_name_the_version(org, revised, as_user, api):
    browser, client = as_user(org.owner), api(org.auditor)
    shown = [re.findall(r"baseline version (\d)", browser.get(url).text) for url in LISTS]
    assert shown == [["2"], ["2"], ["2"], ["2", "1"]]
    assert [[row["baseline_version"] for row in client.get(url).json()["results"]] for url in API_LISTS] == [
        [2],
        [1, 2],
    ]
    for name in ("categories", "compositions", "findings"):
        rows = csv.DictReader(io.StringIO(body(client, f"/api/v1/exports/{name}.csv").decode("utf-8-sig")))
        assert {row["baseline_version"] for row in rows} == {"2"}
    for name in ("oscal", "cyclonedx"):
        assert re.search(rb'baseline.version",[^}]*"value": ?"2"', body(client, f"/api/v1/exports/{name}.json"))


def test_the_upgrade_copies_the_versions_out_of_the_assessments(revised):
    for model in (Audit, Deployment):
        model.objects.update(baseline_version=1)
    import_module("audits.migrations.0005_stored_rows").copy_baseline_versions(apps, connection.schema_editor())
    assert list(Audit.objects.values_list("baseline_version", flat=True)) == [2, 1]
    assert Deployment.objects.get().baseline_version == 2


def test_the_version_costs_no_query_for_a_row(org, deployment, register, as_user, api):
    browser, client = as_user(org.owner), api(org.auditor)

    def queries():
        with CaptureQueriesContext(connection) as made:
            replies = [*map(browser.get, LISTS[:2]), browser.get("/audits/"), *map(client.get, API_LISTS)]
        assert {one.status_code for one in replies} == {200}
        return len(made)

    queries()
    few = queries()
    register(slug="second")
    assert queries() == few


def test_no_list_shows_a_rows_verdict_by_itself():
    bare = re.compile(r"{% badge (\S+\.current_verdict|row\.verdict|audit\.verdict) %}")
    templates = Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html")
    # The preview of a baseline names both versions above its list.
    assert [one.name for one in templates if bare.search(one.read_text())] == ["baseline.html"]
