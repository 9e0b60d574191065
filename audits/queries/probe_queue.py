"""The set-ups that lack a current result."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Max, QuerySet
from django.utils import timezone

from audits.models import AdvisoryRecord, Deployment, Evidence, Lifecycle, PostureCell, ProbeRun
from audits.models.evidence import EVIDENCE_DAYS
from audits.probes.leases import Runner
from audits.probes.setups import Release
from audits.queries.setups import runner_releases
from governance.accounts.models import User

# A week before it expires, so that a nightly job leaves no gap.
_RENEWED_AFTER = timedelta(days=EVIDENCE_DAYS - 7)


@dataclass
class DueSetup:
    key: str
    # A result from before this does not serve.
    since: datetime
    # The most urgent first.
    deployments: list[int] = field(default_factory=list)
    run: ProbeRun | None = None

    @property
    def is_leased(self) -> bool:
        return bool(self.run and self.run.leased_until and self.run.leased_until > timezone.now())

    @property
    def is_current(self) -> bool:
        return bool(self.run and self.run.finished_at and self.run.finished_at >= self.since)

    def is_done_by(self, runner: Runner) -> bool:
        return bool(self.run and self.is_current and runner.equipment in self.run.runners)

    def settled(self, release: Release) -> set[str]:
        """The subjects that have passed or failed."""
        rows = Evidence.objects.filter(setup=self.key, agent_version=release.version, system=release.system)
        rows = rows.filter(recorded_at__gte=self.since).exclude(result=Evidence.Result.INCONCLUSIVE)
        return set(rows.values_list("subject", flat=True))


def due_setups(user: User, runner: Runner) -> tuple[list[DueSetup], Counter[Release]]:
    """Those that this runner can test, worst first; and how many deployments wait for each other release."""
    deployments = Deployment.objects.visible_to(user).filter(agent=runner.agent, posture__setup__gt="")
    deployments = deployments.exclude(lifecycle=Lifecycle.RETIRED)
    default, outdated = runner_releases().get(runner.agent, runner.release), _outdated_at(deployments)
    oldest, found = timezone.now() - _RENEWED_AFTER, dict[str, DueSetup]()
    runs = ProbeRun.objects.filter(setup__in=deployments.values("posture__setup"))
    finished: dict[str, list[Release]] = {}
    for key, version, system in runs.filter(finished_at__gte=oldest).values_list("setup", "version", "system"):
        finished.setdefault(key, []).append(Release(version, system))
    elsewhere, columns = Counter[Release](), ("pk", "posture__setup", "posture__agent_version", "machine__system")
    for pk, key, version, system in deployments.order_by("-urgency", "pk").values_list(*columns):
        wanted = Release(version, system or "").otherwise(default)
        if wanted.admits(runner.release):
            setup = found.setdefault(key, DueSetup(key, oldest))
            setup.deployments.append(pk)
            setup.since = max(setup.since, outdated.get(pk, oldest))
        elif not any(map(wanted.admits, finished.get(key, ()))):
            elsewhere[wanted] += 1
    for run in runs.filter(version=runner.version, system=runner.system):
        if run.setup in found:
            found[run.setup].run = run
    due = [one for one in found.values() if not one.is_done_by(runner)]
    # One whose runner died goes last, in case it was the cause.
    return sorted(due, key=lambda one: bool(one.run and one.run.lease)), elsewhere


def _outdated_at(deployments: QuerySet[Deployment]) -> dict[int, datetime]:
    """By deployment, the last event that only a later pass answers: an advisory, or a failure of its former set-up."""
    found = {}
    if advised := AdvisoryRecord.objects.aggregate(last=Max("known_at"))["last"]:
        stale = PostureCell.objects.filter(deployment__in=deployments, state="stale")
        found = dict.fromkeys(stale.values_list("deployment", flat=True), advised)
    failures = Evidence.objects.filter(result=Evidence.Result.FAILED).exclude(setup="").order_by()
    for user in ("deployment", "borrowers"):
        rows = failures.filter(**{f"{user}__in": deployments})
        for pk, current, tested, at in rows.values_list(user, f"{user}__posture__setup", "setup", "recorded_at"):
            if current != tested:
                found[pk] = max(at, found.get(pk, at))
    return found
