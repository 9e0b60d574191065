import csv
import html
import io
import re
from datetime import date, timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from audits import tasks
from audits.actions import imports
from audits.core.boundary import Boundary
from audits.models import Deployment, Import, Review, Revision
from audits.spreadsheets import csv_chunks
from tests.support.organization import everything_stored
from tests.support.workbooks import xlsx_bytes

LONG = "team,name\n" + "".join(f"payments,Agent {number}\n" for number in range(21))


@pytest.fixture
def upload(org, as_user):
    def upload(data, by=None):
        file = SimpleUploadedFile("agents.csv", data.encode() if isinstance(data, str) else data)
        return as_user(by or org.owner).post("/deployments/import/", {"file": file}, follow=True)

    return upload


@pytest.fixture
def confirm(as_user):
    def confirm(page):
        sheet = page.context["sheet"]
        return as_user(sheet.user).post(sheet.get_absolute_url(), follow=True).context["sheet"]

    return confirm


def places(page):
    return [(row, column) for row, column, _ in page.context["sheet"].problems]


def test_a_preview_changes_nothing_until_it_is_confirmed(org, upload, confirm):
    page = upload("Team;Name;Agent;Tier;Owner;OS sandbox;Notes\nPayments;Release bot;Codex;HIGH;Teammate;yes;x\n")
    assert "<b>Notes</b>" in page.text
    assert not Deployment.objects.exists()
    assert confirm(page).status == "done"
    made = Deployment.objects.get()
    assert (made.slug, made.agent, made.tier, made.owner) == ("release-bot", "codex", "high", org.teammate)
    assert str(made.current_revision().boundary.origin("sandbox.enabled")) == "said by owner"
    assert (confirm(page).status, Revision.objects.count()) == ("done", 1)


def test_the_preview_has_every_tabs_rows_and_names_the_tabs_left_out(upload, confirm):
    tabs = {name: (["team", "name"], [["payments", name]]) for name in ("A", "B")} | {"Search": (["name"], [["C"]])}
    page = upload(xlsx_bytes(tabs))
    assert "The tab <b>Search</b> is left out: the header has no column “team”." in page.text
    assert (confirm(page).new, Deployment.objects.count()) == (2, 2)


def test_the_manuals_example_imports(org, upload, confirm):
    manual = (Path(__file__).parents[2] / "docs/reference/spreadsheets.md").read_text()
    sheet = confirm(upload(manual.split("```csv")[1].split("```")[0]))
    assert (sheet.status, sheet.new, sheet.unknown_columns) == ("done", 1, [])


def test_every_error_is_named_at_once(org, deployment, upload, confirm):
    page = upload(
        "team,name,tier,agent,sandbox.enabled,owner,last reviewed\n"
        "payments,Good\nsearch,Theirs,huge\nnowhere,Lost\npayments,,,,maybe,outsider\n"
        "payments,Checkout agent,low,codex,,,2025-01-01\npayments,good\n"
    )
    assert places(page) == [
        *[(3, "team"), (3, "tier"), (4, "team"), (5, "name"), (5, "owner"), (5, "sandbox.enabled")],
        *[(6, "agent"), (6, "tier"), (6, "last reviewed"), (7, "name")],
    ]
    theirs, _, lost, *_ = (cause for _, _, cause in page.context["sheet"].problems)
    assert theirs.replace("search", "nowhere") == lost
    assert (confirm(page).status, Deployment.objects.count()) == ("failed", 1)


def test_a_problem_names_its_column_as_the_file_does(upload):
    page = upload("team,Deployment,OS sandbox\npayments,#REF!,maybe\n")
    assert places(page) == [(2, "Deployment"), (2, "OS sandbox")]


def test_a_description_counts_only_with_a_yes_in_its_own_column(upload, confirm):
    def imported(columns, cells):
        page = upload(f"team,name,{columns}\npayments,One,{cells}\n")
        confirm(page)
        return Deployment.objects.get().current_revision().boundary.value("assurances.escape_tests"), page.text

    assert places(upload("team,name,Has escape tests\npayments,One,nein\n")) == [(2, "Has escape tests")]
    value, preview = imported("Escape tests", "Q3 2027")
    assert (value, "Counts as unknown. Answer assurances.has_escape_tests" in preview) == (None, True)
    assert imported("Has escape tests,Escape tests", "yes,Our suite")[0] == "Our suite"
    # A sheet without the closed question's column does not carry the earlier yes over to other words.
    assert imported("Escape tests", "❌")[0] is None


