"""A deployment as the API takes and gives it."""

from typing import Any

from rest_framework import serializers

from audits.agents.registry import AGENT_LABELS
from audits.api.advisories import AdvisoryFeedSerializer
from audits.api.authentication import caller
from audits.api.fields import BoundaryField, FilesField, Input, model_field
from audits.core.assessment import results
from audits.core.assessment.states import VERDICTS
from audits.models import Deployment, Lifecycle, Place, Tier
from audits.reading import InputError
from audits.reading.places import clean_folder
from governance.accounts.models import User

BASELINE_VERSION = "The version of its tier's baseline that gave the verdict."
FAILED_TESTS = "Failed tests that stand. With any, the verdict is `falls_short`."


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
    notes = serializers.ListField(child=model_field(results.Finding), source="assessment.notes")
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
