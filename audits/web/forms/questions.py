"""Filtering the open questions, and saying whom an answer is for."""

from dataclasses import replace
from typing import Any

from django import forms

from audits.core.catalog import Catalog
from audits.queries.questions import Audience, OpenQuestion, audiences
from audits.web.forms.base import Form
from audits.web.forms.filters import SelectionForm
from governance.accounts.models import User


class QuestionFilterForm(SelectionForm):
    category = forms.ChoiceField(required=False)
    needed = forms.ChoiceField(label="Show", required=False, choices=[("", "All"), ("yes", "Needed for a baseline")])

    field_order = ["needed", "team", "category"]

    def __init__(self, user: User, data: Any, catalog: Catalog) -> None:
        super().__init__(user, data)
        names = ((one.id, one.short_name) for one in catalog.categories.values())
        self.set_choices("category", [("", "All categories"), *names])


class AudienceForm(Form):
    audience = forms.ChoiceField(
        label="Whose deployments is it true of?", help_text="It also covers those that are added or found later."
    )
    runs = forms.ChoiceField(
        label="Where is it true?",
        choices=[("workstations", "On workstations"), ("ci", "In CI jobs")],
        widget=forms.RadioSelect(attrs={"class": "segments"}),
        help_text="An answer about workstations says nothing of CI jobs. Answer for each in turn.",
    )

    def __init__(self, data: Any, *, user: User, question: OpenQuestion, team: str, for_ci: bool) -> None:
        super().__init__(data, initial={"audience": f"team:{team}", "runs": "ci" if for_ci else "workstations"})
        self.audiences = audiences(user)
        names = [(key, f"{str(one)[0].upper()}{str(one)[1:]}") for key, one in self.audiences.items()]
        self.set_choices("audience", [("", "Choose…"), *names] if len(names) > 1 else names)
        if question.holds_anywhere:
            del self.fields["runs"]

    def chosen(self) -> Audience:
        given = self.cleaned_data
        return replace(self.audiences[given["audience"]], for_ci=given.get("runs") == "ci")
