"""Campaigns, their items, and the previews of what they send."""

from typing import Any

import django_filters
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.generics import GenericAPIView, ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from audits.actions import campaigns as actions
from audits.agents.registry import AGENT_LABELS
from audits.api.authentication import ReadsDetails, caller
from audits.api.fields import Input, choice_filter
from audits.models import Campaign, CampaignItem, CampaignTicket, Place, Tier
from audits.pipeline.actors import require_reviewer
from audits.queries.campaigns import CampaignCause, progress, tickets_by_repository, visible_items


class CampaignChangeSerializer(Input):
    name = serializers.CharField(max_length=150, required=False, help_text="Also the title of what is sent.")
    note = serializers.CharField(max_length=2_000, required=False, allow_blank=True)
    deadline = serializers.DateTimeField(required=False)
    sends = serializers.ChoiceField(Campaign.Sends.values, required=False)


class CampaignSelectionSerializer(Input):
    team = serializers.SlugField(required=False)
    tier = serializers.ChoiceField(Tier.values, required=False)
    agent = serializers.ChoiceField(list(AGENT_LABELS), required=False)
    place = serializers.ChoiceField(Place.values, required=False)
    environment = serializers.CharField(max_length=100, required=False)


class CampaignDraftSerializer(CampaignChangeSerializer):
    """Give one of `rule`, `key` and `search`."""

    name = serializers.CharField(max_length=150, help_text="Also the title of what is sent.")
    deadline = serializers.DateTimeField()
    rule = serializers.CharField(required=False, allow_blank=True)
    subject = serializers.CharField(
        required=False, allow_blank=True, help_text="With `rule`, if its findings have one."
    )
    key = serializers.CharField(required=False, allow_blank=True, help_text="A finding's.")
    search = serializers.CharField(required=False, allow_blank=True, help_text="As `q` of `exposure/`.")
    selection = CampaignSelectionSerializer(required=False, write_only=True)


class ProgressSerializer(serializers.Serializer[Any]):
    team = serializers.CharField(source="slug")
    open = serializers.IntegerField()
    fixed = serializers.IntegerField()
    accepted = serializers.IntegerField()
    retired = serializers.IntegerField()
    no_longer_applies = serializers.IntegerField(help_text="The fault went, but no audit shows a fix.")


class CampaignSerializer(CampaignDraftSerializer):
    id = serializers.IntegerField()
    status = serializers.CharField(help_text="`draft`, `running` or `ended`.")
    created_by = serializers.CharField()
    started_at = serializers.DateTimeField(allow_null=True)
    ended_at = serializers.DateTimeField(allow_null=True)
    teams = serializers.SerializerMethodField(help_text="The progress of each team that you may see.")

    @extend_schema_field(ProgressSerializer(many=True))
    def get_teams(self, campaign: Campaign) -> Any:
        return ProgressSerializer(progress(CampaignCause(campaign), caller(self.context["request"]))[1], many=True).data


class _CampaignView(GenericAPIView[Any]):
    scope = "campaigns"
    permission_classes = [ReadsDetails]
    queryset: QuerySet[Any] = Campaign.objects.none()
    serializer_class: Any = CampaignSerializer

    def campaign(self) -> Campaign:
        found: Campaign = get_object_or_404(Campaign.objects.visible_to(caller(self.request)), pk=self.kwargs["id"])
        return found


class CampaignList(_CampaignView, ListAPIView[Any]):
    """The campaigns that concern your teams."""

    def get_queryset(self) -> Any:
        return Campaign.objects.visible_to(caller(self.request)).select_related("created_by")

    @extend_schema(request=CampaignDraftSerializer, responses={201: CampaignSerializer})
    def post(self, request: Request) -> Response:
        """Draft a campaign. For reviewers. Nothing is sent before its confirmation."""
        require_reviewer(caller(request), "run a campaign")
        campaign = actions.draft_campaign(**CampaignDraftSerializer.read(request), by=caller(request))
        return Response(self.get_serializer(campaign).data, status=201)


