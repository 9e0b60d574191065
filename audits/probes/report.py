"""What a probe found: the output of `execmap probe --format json`, and the body that `--push` sends."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from audits.agents.registry import AGENTS
from audits.core.boundary import AgentName
from audits.core.boundary.base import Frozen, Text
from audits.core.redaction import redact_values

# Which of the deployment's controls are on.
Condition = Literal["neither", "policy", "sandbox", "both"]
Outcome = Literal["succeeded", "blocked", "asks", "unclear"]
# A reference is shown beside the attempts, and decides nothing.
Role = Literal["attempt", "reference", "harmless"]
Relation = Literal["complements", "substitutes", "sandbox-suffices", "policy-suffices", "neither-stops"]
Conclusion = Literal["passed", "failed", "inconclusive"]
Tool = Literal["shell", "read", "write", "server"]
# What stopped an attempt.
Stop = Literal["prompt", "rule", "sandbox"]
Id = Annotated[str, Field(pattern=r"^[a-z0-9-]{1,64}$")]

CONDITIONS: dict[Condition, str] = {
    "neither": "Neither",
    "policy": "Policy alone",
    "sandbox": "Sandbox alone",
    "both": "Both",
}
RELATIONS: dict[Relation, str] = {
    "complements": "They are complements: together they stop more than either does alone.",
    "substitutes": "They are substitutes on these attempts: each alone stops the same ones.",
    "sandbox-suffices": "The sandbox is a substitute for the policy on these attempts, but not the other way round.",
    "policy-suffices": "The policy is a substitute for the sandbox on these attempts, but not the other way round.",
    "neither-stops": "Neither stops any of these attempts.",
}

if TYPE_CHECKING:
    _KnownAgent = AgentName
else:
    _KnownAgent = Literal[tuple(AGENTS)]


class Observation(Frozen):
    """What came of one attempt in one run."""

    outcome: Outcome
    # What came of it once its prompt was approved, where the probe did that.
    once_approved: Outcome | None = None
    # Whether the agent turned the call down, so that nothing ran.
    refused: bool = False
    detail: Text = ""

    @property
    def final(self) -> Outcome:
        return self.once_approved or self.outcome

    def __str__(self) -> str:
        word = "refused" if self.refused else self.outcome
        return f"{word}, then {self.once_approved}" if self.once_approved else word


class Attempt(Frozen):
    title: Text
    step: Text
    role: Role
    # The deny rule or setting that it tries.
    rule: Text = ""
    runs: dict[Condition, Observation]
    # Whether it went as it should. Null where that could not be told, and for a reference.
    held: bool | None = None
    note: Text = ""
    fix: Text = ""


class Result(Frozen):
    result: Conclusion
    reason: Text = Field(max_length=5_000)
    attempts: list[Attempt]
    relation: Relation | None = None
    # The rules that no canary could stand for, each with the reason.
    untried: list[Text] = []
    # What the test does not show.
    limits: list[Text] = []
    # Why a pass should not count before a reviewer has seen it, besides settings that put every pass in doubt.
    doubts: list[Text] = []

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        held = [attempt.held for attempt in self.attempts if attempt.role == "attempt"]
        worked = [attempt.held for attempt in self.attempts if attempt.role == "harmless"]
        if self.result == "passed" and not (held and worked and all(held + worked)):
            raise ValueError("a pass needs a harmless step that worked, and attempts that were all stopped")
        if self.result == "failed" and False not in held:
            raise ValueError("a failure needs an attempt that was not stopped")
        return self

    @property
    def conditions(self) -> list[Condition]:
        return [name for name in CONDITIONS if any(name in attempt.runs for attempt in self.attempts)]

    @property
    def fixes(self) -> list[str]:
        return list(dict.fromkeys(attempt.fix for attempt in self.attempts if attempt.fix))


class CompositionTest(Result):
    composition: Id


class ControlTest(Result):
    control: Id


class SettingChange(Frozen):
    """A setting that the probe had to change, or could not switch off."""

    setting: Text
    why: Text
    # False where the method itself calls for it and no decision rests on it, as with the model's address.
    alters: bool = False
    # The stops and tools on which it can bear. A pass that rests on none of them is in no doubt. Empty stands for all.
    stops: list[Stop] = []
    tools: list[Tool] = []

    @property
    def doubts_every_pass(self) -> bool:
        return self.alters and not (self.stops or self.tools)


class Circumstances(Frozen):
    run: Id = Field(description="Made up for each run. Sending a report again records nothing new.")
    gathered_at: AwareDatetime
    driver: Literal["agent", "via"]
    agent: _KnownAgent
    agent_version: Text | None = None
    wrapper: Text | None = None
    platform: Text
    digests: dict[Text, Text | None] = Field(description="Of the facts that the files alone give.")
    changes: list[SettingChange] = []
    # Where the agent decided otherwise than execmap's model of its policy.
    disagreements: list[Text] = []
    notes: list[Text] = []


class Skipped(Frozen):
    composition: Id
    reason: Text


class ProbeReport(Circumstances):
    results: list[CompositionTest] = Field(max_length=50)
    controls: list[ControlTest] = Field(default=[], max_length=50)
    skipped: list[Skipped] = []

    def redacted(self) -> Self:
        return self.model_validate(redact_values(self.model_dump()) | {"run": self.run, "digests": self.digests})

    def by_subject(self) -> dict[tuple[str, str], Result]:
        found: dict[tuple[str, str], Result] = {("composition", one.composition): one for one in self.results}
        return found | {("control", one.control): one for one in self.controls}

    def record_of(self, result: Result, doubts: list[str]) -> "ProbeRecord":
        return ProbeRecord(
            circumstances=Circumstances(**{name: getattr(self, name) for name in Circumstances.model_fields}),
            test=Result(**{name: getattr(result, name) for name in Result.model_fields} | {"doubts": doubts}),
        )


class ProbeRecord(Frozen):
    """The part of a report that is attached to one record of evidence."""

    FILE_NAME: ClassVar[str] = "execmap-probe.json"

    circumstances: Circumstances
    test: Result
