"""Ranked rules, from policy files and from the settings that Gemini CLI turns into rules, and the gates they give."""

import posixpath

from audits.agents.gemini_cli.files import (
    POLICY,
    RULE_TYPES,
    SETTINGS,
    is_sandbox_grants,
    is_system_defaults,
    project_top,
)
from audits.agents.gemini_cli.spelling import GEMINI_SETTING_PRIORITIES, GEMINI_SHELL, GeminiMatch, gemini_rule
from audits.core.boundary import Rule
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.layers import ABSENT, Layers, check_keys, loaded
from audits.core.parsing.paths import layer_of, matches
from audits.core.policy.spelling import read_call

_RULE_KEYS = (*RULE_TYPES, "toolName", "decision", "priority", "commandPrefix", "modes", "name", "description")
_USER_FOLDER = "~/.gemini/policies"
_OUTSIDE_PLAN = ("default", "autoEdit", "yolo")
# Above the admin tier: no rule brings back a tool that is not loaded.
_NOT_LOADED = 6.0
_GATES = {"allow": "none", "ask_user": "human", "deny": "refuse"}
_MAX_EXPANSION = 2000


class _Rules:
    """Adds rules, and remembers those that cover a whole tool, since they decide for an unlisted call."""

    def __init__(self, settings: Layers) -> None:
        self.settings = settings
        self.blanket: list[tuple[float, GeminiMatch, str, Node]] = []
        # The highest rank of a rule that lets a command through.
        self.highest_for_shell = 0.0

    def add(self, match: GeminiMatch, decision: str, node: Node, tier: str, priority: int) -> None:
        rule = gemini_rule(match, decision, tier=tier, priority=priority)
        self.settings.builder.add("policy.rules", rule, node.origin)
        if node.file.layer == "managed" and not is_system_defaults(node.file):
            self.settings.set("policy.managed", True, node)
        if match.tool in (GEMINI_SHELL, "*") and decision != "deny":
            self.highest_for_shell = max(self.highest_for_shell, rule.rank or 0)
        plain = match._replace(modes=(), allow_redirection=False, allow_command_substitution=False)
        if plain in (GeminiMatch(match.tool), GeminiMatch(match.tool, interactive=True)):
            self.blanket.append((rule.rank or 0, match, decision, node))

    def from_setting(self, match: GeminiMatch, decision: str, node: Node, setting: str) -> None:
        self.add(match, decision, node, "user", GEMINI_SETTING_PRIORITIES[setting])

    def remove_shell(self, node: Node, mode: str) -> None:
        """The shell tool is not loaded. That takes a rule of its own where the setting's rule would lose."""
        found = self.deciding(GEMINI_SHELL, mode)
        if not found or found[2] != "deny" or self.highest_for_shell >= found[0]:
            rule = Rule(decision="deny", pattern=GEMINI_SHELL, rank=_NOT_LOADED)
            self.settings.builder.add("policy.rules", rule, node.origin)
            self.blanket.append((_NOT_LOADED, GeminiMatch(GEMINI_SHELL), "deny", node))

    def deciding(self, tool: str, mode: str) -> tuple[float, GeminiMatch, str, Node] | None:
        mode = "autoEdit" if mode == "auto_edit" else mode
        found = [r for r in self.blanket if r[1].tool in (tool, "*") and mode in (r[1].modes or (mode,))]
        return max(found, key=lambda rule: rule[0], default=None)

    def gate(self, tool: str, mode: str) -> tuple[str, Node] | None:
        best = self.deciding(tool, mode)
        return (_GATES[best[2]], best[3]) if best else None


def read(settings: Layers) -> None:
    """Adds the rules in the order in which Gemini CLI loads them, which settles a tie in rank."""
    settings.know("policy.rules")
    settings.set("policy.precedence", "rank")
    settings.set("policy.managed", False)
    rules, (mode, source) = _Rules(settings), _mode(settings)
    for file, tier in _policy_files(settings).items():
        for entry in file.root.get("rule").elements:
            decision = entry.get("decision").as_text
            if tier != "extension" or (decision != "allow" and "yolo" not in (entry.get("modes").plain() or ())):
                for match in _matches(entry):
                    rules.add(match, decision, entry, tier, int(entry.get("priority").value))
    _from_settings(rules, settings, mode)
    if settings.context.supplied(SETTINGS):
        _read_gates(rules, settings, mode, source)


def _place(path: str, top: str = "") -> str:
    """A path with any home folder written as `~`, and a relative one as seen from the top of the upload."""
    path = path.replace("\\", "/")
    if layer_of(path) == "user" and (start := path.find("/.")) >= 0:
        return posixpath.normpath("~" + path[start:])
    return posixpath.normpath(path if path.startswith(("/", "~", "$", "%")) else top + path)


