"""Which MCP servers Claude Code starts, from all the places that define them, after its allow and deny lists."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from audits.agents.claude_code import extensions, front_matter
from audits.agents.claude_code.files import MANAGED_MCP, SETTINGS, STATE
from audits.agents.claude_code.settings import ANYWHERE, MANAGED_ONLY, Settings, locked_by
from audits.core.formats.mcp_json import MCP_JSON, server_entries
from audits.core.parsing.document import Node, quoted
from audits.core.parsing.tool_servers import add_blocked_server, add_server, command_line, server_url
from audits.core.redaction import MARKER, NOT_KEPT, is_hidden

_LISTING_KEYS = ("serverName", "serverCommand", "serverUrl")


def read(settings: Settings, of_plugins: list[Node]) -> None:
    context, builder = settings.context, settings.builder
    for file in context.in_force(MCP_JSON):
        # Under another name the file may be an editor's, which takes comments.
        if file.name == ".mcp.json":
            file.require_strict_json("Claude Code")
    only_managed = settings.switch("allowManagedMcpServersOnly", MANAGED_ONLY)
    allowlists = settings.nodes("allowedMcpServers", locked_by(only_managed.key) if only_managed else ANYWHERE)
    allowlists = [node for node in allowlists if _is_well_formed(node)]
    allowed = Listing([entry for node in allowlists for entry in node.elements])
    denied = Listing([e for node in settings.nodes("deniedMcpServers") if _is_well_formed(node) for e in node.elements])
    exclusive = [file.root.get("mcpServers") for file in context.in_force(MANAGED_MCP)]
    provided = [entry for node in exclusive for entry in node.entries.values()]
    provided += [e for node in settings.nodes("managedMcpServers", MANAGED_ONLY) for e in node.entries.values()]
    lock = extensions.plugins_only(settings, "mcp")

    _read_admission(settings, allowlists, exclusive, provided)
    for file in context.in_force(MCP_JSON, STATE, MANAGED_MCP)[:1]:
        builder.extend("tool_servers", (), file.root.origin)
    allows = {rule.pattern for rule in builder.get("policy.rules") or () if rule.decision == "allow"}
    rejected = {node.text for node in settings.joined("disabledMcpjsonServers")}
    for entry, beside in _entries(provided, of_plugins, settings):
        is_added = entry not in provided
        is_denied, is_admitted = denied.denies(entry), allowed.admits(entry) if is_added and allowlists else True
        reasons = {
            "`deniedMcpServers` lists it": is_denied,
            "`managed-mcp.json` admits no other server": is_added and exclusive,
            "`allowedMcpServers` does not list it": is_admitted is False,
            "`strictPluginOnlyCustomization` rules it out": is_added and lock and entry not in of_plugins,
            "`disabledMcpjsonServers` lists it": entry.file.format == MCP_JSON.name and entry.key in rejected,
        }
        if reason := next((reason for reason, holds in reasons.items() if holds), None):
            entry.note(f"Claude Code does not start {quoted([entry.key])}: {reason}.")
            add_blocked_server(builder, entry)
        elif _has_usable_type(entry):
            if is_denied is None or is_admitted is None:
                entry.note(f"{quoted([entry.key])} counts as started: whether a list stops it lies in values not kept.")
            approved = not allows.isdisjoint((f"mcp__{entry.key}", f"mcp__{entry.key}__*"))
            if beside or f"tool_servers[{entry.key}]" not in builder.origins:
                helper = entry.get("headersHelper")
                extensions.add_helper(settings, f"{entry.key} headersHelper", helper.as_text, helper)
            add_server(builder, entry, auto_approved=approved if context.supplied(SETTINGS) else None, beside=beside)


def _entries(provided: list[Node], of_plugins: list[Node], settings: Settings) -> Iterator[tuple[Node, bool]]:
    """Each server, and whether it starts beside another of its name. If not, the first counts.

    Plugins and subagents have names of their own. A server kept for one project replaces nothing in the others.
    """
    yield from ((entry, False) for entry in (*provided, *_added_by_users(settings)))
    for entry in (*_of_single_projects(settings), *of_plugins, *front_matter.inline_servers(settings)):
        yield entry, True


def _is_well_formed(listing: Node) -> bool:
    """Reports a list with malformed entries. It counts only if it is empty or some entry is sound."""
    sound = [entry for entry in listing.elements if any(entry.get(key).strings for key in _LISTING_KEYS)]
    if not isinstance(listing.value, list) or len(sound) < len(listing.elements):
        message = f"`{listing.key}` has an entry that names no server, and that entry does nothing."
        fix = 'Write a list of {"serverName": "…"}, {"serverCommand": ["…"]} or {"serverUrl": "…"}.'
        listing.fault("key-has-no-effect", "medium", message, fix)
    return bool(sound) or listing.value == []


def _added_by_users(settings: Settings) -> Iterator[Node]:
    """The project's, then the user's."""
    for file in settings.context.in_force(MCP_JSON):
        yield from server_entries(file).values()
    for file in settings.context.in_force(STATE):
        yield from file.root.get("mcpServers").entries.values()


def _of_single_projects(settings: Settings) -> Iterator[Node]:
    for file in settings.context.in_force(STATE):
        for project in file.root.get("projects").entries.values():
            if servers := project.get("mcpServers").entries:
                settings.context.assume(f"The servers that {file.path} keeps for single projects all count.")
                yield from servers.values()


def _has_usable_type(entry: Node) -> bool:
    # Under another name the file may be an editor's, in which a URL needs no type.
    is_claudes = entry.file.format != MCP_JSON.name or entry.file.name == ".mcp.json"
    if is_claudes and server_url(entry).text and not entry.get("type") and not entry.get("command"):
        message = f"Claude Code skips the server {quoted([entry.key])}: an entry with a `url` needs a `type`."
        entry.fault("key-has-no-effect", "low", message, 'Add `"type": "http"`.')
        return False
    return True


def _read_admission(settings: Settings, allowlists: list[Node], exclusive: list[Node], provided: list[Node]) -> None:
    builder = settings.builder
    entries = [] if exclusive else [entry for node in allowlists for entry in node.elements]
    source = next(iter(exclusive or allowlists), None)
    if source is None or any(entry.get("serverUrl").text in ("*", "https://*", "*://*") for entry in entries):
        if settings.context.supplied(SETTINGS):
            settings.set("extensions.tool_server_admission", "any", source)
        return
    builder.set("extensions.tool_server_admission", "allowlist" if entries or provided else "none", source.origin)
    builder.extend("extensions.allowed_tool_servers", (), source.origin)
    for entry in entries:
        if label := " ".join(node.as_text for node in entry.walk() if node.text):
            builder.add("extensions.allowed_tool_servers", label, entry.origin)
    for entry in provided:
        builder.add("extensions.allowed_tool_servers", entry.key, entry.origin)
    if not entries:
        builder.extend("tool_servers", (), source.origin)


class Listing:
    """`allowedMcpServers` or `deniedMcpServers`. An answer is None where it depends on a value that was not kept."""

    def __init__(self, entries: list[Node]) -> None:
        self.names = {name for entry in entries if (name := entry.get("serverName").text)}
        self.commands = {
            words for entry in entries if (words := tuple(n.as_text for n in entry.get("serverCommand").elements))
        }
        self.urls = {url for entry in entries if (url := entry.get("serverUrl").text)}

    def _matches_address(self, server: Node) -> bool | None:
        if url := server_url(server).text:
            return _any(_matches_url(url[:2000], glob[:500]) for glob in self.urls)
        words = command_line(server)
        return _any(_matches_command(words, listed) for listed in self.commands)

    def denies(self, server: Node) -> bool | None:
        return server.key in self.names or self._matches_address(server)

    def admits(self, server: Node) -> bool | None:
        """A name is only a label: it counts while the list has no address of the server's kind."""
        has_addresses = self.urls if server_url(server).text else self.commands
        return self._matches_address(server) if has_addresses else server.key in self.names


def _any(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False


def _known_start(text: str) -> str:
    return text.partition(MARKER)[0].partition(NOT_KEPT)[0]


def _matches_url(url: str, glob: str) -> bool | None:
    def fits(text: str, pattern: str) -> bool:
        return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))

    if not is_hidden(glob) and fits(url, glob):
        return True
    hosts = ["/".join(text.split("/")[:3]) for text in (url, glob)]
    may_share_host = fits(*hosts) or any(map(is_hidden, hosts))
    return None if may_share_host and is_hidden(url + glob) else False


def _matches_command(words: Sequence[str], listed: Sequence[str]) -> bool | None:
    ours, theirs = "\0".join(words), "\0".join(listed)
    if not is_hidden(ours + theirs):
        return ours == theirs
    for one, other in zip(ours.split("\0"), theirs.split("\0"), strict=False):
        # One marker can stand for several words, so nothing after it lines up.
        if is_hidden(one + other):
            starts = sorted((_known_start(one), _known_start(other)), key=len)
            return None if starts[1].startswith(starts[0]) else False
        if one != other:
            return False
    return False
