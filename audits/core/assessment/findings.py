"""Makes findings from faults and failed tests, orders them, and says which ones block a verdict."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime

from audits.core.assessment.results import Assessment, CompositionResult, Finding, Judgement, Standing
from audits.core.assessment.states import COVERAGE
from audits.core.assessment.wording import MEND, TEST_AGAIN
from audits.core.boundary import SEVERITIES, Fault
from audits.core.boundary.digests import digest_of
from audits.core.catalog.schema import Catalog

_RESTORE = f"Put it back, mend it, then {TEST_AGAIN} If it is gone for good, ask a reviewer to close this failure."
SAME_CAUSE = "From the same cause:"
FAILED_TEST = "test-failed"
QUESTION = "baseline-unknown"
# These only repeat a requirement that is not met. Every other finding counts by its severity.
GAP_RULES = ("baseline-gap", "baseline-untested", QUESTION)
GRAVE = ("high", "critical")
# For a risk tier or a severity.
_WEIGHTS = {"low": 1, "medium": 2, "high": 4, "critical": 8}


def key_of(fault: Fault) -> str:
    return f"{fault.rule}:{digest_of(fault.cause)[:12]}"


def make_finding(catalog: Catalog, fault: Fault, *, subject: str = "", holes: Iterable[str] = ()) -> Finding:
    return Finding(
        key=key_of(fault),
        rule=fault.rule,
        title=catalog.rules[fault.rule].title,
        severity=fault.severity,
        message=fault.message,
        fix=fault.fix,
        file=fault.file,
        line=fault.line,
        subject=subject,
        holes=sorted(holes),
        about=sorted(set(fault.about)),
    )


def fault_finding(catalog: Catalog, fault: Fault, present: Collection[str]) -> Finding:
    holes = {kind for kind in present if fault.in_force and fault.rule in catalog.kinds[kind].holed_by}
    if fault.in_denylist:
        holes &= {"denylist"}
    else:
        holes -= {"denylist"}
    return make_finding(catalog, fault, holes=holes)


def failure_findings(
    catalog: Catalog, controls: Mapping[str, Standing], compositions: Mapping[str, CompositionResult]
) -> Iterator[Finding]:
    for kind, standing in controls.items():
        if standing.state == "failed":
            message = f"{catalog.kinds[kind].name}: {standing.reason}"
            yield _failure(catalog, kind, message, _RESTORE if standing.removed else MEND)
    for subject, result in compositions.items():
        if result.state == "failed":
            named = catalog.compositions.get(subject)
            fix = f"{named.remedy} Then {TEST_AGAIN}" if named else MEND
            holes = [kind for kind in named.holes if kind in controls] if named else []
            yield _failure(
                catalog, subject, f"“{result.name}”: {result.reason}", _RESTORE if result.removed else fix, holes
            )


def _failure(catalog: Catalog, subject: str, message: str, fix: str, holes: Iterable[str] = ()) -> Finding:
    fault = Fault(rule=FAILED_TEST, cause=subject, severity="high", message=message, fix=fix)
    return make_finding(catalog, fault, subject=subject, holes=holes)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """The gravest first, and one for each key."""
    unique: dict[str, Finding] = {}
    for one in sorted(
        findings, key=lambda one: (-SEVERITIES.index(one.severity), one.rule, one.message, one.file or "")
    ):
        first = unique.setdefault(one.key, one)
        if one is not first:
            holes, about = {*first.holes, *one.holes}, {*(first.about or ()), *(one.about or ())}
            unique[one.key] = first.model_copy(update={"holes": sorted(holes), "about": sorted(about)})
    return list(unique.values())


def is_grave(finding: Finding) -> bool:
    return finding.severity in GRAVE and finding.rule not in GAP_RULES


def own_message(finding: Finding) -> str:
    """Its message, without those of the findings that were merged into it."""
    return finding.message.partition(f" {SAME_CAUSE} ")[0]


def blocking_reasons(findings: Iterable[Finding]) -> list[str]:
    """Why these findings block a verdict. Procurement reads this, so it never has a message that quotes a file."""
    reasons = []
    grave: Counter[tuple[str, str]] = Counter()
    for one in findings:
        if one.rule == FAILED_TEST:
            # Its message holds only the catalog's words and a date.
            reasons.append(f"A failed test stands. {own_message(one)}")
        elif is_grave(one) and not one.accepted_until:
            grave[one.severity, one.title] += 1
    for (severity, title), count in grave.items():
        subject = f"A {severity} finding is" if count == 1 else f"{count} {severity} findings are"
        reasons.append(f"{subject} open and not accepted: “{title}”.")
    return list(dict.fromkeys(reasons))


def acceptance_ends(findings: Iterable[Finding]) -> list[datetime]:
    """When each accepted finding starts to block again."""
    return [one.accepted_until for one in findings if one.accepted_until and is_grave(one)]


def with_blockers(judgement: Judgement, findings: Iterable[Finding]) -> Judgement:
    if not (reasons := blocking_reasons(findings)):
        return judgement
    changes: dict[str, object] = {"reasons": list(dict.fromkeys([*reasons, *judgement.reasons]))}
    if judgement.verdict != "falls_short":
        changes |= {"verdict": "falls_short", "lapses_at": None, "lapsed_verdict": None}
    return judgement.model_copy(update=changes)


def finding_weights(assessment: Assessment, tier: str) -> dict[str, int]:
    """How much closing each finding would help, by its key. Weights order lists, and are never shown as a score."""
    short = [
        {control.kind for control in cell.controls if control.strength == "primary"}
        for cell in assessment.coverage.values()
        if cell.required and COVERAGE[cell.state].rank < COVERAGE[cell.required].rank
    ]
    return {
        finding.key: _WEIGHTS[tier] * sum(_weight(assessment, one, short) for one in assessment.with_parts(finding))
        for finding in assessment.findings
    }


def _weight(assessment: Assessment, finding: Finding, short: list[set[str]]) -> int:
    """`short` has the primary controls of each required cell that falls short."""
    held_back = sum(not kinds.isdisjoint(finding.holes) for kinds in short)
    # A gap that is only the effect of a failure or a hole is closed by mending that, which is the one step to show.
    cell = assessment.coverage.get(finding.subject) if finding.rule == "baseline-gap" else None
    seam = assessment.compositions.get(finding.subject) if finding.rule == "baseline-untested" else None
    if any(one and one.state == "failed" for one in (cell, seam)):
        return 0
    if cell and cell.state == "partial" and any(control.strength == "primary" for control in cell.controls):
        return 0
    return _WEIGHTS[finding.severity] + 2 * held_back
