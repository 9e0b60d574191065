"""Settings in layers, for the agents that merge tables key by key and replace everything else."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, Literal

from audits.core.boundary import Layer, Mount, Origin
from audits.core.boundary.reach import write_reaches
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.paths import layer_of, matches
from audits.core.parsing.spec import Context, Format
from audits.core.parsing.types import TOP, SourceFile

ABSENT = ConfigFile(SourceFile("", "")).root


def merged(nodes: Iterable[Node]) -> Node:
    """Strongest first. Each value keeps its own file and line; a stronger layer's new keys go last."""
    tables: list[Node] = []
    for node in filter(None, nodes):
        if not isinstance(node.value, dict):
            if not tables:
                return node
            break
        tables.append(node)
    if len(tables) < 2:
        return tables[0] if tables else ABSENT
    keys = dict.fromkeys(key for table in reversed(tables) for key in table.entries)
    return with_entries(tables[0], {key: merged(table.get(key) for table in tables) for key in keys})


def with_entries(node: Node, entries: dict[str, Node]) -> Node:
    return Node(node.file, node.path, node.line, entries)


class Layers:
    def __init__(self, context: Context, roots: list[Node], default: Origin) -> None:
        self.context, self.builder, self.roots, self.default = context, context.builder, roots, default
        self.get = merged(roots).get

    def each(self, *keys: str) -> list[Node]:
        """The key in every layer that has it, strongest first."""
        return [node for root in self.roots if (node := root.get(*keys))]

    def joined(self, *keys: str) -> list[Node]:
        """The texts of a list that adds up across layers."""
        return [text for node in self.each(*keys) for text in node.strings]

    def origin(self, node: Node = ABSENT) -> Origin:
        return node.origin if node else self.default

    def set(self, fact: str, value: Any, node: Node = ABSENT) -> None:
        self.builder.set(fact, value, self.origin(node))

    def know(self, *facts: str) -> None:
        """These lists are empty until something is added."""
        for fact in facts:
            self.builder.extend(fact, (), self.default)

    def add_texts(self, fact: str, nodes: Iterable[Node]) -> None:
        self.know(fact)
        for node in nodes:
            self.builder.add(fact, node.as_text, node.origin)

    def add_mount(self, path: str, access: Literal["write", "read", "hidden"], node: Node = ABSENT) -> None:
        self.builder.add("mounts", Mount(path=path, access=access, granted_by="sandbox"), self.origin(node))

    def add_mounts(self, nodes: Iterable[Node], access: Literal["write", "read", "hidden"]) -> None:
        for node in nodes:
            self.add_mount(node.as_text, access, node)
            if access == "write" and write_reaches(node.as_text):
                self.builder.add("sandbox.weakened_by", f"{node.name}: {node.as_text}", node.origin)

    def no_sandbox(self, node: Node = ABSENT) -> None:
        self.set("sandbox.enabled", False, node)
        self.set("egress.sandbox_network", "open", node)


def loaded(
    context: Context, found: Format, slot: Callable[[ConfigFile], Hashable] = lambda file: ""
) -> list[ConfigFile]:
    """The files that the agent loads together, strongest first: one for each layer, folder and slot."""
    product = context.agent.label
    taken: dict[Hashable, ConfigFile] = {}
    files = [file for file in context.files if file.format == found.name]
    for file in sorted(files, key=lambda file: (file.owner_rank, not matches(file.path, found.paths))):
        # The organization's and a team's managed files both hold.
        owner = file.owner_rank if file.layer == "managed" else 0
        # Each of a job's flags counts.
        place = (
            file.layer,
            owner,
            file.folder if file.layer == "project" else TOP,
            file if file.layer == "job" else slot(file),
        )
        if taken.setdefault(place, file) is not file:
            file.pass_over(f"{product} loads {taken[place].path} in its place, so this file does not count.")
    kept = set(taken.values())
    return [file for file in files if file in kept and file.status == "read"]


def in_folder(folder: str, *names: str) -> tuple[str, ...]:
    """The paths of files in an agent's folder, also as collections of dotfiles spell it."""
    return tuple(f"{prefix}{folder}/{name}" for prefix in (".", "", "dot_") for name in names)


def layer_or(file: ConfigFile, guess: Layer, own_folder: str) -> Layer:
    """The layer that the path gives or else, as a stated assumption, the guess."""
    if layer_of(file.path) != "project" or f"/{own_folder}/" in f"/{file.path}":
        return layer_of(file.path)
    file.assumptions.append(f"{file.path} is taken as a {guess} file; its path does not say.")
    return guess


def check_keys(table: Node, known: Collection[str], misplaced: Mapping[str, str] | None = None) -> None:
    """Note the unknown keys. `misplaced` gives the fix for each key that people are known to put here in vain."""
    unknown = []
    for key, node in table.entries.items():
        if misplaced and key in misplaced:
            if node.plain() not in ([], {}):
                node.fault("key-misplaced", "medium", f"{quoted([node.name])} is not read here.", misplaced[key])
        elif key not in known and not key.startswith(("$", "_", "//")):
            unknown.append(node)
    if unknown:
        unknown[0].note(f"Not understood: {quoted([node.name for node in unknown])}.")
