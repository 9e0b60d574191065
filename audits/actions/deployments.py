"""Registers and changes deployments. The form, the API and the demo all come through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict, cast

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from audits.actions.inputs import checked_external_id, product_named, require_free_external_id, storable_answers
from audits.agents import policy
from audits.agents.registry import AGENT_LABELS, label_of
from audits.core.boundary import AgentName, Boundary
from audits.core.boundary.answers import without_unused_descriptions
from audits.core.boundary.base import storable
from audits.core.catalog import Catalog
from audits.core.redaction import redact
from audits.models import Deployment, Event, Lifecycle, Machine, Organization, Repository, Revision, Tier, Trigger
from audits.models.deployments import Place
from audits.pipeline.actors import Actor, log_events, new_event, require_reviewer, require_writer
from audits.pipeline.auditing import Cause, Order, take_audit, take_audits
from audits.pipeline.locks import lock_slug
from audits.pipeline.revisions import (
    OutdatedError,
    repeat_if_outdated,
    require_same_inheritance,
    revise,
    with_redacted_paths,
)
from audits.pipeline.totals import recount
from audits.queries.analysis import Analysis, analyse_stored, analysis_of
from audits.queries.catalog import current_catalog
from audits.queries.deployments import deployment_named
from audits.queries.effective_boundary import choose_agent, compose, named_agent, read_in_place, refuse_unreadable
from audits.queries.log import current_head
from audits.queries.manifests import details_to_take
from audits.reading import FileReport, Reading, SourceFile
from governance.accounts.models import Team, User


class Details(TypedDict, total=False):
    """A deployment's fields other than its boundary. A key that is left out keeps its value."""

    name: str
    tier: str
    environment: str
    lifecycle: str
    product: str
    external_id: str
    pushed_from: str
    owner: User | None
    repository: Repository | None
    machine: Machine | None


@dataclass(frozen=True)
class Registered:
    deployment: Deployment
    created: bool
    revised: bool
    # The current one, new or not.
    revision: Revision
    # How each uploaded file was read, those that were not stored too.
    files: list[FileReport]


@dataclass(frozen=True)
class Registration:
    """Files and answers that have been analysed, and are ready to be stored."""

    team: Team
    slug: str
    # The revision that it follows, or 0 for a new deployment.
    follows: int
    agent: AgentName
    # The CI job that its files were given for, or empty.
    job: str
    analysis: Analysis
    uploaded: list[FileReport]
    # From a manifest among the files.
    details: dict[str, str]
    has_files: bool
    has_answers: bool


@repeat_if_outdated
def register_deployment(
    *,
    team: Team,
    slug: str,
    details: Details | None = None,
    files: Sequence[SourceFile] | None = None,
    answers: Boundary | None = None,
    agent: AgentName | None = None,
    expected_revision: int | None = None,
    pushed: bool = False,
    precondition: Callable[[], None] = lambda: None,
    by: Actor,
) -> Registered:
    """Create or update. `files` replace the stored files and `answers` the stored answers; None keeps them.

    With `expected_revision` (0 for a new deployment), it refuses to overwrite what the caller has not seen.
    `pushed` says that a program sent it, and so will be missed if it stops.
    `precondition` is called with the deployment locked, and may raise to refuse the write.
    """
    require_writer(by, team)
    precondition()
    head, catalog = current_head(), current_catalog()
    registration = analyse_registration(
        team=team,
        slug=slug,
        files=files,
        answers=answers,
        agent=agent,
        expected_revision=expected_revision,
        on_machine=bool(details and details.get("machine")),
        repository=details.get("repository") if details else None,
        catalog=catalog,
        by=by,
    )
    with transaction.atomic():
        lock_slug(team.pk, slug)
        precondition()
        require_same_inheritance(head)
        return store_registration(registration, details=details or {}, pushed=pushed, by=by)


