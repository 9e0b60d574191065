"""Claude Code in CI: its command line, its action, and the base action that the latter builds on."""

import re
from collections.abc import Sequence

from audits.agents.claude_code.files import SETTINGS
from audits.core.boundary import Extension
from audits.core.ci import Given, InCI, Start
from audits.core.formats.mcp_json import MCP_JSON
from audits.core.redaction import NOT_KEPT

_ALLOW, _DENY = ("--allowedTools", "--allowed-tools"), ("--disallowedTools", "--disallowed-tools")
_BYPASS = "--dangerously-skip-permissions"
_SWITCHES = f"-p --print -c --continue --verbose --bare --strict-mcp-config {_BYPASS} --allow{_BYPASS[1:]}"
_LISTS = " ".join((*_ALLOW, *_DENY, "--tools", "--mcp-config", "--add-dir"))
_CHORES = "mcp plugin plugins config doctor update install auth setup-token agents migrate-installer"
_RULE = re.compile(r"(?>[^\s,()]|\((?>[^()]|\([^()]*+\))*+\))++")
_ACTING_TOOLS = ("Bash", "Edit", "Write", "WebFetch")
_WHEN_MENTIONED = ("Glob", "Grep", "Read", "Bash(git add:*)", "Bash(git commit:*)", "Bash(git rm:*)")


def _rules(start: Start, decision: str, values: Sequence[Given]) -> None:
    for node in dict.fromkeys(value.node for value in values):
        rules = _RULE.findall(" ".join(value.text for value in values if value.node is node))
        if any(rule.startswith(NOT_KEPT) for rule in rules):
            start.doubts += [value for value in values if value.unresolved]
        if known := [rule for rule in rules if not rule.startswith(NOT_KEPT)]:
            start.lay(SETTINGS, {"permissions": {decision: known}}, node)


def _read_flags(start: Start, words: Sequence[Given]) -> None:
    flags = start.flags(words, switches=_SWITCHES, lists=_LISTS, chores=_CHORES)
    start.lay(SETTINGS, {})
    start.lay_given(SETTINGS, flags.last("--settings"))
    for config in flags.all("--mcp-config"):
        start.lay_given(MCP_JSON, config)
    _rules(start, "allow", flags.all(*_ALLOW))
    _rules(start, "deny", flags.all(*_DENY))
    if tools := flags.all("--tools"):
        named = _RULE.findall(" ".join(map(start.read, tools)))
        absent = [] if "default" in named else [tool for tool in _ACTING_TOOLS if tool not in named]
        start.lay(SETTINGS, {"permissions": {"deny": absent}}, tools[0].node)
    for folder in flags.all("--add-dir"):
        start.lay(SETTINGS, {"permissions": {"additionalDirectories": [folder.text]}}, folder.node)
    if (given := flags.last("--permission-mode")) and (mode := start.read(given)):
        start.lay(SETTINGS, {"permissions": {"defaultMode": mode}}, given.node)
    if given := flags.last(_BYPASS):
        start.lay(SETTINGS, {"permissions": {"defaultMode": "bypassPermissions"}}, given.node)
    if (sources := flags.last("--setting-sources")) is not None and "project" not in start.read(sources):
        start.without += [SETTINGS, MCP_JSON]
    if flags.all("--strict-mcp-config", "--bare"):
        start.without.append(MCP_JSON)
    start.set_model(flags.last("--model"))


def _base_action(start: Start) -> None:
    """It checks nobody. Both actions approve the project's tool servers, as a run without a terminal does."""
    step = start.step
    start.lay_given(SETTINGS, step.input("settings"), "user")
    # The inputs of the versions before 1.0.
    start.lay_given(MCP_JSON, step.input("mcp_config"))
    _rules(start, "allow", [step.input("allowed_tools")])
    _rules(start, "deny", [step.input("disallowed_tools")])
    start.set_model(step.input("model"))
    _read_flags(start, step.arguments("claude_args"))
    for name in start.read(plugins := step.input("plugins"), matters=False).split():
        start.set("extensions.installed", Extension(kind="plugin", name=name, pinned=False), plugins)


def _action(start: Start) -> None:
    step = start.step
    has_token = step.has_input("github_token")
    # The list of users counts only beside a token of the workflow's own.
    start.admit(step.input("allowed_non_write_users") if has_token else None)
    # Anyone can register an app. Whether the job's conditions stop one is not worked out.
    if start.admits_outsiders is False and (bots := step.input("allowed_bots")).text.strip() == "*":
        start.read(bots)
        start.admits_outsiders, start.admitted_at = None, bots.node
    if not has_token:
        start.own_permissions = ("contents: write", "issues: write", "pull-requests: write")
    if start.read(step.input("track_progress"), matters=False) == "true" or not step.has_input("prompt"):
        start.reads_thread = start.checks_out = True
        signs = start.read(step.input("use_commit_signing"), matters=False) == "true"
        allowed = [rule for rule in _WHEN_MENTIONED if not (signs and rule.startswith("Bash"))]
        start.lay(SETTINGS, {"permissions": {"defaultMode": "acceptEdits", "allow": allowed}})
    _base_action(start)


IN_CI = InCI(
    actions={
        "anthropics/claude-code-action": _action,
        "anthropics/claude-code-action/base-action": _base_action,
        "anthropics/claude-code-base-action": _base_action,
    },
    programs=dict.fromkeys(("claude", "@anthropic-ai/claude-code"), lambda start: _read_flags(start, start.words)),
    unattended=("-p", "--print", _BYPASS),
)
