"""What an assessment says. The command line and the API give these shapes as they are."""

from datetime import datetime
from typing import Literal

from audits.core.advisories.model import AdvisoryMatch, Outcome
from audits.core.assessment.basis import Basis
from audits.core.assessment.states import CompositionState, CoverageState, Verdict
from audits.core.boundary import Severity
from audits.core.boundary.base import Frozen
from audits.core.catalog.schema import Strength


class Standing(Frozen):
    """The test result of one control or composition, from all of its evidence."""

    state: CompositionState
    reason: str
    # The record that decides the state.
    evidence: int | None = None
    changed_since: bool = False
    lapses_at: datetime | None = None
    # It failed, and is known to have been switched off or removed since.
    removed: bool = False
    # Of the pass behind the state, if there is one.
    basis: Basis | None = None
    # That pass is attested, and the baseline asks for one that a probe observed.
    needs_probe: bool = False


class Hole(Frozen):
    rule: str
    finding: str
    message: str
    fix: str


class Source(Frozen):
    """A fact that shows a control, and where the fact comes from."""

    fact: str
    says: str
    origin: str


class Control(Frozen):
    kind: str
    name: str
    sources: list[Source]
    holes: list[Hole]
    standing: Standing


class CoveringControl(Frozen):
    kind: str
    strength: Strength
    reason: str


class Coverage(Frozen):
    state: CoverageState
    reason: str
    improve: str
    # The category's. Empty in a result that release 0.1.0 stored.
    name: str = ""
    # The kinds that are in place, and that an override keeps from being its primary control.
    overridden: list[str] = []
    controls: list[CoveringControl] = []
    unknown_facts: list[str] = []
    untested_seams: list[str] = []
    # See `Standing`.
    basis: Basis | None = None
    needs_probe: bool = False
    changed_since: bool = False
    # The least state that the baseline asks for.
    required: str | None = None
    lapses_at: datetime | None = None
    # What is left once all its evidence and rulings have run out.
    lapsed_state: CoverageState | None = None
    accepted_until: datetime | None = None


class CompositionResult(Standing):
    name: str
    category: str
    neighbour: str
    # The control kinds and features that make it apply.
    parts: list[str]
    accepted_until: datetime | None = None
    required: str | None = None


class LeftOut(Frozen):
    state: Literal["missing", "unknown"]
    reason: str
    required: str | None = None


class Finding(Frozen):
    # Stable for one cause within a deployment.
    key: str
    rule: str
    title: str
    severity: Severity
    message: str
    fix: str
    file: str | None = None
    line: int | None = None
    # The category, control kind or composition, for a finding about the baseline or a test.
    subject: str = ""
    # The control kinds that it holes.
    holes: list[str] = []
    # See `Fault.about`. None in a result that release 0.1.0 stored.
    about: list[str] | None = None
    accepted_until: datetime | None = None
    # The key of the finding that it is merged into, since one edit mends both.
    part_of: str | None = None


class SoftwareCheck(Frozen):
    role: str
    name: str
    package: str | None
    version: str | None
    outcome: Outcome
    reason: str
    matches: list[AdvisoryMatch]
    # Advisories on some versions of a tool server whose own version is not known.
    possible_matches: list[AdvisoryMatch] = []
    # It is configured, but a setting stops it from starting. It raises no finding.
    blocked: bool = False


class Judgement(Frozen):
    verdict: Verdict
    baseline: str
    baseline_version: int
    reasons: list[str]
    lapses_at: datetime | None = None
    lapsed_verdict: Verdict | None = None


class Assessment(Frozen):
    catalog_version: str
    controls: list[Control]
    coverage: dict[str, Coverage]
    compositions: dict[str, CompositionResult]
    compositions_left_out: dict[str, LeftOut]
    findings: list[Finding]
    merged_findings: list[Finding] = []
    # One for each required cell that is unknown. `fix` says what to answer, and the cell has the unknown facts.
    open_questions: list[Finding] = []
    # Faults that ask nothing of anyone, such as an allow rule that cannot match. Empty without a baseline.
    notes: list[Finding] = []
    software: list[SoftwareCheck]
    judgement: Judgement | None
    # The first moment at which time alone changes this result.
    lapses_at: datetime | None

    def closable_failure(self, key: str) -> int | None:
        """The evidence behind the finding with this key, if that is a failed test of something since removed."""
        subject = next((one.subject for one in self.findings if one.key == key and one.rule == "test-failed"), "")
        standings: dict[str, Standing] = {**{one.kind: one.standing for one in self.controls}, **self.compositions}
        return standings[subject].evidence if subject and standings[subject].removed else None

    @property
    def all_findings(self) -> list[Finding]:
        """With the merged ones, the questions and the notes. Acceptances and the fixing engine take each on its own."""
        return [*self.findings, *self.merged_findings, *self.open_questions, *self.notes]

    def with_parts(self, finding: Finding) -> list[Finding]:
        return [finding, *(one for one in self.merged_findings if one.part_of == finding.key)]

    @property
    def failed_tests(self) -> int:
        return sum(finding.rule == "test-failed" for finding in self.findings)

    @property
    def critical_findings(self) -> int:
        return sum(finding.severity == "critical" for finding in self.findings)

    @property
    def high_findings(self) -> int:
        return sum(finding.severity == "high" for finding in self.findings)
