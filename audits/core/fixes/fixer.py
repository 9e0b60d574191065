"""Proposes the edits that every agent shares. An agent's package extends it with its own keys and spellings."""

import json
import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

from audits.core.boundary import Boundary, Rule
from audits.core.boundary.base import Item
from audits.core.boundary.reach import admits_any_host
from audits.core.fixes.edits import Edit, Proposal, ProposedFile, edit_at, without
from audits.core.fixes.toolchains import Project, Toolchain, toolchains, used_in
from audits.core.fixes.workflows import swapped, with_rules
from audits.core.parsing.document import ConfigFile, Node
from audits.core.parsing.layers import ABSENT
from audits.core.parsing.spec import Format
from audits.core.policy.faults.equivalents import bypassing_allows
from audits.core.policy.faults.open_allows import openings_in
from audits.core.policy.model import Mistake, Model, Shadow
from audits.core.policy.verdict import code, joined

SANDBOXED = "Commands run in a sandbox, and can write only in the project, its caches and temporary folders."
_MOST_TRIED_SINGLY = 8


def add_registries(key: str) -> str:
    return f"To install dependencies unasked, add each registry's host that is missing to `{key}`."


def _together(proposals: list[Proposal]) -> Proposal:
    summaries, edits, effects, _ = zip(*proposals, strict=True)
    return Proposal(" ".join(summaries), tuple(chain(*edits)), " ".join(filter(None, effects)))


def _together_first(proposals: list[Proposal]) -> Iterator[Proposal]:
    """Each trial reads all rules again, so a long run of small proposals is first tried as one."""
    if len(proposals) > _MOST_TRIED_SINGLY:
        yield _together(proposals)
    yield from proposals


