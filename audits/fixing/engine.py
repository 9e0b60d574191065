"""Tries proposals until none is left that closes something, brings no new fault and loosens nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from audits.core.assessment.findings import GAP_RULES
from audits.core.assessment.results import Finding
from audits.core.fixes.edits import Proposal
from audits.core.fixes.toolchains import UNKNOWN_PROJECT, Project
from audits.core.parsing.paths import layer_of
from audits.fixing.loosening import loosens
from audits.fixing.results import FindingOf, FixChange, FixPlan, FixTarget, ManualStep, edits_by_file
from audits.fixing.shared import Versions
from audits.fixing.states import State
from audits.fixing.steps import offer, steps_for
from audits.fixing.writers import apply_edits
from audits.reading import InputError, SourceFile
from audits.reading.places import folder_of, is_within
from audits.reading.registry import format_by_path

# These say what a sandbox does not hold. They are not new where the gap that asked for the sandbox stood for them.
LIMITS_OF_A_SANDBOX = ("egress-not-enforced", "tool-server-outside-sandbox")
# How many further proposals may mend what one brings to light.
_MOST_REPAIRS = 12


class _Trial(NamedTuple):
    proposals: tuple[Proposal, ...]
    states: list[State]


def plan_fixes(
    targets: Sequence[FixTarget],
    *,
    project: Project = UNKNOWN_PROJECT,
    versions: Versions | None = None,
    only: Sequence[int] | None = None,
    may_write: Callable[[str], bool] = lambda path: True,
    most_trials: int | None = None,
) -> FixPlan:
    """The edits that take these deployments of one repository toward their baselines, and the steps that are left.

    With `only`, just the targets at those positions are fixed, and the rest are kept from harm. Servers are pinned only
    with `versions`. Each trial reads the files again, and after `most_trials` the plan stops short of its fixed point.
    """
    engine = _Engine(project, versions, may_write, most_trials)
    first = states = [State(target) for target in targets]
    chosen = range(len(targets)) if only is None else only
    # Each accepted trial, with its target and the states before it.
    kept: list[tuple[int, _Trial, list[State]]] = []
    has_changed = True
    while has_changed:
        has_changed = False
        for index in chosen:
            # Each proposal is tried once in a round, since most that fail would fail again.
            tried: list[Proposal] = []
            while trial := engine.next_change(states, index, tried):
                kept.append((index, trial, states))
                states, has_changed = trial.states, True
    before, after = _open(first, chosen), _open(states, chosen)
    closed = [one for index in chosen for one in _closed(first[index], states[index], index)]
    closed = [one for one in closed if one.finding not in first[one.target].assessment.notes]
    changes = [_change(index, trial, old, closed) for index, trial, old in kept]
    follow_ups = (proposal.follow_up for _, trial, _ in kept for proposal in trial.proposals)
    steps = [ManualStep(what, "owner", ()) for what in dict.fromkeys(follow_ups) if what]
    steps += [step for step in engine.held.values() if any(one in after for one in step.findings)]
    steps += [step for index in chosen for step in engine.offers(states[index], index)]
    return FixPlan(targets, changes, steps + steps_for(after, steps), before, after)


def changes_for(plan: FixPlan, target: int, key: str) -> list[FixChange]:
    """The changes that close one finding, and that are safe without the plan's others. Empty where none closes it."""
    own = [one for one in plan.changes if any(at == target and key in (it.key, it.part_of) for at, it in one.closes)]
    if not own or own == plan.changes[: len(own)]:
        return own
    states = [State(one) for one in plan.targets]
    trial = _with_proposal(_Trial((), states), own[0].target, Proposal("", tuple(e for one in own for e in one.edits)))
    is_closed = trial and not _still_open(states[target].findings[key], trial.states[target])
    if trial and is_closed and not _harm(states, trial.states) and not _is_worse(states, trial.states):
        return own
    return plan.changes[: plan.changes.index(own[-1]) + 1]


