"""The requests that are timed, and their goals."""

import json
import uuid
from dataclasses import dataclass
from typing import Any

TEAMS = 200
SCAN_GOAL_MS, WORKER_GOAL_MEBIBYTES = 600, 200
# The engineer's team is the largest, with about one deployment in fifty.
USERS = {"security lead": "made-up-security", "engineer": "made-up-engineer-001"}
_SETTINGS = {
    "sandbox": {"enabled": True, "network": {"allowedDomains": ["packages.example.com"]}},
    "permissions": {
        "allow": ["Bash(git status)", "Bash(git diff *)", "Bash(npm run test *)"],
        "deny": ["Read(./.env)", "Bash(curl *)"],
    },
}
_SERVERS = {"mcpServers": {"docs": {"command": "npx", "args": ["-y", "@example/docs-mcp@1.2.0"]}}}


@dataclass(frozen=True)
class Case:
    name: str
    path: str
    goal_ms: int = 100
    # The largest fleet for which the goal holds.
    goal_size: int = 10_000
    method: str = "GET"

    def request(self) -> tuple[str, dict[str, Any] | None]:
        """Its address and body. Each PUT makes a new deployment."""
        if self.method == "GET":
            return self.path, None
        files = {".claude/settings.json": json.dumps(_SETTINGS, indent=2), ".mcp.json": json.dumps(_SERVERS, indent=2)}
        return self.path.format(slug=f"bench-{uuid.uuid4().hex[:8]}"), {"tier": "high", "files": files}


CASES = [
    Case("One team as JSON", "/api/v1/teams/made-up-001/"),
    Case("The password page", "/settings/password/"),
    Case("Overview page", "/", 300, 100_000),
    Case("Category heatmap", "/api/v1/heatmaps/categories/", 50, 100_000),
    Case("Category heatmap of one tier", "/api/v1/heatmaps/categories/?tier=medium", 50, 100_000),
    Case("Category heatmap of one place", "/api/v1/heatmaps/categories/?place=repository", 50, 100_000),
    Case("Composition heatmap", "/api/v1/heatmaps/compositions/", 50, 100_000),
    Case("Matrix of 1,000 × 17 as JSON", "/api/v1/heatmaps/categories/?by=deployment", 80, 100_000),
    Case("“Do next”", "/api/v1/next-steps/"),
    Case("50 deployments as JSON, filtered", "/api/v1/deployments/?tier=medium&verdict=falls_short"),
    Case("50 deployments as JSON, searched", "/api/v1/deployments/?q=ledger"),
    Case("50 findings as JSON, filtered", "/api/v1/findings/?severity=high&status=open"),
    Case("Deployments page, filtered", "/deployments/?tier=medium&verdict=falls_short"),
    Case("Deployments page, searched", "/deployments/?q=ledger"),
    Case("A category's page", "/categories/isolation/"),
    Case("Findings page", "/findings/"),
    Case("Audits page", "/audits/"),
    Case("Procurement page", "/procurement/"),
    Case("The board's page", "/exports/board/", 300),
    Case("Exposure to a package", "/api/v1/exposure/?q=tickets-mcp", 200, 100_000),
    Case("Exposure to an agent's version", "/api/v1/exposure/?q=claude+code+%3C+2.1", 200, 100_000),
    Case("Exposure to a domain", "/api/v1/exposure/?q=example.com", 200, 100_000),
    Case("Exposure page for an advisory", "/exposure/?q=CVE-2025-59536", 200, 100_000),
    Case("Exposure page for a common word", "/exposure/?q=mcp", 200, 100_000),
    Case("Register one", "/api/v1/teams/made-up-001/deployments/{slug}/", 60, 100_000, method="PUT"),
]
