"""Gemini CLI's tool servers: those of its settings, subagents and extensions, and the lists that admit them."""

from collections.abc import Iterator

from audits.agents.gemini_cli.files import AGENT, EXTENSION, SETTINGS
from audits.core.boundary import Extension
from audits.core.parsing.document import Node, quoted
from audits.core.parsing.layers import Layers, with_entries
from audits.core.parsing.tool_servers import add_blocked_server, add_server


def read(settings: Layers) -> None:
    allowed = _allowed(settings)
    if settings.context.supplied(SETTINGS):
        settings.know("tool_servers")
        source = allowed[0] if allowed else settings.get("mcp", "allowed")
        settings.set("extensions.tool_server_admission", "allowlist" if allowed else "any", source)
        if allowed:
            settings.add_texts("extensions.allowed_tool_servers", allowed)
    admitted = {node.text for node in allowed}
    excluded = {node.text for node in settings.joined("mcp", "excluded")}
    # Only the strongest layer's list approves tools.
    approved = {node.text for node in settings.get("mcp", "allowed").strings}
    for name, entry in _servers(settings):
        if name in excluded or (admitted and name not in admitted):
            entry.note(f"`mcp.allowed` or `mcp.excluded` keeps the server {quoted([name])} from starting.")
            add_blocked_server(settings.builder, entry, name=name)
        else:
            is_approved = bool(entry.get("trust").flag or approved & {name, "*"})
            of_subagent = entry.file.format == AGENT.name
            add_server(settings.builder, entry, name=name, auto_approved=is_approved, beside=of_subagent)


def _allowed(settings: Layers) -> list[Node]:
    """The names that every file's list has. Gemini CLI takes an empty result for no list at all."""
    lists = [node for node in settings.each("mcp", "allowed") if isinstance(node.value, list)]
    if not lists:
        return []
    shared = set.intersection(*({node.as_text.strip().lower() for node in one.strings} for one in lists))
    # The names keep the spelling of the system's list, or else the user's, and must match a server's exactly.
    first = min(lists, key=lambda one: (one.file.layer != "managed", one.file.layer != "user"))
    if not shared:
        cause = f"The lists in {quoted([one.file.path for one in lists], quote='')} have no server in common"
        lists[-1].fault(
            "key-has-no-effect",
            "high",
            f"{cause if len(lists) > 1 else 'This list is empty'}, so `mcp.allowed` admits every server.",
            "Make sure that one name is in every file's list. To admit none, list a name that no server has.",
        )
    return [node for node in first.strings if node.as_text.strip().lower() in shared]


def _servers(settings: Layers) -> Iterator[tuple[str, Node]]:
    """Of two with one name, the one that counts comes first."""
    if (command := settings.get("mcp", "serverCommand")).text:
        yield "mcp", with_entries(command, {"command": command})
    for block in settings.each("mcpServers"):
        yield from block.entries.items()
    for file in settings.context.in_force(EXTENSION):
        if file.layer != "user":
            file.pass_over("Gemini CLI loads extensions only from the home folder.")
            continue
        name = file.root.get("name").text or file.path.split("/")[-2]
        settings.builder.add("extensions.installed", Extension(kind="plugin", name=name), file.root.origin)
        yield from file.root.get("mcpServers").entries.items()
    for file in settings.context.in_force(AGENT):
        for name, entry in (file.root.get("mcp_servers") or file.root.get("mcpServers")).entries.items():
            address = entry.get("http_url")
            yield name, with_entries(entry, entry.entries | {"httpUrl": address}) if address else entry
