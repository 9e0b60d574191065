"""Chooses the team of a discovered deployment, and moves it when a person or its repository names another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import cast

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.text import slugify

from audits.actions.inputs import conflict
from audits.core.parsing.types import workflow_of
from audits.core.redaction import redact
from audits.models import Deployment, Discovery, Repository, Trigger
from audits.pipeline.actors import Actor, log_event, require_reviewer, require_writer
from audits.pipeline.auditing import Cause
from audits.pipeline.locks import lock_organization
from audits.pipeline.queue import enqueue_all, take_if_few, wake_for
from audits.pipeline.totals import recount
from audits.pipeline.versions import require_unchanged
from audits.queries.catalog import current_catalog
from audits.queries.deployments import deployment_named
from audits.queries.pushes import Sender, discovered_for, holds_all, places_around
from audits.reading import SourceFile
from audits.reading.deployments import FoundDeployment
from audits.reading.places import folder_of
from audits.sources.owners import owners_of
from audits.sources.types import ForgeKind
from governance.accounts.models import Role, Team, User

TeamFrom = Discovery.TeamFrom
_MOST_UNKNOWN = 5


@dataclass(frozen=True)
class Owner:
    team: Team
    team_from: str
    # Where it has none: the names that were given, and that no team has.
    unknown: list[str]


@dataclass
class Owners:
    """What one repository says about who owns it."""

    repository: Repository
    codeowners: str
    forge_teams: list[str]
    by: Actor

    def of(self, found: FoundDeployment) -> Owner:
        job, paths = found.reading.job, [file.path for file in found.files]
        own = [workflow_of(job)] if job else [path for path in paths if folder_of(path) == found.reading.folder]
        named = self._named(own or paths, found.team)
        for team_from, name in named:
            if team := self._team(name):
                return Owner(team, team_from, [])
        unknown = dict.fromkeys(redact(name)[:100] for team_from, name in named if team_from != TeamFrom.TOPIC)
        default = self.repository.source.default_team or _team_with("unassigned", "Unassigned", self.by)
        return Owner(default, TeamFrom.DEFAULT, list(unknown)[:_MOST_UNKNOWN])

    def of_repository(self) -> Team | None:
        """The team that owns a file at its top."""
        teams = (self._team(name) for _, name in self._named(["README"]))
        return next(filter(None, teams), self.repository.source.default_team)

    def _named(self, paths: Sequence[str], in_manifest: str = "") -> list[tuple[str, str]]:
        """Each name with where it is from, the strongest first."""
        kind, topics = cast(ForgeKind, self.repository.source.kind), self.repository.listing["topics"]
        names = {
            TeamFrom.MANIFEST: [in_manifest] if in_manifest else [],
            TeamFrom.CODEOWNERS: [name for path in paths for name in owners_of(kind, self.codeowners, path)],
            TeamFrom.FORGE: self.forge_teams,
            TeamFrom.TOPIC: [*(topic.removeprefix("team-") for topic in topics if topic.startswith("team-")), *topics],
        }
        return [(team_from, name) for team_from, some in names.items() for name in some]

    def _team(self, name: str) -> Team | None:
        return self._teams.get(_team_slug(name))

    @cached_property
    def _teams(self) -> dict[str, Team]:
        teams = list(Team.objects.all())
        return {slug: team for team in teams if (slug := slugify(team.name))} | {one.slug.lower(): one for one in teams}


def _team_slug(name: str) -> str:
    """`@acme/payments` gives `payments`. An e-mail address is no team's name."""
    return "" if "@" in name[1:] else slugify(name.rpartition("/")[2])[:60]


def add_forge_teams(names: Sequence[str], *, by: Actor) -> None:
    """Only the forge's own teams are added, since anyone who can commit can put a name in a file."""
    known = {slug for team in Team.objects.all() for slug in (team.slug.lower(), slugify(team.name))}
    for name in names:
        if (slug := _team_slug(name)) and slug not in known:
            _team_with(slug, name.rpartition("/")[2][:100], by)


def _team_with(slug: str, name: str, by: Actor) -> Team:
    if team := Team.objects.filter(slug=slug).first():
        return team
    with transaction.atomic():
        lock_organization()
        team, is_new = Team.objects.get_or_create(slug=slug, defaults={"name": name})
        if is_new:
            log_event(by, "team.added", f"Added the team {name}", team=slug)
        return team


def free_slug(team: Team, slug: str) -> str:
    numbered = (slug if number == 1 else f"{slug[:74]}-{number}" for number in count(1))
    return next(one for one in numbered if not deployment_named(team, one))


