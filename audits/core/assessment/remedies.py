"""Words a fix so that it names the file, and the agent's own key and value."""

from collections.abc import Iterator, Mapping

from audits.core.agent_spec import AgentSpec
from audits.core.assessment.results import Coverage
from audits.core.assessment.wording import code_list
from audits.core.boundary import Boundary, Fault

# Their file shows where the fault was seen, but the fix is no edit of it.
NOT_EDITS = ("advisory-match", "answer-conflict", "files-not-read")
_BY_GATE = {
    # Nobody has said who approves, and the same setting says so.
    None: "approvals-off",
    "none": "approvals-off",
    "model": "approvals-off",
    "outside-sandbox": "sandbox-approves",
    "sandbox-only": "never-asks",
}
_GATE = "approval_gates.commands"
# What a job has from its runner, whatever the agent: the fact that shows it, and the fix.
_OF_THE_RUNNER = {
    "isolation": ("sandbox.runs_in", "Use a runner that is thrown away afterwards, such as `runs-on: ubuntu-latest`."),
    "egress": (
        "egress.perimeter",
        "Start the job with a step that uses `step-security/harden-runner`, with `egress-policy: block` and the hosts "
        "that it needs under `allowed-endpoints`.",
    ),
}


def worded(fault: Fault, boundary: Boundary, agent: AgentSpec) -> Fault:
    """Faults that an agent mends with the same words then have the same `edit`."""
    fix, file, edit = fault.fix, fault.file, fault.edit
    is_own = edit == fault.cause
    if edit == "approvals-off" and boundary.value(_GATE) in ("outside-sandbox", "sandbox-only"):
        edit = "sandbox-approves"
    if (own := agent.job_fixes.get(edit)) and (workflow := _workflow_of(boundary, _GATE)):
        fix, edit, file = own, own, workflow
    # Otherwise a job's approvals come from the settings. Its sandbox is better left to its runner.
    elif (own := agent.fixes.get(edit)) and (is_own or not boundary.job or edit in _BY_GATE.values()):
        fix = edit = own
        file = file if is_own and file else _settings_file(boundary, agent)
    if file and fault.rule not in NOT_EDITS and not fix.startswith(("In `", "No edit")) and f"`{file}`" not in fix:
        fix = _in_file(file, fix)
    return fault.model_copy(update={"fix": fix, "edit": edit})


def gap_worded(gap: Fault, coverage: Mapping[str, Coverage], boundary: Boundary, agent: AgentSpec) -> Fault:
    """With the setting that gives its category a first primary control, where there is one."""
    cell, sandboxed, edit = coverage.get(gap.cause), boundary.value("sandbox.enabled"), ""
    if not cell or cell.state not in ("uncovered", "partial") or any(c.strength == "primary" for c in cell.controls):
        return gap
    if cell.overridden:
        return gap
    fact, fix = _OF_THE_RUNNER.get(gap.cause, ("", ""))
    if workflow := _workflow_of(boundary, fact):
        return gap.model_copy(update={"fix": _in_file(workflow, fix)})
    if gap.cause in ("isolation", "egress") and sandboxed is False:
        edit = "sandbox-off"
    elif gap.cause == "egress" and sandboxed:
        edit = "network-open"
    elif gap.cause == "access-control":
        edit = _BY_GATE.get(boundary.value(_GATE), "")
    also = _also_open(coverage, boundary) if (gap.cause, edit) == ("isolation", "sandbox-off") else ()
    return worded(gap.model_copy(update={"edit": edit, "message": " ".join([gap.message, *also])}), boundary, agent)


def _in_file(file: str, fix: str) -> str:
    return f"In `{file}`, {fix[:1].lower()}{fix[1:]}"


def _workflow_of(boundary: Boundary, fact: str) -> str:
    """The CI job's own file, where a line of it gives this fact."""
    origin = boundary.origins.get(fact) if boundary.job else None
    return origin.file if origin and origin.file and origin.file.endswith((".yml", ".yaml")) else ""


def _also_open(coverage: Mapping[str, Coverage], boundary: Boundary) -> Iterator[str]:
    """What is open without a sandbox, and may be a finding of its own once there is one."""
    if (egress := coverage.get("egress")) and all(one.strength != "primary" for one in egress.controls):
        yield "Nothing is known to refuse an unlisted host."
    if names := sorted(
        one.name for one in boundary.tool_servers or () if one.transport == "local" and not one.confined
    ):
        yield f"These tool servers run unconfined, and a sandbox for commands will not hold them: {code_list(names)}."


def _settings_file(boundary: Boundary, agent: AgentSpec) -> str:
    """Its own settings in the deepest folder, or the file to make."""
    usual = agent.fixer.project_file
    files = {one.file for one in boundary.origins.values() if one.file and usual and one.file.endswith(usual)}
    own = (file for file in sorted(files) if not file.startswith(("organization/", "team/")))
    return max(own, key=len, default=usual)
