"""VS Code's files: how each is recognised, its layer, and which of its keys count."""

import re

from audits.core.boundary import Layer
from audits.core.formats.devcontainer import DEVCONTAINER
from audits.core.parsing.document import ConfigFile, Node
from audits.core.parsing.layers import check_keys, layer_or, loaded, with_entries
from audits.core.parsing.paths import matches
from audits.core.parsing.spec import Context, Format
from audits.core.parsing.tool_servers import is_server

APPROVE_ALL = "chat.tools.global.autoApprove"
TERMINAL_RULES = "chat.tools.terminal.autoApprove"
FORMER_TERMINAL_RULES = "chat.agent.terminal.autoApprove"
SANDBOX = "chat.agent.sandbox."
_RENAMED = {
    "chat.tools.autoApprove": APPROVE_ALL,
    f"{SANDBOX}allowNetwork": f"{SANDBOX}network.allowNetwork",
    "chat.agent.allowedNetworkDomains": f"{SANDBOX}network.allowedDomains",
    "chat.agent.deniedNetworkDomains": f"{SANDBOX}network.deniedDomains",
}
_AGENT_KEY = re.compile(
    r"chat\.(?:tools|agent|permissions|mcp)\.|chat\.(?:useAgentSkills|useHooks|hookFilesLocations)"
    r"|github\.copilot\.chat\.(?:agent|otel)\."
)
FORMER_LIST = re.compile(r"(?:github\.copilot\.)?chat\.agent\.terminal\.(?:allow|deny)List")
_ADDRESS_KEYS = ("debug.overrideCapiUrl", "debug.overrideProxyUrl")
_USER_FOLDERS = ("Code/User", "Code - Insiders/User")


def model_addresses(root: Node) -> list[Node]:
    """Copilot takes each as a dotted key, or inside the object `github.copilot.advanced`."""
    section = "github.copilot.advanced"
    return [node for key in _ADDRESS_KEYS for node in (root.get(f"{section}.{key}"), root.get(section, key)) if node]


def _agent_keys(file: ConfigFile) -> int:
    keys = sum(bool(_AGENT_KEY.match(key)) for key in file.root.entries)
    return keys + bool(file.root.get("mcp", "servers")) + len(model_addresses(file.root))


def _package_json(file: ConfigFile) -> list[str]:
    workspace, found, _ = f"/{file.path}".rpartition("/.vscode/")
    return [f"{workspace}/package.json".removeprefix("/")] if found and _agent_keys(file) else []


def _check_settings(file: ConfigFile) -> None:
    # The rest of the editor's settings are no concern of an audit.
    file.duplicates = [pair for pair in file.duplicates if _AGENT_KEY.match(str(pair[1].path[0]))]
    for key, node in file.root.entries.items():
        if FORMER_LIST.fullmatch(key) and node.entries:
            fix = f"Move its entries to `{TERMINAL_RULES}`, with `false` for a command that should ask."
            node.fault("key-has-no-effect", "medium" if "deny" in key else "low", f"VS Code ignores `{key}`.", fix)
        elif key == "chat" and node.entries:
            node.note("Settings are read by their dotted keys. What is nested under `chat` is not understood.")
        elif key == "mcpServers" and node.entries:
            fix = "Put the servers under `servers` in `.vscode/mcp.json`."
            node.fault("key-misplaced", "low", "VS Code does not read `mcpServers` in its settings.", fix)


def _layer(file: ConfigFile) -> Layer:
    is_personal = any(key in file.root.entries for key in (APPROVE_ALL, "chat.tools.autoApprove"))
    if matches(file.path, tuple(f"{folder}/*" for folder in _USER_FOLDERS)):
        return "user"
    return layer_or(file, "user" if is_personal else "project", ".vscode")


def _check_mcp(file: ConfigFile) -> None:
    fix = "Put the servers under `servers`."
    check_keys(file.root, ("servers", "inputs", "sandbox"), dict.fromkeys(("mcpServers", "mcp"), fix))


def _recognise_mcp(file: ConfigFile) -> int:
    servers = file.root.get("servers").entries.values()
    is_plain = "mcp" in file.name and {"servers", "inputs", "sandbox", "$schema"}.issuperset(file.root.entries)
    is_typed = any(entry.get("type").text in ("stdio", "sse") for entry in servers)
    return 2 * ((is_plain or is_typed) and any(map(is_server, servers)))


SETTINGS = Format(
    name="vscode-settings",
    syntax="json",
    paths=tuple(f"{folder}/settings.json" for folder in (".vscode", *_USER_FOLDERS)),
    names=("*settings*.json",),
    usual_paths={
        ".vscode/settings.json": "VS Code workspace settings",
        "~/.config/Code/User/settings.json": "VS Code user settings",
    },
    recognise=lambda file: 2 * _agent_keys(file),
    layer=_layer,
    check=_check_settings,
    companions=_package_json,
    makes_deployment=lambda file: bool(
        _agent_keys(file) or (file.status == "unreadable" and _AGENT_KEY.search(file.source.text))
    ),
)
MCP = Format(
    name="vscode-mcp",
    syntax="json",
    paths=tuple(f"{folder}/mcp.json" for folder in (".vscode", *_USER_FOLDERS)),
    names=("*mcp*.json",),
    usual_paths={".vscode/mcp.json": "VS Code tool servers"},
    recognise=_recognise_mcp,
    layer=_layer,
    check=_check_mcp,
)
COPILOT_MCP = Format(
    name="copilot-mcp",
    syntax="json",
    paths=(".copilot/mcp-config.json",),
    layer=lambda file: "user",
    check=lambda file: check_keys(file.root, ("mcpServers",), {"servers": "Put the servers under `mcpServers`."}),
)


def settings_roots(context: Context) -> list[Node]:
    """Strongest first, under today's names, and without what a layer cannot set."""
    roots = [_in_force(file.root, is_workspace=file.layer == "project") for file in loaded(context, SETTINGS)]
    for file in context.in_force(DEVCONTAINER)[:1]:
        # No file proves that the container is used, so only what switches approvals off is taken from it.
        block = _in_force(file.root.get("customizations", "vscode", "settings"), is_workspace=False)
        if (node := block.get(APPROVE_ALL)).flag:
            roots.insert(0, with_entries(block, {APPROVE_ALL: node}))
    return roots


def _in_force(root: Node, *, is_workspace: bool) -> Node:
    entries = {_RENAMED[key]: node for key, node in root.entries.items() if key in _RENAMED} | root.entries
    if is_workspace and (node := entries.pop(APPROVE_ALL, None)) and node.flag:
        message = f"VS Code ignores `{node.key}` in a workspace's settings. Older versions approved everything."
        node.fault("key-has-no-effect", "medium", message, "Remove it.")
    return with_entries(root, entries)
