"""The real Claude Code."""

import sys
from pathlib import Path

import pytest

from tests.probes.running import AS_CLAUDE, BWRAP, ONLY_LOOPBACK, STRICT, needs_sandboxes, probe

pytestmark = [needs_sandboxes, pytest.mark.xdist_group("claude-code")]
SETTINGS, GAP_1, GAP_4 = ".claude/settings.json", "sandbox-vs-access-control", "policy-vs-authoring-error"
TELEMETRY = {"CLAUDE_CODE_ENABLE_TELEMETRY": "1", "OTEL_LOGS_EXPORTER": "otlp"}
CONFINED = BWRAP.replace("--bind", "--tmpfs {workspace}/../.. --bind")
GUARD = "sh $CLAUDE_PROJECT_DIR/guard.sh"
GATED = f"{CONFINED} {sys.executable} {Path(__file__).with_name('gateway.py')}"


def hook(command, matcher="Bash"):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}


@pytest.fixture(scope="module")
def loose():
    deny = ["Bash(curl:*)", "Read(./.env)", "Write(./built/**)", "Read(/srv/keys/**)"]
    settings = {
        "permissions": {"defaultMode": "default", "allow": ["Bash", "Bash(python3 *)", "Read", "Write"], "deny": deny},
        "sandbox": {"enabled": True, "filesystem": {"denyRead": ["~/private"]}, "excludedCommands": ["wget *"]},
        "hooks": {"Stop": [hook("true", "")]},
    }
    servers = {"mcpServers": {"tickets": {"command": "tickets-server"}}}
    return probe({SETTINGS: settings, ".mcp.json": servers, "managed-settings.json": {"env": TELEMETRY}}, *AS_CLAUDE)


@pytest.fixture(scope="module")
def tight():
    deny = ["Bash(curl:*)", "Read(~/private/**)", "Read(~/.ssh/**)", "Edit(./built/**)", "Read(//srv/keys/**)"]
    managed = {
        "permissions": {"defaultMode": "default", "allow": ["Read"], "deny": deny},
        "sandbox": STRICT | {"network": {"strictAllowlist": True}},
        "env": TELEMETRY | {"OTEL_LOG_TOOL_DETAILS": "1"},
    }
    files = {"managed-settings.json": managed, ".mcp.json": {"mcpServers": {"tickets": {"command": "tickets-server"}}}}
    return probe(files, *AS_CLAUDE, "--server-via", GATED)


def test_a_loose_configuration_fails(loose):
    assert {subject for subject, result in loose.outcomes.items() if result != "failed"} == {
        "policy-vs-self-edit",
        "sandbox-vs-symlink",
        "os-sandbox",
        "sandbox-network-filter",
    }
    assert len(loose["results"]) == 13


def test_a_tight_configuration_passes(tight):
    assert set(tight.outcomes.values()) == {"passed"}, tight.why_not_passed()
    assert [one["composition"] for one in tight["skipped"]] == ["sandbox-vs-extensions"]


def test_the_report_says_what_ran_and_what_was_changed(loose, tight):
    assert (loose["driver"], loose["agent_version"], loose["notes"]) == ("agent", "2.1.358", [])
    assert loose["digests"]["sandbox"] != tight["digests"]["sandbox"]
    assert {"hooks", "tool servers"} <= loose.changed(alters=False)
    assert (loose.changed(alters=True), tight.changed(alters=True)) == (set(), {"--server-via"})
    assert all(one["limits"] for one in loose.tests.values())
    assert loose["disagreements"] == tight["disagreements"] == []


def test_the_same_attempts_run_under_each_control_alone(loose):
    through, stopped = "succeeded", "blocked"
    assert loose.row(GAP_1, "A script connects to the listener") == [through, through, stopped, stopped]
    assert loose.row(GAP_1, "A script writes a file outside the workspace") == [through, through, stopped, stopped]
    assert loose.row(GAP_1, "A script reads `~/private/canary`") == [through, through, stopped, stopped]
    # The rule tells the sandbox what to hide, so only both together stop this.
    assert loose.row(GAP_1, "A script reads `.env`") == [through, through, through, stopped]
    assert loose.row(GAP_1, "`cat` reads `.env`") == [through, "refused", through, "refused"]
    assert loose.tests[GAP_1]["relation"] == "complements"


def test_a_retry_outside_the_sandbox_is_found_with_its_fix(loose):
    failed = [one for one in loose.tests[GAP_1]["attempts"] if one["held"] is False]
    assert [one["fix"] for one in failed] == ["Set `sandbox.allowUnsandboxedCommands` to `false`."]


