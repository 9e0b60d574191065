"""Checks and cleans the answers, dates, external ids and product names that several actions take."""

from datetime import datetime, timedelta

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils import timezone

from audits.core.assessment.wording import day
from audits.core.boundary import Boundary, Origin
from audits.core.boundary.answers import attribute, overlay
from audits.core.boundary.base import storable
from audits.core.boundary.limits import past_limit, repeated_entry
from audits.core.catalog import Catalog
from audits.core.redaction import redact, redact_values
from audits.models import Deployment, Product
from audits.pipeline.locks import lock_slug
from audits.reading import MAX_FILE_BYTES
from audits.reading.keeping.answers import kept_answers

_DERIVED = {
    "job",
    "origins",
    "assumptions",
    "conflicts",
    "faults",
    "unconfirmed",
    "blocked_tool_servers",
    "usual_paths",
}


def storable_answers(answers: Boundary, *, said_by: str, earlier: Boundary | None, catalog: Catalog) -> Boundary:
    """Checks the answers, removes secrets and derived fields, and credits each fact to whoever first gave it."""
    if len(answers.model_dump_json(exclude_defaults=True, exclude=_DERIVED)) > MAX_FILE_BYTES:
        raise ValidationError({"boundary": f"The answers are larger than the limit of {MAX_FILE_BYTES // 2**20} MiB."})
    # Also as they will be read, since one entry can hold many hosts.
    if cause := past_limit(answers, earlier) or past_limit(_as_read(answers), earlier and _as_read(earlier)):
        raise ValidationError({"boundary": f"In the answers, {cause}."})
    for control in answers.declared_controls or []:
        if control.kind not in catalog.kinds:
            raise ValidationError({"boundary": f"The catalog has no control kind {redact(control.kind)!r}."})
    redacted = Boundary.model_validate(kept_answers(redact_values(answers.model_dump(exclude=_DERIVED))))
    # Checked last, since removing a secret can make two names one. Stored answers are never refused.
    if answers != earlier and (cause := repeated_entry(redacted)):
        raise ValidationError({"boundary": cause})
    redacted = redacted.model_copy(update={"origins": answers.origins})
    return attribute(redacted, Origin(kind="person", detail=said_by), earlier=earlier)


def _as_read(answers: Boundary) -> Boundary:
    return overlay(Boundary(), answers)


def require_ahead(field: str, moment: datetime, most_days: int) -> None:
    """Refuses a moment that has passed or is too far ahead, and says which."""
    now = timezone.now()
    if moment <= now:
        raise ValidationError({field: "That day has passed. Choose today or a later one."})
    if moment > now + timedelta(days=most_days):
        # A chosen day counts to its end, so the last whole one is the day before.
        last = day(now + timedelta(days=most_days - 1))
        raise ValidationError({field: f"That is too far ahead. Choose a day up to {last}."})


def conflict(message: str, field: str = NON_FIELD_ERRORS) -> ValidationError:
    """An error that the API answers with 409."""
    return ValidationError({field: ValidationError(message, code="conflict")})


def checked_external_id(given: str) -> str:
    """Refuses an id that looks like a secret. It is never redacted, since that could make two ids equal."""
    external_id = storable(given.strip())
    if redact(named := f"id: {external_id}") != named:
        raise ValidationError({"external_id": "This looks like a secret, and an external id is shown and kept."})
    return external_id


def taken_by(slug: str) -> ValidationError:
    return conflict(f"The team's deployment {slug} has this external id. Give each its own.", "external_id")


def require_free_external_id(deployment: Deployment) -> None:
    """Refuses an external id that the team already uses, since an import finds a deployment by it."""
    lock_slug(deployment.team_id, "external ids")  # No slug has a space.
    holders = Deployment.objects.filter(team=deployment.team_id, external_id=deployment.external_id)
    for slug in holders.values_list("slug", flat=True)[:1]:
        raise taken_by(slug)


def product_named(name: str) -> Product:
    """The product with this name, created if it is new. Call it in a transaction, before logging."""
    return Product.objects.get_or_create(slug=Product.slug_for(name), defaults={"name": name})[0]
