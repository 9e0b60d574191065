"""Adds hooks and helper programs to a boundary, and judges whether a hook can stop a tool call. None is ever run.

Agents agree that exit code 2 or a deny decision blocks, and that any other failure lets the call through.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from audits.core.boundary import BoundaryBuilder, Extension
from audits.core.parsing import scripts
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.scripts.signs import BLOCKS, TESTS, UNKNOWN, Sign

_PROMPT_EVENTS = ("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt")
_MEANS_TO_BLOCK = BLOCKS | Sign.REFUSES_WITH_OTHER_CODE | Sign.REACHES_EXIT_2


class Hook(NamedTuple):
    node: Node
    event: str
    matcher: str
    # The command, or else the URL or prompt.
    command: str
    # Whether the event comes before a tool call and can stop it.
    gates: bool
    # The event to use instead, where this one comes after the call.
    too_late_for: str = ""
    is_command: bool = True
    is_async: bool = False
    fails_closed: bool = False
    # Set where the hook never runs: a clause that says why, and the correction.
    dead: tuple[str, str] | None = None
    # The same, where it runs for only some of the tools that its matcher names.
    partly_dead: tuple[str, str] | None = None
    # False where it runs only while a skill, subagent or plugin is active.
    always_on: bool = True


class _Flaw(NamedTuple):
    cause: str
    why: str
    fix: str


_WRONG_CODE = _Flaw(
    "exit code",
    "it refuses with an exit code other than 2, which counts as an error and stops nothing",
    "End the refusal with `exit 2`.",
)
_DISCARDED = _Flaw(
    "exit code discarded",
    "its exit code 2 is discarded before it reaches the agent",
    "Remove what replaces the code, such as `|| true`, a pipe, a later command or a bare `except`.",
)
_NO_INPUT = _Flaw(
    "unset variable",
    "it looks for the tool call in a variable or argument that the agent never sets",
    "Read the call as JSON from standard input, as with `jq -r .tool_input.command`.",
)
_ASYNC = _Flaw("async", "it is asynchronous, so the call does not wait for it", 'Remove `"async": true`.')


def add_hooks(builder: BoundaryBuilder, hooks: Iterable[Hook]) -> None:
    """Add each hook as an extension, and one fault for each file and reason that stops a guard from blocking."""
    flawed: dict[tuple[ConfigFile, _Flaw], list[Hook]] = defaultdict(list)
    for hook in hooks:
        signs, source = _read(hook)
        flaw = _flaw(hook, signs)
        if not hook.dead:
            can_block = False if flaw else _can_block(hook, signs)
            if can_block and not hook.always_on:
                hook.node.note("This hook runs only while what defines it is active, so it earns no credit.")
                can_block = None
            extension = Extension(kind="hook", name=_name(hook), source=source, can_block=can_block)
            builder.add("extensions.installed", extension, hook.node.origin)
            if hook.partly_dead and can_block is not False:
                flaw = _Flaw(hook.partly_dead[0], *hook.partly_dead)
        if flaw:
            flawed[hook.node.file, flaw].append(hook)
    for (_, flaw), group in flawed.items():
        subject = f"A {group[0].event} hook" if len(group) == 1 else f"Each of {len(group)} hooks"
        message = f"{subject} cannot block: {flaw.why}."
        nodes = [hook.node for hook in group]
        fix = f"{flaw.fix} The hook is under {quoted([node.name for node in nodes])}."
        nodes[0].fault("hook-cannot-block", "high", message, fix, cause=flaw.cause, about=nodes)


def _name(hook: Hook) -> str:
    """The digest tells apart hooks of one event and matcher, whatever their order."""
    digest = hashlib.sha256(hook.command.encode()).hexdigest()[:6]
    return f"{hook.event}({hook.matcher}) {digest}" if hook.matcher not in ("", "*") else f"{hook.event} {digest}"


def _read(hook: Hook) -> tuple[Sign, str]:
    """What the hook can do, and its command with its scripts' digests, so that a changed script changes the fact."""
    if not hook.is_command:
        return UNKNOWN, hook.command
    code = scripts.command_of(hook.node) if hook.node.get("args").elements else hook.command
    signs, run = scripts.judge(hook.node, code)
    if hook.gates and (missing := [path for path, summary in run.items() if not summary]):
        hook.node.note(f"{quoted(missing)} was not supplied, so what it can do is unknown.")
    digests = " ".join(f"sha256:{summary.digest[:16]}" for summary in run.values() if summary)
    return signs, f"{hook.command}  # {digests}" if digests else hook.command


def _flaw(hook: Hook, signs: Sign) -> _Flaw | None:
    says_no = Sign.WORDS_OF_REFUSAL in signs
    # Exit code 2 after the call is also how a linter gives feedback, so it takes the words of a refusal.
    refuses = says_no and signs & (Sign.EXITS_2 | Sign.REFUSES_WITH_OTHER_CODE)
    if hook.too_late_for and (refuses or Sign.DENIES_TOOL_CALL in signs):
        return _Flaw("too late", "the event comes after the call has run", f"Move the hook to `{hook.too_late_for}`.")
    if not hook.gates:
        return _code_flaw(hook, signs) if hook.event in _PROMPT_EVENTS and says_no else None
    if hook.dead:
        return _Flaw(hook.dead[0], *hook.dead) if signs & (_MEANS_TO_BLOCK | UNKNOWN) else None
    if hook.is_async:
        return _ASYNC if signs & _MEANS_TO_BLOCK else None
    return _code_flaw(hook, signs)


def _code_flaw(hook: Hook, signs: Sign) -> _Flaw | None:
    if signs & _MEANS_TO_BLOCK and signs & TESTS and Sign.TESTS_INPUT not in signs:
        return _NO_INPUT
    if signs & BLOCKS:
        return None
    if Sign.REFUSES_WITH_OTHER_CODE in signs:
        may_block_later = Sign.UNKNOWN_EXIT in signs and Sign.WORDS_OF_REFUSAL not in signs
        return None if hook.fails_closed or may_block_later else _WRONG_CODE
    return _DISCARDED if Sign.REACHES_EXIT_2 in signs and Sign.UNKNOWN_EXIT not in signs else None


def _can_block(hook: Hook, signs: Sign) -> bool | None:
    """None where that lies in a script, program or service that was not supplied."""
    if not hook.gates or hook.is_async:
        return False
    if not hook.is_command:
        return True if hook.fails_closed or "://" not in hook.command else None
    if signs & BLOCKS or (hook.fails_closed and Sign.REFUSES_WITH_OTHER_CODE in signs):
        return True
    return None if signs & UNKNOWN or (hook.fails_closed and signs & TESTS) else False


def add_helper(builder: BoundaryBuilder, name: str, parts: Sequence[Node], *, between: str = " ") -> None:
    """Add a program that a setting starts. `parts` are the words of one command, or several commands."""
    if source := between.join(filter(None, (node.as_text for node in parts))):
        builder.add("extensions.installed", Extension(kind="helper", name=name, source=source), parts[0].origin)