def follow_owner(deployment: Deployment, owner: Owner, *, by: Actor) -> None:
    """Moves a deployment to the team that its repository names, unless a person has chosen its team or its owner."""
    discovery = Discovery.objects.get_or_create(deployment=deployment)[0]
    is_unowned = owner.team_from == TeamFrom.DEFAULT
    if discovery.team_from == TeamFrom.PERSON or (is_unowned and discovery.team_from != TeamFrom.DEFAULT):
        return
    wanted = (owner.team.pk, owner.team_from, owner.unknown)
    if deployment.owner_id or (deployment.team_id, discovery.team_from, discovery.unknown_owners) == wanted:
        return
    with transaction.atomic():
        lock_organization()
        deployment.refresh_from_db()
        unchosen = Discovery.objects.filter(pk=deployment.pk, deployment__owner=None).exclude(team_from=TeamFrom.PERSON)
        if not unchosen.exists():
            return
        moved = _move(deployment, owner.team, owner.team_from, by)
        unchosen.update(unknown_owners=owner.unknown)
    take_if_few(moved)


def assign_team(*, deployments: Sequence[Deployment], team: Team, seen: int | None = None, by: Actor) -> None:
    """No sync changes the team afterwards."""
    require_reviewer(by, "give a deployment to a team")
    with transaction.atomic():
        lock_organization()
        require_unchanged(seen, Q(action="deployment.moved", deployment__in=deployments))
        moved = []
        for deployment in deployments:
            deployment.refresh_from_db()
            moved += _move(deployment, team, TeamFrom.PERSON, by)
        # The team may have pushed the same agent, which the next sync can then join to it.
        Repository.objects.filter(deployments__in=deployments).update(read_with="")
    take_if_few(moved)


def claim_by_push(*, team: Team, slug: str, sender: Sender, files: Sequence[SourceFile], by: User) -> None:
    """Gives a push the deployment that a sync has made of the same files, with the push's team and slug."""
    require_writer(by, team)
    if not discovered_for(team, slug, sender):
        return
    with transaction.atomic():
        lock_organization()
        if not (deployment := discovered_for(team, slug, sender)):
            return
        if not Team.objects.writable_by(by).filter(pk=deployment.team_id).exists():
            is_unowned = deployment.discovery.team_from == TeamFrom.DEFAULT
            can_read = Repository.objects.filter(deployments=deployment, commit__in=sender.commits).exists()
            shown = (file for revision in deployment.revisions.all() for file in revision.own_files())
            if not (is_unowned and (can_read or holds_all(files, shown))):
                raise conflict(
                    "A source has already recorded this agent for another team. Ask a security reviewer to assign it "
                    "to yours.",
                    "pushed_from",
                )
            if not can_read:
                # The files may be a guess, so the team gets no later ones until it names a commit.
                changes = {"repository": [str(deployment.repository), ""]}
                deployment.repository = None
                log_event(by, "deployment.changed", "A push took it over", deployment=deployment, changes=changes)
        moved = _move(deployment, team, TeamFrom.PERSON, by, "" if sender.any_slug else slug)
    take_if_few(moved)


def note_push(*, deployment: Deployment, sender: Sender, by: User) -> None:
    """Has the next sync look at a pushed deployment that it does not keep, and perhaps join it. This is not logged."""
    require_writer(by, deployment.team)
    if deployment.repository_id:
        return
    if sender.commits:
        Discovery.objects.update_or_create(deployment=deployment, defaults={"pushed_commits": list(sender.commits)})
    places = [name for place in sender.places for name in places_around(place)]
    Repository.objects.filter(place__in=places).update(read_with="")


def _move(deployment: Deployment, team: Team, team_from: str, by: Actor, slug: str = "") -> list[int]:
    """Call it with the organization locked. Returns what to give `take_if_few`."""
    was, is_moving = f"{deployment.team.slug}/{deployment.slug}", deployment.team != team
    Discovery.objects.update_or_create(deployment=deployment, defaults={"team_from": team_from, "unknown_owners": []})
    if is_moving or slug not in ("", deployment.slug):
        deployment.slug, deployment.updated_at = free_slug(team, slug or deployment.slug), timezone.now()
    if is_moving:
        if deployment.external_id and team.deployments.filter(external_id=deployment.external_id).exists():
            raise ValidationError(f"{team} has another deployment with the external id of {deployment}.")
        # Nobody stays in charge of what they can no longer open.
        if deployment.owner and not Team.objects.writable_by(deployment.owner).filter(pk=team.pk).exists():
            deployment.owner = None
        outsiders = User.objects.filter(role=Role.ENGINEER).exclude(teams=team)
        deployment.findings.filter(assignee__in=outsiders).update(assignee=None)
        deployment.findings.update(team=team)
        deployment.team = team
    deployment.save()
    summary = f"Gave {deployment.name} to {team}, as named by {TeamFrom(team_from).label}"
    event = log_event(by, "deployment.moved", summary, deployment=deployment, was=was)
    if not is_moving:
        return []
    recount([deployment], current_catalog(), deployment.findings.open())
    wake_for(1)
    # It inherits the new team's managed files and shared controls.
    return enqueue_all(Deployment.objects.filter(pk=deployment.pk), Cause.of(Trigger.INHERITED, event), by=by)
