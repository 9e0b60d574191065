"""Tells the faults that ask nothing of anyone from those that do."""

from collections.abc import Collection, Iterable

from audits.core.assessment.merging import stands_alone
from audits.core.assessment.results import Finding
from audits.core.boundary import Boundary

# These are low only where the setting would have loosened the policy, or would have guarded nothing.
# `key-has-no-effect` is not among them: another version of the agent may obey the key.
_WITHOUT_EFFECT = ("rule-never-matches", "rule-path-anchor", "rule-shadowed", "key-misplaced", "file-ignored-by-agent")


def notes_among(findings: Iterable[Finding], boundary: Boundary, requested: Collection[str]) -> list[Finding]:
    return [one for one in findings if _is_note(one, boundary) and not one.holes and not stands_alone(one, requested)]


def _is_note(finding: Finding, boundary: Boundary) -> bool:
    if finding.rule == "job-not-resolved":
        # The job gets no credit for what is unresolved, so the baseline already asks about that.
        return bool(boundary.job and boundary.job.started_by == "insiders")
    return finding.rule in _WITHOUT_EFFECT and finding.severity == "low"
