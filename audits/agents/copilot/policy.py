"""What Copilot in VS Code decides, from VS Code's source. An entry approves or asks; none refuses."""

import re
from collections.abc import Iterator, Sequence

from audits.agents.copilot.defaults import PLAIN_ENTRIES, package_script, pattern_decision
from audits.agents.copilot.spelling import (
    VSCODE_AUTO_APPROVE_OFF,
    VSCODE_DEFAULTS_IGNORED,
    VSCODE_SCRIPT,
    VSCODE_SCRIPTS_OFF,
    VSCODE_WRITES,
    VsCodeEntry,
    read_vscode,
    vscode_rule,
)
from audits.core.boundary import Boundary, Rule
from audits.core.policy.containment import SandboxTraits
from audits.core.policy.model import UNPARSED, Mistake, Model, Shadow
from audits.core.policy.paths import place, resolve
from audits.core.policy.patterns import Pattern, PatternIndex, regex
from audits.core.policy.programs import names
from audits.core.policy.shell import Script, SimpleCommand, Word
from audits.core.policy.verdict import Verdict, code, strictest

_SWITCHES = (VSCODE_AUTO_APPROVE_OFF, VSCODE_DEFAULTS_IGNORED, VSCODE_SCRIPTS_OFF, *VSCODE_WRITES.values())
# The shell's grammar does not count these as commands, so no entry sees them.
_DECLARATIONS = names("declare export local readonly typeset")
_UNSET = names("unset unsetenv")
_MAY_MATCH_NOTHING = (".*", "^", "$", "^$", r"^\s*$")
_BUILT_IN_REASONS = {
    "allow": "A built-in entry approves {}.",
    "ask": "A built-in entry asks before {}.",
    "unknown": "Whether a built-in entry asks before {} depends on the release.",
}


def _expression(key: str) -> str | None:
    """The RE2 form of a `/regex/flags` key."""
    if not (found := re.fullmatch(r"/(.+)/([dgimsuvy]*)", key)):
        return None
    flags = "".join(f"(?{flag})" for flag in found[2] if flag in "ims")
    return flags + (rf"\A(?:{found[1]})" if "y" in found[2] else found[1])


def _is_discarded(key: str) -> bool:
    """VS Code drops a regular expression that matches empty text, apart from a few that it knows."""
    search = regex(_expression(key) or "")
    return bool(search and search("")) and key[1:].rpartition("/")[0] not in _MAY_MATCH_NOTHING


def _prefixes(key: str) -> list[str]:
    """A key with a path also matches after `./`. Either kind of slash matches the other."""
    key = key.replace("\\", "/")
    return [key, f"./{key}"] if "/" in key else [key]


def _starts_with(text: str, key: str) -> bool:
    r"""A plain key is `^KEY\b`: after `git push -` must come a letter or digit, and after `git` must not."""
    text = text.replace("\\", "/")
    return any(re.match(rf"{re.escape(prefix)}\b", text, re.ASCII) for prefix in _prefixes(key))


def _written_files(part: SimpleCommand) -> list[Word]:
    """The targets of redirects, and the files of `sed -i`."""
    files = [redirect.target for redirect in part.redirects if redirect.writes]
    if part.argv[:1] == ("sed",) and any(re.match(r"-[a-zA-Z]*[iI]|--in-place", word) for word in part.argv):
        files += [word for word in part.words[1:] if word.value and not word.value.startswith("-")][1:]
    return files