def analyse_registration(
    *,
    team: Team,
    slug: str,
    files: Sequence[SourceFile] | None = None,
    answers: Boundary | None = None,
    agent: AgentName | None = None,
    expected_revision: int | None = None,
    on_machine: bool = False,
    repository: Repository | None = None,
    catalog: Catalog,
    by: Actor,
) -> Registration:
    """Reads and analyses files and answers for `store_registration`. It is slow, so call it outside a transaction."""
    deployment = deployment_named(team, storable(slug)) or _new_deployment(team, slug, by)
    current = deployment.current_revision() if deployment.pk else None
    _check_expected(deployment, expected_revision)
    if on_machine:
        deployment.place = Place.MACHINE
    if repository:
        # It inherits the answers for the repository's source.
        deployment.repository = repository
    if not current and not files and answers is None:
        raise ValidationError("A new deployment needs files, a boundary, or both.")
    stored_agent, asked = deployment.agent or None, agent or named_agent(answers)

    def answers_for(chosen: AgentName) -> Boundary:
        earlier = current.answers if current else None
        said = storable_answers(answers or earlier or Boundary(), said_by=by.username, earlier=earlier, catalog=catalog)
        return said.model_copy(update={"agent": said.agent.model_copy(update={"name": chosen})})

    if current and stored_agent and files is None and asked in (None, stored_agent):
        chosen, reading = stored_agent, Reading([], {}, job=deployment.job)
        analysis = analyse_stored(deployment, current, answers_for(chosen), catalog)
    else:
        own_files = with_redacted_paths(files) if files is not None else current.own_files() if current else []
        own_files, reading = read_in_place(own_files, deployment.job)
        chosen = choose_agent(reading, asked=asked, fallback=stored_agent)
        refuse_unreadable(reading, chosen)
        said = answers_for(chosen)
        composed = compose(
            agent=chosen,
            files=own_files,
            answers=said,
            team=team,
            deployment=deployment,
            catalog=catalog,
            alone=reading,
        )
        said = without_unused_descriptions(said, composed.boundary)
        analysis = analysis_of(composed, said, policy.policy_faults(composed.boundary))
    from_manifest = {name: value for name, value in reading.details.items() if name in Details.__annotations__}
    return Registration(
        team=team,
        slug=slug,
        follows=current.number if current else 0,
        agent=chosen,
        job=reading.job,
        analysis=analysis,
        uploaded=reading.files,
        details=details_to_take(deployment, from_manifest) if files is not None else {},
        has_files=files is not None,
        has_answers=answers is not None,
    )


def store_registration(registration: Registration, *, details: Details, pushed: bool = False, by: Actor) -> Registered:
    """Call it in a transaction, with the deployment locked, after `require_same_inheritance`."""
    team, slug, analysis = registration.team, registration.slug, registration.analysis
    require_writer(by, team)
    # A push often runs under somebody else's token, so what it brings belongs to the team.
    deployment = deployment_named(team, storable(slug)) or _new_deployment(team, slug, None if pushed else by)
    current = deployment.current_revision() if deployment.pk else None
    if registration.follows != (current.number if current else 0):
        raise OutdatedError
    machine = details.get("machine", deployment.machine_id)
    place = Place.CI if registration.job else Place.MACHINE if machine else Place.REPOSITORY
    given = registration.details | dict(details) | {"job": registration.job, "place": place.value}
    changes = _apply_details(deployment, given, registration.agent, by)
    event = _save(deployment, changes, seen=registration.has_files or registration.has_answers, pushed=pushed, by=by)

    cause = "Registered" if not current else "Edited" if registration.has_answers else "Files uploaded"
    if revised := revise(deployment, analysis, current=current, cause=cause, by=by):
        why = Cause(Trigger.REVISION, f"revision:{revised.revision.number}", revised.event.summary)
        order = Order(deployment, why, by, revised.revision, (event, revised.event), analysis.policy_faults)
        take_audits([order], current_catalog())
        return Registered(deployment, not current, True, revised.revision, registration.uploaded)
    _audit_if_it_matters(deployment, log_events([event])[0], changes, pushed=pushed, by=by)
    return Registered(deployment, False, False, cast(Revision, current), registration.uploaded)


