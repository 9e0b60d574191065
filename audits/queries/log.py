"""Checks the log's hash chain, and the sealed rows against it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import connection
from django.utils.text import capfirst

from audits.core.boundary.digests import digest_of
from audits.models import Audit, Event, Revision
from audits.models.seals import SEALED, SEALS, Seal, digest_of_seals, row_digests

# An upgrade from release 0.1.0 cleans sealed rows. Each such event holds their seals before and after.
CLEANED, CLEANING_FINISHED = "deployment.cleaned", "cleaning.finished"


@dataclass(frozen=True)
class Head:
    """The end of the chain at some moment. Kept elsewhere, it shows a cut tail or a chain that was rewritten."""

    number: int
    hash: str

    def __str__(self) -> str:
        return f"{self.number}:{self.hash}"


def current_head() -> Head:
    return Head(*(Event.objects.values_list("number", "hash").first() or (0, "")))


def damage(heads: list[Head]) -> Iterator[str]:
    """A sentence for each event or sealed row that was changed. `heads` are those that were exported earlier."""
    last, expected = Head(0, ""), defaultdict(set)
    for head in heads:
        expected[head.number].add(head.hash)
    reseals = _reseals()
    for event in Event.objects.order_by("number").iterator():
        if event.number != last.number + 1:
            missing = range(last.number + 1, event.number)
            yield (
                f"Event {missing[0]} is missing."
                if len(missing) == 1
                else f"Events {last.number + 1} to {event.number - 1} are missing."
            )
        elif event.previous_hash != last.hash:
            yield f"Event {last.number} was replaced: event {event.number} follows another."
        if not (is_intact := event.hash == event.true_hash()):
            yield f"Event {event.number} was edited."
        elif expected.get(event.number, set()) - {event.hash}:
            yield f"Event {event.number} is not the exported head: the log was rewritten at or before it."
        if is_intact:
            yield from _unsealed(event, reseals)
        last = Head(event.number, event.hash)
    if (furthest := max(expected, default=0)) > last.number:
        yield f"The log ends at event {last.number}, but the exported head is event {furthest}: its tail was cut."
    yield from _row_damage()


def _reseals() -> dict[tuple[int | None, str, str], list[str]]:
    """By deployment, kind of row and key: the seal before and after the cleaning.

    Only the upgrade's own events count, or anybody could hide an edit by adding one to the end of the log.
    They end with `CLEANING_FINISHED`, and begin before any audit is sealed as `final`, which 0.1.0 never did.
    """
    events = Event.objects.order_by("number")
    if (
        not (first := events.filter(action=CLEANED).first())
        or events.filter(number__lt=first.number, data__final=True).exists()
    ):
        return {}
    end = events.filter(action=CLEANING_FINISHED).first()
    reseals: dict[tuple[int | None, str, str], list[str]] = {}
    for event in events.filter(action=CLEANED, **({"number__lt": end.number} if end else {})).iterator():
        for kind in ("audits", "revisions") if event.hash == event.true_hash() else ():
            for key, seals in event.data.get(kind, {}).items():
                reseals.setdefault((event.deployment_id, kind, key), seals)
    return reseals


def _unsealed(event: Event, reseals: dict[tuple[int | None, str, str], list[str]]) -> Iterator[str]:
    """An event about an audit or a revision holds a digest of it."""
    row: Audit | Revision | None
    if event.action == "audit.taken":
        kind, key = "audits", event.data.get("audit")
        name, row = f"Audit {key}", Audit.objects.filter(pk=key).first()
    elif event.action == "revision.added":
        kind, key = "revisions", event.data.get("number")
        name = f"Revision {key} of deployment {event.deployment_id}"
        row = Revision.objects.filter(deployment=event.deployment_id, number=key).first()
    else:
        return
    seal = event.data.get("seal")
    before, after = reseals.get((event.deployment_id, kind, str(key)), (seal, seal))
    # A row that was edited before it was cleaned has another `before`.
    if row is None or (before, after) != (seal, digest_of(row.sealed_content())):
        yield f"{name}, which event {event.number} records, {'was edited' if row else 'is missing'}."


def sealing_has_begun() -> bool:
    return Event.objects.filter(data__has_key=SEALS).exists()


def can_check_rows() -> bool:
    """False for a database of release 0.1.0 that has not been upgraded."""
    return Seal._meta.db_table in connection.introspection.table_names()


def _row_damage() -> Iterator[str]:
    """A line for each seal or row that was changed without an action."""
    if not can_check_rows():
        if sealing_has_begun():
            yield "The table of seals is missing."
        return
    yield from _damaged_seals()
    for label in SEALED:
        yield from _damaged_rows(apps.get_model(label))


def _damaged_seals() -> Iterator[str]:
    claimed = set(filter(None, Seal.objects.order_by().values_list("event_number", flat=True).distinct()))
    events = Event.objects.filter(data__has_key=SEALS).order_by("number")
    for number, data in events.values_list("number", "data").iterator():
        claimed.discard(number)
        if not isinstance(data, dict) or data[SEALS] != digest_of_seals(Seal.objects.filter(event_number=number)):
            yield f"The seals of event {number} were changed."
    for number in sorted(claimed):
        # An event that is missing or was edited is reported as such.
        if (event := Event.objects.filter(number=number).first()) and event.hash == event.true_hash():
            yield f"Some seals name event {number}, which does not record them."


def _damaged_rows(model: Any) -> Iterator[str]:
    seals, name = Seal.objects.filter(model=model._meta.label), capfirst(model._meta.verbose_name)
    sealed: dict[int, str] = {}
    for seal in seals.iterator():
        if seal.before != (last := sealed.get(seal.row_id, "")):
            when = f"event {seal.event_number}" if seal.event_number else "its latest change"
            yield f"{name} {seal.row_id} {_what_happened(last, seal.before)} before {when}."
        sealed[seal.row_id] = seal.after
    found = row_digests(model, model._base_manager.values_list("pk", flat=True))
    for pk in sorted(sealed | found):
        last, now = sealed.get(pk, ""), found.get(pk, "")
        if last != now and _still_differs(model, pk):
            yield f"{name} {pk} {_what_happened(last, now)}."


def _still_differs(model: Any, pk: int) -> bool:
    """An action may have committed between the two readings. It would have left a seal."""
    seals = Seal.objects.filter(model=model._meta.label, row_id=pk)
    last, now = seals.last(), row_digests(model, [pk]).get(pk, "")
    return last == seals.last() and now != (last.after if last else "")


def _what_happened(sealed: str, found: str) -> str:
    return "was edited" if sealed and found else "was deleted" if sealed else "was inserted without a seal"
