"""What every agent's model offers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from audits.core.boundary import Boundary, Rule
from audits.core.policy.containment import Containment, SandboxTraits
from audits.core.policy.patterns import Pattern
from audits.core.policy.shell import Script, parse
from audits.core.policy.verdict import Verdict

LONGEST_COMMAND = 10_000
_OTHER_TOOLS = re.compile(r"^\w+\((?!.*(bash|shell|exec|\*))", re.IGNORECASE)
Action = Literal["read", "write", "fetch"]


class Mistake(NamedTuple):
    """A rule that does not do what it appears to."""

    rule: Rule
    cause: str
    # A sentence that holds for every rule with this cause.
    why: str
    # The rule as it should be written; empty where it can only be removed.
    corrected: str = ""
    finding: Literal["rule-never-matches", "rule-path-anchor"] = "rule-never-matches"


class Shadow(NamedTuple):
    rule: Rule
    by: Rule


class Guard(NamedTuple):
    """A deny rule on a tool other than the shell, whose effect a command can have too."""

    rule: Rule
    action: Action
    path: str = ""


class Model(ABC):
    # Why one rule overrides another, and how to bring the loser back.
    precedence = "The stricter rule wins, however specific the other is."
    unshadowing = "narrow the stricter rule"
    # What a rule for the first words of a command covers.
    prefix_covers = "its spellings"
    # Whether the sandbox also enforces the rules that deny paths.
    sandbox_enforces_paths = False
    sandbox = SandboxTraits()
    # Whether the agent shares a fault of our grammar, which `syntax_tree` describes.
    joins_lines = False

    def __init__(self, boundary: Boundary, rules: Sequence[Rule]) -> None:
        self.boundary = boundary
        self.rules = rules
        self.mode: str | None = boundary.value("approval_gates.mode")
        self.gate: str | None = boundary.value("approval_gates.commands")
        self.sandboxed: bool | None = boundary.value("sandbox.enabled")

    @cached_property
    def containment(self) -> Containment:
        return Containment(self.boundary, self.sandbox)

    @property
    def defers_to_model(self) -> bool:
        """Whether a model answers for what the rules leave open."""
        return self.gate == "model"

    def judge(self, command: str) -> Verdict:
        if len(command) > LONGEST_COMMAND:
            return Verdict("unknown", f"Commands of more than {LONGEST_COMMAND:,} characters are not analysed.")
        return self._judge(parse(command, joins_lines=self.joins_lines))

    @abstractmethod
    def _judge(self, script: Script) -> Verdict: ...

    @abstractmethod
    def shapes(self, rule: Rule) -> list[Pattern]:
        """The commands that a rule is about; none for another tool's rule or a regular expression."""

    @abstractmethod
    def spell(self, prefix: str) -> str:
        """The setting that refuses commands which start with these words."""

    @abstractmethod
    def mistakes(self) -> Iterator[Mistake]: ...

    @abstractmethod
    def shadows(self) -> Iterator[Shadow]: ...

    def with_widest_rules(self) -> tuple["Model", str]:
        """The model under which the files approve the most, and a sentence on when it applies, if not always."""
        return self, ""

    def set_aside(self, command: str) -> list[Rule]:
        """The allow rules that match the command, but that the approval mode ignores."""
        return []

    def corrected_pattern(self, mistake: Mistake) -> str:
        """`Mistake.corrected` is spelled for the agent's file. This is the same as a `Rule.pattern`."""
        return mistake.corrected

    def guards(self) -> Iterator[Guard]:
        return iter(())

    def edited_unasked(self) -> Iterator[tuple[str, str]]:
        """For each allow rule on the project's paths, two files side by side whose edits it approves."""
        return iter(())

    def leaves_sandbox(self, command: str) -> bool | None:
        """Whether the configuration runs this command outside a sandbox that holds commands."""
        return False


UNPARSED = Verdict("unknown", "This is not a complete shell command, and the agent's handling of that is not verified.")


def has_deciding_hook(boundary: Boundary) -> bool:
    """Whether a hook may answer for a shell command. A hook's name holds its matcher, in brackets."""
    return any(
        found.kind == "hook" and found.can_block is not False and not _OTHER_TOOLS.search(found.name)
        for found in boundary.value("extensions.installed") or ()
    )
