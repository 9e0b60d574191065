"""What all forms share."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest

from audits.core.catalog import Catalog
from audits.pipeline.versions import ChangedError
from audits.reading import InputError
from audits.web.form_fields import KeptData
from audits.web.versions import take_in_changes
from governance.accounts.models import User

Choices = list[tuple[str, str]]


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class UserField(forms.ChoiceField):
    """Its choices are users' values of one column. It cleans to the user."""

    def __init__(self, column: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._column = column

    def clean(self, value: Any) -> User | None:
        chosen = super().clean(value)
        return User.objects.get(**{self._column: chosen}) if chosen else None


class Form(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""

    def is_valid(self) -> bool:
        """A kept form is only shown, so that nothing is saved until its user sends it again."""
        return super().is_valid() and not isinstance(self.data, KeptData)

    def set_choices(self, name: str, choices: Any) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def set_rows(self, name: str, rows: Any) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = rows


@contextmanager
def refusals_into(form: forms.BaseForm) -> Iterator[None]:
    """Puts an action's refusal on the form, so that the page comes back with the input and the cause."""
    try:
        yield
    except ChangedError as error:
        form.add_error(None, ValidationError("\n".join([*error.messages, *take_in_changes(form)]), code=error.code))
    except (InputError, PermissionDenied) as error:
        form.add_error(None, str(error))
    except ValidationError as error:
        by_field = error.message_dict if hasattr(error, "error_dict") else {"": error.messages}
        for name, texts in by_field.items():
            form.add_error(name if name in form.fields else None, ValidationError(texts))


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    """For a button with nothing to fill in. The next page shows the refusal."""
    try:
        yield
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class UploadField(forms.FileField):
    widget = _FilesInput

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_empty_file=True, **kwargs)

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        return [upload for one in data or [None] if (upload := clean_one(one, initial))]


class DayField(forms.DateField):
    """A day, cleaned to the moment at which it ends in UTC."""

    widget = forms.DateInput(format="%Y-%m-%d", attrs={"type": "date"})
    input_formats = ["%Y-%m-%d"]

    def clean(self, value: Any) -> datetime | None:
        day: date | None = super().clean(value)
        return datetime.combine(day, time(23, 59, 59), UTC) if day else None


def text_area(rows: int = 3, **attrs: str) -> forms.Textarea:
    return forms.Textarea(attrs={"rows": rows, **attrs})


def kind_choices(catalog: Catalog) -> Choices:
    return [
        ("", "Choose…"),
        *sorted(((kind.id, kind.name) for kind in catalog.kinds.values()), key=lambda pair: pair[1]),
    ]


def category_choices(catalog: Catalog) -> Choices:
    return [("", "Choose…"), *((category.id, category.short_name) for category in catalog.categories.values())]
