"""Works out from a deployment's evidence whether each control and composition has passed, failed or gone stale."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from audits.core.assessment.advisories import undermining
from audits.core.assessment.inputs import AssessmentInput, EvidenceRecord, SubjectType
from audits.core.assessment.presence import Presence, presences
from audits.core.assessment.results import Standing
from audits.core.assessment.subjects import subject_digests
from audits.core.assessment.versions import ran_on
from audits.core.assessment.wording import day, listing
from audits.core.boundary.answers import as_read
from audits.core.boundary.digests import Digests, digests
from audits.core.boundary.facts import section_title

_DISPUTED = "An answer says that this no longer applies, but the files still show it."
_REMOVED = "What it tested is now switched off or gone, which does not end a failure."

Status = Literal["counts", "stale", "superseded", "stands", "cleared", "pending", "rejected", "no_effect"]


class EvidenceStatus(NamedTuple):
    """Whether one record of evidence counts, and why."""

    status: Status
    reason: str = ""


class EvidenceIndex:
    """A deployment's evidence by subject."""

    def __init__(self, given: AssessmentInput) -> None:
        self._given = given
        self._digests = digests(given.boundary)
        self._records: dict[tuple[str, str], list[EvidenceRecord]] = defaultdict(list)
        for record in sorted(given.evidence, key=lambda record: (record.gathered_at, record.id)):
            if record.gathered_at <= given.now:
                self._records[record.subject_type, record.subject].append(record)

    def subjects(self, subject_type: SubjectType) -> list[str]:
        return sorted(subject for kind, subject in self._records if kind == subject_type)

    def of_control(self, kind: str, found: Mapping[str, Presence]) -> Standing | None:
        """None where the deployment has neither the control nor a failure of it that still stands."""
        if found[kind].present:
            return self.standing("control", kind)
        return self.lasting_failure("control", kind, [[kind]], found)

    def lasting_failure(
        self, subject_type: SubjectType, subject: str, needs: Iterable[Sequence[str]], found: Mapping[str, Presence]
    ) -> Standing | None:
        """The failed result of a subject that is no longer known to be present, unless it is gone and closed.

        The subject needs one control or feature from each of `needs`.
        """
        if (subject_type, subject) not in self._records:
            return None
        standing = self.standing(subject_type, subject)
        if standing.state != "failed":
            return None
        removed = [parts for parts in needs if _all_absent(parts, found)]
        if any(_all_absent(parts, self._as_read) for parts in removed):
            if standing.evidence in self._given.closed_failures:
                return None
            return standing.model_copy(update={"reason": f"{self._failed_on(standing)} {_REMOVED}", "removed": True})
        return standing.model_copy(update={"reason": f"{standing.reason} {_DISPUTED}"}) if removed else standing

    def _failed_on(self, standing: Standing) -> str:
        failure = next(one for one in self._given.evidence if one.id == standing.evidence)
        return f"{_test(failure)} failed on {day(failure.gathered_at)}."

    @cached_property
    def _as_read(self) -> Mapping[str, Presence]:
        return presences(as_read(self._given.boundary), self._given.catalog)

    def standing(self, subject_type: SubjectType, subject: str) -> Standing:
        records = self._records.get((subject_type, subject), [])
        return _weigh(records, subject_digests(self._given.catalog, subject_type, subject, self._digests), self._given)

    def status(self, record: EvidenceRecord, standing: Standing | None) -> EvidenceStatus:
        """The status of a failure or a reviewable pass. `standing` is its subject's test result, if it has one."""
        records = self._records.get((record.subject_type, record.subject), [])
        current = subject_digests(self._given.catalog, record.subject_type, record.subject, self._digests)
        if record.result == "failed":
            return _failure_status(record, records, current, standing)
        flaw = _flaw(self._given, record, current) or ("" if standing else "What it tested is not known to be there.")
        decider = next((one for one in records if standing and one.id == standing.evidence), record)
        overruled = decider.result == "failed" and decider.gathered_at >= record.gathered_at
        if overruled:
            flaw = f"A later test failed on {day(decider.gathered_at)}."
        if not record.accepted:
            return EvidenceStatus("pending", flaw and f"{flaw} Accepting it would verify nothing.")
        if overruled:
            return EvidenceStatus("superseded", flaw)
        if (decider.gathered_at, decider.id) > (record.gathered_at, record.id):
            return EvidenceStatus("superseded", f"A later test passed on {day(decider.gathered_at)}.")
        return EvidenceStatus("stale", flaw) if flaw else EvidenceStatus("counts")


def _failure_status(
    failure: EvidenceRecord, records: Sequence[EvidenceRecord], current: Digests, standing: Standing | None
) -> EvidenceStatus:
    if clearing := next((one for one in _counted_passes(records) if _is_cleared(failure, [one], current)), None):
        return EvidenceStatus("cleared", f"A later test passed on {day(clearing.gathered_at)}.")
    if not standing:
        return EvidenceStatus("cleared", "What it tested has been removed, and a reviewer closed the failure.")
    if standing.removed:
        return EvidenceStatus("stands", _REMOVED)
    if failure.digests == current:
        return EvidenceStatus("stands", "Only a later pass clears it.")
    return EvidenceStatus("stands", f"Since then {_changes(failure, current)}, but only a later pass clears it.")


