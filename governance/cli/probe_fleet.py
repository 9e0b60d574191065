"""`execmap probe --fleet`: leases set-ups from the server, probes each, and sends the results."""

import os
import platform
import secrets
import shutil
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Self

from pydantic import BaseModel, RootModel, ValidationError

from audits.agents.registry import AGENT_LABELS
from audits.core.assessment.versions import release_name
from audits.core.boundary import AgentName, Boundary
from audits.core.boundary.digests import digest_of
from audits.core.boundary.facets import Agent
from audits.core.catalog import load_catalog
from audits.probes.leases import LEASE_SECONDS, Lease, OtherRelease, Runner, Work
from audits.probes.matching import file_digests, read_as_registered
from audits.probes.report import CompositionTest, ControlTest, Observation, ProbeReport
from audits.probes.running.job import Job, ProbeError
from audits.probes.running.probing import driver_for, probe
from audits.probes.running.scratch import Scratch
from audits.probes.running.staging import files_to_copy
from audits.probes.running.supervising import supervised
from audits.probes.scope import Scope
from audits.probes.suites import suites
from audits.reading import errors_of
from governance.cli.server import NotFoundError, Server
from governance.cli.terminal import CommandError, complain, counted, printable, show, show_json

_LEASES = "/api/v1/probe-leases/"
_NOT_EXECMAP = "The server does not hand out set-ups as this version of execmap expects. Check EXECMAP_URL."
_TOOLS = ("bwrap", "socat", "rg", "git", "python3", "node")
_POLL_SECONDS = 3
# A probe starts the agent up to four times side by side, and two of those runs are long.
_CORES_FOR_A_SETUP = 2


def _version(job: Job, scratch: Scratch) -> RootModel[str]:
    scratch.lay_out([], policy_files=())
    return RootModel[str](driver_for(job, scratch).version() or "")


class _Probed(BaseModel):
    report: ProbeReport
    control_runs: dict[str, Observation]


def _probed(job: Job, scratch: Scratch) -> _Probed:
    return _Probed(report=probe(job, scratch), control_runs=job.control_runs)


