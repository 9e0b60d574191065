"""Fixes real repositories, and measures how many of the findings that an edit can close are closed.

usage: python -m tests.shared_checks.fixes FOLDER [TIER...], where FOLDER holds corpus/ and schemas/
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from jsonschema import Draft7Validator

from audits.core.assessment.findings import GAP_RULES
from audits.fixing import apply_edits, edits_by_file, file_diff, plan_fixes
from audits.fixing.engine import LIMITS_OF_A_SANDBOX
from governance.cli.fix_files import Checkout, targets_of
from governance.cli.report import make_report

GOAL = 0.85
NOT_BY_EDIT = (
    *("tool-server-unpinned", "secret-literal", "tool-server-outside-sandbox", "container-reaches-host"),
    *("agent-open-to-outsiders", "baseline-unknown", "baseline-untested", "advisory-match", "advisory-possible"),
)
# No agent's settings give the other categories, and OpenCode has no sandbox to turn on.
BY_EDIT = {"opencode": ("access-control",)}
USUALLY_BY_EDIT = ("access-control", "isolation", "egress")
SCHEMAS = {
    "claude-settings": "claude-code-settings.json",
    "gemini-settings": "gemini-cli-settings.schema.json",
    "codex-config": "codex-config.schema.2026-02.json",
}
# Codex has had this table since after its schema was made.
NEWER_THAN_SCHEMA = "network_proxy"


def is_editable(target, finding):
    # Only a test makes a category verified.
    if target.baseline.categories.get(finding.subject) == "verified":
        return False
    return finding.rule not in NOT_BY_EDIT and finding.subject in ("", *BY_EDIT.get(target.agent, USUALLY_BY_EDIT))


def schema_errors(schemas, name, data):
    try:
        value = (tomllib.loads if name == "codex-config" else json.loads)(data.decode())
    except ValueError:
        return {"syntax"}
    errors = Draft7Validator(json.loads((schemas / SCHEMAS[name]).read_text())).iter_errors(value)
    return {
        (error.json_path.partition("[")[0], error.validator)
        for error in errors
        if NEWER_THAN_SCHEMA not in error.message
    }


def git_applies(diff, folder):
    return not subprocess.run(
        ["git", "apply", "--check"], input=diff.encode(), cwd=folder, capture_output=True, check=False
    ).returncode


def problems(repository, schemas, tier, counts):
    report, checkout = make_report(repository, None, tier=tier, agent_version=None), Checkout(repository)
    # As on the server, the plan is made from the kept texts.
    plan = plan_fixes(targets_of(report), may_write=checkout.may_write)
    files, kept = checkout.patched(plan.edits), {file.source.path: file for file in report.files}
    for file in files:
        old, edits = kept[file.name], edits_by_file(plan.edits)[file.name]
        from_kept = file_diff(file.name, old.source.text, apply_edits(old.source.text, edits), is_kept=True)
        for kind, diff in (("real", file.diff), ("kept", from_kept)):
            counts[f"{kind} diffs"] += 1
            counts[f"{kind} diffs that apply"] += diff.applies
            if diff.applies and not git_applies(diff.text, repository):
                yield f"git refuses the {kind} diff of {file.name}"
        if old.format in SCHEMAS:
            was, now = (schema_errors(schemas, old.format, data) for data in (file.old, file.new))
            yield from (f"{file.name} breaks its schema at {error}" for error in now - was)
    checkout.write(files)
    again = plan_fixes(targets_of(make_report(repository, None, tier=tier, agent_version=None))) if files else plan
    if files and again.changes:
        yield f"a second run makes a change: {again.changes[0].summary}"
    if files and again.before != plan.after:
        yield "the real files read otherwise than the kept ones"
    before, after = ({(at, one.subject or one.key): one for at, one in found} for found in (plan.before, plan.after))
    offered = {(at, one.subject or one.key) for step in plan.steps if step.edits for at, one in step.findings}
    merged = {(at, part.key) for at, one in enumerate(report.deployments) for part in one.assessment.merged_findings}
    for name, finding in after.items():
        if name not in {*before, *merged} and finding.rule not in (*GAP_RULES, *LIMITS_OF_A_SANDBOX):
            yield f"a new fault: {finding.message}"
    for name, finding in before.items():
        if is_editable(plan.targets[name[0]], finding):
            counts["closed" if name not in after else "offered" if name in offered else "left"] += 1


def main(shared, tiers):
    failed = False
    for tier in tiers:
        counts = Counter()
        with tempfile.TemporaryDirectory() as scratch:
            for source in sorted(path for path in (shared / "corpus").iterdir() if path.is_dir()):
                repository = Path(shutil.copytree(source, Path(scratch, source.name), copy_function=shutil.copyfile))
                for folder, _, _ in os.walk(repository):
                    Path(folder).chmod(0o700)
                for problem in problems(repository, shared / "schemas", tier, counts):
                    failed = True
                    print(f"{source.name}, {tier}: {problem}")
        # What is offered needs a user's or a managed file, so no edit of the repository can close it.
        share = counts["closed"] / (counts["closed"] + counts["left"])
        failed |= share < GOAL
        print(f"{tier}: closed {share:.0%}. {', '.join(f'{name}: {count}' for name, count in sorted(counts.items()))}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:] or ["high"]))
