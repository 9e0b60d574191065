"""What Gemini CLI decides in an interactive session: the matching rule of the highest rank."""

import json
from collections.abc import Iterator, Sequence

from audits.boundary import Boundary, Rule
from audits.policy.agents.base import UNPARSED, Guard, Mistake, Model, Shadow
from audits.policy.patterns import Pattern, PatternIndex, regex
from audits.policy.programs import only_reads, shell_script
from audits.policy.shell import Part, Script, parse
from audits.policy.spelling import GEMINI_SHELL, GEMINI_TIERS, GeminiMatch, gemini_rule, read_gemini
from audits.policy.verdict import Verdict, code, strictest

_COMMAND_KEY = '"command":"'
_DEEPEST_SHELL = 8
_MEANT = {
    **dict.fromkeys(("bash", "shell", "run_command", "runshellcommand"), GEMINI_SHELL),
    **{"read": "read_file", "write": "write_file", "edit": "replace", "webfetch": "web_fetch"},
}


def _rank(rule: Rule) -> float:
    return GEMINI_TIERS["user"] if rule.rank is None else rule.rank


def _expression(match: GeminiMatch) -> str | None:
    """The regular expression that is searched for in the call's arguments, written as JSON."""
    return _COMMAND_KEY + match.command_regex if match.command_regex else match.args_pattern


def _shape(match: GeminiMatch) -> Pattern:
    return Pattern.prefix(match.command_prefix) if match.command_prefix else Pattern.glob("*")


