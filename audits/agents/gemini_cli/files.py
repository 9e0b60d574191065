"""Gemini CLI's files: how each is recognised, its layer, and what makes the agent drop it or a key."""

import posixpath
import re
from collections.abc import Iterable

from audits.agents.gemini_cli import env
from audits.agents.gemini_cli.spelling import GEMINI_DECISIONS, GEMINI_SHELL
from audits.core.boundary import Layer
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.hook_dialects import Dialect
from audits.core.parsing.layers import check_keys, in_folder, layer_or
from audits.core.parsing.paths import layer_of, matches
from audits.core.parsing.spec import Format
from audits.core.parsing.syntax import front_matter

HOOK_DIALECT = Dialect(
    gating=("BeforeTool",),
    too_late={"AfterTool": "BeforeTool"},
    other_events=(
        *("BeforeAgent", "AfterAgent", "BeforeModel", "AfterModel", "BeforeToolSelection"),
        *("SessionStart", "SessionEnd", "PreCompress", "Notification"),
    ),
    foreign_events={"PreToolUse": "BeforeTool", "PostToolUse": "AfterTool"},
    foreign_tools={"Bash": GEMINI_SHELL, "Write": "write_file", "Edit": "replace", "Read": "read_file"},
    timeout_in_milliseconds=True,
)
_SYSTEM_FOLDERS = ("gemini-cli", "GeminiCli")
_SECTIONS = {
    "general": "defaultApprovalMode enableAutoUpdate disableAutoUpdate checkpointing sessionRetention vimMode "
    "preferredEditor previewFeatures plan devtools",
    "tools": "sandbox sandboxAllowedPaths sandboxNetworkAccess shell core allowed confirmationRequired exclude "
    "approvalMode discoveryCommand callCommand useRipgrep truncateToolOutputThreshold disableLLMCorrection",
    "security": "toolSandboxing disableYoloMode disableAlwaysAllow enablePermanentToolApproval auth folderTrust "
    "autoAddToPolicyByDefault blockGitExtensions allowedExtensions environmentVariableRedaction enableConseca",
    "mcp": "allowed excluded serverCommand autoAllowInHeadless",
    "telemetry": "enabled target otlpEndpoint otlpHeaders otlpProtocol outfile logPrompts useCollector useCliAuth",
}
_FLAT_KEYS = ("sandbox", "coreTools", "excludeTools", "autoAccept", "allowMCPServers", "excludeMCPServers")
_OWN_KEYS = ("policyPaths", "adminPolicyPaths", "hooksConfig", "contextFileName", "selectedAuthType", *_FLAT_KEYS[1:])
_KEYS = frozenset((*_SECTIONS, *_OWN_KEYS, *_FLAT_KEYS)).union(
    ("mcpServers", "output", "ui", "ide", "privacy", "billing", "model", "modelConfigs", "agents", "context", "admin"),
    ("useWriteTodos", "advanced", "experimental", "extensions", "skills", "hooks", "contextManagement", "theme"),
)
_HOMES = {
    "defaultApprovalMode": "general",
    **dict.fromkeys(("toolSandboxing", "disableYoloMode", "disableAlwaysAllow", "blockGitExtensions"), "security"),
    **dict.fromkeys(("environmentVariableRedaction", "allowedExtensions"), "security"),
    **dict.fromkeys(("confirmationRequired", "sandboxNetworkAccess", "sandbox"), "tools"),
}
_FOREIGN = {
    **dict.fromkeys(("servers", "mcp_servers"), "Put the servers under `mcpServers`."),
    "permissions": "Write the rules as `[[rule]]` tables in `~/.gemini/policies/`, or use `tools.allowed`.",
}
_REFUSED = frozenset(("bom", "utf-16", "wide", "padding"))
_MODES = ("default", "autoEdit", "plan", "yolo")
_KINDS = {str: "one string", bool: "true or false", dict: "a table"}
RULE_TYPES: dict[str, type] = {
    **dict.fromkeys(("commandRegex", "argsPattern", "mcpName", "subagent", "denyMessage", "deny_message"), str),
    **dict.fromkeys(("allowRedirection", "allow_redirection", "interactive"), bool),
    **dict.fromkeys(("allowCommandSubstitution", "allow_command_substitution"), bool),
    "toolAnnotations": dict,
}
_CHECKER_KEYS = ("commandRegex", "argsPattern", "mcpName", "toolAnnotations")


def is_system_defaults(file: ConfigFile) -> bool:
    return file.name == "system-defaults.json"


