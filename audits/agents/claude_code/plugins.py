"""Plugins that Claude Code loads with no installation: the folders in `.claude/skills` that have a manifest."""

import re
from collections.abc import Iterator

from audits.agents.claude_code import extensions
from audits.agents.claude_code.files import PLUGIN
from audits.agents.claude_code.settings import MANAGED_ONLY, Settings
from audits.core.boundary import Extension
from audits.core.formats.mcp_json import server_entries
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.tool_servers import command_line

_FOLDER = re.compile(r"(?i).*?\.claude/skills/([^/]+)/")
_SOURCE = "skills-dir"


def read(settings: Settings) -> list[Node]:
    """Adds the plugins with their hooks and language servers, and gives their tool servers."""
    folders: dict[tuple[str, str], dict[str, ConfigFile]] = {}
    for file in settings.context.in_force(PLUGIN):
        if found := _FOLDER.match(file.path):
            folders.setdefault((found[0], found[1]), {})[file.name] = file
    servers: list[Node] = []
    for (folder, name), parts in folders.items():
        manifest = parts.get("plugin.json")
        name = f"{(manifest and manifest.root.get('name').text) or name}@{_SOURCE}"
        why = _why_off(settings, name) if manifest else "its folder has no `.claude-plugin/plugin.json`"
        if why or not manifest:
            for file in parts.values():
                file.pass_over(f"Claude Code does not load this file: {why}.")
            continue
        plugin = Extension(kind="plugin", name=name, source=folder)
        settings.builder.add("extensions.installed", plugin, manifest.root.origin, replace=True)
        servers += _read_parts(settings, name, manifest.root, parts)
    return servers


def _why_off(settings: Settings, name: str) -> str:
    def lists_folder(*keys: str) -> bool:
        return any(one.get("source").text == _SOURCE for key in keys for one in settings.joined(key, MANAGED_ONLY))

    allowlists = ("strictKnownMarketplaces", "allowedMarketplaces")
    is_limited = any(settings.nodes(key, MANAGED_ONLY) for key in allowlists) and not lists_folder(*allowlists)
    if is_limited or lists_folder("blockedMarketplaces"):
        return "managed settings admit no plugin from a skills folder"
    switch = settings.named("enabledPlugins").get(name)
    return "`enabledPlugins` switches its plugin off" if switch and switch.flag is False else ""


def _read_parts(settings: Settings, name: str, manifest: Node, parts: dict[str, ConfigFile]) -> Iterator[Node]:
    """Each kind can stand in the manifest and in a file of its own."""
    for key in ("hooks", "mcpServers", "lspServers"):
        named = [node.as_text for node in manifest.get(key).strings]
        if unread := [path for path in named if path.rpartition("/")[2] not in parts]:
            manifest.get(key).note(f"{quoted(unread)} is not read, so what it starts is unknown.")
    for root in (manifest, *(file.root for key, file in parts.items() if key == "hooks.json")):
        if (block := root.get("hooks", "hooks") or root.get("hooks")).entries:
            extensions.add_hook_block(settings, block, of_plugin=True)
    for block in (manifest.get("lspServers"), *(file.root for key, file in parts.items() if key == ".lsp.json")):
        for language, entry in block.entries.items():
            extensions.add_helper(settings, f"{name} language server {language}", " ".join(command_line(entry)), entry)
    yield from manifest.get("mcpServers").entries.values()
    if ".mcp.json" in parts:
        yield from server_entries(parts[".mcp.json"]).values()
