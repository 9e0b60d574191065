"""Machines, as their pages list them."""

from django.db.models import F, Prefetch, QuerySet

from audits.agents.registry import AGENT_LABELS
from audits.core.formats.installs import INSTALLS, Install, installs_in
from audits.models import Deployment, Lifecycle, Machine, RevisionFile
from audits.reading import SourceFile
from audits.reading.selection import outline
from governance.accounts.models import Team, User


def machines_for(user: User) -> QuerySet[Machine]:
    """Each has its `status`, and in `current` its deployments that are not retired."""
    current = Deployment.objects.visible_to(user).exclude(lifecycle=Lifecycle.RETIRED).with_outdated()
    deployments = Prefetch("deployments", current.select_related("team").order_by("agent", "pushed_from"), "current")
    return Machine.objects.visible_to(user).with_status().select_related("team").prefetch_related(deployments)


def machine_counts(user: User, team: Team | None) -> dict[str, int]:
    """The count of "all" is of every team."""
    machines = Machine.objects.visible_to(user)
    chosen = machines.of_teams([team.pk] if team else None)
    return {"reporting": chosen.reporting().count(), "silent": chosen.silent().count(), "all": machines.count()}


def installs_on(user: User, machine: Machine) -> list[tuple[str, Install]]:
    """Each agent's label with each of its installs, from the current revisions."""
    files = RevisionFile.objects.filter(
        revision__deployment__in=machine.deployments.visible_to(user).exclude(lifecycle=Lifecycle.RETIRED),
        revision__number=F("revision__deployment__revision_number"),
        format=INSTALLS,
    )
    rows = files.values_list("revision__deployment__agent", "path", "text").order_by("path").distinct()
    found = (
        (AGENT_LABELS[agent], one) for agent, path, text in rows for one in installs_in(outline(SourceFile(path, text)))
    )
    return list(dict.fromkeys(found))
