"""The fixes of a scan's findings, as SARIF's `fixes`."""

import zipfile
from collections.abc import Callable
from typing import Any

from audits.fixing import changes_for, plan_fixes
from audits.reading import InputError
from governance.cli.fix_files import Checkout, PatchedFile, targets_of
from governance.cli.known import Name
from governance.cli.report import Report

# A scan must stay quick. `execmap fix` has no such limit.
_MOST_TRIALS = 100
_MOST_RULES = 1000


def sarif_fixes(
    report: Report, uri_of: Callable[[str], str], message: Callable[[str], Any]
) -> dict[Name, list[dict[str, Any]]]:
    """By finding. Each fix stands alone: it applies to the files as they are."""
    rules = sum(len(one.boundary.value("policy.rules") or ()) for one in report.deployments)
    if rules > _MOST_RULES or zipfile.is_zipfile(report.path):
        return {}
    checkout, fixes = Checkout(report.path), {}
    project = checkout.project(one.folder for one in report.deployments)
    plan = plan_fixes(targets_of(report), project=project, may_write=checkout.may_write, most_trials=_MOST_TRIALS)
    for target, finding in plan.before:
        changes = changes_for(plan, target, finding.key)
        try:
            files = checkout.patched([edit for change in changes for edit in change.edits])
        except InputError:
            continue
        # SARIF cannot make a file.
        if files and all(file.old and file.diff.replacements for file in files):
            text = " ".join(dict.fromkeys(words for one in changes for words in (one.summary, *one.effects)))
            fix = {
                "description": message(text),
                "artifactChanges": [_change(file, uri_of(file.name)) for file in files],
            }
            fixes[report.deployments[target].name_of(finding)] = [fix]
    return fixes


def _change(file: PatchedFile, uri: str) -> dict[str, Any]:
    replacements = [
        {
            "deletedRegion": {"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column},
            "insertedContent": {"text": text},
        }
        for (line, column), (end_line, end_column), text in file.diff.replacements
    ]
    return {"artifactLocation": {"uri": uri}, "replacements": replacements}
