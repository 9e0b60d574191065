"""Evaluating a candidate, proposing it, and editing a baseline."""

from typing import Any

from django import forms

from audits.agents.registry import AGENT_LABELS
from audits.core.assessment.wording import MINIMUMS
from audits.core.boundary.confirmation import counted
from audits.core.boundary.facts import fact_specs
from audits.core.boundary.model import Boundary, Unconfirmed
from audits.core.catalog import Baseline, Catalog
from audits.models import Tier
from audits.queries.baselines import all_baselines, governs_a_tier
from audits.queries.catalog import current_catalog
from audits.reading import InputError, SourceFile, decode_upload
from audits.spreadsheets.questionnaire_file import ReturnedQuestionnaire, RowErrors, read_questionnaire
from audits.web.forms.base import Form, UploadField, text_area
from audits.web.forms.boundary import yes_or_no_field
from governance.accounts.models import Team, User


class EvaluationForm(Form):
    product = forms.CharField(max_length=200)
    name = forms.CharField(
        label="Configuration", max_length=200, required=False, help_text="Such as “Enterprise plan, sandbox on”."
    )
    baseline = forms.ChoiceField(initial="default-medium")
    questionnaire = forms.FileField(label="Returned questionnaire", required=False)
    upload = UploadField(
        label="Configuration files", required=False, help_text="Files or a zip. Give these, the questionnaire, or both."
    )
    agent = forms.ChoiceField(choices=[("", "As the files say"), *AGENT_LABELS.items()], required=False)
    inherits = forms.BooleanField(
        label="Count our own controls",
        required=False,
        help_text="Only if it will run under our managed files, proxy and scanners.",
    )
    external_id = forms.CharField(label="External id", max_length=200, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.baselines = all_baselines()
        self.set_choices(
            "baseline", [(one.id, f"{one.name}, version {one.version}") for one in self.baselines.values()]
        )

    def clean_questionnaire(self) -> ReturnedQuestionnaire | None:
        sheet = self.cleaned_data["questionnaire"]
        try:
            return read_questionnaire(sheet.name, sheet.read(), current_catalog()) if sheet else None
        except InputError as error:
            raise forms.ValidationError([*error.causes] if isinstance(error, RowErrors) else str(error)) from None

    def clean(self) -> dict[str, Any]:
        if not self.files:
            self.add_error("upload", "Choose configuration files, a returned questionnaire, or both.")
        return self.cleaned_data

    def arguments(self) -> dict[str, Any]:
        """Raises InputError for a file that cannot be read."""
        given = self.cleaned_data
        files: list[SourceFile] = [
            file for upload in given["upload"] for file in decode_upload(upload.name, upload.read())
        ]
        arguments = {name: given[name] for name in ("product", "name", "external_id", "inherits")}
        arguments |= {"baseline": self.baselines[given["baseline"]], "files": files, "agent": given["agent"] or None}
        return arguments | (vars(given["questionnaire"]) if given["questionnaire"] else {})


class ConfirmationForm(Form):
    """A yes or no for each of the vendor's descriptions that has none."""

    def __init__(self, data: Any, *, answers: Boundary) -> None:
        super().__init__(data, prefix="confirm")
        self.waiting = {}
        for number, one in enumerate(counted(answers).unconfirmed):
            spec = fact_specs()[one.fact]
            if spec.confirmed_by and answers.value(spec.confirmed_by):
                # It has its yes, and lacks the list that only the vendor can give.
                continue
            question = (
                fact_specs()[spec.confirmed_by].question if spec.confirmed_by else f"{spec.title}: is this in place?"
            )
            self.waiting[str(number)] = one
            self.fields[str(number)] = yes_or_no_field(label=question, help_text=one.words, required=False)

    def clean(self) -> dict[str, Any]:
        if not self.confirmed():
            raise forms.ValidationError("Answer at least one with yes or no.")
        return self.cleaned_data

    def confirmed(self) -> dict[Unconfirmed, bool]:
        return {self.waiting[name]: reply for name, reply in self.cleaned_data.items() if isinstance(reply, bool)}


class ProposalForm(Form):
    team = forms.ModelChoiceField(Team.objects.none(), to_field_name="slug", empty_label="Choose…")
    slug = forms.SlugField(label="Short id", max_length=80, help_text="For the deployment's address.")

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.set_rows("team", Team.objects.visible_to(user))


_LEAST_COVERAGE = [
    ("", "Not required"),
    *((one, MINIMUMS[one].capitalize()) for one in ("partial", "declared", "verified")),
]
_LEAST_TEST = [("", "Not required"), ("stale", "A pass at some time"), ("passed", "A current pass")]


class BaselineForm(Form):
    slug = forms.SlugField(label="Short id", max_length=60, help_text="Evaluations name it by this.")
    name = forms.CharField(max_length=100)
    tier = forms.ChoiceField(label="Risk that it is meant for", choices=Tier.choices, initial=Tier.MEDIUM)
    summary = forms.CharField(max_length=2_000, required=False, widget=text_area(4))
    needs_observed = forms.BooleanField(
        label="Passes must be observed",
        required=False,
        help_text="Where a probe exists, a person's word is not enough.",
    )
    version = forms.IntegerField(widget=forms.HiddenInput, initial=0, min_value=0)

    def __init__(self, data: Any, *, edited: Baseline | None, catalog: Catalog) -> None:
        super().__init__(data, initial=edited and {**edited.model_dump(), **edited.categories, **edited.compositions})
        self.edited, self.catalog = edited, catalog
        if edited:
            del self.fields["slug"]
            self.fields["tier"].disabled = governs_a_tier(edited)
        self.own_fields = list(self.fields)
        for category in catalog.categories.values():
            self.fields[category.id] = forms.ChoiceField(
                label=category.short_name, choices=_LEAST_COVERAGE, required=False
            )
        for one in catalog.compositions.values():
            self.fields[one.id] = forms.ChoiceField(label=one.name, choices=_LEAST_TEST, required=False)

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        names = {"The baseline": self.own_fields, "Least state of each category": list(self.catalog.categories)}
        names["Compositions, where they apply"] = list(self.catalog.compositions)
        return [(title, [self[name] for name in group if name != "version"]) for title, group in names.items()]

    def baseline(self) -> Baseline:
        given = self.cleaned_data
        return Baseline(
            id=self.edited.id if self.edited else given["slug"],
            **{name: given[name] for name in ("name", "tier", "summary", "version", "needs_observed")},
            categories={name: given[name] for name in self.catalog.categories if given[name]},
            compositions={name: given[name] for name in self.catalog.compositions if given[name]},
        )
