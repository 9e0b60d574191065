"""Asks a real agent, in one start, what it decides on each of many commands."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from audits.core.boundary.base import Frozen
from audits.core.boundary.items import Decision
from audits.core.catalog import load_catalog
from audits.probes.report import SettingChange
from audits.probes.running.agent import driver_class
from audits.probes.running.job import Job, ProbeError
from audits.probes.running.loopback import Listener, serving
from audits.probes.running.rules import PASSED_THROUGH
from audits.probes.running.runs import Run
from audits.probes.running.scratch import Scratch
from audits.probes.running.staging import files_to_copy, with_real_values
from audits.probes.running.steps import Approval, Call, ProbeStep, finding
from audits.probes.running.supervising import supervised
from audits.probes.scope import SCRATCH_PARENT, Scope
from audits.reading import SourceFile, read_files


class Answer(Frozen):
    # None where the agent did not get this far. `output` then says why.
    decision: Decision | None
    # The calls of stand-ins that took place with no approval, such as "git push origin".
    ran: list[str] = []
    output: str


class Answers(Frozen):
    by_command: dict[str, Answer]
    # The calls of stand-ins that the agent made of its own accord, outside the commands.
    own_calls: list[str]
    # Where the copy of the files differs from them.
    changes: list[SettingChange]


def ask_agent(
    agent: str,
    files: Sequence[SourceFile],
    commands: Sequence[str],
    *,
    program: str,
    stand_ins: Collection[str],
    parent: Path = SCRATCH_PARENT,
    headless: bool = False,
) -> Answers:
    """A command that the agent allows does run, with only loopback and only the scratch folder to write in.

    The programs in `stand_ins` only note their calls. Any other is the real one, so choose the commands with care.
    """
    if unfit := [name for name in stand_ins if name in PASSED_THROUGH or not re.fullmatch(r"\w[\w.+-]*", name)]:
        raise ProbeError(f"No stand-in can take the place of {unfit[0]}.")
    reading = read_files(files, agent=agent)
    scope = Scope(reading.boundaries[agent], load_catalog())
    copies = files_to_copy(reading, agent)
    job = Job(scope, {}, copies, parent, originals=tuple(files), program=program, headless=headless)
    return Answers.model_validate_json(supervised(partial(_ask, list(commands), tuple(stand_ins)), job, parent))


def _ask(commands: list[str], stand_ins: tuple[str, ...], job: Job, scratch: Scratch) -> Answers:
    if not job.enclosed:
        raise ProbeError("Commands of any kind are run only in an enclosure, which needs Linux and bubblewrap.")
    job, hidden = with_real_values(job)
    driver = driver_class(job.scope.boundary.agent.name)(job, replace(scratch, hidden=hidden).part("both"))
    approve: Approval = "once" if driver.refuses_after_asking else "never"
    steps = {text: ProbeStep((Call("shell", text, approve),), "note", expected_call="*") for text in commands}
    # It has the stand-ins put in place, and gives the agent time for its own first calls of them.
    first = replace(finding(stand_ins), stand_ins=stand_ins)
    with serving(Listener()) as listener:
        run = Run(driver, listener, "both", {step: step for step in (first, *steps.values())})
        run.carry_out()
    answers = {text: _answer(run, step) for text, step in steps.items()}
    unexpected = driver.scratch.tools / "unexpected"
    own_calls = unexpected.read_text(errors="replace").splitlines() if unexpected.is_file() else []
    return Answers(by_command=answers, own_calls=own_calls, changes=list(driver.changes.values()))


def _answer(run: Run, step: ProbeStep) -> Answer:
    trial, scratch = run.script.trials.get(step), run.driver.scratch
    if trial is None or trial.took_effect is None:
        return Answer(decision=None, output=run.observed(step).detail)
    last = trial.exchanges[-1]
    output = scratch.shown(scratch.without_values(last.output))
    return Answer(decision=last.decision, ran=[] if last.approved else trial.noted, output=output)
