"""What Cursor decides, from its documentation. Its CLI and its editor each read rules of their own."""

from collections.abc import Iterator, Sequence
from typing import Literal

from audits.core.boundary import Boundary, Rule
from audits.core.policy.model import UNPARSED, Guard, Mistake, Model, Shadow
from audits.core.policy.paths import example_path, resolve, segments_match
from audits.core.policy.patterns import Pattern, PatternIndex
from audits.core.policy.programs import named_files
from audits.core.policy.shell import Script, SimpleCommand
from audits.core.policy.spelling import read_call
from audits.core.policy.verdict import Verdict, code, strictest

_EDITOR = "terminalAllowlist"
_MEANT = {tool.lower(): tool for tool in ("Shell", "Read", "Write", "WebFetch", "Mcp")} | {
    "bash": "Shell",
    "edit": "Write",
}
CursorList = Literal["terminalAllowlist", "mcpAllowlist"]


def _shape(entry: str) -> Pattern:
    """`git` covers every git command, and `curl:*` adds a glob over the arguments."""
    command, colon, arguments = entry.partition(":")
    if not colon or arguments == "*":
        return Pattern((*(command + " ").split("*"), ""), arguments_optional=True)
    return Pattern.glob(f"{command} {arguments}")


def _several_words(entry: str) -> bool:
    return " " in entry.partition(":")[0].strip()


class Cursor(Model):
    def __init__(self, boundary: Boundary, rules: Sequence[Rule]) -> None:
        super().__init__(boundary, rules)
        self._calls = {rule: (tool, entry or "") for rule in rules for tool, entry in [read_call(rule.pattern)]}
        self._allow: PatternIndex[Rule] = PatternIndex()
        self._deny: PatternIndex[Rule] = PatternIndex()
        self._editor: PatternIndex[Rule] = PatternIndex()
        self._undocumented: PatternIndex[Rule] = PatternIndex()
        for rule, (tool, entry) in self._calls.items():
            if tool == _EDITOR:
                self._editor.add(_shape(entry), rule)
            elif tool == "Shell" and rule.decision != "ask":
                documented = self._allow if rule.decision == "allow" else self._deny
                (self._undocumented if _several_words(entry) else documented).add(_shape(entry), rule)
        tools = {tool for tool, _ in self._calls.values()}
        self._in_editor = _EDITOR in tools
        self._in_cli = not self._in_editor or "Shell" in tools
        self._unreadable = [
            entry for rule, (tool, entry) in self._calls.items() if (tool, rule.decision) == ("Read", "deny")
        ]

    def _judge(self, script: Script) -> Verdict:
        if "error" in script.features:
            return UNPARSED
        parts = [part for part in script.parts if part.words]
        in_editor = strictest(self._editor_part(part) for part in parts)
        if not self._in_cli:
            return in_editor
        verdicts = [self._cli_part(part) for part in parts]
        in_cli = strictest(verdicts)
        if verdicts and verdicts[0].decision != in_cli.decision:
            return Verdict("unknown", f"{in_cli.reason} How the CLI treats a compound command is not documented.")
        if self._in_editor and in_cli.decision != in_editor.decision:
            return Verdict("unknown", f"In the CLI: {in_cli.reason} In the editor: {in_editor.reason}")
        return in_cli

    def _cli_part(self, part: SimpleCommand) -> Verdict:
        if found := self._deny.matching(part.text):
            return Verdict.by(found[0], part.text)
        allowed = self._allow.matching(part.text)
        for rule in self._undocumented.matching(part.text):
            if rule.decision == "deny" or not allowed:
                return Verdict("unknown", f"A rule of several words, as {code(rule.pattern)}, is not documented.", rule)
        paths = [resolve(word.value).split("/") for word in named_files(part.words)[0]]
        if any(segments_match(["**", *entry.split("/")], path) for entry in self._unreadable for path in paths):
            return Verdict("unknown", "Whether `Read` deny rules bind shell commands is not documented.")
        return Verdict.by(allowed[0], part.text) if allowed else self._unlisted(part, self.mode)

    def _editor_part(self, part: SimpleCommand) -> Verdict:
        found = self._editor.matching(part.text)
        return Verdict.by(found[0], part.text) if found else self._unlisted(part, None)

    def _unlisted(self, part: SimpleCommand, mode: str | None) -> Verdict:
        reason = f"No rule matches {code(part.text)}"
        if mode == "unrestricted" or (mode is None and self.gate == "none"):
            return Verdict("allow", f"{reason}, and everything else runs unasked.")
        if (mode == "allowlist" and not self.sandboxed) or (mode is None and self.gate == "human"):
            return Verdict("ask", f"{reason}, so it asks.")
        if mode == "auto-review":
            return Verdict("unknown", f"{reason}, so a model decides.")
        return Verdict("unknown", f"{reason}. The rest depends on run-mode settings that these files do not show.")

    def shapes(self, rule: Rule) -> list[Pattern]:
        tool, entry = self._calls[rule]
        return [_shape(entry)] if tool in ("Shell", _EDITOR) else []

    def spell(self, prefix: str) -> str:
        program, _, arguments = prefix.partition(" ")
        return f"Shell({program}:{arguments}*)" if arguments else f"Shell({program})"

    def mistakes(self) -> Iterator[Mistake]:
        for rule, (tool, entry) in self._calls.items():
            if (meant := _MEANT.get(tool.lower(), tool)) != tool:
                yield Mistake(rule, "tool-name", "Cursor has no permission of that name.", f"{meant}({entry or '*'})")
            elif tool == "WebFetch" and entry.startswith("domain:"):
                why = "Cursor takes the host alone, without `domain:`."
                yield Mistake(rule, "fetch-domain", why, f"WebFetch({entry.removeprefix('domain:')})")
            elif tool == "mcpAllowlist" and ":" not in entry:
                yield Mistake(rule, "mcp-colon", "An entry that is not `server:tool` is ignored.", f"{tool}({entry}:*)")
            elif tool == "Shell" and rule.decision == "deny" and _several_words(entry):
                why = "By Cursor's documentation, `Shell` matches the first word, and arguments only after a colon."
                yield Mistake(rule, "several-words", why, self.spell(entry.rstrip(":* ")))

    def shadows(self) -> Iterator[Shadow]:
        denied = {rule.pattern: rule for rule in self.rules if rule.decision == "deny"}
        for rule, (tool, entry) in self._calls.items():
            if rule.decision == "allow":
                winners = self._deny.covering(_shape(entry)) if tool == "Shell" else []
                if winner := next(iter(winners), denied.get(rule.pattern)):
                    yield Shadow(rule, winner)

    def guards(self) -> Iterator[Guard]:
        for rule, (tool, entry) in self._calls.items():
            if rule.decision == "deny" and tool in ("Read", "Write"):
                yield Guard(rule, "read" if tool == "Read" else "write", example_path(entry))


def cursor_editor_rule(key: CursorList, entry: str) -> Rule:
    """An entry of the editor's `permissions.json`, such as `terminalAllowlist(git status)`."""
    return Rule(decision="allow", pattern=f"{key}({entry})")
