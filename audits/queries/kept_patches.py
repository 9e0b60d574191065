"""A patch made from kept texts, for a server that does not have the real files."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from audits.core.assessment.findings import QUESTION
from audits.core.assessment.results import Finding
from audits.fixing.diffs import file_diff
from audits.fixing.engine import changes_for, plan_fixes
from audits.fixing.results import FindingOf, FixChange, FixTarget, ManualStep, edits_by_file
from audits.fixing.steps import in_words, steps_for
from audits.fixing.writers import apply_edits
from audits.reading import InputError, SourceFile

# Each trial reads every file and judges every rule again. These bound that work, in characters, and so the time.
_RULE_SIZE = 250
_MOST_TEXT = 125_000
_MOST_READ = 2_000_000
_MOST_TRIALS = 100
_TOO_LARGE = "These files are too large to work out a patch here. Run `execmap fix` in the repository."
_UNREADABLE = "The stored files cannot be read, so there is no patch."


class PatchedText(NamedTuple):
    path: str
    diff: str
    # False where the diff has to name a line of which a value or a comment was not kept.
    applies: bool
    # The same edits in words.
    edits: list[str]


class Patch(NamedTuple):
    files: list[PatchedText]
    changes: list[FixChange]
    steps: list[ManualStep]
    # Why there is no patch, where none was looked for.
    note: str = ""

    @property
    def text(self) -> str:
        """For `git apply`. Empty unless all of it applies, since a part may not be safe without the rest."""
        return "".join(file.diff for file in self.files) if all(file.applies for file in self.files) else ""

    @property
    def closes(self) -> list[Finding]:
        closed = {one.key: one for change in self.changes for target, one in change.closes if target == 0}
        return [one for one in closed.values() if not one.part_of and one.rule != QUESTION]


def patch_from_kept(
    targets: Sequence[FixTarget],
    findings: Sequence[Finding],
    *,
    rules: int,
    may_write: Callable[[str], bool],
    whole: bool,
) -> Patch:
    """For these open findings of the first target. The others are only kept from harm. `rules` counts them all."""
    if not findings:
        return Patch([], [], [])
    files, keys = targets[0].files, {one.key for one in findings}
    size = _RULE_SIZE * rules + sum(target.size for target in targets)
    if size > _MOST_TEXT:
        return Patch([], [], _steps(findings, [], files), _TOO_LARGE)
    try:
        plan = plan_fixes(
            targets, only=[0], may_write=may_write, most_trials=min(_MOST_TRIALS, _MOST_READ // (size + 1))
        )
        changes = plan.changes if whole else changes_for(plan, 0, findings[0].key)
        patched = list(_patched(files, changes))
    except InputError:
        return Patch([], [], _steps(findings, [], files), _UNREADABLE)
    inherited = {file.path for file in files if file.inherited_from}
    offers = [
        step
        for step in plan.steps
        if step.edits
        and inherited.isdisjoint(edit.file for edit in step.edits)
        and any(keys & {one.key, one.part_of} and one.file not in inherited for _, one in step.findings)
    ]
    closed = {one.key for change in changes for target, one in change.closes if target == 0}
    follow_ups = plan.follow_ups(None if whole else changes)
    left = [one for one in findings if one.key not in closed]
    return Patch(patched, changes, follow_ups + _steps(left, offers, files))


def _patched(files: Sequence[SourceFile], changes: list[FixChange]) -> Iterator[PatchedText]:
    old = {file.path: file.text for file in files if not file.inherited_from}
    for path, edits in sorted(edits_by_file([edit for change in changes for edit in change.edits]).items()):
        diff = file_diff(path, old.get(path), apply_edits(old.get(path, ""), edits), is_kept=True)
        yield PatchedText(path, diff.text, diff.applies, [in_words(edit) for edit in edits])


def _steps(left: Sequence[Finding], offers: list[ManualStep], files: Sequence[SourceFile]) -> list[ManualStep]:
    owners = {file.path: file.inherited_from for file in files if file.inherited_from}
    offered = {one.key for step in offers for _, one in step.findings}
    rollouts = [
        ManualStep(
            f"`{one.file}` is the {owners[one.file]}'s file, so no change to this deployment mends it. "
            f"Plan a corrected file under Settings, and roll it out. {one.fix}",
            "reviewer",
            (FindingOf(0, one),),
        )
        for one in left
        if one.file in owners
    ]
    own = [FindingOf(0, one) for one in left if one.file not in owners and one.key not in offered]
    return [*offers, *rollouts, *steps_for(own, [])]
