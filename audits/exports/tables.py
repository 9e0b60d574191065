"""The exports that are tables. Their headers and states are identifiers, since programs read them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, cast

from audits.core.assessment.changes import finding_name
from audits.core.assessment.passes import passes_by_basis
from audits.core.assessment.states import COMPOSITION, COVERAGE, LEFT_OUT
from audits.core.assessment.subjects import subject_name
from audits.core.boundary import Boundary
from audits.core.boundary.facts import fact_specs
from audits.core.catalog import Catalog
from audits.models import Deployment
from audits.models.deployments import DeploymentQuerySet, is_outdated
from audits.queries.advisories import advisory_feed
from audits.queries.catalog import current_catalog
from audits.queries.deployments import Selection, filter_deployments
from audits.queries.exports import batches, with_states
from audits.queries.findings import find_findings
from audits.queries.frameworks import CAVEAT, framework_coverage
from audits.queries.heatmaps import composition_heatmap
from audits.queries.sheets import details_of, last_reviewed, with_answers
from audits.queries.totals import count_outdated
from audits.spreadsheets.cells import fact_cell
from audits.spreadsheets.columns import COLUMNS, PLACE_COLUMNS
from governance.accounts.models import User

Table = tuple[Sequence[str], Iterable[Sequence[Any]]]

_STATES = COVERAGE | COMPOSITION | LEFT_OUT
_DEPLOYMENT = ("team", "deployment", "name", "tier", "agent", "environment", "verdict")
_MATRIX = (*_DEPLOYMENT, "failed_tests")
_MATRIX_END = ("outdated", "reasons", *PLACE_COLUMNS, "observed", "attested", "in_words", "baseline_version")
_FINDING = ("id", "key", "rule", "title", "severity", "status", "owner", "message", "fix", "file", "line")
_FINDING_DATES = ("opened_at", "due_at", "accepted_until", "closed_at")


def _deployment(one: Deployment) -> list[str]:
    return [one.team.slug, one.slug, one.name, one.tier, one.agent, one.environment, one.current_verdict]


def _place(one: Deployment) -> list[str]:
    return [one.place, one.job]


def _outdated(one: Deployment) -> str:
    return "yes" if one.is_outdated else "no"


def _matrix_row(one: Any, states: dict[str, str], part: str, catalog: Catalog) -> list[Any]:
    current = one.posture.current
    reasons, passes = " ".join(current.judgement.reasons), passes_by_basis(getattr(current, part)).values()
    # The headers are ids, so one cell gives their names.
    in_words = "; ".join(
        f"{subject_name(catalog, name)}: {_STATES[state].word.lower()}" for name, state in states.items() if state
    )
    return [
        *_deployment(one),
        one.failed_tests,
        *states.values(),
        _outdated(one),
        reasons,
        *_place(one),
        *passes,
        in_words,
        current.judgement.baseline_version,
    ]


def _with_advisory_warning(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    warning = advisory_feed().warning
    return [*header, "advisory_warning"], ([*row, warning] for row in rows)


def category_table(user: User, selection: Selection) -> Table:
    catalog = current_catalog()
    rows = (
        _matrix_row(deployment, {name: states.get(name, "unknown") for name in catalog.categories}, "coverage", catalog)
        for deployment, states in with_states(user, selection, compositions=False)
    )
    return _with_advisory_warning([*_MATRIX, *catalog.categories, *_MATRIX_END], rows)


def composition_table(user: User, selection: Selection) -> Table:
    """A pair of controls outside the catalog has a state only where somebody has tested it."""
    catalog = current_catalog()
    seams = [seam.id for seam in composition_heatmap(user, selection, catalog)]
    rows = (
        _matrix_row(deployment, {name: states.get(name, "") for name in seams}, "compositions", catalog)
        for deployment, states in with_states(user, selection, compositions=True)
    )
    return _with_advisory_warning([*_MATRIX, *seams, *_MATRIX_END], rows)


def finding_table(user: User, selection: Selection, **filters: Any) -> Table:
    catalog, found = current_catalog(), find_findings(user, selection, **filters)
    marked = found.annotate(was_outdated=is_outdated("deployment"))
    rows = (_finding(one, catalog) for batch in batches(marked) for one in batch)
    header = [*_DEPLOYMENT, *_FINDING, *_FINDING_DATES, "outdated", *PLACE_COLUMNS, "baseline_version"]
    return _with_advisory_warning(header, rows)


def _finding(one: Any, catalog: Catalog) -> list[Any]:
    one.deployment.was_outdated = one.was_outdated
    dates: list[datetime | None] = [getattr(one, name) for name in _FINDING_DATES]
    return [
        *_deployment(one.deployment),
        *(one.pk, one.key, one.rule, finding_name(catalog, one.title, one.subject), one.severity, one.status),
        *(one.owner.username if one.owner else "", one.message, one.fix, one.file, one.line or ""),
        *(date.isoformat(timespec="seconds") if date else "" for date in dates),
        _outdated(one.deployment),
        *_place(one.deployment),
        one.deployment.baseline_version,
    ]


def framework_table(user: User, selection: Selection) -> Table:
    """A row for each entry as a whole, with no category, then one for each of its categories."""
    outdated = count_outdated(user, selection)

    def rows() -> Iterator[list[Any]]:
        for framework, entries in framework_coverage(user, selection, current_catalog()):
            for entry in entries:
                named = [framework.name, framework.edition, entry.id, entry.title]
                parts = [(category.id, category.short_name, standing) for category, standing in entry.categories]
                for category, name, standing in [("", "", entry.overall), *parts]:
                    counts = [standing.states[state] for state in COVERAGE]
                    attested = standing.attested if category else ""
                    note = "" if category else CAVEAT
                    yield [*named, category, standing.worst, *counts, note, outdated, attested, name]

    return [
        "framework",
        "edition",
        "entry",
        "title",
        "category",
        "worst",
        *COVERAGE,
        "note",
        "outdated",
        "attested",
        "category_name",
    ], rows()


def deployment_table(user: User, selection: Selection, **filters: Any) -> Table:
    """The sheet that the import reads. It has only people's answers: a file's facts would come back as claims."""
    deployments = selection.narrow(cast(DeploymentQuerySet, with_answers(user)))
    deployments = filter_deployments(user, deployments, **filters).order_by("team__slug", "slug")
    return [*COLUMNS, *PLACE_COLUMNS], map(_register_row, deployments.iterator(chunk_size=500))


def _register_row(deployment: Any) -> list[object]:
    answers = Boundary.model_validate_json(deployment.answers_json)
    facts = {path: fact_cell(spec, answers.value(path)) for path, spec in fact_specs().items()}
    cells: dict[str, object] = {**details_of(deployment), "last reviewed": last_reviewed(deployment), **facts}
    return [*(cells[column] for column in COLUMNS), *_place(deployment)]
