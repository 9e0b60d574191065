"""Adds a revision when a deployment's inputs have changed. Actions call this inside their own transaction."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar

from django.utils import timezone

from audits.core.boundary.digests import digest_of
from audits.core.redaction import redact
from audits.models import Deployment, Event, Revision, RevisionFile
from audits.pipeline.actors import Actor, new_event
from audits.queries.analysis import Analysis
from audits.queries.log import Head
from audits.reading import FileReport, SourceFile

# The events after which deployments inherit something else.
_INHERITED_CHANGES = (
    "layer_file.attached",
    "layer_file.detached",
    "shared_control.saved",
    "shared_control.removed",
    "organization.answered",
    "question.answered",
    "source.removed",
    "deployment.moved",
)

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class OutdatedError(Exception):
    """What an analysis rested on changed before its transaction opened."""


def repeat_if_outdated(action: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For an action that analyses, and then opens a transaction to store the result."""

    @wraps(action)
    def repeating(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        while True:
            with suppress(OutdatedError):
                return action(*args, **kwargs)

    return repeating


def require_same_inheritance(since: Head) -> None:
    """`since` is the log's head before the analysis. Call it with the deployment or the organization locked."""
    if Event.objects.filter(number__gt=since.number, action__in=_INHERITED_CHANGES).exists():
        raise OutdatedError


def with_redacted_paths(files: Sequence[SourceFile]) -> list[SourceFile]:
    return [replace(file, path=redact(file.path), folder=redact(file.folder)) for file in files]


class Revised(NamedTuple):
    revision: Revision
    # Its audit logs this, so that the log is locked only at the end.
    event: Event


def revise(
    deployment: Deployment, analysis: Analysis, *, current: Revision | None, cause: str, by: Actor
) -> Revised | None:
    """The new revision, or None where it would be the same as the current one."""
    if current and current.fingerprint == analysis.fingerprint:
        return None
    if current:
        deployment.revision_number += 1
        deployment.updated_at = timezone.now()
        deployment.save(update_fields=["revision_number", "updated_at"])
    revision = Revision(
        deployment=deployment,
        number=deployment.revision_number,
        boundary_json=analysis.boundary_json,
        answers_json=analysis.answers_json,
        digests=analysis.digests,
        fingerprint=analysis.fingerprint,
        cause=cause[:200],
        created_by=by.username,
    )
    revision.save()
    stored = RevisionFile.objects.bulk_create(_stored_file(revision, report) for report in analysis.files)
    if current and current.digests != revision.digests:
        # What the team confirmed is no longer what runs.
        confirmed = deployment.reviews.filter(signed_at=None, confirmed_at__isnull=False)
        confirmed.update(confirmed_by=None, confirmed_at=None, asked_at=timezone.now())
    texts = [(file.path, file.text) for file in stored]
    summary, seal = f"Revision {revision.number}: {cause}", digest_of(revision.sealed_content(texts))
    event = new_event(by, "revision.added", summary, deployment=deployment, number=revision.number, seal=seal)
    return Revised(revision, event)


def _stored_file(revision: Revision, report: FileReport) -> RevisionFile:
    return RevisionFile(
        revision=revision,
        path=report.source.path,
        text=report.source.text,
        format=report.format,
        status=report.status,
        layer=report.layer or "",
        inherited_from=report.source.inherited_from,
        folder=report.source.folder,
        notes=list(report.notes),
    )
