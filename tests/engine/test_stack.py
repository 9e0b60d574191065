"""The services of docker-compose.yml as real processes: PostgreSQL, Redis, the web server, a worker and beat."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import psycopg
import pytest
import redis
from celery import Celery

from audits.pipeline.queue import AT_ONCE
from tests.engine.compose import SERVICES, Service
from tests.support.organization import SANDBOX_AND_DENYLIST
from tests.support.processes import run, wait_for
from tests.support.services import free_port, new_database
from tests.support.serving import MAKE_DUE, api_client, assert_log_is_whole, audits_of, client_for, is_ready, upload
from tests.support.tools import needs

pytestmark = [needs("redis-server", "redis-cli", "pg_isready"), pytest.mark.xdist_group("stack")]

# So many that a change which reaches them all is left to the workers.
FLEET = [f"fleet-{number}" for number in range(AT_ONCE + 4)]


@pytest.fixture(scope="module")
def started(postgresql_server, database_password, tmp_path_factory):
    """Worker and beat are started first, on an empty database, as nothing but Compose would prevent."""
    url = new_database(postgresql_server, "execmap", database_password)
    ports = {5432: urlsplit(url).port, 6379: free_port(), 8000: free_port()}
    dotenv = {"POSTGRES_PASSWORD": database_password, "EXECMAP_SWEEP_SECONDS": "1"}
    home = tmp_path_factory.mktemp("stack")
    stack = SimpleNamespace(**{name: Service(name, home=home, ports=ports, dotenv=dotenv) for name in SERVICES})
    stack.ports, stack.connect = ports, lambda **more: psycopg.connect(url, password=database_password, **more)
    with ExitStack() as running:
        stack.sql = running.enter_context(stack.connect(autocommit=True)).execute
        stack.broker = running.enter_context(redis.Redis("127.0.0.1", ports[6379]))
        running.enter_context(stack.redis).wait_until_healthy()
        for service in (stack.worker, stack.beat):
            running.enter_context(service)
        for service in (stack.worker, stack.beat):
            service.wait_to_say("Waiting for migrations")
        stack.keys_before_migrating = stack.broker.keys()
        running.enter_context(stack.web)
        wait_for_the_site(stack)
        stack.api = running.enter_context(api_client(ports[8000], stack.web.environment))
        stack.api.put("/api/v1/teams/payments/", json={"name": "Payments"}).raise_for_status()
        for slug in FLEET:
            upload(stack.api, slug, SANDBOX_AND_DENYLIST)
        yield stack


@pytest.fixture
def stack(started):
    for service in (started.redis, started.web, started.worker, started.beat):
        service.start()
    wait_for_the_site(started)
    return started


def wait_for_the_site(stack):
    """Asks what its health check asks, without starting Python for each try."""
    with client_for(stack.ports[8000]) as client:
        stack.web.wait_for(lambda: is_ready(client), "the site to be ready")


def one(stack, query, *values):
    return stack.sql(query, values or None).fetchone()[0]


def waiting(stack):
    return one(stack, "SELECT count(*) FROM audits_auditrequest")


def blocked(stack, statement):
    query = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND starts_with(query, %s)"
    return one(stack, query, statement)


def wait_for_a_whole_sweep(stack):
    for _ in range(2):
        now = one(stack, "SELECT now()")
        swept = "SELECT count(*) FROM audits_heartbeat WHERE job = 'sweep' AND finished_at > %s"
        stack.worker.wait_for(lambda now=now, swept=swept: one(stack, swept, now), "a sweep")


def make_due(stack, slug):
    stack.sql(f"{MAKE_DUE} WHERE slug = %s", [slug])


def assert_scheduled_once(stack, slug):
    wait_for(lambda: audits_of(stack.api, deployment=slug, trigger="schedule"), "the scheduled audit")
    wait_for_a_whole_sweep(stack)
    assert [audit["trigger"] for audit in audits_of(stack.api, deployment=slug)] == ["revision", "schedule"]
    reviews = "SELECT count(*) FROM audits_review JOIN audits_deployment d ON d.id = deployment_id WHERE slug = %s"
    assert (one(stack, reviews, slug), waiting(stack)) == (1, 0)


def change_the_fleet(stack):
    """Shares a test result over HTTP. Returns a function that counts each deployment's audits since."""
    result = {
        "subject_type": "control",
        "subject": "os-sandbox",
        "result": "passed",
        "method": "probe",
        "summary": "https://ci.example.com/runs/1",
    }
    recorded = stack.api.post("/api/v1/evidence/", json={"team": "payments", "deployment": FLEET[0], **result})
    last = one(stack, "SELECT max(id) FROM audits_audit")
    sharing = f"/api/v1/evidence/{recorded.raise_for_status().json()['id']}/sharing/"
    stack.api.put(sharing, json={"shared": True}).raise_for_status()
    query = "SELECT slug FROM audits_audit a JOIN audits_deployment d ON d.id = deployment_id WHERE a.id > %s"
    return lambda: Counter(slug for (slug,) in stack.sql(query, [last]) if slug in FLEET[1:])


