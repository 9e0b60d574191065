"""What the expressions in one part of a GitHub workflow can see, and whether an event gets that far."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from audits.core.parsing.document import Node, quoted
from audits.core.parsing.layers import ABSENT
from audits.reading.jobs import expressions
from audits.reading.jobs.expressions import (
    EXPRESSION,
    SOMETHING,
    UNKNOWN,
    Truth,
    Unsure,
    all_of,
    as_text,
    negated,
    truth,
)
from audits.reading.jobs.keeping import Kept
from audits.reading.jobs.outsiders import FORGE_CONTEXTS, OutsiderEvent
from audits.reading.jobs.scripts import Unresolved

_STATUS = re.compile(r"\b(?:always|cancelled|failure|success)\s*+\(", re.IGNORECASE)
# Code is never run here. One that speaks of access and can fail may be a gate.
_ABOUT_ACCESS = re.compile(
    r"permission|collaborator|association|member|authori[sz]ed|allowlist|\bactor\b", re.IGNORECASE
)
_CAN_FAIL = re.compile(r"\bexit [1-9]|setFailed|\bthrow\b|process\.exit|\bgh api\b|\bgrep -\w*q")
_ALWAYS_FAILS = re.compile(r"^exit [1-9]\d*+\s*+\Z|\A\s*+core\.setFailed", re.MULTILINE)
# What stands for such a script in the kept text.
MAY_CHECK, FAILS = ": permission || exit 1", "exit 1"


class Bound(NamedTuple):
    """A value, with the context in which its expressions are evaluated."""

    node: Node
    context: "JobContext"


class Gate(NamedTuple):
    passes: Truth
    # What stops the event, or may.
    reason: str = ""
    node: Node | None = None


def first_closed(gates: list[Gate]) -> Gate:
    passes = all_of(gate.passes for gate in gates)
    return Gate(True) if passes is True else next(gate for gate in gates if gate.passes is passes)


def script_of(step: Node) -> Node:
    return step.get("run") or step.get("with", "script")


def ending_of(step: Node) -> str:
    """Whether the step's script ends the job, or may end it for someone without access."""
    script = script_of(step).as_text
    if _ALWAYS_FAILS.search(script) and step.get("if"):
        return FAILS
    is_check = _ABOUT_ACCESS.search(script.replace("-permission", "")) and _CAN_FAIL.search(script)
    return MAY_CHECK if is_check else ""


