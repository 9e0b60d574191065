"""Where Cursor's editor and CLI are on a machine."""

from audits.core.on_machine import OnMachine, electron_app

ON_MACHINE = OnMachine(
    command="cursor-agent",
    names=("cursor-cli",),
    installs=(
        *electron_app("[cC]ursor", "Cursor", "[cC]ursor", inside="package.json"),
        ("~/Applications/[cC]ursor*.AppImage",),
        ("~/.local/bin/cursor-agent", "~/.local/share/cursor-agent/versions/*"),
        ("~/AppData/Local/cursor-agent/versions/*",),
    ),
    user_files=("~/.cursor/*.json", "~/.cursor/skills/*/SKILL.md"),
    managed_folders={
        "linux": "/etc/cursor",
        "macos": "/Library/Application Support/Cursor",
        "windows": "/ProgramData/Cursor",
    },
    managed_files=("hooks.json",),
)
