"""The second half of a sync: claims a queued repository, fetches it, and stores what it holds.

Each step can be repeated, so a worker that is killed costs only the time until its claim runs out.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import InterfaceError, OperationalError
from django.db.models import F
from django.utils import timezone

from audits.actions.discovery import note_seen, store_found
from audits.actions.ownership import Owners, add_forge_teams
from audits.actions.retirement import note_gone
from audits.actions.source_work import CLAIM, MOST_ATTEMPTS, describe_bug, slow_down
from audits.core.boundary.base import storable
from audits.core.boundary.digests import digest_of
from audits.core.parsing.types import workflow_of
from audits.core.redaction import redact
from audits.models import Deployment, Repository, Source
from audits.models.sources import RepositoryQuerySet
from audits.pipeline.actors import System
from audits.queries.analysis import analysis_stamp
from audits.queries.sources import connection_of
from audits.reading import InputError
from audits.reading.deployments import deployments_in, errors_in, read_repository
from audits.sources import trees
from audits.sources.forges.registry import connect
from audits.sources.git import find_head
from audits.sources.types import RemoteRepository, SourceError
from governance.accounts.models import Team

logger = logging.getLogger(__name__)

_MOST_ERRORS = 5
_STALLED_AFTER = timedelta(seconds=20)
Status = Repository.Status


@dataclass(frozen=True)
class Claim:
    repository: Repository
    # A digest of the teams' names, since a new team may be an owner that was unknown.
    teams: str

    def read_with(self, forge_teams: list[str], status: str) -> str:
        """A digest of all but the commit on which the repository's reading rests."""
        source = self.repository.source
        owners = [self.teams, forge_teams, source.adds_teams] if status == Status.AGENTS else []
        patterns = [source.include, source.exclude]
        return digest_of([analysis_stamp(), patterns, source.default_team_id, self.repository.listing, owners])


@dataclass(frozen=True)
class Fetched:
    # None where nothing has changed.
    snapshot: trees.Snapshot | None
    forge_teams: list[str]


def due_repositories() -> RepositoryQuerySet:
    now = timezone.now()
    return Repository.objects.filter(due_at__lte=now, source__slowed_until__lte=now)


def is_stalled() -> bool:
    """Whether repositories wait, and no worker is getting through them."""
    just_read = Repository.objects.filter(synced_at__gt=timezone.now() - _STALLED_AFTER)
    return due_repositories().filter(source__is_active=True).exists() and not just_read.exists()


def sync_next_repository() -> bool:
    """Returns whether one was waiting."""
    if claim := claim_next(due_repositories().filter(source__is_active=True)):
        finish(claim, lambda: fetch(claim))
    return bool(claim)


def claim_next(due: RepositoryQuerySet) -> Claim | None:
    while repository := due.prefetch_related("source").order_by("due_at").first():
        until = timezone.now() + CLAIM
        unclaimed = Repository.objects.filter(pk=repository.pk, due_at=repository.due_at)
        if unclaimed.update(due_at=until, attempts=F("attempts") + 1):
            repository.due_at = until
            return Claim(repository, digest_of(list(Team.objects.values_list("slug", "name"))))
    return None


def fetch(claim: Claim) -> Fetched:
    """All that needs the network. It does not use the database, so it can run in another thread."""
    repository, connection = claim.repository, connection_of(claim.repository.source, lists=False)
    if repository.attempts >= MOST_ATTEMPTS:
        raise SourceError(f"Reading it was cut off {MOST_ATTEMPTS} times, by a rate limit or a stopped worker.")
    remote = RemoteRepository(**repository.listing)
    head = find_head(connection, remote.clone_url)
    if repository.status == Status.GONE:
        return Fetched(None, [])
    had_agents = repository.status == Status.AGENTS
    teams = connect(connection).teams(remote) if had_agents else []
    if (head.commit, claim.read_with(teams, repository.status)) == (repository.commit, repository.read_with):
        return Fetched(None, teams)
    snapshot = trees.fetch_snapshot(connection, remote.clone_url, head)
    return Fetched(snapshot, connect(connection).teams(remote) if snapshot.files and not had_agents else teams)


