"""The organization's changes to the crosswalk: overridden cells, and its own control kinds."""

from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from audits.core.assessment.wording import listing
from audits.core.boundary import FACETS, Boundary
from audits.core.catalog.schema import FEATURES
from audits.models import (
    CrosswalkOverride,
    Deployment,
    Finding,
    Lifecycle,
    Organization,
    OwnKind,
    Revision,
    SharedControl,
    Trigger,
)
from audits.pipeline.actors import log_event, require_reviewer
from audits.pipeline.auditing import Cause
from audits.pipeline.locks import lock_organization
from audits.pipeline.queue import audit_all
from audits.pipeline.versions import require_unchanged
from audits.queries.catalog import current_catalog
from governance.accounts.models import User


@transaction.atomic
def override_cell(*, kind: str, category: str, strength: str, reason: str, seen: int | None = None, by: User) -> None:
    require_reviewer(by, "change the crosswalk")
    lock_organization()
    require_unchanged(seen, _changes_to(kind, category))
    catalog = current_catalog()
    if kind not in catalog.kinds:
        raise ValidationError({"kind": "There is no such control kind."})
    _set_cell(kind, category, strength, reason, by)
    summary = f"Set {catalog.kinds[kind].name} × {catalog.categories[category].short_name} to {strength}: {reason}"
    event = log_event(by, "crosswalk.overridden", summary, kind=kind, category=category, strength=strength)
    audit_all(Deployment.objects.all(), Cause.of(Trigger.CATALOG, event), by=by)


@transaction.atomic
def remove_override(*, override: CrosswalkOverride, seen: int | None = None, by: User) -> None:
    require_reviewer(by, "change the crosswalk")
    lock_organization()
    require_unchanged(seen, _changes_to(override.kind, override.category))
    event = log_event(
        by, "crosswalk.restored", f"Removed the override of {override}", kind=override.kind, category=override.category
    )
    override.delete()
    audit_all(Deployment.objects.all(), Cause.of(Trigger.CATALOG, event), by=by)


@transaction.atomic
def add_kind(
    *,
    slug: str,
    name: str,
    summary: str,
    facet: str,
    category: str,
    strength: str,
    reason: str,
    bypassed_by: Mapping[str, str],
    by: User,
) -> OwnKind:
    """A kind starts with one cell. More are added as overrides."""
    require_reviewer(by, "add a control kind")
    lock_organization()
    catalog = current_catalog()
    if slug in (*catalog.kinds, *catalog.compositions, *catalog.categories, *FEATURES):
        raise ValidationError({"slug": "The catalog already uses this id."})
    if facet not in FACETS:
        raise ValidationError({"facet": "A boundary has no such part."})
    if not set(bypassed_by) <= set(catalog.categories):
        raise ValidationError({"bypassed_by": "There is no such category."})
    kind = OwnKind(slug=slug, name=name, summary=summary, facet=facet, bypassed_by=dict(bypassed_by), added_by=by)
    kind.full_clean()
    kind.save()
    _set_cell(slug, category, strength, reason, by)
    event = log_event(by, "crosswalk.kind_added", f"Added the control kind {name}: {reason}", kind=slug)
    audit_all(Deployment.objects.all(), Cause.of(Trigger.CATALOG, event), by=by)
    return kind


def _changes_to(kind: str, category: str) -> Q:
    return Q(action__startswith="crosswalk.", data__kind=kind, data__category=category)


def _set_cell(kind: str, category: str, strength: str, reason: str, by: User) -> None:
    if category not in current_catalog().categories:
        raise ValidationError({"category": "There is no such category."})
    cell = CrosswalkOverride.objects.filter(kind=kind, category=category).first()
    cell = cell or CrosswalkOverride(kind=kind, category=category)
    cell.strength, cell.reason, cell.set_by, cell.set_at = strength, reason.strip(), by, timezone.now()
    cell.full_clean()
    cell.save()


_MOST_NAMED = 10


@transaction.atomic
def rename_kind(*, kind: OwnKind, name: str, summary: str, seen: int | None = None, by: User) -> None:
    """Changes a kind's name and summary. Its id stays, so whatever declares or tests it is unaffected."""
    require_reviewer(by, "change a control kind")
    kind = _locked(kind)
    require_unchanged(seen, Q(action="crosswalk.kind_renamed", data__kind=kind.slug))
    if (name, summary) == (kind.name, kind.summary):
        return
    said = f"Renamed the control kind {kind} to {name}" if name != kind.name else f"Reworded the control kind {kind}"
    kind.name, kind.summary = name, summary
    kind.full_clean()
    kind.save()
    event = log_event(by, "crosswalk.kind_renamed", said, kind=kind.slug)
    audit_all(Deployment.objects.all(), Cause.of(Trigger.CATALOG, event), by=by)


@transaction.atomic
def remove_kind(*, kind: OwnKind, seen: int | None = None, by: User) -> None:
    """Removes a kind and its cells. One that is in use is refused, since a push that declares it would fail."""
    require_reviewer(by, "remove a control kind")
    kind = _locked(kind)
    require_unchanged(seen, Q(action__startswith="crosswalk.", data__kind=kind.slug))
    if uses := uses_of(kind):
        raise ValidationError(f"It cannot be removed while it is used by {uses}.")
    CrosswalkOverride.objects.filter(kind=kind.slug).delete()
    kind.delete()
    event = log_event(by, "crosswalk.kind_removed", f"Removed the control kind {kind}", kind=kind.slug)
    audit_all(Deployment.objects.all(), Cause.of(Trigger.CATALOG, event), by=by)


def uses_of(kind: OwnKind) -> str:
    """Lists what uses the kind, in words, or returns nothing. An open failed test of it counts as a use."""

    def declares(boundary: Boundary) -> bool:
        return any(control.kind == kind.slug for control in boundary.declared_controls or [])

    in_service = ~Q(deployment__lifecycle=Lifecycle.RETIRED)
    mentioning = Revision.objects.filter(
        in_service, number=F("deployment__revision_number"), boundary_json__contains=f'"{kind.slug}"'
    )
    failures = Finding.objects.open().filter(in_service, rule="test-failed", subject__contains=kind.slug)
    ids = {one.deployment_id for one in mentioning.iterator() if declares(one.boundary)}
    ids |= {one.deployment_id for one in failures if kind.slug in one.subject.split("+")}
    uses = [f"the shared control {one.name}" for one in SharedControl.objects.filter(kind=kind.slug)]
    uses += ["the organization's answers"] * declares(Organization.current().answers)
    named = Deployment.objects.filter(pk__in=sorted(ids)[:_MOST_NAMED]).order_by("pk")
    uses += [f"{team}/{slug}" for team, slug in named.values_list("team__slug", "slug")]
    if len(ids) > _MOST_NAMED:
        uses.append(f"{len(ids) - _MOST_NAMED:,} more deployments")
    return listing(uses) if uses else ""


def _locked(kind: OwnKind) -> OwnKind:
    lock_organization()
    if not (current := OwnKind.objects.filter(pk=kind.pk).first()):
        raise ValidationError("This control kind has been removed.")
    return current
