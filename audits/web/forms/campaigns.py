"""A campaign's name, deadline and words."""

from django import forms

from audits.models import Campaign
from audits.web.forms.base import DayField, Form, text_area


class CampaignForm(Form):
    name = forms.CharField(max_length=150, help_text="It is also the title of each pull request or issue.")
    deadline = DayField()
    sends = forms.ChoiceField(label="What to send", choices=Campaign.Sends.choices)
    note = forms.CharField(
        label="Note to the owners",
        max_length=2_000,
        required=False,
        widget=text_area(),
        help_text="Why it matters, and whom to ask. It is sent as plain text.",
    )
