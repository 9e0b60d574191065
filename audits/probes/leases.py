"""What a fleet's runner and the server say to each other."""

from typing import Literal
from uuid import UUID

from pydantic import Field

from audits.core.boundary import AgentName, Boundary
from audits.core.boundary.base import Frozen
from audits.probes.report import Id
from audits.probes.setups import Release
from audits.reading import SourceFile

# A runner renews its lease three times in this, so that a killed one holds up its set-up no longer.
LEASE_SECONDS = 30


class Runner(Frozen):
    agent: Id
    version: str = Field(pattern=r"^\d{1,9}\.\d{1,9}\.\d{1,9}[!-~]{0,30}$", description="The agent's.")
    system: Literal["linux", "macos"]
    execmap: str = Field(max_length=60, description="Its version, which must be the server's.")
    equipment: Id = Field(description="A digest of what else could settle a test that was inconclusive.")

    @property
    def release(self) -> Release:
        return Release(self.version, self.system)


class LeasedFile(Frozen):
    path: str
    text: str
    layer: str
    inherited_from: str
    folder: str


class Lease(Frozen):
    """One set-up, in the form of a deployment that has it."""

    id: UUID
    setup: str
    deployment: str = Field(description="Its team's slug and its own.")
    deployments: int = Field(description="How many of those that you may see have the set-up.")
    subjects: list[str] = Field(description="The compositions and controls that lack a result.")
    job: str
    boundary: Boundary
    answers: Boundary
    files: list[LeasedFile]

    @property
    def agent(self) -> AgentName:
        return self.boundary.agent.name

    def sources(self) -> list[SourceFile]:
        return [SourceFile.stored(**one.model_dump(), job=self.job) for one in self.files]


class OtherRelease(Frozen):
    version: str
    system: str
    deployments: int


class Work(Frozen):
    lease: Lease | None = None
    waiting: int = Field(description="Further set-ups that nobody has taken.")
    running: int = Field(description="Set-ups that are leased already.")
    elsewhere: list[OtherRelease] = Field(description="Those that lack results on another version or system.")
