"""The version and system that a probe ran on, and tests that came out otherwise on another version."""

from collections.abc import Iterator

from audits.core.assessment.inputs import AssessmentInput, EvidenceRecord
from audits.core.assessment.subjects import subject_name
from audits.core.boundary import Fault

SYSTEMS = {"linux": "Linux", "macos": "macOS", "windows": "Windows"}


def release_name(version: str, system: str) -> str:
    return f"version {version} on {SYSTEMS[system]}" if system in SYSTEMS else f"version {version}"


def ran_on(record: EvidenceRecord) -> str:
    """Words to follow "a probe". Empty where no agent ran."""
    assumed = " (its own version is not known)" if record.version_is_assumed else ""
    return f" with {release_name(record.agent_version, record.system)}{assumed}" if record.agent_version else ""


def changed_outcomes(given: AssessmentInput) -> Iterator[Fault]:
    """It compares the last version that gave a pass or a failure with the one before, while the set-up is in use."""
    by_version: dict[tuple[str, str], dict[str, EvidenceRecord]] = {}
    for one in sorted(given.evidence, key=lambda one: (one.gathered_at, one.id)):
        if one.setup and one.result != "inconclusive" and "probed_settings" not in one.digests:
            records = by_version.setdefault((one.subject, one.system), {})
            records.pop(one.agent_version, None)
            records[one.agent_version] = one
    for (subject, _), records in by_version.items():
        *earlier, after = records.values()
        if not earlier or (before := earlier[-1]).result == after.result:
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
