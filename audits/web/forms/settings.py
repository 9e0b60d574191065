"""Schedules, advisories, notification targets and teams."""

from typing import Any

from django import forms
from django.utils.text import slugify

from audits.actions.reviews import MOST_CADENCE_DAYS
from audits.models import Target
from audits.web.forms.base import DayField, Form, UploadField
from governance.accounts.models import Team


def _days(label: str, help_text: str = "", *, required: bool = True) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, min_value=1, max_value=MOST_CADENCE_DAYS, help_text=help_text, required=required
    )


class ScheduleForm(Form):
    critical = _days("Critical tier")
    high = _days("High tier")
    medium = _days("Medium tier")
    low = _days("Low tier")
    silence_days = _days("Days without a push", "A deployment that used to push raises a finding after this long.")


class CadenceForm(Form):
    days = _days(
        "Days between audits", "Leave it empty to follow the tier. Less often needs a reviewer.", required=False
    )


class PastDayForm(Form):
    date = DayField(label="See it as it stood at the end of")


class AdvisoryUploadForm(Form):
    records = UploadField(
        label="OSV records", help_text="JSON files or a zip. For over 64 MiB, use the import_advisories command."
    )


class TargetForm(Form):
    name = forms.CharField(max_length=100)
    kind = forms.ChoiceField(choices=Target.Kind.choices)
    url = forms.CharField(label="Address", max_length=2_000, help_text="Only its host is shown afterwards.")
    team = forms.ModelChoiceField(Team.objects.all(), required=False, empty_label="Every team", label="Tell it about")


class TeamNameForm(Form):
    name = forms.CharField(max_length=100)


class TeamForm(TeamNameForm):
    slug = forms.SlugField(
        label="Short id",
        max_length=60,
        required=False,
        help_text="For addresses and the API. Made from the name, if empty.",
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.errors:
            return given
        slug = given["slug"] or slugify(given["name"])[:60]
        if not slug:
            self.add_error("slug", "No short id can be made from this name. Give one in Latin letters or digits.")
        elif holder := Team.objects.filter(slug=slug).first():
            self.add_error("slug", f"The team {holder.name} already has the short id “{slug}”.")
        return given | {"slug": slug}
