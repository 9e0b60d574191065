"""Edits to VS Code's settings for Copilot. Its policies are set through device management, not in a file."""

from collections.abc import Iterator

from audits.agents.copilot.files import APPROVE_ALL, FORMER_LIST, MCP, SANDBOX, SETTINGS, TERMINAL_RULES
from audits.agents.copilot.spelling import read_vscode
from audits.core.boundary import Rule
from audits.core.fixes.edits import Edit, Proposal, edit_at, without
from audits.core.fixes.fixer import SANDBOXED, Fixer, add_registries
from audits.core.parsing.document import Node
from audits.core.policy.model import Mistake
from audits.core.policy.verdict import code

_ASKS = "A command that no rule names asks."


class CopilotFixer(Fixer):
    settings = SETTINGS
    project_file = ".vscode/settings.json"
    references = {MCP.name: "${{env:{}}}", SETTINGS.name: "${{env:{}}}"}

    def spells(self, node: Node, rule: Rule) -> bool:
        entry = read_vscode(rule)
        approves = (node.get("approve") if node.entries else node).flag
        return len(node.path) == 2 and node.key == entry.key and approves is entry.approve

    def allow_rule(self, command: str, like: Node) -> str:
        return command

    def entry_of(self, mistake: Mistake, node: Node) -> str:
        return read_vscode(mistake.rule.model_copy(update={"pattern": mistake.corrected})).key

    def own_proposals(self) -> Iterator[Proposal]:
        yield from self._approvals()
        value = self.boundary.value
        retry = self.set((f"{SANDBOX}allowUnsandboxedCommands",), value=False)
        hosts = (f"{SANDBOX}network.allowedDomains",)
        # It cannot ask about a host, so the network stays open where no registry is known.
        network = () if self.get(*hosts).strings else self.add(hosts, self.project.hosts)
        refused = f" Unlisted hosts are refused. {add_registries(hosts[0])}" if network or self.get(*hosts) else ""
        switch = self.set((f"{SANDBOX}enabled",), "on")
        if value("sandbox.enabled"):
            yield Proposal("Stop retries outside the sandbox.", retry, "What the sandbox stops stays refused.")
            if value("egress.sandbox_network") == "open":
                yield Proposal("Limit the sandbox's network.", (*switch, *network), refused.strip())
        elif value("sandbox.enabled") is False and self.may_sandbox:
            # A sandbox approves every command, unless it is told not to.
            edits = (*switch, *retry, *self.set((f"{SANDBOX}allowAutoApprove",), value=False), *network)
            yield Proposal("Turn the sandbox on, with no way round it.", edits, SANDBOXED + refused)

    def _approvals(self) -> Iterator[Proposal]:
        nodes = (node for file in self.files for node in file.root.walk())
        switches = [node for node in nodes if node.key in (APPROVE_ALL, "chat.tools.autoApprove") and node.flag]
        edits = without(*switches)
        if (level := self.get("chat.permissions.default")).text in ("autoApprove", "autopilot"):
            edits += (edit_at(level, "set", "default"),)
        if edits and self.boundary.value("sandbox.enabled"):
            edits += self.set((f"{SANDBOX}allowAutoApprove",), value=False)
        yield Proposal("Stop approving every tool call.", edits, _ASKS)
        for node in (node for root in self.each() for node in root.entries.values() if FORMER_LIST.fullmatch(node.key)):
            asking = [key for key, entry in node.entries.items() if entry.flag and "deny" in node.key]
            moved = (Edit(node.file.path, (TERMINAL_RULES, key), "set", value=False) for key in asking)
            effect = f"Its commands move to `{TERMINAL_RULES}`, and ask." if asking else ""
            yield Proposal(f"Remove {code(node.key)}, which VS Code ignores.", (*without(node), *moved), effect)
