"""An organization's own kinds and cells, laid over the shipped catalog.

They may have been written for an earlier release, so a name that the catalog lacks is skipped and never an error.
"""

from collections.abc import Iterable
from typing import NamedTuple

from audits.core.boundary.digests import DIGEST_NAMES, digest_of
from audits.core.boundary.model import FACETS
from audits.core.catalog.schema import Catalog, Cell, ControlKind, Strength


class Override(NamedTuple):
    kind: str
    category: str
    # None removes the cell.
    strength: Strength | None
    reason: str


def customise(catalog: Catalog, *, kinds: Iterable[ControlKind] = (), overrides: Iterable[Override] = ()) -> Catalog:
    """The catalog with these changes, and a version that names them. The order of the input does not matter."""
    own = sorted((_fitted(catalog, kind) for kind in kinds), key=lambda kind: (kind.id, digest_of(kind.model_dump())))
    merged = catalog.kinds | {kind.id: kind for kind in own}
    for override in sorted(overrides, key=_weakest_last):
        if override.kind in merged and override.category in catalog.categories:
            merged[override.kind] = _overridden(merged[override.kind], override)
    changed = {name: kind.model_dump() for name, kind in merged.items() if kind != catalog.kinds.get(name)}
    if not changed:
        return catalog
    return catalog.model_copy(update={"kinds": merged, "version": f"{catalog.version}+{digest_of(changed)[:8]}"})


def _weakest_last(override: Override) -> tuple[str, int, str]:
    # Of two overrides of one cell, the one that claims less counts.
    return override.category, ("primary", "supporting", None).index(override.strength), override.reason


def _overridden(kind: ControlKind, override: Override) -> ControlKind:
    covers, removed = dict(kind.covers), dict(kind.no_longer_covers)
    if override.strength is None:
        if covers.pop(override.category, None):
            removed[override.category] = override.reason
    else:
        covers[override.category] = Cell(strength=override.strength, reason=override.reason, overridden=True)
    return kind.model_copy(update={"covers": covers, "no_longer_covers": removed})


def _fitted(catalog: Catalog, kind: ControlKind) -> ControlKind:
    facets = [name for name in kind.facets if name in DIGEST_NAMES]
    if not facets or facets[0] not in FACETS:
        # A declared control needs a facet to belong to, and digests put one that has none under assurances.
        facets = list(dict.fromkeys(["assurances", *facets]))
    return kind.model_copy(
        update={
            "custom": True,
            "facets": facets,
            "covers": {name: cell for name, cell in kind.covers.items() if name in catalog.categories},
            "bypassed_by": {name: how for name, how in kind.bypassed_by.items() if name in catalog.categories},
            "holed_by": [rule for rule in kind.holed_by if rule in catalog.rules],
            "frameworks": {
                name: [entry for entry in entries if entry in catalog.frameworks[name].entries]
                for name, entries in kind.frameworks.items()
                if name in catalog.frameworks
            },
        }
    )
