"""Works out what a deployment adds to the totals, now and each time that its evidence or a decision expires."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic_core import to_json

from audits.core.assessment import Assessment
from audits.core.assessment.expiry import as_of
from audits.core.assessment.findings import finding_weights
from audits.core.assessment.passes import basis_now
from audits.core.assessment.results import CompositionResult, Coverage, LeftOut
from audits.core.catalog import Catalog
from audits.models import Contribution, Deployment, Finding, Lifecycle
from audits.models.totals import ANY, PARTS, Counts, Part, add_counts, total_key


class TotalsScope(NamedTuple):
    """What a total counts. With no team, all teams; with no tier, all tiers, agents, environments and places."""

    team_id: int | None = None
    tier: str = ""
    agent: str = ""
    environment: str = ""
    place: str = ""

    @classmethod
    def of(cls, row: Deployment | Contribution) -> "TotalsScope":
        return cls(row.team_id, row.tier, row.agent, row.environment, row.place)

    @property
    def key(self) -> str:
        return total_key(*self)

    def by_one_filter(self) -> list["TotalsScope"]:
        """The team's totals for each of its tier, agent, environment and place alone."""
        widest = TotalsScope(self.team_id, ANY, ANY)
        return [widest._replace(**{name: value}) for name in self._fields[1:] if (value := getattr(self, name))]

    def and_wider(self) -> list["TotalsScope"]:
        return [self, self._replace(team_id=None), TotalsScope(self.team_id), TotalsScope()]


def contributions_of(deployment: Deployment, assessment: Assessment, catalog: Catalog) -> list[Contribution]:
    """One row for the assessment, then one for each moment of expiry, with its difference from the row before."""
    weights = finding_weights(assessment, deployment.tier)
    before: dict[Part, Counts] = {part: {} for part in PARTS}
    rows = []
    for moment in (None, *_lapses(assessment)):
        left = as_of(assessment, moment) if moment else assessment
        after = _counts(deployment, left, catalog, weights, lapsed=moment is not None)
        differences: dict[str, str] = {part: to_json(_less(after[part], before[part])).decode() for part in PARTS}
        scope = TotalsScope.of(deployment)._asdict()
        rows.append(Contribution(deployment_id=deployment.pk, starts_at=moment, **scope, **differences))
        before = after
    return rows


def causes_of(deployments: Sequence[Deployment], open_findings: Iterable[Finding]) -> dict[int, str]:
    """From the stored findings, since an assessment does not know when each is due."""
    causes: dict[int, list[list[object]]] = {deployment.pk: [] for deployment in deployments}
    counted = {deployment.pk for deployment in deployments if deployment.lifecycle != Lifecycle.RETIRED}
    for one in sorted(open_findings, key=lambda one: one.key):
        if one.deployment_id in counted:
            due_on, accepted = one.due_at.astimezone(UTC).date(), one.accepted_until and one.accepted_until.timestamp()
            causes[one.deployment_id].append([one.key, one.rule, one.severity, due_on, accepted or 0, one.weight])
    return {pk: to_json(own).decode() for pk, own in causes.items()}


def _less(after: Counts, before: Counts) -> Counts:
    difference = {subject: measures.copy() for subject, measures in after.items()}
    add_counts(difference, before, -1)
    return difference


def _lapses(assessment: Assessment) -> list[datetime]:
    cells: list[Coverage | CompositionResult] = [*assessment.coverage.values(), *assessment.compositions.values()]
    moments = {assessment.lapses_at, assessment.judgement.lapses_at if assessment.judgement else None}
    moments |= {moment for cell in cells for moment in (cell.lapses_at, cell.accepted_until)}
    moments |= {finding.accepted_until for finding in assessment.findings}
    return sorted(filter(None, moments))


def _counts(
    deployment: Deployment, assessment: Assessment, catalog: Catalog, weights: dict[str, int], *, lapsed: bool
) -> dict[Part, Counts]:
    assert assessment.judgement
    flags = {assessment.judgement.verdict: 1, "failing": int(assessment.failed_tests > 0), "lapsed": int(lapsed)}
    verdicts = {f"{deployment.lifecycle} {deployment.product_slug}": {name: 1 for name in flags if flags[name]}}
    if deployment.lifecycle != Lifecycle.ACTIVE:
        return {part: {} for part in PARTS} | {"verdicts": verdicts}
    seams = {f"{name} {one.category} {one.neighbour}": _cell(one) for name, one in assessment.compositions.items()}
    for name, left_out in assessment.compositions_left_out.items():
        # An upgrade may have removed it since the assessment.
        if named := catalog.compositions.get(name):
            seams[f"{name} {named.category} {named.neighbour}"] = _cell(left_out)
    steps: Counter[str] = Counter()
    critical: Counts = {}
    for finding in assessment.findings:
        if not finding.accepted_until:
            steps[step := f"{finding.rule} {finding.subject}"] += weights[finding.key]
            if finding.severity == "critical":
                critical[step] = {"critical": 1}
    return {
        "categories": {name: _cell(one) for name, one in assessment.coverage.items()},
        "compositions": seams,
        "steps": {
            step: {"weight": weight, "deployments": 1} | critical.get(step, {})
            for step, weight in steps.items()
            if weight
        },
        "verdicts": verdicts,
        "questions": {
            fact: {"cells": 1, "required": 1} if cell.required else {"cells": 1}
            for cell in assessment.coverage.values()
            if cell.state == "unknown"
            for fact in cell.unknown_facts
        },
    }


def _cell(cell: Coverage | CompositionResult | LeftOut) -> dict[str, int]:
    measures = {"total": 1, cell.state: 1}
    if cell.required:
        measures |= {"required": 1, f"required {cell.state}": 1}
    if isinstance(cell, Coverage) and cell.untested_seams:
        measures["untested_seams"] = len(cell.untested_seams)
    if not isinstance(cell, LeftOut) and basis_now(cell) == "attested":
        measures["attested"] = 1
    if not isinstance(cell, LeftOut) and cell.accepted_until:
        measures["accepted"] = 1
    return measures
