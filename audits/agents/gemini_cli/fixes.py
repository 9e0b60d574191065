"""Edits to Gemini CLI's settings and policies, and its system settings for a baseline."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from audits.agents.gemini_cli.ci import IN_CI
from audits.agents.gemini_cli.files import POLICY, SETTINGS
from audits.agents.gemini_cli.spelling import GEMINI_SHELL, read_gemini
from audits.core.boundary import Rule
from audits.core.fixes.edits import Edit, Proposal, ProposedFile, edit_at, without
from audits.core.fixes.fixer import Fixer
from audits.core.fixes.workflows import values_in
from audits.core.parsing.document import Node
from audits.core.policy.model import Mistake, Model
from audits.core.policy.spelling import read_call
from audits.core.policy.verdict import code, joined

_SHELLS = (GEMINI_SHELL, "ShellTool")
_PREFIX = re.compile(rf"{GEMINI_SHELL}\(([^()\"]+)\)")
_SANDBOXED = "Commands run in a sandbox. One that needs the network or another folder, as `npm install` does, asks."


class GeminiFixer(Fixer):
    settings = SETTINGS
    project_file = ".gemini/settings.json"
    references = {SETTINGS.name: "${{{}}}"}

    def spells(self, node: Node, rule: Rule) -> bool:
        tool, prefix = read_call(node.as_text)
        match = read_gemini(rule.pattern)
        in_list = node.path[:-1] in (("tools", "allowed"), ("tools", "core")) and rule.decision == "allow"
        return bool(
            in_list and match and tool in _SHELLS and (match.tool, match.command_prefix) == (GEMINI_SHELL, prefix)
        )

    def allow_rule(self, command: str, like: Node) -> str | None:
        """A first entry with a prefix would refuse every other command."""
        return f"{GEMINI_SHELL}({command})" if "(" in like.as_text else None

    def entry_of(self, mistake: Mistake, node: Node) -> str:
        return ""

    def narrow(self, model: Model, rule: Rule, nodes: list[Node]) -> Iterator[Proposal]:
        yield from super().narrow(model, rule, nodes)
        # Without its last prefixed entry, the commands that the list refused would ask.
        if prefix := read_call(nodes[0].as_text)[1]:
            edit = self.replaced(nodes[0], [f"{GEMINI_SHELL}({prefix} --version)"])
            yield Proposal(f"Narrow {code(nodes[0].as_text)}.", (edit,), f"Other uses of {code(prefix)} are refused.")

    def written(self, rule: Rule) -> str:
        match = read_gemini(rule.pattern)
        return f"{GEMINI_SHELL}({match.command_prefix})" if match and match.command_prefix else ""

    def job_proposals(self) -> Iterator[Proposal]:
        ways = ("--yolo", "--approval-mode yolo", "--approval-mode=yolo")
        yield self.listing_commands(ways, '--allowed-tools "{}" --approval-mode auto_edit', GEMINI_SHELL + "({})")
        # The action approves everything, but listed prefixes refuse the rest. Its input replaces the project's file.
        for uses in (node for node in values_in(self.files) if node.key == "uses"):
            if uses.as_text.lower().partition("@")[0] in IN_CI.actions:
                yield from self._listed_for_action(uses)

    def _listed_for_action(self, uses: Node) -> Iterator[Proposal]:
        path = (*uses.path[:-1], "with", "settings")
        settings = next((node for node in uses.file.root.walk() if node.path == path), None)
        # Commands that a key of an earlier release lists are those that the job was meant to run.
        commands = _PREFIX.findall(settings.as_text if settings else "") or self.work.commands
        rules = [f"{GEMINI_SHELL}({one})" for one in commands]
        if settings:
            edit = Edit(uses.file.path, (*path, "tools", "allowed"), "add", rules)
        elif self.each():
            return
        else:
            edit = Edit(uses.file.path, path, "set", json.dumps({"tools": {"allowed": rules}}))
        named = joined(list(map(code, commands)))
        effect = f"It may run {named}. Any other command is refused until you add it to `settings`."
        yield Proposal("List what the job may run.", (edit,), effect)

    def own_proposals(self) -> Iterator[Proposal]:
        value = self.boundary.value
        # In a job nobody can be asked, so that would refuse every command.
        if value("approval_gates.commands") == "none" and not self.boundary.job:
            yield from self._approvals()
        yield from self._policy_rules()
        per_tool, network = ("security", "toolSandboxing"), ("tools", "sandboxNetworkAccess")
        closed = self.set(network, value=False) if self.get(*network).flag else ()
        if value("sandbox.enabled") is False and self.may_sandbox:
            yield Proposal("Turn on the sandbox for tools.", (*self.set(per_tool, value=True), *closed), _SANDBOXED)
        elif value("sandbox.covers") == "commands":
            yield Proposal("Close the sandbox's network.", closed, _SANDBOXED)
        for keys in (("general", "defaultApprovalMode"), ("tools", "approvalMode")):
            if (mode := self.get(*keys)).text not in (None, "default", "auto_edit", "plan"):
                yield Proposal(f"Give `{mode.name}` a value that a file can set.", (edit_at(mode, "set", "default"),))

    def _approvals(self) -> Iterator[Proposal]:
        allowed = self.get("tools", "allowed").strings
        rest = "is refused" if any("(" in node.as_text for node in allowed) else "asks"
        edits = without(*(node for node in allowed if node.text in _SHELLS))
        yield Proposal("Stop approving every command.", edits, f"A command that no rule names {rest}.")
        # It outranks both lists. Taking the shell out of `tools.core` would take it away.
        edits = self.add(("tools", "confirmationRequired"), [GEMINI_SHELL])
        yield Proposal("Ask before each command.", edits, "Every command asks.")

    def _policy_rules(self) -> Iterator[Proposal]:
        for rules in self.each("rule", found=POLICY):
            for entry in rules.elements:
                if entry.get("decision").text == "allow":
                    edit = edit_at(entry.get("decision"), "set", "ask_user")
                    summary = f"Have the allow rule at {entry.file.path}:{entry.line} ask."
                    yield Proposal(summary, (edit,), "What that rule approved asks.")

    @classmethod
    def managed_files(cls, required: Collection[str], hosts: Sequence[str]) -> list[ProposedFile]:
        settings: dict[str, Any] = {"security": {"disableYoloMode": True}}
        notes = ["Nobody can start a session that approves everything."]
        if "isolation" in required or "egress" in required:
            settings["security"]["toolSandboxing"] = True
            settings["tools"] = {"sandboxNetworkAccess": False}
            notes.append(_SANDBOXED)
        if "mcp" in required:
            notes.append(
                "It admits any tool server: `mcp.allowed` would also approve the tools of those that it lists."
            )
        return [ProposedFile("settings.json", cls.json_file(settings), tuple(notes))]
