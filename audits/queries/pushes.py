"""Finds the deployment that a push is meant for, by the repository and folder that it comes from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from audits.models import Deployment, Discovery, Lifecycle, Repository
from audits.queries.deployments import deployment_named
from audits.reading import TOP, SourceFile
from audits.reading.remotes import within
from governance.accounts.models import Team, User

# Starts the name of a place that has no remote. It differs between machines.
_LOCAL = "local/"


@dataclass(frozen=True)
class Sender:
    pushed_from: str
    agent: str
    moved_from: Sequence[str] = ()
    # True where the caller only made the slug up from a folder's name.
    any_slug: bool = False
    commits: Sequence[str] = ()

    @property
    def places(self) -> list[str]:
        return [self.pushed_from, *self.moved_from]


def is_local(place: str) -> bool:
    return place.startswith(_LOCAL)


def places_around(place: str) -> list[str]:
    """The names that its repository may have."""
    parts = place.split("/")
    return ["/".join(parts[:end]) for end in range(2, len(parts) + 1)]


def current_name(place: str) -> str:
    """A clone may have a repository's ssh address or its former name. This gives the name that a sync uses."""
    starts = places_around(place)
    named = Q(place__in=starts) | Q(other_place__in=starts) | Q(former_place__in=starts)
    known = list(Repository.objects.covered().filter(named).values_list("place", "other_place", "former_place")[:2])
    if len(known) != 1:
        return place
    return known[0][0] + place.removeprefix(next(name for name in known[0] if name in starts))


def with_current_name(sender: Sender) -> Sender:
    name = current_name(sender.pushed_from)
    return sender if name == sender.pushed_from else replace(sender, pushed_from=name, moved_from=sender.places)


def discovered_for(team: Team, slug: str, sender: Sender) -> Deployment | None:
    """The sender's deployment that a sync keeps under another team or slug, if the push would make a second."""
    same = Deployment.objects.filter(pushed_from__in=sender.places, agent=sender.agent)
    if not (synced := list(same.filter(repository__isnull=False, discovery__isnull=False).order_by("pk"))):
        return None
    named = deployment_named(team, slug)
    if named and (_may_update(sender, named) or not sender.any_slug):
        return None
    if not same.filter(team=team).exists():
        return synced[0]
    unchosen = (one for one in synced if one.team == team and one.discovery.team_from != Discovery.TeamFrom.PERSON)
    return None if sender.any_slug else next(unchosen, None)


def is_place_trusted(deployment: Deployment) -> bool:
    """Whether it was last a sync or a reviewer that said where it is from, and of which agent."""
    about_place = Q(action="deployment.changed", data__changes__has_any_keys=["pushed_from", "repository", "agent"])
    last = deployment.events.filter(Q(action="deployment.registered") | about_place).select_related("user").first()
    return bool(last and (not last.user or last.user.is_reviewer))


def has_named(deployment: Deployment, commit: str) -> bool:
    """Whether its last push named the commit. Unlike a file, that cannot be guessed."""
    named = Discovery.objects.filter(deployment=deployment).values_list("pushed_commits", flat=True).first()
    return commit in (named or ())


def holds_all(held: Iterable[SourceFile], files: Iterable[SourceFile]) -> bool:
    return {(file.path, file.text) for file in files} <= {(file.path, file.text) for file in held}


def _changeable_below(user: User, place: str) -> QuerySet[Deployment]:
    below = Deployment.objects.filter(Q(pushed_from=place) | Q(pushed_from__startswith=f"{place}/"), machine=None)
    return below.filter(team__in=Team.objects.writable_by(user)).exclude(lifecycle=Lifecycle.RETIRED)


def count_pushed_alongside(user: User, deployment: Deployment, folder: str) -> int:
    """The deployments in service that come from its repository, with itself."""
    place = deployment.pushed_from.removesuffix(within("", deployment.job or folder or TOP))
    return _changeable_below(user, place).count()


def pushed_from_within(user: User, place: str) -> list[tuple[Deployment, str]]:
    """Those that the user may change, and that a push of all of `place` would send again. Each has its folder."""
    place = current_name(place)
    found = []
    for one in _changeable_below(user, place).select_related("team").order_by("pk"):
        folder = next((file.folder for file in one.current_revision().own_files()), "") or TOP
        # Otherwise it was pushed with another PATH, from which its files look different.
        if one.pushed_from == within(place, one.job or folder):
            found.append((one, folder))
    return found


def slug_for(team: Team, slug: str, sender: Sender) -> str:
    """The slug of the sender's deployment, which may be new. Raises rather than give another place's."""
    named = deployment_named(team, slug)
    if named and _may_update(sender, named):
        return slug
    if sender.any_slug:
        own = team.deployments.filter(pushed_from__in=sender.places, agent=sender.agent).order_by("slug")
        slugs = list(own.values_list("slug", flat=True))
        if len(slugs) > 1:
            raise conflict(f"Several deployments come from here: {', '.join(slugs)}. Choose one with --slug.")
        if slugs:
            return slugs[0]
    if named:
        raise conflict(
            f"{team.slug}/{slug} is {named.agent} in {named.pushed_from}, and this is {sender.agent} in "
            f"{sender.pushed_from}. It is left as it was. If this is another deployment, give it its own with --slug. "
            f"If it is the same one, push once with --moved-from {named.pushed_from}."
        )
    return slug


def _may_update(sender: Sender, deployment: Deployment) -> bool:
    stored = deployment.pushed_from
    if not stored or stored in sender.moved_from:
        return True
    # Without a remote, only a slug that somebody chose can show that two machines have the same project.
    if not sender.any_slug and (is_local(stored) or is_local(sender.pushed_from)):
        return True
    return (stored, deployment.agent) == (sender.pushed_from, sender.agent)


def place_to_store(deployment: Deployment | None, sender: Sender) -> str:
    """A copy without a remote does not take the place of what is known."""
    stored = deployment.pushed_from if deployment else ""
    is_copy = stored and stored not in sender.moved_from and is_local(sender.pushed_from)
    return stored if is_copy else sender.pushed_from


def is_another_agents_id(team: Team, slug: str, external_id: str, sender: Sender) -> bool:
    """A manifest that names no agent gives its one id to each agent of its folder. The first keeps it."""
    holders = team.deployments.filter(external_id=external_id, pushed_from__in=["", *sender.places])
    return holders.exclude(agent=sender.agent).exclude(slug=slug).exists()


def conflict(message: str) -> ValidationError:
    return ValidationError({"pushed_from": ValidationError(message, code="conflict")})
