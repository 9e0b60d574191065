"""Codex's TOML and JSON files: how each is recognised, its layer, and keys in the wrong place."""

from audits.core.boundary import Layer
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.hook_dialects import Dialect
from audits.core.parsing.layers import check_keys, in_folder, layer_or
from audits.core.parsing.paths import matches
from audits.core.parsing.spec import Format

HOOK_DIALECT = Dialect(
    gating=("PreToolUse", "PermissionRequest"),
    too_late={"PostToolUse": "PreToolUse"},
    other_events=(
        *("SessionStart", "SessionEnd", "UserPromptSubmit", "Stop"),
        *("SubagentStart", "SubagentStop", "PreCompact", "PostCompact"),
    ),
    foreign_events={"BeforeTool": "PreToolUse", "beforeShellExecution": "PreToolUse"},
    foreign_tools={"run_shell_command": "Bash", "bash": "Bash"},
)
ADDRESS_KEYS = (
    *("openai_base_url", "chatgpt_base_url"),
    *("experimental_realtime_ws_base_url", "experimental_realtime_webrtc_call_base_url"),
)
NOT_IN_PROJECTS = (
    *("otel", "notify", "model_provider", "model_providers"),
    *("profile", "profiles", "apps_mcp_product_sku", "responses_api_metadata"),
    *ADDRESS_KEYS,
)
# Codex reads every file as UTF-8. Only its TOML parser passes over a byte-order mark.
NOT_UTF_8 = frozenset({"utf-16", "wide", "8-bit", "padding"})
_TOP_LEVEL_ONLY = ("sandbox_mode", "approval_policy", "approvals_reviewer", "default_permissions", "web_search")
_OWN_KEYS = frozenset(_TOP_LEVEL_ONLY).union(
    ("sandbox_workspace_write", "shell_environment_policy", "mcp_servers", "model_reasoning_effort"),
    ("cli_auth_credentials_store", "project_doc_max_bytes", "project_doc_fallback_filenames", "model_providers"),
)
_KEYS = _OWN_KEYS.union(
    NOT_IN_PROJECTS,
    "agents analytics apps auto_review check_for_update_on_startup compact_prompt developer_instructions "  # noqa: SIM905
    "disable_paste_burst features feedback file_opener forced_chatgpt_workspace_id forced_login_method ghost_snapshot "
    "hide_agent_reasoning history hooks instructions log_dir marketplaces mcp_oauth_callback_port memories "
    "mcp_oauth_credentials_store model model_auto_compact_token_limit model_auto_compact_token_limit_scope "
    "model_context_window model_instructions_file model_reasoning_summary model_supports_reasoning_summaries "
    "model_verbosity notice oss_provider permissions personality plugins project_root_markers projects review_model "
    "service_tier show_raw_agent_reasoning skills suppress_unstable_features_warning tool_output_token_limit tools "
    "tui windows".split(),
)
_LIMIT_KEYS = frozenset(
    ("allowed_approval_policies", "allowed_approvals_reviewers", "allowed_sandbox_modes", "allowed_web_search_modes")
).union(("allowed_permission_profiles", "allow_managed_hooks_only", "experimental_network"))
_REQUIREMENT_KEYS = _LIMIT_KEYS.union(
    ("remote_sandbox_config", "default_permissions", "mcp_servers", "rules", "permissions", "features", "hooks"),
    ("marketplaces",),
)
_MISPLACED = {
    **dict.fromkeys(("network_access", "writable_roots"), "Move it under `[sandbox_workspace_write]`."),
    **dict.fromkeys(("mcpServers", "mcp-servers", "mcp"), "Write each server as `[mcp_servers.NAME]`."),
    **dict.fromkeys(_LIMIT_KEYS, "Move it to `/etc/codex/requirements.toml`."),
    "sandbox": 'Write `sandbox_mode = "workspace-write"`, or another mode, above the first table.',
    "ask_for_approval": "Rename it to `approval_policy`.",
    "rules": "Write each as a `prefix_rule(…)` in `rules/default.rules`, or move them to `requirements.toml`.",
}
_MISPLACED_IN_REQUIREMENTS = {
    "sandbox_mode": 'List the permitted modes: `allowed_sandbox_modes = ["read-only", "workspace-write"]`.',
    "approval_policy": 'List the permitted policies: `allowed_approval_policies = ["on-request"]`.',
    "web_search": 'List the permitted modes: `allowed_web_search_modes = ["cached"]`.',
}


def _report_swallowed(nodes: list[Node]) -> None:
    """In TOML, a key below a table's header belongs to that table."""
    if nodes:
        names, table = quoted([node.key for node in nodes]), nodes[0].name.rpartition(".")[0]
        message = (
            f"Codex does not read {names}: below the header {quoted([f'[{table}]'])}, a key is part of that table."
        )
        nodes[0].fault(
            "key-misplaced", "high", message, f"Move {names} above the file's first table.", cause="table", about=nodes
        )