def assert_each_audited_once(stack, audited):
    stack.worker.wait_for(lambda: not waiting(stack), "the queue to empty")
    wait_for_a_whole_sweep(stack)
    assert audited() == Counter(FLEET[1:])


@contextmanager
def held_in_mid_batch(stack):
    """The worker has committed some audits, and has written one more that it cannot commit."""
    stack.worker.freeze()
    audited = change_the_fleet(stack)
    last = one(stack, "SELECT max(id) FROM audits_auditrequest")
    delay = "UPDATE audits_auditrequest SET run_at = run_at + %s * interval '1 hour' WHERE id = %s RETURNING id"
    # Held back at first, or a process that reached it early would keep the log's lock from the others.
    stack.sql(delay, [1, last])
    with stack.connect() as holder:
        holder.execute("SELECT FROM audits_auditrequest WHERE id = %s FOR KEY SHARE", [last])
        stack.worker.thaw()
        stack.worker.wait_for(lambda: len(audited()) == len(FLEET) - 2, "the first audits")
        stack.sql(delay, [-1, last])
        stack.worker.wait_for(lambda: blocked(stack, 'DELETE FROM "audits_auditrequest"'), "the middle of the batch")
        assert len(audited()) < len(FLEET) - 1
        yield audited


def test_worker_and_beat_wait_for_migrations(stack):
    assert stack.keys_before_migrating == []
    wait_for_a_whole_sweep(stack)
    assert "Traceback" not in stack.worker.log + stack.beat.log


@pytest.mark.parametrize("name", SERVICES)
def test_the_health_check_passes(stack, name):
    wait_for(getattr(stack, name).is_healthy, f"{name} to be healthy")


def test_a_due_deployment_is_audited_with_nobody_touching_it(stack):
    upload(stack.api, "due", {})
    make_due(stack, "due")
    assert_scheduled_once(stack, "due")


def test_two_sweeps_at_once_make_no_duplicate(stack):
    upload(stack.api, "swept-twice", {})
    with stack.connect() as holder:
        holder.execute("LOCK audits_auditrequest IN SHARE MODE")
        make_due(stack, "swept-twice")
        wait_for(lambda: blocked(stack, 'INSERT INTO "audits_auditrequest"') == 2, "two sweeps to find it due")
    assert_scheduled_once(stack, "swept-twice")
    assert "IntegrityError" not in stack.worker.log


def test_a_worker_killed_in_mid_batch_leaves_every_audit_there_once(stack):
    with held_in_mid_batch(stack) as audited:
        stack.worker.kill()
    assert not stack.worker.is_healthy()
    assert waiting(stack)
    stack.worker.start()
    assert_each_audited_once(stack, audited)


def test_a_redis_restarted_empty_leaves_every_audit_there_once(stack):
    upload(stack.api, "due-meanwhile", {})
    with held_in_mid_batch(stack) as audited:
        stack.worker.freeze()
        stack.broker.set("marker", 1)
        wait_for(lambda: stack.broker.llen("celery"), "tasks that will be lost")
        stack.redis.kill()
        make_due(stack, "due-meanwhile")
        stack.redis.start()
        stack.redis.wait_until_healthy()
        assert not stack.broker.exists("marker")
        stack.worker.thaw()
    assert_each_audited_once(stack, audited)
    assert_scheduled_once(stack, "due-meanwhile")


