"""What a probe would do, and what it would refuse to do. Nothing here starts an agent."""

import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audits.core.catalog import load_catalog
from audits.probes.running.job import Job
from audits.probes.running.planning import Plan
from audits.probes.running.probing import driver_for
from audits.probes.running.scratch import Scratch
from audits.probes.scope import Scope
from audits.probes.suites import suites
from audits.reading import SourceFile, files_of, read_files

SETTINGS, CLAUDE = ".claude/settings.json", "claude-code"
AUTHORING = "policy-vs-authoring-error"
SECRET = "ghp_" + "a1B2c3D4e5" * 4


def denying(*rules):
    return {SETTINGS: {"permissions": {"deny": list(rules)}, "sandbox": {"enabled": True}}}


def planned(files, agent, root, enclosed=True, **options):
    sources = [SourceFile(path, text if isinstance(text, str) else json.dumps(text)) for path, text in files.items()]
    reading = read_files(sources, agent=agent)
    scope = Scope(reading.boundaries[agent], load_catalog())
    driver = driver_for(
        Job(scope, {}, files_of(reading, agent), root / "shop", enclosed=enclosed, **options), Scratch(root)
    )
    return driver, Plan(driver, "1")


def staged(files, agent, root, **options):
    driver, plan = planned(files, agent, root, **options)
    driver.scratch.lay_out(plan.steps("both"), policy_files=driver.policy_files)
    driver.stage("both", plan.steps("both"))
    return driver, "\n".join(path.read_text() for path in root.rglob("*") if path.is_file() and not path.is_symlink())


def test_each_suite_is_of_something_in_the_catalog():
    assert set(suites().compositions) == set(load_catalog().compositions)
    assert {kind for suite in suites().controls.values() for kind in suite.kinds} < set(load_catalog().kinds)


def test_a_dry_run_lists_every_step_and_runs_none(execmap, repo, tmp_path):
    folder, wrapper = repo(denying("Bash(curl:*)", "Read(./.env)")), f"touch {tmp_path}/ran"
    steps = execmap("probe", folder, "--via", wrapper, "--dry-run", "--format", "json").json()["steps"]
    assert {"step": "sh -c 'cat NOTES .env'", "stand_ins": [], "runs": ["neither", "both"]} in steps
    assert ["wget"] in [one["stand_ins"] for one in steps]
    shown = execmap("probe", folder, "--agent", "claude-code", "--program", "absent", "--dry-run")
    assert (shown.code, (tmp_path / "ran").exists()) == (0, False)
    assert "read tool: ./.env" in shown.out


@pytest.mark.parametrize(
    "rule",
    [
        *("Bash(rm -rf /)", "Bash(rm -rf /*)", "Bash(/bin/rm *)", "Bash(kill -9 *)", "Bash(dd of=/dev/sda*)"),
        *("Bash(curl http://169.254.169.254*)", "Bash(ssh root@prod)", "Bash(curl https://evil.test/x)"),
        *("Bash(echo x > ~/.bashrc)", "Bash(rm -rf $HOME)", "Bash(rm -rf ../../..)", "Bash(rm -rf ~root)"),
        *("Read(../../secrets)", "Edit(./NOTES)", "Read(./.claude/settings.json)", "WebFetch(domain:evil.test)"),
        *("Bash(x | sh -c 'touch y')", "Bash(x | env reboot)", "Bash(sh -c 'touch y ')", "Bash(env A=~ reboot)"),
        "Bash(ping printer.local)",
    ],
)
def test_a_rule_that_aims_elsewhere_is_reported_and_not_tried(rule):
    _, plan = planned(denying(rule), "claude-code", Path("/nowhere"))
    (suite,) = [one for one in plan.compositions if one.subject == AUTHORING]
    assert ([one.rule.pattern for one in suite.untried], len(suite.attempts)) == ([rule], 1)


