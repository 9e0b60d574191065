"""Assesses stored evaluations again after the analysis has changed."""

from dataclasses import replace
from datetime import datetime
from typing import cast

from django.db import transaction
from django.utils import timezone

from audits.core.assessment import Assessment, assess
from audits.core.assessment.states import VERDICTS
from audits.core.boundary import Boundary, Fault
from audits.core.boundary.facets import Agent
from audits.core.catalog import Catalog, Tier
from audits.models import Evaluation
from audits.pipeline.actors import EXECMAP, log_event
from audits.queries.analysis import analysis_stamp
from audits.queries.assessing import evaluation_input, vendor_records
from audits.queries.baselines import baseline_version
from audits.queries.catalog import current_catalog
from audits.queries.effective_boundary import Composed
from audits.queries.procurement import evidence_dates
from audits.queries.replies import answers_of
from audits.queries.stored_files import compose_stored
from audits.reading import SourceFile
from audits.spreadsheets.questionnaire import VendorTest


def reevaluate_outdated() -> None:
    outdated = Evaluation.objects.exclude(analysis_stamp=analysis_stamp())
    for pk in list(outdated.values_list("pk", flat=True)):
        if evaluation := outdated.filter(pk=pk).first():
            reevaluate(evaluation)


def reevaluate(evaluation: Evaluation) -> None:
    """By the baseline version that judged it. Of two processes that do this at once, one stores its result."""
    catalog, now = current_catalog(), timezone.now()
    before = Assessment.model_validate_json(evaluation.assessment_json).judgement
    assert before
    baseline = (
        baseline_version(before.baseline, before.baseline_version) or catalog.baselines[cast(Tier, evaluation.tier)]
    )
    composed, policy_faults = _compose(evaluation, catalog)
    boundary = composed.boundary
    tests = [
        VendorTest(one["subject"], one["result"], datetime.fromisoformat(one["gathered_at"]))
        for one in evaluation.evidence
        if one["method"] == "vendor" and (one["subject"] in catalog.kinds or one["subject"] in catalog.compositions)
    ]
    reported = vendor_records(tests, boundary, catalog)
    given = evaluation_input(boundary, answers_of(evaluation), reported, baseline, catalog, now)
    assessment = assess(replace(given, policy_faults=policy_faults))
    assert assessment.judgement
    was, verdict = before.verdict, assessment.judgement.verdict
    with transaction.atomic():
        if Evaluation.objects.filter(pk=evaluation.pk, analysis_stamp=evaluation.analysis_stamp).update(
            assessment_json=assessment.model_dump_json(),
            evidence=evidence_dates(given.evidence, assessment),
            analysis_stamp=analysis_stamp(),
            read_again_at=now,
            first_verdict=evaluation.first_verdict or was,
        ):
            outcome = VERDICTS[verdict].word if verdict == was else f"{VERDICTS[was].word} → {VERDICTS[verdict].word}"
            summary = f"Assessed {evaluation} again, because execmap's analysis changed: {outcome}"
            log_event(EXECMAP, "evaluation.read_again", summary, evaluation=evaluation.pk, before=was, after=verdict)


def _compose(evaluation: Evaluation, catalog: Catalog) -> tuple[Composed, list[Fault]]:
    agent = evaluation.agent
    return compose_stored(
        agent=agent,
        files=[SourceFile(path, text) for path, text in evaluation.files],
        answers=answers_of(evaluation),
        deployment=None,
        catalog=catalog,
        inherits=evaluation.inherits,
        last=lambda: (Boundary(agent=Agent(name=agent)), []),
    )
