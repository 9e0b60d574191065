"""Every repository that a source lists, and the two queues that a sync leaves for reviewers."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Case, Count, QuerySet, When
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from audits.actions.ownership import assign_team
from audits.actions.retirement import decide_gone
from audits.models import Deployment, Discovery, Repository
from audits.pipeline.versions import ChangedError
from audits.queries.sources import repositories_for, synced_matching, waiting_to_retire, without_owner
from audits.web.access import Request, detail_readers, reviewers
from audits.web.forms.base import refusals_as_messages, refusals_into
from audits.web.forms.sources import AssignForm, RepositoryFilterForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, page_of, sent, ticked
from governance.accounts.models import Team

_FAILED_FIRST = Case(When(status=Repository.Status.FAILED, then=0), default=1)


@require_safe
@detail_readers
def repositories(request: Request) -> HttpResponse:
    form, visible = RepositoryFilterForm(request.GET), Repository.objects.visible_to(request.user)
    names = visible.order_by("source__name").values_list("source__name", flat=True).distinct()
    form.set_choices("source", [("", "All sources"), *((name, name) for name in names)])
    form.set_rows("team", Team.objects.visible_to(request.user))
    if not form.is_valid():
        raise Http404
    given = form.cleaned_data
    teams = [given["team"].pk] if given["team"] else None
    rows, visible = repositories_for(request.user).of_teams(teams), visible.of_teams(teams)
    rows = rows.filter(status=given["status"]) if given["status"] else rows.covered()
    if given["source"]:
        rows, visible = rows.filter(source__name=given["source"]), visible.filter(source__name=given["source"])
    context = {
        "form": form,
        "page": page_of(
            request, rows.filter(name__icontains=given["q"]).order_by(_FAILED_FIRST, "status", "name", "pk")
        ),
        "counts": dict(visible.order_by().values_list("status").annotate(Count("pk"))),
        "failing": visible.exclude(source__error="").order_by().values_list("source__name", flat=True).distinct(),
    }
    return _render(request, "list", context)


@form_page
@detail_readers
@versioned
def unowned(request: Request) -> HttpResponse:
    form, words = AssignForm(sent(request)), request.GET.get("q", "").strip()
    queue = synced_matching(request.user, words) if words else without_owner(request.user)
    if form.is_bound:
        reviewers.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            team, chosen = form.cleaned_data["team"], _chosen(request, queue)
            assign_team(deployments=chosen, team=team, seen=seen(request), by=request.user)
            messages.success(request, f"Gave {len(chosen):,} to {team}.")
            return redirect("unowned")
    context = {"form": form, "words": words, "page": page_of(request, queue), "ticked": ticked(request)}
    return _render(request, "unowned", context)


@form_page
@detail_readers
@versioned
def gone(request: Request) -> HttpResponse:
    queue = waiting_to_retire(request.user)
    if request.method == "POST":
        reviewers.check(request.user)
        with refusals_as_messages(request):
            retire, chosen = request.POST.get("do") == "retire", _chosen(request, queue)
            decide_gone(deployments=chosen, retire=retire, seen=seen(request), by=request.user)
            messages.success(request, f"{'Retired' if retire else 'Kept'} {len(chosen):,}.")
        return redirect("gone")
    return _render(request, "gone", {"page": page_of(request, queue)})


def _chosen(request: Request, queue: QuerySet[Discovery]) -> list[Deployment]:
    if not (ids := set(ticked(request))):
        raise ValidationError("Tick at least one deployment.")
    chosen = [row.deployment for row in queue.filter(pk__in=ids)]
    if len(chosen) < len(ids):
        raise ChangedError(["One that you ticked has left this list."])
    return chosen


def _render(request: Request, name: str, context: dict[str, Any]) -> HttpResponse:
    waiting = {"unowned": without_owner(request.user).count(), "gone": waiting_to_retire(request.user).count()}
    return render(request, f"repositories/{name}.html", context | {"waiting": waiting})
