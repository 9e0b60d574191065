"""What deployments inherit: managed and user files, shared controls and organization-wide answers.

Each action has every deployment that it reaches revised and audited. A retired one is left as it was.
The requests commit with the change, and are taken after it, since they read files.
"""

from collections.abc import Collection, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audits.actions.inputs import storable_answers
from audits.core.boundary import Boundary
from audits.core.boundary.answers import FOR_THE_ORGANIZATION
from audits.core.parsing.paths import clean_path, layer_of
from audits.core.redaction import is_hidden, redact
from audits.models import Deployment, Event, LayerFile, Organization, Place, SharedAnswers, SharedControl, Trigger
from audits.pipeline.actors import Actor, log_event, require_reviewer
from audits.pipeline.auditing import Cause
from audits.pipeline.locks import lock_organization
from audits.pipeline.queue import enqueue_all, take_if_few
from audits.pipeline.revisions import with_redacted_paths
from audits.pipeline.versions import require_unchanged
from audits.queries.catalog import current_catalog
from audits.queries.effective_boundary import layer_source
from audits.reading import InputError, SourceFile, read_files
from audits.reading.registry import formats
from audits.sources.machine.report import file_hash
from governance.accounts.models import Team


def queue_audits(where: Q, event: Event, detail: str, by: Actor) -> list[int]:
    return enqueue_all(Deployment.objects.filter(where), Cause.of(Trigger.INHERITED, event, detail), by=by)


def read_layer_files(files: Sequence[SourceFile], layer: str, *, of_team: bool = False) -> dict[str, dict[str, Any]]:
    """By path, the fields to store. The hash is taken here, before any value is removed."""
    if not files:
        raise ValidationError("No configuration file was found there.")
    files = with_redacted_paths(files)
    sources = [layer_source(file.path, file.text, layer, of_team=of_team) for file in files]
    given = {clean_path(source.path): file for source, file in zip(sources, files, strict=True)}
    read = {}
    for report in read_files(sources).files:
        file = given[report.source.path]
        if report.error:
            raise InputError(report.error.cause, file=file.path, line=report.error.line)
        read[file.path] = {
            "text": report.source.text,
            # A copy that has already lost values is not what is installed.
            "sha256": "" if is_hidden(file.text) else file_hash(file.text),
            "format": report.format,
            "status": report.status,
            "notes": list(report.notes),
        }
    return read


def attach_layer_files(
    *, files: Sequence[SourceFile], layer: str, teams: Collection[Team] = (), seen: int | None = None, by: Actor
) -> list[str]:
    """Attaches files to the workstations of `teams`, or with none of all. Returns the names of those replaced."""
    require_reviewer(by, "attach managed and user files")
    if layer not in LayerFile.Layer.values:
        raise ValidationError({"layer": "The file is either managed or a user file."})
    read = read_layer_files(files, layer, of_team=bool(teams))
    replaced: list[str] = []
    with transaction.atomic():
        lock_organization()
        require_unchanged(seen, _changes_to_files(layer, list(read)))
        for path, fields in read.items():
            owners: Collection[Team | None] = teams or [None]
            for team in owners:
                row = LayerFile.objects.filter(team=team, layer=layer, path=path, place=Place.REPOSITORY).first()
                if row and row.format != fields["format"]:
                    raise ValidationError({"path": _another_kind(row, fields["format"])})
                if row:
                    replaced.append(f"{path} for {team.name if team else 'the organization'}")
                row = row or LayerFile(team=team, layer=layer, path=path)
                vars(row).update(fields)
                row.attached_by, row.attached_at = by.username, timezone.now()
                row.full_clean()
                row.save()
            event = log_event(
                by,
                "layer_file.attached",
                f"Attached the {layer} file {path}",
                teams=sorted(team.slug for team in teams),
                layer=layer,
                path=path,
            )
        reached = Q(place=Place.REPOSITORY) & (Q(team__in=teams) if teams else Q())
        queued = queue_audits(reached, event, f"A {layer} file was attached", by)
    take_if_few(queued)
    return replaced


def _another_kind(attached: LayerFile, new_format: str) -> str:
    usual = [path for path in formats()[new_format].usual_paths if layer_of(path) == attached.layer]
    example = f", such as {usual[0]}" if usual else ""
    return (
        f"The attached {attached.path} is another kind of file ({attached.format}), and stays. "
        f"Attach this one ({new_format}) again with a path of its own{example}."
    )


