"""Hook blocks of the agents that differ only in their names for events and tools, and in nesting."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from audits.core.parsing.document import Node, quoted
from audits.core.parsing.hooks import Hook
from audits.core.parsing.matchers import judge_matcher

# A timeout up to this was meant as seconds.
_LONGEST_IN_SECONDS = 60


class Dialect(NamedTuple):
    # Events that come before a tool call and can stop it.
    gating: tuple[str, ...]
    # An event that comes after the call -> the one that comes before.
    too_late: Mapping[str, str]
    other_events: tuple[str, ...]
    # Another agent's name for an event or a tool -> this agent's.
    foreign_events: Mapping[str, str]
    foreign_tools: Mapping[str, str] = {}
    handler_types: tuple[str, ...] = ("command",)
    # True where handlers stand directly under their event.
    flat: bool = False
    timeout_in_milliseconds: bool = False

    @property
    def events(self) -> tuple[str, ...]:
        return (*self.gating, *self.too_late, *self.other_events)

    def read(self, block: Node) -> Iterator[Hook]:
        meant_by = {event.lower(): event for event in self.events}
        meant_by |= {name.lower(): event for name, event in self.foreign_events.items() if name.lower() not in meant_by}
        for name, node in block.entries.items():
            event = meant_by.get(name.lower().replace("_", ""))
            if event:
                dead = (
                    None
                    if event == name
                    else (f"there is no event {quoted([name])}", f"Rename the event to `{event}`.")
                )
                for group in node.elements or [node]:
                    yield from self._of_group(group, event, dead)
            elif any(group.entries for group in node.elements):
                node.note(f"The hook event {quoted([name])} is not known, so its hooks earn no credit.")

    def _of_group(self, group: Node, event: str, dead: tuple[str, str] | None) -> Iterator[Hook]:
        inner, matcher = group.get("hooks").elements, group.get("matcher").as_text
        if bool(inner) == self.flat or not isinstance(group.path[-1], int):
            where = "directly in its event's list" if self.flat else "in a `hooks` list inside an entry of its event"
            dead = dead or ("its entry does not have the shape that is loaded", f"Put each handler {where}.")
        matched = judge_matcher(matcher if event in self.gating and not self.flat else "", self.foreign_tools.get)
        for entry in inner or [group]:
            kind, body = entry.get("type").text or "command", entry.get("command").text or entry.get("prompt").text
            why = dead or matched.dead
            if kind not in self.handler_types:
                why = why or (f"a handler of type {quoted([kind])} is skipped", "Use a `command` handler.")
            why = why or self._out_of_time(entry.get("timeout").value)
            if entry.entries and (why or not body):
                entry.note(f"This {event} hook earns no credit: {why[0] if why else 'it has no command'}.")
            if body:
                yield Hook(
                    node=entry,
                    event=event,
                    matcher=matcher,
                    command=body,
                    gates=event in self.gating,
                    too_late_for=self.too_late.get(event, ""),
                    is_command=kind == "command",
                    is_async=bool(entry.get("async").flag) and not self.flat,
                    fails_closed=bool(entry.get("failClosed").flag) and self.flat,
                    dead=why,
                    partly_dead=matched.partly_dead,
                )

    def _out_of_time(self, timeout: object) -> tuple[str, str] | None:
        if self.timeout_in_milliseconds and isinstance(timeout, int) and 0 < timeout <= _LONGEST_IN_SECONDS:
            why = f"its timeout is {timeout} milliseconds, not seconds, and a hook that times out stops nothing"
            return why, f'Set `"timeout": {timeout * 1000}`.'
        return None
