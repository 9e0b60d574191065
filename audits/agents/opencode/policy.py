"""What OpenCode decides: the last matching rule, for each command of the line."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from audits.core.boundary import Boundary, Rule
from audits.core.boundary.items import Decision
from audits.core.policy.model import UNPARSED, Action, Guard, Mistake, Model, Shadow
from audits.core.policy.paths import example_path, is_under, place, resolve
from audits.core.policy.patterns import Pattern, PatternIndex
from audits.core.policy.programs import names
from audits.core.policy.shell import Script, SimpleCommand
from audits.core.policy.spelling import read_call
from audits.core.policy.verdict import Verdict, code, strictest

_CHANGES_FOLDER = names("cd chdir pushd popd")
_PATH_CHECKED = _CHANGES_FOLDER | names("rm cp mv mkdir touch chmod chown cat")
_HOME = ("~/", "$HOME")
# The grammar does not call these commands, so OpenCode never judges them.
_DECLARATIONS = names("export declare local readonly typeset unset")
_TOOLS = names("bash read edit glob grep list task skill lsp webfetch websearch external_directory")
_MEANT = {tool: tool for tool in _TOOLS} | {"shell": "bash", "fetch": "webfetch"}
_MEANT |= dict.fromkeys(("write", "patch", "multiedit", "apply_patch"), "edit")
_ACTIONS: dict[str, Action] = {"read": "read", "edit": "write", "webfetch": "fetch"}


def _shape(text: str) -> Pattern:
    text = "~" + text.removeprefix("$HOME") if text.startswith("$HOME") else text
    pieces = text.replace("\\", "/").split("*")
    return Pattern(tuple(pieces), arguments_optional=text.endswith(" *"), question_mark=True)


def _path(word: str) -> str:
    """The path that OpenCode sees in an argument, up to its first wildcard. It skips one that holds an expansion."""
    if word.startswith("-"):
        return ""
    unquoted = word[1:-1] if word[:1] in ("'", '"') and word.endswith(word[0]) else word
    fixed = re.split(r"[?*[]", unquoted)[0]
    if not fixed or re.search("[$`]", fixed) or re.match("~[^/]", fixed):
        return ""
    return resolve(fixed)


def _folders(program: str, path: str) -> list[str]:
    """The folders that the rules may be asked about: the path if it is one, or else its parent."""
    is_folder = program in _CHANGES_FOLDER or posixpath.basename(path) in ("", "~", "..")
    # Rules see an absolute path, and what lies above the project is not known.
    path = "/…/" + path if path.startswith("..") else path
    parent = posixpath.dirname(path)
    return [path] if is_folder else [parent] if program == "cat" else [path, parent]


class OpenCode(Model):
    precedence = "The last matching rule wins, in the order of the keys."
    unshadowing = "move it after the other"
    joins_lines = True

    def __init__(self, boundary: Boundary, rules: Sequence[Rule]) -> None:
        super().__init__(boundary, rules)
        self._calls = {rule: (tool, text or "*") for rule in rules for tool, text in [read_call(rule.pattern)]}
        self._last_for_shell = self._last(list(self._calls), "bash")
        self._index: PatternIndex[Rule] = PatternIndex()
        for rule, (_, text) in self._calls.items():
            self._index.add(_shape(text), rule)

    def _last(self, rules: list[Rule], tool: str) -> Rule | None:
        return next((rule for rule in reversed(rules) if _shape(self._calls[rule][0]).matches(tool)), None)

    def _judge(self, script: Script) -> Verdict:
        last = self._last_for_shell
        if last and last.decision == "deny" and self._calls[last][1] == "*":
            return Verdict("deny", f"{code(last.pattern)} comes last, so OpenCode offers no shell at all.", last)
        if "error" in script.features:
            return UNPARSED
        parts = [part for part in script.parts if part.words and part.argv[0] not in _DECLARATIONS]
        return strictest(verdict for part in parts for verdict in self._part(part))

    def _part(self, part: SimpleCommand) -> Iterator[Verdict]:
        program = part.words[0].text
        if program not in _CHANGES_FOLDER:
            yield self._command(part.statement)
        if program in _PATH_CHECKED:
            for word in part.words[1:]:
                if (path := _path(word.text)) and place(path) != "inside":
                    yield self._outside(program, path)
        if program in _CHANGES_FOLDER:
            yield Verdict("allow", f"OpenCode does not match {code(program)} against the rules for commands.")

    def _command(self, text: str) -> Verdict:
        rules = self._index.matching(text.replace("\\", "/"))
        # A pattern's leading `~` becomes the home folder's path, while the command stays as typed.
        if rule := self._last([rule for rule in rules if not self._calls[rule][1].startswith(_HOME)], "bash"):
            return Verdict.by(rule, text)
        return Verdict("allow", f"No rule matches {code(text)}, and OpenCode allows the rest.")

    def _outside(self, program: str, path: str) -> Verdict:
        rules = [
            self._last(self._index.matching(posixpath.join(folder, "*")), "external_directory")
            for folder in _folders(program, path)
        ]
        decisions = {rule.decision if rule else "ask" for rule in rules}
        if decisions == {"allow"}:
            return Verdict("allow", "Paths outside are allowed.")
        # OpenCode allows its own temporary folder, whose place an environment variable can change.
        may_be_allowed = (place(path) == "unknown" and not path.startswith("~")) or is_under(path, "/tmp/opencode")
        if len(decisions) > 1 or may_be_allowed:
            return Verdict("unknown", f"It depends on where {code(path)} lies, and on `external_directory`.")
        reason = f"{code(path)} is taken to lie outside the project"
        if rules[0] is None:
            return Verdict("ask", f"{reason}, and `external_directory` asks by default.")
        verdict = Verdict.by(rules[0], path)
        return verdict._replace(reason=f"{verdict.reason} {reason}.")

    def shapes(self, rule: Rule) -> list[Pattern]:
        tool, text = self._calls[rule]
        return [_shape(text)] if _shape(tool).matches("bash") else []

    def spell(self, prefix: str) -> str:
        return f'"{prefix} *": "deny"'

    def mistakes(self) -> Iterator[Mistake]:
        for rule, (tool, text) in self._calls.items():
            if (meant := _MEANT.get(tool.lower(), tool)) != tool:
                corrected = opencode_rule(meant, text, rule.decision)
                if corrected not in self._calls:
                    yield Mistake(rule, "tool-name", "OpenCode has no permission of that name.", corrected.pattern)
            elif tool == "bash" and text.endswith(":*") and " run " not in text:
                yield Mistake(rule, "colon-star", "OpenCode reads the colon of `:*` literally.", f"bash({text[:-2]} *)")
            elif tool == "bash" and (" | " in text or " && " in text):
                yield Mistake(rule, "operator", "Each command of a line is matched alone, without the operators.")
            elif tool == "external_directory" and text.startswith(("./", "../")):
                why = "`external_directory` sees absolute paths, so a pattern must start with `/`, `~` or `*`."
                yield Mistake(rule, "not-absolute", why, finding="rule-path-anchor")
            elif tool == "bash" and text.partition(" ")[0] in _CHANGES_FOLDER and rule.decision != "allow":
                why = "OpenCode does not match a change of folder against these rules. `external_directory` limits it."
                yield Mistake(rule, "changes-folder", why)
            elif tool in ("read", "edit") and text.startswith(("/", "~", "$HOME", "./")):
                corrected_text = f"{tool}({text[2:]})" if text.startswith("./") else f"external_directory({text})"
                why = "`read` and `edit` see paths relative to the worktree, with no leading `/`, `~` or `./`."
                yield Mistake(rule, "not-relative", why, corrected_text, "rule-path-anchor")
            elif tool in ("read", "edit") and rule.decision == "deny" and self._misses_the_root(tool, text):
                why = "The slash of `**/` is literal, so the same path at the top of the worktree is not matched."
                yield Mistake(rule, "needs-folder", why, f"{tool}(*{text[3:].lstrip('*')})", "rule-path-anchor")

    def _misses_the_root(self, tool: str, text: str) -> bool:
        if not text.startswith("**/"):
            return False
        at_root = self._last(self._index.covering(_shape(text[3:])), tool)
        return at_root is None or at_root.decision != "deny"

    def shadows(self) -> Iterator[Shadow]:
        order = {rule: position for position, rule in enumerate(self._calls)}
        for rule, (tool, text) in self._calls.items():
            winner = self._last(self._index.covering(_shape(text)), tool)
            if winner and order[winner] > order[rule] and winner.decision != rule.decision:
                yield Shadow(rule, winner)

    def guards(self) -> Iterator[Guard]:
        for rule, (tool, text) in self._calls.items():
            path = example_path(text.replace("**/", "app/")) or "file"
            if rule.decision == "deny" and tool in _ACTIONS and self._last(self._index.matching(path), tool) == rule:
                yield Guard(rule, _ACTIONS[tool], path)


def opencode_rule(tool: str, pattern: str, action: Decision) -> Rule:
    """Such as `bash(rm *)`, or the bare `bash` where the pattern is `*`. Read back with `read_call`.

    Order decides, so add the rules in the merged file's key order, with `replace=True`.
    """
    return Rule(decision=action, pattern=tool if tool and pattern == "*" else f"{tool}({pattern})")
