"""The sandbox around commands, its network and paths, and who answers a request to leave it."""

from typing import Literal

from audits.agents.codex.config import SANDBOX_MODES, Config
from audits.core.boundary.reach import is_engine_socket, write_reaches
from audits.core.parsing.document import Node, quoted
from audits.core.parsing.layers import ABSENT, merged

_FULL_ACCESS = "danger-full-access"
_BUILT_IN = {":read-only": "read-only", ":workspace": "workspace-write", ":danger-full-access": _FULL_ACCESS}
_ACCESS: dict[str, Literal["write", "read", "hidden"]] = {"write": "write", "read": "read", "deny": "hidden"}


def read(config: Config) -> None:
    mode, source, profile = _mode(config)
    config.know("mounts")
    if mode == _FULL_ACCESS:
        config.no_sandbox(source)
    elif mode:
        config.set("sandbox.enabled", True, source)
        config.set("sandbox.covers", "commands")
        config.know("sandbox.excluded_commands", "sandbox.weakened_by")
        # A permission profile takes the place of the older table.
        by_mode = mode == "workspace-write" and source.key != "default_permissions"
        table = config.get("sandbox_workspace_write") if by_mode else ABSENT
        if not by_mode and (idle := config.get("sandbox_workspace_write")):
            idle.note('This table counts only under `sandbox_mode = "workspace-write"`.')
        _read_paths(config, mode, table, profile)
        _read_network(config, table.get("network_access") or profile.get("network", "enabled"), profile)
    if mode:
        _read_gates(config, mode, source)
    if (search := config.get("web_search")).text == "live":
        search.note("Live web search runs outside the sandbox and its network rules.")


def _mode(config: Config) -> tuple[str | None, Node, Node]:
    """The mode, the key that chose it, and the custom permission profile, if there is one."""
    chosen = (root.get("default_permissions") or root.get("sandbox_mode") for root in config.roots)
    source = next(filter(None, chosen), config.limits.get("default_permissions") or ABSENT)
    beaten = source.file.root.get("sandbox_mode")
    if source.key == "default_permissions" and beaten and _BUILT_IN.get(source.as_text) != beaten.text:
        message = "`default_permissions` in the same file overrides `sandbox_mode`."
        beaten.fault("key-has-no-effect", "medium", message, "Remove it.")
    name = source.text or "workspace-write"
    profiles = config.limits.get("allowed_permission_profiles")
    as_profile = next((key for key, mode in _BUILT_IN.items() if mode == name), name)
    if profiles and not profiles.get(as_profile).flag:
        _note_refused(source, profiles)
        permitted = (key for key, node in profiles.entries.items() if node.flag)
        source = config.limits.get("default_permissions") or profiles
        name = source.text or next(permitted, "")
    mode, profile = _resolve(config, name)
    if mode is None:
        source.note(f"The permission profile {quoted([name])} is in no supplied file, so the sandbox is unknown.")
        return None, source, profile
    limit = config.limits.get("allowed_sandbox_modes")
    permitted_modes = [found for found in SANDBOX_MODES if found in [node.text for node in limit.strings]]
    if permitted_modes and mode not in permitted_modes:
        _note_refused(source, limit)
        return permitted_modes[0], limit, ABSENT
    return mode, source, profile


def _resolve(config: Config, name: str) -> tuple[str | None, Node]:
    chain: dict[str, Node] = {}
    while name not in chain and (table := config.limits.get("permissions", name) or config.get("permissions", name)):
        chain[name] = table
        name = table.get("extends").text or ":read-only"
    return (name if name in SANDBOX_MODES else _BUILT_IN.get(name)), merged(chain.values())


def _note_refused(node: Node, limit: Node) -> None:
    if node:
        node.note(f"`{limit.key}` in {limit.file.path} does not permit this value, so Codex uses one that it does.")


