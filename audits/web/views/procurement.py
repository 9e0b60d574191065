"""Products, evaluations, their comparison, and baselines."""

from io import BytesIO

from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from audits.actions.baselines import check_baseline, save_baseline
from audits.actions.evaluations import confirm_answers, evaluate, propose_deployment
from audits.core.assessment.changes import finding_name
from audits.core.assessment.questions import vendor_questions
from audits.core.assessment.subjects import subject_name
from audits.core.boundary.digests import digest_of
from audits.models import BaselineVersion
from audits.queries import procurement as queries
from audits.queries.baselines import all_baselines, effect_of, governs_a_tier
from audits.queries.catalog import current_catalog
from audits.queries.deployments import list_order
from audits.queries.replies import answers_of, replies_of
from audits.spreadsheets import XLSX_TYPE
from audits.spreadsheets.questionnaire_file import questionnaire_xlsx
from audits.web.access import Request, evaluators, reviewers
from audits.web.form_fields import form_data
from audits.web.forms.base import refusals_into
from audits.web.forms.procurement import BaselineForm, ConfirmationForm, EvaluationForm, ProposalForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, ids_in, page_of, sent

_MOST_COMPARED, _MOST_PRODUCTS = 6, 100


@form_page
def procurement(request: Request) -> HttpResponse:
    user, form = request.user, EvaluationForm(sent(request), request.FILES or None)
    if form.is_bound:
        evaluators.check(user)
    if form.is_valid():
        with refusals_into(form):
            return redirect(evaluate(**form.arguments(current_catalog()), by=user)[0])
    products = queries.visible_products(user)
    context = {
        "form": form,
        "can_evaluate": evaluators.allowed(user),
        "products": queries.summarise(user, list(products[:_MOST_PRODUCTS])),
        "product_count": products.count(),
        "page": page_of(request, queries.visible_evaluations(user), 15),
        "baselines": all_baselines(),
        "lost_files": bool(request.FILES),
    }
    return render(request, "procurement/home.html", context)


@require_safe
def product(request: Request, product: str) -> HttpResponse:
    user = request.user
    found = get_object_or_404(queries.visible_products(user), slug=product)
    deployments = queries.in_service(user).filter(product_slug=product).select_related("team", "posture")
    summary = queries.summarise(user, [found])[0]
    count = summary.deployments + summary.proposed
    context = {
        "summary": summary,
        "page": page_of(request, deployments.order_by(*list_order(user)), 25, count=count),
        "evaluations": queries.visible_evaluations(user).filter(product=found)[:25],
        "baselines": all_baselines(),
    }
    return render(request, "procurement/product.html", context)


@form_page
@versioned
def evaluation(request: Request, pk: int) -> HttpResponse:
    user, catalog = request.user, current_catalog()
    found = get_object_or_404(queries.visible_evaluations(user), pk=pk)
    confirming = "confirm" in form_data(request)
    form = ProposalForm(None if confirming else sent(request), user=user, initial={"slug": slugify(str(found))[:80]})
    confirmation = ConfirmationForm(sent(request) if confirming else None, answers=answers_of(found))
    if request.method == "POST":
        evaluators.check(user)
    if confirmation.is_valid():
        with refusals_into(confirmation):
            again = confirm_answers(evaluation=found, confirmed=confirmation.confirmed(), seen=seen(request), by=user)
            messages.success(request, "Evaluated again with your answers. The earlier evaluation is kept.")
            return redirect(again)
    if form.is_valid():
        with refusals_into(form):
            deployment, _ = propose_deployment(evaluation=found, **form.cleaned_data, seen=seen(request), by=user)
            messages.success(
                request, f"Proposed to {deployment.team}. It is on no heatmap until the team makes it active."
            )
            return redirect(found)
    assessment = queries.shown_assessment(found, reads_files=user.reads_details)
    left_out = {name: one for name, one in assessment.compositions_left_out.items() if one.required}
    context = {
        "evaluation": found,
        "assessment": assessment,
        "compositions": [
            (subject_name(catalog, name), one) for name, one in (assessment.compositions | left_out).items()
        ],
        "waived": [subject_name(catalog, name) for name, one in left_out.items() if one.state == "missing"],
        "findings": [
            (finding_name(catalog, one.title, one.subject), one)
            for one in assessment.findings
            # The verdict's reasons say these.
            if not one.rule.startswith("baseline-")
        ],
        "catalog": catalog,
        "form": form,
        "confirmation": confirmation,
        "replies": replies_of(found),
        "can_evaluate": evaluators.allowed(user),
        "baseline": all_baselines().get(found.judgement.baseline),
        "questions": vendor_questions(found.assessment, catalog),
        "tests": [(subject_name(catalog, one["subject"]), one) for one in found.evidence],
        "proposals": found.deployments.listed_for(user).select_related("team"),
    }
    return render(request, "procurement/evaluation.html", context)


