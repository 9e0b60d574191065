"""`.mcp.json`, which several agents read. Each agent's importer takes the servers by its own rules."""

from audits.core.agent_spec import Agents
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.spec import Context, Format, Importer
from audits.core.parsing.tool_servers import add_server, is_server

_OTHER_WRAPPERS = ("servers", "mcp_servers", "mcp", "mcpservers", "mcp-servers")


def server_entries(file: ConfigFile) -> dict[str, Node]:
    """A plugin's file may leave out the `mcpServers` wrapper."""
    if wrapper := file.root.get("mcpServers"):
        return wrapper.entries
    return {name: entry for name, entry in file.root.entries.items() if is_server(entry)}


def _recognise(file: ConfigFile) -> int:
    keys = {key for key in file.root.entries if not key.startswith(("_", "$"))}
    if isinstance(file.root.get("mcpServers").value, dict):
        # Beside other keys, or in a settings file, the key is some agent's own.
        return 2 if keys == {"mcpServers"} and "settings" not in file.name else int("mcp" in file.name)
    return int("mcp" in file.name and bool(keys) and keys == set(server_entries(file)))


def _check(file: ConfigFile) -> None:
    wrapper = file.root.get("mcpServers")
    if wrapper and not isinstance(wrapper.value, dict):
        file.ignore(
            "`mcpServers` must be an object of servers by name.", 'Write {"NAME": {"command": …}}.', wrapper.line
        )
    used = {"mcpServers"} if wrapper else set(server_entries(file))
    unknown = []
    for key, node in file.root.entries.items():
        if key in used or key.startswith(("_", "$")):
            continue
        if is_server(node) or (key.lower() in _OTHER_WRAPPERS and node.entries):
            fix = "Put the servers under `mcpServers`."
            node.fault("key-misplaced", "low", f"What stands under {quoted([key])} is not loaded.", fix)
        else:
            unknown.append(key)
    if unknown:
        file.note(f"Not understood: {quoted(unknown)}.")
    if used and not wrapper and file.name == ".mcp.json":
        file.note("Without `mcpServers` around them, these servers start only where this folder is a plugin.")


MCP_JSON = Format(
    name="mcp-json",
    syntax="json",
    shared=True,
    paths=(".mcp.json",),
    names=("*mcp*.json",),
    usual_paths={".mcp.json": "Tool servers of the project"},
    recognise=_recognise,
    check=_check,
    may_be_empty=False,
    in_subfolders=(".mcp.json",),
)


def _read(context: Context) -> None:
    if context.agent.reads_mcp_json:
        return
    for file in context.in_force(MCP_JSON):
        context.builder.extend("tool_servers", (), file.root.origin)
        for entry in server_entries(file).values():
            add_server(context.builder, entry, beside=True)


def importer(agents: Agents) -> Importer:
    readers = tuple(name for name, agent in agents.items() if agent.reads_mcp_json)
    return Importer(formats=(MCP_JSON._replace(agents=readers),), read=_read)
