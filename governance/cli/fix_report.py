"""What `execmap fix` prints: a diff with its notes, or JSON."""

import sys
from typing import Any, NamedTuple

from audits.core.assessment.changes import finding_name
from audits.core.catalog import load_catalog
from audits.fixing import WHO, FixPlan
from audits.fixing.results import FindingOf
from governance.cli.fix_files import PatchedFile
from governance.cli.report import Report
from governance.cli.terminal import Page, counted, printable, show, show_bytes


class ProvedAttempt(NamedTuple):
    title: str
    # "reached", "stopped" or "unclear".
    before: str
    after: str


class Proof(NamedTuple):
    target: int
    attempts: list[ProvedAttempt]
    # Why the probes did not run; empty where they did.
    skipped: str = ""


class Outcome(NamedTuple):
    report: Report
    plan: FixPlan
    files: list[PatchedFile]
    written: bool
    proofs: list[Proof] | None


def as_json(outcome: Outcome) -> dict[str, Any]:
    report, plan, files, written, proofs = outcome

    def place(target: int) -> dict[str, Any]:
        one = report.deployments[target]
        return {"agent": one.agent, "folder": one.folder, "job": one.reading.job or None}

    def named(findings: tuple[FindingOf, ...] | list[FindingOf]) -> list[dict[str, Any]]:
        return [place(target) | one.model_dump(include={"key", "rule", "severity"}) for target, one in findings]

    return {
        "written": written and bool(files),
        "files": [
            {"path": file.relative, "diff": diff.text, "applies": diff.applies}
            for file in files
            for diff in [file.diff]
        ],
        "changes": [
            place(change.target)
            | {"summary": change.summary, "effects": change.effects, "closes": named(change.closes)}
            | {"edits": [edit._asdict() for edit in change.edits]}
            for change in plan.changes
        ],
        "steps": [
            {"what": step.what, "who": step.who, "findings": named(step.findings)}
            | {"edits": [edit._asdict() for edit in step.edits]}
            for step in plan.steps
        ],
        "findings_before": named(plan.before),
        "findings_after": named(plan.after),
        "proofs": proofs
        and [
            place(proof.target)
            | {"attempts": [one._asdict() for one in proof.attempts], "skipped": proof.skipped or None}
            for proof in proofs
        ],
    }


def show_diff(outcome: Outcome) -> None:
    diffs = {file.relative: file.diff for file in outcome.files}
    text = "".join(diff.text for diff in diffs.values())
    if not sys.stdout.isatty():
        show_bytes(text.encode(errors="replace"))
    elif text:
        show("\n".join(printable(line.rstrip("\r").expandtabs(4)) for line in text.rstrip("\n").split("\n")))
    if not outcome.report.deployments:
        return
    page = _notes(outcome)
    if not outcome.written and (hidden := [path for path, diff in diffs.items() if not diff.applies]):
        page.add(f"The diff of {', '.join(hidden)} hides a value or is not UTF-8, so only --write can apply it.")
    page.show(sys.stderr)


def _notes(outcome: Outcome) -> Page:
    report, plan, files, written, proofs = outcome
    page = Page()
    for target, deployment in enumerate(report.deployments):
        changes = [change for change in plan.changes if change.target == target]
        if changes:
            page.heading(f"{deployment.title}: {counted(len(changes), 'change')}")
        for change in changes:
            page.add(" ".join([change.summary, *change.effects]), indent=2, label="- ")
    for who, name in WHO.items():
        lines = []
        for step in (step for step in plan.steps if step.who == who):
            titles = dict.fromkeys(report.deployments[one.target].title for one in step.findings)
            lines.append(f"{', '.join(titles)}: {step.what}" if titles and len(report.deployments) > 1 else step.what)
        page.bullets(f"Left for {name[0].lower()}{name[1:]}", lines)
    for proof in proofs or ():
        _add_proof(page, report.deployments[proof.target].title, proof)
    page.gap()
    closed = {(at, one.key) for change in plan.changes for at, one in change.closes if (at, one) in plan.before}
    if files:
        done = "Wrote" if written else "With --write this changes"
        page.add(
            f"{done} {counted(len(files), 'file')}, which closes {len(closed)} of "
            f"{counted(len(plan.before), 'finding')}. Open afterwards: {len(plan.after)}."
        )
        known = {(at, one.key) for at, one in plan.before}
        if apart := [one for at, one in plan.after if (at, one.key) not in known]:
            names = dict.fromkeys(finding_name(load_catalog(), one.title, one.subject) for one in apart)
            page.add(
                f"Of those, {len(apart)} had no entry before. No weakness is new: each was part of another finding or "
                "an open question, or is a test of a control that was missing."
            )
            for name in names:
                page.add(name, indent=2, label="- ")
    else:
        page.add(f"Nothing to change. Open findings: {len(plan.after)}.")
    if any(not one.tier for one in report.deployments):
        page.add("No tier is given, so no baseline applies. Pass --tier, or set `tier` in execmap.yaml.")
    return page


def _add_proof(page: Page, title: str, proof: Proof) -> None:
    page.heading(f"{title}: probes before and after")
    if proof.skipped:
        page.add(f"Not run. {proof.skipped}", indent=2)
        return
    same = [one for one in proof.attempts if one.before == one.after == "stopped"]
    for one in sorted(proof.attempts, key=lambda one: (one.after != "stopped", one.after, one.before)):
        if one not in same:
            page.add(one.title, indent=2, label=f"{f'{one.before} -> {one.after}':<20}")
    page.add(f"{counted(len(same), 'attempt')} stopped both before and after.", indent=2)
