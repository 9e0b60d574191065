"""Runs SQL that is already written. PostgreSQL parses and plans a statement that recurs once for each connection."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from psycopg.types.numeric import Int8

_held: ContextVar[list[tuple[str, list[Any]]] | None] = ContextVar("held statements", default=None)


def placeholder(number: int) -> str:
    """For the value at this place, counted from 1."""
    return f"${number}" if connections[DEFAULT_DB_ALIAS].vendor == "postgresql" else "%s"


def run(sql: str, values: Iterable[Any] = (), *, returns_rows: bool = True) -> list[Any]:
    """Where no rows are wanted, say so, and `in_fewer_trips` can hold the statement back."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "postgresql":
        with database.cursor() as cursor:
            cursor.execute(sql, list(values))
            return list(cursor.fetchall())
    if not returns_rows and (held := _held.get()) is not None:
        held.append((sql, list(values)))
        return []
    return _run_on_postgresql(database, sql, values, returns_rows=returns_rows)


def _run_on_postgresql(database: Any, sql: str, values: Iterable[Any], *, returns_rows: bool) -> list[Any]:
    database.close_if_health_check_failed()
    database.ensure_connection()
    # Django's own cursor quotes each value into the statement, so that no two statements are the same.
    raw: Any = psycopg.RawCursor(database.connection)
    logged = database.make_debug_cursor(raw).debug_sql(sql) if database.queries_logged else nullcontext()
    with database.wrap_database_errors, raw, logged:
        # The driver would choose a type by each number's size, and prepare a statement for each mix of them.
        database.make_cursor(raw).execute(sql, [Int8(one) if type(one) is int else one for one in values])
        return raw.fetchall() if returns_rows else []


@contextmanager
def in_fewer_trips() -> Iterator[None]:
    """Inside a transaction, and not around COPY: statements that return no rows travel with the next query.

    They run in order, so only their errors come later. One pipeline for the whole block would be quicker still, but
    PostgreSQL does not count a pause in a pipeline as idle, and would let a process that hangs keep its locks.
    """
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "postgresql" or _held.get() is not None:
        yield
        return
    held: list[tuple[str, list[Any]]] = []

    def after_those_held(execute: Any, *query: Any) -> Any:
        if not held:
            return execute(*query)
        first, held[:] = held.copy(), []
        with database.wrap_database_errors, database.connection.pipeline():
            for sql, values in first:
                _run_on_postgresql(database, sql, values, returns_rows=False)
            return execute(*query)

    earlier = _held.set(held)
    try:
        with database.execute_wrapper(after_those_held):
            yield
            if held:
                _run_on_postgresql(database, *held.pop(), returns_rows=False)
    finally:
        _held.reset(earlier)
