"""Teams, and the revisions of their deployments."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.api.authentication import ReadsDetails, caller
from audits.api.deployment_serializers import FileSerializer
from audits.api.fields import BoundaryField, Input
from audits.api.preconditions import CONDITIONAL, etag, tagged, unchanged
from audits.models import Revision
from audits.pipeline.actors import require_admin
from audits.pipeline.locks import lock_organization
from audits.queries.deployments import get_deployment, get_team
from governance.accounts.actions.teams import add_team, rename_team
from governance.accounts.models import Team


class TeamSerializer(serializers.Serializer[Any]):
    slug = serializers.CharField()
    name = serializers.CharField()


class TeamInputSerializer(Input):
    name = serializers.CharField(max_length=100)


def _tag(team: Team | None) -> str | None:
    return etag(team.slug, team.name) if team else None


class TeamList(ListAPIView[Team]):
    """The teams that you may see."""

    scope = "teams"
    queryset = Team.objects.none()
    serializer_class = TeamSerializer

    def get_queryset(self) -> QuerySet[Team]:
        return Team.objects.visible_to(caller(self.request))


class TeamDetail(APIView):
    scope = "teams"

    @extend_schema(responses=TeamSerializer)
    def get(self, request: Request, team: str) -> Response:
        """One team."""
        found = get_team(caller(request), team)
        return tagged(TeamSerializer(found).data, _tag(found))

    @extend_schema(
        parameters=CONDITIONAL, request=TeamInputSerializer, responses={200: TeamSerializer, 201: TeamSerializer}
    )
    def put(self, request: Request, team: str) -> Response:
        """Add or rename a team. For admins."""
        require_admin(caller(request))
        name, existing = TeamInputSerializer.read(request)["name"], Team.objects.filter(slug=team)
        with transaction.atomic(), unchanged(request, lambda: _tag(existing.first())):
            lock_organization()
            if found := existing.first():
                rename_team(team=found, name=name, by=caller(request))
            saved = found or add_team(slug=team, name=name, by=caller(request))
        return tagged(TeamSerializer(saved).data, _tag(saved), status=200 if found else 201)


class RevisionSummarySerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    cause = serializers.CharField()
    created_by = serializers.CharField()
    created_at = serializers.DateTimeField()
    digests = serializers.DictField(child=serializers.CharField(allow_null=True))


class FileTextSerializer(FileSerializer):
    inherited_from = serializers.CharField(allow_blank=True)
    text = serializers.CharField(allow_blank=True, help_text="With secrets removed.")


class RevisionSerializer(RevisionSummarySerializer):
    boundary = BoundaryField()
    answers = BoundaryField()
    files = FileTextSerializer(many=True)


class RevisionList(ListAPIView[Revision]):
    """A deployment's revisions."""

    scope = "deployments"
    permission_classes = [ReadsDetails]
    queryset = Revision.objects.none()
    serializer_class = RevisionSummarySerializer

    def get_queryset(self) -> QuerySet[Revision]:
        return get_deployment(caller(self.request), **self.kwargs).revisions.defer("boundary_json", "answers_json")


class RevisionDetail(APIView):
    scope = "deployments"
    permission_classes = [ReadsDetails]

    @extend_schema(responses=RevisionSerializer)
    def get(self, request: Request, team: str, slug: str, number: int) -> Response:
        """One revision, with its boundary and files."""
        revisions = get_deployment(caller(request), team, slug).revisions
        return Response(RevisionSerializer(get_object_or_404(revisions, number=number)).data)
