"""Settings for sources."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from audits.actions import sources as actions
from audits.models import Source
from audits.queries.sources import sources_with_progress
from audits.web.access import Request, admins, overseers
from audits.web.forms.base import refusals_as_messages, refusals_into
from audits.web.forms.sources import SourceForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, sent


@require_safe
@overseers
@versioned
def sources(request: Request) -> HttpResponse:
    return render(request, "settings/sources.html", {"sources": sources_with_progress(), "now": timezone.now()})


@form_page
@admins
def add(request: Request) -> HttpResponse:
    form = SourceForm(sent(request))
    if form.is_valid():
        with refusals_into(form):
            source = actions.add_source(**form.settings(), by=request.user)
            _test(request, source)
            return redirect("sources")
    return render(request, "settings/source.html", {"form": form})


@form_page
@admins
@versioned
def edit(request: Request, source: str) -> HttpResponse:
    row = get_object_or_404(Source, name=source)
    form = SourceForm(sent(request), row)
    if form.is_valid():
        with refusals_into(form):
            actions.change_source(source=row, **form.settings(), seen=seen(request), by=request.user)
            if row.is_active:
                _test(request, row)
            return redirect("sources")
    return render(request, "settings/source.html", {"form": form, "source": row})


@require_POST
@admins
def change(request: Request, source: str) -> HttpResponse:
    row, button = get_object_or_404(Source, name=source), request.POST.get("do")
    with refusals_as_messages(request):
        if button == "test":
            _test(request, row)
        elif button == "sync":
            actions.request_sync(source=row, by=request.user)
        elif button in ("pause", "resume"):
            actions.change_source(source=row, is_active=button == "resume", seen=seen(request), by=request.user)
        elif button == "remove":
            actions.remove_source(source=row, seen=seen(request), by=request.user)
            messages.success(request, f"Removed {source}. Its deployments stay.")
    return redirect("sources")


def _test(request: Request, source: Source) -> None:
    with refusals_as_messages(request):
        messages.success(request, actions.check_source(source=source, by=request.user))
