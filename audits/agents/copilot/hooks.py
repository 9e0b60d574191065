"""Copilot's hooks, in files of their own and in custom agents. VS Code takes its own spelling and Copilot CLI's."""

from collections.abc import Iterator

from audits.core.formats.skills import only_front_matter
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.hooks import Hook, add_hooks
from audits.core.parsing.layers import Layers
from audits.core.parsing.paths import layer_of
from audits.core.parsing.spec import Format

_CLI_EVENTS = (
    *("preToolUse", "permissionRequest", "postToolUse", "postToolUseFailure", "sessionStart", "sessionEnd"),
    *("subagentStart", "subagentStop", "preCompact", "errorOccurred", "notification"),
)
_EVENTS = {
    *_CLI_EVENTS,
    *(event[0].upper() + event[1:] for event in _CLI_EVENTS),
    *("userPromptSubmitted", "userPromptTransformed", "UserPromptSubmit", "agentStop", "Stop"),
}
_MEANT = {event.lower(): event for event in sorted(_EVENTS)} | dict.fromkeys(
    ("beforetool", "beforeshellexecution"), "preToolUse"
)
_COMMAND_KEYS = ("command", "bash", "linux", "osx", "powershell", "windows", "exec")


def _starts_programs(file: ConfigFile) -> bool:
    return any(file.root.get(key).entries for key in ("hooks", "mcp-servers"))


def _check_hooks(file: ConfigFile) -> None:
    for event, node in file.root.entries.items():
        if event in _EVENTS and node.elements:
            node.fault("key-misplaced", "medium", f"`{event}` is not read here.", "Move it under `hooks`.")


HOOKS = Format(
    name="copilot-hooks",
    syntax="json",
    paths=(
        *(".github/hooks/*.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json"),
        *(".copilot/hooks/*.json", ".copilot/settings.json", "github-copilot/policy.d/*.json"),
    ),
    usual_paths={".github/hooks/hooks.json": "Copilot hooks"},
    layer=lambda file: "local" if file.name == "settings.local.json" else layer_of(file.path),
    check=_check_hooks,
    makes_deployment=lambda file: file.status == "unreadable" or _starts_programs(file) or bool(file.faults),
)
AGENT = Format(
    name="copilot-agent",
    syntax="front_matter",
    paths=(".github/agents/*.md", ".copilot/agents/*.md"),
    makes_deployment=_starts_programs,
    keep=only_front_matter,
)


def read(settings: Layers) -> None:
    context, switch = settings.context, settings.get("chat.useHooks")
    places = settings.get("chat.hookFilesLocations").entries
    if context.supplied(HOOKS):
        settings.know("extensions.installed")
    for place, node in places.items():
        if node.flag and not place.startswith((".github/hooks", "~/.copilot/hooks")):
            node.note(f"The hooks in {quoted([place])} are not read.")
    for file in context.in_force(HOOKS, AGENT):
        is_left_out = any(
            node.flag is False and f"/{place.strip('/')}/" in f"/{file.path}/" for place, node in places.items()
        )
        # Copilot CLI and the cloud agent ignore the editor's switches, and VS Code the file's. So they may still run.
        is_off = switch.flag is False or is_left_out or bool(file.root.get("disableAllHooks").flag)
        hooks = list(_hooks_in(file.root.get("hooks"), always_on=file.format == HOOKS.name and not is_off))
        if hooks and is_off:
            file.root.get("hooks").note("A setting switches these hooks off, so they earn no credit.")
        add_hooks(settings.builder, hooks)


def _hooks_in(block: Node, *, always_on: bool) -> Iterator[Hook]:
    for name, node in block.entries.items():
        event, dead = name, None
        if name not in _EVENTS and (meant := _MEANT.get(name.lower().replace("_", ""))):
            event, dead = meant, (f"there is no event {quoted([name])}", f"Rename the event to `{meant}`.")
        elif not node.elements:
            dead = ("its event does not hold a list", "Put the handler in a list.")
        for group in node.elements or [node]:
            for entry in group.get("hooks").elements or [group]:
                commands = dict.fromkeys(filter(None, (entry.get(key).text for key in _COMMAND_KEYS)))
                for command in commands or filter(None, [entry.get("url").text]):
                    yield Hook(
                        node=entry,
                        event=event,
                        matcher=group.get("matcher").as_text,
                        command=command,
                        gates=event.lower() in ("pretooluse", "permissionrequest"),
                        too_late_for="PreToolUse" if event.lower() == "posttooluse" else "",
                        is_command=bool(commands),
                        dead=dead,
                        always_on=always_on,
                    )
