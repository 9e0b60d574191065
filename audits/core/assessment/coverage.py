"""The state of each category, with its reason and what would improve it."""

from collections.abc import Mapping, Sequence
from typing import Any

from audits.core.assessment.inputs import AssessmentInput
from audits.core.assessment.presence import is_unsettled
from audits.core.assessment.results import CompositionResult, Control, Coverage, CoveringControl
from audits.core.assessment.wording import MEND, day, listing
from audits.core.boundary import Boundary
from audits.core.boundary.facts import describe, fact_specs
from audits.core.catalog.schema import Catalog, Category

# Controls that can be credited for a sandbox's or container's sake, and that sandbox's or container's kind.
_RESTS_ON = {"sandbox-network-filter": "os-sandbox", "tool-server-confinement": "os-sandbox", "no-network": "container"}
# In characters. Past it, the holes of supporting controls are counted instead of quoted.
_LONG_REASON = 400


def assess_category(
    given: AssessmentInput,
    category: Category,
    controls: Sequence[Control],
    compositions: Mapping[str, CompositionResult],
) -> Coverage:
    cells = {one.kind: cell for one in controls if (cell := given.catalog.kinds[one.kind].covers.get(category.id))}
    covering = sorted([one for one in controls if one.kind in cells], key=lambda one: cells[one.kind].strength)
    primary = [one for one in covering if cells[one.kind].strength == "primary"]
    unknown = [path for path in category.facts if is_unsettled(given.boundary, path)]
    by_controls = (
        _known_not_to_apply(given.boundary, category)
        or _by_primary_controls(primary)
        or _partial(category, covering, primary)
        or _gap(given.boundary, category, unknown)
    )
    if not primary and by_controls.state != "not_applicable":
        by_controls = _with_overrides(given.catalog, category, controls, by_controls)
    if unsaid := [hole for hole in _holes_beneath(covering, controls) if hole not in by_controls.reason]:
        reason = " ".join([by_controls.reason, "The isolation beneath it has ways out.", *unsaid])
        by_controls = by_controls.model_copy(update={"reason": reason})
    context: dict[str, Any] = {
        "name": category.short_name,
        "controls": [
            CoveringControl(kind=one.kind, strength=cells[one.kind].strength, reason=cells[one.kind].reason)
            for one in covering
        ],
        "unknown_facts": unknown,
        "untested_seams": [
            name for name, one in compositions.items() if one.category == category.id and one.state == "never_tested"
        ],
        "required": given.baseline.categories.get(category.id) if given.baseline else None,
    }
    return (_ruled_out(given, category, by_controls) or by_controls).model_copy(update=context)


def _with_overrides(catalog: Catalog, category: Category, controls: Sequence[Control], cell: Coverage) -> Coverage:
    """Names the overrides that hold the cell down. The category's own advice would ask for what is in place."""
    said = {}
    for control in controls:
        kind = catalog.kinds[control.kind]
        if (why := kind.no_longer_covers.get(category.id)) is not None:
            said[kind.id] = f"{_placed(control)} is in place, but a reviewer's override does not count it here: “{why}”"
        elif (own := kind.covers.get(category.id)) and own.overridden:
            said[kind.id] = f"A reviewer's override counts {kind.name} only as supporting: “{own.reason}”"
    if not said:
        return cell
    others = [
        f"“{kind.name}”"
        for kind in catalog.kinds.values()
        if category.id in kind.covers and kind.covers[category.id].strength == "primary"
    ]
    names = listing([f"“{catalog.kinds[kind].name}”" for kind in said])
    improve = f"Ask a reviewer whether the override of {names} in the crosswalk still holds"
    improve += f", or add a control that counts: {listing(others, 'or')}." if others else "."
    reasons = list(said.values())
    return cell.model_copy(
        update={
            "overridden": list(said),
            "reason": " ".join(reasons if cell.state == "uncovered" else [cell.reason, *reasons]),
            "improve": cell.improve if cell.state == "unknown" else improve,
        }
    )


def _holes_beneath(covering: Sequence[Control], controls: Sequence[Control]) -> list[str]:
    """The holes of the sandbox or container for whose sake these controls are credited."""
    return [
        hole.message
        for wall in controls
        if any(
            _RESTS_ON.get(one.kind) == wall.kind and wall.sources[:1] and wall.sources[0] in one.sources
            for one in covering
        )
        for hole in wall.holes
    ]


