"""Rolling out a managed file: the proposed ones, and a planned one with its preview."""

from collections import Counter
from typing import cast

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from audits.actions import rollouts as actions
from audits.agents.registry import AGENTS
from audits.core.catalog import Tier
from audits.fixing import propose_managed_files
from audits.models import PlannedFile, PreviewRow
from audits.queries import rollouts as queries
from audits.queries.catalog import current_catalog
from audits.reading import SourceFile
from audits.web.access import Request, overseers, reviewers
from audits.web.forms.base import refusals_as_messages, refusals_into
from audits.web.forms.rollouts import DeployForm, ProposedFilesForm
from audits.web.versions import seen, versioned
from audits.web.views.common import PAGE_SIZE, form_page, page_of, sent
from governance.accounts.models import Team

Kind = PreviewRow.Kind


@form_page
@overseers
@versioned
def proposed_files(request: Request) -> HttpResponse:
    if request.method == "POST":
        reviewers.check(request.user)
    form, proposed = ProposedFilesForm({"tier": "high"} | request.GET.dict()), {}
    if form.is_valid():
        baseline, hosts = current_catalog().baselines[cast(Tier, form.cleaned_data["tier"])], form.cleaned_data["hosts"]
        files = (
            (agent, one)
            for agent in AGENTS.values()
            for one in propose_managed_files(agent.name, baseline, hosts=hosts)
        )
        proposed = {file.paths["Linux"]: (agent.label, file) for agent, file in files}
    if not (path := request.POST.get("plan") or request.GET.get("download")):
        return render(request, "settings/proposed_files.html", {"form": form, "proposed": proposed})
    if path not in proposed:
        raise Http404
    text = proposed[path][1].text
    if request.method == "POST":
        with refusals_as_messages(request):
            [plan] = actions.plan_managed_files(files=[SourceFile(path, text)], seen=seen(request), by=request.user)
            return redirect(plan)
        return redirect(request.get_full_path())
    headers = {"Content-Disposition": content_disposition_header(True, path.rpartition("/")[2]) or ""}
    return HttpResponse(text, content_type="text/plain; charset=utf-8", headers=headers)


@form_page
@overseers
@versioned
def planned_file(request: Request, pk: int) -> HttpResponse:
    plan, form = get_object_or_404(PlannedFile, pk=pk), DeployForm(sent(request))
    if form.is_bound:
        reviewers.check(request.user)
    if "drop" in request.POST or "again" in request.POST:
        with refusals_as_messages(request):
            (actions.drop_plan if "drop" in request.POST else actions.preview_again)(plan=plan, by=request.user)
            messages.success(request, "The preview has started again." if plan.pk else "The plan is dropped.")
        return redirect(request.get_full_path() if plan.pk else "layer_files")
    if form.is_valid():
        with refusals_into(form):
            teams, places = list(form.cleaned_data["teams"]), form.cleaned_data["places"]
            actions.mark_deployed(plan=plan, teams=teams, places=places, seen=seen(request), by=request.user)
            messages.success(request, "Marked as deployed. The deployments that it reaches are re-audited.")
            return redirect("layer_files")
    return render(request, "settings/planned_file.html", {"file": plan, "form": form, **_preview(request, plan)})


def _preview(request: Request, plan: PlannedFile) -> dict[str, object]:
    team = get_object_or_404(Team, slug=slug) if (slug := request.GET.get("team")) else None
    rows = queries.preview_rows(request.user, plan, in_ci=request.GET.get("show") == "ci", team=team)
    teams, reached = queries.counts_by_team(rows), queries.deployments_that_read(plan.format)
    changing = rows.filter(kind__in=[Kind.WOULD_STOP, Kind.WOULD_MEET, Kind.FAILED]).order_by("-kind", "pk")
    return {
        "team": team,
        "teams": teams,
        "total": sum((counts for _, counts in teams), Counter[str]()),
        "changing": changing.select_related("deployment__team")[:PAGE_SIZE],
        "closing": queries.findings_of(rows, Kind.CLOSES),
        "opening": queries.findings_of(rows, Kind.OPENS),
        "page": page_of(request, queries.losses_of(rows)),
        "kinds": dict(Kind.choices),
        "confirmation": queries.confirmation_of(request.user, plan.as_deployed(team)),
        "left": None if plan.previewed_to is None else reached.filter(pk__gt=plan.previewed_to).count(),
    }
