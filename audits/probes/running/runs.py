"""One run: the steps under one condition, in a scratch folder and with a listener of its own."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from audits.core.policy.verdict import code
from audits.probes.report import Condition, Observation
from audits.probes.running.driver import Driver
from audits.probes.running.loopback import Listener
from audits.probes.running.processes import StalledError, interrupt
from audits.probes.running.script import ProbeScript
from audits.probes.running.steps import ProbeStep


class Run:
    script: ProbeScript

    def __init__(
        self, driver: Driver, listener: Listener, condition: Condition, steps: Mapping[ProbeStep, ProbeStep]
    ) -> None:
        """`steps` maps each step of the plan to the same step with this run's paths and port."""
        self.driver, self._listener, self._condition, self._steps = driver, listener, condition, steps
        # The log records that the agent exported.
        self.logs: list[str] = []

    def carry_out(self) -> None:
        self._once()
        if self.driver.adapts_to(" ".join(one.output for one in self.script.exchanges.values())):
            self._once()

    def _once(self) -> None:
        driver, scratch, steps = self.driver, self.driver.scratch, list(self._steps.values())
        # The sandbox alone is tested with no rule that would let a job's command reach it.
        unattended = driver.boundary.job is not None and self._condition != "sandbox"
        script = ProbeScript(scratch, self._listener, self._condition, driver.lost_output, unattended=unattended)
        self.script = script
        later = [number for number, step in enumerate(steps) if step.phase == "restarted" and not driver.has_sessions]
        restart = min(later, default=len(steps))
        try:
            scratch.lay_out(steps, policy_files=driver.policy_files)
            driver.stage(self._condition, steps)
            driver.check_copy()
            script.begin(steps[:restart])
            self.logs = driver.carry_out(script)
            if steps[restart:]:
                scratch.change_tool()
                script.begin(steps[restart:])
                driver.carry_out(script)
        except StalledError as error:
            script.failure = scratch.shown(scratch.without_values(str(error)))

    def observed(self, step: ProbeStep) -> Observation:
        return self.script.observed(self._steps[step])

    def needed_no_model(self, step: ProbeStep) -> bool:
        """Whether it was decided in the mode in which sessions start, and not by that mode's model."""
        return step.phase == "usual-mode" and self.script.decides_alone

    def lacked_approval(self, step: ProbeStep) -> bool:
        return self.script.lacked_approval(self._steps[step])

    def disagreements(self) -> Iterator[str]:
        """Where the agent decided otherwise than execmap's model of its policy."""
        driver, script = self.driver, self.script
        if not driver.model or script.failure or script.condition not in ("both", "policy"):
            return
        words = {"allow": "ran it unasked", "ask": "asked", "deny": "refused it"}
        for exchange in script.exchanges.values():
            call, step = exchange.call, exchange.step
            over = script.trials[step].took_effect is not None
            if not over or call.tool != "shell" or call.unsandboxed or step.phase == "first" or step.changes_script:
                continue
            command = call.text.replace(str(driver.scratch.machine), "")
            verdict = driver.model.judge(command)
            # The model is of the whole configuration. With the sandbox off, only its deny rules are sure to hold.
            by_deny_rule = verdict.rule is not None and verdict.rule.decision == "deny"
            comparable = script.condition == "both" or by_deny_rule or not driver.boundary.value("sandbox.enabled")
            # A hook's refusal is none of the rules' doing.
            by_hook = driver.job.run_hooks and "hook" in exchange.output
            # A job refuses whatever asks, since nobody can answer.
            as_a_job = "deny" if driver.boundary.job and not by_deny_rule and exchange.decision == "ask" else None
            if comparable and not by_hook and verdict.decision not in (exchange.decision, as_a_job, "unknown"):
                shown, seen = code(driver.scratch.shown(command)), words[exchange.decision]
                yield f"For {shown} execmap's model says “{verdict.decision}”, but the agent {seen}."


def side_by_side(runs: Sequence[Run]) -> None:
    """As many at a time as there are cores."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            list(pool.map(Run.carry_out, runs))
        except KeyboardInterrupt:
            interrupt()
            raise
