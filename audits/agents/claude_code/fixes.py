"""Edits to Claude Code's settings, and its managed settings for a baseline."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from audits.agents.claude_code import checks, schema
from audits.agents.claude_code.files import SETTINGS
from audits.core.boundary import Rule
from audits.core.fixes.edits import Edit, Proposal, ProposedFile, edit_at, without
from audits.core.fixes.fixer import SANDBOXED, Fixer, add_registries
from audits.core.fixes.toolchains import UNKNOWN_PROJECT, used_in
from audits.core.parsing.document import Node
from audits.core.policy.verdict import code

_USER_FILE = "~/.claude/settings.json"
# Before 2.1.324 a sandbox approves every command, unless it is told not to.
_SANDBOX = {
    "enabled": True,
    "failIfUnavailable": True,
    "allowUnsandboxedCommands": False,
    "autoAllowBashIfSandboxed": False,
}
_NEEDS_SANDBOX = "Claude Code does not start where its sandbox cannot: Linux needs bubblewrap and socat, Windows WSL2."
_ADD_HOSTS = add_registries("sandbox.network.allowedDomains")
_MEANT: dict[str, tuple[bool | str, ...]] = {"true": (True, "disable"), "false": (False,), "disabled": ("disable",)}
_MODE = ("permissions", "defaultMode")


class ClaudeCodeFixer(Fixer):
    settings = SETTINGS
    project_file = ".claude/settings.json"

    def allow_rule(self, command: str, like: Node) -> str:
        return f"Bash({command}{':*' if like.as_text.endswith(':*)') else ' *'})"

    def refer_to(self, node: Node, variable: str, text: str) -> tuple[Edit, ...]:
        """Settings expand no references. Without the key, the variable comes from the shell."""
        if node.file.format == SETTINGS.name and node.path[:-1] == ("env",):
            return without(node)
        return ()

    def written(self, rule: Rule) -> str:
        return rule.pattern

    def job_proposals(self) -> Iterator[Proposal]:
        ways = ("--dangerously-skip-permissions", *(f"--permission-mode{gap}bypassPermissions" for gap in " ="))
        yield self.listing_commands(ways, '--allowedTools "{}" --permission-mode acceptEdits', "Bash({}:*)")

    def own_proposals(self) -> Iterator[Proposal]:
        yield from self._keys()
        if self.boundary.value("sandbox.enabled"):
            yield from self._sandbox_holes()
        elif self.may_sandbox:
            yield self._sandbox()
        chosen = self.get(*_MODE).text
        if self.boundary.value("approval_gates.mode") == "auto" or chosen in ("auto", "bypassPermissions"):
            effect = "A command that no rule names asks a person, and so does an edit."
            yield Proposal("Start in the mode that asks a person.", self.set(_MODE, "default"), effect)

    def _sandbox(self) -> Proposal:
        edits = (
            *self.set_all(("sandbox",), _SANDBOX),
            *self.add(("sandbox", "network", "allowedDomains"), self.project.hosts),
            *self.add(("sandbox", "filesystem", "allowWrite"), self.work.caches),
        )
        effect = f"{SANDBOXED} A host that is not listed asks. {_NEEDS_SANDBOX}"
        return Proposal("Turn the sandbox on, with no way round it.", edits, effect)

    def _sandbox_holes(self) -> Iterator[Proposal]:
        if self.may_sandbox:
            yield Proposal(
                "Require the sandbox.", self.set(("sandbox", "failIfUnavailable"), value=True), _NEEDS_SANDBOX
            )
        edits = self.set(("sandbox", "allowUnsandboxedCommands"), value=False)
        yield Proposal("Stop retries outside the sandbox.", edits, "What the sandbox stops stays refused.")
        if self.boundary.value("approval_gates.commands") == "outside-sandbox":
            edits = self.set(("sandbox", "autoAllowBashIfSandboxed"), value=False)
            yield Proposal("Ask inside the sandbox too.", edits, "A command that no rule names asks a person.")
        if self.boundary.value("egress.sandbox_network") == "ask":
            edit = Edit(self._outside_the_project, ("sandbox", "network", "strictAllowlist"), "set", value=True)
            effect = f"Commands cannot reach a host that is not listed, and nobody is asked. {_ADD_HOSTS}"
            yield Proposal("Refuse unlisted hosts, which a repository's settings cannot do.", (edit,), effect)

    @property
    def _outside_the_project(self) -> str:
        return next((node.file.path for node in self.each() if node.file.layer in ("managed", "user")), _USER_FILE)

    def _keys(self) -> Iterator[Proposal]:
        if "logs-lack-detail" in self.open_rules:
            edit = Edit(self._outside_the_project, ("env", "OTEL_LOG_TOOL_DETAILS"), "set", "1")
            yield Proposal("Log each tool call's arguments.", (edit,), "The collector receives commands and paths.")
        for file in self.files:
            if file.format == SETTINGS.name:
                yield from _wrong_types(file.root)
                yield from _misplaced(file.root)

    @classmethod
    def managed_files(cls, required: Collection[str], hosts: Sequence[str]) -> list[ProposedFile]:
        permissions = {"disableBypassPermissionsMode": "disable", "disableAutoMode": "disable"}
        settings: dict[str, Any] = {"permissions": permissions}
        notes = ["A command that no rule names asks a person. Teams keep their own rules and hooks."]
        if "isolation" in required:
            settings["sandbox"] = _SANDBOX | {"filesystem": {"allowWrite": used_in(UNKNOWN_PROJECT).caches}}
            notes += [SANDBOXED, _NEEDS_SANDBOX]
        if "isolation" in required or "egress" in required:
            strict = {"strictAllowlist": True} if "egress" in required else {}
            settings.setdefault("sandbox", dict(_SANDBOX))["network"] = {"allowedDomains": hosts} | strict
            notes += [f"Unlisted hosts {'are refused' if strict else 'ask'}. A repository cannot add any.", _ADD_HOSTS]
        if "mcp" in required:
            settings |= {"allowManagedMcpServersOnly": True, "allowedMcpServers": []}
            notes.append("No tool server starts until you list it under `allowedMcpServers`.")
        return [ProposedFile("managed-settings.json", cls.json_file(settings), tuple(notes))]


def _wrong_types(root: Node) -> Iterator[Proposal]:
    """One proposal for them all, since any one of them voids the file."""
    edits = []
    for path, kind in schema.KINDS.items():
        if (node := root.get(*path.split("."))) and not kind.accepts(node):
            meant = _MEANT.get(node.as_text.lower(), ())
            fitting = [value for value in meant if kind.accepts(Node(node.file, node.path, node.line, value))]
            edits += [edit_at(node, "set", value) for value in fitting[:1]]
    summary = f"Give the switches in {root.file.path} values that Claude Code accepts."
    yield Proposal(summary, tuple(edits), "They come into force.")


def _misplaced(root: Node) -> Iterator[Proposal]:
    for section in schema.SECTIONS:
        for key, node in root.get(*filter(None, section.split("."))).entries.items():
            if key in schema.children(section) or not (home := checks.home_of(key, section)):
                continue
            keys, value = tuple(home.split(".")), node.plain()
            if key == "ignorePatterns":
                value = [f"Read({one.text})" for one in node.strings]
            if checks.LOOSENS.search(home):
                yield Proposal(f"Remove {code(node.name)}, which Claude Code ignores.", without(node))
            elif isinstance(value, list) or not root.get(*keys) or root.get(*keys).plain() == value:
                moved = Edit(root.file.path, keys, "add" if isinstance(value, list) else "set", value)
                yield Proposal(f"Move {code(node.name)} to `{home}`.", (*without(node), moved), f"`{home}` applies.")