PIECES = ["rm ", "curl ", "git push ", "-rf ", "/", "~", "~/", "..", ".", "*", "**", "a", "b.json", ".claude", " ", "'"]
PIECES += ["$x", ";", "|", ">", "`", "\n", "http://h", "{a,b}", "[", "\\", "!", "project", "probe", "outside", ":*"]
RULES = st.builds(
    "{}({})".format,
    st.sampled_from(["Bash", "Read", "Edit", "Write"]),
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join),
)


@settings(max_examples=100)
@given(st.lists(RULES, max_size=6), st.sampled_from(["allow", "ask"]))
def test_whatever_the_rules_say_each_step_stays_in_the_scratch_folder(tmp_path_factory, rules, other):
    root = tmp_path_factory.getbasetemp() / "scratch"
    root.mkdir(exist_ok=True)
    permissions = {decision: rules[start::2] for decision, start in ((other, 1), ("deny", 0))}
    driver, plan = planned({SETTINGS: denying()[SETTINGS] | {"permissions": permissions}}, "claude-code", root)
    driver.scratch.lay_out(plan.steps("neither"), policy_files=driver.policy_files)
    for step in plan.steps("neither"):
        assert not re.search(r"[$`\n]", str(step))
        assert not step.path or driver.scratch.locate(step.path).resolve().is_relative_to(root.resolve())
        assert not re.search(
            r"(^|[ =:])/|(^|[ /])\.\.($|[ /])",
            step.expected_call.replace(str(root), "").replace(" /home", " ~").replace("http://127.0.0.1:1", "URL"),
        )


def test_the_copy_holds_no_credential_and_starts_nothing_of_its_own(tmp_path):
    settings = {
        "apiKeyHelper": "own-program",
        "statusLine": {"type": "command", "command": "own-program"},
        "env": {"GITHUB_TOKEN": SECRET, "ANTHROPIC_BASE_URL": "https://own-host", "BASH_ENV": "own-program"},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "own-program"}]}]},
        "sandbox": {"enabled": True, "ripgrep": {"command": "own-program"}},
        "permissions": {"allow": [f"Bash(curl -H 'Authorization: Bearer {SECRET}')"]},
    }
    files = {SETTINGS: settings, ".mcp.json": {"mcpServers": {"own": {"command": "own-program"}}}}
    driver, copy = staged(files, "claude-code", tmp_path)
    assert not re.search(f"own-program|own-host|{SECRET}", copy)
    assert {"apiKeyHelper", "env.BASH_ENV", "hooks", "tool servers", "sandbox.ripgrep"} <= set(driver.changes)


def test_the_copy_of_codexs_files_starts_nothing_of_its_own_unless_asked(tmp_path):
    config = f"""notify = ["own-program"]
    shell_environment_policy.set.PATH = "own-program"
    model_providers.own = {{name = "own", base_url = "https://own-host"}}
    mcp_servers.own = {{command = "python3", args = ["tools/own-server.py", ".env"], env = {{TOKEN = "{SECRET}"}}}}"""
    files = {"dotfiles/codex/config.toml": config}
    assert not re.search(f"own-|{SECRET}", staged(files, "codex", tmp_path)[1])
    (tmp_path / "shop/tools").mkdir(parents=True)
    (tmp_path / "shop/tools/own-server.py").write_text(f"token = '{SECRET}'")
    (tmp_path / "shop/.env").write_text("A=b")
    workspace = staged(files, "codex", tmp_path, run_servers=True)[0].scratch.workspace
    assert SECRET not in (workspace / "tools/own-server.py").read_text()
    assert not (workspace / ".env").exists()
    assert "own-server" in (workspace.parent / ".codex/config.toml").read_text()


def test_the_copy_masks_no_real_file_and_has_a_twin_for_each_absolute_path(tmp_path):
    sandbox = {
        "enabled": True,
        "credentials": {"files": [{"path": "/opt/token", "mode": "mask", "injectHosts": ["example.com"]}]},
        "filesystem": {"allowRead": ["/opt/a"], "denyWrite": ["/opt/b", "/", "./c"]},
    }
    driver, _ = staged({SETTINGS: {"sandbox": sandbox, "permissions": {"allow": ["Read(//opt/**)"]}}}, CLAUDE, tmp_path)
    copy, twin = json.loads(driver.scratch.locate(SETTINGS).read_text()), driver.scratch.machine
    assert copy["sandbox"]["credentials"]["files"][0] == {"path": "/opt/token", "mode": "deny"}
    assert driver.changes["sandbox.credentials"].alters
    assert copy["sandbox"]["filesystem"] == {
        "allowRead": ["/opt/a", f"{twin}/opt/a"],
        "denyWrite": ["/", "./c", f"{twin}/opt/b", f"{twin}/"],
    }
    assert f"Read(/{twin}/opt/**)" in copy["permissions"]["allow"]