@require_safe
def compare(request: Request) -> HttpResponse:
    chosen, catalog = ids_in(request.GET.getlist("chosen")), current_catalog()
    candidates = list(
        queries.visible_evaluations(request.user).filter(pk__in=chosen[:100]).order_by("pk")[:_MOST_COMPARED]
    )
    assessments = [queries.shown_assessment(one, reads_files=request.user.reads_details) for one in candidates]
    categories = [(one, [found.coverage.get(one.id) for found in assessments]) for one in catalog.categories.values()]
    compositions = [
        (one, [found.compositions.get(one.id) or found.compositions_left_out.get(one.id) for found in assessments])
        for one in catalog.compositions.values()
    ]
    for rows in (categories, compositions):
        rows.sort(key=lambda row: not any(cell and cell.required for cell in row[1]))
    context = {
        "candidates": candidates,
        "most": _MOST_COMPARED if len(chosen) > _MOST_COMPARED else None,
        "unlike": len({(one.judgement.baseline, one.judgement.baseline_version) for one in candidates}) > 1,
        "categories": categories,
        "compositions": compositions,
        "baselines": all_baselines(),
    }
    return render(request, "procurement/compare.html", context)


@require_safe
def questionnaire(request: Request, pk: int | None = None) -> FileResponse:
    """For an evaluation, it opens with the questions that its gaps raise."""
    catalog, asked = current_catalog(), []
    if pk is not None:
        asked = vendor_questions(
            get_object_or_404(queries.visible_evaluations(request.user), pk=pk).assessment, catalog
        )
    content = BytesIO(questionnaire_xlsx(catalog, asked))
    return FileResponse(
        content, as_attachment=True, filename="agent-security-questionnaire.xlsx", content_type=XLSX_TYPE
    )


@require_safe
def baselines(request: Request) -> HttpResponse:
    saved = {(row.slug, row.version): row for row in BaselineVersion.objects.all()}
    rows = [(one, governs_a_tier(one), saved.get((one.id, one.version))) for one in all_baselines().values()]
    return render(request, "procurement/baselines.html", {"rows": rows, "catalog": current_catalog()})


@form_page
@reviewers
@versioned
def edit_baseline(request: Request, baseline: str | None = None) -> HttpResponse:
    edited = all_baselines().get(baseline or "")
    if baseline and not edited:
        raise Http404
    form = BaselineForm(sent(request), edited=edited, catalog=current_catalog())
    context: dict[str, object] = {"form": form, "edited": edited}
    if form.is_valid():
        with refusals_into(form):
            draft = form.baseline()
            check_baseline(draft)
            previewed = digest_of(draft.model_dump_json())
            # What is saved is what was previewed: an edit after the preview is previewed again.
            if request.POST.get("save") == previewed:
                saved = save_baseline(baseline=draft, seen=seen(request) if edited else None, by=request.user)
                messages.success(request, f"Saved {saved.name} as version {saved.version}.")
                return redirect("baselines")
            context |= {
                "effect": effect_of(draft, current_catalog()),
                "draft": draft,
                "governs": governs_a_tier(draft),
                "previewed": previewed,
            }
    return render(request, "procurement/baseline.html", context)