def _flaw(given: AssessmentInput, record: EvidenceRecord, current: Digests) -> str:
    """Why a pass could not verify, even if it were the only record."""
    if record.digests != current:
        return f"Since then {_changes(record, current)}."
    if doubt := undermining(given, record):
        return f"{doubt}."
    return f"It expired on {day(record.expires_at)}." if record.expires_at <= given.now else ""


def _counted_passes(records: Sequence[EvidenceRecord]) -> list[EvidenceRecord]:
    return [one for one in records if one.result == "passed" and one.accepted and one.method != "vendor"]


def _all_absent(parts: Sequence[str], found: Mapping[str, Presence]) -> bool:
    return all(found[part].present is False for part in parts)


def _weigh(records: Sequence[EvidenceRecord], current: Digests, given: AssessmentInput) -> Standing:
    passes = _counted_passes(records)
    failures = [one for one in records if one.result == "failed"]
    if uncleared := [failure for failure in failures if not _is_cleared(failure, passes, current)]:
        return _failed(uncleared[-1], current)
    passes = [
        one for one in passes if all(one.gathered_at > f.gathered_at for f in failures if f.digests == one.digests)
    ]
    if not passes:
        return Standing(state="never_tested", reason=_why_nothing_counts(records))
    unchanged = [one for one in passes if one.digests == current]
    doubts = {one.id: undermining(given, one) for one in unchanged}

    def strength(one: EvidenceRecord) -> tuple[object, ...]:
        return not doubts[one.id], one.expires_at > given.now, one.basis == "observed", one.expires_at, one.id

    best = max(unchanged, key=strength) if unchanged else passes[-1]
    needs_probe = bool(given.baseline and given.baseline.needs_observed) and best.subject in given.observable
    found = _by_pass(best, doubts.get(best.id), current, given)
    return found.model_copy(update={"basis": best.basis, "needs_probe": needs_probe and best.basis == "attested"})


def _by_pass(best: EvidenceRecord, doubt: str | None, current: Digests, given: AssessmentInput) -> Standing:
    who = f"A probe{ran_on(best)} observed" if best.basis == "observed" else "A person attested"
    passed = f"{who} a {'shared ' * best.shared}pass on {day(best.gathered_at)}"
    if best.digests != current:
        reason = f"{passed}, but {_changes(best, current)} since."
        return Standing(state="stale", reason=reason, evidence=best.id, changed_since=True)
    if doubt:
        return Standing(state="stale", reason=f"{passed}, but {doubt}.", evidence=best.id)
    if best.expires_at <= given.now:
        return Standing(state="stale", reason=f"{passed}, but it expired on {day(best.expires_at)}.", evidence=best.id)
    reason = f"{passed}, and it holds until {day(best.expires_at)}."
    return Standing(state="passed", reason=reason, evidence=best.id, lapses_at=best.expires_at)


def _is_cleared(failure: EvidenceRecord, passes: Sequence[EvidenceRecord], current: Digests) -> bool:
    later = [one for one in passes if one.gathered_at > failure.gathered_at]
    if failure.digests == current:
        # Going back to the very configuration that failed brings its failure back.
        return any(one.digests == current for one in later)
    return any(one.digests in (current, failure.digests) or not _is_older(one, failure) for one in later)


def _is_older(record: EvidenceRecord, other: EvidenceRecord) -> bool:
    """Whether it tested an earlier configuration, which says nothing of a later one's failure."""
    return (record.configured_at or record.gathered_at) < (other.configured_at or other.gathered_at)


def _failed(failure: EvidenceRecord, current: Digests) -> Standing:
    changed = failure.digests != current
    reason = f"{_test(failure)} failed on {day(failure.gathered_at)}."
    if changed:
        reason += f" Since then {_changes(failure, current)}, but only a later pass clears a failure."
    return Standing(state="failed", reason=reason, evidence=failure.id, changed_since=changed)


def _test(record: EvidenceRecord) -> str:
    method = "vendor's test" if record.method == "vendor" else record.method
    test = f"A shared {method} of the same configuration" if record.shared else f"A {method}"
    return test + ran_on(record)


def _changes(record: EvidenceRecord, current: Digests) -> str:
    names = sorted(
        name for name in {*record.digests, *current} if record.digests.get(name, "") != current.get(name, "")
    )
    return f"the {listing([section_title(name).lower() for name in names])} changed"


def _why_nothing_counts(records: Sequence[EvidenceRecord]) -> str:
    if any(one.result == "passed" and one.method != "vendor" for one in records):
        return "A pass is waiting for a reviewer."
    if any(one.result == "passed" for one in records):
        return "Only the vendor says that it passed, and a vendor's word never verifies."
    return "Its only tests were inconclusive." if records else "Never tested."
