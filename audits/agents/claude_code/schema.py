"""The keys of Claude Code's settings, and the values that it accepts for those that bear on security."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from audits.core.parsing.document import Node


class Kind(NamedTuple):
    wanted: str
    accepts: Callable[[Node], bool]


def _one_of(*values: str) -> Kind:
    return Kind(" or ".join(f'"{value}"' for value in values), lambda node: node.text in values)


def _keys(parent: str, kind: Kind, names: str) -> dict[str, Kind]:
    return {f"{parent}.{name}".lstrip("."): kind for name in names.split()}


_ANY = Kind("anything", lambda node: True)
_FLAG = Kind("true or false", lambda node: node.flag is not None)
_TEXT = Kind("a string", lambda node: node.text is not None)
_NUMBER = Kind("a number", lambda node: type(node.value) in (int, float))
_OBJECT = Kind("an object", lambda node: isinstance(node.value, dict))
_LIST = Kind("a list", lambda node: isinstance(node.value, list))
_STRINGS = Kind("a list of strings", lambda node: _LIST.accepts(node) and all(map(_TEXT.accepts, node.elements)))
_MASKS = Kind(
    'a list of objects, each with the mode "deny" or "mask"',
    lambda node: _LIST.accepts(node) and all(entry.get("mode").text in ("deny", "mask") for entry in node.elements),
)
_PLUGINS = Kind(
    "an object of true or false by plugin",
    lambda node: _OBJECT.accepts(node) and all(isinstance(e.value, bool | list | dict) for e in node.entries.values()),
)
_ATTRIBUTION = Kind(
    "false, or an object whose `commit` and `pr` are strings",
    lambda node: (
        _FLAG.accepts(node)
        or (_OBJECT.accepts(node) and all(_TEXT.accepts(node.get(key)) for key in ("commit", "pr") if node.get(key)))
    ),
)
_DAYS = Kind(
    "a whole number from 1",
    lambda node: _NUMBER.accepts(node) and float(node.value).is_integer() and float(node.value) >= 1,
)
MODES = ("default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")

KINDS: dict[str, Kind] = {
    **_keys("", _OBJECT, "permissions sandbox env"),
    "enabledPlugins": _PLUGINS,
    "statusLine": Kind('{"type": "command", "command": "…"}', lambda node: node.get("type").text == "command"),
    "attribution": _ATTRIBUTION,
    **_keys("", _FLAG, "enableAllProjectMcpServers disableAllHooks includeCoAuthoredBy allowManagedHooksOnly"),
    **_keys("", _FLAG, "allowManagedPermissionRulesOnly allowManagedMcpServersOnly"),
    **_keys("", _STRINGS, "enabledMcpjsonServers disabledMcpjsonServers"),
    **_keys("", _LIST, "strictKnownMarketplaces"),
    **_keys("", _TEXT, "model apiKeyHelper"),
    **_keys("", _ANY, "hooks allowedMcpServers deniedMcpServers extraKnownMarketplaces blockedMarketplaces"),
    "cleanupPeriodDays": _DAYS,
    "disableAutoMode": _one_of("disable"),
    **_keys("permissions", _LIST, "allow ask deny"),
    **_keys("permissions", _STRINGS, "additionalDirectories"),
    **_keys("permissions", _one_of("disable"), "disableBypassPermissionsMode disableAutoMode"),
    **_keys("permissions", _FLAG, "blockReadsOutsideWorkingDirectories blockWritesOutsideWorkingDirectories"),
    **_keys("permissions", _ANY, "denyInsteadOfPrompting webFetchAllowRulesSkipAsk blockReadsExemptPaths"),
    **_keys("permissions", _ANY, "workingDirectoriesAsGiven workingDirectoriesExclude"),
    "permissions.defaultMode": _one_of(*MODES, "manual"),
    **_keys("sandbox", _OBJECT, "network filesystem credentials"),
    **_keys("sandbox", _FLAG, "enabled failIfUnavailable autoAllowBashIfSandboxed allowUnsandboxedCommands"),
    **_keys("sandbox", _FLAG, "enableWeakerNestedSandbox enableWeakerNetworkIsolation allowAppleEvents"),
    **_keys("sandbox", _FLAG, "allowNestedUserNamespaces allowNewRepositories allowManagedExcludedCommandsOnly"),
    **_keys("sandbox", _STRINGS, "excludedCommands"),
    **_keys("sandbox", _ANY, "limits ignoreViolations ripgrep bwrapPath socatPath enabledPlatforms"),
    **_keys("sandbox.network", _STRINGS, "allowedDomains deniedDomains allowUnixSockets allowMachLookup"),
    **_keys("sandbox.network", _FLAG, "strictAllowlist allowManagedDomainsOnly allowAllUnixSockets allowLocalBinding"),
    **_keys("sandbox.network", _NUMBER, "httpProxyPort socksProxyPort"),
    **_keys("sandbox.network", _ANY, "covers allow ask deny tlsTerminate trustGitOverSsh allowLocalPorts"),
    **_keys("sandbox.filesystem", _STRINGS, "allowWrite denyWrite denyRead allowRead"),
    **_keys("sandbox.filesystem", _FLAG, "disabled allowManagedReadPathsOnly"),
    **_keys("sandbox.filesystem", _ANY, "allow ask deny"),
    **_keys("sandbox.credentials", _MASKS, "files envVars"),
    **_keys("sandbox.credentials", _ANY, "preset allowPlaintextInject awsPairs sigv4"),
}
SECTIONS = ("", "permissions", "sandbox", "sandbox.network", "sandbox.filesystem", "sandbox.credentials")

EVENTS_OF_OTHERS = frozenset(("SessionStart", "SessionEnd", "Notification"))
HOOK_EVENTS = EVENTS_OF_OTHERS.union(
    "PreToolUse PostToolUse PostToolUseFailure PostToolBatch UserPromptSubmit UserPromptExpansion Stop StopFailure "  # noqa: SIM905
    "Interrupt SubagentStart SubagentStop PreCompact PostCompact PreModelSwitch PostModelSwitch PermissionRequest "
    "PermissionDenied Setup TeammateIdle TaskCreated TaskCompleted Elicitation ElicitationResult ConfigChange "
    "WorktreeCreate WorktreeRemove InstructionsLoaded CwdChanged FileChanged DirectoryAdded MessageDisplay "
    "PreSkillShellCommand".split()
)


@cache
def other_kinds() -> dict[str, Kind]:
    """The remaining top-level keys. They matter because a bad value in one voids the whole file."""
    named = {"any": _ANY, "flag": _FLAG, "text": _TEXT, "number": _NUMBER, "strings": _STRINGS}
    table = json.loads(Path(__file__).with_name("other_keys.json").read_bytes())
    return {key: named.get(kind) or _one_of(*kind.split("|")) for kind, keys in table.items() for key in keys}


@cache
def children(section: str) -> frozenset[str]:
    """Every key that Claude Code knows in a section."""
    typed = frozenset(key for path in KINDS for parent, _, key in [path.rpartition(".")] if parent == section)
    return typed if section else typed.union(other_kinds())
