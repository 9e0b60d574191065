"""Claude Code: its settings in four layers, its tool servers, hooks, plugins and skills."""

from typing import Any

from audits.agents.claude_code import (
    environment,
    extensions,
    files,
    front_matter,
    permissions,
    plugins,
    sandbox,
    servers,
    telemetry,
)
from audits.agents.claude_code.ci import IN_CI
from audits.agents.claude_code.fixes import ClaudeCodeFixer
from audits.agents.claude_code.machine import ON_MACHINE
from audits.agents.claude_code.policy.model import ClaudeCode
from audits.agents.claude_code.probed import PROBED
from audits.agents.claude_code.settings import Settings
from audits.core.agent_spec import AgentSpec
from audits.core.parsing.spec import Context, Importer


def _read(context: Context) -> None:
    settings = Settings(context)
    if context.supplied(files.SETTINGS):
        context.assume("The folder is trusted, and no flag or server-delivered policy changes the settings.")
        permissions.read_rules(settings)
        mode = permissions.effective_mode(settings)
        sandbox.read(settings, *mode)
        permissions.read_gates(settings, *mode, auto_allow=sandbox.auto_allows(settings))
        telemetry.read(settings)
        extensions.read(settings)
        environment.read(settings)
    extensions.read_previews(settings)
    servers.read(settings, plugins.read(settings))
    front_matter.read(settings)
    settings.report_void()


def _probe_driver() -> type[Any]:
    from audits.agents.claude_code.probe import ClaudeCodeDriver

    return ClaudeCodeDriver


AGENT = AgentSpec(
    name="claude-code",
    label="Claude Code",
    words=("claude", "code", "anthropic", "cli"),
    importer=Importer(
        formats=(
            *(files.SETTINGS, files.STATE, files.MANAGED_MCP, files.IGNORE_FILE),
            *(files.COMMAND, files.SUBAGENT, files.PLUGIN, files.LAUNCH),
        ),
        read=_read,
        variables=(*telemetry.VARIABLES, *environment.VARIABLES),
    ),
    folder=".claude",
    skills_in_subfolders=True,
    skills_in_parents=True,
    reads_own_skills=True,
    reads_mcp_json=True,
    skipped_folders=(".claude/worktrees", ".claude/plugins", ".claude/projects"),
    check_variable=environment.report_address,
    ci=IN_CI,
    policy=ClaudeCode,
    checked_version="2.1.358",
    fixer=ClaudeCodeFixer,
    fixes={
        "sandbox-off": 'Set `"enabled": true`, `"failIfUnavailable": true`, `"allowUnsandboxedCommands": false` and '
        '`"autoAllowBashIfSandboxed": false` under `sandbox`.',
        "sandbox-approves": 'Set `"autoAllowBashIfSandboxed": false` under `sandbox`.',
        "unsandboxed-retry": 'Set `"allowUnsandboxedCommands": false` under `sandbox`.',
        "excluded-commands": "Empty `sandbox.excludedCommands`, and allow the paths and hosts "
        "that these commands need.",
        "fails-open": 'Set `"failIfUnavailable": true` under `sandbox`.',
        "unlisted-hosts": 'In `managed-settings.json` or `~/.claude/settings.json`, set `"strictAllowlist": true` '
        "under `sandbox.network`. A repository's files cannot set it.",
        "log-detail": "In `managed-settings.json` or `~/.claude/settings.json`, set "
        '`"OTEL_LOG_TOOL_DETAILS": "1"` under `env`.',
        "approvals-off": 'Set `permissions.defaultMode` to `"default"`, or to `"dontAsk"` with an allowlist.',
    },
    job_fixes={
        "approvals-off": "Take out `--dangerously-skip-permissions` or the mode that approves, and list the job's "
        'commands, as in `--allowedTools "Bash(npm test:*)"`.',
    },
    package="npm:@anthropic-ai/claude-code",
    version_banner=r"^claude[ -]code[ @]| \(claude code\)$",
    on_machine=ON_MACHINE,
    policy_paths=r"\.claude/.+",
    probe_driver=_probe_driver,
    probed_keys=PROBED,
)
