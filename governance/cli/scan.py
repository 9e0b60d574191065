"""`execmap scan`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from audits.core.boundary import SEVERITIES, Severity
from audits.core.catalog import Tier
from governance.cli.known import known_in, read_known_file, updated, write_known
from governance.cli.options import FolderOption, PathArgument, VersionOption, text_option
from governance.cli.reading import nothing_found
from governance.cli.report import Report, as_json, make_report
from governance.cli.report_sarif import as_sarif
from governance.cli.report_text import as_page
from governance.cli.terminal import BAD_USE, DONE, THRESHOLD_CROSSED, CommandError, complain, counted, show_json


def scan(
    path: PathArgument,
    folder: FolderOption = None,
    output: Annotated[Literal["text", "json", "sarif"], Option("--format", help="What to print.")] = "text",
    fail_on: Annotated[Severity | None, Option(help="Exit 1 on a new finding of this severity or graver.")] = None,
    tier: Annotated[Tier | None, Option(help="Apply this tier's baseline, not that of execmap.yaml.")] = None,
    agent_version: VersionOption = None,
    known: Annotated[Path | None, text_option("FILE", "Findings listed here do not count for --fail-on.", Path)] = None,
    update_known: Annotated[bool, Option("--update-known", help="Record the findings in the --known file.")] = False,
) -> int:
    """Assess the agent configuration in a folder, file or zip, offline."""
    if update_known and not known:
        raise CommandError("--update-known needs --known FILE.")
    document = read_known_file(known, may_be_missing=update_known) if known else {}
    report = make_report(path, folder, tier=tier, agent_version=agent_version)
    nearest = (
        {one.agent: one.folder for one in reversed(report.deployments) if not one.reading.job} if not folder else {}
    )
    entries = known_in(document, report.findings, nearest)
    # A scan of one folder says nothing of the others' entries.
    scanned = {folder, *(one.job for one in report.readings)}
    elsewhere = {name: entry for name, entry in entries.items() if folder and name[0] not in scanned}
    entries = {name: entry for name, entry in entries.items() if name not in elsewhere}
    if known and update_known and not report.errors:
        entries = updated(entries, report.findings)
        write_known(known, elsewhere | entries, document)
    report = report._replace(known=entries)

    if output == "text":
        as_page(report).show()
    else:
        show_json(as_json(report) if output == "json" else as_sarif(report))
        if not report.deployments and not report.errors:
            complain(nothing_found(path))
        if passed := report.passed_over:
            complain(
                f"Passed over {counted(len(passed), 'file')}, such as {passed[0].source.path}. The report says why."
            )
    if update_known:
        outcome = "was left as it was" if report.errors else f"now lists {counted(len(elsewhere | entries), 'finding')}"
        complain(f"{known} {outcome}.")
    return _gate(report, fail_on)


def _gate(report: Report, fail_on: Severity | None) -> int:
    for error in report.errors:
        complain(str(error))
    if report.errors:
        return BAD_USE
    failing = SEVERITIES[SEVERITIES.index(fail_on) :] if fail_on else ()
    if crossed := sum(finding.severity in failing for finding in report.new_findings):
        complain(f"{counted(crossed, 'new finding' if report.known else 'finding')} at or above {fail_on}.")
        if fail_on == "low" and any(one.assessment.open_questions for one in report.deployments):
            complain("An open question counts as a low finding here.")
        return THRESHOLD_CROSSED
    return DONE
