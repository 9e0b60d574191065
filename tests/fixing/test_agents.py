import json
import tomllib

import pytest

from audits.agents.policy import decide
from audits.core.catalog import load_catalog
from audits.core.fixes.toolchains import Project, project_of, toolchains
from audits.fixing import FixTarget, changes_for, plan_fixes, propose_managed_files
from audits.fixing.states import State
from audits.reading import SourceFile
from tests.fixing.planning import fixed, targets_in

CLAUDE = ".claude/settings.json"
TOKEN = "ghp_" + "a1B2c3D4" * 4 + "e5F6"
NODE = Project(frozenset(["package.json"]), ("packages.example.com",))
OPEN = {
    "claude-code": {CLAUDE: {"permissions": {"allow": ["Bash"]}}},
    "codex": {".codex/config.toml": 'sandbox_mode = "danger-full-access"\n'},
    "gemini-cli": {".gemini/settings.json": {"tools": {"allowed": ["run_shell_command(npm)"]}}},
    "copilot": {".vscode/settings.json": {"chat.tools.terminal.autoApprove": {"npm": True}}},
    "cursor": {".cursor/cli.json": {"permissions": {"allow": ["Shell(npm)"]}}},
    "opencode": {"opencode.json": {"permission": {"bash": {"rm *": "deny", "*": "allow"}}}},
}


@pytest.mark.parametrize("agent", OPEN)
def test_tests_still_run_and_other_code_is_held(agent):
    result = fixed(OPEN[agent], project=NODE)
    state = State(targets_in(result.texts, "high")[0])
    assert [decide(state.boundary, command).decision for command in ("npm test", "npm ci")] == ["allow", "allow"]
    other = decide(state.boundary, "npm exec anything")
    assert other.decision != "allow" or other.contained
    assert not result.left & {"allow-runs-anything", "approvals-off", "rule-shadowed"}
    assert all(change.effects for change in result.plan.changes)


def test_a_key_that_a_project_cannot_set_is_offered_for_the_users_file():
    result = fixed(OPEN["claude-code"], project=NODE)
    assert {"isolation", "access-control"} <= result.closed
    assert result.json(CLAUDE)["sandbox"]["network"] == {"allowedDomains": ["packages.example.com"]}
    assert result.json(CLAUDE)["sandbox"]["filesystem"] == {"allowWrite": ["~/.npm"]}
    (step,) = [step for step in result.plan.steps if step.edits]
    assert (step.who, step.edits[0].file) == ("engineer", "~/.claude/settings.json")
    assert "egress" in {finding.subject for _, finding in step.findings}


def test_an_inherited_file_is_never_edited():
    text = json.dumps({"sandbox": {"enabled": True, "failIfUnavailable": False}})
    files = [SourceFile(CLAUDE, "{}"), SourceFile("managed-settings.json", text, "managed", "organization")]
    plan = plan_fixes([FixTarget(files, "claude-code", None)])
    assert {edit.file for edit in plan.edits} <= {CLAUDE}
    assert any(step.who == "administrator" and "failIfUnavailable` to true" in step.what for step in plan.steps)


def test_a_dead_allow_rule_is_removed_and_a_dead_deny_rule_corrected():
    rules = {"allow": ["Bash(head :*)"], "deny": ["Bash(chown :*)"], "defaultMode": "default"}
    assert fixed({CLAUDE: {"permissions": rules}}, None).json(CLAUDE)["permissions"] == rules | {
        "allow": [],
        "deny": ["Bash(chown *)"],
    }


def test_a_broken_file_is_not_mended_into_more_allowed():
    mended = '{"permissions": {"deny": ["WebSearch"]}}'
    assert fixed({CLAUDE: mended[:-1] + ",}"}, None).texts[CLAUDE] == mended
    assert not fixed({CLAUDE: '{"permissions": {"allow": ["Bash(make deploy)"]},}'}, None).plan.changes


def test_the_last_prefix_stays_since_it_refuses_the_rest():
    path = ".gemini/settings.json"
    result = fixed({path: {"tools": {"allowed": ["run_shell_command(perl)"]}}}, None)
    assert result.json(path)["tools"]["allowed"] == ["run_shell_command(perl --version)"]


def test_one_findings_changes_stand_alone():
    plan = fixed({CLAUDE: {"permissions": {"allow": ["Bash(perl:*)", "Bash(head :*)"]}}}, None).plan
    (key,) = [finding.key for _, finding in plan.before if finding.rule == "rule-never-matches"]
    assert [edit.path[-1] for change in changes_for(plan, 0, key) for edit in change.edits] == ["Bash(head :*)"]


