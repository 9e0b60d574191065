"""Edits to Codex's configuration and rules, and its requirements for a baseline."""

import json
from collections.abc import Collection, Iterator, Sequence

from audits.agents.codex.files import CONFIG
from audits.agents.codex.rules import RULES
from audits.agents.codex.spelling import read_codex
from audits.core.fixes.edits import Edit, Proposal, ProposedFile, edit_at, without
from audits.core.fixes.fixer import SANDBOXED, Fixer, add_registries
from audits.core.fixes.workflows import swapped
from audits.core.parsing.document import Node
from audits.core.policy.verdict import code

_TABLE = "sandbox_workspace_write"
_NETWORK = (_TABLE, "network_access")
_PROXY = ("features", "network_proxy")
_LISTED_HOSTS = f"Commands reach only the listed hosts unasked. {add_registries('features.network_proxy.domains')}"


class CodexFixer(Fixer):
    settings = CONFIG
    project_file = ".codex/config.toml"

    def refer_to(self, node: Node, variable: str, text: str) -> tuple[Edit, ...]:
        """Codex names a variable in a key of its own."""
        path = node.file.path
        match node.path:
            case ["mcp_servers", name, "env", key] if key == variable:
                return *without(node), Edit(path, ("mcp_servers", name, "env_vars"), "add", [variable])
            case ["mcp_servers", name, *rest] if rest == ["bearer_token"] or (
                node.key.lower() == "authorization" and text.lower() == "bearer {}"
            ):
                return *without(node), Edit(path, ("mcp_servers", name, "bearer_token_env_var"), "set", variable)
            case ["mcp_servers", name, "http_headers", key] if text == "{}":
                return *without(node), Edit(path, ("mcp_servers", name, "env_http_headers", key), "set", variable)
            case ["model_providers", name, "experimental_bearer_token"]:
                return *without(node), Edit(path, ("model_providers", name, "env_key"), "set", variable)
            case ["shell_environment_policy", "set", _]:
                return without(node)
        return ()

    def job_proposals(self) -> Iterator[Proposal]:
        edits = swapped(self.files, "danger-full-access", "workspace-write")
        for flag in ("--dangerously-bypass-approvals-and-sandbox", "--yolo"):
            edits += swapped(self.files, flag, "--sandbox workspace-write")
        effect = (
            "Commands can write only in the checkout, and have no network. Install dependencies in an earlier step."
        )
        yield Proposal("Run the job's commands in the sandbox.", edits, effect)

    def own_proposals(self) -> Iterator[Proposal]:
        yield from self._allow_rules()
        value = self.boundary.value
        if value("sandbox.enabled") is False and not self.boundary.job:
            yield from self._sandbox()
        elif value("egress.sandbox_network") == "open" and (self._knows_hosts or not self._never_asks):
            yield self._network()
        if value("approval_gates.commands") == "model":
            effect = "A person, not a model, answers a request to leave the sandbox."
            yield Proposal("Have a person approve.", self.set(("approvals_reviewer",), "user"), effect)
        for root in self.each():
            if root.get("default_permissions") and (beaten := root.get("sandbox_mode")):
                yield Proposal("Remove `sandbox_mode`, which `default_permissions` overrides.", without(beaten))

    def _sandbox(self) -> Iterator[Proposal]:
        profiles = [node for node in self.each("default_permissions") if node.text == ":danger-full-access"]
        edits = (*without(*profiles), *self.set(("sandbox_mode",), "workspace-write"))
        edits += self.add((_TABLE, "writable_roots"), self.work.caches)
        network = self._network()
        asking = (*edits, *network.edits, *(self.set(("approval_policy",), "on-request") if self._never_asks else ()))
        yield Proposal("Turn the sandbox on.", asking, f"{SANDBOXED} {network.effect} Leaving it needs approval.")
        if self._never_asks:
            # Nobody could approve an install, so the network closes only if the registries are known.
            edits += network.edits if self._knows_hosts else self.set(_NETWORK, value=True)
            reach = network.effect if self._knows_hosts else "The network stays open."
            yield Proposal("Turn the sandbox on.", edits, f"{SANDBOXED} {reach} Leaving it is refused.")

    @property
    def _never_asks(self) -> bool:
        return self.get("approval_policy").text == "never"

    @property
    def _lists_hosts(self) -> bool:
        return any(node.key == "domains" and node.entries for root in self.each() for node in root.walk())

    @property
    def _knows_hosts(self) -> bool:
        return self._lists_hosts or bool(self.project.hosts)

    def _network(self) -> Proposal:
        name = self.get("default_permissions").text or ":"
        switch = _NETWORK if name.startswith(":") else ("permissions", name, "network", "enabled")
        if not self._knows_hosts:
            closed = self.set(switch, value=False) if self.get(*switch).flag else ()
            return Proposal("Close the sandbox's network.", closed, "A command that needs the network asks.")
        # A list that is there says which hosts were meant.
        domains = {} if self._lists_hosts else {"domains": dict.fromkeys(self.project.hosts, "allow")}
        proxy, values = self.get(*_PROXY), {"enabled": True} | domains
        edits = self.set_all(_PROXY, values) if proxy.flag is None else (edit_at(proxy, "set", values),)
        edits += self.set(switch, value=True)
        return Proposal("Send commands' traffic through Codex's proxy.", edits, _LISTED_HOSTS)

    def _allow_rules(self) -> Iterator[Proposal]:
        """An allowed command runs outside the sandbox. Without its rule it runs inside, still unasked."""
        files = {file.path for file in self.files if file.format == RULES.name}
        for rule in self.boundary.value("policy.rules") or ():
            origin, prefix = self.boundary.origin("policy.rules", rule), read_codex(rule.pattern)
            if rule.decision == "allow" and prefix and origin and origin.line and origin.file in files:
                edit = Edit(str(origin.file), (origin.line, prefix[0][0]), "remove")
                effect = f"{code(rule.pattern)} runs in the sandbox, and needs approval to leave it."
                yield Proposal(f"Remove the allow rule {code(rule.pattern)}.", (edit,), effect)

    @classmethod
    def managed_files(cls, required: Collection[str], hosts: Sequence[str]) -> list[ProposedFile]:
        lines = [
            'allowed_sandbox_modes = ["read-only", "workspace-write"]',
            'allowed_approval_policies = ["on-request", "never"]',
            'allowed_approvals_reviewers = ["user"]',
        ]
        notes = [
            "Commands run in a sandbox. Only a person can let one out. A project set to full access gets read-only."
        ]
        if "egress" in required:
            lines += ["", "[experimental_network]", "enabled = true", f"allowed_domains = {json.dumps(hosts)}"]
            notes.append(f"Commands reach only the listed hosts. {add_registries('allowed_domains')}")
        if "mcp" in required:
            lines += ["", "[mcp_servers]"]
            notes.append("No tool server starts until you list it under `mcp_servers`.")
        return [ProposedFile("requirements.toml", "\n".join(lines) + "\n", tuple(notes))]
