"""Retires a deployment whose files have gone, and brings it back with them. A sync and a push both come here."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audits.models import Deployment, Discovery, Lifecycle, Repository, Tier, Trigger
from audits.pipeline.actors import Actor, log_event, require_reviewer, require_writer
from audits.pipeline.auditing import Cause, take_audit
from audits.pipeline.locks import lock_deployment, lock_organization
from audits.pipeline.versions import require_unchanged


@transaction.atomic
def note_gone(*, deployment: Deployment, doubt: str = "", by: Actor) -> None:
    """Retires it. One with a `doubt`, of a high tier or with a failed test counts until a reviewer decides."""
    lock_deployment(deployment)
    require_writer(by, deployment.team)
    discovery = Discovery.objects.get_or_create(deployment=deployment)[0]
    if discovery.gone_at:
        return
    discovery.gone_at = timezone.now()
    discovery.save(update_fields=["gone_at"])
    # A push may come from another branch, so the next sync looks again.
    Repository.objects.filter(pk=deployment.repository_id or 0).update(read_with="")
    if deployment.lifecycle == Lifecycle.RETIRED:
        return
    failed_tests = deployment.findings.open().filter(rule="test-failed")
    if doubt or deployment.tier in (Tier.HIGH, Tier.CRITICAL) or failed_tests.exists():
        what = doubt or "Its files are gone"
        log_event(by, "deployment.gone", f"{what}. A reviewer decides whether to retire it.", deployment=deployment)
    else:
        _retire(deployment, by)


def note_present(*, deployment: Deployment, by: Actor) -> None:
    """Undoes `note_gone`. What a reviewer retired for another reason stays retired."""
    gone = Discovery.objects.filter(deployment=deployment, gone_at__isnull=False)
    if not gone.exists():
        return
    with transaction.atomic():
        lock_deployment(deployment)
        require_writer(by, deployment.team)
        lifecycle = gone.values_list("retired_from", flat=True).first()
        gone.update(gone_at=None, retired_from="", is_kept=False)
        if lifecycle and deployment.lifecycle == Lifecycle.RETIRED:
            _set_lifecycle(deployment, lifecycle, "Brought it back, since its files are there again", by)
        else:
            log_event(by, "deployment.present", "Its files are there again", deployment=deployment)


@transaction.atomic
def decide_gone(*, deployments: Sequence[Deployment], retire: bool, seen: int | None = None, by: Actor) -> None:
    """Retires deployments whose files have gone, or keeps them."""
    require_reviewer(by, "retire a deployment")
    lock_organization()
    require_unchanged(seen, Q(deployment__in=deployments) & ~Q(action="audit.taken"))
    for deployment in deployments:
        deployment.refresh_from_db()
        if retire:
            _retire(deployment, by)
        else:
            Discovery.objects.filter(deployment=deployment).update(is_kept=True)
            log_event(by, "deployment.kept", "Kept it, although its files are gone", deployment=deployment)


@transaction.atomic
def retire_as_duplicate(*, deployment: Deployment, by: Actor) -> None:
    """It also gives up its place, so that neither a sync nor a push finds it again."""
    lock_deployment(deployment)
    require_reviewer(by, "retire a deployment")
    deployment.repository, deployment.pushed_from = None, ""
    _set_lifecycle(deployment, Lifecycle.RETIRED, "Retired it, since a pushed deployment is the same agent", by)


def _retire(deployment: Deployment, by: Actor) -> None:
    Discovery.objects.filter(deployment=deployment).update(retired_from=deployment.lifecycle)
    _set_lifecycle(deployment, Lifecycle.RETIRED, "Retired it, since its files are gone", by)


def _set_lifecycle(deployment: Deployment, lifecycle: str, summary: str, by: Actor) -> None:
    changes = {"lifecycle": [deployment.lifecycle, str(lifecycle)]}
    deployment.lifecycle, deployment.updated_at = str(lifecycle), timezone.now()
    deployment.save()
    event = log_event(by, "deployment.changed", summary, deployment=deployment, changes=changes)
    take_audit(deployment, Cause.of(Trigger.DETAILS, event), by=by)
