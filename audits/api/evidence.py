"""Evidence: listing, recording, reviewing and sharing it, and the reports of `execmap probe`."""

import base64
from typing import Any

import django_filters
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.actions import evidence as actions
from audits.actions.probes import Pushed, record_probe
from audits.api.authentication import ReadsDetails, caller
from audits.api.fields import Input, choice_filter, moment_filter, validated
from audits.api.preconditions import CONDITIONAL, etag, tagged, unchanged
from audits.exports.downloads import download
from audits.models import Attachment, Evidence
from audits.models.evidence import EVIDENCE_DAYS
from audits.pipeline.queue import current_assessment
from audits.probes.report import ProbeReport
from audits.queries.catalog import current_catalog
from audits.queries.deployments import get_deployment
from audits.queries.evidence import visible_evidence
from audits.queries.log import current_head
from audits.queries.probe_advice import probe_advice
from governance.accounts.models import Token

# It is inconclusive, so that trying it on a real deployment verifies nothing.
_EXAMPLE = OpenApiExample(
    "A test of a control",
    {
        "team": "payments",
        "deployment": "checkout",
        "subject_type": "control",
        "subject": "os-sandbox",
        "result": "inconclusive",
        "method": "review",
        "summary": "Trying the API.",
    },
    description="Put in the slugs of your own team and deployment, and a kind of control that it has.",
    request_only=True,
)


class AttachmentSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    size = serializers.IntegerField()
    sha256 = serializers.CharField()


class EvidenceSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    team = serializers.CharField(source="deployment.team.slug")
    deployment = serializers.CharField(source="deployment.slug")
    revision = serializers.IntegerField(source="revision.number")
    subject_type = serializers.ChoiceField(Evidence.SubjectType.values)
    subject = serializers.CharField()
    result = serializers.ChoiceField(Evidence.Result.values)
    method = serializers.ChoiceField(Evidence.Method.values)
    basis = serializers.ChoiceField(["observed", "attested"], help_text="Observed by a probe, or attested by a person.")
    summary = serializers.CharField(allow_blank=True)
    digests = serializers.DictField(child=serializers.CharField(allow_null=True))
    agent_version = serializers.CharField(allow_blank=True, help_text="The one on which a probe ran.")
    system = serializers.CharField(allow_blank=True, help_text="The operating system on which a probe ran.")
    setup = serializers.CharField(allow_blank=True, help_text="A fleet's result counts wherever this is the set-up.")
    gathered_at = serializers.DateTimeField()
    gathered_by = serializers.CharField()
    expires_at = serializers.DateTimeField()
    recorded_at = serializers.DateTimeField()
    recorded_by = serializers.CharField()
    review = serializers.ChoiceField(Evidence.Review.values)
    reviewed_at = serializers.DateTimeField(allow_null=True)
    reviewed_by = serializers.CharField(allow_null=True)
    review_note = serializers.CharField(allow_blank=True)
    shared = serializers.BooleanField()
    external_id = serializers.CharField(allow_blank=True)
    updated_at = serializers.DateTimeField()
    attachments = AttachmentSerializer(many=True)


class AttachmentInputSerializer(Input):
    name = serializers.CharField(max_length=255)
    content = serializers.CharField(allow_blank=True, help_text="Base64. It is kept byte for byte, secrets included.")

    def validate_content(self, text: str) -> bytes:
        try:
            return base64.b64decode("".join(text.split()), validate=True)
        except ValueError:
            raise serializers.ValidationError("This is not Base64.") from None


