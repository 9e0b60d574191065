"""VS Code with Copilot: the editor's settings, tool hooks and custom agents."""

import re

from audits.agents.copilot import files, hooks, settings, workspace
from audits.agents.copilot.ci import IN_CI
from audits.agents.copilot.fixes import CopilotFixer
from audits.agents.copilot.machine import ON_MACHINE
from audits.agents.copilot.policy import Copilot
from audits.core.agent_spec import AgentSpec
from audits.core.boundary import Origin
from audits.core.parsing.layers import Layers
from audits.core.parsing.spec import Context, Importer

_VISUAL_STUDIO = re.compile(r"(?:microsoft )?visual studio (?:2022 )?(?:version )?(17\.\S+)", re.IGNORECASE)


def _read(context: Context) -> None:
    layers = Layers(context, files.settings_roots(context), Origin(kind="default", detail="VS Code"))
    if context.supplied(files.SETTINGS) or layers.roots:
        context.assume(
            "The workspace is trusted, and no device policy or choice in the chat view changes the settings."
        )
        settings.read(layers)
    settings.read_servers(layers)
    hooks.read(layers)
    workspace.read_tasks(context)


AGENT = AgentSpec(
    name="copilot",
    label="Copilot in VS Code",
    words=("copilot", "github", "chat", "vs", "visual", "studio", "code"),
    importer=Importer(
        formats=(
            files.SETTINGS,
            files.MCP,
            files.COPILOT_MCP,
            hooks.HOOKS,
            hooks.AGENT,
            workspace.PACKAGE_JSON,
            workspace.TASKS,
        ),
        read=_read,
    ),
    folder=".github",
    reads_mcp_json=True,
    editor_settings=("chat", "github.copilot", "mcp", "task", "security"),
    ci=IN_CI,
    policy=Copilot,
    fixer=CopilotFixer,
    fixes={
        "sandbox-off": 'Set `"chat.agent.sandbox.enabled": "on"`, `"chat.agent.sandbox.allowAutoApprove": false` and '
        '`"chat.agent.sandbox.allowUnsandboxedCommands": false`.',
        "sandbox-approves": 'Set `"chat.agent.sandbox.allowAutoApprove": false`.',
        "network-open": "List the hosts that the work needs under `chat.agent.sandbox.network.allowedDomains`.",
        "unsandboxed-retry": 'Set `"chat.agent.sandbox.allowUnsandboxedCommands": false`.',
        "approvals-off": "Remove `chat.tools.global.autoApprove`, and set `chat.permissions.default` to `default`.",
    },
    job_fixes={
        "approvals-off": "No edit makes Copilot's coding agent ask: keep its firewall on, and have a reviewer accept "
        "this. On a command line, put `--allow-tool 'shell(npm test)'` and the like in place of `--allow-all-tools`.",
    },
    package="vscode:github.copilot-chat",
    hosts={("Visual Studio 2022", "product:visual-studio-2022"): _VISUAL_STUDIO},
    on_machine=ON_MACHINE,
    policy_paths=r"\.vscode/.+",
)
