"""What Claude Code records and what it is given: logs, attribution, model, version hold and environment."""

from audits.agents.claude_code.settings import MANAGED_ONLY, NOT_REPOSITORY, Settings
from audits.core.parsing import credentials
from audits.core.parsing.document import Node
from audits.core.parsing.types import REPOSITORY_LAYERS
from audits.core.redaction import is_placeholder

VARIABLES = (
    "ANTHROPIC_MODEL",
    "CLAUDE_CODE_ENABLE_TELEMETRY",
    "DISABLE_AUTOUPDATER",
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
    "OTEL_LOG_TOOL_DETAILS",
    "OTEL_LOG_USER_PROMPTS",
    "OTEL_LOGS_EXPORTER",
)
_FOREVER_DAYS = 10**9
_OFF = ("", "0", "false", "no", "off", "none")
_TELEMETRY_FROM_REPOSITORY = NOT_REPOSITORY._replace(
    why="from 2.1.282 a repository's settings can only switch telemetry off",
    fix="Move the telemetry variables to `env` in managed or user settings.",
)


def read(settings: Settings) -> None:
    _read_logs(settings)
    _read_attribution(settings)
    _read_version_hold(settings)
    if (model := _variable(settings, "ANTHROPIC_MODEL") or settings.top("model")) and model.text:
        settings.set("agent.model", model.text, model)
    for block in settings.nodes("env"):
        credentials.add_variables(settings.builder, block)


def _variable(settings: Settings, name: str) -> Node | None:
    return settings.top(f"env.{name}")


def _is_on(node: Node | None) -> bool:
    return node is not None and node.as_text.strip().lower() not in _OFF


def _telemetry(settings: Settings, name: str) -> Node | None:
    for node in settings.nodes(f"env.{name}"):
        if node.file.layer in REPOSITORY_LAYERS and _is_on(node) and settings.since("2.1.282"):
            settings.void(node, _TELEMETRY_FROM_REPOSITORY)
        else:
            return node
    return None


def _read_logs(settings: Settings) -> None:
    retention = settings.top("cleanupPeriodDays")
    settings.set(
        "runtime_logs.local_retention_days", min(int(retention.value), _FOREVER_DAYS) if retention else 30, retention
    )
    enabled, exporter = _telemetry(settings, "CLAUDE_CODE_ENABLE_TELEMETRY"), _telemetry(settings, "OTEL_LOGS_EXPORTER")
    endpoint = _telemetry(settings, "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT") or _telemetry(
        settings, "OTEL_EXPORTER_OTLP_ENDPOINT"
    )
    contents = {
        "runtime_logs.tool_details": _telemetry(settings, "OTEL_LOG_TOOL_DETAILS"),
        "runtime_logs.prompts": _telemetry(settings, "OTEL_LOG_USER_PROMPTS"),
    }
    if not (enabled and _is_on(enabled)):
        settings.set("runtime_logs.exported", False, enabled)
    elif not (exporter and "otlp" in exporter.as_text):
        enabled.note('Tool calls are exported only with `OTEL_LOGS_EXPORTER` set to "otlp"; metrics do not hold them.')
        settings.set("runtime_logs.exported", False, exporter)
    elif endpoint and "://" not in endpoint.as_text and is_placeholder(endpoint.as_text):
        endpoint.note("The telemetry endpoint is a placeholder, so no log reaches a collector.")
        settings.set("runtime_logs.exported", False, endpoint)
    else:
        settings.set("runtime_logs.exported", True, exporter)
        if endpoint:
            settings.set("runtime_logs.destination", endpoint.as_text, endpoint)
        for fact, node in contents.items():
            settings.set(fact, _is_on(node), node)


def _read_attribution(settings: Settings) -> None:
    chosen = (node if node.flag is not None else node.get("commit") for node in settings.nodes("attribution"))
    node = next(filter(None, chosen), None) or settings.top("includeCoAuthoredBy")
    settings.set("provenance.commit_attribution", bool(node.value) if node else True, node)


def _read_version_hold(settings: Settings) -> None:
    bounds = [
        (sign, node)
        for sign, key in ((">=", "requiredMinimumVersion"), ("<=", "requiredMaximumVersion"))
        if (node := settings.top(key, MANAGED_ONLY)) and node.text
    ]
    # With updates off, the installer may hold the version, which no setting shows.
    if bounds or not _is_on(_variable(settings, "DISABLE_AUTOUPDATER")):
        held = ", ".join(f"{sign}{node.text}" for sign, node in bounds)
        settings.set("state_validation.agent_version_range", held, bounds[0][1] if bounds else None)
