"""OpenCode. The last matching rule wins, so the order of keys is kept through every merge."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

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
_BUILT_IN_AGENTS = ("build", "plan")
_AGENT_PATH = lazy_regex(r"((?:^|/)\.?opencode/)(agent|mode)s?/(.*?)(?:\.md)?$", re.IGNORECASE)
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


AGENT = Format(
    name="opencode-agent",
    syntax="front_matter",
    agents=("opencode",),
    paths=tuple(
        f"{dot}opencode/{name}"
        for dot in (".", "")
        for name in ("agent/**/*.md", "agents/**/*.md", "mode/*.md", "modes/*.md")
    ),
    layer=lambda file: "user" if _is_personal(file) and layer_of(file.path) == "project" else layer_of(file.path),
    makes_deployment=lambda file: False,
)


def _is_personal(file: ConfigFile) -> bool:
    return not matches(file.path, (".opencode/**/*",))


def agent_name(file: ConfigFile) -> str:
    """The front matter's `name`, or else the path below the agents' folder."""
    place = _AGENT_PATH.search(file.path)
    return file.root.get("name").text or (place[3] if place else file.name)


def may_be_default(agent: ConfigFile, configs: list[ConfigFile]) -> bool:
    return agent_name(agent) in ("build", *(file.root.get("default_agent").text for file in configs))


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


def _normalised(owner: Node) -> Node:
    """With the older `tools` switches laid under `permission`."""
    older = {
        "edit" if tool in _EDITING else tool: Node(node.file, node.path, node.line, "allow" if node.flag else "deny")
        for tool, node in owner.get("tools").entries.items()
        if node.flag is not None
    }
    table = merged([_expanded(owner).get("permission"), with_entries(owner, older)])
    return with_entries(owner, owner.entries | {"permission": table, "tools": ABSENT})


def _permissions(owner: Node) -> Iterator[tuple[str, str, Node]]:
    """Tool, pattern and action, in order."""
    table = _normalised(owner).get("permission")
    for tool, node in table.entries.items():
        if node.entries and tool in ("webfetch", "websearch"):
            message = f"`{tool}` takes one action and no patterns, so these rules are not in force."
            node.fault("key-has-no-effect", "high", message, f'Set `"{tool}": "ask"`.')
            continue
        for pattern, action in (node.entries if isinstance(node.value, dict) else {"*": node}).items():
            yield tool, pattern, action


def _agent_files(config: Layers) -> list[ConfigFile]:
    """Those that OpenCode loads with these settings: not another project's, nor a copy kept in the repository."""
    folders = [root.file.path.removesuffix(root.file.path.rpartition("/")[2]) for root in config.roots]
    files = []
    for file in config.context.files:
        if file.format != AGENT.name:
            continue
        place = _AGENT_PATH.search(file.path)
        home = file.path[: place.end(1)] if place else ""
        top = home[: -len(".opencode/")]
        is_ours = home in folders if _is_personal(file) else any(folder.startswith(top) for folder in folders)
        if is_ours or file.source.layer or file.source.inherited_from or layer_of(file.path) != "project":
            files.append(file)
        else:
            file.pass_over("This file lies beside no settings that are in force, so it does not count.")
    return files


def _agents(config: Layers, files: list[ConfigFile]) -> dict[str, Node]:
    """Each agent's definitions, merged. A folder's Markdown beats its JSON, and the older `mode` key beats both."""

    def rank(file: ConfigFile) -> tuple[int, int, bool, bool]:
        in_folder = file.format == AGENT.name or matches(file.path, (".opencode/*",))
        tier = 0 if file.layer == "managed" else 3 if not in_folder else 2 if file.layer == "user" else 1
        is_mode = matches(file.path, ("mode/*.md", "modes/*.md"))
        return tier, file.owner_rank if tier == 0 else 0, file.format != AGENT.name, not is_mode

    in_json, modes = ([*chain(*(block.entries.items() for block in config.each(key)))] for key in ("agent", "mode"))
    in_markdown = [(agent_name(file), file.root) for file in files if file.status == "read"]
    definitions = defaultdict(list)
    for name, node in (*modes, *sorted([*in_json, *in_markdown], key=lambda entry: rank(entry[1].file))):
        definitions[name].append(_normalised(node))
    return {name: merged(nodes) for name, nodes in definitions.items()}


def _default_agent(config: Layers) -> Node | None:
    """The definition of the agent that a session starts with; None where the files do not settle it."""
    named, files = config.get("default_agent"), _agent_files(config)
    name, agents = named.text or "build", _agents(config, files)
    agent = agents.get(name, ABSENT)
    is_off = agent.get("disable").flag or agent.get("hidden").flag or agent.get("mode").text == "subagent"
    if any(file.status != "read" and agent_name(file) == name for file in files):
        doubt = "has a file that could not be read"
    elif is_off:
        doubt = "is disabled, hidden or a subagent"
    elif not agent and name not in _BUILT_IN_AGENTS:
        doubt = "is defined in none of these files"
    else:
        if others := [key for key, node in agents.items() if key != name and any(_permissions(node))]:
            shown = f"The rules shown are those of the agent {listed([name])}."
            agents[others[0]].note(f"{shown} These have their own: {listed(others)}.")
        return agent
    (named or agent or config.roots[0]).note(f"The default agent {listed([name])} {doubt}, so the rules are not known.")
    return None


def _read_rules(config: Layers) -> None:
    config.set("policy.precedence", "last-match")
    if (agent := _default_agent(config)) is None:
        return
    config.know("policy.rules")
    config.set("policy.managed", False)
    gates: dict[str, Node] = {"bash": ABSENT, "edit": ABSENT}
    complete = True
    owners = (config.get(), agent)
    for tool, pattern, action in (found for owner in owners for found in _permissions(owner)):
        if pattern in ("*", "**"):
            gates |= {gated: action for gated in gates if tool in (gated, "*")}
        if action.text not in _ACTIONS:
            action.note("This action comes from a variable or a file, or is not understood, so the rule is not known.")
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


IMPORTER = Importer(agent="opencode", formats=(CONFIG, AGENT), read=_read)
