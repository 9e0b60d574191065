"""Many clients read and write through a real server on loopback. Exits 1 on any 5xx, lock error or lost write.

usage: .venv/bin/python -m benchmarks.load [--clients 50] [--seconds 120] [--database sqlite|postgresql]

SQLite is served alone. PostgreSQL is served with Redis, a Celery worker and beat.
"""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx

from tests.support.processes import Process, bare_environment, run
from tests.support.services import PostgreSQL, free_port
from tests.support.serving import manage, password_in, serving, signs_in

DATABASES = ("sqlite", "postgresql")
_TEAMS = ("payments", "search", "platform")
_SANDBOX = {"enabled": True, "allowUnsandboxedCommands": False, "failIfUnavailable": True}
_PAGES = ("/", "/deployments/", "/findings/", "/compositions/", "/audits/")
_LISTS = ("deployments/", "findings/", "events/", "heatmaps/categories/", "heatmaps/compositions/")
_LOCK_ERRORS = ("database is locked", "deadlock detected", "lock timeout")


@dataclass(frozen=True)
class Place:
    team: str
    slug: str

    @property
    def path(self) -> str:
        return f"/api/v1/teams/{self.team}/deployments/{self.slug}/"


# Every client writes to both: blindly to one, and by reading, adding one and writing back to the other.
_CONTESTED, _COUNTER = Place(_TEAMS[0], "contested"), Place(_TEAMS[1], "counter")


@dataclass(frozen=True)
class Site:
    url: str
    token: str
    session: dict[str, str]
    environment: dict[str, str]
    processes: list[Process]

    def connect(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.token}"}
        # Shorter than the server's two seconds, so that no request is sent on a connection that it is closing.
        limits = httpx.Limits(keepalive_expiry=1)
        return httpx.Client(
            base_url=self.url,
            headers=headers,
            cookies=self.session,
            trust_env=False,
            timeout=90,
            limits=limits,
        )


@dataclass(frozen=True)
class Reply:
    work: str
    # 0 where none came.
    status: int
    seconds: float
    expected: bool
    retry_after: bool


@dataclass
class Ledger:
    """What the server said that it had stored."""

    replies: list[Reply] = field(default_factory=list)
    rules: list[tuple[Place, str]] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)


class Client:
    def __init__(self, number: int, http: httpx.Client, ledger: Ledger) -> None:
        self.number, self.http, self.ledger = number, http, ledger
        self.random, self.turn = random.Random(number), 0
        self.own: list[Place] = []

    def work_until(self, stop: threading.Event) -> None:
        """With no pause between requests."""
        mix: dict[Callable[[], None], int] = {
            self.read_page: 25,
            self.read_list: 25,
            self.read_own: 10,
            self.register: 10,
            self.revise: 10,
            self.contest: 5,
            self.count: 5,
            self.record_evidence: 9,
            self.share_evidence: 1,
        }
        while not stop.is_set():
            self.turn += 1
            (self.random.choices(list(mix), list(mix.values()))[0] if self.own else self.register)()

    @property
    def mark(self) -> str:
        return f"c{self.number}t{self.turn}"

    def send(self, work: str, method: str, path: str, *, also: int = 200, **more: Any) -> httpx.Response | None:
        """The reply, if it is a success."""
        started = time.perf_counter()
        try:
            reply = self.http.request(method, path, **more)
        except httpx.TransportError:
            reply = httpx.Response(0)
        expected = reply.is_success or reply.status_code == also
        seconds = time.perf_counter() - started
        self.ledger.replies.append(Reply(work, reply.status_code, seconds, expected, "Retry-After" in reply.headers))
        return reply if reply.is_success else None

    def read_page(self) -> None:
        self.send("read", "GET", self.random.choice(_PAGES))

    def read_list(self) -> None:
        self.send("read", "GET", f"/api/v1/{self.random.choice(_LISTS)}")

    def read_own(self) -> None:
        self.send("read", "GET", self.random.choice(self.own).path.removeprefix(self.random.choice(("", "/api/v1"))))

    def register(self) -> None:
        if self._upload(place := Place(self.random.choice(_TEAMS), self.mark)):
            self.own.append(place)

    def revise(self) -> None:
        self._upload(self.random.choice(self.own))

    def contest(self) -> None:
        self._upload(_CONTESTED)

    def _upload(self, place: Place) -> bool:
        rule = f"Bash({self.mark}:*)"
        if stored := bool(self.send("write", "PUT", place.path, json=_files(rule))):
            self.ledger.rules.append((place, rule))
        return stored

    def count(self) -> None:
        if seen := self.send("read", "GET", _COUNTER.path):
            count, unchanged = int(seen.json()["name"]) + 1, {"If-Match": seen.headers["ETag"]}
            if self.send("write", "PUT", _COUNTER.path, json={"name": str(count)}, headers=unchanged, also=412):
                self.ledger.counts.append(count)

    def record_evidence(self) -> None:
        self._record()

    def share_evidence(self) -> None:
        """It reaches every deployment, so the queue of audits is at work too."""
        if recorded := self._record():
            self.send("write", "PUT", f"/api/v1/evidence/{recorded.json()['id']}/sharing/", json={"shared": True})

    def _record(self) -> httpx.Response | None:
        place = self.random.choice(self.own)
        test = {
            "subject_type": "control",
            "subject": "os-sandbox",
            "result": "passed",
            "method": "probe",
            "summary": "https://ci.example.com/runs/1",
        }
        body = {"team": place.team, "deployment": place.slug, "external_id": self.mark, **test}
        if recorded := self.send("write", "POST", "/api/v1/evidence/", json=body):
            self.ledger.evidence.append(self.mark)
        return recorded


