"""Comparisons that Django lacks."""

from typing import Any

from django.db import models


@models.CharField.register_lookup
class AnyCase(models.Lookup[str]):
    """Like `iexact`, which on SQLite is a LIKE and would read a prepared query's value as a pattern."""

    lookup_name = "any_case"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, column_values = self.process_lhs(compiler, connection)
        text, text_values = self.process_rhs(compiler, connection)
        # The plain comparison lets PostgreSQL estimate the rows from the column's statistics.
        return f"({column} = {text} OR LOWER({column}) = LOWER({text}))", [*column_values, *text_values] * 2
