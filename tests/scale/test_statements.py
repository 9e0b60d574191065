import psycopg
import pytest
from django.db import IntegrityError, OperationalError, connection, transaction

from audits.models import Product
from audits.models.bulk import add
from governance.statements import in_fewer_trips, run


def product(slug):
    return Product(slug=slug, name=slug)


def slugs():
    return sorted(Product.objects.values_list("slug", flat=True))


def test_a_read_sees_what_was_held_back(db):
    with in_fewer_trips():
        add([product("a"), product("b")])
        assert slugs() == ["a", "b"]
        add([product("c")])
        assert Product.objects.update(name="Any") == 3
        add([product("d")])
    assert slugs() == ["a", "b", "c", "d"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("then", [list, slugs, lambda: run("SELECT 1")])
def test_an_error_keeps_its_cause_undoes_everything_and_leaves_the_connection_sound(then, nested):
    def write(*first):
        with transaction.atomic(), in_fewer_trips():
            add([product(slug) for slug in first])
            # Often enough to be prepared, after the failure has made PostgreSQL skip them.
            for number in range(4):
                add([product(f"{number}-{place}") for place in range(7)])
            then()

    def fail_then_succeed():
        with pytest.raises(IntegrityError):
            write("twin", "twin")
        assert slugs() == []
        write("one", "other")

    (transaction.atomic(fail_then_succeed) if nested else fail_then_succeed)()
    assert len(slugs()) == 30


# SQLite has no server to lose.
if connection.vendor == "postgresql":

    @pytest.mark.django_db(transaction=True)
    def test_a_lost_connection_is_the_databases_fault_and_stores_nothing():
        @transaction.atomic
        @in_fewer_trips()
        def write():
            add([product("a")])
            run("SELECT pg_terminate_backend(pg_backend_pid())", returns_rows=False)
            add([product("b")])

        with pytest.raises(OperationalError):
            write()
        connection.close()
        assert slugs() == []

    def test_a_pause_between_queries_counts_as_idle_so_that_a_hung_process_loses_its_locks(db):
        [(process,)] = run("SELECT pg_backend_pid()")
        with psycopg.connect(**connection.get_connection_params()) as observer, in_fewer_trips():
            add([product("a")])
            assert slugs() == ["a"]
            state = observer.execute("SELECT state FROM pg_stat_activity WHERE pid = %s", [process]).fetchone()
        assert state == ("idle in transaction",)
