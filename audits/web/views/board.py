"""For the board, one printed page. For the auditor, the evidence pack of every deployment."""

from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from audits.core.assessment.states import COVERAGE, VERDICTS
from audits.exports.fleet_packs import end_of, fleet_pack
from audits.queries import heatmaps
from audits.queries.audits import trend
from audits.queries.board import count_accepted, worst_causes
from audits.queries.catalog import current_catalog
from audits.queries.overview import fleet_coverage, headline
from audits.queries.past_audits import changes_since, deployments_at
from audits.queries.totals import count_outdated
from audits.web.access import Request, detail_readers
from audits.web.charts import VERDICT_TREND, area_chart, percent, progress
from audits.web.forms.filters import SelectionForm
from audits.web.forms.packs import PackForm
from audits.web.heatmaps import Subject, category_subjects, required_of

# More would not fit on the page.
_MOST_CATEGORIES = 9
# A board that meets early in a quarter wants to hear of the one that has just ended.
_SHORTEST_PERIOD = timedelta(days=30)


@require_safe
@detail_readers
def board_report(request: Request) -> HttpResponse:
    user, now, catalog = request.user, timezone.now(), current_catalog()
    form = SelectionForm(user, request.GET)
    selection = form.selection()
    day = now - _SHORTEST_PERIOD
    quarter = datetime(day.year, day.month - (day.month - 1) % 3, 1, tzinfo=UTC)
    counts, points = headline(user, selection), trend(user, selection)
    categories = required_of(category_subjects(heatmaps.category_totals(user, selection, catalog), catalog), 0)
    required = sum(one.tally.required for one in categories)
    compositions = [one.tally for one in heatmaps.composition_heatmap(user, selection, catalog)]
    context = {
        "moment": now,
        "demo": settings.DEMO,
        "catalog": catalog,
        "heading": form.teams.get(selection.team, "All teams" if user.reads_everything else "Your teams"),
        "selection": selection,
        "headline": counts,
        "meeting": percent(counts.meets, counts.deployments),
        "verdicts": [(verdict, getattr(counts, verdict)) for verdict in VERDICTS],
        "waiting": count_outdated(user, selection),
        "team_count": heatmaps.count_teams(user, selection),
        "coverage": fleet_coverage(user, selection),
        "required": required,
        "known": percent(required - sum(one.tally["required unknown"] for one in categories), required),
        "categories": [_category_row(one) for one in categories if one.tally.required],
        "states": [state for state in COVERAGE if any(one.tally[f"required {state}"] for one in categories)],
        "most_categories": _MOST_CATEGORIES,
        "applicable": sum(one.applicable for one in compositions),
        "passed": sum(one["passed"] for one in compositions),
        "chart": area_chart(points, VERDICT_TREND),
        "progress": progress(points, counts.meets, counts.deployments, days=(now - quarter).days + 1),
        "causes": worst_causes(user, selection, catalog),
        "accepted": count_accepted(user, selection),
        "quarter": quarter,
        "changes": changes_since(user, selection, quarter),
    }
    return render(request, "exports/board_report.html", context)


def _category_row(category: Subject) -> tuple[Subject, list[tuple[str, int]], int, int]:
    """Among the deployments that must have it: the count of each state, those known to lack it, and those unknown."""
    counts = {state: category.tally[f"required {state}"] for state in COVERAGE}
    return category, list(counts.items()), counts["failed"] + counts["uncovered"], counts["unknown"]


@require_safe
@detail_readers
def evidence_pack(request: Request) -> HttpResponseBase:
    """A pack that would be empty is not sent: the page says so."""
    form, context = PackForm(request.user, request.GET), {}
    if form.is_valid():
        selection, day = form.selection(), form.cleaned_data["as_of"]
        count = deployments_at(request.user, selection, end_of(day)).count()
        if count and "download" in request.GET:
            return fleet_pack(request.user, selection, day)
        context = {"count": count, "moment": end_of(day)}
    elif list(form.errors) != ["as_of"]:
        raise Http404
    return render(request, "exports/evidence_pack.html", {"form": form, **context})
