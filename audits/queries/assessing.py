"""Gathers what the assessment of one deployment depends on."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from itertools import chain
from typing import Any, Literal, cast

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from audits.agents.registry import AGENTS
from audits.core import assessment
from audits.core.advisories import Component, components
from audits.core.assessment import AssessmentInput, EvidenceRecord
from audits.core.assessment.subjects import can_share, subject_digests
from audits.core.boundary import FACETS, Boundary, Severity
from audits.core.boundary.digests import digests
from audits.core.catalog import Baseline, Catalog, Tier
from audits.models import (
    Acceptance,
    AdvisoryPackage,
    AdvisoryRecord,
    ClosedFailure,
    Deployment,
    Evidence,
    EvidenceBorrower,
    Lifecycle,
    Organization,
    Revision,
    Ruling,
)
from audits.models.advisories import LONGEST_PACKAGE
from audits.models.deployments import HABITUAL_PUSHES
from audits.models.evidence import EVIDENCE_DAYS
from audits.probes.scope import Scope
from audits.queries.setups import held_against_setups
from audits.spreadsheets.questionnaire import VendorTest

# Who said the facts of a deployment that was proposed from an evaluation. No user name has a space.
THE_VENDOR = "the vendor, in evaluation"


def _counted(rows: QuerySet[Evidence]) -> QuerySet[Evidence]:
    return rows.exclude(review=Evidence.Review.REJECTED).defer("summary").annotate(made_at=F("revision__created_at"))


def _record(row: Any, *, shared: bool) -> EvidenceRecord:
    return EvidenceRecord(
        id=row.pk,
        subject_type=row.subject_type,
        subject=row.subject,
        result=row.result,
        method=row.method,
        gathered_at=row.gathered_at,
        expires_at=row.expires_at,
        digests=row.digests,
        accepted=row.review == Evidence.Review.ACCEPTED,
        shared=shared,
        basis=row.basis,
        configured_at=row.made_at,
        software=[Component(**one) for one in row.software],
        agent_version=row.agent_version,
        system=row.system,
        setup=row.setup,
    )


def _evidence_by_deployment(ids: list[int]) -> dict[int, list[EvidenceRecord]]:
    borrowers, records = defaultdict(list), defaultdict(list)
    for pk, borrower in EvidenceBorrower.objects.filter(deployment__in=ids).values_list("evidence", "deployment"):
        borrowers[pk].append(borrower)
    for row in _counted(Evidence.objects.filter(Q(deployment__in=ids) | Q(pk__in=list(borrowers)))):
        for pk in {row.deployment_id, *borrowers[row.pk]}:
            records[pk].append(_record(row, shared=pk != row.deployment_id))
    return records


def evidence_of(deployment: Deployment) -> list[EvidenceRecord]:
    return _evidence_by_deployment([deployment.pk])[deployment.pk]


def _less_vendors_word(records: list[EvidenceRecord], boundary: Boundary) -> list[EvidenceRecord]:
    """A shared pass does not count where only a vendor's word makes the digests match."""
    if not any(one.shared for one in records):
        return records
    said = [path for path, origin in boundary.origins.items() if origin.detail.startswith(THE_VENDOR)]
    claimed = {re.split(r"[.\[]", path)[0] for path in said} - {"agent"}
    if "declared_controls" in claimed:
        claimed |= {control.facet for control in boundary.declared_controls or [] if control.facet}
    return [one for one in records if _counts_despite(claimed, one)]


def _counts_despite(claimed: set[str], record: EvidenceRecord) -> bool:
    return not record.shared or record.result == "failed" or claimed.isdisjoint(record.digests)


def _packages(given: AssessmentInput) -> set[str]:
    software = chain(components(given.boundary, AGENTS), *(record.software for record in given.evidence))
    return {one.package[:LONGEST_PACKAGE] for one in software if one.package}


def _with_observable(given: AssessmentInput) -> AssessmentInput:
    if any(one.accepted and one.basis == "attested" for one in given.evidence):
        return replace(given, observable=Scope(given.boundary, given.catalog).observable())
    return given


def _with_advisories(inputs: list[AssessmentInput]) -> Iterator[AssessmentInput]:
    packages = [_packages(given) for given in inputs]
    concerned = AdvisoryPackage.objects.filter(package__in=set().union(*packages)).values_list("record", "package")
    records = AdvisoryRecord.objects.in_bulk({pk for pk, _ in concerned})
    for given, own in zip(inputs, packages, strict=True):
        rows = [records[pk] for pk in sorted({pk for pk, package in concerned if package in own})]
        dates = {row.name: row.known_at for row in rows}
        yield replace(given, advisories=[row.advisory for row in rows], advisory_dates=dates)


def current_revisions(deployments: list[Deployment]) -> dict[int, Revision]:
    if not deployments:
        return {}
    current = Revision.objects.filter(deployment__in=deployments, number=F("deployment__revision_number"))
    return {revision.deployment_id: revision for revision in current.order_by()}


