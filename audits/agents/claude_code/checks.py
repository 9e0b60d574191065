"""What one settings file shows by itself: whether Claude Code loads it, and which keys it would overlook."""

import re
from collections import defaultdict
from difflib import get_close_matches

from audits.agents.claude_code import hooks, schema
from audits.core.parsing.document import ConfigFile, Node, quoted

# Spellings from older versions and from command-line flags, and where each now belongs.
_FORMER = {
    "allowedTools": "permissions.allow",
    "disallowedTools": "permissions.deny",
    "deniedTools": "permissions.deny",
    "blockedTools": "permissions.deny",
    "ignorePatterns": "permissions.deny",
    "denied": "permissions.deny",
    "block": "permissions.deny",
    "allowed": "permissions.allow",
    "permissionMode": "permissions.defaultMode",
}
LOOSENS = re.compile(r"\.(?:allow(?!Managed|Unsandboxed|edDomains)|additional|enableWeaker|autoAllow|excluded)")
_SENSITIVE = re.compile(r"\.env|secret|credential|\.pem|\.key")
_TOO_GENERAL = ("enabled", "disabled", "files", "limits", "model", "covers", "preset")


def check_settings(file: ConfigFile) -> None:
    file.require_strict_json("Claude Code")
    if file.path.lower().lstrip("c:/").startswith("programdata/"):
        fix = "Move it to C:\\Program Files\\ClaudeCode."
        file.ignore("Claude Code no longer reads managed settings from ProgramData.", fix)
    _check_values(file)
    _check_gating_hooks(file)
    _check_keys(file)


def check_ignore_file(file: ConfigFile) -> None:
    file.status = "ignored-by-agent"
    message = "Claude Code does not read `.claudeignore`, so the paths in it are not hidden."
    file.note(message)
    fix = (
        f"In `{file.path.removesuffix('.claudeignore')}.claude/settings.json`, write a rule such as `Read(./.env)` "
        "under `permissions.deny` for each path that must stay unread. Then delete `.claudeignore`."
    )
    file.fault(
        "file-ignored-by-agent",
        "medium" if _SENSITIVE.search(file.source.text) else "low",
        message,
        fix,
        about=file.source.text.split(),
    )


def _section(file: ConfigFile, path: str) -> Node:
    return file.root.get(*filter(None, path.split(".")))


def _check_values(file: ConfigFile) -> None:
    others = {key: kind for key in file.root.entries if (kind := schema.other_kinds().get(key))}
    for path, kind in (schema.KINDS | others).items():
        node = _section(file, path)
        if not node or kind.accepts(node):
            continue
        fix = f"Set `{path}` to {kind.wanted}."
        if file.layer == "managed":
            # A managed file loses only the value.
            message = f"`{path}` must be {kind.wanted}, so it earns no credit."
            node.fault("key-has-no-effect", "low" if path in others else "high", message, fix)
            del _section(file, path.rpartition(".")[0]).entries[node.key]
        else:
            file.ignore(f"Claude Code drops a file in which `{path}` is not {kind.wanted}.", fix, node.line)


def _check_gating_hooks(file: ConfigFile) -> None:
    """A malformed hook of another event loses only itself."""
    if file.layer == "managed":
        return
    for event in hooks.GATING:
        if (stray := file.root.get(event)).elements:
            file.ignore(f"Claude Code drops a file that has `{event}` outside `hooks`.", "Move it there.", stray.line)
        if flawed := hooks.malformed_part(file.root.get("hooks", event)):
            file.ignore(f"Claude Code drops a file that has a malformed `{event}` hook.", hooks.SHAPE, flawed.line)


def _check_keys(file: ConfigFile) -> None:
    unknown: list[Node] = []
    misplaced: dict[str, list[tuple[Node, str]]] = defaultdict(list)
    for section in schema.SECTIONS:
        for key, node in _section(file, section).entries.items():
            if key in schema.children(section) or key.startswith(("_", "$", "//", "#")):
                continue
            if key == "mcpServers" and node.entries:
                message = f"Claude Code does not load `mcpServers` from settings: {quoted(list(node.entries))}."
                node.fault("key-misplaced", "low", message, "Move `mcpServers` to `.mcp.json`.")
            elif (home := home_of(key, section)) and node.plain() not in ([], {}, None):
                misplaced[home.rpartition(".")[0]].append((node, home))
            else:
                unknown.append(node)
    for group in misplaced.values():
        _report_misplaced(group)
    if unknown:
        unknown[0].note(f"Not understood, and given no credit: {quoted([node.name for node in unknown], most=12)}.")


def home_of(key: str, section: str) -> str | None:
    """Where a key that Claude Code does not know in this section was meant to be."""
    if key in schema.HOOK_EVENTS:
        return f"hooks.{key}"
    if key in _FORMER and section in ("", "permissions"):
        return _FORMER[key]
    homes = [path for path in schema.KINDS if path.rpartition(".")[2] == key and key not in _TOO_GENERAL]
    if key in schema.KINDS and key not in _TOO_GENERAL:
        return key
    if homes:
        return next((path for path in homes if path.startswith(section)), homes[0])
    siblings = {path.lower(): path for path in schema.KINDS if path.rpartition(".")[0] == section}
    prefix = f"{section}." if section else ""
    spelled = key[:60].lower().replace("_", "").replace("-", "")
    close = get_close_matches(spelled, [path.removeprefix(prefix) for path in siblings], n=1, cutoff=0.9)
    return siblings[prefix + close[0]] if close and close[0] not in _TOO_GENERAL[1:] else None


def _report_misplaced(group: list[tuple[Node, str]]) -> None:
    nodes, homes = [node for node, _ in group], [home for _, home in group]
    only_loosens = all(LOOSENS.search(home) for home in homes)
    moves = "; ".join(f"{quoted([node.name])} as `{home}`" for node, home in group[:6])
    nodes[0].fault(
        "key-misplaced",
        "low" if only_loosens else "high",
        f"Claude Code ignores {quoted([node.name for node in nodes])}: it knows no such key in that place.",
        f"Remove it or, if it is meant to loosen the policy, write {moves}." if only_loosens else f"Write {moves}.",
        cause=homes[0].rpartition(".")[0] or "top level",
        about=nodes,
        in_denylist="permissions.deny" in homes,
    )