@dataclass
class _Engine:
    project: Project
    versions: Versions | None
    may_write: Callable[[str], bool]
    trials_left: int | None
    # No texts are reached twice, so that proposals which undo each other come to an end.
    reached: set[tuple[str, ...]] = field(default_factory=set)
    # Changes that wait for a person, by target and summary.
    held: dict[tuple[int, str], ManualStep] = field(default_factory=dict)

    def next_change(self, states: list[State], index: int, tried: list[Proposal]) -> _Trial | None:
        for proposal in self._writable(states[index]):
            if proposal in tried:
                continue
            tried.append(proposal)
            trial = self._try(_Trial((), states), index, proposal)
            trial = trial and self._repaired(states, trial, index)
            if not trial or not _is_better(states, trial.states, index):
                continue
            texts = tuple(file.text for state in trial.states for file in state.target.files)
            if jobs := _jobs_needing_a_sandbox(states, trial.states):
                first = f"First make sure that the sandbox can start in {', '.join(jobs)}, which loads these settings."
                held = proposal._replace(summary=f"{first} Then: {proposal.summary}")
                self.held[index, proposal.summary] = offer(held, (), _closed(states[index], trial.states[index], index))
            elif texts not in self.reached:
                self.reached.add(texts)
                return trial
        return None

    def offers(self, state: State, index: int) -> Iterator[ManualStep]:
        """Proposals for a file outside the repository, each with the findings that it would close."""
        for proposal in () if state.reading.job else state.proposals(self.project, None):
            if proposal.edits and not self._can_write(state, proposal):
                try:
                    new = _as_if_written(state, proposal)
                except InputError:
                    continue
                helped = _closed(state, new, index)
                if helped and not loosens(state.boundary, new.boundary):
                    paths = edits_by_file(proposal.edits)
                    layers = {file.layer for file in new.files if file.source.path in paths}
                    yield offer(proposal, layers, helped)

    def _writable(self, state: State) -> Iterator[Proposal]:
        return (
            one for one in state.proposals(self.project, self.versions) if one.edits and self._can_write(state, one)
        )

    def _can_write(self, state: State, proposal: Proposal) -> bool:
        """A file that is new must be the project's, and none is made for a CI job's sake."""
        known = {file.path: not (file.inherited_from or file.unread) for file in state.target.files}
        return all(
            known.get(edit.file, layer_of(edit.file) == "project" and not state.reading.job)
            and self.may_write(edit.file)
            for edit in proposal.edits
        )

    def _try(self, trial: _Trial, index: int, proposal: Proposal) -> _Trial | None:
        if self.trials_left is not None:
            if self.trials_left <= 0:
                return None
            self.trials_left -= 1
        return _with_proposal(trial, index, proposal)

    def _repaired(self, start: list[State], trial: _Trial, index: int) -> _Trial | None:
        """Removing one broad rule can bring another to light. Then both go together, or neither does."""
        for _ in range(_MOST_REPAIRS):
            if not (count := _harm(start, trial.states)):
                return trial
            further = (self._try(trial, index, proposal) for proposal in self._writable(trial.states[index]))
            if not (better := next((one for one in further if one and _harm(start, one.states) < count), None)):
                break
            trial = better
        return None


def _with_proposal(trial: _Trial, index: int, proposal: Proposal) -> _Trial | None:
    """The trial after these edits, made in every deployment that reads the files. None if they fail or do nothing."""
    known = {file.path for state in trial.states for file in state.target.files if not file.inherited_from}
    states = []
    for at, state in enumerate(trial.states):
        old = {file.path: file.text for file in state.target.files if not file.inherited_from}
        by_file = {
            path: edits
            for path, edits in edits_by_file(proposal.edits).items()
            if at == index or path in old or (path not in known and _may_read(state, path))
        }
        try:
            texts = {path: apply_edits(old.get(path, ""), edits) for path, edits in by_file.items()}
            states.append(state if old | texts == old else state.with_texts(texts))
        except InputError:
            # A job's copy of a workflow lacks the values of the other jobs.
            if at == index or not state.reading.job:
                return None
            states.append(state)
    return None if states[index] is trial.states[index] else _Trial((*trial.proposals, proposal), states)


def _as_if_written(state: State, proposal: Proposal) -> State:
    by_file = edits_by_file(proposal.edits)
    files = [
        replace(file, text=apply_edits(file.text, by_file.pop(file.path))) if file.path in by_file else file
        for file in state.target.files
    ]
    files += [SourceFile(path, apply_edits("", edits)) for path, edits in by_file.items()]
    return State(state.target._replace(files=files))


def _may_read(state: State, path: str) -> bool:
    """Whether this deployment may load a file that is new."""
    found = format_by_path(path)
    return bool(found and state.target.agent in found.agents and is_within(state.reading.folder, folder_of(path)))


