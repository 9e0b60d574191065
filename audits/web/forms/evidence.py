"""Recording and reviewing evidence, and ruling a category out."""

from typing import Any

from django import forms

from audits.actions.evidence import MOST_ATTACHMENT_BYTES
from audits.core.assessment import Assessment
from audits.core.assessment.subjects import pair_id
from audits.core.catalog import Catalog
from audits.models import Deployment, Evidence
from audits.models.evidence import EVIDENCE_DAYS
from audits.web.forms.base import DayField, Form, UploadField, category_choices, text_area


class EvidenceForm(Form):
    subject = forms.ChoiceField(label="What was tested")
    together_with = forms.ChoiceField(
        required=False, help_text="Only for a test of two controls at once that no named composition describes."
    )
    result = forms.ChoiceField(choices=Evidence.Result.choices, widget=forms.RadioSelect(attrs={"class": "segments"}))
    method = forms.ChoiceField(
        choices=[
            ("probe", "By hand: it was tried on this set-up"),
            ("benchmark", "Benchmark: a test suite was run"),
            ("review", "Review: a person examined it"),
            ("vendor", "Vendor: the vendor says so (never verifies)"),
        ]
    )
    summary = forms.CharField(label="What was done and seen", max_length=10_000, required=False, widget=text_area(4))
    attachments = UploadField(
        required=False,
        help_text=f"Up to {MOST_ATTACHMENT_BYTES // 2**20} MiB each. They are kept as they are: remove secrets first.",
    )
    link = forms.CharField(
        max_length=2_000,
        required=False,
        widget=forms.URLInput,
        help_text="To a log, a CI run or a ticket. A pass needs an attachment or a link.",
    )
    gathered_at = forms.DateTimeField(
        label="Gathered at (UTC)",
        required=False,
        help_text="When the test ran. Now, if empty.",
        widget=forms.DateTimeInput(attrs={"type": "datetime-local"}),
    )
    gathered_by = forms.CharField(max_length=200, required=False, help_text="You, if empty.")
    expires_at = DayField(
        label="Expires", required=False, help_text=f"{EVIDENCE_DAYS} days after it was gathered, if empty."
    )
    revision = forms.TypedChoiceField(label="Configuration tested", coerce=int, empty_value=None, required=False)

    def __init__(self, *args: Any, deployment: Deployment, assessment: Assessment, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        controls = [(control.kind, control.name) for control in assessment.controls]
        compositions = [(f"composition:{name}", one.name) for name, one in assessment.compositions.items()]
        alone = [(f"control:{kind}", name) for kind, name in controls]
        self.set_choices("subject", [("", "Choose…"), ("Compositions", compositions), ("Controls", alone)])
        self.set_choices("together_with", [("", "Nothing else"), *controls])
        numbers = range(deployment.revision_number, max(deployment.revision_number - 50, 0), -1)
        self.set_choices("revision", [("", "As it was when the test ran"), *((n, f"Revision {n}") for n in numbers)])

    def clean(self) -> dict[str, Any]:
        subject_type, _, subject = self.cleaned_data.get("subject", "").partition(":")
        if other := self.cleaned_data.get("together_with"):
            if subject_type != "control" or other == subject:
                self.add_error("together_with", "Choose two different controls, or leave this empty.")
            subject_type, subject = "composition", pair_id(subject, other)
        return self.cleaned_data | {"subject_type": subject_type, "subject": subject}


class ReviewForm(Form):
    note = forms.CharField(max_length=2_000, required=False, widget=text_area(2), help_text="Needed to reject it.")


class RulingForm(Form):
    category = forms.ChoiceField()
    reason = forms.CharField(max_length=2_000, widget=text_area(), help_text="It is shown in the cell.")
    ends_at = DayField(label="Until")

    def __init__(self, *args: Any, catalog: Catalog, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.set_choices("category", category_choices(catalog))
