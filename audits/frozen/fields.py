"""What a model can say about a field besides its type."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Annotated, Any, NamedTuple

from pydantic_core import core_schema

REQUIRED: Any = object()


class Refinement(NamedTuple):
    """Put in `Annotated`, it makes the type's schema stricter, in pydantic's own models too."""

    refine: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, schema_of: Callable[[Any], Any]) -> Any:
        return self.refine(schema_of(source))


class FieldSpec(NamedTuple):
    annotation: Any = None
    # A list or dict is copied for each instance.
    default: Any = REQUIRED
    title: str | None = None
    description: str | None = None
    limits: Mapping[str, int] = {}
    # More keywords for its JSON Schema.
    extra: Mapping[str, Any] = {}


def Field(
    *,
    default: Any = REQUIRED,
    title: str | None = None,
    description: str | None = None,
    extra: Mapping[str, Any] | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
) -> Any:
    lengths = {"min_length": min_length, "max_length": max_length}
    limits = {name: length for name, length in lengths.items() if length is not None}
    return FieldSpec(None, default, title, description, limits, extra or {})


def before(clean: Callable[[Any], Any]) -> Refinement:
    return Refinement(lambda schema: core_schema.no_info_before_validator_function(clean, schema))


def after(clean: Callable[[Any], Any]) -> Refinement:
    return Refinement(lambda schema: core_schema.no_info_after_validator_function(clean, schema))


def constrained(**limits: object) -> Refinement:
    """Takes the keywords of the type's core schema, such as `pattern` for text."""

    def refine(schema: Any) -> Any:
        return schema | ({"schema": refine(schema["schema"])} if "schema" in schema else limits)

    return Refinement(refine)


AwareDatetime = Annotated[datetime, constrained(tz_constraint="aware")]
