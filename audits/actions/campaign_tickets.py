"""A worker's turn on one campaign ticket: previews it, sends what was confirmed, or asks the forge how it stands.

Each step can be repeated, so a worker that is killed costs only the time until its claim runs out.
"""

import logging
from datetime import timedelta
from typing import Any, cast

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F
from django.utils import timezone

from audits.actions.source_work import CLAIM, MOST_ATTEMPTS, describe_bug, slow_down
from audits.core.boundary.base import storable
from audits.core.boundary.digests import digest_of
from audits.core.fixes.edits import Edit
from audits.fixing import apply_to_bytes
from audits.models import CampaignTicket, Repository
from audits.pipeline.actors import EXECMAP, log_event
from audits.queries.campaigns import CampaignCause
from audits.queries.sources import connection_of
from audits.queries.ticket_previews import preview, preview_inputs
from audits.reading import InputError
from audits.reading.deployments import deployments_in, read_repository
from audits.sources import tickets, trees
from audits.sources.types import Connection, RemoteRepository, SourceError, Ticket, TicketKind

logger = logging.getLogger(__name__)

_ASK_EVERY = timedelta(hours=1)
_WHILE_PAUSED = timedelta(minutes=5)
_TAKEN_OVER = "Somebody has pushed to its branch, so execmap leaves it as it is."


def work_on_next_ticket() -> bool:
    """Returns whether one was waiting."""
    now = timezone.now()
    due = CampaignTicket.objects.filter(due_at__lte=now, claimed_until__lte=now, campaign__ended_at=None)
    if not (pk := due.order_by("due_at").values_list("pk", flat=True).first()):
        return False
    row = CampaignTicket.objects.filter(pk=pk)
    if not row.filter(claimed_until__lte=now).update(claimed_until=now + CLAIM, attempts=F("attempts") + 1):
        return True
    if ticket := row.select_related("campaign", "repository__source").first():
        wait = _take_turn(ticket)
        # Unless somebody has queued it again meanwhile.
        row.filter(due_at=ticket.due_at).update(due_at=None if wait is None else timezone.now() + wait)
        row.filter(claimed_until=now + CLAIM).update(claimed_until=timezone.now())
    return True


def _take_turn(ticket: CampaignTicket) -> timedelta | None:
    """Returns how long it waits for its next turn."""
    try:
        if ticket.attempts > MOST_ATTEMPTS:
            raise SourceError(f"It was cut off {MOST_ATTEMPTS} times by a stopped worker.")
        _update_preview(ticket)
        wait = _contact_forge(ticket) if ticket.is_to_send or ticket.state == "open" else None
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        if isinstance(error, SourceError) and error.retry_after:
            slow_down(ticket.repository.source, error.retry_after)
            _store(ticket, attempts=ticket.attempts - 1)
            return error.retry_after
        if not (is_expected := isinstance(error, SourceError | InputError)):
            logger.exception("Campaign ticket %s failed.", ticket.pk)
        _store(ticket, error=storable(str(error)) if is_expected else describe_bug(error))
        if ticket.attempts < MOST_ATTEMPTS:
            return timedelta(minutes=2**ticket.attempts)
        _store(ticket, attempts=0)
        # Sending is tried again only when a person says so.
        return None if ticket.is_to_send and ticket.previewed_from else _ASK_EVERY
    _store(ticket, attempts=0)
    return wait


def _store(ticket: CampaignTicket, **values: Any) -> None:
    CampaignTicket.objects.filter(pk=ticket.pk).update(**values)
    vars(ticket).update(values)


def _update_preview(ticket: CampaignTicket) -> None:
    cause = CampaignCause(ticket.campaign)
    inputs = preview_inputs(cause, Repository.objects.filter(pk=ticket.repository_id))[ticket.repository_id]
    if inputs == ticket.previewed_from:
        return
    values = preview(cause, ticket)
    if values["digest"] != ticket.digest:
        # A confirmation is spent once its preview changes, even if the same one comes back later.
        values |= {"confirmed_digest": "", "sent_digest": "", "error": ""}
    _store(ticket, previewed_from=inputs, **values)


