"""A deployment's details, typed or taken from its manifest, and the smaller forms of its pages."""

import json
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import slugify

from audits.actions.deployments import Details
from audits.agents.registry import AGENT_LABELS
from audits.models import Deployment, Lifecycle, Tier
from audits.queries.findings import colleagues
from audits.web.forms.base import Form, text_area
from governance.accounts.models import Team, User


class DetailsForm(Form):
    name = forms.CharField(max_length=200, help_text="Such as “Claude Code on the payments repo, in CI”.")
    team = forms.ModelChoiceField(Team.objects.none(), to_field_name="slug", empty_label="Choose…")
    tier = forms.ChoiceField(
        label="Risk tier", choices=Tier.choices, initial=Tier.MEDIUM, help_text="It decides the baseline."
    )
    agent = forms.ChoiceField(choices=[("", "As the files say"), *AGENT_LABELS.items()], required=False)
    environment = forms.CharField(max_length=100, required=False, help_text="Such as laptop, CI or cloud.")
    lifecycle = forms.ChoiceField(
        choices=Lifecycle.choices, initial=Lifecycle.ACTIVE, help_text="Only active ones are on the heatmaps."
    )
    owner = forms.ModelChoiceField(User.objects.none(), required=False, empty_label="Nobody")
    product = forms.CharField(label="Vendor product", max_length=200, required=False, help_text="The agent, if empty.")
    external_id = forms.CharField(
        label="External id", max_length=200, required=False, help_text="Its id in your inventory."
    )
    slug = forms.SlugField(
        label="Short id",
        max_length=80,
        required=False,
        help_text="For its address and the --slug option. Made from the name, if empty.",
    )
    revision = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, *, user: User, deployment: Deployment | None, initial: dict[str, Any]) -> None:
        teams = Team.objects.writable_by(user)
        defaults: dict[str, Any] = {"owner": user.pk, "team": teams[0].slug if len(teams) == 1 else ""}
        if deployment:
            defaults = {name: getattr(deployment, name) for name in (*Details.__annotations__, "agent")}
            defaults |= {"owner": deployment.owner_id, "revision": deployment.revision_number}
            teams = teams.filter(pk=deployment.team_id)
        super().__init__(data, initial=defaults | initial, use_required_attribute=False)
        self.set_rows("team", teams)
        self.set_rows("owner", colleagues([team.pk for team in teams]) | User.objects.filter(pk=defaults["owner"]))
        if deployment:
            del self.fields["team"], self.fields["slug"]

    def details(self) -> Details:
        given = self.cleaned_data
        return Details(
            name=given["name"],
            tier=given["tier"],
            environment=given["environment"],
            lifecycle=given["lifecycle"],
            product=given["product"],
            external_id=given["external_id"],
            owner=given["owner"],
        )

    def new_slug(self) -> str:
        """The slug given, or one from the name that the team does not use yet."""
        if self.cleaned_data["slug"]:
            return str(self.cleaned_data["slug"])
        stem = slugify(self.cleaned_data["name"])[:70].strip("-") or "deployment"
        taken = set(self.cleaned_data["team"].deployments.filter(slug__startswith=stem).values_list("slug", flat=True))
        return next(slug for slug in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2))) if slug not in taken)


_FROM_MANIFEST = ("name", "team", "tier", "environment", "product", "external_id", "slug")


def _json_field(data: QueryDict, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(data.get(name, "")))
    except (ValueError, TypeError, RecursionError):
        return {}


def _set_by_hand(data: QueryDict) -> set[str]:
    """The fields that differ from what the page filled in, and those that its script saw changed."""
    filled_in = _json_field(data, "filled_in")
    changed = {name for name in _FROM_MANIFEST if name in data and data[name] != filled_in.get(name, "")}
    return changed | set(data.getlist("by_hand")).intersection(_FROM_MANIFEST)


def manifest_changes(data: QueryDict, details: Mapping[str, str]) -> dict[str, str]:
    """The details that are new in this request, for the fields that nobody has set."""
    by_hand, earlier = _set_by_hand(data), _json_field(data, "manifest_gave")
    return {
        name: value
        for name, value in details.items()
        if name not in by_hand and value not in (data.get(name), earlier.get(name))
    }


def hidden_inputs(form: forms.BaseForm, data: QueryDict, details: Mapping[str, str]) -> list[tuple[str, str]]:
    """What `manifest_changes` reads on the next request."""
    shown = {name: str(form[name].value() or "") for name in _FROM_MANIFEST if name in form.fields}
    by_hand = [("by_hand", name) for name in sorted(_set_by_hand(data))]
    return [("filled_in", json.dumps(shown)), ("manifest_gave", json.dumps(details)), *by_hand]


class CommandForm(Form):
    command = forms.CharField(max_length=10_000, widget=text_area(2, spellcheck="false", **{"class": "code"}))


class SheetForm(Form):
    file = forms.FileField(
        label="CSV or XLSX file",
        allow_empty_file=True,
        widget=forms.FileInput(attrs={"accept": ".csv,.tsv,.txt,.xlsx"}),
    )


class WithdrawalForm(Form):
    reason = forms.CharField(
        label="What was the mistake?", max_length=2_000, widget=text_area(2), help_text="It goes in the log."
    )