def _server(key="mcpServers", **entry):
    return {key: {"hub": entry or {"command": "hub", "env": {"HUB_TOKEN": TOKEN}}}}


@pytest.mark.parametrize(
    ("path", "content", "reference"),
    [
        (
            ".mcp.json",
            _server(type="http", url="https://a.example", headers={"Authorization": f"Bearer {TOKEN}"}),
            "Bearer ${HUB_TOKEN}",
        ),
        (".gemini/settings.json", _server(), '"${HUB_TOKEN}"'),
        (".cursor/mcp.json", _server(), '"${env:HUB_TOKEN}"'),
        (".vscode/mcp.json", _server("servers"), '"${env:HUB_TOKEN}"'),
        ("opencode.json", _server("mcp", type="local", command=["hub", "--token", TOKEN]), '"{env:HUB_TOKEN_2}"'),
        (
            ".codex/config.toml",
            f'[mcp_servers.hub]\ncommand = "hub"\nenv.HUB_TOKEN = "{TOKEN}"\n',
            'env_vars = ["HUB_TOKEN"]',
        ),
        (
            ".devcontainer/devcontainer.json",
            {"image": "x", "containerEnv": {"HUB_TOKEN": TOKEN}},
            '"${localEnv:HUB_TOKEN}"',
        ),
        (
            CLAUDE,
            {"permissions": {"allow": ["Bash(ls)", f"Bash(hub --token {TOKEN})"]}, "env": {"A_TOKEN": TOKEN}},
            '"Bash(ls)"',
        ),
    ],
)
def test_a_secret_becomes_a_reference(path, content, reference):
    result = fixed({path: content}, None)
    assert reference in result.texts[path]
    assert TOKEN not in result.texts[path] + repr(result.plan)
    assert any(step.what.startswith("Rotate") for step in result.plan.steps)


def test_a_secret_in_a_list_of_a_compose_file_becomes_a_reference_and_a_stock_password_stays():
    variables = f"      - POSTGRES_PASSWORD=postgres\n      - HUB_TOKEN={TOKEN} # ours\n"
    compose = f"services:\n  app:\n    image: x\n    environment:\n{variables}"
    container = {"dockerComposeFile": "../compose.yaml", "service": "app"}
    result = fixed({".devcontainer/devcontainer.json": container, "compose.yaml": compose}, None)
    assert result.texts["compose.yaml"] == compose.replace(f"HUB_TOKEN={TOKEN}", '"HUB_TOKEN=${HUB_TOKEN}"')


@pytest.mark.parametrize("beside", [{}, {".devcontainer/devcontainer.json": {"image": "x"}}])
def test_a_sandbox_is_not_required_where_a_container_may_keep_it_from_starting(beside):
    result = fixed({CLAUDE: {"sandbox": {"enabled": True}}} | beside, None)
    assert ("failIfUnavailable" in result.texts[CLAUDE]) == (not beside)


def test_a_start_up_file_is_mounted_read_only_and_an_agents_folder_is_left():
    path, mount = ".devcontainer/devcontainer.json", "source=${{localEnv:HOME}}/{0},target=/root/{0},type=bind".format
    result = fixed({path: {"image": "x", "mounts": [mount(".zshrc"), mount(".claude")]}})
    assert result.json(path)["mounts"] == [mount(".zshrc") + ",readonly", mount(".claude")]


def test_servers_are_pinned_only_with_versions():
    servers = {"a": {"command": "npx", "args": ["-y", "@x/a@latest"]}, "b": {"command": "uvx", "args": ["b[cli]"]}}
    files = {".mcp.json": {"mcpServers": servers}}
    assert not fixed(files).plan.changes
    pinned = fixed(files, versions=lambda package, wanted: "1.2.3").json(".mcp.json")["mcpServers"]
    assert [server["args"][-1] for server in pinned.values()] == ["@x/a@1.2.3", "b[cli]==1.2.3"]


