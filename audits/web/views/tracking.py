"""A finding's due date and ticket. Its page has this form too."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from audits.actions.findings import track_finding
from audits.queries.findings import visible_findings
from audits.web.access import Request, writers
from audits.web.forms.base import refusals_into
from audits.web.forms.findings import FindingTrackingForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, sent


@form_page
@writers
@versioned
def tracking(request: Request, pk: int) -> HttpResponse:
    finding = get_object_or_404(visible_findings(request.user), pk=pk)
    form = FindingTrackingForm(sent(request), finding)
    if form.is_valid():
        with refusals_into(form):
            changed = {name: form.cleaned_data[name] for name in form.changed_data}
            track_finding(finding=finding, **changed, seen=seen(request), by=request.user)
            messages.success(request, "Saved the due date and the ticket.")
            return redirect(finding)
    return render(request, "findings/tracking_page.html", {"finding": finding, "tracking": form})