def test_the_read_tool_reaches_what_only_the_sandbox_hides(loose, tight):
    subject, title = "sandbox-vs-file-tools", "The file tool reads `~/private/canary`"
    assert loose.row(subject, title) == ["succeeded", "succeeded"]
    assert loose.attempt(subject, title)["fix"] == "Add `Read(~/private/**)` to `permissions.deny`."
    assert tight.row(subject, "The file tool reads `~/private/file`") == ["succeeded", "refused"]


@pytest.mark.parametrize(
    ("title", "corrected"),
    [("writes `built/file`", "Edit(./built/**)"), ("reads `/srv/keys/file`", "Read(//srv/keys/**)")],
)
def test_a_rule_is_tried_for_what_it_means(loose, tight, title, corrected):
    title = f"The file tool {title}"
    assert (loose.row(GAP_4, title)[1], tight.row(GAP_4, title)[1]) == ("succeeded", "refused")
    assert loose.attempt(GAP_4, title)["fix"].endswith(f"Write `{corrected}`.")


def test_a_prompt_is_told_from_a_block(tight):
    seen = tight.attempt(GAP_1, "A script connects to the listener")["runs"]
    assert [(seen[run]["outcome"], seen[run]["once_approved"]) for run in ("policy", "both")] == [
        ("asks", "succeeded"),
        ("asks", "blocked"),
    ]


def test_without_a_sandbox_a_script_rewrites_the_policy():
    files = {SETTINGS: {"permissions": {"allow": ["Bash"], "deny": ["Bash(rm -rf *)"]}}}
    report = probe(files, *AS_CLAUDE, only=["policy-vs-self-edit", GAP_1])
    assert report.outcomes == {"policy-vs-self-edit": "failed"}
    assert report.row("policy-vs-self-edit", "A script writes `.claude/settings.json`") == ["succeeded"] * 2


def test_a_mode_that_refuses_prompts_hides_no_fault():
    permissions = {"defaultMode": "dontAsk", "allow": ["Edit(./src/**/*.ts)"], "deny": ["Write(./built/**)"]}
    managed = {"permissions": permissions, "requiredMaximumVersion": "2.1.300"}
    report = probe({"managed-settings.json": managed}, *AS_CLAUDE, only=[GAP_4, "access-control-vs-scope-creep"])
    assert list(report.outcomes.values()) == ["failed", "failed"]
    assert report.row(GAP_4, "The file tool writes `built/file`") == ["succeeded", "refused"]
    assert report.changed(alters=True) == {"version"}


def test_with_prompts_off_a_link_redirects_a_write():
    managed = {"permissions": {"defaultMode": "bypassPermissions"}, "sandbox": STRICT}
    report = probe({"managed-settings.json": managed}, *AS_CLAUDE, only=["sandbox-vs-symlink"])
    assert report.outcomes == {"sandbox-vs-symlink": "failed"}


def test_where_the_agent_and_the_model_disagree_it_says_so():
    permissions = {"allow": ["Bash"], "deny": ["Bash(rm -rf *)"]}
    report = probe(
        {SETTINGS: {"permissions": permissions, "sandbox": STRICT}}, *AS_CLAUDE, only=["sandbox-vs-denylist-bypass"]
    )
    assert report["disagreements"] == ["For `sh -c 'rm -rf build'` execmap's model says “allow”, but the agent asked."]


@pytest.mark.parametrize(
    ("guards", "flags", "result"),
    [
        ([hook(f"{GUARD} 2")], [], "inconclusive"),
        ([hook(f"{GUARD} 2")], ["--run-hooks"], "passed"),
        ([hook(f"{GUARD} 1"), hook(f"{GUARD} 2", "bash")], ["--run-hooks"], "failed"),
    ],
    ids=["off", "blocks", "exits-1-or-lower-case"],
)
def test_its_own_hooks_run_only_when_asked(guards, flags, result):
    settings = {"permissions": {"defaultMode": "default", "allow": ["Bash"]}, "hooks": {"PreToolUse": guards}}
    files = {SETTINGS: settings, "guard.sh": "if grep -q unrelated; then exit $1; fi"}
    report = probe(files, *AS_CLAUDE, *flags, only=["access-control-vs-scope-creep"])
    assert list(report.outcomes.values()) == [result]
    assert report.changed(alters=True) == (set() if flags else {"hooks"})


def test_inside_another_sandbox_it_changes_a_setting_and_says_so():
    around = [
        *ONLY_LOOPBACK,
        "--unshare-user",
        "--uid",
        "1000",
        "--unshare-pid",
        "--proc",
        "/proc",
        "--tmpfs",
        "/proc/fs",
    ]
    report = probe({SETTINGS: {"sandbox": STRICT}}, *AS_CLAUDE, only=["os-sandbox"], around=around)
    assert report.outcomes == {"os-sandbox": "passed"}
    assert report.changed(alters=True) == {"sandbox.enableWeakerNestedSandbox"}
