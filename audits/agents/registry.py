"""The agents that execmap knows, in the order in which they are offered."""

from audits.agents import claude_code, codex, copilot, cursor, gemini_cli, opencode
from audits.core.agent_spec import Agents, AgentSpec

_ALL = (
    claude_code.AGENT,
    codex.AGENT,
    gemini_cli.AGENT,
    cursor.AGENT,
    copilot.AGENT,
    opencode.AGENT,
    AgentSpec(name="other", label="Other agent"),
)
AGENTS: Agents = {agent.name: agent for agent in _ALL}
AGENT_LABELS = {agent.name: agent.label for agent in _ALL}
DRIVABLE_AGENTS = [agent.name for agent in _ALL if agent.probe_driver]


def label_of(agent: str, *, in_ci: bool) -> str:
    return (in_ci and AGENTS[agent].ci.label) or AGENT_LABELS[agent]