def _check_settings(file: ConfigFile) -> None:
    file.require_strict_json("Gemini CLI", allow_comments=True)
    root = file.root
    moves = {key: f"Move it under `{home}`." for key, home in _HOMES.items()}
    check_keys(root, _KEYS, _FOREIGN | {key: fix for key, fix in moves.items() if key not in _FLAT_KEYS})
    for section in ("tools", "security", "mcp"):
        misplaced = {key: fix for key, fix in moves.items() if _HOMES[key] != section}
        check_keys(root.get(section), _SECTIONS[section].split(), misplaced | {"servers": _FOREIGN["servers"]})
    if flat := [node for key in _FLAT_KEYS if (node := root.get(key))]:
        names = quoted([node.key for node in flat])
        flat[0].note(f"{names}: whether a spelling from before 0.3.0 still works is unknown, so it earns no credit.")
    if (admin := root.get("admin")).entries:
        fix = "Use `security.disableYoloMode`, `mcp.allowed` and policy files, or set these in the admin console."
        admin.fault("key-has-no-effect", "high", "Gemini CLI discards `admin` settings that come from a file.", fix)


def _recognise_settings(file: ConfigFile) -> int:
    root = file.root
    signs = sum(key in known.split() for name, known in _SECTIONS.items() for key in root.get(name).entries)
    signs += sum(key in root.entries for key in _OWN_KEYS) + ("gemini-cli" in root.get("$schema").as_text)
    signs += sum(event.startswith(("Before", "After")) for event in root.get("hooks").entries)
    if "/" in file.path and "gemini" not in file.path.lower() and not file.source.inherited_from:
        # Applications have settings with such sections too. An attached file is known to be an agent's.
        return signs if signs > 2 and _KEYS.issuperset(root.entries.keys() - {"$schema"}) else 0
    has_servers = "settings" in file.name and root.get("mcpServers") and _KEYS.issuperset(root.entries)
    return 2 * signs if not _KEYS.isdisjoint(root.entries) and signs else int(bool(has_servers))


def _layer(file: ConfigFile, guess: Layer) -> Layer:
    in_system = matches(file.path, tuple(f"{folder}/**/*" for folder in _SYSTEM_FOLDERS))
    return layer_or(file, "managed" if in_system or is_system_defaults(file) else guess, ".gemini")


def _match_problem(entry: Node, keys: Iterable[str]) -> str | None:
    """The correction for what a rule or a safety checker applies to, where that fails the schema."""
    if not entry.get("toolName"):
        return 'Give the rule a `toolName`, such as "*".'
    for node in filter(None, (entry.get("toolName"), entry.get("commandPrefix"))):
        if any(one.text is None for one in (node.elements if isinstance(node.value, list) else [node])):
            return f"Make `{node.key}` a string or a list of strings."
    modes = entry.get("modes")
    if modes and (not isinstance(modes.value, list) or any(mode.text not in _MODES for mode in modes.elements)):
        return f"Make `modes` a list from {quoted(list(_MODES))}."
    wrong = (key for key in keys if entry.get(key) and not isinstance(entry.get(key).value, RULE_TYPES[key]))
    return next((f"Make `{key}` {_KINDS[RULE_TYPES[key]]}." for key in wrong), None)


def _is_whole(node: Node) -> bool:
    return type(node.value) is int or (isinstance(node.value, float) and node.value.is_integer())


def _rule_problem(rule: Node) -> str | None:
    if rule.get("decision").text not in GEMINI_DECISIONS:
        return f"Set `decision` to one of {quoted(list(GEMINI_DECISIONS))}."
    if not _is_whole(priority := rule.get("priority")) or not 0 <= int(priority.value) <= 999:
        return "Set `priority` to a whole number from 0 to 999."
    return _match_problem(rule, RULE_TYPES)


def _checker_problem(entry: Node) -> str | None:
    kind, name = entry.get("checker", "type").text, entry.get("checker", "name").text
    if name is None or not (kind == "external" or (kind == "in-process" and name in ("allowed-path", "conseca"))):
        return "Give the safety checker a `checker` table with a `type` and a `name` that Gemini CLI knows."
    if entry.get("priority") and not _is_whole(entry.get("priority")):
        return "Set `priority` to a whole number."
    return _match_problem(entry, _CHECKER_KEYS)


