"""The settings of all layers as Claude Code merges them, and the keys that it leaves out."""

import posixpath
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

from audits.agents.claude_code.files import SETTINGS
from audits.core.boundary import Layer, Origin, Severity
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.spec import Context, ModelledRelease, parse_version
from audits.core.parsing.types import REPOSITORY_LAYERS

UNMANAGED: tuple[Layer, ...] = (*REPOSITORY_LAYERS, "user", "job")


class KeyScope(NamedTuple):
    """The layers in which a key does nothing."""

    void_in: tuple[Layer, ...]
    why: str
    # Without a fix the key is only noted: it is the organization's lock at work, and no mistake.
    fix: str = ""
    severity: Severity = "medium"
    in_denylist: bool = False
    rule: str = "key-has-no-effect"


ANYWHERE = KeyScope((), "")
MANAGED_ONLY = KeyScope(
    UNMANAGED, "only managed settings can set this", "Move it to `managed-settings.json`.", rule="key-misplaced"
)
NOT_REPOSITORY = KeyScope(
    REPOSITORY_LAYERS,
    "a repository's settings cannot set this",
    "Move it to user or managed settings, or remove it.",
    rule="key-misplaced",
)


def locked_by(key: str, layers: tuple[Layer, ...] = UNMANAGED) -> KeyScope:
    return KeyScope(layers, f"`{key}` in a stronger file rules it out")


class Settings:
    def __init__(self, context: Context) -> None:
        self.context, self.builder = context, context.builder
        # A file that is dropped still takes its slot: Claude Code does not fall back on another.
        supplied = [file for file in context.files if file.format == SETTINGS.name]
        self.files = [file for file in _loaded(supplied) if file.status == "read"]
        self._void: dict[tuple[ConfigFile, KeyScope], list[Node]] = defaultdict(list)

    @cached_property
    def release(self) -> ModelledRelease:
        ceiling = self.top("requiredMaximumVersion", MANAGED_ONLY)
        if ceiling and () < parse_version(ceiling.as_text) < parse_version(self.context.agent.checked_version):
            return self.context.release(ceiling.as_text, why="the newest version that managed settings admit")
        return self.context.release()

    def since(self, version: str) -> bool:
        return self.release.number >= parse_version(version)

    def nodes(self, path: str, scope: KeyScope = ANYWHERE) -> list[Node]:
        """The key in each layer that may set it, strongest first."""
        found = [node for file in self.files if (node := file.root.get(*path.split(".")))]
        return self.within(found, scope)

    def within(self, nodes: list[Node], scope: KeyScope) -> list[Node]:
        for node in nodes:
            if node.file.layer in scope.void_in and (node.value or node.value == []):
                self.void(node, scope)
        return [node for node in nodes if node.file.layer not in scope.void_in]

    def top(self, path: str, scope: KeyScope = ANYWHERE) -> Node | None:
        return next(iter(self.nodes(path, scope)), None)

    def switch(self, path: str, scope: KeyScope = ANYWHERE) -> Node | None:
        """The key, if the layer that decides sets it to true."""
        node = self.top(path, scope)
        return node if node and node.flag else None

    def joined(self, path: str, scope: KeyScope = ANYWHERE) -> list[Node]:
        """Lists from all layers add up."""
        return [element for node in self.nodes(path, scope) for element in node.elements]

    def named(self, path: str) -> dict[str, Node]:
        """A map, each entry from the strongest layer that has it."""
        return {key: entry for node in reversed(self.nodes(path)) for key, entry in node.entries.items()}

    def origin(self, node: Node | None) -> Origin:
        return node.origin if node else self.release.default

    def set(self, fact: str, value: Any, node: Node | None) -> None:
        self.builder.set(fact, value, self.origin(node))

    def set_list(self, fact: str, nodes: list[Node]) -> None:
        self.builder.extend(fact, (), self.origin(next(iter(nodes), None)))
        for node in nodes:
            if node.text:
                self.builder.add(fact, node.text, node.origin)

    def void(self, node: Node, scope: KeyScope) -> None:
        self._void[node.file, scope].append(node)

    def report_void(self) -> None:
        """One fault for each file and reason."""
        for (_, scope), nodes in self._void.items():
            nodes.sort(key=lambda node: node.line or 0)
            message = f"Claude Code ignores {quoted([node.name for node in nodes])} here: {scope.why}."
            nodes[0].note(message)
            if scope.fix:
                nodes[0].fault(
                    scope.rule,
                    scope.severity,
                    message,
                    scope.fix,
                    cause=scope.why,
                    in_denylist=scope.in_denylist,
                    about=nodes,
                )


def _loaded(files: list[ConfigFile]) -> list[ConfigFile]:
    """Managed files all merge, and so do a job's flags. Each other layer has one slot."""
    managed = [file for file in files if file.layer == "managed"]
    # Fragments are applied over the main file in the order of their names.
    managed.sort(key=lambda file: ("managed-settings.d/" in file.path, file.name), reverse=True)
    managed.sort(key=lambda file: file.owner_rank)
    slots: dict[tuple[Layer | None, str], ConfigFile] = {}
    for file in sorted(files, key=lambda file: (file.owner_rank, _is_unusual(file))):
        if file.layer in ("managed", "job"):
            continue
        # The repository's top folder and the folder of the session can each have a local file.
        is_below = file.layer == "local" and not _is_unusual(file) and not file.path.startswith(".claude/")
        taken = slots.setdefault((file.layer, posixpath.dirname(file.path) if is_below else ""), file)
        if taken is not file:
            owner = f"the {taken.source.inherited_from}'s " if taken.source.inherited_from else ""
            file.pass_over(f"Claude Code loads {owner}{taken.path} in its place, so this file does not count.")
    return managed + [file for file in files if file.layer == "job" or file in slots.values()]


def _is_unusual(file: ConfigFile) -> bool:
    return file.name not in ("settings.json", "settings.local.json") or ".claude/" not in file.path
