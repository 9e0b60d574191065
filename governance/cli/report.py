"""The result of a scan, and its JSON shape."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from audits.assessment import Assessment, AssessmentInput, assess
from audits.assessment.results import Finding
from audits.boundary import AgentName, Boundary
from audits.catalog import Tier, load_catalog
from audits.importers import InputError, Reading
from governance.cli.known import Known, is_known
from governance.cli.reading import details_of, read_path

if TYPE_CHECKING:
    from audits.advisories import Advisory


class Deployment(NamedTuple):
    agent: AgentName
    tier: Tier | None
    boundary: Boundary
    assessment: Assessment


class Report(NamedTuple):
    path: Path
    reading: Reading
    deployments: list[Deployment]
    known: Known = {}

    @property
    def errors(self) -> list[InputError]:
        return [file.error for file in self.reading.files if file.error]

    @property
    def findings(self) -> list[tuple[AgentName, Finding]]:
        return [(one.agent, finding) for one in self.deployments for finding in one.assessment.findings]

    @property
    def new_findings(self) -> list[Finding]:
        return [finding for agent, finding in self.findings if not is_known(self.known, agent, finding)]

    @property
    def known_but_gone(self) -> list[tuple[str, str]]:
        """An unreadable file hides its findings, so then none counts as gone."""
        found = {(agent, finding.key) for agent, finding in self.findings}
        return [] if self.errors else sorted(key for key in self.known if key not in found)


def make_report(path: Path, *, tier: Tier | None, agent_version: str | None) -> Report:
    reading, catalog, now = read_path(path, agent_version), load_catalog(), datetime.now(UTC)
    deployments = []
    for agent, boundary in reading.boundaries.items():
        own_tier = tier or cast(Tier | None, details_of(reading, agent).get("tier"))
        baseline = catalog.baselines[own_tier] if own_tier else None
        given = AssessmentInput(boundary, catalog, now, baseline=baseline, advisories=_advisories(boundary))
        deployments.append(Deployment(agent, own_tier, boundary, assess(given)))
    return Report(path, reading, deployments)


def _advisories(boundary: Boundary) -> "list[Advisory] | None":
    """Loading them is slow, and only an exact version can match one."""
    pinned = any(server.version and server.pinned is not False for server in boundary.tool_servers or ())
    if not (boundary.agent.version or pinned or any(map(str.isdigit, boundary.value("sandbox.runtime") or ""))):
        return None
    from audits.advisories import shipped_advisories

    return shipped_advisories()


def as_json(report: Report) -> dict[str, Any]:
    return {
        "files": [
            {
                "path": file.source.path,
                "format": file.format,
                "status": file.status,
                "layer": file.layer,
                "agents": file.agents,
                "notes": file.notes,
            }
            for file in report.reading.files
        ],
        "deployments": [_deployment_json(one, report.known) for one in report.deployments],
        "known_but_gone": [{"agent": agent, "key": key} for agent, key in report.known_but_gone],
    }


def _deployment_json(deployment: Deployment, known: Known) -> dict[str, Any]:
    assessed = deployment.assessment.model_dump(mode="json")
    for shown, finding in zip(assessed["findings"], deployment.assessment.findings, strict=True):
        shown["known"] = is_known(known, deployment.agent, finding)
    boundary = deployment.boundary.model_dump(mode="json", exclude={"faults"})
    return {"agent": deployment.agent, "tier": deployment.tier, "boundary": boundary, **assessed}
