"""Django reads PostgreSQL's timestamps with a regular expression, which takes an eighth of a list's time."""

from datetime import UTC, datetime
from typing import Any

from psycopg.abc import Buffer
from psycopg.adapt import Loader


class _TimestampLoader(Loader):
    # Django sets each connection to UTC, and puts its own loader back unless this one says the same.
    timezone = UTC

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))


def read_timestamps_quickly(connection: Any, **_: object) -> None:
    if connection.vendor == "postgresql":
        connection.connection.adapters.register_loader("timestamptz", _TimestampLoader)
