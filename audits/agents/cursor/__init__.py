"""Cursor. The editor's run mode and network mode are in no file, and stay unknown."""

from audits.agents.copilot.workspace import read_tasks
from audits.agents.cursor.ci import IN_CI
from audits.agents.cursor.files import (
    CLI,
    ENVIRONMENT,
    GATES,
    HOOK_DIALECT,
    HOOKS,
    MCP,
    PERMISSIONS,
    SANDBOX,
    WORKTREES,
)
from audits.agents.cursor.fixes import CursorFixer
from audits.agents.cursor.machine import ON_MACHINE
from audits.agents.cursor.policy import Cursor, cursor_editor_rule
from audits.core.agent_spec import AgentSpec
from audits.core.boundary import Mount, Origin, Rule
from audits.core.parsing.hooks import add_helper, add_hooks
from audits.core.parsing.layers import Layers, loaded
from audits.core.parsing.spec import Context, Importer
from audits.core.parsing.tool_servers import add_server

_DEFAULT = Origin(kind="default", detail="Cursor")


def _read(context: Context) -> None:
    context.assume("Cursor's run mode, network mode and dashboard settings are in no file.")
    readers = (
        (MCP, _read_servers),
        (CLI, _read_cli),
        (PERMISSIONS, _read_editor_rules),
        (HOOKS, _read_hooks),
        (SANDBOX, _read_sandbox),
        (ENVIRONMENT, _read_environment),
        (WORKTREES, _read_worktrees),
    )
    for found, read in readers:
        if context.supplied(found):
            read(Layers(context, [file.root for file in loaded(context, found)], _DEFAULT))
    read_tasks(context)


def _read_servers(files: Layers) -> None:
    files.know("tool_servers")
    for block in files.each("mcpServers"):
        for entry in block.entries.values():
            add_server(files.builder, entry)


def _know_policy(files: Layers) -> None:
    files.know("policy.rules")
    files.set("policy.precedence", "strictest")


def _read_cli(files: Layers) -> None:
    _know_policy(files)
    files.builder.add("mounts", Mount(path=".", access="write", granted_by="agent"), _DEFAULT)
    for decision in ("deny", "allow"):
        for node in files.joined("permissions", decision):
            files.builder.add("policy.rules", Rule(decision=decision, pattern=node.as_text), node.origin)
    if len(files.each("permissions")) > 1:
        files.context.assume("The rules of Cursor's project and user files add up.")
    personal = Layers(files.context, [root for root in files.roots if root.file.layer != "project"], _DEFAULT)
    if (mode := personal.get("approvalMode")).text in GATES:
        files.set("approval_gates.mode", mode.text, mode)
        files.set("approval_gates.commands", GATES[mode.as_text], mode)
        files.context.assume("Cursor is used through its CLI. The editor has a run mode of its own.")
    if sandbox := personal.get("sandbox"):
        sandbox.note("The values of the CLI's `sandbox` are not documented, so it earns no credit.")
    if personal.roots:
        commits = personal.get("attribution", "attributeCommitsToAgent")
        files.set("provenance.commit_attribution", commits.flag is not False, commits)


def _read_editor_rules(files: Layers) -> None:
    for key in ("terminalAllowlist", "mcpAllowlist"):
        if files.get(key):
            _know_policy(files)
        for node in files.joined(key):
            files.builder.add("policy.rules", cursor_editor_rule(key, node.as_text), node.origin)
    for node in files.each("autoRun"):
        node.note("`autoRun` is advice to a model and no rule, so it earns no credit.")


def _read_hooks(files: Layers) -> None:
    files.know("extensions.installed")
    add_hooks(files.builder, (hook for block in files.each("hooks") for hook in HOOK_DIALECT.read(block)))


def _read_sandbox(files: Layers) -> None:
    kind = files.get("type")
    files.know("mounts")
    if kind.text == "insecure_none":
        files.no_sandbox(kind)
        return
    for root in files.roots:
        root.file.note("Whether the sandbox is on depends on the run mode, which is chosen in the editor.")
    files.set("sandbox.covers", "commands")
    files.add_mount(".", "read" if kind.text == "workspace_readonly" else "write", kind)
    files.add_mounts(files.joined("additionalReadwritePaths"), "write")
    files.add_mounts([*files.joined("additionalReadonlyPaths"), *files.get("additionalReadPaths").strings], "read")
    files.add_texts("egress.allowed_domains", files.joined("networkPolicy", "allow"))
    files.add_texts("egress.denied_domains", files.joined("networkPolicy", "deny"))
    defaults = files.each("networkPolicy", "default")
    if defaults and all(node.text == "allow" for node in defaults):
        files.set("egress.sandbox_network", "open", defaults[0])
    else:
        files.context.assume("Cursor's default network mode adds about 100 domains of its own to those allowed.")


def _read_environment(files: Layers) -> None:
    """What a cloud agent's machine runs before the agent starts."""
    for key in ("install", "start"):
        add_helper(files.builder, f"cloud {key}", files.get(key).strings)
    terminals = [node for node in files.get("terminals").walk() if node.key == "command"]
    add_helper(files.builder, "cloud terminals", terminals, between="; ")


def _read_worktrees(files: Layers) -> None:
    for key in ("setup-worktree", "setup-worktree-unix", "setup-worktree-windows"):
        add_helper(files.builder, key, files.get(key).strings, between="; ")


AGENT = AgentSpec(
    name="cursor",
    label="Cursor",
    words=("cursor", "anysphere", "cli", "ide", "editor"),
    importer=Importer(formats=(MCP, CLI, PERMISSIONS, HOOKS, SANDBOX, ENVIRONMENT, WORKTREES), read=_read),
    folder=".cursor",
    ci=IN_CI,
    policy=Cursor,
    fixer=CursorFixer,
    fixes={
        "sandbox-off": 'In `.cursor/sandbox.json`, set `"type": "workspace_readwrite"`. Then choose a run mode that '
        "uses the sandbox.",
        "network-open": 'In `.cursor/sandbox.json`, set `"default": "deny"` under `networkPolicy`.',
        "approvals-off": 'In `~/.cursor/cli-config.json`, set `"approvalMode": "allowlist"`, or choose that run mode '
        "in the editor.",
    },
    job_fixes={
        "approvals-off": "Take out `--force`, and list the job's commands under `permissions.allow` in "
        "`.cursor/cli.json`.",
    },
    package="product:cursor",
    version_banner=r"^cursor[ @]",
    on_machine=ON_MACHINE,
    policy_paths=r"\.cursor/.+",
)
