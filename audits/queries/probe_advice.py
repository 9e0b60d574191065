"""For each composition of a deployment, the command that tests it, or why none can."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q

from audits.agents.registry import AGENT_LABELS, DRIVABLE_AGENTS
from audits.core.assessment.versions import release_name
from audits.core.catalog import Catalog
from audits.models import Deployment, Evidence
from audits.probes.scope import Scope
from audits.probes.setups import Release, version_of
from audits.probes.suites import suites
from audits.queries.setups import wanted_releases


@dataclass(frozen=True)
class ProbeAdvice:
    # For every deployment of the agent, and for this one in its repository. Empty where there is none.
    fleet_command: str
    command: str
    # Why a fleet's run cannot test it, or did not settle it.
    obstacle: str
    # Which version and system a result must come from.
    release: str


def probe_advice(deployment: Deployment, names: Iterable[str], catalog: Catalog) -> dict[str, ProbeAdvice]:
    revision = deployment.current_revision()
    scope, has_files = Scope(revision.boundary, catalog), revision.files.filter(inherited_from="").exists()
    wanted = wanted_releases({deployment: revision})[deployment.pk]
    release = _release_in_words(wanted, knows_version=bool(version_of(revision.boundary)))
    tried, found = _last_results(deployment, wanted), {}
    for name in names:
        obstacle = _obstacle(deployment, scope, name, wanted, has_files=has_files)
        own = scope.command(name, team=deployment.team.slug, slug=deployment.slug, job=deployment.job)
        found[name] = ProbeAdvice(
            fleet_command="" if obstacle else f"execmap probe --fleet --agent {deployment.agent}",
            command=own if has_files and not deployment.machine_id else "",
            obstacle=obstacle or tried.get(name, ""),
            release=release,
        )
    return found


def _obstacle(deployment: Deployment, scope: Scope, name: str, wanted: Release, *, has_files: bool) -> str:
    if deployment.agent not in DRIVABLE_AGENTS:
        agent = "this agent" if deployment.agent == "other" else AGENT_LABELS[deployment.agent]
        return f"execmap has no driver for {agent}, so no probe can run it."
    if name not in suites().compositions:
        return "No probe tests this composition."
    if not has_files:
        return "A probe needs its settings files, and none was sent."
    if wanted.system == "windows":
        return "It runs on Windows, and a probe only on Linux or macOS."
    return scope.why_not(name)


def _last_results(deployment: Deployment, wanted: Release) -> dict[str, str]:
    """Why the fleet's last run left a subject open. The words come from the set-up, which is this deployment's too."""
    rows = Evidence.objects.filter(~Q(setup=""), setup=deployment.posture.setup).order_by("gathered_at", "pk")
    found = {}
    for row in rows.only("subject", "result", "review", "summary", "agent_version", "system"):
        if wanted.admits(Release(row.agent_version, row.system)):
            found[row.subject] = {
                ("failed", "not_needed"): f"The last run failed. {row.summary}",
                ("inconclusive", "not_needed"): f"The last run was inconclusive. {row.summary}",
                ("passed", "pending"): f"The last run passed with a doubt, so it waits for a reviewer. {row.summary}",
                ("passed", "rejected"): "The last run passed, and a reviewer rejected that.",
            }.get((row.result, row.review), "")
    return found


def _release_in_words(wanted: Release, *, knows_version: bool) -> str:
    if knows_version:
        return f"The runner needs {release_name(*wanted)}, which this deployment runs."
    newest = f": {release_name(*wanted)}" if wanted.version else ""
    return f"Nobody has said which version this deployment runs, so the newest that a runner has counts{newest}."