def _check_policy(file: ConfigFile) -> None:
    if not is_sandbox_grants(file):
        check_keys(file.root, ("rule", "safety_checker"), {"rules": "Head each rule with `[[rule]]`."})
    for key, problem in (("rule", _rule_problem), ("safety_checker", _checker_problem)):
        entries = file.root.get(key)
        if entries and not isinstance(entries.value, list):
            reason = f"Gemini CLI drops a policy file whose `{key}` is not a list."
            file.ignore(reason, f"Write `[[{key}]]`.", entries.line)
        for entry in entries.elements:
            if fix := problem(entry):
                file.ignore("Gemini CLI drops a whole policy file when one rule fails its schema.", fix, entry.line)
            elif "" in (entry.get(name).text for name in ("toolName", "mcpName")) or entry.get("subagent").text == "":
                reason = "Gemini CLI does not start while a rule has an empty `toolName`, `mcpName` or `subagent`."
                file.ignore(reason, "Fill in the name, or remove the key.", entry.line)


def is_sandbox_grants(file: ConfigFile) -> bool:
    """The file in which Gemini CLI saves what the user has let sandboxed commands reach."""
    return file.layer == "user" and matches(file.path, ("policies/sandbox.toml",))


def project_top(file: ConfigFile) -> str:
    """The folder that holds the file's `.gemini`, with its final slash."""
    return file.path.rpartition(".gemini/")[0] if file.layer in ("project", None) else ""


def _companions(file: ConfigFile) -> list[str]:
    if layer_of(file.path) != "project" or not matches(file.path, (".gemini/settings.json",)):
        return []
    named = (node.as_text for key in ("policyPaths", "adminPolicyPaths") for node in file.root.get(key).strings)
    places = [posixpath.normpath(project_top(file) + path) for path in named if not re.match(r"[/~$%]|\w:", path)]
    policies = [place if place.endswith(".toml") else posixpath.normpath(f"{place}/*.toml") for place in places]
    return [f"{project_top(file)}.env", *(path for path in policies if not path.startswith("../"))]


def _agent_servers(text: str) -> str:
    """A subagent's front matter, where it has tool servers. No other part of the file starts a program."""
    block = front_matter(text)
    return block[0] if block and re.search("mcp_servers|mcpServers", block[1]) else ""


def _recognise_policy(file: ConfigFile) -> int:
    rules = file.root.get("rule").elements + file.root.get("rules").elements
    return sum(bool(rule.get("toolName") or rule.get("mcpName") or rule.get("commandPrefix")) for rule in rules)


SETTINGS = Format(
    name="gemini-settings",
    syntax="json",
    paths=(".gemini/settings.json", *(f"{name}/settings.json" for name in _SYSTEM_FOLDERS), "system-defaults.json"),
    names=("*settings*.json",),
    hint="gemini",
    usual_paths={
        ".gemini/settings.json": "Gemini CLI project settings",
        "~/.gemini/settings.json": "Gemini CLI user settings",
        "/etc/gemini-cli/settings.json": "Gemini CLI system settings",
        "/etc/gemini-cli/system-defaults.json": "Gemini CLI system defaults",
    },
    recognise=_recognise_settings,
    layer=lambda file: _layer(file, "user" if "/" in file.path else "project"),
    check=_check_settings,
    companions=_companions,
    refuses=_REFUSED,
)
POLICY = Format(
    name="gemini-policy",
    syntax="toml",
    paths=(*in_folder("gemini", "policies/*.toml"), *(f"{name}/policies/*.toml" for name in _SYSTEM_FOLDERS)),
    names=("policies/*.toml", "*polic*.toml"),
    usual_paths={
        "~/.gemini/policies/rules.toml": "Gemini CLI user policy",
        "/etc/gemini-cli/policies/rules.toml": "Gemini CLI admin policy",
    },
    recognise=_recognise_policy,
    layer=lambda file: _layer(file, "user"),
    check=_check_policy,
    refuses=_REFUSED | {"cr"},
)
ENV = Format(
    name="gemini-env",
    syntax="text",
    paths=(".gemini/.env",),
    usual_paths={".gemini/.env": "Gemini CLI project variables"},
    check=env.parse,
    keep=env.keep,
    in_subfolders=("*",),
)
# Most repositories have one, so it is read only beside Gemini CLI's settings.
PLAIN_ENV = ENV._replace(
    name="gemini-plain-env", paths=(".env",), usual_paths={}, only_when_named=True, makes_deployment=lambda file: False
)
AGENT = Format(
    name="gemini-agent",
    syntax="front_matter",
    paths=(".gemini/agents/*.md",),
    makes_deployment=lambda file: bool(file.root.entries),
    keep=_agent_servers,
)
EXTENSION = Format(
    name="gemini-extension",
    syntax="json",
    paths=(".gemini/extensions/*/gemini-extension.json",),
    makes_deployment=lambda file: layer_of(file.path) == "user",
)
