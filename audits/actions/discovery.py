"""Stores a deployment that a sync has found. One that its own team pushed from the same place is the same record."""

from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Greatest
from django.utils import timezone

from audits.actions.deployments import Details, Registration, analyse_registration, store_registration
from audits.actions.ownership import Owner, Owners, follow_owner, free_slug
from audits.actions.retirement import note_present, retire_as_duplicate
from audits.models import Deployment, Discovery, Event, Finding, Lifecycle, Repository, Tier, Trigger
from audits.models.deployments import HABITUAL_PUSHES
from audits.pipeline.actors import EXECMAP, Actor
from audits.pipeline.auditing import Cause
from audits.pipeline.locks import lock_place, lock_slug
from audits.pipeline.queue import enqueue, take_if_few, wake_for
from audits.pipeline.revisions import OutdatedError, repeat_if_outdated, require_same_inheritance
from audits.queries.catalog import current_catalog
from audits.queries.deployments import deployment_named
from audits.queries.log import current_head
from audits.queries.pushes import has_named, holds_all, is_local, is_place_trusted
from audits.reading.deployments import FoundDeployment


@repeat_if_outdated
def store_found(repository: Repository, found: FoundDeployment, owners: Owners, *, by: Actor) -> list[int]:
    """Returns the ids of its records. There are several where somebody pushed it under several slugs."""
    owner = owners.of(found)
    if not (records := _records_of(repository, found, owner) or _with_its_slug(found, owner)):
        return _pushed_alike(repository, found, owner) or [_register(repository, found, None, owner, by).pk]
    records = _without_stand_in(records, by)
    for deployment in records:
        follow_owner(deployment, owner, by=by)
        is_linked = (deployment.repository_id, deployment.pushed_from) == (
            repository.pk,
            found.pushed_from(repository.place),
        )
        if not is_linked or set(deployment.current_revision().own_files()) != set(found.files):
            _register(repository, found, deployment, owner, by)
        note_present(deployment=deployment, by=by)
    return [deployment.pk for deployment in records]


def note_seen(ids: list[int]) -> None:
    """A sync counts as a push, so these go silent only once no sync sees them. This is not logged."""
    now = timezone.now()
    Deployment.objects.filter(pk__in=ids).update(
        last_seen_at=now, last_pushed_at=now, pushes=Greatest("pushes", HABITUAL_PUSHES)
    )
    silent = Finding.objects.open().filter(deployment__in=ids, rule="deployment-silent")
    if back := list(silent.values_list("deployment", flat=True)):
        cause = Cause(Trigger.SILENCE, f"seen:{now.isoformat()}", "A sync sees it again")
        wake_for(enqueue(((pk, cause) for pk in back), by=EXECMAP))
        take_if_few(back)


def _same_place_and_agent(repository: Repository, found: FoundDeployment) -> list[Deployment]:
    others = [found.pushed_from(place) for place in (repository.other_place, repository.former_place) if place]
    from_here = Q(pushed_from=found.pushed_from(repository.place)) | Q(pushed_from__in=others, repository=None)
    return list(Deployment.objects.filter(from_here, agent=found.agent, machine=None).select_related("team"))


def _records_of(repository: Repository, found: FoundDeployment, owner: Owner) -> list[Deployment]:
    """Anyone can name a place in a push, so that alone does not get a team the repository's files."""
    same = _same_place_and_agent(repository, found)
    trusted = list(filter(is_place_trusted, same))
    teams = {owner.team, *(one.team for one in trusted)}
    is_unowned = owner.team_from == Discovery.TeamFrom.DEFAULT and not any(map(_has_owner, trusted))
    return [one for one in same if one.team in teams or (is_unowned and has_named(one, repository.commit))]


def _pushed_alike(repository: Repository, found: FoundDeployment, owner: Owner) -> list[int]:
    """Pushed records that hold all its files. They may be a guess, so they stand for it but are given nothing."""
    same = _same_place_and_agent(repository, found) if owner.team_from == Discovery.TeamFrom.DEFAULT else []
    active = (one for one in same if one.lifecycle == Lifecycle.ACTIVE)
    return [one.pk for one in active if holds_all(one.current_revision().own_files(), found.files)]


def _has_owner(deployment: Deployment) -> bool:
    return not Discovery.objects.filter(deployment=deployment, team_from=Discovery.TeamFrom.DEFAULT).exists()


def _without_stand_in(records: list[Deployment], by: Actor) -> list[Deployment]:
    """A pushed record joins late where its team was not known to own it. It replaces the one that a sync has made."""
    joining = [one for one in records if not one.repository_id and one.lifecycle == Lifecycle.ACTIVE]
    if not joining:
        return records
    tiers = Tier.values[: max(Tier.values.index(one.tier) for one in joining) + 1]
    made = Deployment.objects.filter(
        pk__in=[one.pk for one in records if one.repository_id], tier__in=tiers, owner=None, evidence=None
    ).exclude(events__in=Event.objects.filter(user__isnull=False).exclude(action="deployment.moved"))
    for deployment in (stand_ins := list(made)):
        retire_as_duplicate(deployment=deployment, by=by)
    return [one for one in records if one not in stand_ins]


def _with_its_slug(found: FoundDeployment, owner: Owner) -> list[Deployment]:
    """The team's deployment of this slug, where a push would update it too."""
    named = deployment_named(owner.team, found.slug)
    if (
        not named
        or named.repository_id
        or named.machine_id
        or (named.agent, named.job) != (found.agent, found.reading.job)
    ):
        return []
    return [named] if not named.pushed_from or (found.slug_is_chosen and is_local(named.pushed_from)) else []


def _register(
    repository: Repository, found: FoundDeployment, known: Deployment | None, owner: Owner, by: Actor
) -> Deployment:
    team, slug = (known.team, known.slug) if known else (owner.team, free_slug(owner.team, found.slug))
    head, place = current_head(), found.pushed_from(repository.place)
    registration = analyse_registration(
        team=team,
        slug=slug,
        files=found.files,
        agent=found.agent,
        repository=repository,
        catalog=current_catalog(),
        by=by,
    )
    with transaction.atomic():
        lock_slug(team.pk, slug)
        lock_place(place)
        require_same_inheritance(head)
        current = deployment_named(team, slug)
        if current != known or (not known and _records_of(repository, found, owner)):
            raise OutdatedError
        details = Details(pushed_from=place, repository=repository)
        saved = store_registration(_with_details(registration, found, current), details=details, pushed=True, by=by)
        if not known:
            Discovery.objects.create(
                deployment=saved.deployment, team_from=owner.team_from, unknown_owners=owner.unknown
            )
        return saved.deployment


def _with_details(registration: Registration, found: FoundDeployment, known: Deployment | None) -> Registration:
    """A commit cannot lower a tier, which takes a reviewer, or take another deployment's external id."""
    details = {name: text for name, text in found.details.items() if not known or name in registration.details}
    if known and details.get("tier") in Tier.values[: Tier.values.index(known.tier)]:
        del details["tier"]
    if "external_id" in details and registration.team.deployments.filter(external_id=details["external_id"]).exists():
        del details["external_id"]
    return replace(registration, details=details)
