"""OpenCode's permissions. The last matching rule wins, so the order of keys is kept through every merge."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from audits.agents.opencode.files import ACTIONS, AGENT_FILE, agent_name, load_order
from audits.agents.opencode.policy import opencode_rule
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.layers import ABSENT, Layers, merged, with_entries

_GATES = {"allow": "none", "ask": "human", "deny": "refuse"}
_EDITING = ("write", "edit", "patch")
_BUILT_IN_AGENTS = ("build", "plan")


def expanded(owner: Node) -> Node:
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
    table = merged([expanded(owner).get("permission"), with_entries(owner, older)])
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


def _agents(config: Layers, files: list[ConfigFile]) -> dict[str, Node]:
    """Each agent's definitions, merged. A folder's Markdown beats its JSON, and the older `mode` key beats both."""
    in_json, modes = ([*chain(*(block.entries.items() for block in config.each(key)))] for key in ("agent", "mode"))
    in_markdown = [(agent_name(file), file.root) for file in files if file.status == "read"]
    definitions = defaultdict(list)
    for name, node in (*modes, *sorted([*in_json, *in_markdown], key=lambda entry: load_order(entry[1].file))):
        definitions[name].append(_normalised(node))
    return {name: merged(nodes) for name, nodes in definitions.items()}


def _default_agent(config: Layers) -> Node | None:
    """The definition of the agent that a session starts with; None where the files do not settle it."""
    named = config.get("default_agent")
    files = [file for file in config.context.files if file.format == AGENT_FILE.name]
    name, agents = named.text or "build", _agents(config, files)
    agent = agents.get(name, ABSENT)
    # A flag can choose a hidden agent.
    is_hidden = agent.get("hidden").flag and not (named and named.file.layer == "job")
    is_off = agent.get("disable").flag or is_hidden or agent.get("mode").text == "subagent"
    if any(file.status != "read" and agent_name(file) == name for file in files):
        doubt = "has a file that could not be read"
    elif is_off:
        doubt = "is disabled, hidden or a subagent"
    elif not agent and name not in _BUILT_IN_AGENTS:
        doubt = "is defined in none of these files"
    else:
        if others := [key for key, node in agents.items() if key != name and any(_permissions(node))]:
            shown = f"The rules shown are those of the agent {quoted([name])}."
            agents[others[0]].note(f"{shown} These have their own: {quoted(others)}.")
        return agent
    (named or agent or config.roots[0]).note(f"The default agent {quoted([name])} {doubt}, so the rules are not known.")
    return None


def read(config: Layers) -> None:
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
        if action.text not in ACTIONS:
            action.note("This action comes from a variable or a file, or is not understood, so the rule is not known.")
            complete = complete and tool not in ("bash", "*")
            continue
        rule = opencode_rule(tool, pattern, ACTIONS[action.as_text])
        config.builder.add("policy.rules", rule, action.origin, replace=True)
        if action.file.layer == "managed":
            config.set("policy.managed", True, action)
    if not complete:
        # An unknown rule may allow what those before it stop.
        config.builder.forget("policy.rules")
    edits = "deny" if config.get("default_agent").text == "plan" else "allow"
    for fact, action, built_in in (("commands", gates["bash"], "allow"), ("edits", gates["edit"], edits)):
        config.set(f"approval_gates.{fact}", _GATES.get(action.text or built_in), action)
