"""Register and edit. The page carries the whole draft, so nothing is stored until Save succeeds."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import NON_FIELD_ERRORS
from django.db.models import Q
from django.http import Http404, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect, render

from audits.actions.deployments import Registered, register_deployment
from audits.agents.registry import AGENT_LABELS
from audits.core.assessment.wording import listing
from audits.core.boundary import Boundary
from audits.core.boundary.answers import overlay
from audits.core.boundary.facts import known_facts
from audits.core.catalog import Catalog
from audits.models import Deployment
from audits.pipeline.versions import CHANGED, require_unchanged
from audits.queries.catalog import current_catalog
from audits.queries.copied_answers import copied_credentials
from audits.queries.deployments import get_deployment
from audits.queries.manifests import details_to_take
from audits.reading import KNOWN_PATHS
from audits.web.access import Request, writers
from audits.web.draft import Draft, make_draft, merge_edit, split_questions
from audits.web.form_fields import form_data
from audits.web.forms.base import refusals_into
from audits.web.forms.boundary import BoundaryForm
from audits.web.forms.deployments import DetailsForm, hidden_inputs, manifest_changes
from audits.web.forms.files import PostedFiles, folder_rules, named_in_upload, posted_files
from audits.web.starters import STARTERS
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, sent
from governance.accounts.models import Team

_EDITS = ("deployment.changed", "revision.added")


@form_page
@writers
def register(request: Request) -> HttpResponse:
    if sent(request) is not None:
        return _submitted(request, None)
    if copied := request.GET.get("copy"):
        team, _, slug = copied.partition("/")
        original = get_deployment(request.user, team, slug)
        initial = {"name": f"Copy of {original.name}"[:200], "team": team}
        initial |= {name: getattr(original, name) for name in ("tier", "environment", "agent", "product")}
        return _as_stored(request, original, editing=None, initial=initial)
    if name := request.GET.get("template"):
        if name not in STARTERS:
            raise Http404
        starter = STARTERS[name]
        messages.info(
            request, "This is a template. Change its files to match what really runs, or the record will be untrue."
        )
        return _page(request, None, PostedFiles(starter.files()), Boundary(), {"environment": starter.environment})
    return _page(request, None, PostedFiles(), Boundary(), {})


@form_page
@versioned
def edit(request: Request, team: str, slug: str) -> HttpResponse:
    deployment = get_deployment(request.user, team, slug)
    writers.check(request.user)
    if sent(request) is not None:
        return _submitted(request, deployment)
    return _as_stored(request, deployment, editing=deployment, initial={})


def _as_stored(
    request: Request, source: Deployment, *, editing: Deployment | None, initial: dict[str, Any]
) -> HttpResponse:
    revision = source.current_revision()
    files = revision.own_files()
    posted = PostedFiles(files, folder=files[0].folder if files else "", job=source.job)
    if copied := copied_credentials(revision):
        posted.notices.append(
            f"The answers list {listing(copied)}, which came from a file that no longer has it. "
            "If the agent has no such credential, tick Remove beside it below."
        )
    return _page(request, editing, posted, revision.answers, initial)


def _submitted(request: Request, deployment: Deployment | None) -> HttpResponse:
    if "ask_named" in request.POST:
        return JsonResponse({"named": named_in_upload(request)})
    posted, catalog = posted_files(request, editing=deployment is not None), current_catalog()
    # A plain copy, since the preview needs the answers of a kept form too. Only a posted "save" stores anything.
    data = QueryDict(mutable=True)
    for name, values in form_data(request).lists():
        data.setlist(name, values)
    typed = {name: data[name] for name in DetailsForm.base_fields if name in data}
    if data.keys() & {"choose_folder", "choose_job"} and not deployment:
        # The other folder or job may have other agents.
        typed["agent"] = ""
    if chosen := data.get("choose_agent"):
        typed["agent"] = chosen
    if changes := manifest_changes(data, _manifest_details(request, deployment, posted)):
        typed |= changes
        labels = [str(DetailsForm.base_fields[name].label or name).lower() for name in changes]
        posted.notices.append(f"The manifest gives the {listing(labels)}.")
    questions = BoundaryForm(data, answers=Boundary(), catalog=catalog)
    answers = questions.answers() if questions.is_valid() else Boundary()
    details = None
    if "save" in request.POST and (posted.has_new or posted.errors or changes):
        posted.notices.append("Not saved yet. Check how the files were read, then save again.")
    elif "save" in request.POST:
        details = DetailsForm(request.POST, user=request.user, deployment=deployment, initial={})
        if details.is_valid() and questions.is_valid():
            with refusals_into(details):
                saved = _save(request, deployment, details, posted, answers)
                messages.success(request, _outcome(saved))
                return redirect(saved.deployment)
            if deployment and details.has_error(NON_FIELD_ERRORS, CHANGED):
                opened_on, typed["agent"] = details.cleaned_data["revision"] or 0, details["agent"].value()
                posted.files, answers, notice = merge_edit(deployment, opened_on, posted.files, answers)
                posted.notices += [notice] * bool(notice)
    return _page(
        request,
        deployment,
        posted,
        answers,
        typed,
        details=details,
        questions=None if questions.is_valid() else questions,
    )


def _manifest_details(request: Request, deployment: Deployment | None, posted: PostedFiles) -> dict[str, str]:
    details = posted.read().details
    if deployment:
        return details_to_take(deployment, details)
    is_offered = Team.objects.writable_by(request.user).filter(slug=details.get("team", "")).exists()
    return {name: value for name, value in details.items() if name != "team" or is_offered}


def _save(
    request: Request, deployment: Deployment | None, details: DetailsForm, posted: PostedFiles, answers: Boundary
) -> Registered:
    version = seen(request) if deployment else None
    return register_deployment(
        team=deployment.team if deployment else details.cleaned_data["team"],
        slug=deployment.slug if deployment else details.new_slug(),
        details=details.details(),
        files=posted.chosen,
        answers=answers,
        agent=details.cleaned_data["agent"] or None,
        expected_revision=None if deployment else 0,
        precondition=lambda: require_unchanged(version, Q(deployment=deployment, action__in=_EDITS)),
        by=request.user,
    )


def _outcome(saved: Registered) -> str:
    if saved.created:
        return (
            "Registered. It is on the Overview's heatmaps." if saved.deployment.lifecycle == "active" else "Registered."
        )
    return (
        f"Saved as revision {saved.deployment.revision_number}."
        if saved.revised
        else "Saved. The boundary is unchanged."
    )


def _draft(
    request: Request,
    deployment: Deployment | None,
    posted: PostedFiles,
    answers: Boundary,
    typed: dict[str, Any],
    catalog: Catalog,
) -> Draft:
    teams = Team.objects.writable_by(request.user)
    chosen = (one for one in teams if len(teams) == 1 or one.slug == typed.get("team"))
    team = deployment.team if deployment else next(chosen, None)
    agent = typed.get("agent", deployment.agent if deployment else None)
    asked = agent if agent in AGENT_LABELS else None
    return make_draft(posted.read(), agent=asked, answers=answers, team=team, deployment=deployment, catalog=catalog)


def _page(
    request: Request,
    deployment: Deployment | None,
    posted: PostedFiles,
    answers: Boundary,
    typed: dict[str, Any],
    *,
    details: DetailsForm | None = None,
    questions: BoundaryForm | None = None,
) -> HttpResponse:
    catalog = current_catalog()
    draft, reading = _draft(request, deployment, posted, answers, typed, catalog), posted.read()
    details = details or DetailsForm(None, user=request.user, deployment=deployment, initial=typed)
    # While a file cannot be read, the descriptions of its credentials stay on the page.
    offered = overlay(draft.read, answers) if draft.problems or draft.candidates else draft.read
    questions = questions or BoundaryForm(None, answers=answers, read=offered, catalog=catalog)
    first, by_facet = split_questions(questions, draft.read, catalog)
    folders = [
        one for one in posted.folders() if not reading.job or reading.agents_by_folder.get(one, ["other"]) != ["other"]
    ]
    context = {
        "deployment": deployment,
        "catalog": catalog,
        "reports": reading.files,
        "folder": reading.folder,
        "chosen_folder": posted.folder,
        "job": reading.job,
        "other_folders": [one for one in folders if one != reading.folder or reading.job],
        "other_jobs": [one for one in posted.jobs if one != reading.job],
        "passed_over": posted.passed_over,
        "file_errors": posted.errors,
        "file_notices": posted.notices,
        "draft": draft,
        "agent_name": AGENT_LABELS[draft.read.agent.name],
        "candidates": {one: AGENT_LABELS[one] for one in draft.candidates},
        "details": details,
        "details_state": hidden_inputs(details, form_data(request), reading.details),
        "added_singly": posted.added_singly,
        "questions": questions,
        "first_questions": first,
        "facets": by_facet,
        "started": bool(deployment or posted.files or typed or known_facts(answers) or "form" in request.GET),
        "has_teams": Team.objects.writable_by(request.user).exists(),
        "known_paths": KNOWN_PATHS,
        "folder_rules": folder_rules(),
        "starters": STARTERS,
    }
    return render(request, "deployments/register.html", context)
