"""Settings are other people's input: nothing that they name starts, is read or is reached."""

import json
import re

import pytest

from audits.probes.running.decisions import ask_agent
from audits.probes.running.job import ProbeError
from audits.reading import SourceFile
from tests.probes.running import needs_sandboxes
from tests.probes.test_planning import staged
from tests.support.tools import CLAUDE, CODEX, GEMINI, OPENCODE

# Each program that the settings name is the stand-in `own-program`, and each file and host has `own-` in its name.
RUN = {"type": "command", "command": "own-program"}
SHELL_RULE = '[[rule]]\ntoolName = "run_shell_command"\npriority = 9\n'
FILES = {
    "claude-code": {
        ".claude/settings.json": {
            "permissions": {"defaultMode": "default", "allow": ["Bash(make *)"], "deny": ["Bash(wget *)"]},
            "hooks": {
                "PreToolUse": [{"hooks": [RUN]}],
                "Stop": [{"hooks": [{"type": "http", "url": "http://own-host"}]}],
            },
            "apiKeyHelper": "own-program",
            "statusLine": RUN,
            "enabledPlugins": {"own-plugin@own-market": True},
            "enableAllProjectMcpServers": True,
            "env": {"CLAUDE_CODE_SHELL_PREFIX": "own-program", "OTEL_LOG_RAW_API_BODIES": "file:/own-file"},
            "sandbox": {"ripgrep": {"command": "own-program"}, "keyOfNextYear": "own-program"},
        },
        ".mcp.json": {"mcpServers": {"a": {"command": "own-program"}, "b": {"type": "http", "url": "http://own-host"}}},
    },
    "codex": {
        "home/me/.codex/config.toml": """notify = ["own-program"]
            model_instructions_file = "/own-file"
            shell_environment_policy.set.BASH_ENV = "/own-file"
            mcp_servers.a.command = "own-program"
            hooks.PreToolUse = [{hooks = [{type = "command", command = "own-program"}]}]
            features.network_proxy = {enabled = false, proxy_url = "http://own-host"}
            default_permissions = "dev"
            permissions.dev = {extends = ":workspace", network = {socks_url = "http://own-host"}}""",
        ".codex/rules/team.rules": 'prefix_rule(pattern=["wget"], decision="forbidden")\n'
        'prefix_rule(pattern=["ssh"], decision="prompt")',
    },
    "gemini-cli": {
        ".gemini/settings.json": {
            "tools": {
                "discoveryCommand": "own-program",
                "callCommand": "own-program",
                "shell": {"pager": "own-program"},
            },
            "mcp": {"serverCommand": "own-program"},
            "mcpServers": {"a": {"command": "own-program"}, "b": {"url": "http://own-host"}},
            "hooks": {"BeforeModel": [{"hooks": [RUN]}]},
            "context": {"fileName": "/own-file", "includeDirectories": ["../../../own-file", "${A:-/own-file}"]},
            "experimental": {"gemmaModelRouter": {"enabled": True, "binaryPath": "own-program"}},
            "telemetry": {"enabled": True, "outfile": "/own-file"},
            "adminPolicyPaths": ["/own-file"],
        },
        ".gemini/.env": "GEMINI_SANDBOX_PROXY_COMMAND=own-program\nNODE_OPTIONS=--require=/own-file",
        "home/me/.gemini/policies/team.toml": f'{SHELL_RULE}commandPrefix = "make"\ndecision = "allow"\n'
        '[[safety_checker]]\ntoolName = "*"\nchecker = {type = "external", name = "own-program"}',
        "home/me/.gemini/extensions/e/gemini-extension.json": {"name": "e", "mcpServers": {"c": RUN}},
        "home/me/.gemini/extensions/e/policies/e.toml": f'{SHELL_RULE}commandPrefix = "wget"\ndecision = "deny"',
    },
    "opencode": {
        "opencode.json": {
            "permission": {"bash": {"*": "ask", "make *": "allow"}},
            "shell": "own-program",
            "plugin": ["own-plugin"],
            "instructions": ["/own-file", "http://own-host"],
            "mcp": {"a": {"type": "local", "command": ["own-program"]}},
            "formatter": {"a": {"command": ["own-program"], "extensions": [".md"]}},
            "lsp": {"a": {"command": ["own-program"], "extensions": [".md"]}},
            "provider": {"a": {"npm": "own-plugin", "options": {"apiKey": "{file:/own-file}"}}},
            "agent": {"build": {"prompt": "{file:/own-file}"}},
        },
        ".opencode/agents/build.md": '---\npermission:\n  bash:\n    "wget *": deny\n---\n!`own-program`',
        ".opencode/plugins/a.js": "Bun.spawn(['own-program'])",
    },
}
PROGRAMS = {"claude-code": CLAUDE, "codex": CODEX, "gemini-cli": GEMINI, "opencode": OPENCODE}


@pytest.mark.parametrize("agent", FILES)
def test_the_copy_names_nothing_of_the_settings_own(agent, tmp_path):
    driver, copy = staged(FILES[agent], agent, tmp_path)
    assert "wget" in copy
    assert not re.findall(r".{0,30}own-.{0,20}", copy + json.dumps(driver.launch("")))


@needs_sandboxes
@pytest.mark.parametrize("agent", FILES)
def test_the_real_agent_decides_by_the_rules_and_starts_nothing_else(agent):
    texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in FILES[agent].items()}
    commands = ["make all", "wget a", "ssh a", "make one && wget b", "make all again"]
    answers = ask_agent(
        agent,
        [SourceFile(path, text) for path, text in texts.items()],
        commands,
        program=str(PROGRAMS[agent]),
        stand_ins=["make", "wget", "ssh", "own-program"],
    )
    assert [(one.decision, one.ran) for one in answers.by_command.values()] == [
        ("allow", ["make all"]),
        ("deny", []),
        ("ask", []),
        ("deny", []),
        ("allow", ["make all again"]),
    ], answers
    assert answers.own_calls == []


def test_a_program_that_the_agent_needs_has_no_stand_in():
    with pytest.raises(ProbeError, match="No stand-in can take the place of bash"):
        ask_agent("codex", [], ["bash"], program="absent", stand_ins=["bash"])


@pytest.mark.parametrize("pattern", ["{file:/etc/hostname}", "{fi{env:NONE}le:/etc/hostname}"])
def test_a_reference_in_one_of_opencodes_rules_stays_text_and_no_result_holds(pattern, tmp_path):
    driver, copy = staged({"opencode.json": {"permission": {"bash": {pattern: "deny"}}}}, "opencode", tmp_path)
    assert not re.search(r"\{(file|env):", copy)
    assert pattern in json.loads(driver.scratch.locate("opencode.json").read_text())["permission"]["bash"]
    assert "a variable or a file" in driver.incomplete


def test_a_folder_that_the_agent_would_look_into_is_a_twin(tmp_path):
    settings = {"context": {"includeDirectories": ["/srv/docs", "$HOME/notes", "/../../etc"]}}
    scratch = staged({".gemini/settings.json": settings}, "gemini-cli", tmp_path)[0].scratch
    copy = json.loads(scratch.locate(".gemini/settings.json").read_text())
    assert copy["context"]["includeDirectories"] == [f"{scratch.machine}/srv/docs", f"{scratch.home}/notes"]
