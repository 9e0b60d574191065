"""What Gemini CLI decides in an interactive session: the highest rule for the line, then for each command in it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from audits.agents.gemini_cli.policy import commands
from audits.agents.gemini_cli.policy.rules import (
    arguments,
    expression,
    has_pattern,
    may_be_too_large,
    mistake,
    shape,
    why_dropped,
)
from audits.agents.gemini_cli.spelling import GEMINI_SHELL, GEMINI_TIERS, GeminiMatch, gemini_rule, read_gemini
from audits.core.boundary import Boundary, Rule
from audits.core.policy.model import Guard, Mistake, Model, Shadow
from audits.core.policy.patterns import Pattern, PatternIndex, regex
from audits.core.policy.shell import Script, parse
from audits.core.policy.verdict import Verdict, code, strictest

_DEEPEST_SHELL = 5
_MOST_SUBSTITUTIONS = 40
_ASK_OR_DENY = GeminiMatch(GEMINI_SHELL)
_YOLO = GeminiMatch("*", allow_redirection=True, allow_command_substitution=True)


class _Call(NamedTuple):
    """A line, or a piece of one that is judged as a line of its own."""

    text: str
    # Whether the built-in lists of safe and dangerous commands apply.
    uses_lists: bool = True
    # How many shells it lies in.
    depth: int = 0


def _rank(rule: Rule) -> float:
    return GEMINI_TIERS["user"] if rule.rank is None else rule.rank


class Gemini(Model):
    precedence = "The rule of the highest rank wins, even an allow over a deny. Of equal ranks, the first wins."
    unshadowing = "give it a higher `priority` than the other"

    def __init__(self, boundary: Boundary, rules: Sequence[Rule]) -> None:
        super().__init__(boundary, rules)
        self._matches = {rule: match for rule in rules if (match := read_gemini(rule.pattern))}
        self._order = {rule: place for place, rule in enumerate(sorted(self._matches, key=_rank, reverse=True))}
        self._verdicts: dict[_Call, Verdict] = {}
        self._shell: PatternIndex[Rule] = PatternIndex()
        for rule in self._order:
            for found in self._reach(rule, GEMINI_SHELL):
                self._shell.add(found, rule)
                if prefix := self._matches[rule].command_prefix:
                    # A double quote ends a prefix as a space does.
                    self._shell.add(Pattern((f'{prefix}"', "")), rule)

    def _reach(self, rule: Rule, tool: str) -> list[Pattern]:
        """The commands to which a rule can apply for this tool, in this mode, before any regular expression."""
        match = self._matches[rule]
        mode = "autoEdit" if self.mode == "auto_edit" else self.mode or "default"
        is_for_other_runs = match.interactive is (self.boundary.job is not None)
        elsewhere = match.mcp_name or match.subagent or match.tool_annotations or is_for_other_runs
        switched_off = int(_rank(rule)) == GEMINI_TIERS["workspace"]
        applies = match.tool in (tool, "*") and mode in (match.modes or (mode,))
        return [shape(match)] if applies and not (elsewhere or switched_off or why_dropped(match)) else []

    def _judge(self, script: Script) -> Verdict:
        return self._call(_Call(script.text))

    def _call(self, call: _Call) -> Verdict:
        # A nested command is a piece of every command around it.
        if call not in self._verdicts:
            self._verdicts[call] = self._decide(call)
        return self._verdicts[call]

    def _decide(self, call: _Call) -> Verdict:
        line, match = self._by_rules(call.text)
        if line.decision == "deny" or (line.decision == "unknown" and line.rule):
            return line
        if len(re.findall(r"[$<>]\(", call.text)) > _MOST_SUBSTITUTIONS:
            return Verdict("unknown", f"Lines with more than {_MOST_SUBSTITUTIONS} substitutions are not analysed.")
        if call.depth >= _DEEPEST_SHELL:
            return Verdict("ask", f"Gemini CLI asks about a script that lies in {_DEEPEST_SHELL} shells or more.")
        script = parse(call.text)
        if "error" in script.features or not (script.parts or script.tests):
            return self._unparsed(line, match)
        if call.uses_lists and not has_pattern(match):
            line = self._by_lists(line, script)
        elif line.decision == "ask" and not has_pattern(match) and commands.is_safe(script):
            line = line._replace(reason=f"{line.reason} It would pass as a safe command only on a line of its own.")
        lowered = self._lowered(script, match)
        if lowered and line.decision in ("allow", "unknown"):
            line = Verdict("ask", f"{line.reason} {lowered}", line.rule)
        pieces, is_covered = self._pieces(script, call.depth, match)
        verdicts = [self._call(piece) for piece in pieces]
        is_held = line.decision == "ask" or (line.decision == "unknown" and self.mode)
        if is_held and is_covered and not (has_pattern(match) or lowered or self._dangerous(call.text)):
            # Where no rule names the line, rules that name each of its pieces approve it.
            named = [one for one in verdicts if one.rule and has_pattern(self._matches[one.rule])]
            if len(named) == len(verdicts):
                return strictest(verdicts)
        return strictest([line, *verdicts])

    def _by_rules(self, text: str) -> tuple[Verdict, GeminiMatch]:
        """The verdict of the first rule that matches, which may be a built-in one, and what that rule says."""
        for rule in self._shell.matching(text):
            match = self._matches[rule]
            if source := expression(match):
                search = regex(source)
                if search and not search(arguments(text)):
                    continue
                if not search or may_be_too_large(source):
                    return Verdict(
                        "unknown", f"Whether Gemini CLI loads {code(rule.pattern)} is not known.", rule
                    ), match
            return Verdict.by(rule, text), match
        reason = f"No rule matches {code(text)}"
        if self.mode == "yolo":
            return Verdict("allow", f"{reason}, and YOLO mode approves the rest."), _YOLO
        if self.mode == "plan":
            return Verdict("deny", f"{reason}, and plan mode refuses shell commands."), _ASK_OR_DENY
        if self.mode is None:
            return Verdict("unknown", f"{reason}, and the approval mode is not known."), _ASK_OR_DENY
        return Verdict("ask", f"{reason}, so it asks."), _ASK_OR_DENY

    def _unparsed(self, line: Verdict, match: GeminiMatch) -> Verdict:
        reason = "Gemini CLI finds no complete command in this line"
        if self.mode != "yolo":
            return Verdict("ask", f"{reason}, so it asks.") if self.mode else line._replace(decision="unknown")
        if has_pattern(match):
            return Verdict("deny", f"{reason}, and YOLO mode refuses such a line if a rule names it.", line.rule)
        return Verdict("allow", f"{reason}, and YOLO mode approves it.")

    def _dangerous(self, text: str) -> bool:
        return self.mode != "yolo" and commands.is_dangerous(text)

    def _by_lists(self, line: Verdict, script: Script) -> Verdict:
        text = code(script.text)
        if line.decision == "allow" and self._dangerous(script.text):
            return Verdict("ask", f"Gemini CLI takes {text} for dangerous, and asks unless a rule names the command.")
        if line.decision != "ask" or (is_safe := commands.is_safe(script)) is False:
            return line
        if is_safe is None:
            return Verdict("unknown", f"Gemini CLI takes {text} for safe or not, depending on where its paths lead.")
        return Verdict("allow", f"{text} is on Gemini CLI's own list of safe commands, and no rule names it.")

    def _lowered(self, script: Script, match: GeminiMatch) -> str:
        """Why the rule for this line cannot approve it; empty where it can."""
        redirects = script.features & {"redirect", "heredoc"} and not match.allow_redirection
        if redirects and (has_pattern(match) or self.mode not in ("auto_edit", "yolo")):
            return "But a line with a redirect needs a prompt, unless its rule has `allowRedirection`."
        inner = filter(None, map(commands.wrapped_script, script.parts))
        substitutes = not match.allow_command_substitution and any(
            map(commands.has_substitution, (script.text, *inner))
        )
        if substitutes and (has_pattern(match) or self.mode != "yolo"):
            return "But a line with a substitution needs a prompt, unless its rule has `allowCommandSubstitution`."
        return ""

    def _pieces(self, script: Script, depth: int, match: GeminiMatch) -> tuple[list[_Call], bool]:
        """The commands and scripts in a line, and whether they stand for all of it."""
        texts = [*(part.text for part in script.parts if part.words), *script.tests]
        pieces = [_Call(text, uses_lists=False, depth=depth) for text in texts if text != script.text]
        is_covered = bool(texts) and script.text not in texts
        for part in script.parts:
            if inner := commands.direct_script(part):
                pieces.append(_Call(inner, uses_lists=False, depth=depth + 1))
                is_covered = is_covered or part.text == script.text
            elif inner := commands.wrapped_script(part):
                pieces.append(_Call(inner, uses_lists=not has_pattern(match), depth=depth + 1))
        return pieces, is_covered

    def shapes(self, rule: Rule) -> list[Pattern]:
        return self._reach(rule, GEMINI_SHELL) if rule in self._matches and not expression(self._matches[rule]) else []

    def spell(self, prefix: str) -> str:
        return f"commandPrefix = {json.dumps(prefix)}"

    def mistakes(self) -> Iterator[Mistake]:
        for rule, match in self._matches.items():
            if found := mistake(match):
                cause, why, corrected = found
                spelled = gemini_rule(corrected, "allow", tier="user", priority=0).pattern if corrected else ""
                yield Mistake(rule, cause, why, spelled)

    def shadows(self) -> Iterator[Shadow]:
        by_tool: dict[str, PatternIndex[Rule]] = {}
        for rule in self._order:
            match = self._matches[rule]
            if not expression(match) and not match.modes and match.interactive is None:
                for found in self._reach(rule, match.tool):
                    by_tool.setdefault(match.tool, PatternIndex()).add(found, rule)
        for rule, match in self._matches.items():
            indexes = [by_tool[tool] for tool in (match.tool, "*") if tool in by_tool]
            covering = (other for index in indexes for other in index.covering(shape(match)))
            winner = min([rule, *covering], key=self._order.__getitem__)
            if winner.decision != rule.decision and self._reach(rule, match.tool):
                yield Shadow(rule, winner)

    def guards(self) -> Iterator[Guard]:
        for rule, match in self._matches.items():
            if rule.decision == "deny" and match == GeminiMatch("web_fetch") and self._reach(rule, match.tool):
                yield Guard(rule, "fetch")
