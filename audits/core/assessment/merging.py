"""Makes one finding of those that one edit mends, and sets the questions apart."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from audits.core.assessment.findings import FAILED_TEST, GAP_RULES, QUESTION, SAME_CAUSE, is_grave
from audits.core.assessment.results import Control, Coverage, Finding
from audits.core.boundary import SEVERITIES

_NEXT_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z][a-z ])")


class MergedFindings(NamedTuple):
    findings: list[Finding]
    parts: list[Finding]
    questions: list[Finding]


def merge(
    findings: Sequence[Finding], edits: Mapping[str, str], requested: Collection[str], *, across_rules: bool
) -> MergedFindings:
    """`edits` names each one's edit, by its key. The gravest of those that share an edit stands for them all.

    Without `across_rules`, every rule that was found keeps a finding.
    """
    leaders: dict[str, list[Finding]] = {}
    part_of: dict[str, str] = {}
    for one in sorted(findings, key=_precedence):
        if (edit := edits.get(one.key)) and not stands_alone(one, requested):
            earlier = leaders.setdefault(edit, [])
            if leader := next((other for other in earlier if _may_join(one, other, across_rules=across_rules)), None):
                part_of[one.key] = leader.key
            else:
                earlier.append(one)
    parts = [one.model_copy(update={"part_of": part_of[one.key]}) for one in findings if one.key in part_of]
    shown = [_with_parts(one, parts) for one in findings if one.key not in part_of and one.rule != QUESTION]
    return MergedFindings(shown, parts, [one for one in findings if one.rule == QUESTION])


def stands_alone(finding: Finding, requested: Collection[str]) -> bool:
    """Whether it has an acceptance or a request. A decision covers just what its author saw."""
    return bool(finding.accepted_until) or finding.key in requested


def _precedence(finding: Finding) -> tuple[bool, int, bool, bool]:
    """Among equals a fault leads a gap, and a missing sandbox leads the other gaps that it causes."""
    gravity = -SEVERITIES.index(finding.severity)
    return not is_grave(finding), gravity, finding.rule in GAP_RULES, finding.subject != "isolation"


def _may_join(part: Finding, leader: Finding, *, across_rules: bool) -> bool:
    """What blocks a verdict never hides behind another rule."""
    return part.rule == leader.rule or (across_rules and not is_grave(part))


def _with_parts(finding: Finding, parts: Sequence[Finding]) -> Finding:
    if not (own := [one for one in parts if one.part_of == finding.key]):
        return finding
    said = _NEXT_SENTENCE.split(finding.message)
    sentences = dict.fromkeys(sentence for one in own for sentence in _NEXT_SENTENCE.split(one.message))
    more = [one for one in sentences if one not in said]
    message = " ".join([finding.message, SAME_CAUSE, *more]) if more else finding.message
    # The fix of another rule says the same in other words.
    fixes = [finding.fix, *(one.fix for one in own if one.rule == finding.rule and not one.subject)]
    steps = dict.fromkeys(step for fix in fixes for step in _NEXT_SENTENCE.split(fix))
    alternatives_last = sorted(steps, key=lambda step: step.startswith("Or "))
    return finding.model_copy(update={"message": message, "fix": " ".join(alternatives_last)})


def edits_with_effects(
    findings: Sequence[Finding],
    edits: Mapping[str, str],
    coverage: Mapping[str, Coverage],
    controls: Sequence[Control],
    requested: Collection[str],
) -> dict[str, str]:
    """What is only the effect of an open allow rule, a failed test or a hole gets the edit of that finding."""
    allows = [one for one in findings if one.rule == "allow-runs-anything"]
    own = {one.key: one.key if stands_alone(one, requested) else f"allow rules of {one.file}" for one in allows}
    narrowing = {f"narrow {pattern}": own[one.key] for one in allows for pattern in one.about or ()}
    found = {key: narrowing.get(edit, edit) for key, edit in edits.items()} | own
    failures = {one.subject: one.key for one in findings if one.rule == FAILED_TEST}
    for gap in (one for one in findings if one.rule in GAP_RULES and one.rule != QUESTION):
        cell = coverage.get(gap.subject)
        kinds = [one.kind for one in cell.controls if one.strength == "primary"] if cell else [gap.subject]
        causes = [failures[kind] for kind in kinds if kind in failures]
        # Without its holes the control would be only declared, so a test that is asked for is a step of its own.
        if cell and cell.state == "partial" and kinds and cell.required != "verified":
            best = min((one for one in controls if one.kind in kinds), key=lambda one: len(one.holes))
            causes = [hole.finding for hole in best.holes]
        if causes:
            found[gap.key] = found.setdefault(causes[0], causes[0])
    return found
