from uuid import UUID

from tests.support.rights.roles import NOBODY

# They take only a token that is trusted for probes.
RIGHTS = dict.fromkeys(["api:probe_leases", "api:probe_lease"], (NOBODY, NOBODY))
API_WRITES = {
    "api:probe_leases": (
        "post",
        {"agent": "codex", "version": "1.0.0", "system": "linux", "execmap": "0", "equipment": "usual"},
    ),
    "api:probe_lease": ("put", {}),
}


def populate(org, rows, word):
    return {"api:probe_lease": {"lease": UUID(int=1)}}