class EvidenceInputSerializer(Input):
    team = serializers.CharField()
    deployment = serializers.CharField(help_text="Its slug.")
    subject_type = serializers.ChoiceField(Evidence.SubjectType.values)
    subject = serializers.CharField(
        max_length=130,
        help_text="A control kind, a composition's id, or two kinds in alphabetical order joined by `+`.",
    )
    result = serializers.ChoiceField(Evidence.Result.values)
    method = serializers.ChoiceField(Evidence.Method.values)
    summary = serializers.CharField(max_length=10_000, required=False, allow_blank=True)
    gathered_at = serializers.DateTimeField(required=False, help_text="When the test ran. Now, if left out.")
    gathered_by = serializers.CharField(max_length=200, required=False)
    expires_at = serializers.DateTimeField(required=False, help_text=f"{EVIDENCE_DAYS} days later, if left out.")
    revision = serializers.IntegerField(
        source="revision_number",
        min_value=1,
        required=False,
        help_text="The one that was current when it ran, if left out.",
    )
    external_id = serializers.CharField(max_length=200, required=False, help_text="Makes a retry safe.")
    attachments = AttachmentInputSerializer(many=True, required=False)
    link = serializers.CharField(
        max_length=2_000,
        required=False,
        help_text="It is added to the summary. A pass needs an attachment, or a link here or in the summary.",
    )


class ReviewSerializer(Input):
    accept = serializers.BooleanField()
    note = serializers.CharField(max_length=2_000, required=False, allow_blank=True, help_text="Needed to reject it.")


class SharingSerializer(Input):
    shared = serializers.BooleanField()


class EvidenceFilter(django_filters.FilterSet):  # type: ignore[misc]
    team = django_filters.CharFilter("deployment__team__slug")
    deployment = django_filters.CharFilter("deployment__slug")
    subject = django_filters.CharFilter()
    subject_type = choice_filter(choices=Evidence.SubjectType.choices)
    result = choice_filter(choices=Evidence.Result.choices)
    method = choice_filter(choices=Evidence.Method.choices)
    review = choice_filter(choices=Evidence.Review.choices)
    shared = django_filters.BooleanFilter()
    external_id = django_filters.CharFilter()
    changed_since = moment_filter("updated_at", "gte")


def _tag(evidence: Evidence) -> str:
    return etag(evidence.pk, evidence.updated_at.timestamp())


def _reply(evidence: Evidence, status: int = 200) -> Response:
    return tagged(EvidenceSerializer(evidence).data, _tag(evidence), status=status)


class EvidenceList(ListAPIView[Evidence]):
    """The evidence of the deployments that you may see."""

    scope = "evidence"
    permission_classes = [ReadsDetails]
    queryset = Evidence.objects.none()
    serializer_class = EvidenceSerializer
    filterset_class = EvidenceFilter

    def get_queryset(self) -> QuerySet[Evidence]:
        rows = visible_evidence(caller(self.request)).select_related("revision").prefetch_related("attachments")
        return rows.defer("revision__boundary_json", "revision__answers_json")

    @extend_schema(
        request=EvidenceInputSerializer,
        responses={200: EvidenceSerializer, 201: EvidenceSerializer},
        examples=[_EXAMPLE],
    )
    def post(self, request: Request) -> Response:
        """Record a test. A failure counts at once, and a pass once a reviewer records or accepts it."""
        given = EvidenceInputSerializer.read(request)
        given["deployment"] = get_deployment(caller(request), given.pop("team"), given["deployment"])
        given["attachments"] = [(one["name"], one["content"]) for one in given.get("attachments", [])]
        token = request.auth if isinstance(request.auth, Token) else None
        with transaction.atomic():
            # Under the lock, so that only one of several retries at once is told that it made the record.
            actions.lock_for_evidence(given["deployment"], [given["result"]])
            known = set(given["deployment"].evidence.exclude(external_id="").values_list("pk", flat=True))
            evidence = actions.record_evidence(**given, token=token, by=caller(request))
        return _reply(evidence, 200 if evidence.pk in known else 201)


class _OfEvidence(APIView):
    scope = "evidence"
    permission_classes = [ReadsDetails]

    def evidence(self, id: int) -> Evidence:
        return get_object_or_404(visible_evidence(caller(self.request)), pk=id)


