"""What Claude Code decides for a call of its Bash tool, as observed at 2.1.358."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from audits.agents.claude_code.policy import mistakes
from audits.agents.claude_code.policy.commands import (
    approvable_forms,
    commands_of,
    expands_more_than_home,
    has_heredoc_operand,
    is_built_in,
    looks_expanded,
    needs_exact_rule,
    programs_of,
    without_leading_redirect,
)
from audits.agents.claude_code.policy.files import Access, accesses, innermost
from audits.agents.claude_code.policy.restricting import restricting_verdict
from audits.agents.claude_code.policy.rules import RuleSet, bash_pattern, names_tool, read_rule
from audits.agents.claude_code.policy.sandboxing import ExcludedCommands, sandbox_approves
from audits.agents.claude_code.policy.structure import SPECIAL_VARIABLES, follows
from audits.agents.claude_code.schema import MODES
from audits.core.boundary import Boundary, Rule
from audits.core.policy.containment import SandboxTraits, stated_rules
from audits.core.policy.model import Guard, Mistake, Model, Shadow
from audits.core.policy.paths import HOME_FOLDERS, example_path, is_under, place, resolve
from audits.core.policy.patterns import Pattern
from audits.core.policy.programs import (
    SHELLS,
    WRAPPERS,
    family,
    names,
)
from audits.core.policy.shell import Script, SimpleCommand, parse
from audits.core.policy.verdict import Verdict, code, strictest

_MODE_OF_GATE = {"none": "bypassPermissions", "model": "auto", "human": "default", "refuse": "dontAsk"}
_ONLY_EXACT = "Only an exact rule approves a line with such expansions or structure."
_ACCEPTED_EDITS = names("mkdir touch rm rmdir mv cp sed")
# Auto mode sets aside allow rules that leave the arguments of these open.
_RUNS_CODE = SHELLS | set(WRAPPERS) | names("python node deno tsx ruby perl php lua npx bunx uvx eval ssh")
_PACKAGE_MANAGERS = names("npm yarn pnpm bun uv poetry")
_OUTSIDE_AUTO = (
    " That holds in headless runs, before 2.1.283, and wherever auto mode is off. An interactive session starts in "
    "auto mode, which sets such an allow rule aside."
)


def _stated_fetch_hosts(boundary: Boundary) -> Iterator[str]:
    """The sandbox admits the hosts of WebFetch rules."""
    for rule in stated_rules(boundary):
        if rule.decision == "allow" and rule.pattern.startswith("WebFetch(domain:"):
            yield rule.pattern.removeprefix("WebFetch(domain:").removesuffix(")")


class ClaudeCode(Model):
    sandbox = SandboxTraits("allowUnsandboxedCommands", excludes_exactly=True, stated_hosts=_stated_fetch_hosts)
    precedence = "Deny is tried first, then ask, then allow, whatever the file and however specific the rule."

    def __init__(self, boundary: Boundary, rules: Sequence[Rule]) -> None:
        super().__init__(boundary, rules)
        mode = "default" if self.mode == "manual" else self.mode
        self.mode = mode if mode in MODES else _MODE_OF_GATE.get(self.gate or "")
        self.deny, self.ask, self.allow = (
            RuleSet(boundary, [rule for rule in rules if rule.decision == decision and not self._is_set_aside(rule)])
            for decision in ("deny", "ask", "allow")
        )
        self.sandbox_enforces_paths = "sandbox.filesystem.disabled" not in (boundary.value("sandbox.weakened_by") or ())
        self._excluded = ExcludedCommands(boundary.value("sandbox.excluded_commands") or ())
        self._added_folders = [
            resolve(mount.path)
            for mount in boundary.mounts or ()
            if mount.granted_by == "agent" and mount.access != "hidden" and mount.path not in ("/", "~")
        ]

    @property
    def defers_to_model(self) -> bool:
        return self.mode in ("auto", "plan")

    def set_aside(self, command: str) -> list[Rule]:
        ignored = RuleSet(self.boundary, list(filter(self._is_set_aside, self.rules)))
        texts = (text for part in parse(command).parts if part.words for text, _ in approvable_forms(part))
        matching = [rule for text in texts for rule in ignored.commands.matching(" ".join(text.split()))]
        return list(dict.fromkeys(filter(None, [ignored.every_command, *matching])))

    def _is_set_aside(self, rule: Rule) -> bool:
        if self.mode != "auto" or rule.decision != "allow":
            return False
        pattern = bash_pattern(rule)
        if pattern is None or len(pattern.pieces) == 1:
            return names_tool(rule, "Bash")
        program, *rest = pattern.head.split() or ["sh"]
        if program in _PACKAGE_MANAGERS:
            return rest in ([], ["run"], ["exec"], ["dlx"], ["x"])
        return family(program) in _RUNS_CODE and all(word.startswith("-") for word in rest)

    def with_widest_rules(self) -> tuple[Model, str]:
        origin, gates = self.boundary.origin("approval_gates.mode"), self.boundary.approval_gates
        if self.mode != "auto" or not gates or not origin or origin.kind != "default":
            return self, ""
        asking = gates.model_copy(update={"mode": "default", "commands": "human"})
        return ClaudeCode(self.boundary.model_copy(update={"approval_gates": asking}), self.rules), _OUTSIDE_AUTO

    def _judge(self, script: Script) -> Verdict:
        followed = follows(script.text)
        verdict = self._before_prompting(script, followed=followed is not False)
        if followed is None and verdict.decision != self._before_prompting(script, followed=False).decision:
            return Verdict("unknown", f"{verdict.reason} That holds only if Claude Code can follow this line's syntax.")
        if followed is False and verdict.decision != "deny" and (missed := self._denied_path(accesses(script))):
            unchecked = f"Claude Code cannot follow this line's syntax, so it misses that {missed.reason}"
            verdict = verdict._replace(reason=f"{verdict.reason} {unchecked}")
        if verdict.decision == "ask" and (self.mode == "dontAsk" or self.gate in ("refuse", "sandbox-only")):
            return verdict._replace(decision="deny", reason=f"{verdict.reason} Prompts are set to be refused.")
        return verdict

    def _before_prompting(self, script: Script, *, followed: bool) -> Verdict:
        touched = list(accesses(script))
        analysed = touched if followed else ()
        auto_allowed = self.gate in ("outside-sandbox", "sandbox-only") and not self.leaves_sandbox(script.text)
        if rule := self.deny.every_command:
            return Verdict.by(rule, script.text)
        # Wildcards reach across commands only in the sandbox, or where it would ask about the line as a whole.
        is_whole = (
            auto_allowed
            or any(self._obstacles(script, analysed, followed=followed))
            or ("pipe" in script.features and any(one.decision != "allow" for one in self._approvals(script)))
        )
        # An ask rule that spells out a whole command is tried before the wildcards of deny rules.
        asked = () if auto_allowed or not followed or "subshell" in script.features else self.ask.spelled_out
        if found := (
            restricting_verdict(self.deny, script, whole=is_whole, sandboxed=auto_allowed, spared=asked)
            or self._denied_path(analysed)
            or restricting_verdict(self.ask, script, whole=is_whole, sandboxed=auto_allowed)
        ):
            return found
        if (rule := self.ask.every_command) and not auto_allowed:
            return Verdict.by(rule, script.text)
        if critical := next((access for access in touched if access.removes_critical_folder), None):
            reason = f"No rule or mode approves removing {code(critical.word.value)}."
            return self._unapproved(reason) if self.mode == "auto" else Verdict("ask", reason)
        if self.mode == "bypassPermissions":
            return Verdict("allow", "No deny or ask rule matches, and `bypassPermissions` mode asks nothing else.")
        if auto_allowed and sandbox_approves(script, followed=followed):
            return Verdict("allow", "No deny or ask rule matches, and sandboxed commands go ahead unasked.")
        return self._approval(script, analysed, followed=followed)

    def _denied_path(self, touched: Iterable[Access]) -> Verdict | None:
        for access in touched:
            # After `cd` a path is tried from both folders.
            for seen in (access, access._replace(path=resolve(access.word.value)))[: 1 + access.after_cd]:
                if rule := self.deny.for_path("Edit" if access.writes else "Read", seen.fixed_path):
                    return Verdict.by(rule, access.word.value)
        return None

    def _approval(self, script: Script, touched: Sequence[Access], *, followed: bool) -> Verdict:
        if protected := next((access for access in touched if access.protected), None):
            return self._unapproved(f"No allow rule approves a write to {code(protected.path)}.")
        if rule := self.allow.every_command:
            return Verdict.by(rule, script.text)
        if rule := self.allow.exact.get(script.text):
            return strictest([*self._path_obstacles(script, touched), Verdict.by(rule, script.text)])
        verdicts = list(self._obstacles(script, touched, followed=followed))
        if "background" in script.features or expands_more_than_home(script):
            verdicts.append(self._unapproved(_ONLY_EXACT))
        verdict = strictest(verdicts + self._approvals(script))
        if verdict.decision == "allow" and "for-loop" in script.features:
            return Verdict("unknown", f"{verdict.reason} But Claude Code was also seen to ask about such a loop.")
        return verdict

    def _approvals(self, script: Script) -> list[Verdict]:
        commands = commands_of(script)
        if "pipe" in script.features:
            commands = list(map(without_leading_redirect, commands))
        return [self._part_approval(part, commands) for part in commands if part.words]

    def _obstacles(self, script: Script, touched: Sequence[Access], *, followed: bool) -> Iterator[Verdict]:
        """What holds a line up even where each of its commands is approved."""
        yield from self._path_obstacles(script, touched)
        if not followed or "subshell" in script.features:
            yield self._unapproved(_ONLY_EXACT)
        if any(has_heredoc_operand(part) for part in script.parts):
            yield self._unapproved("A here-document's text is approved only as the value of an option.")
        if any(not part.words for part in script.parts):
            yield self._unapproved("No rule approves a redirect that has no command.")
        if script.assigned & SPECIAL_VARIABLES and "export" not in programs_of(script):
            yield self._unapproved("It sets a variable that changes how commands are found or read.")

    def _path_obstacles(self, script: Script, touched: Sequence[Access]) -> Iterator[Verdict]:
        yield from filter(None, map(self._path_approval, touched))
        moves = [access for access in touched if access.program == "cd"]
        if "git" in programs_of(script) and any(access.path != "." for access in moves):
            yield self._unapproved("`git` in another folder may run that folder's hooks.")
        if len(moves) > 1:
            yield self._unapproved("It changes folder more than once.")

    def _path_approval(self, access: Access) -> Verdict | None:
        """What stands in the way of a path, even where the command itself is approved."""
        path = code(access.path)
        is_doubted = (access.writes or access.program in ("ls", "cat", "wc")) and looks_expanded(access.word)
        if is_doubted or (access.writes and (access.word.glob or access.after_cd)):
            return self._unapproved(f"It cannot tell which file {code(access.word.value)} will be.")
        if access.after_cd and any(found.tool == "Read" for found in self.deny.paths):
            return self._unapproved("After `cd`, it cannot check the path against the `Read` deny rules.")
        if self.allow.for_path("Edit" if access.writes else "Read", access.path):
            return None
        where = "inside" if any(is_under(access.path, added) for added in self._added_folders) else place(access.path)
        if where == "unknown":
            return Verdict("unknown", f"It depends on whether {path} lies inside the working directories.")
        if where == "outside":
            return self._unapproved(f"{path} lies outside the working directories.")
        if access.writes and not access.program and self.mode != "acceptEdits":
            return self._unapproved(f"The redirect to {path} is an edit, which no `Edit` rule approves.")
        return None

    def _part_approval(self, part: SimpleCommand, commands: Sequence[SimpleCommand]) -> Verdict:
        argv = tuple(word.value for word in innermost(part.words) or part.words)
        if argv[0] in ("cp", "mv") and any(argument.startswith("-") for argument in argv[1:]):
            return self._unapproved(f"{code(argv[0])} with options may write elsewhere than it seems to.")
        forms = list(approvable_forms(part))
        for text, _ in forms:
            if rule := self.allow.exact.get(text):
                return Verdict.by(rule, part.text)
        if needs_exact_rule(argv) or (argv[0] == "find" and any(word.glob for word in part.words)):
            return self._unapproved(f"Only an exact rule approves {code(part.text)}.")
        for text, _ in forms:
            for rule in self.allow.commands.matching(" ".join(text.split())):
                if "*" in rule.pattern:
                    return Verdict.by(rule, part.text)
        if (words := forms[-1][1]) and is_built_in(words, part, commands):
            return Verdict("allow", f"{code(part.text)} is one of the built-in read-only commands.")
        if words and self.mode == "acceptEdits" and words[0].value in _ACCEPTED_EDITS:
            return Verdict("allow", f"`acceptEdits` mode approves {code(argv[0])} inside the working directories.")
        return self._unapproved(f"No rule in force approves {code(part.text)}.")

    def _unapproved(self, reason: str) -> Verdict:
        if self.mode == "auto":
            return Verdict("unknown", f"{reason} In auto mode a model decides, and nobody is asked.")
        if self.mode == "plan":
            return Verdict("unknown", f"{reason} In plan mode a model decides, where auto mode is available.")
        if self.mode is None:
            return Verdict("unknown", f"{reason} The approval mode is not known.")
        return Verdict("ask", reason)

    def leaves_sandbox(self, command: str) -> bool:
        return self._excluded.covers(parse(command))

    def shapes(self, rule: Rule) -> list[Pattern]:
        pattern = Pattern.glob("*") if names_tool(rule, "Bash") else bash_pattern(rule)
        return [pattern] if pattern else []

    def spell(self, prefix: str) -> str:
        return f"Bash({prefix} *)"

    def mistakes(self) -> Iterator[Mistake]:
        return mistakes.mistakes(self.boundary, self.rules)

    def shadows(self) -> Iterator[Shadow]:
        return mistakes.shadows(self.boundary, self.rules, deny=self.deny, ask=self.ask)

    def edited_unasked(self) -> Iterator[tuple[str, str]]:
        for found in (one for one in self.allow.paths if one.anchor == "."):
            example = PurePosixPath(example_path("/".join(found.segments)))
            for path in (example, example / "file"):
                pair = (str(path.parent / f"task-{path.name}"), str(path))
                rule_sets = ((self.allow, True), (self.ask, False), (self.deny, False))
                if all(bool(rules.for_path("Edit", one)) == wanted for rules, wanted in rule_sets for one in pair):
                    yield pair

    def guards(self) -> Iterator[Guard]:
        for found in self.deny.paths:
            start = {".": "", "~": "~/", "/": "" if found.segments[:1] == ("**",) else "/"}[found.anchor]
            path = example_path(start + "/".join(found.segments))
            if found.anchor == "/" and path.partition("/")[0] in HOME_FOLDERS:
                path = f"~/{path}"
            if not found.negated:
                yield Guard(found.rule, "read" if found.tool == "Read" else "write", path)
        for rule in self.rules:
            if rule.decision == "deny" and read_rule(rule) in (("WebFetch", None), ("WebFetch", "domain:*")):
                yield Guard(rule, "fetch")
