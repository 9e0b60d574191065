"""Filtering findings, and acting on one or many."""

from typing import Any

from django import forms

from audits.core.boundary import SEVERITIES
from audits.core.catalog import Catalog
from audits.models import Acceptance, Finding
from audits.models.findings import FindingQuerySet
from audits.queries.finding_groups import FindingGroups, TotalledFindingGroups
from audits.queries.findings import colleague_names, find_findings
from audits.web.forms.base import DayField, Form, UserField, text_area
from audits.web.forms.filters import SelectionForm, rule_choices
from governance.accounts.models import User


class FindingFilterForm(SelectionForm):
    status = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Open"),
            ("todo", "To do"),
            ("overdue", "Overdue"),
            (Acceptance.Status.REQUESTED.value, "Acceptance requested"),
            ("accepted", "Accepted"),
            ("closed", "Closed"),
        ],
    )
    severity = forms.ChoiceField(
        required=False, choices=[("", "All"), *((name, name.capitalize()) for name in reversed(SEVERITIES))]
    )
    rule = forms.ChoiceField(required=False)
    owner = UserField("username", required=False)

    field_order = ["status", "severity", "rule", "owner"]

    def __init__(self, user: User, data: Any, catalog: Catalog) -> None:
        super().__init__(user, data)
        self.user, self.catalog, self.colleagues = user, catalog, colleague_names(user)
        self.set_choices("rule", [("", "All"), *rule_choices(catalog)])
        self.set_choices("owner", [("", "Anyone"), *((name, name) for name in self.colleagues.values())])

    def findings(self) -> FindingQuerySet:
        selection = self.selection()
        given = {name: self.cleaned_data[name] for name in self.field_order or () if name in self.fields}
        return find_findings(self.user, selection, **given)

    def groups(self) -> FindingGroups | TotalledFindingGroups:
        selection, given = self.selection(), self.cleaned_data
        if selection.is_within_teams or given["status"] or given["owner"]:
            return FindingGroups(self.findings(), self.catalog)
        return TotalledFindingGroups(
            self.user, self.catalog, team=selection.team, severity=given["severity"], rule=given["rule"]
        )


class FindingActionForm(Form):
    """One form with a button for each action. The action itself says which of these it needs."""

    assignee = UserField("pk", label="Owner", required=False)
    text = forms.CharField(
        label="Comment", max_length=5_000, required=False, widget=text_area(2), help_text="Any button here adds it."
    )
    reason = forms.CharField(label="Why the risk is acceptable", max_length=2_000, required=False, widget=text_area(2))
    ends_at = DayField(label="Until", required=False)
    note = forms.CharField(
        label="Decision on a request",
        max_length=2_000,
        required=False,
        widget=text_area(2),
        help_text="It covers only requests that this page shows. A note is needed to reject.",
    )

    def __init__(self, data: Any, *, colleagues: dict[int, str], **kwargs: Any) -> None:
        super().__init__(data, use_required_attribute=False, **kwargs)
        self.set_choices("assignee", [("", "The deployment's owner or team"), *colleagues.items()])
        self.fields["ends_at"].required = bool(data and data.get("do") == "request")

    def clean(self) -> None:
        """Text that the pressed button does not send would be lost."""
        for name, buttons, labels in (
            ("reason", ["request"], "“Ask to accept”"),
            ("note", ["approve", "reject"], "“Approve” or “Reject”"),
        ):
            if self.cleaned_data.get(name) and self.data.get("do") not in buttons:
                self.add_error(name, f"Only {labels} sends this. Press that, or clear the text.")


class FindingTrackingForm(Form):
    due_at = DayField(label="Due", help_text="Only a security reviewer can choose a later day.")
    ticket_url = forms.CharField(label="Ticket's address", max_length=500, required=False, widget=forms.URLInput)

    def __init__(self, data: Any, finding: Finding) -> None:
        super().__init__(data, initial={"due_at": finding.due_at.date(), "ticket_url": finding.ticket_url})
