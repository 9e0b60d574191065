"""The baselines in force, and what a change to one would do."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet
from django.utils import timezone

from audits.batching import batched
from audits.core.assessment import assess
from audits.core.assessment.baseline import outcome_of, worst
from audits.core.assessment.states import VERDICTS, Verdict
from audits.core.catalog import Baseline, Catalog, load_catalog
from audits.models import BaselineVersion, Deployment, Finding, Lifecycle, PostureCell
from audits.models.posture import state_now
from audits.queries.assessing import assessment_inputs, current_revisions

_MOST_LISTED = 50
# How each earlier version of a shipped baseline differs from today's.
_SHIPPED_EARLIER = {("default-critical", 1): {"needs_observed": False}}


def all_baselines() -> dict[str, Baseline]:
    """Each tier's, then the named ones. A requirement that an upgrade has removed from the catalog is dropped."""
    shipped = load_catalog()
    found = {baseline.id: baseline for baseline in shipped.baselines.values()}
    for row in BaselineVersion.objects.all():
        found[row.slug] = _stored(row)
    return found


def _stored(row: BaselineVersion) -> Baseline:
    shipped = load_catalog()
    return Baseline.model_validate(
        {
            "id": row.slug,
            **{name: getattr(row, name) for name in ("name", "version", "tier", "summary", "needs_observed")},
            "categories": {name: row.categories[name] for name in shipped.categories if name in row.categories},
            "compositions": {name: row.compositions[name] for name in shipped.compositions if name in row.compositions},
        }
    )


def baseline_version(slug: str, version: int) -> Baseline | None:
    """One version, in force or not."""
    if row := BaselineVersion.objects.filter(slug=slug, version=version).first():
        return _stored(row)
    shipped = next((one for one in load_catalog().baselines.values() if one.id == slug), None)
    return shipped and shipped.model_copy(update={"version": version, **_SHIPPED_EARLIER.get((slug, version), {})})


def governs_a_tier(baseline: Baseline) -> bool:
    return load_catalog().baselines[baseline.tier].id == baseline.id


@dataclass(frozen=True)
class BaselineEffect:
    # For each verdict: how many have it now, and how many would.
    counts: list[tuple[str, int, int]]
    changed: int
    examples: list[tuple[Deployment, str]]


def _verdicts(deployments: QuerySet[Deployment], baseline: Baseline, catalog: Catalog) -> Iterator[tuple[int, Verdict]]:
    """Assessed anew, since a stored cell does not say whether a probe could observe its pass."""
    for batch in batched(deployments.iterator(), 200):
        revisions = current_revisions(list(batch))
        inputs = assessment_inputs({one: revisions[one.pk] for one in batch}, catalog, timezone.now())
        for deployment, given in inputs.items():
            if judgement := assess(replace(given, baseline=baseline)).judgement:
                yield deployment.pk, judgement.verdict


def effect_of(baseline: Baseline, catalog: Catalog) -> BaselineEffect:
    """On the deployments that saving it audits again, from their stored cells and findings. For reviewers."""
    deployments = Deployment.objects.filter(tier=baseline.tier).exclude(lifecycle=Lifecycle.RETIRED)
    required = Q(composition="", category__in=list(baseline.categories)) | Q(
        composition__in=list(baseline.compositions)
    )
    outcomes = defaultdict(list)
    cells = PostureCell.objects.filter(required, deployment__in=deployments)
    for pk, category, composition, state in cells.values_list(
        "deployment", "category", "composition", state_now()
    ).iterator():
        least = baseline.compositions[composition] if composition else baseline.categories[category]
        outcomes[pk].append(outcome_of(state, least, of_composition=bool(composition)))
    for pk in Finding.objects.blocking().filter(deployment__in=deployments).values_list("deployment", flat=True):
        outcomes[pk].append("falls_short")
    if baseline.needs_observed:
        passed = cells.filter(state__in=("verified", "passed", "stale")).values("deployment")
        for pk, verdict in _verdicts(deployments.filter(pk__in=passed), baseline, catalog):
            outcomes[pk].append(verdict)
    moves: Counter[tuple[str, str]] = Counter()
    examples: list[tuple[Deployment, str]] = []
    for one in deployments.with_outdated().select_related("team").order_by("name", "pk").iterator():
        verdict = worst(outcomes[one.pk])
        moves[one.current_verdict, verdict] += 1
        if verdict != one.current_verdict and len(examples) < _MOST_LISTED:
            examples.append((one, verdict))
    now, then = (Counter(move[side] for move in moves.elements()) for side in (0, 1))
    changed = sum(count for (before, after), count in moves.items() if before != after)
    return BaselineEffect([(name, now[name], then[name]) for name in VERDICTS], changed, examples)
