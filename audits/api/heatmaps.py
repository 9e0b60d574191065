"""The catalog, and the data behind the two heatmaps."""

from collections import Counter
from dataclasses import fields
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.agents.registry import AGENT_LABELS
from audits.api.authentication import ReadsDetails, caller
from audits.api.fields import Input
from audits.core.assessment.states import COMPOSITION
from audits.core.catalog import ROLES, Catalog
from audits.models import Place, Tier
from audits.queries import heatmaps
from audits.queries.catalog import current_catalog
from audits.queries.deployments import Selection, active_deployments, get_team
from audits.queries.overview import do_next
from audits.queries.totals import count_outdated

_MOST_ROWS = 1000
_ATTESTED = "those that rest on a person's word. A probe observed the others."
OUTDATED_COUNT = "Active deployments that wait to be audited again. Their states are from their last audits."


class SelectionSerializer(Input):
    team = serializers.CharField(required=False)
    tier = serializers.ChoiceField(Tier.values, required=False)
    agent = serializers.ChoiceField(list(AGENT_LABELS), required=False)
    environment = serializers.CharField(required=False)
    place = serializers.ChoiceField(Place.values, required=False)


class RowsSerializer(SelectionSerializer):
    by = serializers.ChoiceField(["team", "deployment"], default="team")
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=_MOST_ROWS, default=_MOST_ROWS)


def _states() -> serializers.DictField:
    return serializers.DictField(child=serializers.IntegerField(), help_text="Deployments in each state that occurs.")


class CategoryCellSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField()
    gaps = serializers.IntegerField(help_text="Uncovered and unknown.")
    states = _states()
    required_gaps = serializers.IntegerField(help_text="The gaps that a baseline forbids.")
    untested_seams = serializers.IntegerField()
    attested = serializers.IntegerField(help_text=f"Of the verified: {_ATTESTED}")
    accepted = serializers.IntegerField(help_text="Deployments whose risk here is accepted. They keep their state.")


class HeatmapRowSerializer(serializers.Serializer[Any]):
    team = serializers.CharField()
    deployment = serializers.CharField(allow_null=True)
    name = serializers.CharField()
    outdated = serializers.IntegerField(help_text=OUTDATED_COUNT)
    cells = serializers.DictField(child=CategoryCellSerializer())


class HeatmapCategorySerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    name = serializers.CharField(help_text="The paper's term.")
    short_name = serializers.CharField(help_text="Its name on the pages.")
    role = serializers.ChoiceField(ROLES)
    in_baseline = serializers.BooleanField(help_text="Whether a baseline requires it of any deployment counted.")


class CategoryHeatmapSerializer(serializers.Serializer[Any]):
    catalog_version = serializers.CharField()
    outdated = serializers.IntegerField(help_text=OUTDATED_COUNT)
    by = serializers.ChoiceField(["team", "deployment"])
    categories = HeatmapCategorySerializer(many=True)
    row_count = serializers.IntegerField(help_text="All rows, those past the limit too.")
    rows = HeatmapRowSerializer(many=True, help_text="Worst first.")


class SeamSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    name = serializers.CharField()
    category = serializers.CharField()
    neighbour = serializers.CharField()
    gap = serializers.IntegerField(allow_null=True)
    applicable = serializers.IntegerField()
    states = _states()
    attested = serializers.IntegerField(help_text=f"Of the passed: {_ATTESTED}")
    missing = serializers.IntegerField(help_text="Deployments that lack something that it needs.")
    unknown = serializers.IntegerField(help_text="Deployments of which that is not known.")


class CompositionHeatmapSerializer(serializers.Serializer[Any]):
    catalog_version = serializers.CharField()
    outdated = serializers.IntegerField(help_text=OUTDATED_COUNT)
    compositions = SeamSerializer(many=True)


class StepSerializer(serializers.Serializer[Any]):
    title = serializers.CharField()
    rule = serializers.CharField()
    subject = serializers.CharField(allow_blank=True)
    deployments = serializers.IntegerField(help_text="How many it concerns.")
    finding = serializers.IntegerField(source="example.pk", help_text="The id of its weightiest finding.")
    fix = serializers.CharField(source="example.fix", help_text="That finding's.")


