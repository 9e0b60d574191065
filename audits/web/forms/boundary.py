"""A form for any facts of a boundary, drawn from the model, so that a new fact needs no new field here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django import forms
from django.forms.formsets import BaseFormSet
from django.http import QueryDict

from audits.boundary import Boundary, BoundaryBuilder, Credential, Origin
from audits.boundary.base import Item
from audits.boundary.facts import FactSpec, fact_specs, item_specs
from audits.boundary.meaning import NOT_A_NAME
from audits.boundary.words import is_remark
from audits.catalog import Catalog
from audits.web.forms.base import Form, kind_choices, text_area

_DONT_KNOW = ("", "Don't know")
_YES_OR_NO = [_DONT_KNOW, ("yes", "Yes"), ("no", "No")]
_MOST_ROWS = 2000
# Files show which credentials there are, and only a person can say how narrow each is.
_TO_DESCRIBE = "credentials.available"


def _field(spec: FactSpec, *, in_row: bool = False) -> forms.Field:
    common: dict[str, Any] = {"label": spec.title, "required": spec.required}
    if spec.shape == "bool":
        widget = forms.Select if in_row else forms.RadioSelect(attrs={"class": "segments"})
        return forms.TypedChoiceField(choices=_YES_OR_NO, coerce=lambda word: word == "yes", widget=widget, **common)
    if spec.shape == "choice":
        return forms.ChoiceField(
            choices=[("", "Choose…") if spec.required else _DONT_KNOW, *spec.choices.items()], **common
        )
    if spec.shape == "number":
        number = forms.FloatField if in_row else forms.IntegerField
        return number(min_value=0, max_value=1_000_000, **common)
    if spec.shape == "lines":
        return forms.CharField(widget=text_area(2, placeholder="One on each line"), **common)
    return forms.CharField(widget=forms.TextInput(attrs={} if in_row else {"placeholder": "Don't know"}), **common)


def _shown(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "\n".join(value)
    return "" if value is None else value


def _row_form(spec: FactSpec, catalog: Catalog) -> type[Form]:
    assert spec.item_type
    fields = {name: _field(column, in_row=True) for name, column in item_specs(spec.item_type).items()}
    if spec.path == "declared_controls":
        fields["kind"] = forms.ChoiceField(label="Kind", choices=kind_choices(catalog))
    for field in fields.values():
        field.widget.attrs["aria-label"] = f"{spec.title}: {field.label}"
    return type("RowForm", (Form,), fields)


def _refused(rows: BaseFormSet[Form] | None) -> bool:
    return rows is not None and rows.is_bound and not rows.is_valid()


@dataclass(frozen=True)
class Question:
    """One fact's inputs."""

    spec: FactSpec
    field: forms.BoundField | None
    # Ticked where the fact is known to be absent.
    none: forms.BoundField | None
    rows: BaseFormSet[Form] | None

    @property
    def has_errors(self) -> bool:
        return any(one is not None and one.errors for one in (self.field, self.none)) or _refused(self.rows)

    def first_error(self) -> tuple[str, str]:
        """The id to link to, and what to call it."""
        if self.rows is not None and _refused(self.rows):
            kept = (row for row in self.rows if not getattr(row, "cleaned_data", {}).get("DELETE"))
            for field in (field for row in kept for field in row if field.errors):
                return field.auto_id, f"{self.spec.title} ({field.label})"
        return f"ask-{self.spec.path}", self.spec.title


class BoundaryForm(Form):
    def __init__(
        self,
        data: QueryDict | None,
        *,
        answers: Boundary,
        catalog: Catalog,
        read: Boundary | None = None,
        paths: Iterable[str] | None = None,
    ) -> None:
        """`read` is what is known without these answers. `paths` limits the form to some facts."""
        super().__init__(data, use_required_attribute=False)
        self.specs = [fact_specs()[path] for path in paths or fact_specs()]
        self.formsets: dict[str, BaseFormSet[Form]] = {}
        self._undescribed = [Credential(name=found.name) for found in (read and read.value(_TO_DESCRIBE)) or []]
        for spec in self.specs:
            value = answers.value(spec.path)
            if spec.shape == "items":
                self.formsets[spec.path] = self._formset(spec, value or [], catalog)
            else:
                self.fields[spec.path] = _field(spec)
                self.initial[spec.path] = _shown(value)
            if spec.is_list or spec.none_label:
                self.fields[f"{spec.path}-none"] = forms.BooleanField(label=spec.none_label or "None", required=False)
                self.initial[f"{spec.path}-none"] = value in ([], "")

    def _formset(self, spec: FactSpec, items: list[Item], catalog: Catalog) -> BaseFormSet[Form]:
        if spec.path == _TO_DESCRIBE:
            items = [*items, *(one for one in self._undescribed if one.key not in {item.key for item in items})]
        factory = forms.formset_factory(
            _row_form(spec, catalog), extra=0 if items else 1, can_delete=True, max_num=_MOST_ROWS, validate_max=True
        )
        if self.is_bound and f"{spec.path}-TOTAL_FORMS" in self.data:
            return factory(self.data, prefix=spec.path)
        return factory(
            prefix=spec.path, initial=[{k: _shown(v) for k, v in item.model_dump().items()} for item in items]
        )

    def questions(self) -> Iterator[Question]:
        for spec in self.specs:
            field, none = (self[name] if name in self.fields else None for name in (spec.path, f"{spec.path}-none"))
            yield Question(spec, field, none, self.formsets.get(spec.path))

    def is_valid(self) -> bool:
        return super().is_valid() and not any(map(_refused, self.formsets.values()))

    def marked(self) -> list[tuple[str, str]]:
        return [question.first_error() for question in self.questions() if question.has_errors]

    def clean(self) -> dict[str, Any]:
        for spec in self.specs:
            if _refused(self.formsets.get(spec.path)):
                continue
            if self.cleaned_data.get(f"{spec.path}-none") and self._given(spec):
                self.add_error(f"{spec.path}-none", "Either tick this or give a value, not both.")
            elif spec.none_label and not spec.is_list and self._is_new_remark(spec):
                self.add_error(spec.path, f"This {NOT_A_NAME}.")
        return self.cleaned_data

    def _is_new_remark(self, spec: FactSpec) -> bool:
        text = self.cleaned_data.get(spec.path) or ""
        return text != self.initial[spec.path] and is_remark(text, spec.none_label)

    def answers(self) -> Boundary:
        builder = BoundaryBuilder("other")
        for spec in self.specs:
            absent = [] if spec.is_list else ""
            value = absent if self.cleaned_data.get(f"{spec.path}-none") else self._given(spec)
            builder.set(spec.path, value, Origin(kind="person", detail="you"))
        return builder.build()

    def _given(self, spec: FactSpec) -> Any:
        if spec.item_type:
            rows = self.formsets[spec.path]
            filled = [row.cleaned_data for row in rows if row.is_bound and row.cleaned_data.get("DELETE") is False]
            items = [
                spec.item_type(**{k: v for k, v in row.items() if v not in ("", None) and k != "DELETE"})
                for row in filled
            ]
            return [item for item in items if item not in self._undescribed] or None
        value = self.cleaned_data.get(spec.path)
        if spec.shape == "lines":
            return [line.strip() for line in (value or "").splitlines() if line.strip()] or None
        return None if value == "" else value