def test_names_in_any_script_need_no_slug(upload, confirm, org, as_user):
    data = "team,name\npayments,支払い\npayments,Агент 1\npayments,Бот 1\npayments,Café\n"
    confirm(upload(data))
    assert (Deployment.objects.count(), Deployment.objects.get(name="Café").slug) == (4, "cafe")
    assert upload(data).context["sheet"].unchanged == 4
    assert "Nothing to change" in as_user(org.owner).get("/deployments/import/").text


def test_a_row_keeps_files_and_the_answers_it_has_no_column_for(register, upload, confirm):
    answers = Boundary(sandbox={"disposable": True, "runs_in": "vm"}, tool_servers=[{"name": "a", "pinned": True}])
    deployment = register(answers=answers, environment="ci")
    page = upload("team,slug,name,Runs in,Tool servers\npayments,checkout,Renamed,,a; b\n")
    assert [what for what, *_ in page.context["sheet"].plan[0]["changes"]] == ["Name", "Runs in", "Tool servers"]
    confirm(page)
    deployment.refresh_from_db()
    revision = deployment.current_revision()
    assert (deployment.name, deployment.environment, len(revision.own_files())) == ("Renamed", "ci", 1)
    assert (revision.answers.sandbox.disposable, revision.answers.sandbox.runs_in) == (True, None)
    assert [(one.name, one.pinned) for one in revision.answers.tool_servers] == [("a", True), ("b", None)]


def test_a_reviewers_date_starts_the_audit_period(org, upload, confirm):
    header, tomorrow = "team,name,last reviewed\npayments,A,", timezone.now().date() + timedelta(days=1)
    assert "in the future" in upload(f"{header}{tomorrow}", org.security).text
    assert "is ambiguous" in upload(f"{header}01/02/2024", org.security).text
    confirm(upload(f"{header}1 Feb 2024", org.security))
    assert Deployment.objects.get().reviewed_at.date() == date(2024, 2, 1)
    tasks.sweep()
    tasks.take_audits()
    assert Review.objects.update(signed_at=timezone.now(), signed_by=org.security, confirmed_at=timezone.now()) == 1
    assert "before its sign-off" in upload(f"{header}2 Feb 2024", org.security).text


def test_secrets_are_never_stored(upload):
    secret = "ghp_" + "Fake0" * 7 + "1"
    assert not places(upload(f"team,name,tool servers,model,{secret}\npayments,A {secret},{secret},{secret},x\n"))
    assert places(upload(f"team,name,tier,slug\n{secret},A,{secret}\npayments,B,,{secret}\n"))
    assert secret.lower() not in everything_stored().lower()


def test_a_change_after_the_preview_is_not_overwritten(register, deployment, upload, confirm):
    page = upload("team,name,environment\npayments,New,ci\npayments,Checkout agent,ci\n")
    register(environment="laptop")
    assert "changed since the preview" in confirm(page).problems[0][2]
    assert Deployment.objects.get().environment == "laptop"


def test_a_right_lost_after_the_preview_undoes_every_row(org, upload, confirm):
    org.owner.teams.add(org.other_team)
    page = upload("team,name\npayments,A\nsearch,B\n")
    org.owner.teams.remove(org.other_team)
    assert [row for row, *_ in confirm(page).problems] == [3]
    assert not Deployment.objects.exists()


def test_a_long_file_is_a_task_that_shows_its_progress(org, as_user, upload, confirm, monkeypatch):
    sheet, client, seen, write = confirm(upload(LONG)), as_user(org.owner), [], imports._write
    assert (sheet.status, Deployment.objects.count()) == ("queued", 0)

    def watched(*arguments):
        seen.append(client.get(f"{sheet.get_absolute_url()}progress/").json()["done"])
        write(*arguments)

    monkeypatch.setattr(imports, "_REPORT_SECONDS", 0)
    monkeypatch.setattr(imports, "_write", watched)
    assert (tasks.run_imports(), tasks.run_imports()) == (True, False)
    assert (seen, Import.objects.get().status, Deployment.objects.count()) == (list(range(21)), "done", 21)


