"""Works out what a planned managed file would change, a batch of deployments at a time. No verdict rests on it."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from django.db import Error as DatabaseError
from django.db import transaction
from django.utils import timezone

from audits.agents.policy import model_for, policy_faults
from audits.core.assessment import AssessmentInput, assess
from audits.core.boundary import Boundary
from audits.core.policy.verdict import STRICTNESS
from audits.models import Deployment, PlannedFile, PreviewRow, Revision
from audits.pipeline.old_acceptances import with_old_acceptances
from audits.pipeline.queue import AT_ONCE
from audits.queries.assessing import assessment_inputs, current_revisions
from audits.queries.catalog import current_catalog
from audits.queries.effective_boundary import compose
from audits.queries.rollouts import deployments_that_read
from governance.task_dispatch import wake

logger = logging.getLogger(__name__)

Kind = PreviewRow.Kind
# By whether it meets its baseline now, and whether it would.
_OUTCOMES = {(True, True): Kind.MEETS, (False, True): Kind.WOULD_MEET, (True, False): Kind.WOULD_STOP}


def preview_if_few(plan: PlannedFile) -> None:
    """Call it once the plan has committed. A larger preview is left to the workers."""
    if deployments_that_read(plan.format).count() <= AT_ONCE:
        _preview_batch(plan)
    else:
        wake("preview_plans")


def preview_waiting_batch() -> bool:
    """Returns whether any plan was waiting."""
    if plan := PlannedFile.objects.exclude(previewed_to=None).order_by("preview_started_at").first():
        _preview_batch(plan)
    return bool(plan)


def _preview_batch(plan: PlannedFile) -> None:
    waiting = deployments_that_read(plan.format).filter(pk__gt=plan.previewed_to or 0).order_by("pk")
    batch = list(waiting.select_related("team", "posture")[:AT_ONCE])
    current = current_revisions(batch)
    inputs = assessment_inputs({one: current[one.pk] for one in batch}, current_catalog(), timezone.now())
    rows = [
        PreviewRow(plan=plan, deployment=one, kind=kind, what=what[:500])
        for one in batch
        for kind, what in _changes(plan, one, current[one.pk], inputs[one])
    ]
    reached = batch[-1].pk if batch and waiting.filter(pk__gt=batch[-1].pk).exists() else None
    unchanged = {"previewed_to": plan.previewed_to, "preview_started_at": plan.preview_started_at}
    with transaction.atomic():
        # Another worker may have stored this batch, or a reviewer may have started again.
        if PlannedFile.objects.filter(pk=plan.pk, **unchanged).update(previewed_to=reached):
            PreviewRow.objects.bulk_create(rows)


def _changes(plan: PlannedFile, one: Deployment, revision: Revision, given: AssessmentInput) -> list[tuple[str, str]]:
    try:
        return list(_differences(plan, one, revision, with_old_acceptances(one, given)))
    except DatabaseError:
        raise
    except Exception:
        logger.exception("Deployment %s cannot be previewed.", one.pk)
        return [(Kind.FAILED, "")]


def _differences(
    plan: PlannedFile, deployment: Deployment, revision: Revision, given: AssessmentInput
) -> Iterator[tuple[str, str]]:
    boundary = compose(
        agent=deployment.agent,
        files=revision.own_files(),
        answers=revision.answers,
        team=deployment.team,
        deployment=deployment,
        catalog=given.catalog,
        planned=plan.as_deployed(),
    ).boundary
    before = assess(replace(given, policy_faults=deployment.posture.policy_faults))
    after = assess(replace(given, boundary=boundary, policy_faults=policy_faults(boundary)))
    meets, would = (bool(one.judgement and one.judgement.verdict == "meets") for one in (before, after))
    yield _OUTCOMES.get((meets, would), Kind.SHORT), ""
    # By title, since a finding's key holds its file's path, which a new managed file changes.
    was, will_be = (Counter(finding.title for finding in one.findings) for one in (before, after))
    yield from ((Kind.CLOSES, title) for title in (was - will_be).elements())
    yield from ((Kind.OPENS, title) for title in (will_be - was).elements())
    yield from sorted((_held(revision.boundary) - _held(boundary)) | set(_overruled(revision.boundary, boundary)))


def _held(boundary: Boundary) -> set[tuple[str, str]]:
    """The rules, hooks, tool servers and allowed hosts that are in force."""
    hooks = (one for one in boundary.value("extensions.installed") or () if one.kind == "hook")
    return {
        *((rule.decision, rule.pattern) for rule in boundary.value("policy.rules") or ()),
        *((Kind.HOOK.value, f"{hook.name}: {hook.source}" if hook.source else hook.name) for hook in hooks),
        *((Kind.SERVER.value, server.name) for server in boundary.tool_servers or ()),
        *((Kind.HOST.value, host) for host in boundary.value("egress.allowed_domains") or ()),
    }


def _overruled(before: Boundary, after: Boundary) -> Iterator[tuple[str, str]]:
    """The rules that would stay in their files, but no longer decide."""
    if not (old := model_for(before)) or not (new := model_for(after)):
        return
    outranked = {one.rule for one in new.shadows()} - {one.rule for one in old.shadows()}
    for rule in old.rules:
        commands = (shape.example() for shape in old.shapes(rule))
        decisions = [new.judge(one).decision for one in commands if old.judge(one).decision == rule.decision]
        # An allow rule is lost to anything stricter, and a limit only to something looser.
        changed = [one for one in decisions if one != rule.decision]
        is_lost = any(rule.decision == "allow" or STRICTNESS[one] < STRICTNESS[rule.decision] for one in changed)
        if is_lost or (rule.decision == "allow" and rule in outranked):
            yield rule.decision, rule.pattern
