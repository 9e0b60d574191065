"""Sources, their repositories, and what a push has left behind."""

from typing import Any

import django_filters
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.actions.retirement import note_gone
from audits.actions.sources import add_source, change_source, remove_source, request_sync
from audits.api.authentication import ReadsDetails, WithinScope, caller
from audits.api.fields import Input, choice_filter
from audits.core.boundary.base import storable
from audits.models import Lifecycle, Repository, Source
from audits.pipeline.actors import require_admin
from audits.queries.deployments import get_deployment
from audits.queries.pushes import pushed_from_within
from audits.queries.sources import repositories_for, sources_with_progress
from governance.accounts.models import Team


class RepositorySerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    status = serializers.ChoiceField(Repository.Status.values)
    error = serializers.CharField(allow_blank=True, help_text="Why it failed, or is excluded.")
    commit = serializers.CharField(allow_blank=True, help_text="The last that was read.")
    synced_at = serializers.DateTimeField(allow_null=True)
    deployments = serializers.SerializerMethodField(help_text="Each as `team/slug`, without the retired.")

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute of this name.
        return super().get_fields() | {"source": serializers.CharField(source="source.name")}

    def get_deployments(self, repository: Any) -> list[str]:
        return [f"{one.team.slug}/{one.slug}" for one in repository.found]


class RepositoryFilter(django_filters.FilterSet):  # type: ignore[misc]
    status = choice_filter(choices=Repository.Status.choices)
    source = django_filters.CharFilter("source__name")
    q = django_filters.CharFilter("name", "icontains", max_length=200, label="A part of the name")


class RepositoryList(ListAPIView[Repository]):
    """The repositories that you may see. Those that are `excluded` or `gone` come only with that `status`."""

    scope = "deployments"
    permission_classes = [ReadsDetails]
    queryset = Repository.objects.none()
    serializer_class = RepositorySerializer
    filterset_class = RepositoryFilter

    def get_queryset(self) -> QuerySet[Repository]:
        rows = repositories_for(caller(self.request))
        return rows if "status" in self.request.query_params else rows.covered()


class SourceSettingsSerializer(Input):
    """What is left out keeps its value."""

    kind = serializers.ChoiceField(Source.Kind.values, required=False, help_text="Needed for a new source.")
    urls = serializers.ListField(child=serializers.CharField(max_length=400), required=False)
    default_team = serializers.SlugField(required=False, allow_null=True, help_text="It holds what has no owner.")
    adds_teams = serializers.BooleanField(required=False, help_text="Add the forge's teams that execmap lacks.")
    include = serializers.ListField(child=serializers.CharField(max_length=400), required=False)
    exclude = serializers.ListField(child=serializers.CharField(max_length=400), required=False)
    interval_minutes = serializers.IntegerField(required=False)
    is_active = serializers.BooleanField(required=False)
    token = serializers.CharField(required=False, allow_blank=True, write_only=True, help_text="Empty removes it.")
    write_token = serializers.CharField(required=False, allow_blank=True, write_only=True)

    def validate_default_team(self, slug: str | None) -> Team | None:
        team = Team.objects.filter(slug=slug).first() if slug else None
        if slug and not team:
            raise serializers.ValidationError("There is no such team.")
        return team


class SourceStatusSerializer(SourceSettingsSerializer):
    name = serializers.CharField()
    default_team = serializers.SlugField(source="default_team.slug", allow_null=True)
    has_token = serializers.BooleanField()
    has_write_token = serializers.BooleanField()
    listed_at = serializers.DateTimeField(allow_null=True, help_text="The end of the last whole listing.")
    next_sync_at = serializers.DateTimeField()
    error = serializers.CharField(allow_blank=True, help_text="Why the last listing failed.")
    repositories = serializers.SerializerMethodField(help_text="How many have each status.")
    to_read = serializers.IntegerField(help_text="The repositories that the running sync has left.")

    def get_repositories(self, source: Source) -> dict[str, int]:
        return {status: getattr(source, status) for status in Repository.Status.values}


