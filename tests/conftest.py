import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.fresh_pages import FreshPageClient

pytest.register_assert_rewrite("tests.scale.counting")
pytest_plugins = [f"tests.support.{name}" for name in ("commands", "gitea", "organization", "statements")]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

_DATABASE_FIXTURES = {"db", "transactional_db", "live_server"}
# These test forms and output. On PostgreSQL the actions beneath them have tests of their own, and so has every URL.
_ABOVE_THE_DATABASE = {"web", "sign_in", "cli"}


@pytest.fixture
def client():
    return FreshPageClient()


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: needs a program besides Python, or takes long; `make test` leaves it out")
    config.addinivalue_line("markers", "database: runs again on PostgreSQL; set from the test's fixtures")


def pytest_itemcollected(item):
    """Sets the markers that the Makefile selects by. A test that can be skipped needs some program."""
    fixtures = set(item.fixturenames)
    if {"browser", "live_server"} <= fixtures or item.get_closest_marker("skipif"):
        item.add_marker("slow")
    uses_database = _DATABASE_FIXTURES & fixtures or item.get_closest_marker("django_db")
    if uses_database and ("transactional_db" in fixtures or item.path.parent.name not in _ABOVE_THE_DATABASE):
        item.add_marker("database")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr}"
    return report


def pytest_collection_finish():
    """What is loaded by now stays to the end, and would be searched at each full collection of garbage."""
    gc.freeze()
