"""Which branches of a hook's matcher name no tool. An unfamiliar name may be a new tool, and a regex is never run."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from audits.core.parsing.document import quoted

_CALL = re.compile(r"\^?(\w+) ?(?:\\?\((.*)\)|:(.+))\$?")
_COMPARISON = re.compile(r"""\btool\w* *===? *["'](\w+)""")
# No tool's name holds these, so a group that needs one was meant as a rule's arguments.
_ARGUMENTS = re.compile(r"[^?|]*[ :/~][^|]*")


class Matched(NamedTuple):
    """What is wrong with a matcher. Each field is a clause that says why, and the fix."""

    dead: tuple[str, str] | None = None
    partly_dead: tuple[str, str] | None = None


def judge_matcher(
    matcher: str, correction: Callable[[str], str | None], *, separators: str = "|", tools: Collection[str] = ()
) -> Matched:
    """`correction` gives the right spelling of a name that is known to be wrong."""
    # As a regex, `a || b` has an empty branch, which matches every tool.
    if (compared := _COMPARISON.search(matcher[:2000])) and "||" not in matcher:
        fix = f'Set the matcher to "{compared[1]}", and test the arguments in the hook.'
        return Matched(dead=(f"its matcher {quoted([matcher])} is an expression, and matches no tool", fix))
    branches = _branches(matcher[:2000], separators)
    rules = {branch: tool for branch in branches if (tool := _tool_of_rule(branch, tools))}
    meant = {branch: correction(rules.get(branch, branch)) or rules.get(branch, branch) for branch in branches}
    fix = f'Set the matcher to "{"|".join(dict.fromkeys(meant.values()))}".'
    fix += " A matcher sees only the tool's name, so test the arguments in the hook." if rules else ""
    wrong = [branch for branch in branches if meant[branch] != branch]
    if wrong and wrong == branches:
        return Matched(dead=(f"its matcher {quoted([matcher])} matches no tool", fix))
    # Other agents' names often stand beside the right one, and do no harm there.
    if lost := [branch for branch in wrong if meant[branch] not in branches]:
        return Matched(partly_dead=(f"{quoted(lost)} in its matcher matches no tool, so those calls pass it by", fix))
    return Matched()


def _branches(matcher: str, separators: str) -> list[str]:
    if wrapped := re.fullmatch(r"\^?\((?:\?:)?((?>[^()]|\([^()]*+\))*+)\)\$?|\^([^|]*)\$", matcher):
        matcher = wrapped[1] or wrapped[2] or ""
    found = re.findall(rf"(?>\((?>[^()]|\([^()]*+\))*+\)|[^{separators}])++", matcher)
    return [branch.strip() for branch in found if branch.strip()]


def _tool_of_rule(branch: str, tools: Collection[str]) -> str | None:
    """`Bash(git push:*)` gives Bash. `Notebook(Edit|Read)` and `Bash(.*)` are sound regexes."""
    if not (call := _CALL.fullmatch(branch)):
        return None
    inside = call[2] if call[2] is not None else call[3]
    if re.fullmatch(r"(?:\?:)?\.[*+]|Output|\|.*|.*\||", inside):
        return None
    return call[1] if call[1] in tools or (call[2] and _ARGUMENTS.fullmatch(inside)) else None
