"""Drafts, confirms, changes and ends campaigns, and keeps their items in step with the audits."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, OuterRef, Q, Subquery
from django.utils import timezone

from audits.core.advisories.search_terms import TermsError
from audits.core.assessment.wording import listing
from audits.core.boundary.base import storable
from audits.core.redaction import redact
from audits.models import Audit, Campaign, CampaignItem, CampaignTicket, Finding, Repository
from audits.pipeline.actors import EXECMAP, log_event, log_events, new_event, require_reviewer
from audits.pipeline.versions import require_unchanged
from audits.queries.campaigns import CampaignCause, Status
from audits.queries.ticket_previews import preview_inputs
from governance.accounts.models import User
from governance.task_dispatch import wake

_REFRESH_EVERY = timedelta(minutes=1)
# A refresh reads every item, so a campaign waits that long again for each so many.
_ITEMS_A_MINUTE = 1_000
_FAULTY = (Status.OPEN, Status.ACCEPTED)


@transaction.atomic
def draft_campaign(*, by: User, **fields: Any) -> Campaign:
    """`fields` are those of the model. Nothing is sent and nobody is reminded until `confirm_campaign`."""
    require_reviewer(by, "run a campaign")
    campaign = Campaign(created_by=by)
    _fill(campaign, fields)
    if sum(map(bool, (campaign.rule, campaign.key, campaign.search))) != 1:
        raise ValidationError("A campaign is about one rule, one key or one search.")
    if campaign.key and (example := Finding.objects.filter(key=campaign.key).first()):
        campaign.rule, campaign.subject = example.rule, example.subject
    try:
        if not CampaignCause(campaign).affected().exists():
            raise ValidationError("No deployment has this fault, so there is nobody to ask.")
    except TermsError as error:
        raise ValidationError({"search": str(error)}) from None
    campaign.save()
    _refresh(campaign)
    log_event(by, "campaign.drafted", f"Drafted the campaign “{campaign}”", campaign=campaign.pk)
    return campaign


@transaction.atomic
def change_campaign(*, campaign: Campaign, seen: int | None = None, by: User, **fields: Any) -> None:
    """Takes `name`, `note`, `deadline` and `sends`. What was sent is updated only after another confirmation."""
    _lock(campaign, by)
    require_unchanged(seen, Q(action="campaign.changed", data__campaign=campaign.pk))
    before = {name: getattr(campaign, name) for name in fields}
    _fill(campaign, {name: value for name, value in fields.items() if value != before[name]})
    if changes := {
        name: [str(old), str(new)] for name, old in before.items() if (new := getattr(campaign, name)) != old
    }:
        campaign.save()
        summary = f"Changed the {listing(list(changes))} of the campaign “{campaign}”"
        _refresh(campaign)
        log_event(by, "campaign.changed", summary, campaign=campaign.pk, changes=changes)


@transaction.atomic
def confirm_campaign(
    *, campaign: Campaign, digests: Collection[str] = (), public: Collection[str] = (), by: User
) -> int:
    """Starts it, queues the previews with these digests, and returns how many those are.

    `public` must name each of their repositories that is public.
    """
    _lock(campaign, by)
    current = campaign.tickets.exclude(digest="").exclude(previewed_from="").select_related("repository")
    tickets = list(current.filter(digest__in=digests))
    if len(tickets) != len(set(digests)):
        raise ValidationError("Nothing was sent, because a preview has changed since you read it. Read it again.")
    if unnamed := [one.repository.name for one in tickets if one.is_public and one.repository.name not in public]:
        raise ValidationError(
            f"Nothing was sent. Anyone could read about the weakness in {listing(unnamed)}. "
            "Confirm of each that it is public, or leave it out."
        )
    tickets = [one for one in tickets if one.status in ("to_confirm", "failed")]
    events = []
    if not campaign.started_at:
        campaign.started_at = timezone.now()
        campaign.save(update_fields=["started_at"])
        campaign.items.update(changed_at=campaign.started_at)
        events.append(new_event(by, "campaign.started", f"Started the campaign “{campaign}”", campaign=campaign.pk))
    for one in tickets:
        queued = CampaignTicket.objects.filter(pk=one.pk)
        queued.update(confirmed_digest=one.digest, due_at=timezone.now(), attempts=0, error="")
        where = f"the public repository {one.repository}" if one.is_public else one.repository
        summary = f"Confirmed the {one.get_kind_display().lower()} of “{campaign}” for {where}"
        data = {"campaign": campaign.pk, "digest": one.digest, "public": one.is_public}
        events.append(new_event(by, "campaign.confirmed", summary, deployment=None, **data))
    log_events(events)
    wake("run_campaigns")
    return len(tickets)


@transaction.atomic
def end_campaign(*, campaign: Campaign, by: User) -> None:
    """Stops its sending and its reminders. Its items and what was sent stay as they are. A draft is removed."""
    _lock(campaign, by)
    verb, pk = "Ended" if campaign.started_at else "Discarded", campaign.pk
    if campaign.started_at:
        _log_statuses(CampaignCause(campaign))
        campaign.ended_at = timezone.now()
        campaign.save(update_fields=["ended_at"])
        campaign.tickets.update(due_at=None, digest="", remark="")
    else:
        campaign.delete()
    log_event(by, "campaign.ended", f"{verb} the campaign “{campaign}”", campaign=pk)


def refresh_due_campaign() -> bool:
    """Returns whether one was due."""
    due = Campaign.objects.filter(ended_at=None, refresh_at__lte=timezone.now())
    if not (campaign := due.order_by("refresh_at").first()):
        return False
    wait = _REFRESH_EVERY * (1 + campaign.items.count() // _ITEMS_A_MINUTE)
    if due.filter(pk=campaign.pk).update(refresh_at=timezone.now() + wait):
        with transaction.atomic():
            if locked := Campaign.objects.select_for_update().filter(pk=campaign.pk, ended_at=None).first():
                _refresh(locked)
    return True


def _lock(campaign: Campaign, by: User) -> None:
    require_reviewer(by, "run a campaign")
    if not Campaign.objects.select_for_update().filter(pk=campaign.pk, ended_at=None).first():
        raise ValidationError("The campaign has ended.")
    campaign.refresh_from_db()


def _fill(campaign: Campaign, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        text = storable(value.replace("\r\n", "\n")).strip() if isinstance(value, str) else value
        setattr(campaign, name, redact(text) if name in ("name", "note") else text)
    if isinstance(deadline := fields.get("deadline"), datetime) and deadline <= timezone.now():
        raise ValidationError({"deadline": "Choose a day that has not passed."})
    campaign.full_clean()


def _refresh(campaign: Campaign) -> None:
    """Adds the deployments that have come to have the fault, queues outdated previews, and logs what has changed."""
    cause, now = CampaignCause(campaign), timezone.now()
    joining = list(cause.affected().exclude(pk__in=campaign.items.values("deployment")).values_list("pk", flat=True))
    CampaignItem.objects.bulk_create(CampaignItem(campaign=campaign, deployment_id=pk) for pk in joining)

    lacking = cause.to_send().exclude(deployment__repository__in=campaign.tickets.values("repository"))
    CampaignTicket.objects.bulk_create(
        CampaignTicket(campaign=campaign, repository_id=pk)
        for pk in sorted(set(lacking.values_list("deployment__repository", flat=True)))
    )
    inputs = preview_inputs(cause, Repository.objects.filter(pk__in=campaign.tickets.values("repository")))
    previewed = campaign.tickets.exclude(previewed_from="").values_list("pk", "repository", "previewed_from")
    outdated = [pk for pk, repository, digest in previewed if inputs.get(repository) != digest]
    campaign.tickets.filter(pk__in=outdated).update(previewed_from="", due_at=now, attempts=0)
    if campaign.tickets.filter(due_at__lte=timezone.now()).exists():
        wake("run_campaigns")
    _log_statuses(cause)


def _log_statuses(cause: CampaignCause) -> None:
    campaign, now = cause.campaign, timezone.now()
    latest = Subquery(Audit.objects.filter(deployment=OuterRef("deployment")).order_by("-pk").values("pk")[:1])
    faulty = cause.items().filter(Q(faulty_audit=None) | Q(faulty_audit__lt=latest), status__in=_FAULTY)
    campaign.items.filter(pk__in=faulty.values("pk")).update(faulty_audit=latest)
    events = []
    for item in cause.items().exclude(logged_status=F("status")).select_related("deployment"):
        campaign.items.filter(pk=item.pk).update(logged_status=item.status, changed_at=now)
        summary = f"{'Open again' if item.status == 'open' else Status(item.status).label} in the campaign “{campaign}”"
        data = {"campaign": campaign.pk, "status": str(item.status)}
        events.append(new_event(EXECMAP, "campaign.item", summary, deployment=item.deployment, **data))
    if events and campaign.started_at:
        log_events(events)
