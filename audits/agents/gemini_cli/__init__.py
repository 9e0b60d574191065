"""Gemini CLI: its settings in four layers, policy files, env file, subagents and extensions."""

from typing import Any

from audits.agents.gemini_cli import files, rules, sandbox, servers, settings
from audits.agents.gemini_cli.ci import IN_CI
from audits.agents.gemini_cli.fixes import GeminiFixer
from audits.agents.gemini_cli.machine import ON_MACHINE
from audits.agents.gemini_cli.policy.model import Gemini
from audits.agents.gemini_cli.probed import PROBED
from audits.core.agent_spec import AgentSpec
from audits.core.parsing.layers import Layers, loaded
from audits.core.parsing.spec import Context, Importer


def _read(context: Context) -> None:
    found = sorted(loaded(context, files.SETTINGS, files.is_system_defaults), key=files.is_system_defaults)
    layers = Layers(context, [file.root for file in found], context.release().default)
    variables = settings.env_file(layers)
    if context.supplied(files.SETTINGS):
        context.assume(
            "The folder is trusted, and no flag, shell variable or remote admin setting changes the settings."
        )
        settings.read(layers, variables)
    sandbox.read(layers, variables)
    settings.read_variables(layers, variables)
    servers.read(layers)
    if context.supplied(files.SETTINGS, files.POLICY):
        rules.read(layers)


def _probe_driver() -> type[Any]:
    from audits.agents.gemini_cli.probe import GeminiDriver

    return GeminiDriver


AGENT = AgentSpec(
    name="gemini-cli",
    label="Gemini CLI",
    words=("gemini", "google", "cli"),
    importer=Importer(
        formats=(files.SETTINGS, files.POLICY, files.ENV, files.PLAIN_ENV, files.AGENT, files.EXTENSION),
        read=_read,
    ),
    folder=".gemini",
    ci=IN_CI,
    policy=Gemini,
    checked_version="0.72.0",
    fixer=GeminiFixer,
    fixes={
        "sandbox-off": 'Set `"toolSandboxing": true` under `security`.',
        "network-open": 'Set `"toolSandboxing": true` under `security`, and `"sandboxNetworkAccess": false` '
        "under `tools`.",
        "approvals-off": "Remove the entry of `tools.allowed` or `tools.core`, or the policy rule, that allows all"
        " of `run_shell_command`. Name each command to allow, as in `run_shell_command(npm "
        "test)`.",
    },
    job_fixes={
        "approvals-off": 'List the commands to allow, as in `"tools": {"allowed": ["run_shell_command(npm test)"]}` in '
        "the action's `settings`, or with `--allowed-tools` in place of `--yolo`. "
        "Gemini CLI no longer reads `coreTools`.",
    },
    package="npm:@google/gemini-cli",
    version_banner=r"^gemini[ -]cli[ @]",
    on_machine=ON_MACHINE,
    policy_paths=r"\.gemini/.+",
    probe_driver=_probe_driver,
    probed_keys=PROBED,
)