def _read_paths(config: Config, mode: str, table: Node, profile: Node) -> None:
    config.add_mount(".", "write" if mode == "workspace-write" else "read")
    config.add_mounts(table.get("writable_roots").strings, "write")
    config.add_mounts(config.limits.joined("permissions", "filesystem", "deny_read"), "hidden")
    for node in profile.get("filesystem").walk():
        if access := _ACCESS.get(node.as_text):
            path = "/".join(map(str, node.path[3:]))
            config.add_mount(path or ".", access, node)
            if access == "write" and write_reaches(path):
                config.builder.add("sandbox.weakened_by", f"{node.name}: write", node.origin)


def _read_network(config: Config, enabled: Node, profile: Node) -> None:
    if not enabled.flag:
        config.set("egress.sandbox_network", "none", enabled)
        return
    managed, feature = config.limits.get("experimental_network"), config.feature("network_proxy")
    tables = [managed, config.get("features", "network_proxy"), profile.get("network")]
    proxy = next((node for node in (managed.get("enabled"), feature, feature.get("enabled")) if node.flag), ABSENT)
    if not proxy:
        config.set("egress.sandbox_network", "open", enabled)
        for domains in (table.get("domains") for table in tables if table.get("domains").entries):
            message = "Without the network proxy the list of domains is not enforced, and every host can be reached."
            domains.fault("key-has-no-effect", "high", message, "Turn on `features.network_proxy`.")
        return
    config.set("egress.sandbox_network", "allowlist", proxy)
    only_managed = managed.get("managed_allowed_domains_only").flag
    for fact, key, decision, sources in (
        ("egress.allowed_domains", "allowed_domains", "allow", [managed] if only_managed else tables),
        ("egress.denied_domains", "denied_domains", "deny", tables),
    ):
        config.add_texts(fact, managed.get(key).strings)
        for node in (node for table in sources for node in table.get("domains").entries.values()):
            if node.text == decision:
                config.builder.add(fact, node.key, node.origin)
    for node in (node for table in tables for node in table.walk()):
        opens_engine = node.text == "allow" and is_engine_socket(node.key)
        if opens_engine or (node.flag and node.key.startswith("dangerously_")):
            config.builder.add("sandbox.weakened_by", node.name, node.origin)


def _permitted(config: Config, key: str, default: str, limit_key: str) -> tuple[str, Node]:
    node, limit = config.get(key), config.limits.get(limit_key)
    value = "granular" if node.entries else node.text or default
    permitted = [entry.text or "granular" for entry in limit.elements]
    if permitted and value not in permitted:
        _note_refused(node, limit)
        return permitted[0], limit
    return value, node


def _read_gates(config: Config, mode: str, mode_source: Node) -> None:
    policy, source = _permitted(config, "approval_policy", "on-request", "allowed_approval_policies")
    reviewer, reviewer_source = _permitted(config, "approvals_reviewer", "user", "allowed_approvals_reviewers")
    config.set("approval_gates.mode", policy, source)
    refuses = policy == "never" or source.get("granular", "sandbox_approval").flag is False
    if mode == _FULL_ACCESS and policy != "untrusted":
        # Codex asks in order to leave the sandbox, so with no sandbox it has nothing to ask.
        gate, source = "none", source if policy == "never" else mode_source
    elif refuses:
        gate = "sandbox-only"
    elif reviewer != "user":
        gate, source = "model", reviewer_source
    else:
        gate = "human" if policy == "untrusted" else "outside-sandbox"
    config.set("approval_gates.commands", gate, source)
    read_only_edits = {"sandbox-only": "refuse", "outside-sandbox": "human"} if mode == "read-only" else {}
    config.set("approval_gates.edits", read_only_edits.get(gate, gate), source)
    if mode != _FULL_ACCESS:
        config.set("sandbox.unsandboxed_retry", gate == "model", source)
    modes, profiles = config.limits.get("allowed_sandbox_modes"), config.limits.get("allowed_permission_profiles")
    listed_modes = {node.text for node in modes.strings}.intersection(SANDBOX_MODES)
    by_modes = listed_modes and _FULL_ACCESS not in listed_modes
    by_profiles = profiles and not profiles.get(f":{_FULL_ACCESS}").flag
    config.set("approval_gates.bypass_disabled", bool(by_modes or by_profiles), modes or profiles)
