"""The settings that a probe copies. Its driver and the server's set-ups both go by these."""

from audits.core.probed_keys import ProbedKeys

SETTINGS_KEYS = ("permissions", "sandbox", "disableAutoMode")
VARIABLES = ("CLAUDE_CODE_ENABLE_TELEMETRY", "OTEL_LOGS_EXPORTER", "OTEL_LOG_*")

PROBED = {
    "claude-settings": ProbedKeys(
        (*SETTINGS_KEYS, "required*Version", *(f"env.{name}" for name in VARIABLES)), switches=True
    )
}
