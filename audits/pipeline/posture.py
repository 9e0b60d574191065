"""Assesses deployments and stores the results. Only an audit does this, so that none goes unrecorded.

Each step reads and writes for all the deployments at once, and writes only the rows that differ.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.utils import timezone
from pydantic_core import to_json

from audits.core.advisories.mentions import Mention, mentions, origin_of
from audits.core.assessment import Assessment, assess
from audits.core.assessment.baseline import other_keys
from audits.core.assessment.findings import finding_weights
from audits.core.boundary import Boundary, Fault
from audits.core.catalog import Catalog
from audits.models import (
    Acceptance,
    Deployment,
    Evidence,
    EvidenceBorrower,
    Finding,
    Lifecycle,
    Posture,
    PostureCell,
    Revision,
    Software,
)
from audits.models.advisories import LONGEST_PACKAGE, LONGEST_VERSION, searchable
from audits.models.findings import TIME_TO_FIX
from audits.models.posture import PolicyFaults, summary_of
from audits.pipeline.old_acceptances import with_old_acceptances
from audits.probes.setups import version_of
from audits.queries.analysis import analysis_stamp
from audits.queries.assessing import assessment_inputs
from audits.queries.catalog import catalog_stamp
from audits.queries.setups import covered, setups_of

_FAILURES_FIRST = 10_000
_COPIED = ("subject", "title", "severity", "message", "fix", "line", "accepted_until")

_Row = TypeVar("_Row", bound=Model)


def store_postures(
    revisions: Mapping[Deployment, Revision], analysed: Mapping[Deployment, Sequence[Fault]], catalog: Catalog
) -> list[Finding]:
    """Leaves each result in `deployment.posture`, and returns the open findings.

    `analysed` has the policy faults of those whose files were just read. The others keep their stored ones.
    """
    now, stamp = timezone.now(), catalog_stamp(catalog)
    stamps = {deployment.pk: analysis_stamp() for deployment in analysed}
    read = setups_of({one: revisions[one] for one in analysed})
    policies = {one.pk: PolicyFaults(faults=list(faults), setup=read[one.pk]) for one, faults in analysed.items()}
    stored = Posture.objects.filter(pk__in=[one.pk for one in revisions if one not in analysed])
    for pk, its_stamp, text in stored.values_list("pk", "analysis_stamp", "policy_json"):
        stamps[pk], policies[pk] = its_stamp, PolicyFaults.model_validate_json(text)
    setups = {pk: policy.setup for pk, policy in policies.items()}
    borrowers = _borrow_matching_evidence(revisions, setups)
    untested = {one.pk for one in revisions if not one.is_assessed} - borrowers
    assessments = {
        deployment: assess(
            replace(with_old_acceptances(deployment, given), policy_faults=policies[deployment.pk].faults)
        )
        for deployment, given in assessment_inputs(revisions, catalog, now, untested, setups).items()
    }
    for deployment, assessment in assessments.items():
        deployment.posture = Posture(
            deployment=deployment,
            assessment_json=assessment.model_dump_json(),
            summary_json=to_json(summary_of(assessment)).decode(),
            catalog_stamp=stamp,
            policy_json=policies[deployment.pk].model_dump_json(),
            analysis_stamp=stamps[deployment.pk],
            setup=setups[deployment.pk],
            agent_version=version_of(revisions[deployment].boundary),
            assessed_at=now,
            lapses_at=assessment.lapses_at,
        )
        deployment.posture.assessment = assessment
    Posture.objects.bulk_create(
        [deployment.posture for deployment in assessments],
        update_conflicts=True,
        unique_fields=["deployment"],
        update_fields=_columns(Posture),
    )
    audited_before = [deployment for deployment in assessments if deployment.is_assessed]
    _replace(PostureCell.objects.filter(deployment__in=audited_before), _cells(assessments, catalog))
    in_use = [one for one in assessments if one.lifecycle != Lifecycle.RETIRED]
    software = (row for one in in_use for row in _software(one, revisions[one].boundary))
    _replace(Software.objects.filter(deployment__in=audited_before), software)
    findings = _store_findings(assessments, now)
    _store_verdicts(assessments, now)
    return findings


def _borrow_matching_evidence(revisions: Mapping[Deployment, Revision], setups: Mapping[int, str]) -> set[int]:
    """Links the deployments to the evidence whose digests or set-up they match. Returns the ids of those that do."""
    shared = Evidence.objects.filter(shared=True).order_by().values_list("pk", "deployment", "digests")
    matches = {
        (pk, deployment.pk)
        for deployment, revision in revisions.items()
        for pk, owner, digests in shared
        if owner != deployment.pk and digests.items() <= revision.digests.items()
    } | covered(revisions, setups)
    borrowers = {borrower for _, borrower in matches}
    linked = EvidenceBorrower.objects.filter(deployment__in=borrowers).values_list("evidence", "deployment")
    EvidenceBorrower.objects.bulk_create(
        EvidenceBorrower(evidence_id=pk, deployment_id=borrower) for pk, borrower in sorted(matches - set(linked))
    )
    return borrowers


def _columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if not field.primary_key]


def _replace(stored: QuerySet[_Row], wanted: Iterable[_Row]) -> None:
    """Makes the stored rows equal the wanted ones, and leaves alone those that already are."""
    columns, rows = _columns(stored.model), stored.model._default_manager
    old = {row[1:]: row[0] for row in stored.values_list("pk", *columns)}
    new = {tuple(getattr(row, name) for name in columns): row for row in wanted}
    if gone := [pk for values, pk in old.items() if values not in new]:
        rows.filter(pk__in=gone).delete()
    rows.bulk_create(row for values, row in new.items() if values not in old)


def _cells(assessments: Mapping[Deployment, Assessment], catalog: Catalog) -> Iterator[PostureCell]:
    for deployment, assessment in assessments.items():
        for category, cell in assessment.coverage.items():
            yield PostureCell(
                deployment_id=deployment.pk,
                category=category,
                state=cell.state,
                reason=cell.reason,
                required=bool(cell.required),
                untested_seams=len(cell.untested_seams),
                lapses_at=cell.lapses_at,
                lapsed_state=cell.lapsed_state or "",
                accepted_until=cell.accepted_until,
            )
        for name, seam in assessment.compositions.items():
            yield PostureCell(
                deployment_id=deployment.pk,
                category=seam.category,
                neighbour=seam.neighbour,
                composition=name,
                state=seam.state,
                reason=seam.reason,
                required=bool(seam.required),
                lapses_at=seam.lapses_at,
                lapsed_state="stale" if seam.lapses_at else "",
                accepted_until=seam.accepted_until,
            )
        for name, left_out in assessment.compositions_left_out.items():
            yield PostureCell(
                deployment_id=deployment.pk,
                category=catalog.compositions[name].category,
                neighbour=catalog.compositions[name].neighbour,
                composition=name,
                state=left_out.state,
                reason=left_out.reason,
                required=bool(left_out.required),
            )


def _software(deployment: Deployment, boundary: Boundary) -> Iterator[Software]:
    assessed = [
        (
            Mention(
                one.role,
                one.package,
                one.name,
                origin_of(boundary, one.role, one.name, one.blocked, one.version),
                one.version or "",
                one.blocked,
                one.reason,
            ),
            one.outcome,
        )
        for one in deployment.posture.assessment.software
        if one.package
    ]
    for one, outcome in [*assessed, *((one, "") for one in mentions(boundary))]:
        yield Software(
            deployment_id=deployment.pk,
            kind=one.kind,
            package=one.package[:LONGEST_PACKAGE],
            name=one.name,
            version=one.version[:LONGEST_VERSION],
            blocked=one.blocked,
            outcome=outcome,
            reason=one.reason,
            file=(one.origin and one.origin.file) or "",
            line=one.origin.line if one.origin else None,
            search_text=searchable(f"{one.package.split(':', 1)[-1]} {one.name}"),
        )


def _store_findings(assessments: Mapping[Deployment, Assessment], now: datetime) -> list[Finding]:
    stored: dict[int, dict[str, Finding]] = defaultdict(dict)
    for one in Finding.objects.filter(deployment__in=[one for one in assessments if one.is_assessed]):
        stored[one.deployment_id][one.key] = one
    new, wanted, closing = [], [], []
    for deployment, assessment in assessments.items():
        weights = finding_weights(assessment, deployment.tier)
        # A row that is merged or a question was never fixed, so its clock runs on.
        unfixed = {key: row for key, row in stored[deployment.pk].items() if row.became or not row.closed_at}
        for finding in assessment.findings:
            row = stored[deployment.pk].pop(finding.key, None)
            opened_at = next(
                (unfixed[key].opened_at for key in (finding.key, *other_keys(finding)) if key in unfixed), now
            )
            parts = [unfixed[one.key] for one in assessment.with_parts(finding)[1:] if one.key in unfixed]
            due_at = min([opened_at + TIME_TO_FIX[finding.severity], *(one.due_at for one in parts)])
            values = {name: getattr(finding, name) for name in _COPIED}
            values |= {"file": finding.file or "", "weight": weights[finding.key], "closed_at": None}
            values |= {"opened_at": opened_at, "due_at": due_at, "became": ""}
            # A chosen date lasts until the finding closes, or another severity brings an earlier one.
            if row and row.has_chosen_date:
                stands = row.key in unfixed and (row.severity == finding.severity or row.due_at < due_at)
                values |= {"due_at": row.due_at if stands else due_at, "has_chosen_date": stands}
            if row is None:
                values |= {"key": finding.key, "rule": finding.rule, "first_seen_at": opened_at}
                new.append(Finding(deployment_id=deployment.pk, team_id=deployment.team_id, **values))
            else:
                wanted.append((row, values))
        became = {key: "question" for one in assessment.open_questions for key in (one.key, *other_keys(one))}
        became |= {one.key: "note" for one in assessment.notes}
        became |= {key: one.part_of or "" for one in assessment.merged_findings for key in (one.key, *other_keys(one))}
        for key, row in stored[deployment.pk].items():
            if key in unfixed:
                closed_at = (row.closed_at if key in became else None) or now
                closing.append((row, {"closed_at": closed_at, "accepted_until": None, "became": became.get(key, "")}))
    gone = [row.pk for row, _ in closing if not row.closed_at]
    _update(Finding, [*wanted, *closing], now)
    Finding.objects.bulk_create(new)
    if gone:
        # An approved acceptance stands until its date, in case the same risk returns.
        Acceptance.objects.filter(finding__in=gone, status=Acceptance.Status.REQUESTED).update(
            status=Acceptance.Status.ENDED
        )
    return [*(row for row, _ in wanted), *new]


def _store_verdicts(assessments: Mapping[Deployment, Assessment], now: datetime) -> None:
    wanted = []
    for deployment, assessment in assessments.items():
        weights = finding_weights(assessment, deployment.tier)
        unaccepted = sum(weights[finding.key] for finding in assessment.findings if not finding.accepted_until)
        values: dict[str, object] = {
            "updated_at": now,
            "urgency": _FAILURES_FIRST * assessment.failed_tests + unaccepted,
        }
        if judgement := assessment.judgement:
            values |= {"verdict": judgement.verdict, "verdict_lapses_at": judgement.lapses_at}
            values |= {"lapsed_verdict": judgement.lapsed_verdict or "", "baseline_version": judgement.baseline_version}
        wanted.append((deployment, values))
    _update(Deployment, wanted, now)


def _update(model: type[_Row], wanted: list[tuple[_Row, dict[str, Any]]], now: datetime) -> None:
    """Writes only the values that differ. Rows that change alike share one statement."""
    alike = defaultdict(list)
    for row, values in wanted:
        if changes := {name: value for name, value in values.items() if getattr(row, name) != value}:
            alike[tuple(changes.items())].append(row.pk)
            vars(row).update(changes)
    for same, pks in alike.items():
        model._default_manager.filter(pk__in=pks).update(**dict(same) | {"updated_at": now})
