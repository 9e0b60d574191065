"""The shape of the catalog."""

from typing import Literal, get_args

from pydantic import Field

from audits.core.boundary.base import Frozen

Role = Literal["mechanism", "measurement", "foundation", "perspective"]
ROLES: tuple[Role, ...] = get_args(Role)
Strength = Literal["primary", "supporting"]
Tier = Literal["low", "medium", "high", "critical"]
TIERS: tuple[Tier, ...] = get_args(Tier)

# Things a deployment can have that are not controls, yet make a composition apply.
FEATURES: dict[str, str] = {
    "tool-server": "a tool server",
    "extension": "a hook, skill or plugin",
    "credential": "a credential",
    "policy-rules": "permission rules",
    "commands-only-sandbox": "a sandbox that holds only commands",
}


class CatalogError(Exception):
    """The catalog cannot be used. Each line names a file, a place in it and a cause."""


class Paper(Frozen):
    arxiv: str
    title: str


class Category(Frozen):
    id: str
    number: int
    # The paper's term, which only the category's own page shows.
    name: str
    short_name: str = Field(max_length=18)
    role: Role
    summary: str
    root_causes: list[str]
    secondary_root_causes: list[str]
    papers: list[Paper] = Field(min_length=1)
    # With no control, the category is unknown while any of these facts is, and uncovered once all are known.
    facts: list[str] = Field(min_length=1)
    # What an engineer can do to cover it.
    advice: str
    # Framework id to the ids of its entries.
    frameworks: dict[str, list[str]]


class Cell(Frozen):
    strength: Strength
    reason: str = Field(min_length=1)
    overridden: bool = False


class ControlKind(Frozen):
    id: str
    name: str
    summary: str
    # The digests that its evidence depends on. The first is the facet to which a declared control belongs.
    facets: list[str] = Field(min_length=1)
    # How a person can test it alone.
    test: str = ""
    covers: dict[str, Cell]
    # Category to the reason of the override that took it out of `covers`.
    no_longer_covers: dict[str, str] = {}
    # Neighbouring category to how it gets round this kind.
    bypassed_by: dict[str, str]
    # The finding rules that hole it.
    holed_by: list[str] = []
    frameworks: dict[str, list[str]] = {}
    custom: bool = False


class Need(Frozen):
    """One thing that a composition needs, met by any of several control kinds or features."""

    label: str
    any_of: list[str] = Field(min_length=1)


class Recipe(Frozen):
    setup: list[str] = Field(min_length=1)
    steps: list[str] = Field(min_length=1)
    passes_if: str
    fails_if: str
    inconclusive_if: str


class Composition(Frozen):
    id: str
    name: str
    category: str
    neighbour: str
    question: str
    story: str
    needs: list[Need] = Field(min_length=1)
    facets: list[str] = Field(min_length=1)
    # The kinds in which a failed test of this composition is a hole.
    holes: list[str]
    recipe: Recipe
    # What usually mends a failure.
    remedy: str
    gap: int | None = None
    source: str = ""


class Baseline(Frozen):
    id: str
    name: str
    version: int
    tier: Tier
    summary: str
    categories: dict[str, Literal["partial", "declared", "verified"]]
    # "stale" asks for a pass at some time, "passed" for a current one. Each binds only where it applies.
    compositions: dict[str, Literal["stale", "passed"]]
    # Where a probe can show a required pass, a person's word for it is not enough.
    needs_observed: bool = False


class Framework(Frozen):
    name: str
    edition: str
    entries: dict[str, str]


class FindingRule(Frozen):
    title: str
    # An instruction for a list of things to do.
    action: str
    summary: str


class Catalog(Frozen):
    version: str
    root_causes: dict[str, str]
    gaps: dict[int, str]
    categories: dict[str, Category]
    kinds: dict[str, ControlKind]
    compositions: dict[str, Composition]
    baselines: dict[Tier, Baseline]
    frameworks: dict[str, Framework]
    rules: dict[str, FindingRule]