@dataclass(eq=False)
class Fixer:
    """A proposal need not be safe or useful: the engine keeps only those that are both."""

    boundary: Boundary
    model: Model | None
    # Parsed, the strongest layer first.
    files: Sequence[ConfigFile]
    # The rules of the open findings.
    open_rules: Collection[str]
    # The categories in which it is known to fall short of its baseline.
    short: Collection[str]
    project: Project
    folder: str

    # Its main settings, and where a project keeps them.
    settings: ClassVar[Format | None] = None
    project_file: ClassVar[str] = ""
    # How each of its formats refers to an environment variable, as in "${{{}}}".
    references: ClassVar[dict[str, str]] = {}

    def proposals(self) -> Iterator[Proposal]:
        """Rules come first: a change of mode can bring a broad rule into force."""
        if self.model:
            yield from self._narrowed(self.model)
            yield from _together_first(list(filter(None, map(self.unshadow, self.model.shadows()))))
        if self.boundary.job:
            yield from self.job_proposals()
        yield from self.own_proposals()
        yield from self._closed_exits()
        ways = [list(self._corrected(mistake)) for mistake in self.model.mistakes()] if self.model else []
        yield from _together_first([way for alike in ways for way in alike[:1]])
        yield from (way for alike in ways for way in alike[1:])

    def own_proposals(self) -> Iterator[Proposal]:
        return iter(())

    def job_proposals(self) -> Iterator[Proposal]:
        return iter(())

    @classmethod
    def managed_files(cls, required: Collection[str], hosts: Sequence[str]) -> list[ProposedFile]:
        """The organization's files for a baseline that requires these categories."""
        return []

    @staticmethod
    def json_file(settings: dict[str, Any]) -> str:
        return json.dumps(settings, indent=2) + "\n"

    def allow_rule(self, command: str, like: Node) -> str | None:
        """The entry that allows the command with any arguments, for the list or table that holds `like`."""
        return None

    def spells(self, node: Node, rule: Rule) -> bool:
        """Whether this value, on the rule's line, is the rule."""
        return node.text == rule.pattern and rule.decision in node.path

    def written(self, rule: Rule) -> str:
        """An allow rule as a CI job's flag or a skill has it; empty where neither takes rules."""
        return ""

    def entry_of(self, mistake: Mistake, node: Node) -> str:
        """The corrected rule as an entry beside `node`; empty where it belongs elsewhere."""
        return mistake.corrected

    def refer_to(self, node: Node, variable: str, text: str) -> tuple[Edit, ...]:
        """Take a secret from `variable`, in a format with no references. `text` has `{}` in the secret's place."""
        return ()

    def unshadow(self, shadow: Shadow) -> Proposal | None:
        if shadow.rule.decision == "deny" or (shadow.rule.decision, shadow.by.decision) == ("ask", "allow"):
            return None
        summary = f"Remove {code(shadow.rule.pattern)}, which {code(shadow.by.pattern)} overrides."
        return Proposal(summary, without(*self.rule_nodes(shadow.rule)))

    @cached_property
    def work(self) -> Toolchain:
        model = self.model
        shapes = (
            [one for rule in model.rules if rule.decision == "allow" for one in model.shapes(rule)] if model else []
        )
        return used_in(self.project, (word for shape in shapes for word in shape.head.split()[:1]))

    def needs(self, *categories: str) -> bool:
        return any(category in self.short for category in categories)

    @property
    def may_sandbox(self) -> bool:
        """A sandbox often cannot start on a CI runner or in a dev container, so there a person must decide."""
        return not self.boundary.job and (self.boundary.value("sandbox.runs_in") == "host" or self.needs("isolation"))

    def each(self, *keys: str, found: Format | None = None) -> list[Node]:
        """The key in each of the settings that has it, strongest first."""
        return [node for file in self._files(found or self.settings) if (node := file.root.get(*keys))]

    def get(self, *keys: str) -> Node:
        return next(iter(self.each(*keys)), ABSENT)

    def set(self, keys: tuple[str, ...], value: Any) -> tuple[Edit, ...]:
        """Sets the key in the file that decides it, or else in the main file."""
        node = self.get(*keys)
        if node and node.plain() == value:
            return ()
        is_there = node and (not node.file.source.inherited_from or node.file.layer == "managed")
        return (Edit(node.file.path if is_there else self.main_file, keys, "set", value),)

    def set_all(self, table: tuple[str, ...], values: Mapping[str, Any]) -> tuple[Edit, ...]:
        return tuple(edit for key, value in values.items() for edit in self.set((*table, key), value))

    def add(self, keys: tuple[str, ...], values: Sequence[str]) -> tuple[Edit, ...]:
        return (Edit(self.main_file, keys, "add", list(values)),) if values else ()

    @property
    def main_file(self) -> str:
        own = [file for file in self._files(self.settings) if not file.source.inherited_from]
        own.sort(key=lambda file: file.layer != "project")
        return own[0].path if own else posixpath.normpath(f"{self.folder}/{self.project_file}")

    def _files(self, found: Format | None) -> list[ConfigFile]:
        return [file for file in self.files if found and file.format == found.name and file.status == "read"]

    def nodes_on(self, file: str | None, line: int | None) -> list[Node]:
        return [node for one in self.files if one.path == file for node in one.root.walk() if node.line == line]

    def nodes_of(self, fact: str, entry: Item | str) -> list[Node]:
        """The values on the line from which an entry of a list fact comes."""
        origin = self.boundary.origin(fact, entry)
        return self.nodes_on(origin.file, origin.line) if origin else []

    def rule_nodes(self, rule: Rule) -> list[Node]:
        """Where the rule is written, with its repeats in the repository's files of the same format."""
        first = next((node for node in self.nodes_of("policy.rules", rule) if self.spells(node, rule)), None)
        if not first:
            return []
        files = [file for file in self.files if file.format == first.file.format and file.status == "read"]
        return [
            node
            for file in files
            if file is first.file or not file.source.inherited_from
            for node in file.root.walk()
            if node.path[:-1] == first.path[:-1] and self.spells(node, rule)
        ]

    def replaced(self, node: Node, entries: Sequence[str]) -> Edit:
        """Puts rules with the same decision in the place of this one."""
        in_list = isinstance(node.path[-1], int)
        return edit_at(node, "replace", list(entries) if in_list else dict.fromkeys(entries, node.plain()))

    def listing_commands(self, ways: Sequence[str], flags: str, rule: str) -> Proposal:
        """Swaps each of a job's `ways` to approve everything for `flags`, with a `rule` for each ordinary command.

        The list must not come last in `flags`: it would take a prompt that follows for one more rule.
        """
        commands = [one for one in self.work.commands if self.model and self.model.judge(one).decision == "allow"]
        new = flags.format(",".join(map(rule.format, commands)))
        return Proposal(
            "List what the job may run, in place of approving everything.",
            tuple(edit for way in ways for edit in swapped(self.files, way, new)),
            f"It may edit files, and run {joined(list(map(code, commands)) or ['no command'])}. Any other command or "
            f"tool is refused until you add it to `{flags.split(maxsplit=1)[0]}`.",
        )

    def _narrowed(self, usual: Model) -> Iterator[Proposal]:
        model = usual.with_widest_rules()[0]
        rules = [found.rule for found in openings_in(model)] if "allow-runs-anything" in self.open_rules else []
        mistakes = list(model.mistakes())
        bypassing = bypassing_allows(model, mistakes) if "deny-has-equivalent" in self.open_rules else []
        for rule in dict.fromkeys([*rules, *bypassing]):
            if nodes := self.rule_nodes(rule):
                yield from self.narrow(model, rule, nodes)
            else:
                yield from self._narrowed_in_text(model, rule)
        # Where a second rule gives another way round the same deny rule, neither closes anything alone.
        chained, rest = list[Proposal](), model
        while written := {rule: nodes for rule in bypassing if (nodes := self.rule_nodes(rule))}:
            chained += [next(self.narrow(model, rule, nodes)) for rule, nodes in written.items()]
            rest = type(model)(model.boundary, [rule for rule in rest.rules if rule not in written])
            bypassing = [rule for rule in bypassing_allows(rest, mistakes) if rule in rest.rules]
        if len(chained) > 1:
            yield _together(chained)

    def _narrowed_in_text(self, model: Model, rule: Rule) -> Iterator[Proposal]:
        """For a rule that is one of several in a text: a job's flag, or a skill's grants."""
        written = self.written(rule)
        like = Node(ABSENT.file, (), None, written)
        runner = "".join(shape.head for shape in model.shapes(rule)[:1]).strip()
        # A flag's list cannot be left empty.
        commands = self._ordinary(model, rule) or [f"{runner} --version"]
        if entries := [entry for command in commands if (entry := self.allow_rule(command, like))]:
            effect = self._still_runs(written, commands)
            for node in self.nodes_of("policy.rules", rule) if written else ():
                yield Proposal(f"Narrow {code(written)}.", with_rules(node, written, entries), effect)

    def _ordinary(self, model: Model, rule: Rule) -> list[str]:
        """The build and test commands that this allow rule, and no other, approves."""
        alone = type(model)(model.boundary, [rule])
        others = type(model)(model.boundary, [one for one in model.rules if one != rule])
        is_blanket = alone.judge("ANYTHING --at-all").rule == rule
        # A rule for one program shows that the program is used.
        known = self.work.commands if is_blanket else [command for one in toolchains() for command in one.commands]
        runner = "".join(shape.head for shape in model.shapes(rule)[:1]).strip()
        own = [f"{runner} -m pytest"] if posixpath.basename(runner).startswith("python") else []
        return [
            command
            for command in dict.fromkeys([*known, *own])
            if all(alone.judge(line).rule == rule for line in (command, f"{command} x", f"{command} --y z"))
            and model.judge(command).decision == "allow"
            and not ((left := others.judge(f"{command} x")).decision == "allow" and left.rule)
        ]

    def narrow(self, model: Model, rule: Rule, nodes: list[Node]) -> Iterator[Proposal]:
        commands = self._ordinary(model, rule)
        entries = [entry for command in commands if (entry := self.allow_rule(command, nodes[0]))]
        edits = (self.replaced(nodes[0], entries), *without(*nodes[1:]))
        named = code(rule.pattern)
        if entries:
            yield Proposal(f"Narrow {named}.", edits, self._still_runs(rule.pattern, commands))
        else:
            yield Proposal(f"Remove {named}.", edits, f"What only {named} approved {self.unlisted}.")

    def _still_runs(self, rule: str, commands: list[str]) -> str:
        named = joined(list(map(code, commands)))
        return f"Of what {code(rule)} approved, {named} will still run unasked. The rest {self.unlisted}."

    @property
    def unlisted(self) -> str:
        return "is refused" if self.boundary.value("approval_gates.commands") == "refuse" else "needs approval"

    def _corrected(self, mistake: Mistake) -> Iterator[Proposal]:
        rule = mistake.rule
        if not (nodes := self.rule_nodes(rule)):
            return
        entry = self.entry_of(mistake, nodes[0]) if mistake.corrected else ""
        if rule.decision == "allow":
            # Correcting it would approve more.
            yield Proposal(f"Remove {code(rule.pattern)}, which does not match what it means.", without(*nodes))
        elif entry:
            effect = f"What {code(entry)} matches {'is refused' if rule.decision == 'deny' else 'asks'}."
            if mistake.finding == "rule-never-matches":
                edits = (self.replaced(nodes[0], [entry]), *without(*nodes[1:]))
                yield Proposal(f"Correct {code(rule.pattern)} to {code(entry)}.", edits, effect)
            # The old rule stays, since it may match something else.
            old = nodes[0].as_text if isinstance(nodes[0].path[-1], int) else nodes[0].key
            yield Proposal(
                f"Add {code(entry)} beside {code(rule.pattern)}.", (self.replaced(nodes[0], [old, entry]),), effect
            )

    def _closed_exits(self) -> Iterator[Proposal]:
        value = self.boundary.value
        for setting in value("sandbox.weakened_by") or ():
            for node in self.nodes_of("sandbox.weakened_by", setting):
                if node.as_text and setting in (node.name, f"{node.name}: {node.as_text}"):
                    edit = edit_at(node, "set", value=False) if node.flag else edit_at(node, "remove")
                    yield Proposal(f"Take {code(setting)} out of the sandbox.", (edit,), "What needed it is refused.")
        for command in value("sandbox.excluded_commands") or ():
            if nodes := [node for node in self.nodes_of("sandbox.excluded_commands", command) if node.text == command]:
                effect = f"{code(command)} reaches only the paths and hosts that the sandbox allows."
                yield Proposal(f"Run {code(command)} in the sandbox.", without(nodes[0]), effect)
        for host in filter(admits_any_host, value("egress.allowed_domains") or ()):
            for node in self.nodes_of("egress.allowed_domains", host):
                if node.as_text and (host in (node.text, node.key) or node.as_text.endswith(f"(domain:{host})")):
                    # Only where every host was allowed is each registry known to have been.
                    hosts = self.project.hosts if host == "*" and host in (node.text, node.key) else ()
                    effect = f"Commands reach only the hosts that are listed. {add_registries(node.name)}"
                    yield Proposal(f"Stop allowing the hosts {code(host)}.", (self.replaced(node, hosts),), effect)
