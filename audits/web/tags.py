"""Template tags, which every template has without loading them."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from itertools import accumulate
from typing import Any

from django import template
from django.conf import settings
from django.forms import BaseForm
from django.http import HttpRequest
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from audits.actions.withdrawals import is_recent
from audits.core.assessment.baseline import outcome_of
from audits.core.assessment.results import Coverage
from audits.core.assessment.states import ATTESTED, COMPOSITION, COVERAGE, LEFT_OUT, VERDICTS, StateInfo
from audits.core.assessment.wording import MINIMUMS
from audits.core.boundary.facts import section_title
from audits.core.boundary.model import LAYER_WORDS
from audits.core.catalog import Catalog
from audits.models import Audit, Deployment
from audits.queries.advisories import advisories_since, advisory_feed
from audits.queries.audits import QueueStatus, queue_status
from audits.queries.deployment_summaries import DeploymentSummary
from audits.web.form_fields import form_data, hidden_fields
from audits.web.versions import version_inputs
from governance.accounts.models import User

register = template.Library()
register.filter(is_recent)
register.filter(section_title)
register.filter("layer_words", lambda layer: LAYER_WORDS[layer])
register.filter("minimum", lambda least: MINIMUMS[least])

STATES = {
    **LEFT_OUT,
    **COMPOSITION,
    **VERDICTS,
    **COVERAGE,
    **ATTESTED,
    "inconclusive": StateInfo(0, "Inconclusive", "?", "The test showed nothing either way."),
}
_PLURALS = {"falls_short": "fall short", "meets": "meet baseline", "not_assessed": "need answers"}


@register.inclusion_tag("forms/hidden.html", takes_context=True)
def csrf_token(context: template.RequestContext) -> dict[str, Any]:
    """Replaces Django's tag, so that every form is safe to repeat and outlives its session."""
    return {"inputs": hidden_fields(context.request, str(context["csrf_token"]))}


@register.inclusion_tag("forms/hidden.html", takes_context=True)
def version(context: template.Context, form: BaseForm | None = None) -> dict[str, Any]:
    """The hidden inputs that say which version a form was filled in on. See `audits.web.versions`."""
    return {"inputs": version_inputs(context["request"], form)}


@register.inclusion_tag("parts/badge.html")
def badge(state: str, count: int | None = None) -> dict[str, Any]:
    """A state as a glyph and a word, so that it reads without colour."""
    info = STATES[state]
    counted = _PLURALS.get(state, info.word.lower()) if count != 1 else info.word.lower()
    return {"state": state, "glyph": info.glyph, "count": count, "word": info.word if count is None else counted}


@register.inclusion_tag("parts/verdict.html")
def verdict_of(row: Deployment | DeploymentSummary | Audit) -> dict[str, Any]:
    """A row's verdict, with the version of the baseline that gave it."""
    if isinstance(row, Deployment):
        verdict, outdated = row.current_verdict, row.is_outdated
    else:
        verdict, outdated = row.verdict, isinstance(row, DeploymentSummary) and row.outdated
    return {"verdict": verdict, "outdated": outdated, "baseline_version": row.baseline_version}


@register.inclusion_tag("parts/bar.html")
def bar(counts: Sequence[tuple[str, int]]) -> dict[str, Any]:
    """Each state's share as a length. Screen readers skip it, so give the counts beside it."""
    starts = list(accumulate((count for _, count in counts), initial=0))
    return {"parts": zip(counts, starts, strict=False), "whole": starts[-1]}


@register.inclusion_tag("parts/strip.html")
def strip(row: DeploymentSummary, catalog: Catalog) -> dict[str, Any]:
    """A glyph for the state of each category."""
    states = row.states | dict.fromkeys(row.attested, "attested")
    named = [(one.short_name, states.get(one.id, "unknown")) for one in catalog.categories.values()]
    return {"categories": [(name, state, STATES[state]) for name, state in named]}


@register.inclusion_tag("parts/link.html", takes_context=True)
def nav_link(context: template.Context, name: str, label: str, *sections: str) -> dict[str, Any]:
    path, url = context["request"].path, reverse(name)
    return {"url": url, "label": label, "current": path == url or path.startswith(sections)}


@register.inclusion_tag("parts/link.html", takes_context=True)
def tab(context: template.Context, name: str, label: str, *args: str, count: int | None = None) -> dict[str, Any]:
    url = reverse(name, args=args)
    return {"url": url, "label": label, "count": count, "current": context["request"].path == url}


@register.simple_tag
def audit_queue_status(user: Any) -> QueueStatus | None:
    return queue_status(user) if isinstance(user, User) else None


@register.simple_tag
def advisory_warning() -> str:
    return advisory_feed().warning


register.simple_tag(advisories_since)


@register.filter
def entered(request: HttpRequest, name: str) -> str:
    """For an input that belongs to no Django form."""
    return form_data(request).get(name, "")


@register.filter
def verdict_word(verdict: str) -> str:
    return VERDICTS[verdict].word


@register.filter
def against_baseline(cell: Coverage) -> str:
    """Whether a required category has what its baseline asks for, and what that is where it has not."""
    least = cell.required or ""
    if cell.needs_probe and least == "verified":
        return "needs a pass that a probe observed"
    is_met = outcome_of(cell.state, least, of_composition=False) == "meets"
    return "enough for the baseline" if is_met else f"needs {MINIMUMS[least]}"


@register.simple_tag
def is_demo() -> bool:
    return bool(settings.DEMO)


@register.filter
def prose(text: str) -> SafeString:
    """Text in which backticks mark code. It is escaped first, so nothing else in it is markup."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(str(text))))


@register.filter
def mebibytes(size: int) -> str:
    return f"{size / 2**20:g} MiB"


def _marked(form: BaseForm) -> list[tuple[str, str]]:
    if hasattr(form, "marked"):
        return list(form.marked())
    return [(field.id_for_label or field.auto_id, str(field.label)) for field in form.visible_fields() if field.errors]


@register.simple_tag
def fields_with_errors(*forms: BaseForm) -> list[tuple[str, str]]:
    """The id and label of each. A form with inputs beside its own fields lists them in `marked`."""
    return [one for form in forms if form.is_bound for one in _marked(form)]


@register.filter
def at(mapping: Mapping[Any, Any] | None, key: Any) -> Any:
    return mapping.get(key) if mapping else None


@register.filter
def lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")
