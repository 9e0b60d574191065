"""OpenCode's files: how each is recognised, what is kept of it, and the order in which they load."""

import re

from audits.core.boundary import Layer
from audits.core.boundary.items import Decision
from audits.core.formats.skills import only_front_matter
from audits.core.parsing.document import ConfigFile, quoted
from audits.core.parsing.layers import check_keys, layer_or
from audits.core.parsing.paths import layer_of, matches
from audits.core.parsing.spec import Format

ACTIONS: dict[str, Decision] = {"allow": "allow", "ask": "ask", "deny": "deny"}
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
_AGENT_PATH = re.compile(r"((?:^|/)\.?opencode/)(agent|mode)s?/(.*?)(?:\.md)?$", re.IGNORECASE)
_INJECTION = re.compile(r"!`\s*+([^`]*+)`")


def _check(file: ConfigFile) -> None:
    root = file.root
    check_keys(root, _KEYS, _MISPLACED)
    agents = [agent for key in ("agent", "agents", "mode") for agent in root.get(key).entries.values()]
    if newer := next(filter(None, (owner.get("permissions") for owner in (root, *agents))), None):
        file.ignore(
            "OpenCode 1.19 rejects a file that has `permissions`.", "Write the rules under `permission`.", newer.line
        )
    for owner in (root, *root.get("agent").entries.values()):
        for node in owner.get("permission").walk() if owner.get("permission") else ():
            is_table = isinstance(node.value, dict) and len(node.path) - len(owner.path) < 3
            if not is_table and node.text not in ACTIONS and not node.as_text.startswith(("{env:", "{file:")):
                reason = f"OpenCode rejects a file with this value of {quoted([node.name])}."
                file.ignore(reason, 'Set it to "allow", "ask" or "deny".', node.line)
                return


def _recognise(file: ConfigFile) -> int:
    root = file.root
    actions = [root.get("permission"), *(root.get("permission", tool) for tool in ("bash", "edit", "webfetch", "*"))]
    signs = sum(node.text in ACTIONS for action in actions for node in (action, action.get("*")))
    signs += any(node.text in ACTIONS for node in root.get("permission", "bash").entries.values())
    signs += any(entry.get("type").text in ("local", "remote") for entry in root.get("mcp").entries.values())
    return signs + 5 * root.get("$schema").as_text.endswith("opencode.ai/config.json")


CONFIG = Format(
    name="opencode-config",
    syntax="json",
    paths=("opencode.json", "opencode.jsonc", ".config/opencode/config.json"),
    usual_paths={
        "opencode.json": "OpenCode project settings",
        ".opencode/opencode.json": "OpenCode project settings, in its folder",
        "~/.config/opencode/opencode.json": "OpenCode user settings",
        "~/.opencode/opencode.json": "OpenCode user settings that override a project's",
        "/etc/opencode/opencode.json": "OpenCode managed settings",
    },
    recognise=_recognise,
    layer=lambda file: (
        layer_or(file, "user", ".opencode") if matches(file.path, ("opencode/*",)) else layer_of(file.path)
    ),
    check=_check,
    in_subfolders=("*",),
)


def _in_folders(*names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for folder in (".opencode", ".config/opencode") for name in names)


def _layer_in_folder(file: ConfigFile) -> Layer:
    return "user" if not in_dot_folder(file) and layer_of(file.path) == "project" else layer_of(file.path)


def injected_programs(template: str) -> list[str]:
    """The programs that a command's template runs through !`…`. OpenCode applies no permission to them."""
    first_words = (re.match(r"[\w./-]+(?=\s|$)", script) for script in _INJECTION.findall(template))
    return list(dict.fromkeys(word[0] if word else "sh" for word in first_words))


def _programs_only(text: str) -> str:
    programs = " ".join(f"!`{program}`" for program in injected_programs(text))
    return f"---\nruns: '{programs}'\n---\n" if programs else ""


def _may_be_default(agent: ConfigFile, configs: list[ConfigFile]) -> bool:
    named = [file.root.get("default_agent").text for file in configs if file.format == CONFIG.name]
    return agent_name(agent) in ("build", *named)


AGENT_FILE = Format(
    name="opencode-agent",
    syntax="front_matter",
    paths=tuple(
        f"{dot}opencode/{name}"
        for dot in (".", "")
        for name in ("agent/**/*.md", "agents/**/*.md", "mode/*.md", "modes/*.md")
    ),
    layer=_layer_in_folder,
    makes_deployment=lambda file: False,
    keep=only_front_matter,
    in_subfolders=("*",),
    always_counts=_may_be_default,
)
CODE = Format(
    name="opencode-code",
    syntax="text",
    paths=_in_folders(*(f"{kind}/*.{end}" for kind in ("plugin", "plugins", "tool", "tools") for end in ("js", "ts"))),
    layer=_layer_in_folder,
    keep=lambda text: "",
    in_subfolders=("*",),
)
COMMAND = Format(
    name="opencode-command",
    syntax="front_matter",
    paths=_in_folders("command/**/*.md", "commands/**/*.md"),
    layer=_layer_in_folder,
    makes_deployment=lambda file: bool(injected_programs(file.source.text)),
    keep=_programs_only,
    in_subfolders=("*",),
)


def in_dot_folder(file: ConfigFile) -> bool:
    return matches(file.path, (".opencode/**/*",))


def agent_name(file: ConfigFile) -> str:
    """The front matter's `name`, or else the path below the agents' folder."""
    place = _AGENT_PATH.search(file.path)
    return file.root.get("name").text or (place[3] if place else file.name)


def load_order(file: ConfigFile) -> tuple[int, ...]:
    """A sort key for settings and agents, strongest first."""
    is_markdown = file.format == AGENT_FILE.name
    if file.layer in ("managed", "job"):
        tier = -1 if file.layer == "managed" else 0
    elif in_dot_folder(file):
        tier = 1 if file.layer == "user" else 2
    else:
        # The user's agents load after the project's `opencode.json`, and the user's settings before it.
        tier = 3 if is_markdown else 5 if file.layer == "user" else 4
    # Of the `opencode.json` files the nearest wins, but of the `.opencode` folders the one nearest the top.
    depth = file.path.rpartition(".opencode/")[0].count("/") if tier == 2 else -file.path.count("/") if tier == 4 else 0
    is_mode = matches(file.path, ("mode/*.md", "modes/*.md"))
    is_older = file.name == "config.json"
    return tier, file.owner_rank, depth, not is_markdown, not is_mode, not file.name.endswith(".jsonc"), is_older
