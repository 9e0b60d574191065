"""Adds, changes, tests and removes sources. Only an admin can."""

import re
from typing import Any

import httpx
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audits.actions.organization import queue_audits
from audits.models import Deployment, SharedAnswers, Source
from audits.pipeline.actors import COMMAND_LINE, Actor, log_event, require_admin
from audits.pipeline.locks import lock_organization
from audits.pipeline.versions import require_unchanged
from audits.queries.sources import connection_of, connection_with, token_address
from audits.sources.forges.registry import connect
from audits.sources.types import SourceError, origin
from governance.accounts.encryption import encrypt
from governance.task_dispatch import wake

SHORTEST_INTERVAL, LONGEST_INTERVAL = 5, 7 * 24 * 60
_TOKENS = ("token", "write_token")


@transaction.atomic
def add_source(*, name: str, kind: str, by: Actor, **fields: Any) -> Source:
    """`fields` are those of the model, with `token` and `write_token` as plain text."""
    require_admin(by)
    lock_organization()
    source = Source(name=name, kind=kind)
    _save(source, fields, by)
    log_event(by, "source.added", f"Added the source {name} at {_where(source)}", source=source.pk)
    return source


@transaction.atomic
def change_source(*, source: Source, seen: int | None = None, by: Actor, **fields: Any) -> None:
    """A field that is left out keeps its value. An empty token removes the stored one."""
    require_admin(by)
    _lock(source)
    require_unchanged(seen, Q(action="source.changed", data__source=source.pk))
    if changed := _save(source, fields, by):
        names = ", ".join(name.replace("_", " ") for name in changed)
        log_event(by, "source.changed", f"Changed the source {source} at {_where(source)}: {names}", source=source.pk)


@transaction.atomic
def remove_source(*, source: Source, seen: int | None = None, by: Actor) -> None:
    """Its deployments stay, without its answers, and go silent unless something else sends their files."""
    require_admin(by)
    _lock(source)
    require_unchanged(seen, Q(action="source.changed", data__source=source.pk))
    found = Deployment.objects.filter(repository__source=source)
    had_answers = SharedAnswers.objects.filter(source=source).delete()[0]
    answered = list(found.values_list("pk", flat=True)) if had_answers else []
    found.update(repository=None)
    source.repositories.all().delete()
    summary, pk = f"Removed the source {source}", source.pk
    source.delete()
    event = log_event(by, "source.removed", summary, source=pk)
    if queue_audits(Q(pk__in=answered), event, "Its source's answers were removed", by):
        wake("take_audits")


@transaction.atomic
def request_sync(*, source: Source, by: Actor) -> None:
    require_admin(by)
    _lock(source)
    if not source.is_active:
        raise ValidationError(f"The source {source} is paused.")
    Source.objects.filter(pk=source.pk).update(next_sync_at=timezone.now())
    log_event(by, "source.sync_requested", f"Asked for a sync of {source}", source=source.pk)
    wake("list_sources")


def check_source(*, source: Source, by: Actor) -> str:
    """Tests the connection, and says what worked. It uses the network, so call it outside a transaction."""
    require_admin(by)
    try:
        return connect(connection_of(source)).check()
    except SourceError as error:
        raise ValidationError(f"The test of {source} failed. {error}") from None


def _lock(source: Source) -> None:
    lock_organization()
    if not Source.objects.select_for_update().filter(pk=source.pk):
        raise ValidationError("This source has been removed.")
    source.refresh_from_db()


def _save(source: Source, fields: dict[str, Any], by: Actor) -> list[str]:
    """Returns the names of the fields that changed."""
    if by != COMMAND_LINE:
        _refuse_reach_into_the_server(source, fields)
    server = _token_server(source) if source.pk else ""
    changed = [name for name, value in fields.items() if name in _TOKENS or getattr(source, name) != value]
    for name in changed:
        if name in _TOKENS:
            setattr(source, f"encrypted_{name}", encrypt(fields[name], settings.SECRET_KEY) if fields[name] else "")
            setattr(source, f"{name}_variable", "")
        else:
            setattr(source, name, fields[name])
    source.full_clean()
    if not SHORTEST_INTERVAL <= source.interval_minutes <= LONGEST_INTERVAL:
        raise ValidationError({"interval_minutes": f"Give {SHORTEST_INTERVAL} to {LONGEST_INTERVAL:,} minutes."})
    for name, token in (("urls", ""), *((name, fields.get(name, "")) for name in _TOKENS)):
        try:
            connection_with(source.kind, source.urls, token)
        except SourceError as error:
            raise ValidationError({name: str(error)}) from None
    for name in _TOKENS:
        if not re.fullmatch(r"([A-Z_][A-Z0-9_]*)?", getattr(source, f"{name}_variable")):
            raise ValidationError("Give the name of a variable in capitals, such as FORGE_TOKEN, and not the token.")
        if source.pk and name not in fields and getattr(source, f"has_{name}") and server != _token_server(source):
            raise ValidationError({name: "The saved token is for another server. Enter one for this, or remove it."})
    if changed:
        source.next_sync_at = timezone.now()
        source.save()
        wake("list_sources")
    return changed


def _refuse_reach_into_the_server(source: Source, fields: dict[str, Any]) -> None:
    """An admin's account must not give the server's files or variables, which hold its own secrets."""
    if any(url.lower().startswith("file:") and url not in source.urls for url in fields.get("urls", ())):
        raise ValidationError({"urls": "Only `execmap manage add_source` takes a file:// address."})
    if any(name.endswith("_variable") for name in fields):
        raise ValidationError("Only `execmap manage add_source` can name a variable.")


def _token_server(source: Source) -> str:
    first = token_address(source)
    return first and str(origin(httpx.URL(first)))


def _where(source: Source) -> str:
    return _token_server(source) or "local folders"
