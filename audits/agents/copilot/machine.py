"""Where Copilot in VS Code is on a machine. Its device policy is no file that execmap reads."""

from audits.core.on_machine import OnMachine, electron_app

_PROFILES = ("~/.config", "~/Library/Application Support", "~/AppData/Roaming")

ON_MACHINE = OnMachine(
    # Recent releases of VS Code have it built in.
    installs=electron_app("code", "Visual Studio Code", "Microsoft VS Code", inside="extensions/copilot/package.json"),
    extensions={"github.copilot-chat": True},
    user_files=(
        *(f"{top}/Code*/User/{name}.json" for top in _PROFILES for name in ("settings", "mcp")),
        "~/.copilot/mcp-config.json",
    ),
)
