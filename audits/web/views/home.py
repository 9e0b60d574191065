"""The page on which an engineer lands."""

from django.db.models import Case, Q, When
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audits.models import Deployment, Lifecycle
from audits.queries.catalog import current_catalog
from audits.queries.next_steps import next_step
from audits.web.access import Request, detail_readers
from audits.web.views.common import page_of

_ROWS = 25


@require_safe
@detail_readers
def own_deployments(request: Request) -> HttpResponse:
    """Those that the user owns, then the rest of their teams'."""
    user, catalog = request.user, current_catalog()
    in_use = Deployment.objects.visible_to(user).exclude(lifecycle=Lifecycle.RETIRED)
    own = in_use.filter(Q(owner=user) | Q(team__in=user.team_ids))
    ordered = own.order_by(Case(When(owner=user, then=0), default=1), "-urgency", "id")
    page = page_of(request, ordered.values_list("pk", flat=True), _ROWS)
    found = own.with_outdated().select_related("team", "owner", "posture").in_bulk(list(page))
    rows = [(found[pk], next_step(found[pk], found[pk].posture.current, catalog)) for pk in page if pk in found]
    return render(request, "deployments/own.html", {"page": page, "rows": rows})
