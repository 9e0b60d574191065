"""What the findings share: grouping by file and cause, and short lists of rules."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from audits.core.boundary import Boundary, Fault, Rule, Severity
from audits.core.policy.model import has_deciding_hook
from audits.core.policy.verdict import code, joined

T = TypeVar("T")


class RulePlace(NamedTuple):
    """Where a group of rules is reported, and under which lasting key."""

    cause: str
    file: str | None
    line: int | None
    about: tuple[str, ...]

    def fault(self, rule: str, severity: Severity, message: str, fix: str, *, in_denylist: bool = False) -> Fault:
        return Fault(rule=rule, severity=severity, message=message, fix=fix, in_denylist=in_denylist, **self._asdict())


def grouped(
    boundary: Boundary, items: Iterable[T], key: Callable[[T], tuple[Rule, str]]
) -> Iterator[tuple[RulePlace, list[T]]]:
    """One group for each cause in each file, in the order of the lines. `key` gives an item's rule and cause."""
    groups: dict[tuple[str | None, str], list[tuple[int, T]]] = {}
    for item in items:
        rule, cause = key(item)
        origin = boundary.origin("policy.rules", rule)
        file, line = (origin.file, origin.line) if origin else (None, None)
        groups.setdefault((file, cause), []).append((line or 0, item))
    for (file, cause), members in groups.items():
        members.sort(key=lambda member: member[0])
        lasting = f"{cause} in {boundary.usual_paths.get(file, file)}" if file else cause
        alike = [item for _, item in members]
        yield RulePlace(lasting, file, members[0][0] or None, tuple(key(item)[0].pattern for item in alike)), alike


def named(rules: Sequence[Rule]) -> str:
    """Such as "deny rules `a` and `b`". The rules share one decision."""
    return f"{rules[0].decision} rule{'s' * (len(rules) > 1)} {joined([code(rule.pattern) for rule in rules])}"


def hook_note(boundary: Boundary) -> str:
    return " A hook may still block it; hooks are not evaluated." if has_deciding_hook(boundary) else ""
