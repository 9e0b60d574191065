"""The day and the filters of the evidence pack."""

from django import forms

from audits.exports.fleet_packs import check_day
from audits.web.forms.base import DayField
from audits.web.forms.filters import SelectionForm


class PackForm(SelectionForm):
    as_of = forms.DateField(
        label="As of the end of (UTC)",
        required=False,
        widget=DayField.widget,
        input_formats=DayField.input_formats,
        validators=[check_day],
        error_messages={"invalid": "Give the day as year-month-day, such as 2025-03-31."},
    )

    field_order = ["as_of"]
