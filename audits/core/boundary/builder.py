"""Collects facts with their origins, then freezes them into a boundary."""

import hashlib
from collections.abc import Iterable
from typing import Any, Self, TypeVar

from audits.core.boundary.base import Item
from audits.core.boundary.facets import AgentName
from audits.core.boundary.facts import fact_specs, known_facts
from audits.core.boundary.items import Extension, ToolServer
from audits.core.boundary.job import Job
from audits.core.boundary.model import Boundary, Conflict, Fault, Origin, Unconfirmed, entry_key, entry_path

_Item = TypeVar("_Item", bound=Item)


class BoundaryBuilder:
    def __init__(self, agent: AgentName) -> None:
        self.agent = agent
        self.job: Job | None = None
        self.origins: dict[str, Origin] = {}
        self.assumptions: list[str] = []
        self.conflicts: list[Conflict] = []
        self.unconfirmed: list[Unconfirmed] = []
        self.faults: list[Fault] = []
        self.blocked_tool_servers: list[ToolServer] = []
        self.usual_paths: dict[str, str] = {}
        self._values: dict[str, Any] = {}
        self._lists: dict[str, dict[str, Item | str]] = {}

    @classmethod
    def starting_from(cls, boundary: Boundary) -> Self:
        builder = cls(boundary.agent.name)
        builder.job = boundary.job
        builder.origins = dict(boundary.origins)
        builder.assumptions = list(boundary.assumptions)
        builder.conflicts = list(boundary.conflicts)
        builder.unconfirmed = list(boundary.unconfirmed)
        builder.faults = list(boundary.faults)
        builder.blocked_tool_servers = list(boundary.blocked_tool_servers)
        builder.usual_paths = dict(boundary.usual_paths)
        for path, value in known_facts(boundary).items():
            if isinstance(value, list):
                builder._lists[path] = {entry_key(item): item for item in value}
            else:
                builder._values[path] = value
        return builder

    def get(self, path: str) -> Any:
        return list(self._lists[path].values()) if path in self._lists else self._values.get(path)

    def set(self, path: str, value: Any, origin: Origin) -> None:
        """Set a fact, replacing what was there. A list's entries all take this origin."""
        self.forget(path)
        if isinstance(value, list):
            self.extend(path, value, origin)
        elif value is not None:
            self._values[path] = value
            self.origins[path] = origin

    def forget(self, path: str) -> None:
        """Make a fact unknown."""
        if path not in fact_specs():
            raise KeyError(f"{path} is not a fact")
        self._values.pop(path, None)
        self.origins.pop(path, None)
        for item in self._lists.pop(path, {}).values():
            self.origins.pop(entry_path(path, item), None)

    def extend(self, path: str, items: Iterable[Item | str], origin: Origin) -> None:
        """Add entries to a list fact. Even with none, the fact is known from now on."""
        if not fact_specs()[path].is_list:
            raise KeyError(f"{path} is not a list")
        self._lists.setdefault(path, {})
        self.origins.setdefault(path, origin)
        for item in items:
            self.add(path, item, origin)

    def add(self, path: str, item: Item | str, origin: Origin, *, replace: bool = False) -> None:
        """Add one entry. Of two with one key the first stays; with `replace`, the later does and goes last.

        Two different extensions both stay, since each is code that may run.
        """
        self.extend(path, (), origin)
        entries = self._lists[path]
        if replace:
            entries.pop(entry_key(item), None)
        elif isinstance(item, Extension):
            item = self.named_apart(path, item, origin)
        if entry_key(item) not in entries:
            entries[entry_key(item)] = item
            self.origins[entry_path(path, item)] = origin

    def named_apart(self, path: str, item: _Item, origin: Origin) -> _Item:
        """The entry, with its file added to its name if a different entry of the list has its key."""
        entries, name = self._lists.get(path, {}), getattr(item, item.name_field)
        if entries.get(item.key, item) == item:
            return item
        place = (origin.file or origin.detail).rpartition("/")[2]
        renamed = item.model_copy(update={item.name_field: f"{name} ({place})"})
        if entries.get(renamed.key, renamed) == renamed:
            return renamed
        digest = hashlib.sha256(item.model_dump_json().encode()).hexdigest()[:6]
        return item.model_copy(update={item.name_field: f"{name} ({place}, {digest})"})

    def amend(self, path: str, item: Item) -> None:
        """Change an entry, keeping its place and origin."""
        self._lists[path][item.key] = item

    def remove(self, path: str, item: Item | str) -> None:
        del self._lists[path][entry_key(item)]
        self.origins.pop(entry_path(path, item), None)

    def build(self) -> Boundary:
        data: dict[str, Any] = {"agent": {"name": self.agent}}
        for path in (*self._values, *self._lists):
            facet, _, name = path.partition(".")
            if name:
                data.setdefault(facet, {})[name] = self.get(path)
            else:
                data[facet] = self.get(path)
        return Boundary(
            **data,
            job=self.job,
            origins=self.origins,
            assumptions=list(dict.fromkeys(self.assumptions)),
            conflicts=self.conflicts,
            unconfirmed=self.unconfirmed,
            faults=list(dict.fromkeys(self.faults)),
            blocked_tool_servers=self.blocked_tool_servers,
            usual_paths=self.usual_paths,
        )
