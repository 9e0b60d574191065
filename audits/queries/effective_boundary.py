"""Works out the boundary that given files and answers would give in a team. It stores nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import cast

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from audits.agents.registry import AGENT_LABELS
from audits.core.assessment.wording import listing
from audits.core.boundary import AgentName, Boundary, BoundaryBuilder, DeclaredControl, Layer, Origin
from audits.core.boundary.answers import apply_answers, left_open, overlay
from audits.core.boundary.facts import known_facts
from audits.core.boundary.model import entry_path
from audits.core.catalog import Catalog
from audits.core.parsing.paths import clean_path, layer_of
from audits.models import Deployment, LayerFile, Organization, Repository, SharedAnswers, SharedControl
from audits.models.deployments import Place
from audits.reading import (
    TOP,
    FileReport,
    InputError,
    Reading,
    SourceFile,
    errors_of,
    files_of,
    for_folder,
    for_job,
    read_files,
)
from audits.reading.places import folder_of
from audits.reading.registry import format_by_path
from governance.accounts.models import Team

_SHARED = Origin(kind="shared", detail="the organization")
# What holds wherever an agent runs. The rest of what the organization shares is about workstations.
ABOUT_ANY_PLACE = ("assurances", "static_checks", "approval_gates.diff_review")


@dataclass(frozen=True)
class Composed:
    boundary: Boundary
    # The files that this agent reads, inherited ones too.
    files: list[FileReport]


def refuse_unreadable(reading: Reading, agent: AgentName) -> None:
    """A broken file stops the upload, unless it is another agent's. A file of no known format is only reported."""
    if not any(name != "other" for name in reading.boundaries):
        for report in reading.files:
            if report.error and report.passed_over:
                raise report.error
    of_no_format = [report.error for report in reading.files if not report.format]
    for error in errors_of(reading, agent):
        if error.line or error not in of_no_format:
            raise error
    if reading.files and not any(report.format and not report.passed_over for report in reading.files):
        first = reading.files[0]
        cause = first.passed_over or "This is not a configuration file that execmap reads."
        raise first.error or InputError(cause, file=first.source.path)


def in_chosen_folder(
    files: Sequence[SourceFile], *, asked: str, agent: AgentName | None, stored: Callable[[], Sequence[SourceFile]]
) -> list[SourceFile]:
    """One deployment is one folder: the one asked for, else that of its `stored` files, else the agent's nearest."""
    folders = {folder_of(clean_path(file.path)) for file in files}
    if asked and asked not in {TOP, *folders}:
        raise ValidationError({"folder": "None of the files is one that an agent loads from this folder."})
    if not asked and folders - {TOP}:
        earlier = next((file.folder for file in stored() if file.folder in folders), "")
        asked = earlier or (read_files(files, agent=agent).folder if len(folders) > 1 else "")
    return for_folder(files, asked)


def read_in_place(files: list[SourceFile], stored_job: str) -> tuple[list[SourceFile], Reading]:
    """Files that name no job are the stored job's or, where they configure nothing else, their only job's."""
    if stored_job and not any(file.job for file in files):
        files = for_job(files, stored_job)
    reading = read_files(files)
    if reading.job or not reading.agents_by_job or set(reading.boundaries) - {"other"}:
        return files, reading
    job, *others = reading.agents_by_job
    if others:
        raise ValidationError({"job": f"These files have several jobs: {listing([job, *others])}. Say which this is."})
    return read_in_place(files, job)


def named_agent(answers: Boundary | None) -> AgentName | None:
    return answers.agent.name if answers and answers.agent.name != "other" else None


def choose_agent(reading: Reading, *, asked: AgentName | None, fallback: AgentName | None) -> AgentName:
    """One deployment is one agent. The fallback serves where the files name none."""
    described = [agent for agent in reading.boundaries if agent != "other"]
    names = listing([f"{AGENT_LABELS[agent]} ({agent})" for agent in described])
    if asked and described and asked not in reading.boundaries:
        raise ValidationError({"agent": f"These files configure {names}, not {AGENT_LABELS[asked]}."})
    if not asked and len(described) > 1:
        raise ValidationError({"agent": f"These files configure several agents: {names}. Say which one this is."})
    return asked or (described[0] if described else fallback or "other")


def compose(
    *,
    agent: AgentName,
    files: Sequence[SourceFile],
    answers: Boundary,
    team: Team | None,
    deployment: Deployment | None,
    catalog: Catalog,
    inherits: bool = True,
    alone: Reading | None = None,
    planned: LayerFile | None = None,
) -> Composed:
    """`alone` is `read_files(files)`, which serves again where nothing else bears on the files.

    `planned` is a managed file to take as installed there, in place of any that it would overwrite.
    """
    team_id = team.pk if team else None
    place = _place_of(files, deployment)
    inherited = _inherited_files(team_id, place, planned) if inherits else []
    if planned:
        files = [file for file in files if not _is_overwritten(file, planned)]
    version = answers.agent.version
    same = alone if alone and list(alone.boundaries) == [agent] and not inherited and not version else None
    reading = same or read_files([*files, *inherited], agent=agent, agent_version=version, limit_entries=False)
    boundary = _answerer(answers, team_id, deployment, place, catalog, inherits=inherits)(reading.boundaries[agent])
    read = files_of(reading, agent)
    return Composed(boundary, sorted(read, key=lambda report: (report.source.inherited_from, report.source.path)))


