"""Copilot in CI: the coding agent, which GitHub starts after a job's set-up steps, and the command line."""

from audits.agents.copilot import files, workspace
from audits.core.ci import InCI, Start
from audits.core.formats.mcp_json import MCP_JSON

_ALL_TOOLS = ("--allow-all-tools", "--allow-all", "--yolo")
_OF_THE_EDITOR = (files.SETTINGS, files.MCP, workspace.TASKS, workspace.PACKAGE_JSON)
# AWS has a program of the same name, which is never given a prompt.
_PROMPTS = ("-p", "--prompt")


def _coding_agent(start: Start) -> None:
    """Its firewall, tool servers and token are set on GitHub. The job's triggers and token are only for the set-up."""
    start.admit()
    start.reads_thread = True
    start.without += [*_OF_THE_EDITOR, files.COPILOT_MCP, MCP_JSON]
    for fact in ("egress.perimeter", "job.permissions", "job.triggers"):
        start.set(fact, None)
    start.set("job.triggers", "a task that somebody gives to Copilot")
    start.set("approval_gates.commands", "none")
    start.set("approval_gates.edits", "none")


def _program(start: Start) -> None:
    flags = start.flags(start.words, switches=" ".join((*_ALL_TOOLS, "-s --silent")), lists="--allow-tool")
    start.is_run = start.is_run and bool(flags.all(*_PROMPTS, *_ALL_TOOLS))
    start.without += _OF_THE_EDITOR
    allowed = {start.read(given): given for given in flags.all("--allow-tool")}
    for fact, tool in (("approval_gates.commands", "shell"), ("approval_gates.edits", "write")):
        given = flags.last(*_ALL_TOOLS) or allowed.get(tool)
        is_denied = tool in map(start.read, flags.all("--deny-tool"))
        start.set(fact, "none" if given and not is_denied else "refuse", given)
    start.set_model(flags.last("--model"))


IN_CI = InCI(
    programs=dict.fromkeys(("copilot", "@github/copilot"), _program),
    jobs={f".github/workflows/copilot-setup-steps.{end}#copilot-setup-steps": _coding_agent for end in ("yml", "yaml")},
    unattended=(*_PROMPTS, *_ALL_TOOLS),
    label="GitHub Copilot",
    package="npm:@github/copilot",
)
