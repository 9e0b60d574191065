"""One MCP server's entry, in the spellings that the agents share."""

from audits.core.boundary import BoundaryBuilder, ToolServer
from audits.core.boundary.model import entry_path
from audits.core.parsing import credentials, launchers
from audits.core.parsing.document import Node, quoted
from audits.core.redaction import is_credential_name

_URL_KEYS = ("httpUrl", "url", "serverUrl")


def server_url(entry: Node) -> Node:
    return next((node for key in _URL_KEYS if (node := entry.get(key)).text), entry.get("url"))


def command_line(entry: Node) -> list[str]:
    """`command` may be a program, a whole command line or an array."""
    command, arguments = entry.get("command"), [node.as_text for node in entry.get("args").elements]
    if not command.text:
        return [node.as_text for node in command.elements] + arguments
    return launchers.words_of(command.text, arguments)


def is_server(entry: Node) -> bool:
    return bool(entry.get("command").strings or server_url(entry).text)


def add_server(
    builder: BoundaryBuilder,
    entry: Node,
    *,
    name: str = "",
    auto_approved: bool | None = None,
    confined: bool = False,
    beside: bool = False,
) -> None:
    """Add a server and its credentials. Of two with one name the first stays, so start with the strongest layer.

    `confined` is for an agent that sandboxes the server itself. `beside` is for a server that no other of its name
    replaces: both are kept.
    """
    name = name or entry.key or "(unnamed)"
    if not is_server(entry):
        entry.note(f"The server {name} has neither a command nor a URL, so it is left out.")
        return
    if not beside and (first := builder.origins.get(f"tool_servers[{name}]")):
        entry.note(f"The server {quoted([name])} in {first} takes the place of this one.")
        return
    words, url = command_line(entry), server_url(entry).text
    if url and not (words and entry.get("type").text in ("stdio", "local")):
        server = ToolServer(name=name, transport="remote", address=url, auto_approved=auto_approved)
    else:
        launch = launchers.identify(words)
        if launch.sandbox_version:
            _add_runtime(builder, f"srt {launch.sandbox_version}", entry)
        server = ToolServer(
            name=name,
            transport="local",
            address=" ".join(words),
            package=launch.package,
            version=launch.version,
            pinned=launch.pinned,
            confined=confined or launch.confined,
            auto_approved=auto_approved,
        )
    server = builder.named_apart("tool_servers", server, entry.origin)
    builder.add("tool_servers", server, entry.origin)
    _add_credentials(builder, server.name, entry)


def add_blocked_server(builder: BoundaryBuilder, entry: Node, *, name: str = "") -> None:
    """One that is configured, but that a setting stops from starting. Its origin is `blocked_tool_servers[NAME]`."""
    apart = BoundaryBuilder(builder.agent)
    add_server(apart, entry, name=name)
    for server in apart.get("tool_servers") or ():
        if (place := entry_path("blocked_tool_servers", server)) not in builder.origins:
            builder.blocked_tool_servers.append(server)
            builder.origins[place] = entry.origin


def _add_runtime(builder: BoundaryBuilder, runtime: str, entry: Node) -> None:
    """It earns no credit as the agent's sandbox. Its version is what advisories are matched against."""
    named = filter(None, [*(builder.get("sandbox.runtime") or "").split(", "), runtime])
    builder.set("sandbox.runtime", ", ".join(dict.fromkeys(named)), entry.origin)


def _add_credentials(builder: BoundaryBuilder, name: str, entry: Node) -> None:
    for key in ("env", "environment", "env_vars"):
        credentials.add_variables(builder, entry.get(key))
    for key in ("headers", "http_headers", "auth", "oauth"):
        for header, node in entry.get(key).entries.items():
            credentials.add_referenced(builder, node, label=f"{name} {header}", any_name=is_credential_name(header))
    for node in (entry.get("bearer_token_env_var"), *entry.get("env_http_headers").entries.values()):
        if node.key == "bearer_token_env_var" or is_credential_name(node.key) or is_credential_name(node.as_text):
            credentials.add_credential(builder, node.as_text, node)
    credentials.add_referenced(builder, server_url(entry), label=f"{name} URL")
    for node in (*entry.get("command").strings, *entry.get("args").strings):
        if node.as_text.isupper() and node.as_text.isidentifier() and is_credential_name(node.as_text):
            credentials.add_credential(builder, node.as_text, node)
        credentials.add_referenced(builder, node, label=f"{name} argument")