def _contact_forge(ticket: CampaignTicket) -> timedelta | None:
    source = ticket.repository.source
    connection = connection_of(source, write=True)
    if source.is_slowed:
        return source.slowed_until - timezone.now()
    if not source.is_active:
        _store(ticket, error="Its source is paused.")
        return _WHILE_PAUSED
    remote = RemoteRepository(**ticket.repository.listing)
    if ticket.number and ticket.state == "open":
        _record(ticket, tickets.read_ticket(connection, remote, cast(TicketKind, ticket.sent_kind), ticket.number))
        if ticket.state != "open":
            # The preview was of an update. Another pull request or issue needs its own confirmation.
            _store(ticket, previewed_from="", confirmed_digest=ticket.sent_digest)
            return timedelta()
    if ticket.is_to_send:
        # The last listing may be an hour old.
        if tickets.is_public(connection, remote) and not ticket.is_public:
            listing = ticket.repository.listing | {"is_public": True}
            Repository.objects.filter(pk=ticket.repository_id).update(listing=listing)
            return timedelta()
        _send(ticket, connection, remote)
    return _ASK_EVERY if ticket.state == "open" else None


def _send(ticket: CampaignTicket, connection: Connection, remote: RemoteRepository) -> None:
    if ticket.number and ticket.state != "open":
        _store(ticket, round=ticket.round + 1, number=None, url="", state="")
    key = f"{ticket.campaign.marker}-{ticket.round}"
    given: dict[str, Any] = {"key": key, "title": ticket.title, "body": ticket.body, "number": ticket.number}
    if ticket.kind == CampaignTicket.Kind.ISSUE:
        sent = tickets.open_issue(connection, remote, **given)
    else:
        commit, files = edited_files(ticket, connection, remote)
        sent = tickets.open_pull_request(connection, remote, commit=commit, files=files, **given)
    with transaction.atomic():
        verb = "Updated" if ticket.number else "Opened"
        _store(ticket, sent_kind=ticket.kind, number=sent.number, url=sent.url, state=sent.state)
        _store(ticket, sent_digest=ticket.digest, error=_TAKEN_OVER if sent.is_taken_over else "")
        if not sent.is_taken_over:
            _log(ticket, "campaign.sent", f"{verb} {str(ticket).lower()}")


def edited_files(
    ticket: CampaignTicket, connection: Connection, remote: RemoteRepository
) -> tuple[str, dict[str, bytes]]:
    """The current commit, and its real files with the previewed edits. Refuses files that are not as previewed."""
    snapshot = trees.fetch_snapshot(connection, remote.clone_url)
    found = deployments_in(read_repository(snapshot.files), remote.name)
    kept = {(file.path, digest_of(file.text)) for one in found for file in one.files}
    real = trees.fetch_files(connection, remote.clone_url, snapshot.head.commit, [one["path"] for one in ticket.files])
    edited = dict(real)
    for file in ticket.files:
        path, digest = file["path"], file["kept_digest"]
        if not ((path, digest) in kept if path in real else digest == digest_of(None)):
            raise SourceError(f"{path} on the default branch is not as it was previewed. A sync brings a new preview.")
        edits = [Edit(path, tuple(keys), *rest) for keys, *rest in file["edits"]]
        edited[path] = apply_to_bytes(edited.get(path, b""), edits)
    return snapshot.head.commit, edited


@transaction.atomic
def _record(ticket: CampaignTicket, found: Ticket) -> None:
    _store(ticket, state=found.state, url=found.url, error=_TAKEN_OVER if ticket.error == _TAKEN_OVER else "")
    if found.state != "open":
        _log(ticket, f"campaign.{found.state}", f"{ticket} was {found.state}")


def _log(ticket: CampaignTicket, action: str, what: str) -> None:
    summary = f"{what} in {ticket.repository}, for the campaign “{ticket.campaign}”"
    log_event(EXECMAP, action, summary, campaign=ticket.campaign_id, url=ticket.url, digest=ticket.sent_digest)
