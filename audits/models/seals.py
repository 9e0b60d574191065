"""Seals the rows that a verdict rests on, so that `verify_log` finds a change that no action made.

Each write to a sealed table leaves a `Seal` with the row's digest before and after, and the next event holds a digest
of those seals. A row that was edited in between has a `before` that is not its last `after`, so a later write hides
nothing. Actions do nothing for this: `Sealed` and `SealedQuerySet` do it for each write inside a transaction.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from django.db import models, transaction
from django.db.models.signals import pre_delete

from audits.batching import batched
from audits.core.boundary.digests import digest_of

ALL = "*"
# By model, what its digest covers. Changing an entry that was released would make every stored row read as edited.
SEALED: dict[str, tuple[str, ...]] = {
    "audits.Acceptance": (ALL, "finding__deployment", "finding__key"),
    "audits.AdvisoryPackage": (ALL,),
    "audits.AdvisoryRecord": (ALL,),
    "audits.Attachment": (ALL,),
    "audits.AttachmentContent": (ALL,),
    "audits.BaselineVersion": (ALL,),
    "audits.ClosedFailure": (ALL,),
    "audits.CrosswalkOverride": (ALL,),
    "audits.Deployment": (
        *("team_id", "agent", "tier", "lifecycle", "revision_number", "reviewed_at"),
        *("verdict", "verdict_lapses_at", "lapsed_verdict"),
    ),
    "audits.Evaluation": (ALL,),
    "audits.Evidence": (ALL,),
    "audits.EvidenceBorrower": (ALL,),
    "audits.LayerFile": (ALL,),
    "audits.Organization": ("answers_json", "silence_days"),
    "audits.OwnKind": (ALL,),
    "audits.Posture": ("policy_json",),
    "audits.Review": (ALL,),
    "audits.Ruling": (ALL,),
    "audits.RunnerRelease": ("agent", "version", "system"),
    "audits.SharedAnswers": (ALL,),
    "audits.SharedControl": (ALL,),
    "audits.SharedControlDeployment": (ALL,),
    "audits.SharedControlTeam": (ALL,),
}
# The key, in an event's data, of the digest of its seals.
SEALS = "row_seals"
_BATCH = 500
_paused = ContextVar("sealing paused", default=False)
_Row = TypeVar("_Row", bound=models.Model)


class Seal(models.Model):
    """One write to one row. A digest is empty where the row did not exist."""

    model = models.CharField(max_length=60)
    row_id = models.PositiveBigIntegerField()
    before = models.CharField(max_length=64, blank=True)
    after = models.CharField(max_length=64, blank=True)
    # Null until the next event is logged.
    event_number = models.PositiveBigIntegerField(null=True, db_index=True)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["model", "row_id", "id"], name="seals_of_a_row")]

    def __str__(self) -> str:
        return f"Seal of {self.model} {self.row_id}"


def digest_of_seals(seals: Iterable[Seal]) -> str:
    return digest_of([[one.pk, one.model, one.row_id, one.before, one.after] for one in seals])


def attach_seals(event_number: int) -> dict[str, str]:
    """Gives the waiting seals to this event, and returns what to add to its data. Call it with the log locked."""
    if not (seals := list(Seal.objects.filter(event_number=None))):
        return {}
    for some in batched((one.pk for one in seals), _BATCH):
        Seal.objects.filter(pk__in=some).update(event_number=event_number)
    return {SEALS: digest_of_seals(seals)}


@cache
def _columns(model: type[models.Model]) -> dict[str, Any]:
    """The sealed columns, each with its default."""
    named = SEALED[model._meta.label]
    fields = [one for one in model._meta.concrete_fields if ALL in named or one.attname in named]
    related = dict.fromkeys(name for name in named if "__" in name)
    return {one.attname: one.get_default() for one in fields if one.name != "updated_at"} | related


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes | memoryview) else value


def row_digests(model: type[models.Model], ids: Iterable[int]) -> dict[int, str]:
    """Of those that exist, by id. A column that has its default is left out, so that a migration can add one."""
    digests = {}
    # An attachment may be 25 MiB.
    size = 1 if any(isinstance(one, models.BinaryField) for one in model._meta.fields) else _BATCH
    for some in batched(ids, size):
        columns = _columns(model)
        for pk, *values in model._base_manager.filter(pk__in=some).order_by().values_list("pk", *columns):
            pairs = zip(columns, values, strict=True)
            digests[pk] = digest_of({name: _plain(value) for name, value in pairs if value != columns[name]})
    return digests


def _add_seals(model: type[models.Model], before: dict[int, str], after: dict[int, str]) -> None:
    Seal.objects.bulk_create(
        Seal(model=model._meta.label, row_id=pk, before=before.get(pk, ""), after=after.get(pk, ""))
        for pk in sorted(before | after)
        if before.get(pk) != after.get(pk)
    )


def _is_sealing(model: type[models.Model], fields: Collection[str] | None = None) -> bool:
    """Whether a write to these fields is sealed. An action runs in a transaction. A stray edit in a shell does not."""
    if model._meta.label not in SEALED or _paused.get() or transaction.get_autocommit():
        return False
    return fields is None or any({name, f"{name}_id"} & _columns(model).keys() for name in fields)


def seal_new(model: type[models.Model], ids: Iterable[int]) -> None:
    """For rows that were stored without a seal."""
    if _is_sealing(model):
        _add_seals(model, {}, row_digests(model, ids))


@contextmanager
def _sealing(rows: Collection[models.Model], model: type[models.Model]) -> Iterator[None]:
    """Seals what the block does to these rows. New ones get their ids in the block."""
    before = row_digests(model, [row.pk for row in rows if row.pk is not None])
    yield
    _add_seals(model, before, row_digests(model, [row.pk for row in rows]))


@contextmanager
def sealing_paused() -> Iterator[None]:
    """For rows that are copied with their seals, or that will be sealed afterwards."""
    earlier = _paused.set(True)
    try:
        yield
    finally:
        _paused.reset(earlier)


def _paused_outside_a_transaction() -> AbstractContextManager[None]:
    """For the writes around which Django opens its own transaction, which is not an action's."""
    return sealing_paused() if transaction.get_autocommit() else nullcontext()


