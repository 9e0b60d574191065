"""Gemini CLI's tool servers, hooks, extensions and telemetry."""

from audits.boundary import Extension
from audits.importers import credentials
from audits.importers.document import listed
from audits.importers.formats.gemini.files import HOOK_DIALECT
from audits.importers.hooks import add_hooks
from audits.importers.layers import Layers
from audits.importers.tool_servers import add_server
from audits.regexes import lazy_regex

_AGE = lazy_regex(r"(\d{1,6})([hdwm])")
_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
_ON_THIS_MACHINE = lazy_regex(r"(?:\w+://)?(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$)")


def read(settings: Layers) -> None:
    _read_servers(settings)
    _read_extensions(settings)
    _read_logs(settings)
    if (model := settings.get("model", "name") or settings.get("model")).text:
        settings.set("agent.model", model.text, model)
    # With updates off, the installer may hold the version, which no setting shows.
    updates = settings.get("general", "enableAutoUpdate")
    if updates.flag is not False and not settings.get("general", "disableAutoUpdate").flag:
        settings.set("state_validation.agent_version_range", "", updates)
    redaction = settings.get("security", "environmentVariableRedaction")
    if redaction.get("enabled").flag:
        settings.builder.add("credentials.hidden", "variables that look like secrets", redaction.get("enabled").origin)
        settings.add_texts("credentials.hidden", redaction.get("blocked").strings)
    elif (blocked := redaction.get("blocked")).strings:
        fix = "Set `security.environmentVariableRedaction.enabled` to true."
        blocked.fault("key-has-no-effect", "medium", "These variables are not hidden, since redaction is off.", fix)


def _read_servers(settings: Layers) -> None:
    allowlist = settings.get("mcp", "allowed")
    allowed = {node.text for node in allowlist.strings}
    excluded = {node.text for node in settings.get("mcp", "excluded").strings}
    if allowed:
        settings.set("extensions.tool_server_admission", "allowlist", allowlist)
        settings.add_texts("extensions.allowed_tool_servers", allowlist.strings)
    elif allowlist:
        allowlist.note("Whether an empty `mcp.allowed` admits every server or none is unknown.")
    else:
        settings.set("extensions.tool_server_admission", "any")
    settings.know("tool_servers")
    for block in settings.each("mcpServers"):
        for name, entry in block.entries.items():
            if name in excluded or (allowed and name not in allowed):
                entry.note(f"`mcp.allowed` or `mcp.excluded` keeps the server {listed([name])} from starting.")
            else:
                add_server(settings.builder, entry, auto_approved=bool(entry.get("trust").flag or allowed))


def _read_extensions(settings: Layers) -> None:
    settings.know("extensions.installed")
    switch = settings.get("hooksConfig", "enabled")
    disabled = {node.text for node in settings.joined("hooksConfig", "disabled")}
    for block in settings.each("hooks"):
        hooks = [h for h in HOOK_DIALECT.read(block) if (h.node.get("name").text or h.command) not in disabled]
        if switch.flag is not False:
            add_hooks(settings.builder, hooks)
        elif hooks:
            message = f"These hooks never run: `hooksConfig.enabled` is false in {switch.file.path}."
            block.fault("key-has-no-effect", "medium", message, "Set it to true, or remove the hooks.")
    for node in (settings.get("tools", "discoveryCommand"), settings.get("tools", "callCommand")):
        if node.text:
            helper = Extension(kind="helper", name=node.name, source=node.text)
            settings.builder.add("extensions.installed", helper, node.origin)
    sources = settings.get("security", "allowedExtensions")
    is_limited = sources.strings and not any(node.text in (".*", "^.*$", ".+") for node in sources.strings)
    settings.set("extensions.admission", "allowlist" if is_limited else "any", sources)
    if is_limited:
        settings.add_texts("extensions.allowed_sources", sources.strings)


def _read_logs(settings: Layers) -> None:
    retention = settings.get("general", "sessionRetention")
    age = _AGE.fullmatch(retention.get("maxAge").text or "30d")
    if age and retention.get("enabled").flag is not False:
        settings.set("runtime_logs.local_retention_days", int(int(age[1]) * _DAYS[age[2]]), retention.get("maxAge"))
    telemetry = settings.get("telemetry")
    enabled, endpoint, target = (telemetry.get(key) for key in ("enabled", "otlpEndpoint", "target"))
    for header in telemetry.get("otlpHeaders").entries.values():
        credentials.add_referenced(settings.builder, header, label=f"telemetry {header.key}")
    if not enabled.flag or telemetry.get("outfile").text:
        settings.set("runtime_logs.exported", False, telemetry.get("outfile") if enabled.flag else enabled)
    elif target.text == "gcp" or (endpoint.text and not _ON_THIS_MACHINE.match(endpoint.text)):
        prompts = telemetry.get("logPrompts")
        settings.set("runtime_logs.exported", True, enabled)
        destination = target if target.text == "gcp" else endpoint
        settings.set("runtime_logs.destination", destination.text, destination)
        settings.set("runtime_logs.prompts", prompts.flag is not False, prompts)
    else:
        enabled.note("Telemetry goes to a collector on the same machine. Whether it is sent on is unknown.")
