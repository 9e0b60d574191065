"""A scan's report for the terminal."""

from collections import Counter
from collections.abc import Mapping, Sequence

from audits.core.advisories.shipped import SHIPPED_ONLY
from audits.core.assessment import Assessment
from audits.core.assessment.results import Finding
from audits.core.assessment.states import COMPOSITION, COVERAGE, VERDICTS
from audits.core.boundary import SEVERITIES, Boundary
from audits.core.boundary.facts import describe, fact_specs, job_specs
from audits.core.boundary.model import LAYER_WORDS
from audits.core.catalog import load_catalog
from audits.reading import FileReport
from governance.cli.known import Known, Name
from governance.cli.reading import nothing_found
from governance.cli.report import Report, ScannedDeployment
from governance.cli.terminal import Page, counted

_STYLES = {
    "critical": "bold red",
    "high": "bold red",
    "medium": "yellow",
    "failed": "bold red",
    "uncovered": "bold red",
    "partial": "yellow",
    "falls_short": "bold red",
    "meets": "green",
    "unreadable": "bold red",
    "ignored-by-agent": "yellow",
}
_STATUS_WORDS = {"read": "read", "ignored-by-agent": "ignored", "unreadable": "unreadable"}
# More files of one format than this, all read without remark, are counted and not listed.
_MOST_LISTED = 5
_MOST_PASSED_OVER = 20


def as_page(report: Report) -> Page:
    page = Page()
    if counting := [file for file in report.files if not file.passed_over]:
        _files(page, counting)
    _passed_over(page, report.passed_over)
    repeats = report.repeats()
    for deployment in report.deployments:
        page.gap()
        page.add(f"── {deployment.title} ".ljust(page.width, "─"), style="bold")
        _job(page, deployment.boundary)
        _findings(page, deployment, report.known, repeats)
        _software(page, deployment.assessment)
        _coverage(page, deployment.assessment)
        _compositions(page, deployment.assessment)
        _assumptions(page, deployment.boundary)
    _summary(page, report)
    return page


def _files(page: Page, files: Sequence[FileReport]) -> None:
    page.heading("Files")
    width = max(len(_STATUS_WORDS[file.status]) for file in files) + 2
    unremarkable = Counter(file.format for file in files if file.status == "read" and not file.notes)
    many = {name: count for name, count in unremarkable.items() if count > _MOST_LISTED}
    for file in files:
        if file.status == "read" and not file.notes and file.format in many:
            continue
        how = ", ".join(filter(None, [file.format or "no known format", LAYER_WORDS.get(file.layer or "")]))
        status = _STATUS_WORDS[file.status].ljust(width)
        page.add(f"{file.source.path} ({how})", indent=2, label=status, label_style=_STYLES.get(file.status, ""))
        for note in file.notes:
            page.add(note, indent=2 + width, label="- ", style="dim")
    for name, count in many.items():
        page.add(f"{count} files ({name})", indent=2, label="read".ljust(width))


def _passed_over(page: Page, files: Sequence[FileReport]) -> None:
    by_reason: dict[str, list[str]] = {}
    for file in files:
        by_reason.setdefault(file.passed_over, []).append(file.source.path)
    if by_reason:
        page.heading("Passed over")
    for reason, paths in by_reason.items():
        for path in paths[:_MOST_PASSED_OVER]:
            page.add(path, indent=2)
        if rest := paths[_MOST_PASSED_OVER:]:
            page.add(f"and {len(rest)} more, which --format json lists", indent=2)
        page.add(reason, indent=4, label="- ", style="dim")


def _job(page: Page, boundary: Boundary) -> None:
    if boundary.job:
        page.heading("Job")
        for spec in job_specs():
            if spec.path != "job.actions" and (spec.path != "job.unresolved" or boundary.job.unresolved):
                page.add(describe(spec, boundary.value(spec.path)), indent=2, label=f"{spec.title}: ")


def _findings(
    page: Page, deployment: ScannedDeployment, known: Known, repeats: Mapping[Name, ScannedDeployment]
) -> None:
    findings = deployment.assessment.findings
    page.heading(f"Findings: {_tally(findings)}")
    for finding in findings:
        old = deployment.is_known(known, finding)
        page.gap()
        page.add(
            f"{'[known] ' if old else ''}{finding.title} ({finding.rule})",
            indent=2,
            label=finding.severity.upper().ljust(10),
            style="dim" if old else "bold",
            label_style="dim" if old else _STYLES.get(finding.severity, ""),
        )
        if finding.file:
            page.add(f"{finding.file}:{finding.line}" if finding.line else finding.file, indent=12)
        if earlier := repeats.get(deployment.name_of(finding)):
            page.add(f"This line is reported above, under {earlier.title}. One edit mends both.", indent=12)
        else:
            page.add(finding.message, indent=12)
            page.add(finding.fix, indent=12, label="Fix: ", label_style="bold")
    page.bullets("Open questions", [f"{one.message} {one.fix}" for one in deployment.assessment.open_questions])
    page.bullets("Notes", [f"{one.message} {one.fix}" for one in deployment.assessment.notes])


