"""Machines: the list, and the one route that a machine's own token opens."""

from typing import Any, cast

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.generics import ListAPIView
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.actions.machines import enrol_machine, store_report
from audits.agents.registry import AGENT_LABELS
from audits.api.authentication import BearerAuthentication, ReadsDetails, caller
from audits.api.fields import choice_filter, validated
from audits.core.boundary.base import storable
from audits.models import Machine
from audits.queries.machines import machines_for
from audits.sources.machine.report import MACHINE_TOKEN, MachineReport
from governance.accounts.models import Team, Token, token_digest
from governance.accounts.scopes import ENROL, allows


class MachineDeploymentSerializer(serializers.Serializer[Any]):
    team = serializers.CharField(source="team.slug")
    slug = serializers.CharField()
    agent = serializers.ChoiceField(list(AGENT_LABELS))


class ManagedFileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    sha256 = serializers.CharField()


class MachineSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    team = serializers.CharField(source="team.slug")
    system = serializers.CharField()
    status = serializers.CharField(help_text="`reporting`, `silent` or `removed`.")
    last_seen = serializers.DateTimeField(source="last_seen_at")
    deployments = MachineDeploymentSerializer(many=True, source="current", help_text="Those that are not retired.")
    managed_files = ManagedFileSerializer(many=True)
    problems = serializers.ListField(child=serializers.CharField())


class ReceiptSerializer(serializers.Serializer[Any]):
    refused = serializers.ListField(child=serializers.CharField(), help_text="Why any agent's files were not taken.")


class MachineFilter(django_filters.FilterSet):  # type: ignore[misc]
    team = django_filters.CharFilter("team__slug")
    status = choice_filter(choices=Machine.Status.choices)
    name = django_filters.CharFilter(lookup_expr="icontains")


class MachineList(ListAPIView[Machine]):
    """The machines of the teams that you may see."""

    scope = "deployments"
    permission_classes = [ReadsDetails]
    queryset = Machine.objects.none()
    serializer_class = MachineSerializer
    filterset_class = MachineFilter

    def get_queryset(self) -> QuerySet[Machine]:
        return machines_for(caller(self.request)).prefetch_related("managed_files")


class MachineAuthentication(BearerAuthentication):
    """Gives the machine, or else the token that may enrol it. No other route knows a machine's token."""

    def authenticate(self, request: Request) -> Any:
        enrolment, own = _tokens(request)
        if machine := Machine.objects.filter(token_digest=token_digest(own)).select_related("team").first():
            if machine.removed_at:
                raise AuthenticationFailed("This machine was removed. To enrol it again, delete its token's file.")
            return None, machine
        if not enrolment:
            raise AuthenticationFailed("This machine is not enrolled. Give it an enrolment token.")
        return self.owner_of(enrolment)


def _tokens(request: Request) -> tuple[str, str]:
    scheme, _, secrets = request.headers.get("Authorization", "").partition(" ")
    enrolment, _, own = secrets.strip().rpartition(".")
    if scheme.lower() != "bearer" or not MACHINE_TOKEN.fullmatch(own):
        raise AuthenticationFailed("Only `execmap collect` reports a machine, with a token that the machine made.")
    return enrolment, own


class OwnMachine(APIView):
    authentication_classes = [MachineAuthentication]
    permission_classes = [AllowAny]

    @extend_schema(
        operation_id="machines_report",
        tags=["machines"],
        auth=[{"token": []}],  # type: ignore[list-item]
        request=MachineReport,
        responses=ReceiptSerializer,
    )
    def put(self, request: Request) -> Response:
        """Report the machine whose token this is. The reply tells nothing of what the server holds.

        The bearer token is the machine's own. To enrol, put an enrolment token and a dot before it.
        """
        report, machine = validated(MachineReport, request.data), request.auth
        if not isinstance(machine, Machine):
            token = cast(Token, request.auth)
            team, secret = _team_to_join(token, storable(report.team)), _tokens(request)[1]
            machine = enrol_machine(team=team, name=report.name, secret=secret, token=token, by=token.user)
        return Response({"refused": store_report(machine=machine, report=report)})


def _team_to_join(token: Token, slug: str) -> Team:
    if ENROL not in token.scopes and not allows(token.scopes, "deployments", writing=True):
        raise PermissionDenied(f"This token lacks the scope {ENROL}.")
    teams = Team.objects.writable_by(token.user)
    if len(found := list((teams.filter(slug=slug) if slug else teams)[:2])) != 1:
        raise PermissionDenied("Name a team that this token may enrol machines in, with --team.")
    return found[0]
