"""The columns of a sheet of deployments."""

from audits.agents.registry import AGENT_LABELS
from audits.core.boundary.facts import fact_specs
from audits.spreadsheets.cells import accepted
from audits.spreadsheets.reading import Table, read_table

# What each means, and what it may hold.
DETAILS = {
    "team": ("The team that owns it. Needed.", "its name or short id"),
    "slug": ("A short id, unique in the team. Made from the name if empty.", "letters, digits, - and _"),
    "name": ("What people call it. Needed.", "text"),
    "agent": ("Which agent it runs.", "; ".join(AGENT_LABELS)),
    "tier": ("Its risk tier.", "low; medium; high; critical"),
    "environment": ("Where it runs.", "text"),
    "lifecycle": ("Whether it is in service.", "proposed; active; retired"),
    "owner": ("Somebody in the team, or a reviewer.", "a user name or email address"),
    "product": ("Follows the agent if empty.", "text"),
    "external id": ("Its id in another system.", "text"),
    "last reviewed": ("Starts its audit period. Only a reviewer can set it.", "a date that is not in the future"),
}
COLUMNS = [*DETAILS, *fact_specs()]
# The export adds these. They follow from a deployment's files, so the import passes over them.
PLACE_COLUMNS = ("place", "job")
_ALIASES = {spec.title: path for path, spec in fact_specs().items()} | {
    "team name": "team",
    "deployment": "name",
    "deployment name": "name",
    "risk tier": "tier",
    "last review": "last reviewed",
    "last review date": "last reviewed",
    # The titles that release 0.1.0 gave these facts.
    "fails open": "sandbox.fails_open",
    "pinned digests": "state_validation.pinned_digests",
    "version hold": "state_validation.agent_version_range",
    "harness evaluation": "assurances.harness_tests",
}


def read_deployments(name: str, data: bytes) -> Table:
    table = read_table(name, data, columns=COLUMNS, needs=("team", "name"), aliases=_ALIASES)
    table.unknown = [title for title in table.unknown if title not in PLACE_COLUMNS]
    return table


def guide() -> list[tuple[str, str, str]]:
    """Each column, what it means, and what it may hold."""
    facts = [(path, f"{spec.title}. {spec.question}", accepted(spec)) for path, spec in fact_specs().items()]
    return [*((column, *words) for column, words in DETAILS.items()), *facts]
