"""Assesses a boundary. Every state that execmap shows comes from here."""

from collections.abc import Collection, Mapping

from audits.core.assessment.acceptances import mark_compositions, mark_coverage, mark_findings
from audits.core.assessment.advisories import advisory_faults, software_checks
from audits.core.assessment.baseline import baseline_faults, instead_of_claims, judge, requirements
from audits.core.assessment.checks import fact_faults
from audits.core.assessment.compositions import assess_compositions
from audits.core.assessment.coverage import assess_category
from audits.core.assessment.evidence_status import EvidenceIndex, EvidenceStatus
from audits.core.assessment.findings import failure_findings, fault_finding, in_order, key_of, make_finding
from audits.core.assessment.inputs import AssessmentInput
from audits.core.assessment.merging import edits_with_effects, merge
from audits.core.assessment.notes import notes_among
from audits.core.assessment.presence import Presence, presences
from audits.core.assessment.remedies import gap_worded, worded
from audits.core.assessment.results import Assessment, Control, Hole, SoftwareCheck, Standing
from audits.core.assessment.silence import judged_while_reporting, silence_faults, while_reporting
from audits.core.assessment.versions import changed_outcomes
from audits.core.boundary import Fault
from audits.core.catalog.schema import Catalog
from audits.core.policy.faults import rule_faults


def assess(given: AssessmentInput) -> Assessment:
    """Pure: it reads no clock, file or database, and the order of its input does not matter."""
    boundary, catalog = given.boundary, given.catalog
    found, evidence = presences(boundary, catalog), EvidenceIndex(given)
    standings = {kind: standing for kind in catalog.kinds if (standing := evidence.of_control(kind, found))}
    compositions, left_out = assess_compositions(given, found, evidence)

    software, vulnerabilities = _software(given)
    agent = given.agents[boundary.agent.name]
    of_policy = rule_faults(agent.model(boundary)) if given.policy_faults is None else given.policy_faults
    faults = [*boundary.faults, *fact_faults(boundary, given.agents), *of_policy, *vulnerabilities]
    faults = [worded(fault, boundary, agent) for fault in (*faults, *silence_faults(given), *changed_outcomes(given))]
    findings = in_order(
        [
            *(fault_finding(catalog, fault, standings) for fault in faults),
            *failure_findings(catalog, standings, compositions),
        ]
    )
    controls = [
        Control(
            kind=kind,
            name=catalog.kinds[kind].name,
            sources=list(found[kind].sources),
            holes=[
                Hole(rule=one.rule, finding=one.key, message=one.message, fix=one.fix)
                for one in findings
                if kind in one.holes
            ],
            standing=standing,
        )
        for kind, standing in standings.items()
    ]
    coverage = {
        name: assess_category(given, one, _counted_in(name, controls, found, catalog), compositions)
        for name, one in catalog.categories.items()
    }
    coverage, compositions = while_reporting(given, coverage), while_reporting(given, compositions)

    required = list(requirements(catalog, coverage, compositions, left_out, instead_of_claims(given)))
    gaps = [gap_worded(one, coverage, boundary, agent) for one in baseline_faults(given.baseline, required)]
    findings = in_order([*findings, *(make_finding(catalog, gap, subject=gap.cause) for gap in gaps)])
    findings = mark_findings(given, findings)
    notes = notes_among(findings, boundary, given.requested) if given.baseline else []
    findings = [one for one in findings if one not in notes]
    edits = {key_of(fault): fault.edit for fault in (*faults, *gaps) if fault.edit}
    edits = edits_with_effects(findings, edits, coverage, controls, given.requested)
    merged = merge(findings, edits, given.requested, across_rules=bool(given.baseline))
    judgement = given.baseline and judged_while_reporting(given, judge(given.baseline, required, merged.findings))
    ends = [one.lapses_at for one in (*standings.values(), *compositions.values())]
    ends += [cell.lapses_at for cell in coverage.values()]
    ends += [finding.accepted_until for finding in findings]
    ends += [judgement.lapses_at] if judgement else []
    return Assessment(
        catalog_version=catalog.version,
        controls=controls,
        coverage=mark_coverage(findings, coverage),
        compositions=mark_compositions(findings, compositions),
        compositions_left_out=left_out,
        findings=merged.findings,
        merged_findings=merged.parts,
        open_questions=merged.questions,
        notes=notes,
        software=software,
        judgement=judgement,
        lapses_at=min(filter(None, ends), default=None),
    )


def _counted_in(
    category: str, controls: list[Control], found: Mapping[str, Presence], catalog: Catalog
) -> list[Control]:
    """A control that is gone, but whose failure stands, fails the categories that it covered and supports none."""
    return [
        one
        for one in controls
        if found[one.kind].present
        or ((cell := catalog.kinds[one.kind].covers.get(category)) and cell.strength == "primary")
    ]


def _software(given: AssessmentInput) -> tuple[list[SoftwareCheck], list[Fault]]:
    if given.advisories is None:
        return [], []
    checks = software_checks(given)
    return checks, list(advisory_faults(given, checks))


def evidence_statuses(given: AssessmentInput, ids: Collection[int]) -> dict[int, EvidenceStatus]:
    """The status of each record of `given.evidence` whose id is in `ids`. Each is a failure or a reviewable pass."""
    found, evidence = presences(given.boundary, given.catalog), EvidenceIndex(given)
    standings: dict[str, Standing | None] = {kind: evidence.of_control(kind, found) for kind in given.catalog.kinds}
    standings |= assess_compositions(given, found, evidence)[0]
    return {one.id: evidence.status(one, standings.get(one.subject)) for one in given.evidence if one.id in ids}
