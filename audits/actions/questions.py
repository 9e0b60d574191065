"""Answers one question for many deployments at once."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q

from audits.actions.organization import queue_audits, store_answers
from audits.core.boundary import Boundary, BoundaryBuilder
from audits.core.boundary.confirmation import SOMEONE
from audits.core.boundary.facts import fact_specs
from audits.models import Source
from audits.pipeline.actors import Actor, log_event, require_reviewer, require_writer
from audits.pipeline.locks import lock_organization
from audits.pipeline.queue import take_if_few
from audits.pipeline.versions import require_unchanged
from audits.queries.questions import Audience


def answer_question(*, audience: Audience, path: str, answer: Boundary, seen: int | None = None, by: Actor) -> None:
    """Replaces the audience's answer on one fact with that of `answer`. An empty one withdraws it."""
    if audience.team:
        require_writer(by, audience.team)
    else:
        require_reviewer(by, "answer for a source or the organization")
    spec = fact_specs()[path]
    with transaction.atomic():
        lock_organization()
        same = Q(action="question.answered", data__audience=audience.key, data__for_ci=audience.for_ci, data__fact=path)
        require_unchanged(seen, same | Q(action="organization.answered") if audience == Audience() else same)
        if audience.source and not Source.objects.filter(pk=audience.source.pk).exists():
            raise ValidationError("This source has been removed.")
        row = audience.row()
        builder = BoundaryBuilder.starting_from(row.answers)
        for fact in filter(None, (path, spec.confirmed_by)):
            builder.set(fact, answer.value(fact), SOMEONE)
        said = store_answers(row, builder.build(), said_by=f"{by.username}{audience.said_for}")
        verb = "Answered" if answer != Boundary() else "Withdrew the answer to"
        summary = f"{verb} “{spec.title}” for {audience}{', in CI jobs' * audience.for_ci}"
        event = log_event(
            by, "question.answered", summary, answers=said, audience=audience.key, for_ci=audience.for_ci, fact=path
        )
        queued = queue_audits(
            audience.reached(path), event, f"The answer{audience.said_for} on “{spec.title}” changed", by
        )
    take_if_few(queued)
