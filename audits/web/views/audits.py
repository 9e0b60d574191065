"""The audit queue, a deployment's audits, and one audit."""

from datetime import datetime
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Max
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_safe

from audits.actions import reviews as actions
from audits.core.assessment.changes import finding_name
from audits.core.assessment.expiry import as_of
from audits.models import Audit, Deployment, Lifecycle, Organization, Review
from audits.models.audits import GRACE
from audits.models.deployments import HABITUAL_PUSHES, is_outdated
from audits.queries import audits as queries
from audits.queries.catalog import current_catalog
from audits.queries.reviews import since_sign_off
from audits.queries.sheets import last_reviewed
from audits.web.access import Request, detail_readers, reviewers, writers
from audits.web.forms.base import Form, refusals_into
from audits.web.forms.filters import SelectionForm
from audits.web.forms.settings import CadenceForm, PastDayForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, page_of, sent, ticked
from audits.web.views.deployments import deployment_context

_MOST_LISTED = actions.MOST_AT_ONCE


@form_page
@detail_readers
@versioned
def audits(request: Request) -> HttpResponse:
    filters, action = SelectionForm(request.user, request.GET), Form(sent(request))
    selection = filters.selection()
    reviews = queries.open_reviews(request.user, selection)
    confirmed, unconfirmed = reviews.exclude(confirmed_at=None), reviews.filter(confirmed_at=None)
    if action.is_valid():
        reviewers.check(request.user)
        with refusals_into(action):
            if not (chosen := list(Review.objects.visible_to(request.user).filter(pk__in=ticked(request)))):
                raise ValidationError("Tick the audits to sign off.")
            shown = _shown(request, [review.deployment_id for review in chosen])
            actions.sign_off(reviews=chosen, audits=shown, note=request.POST.get("note", ""), by=request.user)
            messages.success(request, f"Signed off {len(chosen):,} audit{pluralize(len(chosen))}.")
            return redirect(request.get_full_path())
    falling_due = queries.falling_due(request.user, selection)
    recent = selection.narrow(queries.visible_audits(request.user), through="deployment__")
    listed = confirmed.annotate(latest_audit=Max("deployment__audits")).order_by("deployment__team__name", "due_at")
    to_sign: list[Any] = list(listed.annotate(was_outdated=is_outdated("deployment"))[:_MOST_LISTED])
    for review in to_sign:
        review.deployment.was_outdated = review.was_outdated
    context = {
        "form": filters,
        "action": action,
        "grace": GRACE.days,
        "now": timezone.now(),
        "counts": {
            "overdue": reviews.overdue().count(),
            "due": unconfirmed.count(),
            "confirmed": confirmed.count(),
            "soon": falling_due.count(),
        },
        "to_sign": to_sign,
        "comparisons": since_sign_off([review.latest_audit for review in to_sign], current_catalog()),
        "ticked": ticked(request),
        "to_confirm": unconfirmed[:_MOST_LISTED],
        "falling_due": falling_due[:10],
        "most": _MOST_LISTED,
        "page": page_of(request, recent, 15),
    }
    return render(request, "audits/queue.html", context)


@form_page
@versioned
def of_deployment(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    deployment, organization = context["deployment"], Organization.current()
    form = CadenceForm(sent(request), initial={"days": deployment.cadence_days})
    if form.is_bound:
        writers.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            messages.success(request, _run_button(request, deployment, form))
            return redirect(request.path)
    past = PastDayForm(request.GET if "date" in request.GET else None)
    audits = queries.visible_audits(request.user).filter(deployment=deployment)
    if past.is_valid():
        moment = min(past.cleaned_data["date"], timezone.now())
        if then := audits.filter(taken_at__lte=moment).first():
            return _audit_page(request, then, moment)
        past.add_error("date", "It was not registered yet.")
    review = deployment.reviews.open().select_related("confirmed_by").first()
    if review:
        latest = audits[0]
        context |= {"latest": latest, "since": since_sign_off([latest.pk], context["catalog"]).get(latest.pk)}
    context |= {
        "errors": form.non_field_errors(),
        # The page's other forms send no cadence, and their refusal must not empty its field.
        "form": form if form.data.get("do") == "cadence" else CadenceForm(initial=form.initial),
        "past": past,
        "page": page_of(request, audits, 20),
        "review": review,
        "last_review": deployment.reviews.filter(signed_at=deployment.reviewed_at).select_related("signed_by").last(),
        "was_reviewed": last_reviewed(deployment) is not None,
        "cadence": organization.cadence_of(deployment),
        # A machine is expected to report until it is removed.
        "silence_days": None
        if deployment.machine_id or deployment.pushes < HABITUAL_PUSHES
        else organization.silence_days,
    }
    return render(request, "deployments/audits.html", context)


def _shown(request: Request, deployments: list[int]) -> list[Audit]:
    """The audits of these deployments that the page showed."""
    return list(Audit.objects.filter(pk__in=ticked(request, "audit"), deployment__in=deployments))


def _run_button(request: Request, deployment: Deployment, form: CadenceForm) -> str:
    user, button = request.user, request.POST.get("do")
    if button == "audit":
        to_review = user.is_reviewer and deployment.lifecycle == Lifecycle.ACTIVE
        take = actions.start_review if to_review else actions.ask_for_audit
        changes = len(take(deployment=deployment, by=user).changes)
        next_step = " It can be confirmed and signed off." if to_review else ""
        return f"Audited, with {changes or 'no'} change{pluralize(changes)} since the audit before.{next_step}"
    if button == "cadence":
        actions.set_cadence(deployment=deployment, days=form.cleaned_data["days"], seen=seen(request), by=user)
        return "Saved."
    if button == "no-pushes":
        actions.stop_expecting_pushes(deployment=deployment, seen=seen(request), by=user)
        return "Pushes are no longer expected."
    shown = _shown(request, [deployment.pk])
    review = actions.review_of(shown[0]) if shown else deployment.reviews.open().first()
    if review and button == "confirm":
        revision = next(iter(ticked(request, "revision")), 0)
        actions.confirm_boundary(review=review, revision_number=revision, audit=next(iter(shown), None), by=user)
        return "Confirmed. A reviewer can now sign off."
    if review and button == "sign":
        actions.sign_off(reviews=[review], audits=shown, note=request.POST.get("note", ""), by=user)
        return "Signed off."
    raise ValidationError("No audit of this deployment is waiting.")


@require_safe
def audit(request: Request, pk: int) -> HttpResponse:
    return _audit_page(request, get_object_or_404(queries.visible_audits(request.user), pk=pk), None)


def _audit_page(request: Request, audit: Audit, moment: datetime | None) -> HttpResponse:
    catalog, assessment = current_catalog(), as_of(audit.assessment, moment or audit.taken_at)
    context = {
        "audit": audit,
        "moment": moment,
        "is_newest": not audit.deployment.audits.filter(pk__gt=audit.pk).exists(),
        "since": since_sign_off([audit.pk], catalog).get(audit.pk),
        "assessment": assessment,
        "catalog": catalog,
        "findings": [(finding_name(catalog, one.title, one.subject), one) for one in assessment.findings],
    }
    return render(request, "audits/detail.html", context)
