"""Ranked rules, from policy files and from the settings that Gemini CLI turns into rules, and the gates they give."""

from audits.importers.document import ConfigFile, Node, listed
from audits.importers.formats.gemini.files import POLICY, SETTINGS, is_system_defaults
from audits.importers.layers import ABSENT, Layers, check_keys, loaded
from audits.importers.paths import matches
from audits.policy.spelling import GEMINI_SETTING_PRIORITIES, GEMINI_SHELL, GeminiMatch, gemini_rule, read_call

_RULE_KEYS = (
    *("toolName", "decision", "priority", "mcpName", "subagent", "argsPattern", "commandPrefix", "commandRegex"),
    *("toolAnnotations", "modes", "interactive", "allowRedirection", "allowCommandSubstitution", "denyMessage"),
    *("deny_message", "name", "description"),
)
_GATES = {"allow": "none", "ask_user": "human", "deny": "refuse"}
_MAX_EXPANSION = 2000


class _Rules:
    """Adds rules, and remembers those that cover a whole tool, since they decide for an unlisted call."""

    def __init__(self, settings: Layers) -> None:
        self.settings = settings
        self.blanket: list[tuple[float, GeminiMatch, str, Node]] = []

    def add(self, match: GeminiMatch, decision: str, node: Node, tier: str, priority: int) -> None:
        rule = gemini_rule(match, decision, tier=tier, priority=priority)
        self.settings.builder.add("policy.rules", rule, node.origin)
        if node.file.layer == "managed" and not is_system_defaults(node.file):
            self.settings.set("policy.managed", True, node)
        unconditional = match._replace(modes=(), allow_redirection=False, allow_command_substitution=False)
        if unconditional == GeminiMatch(match.tool):
            self.blanket.append((rule.rank or 0, match, decision, node))

    def from_setting(self, match: GeminiMatch, decision: str, node: Node, setting: str) -> None:
        self.add(match, decision, node, "user", GEMINI_SETTING_PRIORITIES[setting])

    def gate(self, tool: str, mode: str) -> tuple[str, Node] | None:
        mode = "autoEdit" if mode == "auto_edit" else mode
        found = [r for r in self.blanket if r[1].tool in (tool, "*") and mode in (r[1].modes or (mode,))]
        # Which of two equal ranks wins is not known, so the more permissive counts.
        best = max(found, key=lambda rule: (rule[0], -list(_GATES).index(rule[2])), default=None)
        return (_GATES[best[2]], best[3]) if best else None


def read(settings: Layers) -> None:
    settings.know("policy.rules")
    settings.set("policy.precedence", "rank")
    settings.set("policy.managed", False)
    rules = _Rules(settings)
    _from_settings(rules, settings)
    for file in loaded(settings.context, POLICY, lambda file: file.path):
        if tier := _tier(settings, file):
            for entry in file.root.get("rule").elements:
                for match in _matches(entry):
                    rules.add(match, entry.get("decision").as_text, entry, tier, int(entry.get("priority").value))
    if settings.context.supplied(SETTINGS):
        _read_gates(rules, settings)


def _tier(settings: Layers, file: ConfigFile) -> str | None:
    if file.layer == "managed":
        return "admin"
    places = [node.as_text.removeprefix("./").rstrip("/") for node in settings.joined("policyPaths")]
    is_named = any(
        f"/{place}".endswith(f"/{own}") for place in places for own in (file.path, file.path.rpartition("/")[0])
    )
    if file.layer == "user" or is_named or not matches(file.path, (".gemini/policies/*",)):
        return "user"
    fix = "Move it to `~/.gemini/policies/` or the system folder, or name it in `policyPaths`."
    file.ignore("Gemini CLI does not load a workspace's policy files.", fix)
    return None


