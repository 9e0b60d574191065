"""Plans a managed file, and marks it deployed."""

from collections.abc import Collection, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audits.actions.organization import queue_audits, read_layer_files
from audits.models import LayerFile, Place, PlannedFile
from audits.pipeline.actors import Actor, log_event, require_reviewer
from audits.pipeline.locks import lock_organization
from audits.pipeline.previews import preview_if_few
from audits.pipeline.queue import take_if_few
from audits.pipeline.versions import require_unchanged
from audits.reading import SourceFile
from governance.accounts.models import Team

_MANAGED = LayerFile.Layer.MANAGED


def plan_managed_files(*, files: Sequence[SourceFile], seen: int | None = None, by: Actor) -> list[PlannedFile]:
    """Each takes the place of an earlier plan of its kind and path."""
    require_reviewer(by, "plan a managed file")
    read = read_layer_files(files, _MANAGED)
    plans = [PlannedFile(path=path, planned_by=by.username, **fields) for path, fields in read.items()]
    with transaction.atomic():
        lock_organization()
        require_unchanged(seen, Q(action="planned_file.added", data__path__in=list(read)))
        for plan in plans:
            PlannedFile.objects.filter(path=plan.path, format=plan.format).delete()
            plan.full_clean(exclude=["sha256"])
            plan.save()
            log_event(by, "planned_file.added", f"Planned the managed file {plan.path}", path=plan.path)
    for plan in plans:
        preview_if_few(plan)
    return plans


def preview_again(*, plan: PlannedFile, by: Actor) -> None:
    require_reviewer(by, "preview a managed file")
    with transaction.atomic():
        _lock(plan)
        plan.previewed_to, plan.preview_started_at = 0, timezone.now()
        plan.save(update_fields=["previewed_to", "preview_started_at"])
        plan.rows.all().delete()
        log_event(by, "planned_file.previewed", f"Started the preview of {plan.path} again")
    preview_if_few(plan)


@transaction.atomic
def drop_plan(*, plan: PlannedFile, by: Actor) -> None:
    require_reviewer(by, "drop a planned file")
    _lock(plan)
    log_event(by, "planned_file.dropped", f"Dropped the planned file {plan.path}")
    plan.delete()


def mark_deployed(
    *,
    plan: PlannedFile,
    teams: Collection[Team] = (),
    places: Collection[str] = (Place.REPOSITORY,),
    seen: int | None = None,
    by: Actor,
) -> None:
    """For `teams`, or with none for all. The plan stays until every team's workstations have it."""
    require_reviewer(by, "mark a managed file deployed")
    if not places or not {Place.REPOSITORY, Place.CI}.issuperset(places):
        raise ValidationError({"places": "Choose workstations, CI jobs or both."})
    with transaction.atomic():
        _lock(plan)
        require_unchanged(seen, Q(action__startswith="layer_file.", data__layer=_MANAGED))
        for row in LayerFile.objects.filter(Q(team__in=teams) if teams else Q(), layer=_MANAGED, place__in=places):
            if row.is_same_file(plan.format, plan.path):
                row.delete()
            elif row.path == plan.path and (teams or not row.team_id):
                raise ValidationError(f"The deployed {row.path} is another kind of file. Plan this one with its path.")
        owners: Collection[Team | None] = teams or [None]
        for row in (plan.as_deployed(team, place) for team in owners for place in set(places)):
            row.attached_by = by.username
            row.save()
        slugs, summary = sorted(team.slug for team in teams), f"Marked the managed file {plan.path} as deployed"
        data: dict[str, Any] = {
            "layer": _MANAGED.value,
            "path": plan.path,
            "places": sorted(places),
            "sha256": plan.sha256,
        }
        event = log_event(by, "layer_file.attached", summary, teams=slugs, **data)
        reached = Q(place__in=places) & (Q(team__in=teams) if teams else Q())
        queued = queue_audits(reached, event, "A managed file was deployed", by)
        if not teams and Place.REPOSITORY in places:
            plan.delete()
    take_if_few(queued)


def _lock(plan: PlannedFile) -> None:
    lock_organization()
    if not PlannedFile.objects.filter(pk=plan.pk).exists():
        raise ValidationError("This plan was deployed, replaced or dropped after you opened it.")
