"""The forms of the machines' pages."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from audits.models import Machine
from audits.web.forms.base import Form
from governance.accounts.models import Team, User


class MachineFilterForm(Form):
    q = forms.CharField(label="Name", required=False, max_length=200)
    team = forms.ModelChoiceField(Team.objects.none(), required=False, to_field_name="slug", empty_label="All teams")
    status = forms.ChoiceField(choices=[("", "In use"), *Machine.Status.choices], required=False)

    def __init__(self, data: Any, *, user: User) -> None:
        super().__init__(data)
        self.set_rows("team", Team.objects.visible_to(user))

    def narrow(self, machines: QuerySet[Machine]) -> QuerySet[Machine]:
        """`machines` have their `status`. A filter that cannot be used selects nothing."""
        if not self.is_valid():
            return machines.none()
        given = self.cleaned_data
        wanted = {"name__icontains": given["q"], "team": given["team"], "status": given["status"]}
        in_use = {} if given["status"] else {"removed_at": None}
        return machines.filter(**in_use, **{name: value for name, value in wanted.items() if value})


class MachineTeamForm(Form):
    team = forms.ModelChoiceField(Team.objects.all(), empty_label=None, help_text="Its deployments move with it.")
