"""Runs SQL that is already written. PostgreSQL parses and plans a statement that recurs once for each connection."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from psycopg.types.numeric import Int8


def placeholder(number: int) -> str:
    """For the value at this place, counted from 1."""
    return f"${number}" if connections[DEFAULT_DB_ALIAS].vendor == "postgresql" else "%s"


def run(sql: str, values: Iterable[Any] = ()) -> list[Any]:
    """Gives the rows that it returns, if any."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "postgresql":
        with database.cursor() as cursor:
            cursor.execute(sql, list(values))
            return list(cursor.fetchall())
    database.close_if_health_check_failed()
    database.ensure_connection()
    # Django's own cursor quotes each value into the statement, so that no two statements are the same.
    raw: Any = psycopg.RawCursor(database.connection)
    logged = database.make_debug_cursor(raw).debug_sql(sql) if database.queries_logged else nullcontext()
    with database.wrap_database_errors, raw, logged:
        # The driver would choose a type by each number's size, and prepare a statement for each mix of them.
        database.make_cursor(raw).execute(sql, [Int8(one) if type(one) is int else one for one in values])
        return raw.fetchall() if raw.rownumber is not None else []
