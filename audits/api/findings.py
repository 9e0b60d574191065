"""Findings, and acceptances of their risk."""

from datetime import datetime
from typing import Any

import django_filters
from django.db import transaction
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.actions import acceptances as actions
from audits.actions.findings import assign_findings, close_failure, track_finding
from audits.api.advisories import WithAdvisoryFeed
from audits.api.authentication import ReadsDetails, caller
from audits.api.fields import Input, choice_filter, moment_filter
from audits.api.preconditions import CONDITIONAL, etag, tagged, unchanged
from audits.core.boundary import SEVERITIES
from audits.models import Acceptance, Finding
from audits.models.findings import STATUS_FILTERS, FindingQuerySet
from audits.pipeline.actors import require_reviewer
from audits.queries.findings import visible_acceptances, visible_findings
from governance.accounts.models import User

_STATUSES = ["open", "overdue", "accepted", "closed"]


class FindingRecordSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    team = serializers.CharField(source="deployment.team.slug")
    deployment = serializers.CharField(source="deployment.slug")
    key = serializers.CharField(help_text="The same for one cause in every deployment.")
    rule = serializers.CharField()
    subject = serializers.CharField(allow_blank=True)
    title = serializers.CharField()
    severity = serializers.ChoiceField(SEVERITIES)
    message = serializers.CharField()
    fix = serializers.CharField()
    file = serializers.CharField(allow_blank=True)
    line = serializers.IntegerField(allow_null=True)
    status = serializers.ChoiceField(_STATUSES)
    owner = serializers.CharField(allow_null=True, help_text="Null where its team owns it.")
    ticket_url = serializers.CharField(allow_blank=True)
    opened_at = serializers.DateTimeField()
    due_at = serializers.DateTimeField()
    accepted_until = serializers.DateTimeField(allow_null=True)
    closed_at = serializers.DateTimeField(allow_null=True)
    became = serializers.CharField(
        allow_blank=True,
        help_text="Of one that is closed but not fixed: `question`, `note`, or the key of the finding that it joined.",
    )
    updated_at = serializers.DateTimeField()


class FindingFilter(django_filters.FilterSet):  # type: ignore[misc]
    team = django_filters.CharFilter("deployment__team__slug")
    deployment = django_filters.CharFilter("deployment__slug")
    key = django_filters.CharFilter()
    changed_since = moment_filter(method="by_change")
    rule = django_filters.CharFilter()
    severity = choice_filter(choices=[(name, name) for name in SEVERITIES])
    status = choice_filter(
        choices=[(name, name) for name in STATUS_FILTERS],
        method="by_status",
        label="`open` takes in overdue and accepted. `todo` is what Do next counts. `requested` awaits a decision",
    )

    def by_status(self, findings: FindingQuerySet, name: str, status: str) -> FindingQuerySet:
        return findings.with_status(status)

    def by_change(self, findings: FindingQuerySet, name: str, moment: datetime) -> FindingQuerySet:
        """Time alone makes a finding overdue, or ends its acceptance."""
        since = (moment, timezone.now())
        by_time = Q(due_at__range=since, closed_at=None) | Q(accepted_until__range=since)
        return findings.filter(Q(updated_at__gte=moment) | by_time)


class FindingList(ListAPIView[Finding]):
    """The findings of the deployments that you may see, closed ones too."""

    scope = "findings"
    permission_classes = [ReadsDetails]
    queryset = Finding.objects.none()
    serializer_class = FindingRecordSerializer
    filterset_class = FindingFilter
    pagination_class = WithAdvisoryFeed

    def get_queryset(self) -> QuerySet[Finding]:
        return visible_findings(caller(self.request))


class FindingChangeSerializer(Input):
    owner = serializers.CharField(
        required=False, allow_null=True, help_text="A user name. Null gives it back to the deployment's owner or team."
    )
    due_at = serializers.DateTimeField(required=False, help_text="Only a reviewer can make it later.")
    ticket_url = serializers.CharField(max_length=500, required=False, allow_blank=True)

    def validate_owner(self, name: str | None) -> User | None:
        owner = User.objects.filter(username__iexact=name, is_active=True).first() if name else None
        if name and not owner:
            raise serializers.ValidationError("The owner must be in the team, or a reviewer.")
        return owner


