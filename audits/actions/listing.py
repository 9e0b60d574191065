"""The first half of a sync: records what a source lists, and queues each repository to be read."""

import logging
from dataclasses import asdict
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Concat, Substr
from django.utils import timezone

from audits.actions.source_work import CLAIM, describe_bug, slow_down
from audits.batching import batched
from audits.core.boundary.base import storable
from audits.core.redaction import redact
from audits.models import Discovery, Repository, Source
from audits.queries.sources import connection_of
from audits.reading.remotes import remote_name
from audits.sources.checkouts import names_of_repository
from audits.sources.forges.registry import connect
from audits.sources.types import NO_REPOSITORY, RemoteRepository, SourceError

logger = logging.getLogger(__name__)

_BATCH = 100
Status = Repository.Status


def list_due_source() -> bool:
    """Lists one source whose time has come. Returns whether there was one."""
    now = timezone.now()
    due = Source.objects.filter(is_active=True, next_sync_at__lte=now, claimed_until__lte=now, slowed_until__lte=now)
    if not (source := due.order_by("next_sync_at").first()):
        return False
    if due.filter(pk=source.pk).update(claimed_until=now + CLAIM):
        list_source(source)
    return True


def list_source(source: Source) -> None:
    """What a failed listing gave before it failed is still read, but nothing counts as gone."""
    started, row = timezone.now(), Source.objects.filter(pk=source.pk)
    error, wait = "", None
    try:
        for batch in batched(connect(connection_of(source)).repositories(), _BATCH):
            with transaction.atomic():
                # This also locks the row, so that two listings take turns.
                if not row.update(claimed_until=timezone.now() + CLAIM):
                    return
                _record(source, batch)
        _record_unlisted(source, started)
    except SourceError as failure:
        error, wait = str(failure), failure.retry_after
    except Exception as failure:
        logger.exception("The source %s cannot be listed.", source)
        error = describe_bug(failure)
    now = timezone.now()
    row.update(claimed_until=now, error=storable(error), **({} if error else {"listed_at": now}))
    if wait:
        slow_down(source, wait)
    else:
        # Unless somebody has asked for another meanwhile.
        row.filter(next_sync_at=source.next_sync_at).update(
            next_sync_at=now + timedelta(minutes=source.interval_minutes)
        )


def _record(source: Source, listed: list[RemoteRepository]) -> None:
    now, remotes = timezone.now(), {one.id: one for one in listed}
    rows = {row.key: row for row in source.repositories.filter(key__in=remotes)}
    places = {key: _places(remote) for key, remote in remotes.items()}
    elsewhere = (
        Repository.objects.covered().filter(place__in=[one[0] for one in places.values()]).exclude(source=source)
    )
    readers = dict(elsewhere.values_list("place", "source__name"))
    for key, remote in remotes.items():
        row = rows.get(key) or Repository(source=source, key=key)
        place, other_place = places[key]
        listing = {**asdict(remote), "topics": list(remote.topics)}
        values: dict[str, object] = {
            "name": storable(remote.name)[:400],
            "place": place,
            "other_place": other_place,
            "listing": listing,
        }
        if row.pk and row.place != place:
            values["former_place"] = row.place
            renamed = Concat(Value(place), Substr("pushed_from", len(row.place) + 1))
            row.deployments.filter(pushed_from__startswith=row.place).update(pushed_from=renamed)
        if why := _why_excluded(source, remote.name, readers.get(place)):
            values |= {"status": Status.EXCLUDED, "error": why, "read_with": "", "due_at": None}
        elif row.status not in Repository.COVERED:
            values |= {"status": Status.WAITING, "error": "", "read_with": ""}
        if not row.pk:
            Repository.objects.create(source=source, key=key, **values)
        elif changed := {name: value for name, value in values.items() if getattr(row, name) != value}:
            Repository.objects.filter(pk=row.pk).update(**changed)
    recorded = Repository.objects.filter(source=source, key__in=remotes)
    recorded.update(listed_at=now)
    recorded.covered().filter(due_at=None).update(due_at=now, attempts=0)


def _places(remote: RemoteRepository) -> tuple[str, str]:
    """What `execmap push` calls the repository, and what else a clone may call it."""
    if remote.clone_url.startswith("file:"):
        other, place = names_of_repository(Path(unquote(urlsplit(remote.clone_url).path)))
    else:
        place, other = remote_name(remote.clone_url), remote_name(remote.ssh_url)
    return redact(place), "" if other == place else redact(other)


def _why_excluded(source: Source, name: str, other_source: str | None) -> str:
    def matches(pattern: str) -> bool:
        return any(fnmatchcase(one.lower(), pattern.lower()) for one in (name, name.rpartition("/")[2]))

    if pattern := next(filter(matches, source.exclude), ""):
        return f"It matches the exclude pattern {pattern}"
    if source.include and not any(map(matches, source.include)):
        return "It matches no include pattern."
    return f"The source {other_source} reads it." if other_source else ""


def _record_unlisted(source: Source, started: datetime) -> None:
    if not source.repositories.filter(listed_at__gte=started).exists():
        raise SourceError(NO_REPOSITORY)
    unlisted = source.repositories.filter(listed_at__lt=started)
    unlisted.exclude(status=Status.GONE).update(status=Status.GONE, error="", read_with="", due_at=None)
    # A listing can skip a repository when its pages shift, so Git is asked before a reviewer is.
    present = Discovery.objects.filter(gone_at=None, deployment__repository__source=source)
    unlisted.filter(pk__in=present.values("deployment__repository")).update(due_at=timezone.now(), attempts=0)
