"""The list of deployments, and the pages of one."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from audits.actions import rulings
from audits.agents.policy import explain_safely, version_caveat
from audits.core.assessment.states import COMPOSITION, COVERAGE
from audits.core.boundary.diff import diff
from audits.core.boundary.facts import conflict_in_words, section_title
from audits.core.catalog import load_catalog
from audits.models import Deployment, Lifecycle, Revision, Ruling
from audits.pipeline.queue import audit_failure, current_assessment
from audits.probes.scope import EXAMPLE_WRAPPER
from audits.queries import deployments as queries
from audits.queries.catalog import current_catalog
from audits.queries.deployment_summaries import deployment_summaries
from audits.queries.deployments import filter_deployments
from audits.queries.evidence import probe_fixes
from audits.queries.next_steps import next_step
from audits.queries.probe_advice import probe_advice
from audits.queries.totals import count_deployments
from audits.web.access import Request, reviewers
from audits.web.diagram import Diagram
from audits.web.facts import sections, unconfirmed_context
from audits.web.forms.base import refusals_as_messages, refusals_into
from audits.web.forms.deployments import CommandForm
from audits.web.forms.evidence import RulingForm
from audits.web.forms.filters import DeploymentFilterForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, open_ended_page, page_of, sent


@require_safe
def deployments(request: Request) -> HttpResponse:
    # The list shows only categories and finding rules, which an organization cannot change.
    user, catalog = request.user, load_catalog()
    form = DeploymentFilterForm(user, request.GET, catalog)
    selection, given = form.selection(), form.cleaned_data
    lifecycles = [given["lifecycle"]] if given["lifecycle"] else [Lifecycle.ACTIVE, Lifecycle.PROPOSED]
    found = selection.narrow(Deployment.objects.listed_for(user))
    found = filter_deployments(
        user, found, lifecycles=lifecycles, q=given["q"], verdict=given["verdict"], finding=given.get("finding", "")
    )
    ids = found.order_by(*queries.list_order(user)).values_list("pk", flat=True)
    if given["q"]:
        page = open_ended_page(request, ids)
    elif given.get("finding"):
        page = page_of(request, ids)
    else:
        count = count_deployments(user, selection, lifecycles=lifecycles, verdict=given["verdict"])
        page = page_of(request, ids, count=count)
    context = {
        "form": form,
        "page": page,
        "rows": deployment_summaries(user, list(page)),
        "catalog": catalog,
        "coverage_states": COVERAGE,
        "filtered": any(given.values()),
    }
    return render(request, "deployments/list.html", context)


def deployment_context(request: Request, team: str, slug: str) -> dict[str, Any]:
    """What the heading and the tabs of every page of a deployment need."""
    deployment = queries.get_deployment(request.user, team, slug)
    assessment = current_assessment(deployment)
    return {
        "deployment": deployment,
        "assessment": assessment,
        "audit_failure": audit_failure(deployment),
        "catalog": current_catalog(),
        "can_change": queries.can_change(request.user, deployment),
        "open": request.GET.get("open"),
    }


@require_safe
@versioned
def coverage(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    assessment, categories = context["assessment"], context["catalog"].categories.values()
    cells = [(one, assessment.coverage[one.id]) for one in categories if one.id in assessment.coverage]
    context["groups"] = [
        (wanted, [one for one in cells if bool(one[1].required) == wanted]) for wanted in (True, False)
    ]
    context["states"] = COVERAGE
    context["controls"] = {control.kind: control for control in assessment.controls}
    context["rulings"] = {one.category: one for one in context["deployment"].rulings.filter(ends_at__gt=timezone.now())}
    boundary = context["deployment"].current_revision().boundary
    context["diagram"] = Diagram(boundary, assessment, context["catalog"])
    context["step"] = next_step(context["deployment"], assessment, context["catalog"])
    context |= unconfirmed_context(boundary) | {"version_caveat": version_caveat(boundary)}
    return render(request, "deployments/coverage.html", context)


@require_safe
def compositions(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    results = context["assessment"].compositions.items()
    context["results"] = sorted(results, key=lambda pair: (COMPOSITION[pair[1].state].rank, not pair[1].required))
    context["probe_fixes"] = probe_fixes(request.user, context["assessment"])
    context["probe_advice"] = probe_advice(context["deployment"], dict(results), context["catalog"])
    context["example_wrapper"] = EXAMPLE_WRAPPER
    return render(request, "deployments/compositions.html", context)


@require_safe
def findings(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    rows = context["deployment"].findings
    context["rows"] = {row.key: row for row in rows.open().with_requests().select_related("assignee")}
    context["probe_fixes"] = probe_fixes(request.user, context["assessment"])
    context["closed"] = rows.exclude(closed_at=None).order_by("-closed_at")[:20]
    return render(request, "deployments/findings.html", context)


@require_safe
def boundary(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    revision = context["deployment"].current_revision()
    return render(request, "deployments/boundary.html", context | _boundary_context(revision))


def _boundary_context(revision: Revision) -> dict[str, Any]:
    return {
        **unconfirmed_context(revision.boundary),
        "revision": revision,
        "sections": sections(revision.boundary),
        "conflicts": [conflict_in_words(conflict) for conflict in revision.boundary.conflicts],
        "files": revision.files.all(),
    }


@require_safe
def history(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    deployment = context["deployment"]
    context["page"] = page_of(request, deployment.revisions.defer("boundary_json", "answers_json"), 20)
    context["events"] = deployment.events.exclude(action__in=["deployment.seen", "audit.taken"])[:30]
    return render(request, "deployments/history.html", context)


@require_safe
def revision(request: Request, team: str, slug: str, number: int) -> HttpResponse:
    context = deployment_context(request, team, slug)
    revisions = context["deployment"].revisions
    shown, asked = get_object_or_404(revisions, number=number), request.GET.get("against", "")
    against = revisions.filter(number=int(asked) if asked.isdecimal() and len(asked) < 10 else number - 1).first()
    if against:
        context["changes"] = diff(against.boundary, shown.boundary)
        context["changed_digests"] = [
            section_title(name) for name, digest in shown.digests.items() if digest != against.digests.get(name)
        ]
    return render(request, "deployments/revision.html", context | _boundary_context(shown) | {"against": against})


@form_page
@versioned
def add_ruling(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    reviewers.check(request.user)
    form = RulingForm(sent(request), initial={"category": request.GET.get("category")}, catalog=context["catalog"])
    if form.is_valid():
        with refusals_into(form):
            ruling = rulings.rule_not_applicable(
                deployment=context["deployment"], **form.cleaned_data, seen=seen(request), by=request.user
            )
            messages.success(request, "The ruling is recorded.")
            return redirect(f"{ruling.deployment.get_absolute_url()}?open={ruling.category}#{ruling.category}")
    return render(request, "deployments/ruling.html", context | {"form": form})


@require_POST
def end_ruling(request: Request, pk: int) -> HttpResponse:
    ruling = get_object_or_404(Ruling.objects.visible_to(request.user), pk=pk)
    with refusals_as_messages(request):
        rulings.end_ruling(ruling=ruling, seen=seen(request), by=request.user)
        messages.success(request, "The ruling has ended.")
    return redirect(f"{ruling.deployment.get_absolute_url()}?open={ruling.category}#{ruling.category}")


@form_page
def explain(request: Request, team: str, slug: str) -> HttpResponse:
    """Says what the agent would do with a command. It is posted, so that a secret in it stays out of logs."""
    context, form = deployment_context(request, team, slug), CommandForm(sent(request))
    if form.is_valid():
        boundary = context["deployment"].current_revision().boundary
        context["answer"] = explain_safely(boundary, form.cleaned_data["command"].replace("\r\n", "\n"))
    return render(request, "deployments/explain.html", context | {"form": form})
