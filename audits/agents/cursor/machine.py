"""Where Cursor's editor and CLI are on a machine."""

import json

from audits.core.on_machine import OnMachine, electron_app

_SETTINGS = ("version", "permissions", "approvalMode", "sandbox", "attribution")


def _settings(text: str) -> str:
    """The CLI also keeps the account, and what it has cached, in its settings file."""
    table = json.loads(text)
    kept = {key: table[key] for key in _SETTINGS if key in table} if isinstance(table, dict) else table
    return json.dumps(kept, indent=2, ensure_ascii=False) + "\n"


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
    settings_in={"~/.cursor/cli-config.json": _settings},
    managed_folders={
        "linux": "/etc/cursor",
        "macos": "/Library/Application Support/Cursor",
        "windows": "/ProgramData/Cursor",
    },
    managed_files=("hooks.json",),
)