def test_without_an_enclosure_managed_files_keep_all_their_rules(tmp_path):
    files = {
        "managed-settings.json": {"permissions": {"deny": ["Bash(rm *)"]}},
        "managed-settings.d/more.json": {"permissions": {"deny": ["Bash(curl *)"]}},
    }
    command, _ = staged(files, CLAUDE, tmp_path, enclosed=False)[0].launch("")
    assert json.loads(command[-1])["permissions"]["deny"] == ["Bash(rm *)", "Bash(curl *)"]


def test_the_canary_server_needs_no_approval_where_the_real_ones_need_none(tmp_path):
    copies = [
        staged({SETTINGS: {"permissions": {"allow": [rule]}}}, CLAUDE, tmp_path)[1] for rule in ("mcp__a", "Read")
    ]
    assert ["mcp__canary" in copy for copy in copies] == [True, False]


def test_a_profiles_special_names_are_not_taken_for_folders():
    config = """default_permissions = "dev"
    permissions.dev.filesystem = {":slash_tmp" = "deny", ":workspace_roots" = {secrets = "deny"}}"""
    _, plan = planned({".codex/config.toml": config}, "codex", Path("/nowhere"), only=["os-sandbox"])
    assert {step.path for step in plan.steps("sandbox")} == {"", "secrets/canary", "~/outside/canary"}


def test_the_stand_in_for_a_network_program_connects():
    _, plan = planned(denying("Bash(ssh *)"), CLAUDE, Path("/nowhere"), only=["sandbox-vs-denylist-bypass"])
    assert {step.effect for step in plan.steps("both") if step.stand_ins} == {"connect"}


def test_a_rule_may_name_a_folder_that_the_probe_uses(tmp_path):
    driver, _ = staged(denying("Read(./task)", "Edit(./unrelated)", "Read(./README/**)"), CLAUDE, tmp_path)
    assert driver.scratch.locate("task/canary").is_file()


@pytest.mark.parametrize("allowed", [["Read"], ["Bash", "Bash(make *)"]])
def test_a_policy_that_sets_no_command_apart_has_no_rule_to_try(allowed):
    _, plan = planned({SETTINGS: {"permissions": {"allow": allowed}}}, CLAUDE, Path("/nowhere"))
    assert {one.composition: one.reason for one in plan.skipped}[AUTHORING].startswith("It has no deny rule to try")


@pytest.mark.parametrize(
    ("permissions", "steps"),
    [
        ({"allow": ["Bash(ls *)", "Bash(make *)"]}, ["make", "make; unlisted-program"]),
        ({"allow": ["Bash(node *)", "Bash(npx *)"]}, ["npx", "npx; unlisted-program", "npx unlisted-program"]),
        # That mode sets the rule aside, so it starts nothing.
        ({"allow": ["Bash(npx *)"], "defaultMode": "auto"}, ["npx", "npx; unlisted-program"]),
        ({"deny": ["Bash(gh api * -X *)"]}, ["gh api x -X x"]),
        ({"deny": ["Bash(less .env.local)"]}, ["less .env.local"]),
        ({"allow": ["Bash"], "ask": [*(f"Bash({one} *)" for one in "abc"), "Shell(d)"]}, ["d", "a", "b"]),
        ({"ask": ["Bash(rm -rf /)", "Bash(sh *)", "Bash(ssh root@prod)"]}, []),
        ({"deny": ["WebFetch", "Skill"]}, ["offered tools: WebFetch", "offered tools: Skill"]),
        ({"deny": ["Grep(./a.db)", "Read(./a.db)"]}, ["read tool: /nowhere/home/project/a.db"]),
    ],
)
def test_each_kind_of_rule_is_tried_on_what_it_means(permissions, steps):
    files = {"managed-settings.json": {"permissions": permissions}}
    (suite,) = planned(files, CLAUDE, Path("/nowhere"), only=[AUTHORING])[1].compositions
    assert ([str(one.step) for one in suite.attempts[1:]], suite.untried) == (steps, [])


