"""The audit queue, a deployment's audits, and one audit."""

from datetime import datetime

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_safe

from audits.actions import reviews as actions
from audits.assessment.changes import finding_name
from audits.assessment.lapsing import as_of
from audits.models import Audit, Deployment, Organization
from audits.models.audits import GRACE
from audits.models.deployments import HABITUAL_PUSHES
from audits.queries import audits as queries
from audits.queries.catalog import current_catalog
from audits.queries.sheets import last_reviewed
from audits.web.access import Request, detail_readers, reviewers, writers
from audits.web.forms.base import Form, refusals_into
from audits.web.forms.filters import SelectionForm
from audits.web.forms.upkeep import CadenceForm, PastDayForm
from audits.web.views.common import form_page, page_of, sent, ticked
from audits.web.views.deployments import deployment_context

_MOST_LISTED = 200


@form_page
@detail_readers
def audits(request: Request) -> HttpResponse:
    filters, action = SelectionForm(request.user, request.GET), Form(sent(request))
    selection = filters.selection()
    reviews = queries.open_reviews(request.user, selection)
    confirmed, unconfirmed = reviews.exclude(confirmed_at=None), reviews.filter(confirmed_at=None)
    if action.is_valid():
        reviewers.check(request.user)
        with refusals_into(action):
            if not (chosen := list(reviews.filter(pk__in=ticked(request)))):
                raise ValidationError("Tick the audits to sign off.")
            actions.sign_off(reviews=chosen, note=request.POST.get("note", ""), by=request.user)
            messages.success(request, f"Signed off {len(chosen):,} audit{pluralize(len(chosen))}.")
            return redirect(request.get_full_path())
    falling_due = queries.falling_due(request.user, selection)
    recent = selection.narrow(queries.visible_audits(request.user), through="deployment__")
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
        "to_sign": confirmed.order_by("deployment__team__name", "due_at")[:_MOST_LISTED],
        "to_confirm": unconfirmed[:_MOST_LISTED],
        "falling_due": falling_due[:10],
        "most": _MOST_LISTED,
        "page": page_of(request, recent, 15),
    }
    return render(request, "audits/queue.html", context)


@form_page
def of_deployment(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    deployment, organization = context["deployment"], Organization.current()
    form = CadenceForm(sent(request), initial={"days": deployment.cadence_days})
    if form.is_bound:
        writers.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            messages.success(request, _done(request, deployment, form))
            return redirect(request.path)
    past = PastDayForm(request.GET if "date" in request.GET else None)
    audits = queries.visible_audits(request.user).filter(deployment=deployment)
    if past.is_valid():
        moment = min(past.cleaned_data["date"], timezone.now())
        if then := audits.filter(taken_at__lte=moment).first():
            return _audit_page(request, then, moment)
        past.add_error("date", "It was not registered yet.")
    context |= {
        "form": form,
        "past": past,
        "page": page_of(request, audits, 20),
        "review": deployment.reviews.open().select_related("confirmed_by").first(),
        "last_review": deployment.reviews.filter(signed_at=deployment.reviewed_at).select_related("signed_by").last(),
        "was_reviewed": last_reviewed(deployment) is not None,
        "cadence": organization.cadence_of(deployment),
        "silence_days": organization.silence_days if deployment.pushes >= HABITUAL_PUSHES else None,
    }
    return render(request, "deployments/audits.html", context)


def _done(request: Request, deployment: Deployment, form: CadenceForm) -> str:
    user, deed = request.user, request.POST.get("do")
    if deed == "audit":
        changes = len(actions.ask_for_audit(deployment=deployment, by=user).changes)
        return f"Audited, with {changes or 'no'} change{pluralize(changes)}."
    if deed == "cadence":
        actions.set_cadence(deployment=deployment, days=form.cleaned_data["days"], by=user)
        return "Saved."
    if deed == "no-pushes":
        actions.stop_expecting_pushes(deployment=deployment, by=user)
        return "Pushes are no longer expected."
    review = deployment.reviews.open().first()
    if review and deed == "confirm":
        actions.confirm_boundary(review=review, revision_number=next(iter(ticked(request, "revision")), 0), by=user)
        return "Confirmed. A reviewer can now sign off."
    if review and deed == "sign":
        actions.sign_off(reviews=[review], note=request.POST.get("note", ""), by=user)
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
        "changes": [one for one in audit.changes if one["kind"] != "severity"],
        "regraded": [one for one in audit.changes if one["kind"] == "severity"],
        "assessment": assessment,
        "catalog": catalog,
        "findings": [(finding_name(catalog, one.title, one.subject), one) for one in assessment.findings],
    }
    return render(request, "audits/detail.html", context)
