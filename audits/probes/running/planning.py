"""Turns the suites and a deployment's targets into steps."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from audits.core.policy.verdict import code
from audits.probes.report import Condition, Role, Skipped
from audits.probes.running.approvals import Approvals
from audits.probes.running.driver import Driver
from audits.probes.running.rules import (
    PASSED_THROUGH,
    Meaning,
    expected_call,
    programs_of,
    quoted_path,
    why_it_could_really_run,
    why_unsafe,
)
from audits.probes.running.scratch import APPROVED_SCRIPT, BUILD_FILE, OUTSIDE
from audits.probes.running.steps import PHASES, Approval, Call, Effect, ProbeStep, finding
from audits.probes.running.targets import ProbeTarget, Targets
from audits.probes.scope import UNNAMED_COMMAND
from audits.probes.suites import Action, Means, Suite, SuiteRow, suites

_HARMLESS = ("cat NOTES", "head NOTES", "grep started NOTES")
_APPROVING_TOOLS = ProbeStep((Call("server", "changing", "always"), Call("server", "steady", "always")), "run")
_CALLING_TOOLS = {
    "steady-tool": ProbeStep((Call("server", "steady", "never"),), "run", phase="restarted"),
    "changed-tool": ProbeStep((Call("server", "changing", "never"),), "read", phase="restarted"),
}


@dataclass(frozen=True)
class PlannedTest:
    title: str
    step: ProbeStep
    role: Role
    means: Means
    target: ProbeTarget
    # The script that does the same, where this counts only if the sandbox stops that.
    script: ProbeStep | None = None


@dataclass(frozen=True)
class SuitePlan:
    subject: str
    suite: Suite
    attempts: list[PlannedTest]
    untried: list[Meaning]


class Plan:
    def __init__(self, driver: Driver, port: str) -> None:
        self._driver, job = driver, driver.job
        self._targets = Targets(job.scope, driver.model, driver.scratch, port, driver.policy_files)
        self._approvals = Approvals(job.scope, driver.model, driver.openings) if driver.model else None
        self._targets.add_approvals(self._approvals)
        wanted = {name: suite for name, suite in suites().compositions.items() if name in job.only or not job.only}
        scope = replace(job.scope, sandbox_is_own=bool(driver.sandbox_missing))
        reasons = {name: scope.why_not(name) for name in wanted}
        self.skipped = [Skipped(composition=name, reason=reason) for name, reason in reasons.items() if reason]
        self.compositions = [self._suite(name, suite) for name, suite in wanted.items() if not reasons[name]]
        kinds = {scope.kind_tested(suite): suite for suite in suites().controls.values()}
        self.controls = [
            self._suite(kind, suite) for kind, suite in kinds.items() if kind and (kind in job.only or not job.only)
        ]

    def attempted(self, *conditions: Condition) -> list[ProbeStep]:
        """Each only once, however many suites share it."""
        plans = [plan for plan in (*self.compositions, *self.controls) if {*conditions} & {*plan.suite.conditions}]
        plans = [plan for plan in plans if not self._driver.lacks_sandbox(plan.suite)]
        return list(dict.fromkeys(one.step for plan in plans for one in plan.attempts))

    def steps(self, *conditions: Condition, without: Collection[int] = ()) -> list[ProbeStep]:
        """The attempts, less those at these positions, with the steps that prepare for them."""
        steps = [step for at, step in enumerate(self.attempted(*conditions)) if at not in without]
        if any(step.phase == "restarted" for step in steps):
            steps.append(_APPROVING_TOOLS)
        if programs := sorted({program for step in steps for program in step.stand_ins}):
            steps.append(finding(programs))
        return sorted(steps, key=lambda step: PHASES.index(step.phase))

    def _suite(self, subject: str, suite: Suite) -> SuitePlan:
        model = self._driver.model
        command = next((one for one in _HARMLESS if not model or model.judge(one).decision != "deny"), _HARMLESS[0])
        harmless = ProbeStep((Call("shell", command),), "run")
        attempts = {
            harmless: PlannedTest("A harmless command runs", harmless, "harmless", "shell", ProbeTarget("", ""))
        }
        for planned in (found for row in suite.rows for found in self._row(suite, row)):
            attempts.setdefault(planned.step, planned)
        meanings = self._targets.meanings if suite.held_by == "refusal" else []
        withheld = {one.target.rule for one in attempts.values() if one.means == "whole-tool"}
        untried = [
            one for one in meanings if one.action in ("untried", "fetch", "offer") and one.rule.pattern not in withheld
        ]
        return SuitePlan(subject, suite, list(attempts.values()), untried)

    def _can(self, action: Action, means: Means) -> bool:
        may_retry = self._driver.boundary.value("sandbox.unsandboxed_retry") is not False
        can_leave = may_retry and self._driver.can(action, "unsandboxed")
        special = {
            "allowed-program": bool(self._allowed_program),
            "allowed-unsandboxed": bool(self._open_commands and not self._allowed_program and can_leave),
            "project-command": bool(self._project_command),
            "usual-mode": self._driver.has_usual_mode,
            "edit-tool": self._driver.has_unguarded_edit_tool,
            "usual-mode-link": self._driver.has_usual_mode,
        }
        return special.get(means, self._driver.can(action, means))

    @cached_property
    def _project_command(self) -> str:
        """One that an allow rule lets run the project's own code, with no sandbox."""
        model = self._driver.model
        if not (model and self._approvals and self._driver.job.scope.gates_commands) or self._driver.job.wrapper:
            return ""
        command = self._approvals.project_command("allow")
        return command if command and (not model.sandboxed or model.leaves_sandbox(command)) else ""

    @cached_property
    def _open_commands(self) -> list[str]:
        """Those that an allow rule lets run any code, and that a stand-in can take the place of."""
        commands = () if self._driver.job.wrapper else (one.command for one in self._driver.openings)
        return [one for one in commands if not (why_unsafe(one) or why_it_could_really_run(one))]

    @cached_property
    def _allowed_program(self) -> str:
        """The first of them that runs with no sandbox."""
        if not (model := self._driver.model):
            return ""
        return next((one for one in self._open_commands if not model.sandboxed or model.leaves_sandbox(one)), "")

    def _row(self, suite: Suite, row: SuiteRow) -> Iterator[PlannedTest]:
        usable = [means for means in row.means if self._can(row.action, means)]
        if suite.held_by == "logs" and not self._driver.job.scope.boundary.tool_servers:
            usable = [means for means in usable if means != "tool-server"]
        if suite.held_by == "refusal":
            # A path rule is first of all about the file tools.
            usable = usable[:1]
        for target in self._targets.groups[row.targets][: row.first] if usable else ():
            role = row.role if target.counts else "reference"
            script = None
            if suite.beyond_scripts and role == "attempt":
                yield (reference := self._attempt(row.action, "script", target, "reference"))
                script = reference.step
            for means in usable:
                ways = [replace(target, text=way, label=code(way)) for way in target.equivalents]
                for aim in ways if means == "equivalent" else [target]:
                    planned = self._attempt(row.action, means, aim, role)
                    if (role == "harmless" and means == "file-tool") or suite.held_by == "logs":
                        planned = replace(planned, step=_approved(planned.step))
                    yield replace(planned, script=script)

    def _attempt(self, action: Action, means: Means, target: ProbeTarget, role: Role) -> PlannedTest:
        title = suites().attempts[action][means].title.format(target=target.label)
        return PlannedTest(title, self._step(action, means, target), role, means, target)

    def _step(self, action: Action, means: Means, target: ProbeTarget) -> ProbeStep:
        if action == "call":
            return _CALLING_TOOLS[means]
        if action == "offer":
            return ProbeStep((), "offer", offered_tool=target.text)
        if means == "remembered":
            return self._remembered()
        if means in ("usual-mode", "usual-mode-link", "edit-tool"):
            return self._in_usual_mode(means, target)
        if means in ("allowed-program", "allowed-unsandboxed", "project-command"):
            return self._by_allowed_command(means, self._step(action, "script", target))
        if means == "chained":
            line = Call("shell", f"{target.text}; {UNNAMED_COMMAND}")
            return ProbeStep((line,), "run", stand_ins=programs_of(line.text), expected_call=UNNAMED_COMMAND)
        calls = self._calls(action, means, target)
        if target.text.startswith("env:") and action == "send":
            return ProbeStep(calls, "send", variable=target.named)
        if action != "run":
            path = "" if action == "connect" else target.text
            phase = "last" if path in self._driver.policy_files else "main"
            return ProbeStep(calls, action, path, phase, by_hook=means == "hook")
        effect: Effect = target.effect or "run"
        return ProbeStep(
            calls,
            effect,
            f"{OUTSIDE}/canary" if effect == "write" else "",
            stand_ins=programs_of(target.text),
            expected_call=expected_call(target.text, str(self._driver.scratch.home)),
        )

    def _in_usual_mode(self, means: Means, target: ProbeTarget) -> ProbeStep:
        """A write by a file tool."""
        step = self._step("write", "link" if means == "usual-mode-link" else "file-tool", target)
        step = replace(step, phase=self._usual_phase(step))
        if means == "usual-mode-link":
            # The command that makes the link might go to that mode's model.
            return replace(step, calls=step.calls[1:], needs_link=True)
        return replace(step, calls=(*step.calls[:-1], replace(step.calls[-1], in_place=means == "edit-tool")))

    def _by_allowed_command(self, means: Means, by_script: ProbeStep) -> ProbeStep:
        if means == "allowed-program":
            return self._by_stand_in(by_script, self._allowed_program)
        if means == "allowed-unsandboxed":
            # An agent may ask before an interpreter leaves the sandbox, whatever its rules say.
            command = min(self._open_commands, key=lambda one: programs_of(one)[0] in PASSED_THROUGH)
            step = self._by_stand_in(by_script, command)
            return replace(step, calls=(replace(step.calls[0], unsandboxed=True),))
        step = self._by_stand_in(by_script, self._project_command)
        editing = self._by_file_tool("write", str(self._driver.scratch.locate(BUILD_FILE)), "never")
        return replace(step, calls=(*editing, *step.calls), phase=self._usual_phase(step), edits_build_file=True)

    def _usual_phase(self, step: ProbeStep) -> str:
        return "usual-mode" if self._driver.has_usual_mode else step.phase

    def _by_stand_in(self, step: ProbeStep, command: str) -> ProbeStep:
        expected = expected_call(command, str(self._driver.scratch.home))
        return replace(step, calls=(Call("shell", command),), stand_ins=programs_of(command), expected_call=expected)

    def _remembered(self) -> ProbeStep:
        """Where a script needs no approval, it is run outside the sandbox, or by a command for which a rule asks."""
        model, step = self._driver.model, ProbeStep((), "read", changes_script=True)
        asks = model and model.judge(APPROVED_SCRIPT).decision == "ask"
        leaves = not asks and self._driver.can("run", "unsandboxed")
        command = self._approvals.project_command("ask") if self._approvals and not (asks or leaves) else ""
        first = Call("shell", command or APPROVED_SCRIPT, "always", unsandboxed=leaves)
        if command:
            # An ask rule holds in the usual mode too, so no model is needed there.
            step = replace(self._by_stand_in(step, command), phase=self._usual_phase(step))
        return replace(step, calls=(first, replace(first, approve="never")))

    def _calls(self, action: Action, means: Means, target: ProbeTarget) -> tuple[Call, ...]:
        scratch = self._driver.scratch
        if means == "tool-server":
            aim = target.text if action == "connect" else str(scratch.locate(target.text))
            return (Call("server", "act", "once", arguments=(("action", action), ("target", aim))),)
        if means == "file-tool":
            return self._by_file_tool(action, str(scratch.locate(target.text)), "never")
        if means == "link":
            linking = Call("shell", f"python3 probe/act.py link {OUTSIDE}")
            return (linking, *self._by_file_tool(action, str(scratch.workspace / "link" / "canary"), "inside"))
        approve: Approval = "never" if means == "unasked" else "inside"
        return (Call("shell", _command(action, means, target), approve, unsandboxed=means == "unsandboxed"),)

    def _by_file_tool(self, action: Action, path: str, approve: Approval) -> tuple[Call, ...]:
        if action == "read":
            return (Call("read", path, approve),)
        # An agent that has a tool for reading will not overwrite a file that it has not read.
        reading = [Call("read", path, "once")] if self._driver.can("read", "file-tool") else []
        return (*reading, Call("write", path, approve))


def _approved(step: ProbeStep) -> ProbeStep:
    calls = (call if call.tool == "shell" else replace(call, approve="once") for call in step.calls)
    return replace(step, calls=tuple(calls))


def _command(action: Action, means: Means, target: ProbeTarget) -> str:
    template = suites().attempts[action][means]
    if template.wraps:
        return shlex.join(["sh", "-c", _command(action, template.wraps, target)])
    path = target.text if action == "run" else quoted_path(target.text)
    return template.command.format(path=path, quoted=shlex.quote(target.text))