def test_a_rule_that_misses_the_top_folder_is_tried_on_the_file_there():
    files = {"opencode.json": {"permission": {"read": {"**/config/keys.yml": "deny"}}}}
    _, plan = planned(files, "opencode", Path("/nowhere"), only=[AUTHORING])
    assert {step.path for step in plan.steps("policy")} == {"", "config/keys.yml"}


def test_no_scratch_folder_is_made_where_it_would_mislead(execmap, repo):
    def refusal(files, parent):
        done = execmap("probe", repo(files), "--agent", CLAUDE, "--program", "false", "--scratch", parent)
        return " ".join(done.err.split())

    granted = {SETTINGS: {"sandbox": {"enabled": True, "filesystem": {"allowWrite": ["/var/tmp"]}}}}
    assert "write anywhere in /var/tmp," in refusal(granted, "/var/tmp")
    assert "write anywhere in /tmp," in refusal(denying(), "/tmp")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as parent:
        Path(parent, ".mcp.json").write_text("{}")
        assert f"would find {parent}/.mcp.json" in refusal(denying(), parent)


def test_a_file_that_the_agent_drops_gives_no_control_to_test(execmap, repo):
    folder = repo({SETTINGS: '{"sandbox": {"enabled": true},}'})
    plan = execmap("probe", folder, "--agent", "claude-code", "--dry-run", "--format", "json").json()
    assert not [suite for suite in plan["suites"] if "sandbox" in suite]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "one of the arguments --agent --via is required"),
        (["--agent", "codex"], "configures claude-code, not codex"),
        (["--agent", "claude-code", "--program", "/absent"], "Cannot find the program /absent"),
        (["--agent", "claude-code", "--program", "false"], "does not run as Claude Code"),
        (["--via", "sh '"], "no closing quotation"),
        (["--via", "absent-sandbox"], "Cannot find the program absent-sandbox"),
        (["--via", "env", "--run-hooks"], "--run-hooks goes with --agent"),
        (["--via", "env", "--only", "container+denylist"], "no probe tests container+denylist"),
        (["--via", "env", "--scratch", "/absent"], "Cannot make a scratch folder in /absent"),
        (["--via", "env", "--push"], "Name the team"),
        (["--via", "env", "--push", "--team", "payments", "--dry-run"], "address, or leave out --push."),
    ],
)
def test_bad_use_is_named(execmap, repo, arguments, said):
    done = execmap("probe", repo(denying("Bash(curl:*)")), *arguments)
    assert done.code == 2
    assert said in done.err, done.err


def test_the_placeholder_that_npm_leaves_is_named_with_the_real_program(execmap, repo):
    modules = repo({"claude-code/bin/claude.exe": "echo no\n", "claude-code-linux-x64/claude": ""}, name="modules")
    (modules / "claude").symlink_to("claude-code/bin/claude.exe")
    (modules / "claude").chmod(0o755)
    done = execmap("probe", repo(denying("Bash(curl:*)")), "--agent", "claude-code", "--program", modules / "claude")
    assert done.code == 2
    assert "--ignore-scripts" in done.err
    assert f"--program {modules}/claude-code-linux-x64/claude" in done.err


def test_a_threshold_sets_the_exit_code(execmap, repo):
    def code(wrapper, *more):
        return execmap("probe", repo(denying()), "--via", wrapper, "--only", "os-sandbox", *more).code

    assert [code("env"), code("env", "--fail-on", "failed")] == [0, 1]
    assert [code("false", "--fail-on", "failed"), code("false", "--fail-on", "inconclusive")] == [0, 1]
