"""Updates a stored assessment for the evidence, rulings and acceptances that have expired since."""

from datetime import datetime
from typing import TypeVar

from audits.core.assessment.findings import with_blockers
from audits.core.assessment.results import Assessment, CompositionResult, Coverage

_Cell = TypeVar("_Cell", Coverage, CompositionResult)
_REASON = "What this rested on had run out by then."


def as_of(snapshot: Assessment, moment: datetime) -> Assessment:
    def ran_out(lapses_at: datetime | None) -> bool:
        return lapses_at is not None and lapses_at <= moment

    def left(cell: _Cell, lapsed_state: str | None) -> _Cell:
        changes: dict[str, object] = {"accepted_until": None} if ran_out(cell.accepted_until) else {}
        return cell.model_copy(
            update=changes | ({"state": lapsed_state, "reason": _REASON} if ran_out(cell.lapses_at) else {})
        )

    if not ran_out(snapshot.lapses_at):
        return snapshot
    findings = [
        one.model_copy(update={"accepted_until": None}) if ran_out(one.accepted_until) else one
        for one in snapshot.findings
    ]
    judgement = snapshot.judgement
    if judgement and ran_out(judgement.lapses_at):
        reasons = [*judgement.reasons, "Evidence, a decision or a report on which the verdict rested has run out."]
        judgement = judgement.model_copy(update={"verdict": judgement.lapsed_verdict, "reasons": reasons})
    if judgement and judgement.verdict == "falls_short":
        judgement = with_blockers(judgement, findings)
    return snapshot.model_copy(
        update={
            "judgement": judgement,
            "coverage": {name: left(one, one.lapsed_state) for name, one in snapshot.coverage.items()},
            "compositions": {name: left(one, "stale") for name, one in snapshot.compositions.items()},
            "findings": findings,
        }
    )
