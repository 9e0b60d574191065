"""The leases by which the runners of `execmap probe --fleet` share their work."""

from typing import cast
from uuid import UUID

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.actions import fleet as actions
from audits.api.authentication import ReadsDetails, caller
from audits.api.evidence import PushedProbeSerializer, pushed_reply
from audits.api.fields import validated
from audits.probes.leases import Runner, Work
from audits.probes.report import ProbeReport
from governance.accounts.models import Token


class _OfRunner(APIView):
    scope = "evidence"
    also_reads = ("deployments",)
    permission_classes = [ReadsDetails]

    @property
    def token(self) -> Token:
        return cast(Token, self.request.auth)


class ProbeLeases(_OfRunner):
    @extend_schema(operation_id="probe_leases_create", tags=["evidence"], request=Runner, responses=Work)
    def post(self, request: Request) -> Response:
        """Lease the worst set-up that lacks a result, with its files. It needs a token that is trusted for probes."""
        work = actions.lease_setup(runner=validated(Runner, request.data), token=self.token, by=caller(request))
        return Response(work.model_dump(mode="json"))


class ProbeLease(_OfRunner):
    @extend_schema(tags=["evidence"], request=None, responses={204: None})
    def put(self, request: Request, lease: UUID) -> Response:
        """Keep the lease for another 30 seconds. One that another runner has taken gets a 404."""
        if not actions.renew_lease(lease=lease, token=self.token):
            raise Http404
        return Response(status=204)

    @extend_schema(tags=["evidence"], responses={204: None})
    def delete(self, request: Request, lease: UUID) -> Response:
        """Give the set-up back untested."""
        if not actions.give_up_lease(lease=lease, token=self.token):
            raise Http404
        return Response(status=204)

    @extend_schema(
        operation_id="probe_leases_finish",
        tags=["evidence"],
        request=ProbeReport,
        responses={201: PushedProbeSerializer},
    )
    def post(self, request: Request, lease: UUID) -> Response:
        """Record the results for every deployment that has the set-up, and end the lease."""
        report = validated(ProbeReport, request.data)
        if not (pushed := actions.record_fleet_probe(lease=lease, report=report, token=self.token, by=caller(request))):
            raise Http404
        return Response(pushed_reply(request, pushed), status=201)