@pytest.mark.parametrize(("deaths", "status", "made"), [(1, "done", 21), (3, "failed", 0)])
def test_a_job_whose_process_died_is_run_again_but_not_for_ever(
    upload, confirm, clock, monkeypatch, deaths, status, made
):
    confirm(upload(LONG))
    write = imports._write

    def dying(*arguments):
        write(*arguments)
        raise SystemExit

    for _ in range(deaths):
        with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
            patch.setattr(imports, "_write", dying)
            tasks.run_imports()
        clock.shift(imports.SILENCE)
    tasks.run_imports()
    assert (Import.objects.get().status, Deployment.objects.count()) == (status, made)


def test_old_imports_are_forgotten(upload, clock):
    upload(LONG)
    clock.shift(imports.KEPT_FOR + timedelta(seconds=1))
    tasks.sweep()
    assert not Import.objects.exists()


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_an_export_imports_again_with_no_change(org, register, as_user, upload, confirm, extension):
    answers = Boundary(
        agent={"version": "2.10"},
        sandbox={"enabled": False, "excluded_commands": ["a; b", "-c"], "weakened_by": []},
        egress={"allowed_domains": [f"build-cache-{number}.example" for number in range(1800)]},
        mounts=[{"path": "/srv", "access": "write"}],
        credentials={"available": [{"name": "GITHUB_TOKEN", "scoped": True}]},
        assurances={"threat_model": "none", "escape_tests": "", "policy_tests": "❌", "has_harness_tests": True},
        static_checks=[{"name": "missing"}, {"name": "Ours", "in_place": True}],
    )
    register(answers=answers, name="=1+1", environment=" a\r\nb\x07", external_id="007", owner=None)
    register(team=org.other_team, slug="theirs")
    confirm(upload("team,name,last reviewed\npayments,Old,2024-02-01", org.security))
    exported = b"".join(as_user(org.owner).get(f"/exports/files/deployments.{extension}").streaming_content)
    sheet = upload(exported).context["sheet"]
    assert (sheet.problems, sheet.plan, sheet.unknown_columns, sheet.unchanged) == ([], [], [], 2)


def test_an_answer_against_a_file_is_shown_as_one_and_clears_no_failure(org, deployment, record, upload, confirm):
    record(deployment, "sandbox-vs-file-tools", "failed")
    page = upload("team,name,OS sandbox\npayments,Checkout agent,no\n")
    assert "<del>No answer</del> <ins>No</ins>" in page.text
    assert (
        "The files give “Yes” (.claude/settings.json:3). This is a conflict, in which the answer counts." in page.text
    )
    confirm(page)
    assert Deployment.objects.get().posture.assessment.failed_tests == 1
    withdrawn = upload("team,name,OS sandbox\npayments,Checkout agent,\n").text
    assert "<del>No</del> <ins>No answer</ins>" in withdrawn
    assert "The files give “Yes” (.claude/settings.json:3).<" in withdrawn


def test_the_preview_refuses_an_external_id_that_is_taken_by_then(register, upload):
    register(slug="first", external_id="A")
    rows = ["second,A", "first,", "third,A", "fourth,A"]
    page = upload("team,name,slug,external id\n" + "".join(f"payments,Agent,{row}\n" for row in rows))
    assert [tuple(problem[:2]) for problem in page.context["sheet"].problems] == [
        (2, "external id"),
        (5, "external id"),
    ]


_CELLS = {
    "slug": ["one", "TWO"],
    "agent": ["Codex CLI", "other"],
    "tier": ["high"],
    "lifecycle": ["proposed", "retired"],
    "environment": ["CI", "x;=5"],
    "owner": ["teammate"],
    "product": ["Ours", "Cursor"],
    "external id": ["A", "a", "B"],
    "last reviewed": ["2024-02-01"],
    "OS sandbox": ["yes", "no"],
    "Threat model": ["Ours", "none"],
    "Tool servers": ["a; b"],
}