def _decisions(
    ids: list[int], now: datetime
) -> tuple[dict[int, list[assessment.AcceptanceRecord]], dict[int, list[assessment.RulingRecord]], dict[int, set[str]]]:
    """The acceptances and the rulings in force, and the keys of the findings with a request, by deployment."""
    acceptances, rulings, requested = defaultdict(list), defaultdict(list), defaultdict(set)
    if ids:
        live = Q(status=Acceptance.Status.APPROVED, ends_at__gt=now) | Q(status=Acceptance.Status.REQUESTED)
        rows = Acceptance.objects.filter(live, finding__deployment__in=ids)
        for pk, key, status, severity, end, about in rows.values_list(
            "finding__deployment", "finding__key", "status", "severity", "ends_at", "about"
        ):
            if status == Acceptance.Status.REQUESTED:
                requested[pk].add(key)
            else:
                acceptances[pk].append(assessment.AcceptanceRecord(key, cast(Severity, severity), end, about))
        for row in Ruling.objects.filter(deployment__in=ids, ends_at__gt=now):
            rulings[row.deployment_id].append(assessment.RulingRecord(row.category, row.reason, row.ends_at))
    return acceptances, rulings, requested


def _closed_failures(evidence: Mapping[int, list[EvidenceRecord]]) -> dict[int, list[int]]:
    failing = [pk for pk, records in evidence.items() if any(one.result == "failed" for one in records)]
    closed = defaultdict(list)
    for pk, failure in ClosedFailure.objects.filter(deployment__in=failing).values_list("deployment", "evidence"):
        closed[pk].append(failure)
    return closed


def assessment_inputs(
    revisions: Mapping[Deployment, Revision],
    catalog: Catalog,
    now: datetime,
    untested: Collection[int] = (),
    setups: Mapping[int, str] | None = None,
) -> dict[Deployment, AssessmentInput]:
    """No evidence is looked for where the caller knows a deployment to be `untested`.

    An audit gives the `setups` that it is about to store.
    """
    evidence = _evidence_by_deployment([deployment.pk for deployment in revisions if deployment.pk not in untested])
    evidence |= held_against_setups(evidence, revisions, catalog, setups)
    acceptances, rulings, requested = _decisions(
        [deployment.pk for deployment in revisions if deployment.is_assessed], now
    )
    closed = _closed_failures(evidence)
    silence_days = cache(lambda: Organization.current().silence_days)
    inputs = [
        AssessmentInput(
            boundary=revision.boundary,
            catalog=catalog,
            baseline=catalog.baselines[cast(Tier, deployment.tier)],
            now=now,
            evidence=_less_vendors_word(evidence[deployment.pk], revision.boundary),
            acceptances=acceptances[deployment.pk],
            requested=requested[deployment.pk],
            rulings=rulings[deployment.pk],
            closed_failures=closed[deployment.pk],
            silent_since=_silent_since(deployment, now, silence_days),
            stale_at=_stale_at(deployment, silence_days) if deployment.machine_id else None,
            agents=AGENTS,
        )
        for deployment, revision in revisions.items()
    ]
    return dict(zip(revisions, map(_with_observable, _with_advisories(inputs)), strict=True))


def vendor_records(tests: Sequence[VendorTest], boundary: Boundary, catalog: Catalog) -> list[EvidenceRecord]:
    """A vendor's reported tests as evidence. They are not stored, so their ids are negative."""
    records = []
    for number, test in enumerate(tests, 1):
        subject_type: Literal["control", "composition"] = "control" if test.subject in catalog.kinds else "composition"
        records.append(
            EvidenceRecord(
                id=-number,
                subject_type=subject_type,
                subject=test.subject,
                result=test.result,
                method="vendor",
                gathered_at=min(test.gathered_at, timezone.now()),
                expires_at=test.gathered_at + timedelta(days=EVIDENCE_DAYS),
                digests=subject_digests(catalog, subject_type, test.subject, digests(boundary)),
                accepted=False,
            )
        )
    return records


def evaluation_input(
    boundary: Boundary,
    claims: Boundary,
    reported: list[EvidenceRecord],
    baseline: Baseline,
    catalog: Catalog,
    now: datetime,
) -> AssessmentInput:
    """Our own shared tests count where the digests match. A pass does not where a vendor's word made them match."""
    claimed = {name for name, digest in digests(claims).items() if digest and name in FACETS}
    claimed |= {
        control.facet for control in boundary.declared_controls or [] if control.facet and claims.declared_controls
    }
    current = digests(boundary)
    shared = (_record(row, shared=True) for row in _counted(Evidence.objects.filter(shared=True)))
    ours = [one for one in shared if one.digests.items() <= current.items() and _counts_despite(claimed, one)]
    given = AssessmentInput(boundary, catalog, now, baseline=baseline, evidence=[*ours, *reported], agents=AGENTS)
    return _with_observable(next(_with_advisories([given])))


def _stale_at(deployment: Deployment, silence_days: Callable[[], int]) -> datetime | None:
    """None where no push is expected. A machine is expected back after its first report."""
    last, is_expected = deployment.last_pushed_at, deployment.machine_id or deployment.pushes >= HABITUAL_PUSHES
    if not last or not is_expected or deployment.lifecycle != Lifecycle.ACTIVE:
        return None
    return last + timedelta(days=silence_days())


def _silent_since(deployment: Deployment, now: datetime, silence_days: Callable[[], int]) -> datetime | None:
    stale_at = _stale_at(deployment, silence_days)
    return deployment.last_pushed_at if stale_at and stale_at <= now else None


def matching_deployments(evidence: Evidence) -> QuerySet[Deployment]:
    """The other deployments that now have the digests on which this evidence was gathered."""
    if not can_share(evidence.digests):
        return Deployment.objects.none()
    same = {f"digests__{name}": digest for name, digest in evidence.digests.items()}
    current = Revision.objects.filter(number=F("deployment__revision_number"), **same)
    return Deployment.objects.filter(pk__in=current.values("deployment")).exclude(pk=evidence.deployment_id)
