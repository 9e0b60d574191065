"""The first-run checklist, and the settings that deployments inherit."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from audits.actions import organization as actions
from audits.actions.rollouts import plan_managed_files
from audits.core.boundary.facts import known_facts
from audits.models import LayerFile, Organization, PlannedFile, SharedControl
from audits.queries.catalog import current_catalog
from audits.queries.overview import checklist
from audits.queries.rollouts import confirmation_of
from audits.web.access import Request, admins, overseers, reviewers
from audits.web.forms.base import refusals_as_messages, refusals_into
from audits.web.forms.boundary import BoundaryForm
from audits.web.forms.organization import ORGANIZATION_FACTS, LayerFileForm, SharedControlForm
from audits.web.forms.settings import TeamForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, sent
from governance.accounts.actions.teams import add_team
from governance.accounts.models import Team


def _done(request: Request, what: str, page: str) -> HttpResponse:
    messages.success(request, f"{what} The deployments that it reaches are re-audited.")
    return redirect("start" if "start" in request.GET else page)


@form_page
@reviewers
def start(request: Request) -> HttpResponse:
    if "dismiss" in request.POST:
        actions.dismiss_checklist(by=request.user)
        messages.success(request, "The checklist is put away. It stays under More, as “Getting started”.")
        return redirect("overview")
    form = TeamForm(sent(request))
    if form.is_bound:
        admins.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            add_team(**form.cleaned_data, by=request.user)
            return redirect("start")
    return render(request, "start.html", {"done": checklist(), "form": form, "teams": Team.objects.all()[:20]})


@form_page
@overseers
@versioned
def layer_files(request: Request) -> HttpResponse:
    form = LayerFileForm(sent(request), request.FILES or None)
    if form.is_bound:
        reviewers.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            given = form.cleaned_data
            if given["layer"] == LayerFile.Layer.MANAGED:
                first, *others = plan_managed_files(files=form.source_files(), seen=seen(request), by=request.user)
                messages.success(request, "Planned. It counts once you mark it deployed.")
                return redirect("layer_files" if others else first)
            replaced = actions.attach_layer_files(
                files=form.source_files(),
                layer=given["layer"],
                teams=list(given["teams"]),
                seen=seen(request),
                by=request.user,
            )
            return _done(
                request, f"Attached, and replaced {', '.join(replaced)}." if replaced else "Attached.", "layer_files"
            )
    files = [
        (file, confirmation_of(request.user, file) if (file.layer, file.place) == ("managed", "repository") else None)
        for file in LayerFile.objects.select_related("team")
    ]
    context = {"form": form, "files": files, "plans": PlannedFile.objects.defer("text")}
    return render(request, "settings/layer_files.html", context)


@require_POST
@reviewers
def detach_layer_file(request: Request, pk: int) -> HttpResponse:
    with refusals_as_messages(request):
        actions.detach_layer_file(file=get_object_or_404(LayerFile, pk=pk), seen=seen(request), by=request.user)
        return _done(request, "Removed.", "layer_files")
    return redirect("layer_files")


@form_page
@overseers
@versioned
def answers(request: Request) -> HttpResponse:
    # With any other that was answered on the Questions page, since saving replaces them all.
    said = Organization.current().answers
    paths = dict.fromkeys([*ORGANIZATION_FACTS, *known_facts(said)])
    form = BoundaryForm(sent(request), answers=said, catalog=current_catalog(), paths=paths)
    if form.is_bound:
        reviewers.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            actions.set_organization_answers(answers=form.answers(), seen=seen(request), by=request.user)
            return _done(request, "Saved.", "answers")
    return render(request, "settings/answers.html", {"form": form})


@form_page
@overseers
@versioned
def shared_controls(request: Request, pk: int | None = None) -> HttpResponse:
    control, catalog = SharedControl.objects.filter(pk=pk or 0).first(), current_catalog()
    form = SharedControlForm(sent(request), initial=_as_initial(control) if control else None, catalog=catalog)
    if form.is_bound:
        reviewers.check(request.user)
    if pk is not None and not control:
        if not form.data.get("name"):
            raise Http404
        form.add_error(None, "This control was removed after you opened it. To bring it back, add it again.")
    if control and "remove" in request.POST:
        with refusals_as_messages(request):
            actions.remove_shared_control(control=control, seen=seen(request), by=request.user)
            return _done(request, "Removed.", "shared_controls")
        return redirect(request.path)
    if form.is_valid():
        with refusals_into(form):
            actions.save_shared_control(control=control, **form.cleaned_data, seen=seen(request), by=request.user)
            return _done(request, "Saved.", "shared_controls")
    controls = SharedControl.objects.prefetch_related("teams", "deployments")
    return render(
        request,
        "settings/shared_controls.html",
        {"form": form, "control": control, "controls": controls, "catalog": catalog},
    )


def _as_initial(control: SharedControl) -> dict[str, object]:
    addresses = control.deployments.values_list("team__slug", "slug")
    return {name: getattr(control, name) for name in ("kind", "name", "detail", "everyone")} | {
        "teams": control.teams.all(),
        "deployments": "\n".join(f"{team}/{slug}" for team, slug in addresses),
    }
