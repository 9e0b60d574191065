"""A configuration file while it is being read, and its tree of values that know where they stand."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from audits.core.boundary import AgentName, Fault, Layer, Origin, Severity
from audits.core.boundary.base import storable
from audits.core.parsing.limits import check_depth
from audits.core.parsing.paths import plain_path
from audits.core.parsing.types import TOP, FileStatus, InputError, SourceFile

_FIRST_OBJECT = re.compile(r"^(\w+) (?:it|them|these rules|the hooks)\b")

KeyPath = tuple[str | int, ...]
# Where something starts and ends in its file's text.
Span = tuple[int, int]
_ABSENT: Any = object()


class Node:
    """A value with its file and line. A key that is not there gives a node that is false and holds nothing.

    The typed views give None, or nothing, for a value of another type, so that a wrong type earns no credit.
    """

    __slots__ = ("file", "key_span", "line", "path", "span", "spelling", "value")

    def __init__(self, file: "ConfigFile", path: KeyPath, line: int | None, value: Any, spelling: str = "") -> None:
        if isinstance(value, dict | list):
            check_depth(file.path, line, len(path) + 1)
        self.file, self.path, self.line = file, path, line
        # A dict of nodes in the file's order, a list of nodes, or a scalar.
        self.value = storable(value) if isinstance(value, str) else value
        # A YAML scalar as it was written, so that version 2.10 does not become 2.1.
        self.spelling = spelling
        # The parser sets these: for a scalar, and in JSON and YAML for a key.
        self.span: Span | None = None
        self.key_span: Span | None = None

    def __bool__(self) -> bool:
        return self.value is not _ABSENT

    def get(self, *keys: str) -> "Node":
        node = self
        for key in keys:
            child = node.entries.get(key)
            if child is None:
                return Node(self.file, (*self.path, *keys), node.line, _ABSENT)
            node = child
        return node

    @property
    def entries(self) -> dict[str, "Node"]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def elements(self) -> list["Node"]:
        return self.value if isinstance(self.value, list) else []

    @property
    def strings(self) -> list["Node"]:
        """The elements that are text and not empty; a lone string counts as a list of one."""
        return [node for node in self.elements or [self] if node.text]

    @property
    def text(self) -> str | None:
        return self.value if isinstance(self.value, str) else None

    @property
    def flag(self) -> bool | None:
        return self.value if isinstance(self.value, bool) else None

    @property
    def as_text(self) -> str:
        """Any scalar as an environment variable would hold it; empty for anything else."""
        if isinstance(self.value, bool):
            return str(self.value).lower()
        return (self.spelling or str(self.value)) if isinstance(self.value, int | float) else self.text or ""

    @property
    def key(self) -> str:
        return str(self.path[-1]) if self.path else ""

    @property
    def name(self) -> str:
        """The dotted keys that lead here, without list positions, which an edit would move."""
        return ".".join(key for key in self.path if isinstance(key, str))

    @property
    def origin(self) -> Origin:
        file = self.file
        return Origin(kind="file", file=file.path, line=self.line, layer=file.layer, detail=file.source.inherited_from)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value if self else None

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.entries.values() or self.elements:
            yield from child.walk()

    def note(self, text: str) -> None:
        self.file.note(text, self.line)

    def fault(
        self,
        rule: str,
        severity: Severity,
        message: str,
        fix: str,
        *,
        cause: str = "",
        in_denylist: bool = False,
        about: "Sequence[Node]" = (),
    ) -> None:
        """`about` has all the nodes that it concerns, if not just this one. Their keys replace a fix's "it"."""
        fix = _FIRST_OBJECT.sub(lambda found: f"{found[1]} {quoted([node.name for node in about or [self]])}", fix)
        values = [value for node in about or [self] for value in node.values_in_words()]
        self.file.fault(
            rule,
            severity,
            message,
            fix,
            line=self.line,
            cause=cause or self.name,
            in_denylist=in_denylist,
            about=values,
        )

    def values_in_words(self) -> list[str]:
        """Each scalar at or beneath it, as `key: value`."""
        return [f"{node.name}: {node.as_text}" for node in self.walk() if node.as_text]


