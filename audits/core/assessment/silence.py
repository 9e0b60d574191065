"""What is left of a machine's results once it stops reporting: nothing passes, and nothing meets."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from audits.core.assessment.inputs import AssessmentInput
from audits.core.assessment.results import CompositionResult, Coverage, Judgement
from audits.core.assessment.wording import day
from audits.core.boundary import Fault

_Cell = TypeVar("_Cell", Coverage, CompositionResult)
_REASON = "The machine has stopped reporting, so this may not be what runs there."


def silence_faults(given: AssessmentInput) -> list[Fault]:
    if not given.silent_since:
        return []
    if given.stale_at:
        message = f"The machine has not reported this since {day(given.silent_since)}."
        fix = "See that `execmap collect` runs there, or have a reviewer remove the machine."
    else:
        message = f"No push or sync has sent its files since {day(given.silent_since)}."
        fix = "Mend its source or the job that runs `execmap push`, or have a reviewer retire the deployment."
    message += " This record may be out of date."
    return [Fault(rule="deployment-silent", severity="medium", message=message, fix=fix)]


def while_reporting(given: AssessmentInput, cells: Mapping[str, _Cell]) -> dict[str, _Cell]:
    def limited(cell: _Cell) -> _Cell:
        if not given.stale_at or cell.state not in ("verified", "passed"):
            return cell
        is_silent = given.stale_at <= given.now
        changes: dict[str, object] = {"state": "stale", "reason": _REASON} if is_silent else {}
        changes["lapses_at"] = None if is_silent else _earlier(given.stale_at, cell.lapses_at)
        if isinstance(cell, Coverage):
            changes["lapsed_state"] = None if is_silent else cell.lapsed_state or "stale"
        return cell.model_copy(update=changes)

    return {name: limited(cell) for name, cell in cells.items()}


def judged_while_reporting(given: AssessmentInput, judgement: Judgement) -> Judgement:
    if not given.stale_at or judgement.verdict != "meets":
        return judgement
    if given.stale_at <= given.now:
        return judgement.model_copy(update={"verdict": "not_assessed", "reasons": [_REASON]})
    lapses_at, left = _earlier(given.stale_at, judgement.lapses_at), judgement.lapsed_verdict or "not_assessed"
    return judgement.model_copy(update={"lapses_at": lapses_at, "lapsed_verdict": left})


def _earlier(moment: datetime, other: datetime | None) -> datetime:
    return min(moment, other or moment)
