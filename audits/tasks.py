"""The recurring work. Each task is safe to run at any time, twice, or on several workers at once."""

from audits.actions import advisories, campaign_tickets, campaigns, imports, listing, syncing
from audits.notifications import daily_summary, delivery
from audits.pipeline import previews, queue, reevaluating, submissions, sweeping
from governance.celery import app
from governance.task_dispatch import wake

_MOST_SYNCING = 16


def sweep() -> None:
    sweeping.sweep()
    daily_summary.queue_summaries()
    imports.forget_old_imports()
    submissions.forget_old_submissions()
    reevaluating.reevaluate_outdated()


def take_audits() -> bool:
    """Takes one batch, and says whether more may be waiting."""
    if more := queue.take_queued_audits():
        wake("take_audits")
    return more


def deliver() -> bool:
    if more := delivery.deliver_due_messages():
        wake("deliver")
    return more


def preview_plans() -> bool:
    if more := previews.preview_waiting_batch():
        wake("preview_plans")
    return more


def run_imports() -> bool:
    if more := imports.run_queued_import():
        wake("run_imports")
    return more


def refresh_advisories() -> None:
    advisories.refresh_if_due()


def list_sources() -> bool:
    """Lists one source that is due, and starts workers on the repositories that wait."""
    if more := listing.list_due_source():
        wake("list_sources")
    # Each task queues the next, so more are needed only after a listing, a rate limit or a lost worker.
    if more or syncing.is_stalled():
        wake("sync_repository", workers=_MOST_SYNCING)
    return more


def sync_repository() -> bool:
    """Reads one repository. It then queues itself again, so other tasks never wait behind a whole organization."""
    if more := syncing.sync_next_repository():
        wake("sync_repository")
    return more


def run_campaigns() -> bool:
    """Brings one campaign up to date with the audits, and previews or sends one ticket."""
    refreshed = campaigns.refresh_due_campaign()
    if more := campaign_tickets.work_on_next_ticket() or refreshed:
        wake("run_campaigns")
    return more


for _task in (
    sweep,
    take_audits,
    deliver,
    preview_plans,
    run_imports,
    refresh_advisories,
    list_sources,
    sync_repository,
    run_campaigns,
):
    app.task(_task)
