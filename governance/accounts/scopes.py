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


def allows(scopes: Collection[str], resource: str, *, writing: bool) -> bool:
    """Whether the scopes allow this access. No scopes allow everything, and a write scope also allows reading."""
    enough = {f"{resource}:write"} | (set() if writing else {READ_ONLY, f"{resource}:read"})
    return not scopes or not enough.isdisjoint(scopes)
