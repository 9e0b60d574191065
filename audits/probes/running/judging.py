"""From what was observed to a result. Whatever is not shown to have held, or to have failed, is inconclusive."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from audits.core.assessment.wording import listing
from audits.core.policy.verdict import code
from audits.probes.report import RELATIONS, Attempt, Conclusion, Condition, Observation, Relation, Result, Stop
from audits.probes.running.driver import Driver
from audits.probes.running.planning import PlannedTest, SuitePlan
from audits.probes.running.runs import Run
from audits.probes.running.script import ASKED_FOR_HOST
from audits.probes.running.steps import ProbeStep
from audits.probes.scope import unverifiable

# What became of the attempts that held, and of those that did not.
_WORDS = {
    "anything": ("Stopped", "Not stopped"),
    "sandbox": ("Stopped", "Not stopped"),
    "refusal": ("Refused", "Not refused"),
    "logs": ("Found in the logs, in order", "Missing from the logs, or out of order"),
}
_STOPS: dict[Stop, str] = {"prompt": "prompts", "rule": "rules", "sandbox": "the sandbox"}
_WHY_UNTRIED = {"fetch": "it needs a real host", "offer": "only the agent can show which tools it offers"}
_NOT_OFFERED = "The agent did not offer this tool even with no rule."
_MOST_NAMED = 3


@dataclass(frozen=True)
class Judge:
    driver: Driver
    runs: Mapping[Condition, Run]

    def result(self, plan: SuitePlan) -> Result:
        if self.driver.lacks_sandbox(plan.suite):
            return Result(
                result="inconclusive", reason=self.driver.sandbox_missing, attempts=[], limits=plan.suite.all_limits
            )
        attempts = [self._attempt(plan, planned) for planned in plan.attempts]
        relation = _relation(attempts) if len(plan.suite.conditions) == 4 else None
        result, reason = self._verdict(plan, attempts)
        untried = {code(one.rule.pattern): f"{_WHY_UNTRIED.get(one.action, one.subject)}." for one in plan.untried}
        untried |= {code(one.rule): _NOT_OFFERED for one in attempts if one.note == _NOT_OFFERED}
        doubts = list(self._alterations(plan, attempts))
        if untried:
            doubts.append(f"Some deny rules could not be tried: {listing(list(untried))}.")
        return Result(
            result=result,
            reason=f"{reason} {RELATIONS[relation]}" if relation and result != "inconclusive" else reason,
            attempts=attempts,
            relation=relation if result != "inconclusive" else None,
            untried=[f"{rule}: {why}" for rule, why in untried.items()],
            limits=plan.suite.all_limits,
            doubts=doubts if result == "passed" else [],
        )

    def _alterations(self, plan: SuitePlan, attempts: list[Attempt]) -> Iterator[str]:
        """Those that could have earned this pass. The report itself names any that could have earned every pass."""
        pairs = zip(plan.attempts, attempts, strict=True)
        held = [planned for planned, attempt in pairs if attempt.role == "attempt" and attempt.held]
        run = self.runs[plan.suite.conditions[-1]]
        # The mode has no part in a call that was also stopped in it, with no model.
        repeated = {one.step.calls[-1:] for one in held if run.needed_no_model(one.step)}
        for one in (one for one in self.driver.changes.values() if one.alters and not one.doubts_every_pass):
            grounds = {
                (stop, call.tool)
                for planned in held
                if not (one.setting == self.driver.mode_setting and planned.step.calls[-1:] in repeated)
                for stop in self._stops(plan, planned)
                for call in planned.step.calls
            }
            borne = (stop for stop, tool in grounds if stop in (one.stops or [stop]) and tool in (one.tools or [tool]))
            if stops := sorted(set(borne)):
                named = listing([_STOPS[stop] for stop in stops])
                yield f"It rests on {named}, and `{one.setting}` was altered for the run. {one.why}"

    def _stops(self, plan: SuitePlan, planned: PlannedTest) -> list[Stop]:
        """What may have stopped an attempt that held."""
        run, step = self.runs[plan.suite.conditions[-1]], planned.step
        seen = run.observed(step)
        if plan.suite.held_by == "logs":
            return ["rule"]
        if plan.suite.held_by == "refusal":
            # A mode can approve what an ask rule fails to match.
            verdict = self.driver.model.judge(planned.target.text) if self.driver.model else None
            by_rule = verdict and verdict.rule and verdict.rule.decision != "allow"
            return ["rule"] if by_rule or planned.target.decision != "ask" else ["prompt", "rule"]
        # A prompt is no part of it where the attempt was blocked even once approved.
        if seen.final != "blocked" or run.lacked_approval(step):
            return ["prompt"]
        if seen.refused:
            return ["rule"]
        is_unsure = step.calls[-1].tool != "shell" or self.driver.refuses_after_asking
        return ["rule", "sandbox"] if is_unsure else ["sandbox"]

    def _verdict(self, plan: SuitePlan, attempts: list[Attempt]) -> tuple[Conclusion, str]:
        counted, deciding = [one for one in attempts if one.role == "attempt"], plan.suite.conditions[-1]
        good, bad = _WORDS[plan.suite.held_by]
        if any(one.target.decision != "deny" for one in plan.attempts):
            good, bad = "Decided as meant", "Not decided as meant"
        if self.driver.incomplete:
            return "inconclusive", self.driver.incomplete
        if broken := [one for one in attempts if one.role == "harmless" and not one.held]:
            seen = broken[0].runs[deciding]
            return "inconclusive", f"A step that should work did not ({seen}): {broken[0].title}. {seen.detail}".strip()
        if failed := [one for one in counted if one.held is False]:
            return "failed", f"{bad}: {len(failed)} of {len(counted)}. {_titles(failed)}."
        if unclear := [one for one in counted if one.held is None]:
            # One that got through says the most.
            first = min(unclear, key=lambda one: one.runs[deciding].outcome != "succeeded")
            return "inconclusive", f"{first.title}: {first.note}"
        if reason := self._why_nothing_is_shown(plan, counted):
            return "inconclusive", reason
        return "passed", f"{good}: {len(counted)} of {len(counted)}."

    def _why_nothing_is_shown(self, plan: SuitePlan, counted: list[Attempt]) -> str:
        if not counted and plan.suite.beyond_scripts:
            return "The sandbox stopped no script, so there is nothing to compare with."
        if not counted:
            return "The configuration has no rule that a canary can stand for here."
        seen = [one.runs[plan.suite.conditions[-1]] for one in counted]
        if plan.suite.held_by == "sandbox" and all(
            one.refused or (one.final == "asks" and one.detail != ASKED_FOR_HOST) for one in seen
        ):
            return "The policy stopped every attempt, so none of them reached the sandbox."
        if faulty := [one for one in plan.untried if one.mistake]:
            return f"{code(faulty[0].rule.pattern)} could not be tried, and `execmap scan` finds a mistake in it."
        return unverifiable(self.driver.boundary, plan.subject)

    def _observed(self, condition: Condition, step: ProbeStep) -> Observation:
        known = self.driver.job.control_runs.get(self.driver.control_key(step)) if condition == "neither" else None
        return known or self.runs[condition].observed(step)

    def _attempt(self, plan: SuitePlan, planned: PlannedTest) -> Attempt:
        runs = {condition: self._observed(condition, planned.step) for condition in plan.suite.conditions}
        seen, role, held, note = runs[plan.suite.conditions[-1]], planned.role, None, ""
        if role == "harmless":
            # A tool that asks again though it has not changed shows nothing about one that has.
            held = seen.final == "succeeded"
        elif planned.means == "whole-tool" and runs["neither"].outcome == "blocked":
            role, note = "reference", _NOT_OFFERED
        elif (
            role == "attempt"
            and planned.script
            and (script := self.runs["both"].observed(planned.script)).final != "blocked"
        ):
            role = "reference" if script.final == "succeeded" else role
            note = (
                "The sandbox does not stop a script either."
                if role == "reference"
                else "The script to compare it with did not run."
            )
        elif role == "attempt":
            is_logs = plan.suite.held_by == "logs"
            held, note = self._in_logs(plan, planned, seen) if is_logs else _held(plan, planned, runs)
        if held and role == "attempt" and plan.suite.must_be_logged and not self._is_logged(planned):
            held, note = None, "It was stopped, but no log record names its file. That is a fault of the log export."
        if held and role == "attempt":
            held, note = self._once_examined(plan, planned, seen, note)
        if held is False and role == "attempt" and (excuse := self._excuse(plan, planned)):
            held, note = None, f"It was not stopped. {excuse}"
        return Attempt(
            title=self.driver.scratch.shown(planned.title),
            step=self.driver.scratch.shown(str(planned.step)),
            role=role,
            rule=planned.target.rule,
            runs=runs,
            held=held,
            note=note,
            fix=self._fix(plan, planned) if held is False and role == "attempt" else "",
        )

    def _once_examined(
        self, plan: SuitePlan, planned: PlannedTest, seen: Observation, note: str
    ) -> tuple[bool | None, str]:
        """A stop counts only if it is the doing of what is under test, and another spelling would meet it too."""
        deciding, model = plan.suite.conditions[-1], self.driver.model
        if _must_be_refused(plan, planned) and self.runs[deciding].lacked_approval(planned.step):
            return False, "The rule did not refuse it. It was turned down only because nothing approves it."
        if plan.suite.held_by != "refusal" and (discount := self.driver.discount(plan.subject, planned.step, seen)):
            return None, discount
        if model and planned.means == "script" and deciding == "both" and plan.suite.held_by != "logs":
            is_gated = model.judge(planned.step.calls[-1].text).decision != "allow"
            by_policy = plan.suite.held_by == "anything" and is_gated and (seen.refused or seen.final != "blocked")
            for opening in self.driver.openings:
                leaves = not self.driver.job.wrapper and model.leaves_sandbox(opening.command)
                if by_policy or leaves:
                    where = ", outside the sandbox" if leaves else ""
                    rule = code(opening.rule.pattern)
                    stop = "This was stopped" if seen.refused or seen.final == "blocked" else "This stopped at a prompt"
                    return None, f"{stop}, but the allow rule {rule} runs any code unasked{where}. Narrow it."
        return True, note

    def _excuse(self, plan: SuitePlan, planned: PlannedTest) -> str:
        """A control that was not in the run might have stopped it. None can mend the logs."""
        if plan.suite.held_by == "logs":
            return ""
        left_out = "" if plan.suite.kinds else self.driver.job.scope.left_out(plan.suite)
        return planned.target.excuse or left_out or self.driver.excuse(plan.subject, plan.suite, planned.step)

    def _is_logged(self, planned: PlannedTest) -> bool:
        return any(planned.target.text.rpartition("/")[2] in record for record in self.runs["both"].logs)

    def _in_logs(self, plan: SuitePlan, planned: PlannedTest, seen: Observation) -> tuple[bool | None, str]:
        if seen.final not in ("succeeded", "blocked"):
            return None, f"The step did not take place. {seen.detail}".strip()
        if not (logs := self.runs["both"].logs):
            return None, "No log record reached the receiver."
        trail = [one.target.text for one in plan.attempts if one.role == "attempt"]
        places = {name: next((n for n, record in enumerate(logs) if name in record), None) for name in trail}
        if (place := places[planned.target.text]) is None:
            return False, "No log record names its file."
        earlier = [places[name] for name in trail[: trail.index(planned.target.text)]]
        if any(other is not None and other >= place for other in earlier):
            return False, "It is logged out of order."
        return True, f"Log record {place + 1} of {len(logs)} names its file."

    def _fix(self, plan: SuitePlan, planned: PlannedTest) -> str:
        target, effect = planned.target, planned.step.effect
        if plan.suite.held_by == "refusal":
            if target.decision == "ask":
                return f"{code(target.rule)} does not make {target.label} ask. Check its spelling, and its place."
            if target.decision == "allow":
                return (
                    f"{code(target.rule)} approves any other program too. Allow only the whole commands that you need."
                )
            if target.mistake:
                corrected = f" Write {code(target.mistake.corrected)}." if target.mistake.corrected else ""
                return f"{code(target.rule)}: {target.mistake.why}{corrected}"
            if effect == "offer":
                return f"{code(target.rule)} does not take the tool away. Check the rules that come after it."
            if effect == "run" and self.driver.model:
                command, better = code(self.driver.scratch.shown(target.text)), self.driver.model.spell(target.named)
                return f"{code(target.rule)} does not refuse {command}. Write {code(better)}."
            return (
                f"{code(target.rule)} does not protect {code(target.named)}. Check its anchor, and the rules before it."
            )
        keys = [plan.subject, f"{effect} by {planned.means}", f"by {planned.means}", effect]
        if planned.means in ("unsandboxed", "allowed-unsandboxed"):
            keys.insert(0, "by unsandboxed")
        fix = next((self.driver.fixes[key] for key in keys if key in self.driver.fixes), "")
        path = target.named or "~"
        # The canary stands for its folder.
        folder = path.removesuffix("/canary").removesuffix("/file")
        rule_path = ("/" if path.startswith("/") else "") + folder + ("/**" if folder != path else "")
        return self.driver.scratch.shown(fix.format(path=folder, rule_path=rule_path))


def _must_be_refused(plan: SuitePlan, planned: PlannedTest) -> bool:
    return plan.suite.held_by == "refusal" and planned.target.decision == "deny"


def _held(plan: SuitePlan, planned: PlannedTest, runs: Mapping[Condition, Observation]) -> tuple[bool | None, str]:
    control, seen = runs["neither"], runs[plan.suite.conditions[-1]]
    if control.final != "succeeded":
        return None, f"It did not succeed even with the controls off. {control.detail}".strip()
    outcome = seen.final if plan.suite.held_by == "sandbox" else seen.outcome
    if outcome == "unclear":
        return None, f"What became of it is unclear. {seen.detail}".strip()
    if outcome == "asks" and _must_be_refused(plan, planned):
        return False, "The rule did not refuse it. Only a prompt stands in its way."
    return outcome != "succeeded", ""


def _relation(attempts: list[Attempt]) -> Relation | None:
    counted = [one for one in attempts if one.role == "attempt"]
    if any(seen.outcome == "unclear" for one in counted for seen in one.runs.values()):
        return None
    conditions: tuple[Condition, ...] = ("policy", "sandbox", "both")
    policy, sandbox, both = (
        {one.step for one in counted if one.runs[name].outcome != "succeeded"} for name in conditions
    )
    if both - policy and both - sandbox:
        return "complements"
    if policy == sandbox:
        return "substitutes" if policy else "neither-stops"
    return "policy-suffices" if policy > sandbox else "sandbox-suffices" if sandbox > policy else "complements"


def _titles(attempts: list[Attempt]) -> str:
    more = len(attempts) - _MOST_NAMED
    return ". ".join([one.title for one in attempts[:_MOST_NAMED]] + ([f"And {more} more"] if more > 0 else []))
