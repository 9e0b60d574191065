"""Deployments: the list, and one by its team and slug."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audits.actions.deployments import register_deployment
from audits.actions.ownership import claim_by_push, note_push
from audits.actions.retirement import note_present
from audits.agents.registry import AGENT_LABELS
from audits.api.authentication import ReadsDetails, caller
from audits.api.deployment_serializers import (
    DeploymentInputSerializer,
    DeploymentSerializer,
    DeploymentSummarySerializer,
    ListedDeploymentSerializer,
    PostureSerializer,
    SavedDeploymentSerializer,
    SenderSerializer,
)
from audits.api.fields import choice_filter, moment_filter
from audits.api.preconditions import CONDITIONAL, check_conditions, etag, tagged
from audits.core.assessment.states import VERDICTS
from audits.core.boundary import Boundary
from audits.core.boundary.base import storable
from audits.core.boundary.put_back import own_answers, shows_other_origins
from audits.core.redaction import redact
from audits.models import Deployment, Lifecycle, Place, Product, Tier
from audits.models.deployments import DeploymentQuerySet
from audits.pipeline.locks import lock_place
from audits.pipeline.queue import current_assessment
from audits.queries.deployments import (
    Selection,
    deployment_named,
    get_deployment,
    get_team,
    has_an_evaluations_id,
    search_listed,
)
from audits.queries.effective_boundary import in_chosen_folder
from audits.queries.procurement import with_failed_tests
from audits.queries.pushes import (
    Sender,
    conflict,
    count_pushed_alongside,
    discovered_for,
    is_another_agents_id,
    place_to_store,
    slug_for,
    with_current_name,
)
from audits.reading import FileReport, SourceFile, for_job
from governance.accounts.models import Team

# How many revisions back a boundary that is sent back may have been read.
_REVISIONS_COMPARED = 10


class DeploymentFilter(django_filters.FilterSet):  # type: ignore[misc]
    team = django_filters.CharFilter("team__slug")
    tier = choice_filter(choices=Tier.choices)
    agent = choice_filter(choices=list(AGENT_LABELS.items()))
    place = choice_filter(choices=Place.choices)
    lifecycle = choice_filter(choices=Lifecycle.choices)
    environment = django_filters.CharFilter(method="by_environment")
    product = django_filters.CharFilter(method="by_product", label="A product's name or slug")
    changed_since = moment_filter(method="by_change")
    external_id = django_filters.CharFilter(method="by_external_id")
    verdict = choice_filter(choices=[(name, info.word) for name, info in VERDICTS.items()], method="by_verdict")
    q = django_filters.CharFilter(
        method="by_words", max_length=200, label="Words in the name, slug, team, product or external id"
    )

    def by_environment(self, deployments: DeploymentQuerySet, name: str, environment: str) -> DeploymentQuerySet:
        if not caller(self.request).reads_details:
            raise PermissionDenied("Procurement does not see environments, so it cannot filter by one.")
        return Selection(environment=environment).narrow(deployments)

    def by_external_id(self, deployments: DeploymentQuerySet, name: str, external_id: str) -> DeploymentQuerySet:
        found = deployments.filter(external_id=external_id)
        return found if caller(self.request).reads_details else found.filter(has_an_evaluations_id())

    def by_verdict(self, deployments: DeploymentQuerySet, name: str, verdict: str) -> DeploymentQuerySet:
        return deployments.with_verdict(verdict)

    def by_product(self, deployments: DeploymentQuerySet, name: str, product: str) -> DeploymentQuerySet:
        return deployments.filter(product_slug=Product.slug_for(product))

    def by_change(self, deployments: DeploymentQuerySet, name: str, moment: datetime) -> DeploymentQuerySet:
        return deployments.changed_since(moment)

    def by_words(self, deployments: DeploymentQuerySet, name: str, words: str) -> DeploymentQuerySet:
        return search_listed(caller(self.request), deployments, words)


class DeploymentList(ListAPIView[Deployment]):
    """The deployments that you may see, with their verdicts."""

    scope = "deployments"
    queryset = Deployment.objects.none()
    serializer_class = ListedDeploymentSerializer
    filterset_class = DeploymentFilter

    def get_queryset(self) -> QuerySet[Deployment]:
        user = caller(self.request)
        listed = with_failed_tests(Deployment.objects.listed_for(user).with_outdated())
        listed = listed.select_related("team", "owner")
        return listed if user.reads_details else listed.prefetch_related("evaluations")


class DeploymentDetail(APIView):
    scope = "deployments"
    permission_classes = [ReadsDetails]

    @extend_schema(
        operation_id="deployments_retrieve",
        tags=["deployments"],
        parameters=[SenderSerializer],
        responses=DeploymentSerializer,
    )
    def get(self, request: Request, team: str, slug: str) -> Response:
        """One deployment with its boundary and assessment."""
        if "pushed_from" in request.query_params:
            asked = SenderSerializer(data=request.query_params)
            asked.is_valid(raise_exception=True)
            if sender := _take_sender(asked.validated_data):
                slug = slug_for(get_team(caller(request), team), storable(slug), sender)
        deployment = get_deployment(caller(request), team, slug)
        return tagged(_described(request, deployment), _tag(deployment))

    @extend_schema(
        operation_id="deployments_put",
        tags=["deployments"],
        parameters=CONDITIONAL,
        request=DeploymentInputSerializer,
        responses={200: SavedDeploymentSerializer, 201: SavedDeploymentSerializer},
    )
    def put(self, request: Request, team: str, slug: str) -> Response:
        """Register or update a deployment. The same input again makes no revision."""
        owning_team = get_team(caller(request), team)
        details = DeploymentInputSerializer.read(request)
        asked_slug = storable(slug)
        if sender := _take_sender(details):
            sent = details.get("files", ())
            claim_by_push(team=owning_team, slug=asked_slug, sender=sender, files=sent, by=caller(request))
            slug = slug_for(owning_team, asked_slug, sender)
            details |= _details_of_push(owning_team, slug, details.get("external_id", ""), sender)

        def precondition() -> None:
            if sender:
                lock_place(sender.pushed_from)
                if slug_for(owning_team, asked_slug, sender) != slug or discovered_for(owning_team, asked_slug, sender):
                    raise conflict("Another push from this place arrived at the same moment. Push again.")
            check_conditions(request, lambda: _tag(deployment_named(owning_team, slug)))

        files, answers, agent = details.pop("files", None), details.pop("boundary", None), details.pop("agent", None)
        folder, job = details.pop("folder", ""), details.pop("job", "")
        if files and job:
            files = for_job(files, job)
        elif files:
            files = in_chosen_folder(files, asked=folder, agent=agent, stored=lambda: _stored_files(owning_team, slug))
        elif folder or job:
            raise serializers.ValidationError({"folder" if folder else "job": "It goes with `files`."})
        saved = register_deployment(
            team=owning_team,
            slug=slug,
            details=details,
            files=files,
            answers=answers and _own_answers(answers, deployment_named(owning_team, storable(slug))),
            agent=agent,
            pushed=files is not None,
            precondition=precondition,
            by=caller(request),
        )
        if files:
            note_present(deployment=saved.deployment, by=caller(request))
        described = _described(request, saved.deployment, saved.files) | {"revised": saved.revised}
        if sender:
            note_push(deployment=saved.deployment, sender=sender, by=caller(request))
            described["from_same_repository"] = count_pushed_alongside(caller(request), saved.deployment, folder)
        return tagged(described, _tag(saved.deployment), status=201 if saved.created else 200)


def _take_sender(given: dict[str, Any]) -> Sender | None:
    """Removes its keys from `given`, apart from `agent`."""
    places = [redact(storable(one)) for one in (given.pop("pushed_from", ""), *given.pop("moved_from", ()))]
    any_slug, commits = given.pop("any_slug", False), given.pop("commits", ())
    return with_current_name(Sender(places[0], given["agent"], places[1:], any_slug, commits)) if places[0] else None


def _details_of_push(team: Team, slug: str, external_id: str, sender: Sender) -> dict[str, str]:
    deployment = deployment_named(team, slug)
    details = {"pushed_from": place_to_store(deployment, sender)}
    if external_id and is_another_agents_id(team, slug, external_id, sender):
        details["external_id"] = deployment.external_id if deployment else ""
    return details


def _own_answers(given: Boundary, deployment: Deployment | None) -> Boundary:
    if deployment:
        return own_answers(
            given, [(one.boundary, one.answers) for one in deployment.revisions.all()[:_REVISIONS_COMPARED]]
        )
    if shows_other_origins(given):
        problem = (
            "Its `origins` show facts from files, defaults or the organization, which a new deployment does not have. "
            "Send the files, and the reply's `answers` here."
        )
        raise serializers.ValidationError({"boundary": problem})
    return given


def _stored_files(team: Team, slug: str) -> list[SourceFile]:
    deployment = deployment_named(team, slug)
    return deployment.current_revision().own_files() if deployment else []


def _tag(deployment: Deployment | None) -> str | None:
    """The ETag. It covers what a PUT can overwrite, but not the assessment, which time alone can change."""
    details = ("revision_number", "name", "tier", "environment", "lifecycle", "product", "external_id", "owner_id")
    return etag(*(str(getattr(deployment, name)) for name in details)) if deployment else None


def _described(request: Request, deployment: Deployment, uploaded: Sequence[FileReport] = ()) -> dict[str, Any]:
    # First, since an audit that was waiting may add a revision.
    assessment = current_assessment(deployment)
    revision = deployment.current_revision()
    stored = revision.files.defer("text")
    left_out = [_left_out(one) for one in uploaded if one.source.path not in {file.path for file in stored}]
    posture = {
        "assessment": assessment,
        "revision": revision,
        "files": [*stored, *left_out],
    }
    return {
        **DeploymentSummarySerializer(deployment, context={"request": request}).data,
        **PostureSerializer(posture).data,
        "pushed_from": deployment.pushed_from,
    }


def _left_out(report: FileReport) -> dict[str, Any]:
    why = report.error.cause if report.error else "this agent does not read it"
    status = "ignored-by-agent" if report.format and not report.error else report.status
    return {
        "path": report.source.path,
        "format": report.format,
        "status": status,
        "layer": "",
        "notes": [f"Not stored. {report.passed_over}" if report.passed_over else f"Not stored: {why}."],
    }
