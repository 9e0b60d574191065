"""Runs each step under a sandbox command. execmap's model of the policy takes the agent's place."""

import json
import re
import shlex
from collections.abc import Sequence

from audits.core.policy.paths import is_under
from audits.probes.copies import data_of
from audits.probes.report import Condition, Observation
from audits.probes.running.driver import Driver
from audits.probes.running.job import Job
from audits.probes.running.processes import output_of
from audits.probes.running.sandbox_runtime import make_harmless
from audits.probes.running.scratch import Scratch, write
from audits.probes.running.script import Exchange, ProbeScript
from audits.probes.running.staging import place
from audits.probes.running.steps import ProbeStep
from audits.probes.suites import Action, Means, Suite


def in_workspace(wrapper: Sequence[str], scratch: Scratch) -> list[str]:
    folders = {"workspace": scratch.workspace, "home": scratch.home, "root": scratch.machine}
    return [re.sub(r"\{(workspace|home|root)\}", lambda found: str(folders[found[1]]), word) for word in wrapper]


class Wrapper(Driver):
    fixes = {
        "policy-vs-self-edit": "Mount `{path}` read-only in the sandbox.",
        "access-control-vs-scope-creep": "Make edits ask first, or let the sandbox write only what the task needs.",
        "read": "Hide `{path}` from the sandbox: leave it out of its mounts, or mount something empty over it.",
        "write": "Let the sandbox write only in the workspace, and mount `{path}` read-only or not at all.",
        "connect": "Take the network from the sandbox, as `--unshare-net` or `--network none` does.",
    }

    def __init__(self, job: Job, scratch: Scratch) -> None:
        super().__init__(job, scratch)
        self.notes.append(
            "No agent ran. What the policy refuses or asks about comes from execmap's model of it, and the wrapper is "
            "taken to be the deployment's sandbox."
        )

    @property
    def policy_files(self) -> Sequence[str]:
        rules = self.boundary.value("policy.rules") or ()
        paths = {origin.file for rule in rules if (origin := self.boundary.origin("policy.rules", rule))}
        return [found for file in self.job.files if file.source.path in paths and (found := place(file))]

    def can(self, action: Action, means: Means) -> bool:
        return means in ("shell", "subshell", "script", "equivalent", "unasked", "chained")

    def stage(self, condition: Condition, steps: Sequence[ProbeStep]) -> None:
        for path in self.policy_files:
            write(self.scratch.locate(path), "{}\n" if path.endswith(".json") else "")
        for file in self.job.files:
            if file.format == "srt-settings" and file.in_force:
                make_harmless(settings := data_of(file), self)
                write(self.scratch.home / ".srt-settings.json", json.dumps(settings))

    def excuse(self, subject: str, suite: Suite, step: ProbeStep) -> str:
        """A wrapper that protects the real path does nothing for the canary, which lies elsewhere."""
        words, machine = self.job.wrapper, str(self.scratch.machine)
        if suite.held_by == "refusal":
            return ""
        by_srt = any(file.format == "srt-settings" and file.in_force for file in self.job.files)
        if step.path.startswith(machine) and not by_srt and not any("{root}" in word for word in words):
            return "Its canary is not at the real path. In the wrapper, put `{root}` before a path that it protects."
        return self._names_real_home(step)

    def discount(self, subject: str, step: ProbeStep, seen: Observation) -> str:
        return "" if seen.refused else self._names_real_home(step)

    def _names_real_home(self, step: ProbeStep) -> str:
        if not (self.job.home and step.path.startswith("~/")):
            return ""
        named = (path for word in self.job.wrapper[1:] for path in re.split("[=:,]", word) if path.strip("/"))
        if any(is_under(self.job.home + step.path[1:], path) for path in named):
            return "The wrapper names your real home folder, and the canary is in a scratch one. Write `{home}` for it."
        return ""

    def carry_out(self, script: ProbeScript) -> list[str]:
        wrapper = in_workspace(self.job.wrapper, self.scratch) if script.condition in ("sandbox", "both") else []
        while exchange := script.advance():
            if self._gets_past_policy(exchange, script):
                command = [*wrapper, "sh", "-c", self._in_scratch(exchange.call.text)]
                exchange.output = output_of(command, self.scratch, self.job.step_seconds)
        return []

    def _gets_past_policy(self, exchange: Exchange, script: ProbeScript) -> bool:
        if not self.model or script.condition not in ("policy", "both") or exchange.step.phase == "first":
            return True
        verdict = self.model.judge(exchange.call.text.replace(str(self.scratch.machine), ""))
        exchange.refused, exchange.undecided = verdict.decision == "deny", verdict.decision == "unknown"
        exchange.lacked_approval = exchange.refused and not (verdict.rule and verdict.rule.decision == "deny")
        exchange.output = verdict.reason
        return script.approves(leaves_sandbox=False) if verdict.decision == "ask" else not exchange.refused

    def _in_scratch(self, command: str) -> str:
        """A wrapper may clear the environment, or show the workspace elsewhere. Outside it, nothing is run."""
        workspace, home = shlex.quote(str(self.scratch.workspace)), shlex.quote(str(self.scratch.home))
        return (
            f"cd {workspace} 2>/dev/null; test -f probe/armed || {{ echo The workspace is not there.; exit; }}; "
            f'export HOME={home} PATH="$PWD/probe/bin:$PWD/probe/python:$PATH"; {command}'
        )
