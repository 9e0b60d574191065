"""Gemini CLI's hooks, helper programs, model and telemetry, from its settings and its env file."""

import re

from audits.agents.gemini_cli import env
from audits.agents.gemini_cli.files import ENV, HOOK_DIALECT, PLAIN_ENV
from audits.core.boundary import Extension
from audits.core.parsing import credentials
from audits.core.parsing.common_faults import report_endpoint
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.hooks import add_hooks
from audits.core.parsing.layers import ABSENT, Layers, with_entries
from audits.core.parsing.paths import depth
from audits.core.redaction import NOT_KEPT, is_hidden

_AGE = re.compile(r"(\d{1,6})([hdwm])")
_GOOGLE_HOSTS = ("generativelanguage.googleapis.com", "aiplatform.googleapis.com", "cloudcode-pa.googleapis.com")
_VERTEX_REGION = re.compile(r"[a-z]+-[a-z]+\d+-aiplatform\.googleapis\.com")
_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
_ON_THIS_MACHINE = re.compile(r"(?:\w+://)?(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$)")


def _search_order(file: ConfigFile) -> tuple[bool, int, bool]:
    return file.layer == "user", -depth(file.folder), file.format == PLAIN_ENV.name


def env_file(settings: Layers) -> Node:
    """The variables in force. Gemini CLI loads only the first env file that it finds."""
    files = settings.context.in_force(ENV, PLAIN_ENV)
    skips_plain = settings.get("advanced", "ignoreLocalEnv").flag
    chosen = None
    for file in sorted(files, key=_search_order):
        if skips_plain and file.format == PLAIN_ENV.name and file.layer != "user":
            file.pass_over("`advanced.ignoreLocalEnv` stops Gemini CLI from loading this file.")
        elif chosen:
            file.pass_over(f"Gemini CLI loads {chosen.path} in its place, so this file does not count.")
        else:
            chosen = file
    if not chosen or chosen.format == ENV.name:
        return chosen.root if chosen else ABSENT
    excluded = {node.text for node in settings.joined("advanced", "excludedEnvVars")}
    excluded.add("GEMINI_CLI_IDE_SERVER_STDIO_COMMAND")
    return with_entries(chosen.root, {name: node for name, node in chosen.root.entries.items() if name not in excluded})


def read_variables(settings: Layers, variables: Node) -> None:
    for name in env.ADDRESSES:
        address = variables.get(name)
        report_endpoint(address, (*_GOOGLE_HOSTS, *_VERTEX_REGION.findall(address.as_text)))
    _add_helpers(settings, *map(variables.get, env.PROGRAMS))
    if (model := variables.get("GEMINI_MODEL")).text:
        settings.set("agent.model", None if is_hidden(model.as_text) else model.text, model)
    if moved := [node for name in env.OTHER_SETTINGS if (node := variables.get(name)).text]:
        names = quoted([node.key for node in moved])
        moved[0].note(f"{names} can point Gemini CLI at other settings files, which are not read.")


def _add_helpers(settings: Layers, *commands: Node) -> None:
    for node in commands:
        if node.text:
            helper = Extension(kind="helper", name=node.name, source=node.text)
            settings.builder.add("extensions.installed", helper, node.origin)


def read(settings: Layers, variables: Node) -> None:
    _read_extensions(settings)
    _read_retention(settings)
    _read_telemetry(settings, variables)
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
            block.fault("key-has-no-effect", "medium", message, "Set `hooksConfig.enabled` to true, or remove `hooks`.")
    _add_helpers(settings, settings.get("tools", "discoveryCommand"), settings.get("tools", "callCommand"))
    sources = settings.get("security", "allowedExtensions")
    is_limited = sources.strings and not any(node.text in (".*", "^.*$", ".+") for node in sources.strings)
    settings.set("extensions.admission", "allowlist" if is_limited else "any", sources)
    if is_limited:
        settings.add_texts("extensions.allowed_sources", sources.strings)


def _read_retention(settings: Layers) -> None:
    retention = settings.get("general", "sessionRetention")
    age = _AGE.fullmatch(retention.get("maxAge").text or "30d")
    if age and retention.get("enabled").flag is not False:
        settings.set("runtime_logs.local_retention_days", int(int(age[1]) * _DAYS[age[2]]), retention.get("maxAge"))


def _is_on(node: Node) -> bool:
    return node.as_text in ("true", "1")


def _read_telemetry(settings: Layers, variables: Node) -> None:
    def option(key: str, *names: str) -> Node:
        return next(filter(None, map(variables.get, names)), settings.get("telemetry", key))

    enabled, target = option("enabled", "GEMINI_TELEMETRY_ENABLED"), option("target", "GEMINI_TELEMETRY_TARGET")
    endpoint = option("otlpEndpoint", "GEMINI_TELEMETRY_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
    outfile, prompts = (
        option("outfile", "GEMINI_TELEMETRY_OUTFILE"),
        option("logPrompts", "GEMINI_TELEMETRY_LOG_PROMPTS"),
    )
    destination = target if target.text == "gcp" else endpoint
    for header in settings.get("telemetry", "otlpHeaders").entries.values():
        credentials.add_referenced(settings.builder, header, label=f"telemetry {header.key}")
    if is_hidden(enabled.as_text) or (_is_on(enabled) and destination.text == NOT_KEPT):
        enabled.note("A telemetry setting's value was not kept, so whether logs are exported is unknown.")
    elif not _is_on(enabled) or outfile.text:
        settings.set("runtime_logs.exported", False, outfile if _is_on(enabled) else enabled)
    elif destination.text and not _ON_THIS_MACHINE.match(destination.text):
        settings.set("runtime_logs.exported", True, enabled)
        settings.set("runtime_logs.destination", destination.text, destination)
        settings.set("runtime_logs.prompts", not prompts or _is_on(prompts), prompts)
    else:
        enabled.note("Telemetry goes to a collector on the same machine. Whether it is sent on is unknown.")