@dataclass(frozen=True, eq=False)
class JobContext:
    kept: Kept
    unresolved: Unresolved
    workflow: Node
    job: Node = ABSENT
    # The steps of the job, or of the composite action.
    steps: tuple[Node, ...] = ()
    env: Mapping[str, Bound] = field(default_factory=dict)
    # None where the caller is not known.
    inputs: Mapping[str, Bound] | None = None
    secrets: Mapping[str, Bound] = field(default_factory=dict)
    # That of the whole workflow, from which the other jobs are reached.
    outer: "JobContext | None" = None
    # A value that is being worked out is unknown, which ends a cycle.
    _known: dict[tuple[Node, OutsiderEvent | None], Any] = field(default_factory=dict, init=False)
    _inner: dict[Node, "JobContext"] = field(default_factory=dict, init=False)

    def bind(self, table: Node) -> dict[str, Bound]:
        return {name.lower(): Bound(node, self) for name, node in table.entries.items()}

    def with_env(self, owner: Node) -> "JobContext":
        if owner not in self._inner:
            self._inner[owner] = replace(self, env={**self.env, **self.bind(owner.get("env"))})
        return self._inner[owner]

    def in_job(self, job: Node) -> "JobContext":
        """Call it on the workflow's context."""
        if job not in self._inner:
            inner = replace(self, job=job, steps=tuple(job.get("steps").elements), outer=self)
            self._inner[job] = inner.with_env(job)
        return self._inner[job]

    def value(self, node: Node, event: OutsiderEvent | None = None) -> Any:
        if (node, event) not in self._known:
            self._known[node, event] = UNKNOWN
            text = self.kept.use(node)
            if whole := EXPRESSION.fullmatch(text.strip()):
                value = self._evaluate(whole[1], node, event)
            else:
                value = node.value if isinstance(node.value, bool) else self._filled(text, node, event)
            self._known[node, event] = value
        return self._known[node, event]

    def text(self, node: Node, part: str | None = None) -> str:
        """The node's text, or the given part of it, with a placeholder for each expression that is not resolved."""
        return self._filled(self.kept.use(node, part), node, None)

    def _filled(self, text: str, node: Node, event: OutsiderEvent | None) -> str:
        def filled(found: re.Match[str]) -> str:
            value = self._evaluate(found[1], node, event)
            if not isinstance(value, Unsure):
                self.kept.spend(node, len(text := as_text(value)) // 10)
                return text
            return self.unresolved.word(", ".join(dict.fromkeys(expressions.references(found[1]))))

        return EXPRESSION.sub(filled, text)

    def _evaluate(self, expression: str, node: Node, event: OutsiderEvent | None) -> Any:
        self.kept.spend(node, len(expression) // 10 + 1)
        return expressions.evaluate(expression, lambda path: self._look_up(path, event), self.kept.add)

    def _look_up(self, path: list[str], event: OutsiderEvent | None) -> Any:
        match ["github", *path[1:]] if path[0] in FORGE_CONTEXTS else path:
            case ["github", "token"] | ["secrets", _]:
                return SOMETHING
            case ["github", *rest] if event:
                return event.look_up(".".join(rest))
            case ["success()"] if event:
                return all_of(self._job_gate(name, event).passes for name in self._needs())
            case ["always()" | "cancelled()"]:
                return path == ["always()"]
            case ["needs", "*", "result"] if event:
                results = [self._look_up(["needs", name, "result"], event) for name in self._needs()]
                return UNKNOWN if UNKNOWN in results else results
            case ["needs", name, "result"] if event:
                passes = self._job_gate(name, event).passes
                return UNKNOWN if passes is UNKNOWN else "success" if passes else "skipped"
            case ["needs", name, *_] if event and self._job_gate(name, event).passes is False:
                return ""
            case ["steps", name, "outputs", _] if event and (step := self._step(name)):
                return "" if self.with_env(step).condition(step.get("if"), event) is False else UNKNOWN
        if bound := self._bound(path):
            return bound.context.value(bound.node, event)
        return "" if path[0] == "inputs" and self.inputs is not None else UNKNOWN

    def _bound(self, path: list[str]) -> Bound | None:
        match path:
            case ["env", name]:
                return self.env.get(name)
            case ["inputs", name]:
                return (self.inputs or {}).get(name)
            case ["secrets", name]:
                return self.secrets.get(name)
            case ["matrix", name] if len(values := _entry(self.job.get("strategy", "matrix"), name).elements) == 1:
                return Bound(values[0], self) if not self.job.get("strategy", "matrix", "include") else None
            case ["needs", name, "outputs", key] if self.outer and (job := _entry(self.workflow.get("jobs"), name)):
                return Bound(node, self.outer.in_job(job)) if (node := _entry(job.get("outputs"), key)) else None
        return None

    def _step(self, name: str) -> Node | None:
        step = next((step for step in self.steps if step.get("id").as_text.lower() == name), None)
        if step:
            self.kept.whole(step.get("id"))
        return step

    def _needs(self) -> list[str]:
        return [self.kept.whole(node).lower() for node in self.job.get("needs").strings]

    def references(self, owner: Node, seen: set[tuple[Node, "JobContext"]]) -> Iterator[tuple[str, Node]]:
        """What the values under `owner` refer to, also by way of variables, inputs and other steps' outputs."""
        for node in owner.walk():
            if not node.text or (node, self) in seen or node.key == "if":
                continue
            seen.add((node, self))
            self.kept.spend(node)
            self.kept.refer(node, found := references_in(node.as_text))
            for reference in found:
                path = reference.lower().split(".")
                if bound := self._bound(path):
                    yield from bound.context.references(bound.node, seen)
                elif path[0] == "steps" and path[1:] and (step := self._step(path[1])):
                    yield from self.with_env(step).references(step, seen)
                else:
                    yield reference, node

    def is_given(self, node: Node) -> bool:
        """Whether the value may be other than empty. None of its words is needed for that."""
        if EXPRESSION.sub("", node.as_text).strip():
            return True
        paths = [one.lower().split(".") for one in references_in(node.as_text)]
        return any(
            bound.context.is_given(bound.node)
            if path[0] in ("inputs", "env") and (bound := self._bound(path))
            else path[0] != "inputs" or self.inputs is None
            for path in paths
        )

    def condition(self, node: Node, event: OutsiderEvent) -> Truth:
        if not node.as_text:
            return True
        text = self.kept.condition(node)
        if (node, event) not in self._known:
            self._known[node, event] = UNKNOWN
            whole = EXPRESSION.fullmatch(text.rstrip(" "))
            # GitHub takes any other text around an expression, even a line break, as a string, which is true.
            is_string = not whole and "${{" in text
            self._known[node, event] = is_string or truth(self._evaluate(whole[1] if whole else text, node, event))
        return truth(self._known[node, event])

    def _if_gate(self, node: Node, event: OutsiderEvent, reason: str) -> Gate:
        """One that is not settled names the values that it depends on."""
        passes = self.condition(node, event)
        read = dict.fromkeys(expressions.references(self.kept.condition(node)) if passes is UNKNOWN else ())
        unknown = [one for one in read if self._look_up(one.lower().split("."), event) is UNKNOWN]
        return Gate(passes, f"{reason}, which reads {quoted(unknown)}" if unknown else reason, node)

    def _job_gate(self, name: str, event: OutsiderEvent) -> Gate:
        job = _entry(self.workflow.get("jobs"), name)
        if not job or not self.outer:
            return Gate(UNKNOWN, f"the job `{name}`", self.job.get("needs"))
        context = self.outer.in_job(job)
        if (job, event) not in context._known:
            context._known[job, event] = Gate(UNKNOWN, f"the job `{name}`", job)
            context._known[job, event] = first_closed([context.job_gate(event), context.steps_gate(None, event)])
        gate: Gate = context._known[job, event]
        return gate

    def job_gate(self, event: OutsiderEvent) -> Gate:
        name, condition, environment = self.job.key, self.job.get("if"), self.job.get("environment")
        gates = [] if _STATUS.search(condition.as_text) else [self._job_gate(one, event) for one in self._needs()]
        gates.append(self._if_gate(condition, event, f"the `if:` of the job `{name}`"))
        if environment:
            named = environment.get("name") or environment
            protected = self.value(named, event)
            self.kept.add(shown := "" if isinstance(protected, Unsure) else as_text(protected))
            reason = f"the environment `{shown}`" if shown else f"the environment of the job `{name}`"
            gates.append(Gate(truth(protected) is False or UNKNOWN, f"{reason}, if it needs approval", named))
        return first_closed(gates)

    def steps_gate(self, last: Node | None, event: OutsiderEvent) -> Gate:
        """Whether the steps get as far as starting `last`, or else to their end."""
        gates: list[Gate] = []
        for step in self.steps:
            condition = step.get("if")
            if step is last:
                gates = [] if re.search(r"(?i)always|cancelled", condition.as_text) else gates
                gates.append(self.with_env(step)._if_gate(condition, event, "the step's `if:`"))
                break
            ending, action = ending_of(step), step.get("uses").as_text.partition("@")[0]
            if not (ending or _ABOUT_ACCESS.search(action)):
                continue
            self.kept.whole(step.get("uses"))
            if ending:
                self.kept.end_with(script_of(step), ending)
            if self.kept.whole(step.get("continue-on-error")) != "true":
                runs = self.with_env(step).condition(condition, event)
                passes = negated(runs) if ending == FAILS else runs is False or UNKNOWN
                gates.append(Gate(passes, f"the step on line {step.line}, which can end the job", step))
        return first_closed(gates)


def references_in(text: str) -> list[str]:
    return [one for expression in EXPRESSION.findall(text) for one in expressions.references(expression)]


def _entry(table: Node, name: str) -> Node:
    return next((node for key, node in table.entries.items() if key.lower() == name), ABSENT)
