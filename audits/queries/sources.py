"""Sources with their progress, repositories, and the deployments that wait for a reviewer."""

import os
from typing import cast

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db.models import Count, Prefetch, Q, QuerySet

from audits.models import Deployment, Discovery, Lifecycle, Repository, Source
from audits.models.sources import RepositoryQuerySet
from audits.sources.types import Connection, ForgeKind, SourceError
from governance.accounts.encryption import decrypt
from governance.accounts.models import User


def connection_of(source: Source, *, write: bool = False, lists: bool = True) -> Connection:
    """With the token that reads, or with the one that writes. Raises SourceError.

    Unless it `lists`, it has only the address that says where the token goes, since a list may hold thousands.
    """
    if write and not source.has_write_token:
        raise SourceError(f"The source {source} has no write token.")
    stored, variable = (
        (source.encrypted_write_token, source.write_token_variable)
        if write
        else (source.encrypted_token, source.token_variable)
    )
    try:
        token = decrypt(stored, settings.SECRET_KEY) if stored else os.environ.get(variable, "").strip()
    except InvalidToken:
        raise SourceError("The token was stored with another secret key. Enter it again.") from None
    if variable and not token:
        raise SourceError(f"The variable {variable} is not set where execmap runs.")
    return connection_with(source.kind, source.urls if lists else [token_address(source) or source.urls[0]], token)


def token_address(source: Source) -> str:
    """Its tokens go only to the server of its first web address."""
    return next((url for url in source.urls if not url.startswith("file:")), "")


def connection_with(kind: str, urls: list[str], token: str) -> Connection:
    if settings.DEMO:
        raise SourceError("The demo's data is made up, so it connects to no source.")
    # Only the command line can store a `file://` address.
    return Connection(
        cast(ForgeKind, kind),
        tuple(urls),
        token,
        allow_private=settings.ALLOW_PRIVATE_TARGETS,
        allow_files=True,
    )


def sources_with_progress() -> QuerySet[Source]:
    """Each has a count for every status, and of the `covered`, how many are `read` and `to_read`."""
    counts = {
        status: Count("repositories", filter=Q(repositories__status=status)) for status in Repository.Status.values
    }
    covered = Q(repositories__status__in=Repository.COVERED)
    return (
        Source.objects.select_related("default_team")
        .annotate(
            **counts,
            covered=Count("repositories", filter=covered),
            to_read=Count("repositories", filter=covered & Q(repositories__due_at__isnull=False)),
            read=Count("repositories", filter=covered & Q(repositories__due_at=None)),
        )
        .order_by("name")
    )


def repositories_for(user: User) -> RepositoryQuerySet:
    """Each has `found`: its deployments that the user may see, and that are not retired."""
    found = Deployment.objects.visible_to(user).exclude(lifecycle=Lifecycle.RETIRED).with_outdated()
    deployments = Prefetch("deployments", found.select_related("team").order_by("slug"), to_attr="found")
    return Repository.objects.visible_to(user).select_related("source", "team").prefetch_related(deployments)


def _in_service(user: User) -> QuerySet[Discovery]:
    rows = Discovery.objects.visible_to(user).exclude(deployment__lifecycle=Lifecycle.RETIRED)
    return rows.select_related("deployment__team", "deployment__repository").order_by("deployment__pushed_from", "pk")


def without_owner(user: User) -> QuerySet[Discovery]:
    return _in_service(user).filter(team_from=Discovery.TeamFrom.DEFAULT, deployment__owner=None)


def synced_matching(user: User, words: str) -> QuerySet[Discovery]:
    """With an owner or without, so that a reviewer can correct a team."""
    named = Q(deployment__repository__name__icontains=words) | Q(deployment__slug__icontains=words)
    return _in_service(user).filter(named, deployment__repository__isnull=False)


def waiting_to_retire(user: User) -> QuerySet[Discovery]:
    return _in_service(user).filter(gone_at__isnull=False, is_kept=False, retired_from="")
