"""Codex: `config.toml` in layers, within the limits of `requirements.toml`, with its rules and hooks."""

from typing import Any

from audits.agents.codex import extensions, files, rules, sandbox
from audits.agents.codex.ci import IN_CI
from audits.agents.codex.config import Config
from audits.agents.codex.fixes import CodexFixer
from audits.agents.codex.machine import ON_MACHINE
from audits.agents.codex.policy import Codex
from audits.agents.codex.probed import PROBED
from audits.core.agent_spec import AgentSpec
from audits.core.parsing.spec import Context, Importer


def _read(context: Context) -> None:
    config = Config(context)
    if config.gives_defaults:
        context.assume("The project is trusted, and no flag, profile or cloud policy changes the settings.")
        sandbox.read(config)
        extensions.read_records(config)
    rules.read(config)
    extensions.read(config)


def _probe_driver() -> type[Any]:
    from audits.agents.codex.probe import CodexDriver

    return CodexDriver


AGENT = AgentSpec(
    name="codex",
    label="Codex",
    words=("codex", "openai", "cli"),
    importer=Importer(
        formats=(files.CONFIG, files.REQUIREMENTS, rules.RULES, files.HOOKS, files.ENVIRONMENT), read=_read
    ),
    folder=".codex",
    skills_in_subfolders=True,
    ci=IN_CI,
    policy=Codex,
    checked_version="0.177.3",
    fixer=CodexFixer,
    fixes={
        "unsandboxed-retry": 'Set `approvals_reviewer = "user"`, so that a person decides, or `approval_policy = '
        '"never"`.',
        "excluded-commands": 'Give these rules `decision = "prompt"`, or remove them: an allowed command runs outside '
        "the sandbox.",
        **dict.fromkeys(
            ("approvals-off", "sandbox-off"),
            'Set `sandbox_mode = "workspace-write"` and `approval_policy = "on-request"`, and remove '
            "a `default_permissions` of `:danger-full-access`.",
        ),
        "sandbox-approves": "No edit makes Codex ask about every command that stays in its sandbox. Give each way that "
        'matters a rule with `decision = "forbidden"`, or have a reviewer accept this.',
        "never-asks": 'Set `approval_policy = "on-request"`. What is refused today will then ask a person.',
        "network-open": "Set `network_access = false` under `[sandbox_workspace_write]`, or list the hosts under "
        "`features.network_proxy`.",
    },
    job_fixes={
        "approvals-off": "Put `workspace-write` in place of `danger-full-access`, or `--sandbox workspace-write` in "
        "place of the flag that bypasses the sandbox.",
        **dict.fromkeys(
            ("never-asks", "sandbox-approves"),
            "No edit makes Codex refuse a command that stays in its sandbox. Keep the job's `sandbox` at `read-only` "
            "unless it must write, and have a reviewer accept this.",
        ),
    },
    package="npm:@openai/codex",
    version_banner=r"^codex(?:-cli)?[ @]",
    on_machine=ON_MACHINE,
    policy_paths=r"\.codex/.+",
    probe_driver=_probe_driver,
    probed_keys=PROBED,
)
