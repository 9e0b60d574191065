"""Campaigns: the list, a new one, one's progress, and the preview of what it sends."""

from datetime import timedelta

from django.contrib import messages
from django.db.models import Case, F, When
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from audits.actions import campaigns as actions
from audits.core.advisories.search_terms import TermsError
from audits.core.boundary.base import storable
from audits.models import Campaign, CampaignItem, Finding
from audits.queries.campaigns import CampaignCause, progress, ticket_counts, tickets_by_repository, visible_items
from audits.queries.catalog import current_catalog
from audits.web.access import Request, detail_readers, overseers, reviewers
from audits.web.form_fields import form_data
from audits.web.forms.base import Form, refusals_as_messages, refusals_into
from audits.web.forms.campaigns import CampaignForm
from audits.web.forms.filters import SelectionForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, page_of, sent

_USUAL_TIME = timedelta(days=14)
_CAMPAIGNS_ON_A_PAGE = 20


def _campaign(request: Request, pk: int) -> Campaign:
    campaign: Campaign = get_object_or_404(Campaign.objects.visible_to(request.user), pk=pk)
    return campaign


@require_safe
@detail_readers
def campaigns(request: Request) -> HttpResponse:
    rows = Campaign.objects.visible_to(request.user).order_by(F("ended_at").desc(nulls_first=True), "deadline", "pk")
    page = page_of(request, rows, _CAMPAIGNS_ON_A_PAGE)
    listed = [(one, progress(CampaignCause(one), request.user)[0]) for one in page]
    return render(request, "campaigns/list.html", {"page": page, "rows": listed})


@form_page
@reviewers
def new(request: Request) -> HttpResponse:
    """The address says what it is about, as the page that links here showed it."""
    about = {name: storable(request.GET.get(name, "")) for name in ("rule", "subject", "key")}
    about["search"] = storable(request.GET.get("q", ""))[:300].strip()
    if not any(about.values()):
        return redirect("campaigns")
    selection = SelectionForm(request.user, request.GET).selection().given()
    planned = Campaign(**about, selection=selection)
    if planned.key:
        planned.rule, planned.subject = Finding.objects.filter(key=planned.key).values_list(
            "rule", "subject"
        ).first() or ("", "")
    cause = CampaignCause(planned)
    try:
        affected = cause.affected()
    except TermsError:
        raise Http404 from None
    name = cause.name(current_catalog())
    sends = Campaign.Sends.ISSUES if planned.search else Campaign.Sends.PULL_REQUESTS
    initial = {"name": name[:150], "deadline": (timezone.now() + _USUAL_TIME).date(), "sends": sends}
    form = CampaignForm(sent(request), initial=initial)
    if form.is_valid():
        with refusals_into(form):
            drafted = actions.draft_campaign(**about, **form.cleaned_data, selection=selection, by=request.user)
            return redirect("campaign_preview", drafted.pk)
    context = {
        "form": form,
        "about": name,
        "selection": selection,
        "deployments": affected.count(),
        "teams": affected.values("team").distinct().count(),
        "alike": Campaign.objects.filter(
            ended_at=None, rule=planned.rule, subject=planned.subject, search=planned.search
        ),
    }
    return render(request, "campaigns/form.html", context)


@form_page
@reviewers
@versioned
def edit(request: Request, pk: int) -> HttpResponse:
    one = _campaign(request, pk)
    initial = {"name": one.name, "deadline": one.deadline.date(), "sends": one.sends, "note": one.note}
    form = CampaignForm(sent(request), initial=initial)
    if form.is_valid():
        with refusals_into(form):
            changed = {name: form.cleaned_data[name] for name in form.changed_data}
            actions.change_campaign(campaign=one, **changed, seen=seen(request), by=request.user)
            return redirect(one)
    return render(request, "campaigns/form.html", {"form": form, "campaign": one})


@require_safe
@detail_readers
def campaign(request: Request, pk: int) -> HttpResponse:
    cause = CampaignCause(one := _campaign(request, pk))
    total, teams = progress(cause, request.user)
    items = visible_items(cause, request.user).select_related("deployment__team", "deployment__owner")
    if team := request.GET.get("team"):
        items = items.filter(deployment__team__slug=storable(team))
    open_first = Case(When(status=CampaignItem.Status.OPEN, then=0), default=1)
    page = page_of(request, items.order_by(open_first, "deployment__team__name", "deployment__name", "pk"))
    context = {
        "campaign": one,
        "about": cause.name(current_catalog()),
        "search_note": cause.exposure.note if one.search else "",
        "total": total,
        "teams": teams,
        "page": page,
        "details": cause.details([item.deployment_id for item in page if item.status == CampaignItem.Status.OPEN]),
        "tickets": tickets_by_repository(one, list(page)),
        "counts": ticket_counts(one) if request.user.reads_everything else {},
    }
    return render(request, "campaigns/detail.html", context)


@form_page
@overseers
def preview(request: Request, pk: int) -> HttpResponse:
    one, form = _campaign(request, pk), Form(sent(request))
    if form.is_bound:
        reviewers.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            digests, public = (list(map(storable, request.POST.getlist(name))) for name in ("chosen", "public"))
            count = actions.confirm_campaign(campaign=one, digests=digests, public=public, by=request.user)
            sending = (
                f"Sending to {count:,} repositor{pluralize(count, 'y,ies')}." if count else "Nothing is being sent."
            )
            messages.success(request, f"The campaign is running. {sending}")
            return redirect(one)
    tickets = one.tickets.select_related("repository").order_by("is_public", "repository__name")
    unsent = tickets.exclude(digest="").exclude(previewed_from="").exclude(digest=F("sent_digest"))
    context = {
        "campaign": one,
        "form": form,
        "chosen": form_data(request).getlist("chosen"),
        "page": page_of(request, unsent.exclude(digest=F("confirmed_digest"), due_at__isnull=False)),
        "counts": ticket_counts(one),
        "total": progress(cause := CampaignCause(one), request.user)[0],
        "in_tickets": cause.to_send()
        .filter(deployment__repository__in=tickets.exclude(digest="").values("repository"))
        .count(),
    }
    return render(request, "campaigns/preview.html", context)


@require_POST
@reviewers
def end(request: Request, pk: int) -> HttpResponse:
    with refusals_as_messages(request):
        actions.end_campaign(campaign=_campaign(request, pk), by=request.user)
    return redirect("campaigns")