class Copilot(Model):
    sandbox = SandboxTraits(retry_setting="allowUnsandboxedCommands")
    precedence = "A `false` entry beats every `true` one, and the built-in entries count too."
    unshadowing = "set the other entry to `null`"

    def __init__(self, boundary: Boundary, rules: Sequence[Rule]) -> None:
        super().__init__(boundary, rules)
        self._switches = set(_SWITCHES).intersection(rules)
        self._scripts = {
            rule.pattern.removesuffix(VSCODE_SCRIPT): rule for rule in rules if rule.pattern.endswith(VSCODE_SCRIPT)
        }
        others = self._switches.union(self._scripts.values())
        self._own = {rule: read_vscode(rule) for rule in rules if rule not in others}
        self._entries = dict(self._own)
        if VSCODE_DEFAULTS_IGNORED not in self._switches:
            keys = {entry.key for entry in self._own.values()}
            built_in = [VsCodeEntry(key, approve) for key, approve in PLAIN_ENTRIES.items() if key not in keys]
            self._entries |= {vscode_rule(entry): entry for entry in built_in}
        self._prefixes: PatternIndex[Rule] = PatternIndex()
        self._expressions: dict[Rule, str] = {}
        for rule, entry in self._entries.items():
            if expression := _expression(entry.key):
                self._expressions[rule] = expression
            elif entry.approve is not None:
                for prefix in _prefixes(entry.key):
                    self._prefixes.add(Pattern((prefix, "")), rule)

    def _judge(self, script: Script) -> Verdict:
        if self.mode in ("autoApprove", "autopilot") or self.gate == "none":
            return Verdict("allow", "Every tool call is approved, whatever the entries say.")
        if VSCODE_AUTO_APPROVE_OFF in self._switches:
            return Verdict("ask", "Terminal auto-approval is off.", VSCODE_AUTO_APPROVE_OFF)
        verdict = UNPARSED if "error" in script.features else self._by_entries(script)
        if verdict.decision == "ask" and self.sandboxed and self.gate != "human":
            return Verdict("unknown", f"{verdict.reason} Inside the sandbox it may go ahead unasked.", verdict.rule)
        return verdict

    def _by_entries(self, script: Script) -> Verdict:
        parts = [part for part in script.parts if part.words and part.argv[0] not in _DECLARATIONS | _UNSET]
        if not parts and script.text:
            return Verdict("ask", "VS Code finds no command in this line, and so approves none.")
        whole = self._entry_for(script.text, whole_line=True)
        found = [self._command(part) for part in parts]
        verdict = strictest(filter(None, [whole, *found]))
        if verdict.decision != "ask" and not whole:
            verdict = strictest(one or self._unlisted(part, script) for part, one in zip(parts, found, strict=True))
        return strictest([verdict, *self._besides_entries(script)])

    def _command(self, part: SimpleCommand) -> Verdict | None:
        if part.assignments:
            return Verdict("ask", f"VS Code always asks before a command that sets a variable: {code(part.text)}.")
        verdicts = [one for one in (self._entry_for(part.text, whole_line=False), self._built_in(part)) if one]
        return strictest(verdicts) if verdicts else None

    def _entry_for(self, text: str, *, whole_line: bool) -> Verdict | None:
        verdicts = []
        for rule in (*self._prefixes.matching(text.replace("\\", "/")), *self._expressions):
            entry = self._entries[rule]
            if entry.approve is None or entry.match_command_line != whole_line:
                continue
            if (matched := self._matches(rule, text)) is None:
                verdicts.append(Verdict("unknown", f"{code(rule.pattern)} cannot be evaluated safely.", rule))
            elif matched and rule in self._own:
                verdicts.append(Verdict.by(rule, text))
            elif matched:
                verdicts.append(Verdict(rule.decision, _BUILT_IN_REASONS[rule.decision].format(code(text))))
        return strictest(verdicts) if verdicts else None

    def _matches(self, rule: Rule, text: str) -> bool | None:
        key = self._entries[rule].key
        if rule not in self._expressions:
            return _starts_with(text, key)
        search = regex(self._expressions[rule])
        return None if search is None else bool(search(text)) and not _is_discarded(key)

    def _built_in(self, part: SimpleCommand) -> Verdict | None:
        """VS Code's own regular expressions. A setting replaces one only with the very same key."""
        if VSCODE_DEFAULTS_IGNORED in self._switches or not (decision := pattern_decision(part.text)):
            return None
        for rule in self._expressions:
            entry = self._entries[rule]
            is_alike = entry.key.startswith(f"/^{part.argv[0]}") and (entry.approve is None or r"\b.*" in entry.key)
            opposes = entry.approve is None or (entry.approve and decision != "allow")
            if is_alike and opposes and self._matches(rule, part.text) is not False:
                return Verdict("unknown", f"{code(entry.key)} may take the place of a built-in entry.")
        return Verdict(decision, _BUILT_IN_REASONS[decision].format(code(part.text)))

    def _unlisted(self, part: SimpleCommand, script: Script) -> Verdict:
        name, text = package_script(part.text), code(part.text)
        if not name or VSCODE_SCRIPTS_OFF in self._switches:
            return Verdict("ask", f"No entry approves {text}.")
        if not self._scripts or any(other.argv[:1] == ("cd",) for other in script.parts):
            return Verdict("unknown", f"VS Code approves {text} if the folder's package.json has that script.")
        if name in self._scripts:
            return Verdict("allow", f"VS Code approves {text}, as a script of package.json.", self._scripts[name])
        return Verdict("ask", f"No entry approves {text}, and package.json has no such script.")

    def _besides_entries(self, script: Script) -> Iterator[Verdict]:
        """What holds up a line whatever the entries say."""
        if script.assigned or any(part.argv[0] in _DECLARATIONS for part in script.parts if part.words):
            yield Verdict("unknown", "Whether a line that sets a variable can be approved depends on the release.")
        if VSCODE_WRITES["never"] in self._switches:
            return
        for file in (file for part in script.parts for file in _written_files(part)):
            where = "outside" if re.search(r"[$(){}`]", file.text) else place(resolve(file.value))
            if VSCODE_WRITES["all"] in self._switches:
                yield Verdict("ask", f"It writes {code(file.text)}, and every write asks.", VSCODE_WRITES["all"])
            elif where == "outside":
                yield Verdict("ask", f"It writes {code(file.text)}, which is not plainly inside the workspace.")
            elif where == "unknown":
                yield Verdict("unknown", f"It asks if {code(file.text)} is outside the workspace.")

    def shapes(self, rule: Rule) -> list[Pattern]:
        return [Pattern.prefix(self._own[rule].key)] if rule in self._own and rule not in self._expressions else []

    def spell(self, prefix: str) -> str:
        return f'"{prefix}": false'

    def mistakes(self) -> Iterator[Mistake]:
        for rule, (key, approve, _) in self._own.items():
            if approve is None:
                continue
            if rule in self._expressions:
                if _is_discarded(key):
                    yield Mistake(rule, "matches-empty", "VS Code drops an expression that also matches empty text.")
            elif key.startswith("^"):
                yield Mistake(rule, "regex-slashes", "A regular expression needs slashes around it.", f"/{key}/")
            elif key.endswith("*"):
                yield Mistake(rule, "wildcard", "A key is a literal prefix, with no wildcards.", key.rstrip(" :*"))
            elif re.search(r"""(?: [./~]+| --|["')])$""", key):
                why = "A key must end where a word does, so this one matches only if a letter or digit follows it."
                yield Mistake(rule, "word-boundary", why, "/^" + re.sub(r"([^\w\s-])", r"\\\1", key) + "/")

    def shadows(self) -> Iterator[Shadow]:
        for rule, entry in self._own.items():
            if entry.approve and rule not in self._expressions:
                for other in self._prefixes.covering(Pattern.prefix(entry.key)):
                    wider = self._entries[other]
                    if not wider.approve and not wider.match_command_line and _starts_with(entry.key, wider.key):
                        yield Shadow(rule, other)
                        break
