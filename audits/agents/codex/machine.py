"""Where Codex is on a machine."""

from audits.core.on_machine import OnMachine

ON_MACHINE = OnMachine(
    command="codex",
    names=("codex",),
    installs=(
        ("~/.codex/packages/standalone/current", "~/.codex/packages/standalone/releases/*"),
        # The desktop program and the extension have version numbers of their own, which no advisory uses.
        ("/Applications/Codex.app",),
        ("~/Applications/Codex.app",),
        ("~/AppData/Local/Packages/OpenAI.Codex_*",),
        ("~/AppData/Local/Microsoft/WinGet/Packages/OpenAI.Codex_*",),
    ),
    extensions={"openai.chatgpt": False},
    user_files=("~/.codex/config.toml", "~/.codex/hooks.json", "~/.codex/rules/*.rules", "~/.codex/skills/*/SKILL.md"),
    moved_by={"~/.codex": "{CODEX_HOME}"},
    managed_folders={"linux": "/etc/codex", "macos": "/etc/codex", "windows": "/ProgramData/OpenAI/Codex"},
    managed_files=("requirements.toml", "managed_config.toml", "config.toml", "hooks.json", "rules/*.rules"),
)
