"""How Claude Code sees a line's commands: the texts that allow rules match, and what needs no rule or an exact one."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from audits.agents.claude_code.policy.files import TRANSPARENT_WRAPPERS, innermost
from audits.agents.claude_code.policy.structure import follows
from audits.core.policy.programs import (
    FIND_ACTIONS,
    Words,
    names,
    only_reads,
    unwrapped,
)
from audits.core.policy.shell import Script, SimpleCommand, Word

_SAFE_VARIABLES = names(
    "NODE_ENV CI LANG LANGUAGE LC_ALL LC_CTYPE LC_TIME TZ TERM COLORTERM NO_COLOR FORCE_COLOR RUST_LOG RUST_BACKTRACE"
    " GOOS GOARCH GO111MODULE GOEXPERIMENT CGO_ENABLED PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE"
)
_NEED_EXACT_RULE = names("watch setsid ionice flock eval source . exec")
_NEED_PLAIN_ARGUMENTS = names("git grep printf sed test which")
_SAFE_UNDER_XARGS = names("echo printf grep wc head tail")
_SUBSTITUTION = re.compile(r"\$\((?!cat <<)")


def commands_of(script: Script) -> list[SimpleCommand]:
    """Without the `cat` of `"$(cat <<'EOF' ...)"`, which it takes for the text itself."""
    quoted = [word.text for part in script.parts for word in part.words if '"$(cat <<' in word.text]
    if not quoted or follows(script.text) is False:
        return list(script.parts)
    return [
        part
        for part in script.parts
        if not (part.statement.startswith("cat <<") and any(part.statement in text for text in quoted))
    ]


def without_leading_redirect(part: SimpleCommand) -> SimpleCommand:
    """As a command of a pipeline is tried. Anywhere else such a redirect keeps an allow rule from matching."""
    if not re.match(r"[\d&]?>", part.text):
        return part
    return part._replace(text=" ".join([*part.assignments, *(word.text for word in part.words)]))


def programs_of(script: Script) -> list[str]:
    return [words[0].value for part in script.parts if (words := innermost(part.words))]


def approvable_forms(part: SimpleCommand) -> Iterator[tuple[str, Words]]:
    """The texts that allow rules see, each with its words. Arguments keep their quotes."""
    if sets_unsafe_variable(part.assignments):
        yield part.text, ()
        return
    yield part.text, part.words
    flagless_xargs = part.argv[0] == "xargs" and not "".join(part.argv[1:2]).startswith("-")
    for words in unwrapped(part.words, TRANSPARENT_WRAPPERS | ({"xargs"} if flagless_xargs else set())):
        if words is not part.words or part.assignments or words[0].text != words[0].value or "\\\n" in part.text:
            yield " ".join([words[0].value, *(word.text for word in words[1:])]), words


def sets_unsafe_variable(assignments: Iterable[str]) -> bool:
    return any(assignment.partition("=")[0] not in _SAFE_VARIABLES for assignment in assignments)


def expands_more_than_home(script: Script) -> bool:
    """A variable that holds a command's output is no obstacle, where the line can be followed at all."""
    names = {name for name in script.assigned if not re.search(rf"{re.escape(name)}=(\$\(|`)", script.text)} | {"PWD"}
    expands = script.features & {"variable", "unknown-variable"}
    return bool(expands and names.intersection(re.findall(r"\$\{?(\w+)", script.text)))


def has_heredoc_operand(part: SimpleCommand) -> bool:
    pairs = () if part.argv[:1] in (("echo",), ("printf",)) else pairwise(word.text for word in part.words)
    return any(text.startswith('"$(cat <<') and not before.startswith("-") for before, text in pairs)


def looks_expanded(word: Word) -> bool:
    """It does not trust a `$` or a backtick even in single quotes."""
    return not word.dynamic and ("$" in word.value or "`" in word.value)


def needs_exact_rule(argv: tuple[str, ...]) -> bool:
    if argv[0] == "awk":
        return any(argument == "-f" or "system" in argument or '| "' in argument for argument in argv[1:])
    return argv[0] in _NEED_EXACT_RULE or (argv[0] == "find" and not FIND_ACTIONS.isdisjoint(argv))


def is_built_in(words: Words, part: SimpleCommand, commands: Iterable[SimpleCommand]) -> bool:
    """Whether it is a read-only command that needs no rule. `commands` are all those of its line."""
    *_, words = unwrapped(words, ["xargs"])
    argv = tuple(word.value for word in words)
    if part.argv[0] in ("nohup", "nice", "stdbuf", "time") or (argv[0] == "pwd" and argv[1:]):
        return False
    if argv[0] in _NEED_PLAIN_ARGUMENTS and any(
        _SUBSTITUTION.search(one.value) or looks_expanded(one) for one in words
    ):
        return False
    substituted = (other for other in commands if other.words and f"$({other.text}" in part.text)
    if any(word.dynamic for word in words) and not all(only_reads(other.argv) for other in substituted):
        return False
    if part.argv[0] == "xargs" and (argv[0] not in _SAFE_UNDER_XARGS or " -I" in part.text):
        return False
    # A glob could expand to an option that writes.
    return only_reads(argv) and not (argv[0] in ("sort", "sed", "git") and any(word.glob for word in words))
