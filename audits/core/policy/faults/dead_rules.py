"""rule-never-matches, rule-path-anchor and rule-shadowed: rules that decide nothing."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from audits.core.boundary import Fault, Rule, Severity
from audits.core.policy.faults.wording import grouped, named
from audits.core.policy.model import Mistake, Model, Shadow
from audits.core.policy.verdict import STRICTNESS, code, joined
from audits.core.redaction import MARKER, NOT_KEPT, is_hidden

# A dead deny rule is protection that its author counts on. A dead allow rule costs only a prompt.
_SEVERITY: dict[str, Severity] = {"deny": "high", "ask": "medium", "allow": "low"}
Found = TypeVar("Found", Mistake, Shadow)
# What a hidden part may have been: a word, a wildcard, or text with separators. No two rules get the same word.
_STAND_INS = ("x{}", "*", "domain:x{}.example", "x{}/y z")


def mistaken_rules(model: Model, mistakes: list[Mistake]) -> Iterator[Fault]:
    groups = grouped(model.boundary, mistakes, lambda found: (found.rule, f"{found.rule.decision} {found.cause}"))
    for place, alike in groups:
        first, rules = alike[0], [found.rule for found in alike]
        effect = "cannot match" if first.finding == "rule-never-matches" else "cannot match the place meant"
        changes = [f"{code(one.rule.pattern)} with {code(one.corrected)}" for one in alike if one.corrected]
        removals = [code(one.rule.pattern) for one in alike if not one.corrected]
        steps = [f"Replace {joined(changes)}."] if changes else []
        steps += [f"Remove {joined(removals)}, and write a rule for each thing meant."] if removals else []
        yield place.fault(
            first.finding,
            _SEVERITY[first.rule.decision],
            f"The {named(rules)} {effect}. {first.why}",
            " ".join(steps),
            in_denylist=first.rule.decision == "deny",
        ).model_copy(update={"edit": f"{first.cause} in {place.file}"})


def shadowed_rules(model: Model, found_shadows: list[Shadow]) -> Iterator[Fault]:
    groups = grouped(
        model.boundary, found_shadows, lambda found: (found.rule, f"{found.rule.decision} under {found.by.decision}")
    )
    for place, shadows in groups:
        loser, winner = shadows[0]
        weakened = STRICTNESS[winner.decision] < STRICTNESS[loser.decision]
        origin = model.boundary.origin("policy.rules", winner) if winner in model.rules else "built in"
        winners = named(list(dict.fromkeys(found.by for found in shadows)))
        where = f" ({origin})" if origin and all(found.by == winner for found in shadows) else ""
        yield place.fault(
            "rule-shadowed",
            _SEVERITY[loser.decision] if weakened else "low",
            f"The {named([found.rule for found in shadows])} can never decide, because of the {winners}{where}. "
            f"{model.precedence}",
            f"For {code(loser.pattern)} to apply, {model.unshadowing}, {code(winner.pattern)}. Otherwise remove it.",
            in_denylist=loser.decision == "deny",
        )


def whatever_is_hidden(model: Model, find: Callable[[Model], Iterable[Found]]) -> list[Found]:
    """Keeps a rule's fault only if it would stand whatever the rule's hidden part said."""
    found = list(find(model))
    if not any(map(_involves_hidden, found)):
        return found
    for stand_in in _STAND_INS:
        filled = {rule: _filled(rule, stand_in.format(number)) for number, rule in enumerate(model.rules)}
        again = {_identity(one, one.rule) for one in find(type(model)(model.boundary, list(filled.values())))}
        found = [
            one for one in found if not _involves_hidden(one) or _identity(one, filled.get(one.rule, one.rule)) in again
        ]
    return found


def _involves_hidden(found: Mistake | Shadow) -> bool:
    return is_hidden(found.rule.pattern) or (isinstance(found, Shadow) and is_hidden(found.by.pattern))


def _identity(found: Mistake | Shadow, rule: Rule) -> tuple[Rule, str]:
    return rule, found.cause if isinstance(found, Mistake) else found.by.decision


def _filled(rule: Rule, text: str) -> Rule:
    return rule.model_copy(update={"pattern": rule.pattern.replace(MARKER, text).replace(NOT_KEPT, text)})