class SealedQuerySet(models.QuerySet[_Row]):
    """Seals its writes, if its model is in `SEALED`."""

    def update(self, **values: Any) -> int:
        if not _is_sealing(self.model, values):
            return super().update(**values)
        before = row_digests(self.model, self.order_by().values_list("pk", flat=True))
        count = super().update(**values)
        _add_seals(self.model, before, row_digests(self.model, before))
        return count

    def bulk_create(self, objs: Iterable[_Row], *args: Any, **options: Any) -> list[_Row]:
        if not _is_sealing(self.model):
            return super().bulk_create(objs, *args, **options)
        rows = list(objs)
        may_conflict = args or options.get("ignore_conflicts") or options.get("update_conflicts")
        if may_conflict and any(row.pk is None for row in rows):
            raise TypeError("Sealed rows that may conflict need their ids, or nothing tells which were written.")
        with _sealing(rows, self.model):
            return super().bulk_create(rows, *args, **options)

    def bulk_update(self, *args: Any, **options: Any) -> int:
        with _paused_outside_a_transaction():
            return super().bulk_update(*args, **options)

    def delete(self) -> tuple[int, dict[str, int]]:
        with _paused_outside_a_transaction():
            return super().delete()

    # As in Django's own, so that `objects.delete()` does not exist.
    delete.queryset_only = True  # type: ignore[attr-defined]


class Sealed(models.Model):
    """The first base of each model in `SEALED`. A manager that replaces `objects` must build on `SealedQuerySet`."""

    objects = SealedQuerySet.as_manager()

    class Meta:
        abstract = True
        base_manager_name = "objects"

    def save(self, *args: Any, **options: Any) -> None:
        is_sealing = _is_sealing(type(self), options.get("update_fields"))
        with _sealing([self], type(self)) if is_sealing else nullcontext():
            super().save(*args, **options)

    def delete(self, *args: Any, **options: Any) -> tuple[int, dict[str, int]]:
        with _paused_outside_a_transaction():
            return super().delete(*args, **options)


def _seal_deletion(sender: type[models.Model], instance: models.Model, **_: Any) -> None:
    """A signal, so that the rows that a cascade deletes are sealed too."""
    if _is_sealing(sender):
        _add_seals(sender, row_digests(sender, [instance.pk]), {})


for _label in SEALED:
    pre_delete.connect(_seal_deletion, sender=_label)
