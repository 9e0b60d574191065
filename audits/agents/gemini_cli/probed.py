"""The settings that a probe copies. Its driver and the server's set-ups both go by these."""

from audits.agents.gemini_cli.files import POLICY, SETTINGS
from audits.core.probed_keys import ProbedKeys

SANDBOX_KEYS = (
    *("security.toolSandboxing", "tools.sandboxAllowedPaths", "tools.sandboxNetworkAccess"),
    "context.includeDirectories",
)
POLICY_KEYS = (
    *("general.defaultApprovalMode", "general.plan.enabled", "tools.approvalMode", "tools.core", "tools.allowed"),
    *("tools.confirmationRequired", "tools.exclude", "mcp.allowed", "mcp.excluded", "security.disableYoloMode"),
    *("security.disableAlwaysAllow", "security.enablePermanentToolApproval", "security.environmentVariableRedaction"),
)

PROBED = {
    SETTINGS.name: ProbedKeys((*SANDBOX_KEYS, *POLICY_KEYS)),
    POLICY.name: ProbedKeys(("rule", "modes", "commands")),
}
