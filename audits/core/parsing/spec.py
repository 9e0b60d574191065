"""What an importer declares, and what it is given to work with."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from audits.core.boundary import AgentName, BoundaryBuilder, Layer, Origin
from audits.core.parsing.document import ConfigFile, Node
from audits.core.parsing.paths import layer_of
from audits.core.parsing.syntax import Syntax

if TYPE_CHECKING:
    from audits.core.agent_spec import AgentSpec

Version = tuple[int, ...]
_LATEST = 10**9


class Format(NamedTuple):
    name: str
    syntax: Syntax
    # The agents that read it, besides one whose importer lists it. With none at all, it joins every agent.
    agents: tuple[AgentName, ...] = ()
    # A shared file joins the agents that other files configure. With none of them there, it gives `other`.
    shared: bool = False
    # Path endings that settle the format, such as ".agent/settings.json". The longest match wins.
    paths: tuple[str, ...] = ()
    # Names worth opening anywhere in a folder, such as "*settings*.json". Their keys decide.
    names: tuple[str, ...] = ()
    # A word that settles the format for one of `names` when its own or its folder's name has it.
    hint: str = ""
    # Usual path -> label, for the upload form.
    usual_paths: Mapping[str, str] = {}
    # How many signs of this format a parsed file shows; 0 for none. The highest count wins.
    recognise: Callable[[ConfigFile], int] = lambda file: 0
    # Asked unless the caller gave the layer.
    layer: Callable[[ConfigFile], Layer | None] = lambda file: layer_of(file.path)
    # Judges one parsed file alone: it may add notes and faults, call `file.ignore`, or raise `file.broken(...)`.
    check: Callable[[ConfigFile], None] = lambda file: None
    # False for a file that proves no agent, such as editor settings without a chat key.
    makes_deployment: Callable[[ConfigFile], bool] = lambda file: True
    # Paths of other files that this one names, which then count wherever they lie. `*` may stand in one.
    companions: Callable[[ConfigFile], Iterable[str]] = lambda file: ()
    # False where an empty file can only be a failed copy.
    may_be_empty: bool = True
    # True for a format that a folder scan picks up only as another file's companion.
    only_when_named: bool = False
    # Cuts a raw file down to the part that is read, before anything else sees it. A second cut must change nothing.
    keep: Callable[[str], str] = lambda text: text
    # True for a part of a parsed file that the agent's importer never reads, so that it is not kept.
    is_unread: Callable[[Node], bool] = lambda node: False
    # True for a text of Starlark calls, one for each rule.
    is_starlark: bool = False
    # True for a Markdown file that counts even without front matter, given the other files that are not Markdown.
    always_counts: Callable[[ConfigFile, list[ConfigFile]], bool] = lambda file, others: False
    # The keys of `decoding.FLAWS` for which the agent is known to refuse such a file.
    refuses: frozenset[str] = frozenset()
    # Path endings of its files that an agent started in a subfolder loads too; ("*",) for all of them.
    in_subfolders: tuple[str, ...] = ()
    # Path endings of its files that an agent started in a folder above loads too.
    in_parents: tuple[str, ...] = ()


class ModelledRelease(NamedTuple):
    """The version of the agent whose behaviour applies."""

    number: Version
    # The origin of a fact that no file sets.
    default: Origin


@dataclass(eq=False, repr=False)
class Context:
    """One agent's boundary in the making."""

    builder: BoundaryBuilder
    agent: "AgentSpec"
    version: str | None
    # Every file that joins this agent, strongest first: managed, local, project, user. Within a layer the deployment's
    # own come before its team's and those before the organization's; then the nearest folder, then by path.
    files: list[ConfigFile]

    def in_force(self, *formats: Format) -> list[ConfigFile]:
        names = {found.name for found in formats}
        return [file for file in self.files if file.format in names and file.status == "read"]

    def supplied(self, *formats: Format) -> bool:
        """Whether such a file could be read. One that the agent drops counts: it leaves the defaults in force."""
        names = {found.name for found in formats}
        return any(file.format in names and file.status != "unreadable" for file in self.files)

    def assume(self, text: str) -> None:
        self.builder.assumptions.append(text)

    def release(self, newest: str = "", *, why: str = "the newest version known") -> ModelledRelease:
        """The version that was given or else, as a stated assumption, the newest."""
        product, newest = self.agent.label, newest or self.agent.checked_version
        given = parse_version(self.version or "")
        if not given:
            self.assume(f"The defaults are those of {product} {newest}, {why}.")
        label = f"{product} {self.version if given else newest}"
        return ModelledRelease(given or parse_version(newest), Origin(kind="default", detail=label))


class Importer(NamedTuple):
    """Reads an agent's own files, or files that every agent shares, into a boundary."""

    formats: tuple[Format, ...]
    read: Callable[[Context], None]
    # The environment variables whose values it reads, as globs. The value of any other is not kept.
    variables: tuple[str, ...] = ()


def parse_version(text: str) -> Version:
    """Empty where the text holds no version. A missing part is taken as the latest of its series."""
    match = re.search(r"\d{1,9}(?:\.\d{1,9}){0,2}", text)
    return (*(int(part) for part in match[0].split(".")), _LATEST, _LATEST)[:3] if match else ()


def is_newer(text: str, other: str) -> bool:
    """A series such as 2.1 is not newer than a version in it."""
    return tuple(part for part in parse_version(text) if part != _LATEST) > parse_version(other)