def _check_config(file: ConfigFile) -> None:
    check_keys(file.root, _KEYS, _MISPLACED)
    # Profiles, agents and apps have such keys of their own.
    tables = [table for key, table in file.root.entries.items() if key not in ("profiles", "agents", "apps")]
    nested = [node for table in tables for node in table.walk() if len(node.path) > 1]
    _report_swallowed([node for node in nested if node.key in _TOP_LEVEL_ONLY and node.text])
    known = ("network_access", "writable_roots", "exclude_slash_tmp", "exclude_tmpdir_env_var", *_TOP_LEVEL_ONLY)
    check_keys(file.root.get("sandbox_workspace_write"), known)


def _check_requirements(file: ConfigFile) -> None:
    if matches(file.path, (".codex/requirements.toml",)) and not file.source.layer:
        file.ignore("Codex reads requirements only from its system folder.", "Install it in `/etc/codex/`.")
        return
    check_keys(file.root, _REQUIREMENT_KEYS, _MISPLACED_IN_REQUIREMENTS)
    _report_swallowed([node for node in file.root.walk() if _is_swallowed_limit(node)])
    if hosts := file.root.get("remote_sandbox_config"):
        hosts.note("On the hosts named here, other sandbox modes are permitted. The general limit is the one shown.")


def _is_swallowed_limit(node: Node) -> bool:
    return len(node.path) > 1 and node.key in _LIMIT_KEYS and node.path[0] != "remote_sandbox_config"


def _recognise_config(file: ConfigFile) -> int:
    root = file.root
    trusts = any(project.get("trust_level") for project in root.get("projects").entries.values())
    return (
        len(_OWN_KEYS.intersection(root.entries))
        + trusts
        + (root.get("model").as_text[:4] == "gpt-" and _is_bare(file))
    )


def _is_bare(file: ConfigFile) -> bool:
    return "/" not in file.path and _KEYS.issuperset(file.root.entries)


def _recognise_requirements(file: ConfigFile) -> int:
    root = file.root
    signs = len(_LIMIT_KEYS.intersection(root.entries)) + bool(root.get("rules", "prefix_rules"))
    signs += bool(root.get("permissions", "filesystem", "deny_read"))
    signs += any(entry.get("identity") for entry in root.get("mcp_servers").entries.values())
    if "requirements" in file.name:
        return 10 * (signs + _recognise_config(file))
    return 0 if "config" in file.name else 3 * signs


def _config_layer(file: ConfigFile) -> Layer:
    if file.name == "managed_config.toml":
        return layer_or(file, "managed", ".codex")
    is_personal = "/" in file.path or any(key in file.root.entries for key in (*NOT_IN_PROJECTS, "projects"))
    return layer_or(file, "user" if is_personal else "project", ".codex")


def _recognise_hooks(file: ConfigFile) -> int:
    """Claude Code's plugins have a `hooks/hooks.json` of the same shape, so only a lone file is taken."""
    is_alone = "/" not in file.path and "hooks" in file.name and "CLAUDE_" not in file.source.text
    return sum(event in HOOK_DIALECT.events for event in file.root.get("hooks").entries) if is_alone else 0


def _check_hooks(file: ConfigFile) -> None:
    file.require_strict_json("Codex")
    check_keys(file.root, ("hooks", "description"), dict.fromkeys(HOOK_DIALECT.events, "Move it under `hooks`."))


CONFIG = Format(
    name="codex-config",
    syntax="toml",
    paths=(*in_folder("codex", "config.toml"), "managed_config.toml"),
    names=("*config*.toml",),
    hint="codex",
    usual_paths={
        ".codex/config.toml": "Codex project settings",
        "~/.codex/config.toml": "Codex user settings",
        "/etc/codex/config.toml": "Codex system defaults",
    },
    recognise=_recognise_config,
    layer=_config_layer,
    check=_check_config,
    in_subfolders=("*",),
    refuses=NOT_UTF_8 | {"cr"},
)
REQUIREMENTS = Format(
    name="codex-requirements",
    syntax="toml",
    paths=in_folder("codex", "requirements.toml"),
    names=("requirements.toml",),
    usual_paths={"/etc/codex/requirements.toml": "Codex requirements"},
    recognise=_recognise_requirements,
    layer=lambda file: layer_or(file, "managed", ".codex"),
    check=_check_requirements,
    refuses=NOT_UTF_8 | {"cr"},
)
HOOKS = Format(
    name="codex-hooks",
    syntax="json",
    paths=in_folder("codex", "hooks.json"),
    usual_paths={".codex/hooks.json": "Codex hooks"},
    recognise=_recognise_hooks,
    check=_check_hooks,
    in_subfolders=("*",),
    refuses=NOT_UTF_8 | {"bom"},
)
ENVIRONMENT = Format(
    name="codex-environment",
    syntax="toml",
    paths=(".codex/environments/*.toml",),
)
