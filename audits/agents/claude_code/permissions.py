"""Permission rules, the approval mode and the working directories."""

from audits.agents.claude_code.settings import (
    ANYWHERE,
    MANAGED_ONLY,
    NOT_REPOSITORY,
    UNMANAGED,
    KeyScope,
    Settings,
    locked_by,
)
from audits.core.boundary import Mount, Rule
from audits.core.boundary.facets import Gate
from audits.core.boundary.items import Decision
from audits.core.parsing.document import Node
from audits.core.parsing.types import REPOSITORY_LAYERS

_RULES_LOCK = "allowManagedPermissionRulesOnly"
_DISCARDED = KeyScope(
    UNMANAGED,
    f"`{_RULES_LOCK}` discards the deny and ask rules of other files too",
    "Have these rules added to the managed settings.",
    in_denylist=True,
)
_MODE_FROM_REPOSITORY = KeyScope(
    REPOSITORY_LAYERS,
    "a repository's settings cannot choose this mode",
    'Remove it, or set `permissions.defaultMode` to "default" so that a person is asked.',
    "low",
)
# What happens to an unlisted command, and to an edit in the working directory.
_GATES: dict[str, tuple[Gate, Gate]] = {
    "default": ("human", "human"),
    "plan": ("human", "human"),
    "acceptEdits": ("human", "none"),
    "auto": ("model", "none"),
    "dontAsk": ("refuse", "refuse"),
    "bypassPermissions": ("none", "none"),
}


def rules_locked(settings: Settings) -> Node | None:
    return settings.switch(_RULES_LOCK, MANAGED_ONLY)


def rules(settings: Settings, decision: Decision) -> list[Node]:
    locked = locked_by(_RULES_LOCK) if decision == "allow" else _DISCARDED
    lists = [node for node in settings.nodes(f"permissions.{decision}") if node.elements]
    found = [
        rule
        for node in settings.within(lists, locked if rules_locked(settings) else ANYWHERE)
        for rule in node.elements
    ]
    for rule in found:
        if not rule.text:
            rule.note(f"An entry of `permissions.{decision}` is no rule, and is skipped.")
    return [rule for rule in found if rule.text]


def read_rules(settings: Settings) -> None:
    builder, restrictions = settings.builder, []
    settings.set("policy.rules", [], settings.top("permissions"))
    settings.set("policy.precedence", "strictest", None)
    decisions: tuple[Decision, ...] = ("deny", "ask", "allow")
    for decision in decisions:
        for node in rules(settings, decision):
            builder.add("policy.rules", Rule(decision=decision, pattern=node.as_text), node.origin)
            restrictions += [node] if decision != "allow" else []
    locks = [rules_locked(settings), bypass_lock(settings)]
    managed = next((node for node in (*restrictions, *locks) if node and node.file.layer == "managed"), None)
    settings.set("policy.managed", bool(managed), managed)
    builder.add("mounts", Mount(path=".", access="write"), settings.release.default)
    for node in settings.joined("permissions.additionalDirectories"):
        if node.text:
            builder.add("mounts", Mount(path=node.text, access="write"), node.origin)


def bypass_lock(settings: Settings) -> Node | None:
    return settings.top("permissions.disableBypassPermissionsMode")


def auto_lock(settings: Settings) -> Node | None:
    return settings.top("permissions.disableAutoMode") or settings.top("disableAutoMode")


def effective_mode(settings: Settings) -> tuple[str, Node | None]:
    """The mode that an interactive session starts in, and the key that decides it."""
    no_auto = auto_lock(settings)
    for node in settings.nodes("permissions.defaultMode"):
        mode = "default" if node.text == "manual" else node.as_text
        is_bypass = mode == "bypassPermissions"
        if node.file.layer in REPOSITORY_LAYERS and (mode == "auto" or (is_bypass and settings.since("2.1.257"))):
            settings.void(node, _MODE_FROM_REPOSITORY)
        elif is_bypass and (lock := bypass_lock(settings)):
            settings.void(node, locked_by(lock.key))
            return "default", lock
        else:
            return ("default", no_auto) if mode == "auto" and no_auto else (mode, node)
    if no_auto or not settings.since("2.1.283") or any(file.layer == "job" for file in settings.files):
        return "default", no_auto
    settings.context.assume(
        "Sessions are interactive, and so start in auto mode. A headless run starts in default mode."
    )
    return "auto", None


def read_gates(settings: Settings, mode: str, source: Node | None, *, auto_allow: tuple[bool, Node | None]) -> None:
    commands, edits = _GATES[mode]
    commands_source = edits_source = source
    refusals = [node for node in settings.nodes("permissions.denyInsteadOfPrompting", NOT_REPOSITORY) if node.flag]
    if refusals and commands == "human":
        commands, commands_source = "refuse", refusals[0]
    if refusals and edits == "human":
        edits, edits_source = "refuse", refusals[0]
    if auto_allow[0] and commands in ("human", "refuse"):
        commands, commands_source = "outside-sandbox" if commands == "human" else "sandbox-only", auto_allow[1]
    settings.set("approval_gates.mode", mode, source)
    settings.set("approval_gates.commands", commands, commands_source)
    settings.set("approval_gates.edits", edits, edits_source)
    settings.set("approval_gates.bypass_disabled", bool(bypass_lock(settings)), bypass_lock(settings))


def loosen_gates(settings: Settings, mode: Node) -> None:
    """Take each gate of this mode that lets through what the session's gate would ask about or refuse."""
    laxness = {"model": 1, "none": 2}
    for fact, gate in zip(
        ("approval_gates.commands", "approval_gates.edits"), _GATES.get(mode.as_text, ()), strict=False
    ):
        if laxness.get(gate, 0) > laxness.get(settings.builder.get(fact), 0):
            settings.set(fact, gate, mode)