class CampaignDetail(_CampaignView):
    def get(self, request: Request, id: int) -> Response:
        """One campaign, with its progress by team."""
        return Response(self.get_serializer(self.campaign()).data)

    @extend_schema(request=CampaignChangeSerializer)
    def put(self, request: Request, id: int) -> Response:
        """Change it. For reviewers. What is left out keeps its value."""
        require_reviewer(caller(request), "run a campaign")
        actions.change_campaign(campaign=self.campaign(), **CampaignChangeSerializer.read(request), by=caller(request))
        return self.get(request, id)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """End it, or discard a draft. For reviewers."""
        actions.end_campaign(campaign=self.campaign(), by=caller(request))
        return Response(status=204)


class CampaignItemSerializer(serializers.Serializer[Any]):
    team = serializers.CharField(source="deployment.team.slug")
    deployment = serializers.CharField(source="deployment.slug")
    owner = serializers.CharField(source="deployment.owner", allow_null=True)
    status = serializers.ChoiceField(CampaignItem.Status.values)
    ticket_url = serializers.CharField(allow_blank=True)


class CampaignItemFilter(django_filters.FilterSet):  # type: ignore[misc]
    team = django_filters.CharFilter("deployment__team__slug")
    status = choice_filter(choices=CampaignItem.Status.choices)


class CampaignItemList(_CampaignView, ListAPIView[Any]):
    """Its deployments that you may see, each as its latest audit shows it."""

    queryset = CampaignItem.objects.none()
    serializer_class = CampaignItemSerializer
    filterset_class = CampaignItemFilter

    def get_queryset(self) -> Any:
        items = visible_items(CampaignCause(self.campaign()), caller(self.request))
        return items.select_related("deployment__team", "deployment__owner")

    def paginate_queryset(self, queryset: Any) -> Any:
        page = list(super().paginate_queryset(queryset) or ())
        urls = {pk: one.url for pk, one in tickets_by_repository(self.campaign(), page).items()}
        for item in page:
            item.ticket_url = (
                "" if item.deployment.place == Place.MACHINE else urls.get(item.deployment.repository_id, "")
            )
        return page


class PreviewedFileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    diff = serializers.CharField(allow_blank=True, help_text="Against the stored file, from which values are removed.")
    edits = serializers.ListField(child=serializers.CharField(), source="words")


class CampaignTicketSerializer(serializers.Serializer[Any]):
    repository = serializers.CharField()
    status = serializers.CharField(help_text="`previewing`, `to_confirm`, `sending`, `failed`, `sent` or `not_sent`.")
    digest = serializers.CharField(allow_blank=True, help_text="Names this preview in a confirmation.")
    is_public = serializers.BooleanField(help_text="Also where the forge does not say.")
    kind = serializers.CharField(allow_blank=True, help_text="`pull_request` or `issue`.")
    title = serializers.CharField(allow_blank=True)
    body = serializers.CharField(allow_blank=True)
    files = PreviewedFileSerializer(many=True)
    remark = serializers.CharField(allow_blank=True, help_text="Why nothing can be sent, or why it is an issue.")
    url = serializers.CharField(allow_blank=True)
    state = serializers.CharField(allow_blank=True, help_text="On the forge: `open`, `merged` or `closed`.")
    error = serializers.CharField(allow_blank=True)


class CampaignTicketList(_CampaignView, ListAPIView[Any]):
    """Each repository's preview, and what became of it. For reviewers and auditors."""

    queryset = CampaignTicket.objects.none()
    serializer_class = CampaignTicketSerializer

    def get_queryset(self) -> Any:
        if not caller(self.request).reads_everything:
            raise PermissionDenied("Previews are for reviewers and auditors.")
        return self.campaign().tickets.select_related("repository")


class CampaignConfirmationSerializer(Input):
    digests = serializers.ListField(child=serializers.CharField(), default=list, help_text="Of the previews to send.")
    public = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="The name of each of their repositories that is public."
    )


class CampaignConfirmation(_CampaignView):
    @extend_schema(request=CampaignConfirmationSerializer, responses={202: CampaignSerializer})
    def post(self, request: Request, id: int) -> Response:
        """Start it, and send these previews. For reviewers. If one has changed, none is sent."""
        require_reviewer(caller(request), "run a campaign")
        campaign = self.campaign()
        actions.confirm_campaign(campaign=campaign, **CampaignConfirmationSerializer.read(request), by=caller(request))
        return Response(self.get_serializer(campaign).data, status=202)
