"""Queries whose SQL is built once. Django takes longer to build a short query than the database takes to answer it.

No result is kept: every call asks the database.
"""

import re
from collections.abc import Callable
from copy import copy
from functools import lru_cache, wraps
from types import SimpleNamespace
from typing import Any, NamedTuple, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BigIntegerField, Expression, QuerySet, Value
from psycopg.sql import SQL, Literal

from governance.statements import placeholder, run

_Arguments = ParamSpec("_Arguments")
_Row = TypeVar("_Row")
_SHAPES_KEPT = 128
_A_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class _Shape(NamedTuple):
    """All of a value that the SQL depends on."""

    kind: type
    # None unless it is a list.
    length: int | None


class _Slot(NamedTuple):
    name: str
    place: int | None
    field: Any


class _Blank(Expression):
    """Stands for a value, or a list of them, while the query is built."""

    def __init__(self, name: str, length: int | None, sample: object) -> None:
        super().__init__(BigIntegerField() if type(sample) is int else Value(sample).output_field)
        places = [None] if length is None else range(length)
        self.slots = [_Slot(name, place, self.output_field) for place in places]

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return ", ".join(["%s"] * len(self.slots)), list(self.slots)

    def get_group_by_cols(self) -> list[Any]:
        return []


class _Statement:
    def __init__(self, queryset: Any) -> None:
        self._queryset, self._compiler = queryset, queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            self._sql, self._parameters = self._compiler.as_sql()
        except EmptyResultSet:
            self._sql, self._parameters = "", ()
        if any(_A_DAY.match(str(one)) for one in self._parameters):
            raise TypeError("A prepared query must take the time as a value, or its clock would stop.")
        if self._compiler.connection.vendor == "postgresql":
            self._write_in_constants()
        converters = self._compiler.get_converters([one[0] for one in self._compiler.select or ()])
        self._compiler.get_converters = lambda _: converters

    def _write_in_constants(self) -> None:
        """A plan that is kept can then use the partial indexes."""
        slots = list(dict.fromkeys(one for one in self._parameters if isinstance(one, _Slot)))
        marks = {slot: SQL(placeholder(number)) for number, slot in enumerate(slots, 1)}
        parts = (marks[one] if isinstance(one, _Slot) else Literal(one) for one in self._parameters)
        self._compiler.connection.ensure_connection()
        self._sql %= tuple(part.as_string(self._compiler.connection.connection) for part in parts)
        self._parameters = slots

    def rows(self, values: dict[str, Any]) -> list[Any]:
        if not self._sql:
            return []
        connection = connections[DEFAULT_DB_ALIAS]
        parameters = [
            one.field.get_db_prep_value(
                values[one.name] if one.place is None else values[one.name][one.place], connection
            )
            if isinstance(one, _Slot)
            else one
            for one in self._parameters
        ]
        if not (found := run(self._sql, parameters)):
            return []
        # Django makes objects of the rows. Threads share the statement, and each has its own connection.
        compiler, query = copy(self._compiler), copy(self._queryset.query)
        if compiler.has_extra_select:
            found = [row[: compiler.col_count] for row in found]
        compiler.connection, compiler.execute_sql = connection, lambda *_, **__: [found]
        query.get_compiler = lambda *_, **__: compiler
        stand_in = SimpleNamespace(db=DEFAULT_DB_ALIAS, query=query, _known_related_objects={})
        return list(self._queryset._iterable_class(stand_in))


def _shape(value: object) -> object:
    if isinstance(value, list):
        return _Shape(type(value[0]), len(value)) if value else ()
    return value if value is None or value == "" else _Shape(type(value), None)


def prepared(build: Callable[_Arguments, QuerySet[Any, _Row]]) -> Callable[_Arguments, list[_Row]]:
    """Makes a function that builds a queryset give its rows.

    Positional arguments choose the query, and must be hashable. Keyword arguments are its values: numbers, texts,
    moments, or lists of them for `__in`. `build` may only pass a value to a lookup, or ask whether it is None or empty.
    """

    @lru_cache(maxsize=_SHAPES_KEPT)
    def statement_for(*_: object) -> list[_Statement]:
        return []

    @wraps(build)
    def rows(*choices: _Arguments.args, **values: _Arguments.kwargs) -> list[_Row]:
        shapes = {name: _shape(value) for name, value in values.items()}
        if not (kept := statement_for(choices, *shapes.items())):
            blanks: Any = {name: _blank(name, value, shapes[name]) for name, value in values.items()}
            kept.append(_Statement(build(*choices, **blanks)))
        return kept[0].rows(values)

    return rows


def _blank(name: str, value: Any, shape: object) -> object:
    if not isinstance(shape, _Shape):
        return value
    return _Blank(name, shape.length, value if shape.length is None else value[0])