class Gemini(Model):
    precedence = "The rule of the highest rank wins, even an allow over a deny."
    unshadowing = "give it a higher `priority` than the other"

    def __init__(self, boundary: Boundary, rules: Sequence[Rule]) -> None:
        super().__init__(boundary, rules)
        self._matches = {rule: match for rule in rules if (match := read_gemini(rule.pattern))}
        self._shell: PatternIndex[Rule] = PatternIndex()
        for rule in self._matches:
            for shape in self._reach(rule, GEMINI_SHELL):
                self._shell.add(shape, rule)

    def _reach(self, rule: Rule, tool: str) -> list[Pattern]:
        """The commands to which a rule can apply for this tool, in this mode, before any regular expression."""
        match = self._matches[rule]
        mode = "autoEdit" if self.mode == "auto_edit" else self.mode or "default"
        elsewhere = match.mcp_name or match.subagent or match.tool_annotations or match.interactive is False
        switched_off = int(_rank(rule)) == GEMINI_TIERS["workspace"]
        applies = match.tool in (tool, "*") and mode in (match.modes or (mode,))
        return [_shape(match)] if applies and not elsewhere and not switched_off else []

    def _judge(self, script: Script, depth: int = 0) -> Verdict:
        whole = self._by_rules(script.text)
        if whole and whole.decision in ("deny", "unknown"):
            return whole
        if "error" in script.features or depth > _DEEPEST_SHELL:
            return UNPARSED
        verdict = strictest(self._part(part, script, depth) for part in script.parts if part.words)
        if whole and whole.decision == "ask" and verdict.decision == "allow":
            return Verdict("unknown", f"{whole.reason} Each part alone is approved.", whole.rule)
        return verdict

    def _part(self, part: Part, script: Script, depth: int) -> Verdict:
        verdict = self._by_rules(part.text) or self._built_in(part)
        if verdict.decision != "deny" and (inner := shell_script(part.argv)) is not None:
            inside = self._judge(parse(inner), depth + 1)
            if inside.decision in (verdict.decision, "deny"):
                return inside
            return Verdict("unknown", "The shell and the script that it runs are decided differently.")
        if verdict.decision == "ask" and only_reads(part.argv):
            return Verdict("unknown", f"Gemini CLI's own list of safe commands may pass {code(part.text)}.")
        if verdict.decision == "allow" and verdict.rule and self.mode != "yolo":
            match = self._matches[verdict.rule]
            redirected = script.features & {"redirect", "heredoc"} and not match.allow_redirection
            substituted = script.features & {"substitution", "quoted-substitution"}
            if redirected or (substituted and not match.allow_command_substitution):
                reason = f"{verdict.reason} A redirect or substitution lowers that to a prompt in the default mode."
                return Verdict("unknown" if self.mode == "auto_edit" else "ask", reason, verdict.rule)
        return verdict

    def _by_rules(self, text: str) -> Verdict | None:
        arguments = json.dumps({"command": text}, separators=(",", ":"), ensure_ascii=False)
        winner = None
        for rule in sorted(self._shell.matching(text), key=_rank, reverse=True):
            if winner and _rank(rule) < _rank(winner):
                break
            if expression := _expression(self._matches[rule]):
                if (search := regex(expression)) is None:
                    return Verdict("unknown", f"The expression in {code(rule.pattern)} cannot be evaluated.", rule)
                if not search(arguments):
                    continue
            if winner and winner.decision != rule.decision:
                return Verdict("unknown", f"{code(winner.pattern)} and {code(rule.pattern)} tie in rank.", winner)
            winner = winner or rule
        return Verdict.by(winner, text) if winner else None

    def _built_in(self, part: Part) -> Verdict:
        reason = f"No rule matches {code(part.text)}"
        if self.mode == "yolo":
            return Verdict("allow", f"{reason}, and YOLO mode approves the rest.")
        if self.mode == "plan":
            return Verdict("deny", f"{reason}, and plan mode refuses shell commands.")
        if self.mode is None:
            return Verdict("unknown", f"{reason}, and the approval mode is not known.")
        return Verdict("ask", f"{reason}, so it asks.")

    def shapes(self, rule: Rule) -> list[Pattern]:
        return self._reach(rule, GEMINI_SHELL) if rule in self._matches and not _expression(self._matches[rule]) else []

    def spell(self, prefix: str) -> str:
        return f"commandPrefix = {json.dumps(prefix)}"

    def mistakes(self) -> Iterator[Mistake]:
        for rule, match in self._matches.items():
            if found := _mistake(match):
                cause, why, corrected = found
                yield Mistake(rule, cause, why, gemini_rule(corrected, "allow", tier="user", priority=0).pattern)

    def shadows(self) -> Iterator[Shadow]:
        by_tool: dict[str, PatternIndex[Rule]] = {}
        for rule, match in self._matches.items():
            if not _expression(match) and not match.modes and match.interactive is None:
                for shape in self._reach(rule, match.tool):
                    by_tool.setdefault(match.tool, PatternIndex()).add(shape, rule)
        for rule, match in self._matches.items():
            indexes = [by_tool[tool] for tool in (match.tool, "*") if tool in by_tool]
            winner = max(
                (other for index in indexes for other in index.covering(_shape(match))), key=_rank, default=rule
            )
            if _rank(winner) > _rank(rule) and winner.decision != rule.decision and self._reach(rule, match.tool):
                yield Shadow(rule, winner)

    def guards(self) -> Iterator[Guard]:
        for rule, match in self._matches.items():
            if rule.decision == "deny" and match == GeminiMatch("web_fetch") and self._reach(rule, match.tool):
                yield Guard(rule, "fetch")


def _mistake(match: GeminiMatch) -> tuple[str, str, GeminiMatch] | None:
    """The cause, the reason and the corrected rule."""
    if not match.mcp_name and (meant := _MEANT.get(match.tool.lower())):
        return "tool-name", "Gemini CLI has no tool of that name.", match._replace(tool=meant)
    if "auto_edit" in match.modes:
        modes = tuple("autoEdit" if mode == "auto_edit" else mode for mode in match.modes)
        return "mode-name", "Policy files spell this mode `autoEdit`.", match._replace(modes=modes)
    if match.command_prefix and match.command_prefix.endswith(("*", " ")):
        why = "`commandPrefix` is literal text and must be followed by the end of a word."
        return "prefix-wildcard", why, match._replace(command_prefix=match.command_prefix.rstrip("*: ") or None)
    source = match.command_regex or ""
    if "|" not in source and (source.startswith("^") or (source.endswith("$") and not source.endswith(("\\$", "*$")))):
        why = "`commandRegex` is matched inside a JSON string, where `^` and `$` are not the command's ends."
        unanchored = source.removeprefix("^")
        return (
            "regex-anchor",
            why,
            match._replace(command_regex=unanchored[:-1] + '"' if source[-1] == "$" else unanchored),
        )
    return None
