"""Rolling out a managed file."""

import re
from typing import Any

from django import forms

from audits.models import Place, Tier
from audits.web.forms.base import Form
from audits.web.forms.organization import teams_field

_HOST = re.compile(r"(?:\*\.)?[a-z0-9][a-z0-9.-]{0,252}")


class ProposedFilesForm(Form):
    tier = forms.ChoiceField(label="Baseline", choices=Tier.choices)
    hosts = forms.CharField(label="Your registries and forges", required=False, max_length=2_000)

    def clean_hosts(self) -> list[str]:
        hosts = self.cleaned_data["hosts"].lower().replace(",", " ").split()
        if not all(map(_HOST.fullmatch, hosts)):
            raise forms.ValidationError("Give host names, such as git.example.com, with spaces between them.")
        return list(hosts)


class DeployForm(Form):
    places = forms.MultipleChoiceField(
        label="It is installed on",
        choices=[(Place.REPOSITORY.value, "Workstations"), (Place.CI.value, "The runners of CI jobs")],
        initial=[Place.REPOSITORY.value],
        widget=forms.CheckboxSelectMultiple(attrs={"class": "checks"}),
    )
    everyone = forms.BooleanField(label="For all teams", required=False)
    teams = teams_field(label="Or only for")

    def clean(self) -> dict[str, Any]:
        if bool(self.cleaned_data.get("everyone")) == bool(self.cleaned_data.get("teams")):
            raise forms.ValidationError("Tick either all teams, or some.")
        return self.cleaned_data
