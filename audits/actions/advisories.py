"""Imports advisories, and audits the deployments that run the packages that they name."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from audits.batching import batched
from audits.core.advisories import Advisory
from audits.core.advisories.feed import FeedError, can_ask_about, fetch_advisories, fetch_again
from audits.core.advisories.model import newest
from audits.core.assessment.wording import day
from audits.core.boundary.base import storable
from audits.models import AdvisoryPackage, AdvisoryRecord, Deployment, Heartbeat, Organization, Software, Trigger
from audits.models.advisories import LONGEST_PACKAGE, AdvisoryName
from audits.pipeline import heartbeats
from audits.pipeline.actors import EXECMAP, Actor, log_event, require_admin, require_reviewer
from audits.pipeline.auditing import Cause
from audits.pipeline.locks import lock_organization
from audits.pipeline.queue import audit_all
from audits.queries.advisories import COMPLETE_IMPORT
from governance.task_dispatch import wake

_BATCH = 500


@dataclass(frozen=True)
class Imported:
    read: int
    changed: int

    def __str__(self) -> str:
        records, were = "record" if self.read == 1 else "records", "was" if self.changed == 1 else "were"
        return f"Read {self.read:,} {records}, of which {self.changed:,} {were} new or changed."


@transaction.atomic
def import_advisories(*, advisories: Sequence[Advisory], source: str, by: Actor) -> Imported:
    """A record replaces the one held only if it is newer, so an old file cannot undo a correction."""
    require_reviewer(by, "import advisories")
    lock_organization()
    source, given = storable(source)[:200], newest(advisories)
    changed, packages = 0, set()
    for batch in batched(given, _BATCH):
        count, named = _store(batch, source)
        changed += count
        packages |= named
    if not changed:
        return Imported(len(given), 0)
    what = "advisory" if changed == 1 else "advisories"
    event = log_event(by, "advisories.imported", f"Took in {changed:,} new or changed {what} from {source}")
    in_use = packages.intersection(Software.objects.values_list("package", flat=True).distinct())
    running = Deployment.objects.filter(
        pk__in=Software.objects.assessed().filter(package__in=in_use).values("deployment")
    )
    audit_all(running, Cause.of(Trigger.ADVISORY, event, "The advisories changed"), by=by)
    return Imported(len(given), changed)


@transaction.atomic
def import_complete_export(*, advisories: Sequence[Advisory], source: str, by: Actor) -> Imported:
    """Counts as a refresh on the day of its newest record, so that an old export cannot pass for a current one."""
    if not advisories:
        raise ValidationError("A complete export cannot be empty.")
    imported = import_advisories(advisories=advisories, source=source, by=by)
    at = min(max(one.modified for one in advisories), timezone.now())
    Heartbeat.objects.update_or_create(job=COMPLETE_IMPORT, defaults={"finished_at": at})
    log_event(by, "advisories.refreshed", f"Took {storable(source)[:200]} for a complete export of {day(at)}")
    return imported


def _store(advisories: Sequence[Advisory], source: str) -> tuple[int, set[str]]:
    """Stores new and changed advisories. Returns their count, and the packages that they name or used to name."""
    held = {row.name: row for row in AdvisoryRecord.objects.filter(name__in=[one.id for one in advisories])}
    rows, packages, now = [], set(), timezone.now()
    for advisory in advisories:
        old = held.get(advisory.id)
        if old and (old.advisory.modified, old.advisory.withdrawn) >= (advisory.modified, advisory.withdrawn):
            continue
        row = AdvisoryRecord(name=advisory.id, advisory_json=advisory.model_dump_json(), known_at=now, source=source)
        if old and (old.advisory.affected, old.advisory.withdrawn) == (advisory.affected, advisory.withdrawn):
            row.known_at = old.known_at
        rows.append((row, advisory))
        packages |= advisory.packages | (old.advisory.packages if old else set())
    AdvisoryRecord.objects.filter(name__in=[advisory.id for _, advisory in rows]).delete()
    AdvisoryRecord.objects.bulk_create(row for row, _ in rows)
    AdvisoryPackage.objects.bulk_create(
        AdvisoryPackage(record=row, package=package[:LONGEST_PACKAGE])
        for row, advisory in rows
        for package in advisory.packages
    )
    AdvisoryName.objects.bulk_create(
        AdvisoryName(record=row, name=name.upper()[:LONGEST_PACKAGE])
        for row, advisory in rows
        for name in {advisory.id, *advisory.aliases}
    )
    return len(rows), {package[:LONGEST_PACKAGE] for package in packages}


@transaction.atomic
def set_refresh(*, on: bool, by: Actor) -> None:
    require_admin(by)
    lock_organization()
    Organization.objects.update_or_create(pk=1, defaults={"refresh_advisories": on})
    Heartbeat.objects.filter(job=Heartbeat.ADVISORY_REFRESH).update(started_at=None, error="")
    log_event(by, "advisories.refresh_changed", f"Turned the daily refresh from OSV {'on' if on else 'off'}")


@transaction.atomic
def request_refresh(*, by: Actor) -> None:
    """Asks for a refresh now. The daily refresh must be on, since that is the consent to send package names."""
    require_admin(by)
    if not Organization.current().refresh_advisories:
        raise ValidationError("Turn the refresh on first.")
    Heartbeat.objects.filter(job=Heartbeat.ADVISORY_REFRESH).update(started_at=None, error="")
    log_event(by, "advisories.refresh_requested", "Asked for a refresh from OSV")
    wake("refresh_advisories")


def refresh_if_due() -> None:
    """Daily, or hourly after a refresh that did not finish. It sends the names of packages, never their versions."""
    if not Organization.current().refresh_advisories:
        return
    last = Heartbeat.objects.filter(job=Heartbeat.ADVISORY_REFRESH).first()
    succeeded = last and last.finished_at and last.started_at and last.finished_at >= last.started_at
    if not heartbeats.claim(Heartbeat.ADVISORY_REFRESH, every=timedelta(hours=24 if succeeded else 1)):
        return
    in_use = Software.objects.assessed().values_list("package", flat=True).distinct()
    packages, fetched, failure = list(filter(can_ask_about, in_use)), [], ""
    try:
        fetched = fetch_advisories(packages, base_url=settings.OSV_URL)
        # A reply leaves out a record that was withdrawn, or that now names another package.
        for advisory in fetch_again(_held_ids(packages) - {one.id for one in fetched}, base_url=settings.OSV_URL):
            fetched.append(advisory)
    except FeedError as error:
        failure = storable(str(error))
    # What came before a failure is kept, so that one record's trouble hides no new advisory.
    if fetched:
        import_advisories(advisories=fetched, source="OSV's API", by=EXECMAP)
    heartbeats.finish(Heartbeat.ADVISORY_REFRESH, failure)


def _held_ids(packages: Sequence[str]) -> set[str]:
    """The ids of the stored advisories about these packages, except withdrawn ones."""
    return {
        row.name
        for batch in batched(packages, _BATCH)
        for row in AdvisoryRecord.objects.filter(packages__package__in=batch)
        if not row.advisory.withdrawn
    }
