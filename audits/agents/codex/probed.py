"""The settings that a probe copies. Its driver and the server's set-ups both go by these."""

from audits.core.probed_keys import ProbedKeys

SANDBOX_KEYS = (
    *("sandbox_mode", "sandbox_workspace_write", "default_permissions", "permissions", "experimental_network"),
    *("allowed_sandbox_modes", "allowed_permission_profiles", "shell_environment_policy"),
)
POLICY_KEYS = ("approval_policy", "allowed_approval_policies", "rules")
FEATURES = ("network_proxy", "hooks", "codex_hooks")

_CONFIG = ProbedKeys((*SANDBOX_KEYS, *POLICY_KEYS, *(f"features.{name}" for name in FEATURES)), switches=True)
PROBED = {"codex-config": _CONFIG, "codex-requirements": _CONFIG, "codex-rules": ProbedKeys()}
