"""The machines that report, and one of them."""

from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from audits.actions import machines as actions
from audits.models import LayerFile, Organization
from audits.queries.machines import installs_on, machine_counts, machines_for
from audits.queries.rollouts import having, machines_expected
from audits.web.access import Request, detail_readers, overseers, reviewers
from audits.web.forms.base import refusals_into
from audits.web.forms.machines import MachineFilterForm, MachineTeamForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, ids_in, page_of, sent


@require_safe
@detail_readers
def machines(request: Request) -> HttpResponse:
    form = MachineFilterForm(request.GET, user=request.user)
    # The longest silence first.
    rows = form.narrow(machines_for(request.user)).order_by("last_seen_at", "pk")
    if lacking := ids_in(request.GET.getlist("without")[:1]):
        overseers.check(request.user)
        file = get_object_or_404(LayerFile, pk=lacking[0])
        rows = rows.filter(~having(file) | Q(status="silent"), pk__in=machines_expected(request.user, file))
    context = {
        "lacking": file if lacking else None,
        "form": form,
        "page": page_of(request, rows),
        "counts": machine_counts(request.user, form.cleaned_data.get("team")),
        "silence_days": Organization.current().silence_days,
        "address": request.build_absolute_uri("/").rstrip("/"),
    }
    return render(request, "machines/list.html", context)


@form_page
@detail_readers
@versioned
def machine(request: Request, pk: int) -> HttpResponse:
    found = get_object_or_404(machines_for(request.user), pk=pk)
    form = MachineTeamForm(sent(request), initial={"team": found.team})
    if form.is_bound:
        reviewers.check(request.user)
    if "remove" in request.POST:
        actions.remove_machine(machine=found, by=request.user)
        messages.success(request, "The machine is removed, and its deployments are retired.")
        return redirect(found)
    if form.is_valid():
        with refusals_into(form):
            actions.move_machine(machine=found, team=form.cleaned_data["team"], seen=seen(request), by=request.user)
            messages.success(request, "The machine and its deployments are moved.")
            return redirect(found)
    context = {"machine": found, "installs": installs_on(request.user, found), "form": form}
    return render(request, "machines/detail.html", context)
