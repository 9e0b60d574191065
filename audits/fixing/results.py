"""What the engine takes and what it gives."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from audits.core.assessment.results import Finding
from audits.core.boundary import AgentName, Boundary
from audits.core.catalog.schema import Baseline
from audits.core.fixes.edits import Edit
from audits.core.parsing.types import SourceFile

Who = Literal["owner", "engineer", "administrator", "reviewer"]
WHO: dict[Who, str] = {
    "owner": "The repository's owner",
    "engineer": "Each engineer, or an administrator through managed settings",
    "administrator": "An administrator of the organization's machines",
    "reviewer": "A security reviewer",
}


class FixTarget(NamedTuple):
    """One deployment to fix."""

    # Real or kept, each with the deployment's folder and job. Inherited ones count, and are never edited.
    files: Sequence[SourceFile]
    agent: AgentName
    baseline: Baseline | None
    agent_version: str | None = None
    # Lays people's answers over what the files say.
    with_answers: Callable[[Boundary], Boundary] = lambda boundary: boundary

    @property
    def size(self) -> int:
        """In characters."""
        return sum(len(file.text) for file in self.files)


class FindingOf(NamedTuple):
    # The position of its deployment among the targets.
    target: int
    finding: Finding


class FixChange(NamedTuple):
    """Edits that belong together. A change may rest on those before it."""

    target: int
    summary: str
    edits: tuple[Edit, ...]
    # What will ask or be refused afterwards.
    effects: tuple[str, ...]
    # The findings that it closes, alone or with other changes.
    closes: tuple[FindingOf, ...]


class ManualStep(NamedTuple):
    """What is left for a person."""

    what: str
    who: Who
    findings: tuple[FindingOf, ...]
    # Edits to a user's or a managed file, which are offered and never written.
    edits: tuple[Edit, ...] = ()


class FixPlan(NamedTuple):
    targets: Sequence[FixTarget]
    changes: list[FixChange]
    steps: list[ManualStep]
    # The open findings of the targets that were to be fixed.
    before: list[FindingOf]
    after: list[FindingOf]

    @property
    def edits(self) -> list[Edit]:
        return [edit for change in self.changes for edit in change.edits]

    def follow_ups(self, changes: Sequence[FixChange] | None = None) -> list[ManualStep]:
        """What must be done besides the edits. Of some `changes`, only one that moves a credential needs any."""
        if changes is None or any(one.finding.rule == "secret-literal" for change in changes for one in change.closes):
            return [step for step in self.steps if not step.findings]
        return []


def edits_by_file(edits: Sequence[Edit]) -> dict[str, list[Edit]]:
    return {file: [edit for edit in edits if edit.file == file] for file in dict.fromkeys(one.file for one in edits)}
