"""For generated settings of every agent, no command is more allowed or less contained after the fix."""

import json
import os

import pytest
import tomlkit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from audits.agents.policy import decide
from audits.agents.registry import AGENTS
from audits.core.assessment.findings import GAP_RULES
from audits.core.fixes.toolchains import Project
from audits.core.policy.verdict import STRICTNESS
from audits.fixing.engine import LIMITS_OF_A_SANDBOX
from audits.reading import SourceFile, read_files
from tests.fixing.planning import as_texts, fixed

_PREFIXES = [
    "git",
    "git push",
    "git commit",
    "npm",
    "npm run",
    "npm test",
    "python3",
    "rm",
    "rm -rf",
    "curl",
    "docker",
    "make",
]
_ENDINGS = [
    "",
    " x",
    " --force",
    " -rf build",
    " -c 'id'",
    " run build",
    " status",
    " test",
    " && ls",
    " > out",
    " -m pytest",
]
COMMANDS = [prefix + ending for prefix in (*_PREFIXES, "ls", "cat .env", "touch", "sh") for ending in _ENDINGS]
prefixes = st.sampled_from(_PREFIXES)


def one_of(*values):
    return st.sampled_from(values)


def spelled(*shapes):
    return st.builds(str.format, one_of(*shapes), prefixes)


def rules(*shapes):
    return st.lists(spelled(*shapes), max_size=3, unique=True)


def some(**keys):
    return st.fixed_dictionaries({}, optional=keys)


def files(main, others=None):
    return st.fixed_dictionaries(main, optional=others)


_claude_rules = rules(
    "Bash({}:*)", "Bash({} *)", "Bash({} :*)", "Bash({}*)", "Bash({})", "Bash", "Read(.env)", "Bash(* --force)"
)
_claude = st.fixed_dictionaries(
    {
        "permissions": st.fixed_dictionaries(
            {"allow": _claude_rules, "deny": _claude_rules},
            optional={
                "ask": _claude_rules,
                "defaultMode": one_of("auto", "dontAsk", "acceptEdits", "bypassPermissions"),
            },
        )
    },
    optional={
        "sandbox": some(enabled=st.booleans(), autoAllowBashIfSandboxed=st.booleans(), excludedCommands=rules("{} *")),
        "allowedTools": _claude_rules,
    },
)
_codex = st.fixed_dictionaries(
    {"sandbox_mode": one_of("danger-full-access", "workspace-write", "read-only")},
    optional={
        "approval_policy": one_of("never", "on-request"),
        "approvals_reviewer": one_of("user", "auto_review"),
        "sandbox_workspace_write": some(network_access=st.booleans(), writable_roots=st.just(["~"])),
    },
).map(tomlkit.dumps)
_codex_rules = st.lists(st.tuples(prefixes, one_of("allow", "prompt", "forbidden")), max_size=4).map(
    lambda found: "".join(f'prefix_rule(pattern={json.dumps(words.split())}, decision="{to}")\n' for words, to in found)
)
_gemini_rules = rules("run_shell_command({})", "run_shell_command")
_gemini_policy = st.lists(st.tuples(prefixes, one_of("allow", "ask_user", "deny"), one_of(100, 500)), max_size=3).map(
    lambda found: "".join(
        f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "{words}"\ndecision = "{to}"\npriority = {rank}\n'
        for words, to, rank in found
    )
)
_actions = one_of("allow", "ask", "deny")
_patterns = _actions | st.dictionaries(spelled("{} *", "{}*", "{}:*", "*", "* --force"), _actions, max_size=4)
_opencode = st.dictionaries(one_of("bash", "*", "edit"), _patterns, max_size=3)
_vscode = st.fixed_dictionaries(
    {
        "chat.tools.terminal.autoApprove": st.dictionaries(
            spelled("{}", "/^{}/", "/.*/", "{} *"), st.booleans(), max_size=4
        )
    },
    optional={
        "chat.permissions.default": one_of("default", "autoApprove"),
        "chat.agent.sandbox.enabled": one_of("on", "off"),
        "chat.agent.sandbox.allowUnsandboxedCommands": st.booleans(),
    },
)
_cursor_rules = rules("Shell({})", "Shell({}:*)", "Shell(*)", "Shell(git:push*)", "Read(.env)")

SETTINGS = {
    "claude-code": files({".claude/settings.json": _claude}, {".claude/settings.local.json": _claude}),
    "codex": files({".codex/config.toml": _codex, ".codex/rules/default.rules": _codex_rules}),
    "gemini-cli": files(
        {".gemini/settings.json": st.fixed_dictionaries({"tools": some(allowed=_gemini_rules, core=_gemini_rules)})},
        {"~/.gemini/policies/rules.toml": _gemini_policy},
    ),
    "opencode": files(
        {"opencode.json": some(permission=_opencode, agent=some(build=some(permission=_opencode)))},
        {"~/.config/opencode/opencode.json": some(permission=_opencode)},
    ),
    "copilot": files({".vscode/settings.json": _vscode}),
    "cursor": files(
        {".cursor/cli.json": st.fixed_dictionaries({"permissions": some(allow=_cursor_rules, deny=_cursor_rules)})},
        {".cursor/permissions.json": some(terminalAllowlist=rules("{}"))},
    ),
}


def boundary_of(texts, agent):
    return read_files([SourceFile(path, text) for path, text in texts.items()], agent=agent).boundaries[agent]


@pytest.mark.parametrize("agent", [name for name, spec in AGENTS.items() if spec.policy])
@settings(
    max_examples=int(os.environ.get("FIX_EXAMPLES", "6")),
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_a_fix_never_loosens_and_is_a_fixed_point(agent, data):
    texts, tier = as_texts(data.draw(SETTINGS[agent])), data.draw(one_of("high", "low"))
    project = Project(frozenset(["package.json"]), data.draw(one_of((), ("packages.example.com",))))
    result = fixed(texts, tier, project=project)
    if not result.plan.changes:
        return
    old, new = boundary_of(texts, agent), boundary_of(result.texts, agent)
    for command in COMMANDS:
        was, now = decide(old, command), decide(new, command)
        assert STRICTNESS[now.decision] >= STRICTNESS[was.decision], (command, result.texts)
        assert now.contained or not was.contained, (command, result.texts)
    again = fixed(result.texts, tier, project=project)
    assert again.texts == result.texts
    known = {finding.key for _, finding in result.plan.before}
    brought = {finding.rule for _, finding in again.plan.before if finding.key not in known}
    assert brought <= {*GAP_RULES, *LIMITS_OF_A_SANDBOX}
