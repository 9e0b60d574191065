"""A deployment as it would be with some edits: read and assessed again."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

from audits.agents.registry import AGENTS
from audits.core.assessment import AssessmentInput, assess
from audits.core.assessment.baseline import outcome_of
from audits.core.assessment.findings import GAP_RULES
from audits.core.assessment.states import COVERAGE
from audits.core.boundary import SEVERITIES
from audits.core.catalog import load_catalog
from audits.core.fixes.edits import Proposal
from audits.core.fixes.fixer import Fixer
from audits.core.fixes.toolchains import Project
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.syntax import parse
from audits.core.parsing.types import LAYER_ORDER
from audits.fixing.results import FixTarget
from audits.fixing.shared import Versions, shared_proposals
from audits.reading import FileReport, InputError, SourceFile, files_of, read_files
from audits.reading.registry import formats


class State:
    def __init__(self, target: FixTarget) -> None:
        self.target = target
        self.reading = read_files(
            target.files, agent=target.agent, agent_version=target.agent_version, limit_entries=False
        )
        self.boundary = target.with_answers(self.reading.boundaries[target.agent])
        self.assessment = assess(
            AssessmentInput(self.boundary, load_catalog(), datetime.now(UTC), AGENTS, target.baseline)
        )
        self.findings = {finding.key: finding for finding in self.assessment.all_findings}

    @cached_property
    def files(self) -> list[FileReport]:
        return files_of(self.reading, self.target.agent)

    def with_texts(self, texts: Mapping[str, str]) -> "State":
        """With these texts for its own files. One that it lacks joins them."""
        old = self.target.files
        paths = {file.path for file in old if not file.inherited_from}
        files = [file if file.inherited_from else replace(file, text=texts.get(file.path, file.text)) for file in old]
        place = SourceFile("", "", folder=self.reading.folder, job=self.reading.job)
        files += [replace(place, path=path, text=text) for path, text in texts.items() if path not in paths]
        return State(self.target._replace(files=files))

    @cached_property
    def weights(self) -> dict[str, tuple[int, int]]:
        """How bad each finding is: by its severity and how much it is about, or by how far its category falls short."""
        return {
            key: (SEVERITIES.index(one.severity), len(one.about or ()))
            if one.rule not in GAP_RULES
            else (0, -COVERAGE[cell.state].rank if (cell := self.assessment.coverage.get(one.subject)) else 0)
            for key, one in self.findings.items()
        }

    def categories(self, outcome: str) -> set[str]:
        """Those that the baseline requires, with this outcome."""
        return {
            name
            for name, cell in self.assessment.coverage.items()
            if cell.required and outcome_of(cell.state, cell.required, of_composition=False) == outcome
        }

    def proposals(self, project: Project, versions: Versions | None) -> Iterator[Proposal]:
        agent = AGENTS[self.target.agent]
        reports = sorted(self.files, key=lambda file: (LAYER_ORDER.index(file.layer), -file.source.path.count("/")))
        fixer: Fixer = agent.fixer(
            boundary=self.boundary,
            model=agent.model(self.boundary),
            files=[_parsed(file) for file in reports if file.in_force or file.status == "ignored-by-agent"],
            open_rules={finding.rule for finding in self.findings.values()},
            short=self.categories("falls_short"),
            project=project,
            folder=self.reading.folder,
        )
        yield from shared_proposals(fixer, self.assessment.all_findings, versions)
        yield from fixer.proposals()


def _parsed(report: FileReport) -> ConfigFile:
    file = ConfigFile(report.source, report.format, report.status, layer=report.layer)
    with suppress(InputError):
        parse(file, formats()[report.format].syntax)
    return file
