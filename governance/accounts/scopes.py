"""What a token can be narrowed to. A scope never grants what the token's user lacks."""

from collections.abc import Collection

READ_ONLY = "read"
# Lets a new machine in. It opens no route, so it is safe to hand to every laptop.
ENROL = "machines:enrol"
_WRITABLE = (
    "deployments",
    "evidence",
    "findings",
    "audits",
    "evaluations",
    "baselines",
    "teams",
    "sources",
    "campaigns",
)
_READABLE = (*_WRITABLE, "products", "events", "catalog", "heatmaps", "exports")
SCOPES = (
    READ_ONLY,
    *sorted([ENROL, *(f"{name}:read" for name in _READABLE), *(f"{name}:write" for name in _WRITABLE)]),
)


def scope_words(scope: str) -> str:
    """What it lets a token do."""
    resource, _, access = scope.partition(":")
    verb = {"read": "Read", "write": "Read and change", "enrol": "Enrol"}[access or READ_ONLY]
    what = {READ_ONLY: "anything", "events": "the log", "catalog": "the catalog"}.get(resource, resource)
    return f"{verb} {what}"


def allows(scopes: Collection[str], resource: str, *, writing: bool) -> bool:
    """Whether the scopes allow this access. No scopes allow everything, and a write scope also allows reading."""
    enough = {f"{resource}:write"} | (set() if writing else {READ_ONLY, f"{resource}:read"})
    return not scopes or not enough.isdisjoint(scopes)