class FindingDetail(APIView):
    scope = "findings"
    permission_classes = [ReadsDetails]

    @extend_schema(responses=FindingRecordSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One finding."""
        return Response(FindingRecordSerializer(get_object_or_404(visible_findings(caller(request)), pk=id)).data)

    @extend_schema(request=FindingChangeSerializer, responses=FindingRecordSerializer)
    def put(self, request: Request, id: int) -> Response:
        """Assign it, or set its due date or its ticket. What is left out keeps its value."""
        finding = get_object_or_404(visible_findings(caller(request)), pk=id)
        given = FindingChangeSerializer.read(request)
        with transaction.atomic():
            if (owner := given.pop("owner", finding.assignee)) != finding.assignee:
                assign_findings(findings=[finding], assignee=owner, by=caller(request))
            track_finding(finding=finding, **given, by=caller(request))
        return self.get(request, id)


class ClosureSerializer(Input):
    reason = serializers.CharField(max_length=2_000, help_text="Why it is not needed, or what has taken its place.")


class FailureClosure(APIView):
    scope = "findings"
    permission_classes = [ReadsDetails]

    @extend_schema(request=ClosureSerializer, responses=FindingRecordSerializer)
    def put(self, request: Request, id: int) -> Response:
        """Close a failed test whose control was removed for good. For reviewers. A closed finding stays as it is."""
        finding = get_object_or_404(visible_findings(caller(request)), pk=id)
        require_reviewer(caller(request), "close a failed test")
        given = ClosureSerializer.read(request)
        if not finding.closed_at:
            close_failure(finding=finding, **given, by=caller(request))
            finding.refresh_from_db()
        return Response(FindingRecordSerializer(finding).data)


class AcceptanceSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    finding = serializers.IntegerField(source="finding_id")
    status = serializers.ChoiceField([*Acceptance.Status.values, "expired"], source="current_status")
    reason = serializers.CharField()
    ends_at = serializers.DateTimeField()
    requested_by = serializers.CharField()
    requested_at = serializers.DateTimeField()
    decided_by = serializers.CharField(allow_null=True)
    decided_at = serializers.DateTimeField(allow_null=True)
    note = serializers.CharField(allow_blank=True)
    severity = serializers.ChoiceField(SEVERITIES, help_text="The highest that it covers.")
    about = serializers.ListField(
        child=serializers.CharField(),
        allow_null=True,
        help_text="The commands, rules, servers or versions that it covers.",
    )
    updated_at = serializers.DateTimeField()


class AcceptanceInputSerializer(Input):
    finding = serializers.IntegerField()
    reason = serializers.CharField(max_length=2_000)
    ends_at = serializers.DateTimeField(help_text="Within a year.")


class DecisionSerializer(Input):
    approve = serializers.BooleanField()
    note = serializers.CharField(max_length=2_000, required=False, allow_blank=True, help_text="Needed to reject it.")


class AcceptanceFilter(django_filters.FilterSet):  # type: ignore[misc]
    team = django_filters.CharFilter("finding__deployment__team__slug")
    deployment = django_filters.CharFilter("finding__deployment__slug")
    changed_since = moment_filter(method="by_change")

    def by_change(self, acceptances: QuerySet[Acceptance], name: str, moment: datetime) -> QuerySet[Acceptance]:
        expired = Q(status=Acceptance.Status.APPROVED, ends_at__range=(moment, timezone.now()))
        return acceptances.filter(Q(updated_at__gte=moment) | expired)


class AcceptanceList(ListAPIView[Acceptance]):
    """Acceptances of risk, and requests for them."""

    scope = "findings"
    permission_classes = [ReadsDetails]
    queryset = Acceptance.objects.none()
    serializer_class = AcceptanceSerializer
    filterset_class = AcceptanceFilter

    def get_queryset(self) -> QuerySet[Acceptance]:
        return visible_acceptances(caller(self.request))

    @extend_schema(request=AcceptanceInputSerializer, responses={201: AcceptanceSerializer})
    def post(self, request: Request) -> Response:
        """Ask to accept a finding's risk. It counts once a reviewer other than you approves it."""
        given = AcceptanceInputSerializer.read(request)
        finding = get_object_or_404(visible_findings(caller(request)), pk=given.pop("finding"))
        [made] = actions.request_acceptances(findings=[finding], **given, by=caller(request))
        return tagged(AcceptanceSerializer(made).data, _tag(made), status=201)


def _tag(acceptance: Acceptance) -> str:
    return etag(acceptance.pk, acceptance.updated_at.timestamp())


def _acceptance(request: Request, id: int) -> Acceptance:
    return get_object_or_404(visible_acceptances(caller(request)), pk=id)


class AcceptanceDetail(APIView):
    scope = "findings"
    permission_classes = [ReadsDetails]

    @extend_schema(responses=AcceptanceSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One acceptance."""
        acceptance = _acceptance(request, id)
        return tagged(AcceptanceSerializer(acceptance).data, _tag(acceptance))


class AcceptanceDecision(APIView):
    scope = "findings"
    permission_classes = [ReadsDetails]

    @extend_schema(parameters=CONDITIONAL[:1], request=DecisionSerializer, responses=AcceptanceSerializer)
    def put(self, request: Request, id: int) -> Response:
        """Approve or reject a request. For reviewers. Your own decision again changes nothing."""
        acceptance = _acceptance(request, id)
        with unchanged(request, lambda: _tag(_acceptance(request, id))):
            given = DecisionSerializer.read(request)
            wanted = Acceptance.Status.APPROVED if given["approve"] else Acceptance.Status.REJECTED
            if (acceptance.status, acceptance.decided_by) != (wanted, caller(request)):
                actions.decide_acceptances(acceptances=[acceptance], **given, by=caller(request))
        acceptance.refresh_from_db()
        return tagged(AcceptanceSerializer(acceptance).data, _tag(acceptance))
