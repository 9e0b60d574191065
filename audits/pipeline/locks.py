"""Keeps a change for the whole organization from missing a deployment that is being saved at that moment.

SQLite has one writer at a time, and needs none. To rule out deadlock, locks are taken in the order of this file.
"""

import zlib
from itertools import compress

from django.db import connection

from audits.models import Deployment

_ORGANIZATION, _LOG = (0x65786563,), (0x65786564,)
_ALONE, _SHARED, _IF_FREE = "pg_advisory_xact_lock", "pg_advisory_xact_lock_shared", "pg_try_advisory_xact_lock"


def _advisory(*locks: tuple[str, tuple[int, ...]]) -> list[bool]:
    """Takes the locks in order, in one statement, and says of each whether it is held."""
    if connection.vendor != "postgresql" or not locks:
        return [True] * len(locks)
    calls = [f"{function}({', '.join(['%s::int'] * len(keys))})" for function, keys in locks]
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(calls)}", [key for _, keys in locks for key in keys])
        # A function that waits returns nothing.
        return [answer is not False for answer in cursor.fetchone()]


def _slug_key(slug: str) -> int:
    return zlib.crc32(slug.encode(errors="replace")) >> 1


def lock_organization() -> None:
    """Wait for every other writer, and keep them out until this transaction ends."""
    _advisory((_ALONE, _ORGANIZATION))


def lock_slug(team_id: int, slug: str) -> None:
    """Keep out other writers of this deployment, which need not exist yet, and changes for the organization."""
    _advisory((_SHARED, _ORGANIZATION), (_ALONE, (team_id, _slug_key(slug))))


def lock_place(pushed_from: str) -> None:
    """Keep two first pushes or syncs of one place, for any teams, from making two deployments."""
    lock_slug(0, pushed_from)


def lock_deployment(deployment: Deployment) -> None:
    lock_slug(deployment.team_id, deployment.slug)
    deployment.refresh_from_db()


def lock_deployments(ids: list[int], *, wait: bool) -> list[Deployment]:
    """Unless it is to wait, it leaves out those that somebody else has, so that a worker can go on to the next."""
    _advisory((_SHARED, _ORGANIZATION))
    named = Deployment.objects.filter(pk__in=ids).order_by("pk").values_list("pk", "team", "slug")
    keys = {pk: (team_id, _slug_key(slug)) for pk, team_id, slug in named}
    held = _advisory(*((_ALONE if wait else _IF_FREE, key) for key in keys.values()))
    return list(Deployment.objects.filter(pk__in=list(compress(keys, held))).select_related("team").order_by("pk"))


def lock_log() -> None:
    """One writer at a time extends the hash chain and adds to the totals."""
    _advisory((_ALONE, _LOG))