def _files(rule: str) -> dict[str, Any]:
    return {"files": {".claude/settings.json": json.dumps({"sandbox": _SANDBOX, "permissions": {"deny": [rule]}})}}


@contextmanager
def running_site(home: Path, database_url: str = "", *, celery: bool = False) -> Iterator[Site]:
    # All clients share one token, which must not be rationed.
    environment = bare_environment(
        home,
        EXECMAP_DATA_DIR=str(home / "data"),
        DATABASE_URL=database_url,
        EXECMAP_SWEEP_SECONDS="5",
        EXECMAP_API_REQUESTS_A_MINUTE="1000000",
    )
    with ExitStack() as running:
        commands = {}
        if celery:
            redis_port = str(free_port())
            environment["REDIS_URL"] = f"redis://127.0.0.1:{redis_port}/0"
            commands = {
                "redis": ["redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", ""],
                "worker": ["celery", "-A", "governance", "worker", "--concurrency=2"],
                "beat": ["celery", "-A", "governance", "beat"],
            }
        others = [running.enter_context(Process(name, command, environment)) for name, command in commands.items()]
        server, port = running.enter_context(serving(environment))
        url = f"http://127.0.0.1:{port}"
        with httpx.Client(base_url=url, trust_env=False, timeout=90) as browser:
            if not signs_in(browser, "admin", password_in(server.log)):
                raise RuntimeError("The first admin cannot sign in.")
            token = manage(environment, "issue_token", "admin")
            site = Site(url, token, dict(browser.cookies), environment, [server, *others])
        with site.connect() as api:
            for team in _TEAMS:
                api.put(f"/api/v1/teams/{team}/", json={"name": team}).raise_for_status()
            for place in (_CONTESTED, _COUNTER):
                api.put(place.path, json={"name": "0", **_files("Bash(curl:*)")}).raise_for_status()
        yield site


@contextmanager
def under_load(site: Site, clients: int) -> Iterator[Ledger]:
    ledger, stop = Ledger(), threading.Event()

    def work(number: int) -> None:
        with site.connect() as http:
            Client(number, http, ledger).work_until(stop)

    with ThreadPoolExecutor(clients) as pool:
        working = [pool.submit(work, number) for number in range(clients)]
        try:
            yield ledger
        finally:
            stop.set()
        for client in working:
            client.result()


