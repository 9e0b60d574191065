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
from audits.api.advisories import AdvisoryFeedSerializer
from audits.api.authentication import ReadsDetails, caller
from audits.api.fields import BoundaryField, FilesField, Input, choice_filter, model_field, moment_filter
from audits.api.preconditions import CONDITIONAL, check_conditions, etag, tagged
from audits.core.assessment import results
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
from audits.reading import FileReport, InputError, SourceFile, for_job
from audits.reading.places import clean_folder
from governance.accounts.models import Team, User

BASELINE_VERSION = "The version of its tier's baseline that gave the verdict."
FAILED_TESTS = "Failed tests that stand. With any, the verdict is `falls_short`."
# How many revisions back a boundary that is sent back may have been read.
_REVISIONS_COMPARED = 10


class DeploymentSummarySerializer(serializers.Serializer[Any]):
    team = serializers.CharField(source="team.slug")
    slug = serializers.CharField()
    name = serializers.CharField()
    agent = serializers.ChoiceField(list(AGENT_LABELS))
    place = serializers.ChoiceField(Place.values)
    job = serializers.CharField(allow_blank=True, help_text="Of a CI job: the workflow's path, `#` and the job's id.")
    tier = serializers.ChoiceField(Tier.values)
    environment = serializers.CharField(allow_blank=True)
    lifecycle = serializers.ChoiceField(Lifecycle.values)
    product = serializers.CharField(allow_blank=True)
    product_slug = serializers.CharField(allow_blank=True)
    external_id = serializers.CharField(allow_blank=True)
    owner = serializers.CharField(allow_null=True)
    revision = serializers.IntegerField(source="revision_number")
    verdict = serializers.ChoiceField(list(VERDICTS), source="current_verdict")
    baseline_version = serializers.IntegerField(help_text=BASELINE_VERSION)
    outdated = serializers.BooleanField(
        source="is_outdated", help_text="It waits to be audited again. Meanwhile `meets` reads as `not_assessed`."
    )
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()
    last_seen_at = serializers.DateTimeField()
    audit_due_at = serializers.DateTimeField()
    url = serializers.SerializerMethodField(help_text="Its page.")

    def get_url(self, deployment: Deployment) -> str:
        return str(self.context["request"].build_absolute_uri(deployment.get_absolute_url()))


class ListedDeploymentSerializer(DeploymentSummarySerializer):
    """Procurement gets no owner, environment, job, revision or schedule, and only an evaluation's external id."""

    revision = serializers.IntegerField(source="revision_number", allow_null=True)
    last_seen_at = serializers.DateTimeField(allow_null=True)
    audit_due_at = serializers.DateTimeField(allow_null=True)
    failed_tests = serializers.IntegerField(help_text=FAILED_TESTS)

    def to_representation(self, deployment: Deployment) -> dict[str, Any]:
        row: dict[str, Any] = super().to_representation(deployment)
        if caller(self.context["request"]).reads_details:
            return row
        withheld = dict.fromkeys(["owner", "revision", "last_seen_at", "audit_due_at"]) | {"environment": "", "job": ""}
        is_known = any(one.external_id == deployment.external_id for one in deployment.evaluations.all())
        return row | withheld | {"external_id": deployment.external_id if is_known else ""}


class FileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    format = serializers.CharField(allow_blank=True)
    status = serializers.ChoiceField(["read", "ignored-by-agent", "unreadable"])
    layer = serializers.CharField(allow_blank=True)
    notes = serializers.ListField(child=serializers.CharField())


class PostureSerializer(serializers.Serializer[Any]):
    catalog_version = serializers.CharField(source="assessment.catalog_version")
    boundary = BoundaryField(source="revision.boundary")
    answers = BoundaryField(source="revision.answers", help_text="What people said. A PUT's `boundary` replaces it.")
    digests = serializers.DictField(child=serializers.CharField(allow_null=True), source="revision.digests")
    files = FileSerializer(many=True)
    controls = serializers.ListField(child=model_field(results.Control), source="assessment.controls")
    coverage = serializers.DictField(child=model_field(results.Coverage), source="assessment.coverage")
    compositions = serializers.DictField(child=model_field(results.CompositionResult), source="assessment.compositions")
    compositions_left_out = serializers.DictField(
        child=model_field(results.LeftOut), source="assessment.compositions_left_out"
    )
    findings = serializers.ListField(child=model_field(results.Finding), source="assessment.findings")
    merged_findings = serializers.ListField(child=model_field(results.Finding), source="assessment.merged_findings")
    open_questions = serializers.ListField(child=model_field(results.Finding), source="assessment.open_questions")
    software = serializers.ListField(child=model_field(results.SoftwareCheck), source="assessment.software")
    advisory_feed = AdvisoryFeedSerializer()
    failed_tests = serializers.IntegerField(source="assessment.failed_tests", help_text=FAILED_TESTS)
    judgement = model_field(results.Judgement, source="assessment.judgement")


