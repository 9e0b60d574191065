"""Settings for the schedule, advisories, notifications and teams, and the log."""

from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from audits.actions import advisories as advisory_actions
from audits.actions import reviews, targets
from audits.core.advisories.reading import read_advisories
from audits.models import AdvisoryPackage, AdvisoryRecord, Event, Heartbeat, Message, Organization, Target
from audits.notifications import daily_summary
from audits.queries.advisories import software_in_use
from audits.queries.deployments import Selection, teams_with_counts
from audits.queries.exposure import advisory_hits, whom_they_hit
from audits.queries.outbox import deployments_of, targets_with_state
from audits.web.access import Request, admins, overseers, reviewers
from audits.web.forms.base import refusals_as_messages, refusals_into
from audits.web.forms.settings import AdvisoryUploadForm, ScheduleForm, TargetForm, TeamForm, TeamNameForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, page_of, sent
from governance.accounts.actions.teams import add_team, rename_team
from governance.accounts.models import Team

_MOST_HITS = 10


@form_page
@overseers
@versioned
def schedule(request: Request) -> HttpResponse:
    organization = Organization.current()
    form = ScheduleForm(sent(request), initial=organization.cadence_days | {"silence_days": organization.silence_days})
    if form.is_bound:
        reviewers.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            cadence = dict(form.cleaned_data)
            silence_days = cadence.pop("silence_days")
            reviews.set_schedule(cadence_days=cadence, silence_days=silence_days, seen=seen(request), by=request.user)
            messages.success(request, "Saved.")
            return redirect("schedule")
    return render(request, "settings/schedule.html", {"form": form})


@form_page
@overseers
def advisories(request: Request) -> HttpResponse:
    form = AdvisoryUploadForm(sent(request), request.FILES or None)
    if form.is_bound:
        reviewers.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            files = form.cleaned_data["records"]
            read = [one for file in files for one in read_advisories(file.name, file.read())]
            source = files[0].name if len(files) == 1 else f"{len(files)} files"
            result = advisory_actions.import_advisories(advisories=read, source=source, by=request.user)
            messages.success(request, f"{result} {whom_they_hit(read)}")
            return redirect("advisories")
    counted = (
        software_in_use(request.user)
        .values_list("package")
        .annotate(
            running=Count("deployment", distinct=True, filter=Q(blocked=False)),
            stopped=Count("deployment", distinct=True, filter=Q(blocked=True)),
        )
    )
    page, hits = page_of(request, counted.order_by("package")), advisory_hits(request.user, Selection())
    held = (
        AdvisoryPackage.objects.filter(package__in=[row[0] for row in page])
        .values_list("package")
        .annotate(Count("pk"))
    )
    context = {
        "form": form,
        "page": page,
        "held": dict(held),
        "hits": hits[:_MOST_HITS],
        "hit_count": len(hits),
        "total": AdvisoryRecord.objects.count(),
        "refreshes": Organization.current().refresh_advisories,
        "refresh": Heartbeat.objects.filter(job=Heartbeat.ADVISORY_REFRESH).first(),
        "osv_url": settings.OSV_URL,
    }
    return render(request, "settings/advisories.html", context)


@require_POST
def advisory_refresh(request: Request) -> HttpResponse:
    try:
        if "now" in request.POST:
            advisory_actions.request_refresh(by=request.user)
        else:
            advisory_actions.set_refresh(on="on" in request.POST, by=request.user)
    except ValidationError as refusal:
        messages.error(request, refusal.messages[0])
    return redirect("advisories")


@form_page
@never_cache
@admins
@versioned
def notifications(request: Request) -> HttpResponse:
    form, added = TargetForm(sent(request)), None
    if form.is_valid():
        with refusals_into(form):
            added, form = targets.add_target(**form.cleaned_data, by=request.user), TargetForm()
    log = Message.objects.select_related("target", "recipient").prefetch_related("attempts")
    page, listed = page_of(request, log, 25), targets_with_state()
    channels = [one for one in listed if one.kind == Target.Kind.SLACK and one.is_active]
    context = {
        "form": form,
        "added": added,
        "targets": listed,
        "summaries_due": {one.pk: daily_summary.next_summary_at(one) for one in channels},
        "next_mail_at": daily_summary.next_mail_at(),
        "page": page,
        "about": deployments_of(page),
    }
    return render(request, "settings/notifications.html", context | {"sends_mail": settings.SENDS_MAIL})


@require_POST
@admins
def change_target(request: Request, pk: int) -> HttpResponse:
    target, button = get_object_or_404(Target, pk=pk), request.POST.get("do")
    with refusals_as_messages(request):
        if button == "remove":
            targets.remove_target(target=target, seen=seen(request), by=request.user)
        elif button in ("pause", "resume"):
            targets.pause_target(target=target, paused=button == "pause", seen=seen(request), by=request.user)
    if button == "test":
        targets.send_test(target=target, by=request.user)
        messages.success(request, "A test is queued. Reload in a moment to see how it went.")
    return redirect("notifications")


@require_POST
@admins
def redeliver_message(request: Request, pk: UUID) -> HttpResponse:
    targets.redeliver(message=get_object_or_404(Message, pk=pk), by=request.user)
    messages.success(request, "It is queued again, with the same id.")
    return redirect("notifications")


@form_page
@overseers
def teams(request: Request) -> HttpResponse:
    form = TeamForm(sent(request))
    if form.is_bound:
        admins.check(request.user)
    if form.is_valid():
        with refusals_into(form):
            messages.success(request, f"Added {add_team(**form.cleaned_data, by=request.user)}.")
            return redirect("teams")
    return render(
        request, "settings/teams.html", {"form": form, "page": page_of(request, teams_with_counts(request.user))}
    )


@form_page
@admins
@versioned
def team(request: Request, team: str) -> HttpResponse:
    row = get_object_or_404(Team, slug=team)
    form = TeamNameForm(sent(request), initial={"name": row.name})
    if form.is_valid():
        with refusals_into(form):
            rename_team(team=row, **form.cleaned_data, seen=seen(request), by=request.user)
            return redirect("teams")
    return render(request, "settings/team.html", {"form": form, "team": row})


@require_safe
@overseers
def log(request: Request) -> HttpResponse:
    events = Event.objects.visible_to(request.user).select_related("deployment__team")
    return render(request, "settings/log.html", {"page": page_of(request, events)})