def _all(api: httpx.Client, path: str) -> Iterator[dict[str, Any]]:
    address: str | None = f"{path}?page_size=500"
    while address:
        page = api.get(address).raise_for_status().json()
        yield from page["results"]
        address = page["next"]


def lost_or_half_stored(site: Site, ledger: Ledger) -> list[str]:
    """Reads everything back. A write that got no answer may be there or not, but never in part."""
    faults, texts = [], defaultdict[Place, str](str)
    with site.connect() as api:
        audited = {(audit["deployment"], audit["revision"]) for audit in _all(api, "/api/v1/audits/")}
        for deployment in _all(api, "/api/v1/deployments/"):
            place = Place(deployment["team"], deployment["slug"])
            for number in range(1, max(deployment["revision"], 1) + 1):
                revision = api.get(f"{place.path}revisions/{number}/")
                files = revision.json()["files"] if revision.is_success else []
                texts[place] += json.dumps(files)
                if not files or (place.slug, number) not in audited:
                    faults.append(f"Revision {number} of {place.slug} lacks its files or its audit.")
        evidence = Counter(one["external_id"] for one in _all(api, "/api/v1/evidence/"))
        count = int(api.get(_COUNTER.path).raise_for_status().json()["name"])
    faults += [f"{rule} was lost from {place.slug}." for place, rule in ledger.rules if rule not in texts[place]]
    faults += [f"Evidence {mark} is there {evidence[mark]} times." for mark in ledger.evidence if evidence[mark] != 1]
    if len(set(ledger.counts)) < len(ledger.counts) or count < max(ledger.counts, default=0):
        faults.append(f"The counter lost an update: it is {count} after {sorted(ledger.counts)}.")
    if (checked := run(["execmap", "manage", "verify_log"], site.environment)).returncode:
        faults.append(f"The log is not whole: {checked.stdout}{checked.stderr}")
    return faults


def faults_of(site: Site, ledger: Ledger) -> list[str]:
    unexpected = Counter((reply.work, reply.status) for reply in ledger.replies if not reply.expected)
    faults = [f"{count} {work}s got {status or 'no reply'}." for (work, status), count in unexpected.items()]
    if not ledger.rules:
        faults.append("Nothing was written.")
    faults += lost_or_half_stored(site, ledger)
    for process in site.processes:
        lines = [line for line in process.log.splitlines() if any(map(line.count, (*_LOCK_ERRORS, "Traceback")))]
        faults += [f"{process.name} logged {len(lines)} errors, first: {line}" for line in lines[:1]]
    return faults


def _report(database: str, ledger: Ledger, seconds: float) -> None:
    statuses = dict(sorted(Counter(reply.status for reply in ledger.replies).items()))
    print(f"{database}: {len(ledger.replies):,} requests, {len(ledger.replies) / seconds:.0f} a second, {statuses}")
    for work in ("read", "write"):
        if times := sorted(reply.seconds for reply in ledger.replies if reply.work == work):
            median, p95 = statistics.median(times), times[len(times) * 95 // 100]
            print(f"  {len(times):6,} {work}s: median {median:.2f} s, p95 {p95:.2f} s, longest {times[-1]:.2f} s")
    print(f"  read back: {len(ledger.rules)} uploads, {len(ledger.evidence)} tests, {len(ledger.counts)} counts")


def measure(database: str, clients: int, seconds: float) -> list[str]:
    with ExitStack() as running:
        home = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="execmap-load-")))
        url = running.enter_context(PostgreSQL(settings="-c fsync=on")).url if database == "postgresql" else ""
        site = running.enter_context(running_site(home, url, celery=bool(url)))
        started = time.perf_counter()
        with under_load(site, clients) as ledger:
            time.sleep(seconds)
        _report(database, ledger, time.perf_counter() - started)
        return faults_of(site, ledger)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--database", choices=DATABASES, help="default: both")
    options = parser.parse_args()
    print(f"{options.clients} clients for {options.seconds:g} s, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    failed = False
    for database in [options.database] if options.database else DATABASES:
        faults = measure(database, options.clients, options.seconds)
        print("\n".join(f"  FAULT: {fault}" for fault in faults) or "  no fault", flush=True)
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