def _jobs_needing_a_sandbox(old: list[State], new: list[State]) -> list[str]:
    """The CI jobs that would no longer start unless their runner can provide a sandbox."""
    return [
        now.reading.job
        for was, now in zip(old, new, strict=True)
        if now.reading.job
        and now.boundary.value("sandbox.fails_open") is False
        and was.boundary.value("sandbox.fails_open") is not False
    ]


def _new_faults(old: State, new: State) -> list[Finding]:
    """Those that are new, or graver than they were. A baseline's gap is the effect of faults, and not one itself."""
    return [
        finding
        for key, finding in new.findings.items()
        if finding.rule not in GAP_RULES and (key not in old.findings or new.weights[key][0] > old.weights[key][0])
    ]


def _harm(old: list[State], new: list[State]) -> int:
    """Counts the new faults, and the rules or servers that each is about."""
    return sum(
        1 + len(fault.about or ())
        for was, now in zip(old, new, strict=True)
        for fault in _new_faults(was, now)
        if not (fault.rule in LIMITS_OF_A_SANDBOX and _asks_for_a_sandbox(was))
    )


def _asks_for_a_sandbox(state: State) -> bool:
    return any(one.rule in GAP_RULES and one.subject in ("isolation", "egress") for one in state.findings.values())


def _is_better(old: list[State], new: list[State], index: int) -> bool:
    helps = any(_is_helped(finding, old[index], new[index]) for finding in old[index].findings.values())
    return helps and not _is_worse(old, new)


def _is_worse(old: list[State], new: list[State]) -> bool:
    return any(
        was.categories("meets") - now.categories("meets") or loosens(was.boundary, now.boundary)
        for was, now in zip(old, new, strict=True)
        if was is not now
    )


def _still_open(finding: Finding, state: State) -> bool:
    """A gap's key changes once its category is known."""
    if finding.rule in GAP_RULES:
        return any(one.subject == finding.subject and one.rule in GAP_RULES for one in state.findings.values())
    return finding.key in state.findings


def _closed(old: State, new: State, index: int) -> list[FindingOf]:
    return [FindingOf(index, one) for one in old.findings.values() if not _still_open(one, new)]


def _is_helped(finding: Finding, old: State, new: State) -> bool:
    """Whether the finding has closed, weighs less or is about less."""
    if finding.key not in new.findings or finding.key not in old.findings:
        was_known = finding.rule == "baseline-gap" and finding.key in old.findings
        return was_known or (_still_open(finding, old) and not _still_open(finding, new))
    was, now = old.findings[finding.key], new.findings[finding.key]
    return new.weights[finding.key] < old.weights[finding.key] or bool({*(was.about or ())} - {*(now.about or ())})


def _open(states: list[State], chosen: Sequence[int]) -> list[FindingOf]:
    return [FindingOf(index, finding) for index in chosen for finding in states[index].assessment.findings]


def _approvals(state: State) -> list[object]:
    return [state.boundary.value(fact) for fact in ("approval_gates.commands", "policy.rules")]


def _change(index: int, trial: _Trial, old: list[State], closed: list[FindingOf]) -> FixChange:
    def helps(one: FindingOf) -> bool:
        was, now = old[one.target], trial.states[one.target]
        # A gap closes with its last hole, but needs the changes that closed the others too.
        cell = was.assessment.coverage.get(one.finding.subject)
        kinds = {control.kind for control in cell.controls if control.strength == "primary"} if cell else set()
        holes = [finding for finding in was.findings.values() if kinds.intersection(finding.holes)]
        return any(_is_helped(finding, was, now) for finding in (one.finding, *holes))

    limits = (
        f"This stays open, and is then reported apart: {one.message}"
        for one in _new_faults(old[index], trial.states[index])
    )
    jobs = (
        f"The job {now.reading.job} loads these settings too. Nobody can be asked there, so what would ask is refused."
        for at, (was, now) in enumerate(zip(old, trial.states, strict=True))
        if at != index and now.reading.job and _approvals(was) != _approvals(now)
    )
    return FixChange(
        target=index,
        summary=" ".join(dict.fromkeys(proposal.summary for proposal in trial.proposals)),
        edits=tuple(edit for proposal in trial.proposals for edit in proposal.edits),
        effects=(*dict.fromkeys(proposal.effect for proposal in trial.proposals if proposal.effect), *jobs, *limits),
        closes=tuple(filter(helps, closed)),
    )
