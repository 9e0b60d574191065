"""Recording, reading, reviewing and sharing evidence."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.dateparse import parse_datetime
from django.views.decorators.http import require_POST, require_safe

from audits.actions import evidence as actions
from audits.agents.registry import AGENT_LABELS
from audits.core.assessment.subjects import can_share, home_category
from audits.core.catalog import Catalog
from audits.exports.downloads import download
from audits.models import Attachment, Evidence, Lifecycle
from audits.probes.report import CONDITIONS
from audits.queries.assessing import matching_deployments
from audits.queries.catalog import current_catalog
from audits.queries.deployments import get_deployment
from audits.queries.evidence import awaiting_review, listed, probe_records, visible_evidence
from audits.web.access import Request, detail_readers, reviewers, writers
from audits.web.forms.base import Form, refusals_as_messages, refusals_into
from audits.web.forms.evidence import EvidenceForm, ReviewForm
from audits.web.forms.filters import SelectionForm
from audits.web.versions import seen, versioned
from audits.web.views.common import PAGE_SIZE, form_page, page_of, sent, ticked
from audits.web.views.deployments import deployment_context


@form_page
@detail_readers
@versioned
def evidence_list(request: Request) -> HttpResponse:
    action = Form(sent(request))
    if action.is_valid() and _accept_ticked(request, action):
        return redirect(request.get_full_path())
    form, show = SelectionForm(request.user, request.GET), request.GET.get("show", "")
    rows = form.selection().narrow(visible_evidence(request.user), through="deployment__")
    if show == "pending":
        rows = awaiting_review(rows.exclude(deployment__lifecycle=Lifecycle.RETIRED))
    page = page_of(request, rows.filter({"failed": Q(result="failed"), "shared": Q(shared=True)}.get(show, Q())))
    context = {"form": form, "page": page, "rows": listed(page, current_catalog()), "show": show}
    context |= {"action": action, "chosen": ticked(request)}
    if show == "pending" and request.user.is_reviewer:
        # What would make a reviewer hesitate is shown beside each tick.
        context |= {"reviewing": True, "doubts": {pk: one.test.doubts for pk, one in probe_records(page).items()}}
    return render(request, "evidence/list.html", context)


def _accept_ticked(request: Request, action: Form) -> bool:
    reviewers.check(request.user)
    passes = list(visible_evidence(request.user).filter(pk__in=ticked(request)))
    with refusals_into(action):
        if not 0 < len(passes) <= PAGE_SIZE:
            raise ValidationError(f"Tick from 1 to {PAGE_SIZE} passes.")
        actions.accept_passes(passes=passes, seen=seen(request), by=request.user)
        messages.success(request, f"Accepted {len(passes)} pass{pluralize(len(passes), 'es')}.")
    return not action.errors


@require_safe
def of_deployment(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    deployment, catalog = context["deployment"], context["catalog"]
    page = page_of(request, visible_evidence(request.user).filter(deployment=deployment))
    context |= {
        "page": page,
        "rows": listed(page, catalog),
        # Its source may be another team's, so the page shows only what the assessment itself uses.
        "borrowed": listed(deployment.borrowed_evidence.select_related("deployment"), catalog, deployment),
    }
    return render(request, "deployments/evidence.html", context)


@form_page
def record(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    writers.check(request.user)
    deployment, initial = context["deployment"], {"subject": request.GET.get("subject")}
    form = EvidenceForm(
        sent(request), request.FILES or None, initial=initial, deployment=deployment, assessment=context["assessment"]
    )
    if form.is_valid():
        given = dict(form.cleaned_data)
        del given["together_with"]
        given["revision_number"] = given.pop("revision")
        given["attachments"] = [(upload.name, upload.read()) for upload in given["attachments"]]
        with refusals_into(form):
            evidence = actions.record_evidence(deployment=deployment, **given, by=request.user)
            messages.success(request, _what_it_does(evidence))
            return redirect(_cell_url(team, slug, evidence.subject, context["catalog"]))
    subject = (form["subject"].value() or "").partition(":")[2]
    context |= {
        "form": form,
        "composition": context["catalog"].compositions.get(subject),
        "kind": context["catalog"].kinds.get(subject),
        "lost_attachments": bool(request.FILES),
    }
    return render(request, "evidence/record.html", context)


def _what_it_does(evidence: Evidence) -> str:
    if evidence.review == Evidence.Review.PENDING:
        return "Recorded. The pass counts once a reviewer accepts it."
    return "Recorded." if evidence.counts else "Recorded. An inconclusive test or a vendor's pass changes no state."


def _cell_url(team: str, slug: str, subject: str, catalog: Catalog, *, scroll: bool = False) -> str:
    """The tab that shows a category, a control or a composition, with its cell open."""
    opened = home_category(catalog.kinds[subject]) if subject in catalog.kinds else subject
    tab = "deployment" if subject in catalog.kinds or subject in catalog.categories else "deployment_compositions"
    return reverse(tab, args=[team, slug], query={"open": opened}, fragment=opened if scroll else None)


@require_safe
def cell(request: Request, team: str, slug: str, subject: str) -> HttpResponse:
    get_deployment(request.user, team, slug)
    detail_readers.check(request.user)
    return redirect(_cell_url(team, slug, subject, current_catalog(), scroll=True))


@form_page
@versioned
def evidence(request: Request, pk: int) -> HttpResponse:
    row = get_object_or_404(visible_evidence(request.user), pk=pk)
    form = ReviewForm(sent(request))
    if form.is_bound:
        reviewers.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            actions.review_evidence(
                evidence=row, accept="accept" in request.POST, **form.cleaned_data, seen=seen(request), by=request.user
            )
            messages.success(request, f"{row.get_review_display()}.")
            return redirect(row)
    catalog = current_catalog()
    context = {
        "evidence": row,
        "shown": listed([row], catalog)[0],
        "composition": catalog.compositions.get(row.subject),
        "kind": catalog.kinds.get(row.subject),
        "probe": probe_records([row]).get(row.pk),
        "conditions": CONDITIONS,
        "agents": AGENT_LABELS,
        "form": form,
        "earlier_reviews": _earlier_reviews(row),
        "shareable": row.counts and can_share(row.digests),
        "matching": matching_deployments(row).count() if request.user.reads_everything else None,
    }
    return render(request, "evidence/detail.html", context)


def _earlier_reviews(row: Evidence) -> list[dict[str, object]]:
    events = row.deployment.events.filter(data__evidence=row.pk, data__has_key="overturned")
    return [one | {"at": parse_datetime(one["at"])} for one in (event.data["overturned"] for event in events)]


@require_POST
def share(request: Request, pk: int) -> HttpResponse:
    row = get_object_or_404(visible_evidence(request.user), pk=pk)
    with refusals_as_messages(request):
        actions.share_evidence(evidence=row, shared="stop" not in request.POST, seen=seen(request), by=request.user)
        messages.success(
            request,
            "It now counts wherever the same settings are in force." if row.shared else "It is no longer shared.",
        )
    return redirect(row)


@require_safe
def attachment(request: Request, pk: int) -> FileResponse:
    return download(get_object_or_404(Attachment.objects.visible_to(request.user), pk=pk))
