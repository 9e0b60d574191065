"""Syncs local repositories with Celery workers and by command, and prints Markdown. Exits 1 if a goal is missed."""

import argparse
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg
from celery import Celery

from benchmarks.fleet.site import ROOT, manage
from tests.support.processes import Process, bare_environment
from tests.support.repositories import make_repository
from tests.support.services import free_port, new_database, postgresql, postgresql_programs

# Three minutes for a thousand, and a fifth of that when nothing has changed.
GOAL_SECONDS_EACH, UNCHANGED_SHARE = 0.18, 0.2
# From a quarter of the way through the first sync to its end.
GOAL_GROWTH_MEBIBYTES = 20


@dataclass(frozen=True)
class Run:
    seconds: float
    # Of execmap and Git, without the database's server.
    cpu_seconds: float
    # The largest process, at each look.
    mebibytes: list[float]


def _files(number: int) -> dict[str, str]:
    """Three in four have an agent, each with settings of its own."""
    files = {f"src/module_{at}.py": f"VALUE = {number * at}\n" for at in range(50)} | {"CODEOWNERS": "* @acme/apps\n"}
    rules = {"allow": [f"Bash(npm run task-{number}:*)", "Bash(git status)"], "deny": ["Bash(curl:*)", "Read(./.env)"]}
    server = {"command": "npx", "args": ["-y", f"@acme/tools@1.0.{number}"]}
    agent = {
        ".claude/settings.json": json.dumps({"permissions": rules, "sandbox": {"enabled": number % 2 == 0}}),
        ".mcp.json": json.dumps({"mcpServers": {"tools": server}}),
    }
    return files | agent if number % 4 else files


def _set_up(folder: Path, database_url: str, urls: list[str]) -> dict[str, str]:
    """Returns the environment of a new installation with one source."""
    folder.mkdir()
    manage(folder, database_url, "add_team", "apps")
    manage(folder, database_url, "add_source", "acme", "--kind=git", "--team=apps", *(f"--url={url}" for url in urls))
    settings = {"EXECMAP_DATA_DIR": str(folder / "data"), "DATABASE_URL": database_url, "PYTHONPATH": str(ROOT)}
    return dict(bare_environment(folder, **settings))


def _watch(processes: list[psutil.Process], is_done: Callable[[], bool]) -> tuple[float, list[float]]:
    started, sizes = time.perf_counter(), []
    while not is_done():
        sizes.append(max(one.memory_info().rss for one in processes) / 2**20)
        time.sleep(0.2)
    return time.perf_counter() - started, sizes


def _by_command(folder: Path, urls: list[str]) -> Iterator[Run]:
    environment = _set_up(folder, "", urls)
    for _ in range(2):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = ["execmap", "manage", "sync_sources"]
        with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            seconds, sizes = _watch([process], lambda: process.poll() is not None)
            if process.returncode or b"failed" in process.stdout.read():
                raise RuntimeError("The sync failed.")
        yield Run(seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, sizes)


def _by_workers(folder: Path, database_url: str, urls: list[str], workers: int) -> Iterator[Run]:
    port = str(free_port())
    environment = _set_up(folder, database_url, urls) | {"REDIS_URL": f"redis://127.0.0.1:{port}/0"}
    celery = ["celery", "-A", "governance", "worker", f"--concurrency={workers}", "--without-mingle"]
    with (
        Process("redis", ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], environment) as redis,
        Process("worker", celery, environment) as worker,
        psycopg.connect(database_url, autocommit=True) as database,
        Celery(broker=environment["REDIS_URL"]) as app,
    ):
        redis.wait_to_say("Ready to accept")
        worker.wait_for(lambda: app.control.ping(timeout=0.5), "the worker")
        processes = psutil.Process(worker.pid).children()

        def is_done() -> bool:
            return database.execute("SELECT FROM audits_repository WHERE synced_at IS NOT NULL").rowcount == len(urls)

        for _ in range(2):
            database.execute("UPDATE audits_repository SET synced_at = NULL")
            database.execute("UPDATE audits_source SET next_sync_at = now()")
            before = sum(sum(one.cpu_times()[:4]) for one in processes)
            app.send_task("audits.tasks.list_sources")
            seconds, sizes = _watch(processes, is_done)
            if database.execute("SELECT FROM audits_repository WHERE status = 'failed'").rowcount:
                raise RuntimeError(f"The sync failed:\n{worker.log}")
            yield Run(seconds, sum(sum(one.cpu_times()[:4]) for one in processes) - before, sizes)


def _row(name: str, first: Run, again: Run, count: int, *, has_goal: bool) -> str:
    """A figure is bold where it misses its goal."""
    goal = GOAL_SECONDS_EACH * count if has_goal else float("inf")
    early, peak = max(first.mebibytes[: len(first.mebibytes) // 4 + 1]), max(first.mebibytes)
    figures = [
        (first.seconds, goal),
        (again.seconds, goal * UNCHANGED_SHARE),
        *((run.cpu_seconds * 1000 / count, float("inf")) for run in (first, again)),
        (early, float("inf")),
        (peak, early + GOAL_GROWTH_MEBIBYTES),
    ]
    return f"| {name} | {' | '.join(f'**{one:.0f}**' if one > most else f'{one:.0f}' for one, most in figures)} |"


def main() -> int:
    # Unwinding stops every service that was started.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sources", description=__doc__)
    parser.add_argument("--repositories", type=int, default=1000)
    parser.add_argument("--workers", nargs="*", type=int, default=[1, 2, 4], help="The goals hold for two or more.")
    options = parser.parse_args()
    if not (postgresql_programs() and shutil.which("redis-server")):
        parser.error("PostgreSQL's initdb and redis-server are needed.")
    count = options.repositories
    print(f"{count:,} repositories, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start.\n")
    with tempfile.TemporaryDirectory(prefix="execmap-bench-") as scratch, postgresql(settings="") as server:
        folder = Path(scratch)
        urls = [make_repository(folder / "git" / f"app-{number}.git", _files(number)) for number in range(count)]
        first, again = _by_command(folder / "command", urls)
        rows = [_row("`sync_sources`, SQLite", first, again, count, has_goal=True)]
        for workers in options.workers:
            name = f"workers_{workers}"
            first, again = _by_workers(folder / name, new_database(server, name), urls, workers)
            rows.append(_row(f"Celery, {workers} at once, PostgreSQL", first, again, count, has_goal=workers > 1))
    print("| Sync | First, s | Unchanged, s | CPU each, ms | Unchanged, ms | MiB at a quarter | MiB at most |")
    print("| --- " * 7 + "|", *rows, sep="\n")
    return int("**" in "".join(rows))


if __name__ == "__main__":
    sys.exit(main())