def detach_layer_file(*, file: LayerFile, seen: int | None = None, by: Actor) -> None:
    require_reviewer(by, "remove managed and user files")
    with transaction.atomic():
        lock_organization()
        require_unchanged(seen, _changes_to_files(file.layer, [file.path]))
        event = log_event(
            by,
            "layer_file.detached",
            f"Removed the {file.layer} file {file.path}",
            team=file.team and file.team.slug,
            layer=file.layer,
            path=file.path,
        )
        file.delete()
        reached = Q(place=file.place) & (Q(team=file.team) if file.team else Q())
        queued = queue_audits(reached, event, f"A {file.layer} file was removed", by)
    take_if_few(queued)


def _changes_to_files(layer: str, paths: list[str]) -> Q:
    return Q(action__startswith="layer_file.", data__layer=layer, data__path__in=paths)


def save_shared_control(
    *,
    control: SharedControl | None = None,
    kind: str,
    name: str,
    detail: str = "",
    everyone: bool = False,
    teams: Collection[Team] = (),
    deployments: Collection[Deployment] = (),
    seen: int | None = None,
    by: Actor,
) -> None:
    require_reviewer(by, "change shared controls")
    with transaction.atomic():
        lock_organization()
        if control:
            require_unchanged(seen, Q(action__startswith="shared_control.", data__control=control.pk))
        if kind not in current_catalog().kinds:
            raise ValidationError({"kind": "There is no such control kind."})
        if not (everyone or teams or deployments):
            raise ValidationError("Say whom it covers: every deployment, some teams or some deployments.")
        before = _covered_by(SharedControl.objects.get(pk=control.pk)) if control else Q(pk__in=[])
        control = control or SharedControl()
        control.kind, control.name, control.detail, control.everyone = kind, redact(name), redact(detail), everyone
        control.full_clean()
        control.save()
        control.teams.set(teams)
        control.deployments.set(deployments)
        event = log_event(by, "shared_control.saved", f"Saved the shared control {control.name}", control=control.pk)
        queued = queue_audits(before | _covered_by(control), event, "A shared control changed", by)
    take_if_few(queued)


def remove_shared_control(*, control: SharedControl, seen: int | None = None, by: Actor) -> None:
    require_reviewer(by, "change shared controls")
    with transaction.atomic():
        lock_organization()
        require_unchanged(seen, Q(action__startswith="shared_control.", data__control=control.pk))
        covered = _covered_by(control)
        event = log_event(
            by, "shared_control.removed", f"Removed the shared control {control.name}", control=control.pk
        )
        control.delete()
        queued = queue_audits(covered, event, "A shared control was removed", by)
    take_if_few(queued)


def _covered_by(control: SharedControl) -> Q:
    """Matches the deployments that the control covers. Its lists are read now, since they are about to change."""
    if control.everyone:
        return Q(pk__isnull=False)
    return Q(team__in=list(control.teams.all())) | Q(pk__in=list(control.deployments.values_list("pk", flat=True)))


def store_answers(row: Organization | SharedAnswers, answers: Boundary, *, said_by: str) -> dict[str, Any]:
    """Returns the facts as stored, for the log. Call it with the organization locked."""
    said = storable_answers(answers, said_by=said_by, earlier=row.answers, catalog=current_catalog())
    row.answers_json = said.model_dump_json(exclude_defaults=True)
    row.save()
    return said.model_dump(mode="json", exclude_defaults=True, exclude={"origins"})


def set_organization_answers(*, answers: Boundary, seen: int | None = None, by: Actor) -> None:
    require_reviewer(by, "answer for the organization")
    with transaction.atomic():
        lock_organization()
        require_unchanged(seen, Q(action="organization.answered") | Q(action="question.answered", data__audience="all"))
        facts = store_answers(Organization.current(), answers, said_by=f"{by.username}{FOR_THE_ORGANIZATION}")
        event = log_event(by, "organization.answered", "Set the organization-wide answers", answers=facts)
        queued = queue_audits(Q(), event, "The organization-wide answers changed", by)
    take_if_few(queued)


@transaction.atomic
def dismiss_checklist(*, by: Actor) -> None:
    require_reviewer(by, "dismiss the checklist")
    lock_organization()
    Organization.objects.update_or_create(pk=1, defaults={"checklist_dismissed": True})
    log_event(by, "organization.checklist_dismissed", "Dismissed the first-run checklist")