def _named(settings: Layers, key: str, files: list[ConfigFile]) -> list[ConfigFile]:
    """The files that a list of paths loads. The layers' lists add up, the weakest first."""
    top = next((project_top(root.file) for root in settings.roots if root.file.layer == "project"), "")
    named = []
    for node in (node for paths in settings.each(key)[::-1] for node in paths.strings):
        place = _place(node.as_text, top)
        found = [file for file in files if _is_at(file, place)]
        if not found:
            node.note(f"No policy file was read from {quoted([node.as_text])}, so any rules there do not count.")
        for file in found:
            if not file.source.layer and layer_of(file.path) == "project" and place != _USER_FOLDER:
                # The setting shows this to be the project's own file, which settles its layer.
                file.layer, file.assumptions = "project", []
        named += found
    return named


def _is_at(file: ConfigFile, place: str) -> bool:
    path = _place(file.path)
    if file.layer == "user" and layer_of(file.path) == "project" and place == _USER_FOLDER:
        return True
    own = (path, posixpath.dirname(path) or ".")
    # Where the repository is checked out is not known, so an absolute path is matched by its end.
    return place in own or (place.startswith("/") and place.endswith(tuple(f"/{one}" for one in own)))


def _policy_files(settings: Layers) -> dict[ConfigFile, str]:
    """The tier of each file that is loaded."""
    files = sorted(loaded(settings.context, POLICY, lambda file: file.path), key=lambda file: file.path)
    files = [file for file in files if file.root.get("rule") or not is_sandbox_grants(file)]
    admin, chosen = _named(settings, "adminPolicyPaths", files), _named(settings, "policyPaths", files)
    tiers = {file: "admin" for file in files if _is_system(file)}
    # Even a system file that Gemini CLI drops shuts these out.
    system = next((file for file in settings.context.files if file.format == POLICY.name and _is_system(file)), None)
    if system and (paths := settings.joined("adminPolicyPaths")):
        message = f"Gemini CLI ignores `adminPolicyPaths`, because the system policy {system.path} exists."
        paths[0].fault(
            "key-has-no-effect",
            "medium",
            message,
            "Move these rules to the system folder or `policyPaths`.",
            about=paths,
        )
    for file in (*(() if system else admin), *chosen):
        tiers.setdefault(file, "admin" if file in admin and not system else "user")
    replacing = settings.joined("policyPaths")
    if replacing and _USER_FOLDER not in (_place(node.as_text) for node in replacing):
        replacing[0].note(f"`policyPaths` takes the place of `{_USER_FOLDER}`, so the user's own policies do not load.")
    for file in files:
        if file in tiers:
            continue
        if matches(file.path, (".gemini/extensions/*/policies/*",)) and file.layer == "user":
            tiers[file] = "extension"
        elif file.layer != "user":
            fix = f'Move it to the system folder, or name both its folder and "{_USER_FOLDER}" in `policyPaths`.'
            file.ignore("Gemini CLI does not load a workspace's policy files.", fix)
        elif replacing:
            reason = f"Gemini CLI loads no user policy that `policyPaths` in {replacing[0].file.path} leaves out."
            file.ignore(reason, f'Add "{posixpath.dirname(_place(file.path)) or _USER_FOLDER}" to `policyPaths`.')
        else:
            tiers[file] = "user"
    return tiers


def _is_system(file: ConfigFile) -> bool:
    """A managed file that lies elsewhere on the system, such as in `/etc/corp`, loads only where a setting names it."""
    in_folder = matches(file.path, ("gemini-cli/policies/*", "GeminiCli/policies/*"))
    return file.layer == "managed" and (in_folder or layer_of(file.path) != "managed")


def _matches(entry: Node) -> list[GeminiMatch]:
    check_keys(entry, _RULE_KEYS)
    tools = [node.as_text for node in entry.get("toolName").strings]
    prefix = entry.get("commandPrefix")
    # An empty list makes no rule at all, while an empty string is no condition.
    is_list = isinstance(prefix.value, list)
    prefixes = [node.text for node in prefix.strings] if is_list else [prefix.text or None]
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
        allow_redirection=bool((entry.get("allowRedirection") or entry.get("allow_redirection")).flag),
        allow_command_substitution=bool(
            (entry.get("allowCommandSubstitution") or entry.get("allow_command_substitution")).flag
        ),
        tool_annotations=bool(entry.get("toolAnnotations")),
    )
    return [common._replace(tool=tool, command_prefix=prefix) for tool in tools for prefix in prefixes]


