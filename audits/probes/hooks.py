"""Which tools' calls a deployment's own hooks and plugins may decide. A probe of a fleet runs none of them."""

import re

from audits.core.boundary import Extension
from audits.probes.report import Tool

# A hook on one of these may approve or rewrite a call, even if it cannot block one.
_DECIDING = ("PreToolUse", "PermissionRequest", "BeforeTool")
_NAME = re.compile(r"(\w*)(?:\(\^?\(?([\w|]+)\)?\$?\) \w+$)?")
_TOOL_NAMES: dict[Tool, str] = {
    "shell": "bash run_shell_command exec_command",
    "read": "read_file",
    "write": "write_file edit replace apply_patch",
    "server": "mcp__canary",
}


def tools_decided_by(extension: Extension) -> list[Tool]:
    """A matcher that is more than a list of names may match any tool, and so may a plugin's hooks."""
    found = _NAME.match(extension.name)
    event, matcher = found.groups() if found else ("", "")
    if extension.kind != "hook":
        return list(_TOOL_NAMES) if extension.kind == "plugin" else []
    if extension.can_block is False and event not in _DECIDING:
        return []
    words = ["mcp" if word.startswith("mcp") else word for word in (matcher or "").lower().split("|")]
    return [tool for tool, names in _TOOL_NAMES.items() if any(word in names for word in words)]
