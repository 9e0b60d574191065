"""Edits to Cursor's files. Its organization's settings are in a dashboard, not in a file."""

from collections.abc import Iterator

from audits.agents.cursor.files import CLI, MCP, SANDBOX
from audits.core.boundary import Rule
from audits.core.fixes.edits import Edit, Proposal, edit_at, without
from audits.core.fixes.fixer import Fixer
from audits.core.parsing.document import Node
from audits.core.policy.model import Mistake
from audits.core.policy.spelling import read_call

_USER_FILE = "~/.cursor/cli-config.json"


class CursorFixer(Fixer):
    settings = CLI
    project_file = ".cursor/cli.json"
    references = {MCP.name: "${{env:{}}}"}

    def spells(self, node: Node, rule: Rule) -> bool:
        in_editor = len(node.path) == 2 and rule.pattern == f"{node.path[0]}({node.text})"
        return in_editor or super().spells(node, rule)

    def allow_rule(self, command: str, like: Node) -> str:
        return self.model.spell(command) if self.model and like.path[0] != "terminalAllowlist" else command

    def entry_of(self, mistake: Mistake, node: Node) -> str:
        return mistake.corrected if node.file.format == CLI.name else ""

    def own_proposals(self) -> Iterator[Proposal]:
        for ask in self.each("permissions", "ask"):
            commands = [(read_call(node.as_text)[1] or "").replace(":", " ").replace("*", "x") for node in ask.strings]
            if self.model and all(self.model.judge(command).decision != "allow" for command in commands):
                summary = "Remove `permissions.ask`, which Cursor ignores. No allow rule covers its commands."
                yield Proposal(summary, without(ask))
        if self.boundary.value("approval_gates.commands") != "human":
            path = next((root.file.path for root in self.each() if root.file.layer == "user"), _USER_FILE)
            edit = Edit(path, ("approvalMode",), "set", "allowlist")
            summary = "Have the CLI ask, which a repository's settings cannot do."
            yield Proposal(summary, (edit,), "A command that no rule names asks.")
        for kind in self.each("type", found=SANDBOX):
            if kind.text == "insecure_none":
                effect = "Where the run mode uses the sandbox, commands can write only in the project."
                yield Proposal(
                    "Stop switching the sandbox off.", (edit_at(kind, "set", "workspace_readwrite"),), effect
                )
        for default in self.each("networkPolicy", "default", found=SANDBOX):
            if default.text == "allow":
                effect = "Commands reach only the listed hosts, and the registries that Cursor adds by default."
                yield Proposal("Refuse unlisted hosts.", (edit_at(default, "set", "deny"),), effect)
