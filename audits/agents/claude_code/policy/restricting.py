"""Which deny or ask rule of Claude Code's fires on a line, as observed at 2.1.358."""

import re
from collections.abc import Collection, Iterator

from audits.agents.claude_code.policy.commands import commands_of
from audits.agents.claude_code.policy.rules import RuleSet
from audits.agents.claude_code.policy.structure import PLAIN_VALUE, follows
from audits.core.policy.programs import WRAPPERS, Words, basename, unwrapped
from audits.core.policy.shell import Feature, Script, Word
from audits.core.policy.verdict import Verdict

_STRUCTURES: set[Feature] = {"substitution", "quoted-substitution", "block", "subshell", "control-flow", "for-loop"}
_OPENING_ASSIGNMENTS = re.compile(rf"(?:(?:export )?\w+={PLAIN_VALUE.pattern} *(?:;|&&|\n)\s*)+")


def restricting_verdict(
    rules: RuleSet, script: Script, *, whole: bool, sandboxed: bool, spared: Collection[str] = ()
) -> Verdict | None:
    """These rules see through quotes, wrappers, assignments and a program's path.

    A command that is in `spared` is held only by a rule that names it exactly.
    """
    if rule := rules.exact.get(_whole_line(script)) or (None if sandboxed else rules.exact.get(script.text)):
        return Verdict.by(rule, script.text)
    for forms in _forms_of_each(script, whole=whole) if rules.commands else ():
        is_spared = any(text in spared for text in forms)
        for text in dict.fromkeys(forms):
            if rule := rules.exact.get(text) if is_spared else next(iter(rules.commands.matching(text)), None):
                return Verdict.by(rule, text)
    return None


def _forms_of_each(script: Script, *, whole: bool) -> Iterator[list[str]]:
    sees_variables = _sees_variables(script)
    for part in commands_of(script):
        forms = [part.text or part.full_text]
        for words in unwrapped(part.words if sees_variables else _with_variables_unread(part.words), WRAPPERS):
            program, *arguments = (word.value for word in words)
            forms += [" ".join(word.text for word in words)]
            forms += [" ".join([name, *arguments]) for name in (program, basename(program))]
        yield forms
    if whole:
        yield [_whole_line(script)]


def _sees_variables(script: Script) -> bool:
    """It was seen to match their values only where plain assignments open a plain list."""
    opening = _OPENING_ASSIGNMENTS.match(script.text)
    if not opening or script.features & {"subshell", "pipe"} or not follows(script.text):
        return False
    return not any(f"{name}=" in script.text[opening.end() :] for name in script.assigned)


def _with_variables_unread(words: Words) -> Words:
    return tuple(Word(one.text, one.text) if one.text.count("$") > one.value.count("$") else one for one in words)


def _whole_line(script: Script) -> str:
    """Only a plain list or pipeline is evenly spaced and loses its redirects."""
    return script.text if script.features & _STRUCTURES else script.line
