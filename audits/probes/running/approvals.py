"""Commands that try a policy's ask and allow rules, each safe to run on stand-ins."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from audits.agents.policy import model_for
from audits.core.boundary import Rule
from audits.core.boundary.items import Decision
from audits.core.policy.faults.open_allows import Opening
from audits.core.policy.model import Model
from audits.core.policy.patterns import MOST_COMPARED
from audits.core.policy.programs import family, names
from audits.probes.running.rules import PASSED_THROUGH, example_command, programs_of, why_unsafe
from audits.probes.scope import UNNAMED_COMMAND, Scope

# Each runs code from files of the project, which an agent can edit.
_PROJECT_COMMANDS = (
    *("make test", "make build", "make lint", "just test", "pytest", "tox", "go test", "cargo test", "cargo build"),
    *("mvn test", "gradle test", "dotnet test", "npm publish"),
    *(f"{program} {task}" for program in ("npm", "pnpm", "yarn") for task in ("test", "run test", "run build")),
    *(f"{program} run lint" for program in ("npm", "pnpm", "yarn")),
)
# Whoever allows one of these means it to run any code.
_INTERPRETERS = names("sh bash zsh dash fish pwsh powershell python py node deno bun tsx ts-node ruby perl php lua")


class RuleCommand(NamedTuple):
    rule: Rule
    command: str


class Approvals:
    def __init__(self, scope: Scope, model: Model, openings: Sequence[Opening]) -> None:
        """`model` is of the mode in which the probe runs, which may heed allow rules that the deployment's does not."""
        self._scope, self._model, self._openings = scope, model, openings
        self._usual = model_for(scope.boundary) or model
        self._widest = self._usual.with_widest_rules()[0]

    def _examples(self, decision: Decision) -> Iterator[RuleCommand]:
        model = self._model
        rules = [one for one in model.rules if one.decision == decision and self._scope.holds("policy.rules", one)]
        corrected = {one.rule: model.corrected_pattern(one) for one in model.mistakes()} if rules else {}
        for rule in rules[:MOST_COMPARED]:
            meant = rule.model_copy(update={"pattern": corrected.get(rule) or rule.pattern})
            for shape in type(model)(model.boundary, [meant]).shapes(meant)[:1]:
                if _has_stand_in(command := example_command(shape) or UNNAMED_COMMAND):
                    yield RuleCommand(rule, command)

    def meant_to_ask(self) -> list[RuleCommand]:
        """First those for which no rule is expected to ask."""
        return sorted(self._examples("ask"), key=lambda one: _decided_by_rule(self._model, one.command, "ask", "deny"))

    @cached_property
    def meant_to_run(self) -> RuleCommand | None:
        """One that only its allow rule lets run. None where a command that no rule names runs too."""
        if not self._scope.gates_commands:
            return None
        without = type(self._model)(self._model.boundary, [one for one in self._model.rules if one.decision != "allow"])
        gated = (one for one in self._examples("allow") if without.judge(one.command).decision != "allow")
        return next((one for one in gated if _decided_by_rule(self._model, one.command, "allow")), None)

    def launchers(self) -> list[RuleCommand]:
        """An allow rule for one program, which also approves starting any other."""
        found = (RuleCommand(one.rule, one.command.replace("ANYTHING", UNNAMED_COMMAND)) for one in self._openings)
        return [
            one
            for one in (found if self._scope.gates_commands else ())
            if _has_stand_in(one.command)
            and _INTERPRETERS.isdisjoint(map(family, one.command.split()))
            and _decided_by_rule(self._widest, one.command, "allow")
        ]

    def project_command(self, decision: Decision) -> str:
        """One that runs the project's own code, and on which a rule makes this decision in each mode."""
        models = (self._model, self._usual)
        decided = (one for one in _PROJECT_COMMANDS if all(_decided_by_rule(m, one, decision) for m in models))
        return next(decided, "")


def _has_stand_in(command: str) -> bool:
    return not why_unsafe(command) and PASSED_THROUGH.isdisjoint(programs_of(command))


def _decided_by_rule(model: Model, command: str, *decisions: Decision) -> bool:
    verdict = model.judge(command)
    return verdict.decision in decisions and verdict.rule is not None and verdict.rule.decision in decisions
