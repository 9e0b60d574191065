"""Evaluations: one call that says whether a configuration meets a baseline, why not, and what to ask."""

from datetime import datetime
from typing import Any

import django_filters
from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiExample, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.actions.evaluations import evaluate, propose_deployment
from audits.agents.registry import AGENT_LABELS
from audits.api.authentication import caller, reads_files
from audits.api.deployment_serializers import FAILED_TESTS, ListedDeploymentSerializer
from audits.api.fields import BoundaryField, FilesField, Input, choice_filter, model_field, moment_filter
from audits.api.verdicts import BaselineUsedSerializer, VerdictSerializer, baseline_used, verdict_of
from audits.core.assessment import results
from audits.core.assessment.states import VERDICTS
from audits.core.boundary import Boundary
from audits.core.boundary.answers import overlay
from audits.core.boundary.facts import known_facts
from audits.core.catalog import TIERS, load_catalog
from audits.models import Deployment, Evaluation, Evidence, Product
from audits.queries.advisories import advisories_since
from audits.queries.baselines import all_baselines
from audits.queries.catalog import current_catalog
from audits.queries.deployments import get_team
from audits.queries.procurement import changed_evaluations, shown_assessment, visible_evaluations, with_failed_tests
from audits.queries.replies import replies_of
from audits.queries.wanted_tests import proposals_of, wanted_tests
from audits.spreadsheets.questionnaire import AnswerErrors, VendorTest, boundary_from, questions

_MOST_TESTS = 200
_LONGEST_ANSWER = 10_000
_EXAMPLES = [
    OpenApiExample(
        "From answers",
        {
            "product": "Example Agent",
            "tier": "medium",
            "answers": {"sandbox.runs_in": "vm", "approval_gates.commands": "human"},
        },
        request_only=True,
    ),
    OpenApiExample(
        "From files",
        {"tier": "medium", "files": {".claude/settings.json": '{"sandbox": {"enabled": true}}'}},
        request_only=True,
    ),
]


class EvaluationSummarySerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    external_id = serializers.CharField(allow_blank=True)
    product = serializers.CharField(source="product.name")
    product_slug = serializers.CharField(source="product.slug")
    name = serializers.CharField(allow_blank=True)
    agent = serializers.ChoiceField(list(AGENT_LABELS))
    tier = serializers.ChoiceField(TIERS)
    verdict = serializers.ChoiceField(list(VERDICTS), source="judgement.verdict")
    baseline = serializers.SerializerMethodField()
    failed_tests = serializers.IntegerField(source="assessment.failed_tests", help_text=FAILED_TESTS)
    inherits = serializers.BooleanField()
    created_by = serializers.CharField()
    created_at = serializers.DateTimeField()
    read_again_at = serializers.DateTimeField(allow_null=True, help_text="When an upgrade last had it assessed again.")
    advisories_since = serializers.SerializerMethodField(
        help_text="Later advisories that name its software. The verdict does not count them: evaluate it again."
    )

    def get_advisories_since(self, evaluation: Evaluation) -> list[str]:
        return advisories_since(evaluation.assessment)

    @extend_schema_field(BaselineUsedSerializer)
    def get_baseline(self, evaluation: Evaluation) -> dict[str, Any]:
        return baseline_used(evaluation.judgement, self.context["baselines"])


class EvaluationCellsSerializer(serializers.Serializer[Any]):
    coverage = serializers.DictField(child=model_field(results.Coverage))
    compositions = serializers.DictField(child=model_field(results.CompositionResult))
    compositions_left_out = serializers.DictField(
        child=model_field(results.LeftOut), help_text="A required one that is `missing` asks for no test."
    )
    findings = serializers.ListField(child=model_field(results.Finding))
    software = serializers.ListField(child=model_field(results.SoftwareCheck))


class ReplySerializer(serializers.Serializer[Any]):
    id = serializers.CharField(help_text="A fact, or a line of the manifest.")
    question = serializers.CharField()
    said = serializers.CharField(help_text="The vendor's own words.")
    read_as = serializers.CharField(help_text="What was made of them.")
    fix = serializers.CharField(allow_blank=True, help_text="What to add, where the words wait for a yes or no.")


