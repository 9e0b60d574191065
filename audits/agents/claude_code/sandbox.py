"""The sandbox around shell commands: its exits, paths, network and hidden credentials."""

import re
from typing import Literal

from audits.agents.claude_code import permissions
from audits.agents.claude_code.settings import (
    ANYWHERE,
    MANAGED_ONLY,
    NOT_REPOSITORY,
    KeyScope,
    Settings,
    locked_by,
)
from audits.core.boundary import Mount
from audits.core.boundary.reach import is_engine_socket, write_reaches
from audits.core.parsing.document import Node
from audits.core.parsing.types import REPOSITORY_LAYERS

_SANDBOX_OFF = KeyScope((), "the sandbox is off", "Set `sandbox.enabled` to true.", "high")
_LOOSENING_VOID = KeyScope(REPOSITORY_LAYERS, "managed settings lock the sandbox, and a repository cannot loosen it")
_LOOSER_FROM_REPOSITORY = NOT_REPOSITORY._replace(why="a repository cannot weaken the sandbox this way", severity="low")
_PRESET_STORES = (
    "~/.ssh",
    "~/.aws",
    "~/.config/gcloud",
    "~/.azure",
    "~/.okta",
    "~/.vault-token",
    "~/.terraform.d",
    "~/.gnupg",
)
_PATH_LISTS: dict[str, Literal["write", "read", "hidden"]] = {
    "allowWrite": "write",
    "allow": "write",
    "allowRead": "read",
    "denyWrite": "read",
    "denyRead": "hidden",
    "deny": "hidden",
}
_FETCH_RULE = re.compile(r"WebFetch\(domain:(.+)\)")


def read(settings: Settings, mode: str, mode_source: Node | None) -> None:
    enabled = _strict_first(settings, "enabled", strict=True)
    covers = settings.top("sandbox.network.covers")
    if not enabled and covers and covers.text == "everything":
        covers.note("This turns the sandbox on under macOS only, so it earns no credit without `sandbox.enabled`.")
    if not (enabled and enabled.flag):
        _read_off(settings, enabled)
        return
    settings.context.assume("Claude Code runs on macOS, Linux or WSL2, where its sandbox works.")
    settings.set("sandbox.enabled", True, enabled)
    settings.set("sandbox.covers", "commands", None)
    required = _strict_first(settings, "failIfUnavailable", strict=True)
    settings.set("sandbox.fails_open", not (required and required.flag), required)
    retry = _retry(settings)
    settings.set("sandbox.unsandboxed_retry", not retry or retry.flag, retry)
    only_managed = settings.switch("sandbox.allowManagedExcludedCommandsOnly", MANAGED_ONLY)
    scope = locked_by(only_managed.key) if only_managed else _loosening(settings)
    settings.set_list("sandbox.excluded_commands", settings.joined("sandbox.excludedCommands", scope))
    _read_weaknesses(settings)
    _read_network(settings, mode, mode_source)
    _read_paths(settings)
    _read_hidden_credentials(settings)


def auto_allows(settings: Settings) -> tuple[bool, Node | None]:
    """Whether sandboxed commands skip approval, and the key that says so."""
    if not settings.builder.get("sandbox.enabled"):
        return False, None
    node = settings.top("sandbox.autoAllowBashIfSandboxed")
    return (node.flag is True if node else not settings.since("2.1.324")), node


def _read_off(settings: Settings, switch: Node | None) -> None:
    settings.set("sandbox.enabled", False, switch)
    settings.set("egress.sandbox_network", "open", switch)
    scope = _SANDBOX_OFF
    if switch:
        scope = scope._replace(
            why=f"{switch.file.path} turns the sandbox off", fix="Set `sandbox.enabled` to true there."
        )
    for block in settings.nodes("sandbox"):
        # Whoever wrote "enabled": false beside the other keys knows that they are idle.
        if block.get("enabled").flag is False:
            continue
        for node in block.entries.values():
            if node.plain() not in ([], {}):
                settings.void(node, scope)


def _is_locked(settings: Settings) -> bool:
    retry = settings.top("sandbox.allowUnsandboxedCommands")
    no_retry = retry is not None and retry.file.layer == "managed" and retry.flag is False
    return no_retry or bool(settings.switch("sandbox.network.allowManagedDomainsOnly", MANAGED_ONLY))


def _loosening(settings: Settings) -> KeyScope:
    return _LOOSENING_VOID if _is_locked(settings) else ANYWHERE


def _strict_first(settings: Settings, key: str, *, strict: bool, holds: bool | None = None) -> Node | None:
    """The deciding value of a switch whose strict value, set outside the repository, may be safe from it."""
    nodes = settings.nodes(f"sandbox.{key}")
    outer = next((node for node in nodes if node.file.layer not in REPOSITORY_LAYERS), None)
    if outer and outer.flag is strict and (_is_locked(settings) if holds is None else holds):
        for node in nodes:
            if node.file.layer in REPOSITORY_LAYERS and node.flag is not strict:
                settings.void(node, locked_by(key))
        return outer
    return next(iter(nodes), None)


def _retry(settings: Settings) -> Node | None:
    return _strict_first(settings, "allowUnsandboxedCommands", strict=False, holds=settings.since("2.1.285"))


