"""The settings that a probe copies. Its driver and the server's set-ups both go by these."""

from audits.agents.opencode.files import AGENT_FILE, CONFIG
from audits.core.probed_keys import ProbedKeys

_OF_AN_AGENT = ("permission", "tools", "mode", "disable", "hidden")
CONFIG_KEYS = (
    "permission",
    "tools",
    "default_agent",
    *(f"{key}.*.{one}" for key in ("agent", "mode") for one in _OF_AN_AGENT),
)

PROBED = {CONFIG.name: ProbedKeys(CONFIG_KEYS), AGENT_FILE.name: ProbedKeys(_OF_AN_AGENT)}