def answerer_of(deployment: Deployment, answers: Boundary, catalog: Catalog) -> Callable[[Boundary], Boundary]:
    """A function that lays answers and shared controls over what a deployment's files say. It makes no query."""
    return _answerer(answers, deployment.team_id, deployment, Place(deployment.place), catalog, inherits=True)


def _answerer(
    answers: Boundary,
    team: int | None,
    deployment: Deployment | None,
    place: Place,
    catalog: Catalog,
    *,
    inherits: bool,
) -> Callable[[Boundary], Boundary]:
    inherited = list(_shared_answers(team, deployment.repository_id if deployment else None, place)) if inherits else []
    kinds = _kinds_for_any_place(catalog) if place == Place.CI else None
    controls = list(_shared_controls(team, deployment.pk if deployment else None, kinds)) if inherits else []

    def with_answers(from_files: Boundary) -> Boundary:
        said = reduce(overlay, [*(left_open(one, from_files) for one in inherited), answers])
        builder = BoundaryBuilder.starting_from(apply_answers(from_files, said))
        for shared in controls:
            control = DeclaredControl(kind=shared.kind, name=shared.name, detail=shared.detail or None)
            # It takes the place of a person's entry, but not of another shared control.
            if builder.origins.get(entry_path("declared_controls", control)) == _SHARED:
                control = builder.named_apart("declared_controls", control, _SHARED)
            builder.add("declared_controls", control, _SHARED, replace=True)
        for control in builder.get("declared_controls") or []:
            if kind := catalog.kinds.get(control.kind):
                builder.amend("declared_controls", control.model_copy(update={"facet": kind.facets[0]}))
        return builder.build()

    return with_answers


def _place_of(files: Sequence[SourceFile], deployment: Deployment | None) -> Place:
    if any(file.job for file in files):
        return Place.CI
    return Place.MACHINE if deployment and deployment.place == Place.MACHINE else Place.REPOSITORY


def _shared_answers(team: int | None, repository: int | None, place: Place) -> Iterator[Boundary]:
    """The answers that reach a deployment: the organization's, then its source's, then its team's."""
    source = Repository.objects.filter(pk=repository or 0).values("source")
    rows = SharedAnswers.objects.filter(Q(team=None) | Q(team=team), Q(source=None) | Q(source__in=source))
    widest = SharedAnswers(answers_json=Organization.current().answers_json)
    for row in sorted([widest, *rows], key=lambda row: (bool(row.team_id), bool(row.source_id))):
        if row.for_ci == (place == Place.CI):
            yield row.answers
        elif place == Place.CI:
            builder = BoundaryBuilder.starting_from(row.answers)
            for path in known_facts(row.answers):
                if not path.startswith(ABOUT_ANY_PLACE):
                    builder.forget(path)
            yield builder.build()


def _kinds_for_any_place(catalog: Catalog) -> list[str]:
    return [name for name, kind in catalog.kinds.items() if set(kind.facets) <= set(ABOUT_ANY_PLACE)]


def layer_source(path: str, text: str, layer: str, *, of_team: bool) -> SourceFile:
    """Its path starts with its owner and layer, so that it never collides with another file of the same name."""
    owner = "team" if of_team else "organization"
    return SourceFile(f"{owner}/{layer}/{path.lstrip('/')}", text, layer=cast(Layer, layer), inherited_from=owner)


def _inherited_files(team_id: int | None, place: Place, planned: LayerFile | None) -> list[SourceFile]:
    """No file is attached to machines, which report their own."""
    rows = list(LayerFile.objects.filter(Q(team=None) | Q(team=team_id), place=place))
    own = [row for row in rows if row.team_id and row.replaces_wider]
    rows = [row for row in rows if row.team_id or not any(row.is_same_file(one.format, one.path) for one in own)]
    if planned:
        rows = [*(row for row in rows if not row.is_same_file(planned.format, planned.path)), planned]
    return [layer_source(row.path, row.text, row.layer, of_team=row.team_id is not None) for row in rows]


def _is_overwritten(file: SourceFile, planned: LayerFile) -> bool:
    found = format_by_path(file.path) if layer_of(file.path) == "managed" else None
    return bool(found and planned.is_same_file(found.name, file.path))


def _shared_controls(team: int | None, deployment: int | None, kinds: list[str] | None) -> QuerySet[SharedControl]:
    """`kinds` limits those that reach it through its team or the organization."""
    reaching = Q(everyone=True)
    if team:
        reaching |= Q(pk__in=SharedControl.teams.through.objects.filter(team=team).values("sharedcontrol"))
    if kinds is not None:
        reaching &= Q(kind__in=kinds)
    if deployment:
        attached = SharedControl.deployments.through.objects.filter(deployment=deployment)
        reaching |= Q(pk__in=attached.values("sharedcontrol"))
    return SharedControl.objects.filter(reaching)
