"""Audits, their confirmation and sign-off, and the log of events."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import django_filters
from django.core.exceptions import ValidationError
from django.db.models import Max, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.actions.reviews import (
    LONGEST_NOTE,
    MOST_AT_ONCE,
    ask_for_audit,
    confirm_boundary,
    review_of,
    sign_off,
    start_review,
)
from audits.api.advisories import AdvisoryFeedSerializer
from audits.api.authentication import ReadsDetails, caller, reads_files
from audits.api.deployment_serializers import BASELINE_VERSION
from audits.api.fields import Input, choice_filter, model_field, moment_filter
from audits.core.assessment import Assessment
from audits.core.assessment.changes import Change
from audits.core.assessment.states import VERDICTS
from audits.models import Audit, Event, Lifecycle, Review, Tier, Trigger
from audits.pipeline.actors import require_reviewer, require_writer
from audits.queries.audits import visible_audits
from audits.queries.catalog import current_catalog
from audits.queries.deployments import get_deployment
from audits.queries.reviews import since_sign_off


@extend_schema_field(Change)  # type: ignore[arg-type]
class ChangeField(serializers.JSONField):
    pass


class SignOffSerializer(serializers.Serializer[Any]):
    confirmed_by = serializers.CharField()
    confirmed_at = serializers.DateTimeField()
    signed_by = serializers.CharField()
    signed_at = serializers.DateTimeField()
    note = serializers.CharField(allow_blank=True)


class AuditSummarySerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    team = serializers.CharField(source="deployment.team.slug")
    deployment = serializers.CharField(source="deployment.slug")
    revision = serializers.IntegerField(source="revision.number")
    trigger = serializers.ChoiceField(Trigger.values)
    detail = serializers.CharField()
    taken_at = serializers.DateTimeField()
    catalog_version = serializers.CharField()
    tier = serializers.ChoiceField(Tier.values)
    lifecycle = serializers.ChoiceField(Lifecycle.values)
    verdict = serializers.ChoiceField(list(VERDICTS))
    baseline_version = serializers.IntegerField(help_text=BASELINE_VERSION)
    changes = serializers.ListField(child=ChangeField(), help_text="Since the audit before.")
    sign_offs = SignOffSerializer(many=True)


class BoundaryChangeSerializer(serializers.Serializer[Any]):
    fact = serializers.CharField()
    title = serializers.CharField()
    before = serializers.CharField(allow_null=True)
    after = serializers.CharField(allow_null=True)


class ComparisonSerializer(serializers.Serializer[Any]):
    audit = serializers.IntegerField(source="earlier.pk", help_text="The audit that was signed, or else the first.")
    signed_by = serializers.CharField(source="sign_off.signed_by", allow_null=True)
    signed_at = serializers.DateTimeField(source="sign_off.signed_at", allow_null=True)
    revision = serializers.IntegerField(source="earlier.revision.number", help_text="That audit's.")
    tier = serializers.ChoiceField(Tier.values, source="earlier.tier", help_text="That audit's.")
    lifecycle = serializers.ChoiceField(Lifecycle.values, source="earlier.lifecycle", help_text="That audit's.")
    boundary = BoundaryChangeSerializer(many=True, help_text="Empty for a token that cannot read deployments.")
    changes = serializers.ListField(child=model_field(Change), source="results")


class AuditSerializer(AuditSummarySerializer):
    assessment = model_field(Assessment)
    advisory_feed = AdvisoryFeedSerializer()
    since_sign_off = serializers.SerializerMethodField(
        help_text="Changes since the sign-off before it, or else since registration. Null for a first audit."
    )

    @extend_schema_field(ComparisonSerializer(allow_null=True))
    def get_since_sign_off(self, audit: Audit) -> dict[str, Any] | None:
        if not (since := since_sign_off([audit.pk], current_catalog()).get(audit.pk)):
            return None
        described = dict(ComparisonSerializer(since).data)
        return described if reads_files(self.context["request"]) else described | {"boundary": []}


class AuditInputSerializer(Input):
    team = serializers.CharField()
    deployment = serializers.CharField(help_text="Its slug.")
    review = serializers.BooleanField(default=False, help_text="A reviewer can start a review with it, to sign off.")


class AuditFilter(django_filters.FilterSet):  # type: ignore[misc]
    team = django_filters.CharFilter("deployment__team__slug")
    deployment = django_filters.CharFilter("deployment__slug")
    trigger = choice_filter(choices=Trigger.choices)
    changed_since = moment_filter("taken_at", "gte")
    until = moment_filter("taken_at", "lte")
    awaiting = choice_filter(
        choices=[("confirmation", "Confirmation"), ("sign_off", "Sign-off")],
        method="by_step",
        label="The latest audit of each deployment whose review waits for this",
    )

    def by_step(self, audits: QuerySet[Audit], name: str, step: str) -> QuerySet[Audit]:
        reviews = Review.objects.open().filter(confirmed_at__isnull=step == "confirmation").order_by()
        return audits.filter(pk__in=reviews.annotate(latest=Max("deployment__audits")).values("latest"))


class AuditList(ListAPIView[Audit]):
    """The audits of the deployments that you may see."""

    scope = "audits"
    permission_classes = [ReadsDetails]
    queryset = Audit.objects.none()
    serializer_class = AuditSummarySerializer
    filterset_class = AuditFilter

    def get_queryset(self) -> QuerySet[Audit]:
        return visible_audits(caller(self.request))

    @extend_schema(request=AuditInputSerializer, responses={201: AuditSerializer})
    def post(self, request: Request) -> Response:
        """Audit a deployment now. Only a sign-off moves the date of the next scheduled audit."""
        given = AuditInputSerializer.read(request)
        deployment = get_deployment(caller(request), given["team"], given["deployment"])
        audit = (start_review if given["review"] else ask_for_audit)(deployment=deployment, by=caller(request))
        return Response(AuditSerializer(audit, context={"request": request}).data, status=201)


class AuditDetail(APIView):
    scope = "audits"
    permission_classes = [ReadsDetails]

    @extend_schema(responses=AuditSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One audit, with its snapshot of the assessment."""
        audit = get_object_or_404(visible_audits(caller(request)), pk=id)
        return Response(AuditSerializer(audit, context={"request": request}).data)


class EventSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    at = serializers.DateTimeField()
    actor = serializers.CharField()
    action = serializers.CharField()
    team = serializers.CharField(source="deployment.team.slug", allow_null=True)
    deployment = serializers.CharField(source="deployment.slug", allow_null=True)
    summary = serializers.CharField()
    details = serializers.JSONField(source="data")
    previous_hash = serializers.CharField(allow_blank=True)
    hash = serializers.CharField()


class EventFilter(django_filters.FilterSet):  # type: ignore[misc]
    team = django_filters.CharFilter("deployment__team__slug")
    deployment = django_filters.CharFilter("deployment__slug")
    action = django_filters.CharFilter()
    actor = django_filters.CharFilter()
    changed_since = moment_filter("at", "gte")


class EventList(ListAPIView[Event]):
    """Every write, with its actor. An engineer sees those about their teams' deployments."""

    scope = "events"
    permission_classes = [ReadsDetails]
    queryset = Event.objects.none()
    serializer_class = EventSerializer
    filterset_class = EventFilter

    def get_queryset(self) -> QuerySet[Event]:
        return Event.objects.visible_to(caller(self.request)).select_related("deployment__team")


class SignOffInputSerializer(Input):
    audits = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        min_length=1,
        max_length=MOST_AT_ONCE,
        help_text="The ids of the audits that you read, one for each deployment.",
    )
    note = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_NOTE)


@contextmanager
def _refusals_as_conflicts() -> Iterator[None]:
    """The input was valid, so a refusal is about the state of the review."""
    try:
        yield
    except ValidationError as error:
        raise ValidationError({"audits": ValidationError(" ".join(error.messages), code="conflict")}) from None


class Confirmation(APIView):
    scope = "audits"
    permission_classes = [ReadsDetails]

    @extend_schema(request=None, responses=AuditSummarySerializer)
    def put(self, request: Request, id: int) -> Response:
        """Confirm that this audit's boundary is what runs. 409 if a later audit differs, or no review is open."""
        user = caller(request)
        audit = get_object_or_404(visible_audits(user), pk=id)
        require_writer(user, audit.deployment.team)
        with _refusals_as_conflicts():
            confirm_boundary(review=review_of(audit), revision_number=audit.revision.number, audit=audit, by=user)
        return Response(AuditSummarySerializer(audit).data)


class SignOffs(APIView):
    scope = "audits"
    permission_classes = [ReadsDetails]

    @extend_schema(request=SignOffInputSerializer, responses=AuditSummarySerializer(many=True))
    def post(self, request: Request) -> Response:
        """Sign off audits, all or none. 409 if a later audit differs, or one is unconfirmed or signed already."""
        user = caller(request)
        require_reviewer(user, "sign off an audit")
        given = SignOffInputSerializer.read(request)
        named = visible_audits(user).filter(pk__in=given["audits"])
        if len(audits := list(named)) != len(set(given["audits"])):
            raise Http404
        with _refusals_as_conflicts():
            sign_off(reviews=list(map(review_of, audits)), audits=audits, note=given.get("note", ""), by=user)
        return Response(AuditSummarySerializer(named.all(), many=True).data)
