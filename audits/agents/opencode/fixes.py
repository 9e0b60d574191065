"""Edits to OpenCode's settings, in which the last matching rule wins."""

from collections.abc import Collection, Iterator, Sequence

from audits.agents.opencode.files import CONFIG
from audits.core.boundary import Rule
from audits.core.fixes.edits import Edit, Proposal, ProposedFile, edit_at, without
from audits.core.fixes.fixer import Fixer
from audits.core.parsing.document import Node
from audits.core.policy.model import Mistake, Shadow
from audits.core.policy.spelling import read_call
from audits.core.policy.verdict import code, joined


class OpenCodeFixer(Fixer):
    settings = CONFIG
    project_file = "opencode.json"
    references = {CONFIG.name: "{{env:{}}}"}

    def spells(self, node: Node, rule: Rule) -> bool:
        tool, pattern = read_call(rule.pattern)
        endings = [(tool, "*"), ("permission", tool)] if pattern is None else [(tool, pattern or "*")]
        return node.text == rule.decision and node.path[-2:] in endings

    def allow_rule(self, command: str, like: Node) -> str | None:
        return f"{command} *" if like.path[-2] == "bash" else None

    def entry_of(self, mistake: Mistake, node: Node) -> str:
        tool, pattern = read_call(mistake.corrected)
        return (pattern or "*") if node.path[-2] == tool else tool if node.path[-2] == "permission" else ""

    def unshadow(self, shadow: Shadow) -> Proposal | None:
        """An allow rule that moves up, or a deny rule that moves down, can only tighten."""
        loser, winner = (next(iter(self.rule_nodes(rule)), None) for rule in shadow)
        effect = (
            f"What {code(shadow.rule.pattern)} matches {'is refused' if shadow.rule.decision == 'deny' else 'asks'}."
        )
        if winner and shadow.by.decision == "allow":
            edits = (*without(winner), edit_at(winner, "prepend", "allow"))
            return Proposal(f"Move {code(shadow.by.pattern)} up, so that the rules after it decide.", edits, effect)
        if loser and shadow.rule.decision == "deny":
            edits = (*without(loser), edit_at(loser, "set", "deny"))
            return Proposal(f"Move {code(shadow.rule.pattern)} down, so that it decides.", edits, effect)
        return super().unshadow(shadow)

    def own_proposals(self) -> Iterator[Proposal]:
        if self.model and self.model.gate == "none":
            model = self.model
            commands = [command for command in self.work.commands if model.judge(command).decision == "allow"]
            rules = {"*": "ask"} | {f"{command} *": "allow" for command in commands}
            effect = f"A command that no rule names asks. {joined(list(map(code, commands)))} will still run unasked."
            agents = [self.get(key, self.get("default_agent").text or "build") for key in ("agent", "mode")]
            # An agent's own rules come after those at the top.
            deciding = [agent for agent in agents if any(node.key in ("bash", "*") for node in agent.walk())]
            for owner in (*deciding, *self.each()):
                yield Proposal("Ask before commands.", _gate(owner, rules), effect if commands else "Commands ask.")
        for tool in ("webfetch", "websearch"):
            for node in self.each("permission", tool):
                if actions := {entry.text for entry in node.entries.values()}:
                    action = "deny" if "deny" in actions else "ask"
                    effect = f"Each use of `{tool}` {'is refused' if action == 'deny' else 'asks'}."
                    yield Proposal(f"Give `{tool}` one action.", (edit_at(node, "set", action),), effect)

    @classmethod
    def managed_files(cls, required: Collection[str], hosts: Sequence[str]) -> list[ProposedFile]:
        notes = [
            "Every command asks. OpenCode may put this rule after a project's own, and then what those deny only asks.",
        ]
        if "isolation" in required:
            notes.append("OpenCode has no sandbox and no network filter. Run it in a container.")
        return [ProposedFile("opencode.json", cls.json_file({"permission": {"bash": {"*": "ask"}}}), tuple(notes))]


def _gate(owner: Node, rules: dict[str, str]) -> tuple[Edit, ...]:
    """Puts `rules` before the shell's own, which then still decide."""
    permission = owner.get("permission")
    shell = permission.get("bash")
    if permission.text:
        return (edit_at(permission, "set", {"*": permission.text, "bash": rules}),)
    place = (*owner.path, "permission", "bash")
    edits: tuple[Edit, ...] = ()
    keys = list(permission.entries)
    if (everything := permission.get("*")).text == "allow" and "bash" in keys[: keys.index("*")]:
        edits = (*without(everything), edit_at(everything, "prepend", "allow"))
    if not shell.entries:
        return *edits, Edit(owner.file.path, place, "set", rules)
    new = {key: action for key, action in rules.items() if key == "*" or key not in shell.entries}
    blankets = [node for key, node in shell.entries.items() if key in ("*", "**")]
    if blankets == list(shell.entries.values())[:1] and blankets[0].key == "*":
        return *edits, edit_at(blankets[0], "replace", new)
    first = (Edit(owner.file.path, (*place, key), "prepend", action) for key, action in reversed(new.items()))
    return *edits, *without(*blankets), *first