@dataclass
class FleetRun:
    server: Server
    runner: Runner
    # Has all but a set-up's own files and facts, and gathers the control runs.
    template: Job
    scratch: Path
    elsewhere: list[OtherRelease] = field(default_factory=list)
    # Reports that the server has taken, as the JSON output lists them.
    runs: list[dict[str, Any]] = field(default_factory=list)
    _held: dict[str, Lease] = field(default_factory=dict)
    _done: SimpleQueue[tuple[Lease, ProbeReport | Exception]] = field(default_factory=SimpleQueue)
    _left: int = 0

    @classmethod
    def prepare(cls, agent: AgentName, program: str, scratch: Path, timeout: float, *, retry: bool) -> Self:
        """Starts the agent once, so that a runner which can test nothing records nothing."""
        server = Server.from_environment(otherwise="leave out --fleet")
        scope = Scope(Boundary(agent=Agent(name=agent)), load_catalog())
        # No script is copied from the folder, since no hook or server runs.
        template = Job(scope, {}, [], folder=scratch.resolve(), program=program, step_seconds=timeout)
        try:
            found = RootModel[str].model_validate_json(supervised(_version, template, scratch)).root
        except ProbeError as error:
            raise CommandError(str(error)) from None
        tools = [name for name in _TOOLS if shutil.which(name)]
        equipment = [version("execmap"), suites().model_dump(), tools, os.geteuid() == 0, timeout]
        runner = Runner(
            agent=agent,
            version=found,
            system="macos" if sys.platform == "darwin" else "linux",
            execmap=version("execmap"),
            equipment=secrets.token_hex(16) if retry else digest_of(equipment),
        )
        return cls(server, runner, template, scratch)

    def carry_out(self) -> None:
        """Ends when no set-up is left, with this runner or another. If that one was killed, this one takes over."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        at_once, renewed = max(1, _cores() // _CORES_FOR_A_SETUP), time.monotonic()
        try:
            while self._take_work(at_once):
                with suppress(Empty):
                    self._send(*self._done.get(timeout=_POLL_SECONDS))
                if time.monotonic() - renewed > LEASE_SECONDS / 4:
                    renewed = time.monotonic()
                    self._tell_of_leases("PUT")
        finally:
            self._tell_of_leases("DELETE")

    def _tell_of_leases(self, method: str) -> None:
        for path in self._held:
            # At worst it runs out, and the set-up is probed again.
            with suppress(CommandError):
                self.server.send(method, path, not_found="")

    def _take_work(self, at_once: int) -> bool:
        """Returns whether there is any to wait for."""
        while len(self._held) < at_once:
            try:
                reply = self.server.send("POST", _LEASES, self.runner.model_dump(), not_found=_NOT_EXECMAP)[1]
                work = Work.model_validate(reply)
            except ValidationError:
                raise CommandError(_NOT_EXECMAP) from None
            self.elsewhere, was_left, self._left = work.elsewhere, self._left, work.waiting + work.running
            if not (lease := work.lease):
                if work.running and not self._held and was_left != self._left:
                    complain(f"Waiting for {counted(work.running, 'set-up')} that other runners have.")
                return bool(work.running or self._held)
            self._held[f"{_LEASES}{lease.id}/"] = lease
            complain(f"Probing {_named(lease)}. {work.waiting} more waiting.")
            threading.Thread(target=self._probe, args=[lease], daemon=True).start()
        return True

    def _probe(self, lease: Lease) -> None:
        try:
            self._done.put((lease, self._report(lease)))
        except Exception as error:
            self._done.put((lease, error))

    def _report(self, lease: Lease) -> ProbeReport:
        reading = read_as_registered(lease.sources(), lease.agent, lease.answers)
        try:
            if errors_of(reading, lease.agent):
                raise ProbeError("One of its files cannot be read. `execmap scan` names it.")
            job = replace(
                self.template,
                scope=Scope(lease.boundary, load_catalog()),
                digests=file_digests(reading),
                files=files_to_copy(reading, lease.agent),
                only=lease.subjects,
                control_runs=self.template.control_runs.copy(),
            )
            found = _Probed.model_validate_json(supervised(_probed, job, self.scratch))
        except ProbeError as error:
            return self._impossible(lease, str(error))
        self.template.control_runs.update(found.control_runs)
        return found.report

    def _impossible(self, lease: Lease, reason: str) -> ProbeReport:
        # Other teams read the reason, and the folder is no part of the set-up.
        for folder in {one.folder for one in lease.files} - {""}:
            reason = reason.replace(f"{folder}/", "")
        result: dict[str, Any] = {"result": "inconclusive", "reason": reason[:5_000], "attempts": []}
        named = suites().compositions
        return ProbeReport(
            run=secrets.token_hex(16),
            gathered_at=datetime.now(UTC),
            driver="agent",
            agent=lease.agent,
            agent_version=self.runner.version,
            platform=platform.platform(terse=True),
            digests={},
            results=[CompositionTest(composition=one, **result) for one in lease.subjects if one in named],
            controls=[ControlTest(control=one, **result) for one in lease.subjects if one not in named],
        )

    def _send(self, lease: Lease, report: ProbeReport | Exception) -> None:
        if isinstance(report, Exception):
            raise report
        path, body = f"{_LEASES}{lease.id}/", report.model_dump(mode="json")
        try:
            reply = self.server.send("POST", path, body, not_found="Another runner has taken it over.")[1]
        except NotFoundError as error:
            complain(f"Dropped {_named(lease)}. {error}")
        else:
            waiting = [one["subject"] for one in reply["recorded"] if one["review"] == "pending"]
            about = lease.model_dump(include={"setup", "deployment", "deployments"})
            self.runs.append(about | {"awaiting_review": waiting} | body)
            complain(f"[{len(self.runs)}] {_named(lease)}: {_tally(self.runs[-1:])}")
        del self._held[path]

    def results(self) -> set[str]:
        return {one["result"] for run in self.runs for one in _tests(run)}

    def show(self, *, as_json: bool) -> None:
        if as_json:
            show_json({"runs": self.runs})
        for line in self._summary():
            complain(line) if as_json else show(line)

    def _summary(self) -> Iterator[str]:
        tested = f"{AGENT_LABELS[self.runner.agent]} {release_name(*self.runner.release)}"
        if self.runs:
            covered = counted(sum(run["deployments"] for run in self.runs), "deployment")
            yield f"Tested {counted(len(self.runs), 'set-up')} of {covered} with {tested}: {_tally(self.runs)}"
        else:
            yield f"Nothing to do for {tested}."
        for run in self.runs:
            for one in _tests(run):
                if one["result"] != "passed":
                    subject = one.get("composition") or one["control"]
                    yield printable(f"  {run['deployment']}: {subject}: {one['result']}. {one['reason']}")
        for other in self.elsewhere:
            release = printable(release_name(other.version, other.system))
            yield f"Left for a runner with {release}: {counted(other.deployments, 'deployment')}."


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _named(lease: Lease) -> str:
    return printable(lease.deployment) + (f" and {lease.deployments - 1} like it" if lease.deployments > 1 else "")


def _tests(run: dict[str, Any]) -> list[dict[str, Any]]:
    return [*run["results"], *run["controls"]]


def _tally(runs: list[dict[str, Any]]) -> str:
    counts = Counter(one["result"] for run in runs for one in _tests(run))
    waiting = sum(len(run["awaiting_review"]) for run in runs)
    review = f" ({waiting} awaiting review)" if waiting else ""
    return f"{counts['passed']} passed{review}, {counts['failed']} failed, {counts['inconclusive']} inconclusive."