def _save(deployment: Deployment, changes: dict[str, list[str]], *, seen: bool, pushed: bool, by: Actor) -> Event:
    """Saves the deployment, and returns the event to log."""
    created, now = deployment.pk is None, timezone.now()
    if seen:
        deployment.last_seen_at = now
    if pushed:
        deployment.pushes, deployment.last_pushed_at = deployment.pushes + 1, now
    deployment.full_clean(exclude=["team", "owner"], validate_constraints=False)
    if deployment.external_id and "external_id" in changes:
        require_free_external_id(deployment)
    if created or "product" in changes:
        deployment.product_slug = product_named(deployment.product).slug if deployment.product else ""
    deployment.audit_due_at = Organization.current().due_date_of(deployment)
    deployment.save()
    if created:
        return new_event(by, "deployment.registered", f"Registered {deployment.name}", deployment=deployment)
    if not changes:
        return new_event(by, "deployment.seen", "Sent again", deployment=deployment)
    summary = "; ".join(f"{name}: {old or 'none'} → {new or 'none'}" for name, (old, new) in changes.items())
    return new_event(by, "deployment.changed", f"Changed {summary}", deployment=deployment, changes=changes)


def _audit_if_it_matters(
    deployment: Deployment, event: Event, changes: dict[str, list[str]], *, pushed: bool, by: Actor
) -> None:
    if changes.keys() & {"tier", "lifecycle"}:
        take_audit(deployment, Cause.of(Trigger.DETAILS, event), by=by)
    elif pushed and deployment.findings.open().filter(rule="deployment-silent").exists():
        take_audit(deployment, Cause.of(Trigger.SILENCE, event, "It is pushing again"), by=by)
    elif changes:
        # It may now belong in other totals.
        recount([deployment], current_catalog(), deployment.findings.open())


def _new_deployment(team: Team, slug: str, by: Actor | None) -> Deployment:
    if redact(slug) != slug:
        raise ValidationError({"slug": "This looks like a secret, and a short id is shown everywhere."})
    return Deployment(team=team, slug=slug, name=slug, revision_number=1, owner=by if isinstance(by, User) else None)


def _check_expected(deployment: Deployment, expected: int | None) -> None:
    if expected == 0 and deployment.pk:
        raise ValidationError({"slug": "This team already has a deployment with this short id."})
    if expected and expected != (saved := deployment.revision_number if deployment.pk else 0):
        raise ValidationError(f"Somebody saved revision {saved} after you opened it.")


def _apply_details(
    deployment: Deployment, details: dict[str, object], agent: AgentName, by: Actor
) -> dict[str, list[str]]:
    """Returns the old and the new value of each detail that changed."""
    check_rights(deployment if deployment.pk else None, details, by)
    owner = details.get("owner")
    if (
        isinstance(owner, User)
        and owner != deployment.owner
        and not Team.objects.writable_by(owner).filter(pk=deployment.team_id).exists()
    ):
        raise ValidationError({"owner": "The owner must be in the team, or a reviewer."})
    # The product follows the agent until somebody names it.
    if not details.get("product") and (
        details.get("product") == "" or deployment.product in ("", *AGENT_LABELS.values())
    ):
        details = details | {"product": "" if agent == "other" else label_of(agent, in_ci=bool(details.get("job")))}
    changes = {}
    for name, given in (details | {"agent": agent}).items():
        old, new = getattr(deployment, name), _storable_detail(name, given)
        if old != new:
            changes[name] = [str(old or ""), str(new or "")]
            setattr(deployment, name, new)
            deployment.updated_at = timezone.now()
    return changes


def _storable_detail(name: str, given: object) -> object:
    if not isinstance(given, str):
        return given
    return checked_external_id(given) if name == "external_id" else redact(storable(given))


def check_rights(deployment: Deployment | None, details: dict[str, object], by: Actor) -> None:
    """Requires a reviewer for details that make a deployment's gaps count for less. None is a new deployment."""
    if deployment is None:
        if details.get("lifecycle") == Lifecycle.RETIRED:
            require_reviewer(by, "retire a deployment")
        return
    if details.get("tier") in Tier.values[: Tier.values.index(deployment.tier)]:
        require_reviewer(by, "lower a deployment's tier")
    lifecycle = details.get("lifecycle", deployment.lifecycle)
    if lifecycle != deployment.lifecycle and lifecycle != Lifecycle.ACTIVE:
        require_reviewer(by, "retire a deployment or take it out of service")
