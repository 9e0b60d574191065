"""The list of compositions, and each with its recipe and the deployments to which it applies."""

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audits.agents.registry import DRIVABLE_AGENTS
from audits.core.assessment.states import COMPOSITION, LEFT_OUT
from audits.core.assessment.subjects import pair_kinds, subject_name
from audits.probes.suites import suites
from audits.queries import heatmaps
from audits.queries.catalog import current_catalog
from audits.queries.cells import cells_behind
from audits.web.access import Request
from audits.web.charts import link
from audits.web.forms.filters import SelectionForm
from audits.web.views.common import page_of

_STATES = COMPOSITION | LEFT_OUT


@require_safe
def compositions(request: Request) -> HttpResponse:
    catalog, form = current_catalog(), SelectionForm(request.user, request.GET)
    selection = form.selection()
    seams = heatmaps.composition_heatmap(request.user, selection, catalog)
    if one_cell := "category" in request.GET:
        seams = [
            one
            for one in seams
            if (one.category, one.neighbour) == (request.GET["category"], request.GET.get("neighbour"))
        ]
    seams.sort(key=lambda one: (-one.tally.states["failed"], -one.tally.states["never_tested"]))
    rows = [
        (seam, link("composition", seam.id, selection=selection), [(name, seam.tally.states[name]) for name in _STATES])
        for seam in seams
    ]
    return render(
        request, "catalog/compositions.html", {"form": form, "catalog": catalog, "rows": rows, "one_cell": one_cell}
    )


@require_safe
def composition(request: Request, composition: str) -> HttpResponse:
    catalog, form = current_catalog(), SelectionForm(request.user, request.GET)
    if composition not in catalog.compositions and not pair_kinds(catalog, composition):
        raise Http404
    cells = cells_behind(request.user, form.selection(), composition=composition, state=request.GET.get("state"))
    context = {
        "id": composition,
        "name": subject_name(catalog, composition),
        "has_probe": composition in suites().compositions,
        "drivable": DRIVABLE_AGENTS,
        "composition": catalog.compositions.get(composition),
        "catalog": catalog,
        "form": form,
        "counts": [(name, cells.counts[name]) for name in _STATES if cells.counts[name]],
        "page": page_of(request, cells, 20),
    }
    return render(request, "catalog/composition.html", context)
