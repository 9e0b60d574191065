"""What would improve a heatmap's cell: a fix, a test or an answer, each shown on the deployment that needs it most."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from audits.core.catalog import Catalog
from audits.models import Deployment, Finding
from audits.probes.scope import Scope
from audits.queries.cells import CellsBehind
from audits.queries.deployments import get_deployment
from audits.queries.probe_advice import probe_advice
from governance.accounts.models import User

Action = Literal["fix", "probe", "ask"]
ACTIONS: dict[str, Action] = {
    **dict.fromkeys(["failed", "uncovered", "partial"], "fix"),
    **dict.fromkeys(["never_tested", "stale", "declared"], "probe"),
    "unknown": "ask",
}


@dataclass(frozen=True)
class CellStep:
    action: Action
    # How many need this action, and the first of them.
    deployments: int
    deployment: Deployment
    reason: str
    advice: str
    # For a fix: the finding that holds the cell back most, if one does.
    finding: Finding | None = None
    # For a test: the probe that does it, if one can.
    command: str = ""
    # For a question: the first fact to answer.
    fact: str = ""


def cell_steps(user: User, cells: CellsBehind, subject: str, catalog: Catalog) -> Iterator[CellStep]:
    """One step for each action that some deployment behind the cell needs, that of the worst state first."""
    for action in dict.fromkeys(ACTIONS[run.state] for run, _ in cells.runs if run.state in ACTIONS):
        needing = cells.only([state for state in ACTIONS if ACTIONS[state] == action])
        if first := needing.first():
            deployment = get_deployment(user, first.team_slug, first.slug)
            yield _step(action, len(needing), deployment, first.reason, subject, catalog)


def _step(action: Action, count: int, deployment: Deployment, reason: str, subject: str, catalog: Catalog) -> CellStep:
    assessment = deployment.posture.current
    cell = assessment.coverage.get(subject)
    step = CellStep(action, count, deployment, reason, advice=cell.improve if cell else "")
    primary = {one.kind for one in cell.controls if one.strength == "primary"} if cell else set()
    if action == "ask":
        return replace(step, fact="".join(cell.unknown_facts[:1]) if cell else "")
    if action == "fix":
        causes = (one for one in assessment.all_findings if {subject, *primary} & {one.subject, *one.holes})
        found = deployment.findings.open().filter(key__in=[one.part_of or one.key for one in causes])
        finding = found.order_by("-weight", "pk").first()
        return replace(step, finding=finding, advice=step.advice or (finding.fix if finding else ""))
    if not cell:
        advice = probe_advice(deployment, [subject], catalog)[subject]
        return replace(step, command=advice.fleet_command, advice=advice.obstacle)
    if primary & Scope(deployment.current_revision().boundary, catalog).observable():
        return replace(step, command=f"execmap probe --fleet --agent {deployment.agent}", advice="")
    return step
