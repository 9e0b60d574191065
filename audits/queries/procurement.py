"""Products, evaluations and verdicts: what procurement may see, which is never a configuration's text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Count, Exists, Func, IntegerField, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from audits.core.assessment import Assessment, EvidenceRecord
from audits.core.assessment.results import CompositionResult, Coverage
from audits.core.assessment.states import COMPOSITION, COVERAGE, VERDICTS, StateInfo
from audits.models import AdvisoryRecord, Deployment, Evaluation, Finding, Lifecycle, Product
from audits.models.deployments import DeploymentQuerySet
from audits.models.totals import Counts, add_counts
from audits.queries.advisories import advisories_since
from audits.queries.deployments import Selection
from audits.queries.totals import total, totals_by_team
from governance.accounts.models import Team, User

_WITHHELD = "It may quote the organization's own files, so it is shown only to those who may read them."
_Cell = TypeVar("_Cell", Coverage, CompositionResult)


def visible_evaluations(user: User) -> QuerySet[Evaluation]:
    return Evaluation.objects.visible_to(user).select_related("product", "created_by").defer("files", "answers_json")


def changed_evaluations(evaluations: QuerySet[Evaluation], moment: datetime) -> QuerySet[Evaluation]:
    """Those made or assessed again since then, and those that have lapsed or been named by an advisory since."""
    now, tested = timezone.now(), evaluations.filter(created_at__lt=moment).exclude(evidence=[])
    lapsed = [one.pk for one in tested.iterator() if (end := one.judgement.lapses_at) and moment <= end <= now]
    new = set(AdvisoryRecord.objects.filter(known_at__gte=moment).values_list("name", flat=True))
    named = [one.pk for one in evaluations.iterator() if new & {*advisories_since(one.assessment)}] if new else []
    return evaluations.filter(Q(created_at__gte=moment) | Q(read_again_at__gte=moment) | Q(pk__in=lapsed + named))


def shown_assessment(evaluation: Evaluation, *, reads_files: bool) -> Assessment:
    """One that inherits quotes the organization's files. Who may not read those gets its states without the words."""
    found = evaluation.assessment
    if reads_files or not evaluation.inherits:
        return found

    def plain(cells: dict[str, _Cell], states: dict[str, StateInfo], **more: str) -> dict[str, _Cell]:
        return {
            name: one.model_copy(update={"reason": states[one.state].meaning, **more}) for name, one in cells.items()
        }

    wordless = {"message": _WITHHELD, "fix": "", "file": None, "line": None, "about": None}
    return found.model_copy(
        update={
            "controls": [],
            "coverage": plain(found.coverage, COVERAGE, improve=""),
            "compositions": plain(found.compositions, COMPOSITION),
            **{
                name: [one.model_copy(update=wordless) for one in getattr(found, name)]
                for name in ("findings", "merged_findings", "open_questions", "notes")
            },
            "software": [one for one in found.software if one.role == "agent"],
        }
    )


def with_failed_tests(deployments: DeploymentQuerySet) -> DeploymentQuerySet:
    failures = Finding.objects.open().filter(deployment=OuterRef("pk"), rule="test-failed")
    counted = failures.values(count=Func("pk", function="COUNT", output_field=IntegerField()))
    return deployments.annotate(failed_tests=Subquery(counted))


def in_service(user: User) -> DeploymentQuerySet:
    return Deployment.objects.listed_for(user).exclude(lifecycle=Lifecycle.RETIRED).with_outdated()


def visible_products(user: User) -> QuerySet[Product]:
    subjects = (subject.split(" ") for subject in total(user, Selection(), "verdicts"))
    run = {product for lifecycle, product in subjects if lifecycle != Lifecycle.RETIRED}
    evaluated = Evaluation.objects.visible_to(user).filter(product=OuterRef("pk"))
    return Product.objects.filter(Q(slug__in=run) | Exists(evaluated)).order_by("slug")


@dataclass(frozen=True)
class ProductSummary:
    product: Product
    # Of its active deployments.
    verdicts: dict[str, int]
    # Those with a failed test.
    failing: int
    # Those that wait to be audited again.
    outdated: int
    teams: list[str]
    proposed: int
    evaluations: int

    @property
    def deployments(self) -> int:
        return sum(self.verdicts.values())


def summarise(user: User, products: Sequence[Product]) -> list[ProductSummary]:
    counts: Counts = {}
    teams = defaultdict(list)
    for team, its_counts in totals_by_team(user, Selection(), "verdicts").items():
        add_counts(counts, its_counts)
        for subject in its_counts:
            teams[subject].append(team)
    slugs = dict(Team.objects.values_list("pk", "slug"))
    evaluated = Evaluation.objects.visible_to(user).filter(product__in=products).order_by()
    evaluations = dict(evaluated.values_list("product").annotate(Count("pk")))
    summaries = []
    for product in products:
        active, proposed = (f"{lifecycle} {product.slug}" for lifecycle in (Lifecycle.ACTIVE, Lifecycle.PROPOSED))
        summaries.append(
            ProductSummary(
                product,
                verdicts={name: counts.get(active, {}).get(name, 0) for name in VERDICTS},
                failing=counts.get(active, {}).get("failing", 0),
                outdated=counts.get(active, {}).get("outdated", 0),
                teams=sorted(slugs[team] for team in teams[active]),
                proposed=sum(counts.get(proposed, {}).get(name, 0) for name in VERDICTS),
                evaluations=evaluations.get(product.pk, 0),
            )
        )
    return summaries


def claimed_passes(evidence: Iterable[dict[str, Any]]) -> set[str]:
    """Of `evidence_dates`, the subjects whose latest test by the vendor passed."""
    latest = {one["subject"]: one["result"] for one in evidence if one["method"] == "vendor"}
    return {subject for subject, result in latest.items() if result == "passed"}


def evidence_dates(records: Iterable[EvidenceRecord], assessment: Assessment) -> list[dict[str, Any]]:
    """The tests that decide a state, and every one that a vendor reported."""
    standings = [*(control.standing for control in assessment.controls), *assessment.compositions.values()]
    deciding = {standing.evidence for standing in standings}
    return [
        {
            "subject": record.subject,
            "result": record.result,
            "method": record.method,
            "basis": record.basis,
            "gathered_at": record.gathered_at.isoformat(),
            "expires_at": record.expires_at.isoformat(),
        }
        for record in sorted(records, key=lambda record: (record.gathered_at, record.subject))
        if record.id in deciding or record.method == "vendor"
    ]
