"""What Codex decides: prefix rules over the argument vector, then its approval policy."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product

from audits.agents.codex.removals import removes_by_force
from audits.agents.codex.spelling import CODEX_DECISIONS, CodexPrefix, codex_rule, read_codex
from audits.core.boundary import Boundary, Rule
from audits.core.parsing.spec import parse_version
from audits.core.policy.containment import SandboxTraits, stated_rules
from audits.core.policy.model import Mistake, Model, Shadow
from audits.core.policy.patterns import MOST_COMPARED, Pattern
from audits.core.policy.programs import SHELLS, basename, names, only_reads
from audits.core.policy.shell import Script, parse
from audits.core.policy.verdict import STRICTNESS, Verdict, code, strictest

_OWN_WORD = {decision: word for word, decision in CODEX_DECISIONS.items()}
_MOST_SHAPES = 16
# Earlier versions treat forced removals and here-documents in several other ways.
_OBSERVED_SINCE = (0, 177)
# To zsh, a word that starts with `=` is the path of a program.
_BARE = r"(?!=)(?>[\w!%+,./:=@-]|[^\x00-\x7f])++"
_SINGLE_QUOTED = r"'[^']*+'"
_DOUBLE_QUOTED = r'"(?>[^"\\$`]|\\[^"\\$`\n])*+"'
_PROGRAM = r"(?![\d-]++(?![\w./])|0x)[\w./][\w./+:-]*+"
_ARGUMENT = rf"""(?!(?:''|""){{2}})(?>{_BARE}|{_SINGLE_QUOTED}|{_DOUBLE_QUOTED})++"""
_GAP = r"[ \t]++(?:\\\n[ \t]*+)?"
_COMMAND = rf"{_PROGRAM}(?>{_GAP}{_ARGUMENT})*+"
_JOIN = rf"(?:{_GAP})?(?:&&|\|\|?)(?:{_GAP}(?!\n)|[ \t\n]*+)|[ \t]*+[;\n][ \t\n]*+"
_PLAIN_LINE = re.compile(rf"{_COMMAND}(?>(?:{_JOIN}){_COMMAND})*+(?:[ \t]*;)?")
# Reads on through what may be plain, to the first thing that is known not to be.
_NOT_PLAIN = re.compile(
    rf"""(?>{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|\\\n|[^'"\\~^#{{}}\[\]*?$])*+.|(?:[^'"]*[ \t])?=|[^'"]*\|&"""
)
# The grammar does not call these commands.
_DECLARATIONS = names("export declare local readonly typeset unset unsetenv")


def _stated_exclusions(boundary: Boundary) -> set[str]:
    """An allowed command runs outside the sandbox."""
    held = {rule.pattern for rule in boundary.value("policy.rules") or () if rule.decision != "allow"}
    return {rule.pattern for rule in stated_rules(boundary)} - held


class Codex(Model):
    sandbox = SandboxTraits(stated_exclusions=_stated_exclusions)
    joins_lines = True
    prefix_covers = "its spellings in plain words, but no line with an unquoted `~`, a glob or a redirect"

    def __init__(self, boundary: Boundary, rules: Sequence[Rule]) -> None:
        super().__init__(boundary, rules)
        self._prefixes = {rule: prefix for rule in rules if (prefix := read_codex(rule.pattern))}
        self._is_older = () < parse_version(boundary.agent.version or "") < _OBSERVED_SINCE
        self._by_program: dict[str, list[Rule]] = defaultdict(list)
        for rule, prefix in self._prefixes.items():
            for program in prefix[0]:
                self._by_program[program].append(rule)

    def rule_for(self, argv: Sequence[str]) -> Rule | None:
        """The strictest rule that matches, as `codex execpolicy check` finds it."""
        wanted = tuple((word,) for word in argv)
        matching = [rule for rule in self._by_program.get(argv[0], ()) if _covers(self._prefixes[rule], wanted)]
        return max(matching, key=lambda rule: STRICTNESS[rule.decision], default=None)

    @cached_property
    def _shells(self) -> list[str]:
        return [program for program in self._by_program if basename(program) in SHELLS]

    def _shell_rules(self, script: Script) -> list[Rule]:
        """Those that match a line which is not split, under some shell and with or without a login."""
        calls = product(self._shells, ("-lc", "-c"), [script.text])
        return [rule for call in calls if (rule := self.rule_for(call))]

    def _judge(self, script: Script) -> Verdict:
        split = _is_split(script)
        if split is False:
            return self._whole(script)
        verdict = strictest(self._call(part.argv) for part in script.parts)
        if split or verdict.decision == self._whole(script).decision:
            return verdict
        return Verdict("unknown", "Whether Codex splits a line with this spelling for its rules is not verified.")

    def _whole(self, script: Script) -> Verdict:
        verdict = self._unmatched(("bash", "-lc", script.text))
        if rule := next((rule for rule in self._shell_rules(script) if rule.decision != verdict.decision), None):
            return Verdict("unknown", f"{code(rule.pattern)} matches only if Codex starts the line with that shell.")
        inner = (part.argv for part in script.parts if part.words)
        if self._is_older and "heredoc" in script.features and any(map(self.rule_for, inner)):
            return Verdict("unknown", "Some earlier versions of Codex match a command that reads a here-document.")
        return Verdict(verdict.decision, f"Rules see a line with more than plain words as one call. {verdict.reason}")

    def _call(self, argv: tuple[str, ...]) -> Verdict:
        text = " ".join(argv)
        if rule := self.rule_for(argv):
            return self._prompt(Verdict.by(rule, text)) if rule.decision == "ask" else Verdict.by(rule, text)
        if rule := self._rule_by_name(argv):
            why = "matches a program's path too, unless `host_executable` ties that name to other paths."
            return Verdict("unknown", f"{code(rule.pattern)} {why}")
        return self._unmatched(argv)

    def _rule_by_name(self, argv: tuple[str, ...]) -> Rule | None:
        return self.rule_for((basename(argv[0]), *argv[1:]))

    def _unmatched(self, argv: tuple[str, ...]) -> Verdict:
        if removes_by_force(argv):
            if self._is_older or self.mode is None:
                return Verdict("unknown", "No rule matches, and a forced removal depends on the version and mode.")
            return self._prompt(Verdict("ask", "No rule matches, and Codex asks before a forced removal."))
        if self.mode == "untrusted":
            if only_reads(argv):
                return Verdict("unknown", "No rule matches, and Codex's own list of safe commands may pass it.")
            return self._prompt(Verdict("ask", "No rule matches, and the project is not trusted."))
        if self.mode is None:
            return Verdict("unknown", "No rule matches, and the approval policy is not known.")
        return Verdict("allow", "No rule matches, so it runs unasked, inside the sandbox if there is one.")

    def _prompt(self, asked: Verdict) -> Verdict:
        if self.mode == "never":
            return Verdict("deny", f"{asked.reason} With prompts off, that is a refusal.", asked.rule)
        if self.gate == "model":
            return Verdict("unknown", f"{asked.reason} A model answers the prompt.", asked.rule)
        return asked

    def leaves_sandbox(self, command: str) -> bool | None:
        script = parse(command, joins_lines=self.joins_lines)
        split = _is_split(script)
        rules: list[Rule | None] = [] if split else [None, *self._shell_rules(script)]
        if split is not False:
            rules += [self.rule_for(part.argv) for part in script.parts]
            rules += [self.rule_for(part.argv) or self._rule_by_name(part.argv) for part in script.parts]
        allowed = {rule is not None and rule.decision == "allow" for rule in rules}
        return allowed.pop() if len(allowed) == 1 else None

    def shapes(self, rule: Rule) -> list[Pattern]:
        forms = islice(product(*self._prefixes[rule]), _MOST_SHAPES) if rule in self._prefixes else ()
        return [Pattern.prefix(shlex.join(form)) for form in forms]

    def spell(self, prefix: str) -> str:
        return _written([(word,) for word in prefix.split()], "forbidden")

    def corrected_pattern(self, mistake: Mistake) -> str:
        call = re.fullmatch(r"prefix_rule\(pattern=(.*), decision=.*", mistake.corrected)
        return codex_rule(json.loads(call[1])).pattern if call else mistake.corrected

    def mistakes(self) -> Iterator[Mistake]:
        for rule, prefix in self._prefixes.items():
            decision = _OWN_WORD[rule.decision]
            if all(" " in program and not program.startswith("/") for program in prefix[0]):
                split = [*((word,) for word in prefix[0][0].split()), *prefix[1:]]
                why = "Each item of a pattern is one whole argument, so no program has this name."
                yield Mistake(rule, "several-words", why, _written(split, decision))
            elif any(re.fullmatch(r"[a-z-]+( -[\w-]+)+", word) for words in prefix[1:2] for word in words[:1]):
                split = [prefix[0], *((word,) for word in prefix[1][0].split()), *prefix[2:]]
                why = "Each item of a pattern is one whole argument, so an option needs an item of its own."
                yield Mistake(rule, "several-arguments", why, _written(split, decision))
            elif stars := [index for index, words in enumerate(prefix) if all("*" in word for word in words)]:
                why = "A pattern has no wildcards, and a line with a glob is not split for matching."
                yield Mistake(rule, "wildcard", why, _written(prefix[: stars[0]], decision) if stars[0] else "")
            elif any(all(word.startswith("~") for word in words) for words in prefix):
                yield Mistake(rule, "tilde", "A line with an unquoted `~` is not split for matching.")
            elif any(words in (("|",), ("&&",), ("||",)) for words in prefix):
                yield Mistake(rule, "operator", "A line is cut at its operators before rules see it.")

    def shadows(self) -> Iterator[Shadow]:
        for rule, prefix in self._prefixes.items():
            for other in self._by_program[prefix[0][0]][:MOST_COMPARED]:
                if STRICTNESS[other.decision] > STRICTNESS[rule.decision] and _covers(self._prefixes[other], prefix):
                    yield Shadow(rule, other)
                    break


def _covers(wide: CodexPrefix, narrow: CodexPrefix) -> bool:
    pairs = zip(wide, narrow, strict=False)
    return len(wide) <= len(narrow) and all(word in allowed for allowed, words in pairs for word in words)


def _written(prefix: Sequence[tuple[str, ...]], decision: str) -> str:
    pattern = [words[0] if len(words) == 1 else words for words in prefix]
    return f'prefix_rule(pattern={json.dumps(pattern, ensure_ascii=False)}, decision="{decision}")'


def _is_split(script: Script) -> bool | None:
    """Whether Codex cuts the line into commands for its rules. Any other is one call of the user's shell.

    None for a spelling that is known neither way.
    """
    programs = [part.words[0].text for part in script.parts if part.words]
    if script.features - {"pipe"} or any(name in _DECLARATIONS or {"'", '"'} & set(name) for name in programs):
        return False
    if not script.text or _PLAIN_LINE.fullmatch(script.text):
        return True
    return False if _NOT_PLAIN.match(script.text) else None
