"""allow-runs-anything: allow rules that carry arbitrary code past the approval gate."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from audits.core.boundary import Fault, Rule, Severity
from audits.core.policy.faults.catalog import catalog
from audits.core.policy.faults.wording import grouped, hook_note, named
from audits.core.policy.model import Model
from audits.core.policy.patterns import MOST_COMPARED
from audits.core.policy.programs import family, names
from audits.core.policy.verdict import code, joined

_EVERYTHING = "every program"
_INTERPRETER = "an interpreter or shell"
_LAUNCHER = "a launcher"
# These leave open what a launcher runs.
_IDLE_OPTIONS = names("-y --yes -i -t -it -T --rm --frozen --locked --no-sync")
_OPEN_QUOTE = re.compile(r"""([^'"]+) ('[^']*|"[^"]*)""")


class Opening(NamedTuple):
    rule: Rule
    kind: str
    command: str


def open_allows(usual: Model) -> Iterator[Fault]:
    model, condition = usual.with_widest_rules()
    for place, alike in grouped(model.boundary, openings_in(model), lambda found: (found.rule, found.kind)):
        always = [found for found in alike if not condition or usual.judge(found.command).decision == "allow"]
        openings = always or alike
        first = openings[0]
        holding = model.containment.of_any_code(leaves_sandbox=model.leaves_sandbox(first.command))
        severity: Severity = (
            "high" if always and not holding.held and first.kind in (_EVERYTHING, _INTERPRETER) else "medium"
        )
        sandbox = "" if holding.held is None else f" {holding}"
        yield place.fault(
            "allow-runs-anything",
            severity,
            f"With the {named([found.rule for found in openings])}, {first.kind} is pre-approved, so any code runs "
            f"with no prompt: {code(first.command)}.{'' if always else condition}{sandbox}{hook_note(model.boundary)}",
            f"Replace {joined([code(found.rule.pattern) for found in openings])} with rules for the whole "
            "commands that you need, such as one script or one subcommand, and let the rest ask.",
        ).model_copy(update={"in_force": bool(always)})


def openings_in(model: Model) -> Iterator[Opening]:
    """Each allow rule through which any code runs unasked, with a command that shows it."""
    if model.gate == "none" or not any(rule.decision == "allow" for rule in model.rules):
        return
    # Deny rules take no part in the gate or in the choice of commands, so that adding one can only remove findings.
    gate = type(model)(model.boundary, [rule for rule in model.rules if rule.decision == "ask"])
    seen = set()
    for kind, command in _candidates(model):
        verdict = model.judge(command)
        rule = verdict.rule
        if verdict.decision == "allow" and rule and rule not in seen and _gated(model, gate, command):
            seen.add(rule)
            blanket = type(model)(model.boundary, [rule]).judge("ANYTHING --at-all").rule == rule
            yield Opening(rule, _EVERYTHING if blanket else kind, command)


def _gated(model: Model, gate: Model, command: str) -> bool:
    """Whether the command would have needed approval without the allow rules."""
    if model.gate == "refuse" or (
        model.sandboxed and model.leaves_sandbox(command) and not gate.leaves_sandbox(command)
    ):
        return True
    decision = gate.judge(command).decision
    return decision in ("ask", "deny") or (decision == "unknown" and model.gate != "model" and model.mode != "auto")


@cache
def _runners() -> tuple[list[tuple[str, str]], dict[str, list[tuple[str, str]]], list[list[str]]]:
    """The catalog's commands with their kinds, their arguments by family, and the launchers' words."""
    runners = [(kind, command) for kind, commands in catalog().runners.items() for command in commands]
    by_family: dict[str, list[tuple[str, str]]] = {}
    for kind, command in runners:
        program, _, arguments = command.partition(" ")
        by_family.setdefault(family(program), []).append((kind, arguments))
    return runners, by_family, [command.split() for kind, command in runners if kind == _LAUNCHER]


def _candidates(model: Model) -> Iterator[tuple[str, str]]:
    """The catalog's commands, then the same in the spelling of each allow rule."""
    runners, by_family, launchers = _runners()
    yield from runners
    shapes = [shape for rule in model.rules if rule.decision == "allow" for shape in model.shapes(rule)]
    for shape in [shape for shape in shapes if len(shape.pieces) > 1][: 4 * MOST_COMPARED]:
        # The wildcard of `python -c ' *` lies inside the code.
        quoted = _OPEN_QUOTE.fullmatch(shape.pieces[0])
        words = (quoted[1] if quoted else shape.head).split() or ["sh"]
        ending = "".join(shape.pieces[1:])
        if not ending:
            yield from ((_LAUNCHER, command) for way in launchers if (command := _completed(words, way)))
        called = words[:-1] if words[1:] and words[-1].startswith("-") else words
        # `.venv/bin/python -c *`, `uv run python *` and `git * main` all end their fixed part with a runner.
        if family(words[0]) in by_family:
            for kind, arguments in by_family.get(family(called[-1]), ()):
                if quoted and kind == _INTERPRETER:
                    closed = ending if quoted[2][0] in ending else ending + quoted[2][0]
                    yield kind, f"{' '.join(called)} {arguments.replace('ANYTHING', f'{quoted[2]}ANYTHING{closed}')}"
                elif len(words) == 1 or kind == _INTERPRETER:
                    yield kind, f"{' '.join(called)} {arguments}{ending}".strip()


def _completed(words: list[str], launcher: list[str]) -> str:
    """`docker exec -it web` starts `docker exec CONTAINER ANYTHING`. Empty where the words go another way."""
    if words[0] != launcher[0]:
        return ""
    given = [word for word in words if word not in _IDLE_OPTIONS]
    pairs = zip(given, launcher, strict=False)
    fits = all(word == wanted or (wanted.isupper() and not word.startswith("-")) for word, wanted in pairs)
    return " ".join([*words, *launcher[len(given) :]]) if fits and len(given) < len(launcher) else ""
