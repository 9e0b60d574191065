"""Files for auditors."""

from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from audits.api.authentication import ReadsDetails, caller
from audits.api.fields import check_rule
from audits.api.heatmaps import SelectionSerializer, selection_from
from audits.core.boundary import SEVERITIES
from audits.exports.downloads import FILES, MEDIA_TYPES, export_file
from audits.exports.fleet_packs import check_day, fleet_pack
from audits.exports.packs import evidence_pack
from audits.models.findings import STATUS_FILTERS
from audits.queries.audits import visible_audits


class FindingSelectionSerializer(SelectionSerializer):
    status = serializers.ChoiceField(STATUS_FILTERS, required=False)
    severity = serializers.ChoiceField(SEVERITIES, required=False)
    rule = serializers.CharField(required=False)


class PackSelectionSerializer(SelectionSerializer):
    as_of = serializers.DateField(
        required=False, validators=[check_day], help_text="The end of this day, in UTC. Now, if it is left out."
    )


class Download(APIView):
    permission_classes = [ReadsDetails]
    scope = "exports"

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # The address names the format, whatever the caller accepts.
        return super().perform_content_negotiation(request, force=True)


def _route(file: str) -> URLPattern:
    export, extension = FILES[file]
    filters = FindingSelectionSerializer if export.name == "findings" else SelectionSerializer
    body = OpenApiTypes.OBJECT if extension == "json" else OpenApiTypes.BINARY

    class ExportFile(Download):
        @extend_schema(
            operation_id=f"exports_{export.name}_{extension}",
            description=f"{export.title}, as {extension.upper()}. {export.summary}",
            parameters=[filters],
            responses={(200, MEDIA_TYPES[extension]): body},
        )
        def get(self, request: Request) -> StreamingHttpResponse:
            given = filters.read(request)
            if "rule" in given:
                check_rule(given["rule"])
            selection = selection_from(request, given)
            return export_file(file, caller(request), selection, **given)

    return path(f"exports/{file}", ExportFile.as_view(), name=f"export_{export.name}_{extension}")


class EvidencePack(Download):
    # It holds configuration files, and attachments that are not redacted.
    also_reads = ("deployments", "evidence")

    @extend_schema(tags=["exports"], responses={(200, MEDIA_TYPES["zip"]): OpenApiTypes.BINARY})
    def get(self, request: Request, id: int) -> StreamingHttpResponse:
        """A zip of one audit's report, boundary, files, evidence and attachments, with their SHA-256 hashes."""
        return evidence_pack(get_object_or_404(visible_audits(caller(request)), pk=id))


class FleetEvidencePack(Download):
    also_reads = EvidencePack.also_reads

    @extend_schema(
        operation_id="exports_evidence_pack_zip",
        parameters=[PackSelectionSerializer],
        responses={(200, MEDIA_TYPES["zip"]): OpenApiTypes.BINARY},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """A zip of each deployment's evidence pack as of a day, with an index and SHA-256 hashes."""
        given = PackSelectionSerializer.read(request)
        return fleet_pack(caller(request), selection_from(request, given), given.get("as_of"))


urlpatterns = [
    path("exports/evidence-pack.zip", FleetEvidencePack.as_view(), name="fleet_evidence_pack"),
    *map(_route, FILES),
    path("audits/<int:id>/evidence-pack/", EvidencePack.as_view(), name="audit_evidence_pack"),
]
