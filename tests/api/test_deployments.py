import json
from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from audits.models import Deployment
from tests.support.organization import SANDBOX_AND_DENYLIST

URL = "/api/v1/teams/payments/deployments/checkout/"
FILES = {".claude/settings.json": json.dumps(SANDBOX_AND_DENYLIST)}
SECRET = "q8Zr" + "4Lm9Xw2VbT7cK1pD"


def test_put_registers_and_is_safe_to_repeat(org, api):
    client, body = api(org.owner), {"name": "Checkout", "tier": "high", "files": FILES}
    first, again = client.put(URL, body), client.put(URL, body)
    assert [(one.status_code, one.json()["revision"], one.json()["revised"]) for one in (first, again)] == [
        (201, 1, True),
        (200, 1, False),
    ]
    got = client.get(URL).json()
    assert got["coverage"]["isolation"]["state"] == "declared"
    assert got["compositions"]["sandbox-vs-denylist-bypass"]["state"] == "never_tested"
    assert {"rule", "severity", "file", "line", "message", "fix"} <= set(got["findings"][0])
    assert got["findings"] == first.json()["findings"]


def test_entries_named_tbd_earn_nothing(org, api):
    boundary = {
        "static_checks": [{"name": "TBD", "stage": "before-merge", "blocking": True}],
        "credentials": {"available": [{"name": "TBD", "scoped": True}, {"name": "A", "scoped": True}]},
    }
    coverage = api(org.owner).put(URL, {"boundary": boundary}).json()["coverage"]
    assert [coverage[name]["state"] for name in ("static-analysis", "identity")] == ["unknown", "unknown"]


@pytest.mark.parametrize(("closed", "state"), [(None, "unknown"), (True, "declared"), (False, "uncovered")])
def test_a_description_counts_only_with_a_yes(org, api, closed, state):
    boundary = {"assurances": {"escape_tests": "Q3 2027", "has_escape_tests": closed}}
    manifest = {"execmap.yaml": json.dumps({"agent": "other", "boundary": boundary})}
    for given in ({"boundary": boundary}, {"files": manifest, "boundary": {}}):
        reply = api(org.owner).put(URL, given).json()
        assert reply["coverage"]["escape-benchmarks"]["state"] == state
        assert [one["words"] for one in reply["boundary"]["unconfirmed"]] == ["Q3 2027"] * (closed is None)


@pytest.mark.parametrize(("rank", "status"), [("inf", 400), ("nan", 400), (1e308, 201)])
def test_a_rank_must_be_finite(org, api, rank, status):
    boundary = {"policy": {"rules": [{"pattern": "run_shell_command", "decision": "deny", "rank": rank}]}}
    files = {"execmap.yaml": json.dumps({"agent": "gemini-cli", "boundary": boundary})}
    for given in ({"files": files}, {"agent": "gemini-cli", "boundary": boundary}):
        assert api(org.admin).post("/api/v1/evaluations/", {"tier": "low", **given}).status_code == status


def test_a_boundary_alone_describes_an_in_house_agent(org, api):
    reply = (
        api(org.owner).put(URL, {"boundary": {"sandbox": {"runs_in": "vm"}, "tool_servers": [{"name": "a"}]}}).json()
    )
    assert (reply["agent"], reply["coverage"]["isolation"]["state"]) == ("other", "declared")


@pytest.mark.parametrize(
    "origin",
    [
        {"kind": "file", "file": "x"},
        {"kind": "default"},
        {"kind": "person", "file": "execmap.yaml"},
        {"kind": "person", "detail": "security for the organization"},
    ],
)
def test_a_caller_cannot_pass_their_word_off_as_a_files(org, api, origin):
    boundary = {"sandbox": {"enabled": True}, "origins": {"sandbox.enabled": origin}}
    assert api(org.owner).put(URL, {"boundary": boundary}).status_code == 400


def test_a_caller_cannot_pass_their_word_off_as_a_colleagues(org, api):
    boundary = {"sandbox": {"enabled": True}, "origins": {"sandbox.enabled": {"kind": "person", "detail": "security"}}}
    reply = api(org.owner).put(URL, {"boundary": boundary}).json()
    assert reply["boundary"]["origins"]["sandbox.enabled"]["detail"] == "owner"


def test_the_answers_can_be_sent_back(org, api):
    client = api(org.owner)
    got = client.put(URL, {"files": {".claude/settings.json": "{}"}, "boundary": {"agent": {"model": "m"}}}).json()
    assert client.put(URL, {"boundary": got["answers"]}).json()["revised"] is False
    assert client.put(URL, {"boundary": got["answers"] | {"static_checks": []}}).json()["revised"] is True
    assert client.put(URL, {"files": FILES}).json()["coverage"]["isolation"]["state"] == "declared"


def test_files_of_several_agents_need_the_agent_named(org, api):
    client, files = api(org.owner), FILES | {".codex/config.toml": 'sandbox_mode = "danger-full-access"\n'}
    assert "several agents" in client.put(URL, {"files": files}).json()["detail"]
    assert "not Cursor" in client.put(URL, {"files": files, "agent": "cursor"}).json()["detail"]
    reply = client.put(URL, {"files": files, "agent": "codex"}).json()
    assert reply["coverage"]["isolation"]["state"] == "uncovered"
    assert [file["status"] for file in reply["files"]] == ["read", "ignored-by-agent"]
    assert [file.path for file in Deployment.objects.get().current_revision().files.all()] == [".codex/config.toml"]


