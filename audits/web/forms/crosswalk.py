"""Overriding a cell of the crosswalk, and adding or renaming a control kind."""

from typing import Any

from django import forms

from audits.core.boundary import FACETS
from audits.core.boundary.facts import section_title
from audits.core.catalog import Catalog
from audits.models import CrosswalkOverride
from audits.web.forms.base import Form, category_choices, text_area


class CellForm(Form):
    category = forms.ChoiceField()
    strength = forms.ChoiceField(choices=CrosswalkOverride.Strength.choices)
    reason = forms.CharField(
        max_length=2_000, widget=text_area(), help_text="Everyone sees it, wherever the cell counts."
    )

    def __init__(self, *args: Any, catalog: Catalog, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.set_choices("category", category_choices(catalog))


class KindNameForm(Form):
    name = forms.CharField(max_length=100)
    summary = forms.CharField(label="What it is", max_length=2_000, widget=text_area())


class KindForm(KindNameForm, CellForm):
    slug = forms.SlugField(label="Short id", max_length=60, help_text="For the API, such as session-recording.")
    facet = forms.ChoiceField(
        label="Part of the boundary",
        choices=[(facet, section_title(facet)) for facet in FACETS],
        help_text="Its evidence goes stale when this part of a deployment changes.",
    )
    neighbours = forms.MultipleChoiceField(
        label="Categories that can bypass it",
        required=False,
        widget=forms.CheckboxSelectMultiple(attrs={"class": "checks"}),
    )
    bypass = forms.CharField(label="How they bypass it", max_length=2_000, required=False, widget=text_area(2))

    field_order = ["name", "slug", "summary", "facet"]

    def __init__(self, *args: Any, catalog: Catalog, **kwargs: Any) -> None:
        super().__init__(*args, catalog=catalog, **kwargs)
        self.set_choices("strength", CrosswalkOverride.Strength.choices[:2])
        self.set_choices("neighbours", category_choices(catalog)[1:])

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("neighbours") and not given.get("bypass"):
            self.add_error("bypass", "Say how they bypass it.")
        given["bypassed_by"] = dict.fromkeys(given.pop("neighbours", []), given.pop("bypass", ""))
        return given
