"""Works out what an acceptance from release 0.1.0 covers. That release stored only the finding's severity."""

from contextlib import suppress
from dataclasses import replace
from typing import cast

from audits.core import assessment
from audits.core.assessment import AssessmentInput, assess
from audits.core.assessment.advisories import advisory_faults
from audits.core.assessment.findings import make_finding
from audits.core.boundary import Layer, Severity
from audits.models import Acceptance, Audit, Deployment, Revision
from audits.reading import InputError, SourceFile, read_files


def with_old_acceptances(deployment: Deployment, given: AssessmentInput) -> AssessmentInput:
    """Gives each acceptance that has no `about` that of its finding when it was approved, and stores it."""
    if all(one.about is not None for one in given.acceptances):
        return given
    known = [one for one in given.acceptances if one.about is not None]
    approved = Acceptance.objects.live().filter(finding__deployment=deployment, status=Acceptance.Status.APPROVED)
    for row in approved.filter(about__isnull=True).select_related("finding"):
        revision = deployment.revisions.filter(created_at__lte=row.decided_at).first()
        row.about = _advisories_about(row, given) or (_about(row.finding.key, revision, given) if revision else [])
        row.save(update_fields=["about"])
        known.append(assessment.AcceptanceRecord(row.finding.key, cast(Severity, row.severity), row.ends_at, row.about))
    return replace(given, acceptances=known)


def _advisories_about(row: Acceptance, given: AssessmentInput) -> list[str]:
    """Advisories come and go, so those of the day are taken from the last audit before the approval."""
    audit = Audit.objects.filter(deployment=row.finding.deployment_id, taken_at__lte=row.decided_at).first()
    faults = advisory_faults(given, audit.assessment.software if audit else [])
    findings = (make_finding(given.catalog, fault) for fault in faults)
    return sorted({thing for one in findings if one.key == row.finding.key for thing in one.about or ()})


def _about(key: str, revision: Revision, given: AssessmentInput) -> list[str]:
    # The stored boundary has the answers, but its faults have no `about`. Reading its files again gives those.
    boundaries, agent = [revision.boundary], revision.boundary.agent
    files = [
        SourceFile(one.path, one.text, cast(Layer, one.layer), one.inherited_from)
        for one in revision.files.exclude(inherited_from="")
    ]
    with suppress(InputError):
        reading = read_files(
            [*revision.own_files(), *files], agent=agent.name, agent_version=agent.version, limit_entries=False
        )
        boundaries.append(reading.boundaries[agent.name])
    findings = (
        one for then in boundaries for one in assess(replace(given, boundary=then, policy_faults=None)).all_findings
    )
    return sorted({thing for one in findings if one.key == key for thing in one.about or ()})
