"""A source's settings, and the filters and queues of repositories."""

from typing import Any

from django import forms

from audits.actions.sources import LONGEST_INTERVAL, SHORTEST_INTERVAL
from audits.models import Repository, Source
from audits.web.forms.base import Form, text_area
from governance.accounts.models import Team


class LinesField(forms.CharField):
    """It cleans to the lines that are not empty."""

    widget = text_area(2, spellcheck="false")

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, super().clean(value).splitlines()))))


def _token_field(label: str, help_text: str) -> forms.CharField:
    widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=2_000, widget=widget)


class SourceForm(Form):
    name = forms.SlugField(max_length=80, help_text="A short name without spaces, such as acme.")
    kind = forms.ChoiceField(choices=Source.Kind.choices)
    urls = LinesField(
        label="Addresses",
        help_text="An organization or group, such as https://github.com/acme. For a list, each repository's https "
        "address. One on each line.",
    )
    token = _token_field(
        "Token",
        "It only needs to read. GitHub: Contents and Metadata. GitLab: read_api and read_repository. "
        "Gitea: read:organization and read:repository. It is stored encrypted, and never shown.",
    )
    remove_token = forms.BooleanField(label="Remove the saved token", required=False)
    default_team = forms.ModelChoiceField(
        Team.objects.all(),
        required=False,
        empty_label="A team named Unassigned",
        help_text="It holds an agent for which CODEOWNERS, the forge's teams and topics name no team.",
    )
    adds_teams = forms.BooleanField(label="Add the forge's teams that execmap lacks", required=False, initial=True)
    include = LinesField(required=False, help_text="Patterns such as acme/shop-*, one on each line. Empty reads all.")
    exclude = LinesField(required=False, help_text="Patterns such as *-archive. These win over the others.")
    interval_minutes = forms.IntegerField(
        label="Minutes between syncs", initial=60, min_value=SHORTEST_INTERVAL, max_value=LONGEST_INTERVAL
    )
    write_token = _token_field("Write token", "Only for opening pull requests. A sync never uses it.")
    remove_write_token = forms.BooleanField(label="Remove the saved write token", required=False)

    def __init__(self, data: Any, source: Source | None = None) -> None:
        shown = ("urls", "default_team", "adds_teams", "include", "exclude", "interval_minutes")
        super().__init__(data, initial={name: getattr(source, name) for name in shown} if source else None)
        if source:
            del self.fields["name"], self.fields["kind"]
        for name in ("token", "write_token"):
            if not getattr(source, f"has_{name}", False):
                del self.fields[f"remove_{name}"]
                continue
            variable = getattr(source, f"{name}_variable")
            saved = f"It is read from the variable {variable}." if variable else "One is saved."
            self.fields[name].help_text = f"{saved} Leave this empty to keep it."

    def settings(self) -> dict[str, Any]:
        """An empty token is left out, and so kept, unless its removal is ticked."""
        given = dict(self.cleaned_data)
        for name in ("token", "write_token"):
            if not given.pop(f"remove_{name}", False) and not given[name]:
                del given[name]
        return given


class RepositoryFilterForm(Form):
    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput(attrs={"placeholder": "Name"}))
    status = forms.ChoiceField(required=False, choices=[("", "All in scope"), *Repository.Status.choices])
    source = forms.ChoiceField(required=False)
    team = forms.ModelChoiceField(Team.objects.none(), required=False, to_field_name="slug", empty_label="All teams")


class AssignForm(Form):
    team = forms.ModelChoiceField(Team.objects.all(), label="Give the ticked ones to", empty_label="Choose a team…")
