"""Verdicts, for a deployment and summed up for a product. Procurement may read these."""

from collections.abc import Mapping
from typing import Any

import django_filters
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.api.advisories import AdvisoryFeedSerializer
from audits.api.authentication import caller
from audits.api.deployment_serializers import FAILED_TESTS
from audits.api.fields import model_field
from audits.api.heatmaps import OUTDATED_COUNT
from audits.core.assessment import Assessment
from audits.core.assessment.questions import Question, vendor_questions
from audits.core.assessment.results import Judgement
from audits.core.assessment.states import VERDICTS
from audits.core.catalog import Baseline, Catalog
from audits.models import Deployment, Evidence, Product
from audits.pipeline.queue import current_assessment
from audits.queries.assessing import evidence_of
from audits.queries.baselines import all_baselines
from audits.queries.catalog import current_catalog
from audits.queries.procurement import claimed_passes, evidence_dates, summarise, visible_products


class BaselineUsedSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    version = serializers.IntegerField()
    latest_version = serializers.IntegerField(
        allow_null=True, help_text="Where it differs, the verdict is not by today's requirements."
    )


def baseline_used(judgement: Judgement, baselines: Mapping[str, Baseline]) -> dict[str, Any]:
    latest = baselines.get(judgement.baseline)
    return {
        "id": judgement.baseline,
        "version": judgement.baseline_version,
        "latest_version": latest and latest.version,
    }


class EvidenceDatesSerializer(serializers.Serializer[Any]):
    subject = serializers.CharField()
    result = serializers.ChoiceField(Evidence.Result.values)
    method = serializers.ChoiceField(Evidence.Method.values)
    basis = serializers.ChoiceField(["observed", "attested"], required=False)
    gathered_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField()


class VerdictSerializer(serializers.Serializer[Any]):
    """A verdict is about one configuration, and never about its vendor."""

    verdict = serializers.ChoiceField(list(VERDICTS))
    reasons = serializers.ListField(
        child=serializers.CharField(),
        help_text="Each failed test, unaccepted high or critical finding, and requirement that is not met.",
    )
    questions = serializers.ListField(child=model_field(Question), help_text="What to ask the vendor.")
    baseline = BaselineUsedSerializer()
    catalog_version = serializers.CharField()
    evidence = EvidenceDatesSerializer(many=True)
    failed_tests = serializers.IntegerField(help_text=FAILED_TESTS)
    advisory_feed = AdvisoryFeedSerializer()
    valid_until = serializers.DateTimeField(allow_null=True, help_text="When time alone makes the verdict worse.")


def verdict_of(assessment: Assessment, evidence: list[dict[str, Any]], catalog: Catalog) -> dict[str, Any]:
    judgement = assessment.judgement
    assert judgement
    verdict = {
        "verdict": judgement.verdict,
        "reasons": judgement.reasons,
        "questions": vendor_questions(assessment, catalog, claimed_passes(evidence)),
        "baseline": baseline_used(judgement, all_baselines()),
        "catalog_version": assessment.catalog_version,
        "evidence": evidence,
        "failed_tests": assessment.failed_tests,
        "valid_until": judgement.lapses_at,
    }
    return dict(VerdictSerializer(verdict).data)


class DeploymentVerdict(APIView):
    scope = "products"

    @extend_schema(tags=["products"], responses=VerdictSerializer)
    def get(self, request: Request, team: str, slug: str) -> Response:
        """How one registered deployment stands against its tier's baseline."""
        deployment = get_object_or_404(Deployment.objects.listed_for(caller(request)), team__slug=team, slug=slug)
        assessment = current_assessment(deployment)
        return Response(verdict_of(assessment, evidence_dates(evidence_of(deployment), assessment), current_catalog()))


class ProductSerializer(serializers.Serializer[Any]):
    """`deployments/?product=` lists the deployments behind these counts."""

    slug = serializers.CharField(source="product.slug")
    name = serializers.CharField(source="product.name")
    deployments = serializers.IntegerField(help_text="The active ones.")
    verdicts = serializers.DictField(child=serializers.IntegerField())
    failing = serializers.IntegerField(help_text="Those with a failed test.")
    outdated = serializers.IntegerField(help_text=OUTDATED_COUNT)
    teams = serializers.ListField(child=serializers.CharField())
    proposed = serializers.IntegerField()
    evaluations = serializers.IntegerField()


class ProductFilter(django_filters.FilterSet):  # type: ignore[misc]
    q = django_filters.CharFilter("name", "icontains", max_length=200)


class ProductList(ListAPIView[Any]):
    """Each product that is run or was evaluated: where it runs, and how it stands."""

    scope = "products"
    queryset = Product.objects.none()
    serializer_class = ProductSerializer
    filterset_class = ProductFilter

    def get_queryset(self) -> QuerySet[Product]:
        return visible_products(caller(self.request))

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return summarise(caller(self.request), super().paginate_queryset(queryset) or [])


class ProductDetail(APIView):
    scope = "products"

    @extend_schema(responses=ProductSerializer)
    def get(self, request: Request, product: str) -> Response:
        """One product."""
        found = get_object_or_404(visible_products(caller(request)), slug=product)
        return Response(ProductSerializer(summarise(caller(request), [found])[0]).data)
