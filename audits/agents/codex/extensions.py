"""What Codex runs outside its sandbox (servers, hooks, plugins), what it is given and what it records."""

from audits.agents.codex.config import Config
from audits.agents.codex.files import ENVIRONMENT, HOOK_DIALECT, HOOKS
from audits.core.boundary import Extension
from audits.core.parsing import credentials
from audits.core.parsing.document import Node, quoted
from audits.core.parsing.hooks import add_helper, add_hooks
from audits.core.parsing.layers import loaded
from audits.core.parsing.tool_servers import add_blocked_server, add_server
from audits.core.redaction import is_hidden


def read(config: Config) -> None:
    if config.gives_defaults:
        config.know("extensions.installed")
        _read_admission(config)
    _read_servers(config)
    _read_hooks(config)
    if config.feature("plugins").flag is not False:
        for name, node in config.get("plugins").entries.items():
            if name and node.get("enabled").flag is not False:
                plugin = Extension(kind="plugin", name=name, source=name.rpartition("@")[2])
                config.builder.add("extensions.installed", plugin, node.origin)
    _read_helpers(config)
    credentials.add_variables(config.builder, config.get("shell_environment_policy", "set"))
    key = config.get("model_providers", config.get("model_provider").as_text, "env_key")
    credentials.add_credential(config.builder, key.as_text, key)


def _read_helpers(config: Config) -> None:
    add_helper(config.builder, "notify", config.get("notify").strings)
    auth = config.get("model_providers", config.get("model_provider").as_text, "auth")
    add_helper(config.builder, auth.name, [*auth.get("command").strings, *auth.get("args").strings])
    for file in config.context.in_force(ENVIRONMENT):
        scripts = (node for key in ("setup", "cleanup") for node in file.root.get(key).walk() if node.key == "script")
        for script in scripts:
            add_helper(config.builder, f"{file.name} {script.name}", [script])


def _read_admission(config: Config) -> None:
    servers = config.limits.get("mcp_servers")
    admission = "any" if not servers else "allowlist" if servers.entries else "none"
    config.set("extensions.tool_server_admission", admission, servers)
    if servers:
        config.set("extensions.allowed_tool_servers", list(servers.entries), servers)
    restricted = config.limits.get("marketplaces", "restrict_to_allowed_sources")
    config.set("extensions.admission", "allowlist" if restricted.flag else "any", restricted)
    if restricted.flag:
        sources = config.limits.get("marketplaces", "allowed_sources").walk()
        config.add_texts(
            "extensions.allowed_sources", (n for n in sources if n.text and n.key not in ("source", "ref"))
        )


def _read_servers(config: Config) -> None:
    allowlist = config.limits.get("mcp_servers")
    if config.starts and (config.roots or (allowlist and not allowlist.entries)):
        config.know("tool_servers")
    for name, entry in config.get("mcp_servers").entries.items():
        if entry.get("enabled").flag is False:
            add_blocked_server(config.builder, entry)
        elif allowlist and not _is_admitted(entry, allowlist.get(name, "identity")):
            entry.note(f"The requirements do not admit the server {quoted([name])}, so Codex switches it off.")
            add_blocked_server(config.builder, entry)
        else:
            approval = entry.get("default_tools_approval_mode").as_text
            add_server(config.builder, entry, auto_approved={"prompt": False, "approve": True}.get(approval))
            add_helper(config.builder, f"{name} http_headers_helper", entry.get("http_headers_helper").strings)


def _is_admitted(entry: Node, identity: Node) -> bool:
    """An identity that is a matcher, or of which part is hidden, is not evaluated, so its server stays listed."""
    wanted = [node for key in ("command", "url") if (node := identity.get(key))]
    pairs = [(node, entry.get(node.key).as_text) for node in wanted]
    return any(node.entries or node.text == own or is_hidden(node.as_text + own) for node, own in pairs)


def _read_hooks(config: Config) -> None:
    files = loaded(config.context, HOOKS)
    if files:
        config.know("extensions.installed")
    switch, lock = config.feature("hooks", "codex_hooks"), config.limits.get("allow_managed_hooks_only")
    for block in (*config.limits.each("hooks"), *config.each("hooks"), *(file.root.get("hooks") for file in files)):
        hooks = list(HOOK_DIALECT.read(block))
        if hooks and switch.flag is False:
            message = f"These hooks never run: `{switch.name}` is false in {switch.file.path}."
            block.fault("key-has-no-effect", "medium", message, "Set `features.hooks` to true, or remove the hooks.")
        elif hooks and lock.flag and block.file.layer != "managed":
            block.note("`allow_managed_hooks_only` switches these hooks off.")
        elif hooks:
            add_hooks(config.builder, hooks)
            if block.file.layer != "managed":
                config.context.assume("Each person has trusted the hooks. Until then, Codex skips them.")


def read_records(config: Config) -> None:
    if (model := config.get("model")).text:
        config.set("agent.model", model.text, model)
    if (history := config.get("history", "persistence")).text == "none":
        config.set("runtime_logs.local_retention_days", 0, history)
    exporter = config.get("otel", "exporter")
    endpoint = exporter.get("otlp-http", "endpoint") or exporter.get("otlp-grpc", "endpoint")
    if endpoint.text:
        prompts = config.get("otel", "log_user_prompt")
        config.set("runtime_logs.exported", True, exporter)
        config.set("runtime_logs.destination", endpoint.text, endpoint)
        config.set("runtime_logs.prompts", bool(prompts.flag), prompts)
    elif not exporter or exporter.text == "none":
        config.set("runtime_logs.exported", False, exporter)
    else:
        exporter.note("This exporter names no collector of yours, so whether tool calls are exported is unknown.")