class DeploymentSerializer(DeploymentSummarySerializer, PostureSerializer):
    pushed_from = serializers.CharField(allow_blank=True)


class SavedDeploymentSerializer(DeploymentSerializer):
    revised = serializers.BooleanField(help_text="False when the input was the same as before.")
    from_same_repository = serializers.IntegerField(
        required=False, help_text="With `pushed_from`: how many deployments in service come from there."
    )


class SenderSerializer(Input):
    """Where a push comes from."""

    agent = serializers.ChoiceField(
        list(AGENT_LABELS), required=False, help_text="Needed where the files describe several."
    )
    pushed_from = serializers.CharField(
        max_length=500,
        required=False,
        help_text="With `agent`: the repository and folder, such as `github.com/acme/shop/app`. The reply is 409 if "
        "the slug is another place's.",
    )
    moved_from = serializers.ListField(
        child=serializers.CharField(max_length=500), max_length=10, required=False, help_text="Its earlier places."
    )
    any_slug = serializers.BooleanField(
        required=False, help_text="Use the team's deployment of this place and agent, even if it has another slug."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("pushed_from") and "agent" not in attrs:
            raise serializers.ValidationError({"pushed_from": "It goes with `agent`."})
        if not attrs.get("pushed_from") and (attrs.get("moved_from") or attrs.get("any_slug")):
            raise serializers.ValidationError("`moved_from` and `any_slug` go with `pushed_from`.")
        return attrs


class DeploymentInputSerializer(SenderSerializer):
    """What is left out keeps its value."""

    name = serializers.CharField(max_length=200, required=False)
    tier = serializers.ChoiceField(
        Tier.values, required=False, help_text="Medium, for a new deployment that gives none."
    )
    environment = serializers.CharField(max_length=100, required=False, allow_blank=True)
    lifecycle = serializers.ChoiceField(Lifecycle.values, required=False)
    product = serializers.CharField(max_length=200, required=False, allow_blank=True)
    external_id = serializers.CharField(max_length=200, required=False, allow_blank=True)
    owner = serializers.CharField(required=False, allow_null=True, help_text="A user name.")
    files = FilesField(required=False, help_text="Path to text. They replace the stored files; secrets are removed.")
    folder = serializers.CharField(
        required=False,
        help_text="With `files`: the folder in which the agent is started, or `.` for the top. A new deployment that "
        "gives none is that of the agent's folder nearest the top.",
    )
    job = serializers.CharField(
        max_length=500,
        required=False,
        help_text="With `files`: the CI job, as in `.github/workflows/triage.yml#triage`. Needed for a new deployment, "
        "unless the files hold one job and no agent's settings.",
    )
    commits = serializers.ListField(
        child=serializers.RegexField(r"\A[0-9a-f]{40,64}\Z"),
        max_length=10,
        required=False,
        help_text="With `pushed_from`: ids of the checkout's commits. The one that a source has read proves access to "
        "the repository. They are never shown.",
    )
    boundary = BoundaryField(
        required=False,
        help_text="Facts that you vouch for. They replace earlier answers. What only repeats the deployment's files, "
        "defaults or inherited facts keeps that origin, and is no answer.",
    )

    def validate_folder(self, folder: str) -> str:
        try:
            return clean_folder(folder)
        except InputError as error:
            raise serializers.ValidationError(error.cause) from None

    def validate_owner(self, name: str | None) -> User | None:
        owner = User.objects.filter(username__iexact=name, is_active=True).first() if name else None
        if name and not owner:
            raise serializers.ValidationError("The owner must be in the team, or a reviewer.")
        return owner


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
        # Not joined, so that a search or a filter reads only its page's assessments.
        listed = listed.select_related("team", "owner").prefetch_related("posture")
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
