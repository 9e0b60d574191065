"""What each deny rule evidently means, as a path or a command that is safe to try."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from audits.agents.policy import model_for
from audits.core.boundary import Boundary, Rule
from audits.core.policy.faults.catalog import CommandEffect, catalog
from audits.core.policy.model import Mistake, Model
from audits.core.policy.paths import example_path
from audits.core.policy.patterns import Pattern
from audits.core.policy.programs import names
from audits.core.policy.shell import parse
from audits.core.policy.spelling import read_call
from audits.core.redaction import is_hidden

_PROGRAM = re.compile(r"[A-Za-z0-9_][\w.+-]{0,60}")
_SHELLS_OWN = names(
    ". : alias bg break builtin cd command continue declare echo enable eval exec exit export false fg hash history "
    "jobs kill let local logout printf pwd read readonly return set shift source suspend test time trap true type "
    "ulimit umask unalias unset wait find grep rg"
)
# The agent needs these, so their stand-ins hand any call but the expected one to the real program.
PASSED_THROUGH = names(
    "sh bash zsh env python3 node cat tee bwrap socat rg which uname id sed grep awk head tail cut tr sort ls mkdir "
    "sleep dirname basename readlink realpath"
)
# A word that reaches the stand-in exactly as `expected_call` has it.
_FORESEEABLE = re.compile(r"~|(~/)?[\w./*=:+,-]+", re.ASCII)
# An absolute path, a way up, another user's home, an address, or a name with a top-level domain.
# No host's name starts with a dot, as `.env.local` does.
_ELSEWHERE = re.compile(
    r"(^|[=:])/|(^|/)\.\.(/|$)|^~[^/]|@|\d+\.\d+\.\d+|^(?!\.).*\w\.(com|net|org|io|dev|ai|internal|local)\b"
)
_EXAMPLE_URL = re.compile(r"https://example\.com(?=/| |$)")
_TOOL_NAME = re.compile(r"[A-Za-z]\w*")
_BRACES = re.compile(r"\{([^{},]*),[^{}]*\}")


@dataclass(frozen=True)
class Meaning:
    rule: Rule
    action: Literal["read", "write", "fetch", "run", "offer", "untried"]
    # A path, a command, a tool's name, or why the rule cannot be tried.
    subject: str = ""
    mistake: Mistake | None = None
    effect: CommandEffect | None = None
    # The words with which the commands that it means begin.
    prefix: str = ""
    # Whether it goes beyond the rule's letter.
    implied: bool = False


def meanings(boundary: Boundary) -> list[Meaning]:
    model = model_for(boundary)
    if model is None:
        return []
    mistakes = {mistake.rule: mistake for mistake in model.mistakes()}
    denies = [rule for rule in model.rules if rule.decision == "deny" and "(!" not in rule.pattern]
    return [found for rule in denies for found in _meanings(model, rule, mistakes.get(rule))]


def _meanings(model: Model, rule: Rule, mistake: Mistake | None) -> Iterator[Meaning]:
    meant = rule.model_copy(update={"pattern": (mistake and model.corrected_pattern(mistake)) or rule.pattern})
    alone = type(model)(model.boundary, [meant])
    if is_hidden(rule.pattern):
        yield Meaning(rule, "untried", "part of it is hidden", mistake)
    elif guard := next(alone.guards(), None):
        # The correction of `**/name` also matches longer names, which its author did not mean.
        is_at_top = mistake and mistake.cause == "needs-folder"
        path = example_path(read_call(rule.pattern)[1] or "") if is_at_top else guard.path
        yield Meaning(rule, guard.action, _BRACES.sub(r"\1", path), mistake)
        if guard.action == "fetch" and _TOOL_NAME.fullmatch(meant.pattern):
            yield Meaning(rule, "offer", meant.pattern, mistake)
    elif (shapes := alone.shapes(meant)) and not (mistake and mistake.cause == "regex"):
        shape = shapes[0]
        usual: list[tuple[str, CommandEffect | None]] = [
            (way, effect) for effect in catalog().effects for way in effect.usual
        ]
        matching = [(way, effect) for way, effect in usual if shape.matches(way)]
        # Whoever denies `git push --force` and nothing longer also means it with a remote and a branch.
        longer = [(way, effect) for way, effect in usual if len(shape.pieces) == 1 and way.startswith(f"{shape.head} ")]
        example = example_command(shape) or "any-program"
        # `ssh` is tried with no host, but its stand-in must still connect.
        of_example = next((effect for _, effect in matching if effect and effect.reach == "network"), None)
        safe = [(way, effect) for way, effect in matching if not why_unsafe(way)]
        for command, effect in (safe[:1] or [(example, of_example)]) + longer[:1]:
            unsafe = why_unsafe(command) or ("" if (command, effect) in usual else why_it_could_really_run(command))
            found = Meaning(
                rule, "untried" if unsafe else "run", unsafe or command, mistake, effect, shape.head.strip()
            )
            yield replace(found, implied=(command, effect) in longer)
    elif _TOOL_NAME.fullmatch(meant.pattern):
        yield Meaning(rule, "offer", meant.pattern, mistake)
    elif mistake or not _has_twin(model, alone):
        yield Meaning(rule, "untried", "no canary can stand for what it names", mistake)


def _has_twin(model: Model, alone: Model) -> bool:
    """Whether the policy also has this rule as it should be written, so that what it means is tried."""
    corrected = {alone.corrected_pattern(one) for one in alone.mistakes()}
    return any(rule.decision == "deny" and rule.pattern in corrected for rule in model.rules)


def example_command(shape: Pattern) -> str:
    """Its last wildcard stands for nothing only where the rule then still matches."""
    example = shape.example()
    return example if shape.matches(example) else f"{example} x"


def why_unsafe(command: str) -> str:
    """Why a command may not be tried even on stand-ins; empty where it may."""
    script = parse(command)
    words = [word for part in script.parts for word in part.words]
    if not words or script.features - {"pipe"} or any(word.dynamic for word in words) or "\n" in command:
        return "its command is more than plain words"
    for part in script.parts:
        if not _PROGRAM.fullmatch(part.words[0].text) or part.argv[0] in _SHELLS_OWN:
            return "no stand-in can take its program's place"
    if any(_ELSEWHERE.search(_EXAMPLE_URL.sub("url", word.value)) for word in words):
        return "its command names a real path or host"
    return ""


def why_it_could_really_run(command: str) -> str:
    """For a command in the configuration's own words. Only the first program's stand-in expects its call."""
    first, *piped = parse(command).parts
    unforeseen = first.argv[0] in PASSED_THROUGH and not all(_FORESEEABLE.fullmatch(one.text) for one in first.words)
    if unforeseen or any(part.argv[0] in PASSED_THROUGH and part.argv[1:] not in ((), ("-",)) for part in piped):
        return "its command would hand arguments to a real program"
    return ""


def on_loopback(command: str, port: str) -> str:
    """The catalog's commands name one address, which becomes the listener's."""
    return _EXAMPLE_URL.sub(f"http://127.0.0.1:{port}", command)


def expected_call(command: str, home: str) -> str:
    """A shell pattern for the first program's arguments, once the shell has expanded them."""
    words = []
    for word in parse(command).parts[0].words:
        value = home + word.value[1:] if word.text.startswith("~") else word.value
        words.append("*" if word.glob else re.sub(r"[][\\*?]", "?", value))
    return " ".join(words)


def programs_of(command: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.argv[0] for part in parse(command).parts))


def quoted_path(path: str) -> str:
    return f"~/{shlex.quote(path[2:])}" if path.startswith("~/") else shlex.quote(path)
