"""Whether a new boundary lets anything do more than the old one did."""

from collections.abc import Callable, Iterator
from functools import cache

from audits.agents.policy import model_for
from audits.core.boundary import Boundary
from audits.core.boundary.reach import admits_any_host
from audits.core.fixes.toolchains import toolchains
from audits.core.policy.faults.catalog import catalog
from audits.core.policy.model import Model
from audits.core.policy.verdict import STRICTNESS

# Each fact's values, the loosest first. A fact that is not known may have any of them, so it compares with none.
_ORDERS: dict[str, tuple[object, ...]] = {
    "sandbox.enabled": (False, True),
    "sandbox.covers": ("commands", "process"),
    "sandbox.fails_open": (True, False),
    "sandbox.unsandboxed_retry": (True, False),
    "egress.sandbox_network": ("open", "ask", "allowlist", "none"),
    "approval_gates.commands": ("none", "model", "outside-sandbox", "human", "refuse"),
    "approval_gates.edits": ("none", "model", "outside-sandbox", "human", "refuse"),
    "approval_gates.bypass_disabled": (False, True),
    "runtime_logs.exported": (False, True),
}
_UNLISTED = ("ANYTHING", "ANYTHING --at-all", "cat README.md", "touch x", "rm -rf build", "echo x > y", "cat ../x")
# An agent may ask about some options, unless a rule names the command.
_ENDINGS = ("", " x", " -c x", " -rf x --force")


def loosens(old: Boundary, new: Boundary) -> bool:
    return _facts_loosen(old, new) or _commands_loosen(model_for(old), model_for(new))


def _facts_loosen(old: Boundary, new: Boundary) -> bool:
    def added(fact: str) -> list[object]:
        return [entry for entry in new.value(fact) or () if entry not in (old.value(fact) or ())]

    for fact, order in _ORDERS.items():
        was, now = old.value(fact), new.value(fact)
        if was in order[1:] and (now is None or (now in order and order.index(now) < order.index(was))):
            return True
    old_gate, new_gate = old.value("approval_gates.commands"), new.value("approval_gates.commands")
    if old_gate == "sandbox-only" and new_gate != old_gate:
        return True
    if old.value("sandbox.enabled"):
        was_open = old.value("egress.sandbox_network") == "open"
        was_open |= any(map(admits_any_host, old.value("egress.allowed_domains") or ()))
        writable = {one.path for one in old.mounts or () if one.access == "write"}
        if added("sandbox.excluded_commands") or added("sandbox.weakened_by"):
            return True
        if added("egress.allowed_domains") and not was_open:
            return True
        if any(one.access == "write" and one.path not in writable for one in new.mounts or ()):
            return True
    # A file that comes into force may start code.
    return any(
        {one.name for one in new.value(fact) or ()} - {one.name for one in old.value(fact) or ()}
        for fact in ("tool_servers", "extensions.installed")
    )


def _commands_loosen(old: Model | None, new: Model | None) -> bool:
    if not (old and new):
        return bool(old) or any(rule.decision == "allow" for rule in (new.rules if new else ()))
    # The models judge only commands, so a new allow rule for another tool cannot be shown to be harmless.
    if any(rule.decision == "allow" and rule not in old.rules and not new.shapes(rule) for rule in new.rules):
        return True
    was, now = _strictness(old), _strictness(new)
    return any(now(command) < was(command) or _is_less_held(old, new, command) for command in {*_commands(old, new)})


def _strictness(model: Model) -> Callable[[str], int]:
    """As `explain` has it: where no file chose the mode, the wider answer counts."""
    widest = model.with_widest_rules()[0]

    def of(command: str) -> int:
        decision = model.judge(command).decision
        is_approved = decision == "unknown" and widest is not model and widest.judge(command).decision == "allow"
        return STRICTNESS["allow" if is_approved else decision]

    return of


def _is_less_held(old: Model, new: Model, command: str) -> bool:
    def held(model: Model) -> bool | None:
        return model.containment.of_command(command, leaves_sandbox=model.leaves_sandbox(command)).held

    return bool(old.sandboxed and held(old) and not held(new))


def _commands(old: Model, new: Model) -> Iterator[str]:
    """A command for each rule that changed. Where order or rank decides, a rule that stayed can lose its force too."""
    yield from _UNLISTED
    changed = set(old.rules) ^ set(new.rules)
    only_rules = (old.mode, old.gate, old.sandboxed) == (new.mode, new.gate, new.sandboxed)
    is_local = only_rules and new.boundary.value("policy.precedence") == "strictest"
    for model in (old, new):
        for rule in model.rules:
            if rule in changed or not is_local:
                for shape in model.shapes(rule):
                    yield from (shape.example() + ending for ending in _ENDINGS)
    if not is_local:
        yield from _usual_commands()


@cache
def _usual_commands() -> list[str]:
    return [
        *(command for commands in catalog().runners.values() for command in commands),
        *(command for one in toolchains() for command in one.commands[:2]),
        *(effect.usual[0] for effect in catalog().effects),
    ]