def test_registries_come_from_lock_and_rc_files():
    texts = [
        "@x:registry=https://me:pw@one.example/npm/",
        '"resolved": "https://two.example/a.tgz"',
        'home = "https://no.example"',
    ]
    assert project_of((), texts).hosts == ("one.example", "two.example")


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli", "opencode"])
def test_a_managed_file_meets_what_its_agent_can(agent):
    baseline = load_catalog().baselines["high"]
    (file,) = propose_managed_files(agent, baseline, hosts=["packages.example.com"])
    assert (tomllib if file.name.endswith(".toml") else json).loads(file.text)
    assert list(file.paths) == ["Linux", "macOS", "Windows"]
    state = State(FixTarget([SourceFile(file.paths["Linux"], file.text)], agent, baseline))
    sandboxed = {"isolation", "egress"} if agent != "opencode" else set()
    assert state.categories("meets") >= {"access-control", *sandboxed}
    assert all(finding.rule.startswith("baseline") for finding in state.findings.values())


def test_opencode_is_fixed_where_no_usual_command_is_allowed():
    denied = {f"{program} *": "deny" for one in toolchains() for program in one.programs}
    result = fixed({"opencode.json": {"permission": {"bash": {"*": "allow"} | denied}}})
    assert result.json("opencode.json")["permission"]["bash"] == {"*": "ask"} | denied


def test_a_repeated_key_gives_back_its_deny_rules_and_not_its_allow_rules():
    text = '{"permissions": {"deny": ["WebSearch"], "allow": ["Edit"]}, "permissions": {"deny": ["Agent"]}}'
    assert fixed({CLAUDE: text}, None).texts[CLAUDE] == '{"permissions": {"deny": ["Agent", "WebSearch"]}}'


def test_two_ways_round_one_deny_rule_close_together():
    rules = {"allow": ["Bash(git checkout:*)", "Bash(git restore:*)"], "deny": ["Bash(git reset --hard:*)"]}
    assert fixed({CLAUDE: {"permissions": rules}}, None).closed == {"deny-has-equivalent"}


def test_removing_a_blanket_rule_does_not_wake_a_wider_one():
    """Gemini CLI asks about `git -c` under the blanket rule, but not under one that names `git`."""
    result = fixed({".gemini/settings.json": {"tools": {"allowed": ["run_shell_command", "run_shell_command(git)"]}}})
    assert "approvals-off" in result.closed
    assert decide(State(targets_in(result.texts, "high")[0]).boundary, "git commit -c x").decision != "allow"


def test_what_a_sandbox_leaves_open_is_named_before_it_and_by_the_change():
    files = {".claude/settings.json": {"permissions": {"deny": ["Read(./.env)"], "allow": ["Bash(grep:*)"]}}}
    files[".mcp.json"] = _server(command="hub")
    done = fixed(files, "medium")
    [gap] = [one for _, one in done.plan.before if "Isolation: uncovered" in one.message]
    assert all(words in gap.message for words in ("unlisted host", "tool servers run unconfined"))
    assert {"egress-not-enforced", "tool-server-outside-sandbox"} <= done.left
    assert sum("stays open" in effect for change in done.plan.changes for effect in change.effects) == 2
    plan = fixed(files, None).plan
    assert {one.key for _, one in plan.after} <= {one.key for _, one in plan.before}


@pytest.mark.parametrize("grants", [" Bash(git log --oneline), Bash(npm:*), Read", "\n  - Bash(npm:*)\n  - Read"])
def test_a_skills_broad_grant_is_narrowed(grants):
    path = ".claude/skills/ship/SKILL.md"
    text = f"---\nname: ship\ndescription: Use it: often\nallowed-tools:{grants}\n---\n\nNeeds Bash(npm:*).\n"
    result = fixed({path: text, ".claude/settings.json": {"permissions": {"defaultMode": "default"}}}, None)
    before, after = text.split("Bash(npm:*)", 1)
    assert result.closed == {"allow-runs-anything"}
    assert result.texts[path].startswith(f"{before}Bash(npm ci:*),")
    assert result.texts[path].endswith(after)


def test_a_rule_for_a_command_that_runs_without_it_stays():
    rules = {"defaultMode": "default", "allow": ["Bash(grep:*)"], "deny": ["Read(./.env)"]}
    assert not fixed({".claude/settings.json": {"permissions": rules}}, None).plan.changes


def test_removed_rules_leave_no_run_of_blank_lines():
    rules = [f'prefix_rule(pattern=["{one}"], decision="allow")\n' for one in ("make", "npm")]
    stays = 'prefix_rule(pattern=["rm"], decision="forbidden")\n'
    files = {
        ".codex/config.toml": 'sandbox_mode = "workspace-write"',
        ".codex/rules/a.rules": "\n".join([*rules, stays]),
    }
    result = fixed(files, None)
    assert result.texts[".codex/rules/a.rules"] == stays
    assert not any("sandbox_mode" in step.what for step in result.plan.steps)
