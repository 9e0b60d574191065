"""The exposure search."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audits.core.advisories.search_terms import TermsError
from audits.exports.exposure import exposure_csv
from audits.queries.exposure import Status, advisory_hits, find_exposure
from audits.queries.totals import count_outdated
from audits.web.access import Request, detail_readers
from audits.web.forms.filters import ExposureForm
from audits.web.views.common import page_of


@require_safe
@detail_readers
def exposure(request: Request) -> HttpResponseBase:
    form = ExposureForm(request.user, request.GET)
    if form.has_error("q"):
        return _refused(request, form, str(form.errors["q"][0]))
    selection, text, status = form.selection(), form.cleaned_data["q"], form.cleaned_data["status"]
    if not text:
        hits = page_of(request, advisory_hits(request.user, selection))
        return render(request, "exposure.html", {"form": form, "page": hits})
    try:
        found = find_exposure(request.user, text, selection)
    except TermsError as error:
        return _refused(request, form, str(error))
    shown = found.only(status) if status else found
    if request.GET.get("format") == "csv":
        return exposure_csv(shown)
    page = page_of(request, shown)
    context = {
        "form": form,
        "searched": True,
        "note": found.note,
        "advisories": found.advisories,
        "page": page,
        "rows": [(row, found.reason(row)) for row in page],
        "counts": [(name, found.counts[name]) for name in Status.values if found.counts[name]],
        "outdated": count_outdated(request.user, selection),
    }
    return render(request, "exposure.html", context)


def _refused(request: Request, form: ExposureForm, error: str) -> HttpResponse:
    return render(request, "exposure.html", {"form": form, "searched": True, "error": error}, status=400)
