"""Reads one fact of a stored boundary without building the rest, for a question about a whole fleet."""

from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model

from audits.core.boundary.model import Boundary, Origin, Unconfirmed


def read_fact(path: str, boundary_json: str) -> tuple[Any, Origin | None]:
    """Its value, and its origin or else that of the words that wait for a yes or no."""
    stored: Any = _reader(path).model_validate_json(boundary_json)
    name = path.partition(".")[2]
    value = getattr(stored.facet, name) if name and stored.facet is not None else stored.facet
    waiting = (one.origin for one in stored.unconfirmed if one.fact == path and not one.entry)
    return value, stored.origins.of_fact or next(waiting, None)


@cache
def _reader(path: str) -> type[BaseModel]:
    facet = path.partition(".")[0]
    its_type: Any = Boundary.model_fields[facet].annotation
    return create_model(
        "OneFact",
        facet=(its_type, Field(None, alias=facet)),
        origins=(create_model("OneOrigin", of_fact=(Origin | None, Field(None, alias=path))), ...),
        unconfirmed=(list[Unconfirmed], Field(default_factory=list)),
    )
