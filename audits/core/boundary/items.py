"""The entries of a boundary's lists."""

from typing import Literal

from pydantic import Field

from audits.core.boundary.base import Item, Text, fact

Decision = Literal["allow", "ask", "deny"]


class Mount(Item):
    key_fields = ("granted_by", "access", "path")
    name_field = "path"

    path: Text = Field(min_length=1, title="Path")
    access: Literal["write", "read", "hidden"] = Field(title="Access")
    granted_by: Literal["agent", "sandbox", "container"] = Field(default="agent", title="Set by")
    target: Text | None = fact("Seen inside as")

    @property
    def is_protection(self) -> bool:
        return self.access == "hidden"


class ToolServer(Item):
    name: Text = Field(min_length=1, title="Name")
    transport: Literal["local", "remote"] | None = fact("Runs")
    address: Text | None = fact("Command or URL")
    package: Text | None = fact("Package", "As ecosystem:name, such as npm:example-mcp")
    version: Text | None = fact("Version")
    pinned: bool | None = fact("Pinned", "False when each start may fetch other code", weaker=False)
    confined: bool | None = fact("Own sandbox", "True when it is started in a sandbox or container", weaker=False)
    auto_approved: bool | None = fact("Tools pre-approved", weaker=True)


class Credential(Item):
    """A credential's name and properties, never its value."""

    name: Text = Field(min_length=1, title="Name")
    delivery: Literal["literal", "environment", "file", "brokered"] | None = fact(
        "Delivered as",
        choices={
            "literal": "Literal",
            "environment": "Environment",
            "file": "File",
            "brokered": "Added by a proxy, unseen by the agent",
        },
    )
    scoped: bool | None = fact("Scoped to the task", weaker=False)
    short_lived: bool | None = fact("Short-lived", weaker=False)


class Rule(Item):
    key_fields = ("decision", "pattern", "rank")
    name_field = "pattern"

    decision: Decision = Field(title="Decision")
    pattern: Text = Field(min_length=1, title="Rule", description="In the agent's own spelling")
    rank: float | None = fact("Rank", "For agents whose highest-ranking rule decides")

    @property
    def is_protection(self) -> bool:
        return self.decision != "allow"


class StaticCheck(Item):
    name: Text = Field(min_length=1, title="Scanner")
    stage: Literal["before-run", "before-merge", "after-merge"] | None = fact("Runs")
    blocking: bool | None = fact("Blocks on a finding", weaker=False)
    in_place: bool | None = fact("In place", "Needed only where nothing says when it runs", weaker=False)

    @property
    def is_protection(self) -> bool:
        return True


class Extension(Item):
    key_fields = ("kind", "name")

    kind: Literal["skill", "plugin", "hook", "helper"] = Field(title="Kind")
    name: Text = Field(min_length=1, title="Name")
    source: Text | None = fact("Source or command")
    pinned: bool | None = fact("Pinned or signed", weaker=False)
    can_block: bool | None = fact("Can block a tool call", weaker=False)
