"""Which deployments a fleet's evidence covers."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from audits.core.assessment import EvidenceRecord
from audits.core.assessment.subjects import subject_digests
from audits.core.boundary.digests import digests
from audits.core.catalog import Catalog
from audits.models import Deployment, Evidence, Machine, Posture, Revision, RevisionFile, RunnerRelease
from audits.probes.setups import Release, setup_of, version_of
from audits.reading import FileReport, SourceFile


def setups_of(revisions: Mapping[Deployment, Revision]) -> dict[int, str]:
    """By deployment, from its stored files."""
    by_id = {revision.pk: deployment for deployment, revision in revisions.items()}
    files: dict[Deployment, list[FileReport]] = {deployment: [] for deployment in revisions}
    for row in RevisionFile.objects.filter(revision__in=by_id):
        deployment = by_id[row.revision_id]
        source = SourceFile.stored(row.path, row.text, row.layer, row.inherited_from, row.folder, deployment.job)
        files[deployment].append(_report(source, row))
    return {one.pk: setup_of(revisions[one].boundary, found) for one, found in files.items()}


def _report(source: SourceFile, row: Any) -> FileReport:
    # Whether a file is in force is not stored. One that is not shows in the facts.
    return FileReport(source, row.format, row.status, row.layer or None, in_force=True)


def runner_releases() -> dict[str, Release]:
    return {row.agent: Release(row.version, row.system) for row in RunnerRelease.objects.all()}


def wanted_releases(revisions: Mapping[Deployment, Revision]) -> dict[int, Release]:
    """By deployment, what a result must have been gathered on: what it runs, or else what the runners have."""
    if not revisions:
        return {}
    defaults = runner_releases()
    systems = dict(Machine.objects.filter(pk__in=[one.machine_id for one in revisions]).values_list("pk", "system"))
    return {
        one.pk: Release(version_of(revision.boundary), systems.get(one.machine_id or 0, "")).otherwise(
            defaults.get(one.agent, Release())
        )
        for one, revision in revisions.items()
    }


def covered(revisions: Mapping[Deployment, Revision], setups: Mapping[int, str]) -> set[tuple[int, int]]:
    """The ids of each record of a fleet's evidence, and of each other deployment that it covers."""
    rows = Evidence.objects.filter(setup__in=set(setups.values()) - {""}).order_by()
    by_setup: dict[str, list[tuple[int, int, Release]]] = {}
    for pk, owner, setup, version, system in rows.values_list("pk", "deployment", "setup", "agent_version", "system"):
        by_setup.setdefault(setup, []).append((pk, owner, Release(version, system)))
    wanted = wanted_releases({one: revision for one, revision in revisions.items() if setups[one.pk] in by_setup})
    return {
        (pk, deployment)
        for deployment, release in wanted.items()
        for pk, owner, tested in by_setup[setups[deployment]]
        if owner != deployment and release.admits(tested)
    }


def held_against_setups(
    evidence: Mapping[int, Sequence[EvidenceRecord]],
    revisions: Mapping[Deployment, Revision],
    catalog: Catalog,
    setups: Mapping[int, str] | None,
) -> dict[int, list[EvidenceRecord]]:
    """The records of each deployment that has a fleet's evidence.

    Such a record holds for a set-up and a release, whatever the facets' digests. So it is given the deployment's
    own digests, and one more for each of those that has changed, which makes a pass stale.
    """
    concerned = {one: revision for one, revision in revisions.items() if any(r.setup for r in evidence.get(one.pk, ()))}
    if not concerned:
        return {}
    ids = [one.pk for one in concerned]
    setups = setups or dict(Posture.objects.filter(pk__in=ids).values_list("pk", "setup"))
    by_reviewer = set(Evidence.objects.filter(shared=True).exclude(setup="").values_list("pk", flat=True))
    wanted, found = wanted_releases(concerned), {}
    for one, revision in concerned.items():
        current, release, records = digests(revision.boundary), wanted[one.pk], []
        for record in evidence[one.pk]:
            own = subject_digests(catalog, record.subject_type, record.subject, current)
            if record.setup and not (record.id in by_reviewer and record.digests == own):
                own |= {} if record.setup == setups[one.pk] else {"probed_settings": record.setup}
                own |= {} if release.has_version(record.agent_version) else {"agent_version": record.agent_version}
                own |= {} if release.system == record.system else {"operating_system": record.system}
                records.append(record._replace(digests=own, version_is_assumed=not version_of(revision.boundary)))
            else:
                records.append(record)
        found[one.pk] = records
    return found


def deployments_following_runners(agent: str) -> QuerySet[Deployment]:
    """Those whose set-up has evidence, and which do not say both their version and their system."""
    tested = Evidence.objects.exclude(setup="").values("setup")
    return Deployment.objects.filter(
        Q(posture__agent_version="") | Q(machine=None), posture__setup__in=tested, agent=agent
    )
