"""The patch for a deployment's findings, to read or to download."""

from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audits.exports.downloads import as_download
from audits.fixing import WHO
from audits.queries.deployments import get_deployment
from audits.queries.patches import patch_for
from audits.web.access import Request
from audits.web.views.deployments import deployment_context


@require_safe
def patch(request: Request, team: str, slug: str) -> HttpResponse:
    context = deployment_context(request, team, slug)
    return render(request, "deployments/patch.html", context | {"patch": patch_for(context["deployment"]), "who": WHO})


@require_safe
def download(request: Request, team: str, slug: str) -> StreamingHttpResponse:
    if not (text := patch_for(get_deployment(request.user, team, slug), request.GET.get("finding")).text):
        raise Http404("There is no patch for this.")
    return as_download([text.encode()], f"execmap-{slug}", "patch")
