"""Leases set-ups to the runners of `execmap probe --fleet`, and records what they find."""

from datetime import datetime, timedelta
from importlib.metadata import version
from uuid import UUID, uuid4

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audits.actions.inputs import conflict
from audits.actions.probes import Pushed, store_results
from audits.agents.registry import AGENT_LABELS, DRIVABLE_AGENTS
from audits.core.assessment.versions import release_name
from audits.core.parsing.spec import parse_version
from audits.models import Deployment, ProbeRun, Revision, RunnerRelease, Trigger
from audits.pipeline.actors import EXECMAP, log_event, require_writer
from audits.pipeline.auditing import Cause
from audits.pipeline.locks import lock_deployment, lock_organization
from audits.pipeline.queue import audit_all
from audits.probes.leases import LEASE_SECONDS, Lease, LeasedFile, OtherRelease, Runner, Work
from audits.probes.report import ProbeReport
from audits.probes.scope import Scope
from audits.probes.setups import Release, probed_subjects
from audits.queries.catalog import current_catalog
from audits.queries.probe_queue import DueSetup, due_setups
from audits.queries.setups import deployments_following_runners
from governance.accounts.models import Token, User

# After this long without a runner that has it, a release gives way to an older one or to another system's.
_FORGOTTEN_AFTER = timedelta(days=7)


def lease_setup(*, runner: Runner, token: Token, by: User) -> Work:
    """Leases the worst set-up that lacks a result and that no other runner has."""
    _require_trust(token, by)
    if runner.agent not in DRIVABLE_AGENTS:
        raise conflict(f"execmap has no driver for {runner.agent}.", "agent")
    if runner.execmap != (own := version("execmap")):
        raise conflict(f"The runner has execmap {runner.execmap}, and the server {own}. Install {own}.", "execmap")
    _note_release(runner, by)
    due, elsewhere = due_setups(by, runner)
    free, lease = [one for one in due if not one.is_leased], None
    running = len(due) - len(free)
    while free and not lease:
        lease = _lease(free.pop(0), runner, token)
    others = [OtherRelease(**release._asdict(), deployments=count) for release, count in elsewhere.most_common()]
    return Work(lease=lease, waiting=len(free), running=running, elsewhere=others)


def _require_trust(token: Token, by: User) -> None:
    if not by.can_write:
        raise PermissionDenied("Your role cannot record evidence.")
    if not token.trusted_for_probes:
        raise PermissionDenied("A fleet's results count for other teams too. Ask a reviewer to trust this token.")


def _note_release(runner: Runner, by: User) -> None:
    """A newer version makes the results stale of every deployment that does not say which it runs."""
    rows = RunnerRelease.objects.filter(agent=runner.agent)
    with transaction.atomic():
        if rows.filter(**runner.release._asdict()).update(seen_at=timezone.now()) or not _replaces(
            runner, rows.first()
        ):
            return
    with transaction.atomic():
        lock_organization()
        if not _replaces(runner, known := rows.first()):
            return
        row = known or RunnerRelease(agent=runner.agent)
        row.version, row.system, row.seen_at = runner.version, runner.system, timezone.now()
        row.save()
        summary = f"{AGENT_LABELS[runner.agent]} is probed with {release_name(*runner.release)}"
        event = log_event(by, "probe.release_changed", summary, agent=runner.agent, **runner.release._asdict())
        audit_all(deployments_following_runners(runner.agent), Cause.of(Trigger.EVIDENCE, event), by=EXECMAP)


def _replaces(runner: Runner, known: RunnerRelease | None) -> bool:
    if not known or known.seen_at < timezone.now() - _FORGOTTEN_AFTER:
        return True
    return runner.system == known.system and _order(runner.version) > _order(known.version)


def _order(text: str) -> tuple[object, ...]:
    # A preview comes before the release of the same number.
    return parse_version(text), "-" not in text, text


def _lease_ends() -> datetime:
    return timezone.now() + timedelta(seconds=LEASE_SECONDS)


