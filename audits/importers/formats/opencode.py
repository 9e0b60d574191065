"""OpenCode. The last matching rule wins, so the order of keys is kept through every merge."""

from collections.abc import Iterator

from audits.boundary import Extension, Mount
from audits.boundary.items import Decision
from audits.importers import credentials
from audits.importers.document import ConfigFile, Node, listed
from audits.importers.layers import ABSENT, Layers, check_keys, layer_or, loaded, merged, with_entries
from audits.importers.paths import layer_of, matches
from audits.importers.spec import Context, Format, Importer
from audits.importers.tool_servers import add_server
from audits.policy.spelling import opencode_rule
from audits.regexes import lazy_regex

NEWEST = "1.19.6"
_ACTIONS: dict[str, Decision] = {"allow": "allow", "ask": "ask", "deny": "deny"}
_GATES = {"allow": "none", "ask": "human", "deny": "refuse"}
_EDITING = ("write", "edit", "patch", "multiedit")
_KEYS = (
    "permission tools agent mode default_agent mcp plugin skills share autoshare autoupdate provider server snapshot "  # noqa: SIM905
    "experimental instructions model small_model command formatter lsp watcher theme keybinds tui username layout "
    "disabled_providers enabled_providers compaction enterprise logLevel shell permissions".split()
)
_MISPLACED = {
    **dict.fromkeys(("mcpServers", "servers"), 'Write each under `mcp`, as {"type": "local", "command": […]}.'),
    **dict.fromkeys(("bash", "edit", "webfetch"), "Move it under `permission`."),
    "sandbox": "OpenCode has no sandbox. Remove the key, and start it in a container or under `srt`.",
    "hooks": "OpenCode has no hooks key. Write a plugin.",
}
_PINNED = lazy_regex(r".@\d+\.\d+\.\d+(?:-[\w.]+)?$|#[0-9a-f]{40}$")


def _check(file: ConfigFile) -> None:
    root = file.root
    check_keys(root, _KEYS, _MISPLACED)
    if newer := root.get("permissions"):
        file.ignore(
            "OpenCode 1.19 rejects a file that has `permissions`.", "Write the rules under `permission`.", newer.line
        )
    for owner in (root, *root.get("agent").entries.values()):
        for node in owner.get("permission").walk() if owner.get("permission") else ():
            is_table = isinstance(node.value, dict) and len(node.path) - len(owner.path) < 3
            if not is_table and node.text not in _ACTIONS and not node.as_text.startswith(("{env:", "{file:")):
                reason = f"OpenCode rejects a file with this value of {listed([node.name])}."
                file.ignore(reason, 'Set it to "allow", "ask" or "deny".', node.line)
                return


def _recognise(file: ConfigFile) -> int:
    root = file.root
    actions = [root.get("permission"), *(root.get("permission", tool) for tool in ("bash", "edit", "webfetch", "*"))]
    signs = sum(node.text in _ACTIONS for action in actions for node in (action, action.get("*")))
    signs += any(node.text in _ACTIONS for node in root.get("permission", "bash").entries.values())
    signs += any(entry.get("type").text in ("local", "remote") for entry in root.get("mcp").entries.values())
    return signs + 5 * root.get("$schema").as_text.endswith("opencode.ai/config.json")


CONFIG = Format(
    name="opencode-config",
    syntax="json",
    agents=("opencode",),
    paths=("opencode.json", "opencode.jsonc"),
    usual_paths={
        "opencode.json": "OpenCode project settings",
        ".opencode/opencode.json": "OpenCode project settings, in its folder",
        "~/.config/opencode/opencode.json": "OpenCode user settings",
        "/etc/opencode/opencode.json": "OpenCode managed settings",
    },
    recognise=_recognise,
    layer=lambda file: layer_or(file, "user") if matches(file.path, ("opencode/*",)) else layer_of(file.path),
    check=_check,
)


DEFAULT_AGENT = Format(
    name="opencode-agent",
    syntax="front_matter",
    agents=("opencode",),
    paths=(".opencode/agent*/build.md",),
    makes_deployment=lambda file: False,
)


def _slot(file: ConfigFile) -> tuple[bool, bool]:
    """Within a layer, the folder's file is read after the top one, and `.jsonc` after `.json`."""
    return not matches(file.path, (".opencode/*",)), not file.name.endswith(".jsonc")


def _read(context: Context) -> None:
    files = loaded(context, CONFIG, _slot)
    # OpenCode does not fall back on its defaults for a file that it rejects.
    if not files:
        return
    order = list(dict.fromkeys((file.layer, file.owner_rank) for file in context.files))
    files.sort(key=lambda file: (order.index((file.layer, file.owner_rank)), _slot(file)))
    config = Layers(context, [_expanded(file.root) for file in files], context.release(NEWEST).default)
    context.assume("No variable or remote configuration changes the settings.")
    config.no_sandbox()
    config.builder.add("mounts", Mount(path=".", access="write", granted_by="agent"), config.default)
    _read_rules(config)
    _read_extensions(config)
    _read_records(config)


