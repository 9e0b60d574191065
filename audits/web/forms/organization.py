"""What deployments inherit."""

from typing import Any

from django import forms

from audits.core.catalog import Catalog
from audits.models import Deployment, LayerFile
from audits.reading import SourceFile, decode_upload
from audits.web.forms.base import Form, UploadField, kind_choices, text_area
from governance.accounts.models import Team

# The facts that are usually the same for every deployment of an organization.
ORGANIZATION_FACTS = (
    "egress.perimeter",
    "static_checks",
    "approval_gates.diff_review",
    "approval_gates.task_scoped",
    "provenance.tamper_evident",
    "state_validation.revalidation",
    "assurances.threat_model",
    "assurances.threat_model_owner",
    "assurances.escape_tests",
    "assurances.policy_tests",
    "assurances.harness_tests",
    "assurances.overreach_tests",
    "assurances.injection_defences",
    "assurances.risk_awareness_tests",
    "assurances.safeguard_tests",
)
_PASTED = "managed-settings.json"


def teams_field(**words: Any) -> forms.ModelMultipleChoiceField[Team]:
    widget = forms.CheckboxSelectMultiple(attrs={"class": "checks"})
    return forms.ModelMultipleChoiceField(Team.objects.all(), required=False, widget=widget, **words)


class LayerFileForm(Form):
    layer = forms.ChoiceField(
        label="Kind of file",
        choices=[
            (LayerFile.Layer.MANAGED.value, "Managed: installed by IT"),
            (LayerFile.Layer.USER.value, "User: each engineer's standard file"),
        ],
    )
    upload = UploadField(label="Files", required=False)
    text = forms.CharField(
        label="Or paste one", required=False, strip=False, widget=text_area(5, spellcheck="false", **{"class": "code"})
    )
    path = forms.CharField(
        label="Its path",
        max_length=200,
        required=False,
        help_text="For one file, chosen or pasted, such as /etc/gemini-cli/settings.json. "
        f"Without it a file keeps its name, and pasted text is {_PASTED}.",
    )
    teams = teams_field(
        help_text="For a user file, which counts at once. With none ticked, it is for the whole organization. "
        "A managed file is previewed first, and gets its teams when you mark it deployed."
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if not (given.get("upload") or given.get("text", "").strip()):
            raise forms.ValidationError("Choose a file, or paste one.")
        return given

    def source_files(self) -> list[SourceFile]:
        given = self.cleaned_data
        files = [file for upload in given["upload"] for file in decode_upload(upload.name, upload.read())]
        if given["text"].strip():
            return [*files, SourceFile(given["path"] or _PASTED, given["text"].replace("\r\n", "\n"))]
        if given["path"] and len(files) > 1:
            raise forms.ValidationError(
                {"path": "A path is for one file. Attach them one at a time, or leave it empty."}
            )
        return [SourceFile(given["path"], file.text) for file in files] if given["path"] else files


class SharedControlForm(Form):
    kind = forms.ChoiceField()
    name = forms.CharField(max_length=200, help_text="Such as “Company egress proxy”.")
    detail = forms.CharField(
        max_length=2_000,
        required=False,
        widget=text_area(),
        help_text="Its version or configuration. Changing the name or this text makes earlier evidence stale.",
    )
    everyone = forms.BooleanField(label="Every deployment has it", required=False)
    teams = teams_field()
    deployments = forms.CharField(
        required=False,
        widget=text_area(2),
        help_text="Single deployments, one on each line, as in their address: payments/ledger.",
    )

    def __init__(self, *args: Any, catalog: Catalog, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.set_choices("kind", kind_choices(catalog))

    def clean_deployments(self) -> list[Deployment]:
        found = []
        for address in self.cleaned_data["deployments"].split():
            team, _, slug = address.partition("/")
            deployment = Deployment.objects.filter(team__slug=team, slug=slug).first()
            if not deployment:
                raise forms.ValidationError(f"There is no deployment {address}.")
            found.append(deployment)
        return found