class WantedTestSerializer(serializers.Serializer[Any]):
    subject = serializers.CharField(help_text="A control kind or a composition.")
    name = serializers.CharField()
    is_claimed = serializers.BooleanField(help_text="The vendor says that it passed.")
    command = serializers.CharField(allow_blank=True, help_text="The probe. Empty where only a test by hand can pass.")
    needs_probe = serializers.BooleanField(help_text="The baseline takes no test of it by hand.")


class EvaluationSerializer(EvaluationSummarySerializer, VerdictSerializer, EvaluationCellsSerializer):  # type: ignore[misc]
    """A verdict on one configuration, as it was made, less whatever has run out since."""

    not_read = serializers.ListField(
        child=serializers.CharField(), help_text="Files that counted for nothing, and why."
    )
    answers = ReplySerializer(many=True)
    wanted_tests = WantedTestSerializer(many=True, help_text="The tests that the baseline still asks for.")


class VendorTestSerializer(Input):
    subject = serializers.CharField(max_length=130, help_text="A control kind or a composition.")
    result = serializers.ChoiceField(Evidence.Result.values)
    gathered_at = serializers.DateTimeField()


@extend_schema_field({"type": ["string", "boolean", "number"], "maxLength": _LONGEST_ANSWER})
class AnswerField(serializers.CharField):
    default_error_messages = {"invalid": "Give text, a boolean or a number."}

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(("yes" if data else "no") if isinstance(data, bool) else data)


class EvaluationInputSerializer(Input):
    """Give a `tier` or a `baseline`, and at least one of `files`, `boundary` and `answers`."""

    tier = serializers.ChoiceField(TIERS, required=False)
    baseline = serializers.CharField(required=False, help_text="A baseline's id.")
    product = serializers.CharField(max_length=200, required=False, help_text="The agent's name, if left out.")
    name = serializers.CharField(max_length=200, required=False, allow_blank=True, help_text="Of this configuration.")
    external_id = serializers.CharField(max_length=200, required=False, help_text="Makes a retry safe.")
    agent = serializers.ChoiceField(
        list(AGENT_LABELS), required=False, help_text="Needed where the files describe several."
    )
    files = FilesField(required=False)
    boundary = BoundaryField(required=False)
    answers = serializers.DictField(
        child=AnswerField(allow_blank=True, max_length=_LONGEST_ANSWER),
        required=False,
        help_text="By the ids of `questionnaire/`.",
    )
    inherits = serializers.BooleanField(
        default=False, help_text="Count what the organization adds to every deployment."
    )
    tests = serializers.ListField(
        child=VendorTestSerializer(),
        max_length=_MOST_TESTS,
        required=False,
        help_text="The vendor's own. A pass never verifies.",
    )

    def validate_answers(self, answers: dict[str, str]) -> tuple[dict[str, str], Boundary]:
        try:
            return answers, boundary_from(answers)
        except AnswerErrors as refusal:
            raise serializers.ValidationError(refusal.errors) from None

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("tier" in attrs) == ("baseline" in attrs):
            raise serializers.ValidationError("Give either a tier or a baseline.")
        name = attrs.get("baseline") or load_catalog().baselines[attrs.pop("tier")].id
        if not (baseline := all_baselines().get(name)):
            raise serializers.ValidationError({"baseline": "There is no such baseline."})
        attrs["words"], attrs["answers"] = attrs.get("answers") or ({}, None)
        if boundary := attrs.pop("boundary", None):
            replaced = known_facts(boundary)
            attrs["words"] = {name: text for name, text in attrs["words"].items() if name not in replaced}
            attrs["answers"] = overlay(attrs["answers"] or Boundary(), boundary)
        return attrs | {"baseline": baseline, "tests": [VendorTest(**test) for test in attrs.get("tests", [])]}