def finish(claim: Claim, fetched: Callable[[], Fetched]) -> None:
    """Stores the result of `fetch`, or why there is none, and ends the claim."""
    repository = claim.repository
    ours = Repository.objects.filter(pk=repository.pk, due_at=repository.due_at)
    try:
        result = fetched()
        # It may have been excluded, removed or taken over meanwhile.
        values = _store(claim, result) if ours.exists() else {}
    except SourceError as error:
        if error.retry_after:
            slow_down(repository.source, error.retry_after)
            ours.update(due_at=timezone.now())
            return
        if repository.status == Status.GONE:
            # Git's answer does not tell a deleted repository from a moved one, or one that the token may not read.
            doubt = "Its repository is gone, or the token cannot see it"
            for deployment in _present(repository):
                note_gone(deployment=deployment, doubt=doubt, by=_actor(repository.source))
        values = _failure(repository, [str(error)])
    except InputError as error:
        values = _failure(repository, [str(error)])
    except (OperationalError, InterfaceError):
        # The database is at fault, not the repository.
        ours.update(due_at=timezone.now() + timedelta(seconds=10))
        raise
    except Exception as error:
        logger.exception("Repository %s cannot be read.", repository.pk)
        values = _failure(repository, [describe_bug(error)])
    ours.update(due_at=None, attempts=0, synced_at=timezone.now(), **values)


def _store(claim: Claim, fetched: Fetched) -> dict[str, Any]:
    """Returns the repository's new values."""
    repository, snapshot, by = claim.repository, fetched.snapshot, _actor(claim.repository.source)
    if not snapshot:
        if repository.status == Status.AGENTS:
            note_seen([one.pk for one in _present(repository)])
        return {}
    repository.commit = snapshot.head.commit
    readings = read_repository(snapshot.files)
    found = [one for one in deployments_in(readings, repository.name.rpartition("/")[2]) if one.shows_an_agent]
    if found and repository.source.adds_teams:
        add_forge_teams(fetched.forge_teams, by=by)
    owners = Owners(repository, snapshot.codeowners, fetched.forge_teams, by)
    listed = {file.path for one in found for file in one.unread}
    errors, stored = [str(error) for error in errors_in(readings) if error.file not in listed], []
    for one in found:
        try:
            stored += [] if one.errors else store_found(repository, one, owners, by=by)
        except ValidationError as error:
            errors.append(f"{one.slug}: {' '.join(error.messages)}")
        except InputError as error:
            errors.append(str(error))
    note_seen(stored)
    missing = [one for one in _present(repository) if one.pk not in stored]
    if missing or not found:
        # An agent may be behind what could not be read.
        errors = errors or snapshot.partial
    values = {"commit": snapshot.head.commit, "team": owners.of_repository()}
    if errors:
        return values | _failure(repository, errors)
    unsettled = {file.path for file in snapshot.files if file.passed_over}
    for deployment in missing:
        may_run = workflow_of(deployment.job) in unsettled
        note_gone(deployment=deployment, doubt="Its job may go on in what cannot be read" if may_run else "", by=by)
    status = Status.AGENTS if found else Status.NO_AGENTS
    unread = _error_text([f"Not read: {one}" for one in snapshot.partial] + snapshot.unresolved)
    return values | {"status": status, "error": unread, "read_with": claim.read_with(fetched.forge_teams, status)}


def _present(repository: Repository) -> list[Deployment]:
    """Its deployments whose files were there when it was last read."""
    return list(repository.deployments.filter(discovery__isnull=False, discovery__gone_at=None).exclude(pushed_from=""))


def _failure(repository: Repository, errors: list[str]) -> dict[str, Any]:
    status = Status.GONE if repository.status == Status.GONE else Status.FAILED
    return {"status": status, "error": _error_text(errors), "read_with": ""}


def _error_text(errors: list[str]) -> str:
    more = [f"And {len(errors) - _MOST_ERRORS:,} more."] if len(errors) > _MOST_ERRORS else []
    return redact(storable("\n".join(errors[:_MOST_ERRORS] + more)))


def _actor(source: Source) -> System:
    return System(f"source {source.name}")
