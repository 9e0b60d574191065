import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audits.demo import fleet
from audits.models import Acceptance, Audit, Deployment, Event, Evidence, Posture, Trigger
from audits.pipeline import queue
from audits.pipeline.actors import EXECMAP
from audits.pipeline.auditing import Cause
from audits.pipeline.totals import check_totals
from audits.queries.deployments import Selection, search
from audits.queries.log import damage
from benchmarks.fleet.cases import CASES, USERS
from governance.accounts.models import Team, User
from tests.scale.counting import check
from tests.support.organization import everything_stored, run_the_tasks

PAGES = [
    "/?rows=teams",
    "/?rows=deployments",
    "/compositions/",
    "/compositions/sandbox-vs-symlink/",
    "/evidence/",
    "/api/v1/audits/",
    "/api/v1/events/",
    "/api/v1/evidence/",
    "/api/v1/products/",
]


@pytest.fixture
def seed(db, monkeypatch):
    """With a few originals, to each of which everything happens, and is reviewed."""
    monkeypatch.setattr(fleet, "ORIGINALS", 6)
    monkeypatch.setattr(fleet._Fleet, "_happens", lambda self, what: what != "unreviewed")

    def seed(teams, deployments, *options):
        call_command("seed_fleet", "--teams", teams, "--deployments", deployments, *options, verbosity=0)

    return seed


def keys_and_indexes():
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names(cursor)
        return {table: connection.introspection.get_constraints(cursor, table) for table in tables}


def test_a_seeded_fleet_is_what_the_real_actions_would_store(seed, as_user):
    before = keys_and_indexes()
    seed(3, 10)
    assert keys_and_indexes() == before
    seed(4, 14, "--seed", 1)
    assert (Team.objects.count(), Deployment.objects.filter(name__startswith="Made-up ").count()) == (4, 24)
    last = Deployment.objects.get(name__endswith=" 24")
    assert last in search(Deployment.objects.all(), last.slug.upper())
    assert list(damage([])) == []
    assert check_totals(rebuild=False) == []
    lead, engineer = (User.objects.get(username=name) for name in USERS.values())
    check(lead, Selection())
    check(engineer, Selection(environment="laptop"))
    for row in Acceptance.objects.all():
        assert row.finding.deployment.team in row.requested_by.teams.all()
    for row in Audit.objects.filter(cause__startswith="event:"):
        assert Event.objects.get(number=row.cause.removeprefix("event:")).deployment == row.deployment
    for row in (Deployment, Evidence, Audit):
        assert as_user(lead).get(row.objects.last().get_absolute_url()).status_code == 200

    stored, audits = dict(Posture.objects.values_list("pk", "assessment_json")), Audit.objects.count()
    queue.enqueue(((pk, Cause(Trigger.REQUEST, "again", "Again")) for pk in stored), by=EXECMAP)
    run_the_tasks()
    assert Audit.objects.count() == audits + 24
    assert dict(Posture.objects.values_list("pk", "assessment_json")) == stored
    assert list(damage([])) == []


def test_it_refuses_to_join_real_deployments_unless_forced(seed, deployment):
    before = everything_stored()
    with pytest.raises(CommandError, match=r"did not make \(1\).*--force") as refusal:
        seed(1, 2)
    assert (refusal.value.returncode, everything_stored()) == (2, before)
    seed(1, 2, "--force")
    assert (Deployment.objects.count(), deployment.audits.count(), list(damage([]))) == (3, 1, [])


@pytest.mark.parametrize("count", ["0", "-1", "many", "1000001"])
def test_it_names_a_count_that_it_cannot_use(seed, count):
    with pytest.raises(CommandError, match="is not a number from 1 to 1000000"):
        seed(1, count)


def queries_of(work):
    with CaptureQueriesContext(connection) as queries:
        work()
    return len(queries)


@pytest.mark.slow
def test_query_counts_do_not_grow_with_the_fleet(seed, as_user, api):
    def counts():
        found = {}
        for user in User.objects.filter(username__in=USERS.values()):
            browser, client = as_user(user), api(user)
            requests = [(case.path, case.method, *case.request()) for case in CASES]
            # Twice, since a token's first use is recorded.
            for name, method, path, body in [requests[0], *requests, *((path, "GET", path, None) for path in PAGES)]:
                # Unfiltered, so that no page is empty in the smaller fleet.
                path = path.partition("?")[0] if "tier=" in path or "deployments/?q=" in path else path
                with CaptureQueriesContext(connection) as queries:
                    asker = client if path.startswith("/api/") else browser
                    reply = client.put(path, body) if method == "PUT" else asker.get(path)
                assert reply.status_code < 300, path
                found[user.username, name] = len(queries)
        return found

    seed(2, 16)
    few = counts()
    seed(12, 200)
    assert {key: (few[key], count) for key, count in counts().items() if count > few[key]} == {}


def test_a_batch_of_audits_takes_no_more_queries_than_one(seed):
    seed(2, 25)
    ids = list(Deployment.objects.values_list("pk", flat=True))

    def audit(some, cause):
        queue.enqueue(((pk, Cause(Trigger.REQUEST, cause, "Asked")) for pk in some), by=EXECMAP)
        return queries_of(queue.take_queued_audits)

    # Closed failures are looked for only where a test has failed.
    failing = Deployment.objects.filter(evidence__result="failed").values_list("pk", flat=True)[:1]
    assert audit(ids, "all") <= audit(failing, "one")
