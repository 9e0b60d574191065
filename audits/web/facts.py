"""A boundary laid out for a page: each fact in words, with its origin."""

from dataclasses import dataclass
from itertools import groupby

from audits.core.boundary import Boundary, Origin
from audits.core.boundary.answers import is_own_answer
from audits.core.boundary.base import Item
from audits.core.boundary.facts import (
    FactSpec,
    closed_questions,
    describe,
    describe_details,
    fact_specs,
    item_specs,
    job_specs,
    section_title,
)
from audits.core.boundary.model import Unconfirmed, entry_key, entry_path


@dataclass(frozen=True)
class FactEntry:
    text: str
    details: str
    origins: list[Origin]


@dataclass(frozen=True)
class ShownFact:
    spec: FactSpec
    known: bool
    text: str
    origin: Origin | None
    entries: list[FactEntry]


@dataclass(frozen=True)
class FactSection:
    id: str
    title: str
    facts: list[ShownFact]


def shown_fact(boundary: Boundary, spec: FactSpec) -> ShownFact:
    value = boundary.value(spec.path)
    entries = [_entry(boundary, spec.path, item) for item in value] if isinstance(value, list) else []
    return ShownFact(
        spec, value is not None, "" if entries else describe(spec, value), boundary.origin(spec.path), entries
    )


def _entry(boundary: Boundary, path: str, item: Item | str) -> FactEntry:
    origins, details = [boundary.origin(path, item)], ""
    if isinstance(item, Item):
        details = describe_details(item)
        origins += [boundary.origins.get(f"{entry_path(path, item)}.{name}") for name in item_specs(type(item))]
    return FactEntry(entry_key(item), details, list(dict.fromkeys(filter(None, origins))))


def sections(boundary: Boundary) -> list[FactSection]:
    """Without the closed questions, whose answers show in the facts that they confirm."""
    specs = (*(job_specs() if boundary.job else ()), *fact_specs().values())
    shown = (spec for spec in specs if spec.path not in closed_questions())
    return [
        FactSection(section, section_title(section), [shown_fact(boundary, spec) for spec in group])
        for section, group in groupby(shown, lambda spec: spec.section)
    ]


def unconfirmed_context(boundary: Boundary) -> dict[str, object]:
    """For `parts/unconfirmed.html`: each answer that needs a yes or no, and where that is given."""
    rows = [(fact_specs()[one.fact].title, one, _where(one)) for one in boundary.unconfirmed]
    return {"unconfirmed": rows, "confirms_here": any(where == "form" for *_, where in rows)}


def _where(words: Unconfirmed) -> str:
    return "manifest" if words.origin.file else "form" if is_own_answer(words.origin) else "organization"
