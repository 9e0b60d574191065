"""Plans and applies fixes to files that are given as text or as JSON values."""

import json
from types import SimpleNamespace

from audits.core.catalog import load_catalog
from audits.fixing import FixTarget, apply_edits, edits_by_file, plan_fixes
from audits.reading import SourceFile, files_of
from audits.reading.deployments import read_repository


def as_texts(files):
    return {path: text if isinstance(text, str) else json.dumps(text, indent=2) for path, text in files.items()}


def targets_in(texts, tier):
    readings = read_repository([SourceFile(path, text) for path, text in texts.items()])
    baseline = load_catalog().baselines.get(tier)
    return [
        FixTarget([file.source for file in files_of(reading, agent)], agent, baseline)
        for reading in readings
        for agent in reading.boundaries
    ]


def fixed(files, tier="high", **options):
    """The plan is made from the kept texts, and applied to the real ones."""
    texts = as_texts(files)
    plan = plan_fixes(targets_in(texts, tier), **options)
    new = texts | {path: apply_edits(texts.get(path, ""), edits) for path, edits in edits_by_file(plan.edits).items()}
    return SimpleNamespace(
        plan=plan,
        texts=new,
        json=lambda path: json.loads(new[path]),
        closed={finding.subject or finding.rule for change in plan.changes for _, finding in change.closes},
        left={finding.subject or finding.rule for _, finding in plan.after},
    )
