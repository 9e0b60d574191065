"""What the readers of both forges give: each start of an agent, with what its job says."""

from dataclasses import dataclass, field
from typing import Any

from audits.core.boundary import AgentName
from audits.core.ci import JobSettings, Start
from audits.core.parsing.document import ConfigFile, Node
from audits.reading.jobs.expressions import Truth


@dataclass(eq=False)
class AgentRun:
    agent: AgentName
    start: Start
    # Whether the triggers and conditions let an outsider get this far, and what decides that.
    outsiders: Truth = False
    gate: str = ""
    gate_at: Node | None = None
    # Whether the project's own files are there, and the folder in which the agent starts.
    has_project: bool = True
    folder: str = ""
    # Each fact of the job or of the boundary, or one entry of it. An empty list says that there is none.
    facts: list[tuple[str, Any, Node]] = field(default_factory=list)
    # The start's settings that could be read, each with its kept text, and those that could not.
    settings: list[tuple[JobSettings, str]] = field(default_factory=list)
    unread: list[JobSettings] = field(default_factory=list)

    def loads(self, file: ConfigFile) -> bool:
        """Whether the agent finds this file of the project, and reads it."""
        return self.has_project and all(file.format != found.name for found in self.start.without)

    def add_fact(self, fact: str, value: Any, node: Node | None = None) -> None:
        self.facts.append((fact, value, node or self.start.node))

    def add_hosted_runner(self, node: Node) -> None:
        """The forge's own runners are virtual machines, each for one job."""
        self.add_fact("job.runner", "hosted", node)
        self.add_fact("sandbox.runs_in", "vm", node)
        self.add_fact("sandbox.disposable", True, node)
