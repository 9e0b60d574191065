"""Filters, which live in the URL."""

from typing import Any

from django import forms
from django.http import Http404

from audits.agents.registry import AGENT_LABELS
from audits.core.assessment.states import VERDICTS
from audits.core.catalog import Catalog
from audits.models import Lifecycle, Place, Tier
from audits.queries.deployments import Selection, environments, team_names
from audits.queries.exposure import LONGEST_SEARCH, Status
from audits.web.forms.base import Choices, Form
from governance.accounts.models import User


def rule_choices(catalog: Catalog) -> Choices:
    return sorted(((name, rule.title) for name, rule in catalog.rules.items()), key=lambda pair: pair[1])


class SelectionForm(Form):
    team = forms.ChoiceField(required=False)
    tier = forms.ChoiceField(required=False, choices=[("", "All tiers"), *Tier.choices])
    agent = forms.ChoiceField(required=False, choices=[("", "All agents"), *AGENT_LABELS.items()])
    place = forms.ChoiceField(required=False, choices=[("", "All places"), *Place.choices])
    environment = forms.ChoiceField(required=False)

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data)
        self.teams = team_names(user)
        self.set_choices("team", [("", "All teams"), *self.teams.items()])
        names = environments(user)
        if (chosen := data.get("environment")) and chosen not in names:
            names = [*(name for name in names if name.lower() != chosen.lower()), chosen]
        self.set_choices("environment", [("", "All environments"), *((name, name) for name in names)])
        if not user.reads_details:
            del self.fields["environment"]

    def selection(self) -> Selection:
        """A filter that names nothing is a 404: ignoring it would show more than was asked for, as if it were less."""
        if not self.is_valid():
            raise Http404
        return Selection(**{name: self.cleaned_data.get(name, "") for name in SelectionForm.base_fields})


class ExposureForm(SelectionForm):
    q = forms.CharField(label="Search", required=False, max_length=LONGEST_SEARCH, widget=forms.SearchInput)
    status = forms.ChoiceField(required=False, choices=[("", "All statuses"), *Status.choices])

    field_order = ["status"]


class DeploymentFilterForm(SelectionForm):
    q = forms.CharField(
        label="Search", required=False, widget=forms.SearchInput(attrs={"placeholder": "Name, product or id"})
    )
    verdict = forms.ChoiceField(
        required=False, choices=[("", "All verdicts"), *((k, v.word) for k, v in VERDICTS.items())]
    )
    lifecycle = forms.ChoiceField(required=False, choices=[("", "Not retired"), *Lifecycle.choices])
    finding = forms.ChoiceField(required=False)

    field_order = ["q"]

    def __init__(self, user: User, data: Any, catalog: Catalog) -> None:
        super().__init__(user, data)
        self.set_choices("finding", [("", "Any or none"), *rule_choices(catalog)])
        if not user.reads_details:
            del self.fields["finding"]