class EvidenceDetail(_OfEvidence):
    @extend_schema(responses=EvidenceSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One record of evidence."""
        return _reply(self.evidence(id))


class EvidenceReview(_OfEvidence):
    @extend_schema(parameters=CONDITIONAL[:1], request=ReviewSerializer, responses=EvidenceSerializer)
    def put(self, request: Request, id: int) -> Response:
        """Accept or reject a pass. For reviewers. Overturning another's review takes `If-Match`."""
        evidence = self.evidence(id)
        with unchanged(request, lambda: _tag(self.evidence(id))):
            # A tag that matches shows that the caller has read all that there is.
            seen = current_head().number if request.headers.get("If-Match", "*") != "*" else None
            actions.review_evidence(evidence=evidence, **ReviewSerializer.read(request), seen=seen, by=caller(request))
        return _reply(evidence)


class EvidenceSharing(_OfEvidence):
    @extend_schema(parameters=CONDITIONAL[:1], request=SharingSerializer, responses=EvidenceSerializer)
    def put(self, request: Request, id: int) -> Response:
        """Let it count for every deployment that has the same digests, or stop that. For reviewers."""
        evidence = self.evidence(id)
        with unchanged(request, lambda: _tag(self.evidence(id))):
            actions.share_evidence(evidence=evidence, **SharingSerializer.read(request), by=caller(request))
        return _reply(evidence)


class AttachmentDownload(APIView):
    scope = "evidence"
    permission_classes = [ReadsDetails]

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # The reply is the file's bytes, whatever the caller accepts.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(tags=["evidence"], responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: int) -> FileResponse:
        """An attachment's bytes."""
        return download(get_object_or_404(Attachment.objects.visible_to(caller(request)), pk=id))


class NotRecordedSerializer(serializers.Serializer[Any]):
    subject = serializers.CharField()
    reason = serializers.CharField()


class PushedProbeSerializer(serializers.Serializer[Any]):
    recorded = EvidenceSerializer(many=True)
    not_recorded = NotRecordedSerializer(many=True)
    url = serializers.CharField(help_text="The page of the deployment's compositions.")


def pushed_reply(request: Request, pushed: Pushed) -> Any:
    page = reverse("deployment_compositions", args=[pushed.deployment.team.slug, pushed.deployment.slug])
    reply = {
        "recorded": pushed.recorded,
        "not_recorded": [{"subject": subject, "reason": why} for subject, why in pushed.not_recorded.items()],
        "url": request.build_absolute_uri(page),
    }
    return PushedProbeSerializer(reply).data


class ProbeAdviceSerializer(serializers.Serializer[Any]):
    fleet_command = serializers.CharField(allow_blank=True, help_text="Tests it for every deployment of the agent.")
    command = serializers.CharField(allow_blank=True, help_text="Tests it in this deployment's repository.")
    obstacle = serializers.CharField(allow_blank=True, help_text="Why a fleet's run cannot test it, or left it open.")
    release = serializers.CharField(help_text="Which version and system a result must come from.")


class DeploymentProbesSerializer(serializers.Serializer[Any]):
    compositions = serializers.DictField(child=ProbeAdviceSerializer())


class ProbeReports(APIView):
    scope = "evidence"
    permission_classes = [ReadsDetails]

    @extend_schema(operation_id="probes_retrieve", tags=["evidence"], responses=DeploymentProbesSerializer)
    def get(self, request: Request, team: str, slug: str) -> Response:
        """For each composition that applies, the commands that test it, or why it is untested."""
        deployment = get_deployment(caller(request), team, slug)
        advice = probe_advice(deployment, current_assessment(deployment).compositions, current_catalog())
        return Response(DeploymentProbesSerializer({"compositions": advice}).data)

    @extend_schema(
        operation_id="probes_create",
        tags=["evidence"],
        request=ProbeReport,
        responses={200: PushedProbeSerializer, 201: PushedProbeSerializer},
    )
    def post(self, request: Request, team: str, slug: str) -> Response:
        """Record a probe's results as evidence. A report of other files than the registered ones gets a 409."""
        deployment = get_deployment(caller(request), team, slug)
        token = request.auth if isinstance(request.auth, Token) else None
        report = validated(ProbeReport, request.data)
        pushed = record_probe(deployment=deployment, report=report, token=token, by=caller(request))
        return Response(pushed_reply(request, pushed), status=201 if pushed.is_new else 200)
