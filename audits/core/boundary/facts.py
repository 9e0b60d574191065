"""A boundary seen as a flat list of facts, which is how it is merged, compared, asked for and shown."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Literal, NamedTuple, cast, get_args, get_origin

from pydantic.fields import FieldInfo

from audits.core.boundary.base import Frozen, Item
from audits.core.boundary.job import Job
from audits.core.boundary.model import FACETS, Boundary, Conflict

SECTIONS = ("agent", *FACETS, "declared_controls")
Shape = Literal["bool", "choice", "text", "number", "lines", "items"]


class FactSpec(NamedTuple):
    path: str
    title: str
    question: str
    shape: Shape
    required: bool
    choices: dict[str, str]
    # Values from the least protective to the most; empty where the values have no such order.
    weakest_first: tuple[Any, ...]
    none_label: str | None
    item_type: type[Item] | None
    # The path of the closed question, on a fact that describes a control.
    confirmed_by: str | None = None

    @property
    def section(self) -> str:
        return self.path.partition(".")[0]

    @property
    def is_list(self) -> bool:
        return self.shape in ("lines", "items")


def _types_within(annotation: Any) -> Iterator[Any]:
    yield annotation
    if get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from _types_within(argument)


def _subclass_among(types: Iterable[Any], base: type) -> Any:
    classes = (found for found in types if isinstance(found, type) and get_origin(found) is None)
    return next((found for found in classes if issubclass(found, base)), None)


def _shape(types: list[Any], item_type: type[Item] | None) -> Shape:
    origins = {get_origin(found) for found in types}
    if list in origins:
        return "items" if item_type else "lines"
    if Literal in origins:
        return "choice"
    if bool in types:
        return "bool"
    return "number" if int in types or float in types else "text"


def _spec(path: str, field: FieldInfo) -> FactSpec:
    extra = cast(dict[str, Any], field.json_schema_extra or {})
    types = list(_types_within(field.annotation))
    item_type = _subclass_among(types, Item)
    literals = [value for found in types if get_origin(found) is Literal for value in get_args(found)]
    weaker = extra.get("x-weaker")
    return FactSpec(
        path=path,
        title=field.title or path,
        question=field.description or "",
        shape=_shape(types, item_type),
        required=type(None) not in types,
        choices=extra.get("x-choices") or {value: value.replace("-", " ").capitalize() for value in literals},
        weakest_first=tuple(extra.get("x-choices", ())) if weaker is None else (weaker, not weaker),
        none_label=extra.get("x-none"),
        item_type=item_type,
        confirmed_by=(closed := extra.get("x-confirmed-by")) and f"{path.partition('.')[0]}.{closed}",
    )


@cache
def fact_specs() -> dict[str, FactSpec]:
    """Every fact of a boundary by path, in the order in which pages show them."""
    specs = {}
    for section in SECTIONS:
        field = Boundary.model_fields[section]
        facet = _subclass_among(_types_within(field.annotation), Frozen)
        if issubclass(facet, Item):
            specs[section] = _spec(section, field)
        else:
            specs |= {f"{section}.{name}": _spec(f"{section}.{name}", f) for name, f in facet.model_fields.items()}
    del specs["agent.name"]
    return specs


@cache
def job_specs() -> list[FactSpec]:
    """A CI job's own facts, which are shown and compared, but not asked for."""
    return [_spec(f"job.{name}", field) for name, field in Job.model_fields.items()]


@cache
def closed_questions() -> dict[str, FactSpec]:
    """Maps the path of each yes-or-no question about a control to the fact that describes the control."""
    return {spec.confirmed_by: spec for spec in fact_specs().values() if spec.confirmed_by}


@cache
def item_specs(item_type: type[Item]) -> dict[str, FactSpec]:
    """The fields of a list's entries that a person can fill in."""
    return {name: _spec(name, field) for name, field in item_type.model_fields.items() if field.title}


def section_title(section: str) -> str:
    """Also for the name of a digest, of which `model` is no section."""
    field = Boundary.model_fields.get(section)
    return (field and field.title) or section.capitalize()


def known_facts(boundary: Boundary) -> dict[str, Any]:
    return {path: value for path in fact_specs() if (value := boundary.value(path)) is not None}


def describe(spec: FactSpec, value: Any) -> str:
    """A fact's value, or one entry of it, in words."""
    if value is None:
        return "Unknown"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return ", ".join(describe(spec, item) for item in value) or "None"
    if isinstance(value, dict) and spec.item_type:
        value = spec.item_type.model_validate(value)
    if isinstance(value, Item):
        details = describe_details(value)
        return f"{value.key} ({details})" if details else value.key
    return spec.choices.get(value) or str(value) or spec.none_label or "None"


def describe_details(item: Item) -> str:
    """What is known of an entry besides its key."""
    return "; ".join(
        f"{spec.title.lower()}: {describe(spec, value) if spec.shape == 'text' else describe(spec, value).lower()}"
        for name, spec in item_specs(type(item)).items()
        if not spec.required and (value := getattr(item, name)) is not None and name not in item.key_fields
    )


def conflict_place(conflict: Conflict) -> tuple[str, str, str]:
    """The fact's path; and where the conflict is within a list, the entry's key and the name of its field."""
    path, _, entry = conflict.fact.partition("[")
    key, _, name = entry.rpartition("].")
    return path, key, name


def conflict_in_words(conflict: Conflict) -> str:
    path, key, name = conflict_place(conflict)
    spec = fact_specs()[path]
    title = spec.title
    if name and spec.item_type:
        spec = item_specs(spec.item_type)[name]
        title = f"{title}, {key}, {spec.title.lower()}"
    return (
        f"{title}: the files give “{describe(spec, conflict.files_say)}” ({conflict.files_origin}), but the answer is "
        f"“{describe(spec, conflict.person_says)}” ({conflict.person_origin}). "
        + ("The answer counts." if conflict.counted == "person" else "The files count.")
    )