def test_a_file_that_is_not_understood_is_reported_and_not_stored(org, api):
    reply = api(org.owner).put(URL, {"files": FILES | {"notes.txt": "hello"}}).json()
    assert [(file["path"], file["status"]) for file in reply["files"]][1] == ("notes.txt", "unreadable")
    assert Deployment.objects.get().current_revision().files.count() == 1


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            {"files": {".claude/settings.json": f'{{\n"env": {{"A_TOKEN": "{SECRET}" "b"}}}}'}},
            ".claude/settings.json, line 2",
        ),
        ({"files": {"notes.txt": "hello"}}, "notes.txt"),
        ({"files": {f"{n}/.mcp.json": "{}" for n in range(201)}}, "limit of 200"),
        ({"files": {f"{n}/.mcp.json": " " * 2_000_000 + "{}" for n in range(6)}}, "10 MiB"),
        ({"files": {".mcp.json": {}}}, "files..mcp.json"),
        ({"files": FILES, "teir": "low"}, "teir: There is no such field"),
        ({"files": FILES, "tier": "extreme"}, "tier"),
        ({"files": FILES, "name": "a\0b"}, "name"),
        ({"files": FILES, "owner": "outsider"}, "owner"),
        ({"boundary": {"sandbox": {"enabled": "perhaps"}}}, "boundary.sandbox.enabled"),
        ({"boundary": {"declared_controls": [{"kind": "magic", "name": "a"}]}}, "no control kind 'magic'"),
        ({"boundary": {"egress": {"allowed_domains": [",".join(map("a{}.example".format, range(2001)))]}}}, "2,000"),
        ({"boundary": {"assurances": {"threat_model": "x" * 2**21}}}, "2 MiB"),
        ({"name": "Nothing to assess"}, "files"),
        ([], "JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_a_problem_that_names_the_cause(org, api, body, words):
    reply = api(org.owner).put(URL, body)
    assert (reply.status_code, reply["Content-Type"], reply.json()["status"]) == (400, "application/problem+json", 400)
    assert words in reply.json()["detail"]
    assert SECRET not in reply.text
    assert not Deployment.objects.exists()


@pytest.mark.parametrize(
    "body", ["{", "[" * 100_000, '{"files": {"\\ud800": "\\u0000"}}'], ids=["cut", "deep", "unstorable"]
)
def test_a_malformed_body_is_no_server_error(org, api, body):
    assert api(org.owner).put(URL, body, content_type="application/json").status_code == 400


def test_a_token_is_needed_and_expires(org, api):
    client = api(org.owner)
    assert Client().get("/api/v1/deployments/")["WWW-Authenticate"] == "Bearer"
    with time_machine.travel(timezone.now() + timedelta(days=91)):
        assert client.get("/api/v1/deployments/").status_code == 401


def test_a_session_is_no_token(org, as_user):
    assert as_user(org.admin).get("/api/v1/deployments/").status_code == 401


def test_the_list_is_paged_and_filtered(org, api, register):
    for slug, tier in (("a", "low"), ("b", "high"), ("c", "low")):
        register(slug=slug, tier=tier)
    client = api(org.procurement)
    first = client.get("/api/v1/deployments/?page_size=1&verdict=meets").json()
    second = client.get(first["next"]).json()
    assert ([one["slug"] for one in first["results"] + second["results"]], second["next"]) == (["a", "c"], None)
    assert client.get("/api/v1/deployments/?tier=extreme").status_code == 400
    assert client.get("/api/v1/deployments/?cursor=cD14").status_code == 404


def test_a_shared_file_alone_is_stored_or_refused_and_never_dropped(org, api):
    client, text = api(org.owner), '{"mcpServers": {"a": {"command": "a-mcp"}}}'
    assert ".mcp.json, line 1" in client.put(URL, {"files": {".mcp.json": text[:-2]}}).json()["detail"]
    client.put(URL, {"files": {".mcp.json": text}})
    reply = client.put(URL, {"boundary": {"static_checks": []}}).json()
    assert (reply["agent"], [server["name"] for server in reply["boundary"]["tool_servers"]]) == ("other", ["a"])


def test_an_environment_is_one_in_any_letter_case(org, api, as_user, register):
    for number, environment in enumerate(["CI", "ci", "c_"]):
        register(slug=f"d{number}", environment=environment)
    client = api(org.owner)
    for name, count in (("cI", 2), ("C_", 1)):
        assert len(client.get("/api/v1/deployments/", {"environment": name}).json()["results"]) == count
        [row] = client.get("/api/v1/heatmaps/categories/", {"environment": name}).json()["rows"]
        assert row["cells"]["isolation"]["total"] == count
    for query in ("", "?environment=Ci"):
        page = as_user(org.owner).get(f"/deployments/{query}").text.lower()
        choices = page.partition('<select name="environment"')[2].partition("</select>")[0]
        assert choices.count('<option value="ci"') == 1


def test_an_external_id_names_one_deployment_in_a_team(org, api, register):
    register(slug="first", external_id="CMDB-1")
    register(team=org.other_team, external_id="CMDB-2")
    client = api(org.owner)
    refused = client.put(URL, {"files": FILES, "external_id": " CMDB-1"})
    assert (refused.status_code, "deployment first" in refused.json()["detail"]) == (409, True)
    assert [client.put(URL, {"files": FILES, "external_id": "CMDB-2"}).status_code for _ in range(2)] == [201, 200]
