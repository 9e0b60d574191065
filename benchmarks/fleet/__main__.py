"""Measures the real server over HTTP on made-up fleets, and prints Markdown. docs/performance.md has the method."""

import argparse
import os
import platform
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.fleet import measuring
from benchmarks.fleet.databases import PostgreSQL, SQLite
from benchmarks.fleet.report import GOAL_SIZE, Results, report
from benchmarks.fleet.site import inside, serving
from tests.support.services import postgresql_programs

_DATABASES: dict[str, type[PostgreSQL | SQLite]] = {"postgresql": PostgreSQL, "sqlite": SQLite}
_PARTS = ("requests", "exports", "browser", "reassess", "install")
# With the largest fleet for each. The first two show that memory stays flat, and the others would only take long.
_EXPORTS = dict.fromkeys(["categories.csv", "frameworks.csv"], 100_000)
_EXPORTS |= dict.fromkeys(["findings.csv", "categories.xlsx", "oscal.json", "cyclonedx.json"], 10_000)


def _positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fleet", description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=_positive, default=[1000, 10_000, 100_000])
    parser.add_argument("--databases", nargs="+", choices=_DATABASES, default=list(_DATABASES))
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--runs", type=_positive, default=20, help="of each request (default: %(default)s)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the seeded databases here, and reuse them")
    options = parser.parse_args()
    if serves := set(options.parts) - {"install"}:
        if "postgresql" in options.databases and not (postgresql_programs() and shutil.which("redis-server")):
            parser.error("PostgreSQL's initdb and redis-server are needed. Install them, or pass --databases sqlite.")
        if "browser" in serves and not measuring.chromium():
            parser.error("Chromium is not on PATH. Install it, or leave `browser` out of --parts.")
    return options


def _say(words: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {words}", file=sys.stderr, flush=True)


def _measure(database: PostgreSQL | SQLite, size: int, parts: set[str], runs: int) -> Results:
    _say(f"{database.name}, {size:,}: seeding or copying")
    with tempfile.TemporaryDirectory(prefix="execmap-bench-") as name:
        scratch = Path(name)
        with (
            database.fleet(size, scratch) as (url, seconds),
            serving(scratch, url, with_redis=database.uses_redis) as site,
        ):
            _say(f"{database.name}, {size:,}: {', '.join(part for part in _PARTS if part in parts)}")
            results = Results(database.name, size, seconds)
            if "requests" in parts:
                results.timings = measuring.time_requests(site, runs)
                results.resident = site.worker_mebibytes("VmRSS")
                results.queries = inside(scratch, url, "queries")
            if "exports" in parts:
                results.downloads = {
                    file: measuring.download(site, file) for file in _EXPORTS if size <= _EXPORTS[file]
                }
                results.peak = site.worker_mebibytes("VmHWM")
            if "browser" in parts:
                results.drawing = measuring.draw_overview(site, max(runs // 2, 1))
            if "reassess" in parts:
                results.reassessment = measuring.reassess(site)
            return results


def _machine() -> str:
    described = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip(":\t ")
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{os.cpu_count()} cores ({described or platform.machine()}), {memory:.0f} GiB, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start."
    )


def main() -> None:
    # Unwinding stops every service that was started.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    options, machine = _options(), _machine()
    every, install_seconds = [], None
    sizes = sorted(set(options.sizes))
    # The whole jobs are measured once: on the first database, at the size nearest to that of their goals.
    jobs_at = (options.databases[0], min(sizes, key=lambda size: abs(size - GOAL_SIZE)))
    with tempfile.TemporaryDirectory(prefix="execmap-bench-") as temporary:
        # PostgreSQL may run as another user.
        Path(temporary).chmod(0o711)
        folder = (options.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.databases:
            database = _DATABASES[name](folder)
            for size in sizes:
                left_out = {"install"} if (name, size) == jobs_at else {"install", "browser", "reassess"}
                if size <= database.largest and (parts := set(options.parts) - left_out):
                    every.append(_measure(database, size, parts, options.runs))
        if "install" in options.parts:
            _say("Installing from a clean clone")
            install_seconds = measuring.install(Path(temporary))
    print(f"{machine}\n\n{report(every, install_seconds)}")


if __name__ == "__main__":
    main()
