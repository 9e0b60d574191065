"""The exposure search."""

from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from audits.api.advisories import WithAdvisoryFeed
from audits.api.authentication import ReadsDetails, caller
from audits.api.exports import Download
from audits.api.heatmaps import SelectionSerializer, selection_from
from audits.core.advisories.search_terms import TermsError
from audits.exports.exposure import exposure_csv
from audits.models import Place, Software
from audits.queries.exposure import LONGEST_SEARCH, Exposure, Status, find_exposure
from audits.queries.totals import count_outdated


class SearchSerializer(SelectionSerializer):
    q = serializers.CharField(
        max_length=LONGEST_SEARCH,
        help_text="A package, agent or action, perhaps with versions; an advisory id; a host; or a credential name.",
    )
    status = serializers.ChoiceField(Status.values, required=False)


class PagedSearchSerializer(SearchSerializer):
    cursor = serializers.CharField(required=False)
    page_size = serializers.CharField(required=False)


class ExposureSerializer(serializers.Serializer[Any]):
    team = serializers.CharField(source="deployment.team.slug")
    deployment = serializers.CharField(source="deployment.slug")
    owner = serializers.CharField(source="deployment.owner", allow_null=True)
    place = serializers.ChoiceField(Place.values, source="deployment.place")
    job = serializers.CharField(source="deployment.job", allow_blank=True)
    kind = serializers.CharField(help_text="Such as `agent`, `tool-server`, `host`, `credential` or `action`.")
    package = serializers.CharField(allow_blank=True, help_text="Such as `npm:example-mcp` or `host:example.com`.")
    name = serializers.CharField(allow_blank=True, help_text="What the configuration calls it.")
    version = serializers.CharField(allow_blank=True)
    status = serializers.ChoiceField(Status.values)
    reason = serializers.SerializerMethodField()
    file = serializers.CharField(allow_blank=True, help_text="Empty where no file names it.")
    line = serializers.IntegerField(allow_null=True)

    def get_reason(self, row: Software) -> str:
        return str(self.context["found"].reason(row))


class ExposurePages(WithAdvisoryFeed):
    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        page = super().get_paginated_response_schema(schema)
        page["properties"] |= {
            "counts": {"type": "object", "additionalProperties": {"type": "integer"}, "description": "By status."},
            "note": {"type": "string", "description": "How the search was read, where that limits it."},
            "outdated": {"type": "integer", "description": "Active deployments that wait to be audited again."},
        }
        return page


def _search(request: Request, given: dict[str, Any]) -> Exposure:
    try:
        found = find_exposure(caller(request), given["q"], selection_from(request, dict(given)))
    except TermsError as error:
        raise serializers.ValidationError({"q": str(error)}) from None
    return found.only(given["status"]) if "status" in given else found


class ExposureList(ListAPIView[Software]):
    scope = "deployments"
    permission_classes = [ReadsDetails]
    queryset = Software.objects.none()
    serializer_class = ExposureSerializer
    pagination_class = ExposurePages
    query_serializer = SearchSerializer

    @extend_schema(parameters=[SearchSerializer])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Who is exposed: a row for each match in each active or proposed deployment that you may see."""
        given = PagedSearchSerializer.read(request)
        outdated = count_outdated(caller(request), selection_from(request, dict(given)))
        found = _search(request, given)
        page = self.paginate_queryset(found.with_deployments())
        response = self.get_paginated_response(ExposureSerializer(page, many=True, context={"found": found}).data)
        counts = {status: found.counts[status] for status in Status.values}
        response.data.update(counts=counts, note=found.note, outdated=outdated)
        return response


class ExposureCsv(Download):
    also_reads = ("deployments",)

    @extend_schema(tags=["exports"], parameters=[SearchSerializer], responses={(200, "text/csv"): OpenApiTypes.BINARY})
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every row of an exposure search, as CSV."""
        return exposure_csv(_search(request, SearchSerializer.read(request)))