def _lease(setup: DueSetup, runner: Runner, token: Token) -> Lease | None:
    """None where another runner was first, the deployments have changed, or nothing is left to test."""
    alike = Deployment.objects.filter(pk__in=setup.deployments[:20], posture__setup=setup.key)
    if not (deployment := alike.select_related("team").order_by("-urgency", "pk").first()):
        return None
    revision, lease = deployment.current_revision(), uuid4()
    run = setup.run or ProbeRun.objects.get_or_create(setup=setup.key, **runner.release._asdict())[0]
    seen = setup.run or ProbeRun()
    as_seen = {name: getattr(seen, name) for name in ("leased_until", "finished_at", "runners")}
    taken = {"lease": lease, "leased_until": _lease_ends(), "token": token, "runner": runner.equipment}
    # Outdated results are all renewed together, so that one date tells when they next are.
    afresh: dict[str, object] = {} if setup.is_current else {"finished_at": None, "runners": []}
    if not ProbeRun.objects.filter(pk=run.pk, **as_seen).update(**taken, **afresh, revision=revision):
        return None
    settled = setup.settled(runner.release) if setup.is_current else ()
    subjects = [one for one in probed_subjects(Scope(revision.boundary, current_catalog())) if one not in settled]
    if not subjects:
        _finish(ProbeRun.objects.get(pk=run.pk))
        return None
    return Lease(
        id=lease,
        setup=setup.key,
        deployment=f"{deployment.team.slug}/{deployment.slug}",
        deployments=len(setup.deployments),
        subjects=subjects,
        job=deployment.job,
        boundary=revision.boundary,
        answers=revision.answers,
        files=[LeasedFile(**one) for one in revision.files.values(*LeasedFile.model_fields)],
    )


def _finish(run: ProbeRun) -> None:
    # A few, so that runners which are equipped differently do not take turns for ever.
    run.runners = [*(one for one in run.runners if one != run.runner), run.runner][-10:]
    run.finished_at, run.lease, run.leased_until = run.finished_at or timezone.now(), None, None
    run.save()


def _held(lease: UUID, token: Token) -> QuerySet[ProbeRun]:
    """One that has run out still serves, until another runner takes it."""
    return ProbeRun.objects.filter(lease=lease, token=token)


def renew_lease(*, lease: UUID, token: Token) -> bool:
    return bool(_held(lease, token).update(leased_until=_lease_ends()))


def give_up_lease(*, lease: UUID, token: Token) -> bool:
    """It keeps a lease that nobody holds, and so goes last: it may be what ended the run."""
    return bool(_held(lease, token).update(lease=uuid4(), leased_until=None))


@transaction.atomic
def record_fleet_probe(*, lease: UUID, report: ProbeReport, token: Token, by: User) -> Pushed | None:
    """Records the results on the leased deployment, for all that have its set-up. None if the lease is lost."""
    _require_trust(token, by)
    lock_organization()
    run = _held(lease, token).select_for_update().first()
    revision = run and Revision.objects.filter(pk=run.revision_id or 0).select_related("deployment__team").first()
    if not (run and revision):
        return None
    deployment = revision.deployment
    require_writer(by, deployment.team)
    lock_deployment(deployment)
    if (report.driver, report.agent, report.agent_version) != ("agent", deployment.agent, run.version):
        raise conflict(f"The lease is for {AGENT_LABELS[deployment.agent]} {run.version}.", "agent_version")
    release = Release(run.version, run.system)
    pushed = store_results(deployment, revision, report.redacted(), release, setup=run.setup, token=token, by=by)
    _finish(run)
    if pushed.recorded:
        # Their teams may not know who recorded it, so the audit names nobody.
        cause = Cause(Trigger.EVIDENCE, f"evidence:{pushed.recorded[-1].pk}", "A probe tested the same set-up")
        audit_all(Deployment.objects.filter(posture__setup=run.setup).exclude(pk=deployment.pk), cause, by=EXECMAP)
    return pushed
