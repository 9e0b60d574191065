"""Spares PostgreSQL the tests that would send it nothing new.

A run on SQLite notes the SQL of each test marked `database`. The next run on PostgreSQL keeps enough of them to send
every statement, with each kind of unusual value and the longest text for each column, which SQLite does not check.
It keeps all that were not noted, so with `--cache-clear` it runs every one.
"""

import re
import zlib
from functools import lru_cache

import pytest
from django.db import connection

_CACHE_KEY = "execmap/repeats"
# Longer than any column of limited length.
_LONGEST_TEXT = 5000
# By test, the size of the largest value of each kind that it sent.
_sent = {}


@lru_cache(maxsize=1000)
def _shape(sql):
    """The statement whatever its number of rows, and the number of values in a row."""
    row = re.search(r"VALUES \(.*?\)", sql)
    shape = re.sub(r'(%s, )+%s|"s\d+_x\d+"', "%s", sql)
    return zlib.crc32(re.sub(r"(, \(%s\))+", "", shape).encode()), row and row[0].count("%s")


def note(sql, values, sizes):
    shape, columns = _shape(sql)
    sizes.setdefault(str(shape), 0)
    for place, value in enumerate(values or ()):
        if isinstance(value, int) and abs(value) >= 2**15:
            sizes[f"{shape} {value.bit_length() // 16 * 16} bits"] = 0
        elif isinstance(value, str):
            if not value.isascii() or "\0" in value:
                sizes[f"{shape} {'ascii' if value.isascii() else 'unicode'} {chr(0) in value}"] = 0
            if sql.startswith(("INSERT", "UPDATE")):
                column = f"{shape} column {place % columns if columns else place}"
                sizes[column] = max(sizes.get(column, 0), min(len(value), _LONGEST_TEXT))


def repeats(sent):
    """The tests that send nothing which the others do not."""
    wanted, found = {}, []
    for sizes in sent.values():
        wanted |= {kind: size for kind, size in sizes.items() if size >= wanted.get(kind, 0)}
    missing = set(wanted.items())
    for test in sorted(sent, key=lambda test: (-len(sent[test]), test)):
        if missing.isdisjoint(sent[test].items()):
            found.append(test)
        missing.difference_update(sent[test].items())
    return found


@pytest.fixture(autouse=True)
def _note_statements(request):
    """What a test of transactions checks is not in its statements, so it is never spared."""
    test, sizes = request.node, {}
    options = getattr(test.get_closest_marker("django_db"), "kwargs", {})
    commits = "transactional_db" in test.fixturenames or options.get("transaction")
    if connection.vendor != "sqlite" or commits or not test.get_closest_marker("database"):
        yield
        return

    def noting(execute, sql, values, many, context):
        note(sql, None if many else values, sizes)
        return execute(sql, values, many, context)

    request.getfixturevalue("django_db_setup")
    with connection.execute_wrapper(noting):
        yield
    test.user_properties.append(("statements", sizes))


def pytest_runtest_logreport(report):
    if (sizes := dict(report.user_properties).get("statements")) is not None:
        _sent[report.nodeid] = sizes


def pytest_sessionfinish(session):
    if _sent and hasattr(session.config, "cache") and not hasattr(session.config, "workerinput"):
        session.config.cache.set(_CACHE_KEY, repeats(_sent))


def pytest_collection_modifyitems(config, items):
    if connection.vendor == "postgresql" and hasattr(config, "cache") and "database" in config.option.markexpr:
        spared = set(config.cache.get(_CACHE_KEY, []))
        left_out = {test for test in items if test.nodeid in spared and not test.get_closest_marker("slow")}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [test for test in items if test not in left_out]