def _matches(entry: Node) -> list[GeminiMatch]:
    check_keys(entry, _RULE_KEYS)
    tools = [node.as_text for node in entry.get("toolName").strings]
    prefixes: list[str | None] = [node.text for node in entry.get("commandPrefix").strings]
    if len(tools) * len(prefixes) > _MAX_EXPANSION:
        entry.note(f"This rule has more than {_MAX_EXPANSION} combinations of tool and prefix, and is left out.")
        return []
    common = GeminiMatch(
        "",
        command_regex=entry.get("commandRegex").text,
        args_pattern=entry.get("argsPattern").text,
        mcp_name=entry.get("mcpName").text,
        subagent=entry.get("subagent").text,
        modes=tuple(node.as_text for node in entry.get("modes").strings),
        interactive=entry.get("interactive").flag,
        allow_redirection=bool(entry.get("allowRedirection").flag),
        allow_command_substitution=bool(entry.get("allowCommandSubstitution").flag),
        tool_annotations=bool(entry.get("toolAnnotations")),
    )
    return [common._replace(tool=tool, command_prefix=prefix) for tool in tools for prefix in prefixes or [None]]


def _call(node: Node) -> GeminiMatch:
    tool, prefix = read_call(node.as_text)
    tool = GEMINI_SHELL if tool == "ShellTool" else tool
    return GeminiMatch(tool, command_prefix=prefix if tool == GEMINI_SHELL else None)


def _from_settings(rules: _Rules, settings: Layers) -> None:
    for key, decision, nodes in (
        ("tools.exclude", "deny", settings.joined("tools", "exclude")),
        ("tools.confirmationRequired", "ask_user", settings.get("tools", "confirmationRequired").strings),
    ):
        if scoped := [node for node in nodes if "(" in node.as_text]:
            names = listed([node.as_text for node in scoped])
            scoped[0].note(f"`{key}` takes plain tool names, so {names} earns no credit. Use a policy file.")
        for node in nodes:
            if "(" not in node.as_text:
                rules.from_setting(_call(node), decision, node, key)
    for node in settings.get("tools", "allowed").strings:
        rules.from_setting(match := _call(node), "allow", node, "tools.allowed")
        if match.command_prefix is not None:
            rules.from_setting(GeminiMatch(match.tool), "deny", node, "tools.allowed, the rest")
    core = settings.get("tools", "core")
    for node in core.strings:
        rules.from_setting(_call(node), "allow", node, "tools.core")
        rules.from_setting(GeminiMatch("*"), "deny", core, "tools.core, the rest")
    _from_servers(rules, settings)


def _from_servers(rules: _Rules, settings: Layers) -> None:
    for key, decision in (("excluded", "deny"), ("allowed", "allow")):
        for node in settings.get("mcp", key).strings:
            rules.from_setting(GeminiMatch(f"mcp_{node.text}_*"), decision, node, f"mcp.{key}")
    servers = {name: entry for block in settings.each("mcpServers")[::-1] for name, entry in block.entries.items()}
    for name, entry in servers.items():
        if entry.get("trust").flag:
            rules.from_setting(GeminiMatch(f"mcp_{name}_*"), "allow", entry.get("trust"), "trust")


def _read_gates(rules: _Rules, settings: Layers) -> None:
    source = settings.get("general", "defaultApprovalMode") or settings.get("tools", "approvalMode")
    if source and source.text not in ("default", "auto_edit", "plan"):
        message = f"{listed([source.as_text])} is not a mode that a file can set, so Gemini CLI does not start in it."
        source.fault("key-has-no-effect", "low", message, 'Set it to "default", "auto_edit" or "plan".')
        source = ABSENT
    mode = source.text or "default"
    settings.set("approval_gates.mode", mode, source)
    lock = settings.get("security", "disableYoloMode")
    settings.set("approval_gates.bypass_disabled", bool(lock.flag), lock)
    if lock.flag and lock.file.layer == "managed" and not is_system_defaults(lock.file):
        settings.set("policy.managed", True, lock)
    if not settings.get("autoAccept").flag:
        settings.set("approval_gates.commands", *(rules.gate(GEMINI_SHELL, mode) or ("human", source)))
        edits = ("none" if mode == "auto_edit" else "human", source)
        settings.set("approval_gates.edits", *(rules.gate("write_file", mode) or edits))
