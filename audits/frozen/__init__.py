"""Immutable, validated models on pydantic's core. Loading pydantic itself would add half to a scan's time."""

from pydantic_core import ValidationError

from audits.frozen.fields import AwareDatetime, Field, FieldSpec, after, before, constrained
from audits.frozen.model import Frozen

__all__ = ["AwareDatetime", "Field", "FieldSpec", "Frozen", "ValidationError", "after", "before", "constrained"]
