"""Stores many copies of a few deployments, each with all the rows that the real actions gave its original.

Rows keep their order, so the log stays in the order of time. Ids, seals and the hash chain are worked out anew.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from copy import copy as shallow_copy
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

from django.core.management.color import no_style
from django.db import connection, connections
from django.db.models import F, Max, Model

from audits import models
from audits.core.boundary.digests import digest_of
from audits.demo.loading import checked_afterwards, load_rows
from audits.models import Audit, Contribution, Deployment, Event, Evidence, Posture
from audits.models.seals import SEALS, seal_new
from audits.pipeline.actors import EXECMAP, log_event
from audits.pipeline.contributions import TotalsScope
from audits.pipeline.locks import lock_log
from audits.pipeline.totals import Difference
from audits.queries.log import current_head
from governance.accounts.models import Team, User

# Each table with the way to its deployment, and after the tables that it refers to.
_TABLES: dict[type[Model], str] = {
    Deployment: "pk",
    models.Revision: "deployment",
    models.RevisionFile: "revision__deployment",
    models.Software: "deployment",
    Evidence: "deployment",
    models.EvidenceBorrower: "deployment",
    models.Ruling: "deployment",
    Posture: "deployment",
    models.PostureCell: "deployment",
    models.Finding: "deployment",
    models.Acceptance: "finding__deployment",
    Contribution: "deployment",
    Audit: "deployment",
    models.Review: "deployment",
    Event: "deployment",
}
_ADAPTED = {Deployment, Contribution, models.Finding, Posture, Audit, Event}
_NAMED_IN_EVENTS = {"audit": Audit, "evidence": Evidence, "ruling": models.Ruling, "acceptance": models.Acceptance}
_EVIDENCE_IN_AN_ASSESSMENT = re.compile(r'"evidence":(\d+)')

Rows = dict[type[Model], list[Any]]


@dataclass(frozen=True)
class Copy:
    """All in which a copy differs from its original. None of it bears on an assessment."""

    team: Team
    # Takes the place of the original's owner, everywhere.
    owner: User
    slug: str
    name: str
    environment: str


def rows_of(ids: Sequence[int]) -> Rows:
    """Read them before the originals are rolled back."""
    return {
        model: list(model._base_manager.filter(**{f"{way}__in": ids}).annotate(original=F(way)).order_by("pk"))
        for model, way in _TABLES.items()
    }


def store_copies(rows: Rows, copies: Mapping[int, Sequence[Copy]]) -> None:
    """`copies` goes by the id of each original."""
    lock_log()
    copier = _Copier(rows, copies)
    with checked_afterwards(_TABLES) if not Deployment.objects.exists() else nullcontext():
        for model in _TABLES:
            load_rows(model, copier.values(model))
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(_TABLES)):
            cursor.execute(statement)
    for model in _TABLES:
        seal_new(model, model._base_manager.filter(pk__gt=copier.last_ids[model]).values_list("pk", flat=True))
    log_event(EXECMAP, "rows.sealed", "Sealed the rows of the made-up deployments")
    _add_to_totals(rows, copies)


class _Copier:
    def __init__(self, rows: Rows, copies: Mapping[int, Sequence[Copy]]) -> None:
        self._copies, self._originals = copies, {row.pk: row for row in rows[Deployment]}
        self._runs = {model: [list(run) for _, run in groupby(rows[model], lambda row: row.original)] for model in rows}
        # The id of a row's first copy, and the step to the next.
        self._ids: dict[tuple[type[Model], int], tuple[int, int]] = {}
        self.last_ids = {model: model._base_manager.aggregate(last=Max("pk"))["last"] or 0 for model in rows}
        for model, runs in self._runs.items():
            first = self.last_ids[model] + 1
            for run in runs:
                self._ids |= {(model, row.pk): (first + place, len(run)) for place, row in enumerate(run)}
                first += len(run) * len(copies[run[0].original])
        head = current_head()
        self._last_hash, self._event_ids = head.hash, {row.number: row.pk for row in rows[Event]}
        self._number_less_id = head.number + 1 - self._id(Event, rows[Event][0].pk, 0)
        self._seals: dict[int, str] = {}

    def _id(self, model: type[Model], pk: int, index: int) -> int:
        """A row that is not copied, such as shared evidence, keeps its id."""
        first, step = self._ids.get((model, pk), (pk, 0))
        return first + step * index

    def values(self, model: type[Model]) -> Iterator[list[Any]]:
        columns: list[Any] = list(model._meta.concrete_fields)
        database = connections["default"]
        places = {column.attname: place for place, column in enumerate(columns)}
        for run in self._runs[model]:
            prepared = [[one.get_db_prep_save(getattr(row, one.attname), database) for one in columns] for row in run]
            keys = [self._keys(row, columns) for row in run]
            for index, copy in enumerate(self._copies[run[0].original]):
                owner_id = copy.owner.pk
                for row, original, its_keys in zip(run, prepared, keys, strict=True):
                    changes = {name: first + step * index if first else owner_id for name, first, step in its_keys}
                    if model in _ADAPTED:
                        self._adapt(row, changes, index, copy)
                    if model is Event:
                        changes["data"] = columns[places["data"]].get_db_prep_save(changes["data"], database)
                    values = original.copy()
                    for name, value in changes.items():
                        values[places[name]] = value
                    yield values

    def _keys(self, row: Any, columns: list[Any]) -> list[tuple[str, int, int]]:
        """Each id in the row: its column, its value in the first copy and its step. 0 stands for the copy's owner."""
        keys, owner = [], (User, self._originals[row.original].owner_id)
        for column in columns:
            if (column.primary_key or column.is_relation) and (pk := getattr(row, column.attname)) is not None:
                named = (column.related_model or type(row), pk)
                keys.append((column.attname, *((0, 0) if named == owner else self._ids.get(named, (pk, 0)))))
        return keys

    def _adapt(self, row: Model, changes: dict[str, Any], index: int, copy: Copy) -> None:
        if isinstance(row, Deployment | Contribution):
            changes |= {"team_id": copy.team.pk, "environment": copy.environment}
        if isinstance(row, models.Finding):
            changes["team_id"] = copy.team.pk
        if isinstance(row, Deployment):
            changes |= {"slug": copy.slug, "name": copy.name}
            changes["search_text"] = _changed(row, changes).text_to_search()
        if isinstance(row, Posture | Audit) and _names_evidence(row.assessment_json):
            changes["assessment_json"] = _EVIDENCE_IN_AN_ASSESSMENT.sub(
                lambda found: f'"evidence":{self._id(Evidence, int(found[1]), index)}', row.assessment_json
            )
        if isinstance(row, Audit):
            if row.cause.startswith("event:"):
                event_id = self._id(Event, self._event_ids[int(row.cause.removeprefix("event:"))], index)
                changes["cause"] = f"event:{event_id + self._number_less_id}"
            self._seals[changes["id"]] = digest_of(_changed(row, changes).sealed_content())
        if isinstance(row, Event):
            self._adapt_event(row, changes, index, copy)

    def _adapt_event(self, row: Event, changes: dict[str, Any], index: int, copy: Copy) -> None:
        ids = {
            name: self._id(model, row.data[name], index) for name, model in _NAMED_IN_EVENTS.items() if name in row.data
        }
        changes |= {
            "data": {name: value for name, value in row.data.items() if name != SEALS} | ids,
            "number": changes["id"] + self._number_less_id,
            "previous_hash": self._last_hash,
        }
        if changes.get("user_id") == copy.owner.pk:
            changes["actor"] = copy.owner.username
        if row.action == "deployment.registered":
            changes["summary"] = f"Registered {copy.name}"
        if row.action == "audit.taken":
            changes["summary"], changes["data"]["seal"] = f"Took audit {ids['audit']}", self._seals.pop(ids["audit"])
        self._last_hash = changes["hash"] = _changed(row, changes).true_hash()


@lru_cache(maxsize=16)
def _names_evidence(assessment_json: str) -> bool:
    return bool(_EVIDENCE_IN_AN_ASSESSMENT.search(assessment_json))


def _changed(row: Model, changes: dict[str, Any]) -> Any:
    twin = shallow_copy(row)
    vars(twin).update(changes)
    return twin


def _add_to_totals(rows: Rows, copies: Mapping[int, Sequence[Copy]]) -> None:
    scopes = {
        one.pk: Counter(
            TotalsScope.of(one)._replace(team_id=copy.team.pk, environment=copy.environment) for copy in copies[one.pk]
        )
        for one in rows[Deployment]
    }
    difference = Difference()
    for contribution in (row for row in rows[Contribution] if row.starts_at is None):
        for scope, times in scopes[contribution.original].items():
            difference.count(scope, contribution, times)
    for audit in rows[Audit]:
        for scope, times in scopes[audit.original].items():
            difference.count_audit(scope, audit, times)
    difference.save()
