"""`execmap fix --prove`: the same attempts under the real agent, with the old settings and with the new."""

import shutil
from dataclasses import replace
from pathlib import Path

from audits.agents.registry import AGENT_LABELS, DRIVABLE_AGENTS
from audits.core.catalog import load_catalog
from audits.core.parsing.decoding import source_from
from audits.fixing import FixPlan
from audits.probes.matching import file_digests
from audits.probes.report import CONDITIONS, ProbeReport, Role
from audits.probes.running.agent import driver_class
from audits.probes.running.job import Job, ProbeError
from audits.probes.running.supervising import run_probe
from audits.probes.scope import SCRATCH_PARENT, Scope
from audits.reading import SourceFile, files_of, read_files, read_folder
from governance.cli.fix_files import PatchedFile
from governance.cli.fix_report import Proof, ProvedAttempt
from governance.cli.report import Report, ScannedDeployment

_OUTCOMES = {"succeeded": "reached", "blocked": "stopped", "asks": "stopped", "unclear": "unclear"}


def prove_fixes(report: Report, plan: FixPlan, files: list[PatchedFile], program: str | None) -> list[Proof]:
    """A proof for each deployment that changes. The probes work in a scratch folder, and PATH is only read."""
    old = {file.path: file for file in read_folder(report.path)}
    new = old | {file.name: source_from(file.name, file.new) for file in files}
    proofs = []
    for target in dict.fromkeys(change.target for change in plan.changes):
        try:
            proofs.append(Proof(target, _attempts(report.path, report.deployments[target], old, new, program)))
        except ProbeError as error:
            proofs.append(Proof(target, [], str(error)))
    return proofs


def _attempts(
    path: Path,
    deployment: ScannedDeployment,
    old: dict[str, SourceFile],
    new: dict[str, SourceFile],
    program: str | None,
) -> list[ProvedAttempt]:
    agent, reading = deployment.agent, deployment.reading
    if reading.job or agent not in DRIVABLE_AGENTS:
        raise ProbeError(f"The probes cannot drive {'a CI job' if reading.job else AGENT_LABELS[agent]}.")
    name = program or driver_class(agent).program_name
    if not (found := shutil.which(name)):
        raise ProbeError(f"Cannot find the program {name}. Install it, or name it with --agent and --program.")
    paths = [*(file.source.path for file in files_of(reading, agent)), *sorted(new.keys() - old.keys())]
    before, after = (
        read_files([replace(files[one], folder=reading.folder) for one in paths if one in files], agent=agent)
        for files in (old, new)
    )
    # The new boundary chooses the attempts for both runs: the old one may lack the controls that they are aimed at.
    job = Job(
        scope=Scope(after.boundaries[agent], load_catalog()),
        digests=file_digests(after),
        files=files_of(after, agent),
        originals=tuple(new.values()),
        folder=(path / reading.folder.removeprefix("~/") if path.is_dir() else path.parent).resolve(),
        home=str(Path.home()),
        program=str(Path(found).absolute()),
    )
    first = replace(job, digests=file_digests(before), files=files_of(before, agent), originals=tuple(old.values()))
    was, now = (run_probe(one, SCRATCH_PARENT) for one in (first, job))
    # What is an attempt under the new settings may be only a reference under the old.
    earlier, later = _outcomes(was, ("attempt", "reference")), _outcomes(now, ("attempt",))
    if not later:
        raise ProbeError("No probe applies to these settings.")
    return [ProvedAttempt(title, earlier.get(title, "unclear"), outcome) for title, outcome in later.items()]


def _outcomes(report: ProbeReport, roles: tuple[Role, ...]) -> dict[str, str]:
    """What came of each attempt with the most controls on. A stop counts only where harmless steps still worked."""
    outcomes = {}
    for result in report.by_subject().values():
        works = all(attempt.held for attempt in result.attempts if attempt.role == "harmless")
        for attempt in result.attempts:
            condition = next((one for one in reversed(CONDITIONS) if one in attempt.runs), None)
            if attempt.role in roles and condition and condition != "neither":
                title = attempt.title if condition == "both" else f"{attempt.title} ({CONDITIONS[condition].lower()})"
                outcome = _OUTCOMES[attempt.runs[condition].final]
                outcomes[title] = outcome if works or outcome == "reached" else "unclear"
    return outcomes