def _ruled_out(given: AssessmentInput, category: Category, otherwise: Coverage) -> Coverage | None:
    rulings = [ruling for ruling in given.rulings if ruling.category == category.id and ruling.ends_at > given.now]
    if not rulings:
        return None
    ruling = max(rulings, key=lambda ruling: (ruling.ends_at, ruling.reason))
    return Coverage(
        state="not_applicable",
        reason=f"A reviewer ruled that this does not apply until {day(ruling.ends_at)}: {ruling.reason}",
        improve="",
        lapses_at=ruling.ends_at,
        lapsed_state=otherwise.lapsed_state or otherwise.state,
    )


def _known_not_to_apply(boundary: Boundary, category: Category) -> Coverage | None:
    """The MCP category does not apply where a file forbids all tool servers. A person's answer is not enough."""
    if category.id != "mcp":
        return None
    path = "extensions.tool_server_admission"
    origin = boundary.origin(path)
    if boundary.value(path) == "none" and not boundary.tool_servers and origin and origin.kind == "file":
        return Coverage(state="not_applicable", reason=f"No tool server can be added ({origin}).", improve="")
    return None


def _by_primary_controls(primary: Sequence[Control]) -> Coverage | None:
    if failed := [one for one in primary if one.standing.state == "failed"]:
        return Coverage(
            state="failed",
            reason=" ".join(f"{one.name}: {one.standing.reason}" for one in failed),
            improve=MEND,
            changed_since=all(one.standing.changed_since for one in failed),
        )
    whole = [one for one in primary if not one.holes]
    if passed := [one for one in whole if one.standing.lapses_at]:
        control = max(passed, key=lambda one: (not one.standing.needs_probe, one.standing.lapses_at, one.kind))
        return Coverage(
            state="verified",
            reason=f"{control.name}: {control.standing.reason}",
            improve="",
            lapses_at=control.standing.lapses_at,
            lapsed_state="stale",
            basis=control.standing.basis,
            needs_probe=control.standing.needs_probe,
        )
    if stale := next((one for one in whole if one.standing.state == "stale"), None):
        return Coverage(
            state="stale",
            reason=f"{stale.name}: {stale.standing.reason}",
            improve=f"Test “{stale.name}” again as it is now, and record the result.",
            changed_since=stale.standing.changed_since,
        )
    if whole:
        return Coverage(
            state="declared",
            reason=f"In place: {_placed(whole[0])}. {whole[0].standing.reason}",
            improve=f"Test “{whole[0].name}”, and record the result.",
        )
    return None


def _partial(category: Category, covering: Sequence[Control], primary: Sequence[Control]) -> Coverage | None:
    if primary:
        control = min(primary, key=lambda one: len(one.holes))
        count = "a hole" if len(control.holes) == 1 else f"{len(control.holes)} holes"
        return Coverage(
            state="partial",
            reason=f"{_placed(control)}, with {count}. " + " ".join(hole.message for hole in control.holes),
            improve=" ".join(dict.fromkeys(hole.fix for hole in control.holes)),
        )
    if covering:
        reason = f"Only supporting controls: {listing([_placed(one) for one in covering])}."
        holes = list(dict.fromkeys(hole.message for one in covering for hole in one.holes))
        while holes and len(reason) < _LONG_REASON:
            reason += f" {holes.pop(0)}"
        reason += f" The findings name {len(holes)} more." if holes else ""
        return Coverage(state="partial", reason=reason, improve=category.advice)
    return None


def _gap(boundary: Boundary, category: Category, unknown: Sequence[str]) -> Coverage:
    if unknown:
        return _unanswered(unknown)
    facts = (_stated(boundary, path) for path in category.facts)
    return Coverage(state="uncovered", reason=f"No control covers this. {' '.join(facts)}", improve=category.advice)


def _unanswered(unknown: Sequence[str]) -> Coverage:
    specs = fact_specs()
    titles = listing([f"“{specs[path].title}”" for path in unknown])
    asked = [path if specs[path].is_list else specs[path].confirmed_by or path for path in unknown]
    questions = f"question {titles} is" if len(unknown) == 1 else f"questions {titles} are"
    return Coverage(
        state="unknown",
        reason=f"No control is on record, and the {questions} unanswered.",
        improve="Answer: " + " ".join(specs[path].question for path in asked),
    )


def _stated(boundary: Boundary, path: str) -> str:
    spec, value, origin = fact_specs()[path], boundary.value(path), boundary.origin(path)
    if isinstance(value, list) and value:
        # The list's own origin may be the default that it is empty.
        said, origin = f"{len(value)} listed", boundary.origin(path, value[0])
    else:
        said = describe(spec, value)
    return f"{spec.title}: {said[0].lower()}{said[1:]}" + (f" ({origin})." if origin else ".")


def _placed(control: Control) -> str:
    origin = control.sources and control.sources[0].origin
    return f"{control.name} ({origin})" if origin else control.name
