"""Everything that an assessment may depend on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from audits.core.advisories import Advisory, Component
from audits.core.agent_spec import Agents
from audits.core.assessment.basis import Basis
from audits.core.boundary import Boundary, Fault, Severity
from audits.core.catalog.schema import Baseline, Catalog

SubjectType = Literal["control", "composition"]
Result = Literal["passed", "failed", "inconclusive"]
Method = Literal["probe", "benchmark", "review", "vendor"]


class EvidenceRecord(NamedTuple):
    """One test result. It holds no free text, since teams that may not read a shared record are assessed on it."""

    id: int
    subject_type: SubjectType
    subject: str
    result: Result
    method: Method
    gathered_at: datetime
    expires_at: datetime
    digests: Mapping[str, str | None]
    accepted: bool
    shared: bool = False
    basis: Basis = "attested"
    # When the revision that it tested was made.
    configured_at: datetime | None = None
    # What ran when it was gathered.
    software: Sequence[Component] = ()
    # What a probe ran on, and the set-up for which a fleet's result holds.
    agent_version: str = ""
    system: str = ""
    setup: str = ""
    # True where a fleet's result is held against a deployment that does not say which version it runs.
    version_is_assumed: bool = False


class RulingRecord(NamedTuple):
    """A reviewer's decision that a category does not apply."""

    category: str
    reason: str
    ends_at: datetime


class AcceptanceRecord(NamedTuple):
    """An approved acceptance of the finding with this key."""

    finding: str
    severity: Severity
    ends_at: datetime
    # What the finding was about when it was accepted. None where that is not known.
    about: Collection[str] | None = None


@dataclass(frozen=True)
class AssessmentInput:
    boundary: Boundary
    catalog: Catalog
    now: datetime
    agents: Agents
    baseline: Baseline | None = None
    evidence: Sequence[EvidenceRecord] = ()
    rulings: Sequence[RulingRecord] = ()
    acceptances: Sequence[AcceptanceRecord] = ()
    # The keys of the findings whose acceptance awaits a decision.
    requested: Collection[str] = ()
    # The ids of the failures that a reviewer closed, because what they tested was removed.
    closed_failures: Collection[int] = ()
    # The subjects that a probe of this agent can pass. Needed only where there is an attested pass.
    observable: Collection[str] = ()
    # With None, versions are not checked.
    advisories: Sequence[Advisory] | None = None
    # When each advisory became known, by its id.
    advisory_dates: Mapping[str, datetime] = field(default_factory=dict)
    # The last push of a deployment that used to push and has gone silent.
    silent_since: datetime | None = None
    # Of a machine's deployment: when its last report is too old for anything to pass or meet.
    stale_at: datetime | None = None
    # The faults of the boundary's rules, where the caller has them at hand.
    policy_faults: Sequence[Fault] | None = None