class _ReadsEverything(WithinScope):
    message = "Sources are for admins, reviewers and auditors."

    def has_permission(self, request: Request, view: Any) -> bool:
        return super().has_permission(request, view) and caller(request).reads_everything


class _SourceView(APIView):
    scope = "sources"
    permission_classes = [_ReadsEverything]


def _described(name: str, status: int = 200) -> Response:
    return Response(SourceStatusSerializer(get_object_or_404(sources_with_progress(), name=name)).data, status=status)


class SourceList(_SourceView, ListAPIView[Source]):
    """The sources, with the progress of their syncs."""

    queryset = Source.objects.none()
    serializer_class = SourceStatusSerializer

    def get_queryset(self) -> QuerySet[Source]:
        return sources_with_progress()


class SourceDetail(_SourceView):
    @extend_schema(responses=SourceStatusSerializer)
    def get(self, request: Request, source: str) -> Response:
        """One source."""
        return _described(source)

    @extend_schema(
        request=SourceSettingsSerializer, responses={200: SourceStatusSerializer, 201: SourceStatusSerializer}
    )
    def put(self, request: Request, source: str) -> Response:
        """Add or change a source. For admins."""
        require_admin(caller(request))
        fields, known = SourceSettingsSerializer.read(request), Source.objects.filter(name=source).first()
        kind = fields.pop("kind", known and known.kind)
        if not kind or (known and kind != known.kind):
            raise serializers.ValidationError({"kind": "A new source needs one, and it cannot be changed."})
        if known:
            change_source(source=known, **fields, by=caller(request))
        else:
            add_source(name=source, kind=kind, **fields, by=caller(request))
        return _described(source, 200 if known else 201)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, source: str) -> Response:
        """Remove a source and its repositories. Its deployments stay. For admins."""
        remove_source(source=get_object_or_404(Source, name=source), by=caller(request))
        return Response(status=204)


class SourceSync(_SourceView):
    @extend_schema(request=None, responses={202: SourceStatusSerializer})
    def post(self, request: Request, source: str) -> Response:
        """Start a sync. For admins."""
        request_sync(source=get_object_or_404(Source, name=source), by=caller(request))
        return _described(source, 202)


class PlaceSerializer(Input):
    pushed_from = serializers.CharField(max_length=500, help_text="Such as `github.com/acme/shop`.")


class PushedSerializer(serializers.Serializer[Any]):
    team = serializers.CharField()
    slug = serializers.CharField()
    agent = serializers.CharField()
    folder = serializers.CharField()
    job = serializers.CharField(allow_blank=True)


class PushesSerializer(serializers.Serializer[Any]):
    deployments = PushedSerializer(many=True)


class PushedList(APIView):
    scope = "deployments"
    permission_classes = [ReadsDetails]

    @extend_schema(parameters=[PlaceSerializer], responses=PushesSerializer)
    def get(self, request: Request) -> Response:
        """The deployments from one repository that you may change. `execmap push` looks for their files."""
        place = storable(PlaceSerializer.read(request)["pushed_from"])
        rows = [
            {"team": one.team.slug, "slug": one.slug, "agent": one.agent, "folder": folder, "job": one.job}
            for one, folder in pushed_from_within(caller(request), place)
        ]
        return Response({"deployments": rows})


class GoneSerializer(serializers.Serializer[Any]):
    retired = serializers.BooleanField(help_text="False where a reviewer decides.")


class DeploymentGone(APIView):
    scope = "deployments"
    permission_classes = [ReadsDetails]

    @extend_schema(tags=["deployments"], request=None, responses=GoneSerializer)
    def post(self, request: Request, team: str, slug: str) -> Response:
        """Say that its files are gone. It is retired, through a reviewer if its tier is high or a test has failed."""
        deployment = get_deployment(caller(request), team, slug)
        if not deployment.pushed_from or deployment.machine_id:
            raise serializers.ValidationError("It does not come from a repository. A reviewer can retire it.")
        note_gone(deployment=deployment, by=caller(request))
        return Response({"retired": deployment.lifecycle == Lifecycle.RETIRED})
