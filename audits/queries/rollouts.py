"""A planned managed file's preview, and the machines that confirm a managed file."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet

from audits.core.parsing.paths import layer_of
from audits.models import Deployment, LayerFile, Machine, ManagedFile, Place, PlannedFile, PreviewRow
from audits.models.machines import MachineQuerySet
from audits.reading.registry import formats
from audits.sources.machine.report import file_hash
from governance.accounts.models import Team, User


class MachineShare(NamedTuple):
    # The machines that have the file's agent, in the teams that it is for.
    machines: int
    # Those of them that are reporting, and have this file.
    confirming: int

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means all."""
        return 100 * self.confirming // self.machines if self.machines else 0


def deployments_that_read(format_name: str) -> QuerySet[Deployment]:
    agents = found.agents if (found := formats().get(format_name)) else ()
    active = Deployment.objects.active()
    return active.filter(agent__in=agents) if agents else active


def machines_expected(user: User, file: LayerFile) -> MachineQuerySet:
    """Those on which the file is said to be. A team that has its own in the file's place is left out."""
    having_agent = deployments_that_read(file.format).filter(place=Place.MACHINE).values("machine")
    machines = Machine.objects.visible_to(user).in_use().filter(pk__in=having_agent)
    if file.team_id:
        return machines.filter(team=file.team_id)
    own = LayerFile.objects.filter(replaces_wider=True, place=file.place, team__isnull=False) if file.pk else ()
    return machines.exclude(team__in=[one.team_id for one in own if one.is_same_file(file.format, file.path)])


def having(file: LayerFile) -> Q:
    """Matches the machines that have the file. Of one that has no hash, only the text that was kept can be compared."""
    found = ManagedFile.objects.filter(Q(sha256=file.sha256) if file.sha256 else Q(kept_sha256=file_hash(file.text)))
    if layer_of(file.path) == "managed":
        found = found.filter(path__iendswith=f"/{file.name}")
    return Q(pk__in=found.values("machine"))


def confirmation_of(user: User, file: LayerFile) -> MachineShare:
    machines = machines_expected(user, file)
    return MachineShare(machines.count(), machines.reporting().filter(having(file)).count())


def preview_rows(user: User, plan: PlannedFile, *, in_ci: bool, team: Team | None) -> QuerySet[PreviewRow]:
    rows = PreviewRow.objects.visible_to(user).filter(plan=plan).of_teams([team.pk] if team else None)
    return rows.filter(deployment__place=Place.CI) if in_ci else rows.exclude(deployment__place=Place.CI)


def counts_by_team(rows: QuerySet[PreviewRow]) -> list[tuple[Team, Counter[str]]]:
    """Each team's number of rows of each kind, and under `deployments` of its outcomes."""
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for team, kind, count in rows.values_list("deployment__team", "kind").annotate(Count("pk")):
        counts[team].update({kind: count, "deployments": count if kind in PreviewRow.OUTCOMES else 0})
    return [(team, counts[team.pk]) for team in Team.objects.all() if team.pk in counts]


def findings_of(rows: QuerySet[PreviewRow], kind: str) -> QuerySet[Any]:
    return rows.filter(kind=kind).values("what").annotate(count=Count("pk")).order_by("-count", "what")


def losses_of(rows: QuerySet[PreviewRow]) -> QuerySet[Any]:
    lost = rows.filter(kind__in=PreviewRow.LOSSES).values("deployment__team__name", "deployment__team", "kind", "what")
    return lost.annotate(count=Count("pk")).order_by("deployment__team__name", "deployment__team", "kind", "what")