def _call(node: Node) -> GeminiMatch:
    tool, prefix = read_call(node.as_text)
    tool = GEMINI_SHELL if tool == "ShellTool" else tool
    return GeminiMatch(tool, command_prefix=prefix if tool == GEMINI_SHELL else None)


def _from_settings(rules: _Rules, settings: Layers, mode: str) -> None:
    excluded = settings.joined("tools", "exclude")
    for key, decision, nodes in (
        ("tools.exclude", "deny", excluded),
        ("tools.confirmationRequired", "ask_user", settings.get("tools", "confirmationRequired").strings),
    ):
        if scoped := [node for node in nodes if "(" in node.as_text]:
            scoped[0].fault(
                "rule-never-matches",
                "high" if decision == "deny" else "medium",
                f"`{key}` takes plain tool names, so {quoted([node.as_text for node in scoped])} cannot match.",
                f'Write a policy rule with `commandPrefix` and `decision = "{decision}"` for each.',
                in_denylist=decision == "deny",
                about=scoped,
            )
        for node in nodes:
            if "(" not in node.as_text:
                rules.from_setting(_call(node), decision, node, key)
    for node in settings.get("tools", "allowed").strings:
        match = _call(node)
        if match.command_prefix != "":
            rules.from_setting(match, "allow", node, "tools.allowed")
        if match.command_prefix is not None:
            rules.from_setting(GeminiMatch(match.tool), "deny", node, "tools.allowed, the rest")
    # These do not apply in plan mode. That is written into the rules only where a session starts in it.
    modes = _OUTSIDE_PLAN if mode == "plan" else ()
    _from_core(rules, settings.get("tools", "core"), mode, modes)
    for node in excluded:
        if _call(node) == GeminiMatch(GEMINI_SHELL):
            rules.remove_shell(node, mode)
    _from_servers(rules, settings, modes)


def _from_core(rules: _Rules, core: Node, mode: str, modes: tuple[str, ...]) -> None:
    for node in core.strings:
        if (match := _call(node)).command_prefix != "":
            rules.from_setting(match._replace(modes=modes), "allow", node, "tools.core")
    if isinstance(core.value, list):
        rules.from_setting(GeminiMatch("*", modes=modes), "deny", core, "tools.core, the rest")
        if GEMINI_SHELL not in (_call(node).tool for node in core.strings):
            rules.remove_shell(core, mode)


def _from_servers(rules: _Rules, settings: Layers, modes: tuple[str, ...]) -> None:
    for node in settings.get("mcp", "excluded").strings:
        rules.from_setting(GeminiMatch(f"mcp_{node.text}_*"), "deny", node, "mcp.excluded")
    for node in settings.get("mcp", "allowed").strings:
        rules.from_setting(GeminiMatch(f"mcp_{node.text}_*", modes=modes), "allow", node, "mcp.allowed")
    servers = {name: entry for block in settings.each("mcpServers")[::-1] for name, entry in block.entries.items()}
    for name, entry in servers.items():
        if entry.get("trust").flag:
            rules.from_setting(GeminiMatch(f"mcp_{name}_*", modes=modes), "allow", entry.get("trust"), "trust")


def _mode(settings: Layers) -> tuple[str, Node]:
    source = settings.get("general", "defaultApprovalMode") or settings.get("tools", "approvalMode")
    if source.text == "yolo" and source.file.layer == "job":
        lock = settings.get("security", "disableYoloMode")
        return ("default", lock) if lock.flag else ("yolo", source)
    if source and source.text not in ("default", "auto_edit", "plan"):
        message = f"{quoted([source.as_text])} is not a mode that a file can set, so Gemini CLI does not start in it."
        source.fault("key-has-no-effect", "low", message, 'Set it to "default", "auto_edit" or "plan".')
        return "default", ABSENT
    if source.text == "plan" and (switch := settings.get("general", "plan", "enabled")).flag is False:
        return "default", switch
    return source.text or "default", source


def _read_gates(rules: _Rules, settings: Layers, mode: str, source: Node) -> None:
    settings.set("approval_gates.mode", mode, source)
    lock = settings.get("security", "disableYoloMode")
    settings.set("approval_gates.bypass_disabled", bool(lock.flag), lock)
    if lock.flag and lock.file.layer == "managed" and not is_system_defaults(lock.file):
        settings.set("policy.managed", True, lock)
    if not settings.get("autoAccept").flag:
        built_in = {"plan": "refuse", "yolo": "none"}.get(mode, "human")
        settings.set("approval_gates.commands", *(rules.gate(GEMINI_SHELL, mode) or (built_in, source)))
        edits = ("none" if mode == "auto_edit" else built_in, source)
        settings.set("approval_gates.edits", *(rules.gate("write_file", mode) or edits))
