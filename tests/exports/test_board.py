"""The board's page, and the evidence pack of every deployment."""

import csv
import hashlib
import io
import json
from datetime import UTC, datetime, timedelta
from zipfile import BadZipFile

import pytest
from django.utils import timezone

from audits.actions.baselines import save_baseline
from audits.core.boundary import Boundary
from audits.exports import fleet_packs
from audits.queries.baselines import all_baselines
from audits.queries.deployments import Selection
from tests.exports.opening import body, members
from tests.support.organization import run_the_tasks

PACK = "/api/v1/exports/evidence-pack.zip"
BYPASS = {"permissions": {"defaultMode": "bypassPermissions"}}


def checked(data):
    """A zip's files, once its SHA256SUMS is found to hold the hash of each."""
    files = members(data)
    listed = files.pop("SHA256SUMS").decode().splitlines()
    assert listed == [f"{hashlib.sha256(one).hexdigest()}  {path}" for path, one in files.items()]
    return files


def index(files):
    return {row["slug"]: row for row in csv.DictReader(io.StringIO(files["index.csv"].decode("utf-8-sig")))}


def test_the_pack_is_the_fleet_as_it_stood_on_that_day(org, clock, register, record, api, as_user):
    kept, _, _ = (register(slug=slug, tier="low") for slug in ("kept", "retired-since", "retired-before"))
    register(slug="theirs", team=org.other_team)
    register(None, slug="retired-before", lifecycle="retired", by=org.security)
    record(kept, attachments=[("then.txt", b"then")])
    day, audit = timezone.now().date(), kept.audits.first()
    clock.shift(timedelta(days=2))
    record(kept, result="failed", attachments=[("later.txt", b"later")])
    register(None, slug="retired-since", lifecycle="retired", by=org.security)
    register(slug="later")

    files = checked(body(api(org.auditor), f"{PACK}?as_of={day}"))
    rows = index(files)
    assert {slug: (row["lifecycle"], row["retired_since"]) for slug, row in rows.items()} == {
        "kept": ("active", "no"),
        "retired-since": ("active", "yes"),
        "theirs": ("active", "no"),
    }
    assert [rows["kept"][name] for name in ("audit", "verdict", "failed_tests")] == [str(audit.pk), "meets", "0"]
    own = checked(files[rows["kept"]["pack"]])
    assert [data for path, data in own.items() if path.startswith("attachments/")] == [b"then"]
    assert json.loads(files["pack.json"])["log_head"]

    scoped = checked(body(as_user(org.outsider), "/exports/evidence-pack/?download=zip"))
    assert (list(index(scoped)), len(scoped), json.loads(scoped["pack.json"])["log_head"]) == (["theirs"], 3, None)
    assert set(index(checked(body(api(org.auditor), f"{PACK}?team=payments")))) == {"kept", "later"}


def test_what_had_run_out_by_that_day_does_not_count(org, clock, register, record, api):
    strict = all_baselines()["default-low"].model_copy(update={"categories": {"isolation": "verified"}})
    save_baseline(baseline=strict, by=org.security)
    record(register(tier="low"))
    run_the_tasks()
    first = timezone.now().date()
    clock.shift(timedelta(days=100))
    days = (first, first + timedelta(days=95))
    rows = [index(members(body(api(org.auditor), f"{PACK}?as_of={day}")))["checkout"] for day in days]
    assert ([row["verdict"] for row in rows], rows[0]["audit"]) == (["meets", "falls_short"], rows[1]["audit"])


def test_a_day_that_cannot_be_had_is_refused_in_words(org, deployment, api, as_user):
    browser = as_user(org.auditor)
    for day, cause in (("2999-01-01", "in the future"), ("31/12", "year-month-day"), ("2001-01-01", "nothing to down")):
        assert cause in browser.get("/exports/evidence-pack/", {"as_of": day, "download": "zip"}).text
    assert api(org.auditor).get(PACK, {"as_of": "2999-01-01"}).json()["errors"][0]["field"] == "as_of"


def test_the_pack_is_sent_as_it_is_made_and_a_part_is_no_zip(org, register, monkeypatch):
    first, _ = register(slug="first"), register(slug="second")
    made = fleet_packs.pack_chunks
    monkeypatch.setattr(fleet_packs, "pack_chunks", lambda one, at: made(one, at) if one.deployment == first else 1 / 0)
    sent = []
    with pytest.raises(ZeroDivisionError):
        sent.extend(fleet_packs.fleet_pack(org.auditor, Selection(), None))
    assert b"payments/first-audit" in b"".join(sent)
    with pytest.raises(BadZipFile):
        members(b"".join(sent))


def test_the_boards_page_counts_a_cause_as_do_next_does(org, register, as_user):
    for slug, names in (("one", ["a", "b"]), ("two", ["c"])):
        servers = [{"name": name, "pinned": False, "transport": "local"} for name in names]
        register(slug=slug, tier="low", answers=Boundary(tool_servers=servers))
    browser = as_user(org.security)
    steps = [step for step, _ in browser.get("/").context["steps"]]
    causes = browser.get("/exports/board/").context["causes"]
    assert [one.deployments for one in causes[: len(steps)]] == [one.deployments for one in steps]
    unpinned = causes[[one.rule for one in steps].index("tool-server-unpinned")]
    assert (unpinned.deployments, unpinned.owners[0][2]) == (2, 2)


def test_the_boards_page_tells_the_quarter_and_the_owners_of_the_readers_teams(org, clock, register, record, as_user):
    start = datetime(timezone.now().year + 1, 4, 1, tzinfo=UTC)
    clock.move_to(start - timedelta(days=5))
    mended = register(slug="mended", tier="low")
    record(mended, result="failed")
    broken, _ = register(slug="broken", tier="low", owner=org.teammate), register(slug="gone", tier="low")
    register(BYPASS, slug="theirs", team=org.other_team)
    clock.move_to(start + timedelta(days=29))
    assert "What changed since 1 January" in as_user(org.owner).get("/exports/board/").text
    clock.move_to(start + timedelta(days=40))
    record(mended)
    record(broken, result="failed")
    register(None, slug="gone", lifecycle="retired", by=org.security)
    register(slug="new", tier="low")

    page = as_user(org.owner).get("/exports/board/")
    changes, worst = page.context["changes"], page.context["causes"][0]
    assert (changes.came_to_meet, changes.ceased_to_meet, changes.added, changes.retired) == (1, 1, 1, 1)
    assert (changes.tests_failed, changes.tests_passed, changes.findings_closed > 0) == (1, 1, True)
    assert (worst.name.startswith("Test failed"), worst.owners) == (True, [("teammate", "Payments", 1)])
    assert page.context["progress"] == (66, 66, (start - timedelta(days=1)).date())
    assert ("2 of 3 deployments" in page.text, "Search" in page.text) == (True, False)
    assert "Search" in as_user(org.auditor).get("/exports/board/").text
