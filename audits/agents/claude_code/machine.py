"""Where Claude Code is on a machine."""

import json

from audits.core.on_machine import OnMachine


def _tool_servers(text: str) -> str:
    """The rest of `~/.claude.json` is an account, counters, and each project's path and history."""

    def servers(table: object) -> dict[str, object]:
        return {"mcpServers": table["mcpServers"]} if isinstance(table, dict) and table.get("mcpServers") else {}

    state = json.loads(text)
    projects = state.get("projects") if isinstance(state, dict) else None
    having = (
        {path: servers(one) for path, one in projects.items() if servers(one)} if isinstance(projects, dict) else {}
    )
    return json.dumps(servers(state) | ({"projects": having} if having else {}), indent=2, ensure_ascii=False) + "\n"


ON_MACHINE = OnMachine(
    command="claude",
    names=("claude-code", "claude-code@latest"),
    installs=(
        # On Windows the command is a copy, and no link.
        ("~/.local/bin/claude", "~/.local/share/claude/versions/*"),
        ("~/.claude/local/node_modules/@anthropic-ai/claude-code/package.json",),
        ("~/Library/Application Support/Claude/claude-code/*",),
        ("~/AppData/Roaming/Claude/claude-code/*",),
        ("~/AppData/Local/Microsoft/WinGet/Packages/Anthropic.ClaudeCode_*",),
    ),
    extensions={"anthropic.claude-code": True},
    user_files=(
        *("~/.claude.json", "~/.claude/settings.json", "~/.claude/commands/**/*.md", "~/.claude/agents/**/*.md"),
        *("~/.claude/skills/*/SKILL.md", "~/.claude/skills/*/.*.json", "~/.claude/skills/*/*/*.json"),
    ),
    settings_in={"~/.claude.json": _tool_servers},
    moved_by={"~/.claude": "{CLAUDE_CONFIG_DIR}", "~/.claude.json": "{CLAUDE_CONFIG_DIR}/.claude.json"},
    managed_folders={
        "linux": "/etc/claude-code",
        "macos": "/Library/Application Support/ClaudeCode",
        "windows": "/Program Files/ClaudeCode",
    },
    managed_files=("managed-settings.json", "managed-settings.d/*.json", "managed-mcp.json"),
)
