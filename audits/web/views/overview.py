"""The Overview, and the page behind each category's cells."""

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from audits.core.assessment.states import VERDICTS
from audits.core.catalog import Catalog
from audits.models import Deployment, Organization
from audits.queries import heatmaps
from audits.queries.audits import trend
from audits.queries.catalog import current_catalog, framework_entries
from audits.queries.deployments import Selection
from audits.queries.overview import Headline, NextStep, checklist, do_next, finding_counts, fleet_coverage, headline
from audits.web.access import Request
from audits.web.charts import COMPOSITION_TREND, VERDICT_TREND, Points, area_chart, percent, progress
from audits.web.forms.filters import SelectionForm
from audits.web.heatmaps import Subject, category_subjects, composition_subjects, grid, link, query_of, required_of
from audits.web.views.cells import cell_page
from audits.web.views.common import page_of

_ROWS = 15
# "Do next" has this many lines, of which the last is for questions if there are any.
_STEPS = 5
_LEAST_COMPOSITIONS = 6


@require_safe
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

    categories = category_subjects(heatmaps.category_totals(user, selection, catalog), catalog)
    compositions = composition_subjects(heatmaps.composition_heatmap(user, selection, catalog), catalog)
    questions = _most_often(categories, "required unknown")
    next_steps = do_next(user, selection, catalog)[: _STEPS - bool(questions)]
    context |= {
        "catalog": catalog,
        "filters": query_of(selection),
        "findings": finding_counts(user, selection, catalog),
        "steps": [(step, _step_url(step, selection)) for step in next_steps],
        "critical": [(step, _step_url(step, selection)) for step in next_steps if step.critical][:2],
        "questions": [one for one, _ in questions[:3]],
        **_summary(counts, categories, compositions),
        **_heatmaps(request, selection, catalog, counts, categories, compositions),
        **_trend(trend(user, selection), counts),
    }
    return render(request, "overview.html", context)


def _heatmaps(
    request: Request,
    selection: Selection,
    catalog: Catalog,
    counts: Headline,
    categories: list[Subject],
    compositions: list[Subject],
) -> dict[str, object]:
    """Both have the same rows, so that a team is found in the same place."""
    user, asked, show_all = request.user, request.GET.get("rows"), request.GET.get("show") == "all"
    team_count = heatmaps.count_teams(user, selection)
    by_deployment = asked == "deployments" or (team_count == 1 and asked != "teams")
    by: heatmaps.RowsBy = "deployment" if by_deployment else "team"
    page = page_of(request, range(counts.deployments if by_deployment else team_count), _ROWS)
    rows = heatmaps.category_heatmap(user, selection, catalog, by=by, offset=page.start_index() - 1, limit=_ROWS).rows
    composition_rows = heatmaps.composition_rows(user, selection, rows)
    return {
        "page": page,
        "team_count": team_count,
        "by_deployment": by_deployment,
        "show_all": show_all,
        "categories": categories,
        "compositions": compositions,
        "category_grid": grid(categories if show_all else required_of(categories, 1), rows, selection),
        "composition_grid": grid(required_of(compositions, _LEAST_COMPOSITIONS), composition_rows, selection),
    }


def _most_often(subjects: list[Subject], measure: str) -> list[tuple[Subject, int]]:
    counted = [(one, one.tally[measure]) for one in subjects if one.tally[measure]]
    return sorted(counted, key=lambda pair: -pair[1])


def _summary(counts: Headline, categories: list[Subject], compositions: list[Subject]) -> dict[str, object]:
    required = sum(one.tally.required for one in categories)
    applicable = sum(one.tally.applicable for one in compositions)
    return {
        "verdicts": [(verdict, getattr(counts, verdict)) for verdict in VERDICTS],
        "weakest": _most_often(categories, "required uncovered")[:2],
        "required": required,
        "known": percent(required - sum(one.tally["required unknown"] for one in categories), required),
        "applicable": applicable,
        "tested": applicable - sum(one.tally["never_tested"] for one in compositions),
    }


def _trend(points: Points, counts: Headline) -> dict[str, object]:
    return {
        "meeting": percent(counts.meets, counts.deployments),
        "progress": progress(points, counts.meets, counts.deployments),
        "verdict_trend": area_chart(points, VERDICT_TREND),
        "composition_trend": area_chart(points, COMPOSITION_TREND),
        "weeks": points[::-7],
    }


def _step_url(step: NextStep, selection: Selection) -> str:
    deployment = step.example.deployment
    if step.deployments == 1:
        return f"{reverse('deployment_findings', args=[deployment.team.slug, deployment.slug])}#{step.example.key}"
    if step.subject:
        return link("finding_cause", step.example.key, selection=selection, status="todo")
    return link("findings", selection=selection, status="todo", rule=step.rule)


@require_safe
def category(request: Request, category: str) -> HttpResponse:
    catalog = current_catalog()
    if category not in catalog.categories:
        raise Http404
    context = {
        "category": catalog.categories[category],
        "kinds": sorted(
            ((kind, kind.covers[category]) for kind in catalog.kinds.values() if category in kind.covers),
            key=lambda pair: pair[1].strength,
        ),
        "compositions": [one for one in catalog.compositions.values() if category in (one.category, one.neighbour)],
        "frameworks": framework_entries(catalog, catalog.categories[category].frameworks),
    }
    return cell_page(request, category, catalog, context)
