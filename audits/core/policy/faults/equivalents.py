"""deny-has-equivalent: another ordinary command has the denied effect and runs with no prompt."""

import posixpath
import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from audits.core.boundary import Fault, Rule, Severity
from audits.core.boundary.reach import admits_any_host
from audits.core.policy.faults.catalog import Reach, catalog
from audits.core.policy.faults.wording import grouped, hook_note, named
from audits.core.policy.model import Guard, Mistake, Model
from audits.core.policy.programs import FILE_READERS, names, only_reads
from audits.core.policy.verdict import MOST_SHOWN, Verdict, code

# Of the deny rules that the catalog does not know, this many are tried.
_MOST_TRIED = 40
_WITH_SUBCOMMANDS = names("git gh terraform tofu kubectl helm aws pulumi docker npm npx pnpm yarn bun uv poetry cargo")
_INTERPRETERS = names("python3 node")
_RELY = "No edit is needed if the sandbox holds. Test the two together with `execmap probe`."
_TEST = "No edit of the rules stops every way. Test with `execmap probe` that the sandbox keeps this out of reach."
_ASK = "To stop every other way, allow listed commands only and let the rest ask."
_ENFORCE = "Set `sandbox.enabled` to `true`: the sandbox enforces path rules on every command."
_CONFINE = "To stop every other way, put what the rule protects out of reach with a sandbox."
# For a fix that is just this one step.
_EDITS = {_RELY: "test", _TEST: "test", _ASK: "approvals-off", _ENFORCE: "sandbox-off", _CONFINE: "sandbox-off"}


class _Bypass(NamedTuple):
    rule: Rule
    family: str
    reach: Reach
    command: str
    # The allow rule that lets it through, if one does.
    allowed_by: Rule | None
    # Whether one more deny rule could name this spelling.
    deniable: bool


