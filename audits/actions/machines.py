"""Enrols machines, stores what they report, and removes them."""

from collections.abc import Iterator, Mapping

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.text import slugify

from audits.actions.deployments import Details, register_deployment
from audits.actions.ownership import assign_team
from audits.actions.retirement import decide_gone, note_gone, note_present
from audits.agents.registry import AGENT_LABELS
from audits.core.boundary.base import storable
from audits.core.boundary.digests import digest_of
from audits.core.formats.installs import Install, installs_file
from audits.core.formats.manifest import MANIFEST
from audits.core.parsing.decoding import without_flaws
from audits.core.parsing.paths import clean_path
from audits.core.redaction import redact
from audits.models import Deployment, Lifecycle, Machine, ManagedFile
from audits.pipeline.actors import Actor, System, log_event, require_reviewer, require_writer
from audits.pipeline.locks import lock_organization
from audits.pipeline.versions import require_unchanged
from audits.reading import TOP, InputError, SourceFile
from audits.reading.places import clean_folder, is_within
from audits.reading.selection import fit, outline
from audits.sources.machine.report import AgentReport, CheckoutReport, MachineReport, file_hash
from governance.accounts.models import Team, Token, token_digest

_HOME = "~"


class _Collector(System):
    """A machine as an actor in the log. Unlike execmap itself, it has no reviewer's rights."""

    is_admin = is_reviewer = False


def _clean(text: str) -> str:
    return redact(storable(text))


@transaction.atomic
def enrol_machine(*, team: Team, name: str, secret: str, token: Token | None = None, by: Actor) -> Machine:
    """`secret` is the token that the machine made for itself, and `token` the one that lets it in."""
    require_writer(by, team)
    given = {"team": team, "name": _clean(name), "enrolled_with": token}
    machine, created = Machine.objects.get_or_create(token_digest=token_digest(secret), defaults=given)
    if created:
        log_event(by, "machine.enrolled", f"Enrolled the machine {machine.name}", machine=machine.pk, team=team.slug)
    return machine


def store_report(*, machine: Machine, report: MachineReport) -> list[str]:
    """Registers each agent and checkout, and retires those that have gone. Returns why any was refused."""
    by, refused, seen = _Collector(f"machine {machine.pk}"), [], set()
    machine.name, machine.system = _clean(report.name), report.system
    known = {(one.agent, one.pushed_from): one for one in machine.deployments.select_related("team")}
    for agent in report.agents:
        for checkout in (None, *agent.checkouts):
            place = _place(checkout)
            seen.add(key := (agent.agent, _pushed_from(machine, place)))
            try:
                known[key] = _register(machine, agent, checkout, known.get(key), by)
            except (InputError, ValidationError) as error:
                cause = " ".join(error.messages) if isinstance(error, ValidationError) else str(error)
                refused.append(_clean(f"{AGENT_LABELS[agent.agent]} in {place}: {cause}"))
    unread = [_pushed_from(machine, folder) for folder in report.unread_folders]
    for key, deployment in known.items():
        if key in seen:
            note_present(deployment=deployment, by=by)
        elif not any(is_within(deployment.pushed_from, folder) for folder in unread):
            note_gone(deployment=deployment, by=by)
    with transaction.atomic():
        machine.problems = [*refused, *(f"{_clean(one)} could not be read." for one in _unread(report))]
        machine.last_seen_at = timezone.now()
        machine.save(update_fields=["name", "system", "problems", "last_seen_at"])
        machine.managed_files.all().delete()
        ManagedFile.objects.bulk_create(_managed_files(machine, report))
    return refused


def _unread(report: MachineReport) -> Iterator[str]:
    yield from report.unread_folders
    for agent in report.agents:
        yield from agent.unread_files
        yield from (f"{checkout.path}/{path}" for checkout in agent.checkouts for path in checkout.unread_files)


def _place(checkout: CheckoutReport | None) -> str:
    if not checkout:
        return _HOME
    return checkout.path if checkout.folder == TOP else f"{checkout.path}/{checkout.folder}"


def _pushed_from(machine: Machine, place: str) -> str:
    return _clean(machine.place_prefix + place)[:500]


def _register(
    machine: Machine, agent: AgentReport, checkout: CheckoutReport | None, known: Deployment | None, by: Actor
) -> Deployment:
    place, label = _place(checkout), AGENT_LABELS[agent.agent]
    pushed_from, where = _pushed_from(machine, place), f" in {place}" if checkout else ""
    details: Details = {"machine": machine, "pushed_from": pushed_from}
    if not known:
        details["name"] = f"{label} on {machine.name}{where}"[:200]
    words = slugify(f"{machine.name[:25]} {place.rpartition('/')[2][:25]}")[:50]
    installs = [Install(path, version) for path, version in agent.installs.items()]
    unread = [*agent.unread_files, *(checkout.unread_files if checkout else ())]
    texts = agent.managed_files | agent.user_files | (checkout.files if checkout else {})
    record = installs_file(_HOME, agent.agent, installs, unread)
    folder = clean_folder(checkout.folder) if checkout else TOP
    return register_deployment(
        team=known.team if known else machine.team,
        slug=known.slug if known else f"{words}-{agent.agent}-{digest_of(pushed_from)[:8]}".lstrip("-"),
        details=details,
        files=fit(list(_sources(texts | {record.path: record.text}, folder))),
        agent=agent.agent,
        # A new one never takes over a deployment that has its slug.
        expected_revision=None if known else 0,
        pushed=True,
        by=by,
    ).deployment


def _sources(texts: Mapping[str, str], folder: str) -> Iterator[SourceFile]:
    """Without manifests, by which a machine could answer for people."""
    for path, text in texts.items():
        source = SourceFile(clean_path(path), text, folder="" if folder == TOP else folder)
        if outline(without_flaws(source)[0]).format != MANIFEST.name:
            yield source


def _managed_files(machine: Machine, report: MachineReport) -> Iterator[ManagedFile]:
    for agent in report.agents:
        for path, sha256 in agent.managed_hashes.items():
            kept = file_hash(agent.managed_files[path]) if path in agent.managed_files else ""
            yield ManagedFile(machine=machine, path=_clean(path)[:500], sha256=sha256, kept_sha256=kept)


def move_machine(*, machine: Machine, team: Team, seen: int | None = None, by: Actor) -> None:
    require_reviewer(by, "give a machine to a team")
    with transaction.atomic():
        lock_organization()
        require_unchanged(seen, Q(action__startswith="machine.", data__machine=machine.pk))
        Machine.objects.filter(pk=machine.pk).update(team=team)
        log_event(by, "machine.moved", f"Gave the machine {machine.name} to {team.name}", machine=machine.pk)
    assign_team(deployments=list(machine.deployments.all()), team=team, by=by)


@transaction.atomic
def remove_machine(*, machine: Machine, by: Actor) -> None:
    """Its token stops working, and its deployments are retired."""
    require_reviewer(by, "remove a machine")
    lock_organization()
    if Machine.objects.in_use().filter(pk=machine.pk).update(removed_at=timezone.now()):
        log_event(by, "machine.removed", f"Removed the machine {machine.name}", machine=machine.pk)
        decide_gone(deployments=list(machine.deployments.exclude(lifecycle=Lifecycle.RETIRED)), retire=True, by=by)
