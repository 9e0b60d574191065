"""Short ways to build what the assessment takes."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

from audits.agents.registry import AGENTS
from audits.core.assessment import AssessmentInput, EvidenceRecord, assess
from audits.core.assessment.subjects import subject_digests
from audits.core.boundary.digests import digests
from audits.core.catalog import load_catalog
from audits.core.catalog.overrides import customise
from audits.reading import SourceFile, read_files

NOW = datetime(2026, 6, 1, tzinfo=UTC)
_ids = count(1)


def claude(settings, others=None):
    documents = {".claude/settings.json": settings, **(others or {})}
    files = [SourceFile(path, json.dumps(content, indent=1)) for path, content in documents.items()]
    return read_files(files).boundaries["claude-code"]


def evidence_on(boundary, subject, result="passed", *, days_ago=1, lasts=90, method="probe", accepted=True, **more):
    catalog = load_catalog()
    subject_type = "control" if subject in catalog.kinds else "composition"
    gathered_at = NOW - timedelta(days=days_ago)
    return EvidenceRecord(
        id=next(_ids),
        subject_type=subject_type,
        subject=subject,
        result=result,
        method=method,
        gathered_at=gathered_at,
        expires_at=gathered_at + timedelta(days=lasts),
        digests=subject_digests(catalog, subject_type, subject, digests(boundary)),
        accepted=accepted,
        **more,
    )


def assessed(boundary, *evidence, tier=None, now=NOW, overrides=(), **more):
    catalog = customise(load_catalog(), overrides=overrides)
    baseline = catalog.baselines[tier] if tier else None
    return assess(
        AssessmentInput(
            boundary=boundary, catalog=catalog, now=now, evidence=evidence, baseline=baseline, agents=AGENTS, **more
        )
    )