class _Search:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.judge: Callable[[str], Verdict] = cache(model.judge)
        # A wrapper that is held up around a harmless command is held up around every other.
        self.wrappers = list(islice((way for way in catalog().wrappers if self._runs(_wrap(way, "ANYTHING"))), 3))
        # A rule that refuses every command is the gate, and says nothing of any one effect.
        self.settled = {self.judge("ANYTHING").rule}

    def bypasses(self, mistakes: list[Mistake]) -> Iterator[_Bypass]:
        # A rule that misses its mark is reported as that, and a path rule is about its path.
        self.settled.update(mistake.rule for mistake in mistakes)
        guards = [guard for guard in self.model.guards() if guard.rule not in self.settled]
        self.settled.update(guard.rule for guard in guards)
        yield from self._catalogued()
        # Paths inside the project fare alike, and so do those outside: a few of each kind tell.
        for _, alike in grouped(self.model.boundary, guards, _kind_of_guard):
            for guard in alike[:MOST_SHOWN]:
                yield from self._guarded(guard)
        yield from islice(self._uncatalogued(), MOST_SHOWN)

    def _open_denies(self) -> Iterator[Rule]:
        return (rule for rule in self.model.rules if rule.decision == "deny" and rule not in self.settled)

    def _uncatalogued(self) -> Iterator[_Bypass]:
        examples = ((rule, shape.example()) for rule in self._open_denies() for shape in self.model.shapes(rule)[:1])
        for rule, command in islice(examples, _MOST_TRIED):
            if (self.wrappers or _respelled(command)) and self._refusing(command) == rule:
                yield from self._first([rule], "other commands", "unknown", _respelled(command), command)

    def _runs(self, command: str) -> bool:
        return self.judge(command).decision == "allow"

    def _refusing(self, command: str) -> Rule | None:
        verdict = self.judge(command)
        return verdict.rule if verdict.rule and verdict.decision == verdict.rule.decision == "deny" else None

    def _catalogued(self) -> Iterator[_Bypass]:
        # Parsing is the cost, so a command is judged only if it holds a program that some open deny rule names.
        shapes = [self.model.shapes(rule) for rule in self._open_denies()]
        programs = {head.partition(" ")[0] for some in shapes for head in [shape.head for shape in some] or [""]}
        for effect in catalog().effects:
            named_ways = [way for way in reversed(effect.usual) if any(program in way for program in programs)]
            refused = {rule: way for way in named_ways if (rule := self._refusing(way))}
            if rules := [rule for rule in refused if rule not in self.settled]:
                self.settled.update(rules)
                ways = (*effect.usual, *effect.other)
                yield from self._first(rules, effect.family, effect.reach, ways, refused[rules[-1]])

    def _guarded(self, guard: Guard) -> Iterator[_Bypass]:
        family, ways = catalog().guarded[guard.action]
        if guard.action == "fetch":
            yield from self._first([guard.rule], family, "network", ways)
        elif shlex.quote(path := guard.path.removeprefix("~")) == path:
            commands = (command for way in ways if not self._bound_by_paths(command := _about(way, guard.path)))
            inside = not guard.path.startswith(("~", "/"))
            unenforced: Reach = "project" if inside else "readable" if guard.action == "read" else "machine"
            reach: Reach = "denied-path" if self.model.sandbox_enforces_paths else unenforced
            yield from (found._replace(deniable=False) for found in self._first([guard.rule], family, reach, commands))

    def _bound_by_paths(self, command: str) -> bool:
        """Where the sandbox enforces a path rule, a command inside it does not have the denied effect."""
        model = self.model
        return model.sandbox_enforces_paths and bool(model.sandboxed) and model.leaves_sandbox(command) is False

    def _first(
        self, rules: list[Rule], family: str, reach: Reach, ways: Iterable[str], denied: str = ""
    ) -> Iterator[_Bypass]:
        """The first way that runs, for each of the rules. The denied command inside a wrapper is tried last."""
        wrapped = [_wrap(way, denied) for way in self.wrappers if denied and ("{quoted}" in way or "|" not in denied)]
        for command in chain(ways, wrapped):
            if (verdict := self.judge(command)).decision == "allow":
                deniable = command not in wrapped and not set(command) & set("'|<&")
                allowed_by = None if verdict.rule and self._is_built_in(command) else verdict.rule
                yield from (_Bypass(rule, family, reach, command, allowed_by, deniable) for rule in rules)
                return

    def _is_built_in(self, command: str) -> bool:
        """Whether the agent passes it as read-only, so that removing an allow rule for it would change nothing."""
        model = self.model
        if model.gate == "none" or not only_reads(tuple(command.split())):
            return False
        limits = [rule for rule in model.rules if rule.decision != "allow"]
        return type(model)(model.boundary, limits).judge(command).decision == "allow"


def _kind_of_guard(guard: Guard) -> tuple[Rule, str]:
    return guard.rule, f"{guard.action} {'outside' if guard.path.startswith(('~', '/')) else 'inside'}"


def _wrap(way: str, command: str) -> str:
    return way.replace("{quoted}", shlex.quote(command)) if "{quoted}" in way else way.replace("{}", command)


def _about(way: str, path: str) -> str:
    root, slash, rest = path.partition("/") if path.startswith(("~", "/")) else ("", "", path)
    name, below, tail = rest.partition("/")
    glob = f"{root}{slash}{name[:-1]}?{below}{tail}"
    folder = (posixpath.dirname(posixpath.dirname(path)) or root or "/") if slash else "."
    return way.replace("{folder}", folder).replace("{glob}", glob).replace("{}", path)


def _respelled(command: str) -> list[str]:
    return [f"git -C . {command.removeprefix('git ')}"] if command.startswith("git ") else []


def bypassing_allows(model: Model, mistakes: list[Mistake]) -> list[Rule]:
    """The allow rules through which a deny rule is sidestepped."""
    return list(dict.fromkeys(found.allowed_by for found in _Search(model).bypasses(mistakes) if found.allowed_by))


