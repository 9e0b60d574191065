"""Loads many rows. A database checks a key or builds an index far quicker at once than row by row."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import connection
from django.db.models import Model

from governance.statements import run

# For each: the statement that removes it, and the one that puts it back. Unique indexes stay.
_KEYS_AND_INDEXES = """
SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
       format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname, pg_get_constraintdef(oid))
FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(%(tables)s::regclass[]) AND pg_has_role(
    (SELECT relowner FROM pg_class WHERE oid = conrelid), 'USAGE')
UNION ALL
SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
FROM pg_index WHERE NOT indisunique AND indrelid = ANY(%(tables)s::regclass[]) AND pg_has_role(
    (SELECT relowner FROM pg_class WHERE oid = indrelid), 'USAGE')
"""
_SQLITE_INDEXES = """
SELECT 'DROP INDEX "' || name || '"', sql FROM sqlite_master
WHERE type = 'index' AND sql LIKE 'CREATE INDEX %%' AND tbl_name = %s
"""


@contextmanager
def checked_afterwards(models: Iterable[type[Model]]) -> Iterator[None]:
    """Only inside a transaction, which undoes it on a failure. PostgreSQL lets nobody read the tables until it ends."""
    tables = [model._meta.db_table for model in models]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # A table cannot be altered while one of its checks is put off.
            connection.check_constraints()
            cursor.execute(_KEYS_AND_INDEXES, {"tables": tables})
            statements = cursor.fetchall()
        else:
            statements = [one for table in tables for one in run(_SQLITE_INDEXES, [table])]
        for remove, _ in statements:
            cursor.execute(remove)
        yield
        for _, put_back in statements:
            cursor.execute(put_back)
