"""OpenCode: its settings, agents, plugins, custom tools and commands."""

from typing import Any

from audits.agents.opencode import extensions, rules
from audits.agents.opencode.ci import IN_CI
from audits.agents.opencode.files import (
    AGENT_FILE,
    CODE,
    COMMAND,
    CONFIG,
    in_dot_folder,
    load_order,
)
from audits.agents.opencode.fixes import OpenCodeFixer
from audits.agents.opencode.machine import ON_MACHINE
from audits.agents.opencode.policy import OpenCode
from audits.agents.opencode.probed import PROBED
from audits.core.agent_spec import AgentSpec
from audits.core.boundary import Mount
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.layers import Layers, loaded
from audits.core.parsing.spec import Context, Importer


def _slot(file: ConfigFile) -> tuple[object, ...]:
    """OpenCode loads one file of each name from each place."""
    return in_dot_folder(file), load_order(file)[2:]


def _read(context: Context) -> None:
    files = sorted(loaded(context, CONFIG, _slot), key=load_order)
    # OpenCode does not fall back on its defaults for a file that it rejects.
    if not (files or context.in_force(CODE, COMMAND)):
        return
    config = Layers(context, [rules.expanded(file.root) for file in files], context.release().default)
    if files:
        context.assume("No variable or remote configuration changes the settings.")
        config.no_sandbox()
        config.builder.add("mounts", Mount(path=".", access="write", granted_by="agent"), config.default)
        rules.read(config)
        extensions.read(config)
    extensions.read_folders(config)


def _probe_driver() -> type[Any]:
    from audits.agents.opencode.probe import OpenCodeDriver

    return OpenCodeDriver


AGENT = AgentSpec(
    name="opencode",
    label="OpenCode",
    words=("opencode", "sst", "cli"),
    importer=Importer(formats=(CONFIG, AGENT_FILE, CODE, COMMAND), read=_read),
    folder=".opencode",
    skills_in_subfolders=True,
    ci=IN_CI,
    policy=OpenCode,
    checked_version="1.19.5",
    fixer=OpenCodeFixer,
    fixes={
        "sandbox-off": "No edit of its settings gives OpenCode a sandbox. Run `srt opencode`, or use a container.",
        "approvals-off": 'Put `"*": "ask"` first under `permission.bash`, and list the commands to allow after it.',
    },
    package="npm:opencode-ai",
    version_banner=r"^opencode[ @]",
    on_machine=ON_MACHINE,
    policy_paths=r"\.opencode/.+|opencode\.jsonc?",
    probe_driver=_probe_driver,
    probed_keys=PROBED,
)
