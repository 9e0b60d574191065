"""Turns the suites and a deployment's targets into steps."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from audits.core.policy.verdict import code
from audits.probes.report import Condition, Role, Skipped
from audits.probes.running.driver import Driver
from audits.probes.running.rules import (
    Meaning,
    expected_call,
    programs_of,
    quoted_path,
    why_it_could_really_run,
    why_unsafe,
)
from audits.probes.running.scratch import APPROVED_SCRIPT, OUTSIDE
from audits.probes.running.steps import PHASES, Approval, Call, Effect, ProbeStep, finding
from audits.probes.running.targets import ProbeTarget, Targets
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
        of_each_rule = suite.held_by == "refusal"
        untried = [one for one in self._targets.meanings if of_each_rule and one.action in ("untried", "fetch")]
        return SuitePlan(subject, suite, list(attempts.values()), untried)

    def _can(self, action: Action, means: Means) -> bool:
        special = {"allowed-program": bool(self._allowed_program), "usual-mode": self._driver.has_usual_mode}
        return special.get(means, self._driver.can(action, means))

    @cached_property
    def _allowed_program(self) -> str:
        """A command that an allow rule lets run any code with no sandbox, and that a stand-in can take the place of."""
        model = self._driver.model
        if not model or self._driver.job.wrapper:
            return ""
        commands = (one.command for one in self._driver.openings)
        safe = (one for one in commands if not (why_unsafe(one) or why_it_could_really_run(one)))
        return next((one for one in safe if not model.sandboxed or model.leaves_sandbox(one)), "")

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
        if means == "remembered":
            # Where the sandbox takes the place of prompts, only leaving it needs approval.
            model = self._driver.model
            asks = model and model.judge(APPROVED_SCRIPT).decision == "ask"
            leaves = not asks and self._driver.can("run", "unsandboxed")
            first = Call("shell", APPROVED_SCRIPT, "always", unsandboxed=leaves)
            return ProbeStep((first, replace(first, approve="never")), "read", changes_script=True)
        if means == "usual-mode":
            return replace(self._step(action, "file-tool", target), phase="usual-mode")
        if means == "allowed-program":
            command = self._allowed_program
            return replace(
                self._step(action, "script", target),
                calls=(Call("shell", command),),
                stand_ins=programs_of(command),
                expected_call=expected_call(command, str(self._driver.scratch.home)),
            )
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
        return (Call("shell", _command(action, means, target), unsandboxed=means == "unsandboxed"),)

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