@st.composite
def sheets(draw):
    columns = draw(st.lists(st.sampled_from(list(_CELLS)), unique=True))
    cells = (st.sampled_from(["", "N/A", "#N/A", *_CELLS[column]]) for column in columns)
    rows = st.tuples(st.just("payments"), st.sampled_from(["One", "Two", "one"]), *cells)
    return ["team", "name", *columns], draw(st.lists(rows, min_size=1, max_size=2))


@settings(max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(sheets(), min_size=1, max_size=2))
@example([(["team", "name", "owner"], [("payments", "One", "")])])
@example([(["team", "name", "slug"], [("payments", "One", ""), ("payments", "One", "TWO")])])
def test_importing_a_file_again_changes_nothing(org, as_user, files):
    def preview(data):
        return imports.preview_import(name="a.csv", data=data, by=org.security)

    client = as_user(org.security)
    with transaction.atomic():
        for data in (b"".join(csv_chunks(*file)) for file in files):
            if not (sheet := preview(data)).problems:
                imports.confirm_import(sheet=sheet, by=org.security)
                assert Import.objects.get(pk=sheet.pk).status == "done"
                for again in map(preview, [data, client.get("/exports/files/deployments.csv").getvalue()]):
                    assert (again.problems, again.plan) == ([], [])
        assert "#N/A" not in str(list(Deployment.objects.values()))
        transaction.set_rollback(True)


def test_an_empty_owner_is_nobody_and_without_the_column_it_is_the_importer(org, upload, confirm):
    confirm(upload("team,name,owner\npayments,A,"))
    confirm(upload("team,name\npayments,B"))
    assert [one.owner for one in Deployment.objects.order_by("name")] == [None, org.owner]


def test_another_external_id_is_another_deployment(register, upload, confirm):
    first = register(slug="bot", name="Bot", external_id="A", environment="ci")
    page = upload("team,name,external id,environment\npayments,Bot,B,x\npayments,Bot,C,x\npayments,Else,a,x")
    assert "payments/bot has the same name" in page.text
    assert (confirm(page).new, Deployment.objects.count()) == (3, 4)
    page = upload("team,slug,name,external id\npayments,bot,Bot,D")
    assert "is not the external id of payments/bot" in page.text
    first.refresh_from_db()
    assert (first.name, first.external_id, first.environment) == ("Bot", "A", "ci")


def test_a_deployment_with_no_external_id_takes_the_rows(register, upload, confirm):
    register(name="Bot")
    confirm(upload("team,name,external id\npayments,Bot,A"))
    assert Deployment.objects.get().external_id == "A"


def test_no_value_is_no_id_and_no_text(upload, confirm):
    confirm(upload("team,name,external id,environment,product\npayments,A,N/A,#N/A,#N/A\npayments,B,N/A,NA,\n"))
    stored = Deployment.objects.order_by("name").values_list("external_id", "environment", "product")
    assert list(stored) == [("", "", ""), ("", "NA", "")]
    assert places(upload("team,name,agent\npayments,#N/A,Claude or Codex")) == [(2, "name"), (2, "agent")]


@pytest.mark.parametrize(
    ("query", "slugs"),
    [
        ("", ["other", "wanted"]),
        ("q=want", ["wanted"]),
        ("lifecycle=retired", ["gone"]),
        ("verdict=meets", ["other"]),
        ("tier=low", ["other"]),
        ("finding=model-endpoint-redirected", []),
    ],
)
def test_an_export_holds_what_its_page_lists(org, register, as_user, query, slugs):
    register(slug="wanted", name="Wanted")
    register(slug="other", name="Other", tier="low")
    register(slug="gone", name="Gone", lifecycle="retired", by=org.security)
    client = as_user(org.owner)
    page = client.get(f"/deployments/?{query}")
    link = html.unescape(re.search(r'href="([^"]+)">Export CSV', page.text)[1])
    exported = [row["slug"] for row in csv.DictReader(io.StringIO(client.get(link).getvalue().decode()))]
    assert exported == sorted(one.slug for one in page.context["rows"]) == slugs
