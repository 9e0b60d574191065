"""Finds the compositions that apply, and the test result of each. Evidence on its parts does not count."""

from collections.abc import Mapping

from audits.core.assessment.evidence_status import EvidenceIndex
from audits.core.assessment.inputs import AssessmentInput
from audits.core.assessment.presence import Presence, any_of
from audits.core.assessment.results import CompositionResult, LeftOut, Standing
from audits.core.assessment.subjects import home_category, pair_kinds, subject_name
from audits.core.assessment.wording import listing
from audits.core.catalog.schema import FEATURES, Catalog, Composition


def assess_compositions(
    given: AssessmentInput, found: Mapping[str, Presence], evidence: EvidenceIndex
) -> tuple[dict[str, CompositionResult], dict[str, LeftOut]]:
    catalog, required = given.catalog, given.baseline.compositions if given.baseline else {}
    results, left_out = {}, {}
    for composition in catalog.compositions.values():
        why = _why_left_out(composition, found, required.get(composition.id))
        needs = (need.any_of for need in composition.needs)
        standing = evidence.lasting_failure("composition", composition.id, needs, found) if why else None
        if why and not standing:
            left_out[composition.id] = why
            continue
        parts = [part for need in composition.needs for part in need.any_of if found[part].present]
        results[composition.id] = CompositionResult(
            **vars(standing or _explained(catalog, evidence.standing("composition", composition.id), parts)),
            name=composition.name,
            category=composition.category,
            neighbour=composition.neighbour,
            parts=parts,
            required=required.get(composition.id),
        )
    for subject in evidence.subjects("composition"):
        kinds = pair_kinds(catalog, subject)
        if not kinds or not all(kind.covers for kind in kinds):
            continue
        if all(found[kind.id].present for kind in kinds):
            standing = evidence.standing("composition", subject)
        else:
            standing = evidence.lasting_failure("composition", subject, [[kind.id] for kind in kinds], found)
        if standing:
            results[subject] = CompositionResult(
                **vars(standing),
                name=subject_name(catalog, subject),
                category=home_category(kinds[0]),
                neighbour=home_category(kinds[1]),
                parts=[kind.id for kind in kinds],
            )
    return results, left_out


def _why_left_out(composition: Composition, found: Mapping[str, Presence], required: str | None) -> LeftOut | None:
    met = [(need.label, any_of([found[part] for part in need.any_of]).present) for need in composition.needs]
    missing, unknown = ([label for label, present in met if present is answer] for answer in (False, None))
    if missing:
        return LeftOut(state="missing", reason=f"Missing: {listing(missing)}.", required=required)
    reason = f"It is not known whether the deployment has {listing(unknown, 'or')}."
    return LeftOut(state="unknown", reason=reason, required=required) if unknown else None


def _explained(catalog: Catalog, standing: Standing, parts: list[str]) -> Standing:
    if standing.state != "never_tested":
        return standing
    names = listing([FEATURES.get(part) or catalog.kinds[part].name for part in parts])
    return standing.model_copy(update={"reason": f"It applies because of {names}. {standing.reason}"})
