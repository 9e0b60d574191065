"""Proposes the files that an organization installs on its machines, so that an agent meets a baseline."""

from collections.abc import Sequence

from audits.agents.registry import AGENTS
from audits.core.boundary import AgentName
from audits.core.catalog.schema import Baseline
from audits.core.fixes.edits import ProposedFile


def propose_managed_files(agent: AgentName, baseline: Baseline, *, hosts: Sequence[str] = ()) -> list[ProposedFile]:
    """Empty for an agent that has no managed file. `hosts` are the registries and forges to allow."""
    return AGENTS[agent].fixer.managed_files(baseline.categories.keys(), list(hosts))