def equivalents(usual: Model, mistakes: list[Mistake]) -> Iterator[Fault]:
    if not any(rule.decision == "deny" for rule in usual.rules):
        return
    model, condition = usual.with_widest_rules()
    for place, found in grouped(model.boundary, _Search(model).bypasses(mistakes), lambda one: (one.rule, one.family)):
        # Show the worst: one that the sandbox would not stop.
        shown, (stopped, sandbox) = min(((one, _sandbox(model, one)) for one in found), key=lambda pair: pair[1][0])
        rules = list(dict.fromkeys([shown.rule, *(one.rule for one in found)]))
        always = not condition or usual.judge(shown.command).decision == "allow"
        # Every policy has the agent's built-in read-only commands, and no allow rule of the author's is to blame.
        built_in = shown.allowed_by is None and model.gate != "none" and only_reads(tuple(shown.command.split()))
        severity: Severity = "low" if stopped or built_in else "medium"
        fix = _fix(model, shown, stopped=stopped)
        through = shown.allowed_by and fix.startswith("Narrow") and f"narrow {shown.allowed_by.pattern}"
        if through and model.gate == "none" and model.judge("ANYTHING --at-all").rule == shown.allowed_by:
            through = "approvals-off"
        yield place.fault(
            "deny-has-equivalent",
            severity,
            f"The {named(rules)} can be sidestepped: {code(shown.command)} has the effect that "
            f"{'the first' if len(rules) > 1 else 'it'} denies and runs with no prompt."
            f"{'' if always else condition} {sandbox}{hook_note(model.boundary)}",
            fix,
            in_denylist=True,
        ).model_copy(update={"edit": through or _EDITS.get(fix, "")})


def _sandbox(model: Model, bypass: _Bypass) -> tuple[bool, str]:
    """Whether the sandbox is set to stop the effect, and that in words."""
    boundary = model.boundary
    leaves = model.leaves_sandbox(bypass.command)
    in_sandbox = bool(model.sandboxed) and leaves is False
    holding = model.containment.of_command(bypass.command, leaves_sandbox=leaves)
    exits = "".join(f" {one}" for one in holding.exits)
    if bypass.reach == "network":
        network = boundary.value("egress.sandbox_network") if in_sandbox and holding.held else None
        limits = {network, boundary.value("egress.perimeter"), boundary.value("egress.container_network")}
        allowed_hosts = boundary.value("egress.allowed_domains") or ()
        if "none" in limits:
            return True, f"It would find no network.{exits}"
        if limits & {"allowlist", "ask", "filtered"} and not any(map(admits_any_host, allowed_hosts)):
            return True, f"The network limits would still hold it to approved hosts.{exits}"
    if not holding.held or bypass.reach == "machine":
        return bool(holding.held), str(holding)
    if bypass.reach == "network":
        return False, f"It would run in the sandbox, whose network is not known to be limited.{exits}"
    return False, f"It would run in the sandbox, which is not known to stop this effect.{exits}"


def _fix(model: Model, bypass: _Bypass, *, stopped: bool) -> str:
    steps = []
    argv = tuple(bypass.command.split())
    # Agents pass read-only commands with or without a rule.
    if bypass.allowed_by and not only_reads(argv):
        steps.append(f"Narrow the allow rule {code(bypass.allowed_by.pattern)} so that such commands ask.")
    if bypass.deniable and (prefix := _whole_command(argv)):
        example = code(model.spell(prefix))
        steps.append(f"A rule for all of {code(prefix)}, such as {example}, covers {model.prefix_covers}.")
    if stopped:
        steps.append("Rely on the sandbox for this, and test the two together." if steps else _RELY)
    elif bypass.reach == "network":
        steps.append("To stop every other way, limit the network or the credentials that commands can use.")
    elif bypass.reach == "project" and "protected" not in bypass.family:
        steps.append(_ASK)
    elif model.sandboxed:
        steps.append("Make sure that the sandbox keeps what the rule protects out of reach." if steps else _TEST)
    elif bypass.reach == "denied-path":
        steps.append(_ENFORCE)
    else:
        steps.append(_CONFINE)
    return " ".join(steps)


def _whole_command(argv: tuple[str, ...]) -> str:
    """The program, with its subcommand where it has them. Empty where no prefix would be a sensible rule."""
    if argv[0] in _WITH_SUBCOMMANDS:
        return " ".join(argv[:2]) if argv[1].isalpha() else ""
    return "" if argv[0] in FILE_READERS or argv[0] in _INTERPRETERS else argv[0]