def _read_weaknesses(settings: Settings) -> None:
    loosening, found = _loosening(settings), []
    for key in ("enableWeakerNestedSandbox", "enableWeakerNetworkIsolation", "network.allowAllUnixSockets"):
        found.append(settings.switch(f"sandbox.{key}", loosening))
    for key in ("allowAppleEvents", "allowNestedUserNamespaces", "allowNewRepositories", "filesystem.disabled"):
        found.append(settings.switch(f"sandbox.{key}", _LOOSER_FROM_REPOSITORY))
    settings.set("sandbox.weakened_by", [], None)
    for node in filter(None, found):
        settings.builder.add("sandbox.weakened_by", node.name, node.origin)
    valued = [
        *(n for n in settings.joined("sandbox.network.allowUnixSockets", loosening) if is_engine_socket(n.as_text)),
        *(n for n in settings.joined("sandbox.filesystem.allowWrite", loosening) if write_reaches(n.as_text)),
        *(n for n in settings.joined("permissions.additionalDirectories") if write_reaches(n.as_text)),
        *(n for n in settings.nodes("sandbox.limits")[:1] if n.text == "network"),
    ]
    for node in valued:
        settings.builder.add("sandbox.weakened_by", f"{node.name}: {node.as_text}", node.origin)


def _read_network(settings: Settings, mode: str, mode_source: Node | None) -> None:
    only_managed = settings.switch("sandbox.network.allowManagedDomainsOnly", MANAGED_ONLY)
    strict = settings.switch("sandbox.network.strictAllowlist", NOT_REPOSITORY)
    scope = locked_by(only_managed.key) if only_managed else _loosening(settings)
    allowed = settings.joined("sandbox.network.allowedDomains", scope)
    allowed += _targets(settings.joined("sandbox.network.allow", scope), "domain")
    denied = settings.joined("sandbox.network.deniedDomains")
    denied += [node for node in settings.joined("sandbox.network.deny") if node.text]
    settings.set_list("egress.allowed_domains", allowed)
    settings.set_list("egress.denied_domains", denied)
    for fact, rules in (
        (
            "egress.allowed_domains",
            [n for n in permissions.rules(settings, "allow") if n.file.layer not in scope.void_in],
        ),
        ("egress.denied_domains", permissions.rules(settings, "deny")),
    ):
        for rule in rules:
            if host := _FETCH_RULE.fullmatch(rule.as_text):
                settings.builder.add(fact, host[1], rule.origin)
    # Claude Code's own description of the proxy keys says so. Nothing says so of a repository's domains.
    proxy_scope = locked_by(strict.key, REPOSITORY_LAYERS) if strict and not only_managed else scope
    if proxy := settings.top("sandbox.network.httpProxyPort", proxy_scope):
        proxy.note("This proxy replaces the built-in filter, so what the sandbox can reach is unknown.")
    elif only_managed or strict:
        network = "allowlist" if settings.builder.get("egress.allowed_domains") else "none"
        settings.set("egress.sandbox_network", network, only_managed or strict)
    elif mode == "bypassPermissions":
        # Nobody is asked in this mode, so an unlisted host is let through.
        settings.set("egress.sandbox_network", "open", mode_source)
    else:
        settings.set("egress.sandbox_network", "ask", None)


def _targets(entries: list[Node], key: str) -> list[Node]:
    """An entry of the newer lists is a string, or an object that names one or several under `key`."""
    return [node for entry in entries for node in (entry.get(key) if entry.entries else entry).strings]


def _read_paths(settings: Settings) -> None:
    if "sandbox.filesystem.disabled" in settings.builder.get("sandbox.weakened_by"):
        return
    only_managed = settings.switch("sandbox.filesystem.allowManagedReadPathsOnly", MANAGED_ONLY)
    for key, access in _PATH_LISTS.items():
        scope = _loosening(settings) if access == "write" else ANYWHERE
        if key == "allowRead" and only_managed:
            scope = locked_by(only_managed.key)
        for entry in settings.joined(f"sandbox.filesystem.{key}", scope):
            only_writes = key == "deny" and entry.get("access").text == "write"
            for node in _targets([entry], "path"):
                mount = Mount(path=node.as_text, access="read" if only_writes else access, granted_by="sandbox")
                settings.builder.add("mounts", mount, node.origin)


def _read_hidden_credentials(settings: Settings) -> None:
    hides_files = "sandbox.filesystem.disabled" not in settings.builder.get("sandbox.weakened_by")
    hidden = []
    for key, name in (("files", "path"), ("envVars", "name")):
        if hides_files or key == "envVars":
            hidden += [entry.get(name) for entry in settings.joined(f"sandbox.credentials.{key}")]
    settings.set_list("credentials.hidden", hidden)
    preset = settings.top("sandbox.credentials.preset", _LOOSER_FROM_REPOSITORY)
    if hides_files and settings.since("2.1.345") and not (preset and preset.text == "none"):
        reopened = {node.as_text.rstrip("/*") for node in settings.joined("sandbox.filesystem.allowRead")}
        stores = [store for store in _PRESET_STORES if store not in reopened]
        settings.builder.extend("credentials.hidden", stores, settings.origin(preset))
