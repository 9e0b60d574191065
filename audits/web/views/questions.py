"""The open questions, and answering one for many deployments."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_safe

from audits.actions.questions import answer_question
from audits.core.boundary import Boundary
from audits.core.boundary.confirmation import counted
from audits.core.boundary.digests import digest_of
from audits.core.boundary.facts import describe, fact_specs
from audits.models import Deployment
from audits.queries.catalog import current_catalog
from audits.queries.questions import Audience, all_questions, effect_of, given_answers
from audits.web.access import Request, detail_readers, writers
from audits.web.forms.base import refusals_as_messages, refusals_into
from audits.web.forms.boundary import BoundaryForm
from audits.web.forms.questions import AudienceForm, QuestionFilterForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, page_of, sent

_MOST_NAMED = 8


@require_safe
@detail_readers
def questions(request: Request) -> HttpResponse:
    catalog = current_catalog()
    form = QuestionFilterForm(request.user, request.GET, catalog)
    found = all_questions(request.user, form.selection(), catalog).values()
    shown = [one for one in found if form.cleaned_data["category"] in ("", one.category.id)]
    if form.cleaned_data["needed"]:
        shown = sorted((one for one in shown if one.required), key=lambda one: -one.required)
    context = {
        "form": form,
        "open": [one for one in shown if one.cells],
        "settled": [one for one in shown if not one.cells],
    }
    return render(request, "questions/list.html", context)


@form_page
@detail_readers
@versioned
def question(request: Request, path: str) -> HttpResponse:
    user, catalog = request.user, current_catalog()
    selection = QuestionFilterForm(user, request.GET, catalog).selection()
    if not (asked := all_questions(user, selection, catalog).get(path)):
        raise Http404
    whom = AudienceForm(sent(request), user=user, question=asked, team=selection.team, for_ci=selection.place == "ci")
    form = BoundaryForm(sent(request), answers=Boundary(), catalog=catalog, paths=[path])
    context: dict[str, Any] = {"asked": asked, "whom": whom, "form": form, "team": selection.team}
    if whom.is_bound:
        writers.check(user)
    if "withdraw" in request.POST:
        return _withdraw(request, whom, path)
    if all([whom.is_valid(), form.is_valid()]):
        with refusals_into(whom):
            audience, answer = whom.chosen(), form.answers()
            context |= _preview(request, audience, path, answer)
            if request.POST.get("save") == context["previewed"]:
                answer_question(audience=audience, path=path, answer=answer, seen=seen(request), by=user)
                count = len(context["effect"].changed)
                messages.success(request, f"Saved for {audience}. It changes {count:,} deployment{pluralize(count)}.")
                return redirect(f"{reverse('questions')}?{request.GET.urlencode()}".rstrip("?"))
    given = [one for one in given_answers(user, selection.team) if one.path == path]
    return render(request, "questions/detail.html", context | {"page": page_of(request, given)})


def _preview(request: Request, audience: Audience, path: str, answer: Boundary) -> dict[str, Any]:
    facts, unconfirmed = counted(answer)
    if unconfirmed:
        raise ValidationError("A description alone counts for nothing. Say yes or no as well.")
    if path not in facts:
        raise ValidationError("Give an answer. If nobody knows, leave the question open.")
    effect = effect_of(request.user, audience, path, answer)
    return {
        "audience": audience,
        "says": describe(fact_specs()[path], facts[path]),
        "effect": effect,
        "named": Deployment.objects.filter(pk__in=effect.changed[:_MOST_NAMED]).select_related("team"),
        # Save sends it back, so that only what was previewed is saved.
        "previewed": digest_of([audience.key, audience.for_ci, answer.model_dump_json()]),
    }


def _withdraw(request: Request, whom: AudienceForm, path: str) -> HttpResponse:
    with refusals_as_messages(request):
        if not whom.is_valid():
            raise ValidationError("Nothing was withdrawn: you cannot answer for those deployments.")
        answer_question(audience=whom.chosen(), path=path, answer=Boundary(), seen=seen(request), by=request.user)
        messages.success(request, f"Withdrew the answer for {whom.chosen()}. Its deployments are audited again.")
    return redirect(request.get_full_path())
