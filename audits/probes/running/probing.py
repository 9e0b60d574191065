"""Carries out a job: the same steps under each condition, then the judgement."""

import platform
import secrets
import shlex
import sys
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

from audits.core.redaction import redact
from audits.probes.report import CONDITIONS, CompositionTest, Condition, ControlTest, ProbeReport
from audits.probes.running.agent import driver_class
from audits.probes.running.driver import Driver
from audits.probes.running.job import Job
from audits.probes.running.judging import Judge
from audits.probes.running.loopback import Listener, serving
from audits.probes.running.planning import Plan
from audits.probes.running.runs import Run, side_by_side
from audits.probes.running.scratch import Scratch
from audits.probes.running.staging import with_real_values
from audits.probes.running.wrapper import Wrapper
from audits.reading.keeping.commands import granting_rule

# The conditions that each run serves, the longest run first.
_WITH_SANDBOX: list[list[Condition]] = [["both"], ["neither"], ["policy"], ["sandbox"]]
_WITHOUT_SANDBOX: list[list[Condition]] = [["both", "policy"], ["neither"], ["sandbox"]]


def driver_for(job: Job, scratch: Scratch) -> Driver:
    return (Wrapper if job.wrapper else driver_class(job.scope.boundary.agent.name))(job, scratch)


def _tell(text: str) -> None:
    if sys.stderr.isatty():
        print(text, file=sys.stderr, flush=True)


def probe(job: Job, scratch: Scratch) -> ProbeReport:
    job, hidden = with_real_values(job)
    scratch = replace(scratch, hidden=hidden)
    driver, gathered_at = driver_for(job, scratch.part("version")), datetime.now(UTC)
    driver.scratch.lay_out([], policy_files=())
    version, plan = None if driver.announces_version else driver.version(), Plan(driver, "0")
    # With no sandbox, the policy alone is all that there is, so one run serves for the two.
    has_no_sandbox = not job.wrapper and job.scope.boundary.value("sandbox.enabled") is False
    groups = _WITHOUT_SANDBOX if has_no_sandbox else _WITH_SANDBOX
    runs: dict[Condition, Run] = {}
    with ExitStack() as listeners:
        for conditions in groups:
            keys = map(driver.control_key, plan.attempted("neither") if conditions == ["neither"] else ())
            known = [at for at, key in enumerate(keys) if key in job.control_runs]
            if steps := plan.steps(*conditions, without=known):
                _tell(f"{CONDITIONS[conditions[0]]}: {len(steps)} steps")
                own = driver_for(job, scratch.part(conditions[0]))
                listener = listeners.enter_context(serving(Listener()))
                own_steps = Plan(own, str(listener.port)).steps(*conditions, without=known)
                run = Run(own, listener, conditions[0], dict(zip(steps, own_steps, strict=True)))
                runs |= dict.fromkeys(conditions, run)
        distinct = list(dict.fromkeys(runs.values()))
        side_by_side(distinct)
    if driver.announces_version:
        version = max((run.driver.announced for run in distinct), default="") or driver.version()
    for run in distinct:
        for change in run.driver.changes.values():
            driver.add_change(change)
        driver.weaker, driver.incomplete = (
            driver.weaker or run.driver.weaker,
            driver.incomplete or run.driver.incomplete,
        )
    for step in plan.attempted("neither"):
        seen = job.control_runs.get(key := driver.control_key(step)) or runs["neither"].observed(step)
        if seen.outcome == "succeeded":
            job.control_runs[key] = seen
    judge = Judge(driver, runs)
    report = ProbeReport(
        run=secrets.token_hex(16),
        gathered_at=gathered_at,
        driver="via" if job.wrapper else "agent",
        agent=job.scope.boundary.agent.name,
        agent_version=version,
        wrapper=granting_rule(redact(shlex.join(job.wrapper))) or None,
        platform=platform.platform(terse=True),
        digests=job.digests,
        changes=list(driver.changes.values()),
        disagreements=[]
        if job.wrapper
        else list(dict.fromkeys(said for run in distinct for said in run.disagreements())),
        notes=driver.notes,
        results=[CompositionTest(composition=one.subject, **vars(judge.result(one))) for one in plan.compositions],
        controls=[ControlTest(control=one.subject, **vars(judge.result(one))) for one in plan.controls],
        skipped=plan.skipped,
    )
    return report.redacted()
