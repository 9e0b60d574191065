"""The measurements. Each takes a running site, except the one that installs its own."""

import math
import os
import shutil
import statistics
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import httpx

from benchmarks.fleet.cases import CASES, HEATMAP, LIST_PAGE, OVERVIEW
from benchmarks.fleet.site import ROOT, Site
from tests.support.processes import Process
from tests.support.services import free_port

_WARM_UPS = 3
_PATIENCE_SECONDS = 1200
_CHARTS_ARE_DRAWN = """() => {
  const heatmaps = [...document.querySelectorAll("[data-heatmap]")];
  const trends = [...document.querySelectorAll("[data-trend]")];
  const drawn = heatmaps.every((one) => "drawn" in one.dataset) && trends.every((one) => one.querySelector("svg"));
  return heatmaps.length === 2 && drawn && new Promise((done) => requestAnimationFrame(() => done(performance.now())));
}"""


@dataclass(frozen=True)
class Timing:
    median: float
    p95: float

    @classmethod
    def of(cls, samples: list[float]) -> Self:
        return cls(statistics.median(samples), sorted(samples)[math.ceil(0.95 * len(samples)) - 1])


def time_requests(site: Site, runs: int) -> dict[str, dict[str, Timing]]:
    """By role and case. The cases take turns, so that a slow moment of the machine falls on all of them."""
    samples: dict[str, dict[str, list[float]]] = {role: {case.name: [] for case in CASES} for role in site.visitors}
    for role, visitor in site.visitors.items():
        for _ in range(_WARM_UPS + runs):
            for case in CASES:
                samples[role][case.name].append(visitor.milliseconds(case))
    return {role: {name: Timing.of(ms[_WARM_UPS:]) for name, ms in cases.items()} for role, cases in samples.items()}


@dataclass(frozen=True)
class Download:
    seconds: float
    first_byte_seconds: float
    mebibytes: float


def download(site: Site, file: str) -> Download:
    started, first_byte, size = time.perf_counter(), 0.0, 0
    with site.lead.api.stream("GET", f"/api/v1/exports/{file}") as reply:
        for chunk in reply.raise_for_status().iter_bytes():
            first_byte, size = first_byte or time.perf_counter() - started, size + len(chunk)
    return Download(time.perf_counter() - started, first_byte, size / 2**20)


@dataclass(frozen=True)
class Reassessment:
    seconds: float
    deployments: int
    # How many different counts the pages' notice showed on the way.
    counts_shown: int
    pages: dict[str, Timing]


def reassess(site: Site) -> Reassessment:
    """From the press of the button until no page says that any is waiting. A reader keeps opening pages meanwhile."""
    before, started = site.lead.api.get(HEATMAP.path).json()["rows"], time.perf_counter()
    override = {"category": "isolation", "strength": "supporting", "reason": "Made up for the benchmark."}
    site.lead.submit("/crosswalk/kinds/os-sandbox/", override)
    shown: list[int] = []
    samples: dict[str, list[float]] = {}
    while waiting := site.lead.waiting():
        if time.perf_counter() - started > _PATIENCE_SECONDS:
            raise TimeoutError(f"{waiting} deployments are still waiting to be re-audited.")
        case = (OVERVIEW, HEATMAP, LIST_PAGE)[len(shown) % 3]
        samples.setdefault(case.name, []).append(site.lead.milliseconds(case))
        shown.append(waiting)
        time.sleep(0.7)
    seconds = time.perf_counter() - started
    if site.lead.api.get(HEATMAP.path).json()["rows"] == before:
        raise RuntimeError("The override changed no cell, so nothing was measured.")
    pages = {name: Timing.of(ms) for name, ms in samples.items()}
    return Reassessment(seconds, max(shown, default=0), len(set(shown)), pages)


def draw_overview(site: Site, runs: int) -> Timing:
    """From the start of navigation to the frame in which all four charts are drawn."""
    from playwright.sync_api import sync_playwright

    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium(), args=["--disable-gpu", "--no-proxy-server", only_loopback]
        )
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        cookies = site.lead.pages.cookies.items()
        page.context.add_cookies([{"name": name, "value": value, "url": site.url} for name, value in cookies])
        samples = []
        for _ in range(_WARM_UPS + runs):
            page.goto(f"{site.url}/settings/password/")
            page.goto(site.url, wait_until="domcontentloaded")
            samples.append(float(page.wait_for_function(_CHARTS_ARE_DRAWN).json_value()))
        browser.close()
    return Timing.of(samples[_WARM_UPS:])


def chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chromium-headless-shell"))), None)


def install(folder: Path) -> float:
    """Seconds for `git clone` and `make run` to reach the sign-in page, with pip's cache off."""
    port, started = free_port(), time.perf_counter()
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
    # It keeps the caller's home and environment, which tell pip where its index is.
    ours = ("EXECMAP_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "DJANGO_", "PYTHON", "MAKE", "ARGS")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {"HOME": str(folder), "EXECMAP_DATA_DIR": str(folder / "data"), "PIP_NO_CACHE_DIR": "1"}
    command = ["env", f"HOME={Path.home()}", "make", "-C", "clone", "run", f"ARGS=--port {port}"]
    with Process("make", command, environment) as make, httpx.Client(trust_env=False, timeout=60) as client:
        while time.perf_counter() - started < _PATIENCE_SECONDS and "***" not in make.log:
            with suppress(httpx.TransportError):
                if "Sign in" in client.get(f"http://127.0.0.1:{port}/accounts/login/").text:
                    return time.perf_counter() - started
            time.sleep(0.2)
        raise RuntimeError(f"`make run` did not reach the sign-in page:\n{make.log}")
