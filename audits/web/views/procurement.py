"""Products, evaluations, their comparison, and baselines."""

from io import BytesIO

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from audits.actions.baselines import check_baseline, save_baseline
from audits.actions.evaluations import confirm_answers, evaluate, propose_deployment
from audits.agents.registry import DRIVABLE_AGENTS
from audits.core.assessment.questions import Question, vendor_questions
from audits.core.assessment.states import COMPOSITION, COVERAGE, LEFT_OUT, VERDICTS
from audits.core.assessment.subjects import subject_name
from audits.core.boundary.digests import digest_of
from audits.models import BaselineVersion, Evaluation
from audits.queries import procurement as queries
from audits.queries.baselines import all_baselines, effect_of, governs_a_tier
from audits.queries.catalog import current_catalog
from audits.queries.comparison import compared_findings, compared_states, named_findings
from audits.queries.deployments import list_order
from audits.queries.replies import answers_of, replies_of, vendor_tests_of
from audits.queries.wanted_tests import proposals_of, suggested_slug, wanted_tests
from audits.reading import InputError
from audits.spreadsheets import XLSX_TYPE
from audits.spreadsheets.questionnaire_form import questionnaire_xlsx
from audits.web.access import Request, evaluators, reviewers
from audits.web.form_fields import form_data
from audits.web.forms.base import refusals_as_messages, refusals_into
from audits.web.forms.procurement import BaselineForm, ConfirmationForm, EvaluationForm, ProposalForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, ids_in, page_of, sent

_MOST_COMPARED, _MOST_PRODUCTS, _PAGE_SIZE = 6, 100, 15


@form_page
def procurement(request: Request) -> HttpResponse:
    user, form = request.user, EvaluationForm(sent(request), request.FILES or None)
    if form.is_bound:
        evaluators.check(user)
    if form.is_valid():
        with refusals_into(form):
            return redirect(evaluate(**form.arguments(), by=user)[0])
    products, evaluations = queries.visible_products(user), queries.visible_evaluations(user)
    page, chosen = page_of(request, evaluations, _PAGE_SIZE), list(_chosen(request))
    context = {
        "form": form,
        "can_evaluate": evaluators.allowed(user),
        "products": queries.summarise(user, list(products[:_MOST_PRODUCTS])),
        "product_count": products.count(),
        "page": page,
        "chosen": chosen,
        "chosen_elsewhere": [one for one in chosen if one not in page.object_list],
        "baselines": all_baselines(),
        "catalog": current_catalog(),
        "lost_files": bool(request.FILES),
    }
    return render(request, "procurement/home.html", context)


def _chosen(request: Request) -> QuerySet[Evaluation]:
    ticked = ids_in(request.GET.getlist("chosen"))[:100]
    return queries.visible_evaluations(request.user).filter(pk__in=ticked).order_by("pk")


def _questions(evaluation: Evaluation) -> list[Question]:
    return vendor_questions(evaluation.assessment, current_catalog(), queries.claimed_passes(evaluation.evidence))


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
    proposing = not confirming and "again" not in form_data(request)
    form = ProposalForm(sent(request) if proposing else None, user=user, initial={"slug": suggested_slug(found)})
    confirmation = ConfirmationForm(sent(request) if confirming else None, answers=answers_of(found))
    if request.method == "POST":
        evaluators.check(user)
    if "again" in request.POST:
        with refusals_as_messages(request):
            found = _evaluate_again(request, found)
        return redirect(found)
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
    proposals = proposals_of(user, found)
    context = {
        "evaluation": found,
        "assessment": assessment,
        "compositions": [
            (subject_name(catalog, name), one) for name, one in (assessment.compositions | left_out).items()
        ],
        "waived": [subject_name(catalog, name) for name, one in left_out.items() if one.state == "missing"],
        "findings": named_findings(assessment, catalog),
        "wanted": wanted_tests(found, proposals, catalog),
        "drivable": DRIVABLE_AGENTS,
        "catalog": catalog,
        "form": form,
        "confirmation": confirmation,
        "replies": replies_of(found),
        "can_evaluate": evaluators.allowed(user),
        "baseline": all_baselines().get(found.judgement.baseline),
        "questions": _questions(found),
        "tests": [(subject_name(catalog, one["subject"]), one) for one in found.evidence],
        "proposals": proposals,
    }
    return render(request, "procurement/evaluation.html", context)


def _evaluate_again(request: Request, earlier: Evaluation) -> Evaluation:
    try:
        again = confirm_answers(evaluation=earlier, confirmed={}, seen=seen(request), by=request.user)
    except InputError as error:
        raise ValidationError(f"Its stored files cannot be read any more: {error}") from None
    was = VERDICTS[earlier.judgement.verdict].word
    messages.success(request, f"Evaluated again from what was stored. Evaluation {earlier.pk} (“{was}”) is kept.")
    return again


@require_safe
def compare(request: Request) -> HttpResponse:
    chosen, catalog = list(_chosen(request)), current_catalog()
    candidates = chosen[:_MOST_COMPARED]
    assessments = [queries.shown_assessment(one, reads_files=request.user.reads_details) for one in candidates]
    rows = compared_states(assessments, [queries.claimed_passes(one.evidence) for one in candidates], catalog)
    shown = {one.cell.state for row in rows for one in row.cells if one.cell}
    context = {
        "candidates": candidates,
        "most": _MOST_COMPARED if len(chosen) > _MOST_COMPARED else None,
        "unlike": len({(one.judgement.baseline, one.judgement.baseline_version) for one in candidates}) > 1,
        "required": [row for row in rows if row.is_required],
        "findings": compared_findings(assessments, catalog),
        "others": [row for row in rows if not row.is_required and row.is_known],
        "unknown": sum(not (row.is_required or row.is_known) for row in rows),
        "legend": {
            state: info for state, info in (COVERAGE | COMPOSITION | LEFT_OUT | COVERAGE).items() if state in shown
        },
        "baselines": all_baselines(),
    }
    return render(request, "procurement/compare.html", context)


@require_safe
def questionnaire(request: Request, pk: int | None = None) -> FileResponse:
    """For an evaluation, it opens with the questions that its gaps raise, and holds the vendor's answers."""
    if pk is None:
        content = questionnaire_xlsx(current_catalog())
    else:
        found = get_object_or_404(queries.visible_evaluations(request.user), pk=pk)
        content = questionnaire_xlsx(
            current_catalog(), _questions(found), words=found.words, tests=vendor_tests_of(found)
        )
    return FileResponse(
        BytesIO(content), as_attachment=True, filename="agent-security-questionnaire.xlsx", content_type=XLSX_TYPE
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
