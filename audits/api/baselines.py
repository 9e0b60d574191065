"""Baselines: each tier's, and those that reviewers named."""

from typing import Any

from django.db import transaction
from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.actions.baselines import save_baseline
from audits.api.authentication import caller
from audits.api.fields import Input, model_field
from audits.api.preconditions import CONDITIONAL, etag, tagged, unchanged
from audits.core.catalog import TIERS, Baseline
from audits.pipeline.actors import require_reviewer
from audits.pipeline.locks import lock_organization
from audits.queries.baselines import all_baselines


class BaselineListSerializer(serializers.Serializer[Any]):
    results = serializers.ListField(child=model_field(Baseline))
    next = serializers.CharField(allow_null=True)


class BaselineInputSerializer(Input):
    name = serializers.CharField(max_length=100)
    summary = serializers.CharField(max_length=2_000, allow_blank=True, default="")
    tier = serializers.ChoiceField(TIERS, help_text="The risk that it is meant for.")
    categories = serializers.DictField(child=serializers.ChoiceField(["partial", "declared", "verified"]), default=dict)
    compositions = serializers.DictField(child=serializers.ChoiceField(["stale", "passed"]), default=dict)
    needs_observed = serializers.BooleanField(
        required=False,
        help_text="Where a probe can show a pass, an attested one is not enough. Unchanged, if left out.",
    )


def _tag(baseline: Baseline | None) -> str | None:
    return etag(baseline.model_dump_json()) if baseline else None


class BaselineList(APIView):
    scope = "baselines"

    @extend_schema(operation_id="baselines_list", responses=BaselineListSerializer)
    def get(self, request: Request) -> Response:
        """Every baseline in force. `default-low` to `default-critical` are the tiers' own."""
        return Response(BaselineListSerializer({"results": list(all_baselines().values()), "next": None}).data)


class BaselineDetail(APIView):
    scope = "baselines"

    @extend_schema(responses=Baseline)
    def get(self, request: Request, baseline: str) -> Response:
        """One baseline."""
        if not (found := all_baselines().get(baseline)):
            raise Http404
        return tagged(found.model_dump(), _tag(found))

    @extend_schema(parameters=CONDITIONAL, request=BaselineInputSerializer, responses={200: Baseline, 201: Baseline})
    def put(self, request: Request, baseline: str) -> Response:
        """Add or replace a baseline. Changing a tier's own re-audits its deployments. For reviewers."""
        require_reviewer(caller(request), "change a baseline")
        given = BaselineInputSerializer.read(request)
        with transaction.atomic(), unchanged(request, lambda: _tag(all_baselines().get(baseline))):
            lock_organization()
            current = all_baselines().get(baseline)
            given.setdefault("needs_observed", bool(current and current.needs_observed))
            edited = Baseline(id=baseline, version=current.version if current else 0, **given)
            saved = save_baseline(baseline=edited, by=caller(request))
        return tagged(saved.model_dump(), _tag(saved), status=200 if current else 201)
