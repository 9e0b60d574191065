"""The list of compositions, and each with its recipe and the deployments to which it applies."""

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audits.agents.registry import DRIVABLE_AGENTS
from audits.core.assessment.subjects import pair_kinds
from audits.probes.suites import suites
from audits.queries import heatmaps
from audits.queries.catalog import current_catalog
from audits.web.access import Request
from audits.web.forms.filters import SelectionForm
from audits.web.heatmaps import composition_subjects, grid
from audits.web.views.cells import cell_page
from audits.web.views.common import page_of

_TEAMS = 8


@require_safe
def compositions(request: Request) -> HttpResponse:
    """The Overview's heatmap on its side, so that each question has a line to itself."""
    user, catalog, form = request.user, current_catalog(), SelectionForm(request.user, request.GET)
    selection = form.selection()
    subjects = composition_subjects(heatmaps.composition_heatmap(user, selection, catalog), catalog)
    page = page_of(request, heatmaps.category_heatmap(user, selection, catalog).rows, _TEAMS)
    rows = heatmaps.composition_rows(user, selection, list(page))
    context = {"form": form, "page": page, "subjects": subjects, "grid": grid(subjects, rows, selection).transposed()}
    return render(request, "catalog/compositions.html", context)


@require_safe
def composition(request: Request, composition: str) -> HttpResponse:
    catalog = current_catalog()
    if composition not in catalog.compositions and not pair_kinds(catalog, composition):
        raise Http404
    about = {
        "composition": catalog.compositions.get(composition),
        "suite": suites().compositions.get(composition),
        "drivable": DRIVABLE_AGENTS,
    }
    return cell_page(request, composition, catalog, about)
