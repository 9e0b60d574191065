"""How an agent's package says what its actions and its command line mean in a CI job."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from audits.core.boundary import Layer
from audits.core.boundary.base import Item
from audits.core.parsing.document import Node
from audits.core.parsing.spec import Format
from audits.core.redaction import NOT_KEPT, is_hidden

_NO_RUN = ("--version", "-v", "-V", "--help", "-h")


class Given(NamedTuple):
    """An input, a variable or a word of a command line. It is false where it is empty or not given."""

    # With NOT_KEPT in place of each expression that could not be resolved.
    text: str
    # Where it is written.
    node: Node
    unresolved: tuple[str, ...] = ()
    # True for an unresolved word outside quotes, which may stand for any flags.
    spreads: bool = False

    def __bool__(self) -> bool:
        return bool(self.text)


class JobSettings(NamedTuple):
    """A text in one of the agent's formats, or the path of such a file, that the job lays over the project's."""

    format: Format
    given: Given
    layer: Layer
    is_path: bool


class Flags(NamedTuple):
    # Each flag with one of its values, in order. A switch has itself as its value.
    values: list[tuple[str, Given]]
    operands: list[Given]

    def all(self, *names: str) -> list[Given]:
        return [value for name, value in self.values if name in names]

    def last(self, *names: str) -> Given | None:
        return next(reversed(self.all(*names)), None)


class Step(Protocol):
    """A step's inputs and variables. Asking for one keeps none of its words: `Start.read` does."""

    def input(self, name: str) -> Given: ...
    def has_input(self, name: str) -> bool: ...
    def variable(self, name: str) -> Given: ...
    def arguments(self, name: str) -> list[Given]: ...


@dataclass(eq=False)
class Start:
    """One start of an agent. Its package fills in what the step makes of it."""

    step: Step
    # The `uses:`, or the script.
    node: Node
    # The command line after the program. An action has none.
    words: Sequence[Given] = ()

    is_run: bool = True
    # Whether the action or program itself lets a user without write access through; None if that is unknown.
    admits_outsiders: bool | None = True
    admitted_at: Node | None = None
    # Whether it fetches the issue or pull request for the prompt, and whether it checks that pull request out.
    reads_thread: bool = False
    checks_out: bool = False
    # What the token may do that it gets for itself, whatever the job's permissions.
    own_permissions: tuple[str, ...] = ()
    # The inputs whose secrets stay out of the agent's reach.
    brokered: tuple[str, ...] = ()
    version: Given | None = None
    folder: Given | None = None
    # The project's files that are not loaded.
    without: list[Format] = field(default_factory=list)
    settings: list[JobSettings] = field(default_factory=list)
    # What none of the agent's formats can say. An entry is added to its list, and None makes a fact unknown.
    facts: list[tuple[str, Item | str | None, Node]] = field(default_factory=list)
    # What may change the agent's settings, but could not be resolved.
    doubts: list[Given] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)

    def read(self, given: Given | None, *, matters: bool = True) -> str:
        """The text, which is then kept. Empty if it is unknown; where it `matters`, so are the agent's settings."""
        if not given:
            return ""
        self.kept.append(given.text)
        if is_hidden(given.text) and matters:
            self.doubts.append(given)
        return "" if is_hidden(given.text) else given.text.strip()

    def flags(self, words: Sequence[Given], *, switches: str, lists: str = "", chores: str = "") -> Flags:
        """A flag takes one value, unless it is among the `switches` or the `lists`. `chores` are other subcommands."""
        found, taking = Flags([], []), ""
        for word in words:
            if flag := re.fullmatch(r"(--?[A-Za-z][\w-]*)(?:=(.*))?", word.text, re.DOTALL):
                self.kept.append(flag[1])
                is_whole = flag[2] is not None or flag[1] in (*switches.split(), *_NO_RUN)
                taking = "" if is_whole else flag[1]
                found.values.extend([(flag[1], word._replace(text=flag[2] or flag[1]))] if is_whole else [])
            elif taking:
                found.values.append((taking, word))
                taking = taking if taking in lists.split() else ""
            else:
                found.operands.append(word)
                self.doubts += [word] if word.spreads else []
        chore = [word.text for word in found.operands[:1] if word.text in chores.split()]
        self.kept += chore
        self.is_run = not (chore or found.all(*_NO_RUN))
        return found

    def lay(
        self, found: Format, settings: str | Mapping[str, Any], at: Node | None = None, layer: Layer = "job"
    ) -> None:
        """Lay settings over the project's. Of two, the later wins."""
        text = settings if isinstance(settings, str) else json.dumps(settings, ensure_ascii=False)
        self.settings.append(JobSettings(found, Given(text, at or self.node), layer, is_path=False))

    def lay_given(self, found: Format, given: Given | None, layer: Layer = "job") -> None:
        """As `lay`, for JSON or a path that the workflow gives."""
        if given:
            self.settings.append(JobSettings(found, given, layer, is_path=not given.text.lstrip().startswith("{")))

    def admit(self, users: Given | None = None) -> None:
        """It checks for write access, and also lets these users through."""
        self.admits_outsiders, self.admitted_at = False, users.node if users else None
        if users and (users.text.strip() == "*" or any(one.endswith(("actor", ".login")) for one in users.unresolved)):
            self.admits_outsiders = True
            self.kept.append("*")
        elif users and users.unresolved and users.text.strip() == NOT_KEPT:
            self.admits_outsiders = None

    def set(self, fact: str, value: Item | str | None, at: Given | None = None) -> None:
        self.facts.append((fact, value, at.node if at else self.node))

    def set_model(self, given: Given | None) -> None:
        if model := self.read(given, matters=False):
            self.set("agent.model", model, given)


class InCI(NamedTuple):
    # By the action's name in lower case, without its version.
    actions: Mapping[str, Callable[[Start], None]] = {}
    # By the program's name, or that of the npm package that has it.
    programs: Mapping[str, Callable[[Start], None]] = {}
    # By the name of a job that the forge itself runs the agent after, as in `.github/workflows/x.yml#x`.
    jobs: Mapping[str, Callable[[Start], None]] = {}
    # Flags and subcommands that run it without a terminal. Behind an unknown wrapper, they tell a run from a mention.
    unattended: tuple[str, ...] = ()
    # Where what runs in CI is another product than the agent on a workstation: its name, and its package.
    label: str = ""
    package: str = ""
