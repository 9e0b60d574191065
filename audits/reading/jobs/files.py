"""Tells a repository's CI files from its other files, and reports how each was read."""

import re
from collections.abc import Sequence
from dataclasses import replace

from audits.core.formats import devcontainer, installs, srt
from audits.core.formats.manifest import MANIFEST
from audits.core.formats.workflows import WORKFLOW
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.paths import clean_path
from audits.core.parsing.types import FileReport, FileStatus, InputError, SourceFile, workflow_of
from audits.core.redaction import redact
from audits.reading.jobs import FoundJob, Survey, is_ci_file, survey_of
from audits.reading.jobs.gitlab import MAIN_FILE
from audits.reading.jobs.keeping import Kept
from audits.reading.places import is_project_file

_OF_WORKSTATIONS = {
    found.name for one in (devcontainer.importer({}), installs.importer({}), srt.IMPORTER) for found in one.formats
}
_NO_AGENT = "No job that runs an agent uses it."
_NOT_USED = "This CI job does not use it."
_OF_A_JOB = "It belongs to a CI job, which is a deployment of its own."


def placed(file: SourceFile) -> SourceFile:
    """A workflow that came with only its name gets the path that it has in a repository."""
    if file.path == MAIN_FILE.removeprefix("."):
        return replace(file, path=MAIN_FILE)
    is_loose = re.fullmatch(r"[^/\\]+\.ya?ml", file.path) and file.path != MAIN_FILE
    if is_loose and all(re.search(rf"^[\"']?{key}[\"']?:", file.text, re.MULTILINE) for key in ("on", "jobs")):
        return replace(file, path=f".github/workflows/{file.path}")
    return file


def separate(files: Sequence[SourceFile], job: str = "") -> tuple[list[SourceFile], list[SourceFile], Survey]:
    """Of the files that count: those that agents load, those that only CI jobs use, and the jobs."""
    counting = [placed(replace(file, path=clean_path(file.path))) for file in files if not file.passed_over]
    found = survey_of(counting, job)
    used = {*found.included, *found.paths}

    def is_of_jobs(file: SourceFile) -> bool:
        return not file.inherited_from and (
            is_ci_file(file.path) or (file.path in used and not is_project_file(file.path))
        )

    return [file for file in counting if not is_of_jobs(file)], list(filter(is_of_jobs, counting)), found


def as_kept(job: FoundJob, name: str) -> FoundJob:
    """The job as its kept text reads, which is all that a server has."""
    if again := survey_of(job.kept.sources(), name).jobs.get(name):
        return again
    raise InputError("the job cannot be read without the values that are not kept", file=workflow_of(name))


def not_loaded_by(job: FoundJob, files: Sequence[ConfigFile]) -> dict[ConfigFile, str]:
    """The files that are a workstation's, or that no start of an agent in this job loads."""

    def is_loaded(file: ConfigFile) -> bool:
        is_elsewhere = file.layer in ("managed", "user") or file.format in _OF_WORKSTATIONS
        return file.path in job.paths or (not is_elsewhere and any(run.loads(file) for run in job.runs))

    own = (file for file in files if not file.source.inherited_from and file.format != MANIFEST.name)
    return {file: _NOT_USED for file in own if not is_loaded(file)}


def reports_of(files: Sequence[SourceFile], found: Survey, job: str = "") -> list[FileReport]:
    """Each with the text that the jobs need. Without `job`, all of them are passed over."""
    kept = Kept(lambda path: None)
    for one in found.jobs.values():
        kept.update(one.kept)
    texts = {source.path: source.text for source in kept.sources()}
    reports = []
    for file in files:
        source, error = replace(file, text=texts.get(file.path, "")), found.errors.get(file.path)
        if job and file.path in texts:
            agents = tuple(found.jobs[job].agents)
            notes = (found.notes[file.path],) if file.path in found.notes else ()
            reports.append(FileReport(source, WORKFLOW.name, "read", agents=agents, notes=notes, in_force=True))
            continue
        reason = _OF_A_JOB if file.path in texts else found.notes.get(file.path, _NOT_USED if job else _NO_AGENT)
        reason = redact(f"It cannot be read: {error}.") if error else reason
        status: FileStatus = "unreadable" if error else "ignored-by-agent"
        reports.append(FileReport(source, WORKFLOW.name, status, notes=(reason,), error=error, passed_over=reason))
    return reports
