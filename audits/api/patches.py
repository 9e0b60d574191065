"""The patch for a finding, or for all of a deployment's."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.api.authentication import ReadsDetails, caller
from audits.fixing import WHO, ManualStep
from audits.queries.deployments import get_deployment
from audits.queries.findings import visible_findings
from audits.queries.kept_patches import Patch
from audits.queries.patches import patch_for


class PatchedFileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    applies = serializers.BooleanField(help_text="False where a line that changes is not kept whole.")
    edits = serializers.ListField(child=serializers.CharField(), help_text="Each key and value, in words.")


class PatchChangeSerializer(serializers.Serializer[Any]):
    summary = serializers.CharField()
    effects = serializers.ListField(child=serializers.CharField(), help_text="What will ask or be refused.")


class PatchStepSerializer(serializers.Serializer[Any]):
    what = serializers.CharField()
    who = serializers.ChoiceField(list(WHO))
    findings = serializers.SerializerMethodField(help_text="Their keys.")

    def get_findings(self, step: ManualStep) -> list[str]:
        return [one.key for _, one in step.findings]


class PatchSerializer(serializers.Serializer[Any]):
    diff = serializers.CharField(
        source="text",
        allow_blank=True,
        help_text="For `git apply --ignore-whitespace`. Empty unless each file applies.",
    )
    files = PatchedFileSerializer(many=True)
    changes = PatchChangeSerializer(many=True)
    closes = serializers.SerializerMethodField(help_text="The keys of the findings that the changes close.")
    steps = PatchStepSerializer(many=True, help_text="What is left for people.")
    note = serializers.CharField(allow_blank=True, help_text="Why no patch was looked for.")

    def get_closes(self, patch: Patch) -> list[str]:
        return [one.key for one in patch.closes]


class DeploymentPatch(APIView):
    scope = "findings"
    permission_classes = [ReadsDetails]

    @extend_schema(tags=["findings"], responses=PatchSerializer)
    def get(self, request: Request, team: str, slug: str) -> Response:
        """The patch that takes a deployment toward its baseline, and the steps that are left."""
        return Response(PatchSerializer(patch_for(get_deployment(caller(request), team, slug))).data)


class FindingPatch(APIView):
    scope = "findings"
    permission_classes = [ReadsDetails]

    @extend_schema(responses=PatchSerializer)
    def get(self, request: Request, id: int) -> Response:
        """The patch that closes a finding, or else the step and who must take it. Empty for a closed finding."""
        finding = get_object_or_404(visible_findings(caller(request)), pk=id)
        return Response(PatchSerializer(patch_for(finding.deployment, finding.key)).data)
