"""The state of each notification target, and the deployment that each message is about."""

import json
from collections.abc import Iterable
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from audits.models import DeliveryAttempt, Deployment, Message, Reader, Target


def has_had_a_summary(model: type[Reader | Target]) -> Exists:
    """Whether the delivery log holds a daily summary for this reader or target."""
    theirs = {"recipient" if model is Reader else "target": OuterRef("pk")}
    return Exists(Message.objects.filter(**theirs).exclude(subject="test").exclude(key__startswith="event:"))


def targets_with_state() -> QuerySet[Target]:
    """A target is failing if the message that was tried last has not got through."""
    last = DeliveryAttempt.objects.filter(message__target=OuterRef("pk")).order_by("-pk")[:1]
    return Target.objects.select_related("team").annotate(
        last_outcome=Subquery(last.values("outcome")),
        last_delivered_at=Subquery(last.values("message__delivered_at")),
        has_had_a_summary=has_had_a_summary(Target),
    )


def deployments_of(messages: Iterable[Message]) -> dict[UUID, Deployment]:
    """By message. Only a webhook is about one deployment."""
    webhooks = (one for one in messages if one.target and one.target.kind == Target.Kind.WEBHOOK)
    data = {one.pk: json.loads(one.body)["data"] for one in webhooks}
    named = {pk: (one["team"], one["deployment"]) for pk, one in data.items() if "deployment" in one}
    near = Deployment.objects.select_related("team").filter(
        team__slug__in={team for team, _ in named.values()}, slug__in={slug for _, slug in named.values()}
    )
    found = {(one.team.slug, one.slug): one for one in near}
    return {pk: found[place] for pk, place in named.items() if place in found}