@dataclass(eq=False, repr=False)
class ConfigFile:
    """A file while it is being read. `source.text` is the kept text, so nothing read from it holds a secret."""

    source: SourceFile
    format: str = ""
    status: FileStatus = "read"
    dropped_by_an_agent: bool = False
    passed_over: bool = False
    layer: Layer | None = None
    # The folder of the project that it belongs to.
    folder: str = TOP
    agents: tuple[AgentName, ...] = ()
    error: InputError | None = None
    root: Node = field(init=False)
    # What the parser met: lines of JSON's extensions, and each replaced value with the one that replaced it.
    comments: list[int] = field(default_factory=list)
    comment_spans: list[Span] = field(default_factory=list)
    trailing_commas: list[int] = field(default_factory=list)
    duplicates: list[tuple[Node, Node]] = field(default_factory=list)
    # These three reach every boundary that the file joins.
    notes: dict[str, None] = field(default_factory=dict)
    faults: dict[tuple[str, str], Fault] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)
    # What a manifest says of the deployment and of the agent's version.
    details: dict[str, str] = field(default_factory=dict)
    agent_version: Node | None = None
    # The supplied scripts that its hooks run, by path.
    scripts: dict[str, "ConfigFile"] = field(default_factory=dict)
    # The paths that its hooks run which are configuration files, and so are never read as scripts.
    not_scripts: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.root = Node(self, (), None, _ABSENT)
        self.comments, self.comment_spans, self.trailing_commas, self.duplicates = [], [], [], []

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def name(self) -> str:
        """The file's name in lower case, without the marks of a copy."""
        return plain_path(self.path).rpartition("/")[2]

    @property
    def owner_rank(self) -> int:
        """The deployment's own files come before its team's, and those before the organization's."""
        return {"": 0, "team": 1}.get(self.source.inherited_from, 2)

    def put(self, entries: dict[str, Node], node: Node) -> None:
        """Add a parsed key to its object. As in JavaScript, a repeated key keeps its place and takes the last value."""
        if node.key in entries:
            self.duplicates.append((entries[node.key], node))
        entries[node.key] = node

    def broken(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause, file=self.path, line=line)

    def note(self, text: str, line: int | None = None) -> None:
        """Say what was not understood, or has no effect."""
        self.notes[f"Line {line}: {text}" if line else text] = None

    def pass_over(self, reason: str) -> None:
        """Nothing is wrong with the file, but the agent does not load it."""
        self.passed_over = True
        self.note(reason)

    def fault(
        self,
        rule: str,
        severity: Severity,
        message: str,
        fix: str,
        *,
        line: int | None = None,
        cause: str = "",
        in_denylist: bool = False,
        about: Sequence[str] = (),
    ) -> None:
        """Record a fault. Of several with one rule and cause in this file, the first stays, and is about them all."""
        first = self.faults.setdefault(
            (rule, cause),
            Fault(
                rule=rule,
                cause=cause,
                severity=severity,
                message=message,
                fix=fix,
                file=self.path,
                line=line,
                in_denylist=in_denylist,
            ),
        )
        self.faults[rule, cause] = first.model_copy(update={"about": tuple(dict.fromkeys([*first.about, *about]))})

    def faults_at(self, usual_path: str) -> list[Fault]:
        """With the file in each cause, so that the same fault in two files is two findings."""
        place = f"{self.source.inherited_from} {usual_path}".strip()
        return [
            one.model_copy(update={"cause": f"{place}: {one.cause}" if one.cause else place})
            for one in self.faults.values()
        ]

    def ignore(self, reason: str, fix: str, line: int | None = None) -> None:
        """The agent drops this file, so nothing in it counts. `reason` is a whole sentence."""
        self.status = "ignored-by-agent"
        self.note(reason, line)
        self.fault(
            "file-ignored-by-agent",
            "high",
            f"{reason} Nothing in the file is in force.",
            fix,
            line=line,
            about=self.root.values_in_words(),
        )

    def require_strict_json(self, product: str, *, allow_comments: bool = False) -> None:
        found = [(line, "a trailing comma") for line in self.trailing_commas]
        found += [] if allow_comments else [(line, "a comment") for line in self.comments]
        if found:
            line, what = min(found)
            lines = quoted([str(number) for number in sorted({number for number, _ in found})], quote="")
            kinds = " and ".join(sorted({kind.removeprefix("a ") for _, kind in found}))
            self.ignore(f"{product} drops a file that has {what}.", f"Remove each {kinds} (line {lines}).", line)


def quoted(names: list[str], *, most: int = 6, quote: str = "`") -> str:
    """Names in backticks for a message, cut short where they are many or long."""
    names = list(dict.fromkeys(names))
    shown = ", ".join(f"{quote}{name if len(name) <= 80 else name[:79] + '…'}{quote}" for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def replace_spans(text: str, replacements: Iterable[tuple[Span, str]]) -> str:
    """Replace each span, which must not overlap, and keep the text's line numbers."""
    parts, done = [], 0
    for (start, end), new in sorted(replacements):
        parts += [text[done:start], new, "\n" * (text.count("\n", start, end) - new.count("\n"))]
        done = end
    return "".join([*parts, text[done:]])
