import json

import pytest

from tests.cli.samples import BROKEN, CODEX, LEAKY_SANDBOX, SETTINGS, WITH_SECRET


@pytest.fixture
def sarif(execmap):
    return lambda path, *options: execmap("scan", path, "--format", "sarif", *options).json()["runs"][0]


def uris(run):
    return {result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in run["results"]}


def fingerprints(run):
    return [result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]]


def test_a_line_that_a_job_reads_too_is_reported_once(execmap, sarif, repo):
    steps = [{"uses": "actions/checkout@v4"}, {"uses": "anthropics/claude-code-action@v1"}]
    workflow = {"on": "push", "jobs": {"help": {"runs-on": "ubuntu-latest", "steps": steps}}}
    settings = {"permissions": {"deny": ["Write(infra/**)"]}}
    path = repo({SETTINGS: json.dumps(settings), ".github/workflows/help.yml": json.dumps(workflow)})
    [result] = [one for one in sarif(path)["results"] if one["ruleId"] == "rule-never-matches"]
    assert "help.yml#help" in result["message"]["text"]
    text = execmap("scan", path).out
    assert (text.count("cannot match"), text.count("reported above")) == (1, 1)


def test_every_result_has_a_rule_a_place_and_its_own_fingerprint(sarif, repo):
    run = sarif(repo(LEAKY_SANDBOX | CODEX | WITH_SECRET), "--tier", "critical")
    rules = run["tool"]["driver"]["rules"]
    assert [rules[result["ruleIndex"]]["id"] for result in run["results"]] == [one["ruleId"] for one in run["results"]]
    assert "baseline-gap" in [rule["id"] for rule in rules]
    assert {result["level"] for result in run["results"]} == {"error", "warning", "note"}
    assert uris(run) == {SETTINGS, ".codex/config.toml", ".mcp.json"}
    assert len(set(fingerprints(run))) == len(run["results"])


def test_fingerprints_outlive_moved_lines(sarif, repo):
    before = fingerprints(sarif(repo(LEAKY_SANDBOX)))
    assert before
    assert fingerprints(sarif(repo({SETTINGS: "\n" + json.dumps(LEAKY_SANDBOX[SETTINGS])}))) == before


@pytest.mark.parametrize("scanned", ["", "my app", "my app/.claude", f"my app/{SETTINGS}"])
def test_places_start_at_the_top_of_the_repository(sarif, repo, scanned):
    folder = repo({".git/HEAD": "", f"my app/{SETTINGS}": LEAKY_SANDBOX[SETTINGS]})
    assert uris(sarif(folder / scanned)) == {f"my%20app/{SETTINGS}"}


def test_unreadable_file_marks_the_run_as_failed(sarif, repo):
    [invocation] = sarif(repo(LEAKY_SANDBOX | BROKEN))["invocations"]
    assert not invocation["executionSuccessful"]
    assert ".mcp.json" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_name_in_a_file_does_not_become_a_link(sarif, repo):
    run = sarif(repo({".mcp.json": {"mcpServers": {"[docs](1)": {"command": "npx", "args": ["-y", "some-server"]}}}}))
    assert r"\[docs\](1)" in run["results"][0]["message"]["text"]


def test_an_id_is_the_same_without_a_graver_result_beside_it(sarif, repo):
    run = sarif(repo({SETTINGS: {}, ".mcp.json": {"mcpServers": {"b": {"command": "npx b"}}, "a": {"command": "a"}}}))
    assert {one["ruleId"] for one in run["results"]} == {"key-misplaced/low", "tool-server-unpinned"}


def test_each_result_has_a_rule_of_its_own_severity(sarif, repo):
    misplaced = {SETTINGS: {"deny": ["Bash(curl:*)"]}, ".mcp.json": {"mcpServers": {}, "a": {"command": "a"}}}
    run = sarif(repo(misplaced))
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    shown = {
        one["ruleId"]: (one["properties"]["severity"], rules[one["ruleId"]]["properties"]["security-severity"])
        for one in run["results"]
        if one["properties"]["rule"] == "key-misplaced"
    }
    assert shown == {"key-misplaced": ("high", "8.0"), "key-misplaced/low": ("low", "2.0")}
    assert all(one["level"] == rules[one["ruleId"]]["defaultConfiguration"]["level"] for one in run["results"])
