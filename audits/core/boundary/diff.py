"""What changed between two boundaries, fact by fact."""

from collections.abc import Iterator
from typing import NamedTuple

from audits.core.boundary.digests import digests
from audits.core.boundary.facts import FactSpec, describe, fact_specs, job_specs, section_title
from audits.core.boundary.model import Boundary, Origin, entry_key


class FactChange(NamedTuple):
    fact: str
    section: str
    title: str
    # In words; None where an entry is absent on that side.
    before: str | None
    after: str | None
    origin: Origin | None


def diff(old: Boundary, new: Boundary) -> list[FactChange]:
    changes = []
    if old.agent.name != new.agent.name:
        changes.append(FactChange("agent.name", "Agent", "Agent", old.agent.name, new.agent.name, None))
    for spec in (*job_specs(), *fact_specs().values()):
        changes += [
            FactChange(spec.path, section_title(spec.section), spec.title, *difference)
            for difference in _differences(spec, old, new)
        ]
    return changes


def _differences(
    spec: FactSpec, old: Boundary, new: Boundary
) -> Iterator[tuple[str | None, str | None, Origin | None]]:
    before, after = old.value(spec.path), new.value(spec.path)
    if before == after:
        return
    if not spec.is_list or not (before or after):
        yield describe(spec, before), describe(spec, after), new.origin(spec.path)
        return
    was = {entry_key(item): describe(spec, item) for item in before or []}
    now = {entry_key(item): describe(spec, item) for item in after or []}
    for key in was | now:
        if was.get(key) != now.get(key):
            yield was.get(key), now.get(key), new.origin(spec.path, key) if key in now else None
    if was == now and spec.path == "policy.rules" and digests(old)["policy"] != digests(new)["policy"]:
        yield describe(spec, before), describe(spec, after), new.origin(spec.path)
