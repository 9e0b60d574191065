"""Which lines leave Claude Code's sandbox, and which the sandbox approves unasked."""

import re
from collections.abc import Iterable

from audits.agents.claude_code.policy.commands import sets_unsafe_variable
from audits.agents.claude_code.policy.rules import command_pattern
from audits.core.policy.patterns import PatternIndex
from audits.core.policy.programs import (
    names,
    unwrapped,
)
from audits.core.policy.shell import Feature, Script, SimpleCommand

# An excluded command stays in the sandbox where the line has one of these.
_STAYS_INSIDE: set[Feature] = {
    "error",
    "subshell",
    "block",
    "for-loop",
    "substitution",
    "quoted-substitution",
    "heredoc",
}
_EXCLUDED_THROUGH = names("timeout time nice nohup stdbuf env")
_FILE_REDIRECT = re.compile(r"[<>](?!&\d)")


class ExcludedCommands:
    """The entries of `sandbox.excludedCommands`."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._patterns: PatternIndex[str] = PatternIndex()
        for entry in entries:
            self._patterns.add(command_pattern(entry), entry)

    def covers(self, script: Script) -> bool:
        """Whether the whole line runs outside the sandbox."""
        is_conditional = "control-flow" in script.features and not script.text.startswith("! ")
        if not self._patterns or not script.parts:
            return False
        if script.features & _STAYS_INSIDE or script.assigned or is_conditional:
            return False
        return all(map(self._covers_command, script.parts))

    def _covers_command(self, part: SimpleCommand) -> bool:
        if _FILE_REDIRECT.search(part.full_text.removeprefix(part.text)) or part.redirects:
            return False
        if sets_unsafe_variable(part.assignments):
            return bool(self._patterns.matching(part.text))
        for words in unwrapped(part.words, _EXCLUDED_THROUGH):
            if self._patterns.matching(" ".join(word.text for word in words)):
                return True
            assignments = (word.value for word in words[1:2] if "=" in word.value)
            if words[0].value == "env" and sets_unsafe_variable(assignments):
                break
        return False


def sandbox_approves(script: Script, *, followed: bool) -> bool:
    """The other lines need approval even where sandboxed commands go ahead."""
    if not followed and script.features & {"block", "for-loop"}:
        return False
    return not any(
        sets_unsafe_variable(part.assignments)
        or part.argv[0] == "eval"
        or (part.argv[0] == "find" and "-exec" in part.argv)
        for part in script.parts
        if part.words
    )
