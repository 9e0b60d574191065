"""The template contexts of the printed reports."""

from datetime import datetime
from itertools import groupby
from typing import Any

from django.conf import settings
from django.utils import timezone

from audits.core.assessment.changes import finding_name
from audits.core.assessment.expiry import as_of
from audits.core.assessment.states import ATTESTED, COMPOSITION, COVERAGE, LEFT_OUT
from audits.core.assessment.subjects import subject_name
from audits.core.boundary import Boundary, Origin
from audits.core.boundary.facts import conflict_in_words, describe, fact_specs, section_title
from audits.models import Audit
from audits.queries.catalog import current_catalog
from audits.queries.deployment_summaries import deployment_summaries
from audits.queries.deployments import Selection, active_deployments
from audits.queries.finding_groups import FindingGroups
from audits.queries.findings import visible_findings
from audits.queries.heatmaps import Tally, composition_heatmap
from audits.queries.overview import do_next, headline
from audits.queries.past_evidence import own_evidence, shared_evidence
from audits.queries.reviews import since_sign_off
from audits.queries.totals import count_outdated, total
from governance.accounts.models import User

_MOST_CAUSES, _MOST_DEPLOYMENTS = 100, 1000
_LEGEND = {"Categories": COVERAGE | ATTESTED, "Compositions": COMPOSITION | LEFT_OUT}


def _common(moment: datetime) -> dict[str, Any]:
    return {"moment": moment, "demo": settings.DEMO, "legend": _LEGEND}


def deployment_report(audit: Audit, moment: datetime) -> dict[str, Any]:
    """The report of one audit, without the evidence and acceptances that had expired by `moment`."""
    catalog, assessment, boundary = current_catalog(), as_of(audit.assessment, moment), audit.revision.boundary
    return _common(moment) | {
        "audit": audit,
        "deployment": audit.deployment,
        "assessment": assessment,
        "since": since_sign_off([audit.pk], catalog).get(audit.pk),
        "has_lapsed": assessment.lapses_at and assessment.lapses_at <= moment,
        "coverage": [(subject_name(catalog, name), one) for name, one in assessment.coverage.items()],
        "left_out": [(subject_name(catalog, name), one) for name, one in assessment.compositions_left_out.items()],
        "findings": [(finding_name(catalog, one.title, one.subject), one) for one in assessment.findings],
        "evidence": own_evidence(audit, catalog),
        "standings": {**{one.kind: one.standing for one in assessment.controls}, **assessment.compositions},
        "shared": shared_evidence(audit, catalog),
        "sections": _sections(boundary),
        "conflicts": [conflict_in_words(one) for one in boundary.conflicts],
    }


def _sections(boundary: Boundary) -> list[tuple[str, list[tuple[str, str, Origin | None]], list[str]]]:
    """Each facet's title, its known facts with their origins, and the titles of its unknown ones."""
    sections = []
    for section, group in groupby(fact_specs().values(), lambda spec: spec.section):
        facts = [(spec, boundary.value(spec.path)) for spec in group]
        known = [
            (spec.title, describe(spec, value), boundary.origin(spec.path))
            for spec, value in facts
            if value is not None
        ]
        sections.append((section_title(section), known, [spec.title for spec, value in facts if value is None]))
    return sections


def team_report(user: User, selection: Selection) -> dict[str, Any]:
    catalog, deployments = current_catalog(), active_deployments(user, selection)
    most_urgent = deployments.order_by("-urgency", "id").values_list("pk", flat=True)[:_MOST_DEPLOYMENTS]
    causes = FindingGroups(visible_findings(user).open().filter(deployment__in=deployments), catalog)
    totals = total(user, selection, "categories")
    counted = {name: Tally(totals.get(name, {})) for name in catalog.categories}
    return _common(timezone.now()) | {
        "catalog": catalog,
        "selection": selection,
        "headline": headline(user, selection),
        "waiting": count_outdated(user, selection),
        "steps": do_next(user, selection, catalog),
        "rows": deployment_summaries(user, list(most_urgent)),
        "categories": [
            (
                catalog.categories[name].short_name,
                [(state, states[state]) for state in COVERAGE if states[state]],
                states,
            )
            for name, states in counted.items()
        ],
        "compositions": [
            (
                seam.name,
                [(state, count) for state in COMPOSITION | LEFT_OUT if (count := seam.tally.states[state])],
                seam.tally,
            )
            for seam in composition_heatmap(user, selection, catalog)
        ],
        "causes": causes[:_MOST_CAUSES],
        "cause_count": len(causes),
    }