class NextStepsSerializer(serializers.Serializer[Any]):
    outdated = serializers.IntegerField(help_text=OUTDATED_COUNT)
    steps = StepSerializer(many=True)


def selection_from(request: Request, given: dict[str, Any]) -> Selection:
    if "team" in given:
        get_team(caller(request), given["team"])
    return Selection(**{field.name: given.pop(field.name, "") for field in fields(Selection)})


class CategoryHeatmapView(APIView):
    scope = "heatmaps"
    permission_classes = [ReadsDetails]

    @extend_schema(parameters=[RowsSerializer], responses=CategoryHeatmapSerializer)
    def get(self, request: Request) -> Response:
        """Teams, or deployments, against the 17 categories. It counts active deployments."""
        given, catalog = RowsSerializer.read(request), current_catalog()
        user, selection = caller(request), selection_from(request, given)
        # Read first, so that an audit which finishes meanwhile cannot leave old states with no mark.
        waiting = list(active_deployments(user, selection).outdated().values_list("team__slug", "slug"))
        outdated = Counter(waiting) + Counter((team, "") for team, _ in waiting)
        heatmap = heatmaps.category_heatmap(user, selection, catalog, **given)
        categories = [
            {
                "id": one.category.id,
                "name": one.category.name,
                "short_name": one.category.short_name,
                "role": one.category.role,
                "in_baseline": one.required,
            }
            for one in heatmap.columns
        ]
        rows = [
            {
                "team": row.team,
                "deployment": row.deployment or None,
                "name": row.name,
                "outdated": outdated[row.team, row.deployment],
                "cells": row.cells.counts,
            }
            for row in heatmap.rows
        ]
        return Response(
            {
                "catalog_version": catalog.version,
                "outdated": len(waiting),
                "by": heatmap.by,
                "categories": categories,
                "row_count": heatmap.row_count,
                "rows": rows,
            }
        )


class CompositionHeatmapView(APIView):
    scope = "heatmaps"
    permission_classes = [ReadsDetails]

    @extend_schema(parameters=[SelectionSerializer], responses=CompositionHeatmapSerializer)
    def get(self, request: Request) -> Response:
        """Each composition across the active deployments."""
        catalog, selection = current_catalog(), selection_from(request, SelectionSerializer.read(request))
        outdated = count_outdated(caller(request), selection)
        compositions = [
            {
                "id": seam.id,
                "name": seam.name,
                "category": seam.category,
                "neighbour": seam.neighbour,
                "gap": seam.gap,
                "applicable": seam.tally.applicable,
                "states": {state: seam.tally.states[state] for state in COMPOSITION if seam.tally.states[state]},
                "attested": seam.tally["attested"],
                "missing": seam.tally.states["missing"],
                "unknown": seam.tally.states["unknown"],
            }
            for seam in heatmaps.composition_heatmap(caller(request), selection, catalog)
        ]
        return Response({"catalog_version": catalog.version, "outdated": outdated, "compositions": compositions})


class NextSteps(APIView):
    scope = "heatmaps"
    permission_classes = [ReadsDetails]

    @extend_schema(parameters=[SelectionSerializer], responses=NextStepsSerializer)
    def get(self, request: Request) -> Response:
        """The Overview's "Do next": critical findings, failed tests, then what closes the most."""
        selection = selection_from(request, SelectionSerializer.read(request))
        outdated = count_outdated(caller(request), selection)
        steps = do_next(caller(request), selection, current_catalog())
        return Response(NextStepsSerializer({"outdated": outdated, "steps": steps}).data)


class CatalogDetail(APIView):
    scope = "catalog"

    @extend_schema(responses=Catalog)
    def get(self, request: Request) -> Response:
        """Categories, kinds, the crosswalk, compositions and baselines, with this organization's overrides.

        The crosswalk and the framework mappings are execmap's own, model-labelled reading.
        """
        return Response(current_catalog().model_dump(mode="json"))