def _expanded(owner: Node) -> Node:
    """A lone action as `permission` stands for {"*": action}."""
    action = owner.get("permission")
    if action.text is None:
        return owner
    return with_entries(owner, owner.entries | {"permission": with_entries(action, {"*": action})})


def _permissions(owner: Node) -> Iterator[tuple[str, str, Node]]:
    """Tool, pattern and action, in order. The older `tools` switches lie under `permission`."""
    older = {
        "edit" if tool in _EDITING else tool: Node(node.file, node.path, node.line, "allow" if node.flag else "deny")
        for tool, node in owner.get("tools").entries.items()
        if node.flag is not None
    }
    table = merged([_expanded(owner).get("permission"), with_entries(owner, older)])
    for tool, node in table.entries.items():
        if node.entries and tool in ("webfetch", "websearch"):
            message = f"`{tool}` takes one action and no patterns, so these rules are not in force."
            node.fault("key-has-no-effect", "high", message, f'Set `"{tool}": "ask"`.')
            continue
        for pattern, action in (node.entries if isinstance(node.value, dict) else {"*": node}).items():
            yield tool, pattern, action


def _read_rules(config: Layers) -> None:
    config.know("policy.rules")
    config.set("policy.precedence", "last-match")
    config.set("policy.managed", False)
    name = config.get("default_agent").text or "build"
    agents = merged([config.get("agent"), config.get("mode")])
    if others := [node for key, node in agents.entries.items() if key != name and any(_permissions(node))]:
        names = listed([node.key for node in others])
        others[0].note(f"The rules shown are those of the agent {listed([name])}. These have their own: {names}.")
    gates: dict[str, Node] = {"bash": ABSENT, "edit": ABSENT}
    complete = True
    in_markdown = [file.root for file in config.context.in_force(DEFAULT_AGENT) if name == "build"]
    owners = (config.get(), agents.get(name), *in_markdown)
    for tool, pattern, action in (found for owner in owners for found in _permissions(owner)):
        if pattern in ("*", "**"):
            gates |= {gated: action for gated in gates if tool in (gated, "*")}
        if action.text not in _ACTIONS:
            action.note("This action comes from a variable or a file, so the rule is not known.")
            complete = complete and tool not in ("bash", "*")
            continue
        rule = opencode_rule(tool, pattern, _ACTIONS[action.as_text])
        config.builder.add("policy.rules", rule, action.origin, replace=True)
        if action.file.layer == "managed":
            config.set("policy.managed", True, action)
    if not complete:
        # An unknown rule may allow what those before it stop.
        config.builder.forget("policy.rules")
    for fact, action in zip(("commands", "edits"), gates.values(), strict=True):
        config.set(f"approval_gates.{fact}", _GATES.get(action.text or "allow"), action)


def _read_extensions(config: Layers) -> None:
    config.know("tool_servers", "extensions.installed")
    config.set("extensions.admission", "any")
    config.set("extensions.tool_server_admission", "any")
    servers = config.get("mcp", "servers")
    for entry in (servers if servers and not servers.get("type").text else config.get("mcp")).entries.values():
        is_off = entry.get("enabled").flag is False or entry.get("disabled").flag
        if not is_off and set(entry.entries) != {"enabled"}:
            add_server(config.builder, entry)
    for element in (element for block in config.each("plugin") for element in block.elements):
        if source := next(iter(element.elements), element).text:
            pinned = None if source.startswith((".", "/", "~", "file:")) else bool(_PINNED.search(source))
            config.builder.add(
                "extensions.installed", Extension(kind="plugin", name=source, pinned=pinned), element.origin
            )
    for key, pinned in (("paths", None), ("urls", False)):
        for node in config.get("skills", key).strings:
            skills = Extension(kind="skill", name=node.as_text, pinned=pinned)
            config.builder.add("extensions.installed", skills, node.origin)


def _read_records(config: Layers) -> None:
    if (model := config.get("model")).text:
        config.set("agent.model", model.text, model)
    for name, provider in config.get("provider").entries.items():
        key = provider.get("options", "apiKey")
        credentials.add_referenced(config.builder, key, label=f"{name} API key", any_name=True)
    if (telemetry := config.get("experimental", "openTelemetry")).flag:
        telemetry.note("Where these traces go is set outside the file, so the export is unknown.")
    else:
        config.set("runtime_logs.exported", False, telemetry)
    if (updates := config.get("autoupdate")).flag:
        config.set("state_validation.agent_version_range", "", updates)
    if (share := config.get("share") or config.get("autoshare")).text == "auto" or share.flag:
        share.note("Every session is published at a public link.")


IMPORTER = Importer(agent="opencode", formats=(CONFIG, DEFAULT_AGENT), read=_read)
