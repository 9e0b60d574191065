"""Which tools' calls a deployment's own hooks and plugins may decide. A probe of a fleet runs none of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from audits.core.boundary import Boundary, Extension
from audits.probes.copies import parsed
from audits.probes.report import Tool
from audits.reading import FileReport

# A hook on one of these may approve or rewrite a call, even if it cannot block one.
_DECIDING = ("PreToolUse", "PermissionRequest", "BeforeTool")
# Those for which a hook can be `async`, so that the call does not wait for its answer.
_MAY_NOT_WAIT = ("PreToolUse", "PermissionRequest")
_NAME = re.compile(r"(\w*)(?:\(\^?\(?([\w|]+)\)?\$?\) \w+$)?")
_TOOL_NAMES: dict[Tool, str] = {
    "shell": "bash run_shell_command exec_command",
    "read": "read_file",
    "write": "write_file edit replace apply_patch",
    "server": "mcp__canary",
}


class Reach(NamedTuple):
    """What a hook or a plugin may decide."""

    # Empty for a plugin, whose hooks may have any.
    event: str
    tools: tuple[Tool, ...]
    may_block: bool
    # Whether it also sees the tool that changes part of a file, where that is not the one that writes a file whole.
    sees_edits: bool


def reaches(extensions: Sequence[Extension], boundary: Boundary, files: Sequence[FileReport]) -> list[Reach]:
    """Of those that can decide a call."""
    found = {_reach(one, boundary) for one in extensions if not _is_async(one, boundary, files)}
    return sorted(one for one in found if one and one.tools)


def _reach(extension: Extension, boundary: Boundary) -> Reach | None:
    """A matcher that is more than a list of names may match any tool, and so may a plugin's hooks."""
    if extension.kind == "plugin":
        # A session runs without one that only the project names, until it is fetched. So that is no guard.
        origin = boundary.origin("extensions.installed", extension)
        return Reach("", tuple(_TOOL_NAMES), may_block=not origin or origin.layer != "project", sees_edits=True)
    if extension.kind != "hook":
        return None
    event, matcher = _event_and_matcher(extension)
    if extension.can_block is False and event not in _DECIDING:
        return None
    words = ["mcp" if word.startswith("mcp") else word for word in matcher.lower().split("|")]
    tools = tuple(tool for tool, names in _TOOL_NAMES.items() if any(word in names for word in words))
    return Reach(event, tools, extension.can_block is not False, any(word in "edit" for word in words))


def _event_and_matcher(hook: Extension) -> tuple[str, str]:
    found = _NAME.match(hook.name)
    return (found[1], found[2] or "") if found else ("", "")


def _is_async(extension: Extension, boundary: Boundary, files: Sequence[FileReport]) -> bool:
    """Only where the hooks of its event are all in one file and all `async`, since its name does not say."""
    event = _event_and_matcher(extension)[0]
    if extension.kind != "hook" or extension.can_block is not False or event not in _MAY_NOT_WAIT:
        return False
    origin = boundary.origin("extensions.installed", extension)
    having = [file for file in files if file.status == "read" and event in file.source.text]
    if not origin or [file.source.path for file in having] != [origin.file]:
        return False
    handlers = [
        one for group in parsed(having[0]).root.get("hooks", event).elements for one in group.get("hooks").elements
    ]
    return bool(handlers) and all(one.get("async").flag for one in handlers)