class EvaluationFilter(django_filters.FilterSet):  # type: ignore[misc]
    external_id = django_filters.CharFilter()
    product = django_filters.CharFilter(method="by_product", label="A product's name or slug")
    tier = choice_filter(choices=[(tier, tier) for tier in TIERS])
    changed_since = moment_filter(method="by_change")

    def by_change(self, evaluations: QuerySet[Evaluation], name: str, moment: datetime) -> QuerySet[Evaluation]:
        return changed_evaluations(evaluations, moment)

    def by_product(self, evaluations: QuerySet[Evaluation], name: str, product: str) -> QuerySet[Evaluation]:
        return evaluations.filter(product__slug=Product.slug_for(product))


def _described(request: Request, evaluation: Evaluation) -> dict[str, Any]:
    catalog = current_catalog()
    verdict = verdict_of(evaluation.assessment, evaluation.evidence, catalog)
    cells = EvaluationCellsSerializer(shown_assessment(evaluation, reads_files=reads_files(request))).data
    summary = EvaluationSummarySerializer(evaluation, context={"baselines": all_baselines()}).data
    proposals = proposals_of(caller(request), evaluation)
    wanted = WantedTestSerializer(wanted_tests(evaluation, proposals, catalog), many=True).data
    more = {"not_read": evaluation.not_read, "answers": replies_of(evaluation), "wanted_tests": wanted}
    return {**summary, **verdict, **cells, **more}


class EvaluationList(ListAPIView[Evaluation]):
    """The evaluations that you may see. An engineer sees their own."""

    scope = "evaluations"
    queryset = Evaluation.objects.none()
    serializer_class = EvaluationSummarySerializer
    filterset_class = EvaluationFilter

    def get_queryset(self) -> QuerySet[Evaluation]:
        return visible_evaluations(caller(self.request))

    def get_serializer_context(self) -> dict[str, Any]:
        return {**super().get_serializer_context(), "baselines": all_baselines()}

    @extend_schema(
        request=EvaluationInputSerializer,
        responses={200: EvaluationSerializer, 201: EvaluationSerializer},
        examples=_EXAMPLES,
    )
    def post(self, request: Request) -> Response:
        """Evaluate a configuration. A retry under its external id gives the same one, or 409 if it differs."""
        evaluation, is_new = evaluate(**EvaluationInputSerializer.read(request), by=caller(request))
        return Response(_described(request, evaluation), status=201 if is_new else 200)


class EvaluationDetail(APIView):
    scope = "evaluations"

    @extend_schema(responses=EvaluationSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One evaluation."""
        return Response(_described(request, get_object_or_404(visible_evaluations(caller(request)), pk=id)))


class ProposalSerializer(Input):
    team = serializers.CharField()
    slug = serializers.SlugField(max_length=80)


class EvaluationProposals(APIView):
    scope = "evaluations"

    @extend_schema(
        request=ProposalSerializer, responses={200: ListedDeploymentSerializer, 201: ListedDeploymentSerializer}
    )
    def post(self, request: Request, id: int) -> Response:
        """Make a proposed deployment of it. It is safe to repeat."""
        evaluation = get_object_or_404(visible_evaluations(caller(request)), pk=id)
        given = ProposalSerializer.read(request)
        try:
            team = get_team(caller(request), given["team"])
        except Http404:
            raise NotFound("team: There is no such team, or you are not in it.") from None
        deployment, is_new = propose_deployment(
            evaluation=evaluation, team=team, slug=given["slug"], by=caller(request)
        )
        listed = with_failed_tests(Deployment.objects.filter(pk=deployment.pk)).get()
        return Response(
            ListedDeploymentSerializer(listed, context={"request": request}).data, status=201 if is_new else 200
        )


class AskSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    topic = serializers.CharField()
    question = serializers.CharField()
    form = serializers.CharField(help_text="How to answer.")
    choices = serializers.ListField(child=serializers.CharField())


class QuestionnaireSerializer(serializers.Serializer[Any]):
    questions = AskSerializer(many=True)


class Questionnaire(APIView):
    scope = "evaluations"

    @extend_schema(tags=["evaluations"], responses=QuestionnaireSerializer)
    def get(self, request: Request) -> Response:
        """The questions whose `answers` an evaluation takes."""
        return Response(QuestionnaireSerializer({"questions": questions().values()}).data)
