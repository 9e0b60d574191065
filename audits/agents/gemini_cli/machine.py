"""Where Gemini CLI is on a machine. Its editor extension is only a companion, and holds no agent."""

from audits.core.on_machine import OnMachine

ON_MACHINE = OnMachine(
    command="gemini",
    names=("gemini-cli",),
    user_files=(
        *("~/.gemini/settings.json", "~/.gemini/.env", "~/.gemini/policies/*.toml", "~/.gemini/agents/*.md"),
        *("~/.gemini/extensions/*/gemini-extension.json", "~/.gemini/skills/*/SKILL.md"),
    ),
    moved_by={"~/.gemini": "{GEMINI_CLI_HOME}/.gemini"},
    managed_folders={
        "linux": "/etc/gemini-cli",
        "macos": "/Library/Application Support/GeminiCli",
        "windows": "/ProgramData/gemini-cli",
    },
    managed_files=("settings.json", "system-defaults.json", "policies/*.toml"),
)
