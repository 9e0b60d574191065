"""The open questions, the answers that many deployments share, and what a new one would change."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import F, Q

from audits.core.boundary import Boundary
from audits.core.boundary.answers import FOR_THE_ORGANIZATION, FOR_THE_SOURCE, FOR_THE_TEAM, yields_to
from audits.core.boundary.confirmation import counted
from audits.core.boundary.facts import FactSpec, describe, fact_specs
from audits.core.boundary.one_fact import read_fact
from audits.core.catalog.schema import Catalog, Category
from audits.models import Deployment, Lifecycle, Organization, Place, Repository, Revision, SharedAnswers, Source
from audits.queries.deployments import Selection
from audits.queries.effective_boundary import ABOUT_ANY_PLACE
from audits.queries.totals import total
from governance.accounts.models import Team, User


class OpenQuestion(NamedTuple):
    spec: FactSpec
    category: Category
    # The unknown cells that wait for it, one in each deployment, and those of them that a baseline requires.
    cells: int = 0
    required: int = 0

    @property
    def text(self) -> str:
        return fact_specs()[self.spec.confirmed_by or self.spec.path].question

    @property
    def holds_anywhere(self) -> bool:
        """Whether one answer serves workstations and CI jobs alike."""
        return self.spec.path.startswith(ABOUT_ANY_PLACE)


def all_questions(user: User, selection: Selection, catalog: Catalog) -> dict[str, OpenQuestion]:
    """By the path of its fact, each question that can decide a cell. The one with the most cells comes first."""
    counts = total(user, selection, "questions")
    questions = [
        OpenQuestion(fact_specs()[path], category, **counts.get(path, {}))
        for category in catalog.categories.values()
        for path in category.facts
    ]
    return {one.spec.path: one for one in sorted(questions, key=lambda one: (-one.cells, -one.required))}


@dataclass(frozen=True)
class Audience:
    """The deployments that an answer is for: a team's, a source's or, with neither, the organization's."""

    team: Team | None = None
    source: Source | None = None
    for_ci: bool = False

    def __str__(self) -> str:
        return f"the team {self.team}" if self.team else f"the source {self.source}" if self.source else "everyone"

    @property
    def key(self) -> str:
        return f"team:{self.team.slug}" if self.team else f"source:{self.source.name}" if self.source else "all"

    @property
    def said_for(self) -> str:
        return FOR_THE_TEAM if self.team else FOR_THE_SOURCE if self.source else FOR_THE_ORGANIZATION

    def row(self) -> Organization | SharedAnswers:
        """What holds its answers. It is unsaved while there are none."""
        if self == Audience():
            return Organization.current()
        return SharedAnswers.objects.filter(**vars(self)).first() or SharedAnswers(**vars(self))

    def reached(self, path: str) -> Q:
        """Matches the deployments that its answer on this fact reaches."""
        whose = Q(team=self.team) if self.team else Q(repository__source=self.source) if self.source else Q()
        if path.startswith(ABOUT_ANY_PLACE):
            return whose
        return whose & (Q(place=Place.CI) if self.for_ci else ~Q(place=Place.CI))


def audiences(user: User) -> dict[str, Audience]:
    """Those for whom the user may answer, by key."""
    found = [Audience(team=team) for team in Team.objects.writable_by(user)]
    if user.is_reviewer:
        found = [Audience(), *(Audience(source=source) for source in Source.objects.all()), *found]
    return {one.key: one for one in found}


class GivenAnswer(NamedTuple):
    audience: Audience
    path: str
    says: str
    author: str


def given_answers(user: User, team: str = "") -> list[GivenAnswer]:
    """The shared answers that can reach the user's deployments, or those of one team."""
    rows = SharedAnswers.objects.select_related("team", "source").order_by("team__name", "source__name", "for_ci")
    if user.reads_teams is not None:
        sources = Repository.objects.visible_to(user).values("source")
        rows = rows.filter(Q(team=None) | Q(team__in=user.reads_teams), Q(source=None) | Q(source__in=sources))
    if team:
        rows = rows.filter(Q(team=None) | Q(team__slug=team))
    sets = [(Audience(), Organization.current().answers)]
    sets += [(Audience(row.team, row.source, row.for_ci), row.answers) for row in rows]
    return [
        GivenAnswer(audience, path, describe(fact_specs()[path], value), origin.detail.removesuffix(audience.said_for))
        for audience, answers in sets
        for path, value in counted(answers).facts.items()
        if (origin := answers.origin(fact_specs()[path].confirmed_by or path) or answers.origin(path))
    ]


@dataclass
class Effect:
    """What an answer would do to the deployments that it reaches."""

    # Their ids.
    changed: list[int] = field(default_factory=list)
    # How many of those have an earlier shared answer, which it would replace or add to.
    answered: int = 0
    kept: int = 0


def effect_of(user: User, audience: Audience, path: str, answer: Boundary) -> Effect:
    """It looks at one fact of each stored boundary, and assesses nothing."""
    reached = Deployment.objects.visible_to(user).filter(audience.reached(path)).exclude(lifecycle=Lifecycle.RETIRED)
    current = Revision.objects.filter(deployment__in=reached, number=F("deployment__revision_number")).order_by()
    said, effect = counted(answer).facts[path], Effect()
    for pk, text in current.values_list("deployment", "boundary_json").iterator(500):
        value, origin = read_fact(path, text)
        if not _would_change(value, said, yields=yields_to(origin, audience.said_for)):
            effect.kept += 1
            continue
        effect.changed.append(pk)
        effect.answered += bool(origin and origin.kind == "person" and yields_to(origin, audience.said_for))
    return effect


def _would_change(value: Any, said: Any, *, yields: bool) -> bool:
    if yields or not (isinstance(said, list) and said and isinstance(value, list)):
        return yields and value != said
    # Whatever else lists entries, it adds its own, and fills what theirs leave unknown.
    known = {entry.key: entry.model_dump(exclude_none=True).keys() for entry in value}
    return any(entry.model_dump(exclude_none=True).keys() - known.get(entry.key, ()) for entry in said)
