"""A scan's report as SARIF 2.1.0, with what GitHub code scanning needs."""

import os
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from audits.core.advisories.shipped import SHIPPED_ONLY
from audits.core.assessment.results import Finding
from audits.core.boundary import Severity
from audits.core.boundary.digests import digest_of
from audits.core.catalog import load_catalog
from audits.core.formats.installs import INSTALLS
from audits.core.parsing.types import workflow_of
from audits.reading import TOP, files_of
from audits.reading.places import folder_of
from governance.cli.fix_sarif import sarif_fixes
from governance.cli.known import Name
from governance.cli.report import Report, ScannedDeployment

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"low": "note", "medium": "warning", "high": "error", "critical": "error"}
# GitHub turns these back into its own low, medium, high and critical.
_SCORES = {"low": "2.0", "medium": "5.5", "high": "8.0", "critical": "9.5"}
# The severity at which a rule goes by its plain id. For every other rule that is high.
_USUAL: dict[Severity, tuple[str, ...]] = {
    "low": (
        *("answer-conflict", "egress-not-enforced", "logs-lack-detail", "rule-shadowed"),
        "threat-model-unowned",
    ),
    "medium": (
        *("allow-runs-anything", "baseline-untested", "deny-has-equivalent", "key-has-no-effect", "job-not-resolved"),
        *("sandbox-fails-open", "sandbox-weakened", "tool-server-outside-sandbox", "tool-server-unpinned"),
    ),
}


def as_sarif(report: Report) -> dict[str, Any]:
    kinds = {(finding.rule, finding.severity) for one in report.deployments for finding in one.assessment.findings}
    ids = {kind: _rule_id(*kind) for kind in sorted(kinds)}
    indexes = {kind: index for index, kind in enumerate(ids)}
    unreadable = [
        {
            "level": "error",
            "message": _message(str(file.error)),
            "locations": _at(report, file.source.path, file.error.line),
        }
        for file in report.files
        if file.error
    ]
    passed_over = [
        {
            "level": "note",
            "message": _message(f"{file.source.path} is passed over. {file.passed_over}"),
            "locations": _at(report, file.source.path, None),
        }
        for file in report.passed_over
    ]
    invocation = {"executionSuccessful": not unreadable, "toolExecutionNotifications": unreadable + passed_over}
    rules = [_rule(rule_id, *kind) for kind, rule_id in ids.items()]
    fixes = sarif_fixes(report, lambda file: _uri(report.path, file), _message)
    repeats = report.repeats()
    also: dict[Name, list[str]] = {}
    for one in report.deployments:
        for finding in one.assessment.findings:
            if earlier := repeats.get(one.name_of(finding)):
                also.setdefault(earlier.name_of(finding), []).append(one.title)
    results = [
        {"ruleId": ids[finding.rule, finding.severity], "ruleIndex": indexes[finding.rule, finding.severity]}
        | _result(report, deployment, finding, also.get(name, []))
        | ({"fixes": fixes[name]} if name in fixes else {})
        for deployment in report.deployments
        for finding in deployment.assessment.findings
        if (name := deployment.name_of(finding)) not in repeats
    ]
    notes = [f"{one.title}: {it.message} {it.fix}" for one in report.deployments for it in one.assessment.notes]
    questions = [
        f"{one.title}: {it.message} {it.fix}" for one in report.deployments for it in one.assessment.open_questions
    ]
    run = {
        "tool": {"driver": {"name": "execmap", "version": version("execmap"), "rules": rules}},
        "invocations": [invocation],
        "results": results,
        "properties": {"advisoryWarning": SHIPPED_ONLY, "openQuestions": questions, "notes": notes},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule_id(rule: str, severity: Severity) -> str:
    """SARIF readers take the severity from the rule, so a rule has an id for each. It must not vary between scans."""
    usual = next((level for level, rules in _USUAL.items() if rule in rules), "high")
    return rule if severity == usual else f"{rule}/{severity}"


def _rule(rule_id: str, name: str, severity: Severity) -> dict[str, Any]:
    rule = load_catalog().rules[name]
    return {
        "id": rule_id,
        "name": re.sub("[-/]", "", rule_id.title()),
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": rule.summary},
        "help": {"text": f"{rule.summary} {rule.action}."},
        "defaultConfiguration": {"level": _LEVELS[severity]},
        "properties": {"tags": ["security"], "security-severity": _SCORES[severity]},
    }


def _result(report: Report, deployment: ScannedDeployment, finding: Finding, also: list[str]) -> dict[str, Any]:
    """`also` names the other deployments that have this finding."""
    agent, folder, job = deployment.agent, deployment.folder, deployment.reading.job
    # A finding about a default or a gap has no file, but GitHub shows no result without one.
    main_file = min(
        (file for file in files_of(deployment.reading, agent) if file.format != INSTALLS),
        key=lambda file: (folder_of(file.source.path) != folder, file.agents != (agent,), file.source.path),
    )
    identity = [agent, finding.key, *([job] if job else [] if folder == TOP else [folder])]
    others = f" The same line affects {'; '.join(also)}." if also else ""
    suppression = {"kind": "external", "status": "accepted", "justification": "Listed as a known finding."}
    return {
        "level": _LEVELS[finding.severity],
        "message": _message(f"{deployment.title}: {finding.message}{others} Fix: {finding.fix}"),
        "locations": _at(report, finding.file or workflow_of(job) or main_file.source.path, finding.line),
        # GitHub reads only this name. The key outlives edits to the line, which a hash of the line would not.
        "partialFingerprints": {"primaryLocationLineHash": f"{digest_of(identity)[:16]}:1"},
        "suppressions": [suppression] if deployment.is_known(report.known, finding) else [],
        "properties": {
            "agent": agent,
            "folder": folder,
            "job": job or None,
            "rule": finding.rule,
            "key": finding.key,
            "severity": finding.severity,
        },
    }


def _message(text: str) -> dict[str, str]:
    """SARIF reads [text](target) as a link, even in plain text."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}


def _at(report: Report, file: str, line: int | None) -> list[dict[str, Any]]:
    place = {"artifactLocation": {"uri": _uri(report.path, file)}, "region": {"startLine": line or 1}}
    return [{"physicalLocation": place}]


def _uri(scanned: Path, file: str) -> str:
    """From the top of the Git repository, where there is one, whichever part of it was scanned."""
    folder = (scanned if scanned.is_dir() else scanned.parent).resolve()
    top = next((one for one in (folder, *folder.parents) if os.path.lexists(one / ".git")), None)
    # A reported path may start with the scanned folder's own name, as in .claude/settings.json.
    for candidate in (folder / file, folder.parent / file, Path.home() / file[2:] if file.startswith("~/") else None):
        if top and candidate and candidate.is_relative_to(top) and os.path.lexists(candidate):
            return quote(os.fsencode(candidate.relative_to(top).as_posix()))
    return Path(file).as_uri() if Path(file).is_absolute() else quote(file)