def _software(page: Page, assessment: Assessment) -> None:
    """Lists the tool servers that are blocked or may be affected by an advisory, since neither is a finding."""
    if listed := [one for one in assessment.software if one.blocked or one.outcome == "may_be_affected"]:
        page.heading("Advisories")
        for one in listed:
            page.add(one.reason, indent=2, label="Blocked: " if one.blocked else "May be affected: ")


def _coverage(page: Page, assessment: Assessment) -> None:
    page.heading("Coverage")
    categories = load_catalog().categories
    present = sorted({cell.state for cell in assessment.coverage.values()}, key=lambda state: COVERAGE[state].rank)
    for state in present:
        names = [categories[name].short_name for name, cell in assessment.coverage.items() if cell.state == state]
        label = f"{COVERAGE[state].glyph} {COVERAGE[state].word}".ljust(18)
        page.add("; ".join(names), indent=2, label=label, label_style=_STYLES.get(state, ""))


def _compositions(page: Page, assessment: Assessment) -> None:
    page.heading("Untested compositions")
    for result in assessment.compositions.values():
        page.add(result.name, indent=2, label=f"{COMPOSITION[result.state].glyph} ")
    left_out = Counter(one.state for one in assessment.compositions_left_out.values())
    if left_out:
        start = "Left out" if assessment.compositions else "None applies"
        page.add(
            f"{start}: {left_out['missing']} missing a part, {left_out['unknown']} unknown.", indent=2, style="dim"
        )


def _assumptions(page: Page, boundary: Boundary) -> None:
    assumed = [
        f"`{fact}` is taken to be `{boundary.value(fact)}`: {origin.detail}."
        for fact, origin in boundary.origins.items()
        if origin.kind == "assumption" and fact in fact_specs()
    ]
    page.bullets("Assumptions", [*boundary.assumptions, *assumed])


def _summary(page: Page, report: Report) -> None:
    if not report.deployments and not report.errors:
        page.gap()
        page.add(nothing_found(report.path))
        _count_passed_over(page, report, indent=0)
        return
    page.heading("Summary")
    for deployment in report.deployments:
        findings = deployment.assessment.findings
        old = sum(deployment.is_known(report.known, finding) for finding in findings)
        line = f"{counted(len(findings), 'finding')}{f' ({_tally(findings)})' if findings else ''}"
        line += f", {old} known" if old else ""
        if questions := deployment.assessment.open_questions:
            line += f", {counted(len(questions), 'open question')}"
        page.add(f"{line}.", indent=2, label=f"{deployment.title}: ")
        if judgement := deployment.assessment.judgement:
            verdict = VERDICTS[judgement.verdict]
            label, style = f"{verdict.glyph} {verdict.word}: ", _STYLES.get(judgement.verdict, "")
            baseline = f"the baseline of the {deployment.tier} tier, version {judgement.baseline_version}."
            page.add(baseline, indent=4, label=label, label_style=style)
            for reason in judgement.reasons:
                page.add(reason, indent=6, label="- ")
    if gone := report.known_but_gone:
        page.add(f"{counted(len(gone), 'known finding')} no longer found; --update-known prunes the list.", indent=2)
    _count_passed_over(page, report, indent=2)
    if report.errors:
        page.add(
            f"{counted(len(report.errors), 'file')} could not be read: this is incomplete.", indent=2, style="bold red"
        )
    if report.deployments:
        page.add("A scan reads files and tests nothing, so no category is verified.", indent=2, style="dim")
        page.add(SHIPPED_ONLY, indent=2, style="dim")


def _count_passed_over(page: Page, report: Report, *, indent: int) -> None:
    if passed := len(report.passed_over):
        advice = "To assess one, give it or its folder as PATH."
        page.add(f"{counted(passed, 'file')} passed over, as listed above. {advice}", indent=indent)


def _tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    return (
        ", ".join(f"{counts[severity]} {severity}" for severity in reversed(SEVERITIES) if counts[severity]) or "none"
    )
