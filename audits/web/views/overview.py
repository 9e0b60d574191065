"""The Overview, and the page behind each category's cells."""

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from audits.core.assessment.states import COVERAGE
from audits.models import Deployment, Organization
from audits.models.totals import TRENDS
from audits.queries import heatmaps
from audits.queries.audits import trend
from audits.queries.catalog import current_catalog, framework_entries
from audits.queries.cells import cells_behind
from audits.queries.deployments import Selection
from audits.queries.overview import NextStep, checklist, do_next, finding_counts, fleet_coverage, headline
from audits.web.access import Request
from audits.web.charts import category_grid, composition_grid, link
from audits.web.forms.filters import SelectionForm
from audits.web.views.common import page_of
from governance.content_policy import allows_inline_styles

_ROWS = 25


@require_safe
@allows_inline_styles
def overview(request: Request) -> HttpResponse:
    user = request.user
    if not user.reads_details:
        return redirect("procurement")
    steps = checklist() if user.is_reviewer and not Organization.current().checklist_dismissed else {}
    if steps and not steps["deployment"]:
        return redirect("start")
    form, catalog = SelectionForm(user, request.GET), current_catalog()
    selection = form.selection()
    counts = headline(user, selection)
    context = {
        "form": form,
        "selection": selection,
        "team_name": form.teams.get(selection.team),
        "headline": counts,
        "coverage": fleet_coverage(user, selection),
        "any_deployment": counts.deployments or Deployment.objects.visible_to(user).exists(),
        "steps_left": sum(not done for done in steps.values()),
        "answered": steps.get("answers"),
    }
    if not counts.deployments:
        return render(request, "overview.html", context)

    team_count = heatmaps.count_teams(user, selection)
    by_deployment = request.GET.get("rows") == "deployments" or (team_count == 1 and request.GET.get("rows") != "teams")
    page = page_of(request, range(counts.deployments if by_deployment else team_count), _ROWS)
    categories = heatmaps.category_heatmap(
        user,
        selection,
        catalog,
        by="deployment" if by_deployment else "team",
        offset=page.start_index() - 1,
        limit=_ROWS,
        with_reasons=True,
    )
    seams = heatmaps.composition_heatmap(user, selection, catalog)
    points = trend(user, selection)
    required_only = request.GET.get("show") == "required"
    return render(
        request,
        "overview.html",
        context
        | {
            "page": page,
            "by_deployment": by_deployment,
            "required_only": required_only,
            "category_grid": category_grid(categories, selection, required_only=required_only),
            "composition_grid": composition_grid(seams, selection, catalog),
            "never_tested": sum(seam.tally.states["never_tested"] for seam in seams),
            "applicable": sum(seam.tally.applicable for seam in seams),
            "steps": [(step, _step_url(step, selection)) for step in do_next(user, selection, catalog)],
            "findings": finding_counts(user, selection, catalog),
            "trend": {
                "days": [day for day, _ in points],
                "totals": {name: [one[name] for _, one in points] for name in TRENDS},
            },
            "weeks": points[::-7],
            "states": COVERAGE,
            "gaps": catalog.gaps,
        },
    )


def _step_url(step: NextStep, selection: Selection) -> str:
    deployment = step.example.deployment
    if step.deployments == 1:
        return f"{reverse('deployment_findings', args=[deployment.team.slug, deployment.slug])}#{step.example.key}"
    if step.subject:
        return link("finding_cause", step.example.key, selection=selection, status="todo")
    return link("findings", selection=selection, status="todo", rule=step.rule)


@require_safe
def category(request: Request, category: str) -> HttpResponse:
    catalog, form = current_catalog(), SelectionForm(request.user, request.GET)
    if category not in catalog.categories:
        raise Http404
    selection = form.selection()
    cells = cells_behind(request.user, selection, category=category, state=request.GET.get("state"))
    context = {
        "category": catalog.categories[category],
        "catalog": catalog,
        "form": form,
        "team_name": form.teams.get(selection.team),
        "team_url": link("overview", selection=selection),
        "counts": [(name, cells.counts[name]) for name in COVERAGE if cells.counts[name]],
        "page": page_of(request, cells),
        "kinds": sorted(
            ((kind, kind.covers[category]) for kind in catalog.kinds.values() if category in kind.covers),
            key=lambda pair: pair[1].strength,
        ),
        "compositions": [one for one in catalog.compositions.values() if category in (one.category, one.neighbour)],
        "frameworks": framework_entries(catalog, catalog.categories[category].frameworks),
    }
    return render(request, "catalog/category.html", context)
