"""The result of a scan, and its JSON shape."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, cast

from audits.agents.registry import AGENTS
from audits.core.advisories.shipped import SHIPPED_ONLY, shipped_advisories
from audits.core.assessment import Assessment, AssessmentInput, assess
from audits.core.assessment.results import Finding
from audits.core.boundary import SEVERITIES, AgentName, Boundary
from audits.core.catalog import Tier, load_catalog
from audits.reading import FileReport, InputError, Reading
from audits.reading.deployments import details_of, errors_in
from governance.cli.known import Known, Name, is_known, place_fields
from governance.cli.reading import chosen_folders, read_path, titled


class ScannedDeployment(NamedTuple):
    reading: Reading
    agent: AgentName
    tier: Tier | None
    boundary: Boundary
    assessment: Assessment

    @property
    def folder(self) -> str:
        return self.reading.folder

    @property
    def title(self) -> str:
        return titled(self.agent, self.reading)

    def name_of(self, finding: Finding) -> Name:
        return self.reading.job or self.folder, self.agent, finding.key

    def is_known(self, known: Known, finding: Finding) -> bool:
        return all(is_known(known, self.name_of(one), one) for one in self.assessment.with_parts(finding))


class Report(NamedTuple):
    path: Path
    readings: list[Reading]
    deployments: list[ScannedDeployment]
    known: Known = {}

    @property
    def files(self) -> list[FileReport]:
        """Every file once. Where several folders read it, the report is that of the one nearest the top."""
        by_path = {file.source.path: file for reading in reversed(self.readings) for file in reading.files}
        return [by_path[path] for path in sorted(by_path)]

    @property
    def passed_over(self) -> list[FileReport]:
        return [file for file in self.files if file.passed_over]

    @property
    def errors(self) -> list[InputError]:
        return errors_in(self.readings)

    @property
    def findings(self) -> dict[Name, Finding]:
        """With the merged ones, the questions and the notes, which a list of known findings takes singly."""
        return {one.name_of(finding): finding for one in self.deployments for finding in one.assessment.all_findings}

    def repeats(self) -> dict[Name, ScannedDeployment]:
        """Each finding that an earlier deployment has alike, on the same line of a file, with that deployment."""
        first: dict[object, ScannedDeployment] = {}
        repeats = {}
        for one in self.deployments:
            for finding in one.assessment.findings:
                parts = one.assessment.with_parts(finding)
                alike = tuple((it.key, it.severity, it.file, it.line, it.fix, *(it.about or ())) for it in parts)
                earlier = first.setdefault((alike, one.is_known(self.known, finding)), one)
                if finding.line and earlier is not one:
                    repeats[one.name_of(finding)] = earlier
        return repeats

    @property
    def new_findings(self) -> list[Finding]:
        """Of each finding or question, the gravest part that is not known."""
        groups = (
            [part for part in one.assessment.with_parts(finding) if not is_known(self.known, one.name_of(part), part)]
            for one in self.deployments
            for finding in (*one.assessment.findings, *one.assessment.open_questions)
        )
        return [max(parts, key=lambda part: SEVERITIES.index(part.severity)) for parts in groups if parts]

    @property
    def known_but_gone(self) -> list[Name]:
        """An unreadable file hides its findings, so then none counts as gone."""
        return [] if self.errors else sorted(self.known.keys() - self.findings.keys())


def make_report(path: Path, folder: str | None, *, tier: Tier | None, agent_version: str | None) -> Report:
    readings = chosen_folders(read_path(path, folder, agent_version), path, folder)
    catalog, now = load_catalog(), datetime.now(UTC)
    deployments = []
    for reading in readings:
        for agent, boundary in reading.boundaries.items():
            own_tier = tier or cast(Tier | None, details_of(reading, agent).get("tier"))
            baseline = catalog.baselines[own_tier] if own_tier else None
            given = AssessmentInput(
                boundary, catalog, now, baseline=baseline, advisories=shipped_advisories(), agents=AGENTS
            )
            deployments.append(ScannedDeployment(reading, agent, own_tier, boundary, assess(given)))
    return Report(path, readings, deployments)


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
                "passed_over": file.passed_over or None,
            }
            for file in report.files
        ],
        "deployments": [_deployment_json(one, report.known) for one in report.deployments],
        "advisory_feed": {"refreshed_at": None, "warning": SHIPPED_ONLY},
        "known_but_gone": [
            {"agent": agent, "key": key} | place_fields(place) for place, agent, key in report.known_but_gone
        ],
    }


def _deployment_json(deployment: ScannedDeployment, known: Known) -> dict[str, Any]:
    assessed = deployment.assessment.model_dump(mode="json")
    for shown, finding in zip(assessed["findings"], deployment.assessment.findings, strict=True):
        shown["known"] = deployment.is_known(known, finding)
    boundary = deployment.boundary.model_dump(mode="json", exclude={"faults"})
    place = {"folder": deployment.folder, "job": deployment.reading.job or None}
    return {"agent": deployment.agent, **place, "tier": deployment.tier, "boundary": boundary, **assessed}
