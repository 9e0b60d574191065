"""The code that Claude Code runs besides tool calls: hooks, helper commands and installed plugins."""

import re

from audits.agents.claude_code.files import LAUNCH
from audits.agents.claude_code.hooks import read_hooks
from audits.agents.claude_code.settings import MANAGED_ONLY, KeyScope, Settings
from audits.core.boundary import Extension
from audits.core.parsing import credentials
from audits.core.parsing.document import Node, quoted
from audits.core.parsing.hooks import add_hooks

_HELPERS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "otelHeadersHelper"),
    *("customHeadersHelper", "proxyAuthHelper", "processWrapper"),
    *("statusLine.command", "subagentStatusLine.command", "fileSuggestion.command"),
    *("policyHelper.path", "sandbox.ripgrep.command", "sandbox.bwrapPath", "sandbox.socatPath"),
)
_SOURCE_KEYS = ("repo", "url", "package", "path", "hostPattern", "pathPattern")
_COMMIT = re.compile(r"[0-9a-f]{40}")


def read(settings: Settings) -> None:
    settings.set("extensions.installed", [], None)
    # Looked up even where there are no hooks, so that a lock in the wrong layer is reported.
    settings.switch("allowManagedHooksOnly", MANAGED_ONLY)
    for block in settings.nodes("hooks"):
        add_hook_block(settings, block)
    for key in _HELPERS:
        if node := settings.top(key):
            add_helper(settings, key.removesuffix(".command"), node.text or "", node)
    _read_plugins(settings)
    _read_admission(settings)


def add_helper(settings: Settings, name: str, command: str, node: Node) -> None:
    if command:
        settings.builder.add("extensions.installed", Extension(kind="helper", name=name, source=command), node.origin)


def read_previews(settings: Settings) -> None:
    """The servers that the desktop app starts to preview a web application."""
    for file in settings.context.in_force(LAUNCH):
        for entry in file.root.get("configurations").elements:
            keys = ("runtimeExecutable", "runtimeArgs", "program", "args")
            command = " ".join(node.as_text for key in keys for node in entry.get(key).strings)
            add_helper(settings, f"preview server {entry.get('name').as_text}".strip(), command, entry)


def plugins_only(settings: Settings, surface: str) -> Node | None:
    """The lock, if only plugins and managed settings may supply this kind of extension."""
    lock = settings.top("strictPluginOnlyCustomization", MANAGED_ONLY)
    return lock if lock and (lock.flag or surface in [node.text for node in lock.elements]) else None


def add_hook_block(settings: Settings, block: Node, *, always_on: bool = True, of_plugin: bool = False) -> None:
    if not block:
        return
    hooks = [hook._replace(always_on=always_on) for hook in read_hooks(block)]
    off = settings.switch("disableAllHooks")
    lock = off or settings.switch("allowManagedHooksOnly", MANAGED_ONLY)
    lock = lock or (None if of_plugin else plugins_only(settings, "hooks"))
    # Only managed settings can switch off managed hooks.
    if lock and (block.file.layer != "managed" or (off and off.file.layer == "managed")):
        fix = "Remove `disableAllHooks`." if off else "Have the hooks added to the managed settings."
        has_guard = any(hook.gates for hook in hooks)
        settings.void(block, KeyScope((), f"`{lock.key}` switches these hooks off", fix if has_guard else ""))
        return
    add_hooks(settings.builder, hooks)
    for hook in hooks:
        for header in hook.node.get("headers").entries.values():
            credentials.add_referenced(settings.builder, header, label=f"{hook.event} hook {header.key}")


def _source_name(source: Node) -> str:
    name = next((text for key in _SOURCE_KEYS if (text := source.get(key).text)), source.get("source").as_text)
    return f"{name}@{source.get('ref').text}" if source.get("ref").text else name


def _read_plugins(settings: Settings) -> None:
    marketplaces = settings.named("additionalMarketplaces") | settings.named("extraKnownMarketplaces")
    blocked = {_source_name(entry) for entry in settings.joined("blockedMarketplaces", MANAGED_ONLY)}
    for name, node in settings.named("enabledPlugins").items():
        if node.elements:
            node.note(f"Only `true` enables a plugin; a list of versions leaves {quoted([name])} off.")
        if not node.flag or not name:
            continue
        marketplace = name.rpartition("@")[2]
        source = marketplaces[marketplace].get("source") if marketplace in marketplaces else None
        if source and _source_name(source) in blocked:
            node.note(f"{quoted([name])} is not loaded: `blockedMarketplaces` lists its source.")
            continue
        # A branch or tag can move. A folder's content is whatever the repository holds.
        is_remote = source and source.get("source").text not in ("directory", "file", "settings")
        pinned = (
            any(_COMMIT.fullmatch(source.get(key).as_text) for key in ("ref", "sha")) if source and is_remote else None
        )
        plugin = Extension(
            kind="plugin", name=name, source=_source_name(source) if source else marketplace, pinned=pinned
        )
        settings.builder.add("extensions.installed", plugin, node.origin)


def _read_admission(settings: Settings) -> None:
    lists = settings.nodes("strictKnownMarketplaces", MANAGED_ONLY) + settings.nodes(
        "allowedMarketplaces", MANAGED_ONLY
    )
    entries = [entry for node in lists for entry in node.elements]
    if not lists or any(_source_name(entry) in (".*", "^.*$", ".+") for entry in entries):
        settings.set("extensions.admission", "any", next(iter(lists), None))
        return
    skills_locked = plugins_only(settings, "skills")
    if not skills_locked:
        lists[0].note("This limits plugins. Loose skills can still be added without `strictPluginOnlyCustomization`.")
    settings.set("extensions.admission", "none" if skills_locked and not entries else "allowlist", lists[0])
    settings.set("extensions.allowed_sources", [], lists[0])
    for entry in entries:
        if name := _source_name(entry):
            settings.builder.add("extensions.allowed_sources", name, entry.origin)
