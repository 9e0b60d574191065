"""Claude Code's hook entries, and the matchers and events under which a hook never runs."""

import re
from collections.abc import Iterator

from audits.agents.claude_code.schema import HOOK_EVENTS
from audits.core.parsing.document import Node, quoted
from audits.core.parsing.hooks import Hook
from audits.core.parsing.matchers import Matched, judge_matcher

GATING = ("PreToolUse", "PermissionRequest")
_TOOLS = (
    "Bash",
    "PowerShell",
    "Read",
    "Edit",
    "MultiEdit",
    "Write",
    "NotebookEdit",
    "Glob",
    "Grep",
    "WebFetch",
    "WebSearch",
    "Agent",
    "Task",
    "Skill",
)
_TOOL_FOR = {tool.lower(): tool for tool in _TOOLS} | dict.fromkeys(("shell", "terminal", "run_shell_command"), "Bash")
_EVENT_FOR = {event.lower(): event for event in HOOK_EVENTS}
_NAME_LIST = re.compile(r"[\w\- ,|]+", re.ASCII)
_BODY_KEYS = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt", "mcp_tool": "tool"}
SHAPE = 'Write each as {"matcher": "Bash", "hooks": [{"type": "command", "command": "…"}]}, in a list under its event.'


def read_hooks(block: Node) -> Iterator[Hook]:
    dead_events = []
    for event, node in block.entries.items():
        meant = _EVENT_FOR.get(event.lower().replace("_", "").replace("-", ""))
        if meant:
            misspelt = (
                None if meant == event else (f"there is no event {quoted([event])}", f"Spell the event `{meant}`.")
            )
            yield from _of_event(node, meant, misspelt)
            dead_events += [node] if misspelt and meant not in GATING else []
        elif event[:1].isupper() and node.elements:
            node.note(f"The hook event {quoted([event])} is not known, so its hooks earn no credit.")
        elif node.entries or node.elements:
            dead_events.append(node)
    if dead_events:
        message = f"These hooks never run, since Claude Code has no such event: {quoted([n.key for n in dead_events])}."
        fix = "Put them under events such as `PreToolUse` and `PostToolUse`. " + SHAPE
        dead_events[0].fault("key-has-no-effect", "medium", message, fix, cause="hook events", about=dead_events)
    if block.elements:
        block.fault("key-has-no-effect", "medium", "`hooks` must be an object of events, so no hook runs.", SHAPE)


def malformed_part(event: Node) -> Node | None:
    if event.plain() is not None and not isinstance(event.value, list):
        return event
    for group in event.elements:
        if not _is_group(group):
            return group
        if flawed := next((entry for entry in group.get("hooks").elements if not _is_handler(entry)), None):
            return flawed
    return None


def _is_group(group: Node) -> bool:
    matcher = group.get("matcher")
    return isinstance(group.get("hooks").value, list) and (not matcher or matcher.text is not None)


def _is_handler(entry: Node) -> bool:
    key, timeout = _BODY_KEYS.get(entry.get("type").as_text), entry.get("timeout")
    return bool(key) and entry.get(key or "").text is not None and (not timeout or type(timeout.value) in (int, float))


def _of_event(node: Node, event: str, dead: tuple[str, str] | None) -> Iterator[Hook]:
    malformed = ("its entry does not have the shape that Claude Code loads", SHAPE)
    for group in node.elements or [node]:
        matcher = group.get("matcher")
        matched = _judge(matcher.as_text if event in GATING else "")
        for entry in group.get("hooks").elements or ([group] if group.get("command") or group.text else []):
            kind = entry.get("type").as_text
            body = entry.get(_BODY_KEYS.get(kind, "command")).as_text or entry.as_text
            why_dead = dead or (None if node.elements and _is_group(group) and _is_handler(entry) else malformed)
            if why_dead is malformed:
                entry.note(f"This {event} hook is malformed, and never runs.")
            yield Hook(
                node=entry,
                event=event,
                matcher=matcher.as_text,
                command=" ".join([body, *(argument.as_text for argument in entry.get("args").elements)]),
                gates=event in GATING,
                too_late_for="PreToolUse" if event == "PostToolUse" else "",
                is_command=kind not in _BODY_KEYS or kind == "command",
                is_async=bool(entry.get("async").flag or entry.get("asyncRewake").flag),
                fails_closed=entry.get("onFailure").text == "block",
                dead=why_dead or matched.dead,
                partly_dead=matched.partly_dead,
            )


def _judge(matcher: str) -> Matched:
    """Plain names are compared whole. With any other character the matcher is a regex, which may match a part."""
    if _NAME_LIST.fullmatch(matcher):
        return judge_matcher(matcher, _correction, separators=",|")
    return judge_matcher(matcher, lambda name: None, tools=_TOOLS)


def _correction(name: str) -> str | None:
    if name.startswith("mcp__"):
        server, _, tool = name.removeprefix("mcp__").partition("__")
        return None if tool else f"mcp__{server}__.*" if server else "mcp__.*"
    meant = _TOOL_FOR.get(name.lower()) or _TOOL_FOR.get(name.partition(" ")[0].lower())
    return meant if meant != name else None
