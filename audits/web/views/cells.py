"""What lies behind a heatmap's cell, for its panel and for the page of its category or composition."""

from collections.abc import Mapping
from itertools import islice

from django.http import HttpResponse
from django.shortcuts import redirect, render

from audits.core.assessment.subjects import subject_name
from audits.core.boundary.base import storable
from audits.core.catalog import Catalog
from audits.queries.cell_steps import cell_steps
from audits.queries.cells import cells_behind
from audits.queries.deployments import get_deployment
from audits.web.access import Request, detail_readers
from audits.web.forms.filters import SelectionForm
from audits.web.heatmaps import STATES, query_of, state_counts
from audits.web.views.common import page_of


def cell_page(request: Request, subject: str, catalog: Catalog, about: Mapping[str, object]) -> HttpResponse:
    """The subject's page, or with `panel` only the cell's panel. `deployment` narrows it to one of the team's."""
    user, form = request.user, SelectionForm(request.user, request.GET)
    selection, is_panel, slug = form.selection(), "panel" in request.GET, storable(request.GET.get("deployment", ""))
    if is_panel or slug:
        detail_readers.check(user)
    deployment = get_deployment(user, selection.team, slug) if slug else None
    if deployment and not is_panel:
        return redirect("deployment_cell", selection.team, slug, subject)
    category, composition = (subject, "") if subject in catalog.categories else ("", subject)
    cells = cells_behind(
        user, selection, category=category, composition=composition, deployment=deployment.pk if deployment else None
    )
    context = {
        **about,
        "subject": subject,
        "name": subject_name(catalog, subject),
        "catalog": catalog,
        "selection": selection,
        "filters": query_of(selection),
        "team_name": form.teams.get(selection.team),
        "tally": cells.tally,
        "counts": state_counts(cells.tally),
    }
    if is_panel:
        context["worst"] = [
            (STATES[state].word, count, cells.tally[f"required {state}"])
            for state, count in state_counts(cells.tally)[:1]
        ]
        context["steps"] = list(cell_steps(user, cells, subject, catalog))
        own = {"deployment": deployment, "cell": cells.first()} if deployment else {}
        return render(request, "parts/cell_panel.html", context | own)
    listed = cells.only([state]) if (state := request.GET.get("state")) else cells
    page = page_of(request, listed) if category else page_of(request, listed, 20)
    # Each step reads a whole assessment, so the page has only that of the first state that it lists.
    context["steps"] = list(islice(cell_steps(user, listed, subject, catalog), 1))
    template = "catalog/category.html" if category else "catalog/composition.html"
    return render(request, template, context | {"form": form, "page": page})
