"""Where Codex is on a machine."""

import re

from audits.core.on_machine import OnMachine

_PROJECTS = re.compile(
    r"^[ \t]*+(?:\[(?:projects|hooks\.state)\b.*+(?>\n(?![ \t]*+\[).*+)*+|projects\s*+=\s*+\{.*\}[ \t\r]*+$)",
    re.MULTILINE,
)


def _without_projects(text: str) -> str:
    """Codex lists each folder in which it was started, and each trusted hook. Other lines keep their numbers."""
    return _PROJECTS.sub(lambda found: "\n" * found[0].count("\n"), text)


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
    settings_in={"~/.codex/config.toml": _without_projects},
    moved_by={"~/.codex": "{CODEX_HOME}"},
    managed_folders={"linux": "/etc/codex", "macos": "/etc/codex", "windows": "/ProgramData/OpenAI/Codex"},
    managed_files=("requirements.toml", "managed_config.toml", "config.toml", "hooks.json", "rules/*.rules"),
)