def test_a_worker_that_holds_a_task_outlives_redis(stack):
    """Two tasks run and a third waits in the worker, which still has room and so asks Redis for more."""
    stack.beat.freeze()
    try:
        wait_for(lambda: not stack.broker.llen("celery"), "the worker to take every task")
        with stack.connect() as holder, Celery(broker=stack.worker.environment["REDIS_URL"]) as sender:
            holder.execute("LOCK audits_heartbeat")
            for _ in range(3):
                sender.send_task("audits.tasks.sweep")
            wait_for(lambda: blocked(stack, "") >= 2, "both of the worker's processes to be held")
            lost = stack.worker.log.count("Connection to broker lost")
            stack.redis.kill()
            stack.worker.wait_for(lambda: stack.worker.log.count("Connection to broker lost") > lost, "it to notice")
    finally:
        stack.beat.thaw()
    stack.redis.start()
    wait_for_a_whole_sweep(stack)


@pytest.mark.parametrize("outage", ["kill", "freeze"])
def test_with_redis_down_a_write_succeeds_and_its_work_is_done_when_redis_returns(stack, outage):
    # A new server has not yet learned that Redis is down, and so really tries it.
    stack.web.kill()
    assert not stack.web.is_healthy()
    stack.web.start()
    wait_for_the_site(stack)
    warnings = stack.web.log.count("Redis cannot be reached")
    getattr(stack.redis, outage)()
    try:
        audited = change_the_fleet(stack)
        assert stack.web.log.count("Redis cannot be reached") > warnings
        assert waiting(stack)
    finally:
        stack.redis.kill()
    assert not stack.redis.is_healthy()
    stack.redis.start()
    assert_each_audited_once(stack, audited)


def test_concurrent_uploads_to_one_deployment_lose_no_revision(stack):
    rules = [f"Bash(tool{number}:*)" for number in range(16)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda rule: upload(stack.api, "busy", {"permissions": {"deny": [rule]}}), rules))
    assert all(reply["revised"] for reply in replies)
    stored = stack.sql(
        "SELECT number, text FROM audits_revisionfile JOIN audits_revision r ON r.id = revision_id"
        " JOIN audits_deployment d ON d.id = deployment_id WHERE slug = 'busy' ORDER BY number"
    ).fetchall()
    numbers = list(range(1, len(rules) + 1))
    assert [number for number, _ in stored] == numbers
    assert sorted(re.search(r"Bash\(.*\)", text)[0] for _, text in stored) == sorted(rules)
    assert [audit["revision"] for audit in audits_of(stack.api, deployment="busy")] == numbers


def test_a_stopped_beat_fails_its_health_check(stack):
    wait_for(stack.beat.is_healthy, "beat to be healthy")
    stack.beat.kill()
    wait_for(lambda: not stack.beat.is_healthy(), "beat to be unhealthy")


def test_beat_is_healthy_long_before_its_first_turn(stack, database_password, tmp_path):
    dotenv = {"POSTGRES_PASSWORD": database_password, "EXECMAP_SWEEP_SECONDS": "086400"}
    beat = Service("beat", home=tmp_path, ports=stack.ports, dotenv=dotenv)
    assert not beat.is_healthy()
    with beat:
        beat.wait_until_healthy()


def test_the_first_password_is_in_the_web_log_once_and_in_no_other(stack):
    (password,) = re.findall(r"Password: (\S+)", stack.web.log)
    assert (stack.web.log + stack.worker.log + stack.beat.log).count(password) == 1


def test_the_log_is_whole_after_all_that(stack):
    assert_log_is_whole(stack.web.environment)


def test_celery_without_redis_says_so(stack):
    # Were it to start, it would have no socket to try.
    environment = stack.worker.environment | {"REDIS_URL": "", "CELERY_BROKER_URL": "memory://"}
    refused = run(stack.worker.command, environment)
    assert refused.returncode == 1
    assert "Celery needs REDIS_URL" in refused.stdout + refused.stderr
