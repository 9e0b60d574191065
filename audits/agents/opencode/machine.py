"""Where OpenCode is on a machine."""

from audits.core.on_machine import OnMachine

_INSIDE = ("*.json", "*.jsonc", "agent*/**/*.md", "mode*/*.md", "command*/**/*.md", "plugin*/*.[jt]s", "tool*/*.[jt]s")

ON_MACHINE = OnMachine(
    command="opencode",
    names=("opencode",),
    installs=(
        # Its install script leaves only the program, so the version is unknown.
        ("~/.opencode/bin/opencode*",),
        ("/Applications/OpenCode.app/Contents/Info.plist",),
        ("~/Applications/OpenCode.app/Contents/Info.plist",),
        ("~/AppData/Local/Programs/@opencode*desktop",),
    ),
    user_files=tuple(
        f"{folder}/{name}"
        for folder in ("~/.config/opencode", "~/.opencode")
        for name in (*_INSIDE, "skills/*/SKILL.md")
    ),
    moved_by={"~/.config/opencode": "{XDG_CONFIG_HOME}/opencode"},
    managed_folders={
        "linux": "/etc/opencode",
        "macos": "/Library/Application Support/opencode",
        "windows": "/ProgramData/opencode",
    },
    managed_files=("opencode.json", "opencode.jsonc"),
)
