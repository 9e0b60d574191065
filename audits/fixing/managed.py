"""Proposes the files that an organization installs on its machines, so that an agent meets a baseline."""

from collections.abc import Sequence
from pathlib import PurePosixPath, PureWindowsPath

from audits.agents.registry import AGENTS
from audits.core.boundary import AgentName
from audits.core.catalog.schema import Baseline
from audits.core.fixes.edits import ProposedFile
from audits.core.on_machine import SYSTEMS


def propose_managed_files(agent: AgentName, baseline: Baseline, *, hosts: Sequence[str] = ()) -> list[ProposedFile]:
    """Empty for an agent that has no managed file. `hosts` are the registries and forges to allow."""
    folders = AGENTS[agent].on_machine.managed_folders
    return [
        file._replace(paths={SYSTEMS[system]: _path(system, folder, file.name) for system, folder in folders.items()})
        for file in AGENTS[agent].fixer.managed_files(baseline.categories.keys(), list(hosts))
    ]


def _path(system: str, folder: str, name: str) -> str:
    return str(PureWindowsPath("C:", folder, name) if system == "windows" else PurePosixPath(folder, name))
