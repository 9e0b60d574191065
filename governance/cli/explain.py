"""`execmap explain`."""

from collections.abc import Sequence
from typing import Annotated, Any

from typer import Argument, Option

from audits.agents.policy import explain_safely
from audits.core.policy.verdict import Explanation
from audits.core.redaction import is_hidden
from audits.reading import errors_of
from governance.cli.options import AgentChoice, FolderOption, FormatOption, JobOption, PathArgument, VersionOption
from governance.cli.reading import one_deployment, read_path
from governance.cli.terminal import BAD_USE, DONE, Page, complain, show_json

_STYLES = {"allow": "green", "ask": "yellow", "deny": "bold red", "unknown": "bold"}


def explain(
    path: PathArgument,
    commands: Annotated[list[str], Argument(help="Each is one whole command line, quoted. It is not run.")],
    folder: FolderOption = None,
    job: JobOption = None,
    agent: Annotated[AgentChoice | None, Option(help="Needed where there are several.")] = None,
    output: FormatOption = "text",
    agent_version: VersionOption = None,
) -> int:
    """Say what an agent would decide for a shell command, and why."""
    readings = read_path(path, folder, agent_version)
    reading, agent = one_deployment(readings, path, folder, agent, job=job)
    boundary, as_written = reading.boundaries[agent], None
    # A job is only ever read from its kept text.
    if not reading.job and any(is_hidden(rule.pattern) for rule in boundary.value("policy.rules") or ()):
        whole = read_path(path, folder, agent_version, as_written=True)
        as_written = next((one.boundaries.get(agent) for one in whole if one.folder == reading.folder), None)
    explanations = [explain_safely(boundary, command, as_written) for command in commands]
    if output == "json":
        show_json([_as_json(one) for one in explanations])
    else:
        _as_page(explanations).show()
        if len(commands) > 1 and not any(" " in command for command in commands):
            complain("Each word was taken as a command of its own. To ask about one command line, put it in quotes.")
    unplaced = (file.error for file in reading.files if file.error and not file.format)
    errors = dict.fromkeys((*errors_of(reading, agent), *unplaced))
    for error in errors:
        complain(f"{error} (the answers leave this file out)")
    return BAD_USE if errors else DONE


def _as_json(explanation: Explanation) -> dict[str, Any]:
    return explanation._asdict() | {"origin": explanation.origin and explanation.origin.model_dump(mode="json")}


def _as_page(explanations: Sequence[Explanation]) -> Page:
    page = Page()
    for one in explanations:
        page.gap()
        page.add(one.command, label=one.decision.upper().ljust(9), style="bold", label_style=_STYLES[one.decision])
        page.add(one.reason, indent=9)
        if one.rule:
            page.add(one.rule, indent=9, label="Rule: ")
        if one.origin:
            page.add(str(one.origin), indent=9, label="From: ")
        if one.decision != "deny":
            page.add(one.containment, indent=9, label="If it runs: ")
            for way_out in one.exits:
                page.add(way_out, indent=11, label="- ")
    if caveat := explanations[0].version_caveat:
        page.gap()
        page.add(caveat, style="yellow")
    return page
