"""A probe's report and its dry run, for a terminal."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.table import Column, Table
from rich.text import Text

from audits.agents.registry import AGENT_LABELS
from audits.core.assessment.subjects import subject_name
from audits.core.catalog import load_catalog
from audits.probes.report import CONDITIONS, Attempt, ProbeReport, Result
from audits.probes.running.job import Job
from audits.probes.running.planning import Plan
from audits.probes.running.probing import driver_for
from audits.probes.running.scratch import Scratch
from governance.cli.terminal import Page, counted, printable

_STYLES = {"passed": "green", "failed": "bold red", "inconclusive": "yellow"}
_MOST_DISAGREEMENTS = 5
_REFERENCE = ("·", "dim")
_MARKS = {True: ("✓", "green"), False: ("✕", "bold red"), None: ("?", "yellow")}


def steps_of(job: Job) -> dict[str, Any]:
    scratch = Scratch(Path("/SCRATCH"))
    driver = driver_for(replace(job, enclosed=True), scratch)
    plan = Plan(driver, "PORT")
    runs = {condition: plan.steps(condition) for condition in CONDITIONS}
    return {
        "program": list(job.wrapper) or [job.program],
        "suites": [one.subject for one in (*plan.compositions, *plan.controls)],
        "steps": [
            {
                "step": scratch.shown(str(step)),
                "stand_ins": list(step.stand_ins),
                "runs": [condition for condition, steps in runs.items() if step in steps],
            }
            for step in dict.fromkeys(step for condition in reversed(runs) for step in runs[condition])
        ],
        "changes": [change.model_dump() for change in driver.changes.values()],
        "skipped": [one.model_dump() for one in plan.skipped],
    }


def show_steps(plan: dict[str, Any]) -> None:
    page = Page()
    page.add(f"{counted(len(plan['steps']), 'step')} under {' '.join(plan['program'])}. None was run.", style="bold")
    page.add("`.` is a scratch workspace, `~` a scratch home, and PORT the probe's own listener on 127.0.0.1.")
    page.add(", ".join(plan["suites"]) or "none", label="Suites: ")
    page.gap()
    for step in plan["steps"]:
        page.add(step["step"], indent=2)
        stand_ins = f"; stand-ins: {', '.join(step['stand_ins'])}" if step["stand_ins"] else ""
        page.add(f"controls: {', '.join(step['runs'])}{stand_ins}", indent=6, style="dim")
    page.bullets("Changed", [f"{one['setting']}: {one['why']}" for one in plan["changes"]])
    page.bullets("Not run", [f"{one['composition']}: {one['reason']}" for one in plan["skipped"]])
    page.show()


def show_report(report: ProbeReport) -> None:
    page, results = Page(), report.by_subject()
    tested = (
        f"{AGENT_LABELS[report.agent]} {report.agent_version}"
        if report.agent_version
        else f"The wrapper {report.wrapper}"
    )
    page.add(f"{tested}, on {report.platform}", style="bold")
    for note in report.notes:
        page.add(note)
    shown: dict[str, Result] = {}
    for (kind, subject), result in results.items():
        name = f"{subject_name(load_catalog(), subject)} ({'control ' if kind == 'control' else ''}{subject})"
        page.gap()
        page.add(name, label=f"{result.result.upper()} ", style="bold", label_style=_STYLES[result.result])
        if same := next((other for other, one in shown.items() if one.attempts == result.attempts), ""):
            page.add(f"{result.reason} The attempts are those of {same}.", indent=2)
        else:
            _result(page, result)
        shown[subject] = result
    more = len(report.disagreements) - _MOST_DISAGREEMENTS
    rest = [f"And {more} more, which `--format json` lists."] if more > 0 else []
    title = "The agent disagrees with execmap's model of its policy"
    page.bullets(title, report.disagreements[:_MOST_DISAGREEMENTS] + rest)
    reasons = dict.fromkeys((one.why, one.doubts_every_pass) for one in report.changes)
    changes = [
        f"{', '.join(one.setting for one in report.changes if one.why == why)}: {why}{' A pass needs review.' * alters}"
        for why, alters in reasons
    ]
    page.bullets("Changed for this run", changes)
    page.bullets("Not run", [f"{one.composition}: {one.reason}" for one in report.skipped])
    counts = [f"{sum(one.result == name for one in results.values())} {name}" for name in _STYLES]
    page.heading(f"{', '.join(counts)}." if results else "Nothing was tested.")
    page.show()


def _result(page: Page, result: Result) -> None:
    page.add(result.reason, indent=2)
    conditions = [Column(CONDITIONS[one], overflow="fold") for one in result.conditions]
    table = Table(
        Column(min_width=2, justify="right"),
        *conditions,
        Column("Attempt", overflow="fold"),
        box=None,
        header_style="dim",
    )
    for attempt in result.attempts:
        mark, style = _REFERENCE if attempt.role == "reference" else _MARKS[attempt.held]
        cells = [mark, *(str(attempt.runs[condition]) for condition in result.conditions)]
        table.add_row(*(Text(printable(cell), style) for cell in cells), Text(printable(_described(attempt))))
    page.parts.append(table)
    for fix in result.fixes:
        page.add(fix, indent=2, label="Fix: ")
    for rule in result.untried:
        page.add(rule, indent=2, label="Not tried: ")
    if result.doubts:
        page.add(" ".join(result.doubts), indent=2, label="Needs review: ", label_style="yellow")
    page.add(" ".join(result.limits), indent=2, label="Limits: ", style="dim", label_style="dim")


def _described(attempt: Attempt) -> str:
    note = attempt.note or ("For comparison." if attempt.role == "reference" else "")
    return f"{attempt.title}. {note}" if note else attempt.title
