"""Finds tests of one set-up that came out otherwise on another version of the agent."""

from collections.abc import Iterator

from audits.core.assessment.inputs import AssessmentInput, EvidenceRecord
from audits.core.assessment.subjects import subject_name
from audits.core.boundary import Fault


def changed_outcomes(given: AssessmentInput) -> Iterator[Fault]:
    """It compares the last version that gave a pass or a failure with the one before, while the set-up is in use."""
    by_version: dict[tuple[str, str], dict[str, EvidenceRecord]] = {}
    for one in sorted(given.evidence, key=lambda one: (one.gathered_at, one.id)):
        if one.setup and one.result != "inconclusive" and "probed_settings" not in one.digests:
            records = by_version.setdefault((one.subject, one.system), {})
            records.pop(one.agent_version, None)
            records[one.agent_version] = one
    for (subject, _), records in by_version.items():
        before, after = [*records.values()][-2:][0], [*records.values()][-1]
        if before.result == after.result:
            continue
        good, bad = (before, after) if after.result == "failed" else (after, before)
        yield Fault(
            rule="outcome-changed",
            cause=f"{subject} {before.agent_version} {after.agent_version}",
            severity="high" if after is bad else "low",
            about=(subject, after.agent_version),
            message=f"“{subject_name(given.catalog, subject)}” {before.result} on version {before.agent_version} and "
            f"{after.result} on version {after.agent_version}, with the same settings.",
            fix=f"Run version {good.agent_version} rather than {bad.agent_version}, or mend the settings.",
        )
