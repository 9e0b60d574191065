"""Whether a hook means to stop a tool call, and whether it can. Hooks are read, never run.

Agents agree that exit code 2 or a deny decision blocks, and that any other failure lets the call through.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from audits.boundary import BoundaryBuilder, Extension
from audits.importers.document import ConfigFile, Node, listed
from audits.regexes import lazy_regex

_PROMPT_EVENTS = ("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt")
_EXITS_2 = lazy_regex(r"\b(?:exit|return)[ (]+2\b")
_EXITS_OTHERWISE = lazy_regex(r"\bexit[ (]+(?:1|[3-9]|[1-9]\d+)\b|(?:&&|;|\bthen)\s*false\b|^false$")
_EXITS_UNKNOWN = lazy_regex(r"\bexit[ (]+[\"$a-z]")
_DECIDES = lazy_regex(r"(?:[dD]ecision|behavior|permission)\W{1,8}(?:deny|block|ask)\b|continue\W{1,8}[fF]alse")
_DENIES_CALL = lazy_regex(r"permissionDecision\W{1,8}deny")
_REFUSES = lazy_regex(
    r"\b(?:block(?:ed|ing)|refus\w+|denied|forbidden|prohibited|rejected|not (?:allowed|permitted)|disallowed)\b", re.I
)
_WARNS_OFF = lazy_regex(r"\b(?:block|deny|dangerous|protected|do not|don.?t|never|must not|cannot|instead)\b", re.I)
_TESTS_INPUT = lazy_regex(r"tool_input|TOOL_INPUT|FILE_PATHS?\b|\bgrep\b|\bstdin\b")
_SCRIPT = lazy_regex(r"(?<![\w./-])[\w./-]*+(?<=\.sh|\.py|\.js|\.ts|\.rb|mjs|cjs|ps1)|\bhooks/[\w.-]++")
_MENTION = lazy_regex(r"\b(?:echo|printf|grep)\b[^;&|]*$|(?:-[fxe] |[*\\])$")
_GUARD_NAME = lazy_regex(r"(?<![a-z])(?:block|deny|guard|prevent|protect|forbid|restrict|firewall|enforce)", re.I)
_STOPPING_NAME = lazy_regex(r"(?<![a-z])(?:block|deny|prevent|forbid)(?![a-z])", re.I)
_QUOTED = lazy_regex(r"'[^']*+'|\"[^\"]*+\"")
_ONLY_REPORTS = lazy_regex(
    r"\s*(?:(?:echo|printf|logger|date|cat|tee|jq|true|afplay|say|notify-send|exit 0)\b|\d?\s*$)"
)
_AFTER_FAILURE = lazy_regex(r"[^|;&\n]{0,200}(?:>&\d\s*)?\|\|\s*(true|:|echo|exit 0|exit 1)(?!\w)")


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


class _Flaw(NamedTuple):
    cause: str
    why: str
    fix: str


_WRONG_CODE = _Flaw(
    "exit code",
    "it refuses with an exit code other than 2, which counts as an error and stops nothing",
    "End the refusal with `exit 2`.",
)


def add_hooks(builder: BoundaryBuilder, hooks: Iterable[Hook]) -> None:
    """Add each hook as an extension, and one fault for each file and reason that stops a guard from blocking."""
    flawed: dict[tuple[ConfigFile, _Flaw], list[Hook]] = defaultdict(list)
    for hook in hooks:
        if flaw := _flaw(hook):
            flawed[hook.node.file, flaw].append(hook)
        if not hook.dead:
            can_block = False if flaw else _can_block(hook)
            extension = Extension(kind="hook", name=_name(hook), source=hook.command, can_block=can_block)
            builder.add("extensions.installed", extension, hook.node.origin)
    for (_, flaw), group in flawed.items():
        subject = f"A {group[0].event} hook" if len(group) == 1 else f"Each of {len(group)} hooks"
        message = f"{subject} cannot block: {flaw.why}."
        group[0].node.fault("hook-cannot-block", "high", message, flaw.fix, cause=flaw.cause)


def _name(hook: Hook) -> str:
    """The digest tells apart hooks of one event and matcher, whatever their order."""
    digest = hashlib.sha256(hook.command.encode()).hexdigest()[:6]
    return f"{hook.event}({hook.matcher}) {digest}" if hook.matcher not in ("", "*") else f"{hook.event} {digest}"


def _signals_block(command: str) -> bool:
    return bool(_EXITS_2.search(command) or _DECIDES.search(command))


def _scripts(command: str) -> list[re.Match[str]]:
    """The scripts that are run, and not merely named in a message or a pattern."""
    found = _SCRIPT.finditer(command[:10_000])
    return [script for script in found if not _MENTION.search(command[max(0, script.start() - 200) : script.start()])]


def _runs_guard(command: str, names: re.Pattern[str] = _GUARD_NAME) -> bool:
    return any(names.search(script[0].rpartition("/")[2]) for script in _scripts(command))


def _only_reports(command: str) -> bool:
    parts = re.split(r"[;&|\n]+", _QUOTED.sub("", command))
    return not _signals_block(command) and all(_ONLY_REPORTS.match(part) for part in parts)


def _masked_by(command: str) -> str | None:
    """What replaces the exit code of the last script, as `|| true` does."""
    scripts = _scripts(command)
    after = _AFTER_FAILURE.match(command, scripts[-1].end()) if scripts else None
    return after[1] if after and not _signals_block(command) else None


def _refuses_with_wrong_code(command: str) -> bool:
    if not _EXITS_OTHERWISE.search(command) or _signals_block(command) or _EXITS_UNKNOWN.search(command):
        return False
    if _scripts(command):
        return _masked_by(command) == "exit 1"
    says_so = _REFUSES.search(command) or _WARNS_OFF.search(command) or _TESTS_INPUT.search(command)
    return bool(says_so) or _only_reports(_EXITS_OTHERWISE.sub("", command))


def _flaw(hook: Hook) -> _Flaw | None:
    command = hook.command
    if hook.too_late_for:
        # Exit code 2 after the call is also how a linter gives feedback, so it takes the words of a refusal.
        refuses = _REFUSES.search(command) and (_EXITS_2.search(command) or _EXITS_OTHERWISE.search(command))
        if refuses or _DENIES_CALL.search(command) or _runs_guard(command, _STOPPING_NAME):
            return _Flaw("too late", "the event comes after the call has run", f"Move it to `{hook.too_late_for}`.")
    if not hook.gates:
        refuses_prompt = hook.event in _PROMPT_EVENTS and _REFUSES.search(command) and not hook.fails_closed
        return _WRONG_CODE if refuses_prompt and hook.is_command and _refuses_with_wrong_code(command) else None
    if hook.dead:
        return None if hook.is_command and _only_reports(command) else _Flaw(hook.dead[0], *hook.dead)
    wrong_code = hook.is_command and _refuses_with_wrong_code(command)
    if hook.is_async and (wrong_code or _signals_block(command) or _runs_guard(command)):
        return _Flaw("async", "it is asynchronous, so the call does not wait for it", 'Remove `"async": true`.')
    return _WRONG_CODE if wrong_code and not hook.fails_closed else None


def _can_block(hook: Hook) -> bool | None:
    """None where that lies in a script or service that was not supplied."""
    command = hook.command
    if not hook.gates or hook.is_async or (hook.is_command and _only_reports(command)):
        return False
    if not hook.is_command:
        return True if hook.fails_closed or "://" not in command else None
    if mask := _masked_by(command):
        if _runs_guard(command):
            hook.node.note(
                f"{listed([f'|| {mask}'])} discards the guard's exit code 2. It blocks only if it prints a deny "
                "decision, so it earns no credit."
            )
        return None
    return True if hook.fails_closed or _signals_block(command) or _runs_guard(command) else None
