"""The `Boundary` model: what one deployment's agent can reach, and the origin of each fact."""

from typing import Any, Literal, get_args

from pydantic import Field

from audits.core.boundary import facets
from audits.core.boundary.base import Frozen, Item, Text, fact
from audits.core.boundary.items import Mount, StaticCheck, ToolServer
from audits.core.boundary.job import Job

# "job" is a CI job's inputs and flags.
Layer = Literal["managed", "user", "project", "local", "job"]
# Whose file it is, as pages and the command say it.
LAYER_WORDS: dict[str, str] = {
    "managed": "managed by the organization",
    "user": "the user's own",
    "project": "the repository's",
    "local": "local to one checkout",
    "job": "set by the CI job",
}
Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
FacetName = Literal[
    "sandbox",
    "mounts",
    "egress",
    "tool_servers",
    "credentials",
    "approval_gates",
    "policy",
    "static_checks",
    "provenance",
    "runtime_logs",
    "state_validation",
    "extensions",
    "assurances",
]
FACETS: tuple[FacetName, ...] = get_args(FacetName)


class Origin(Frozen):
    """Where a fact comes from. A manifest's facts are a person's, and have a file and line as well."""

    kind: Literal["file", "default", "assumption", "person", "shared"]
    file: Text | None = None
    line: int | None = None
    layer: Layer | None = None
    # The agent version of a default, the ground of an assumption, the person, or whoever attached the file.
    detail: Text = ""

    def __str__(self) -> str:
        if self.file:
            place = f"{self.file}:{self.line}" if self.line else self.file
            return f"{place} ({self.detail})" if not place.startswith(self.detail) else place
        prefix = {"default": "default of ", "assumption": "assumed: ", "person": "said by ", "shared": "shared by "}
        return prefix.get(self.kind, "") + self.detail


class Fault(Frozen):
    """Something wrong with a configuration. The assessment turns it into a finding."""

    rule: str
    # Names the cause within the rule. It holds no line number, so that the finding outlives an edit nearby.
    cause: Text = ""
    severity: Severity
    message: Text
    fix: Text
    file: Text | None = None
    line: int | None = None
    # A fault of a deny rule can hole the denylist and nothing else.
    in_denylist: bool = False
    # False for a fault that bites only in another mode than the one in force, and so holes nothing here.
    in_force: bool = True
    # Every command, rule, server or version that it concerns, where one cause can have several. A message may name
    # only the first few. An acceptance covers these and no others.
    about: tuple[Text, ...] = ()
    # Names the edit that mends it, where other faults can share that edit. An agent's `fixes` may have its wording.
    edit: Text = ""


class Conflict(Frozen):
    """A fact on which the files and a person disagree."""

    fact: Text
    files_say: Any
    files_origin: Origin
    person_says: Any
    person_origin: Origin
    counted: Literal["files", "person"]


class Unconfirmed(Frozen):
    """Words about a control, given without a yes or no. They count for nothing."""

    fact: Text
    # The key of the entry, where the closed question is asked of one entry of a list.
    entry: Text | None = None
    words: Text
    # What to add so that they count.
    fix: Text
    origin: Origin


class DeclaredControl(Item):
    """A control that no fact implies: declared by a person, or inherited from a shared control."""

    key_fields = ("kind", "name")

    kind: Text = Field(min_length=1, title="Kind")
    name: Text = Field(min_length=1, title="Name")
    detail: Text | None = fact("Detail")
    in_place: bool | None = fact("In place", "A person's entry counts only when this is true", weaker=False)
    # The facet whose digest covers this control. It is filled in from the catalog.
    facet: FacetName | None = None

    @property
    def is_protection(self) -> bool:
        return True


class Boundary(Frozen):
    agent: facets.Agent = Field(default=facets.Agent(), title="Agent")
    sandbox: facets.Sandbox | None = fact("Sandbox")
    mounts: list[Mount] | None = fact("Mounts", "Which paths can it read or write, and which are hidden?")
    egress: facets.Egress | None = fact("Egress")
    tool_servers: list[ToolServer] | None = fact("Tool servers", "Which MCP servers does it use?")
    credentials: facets.Credentials | None = fact("Credentials")
    approval_gates: facets.ApprovalGates | None = fact("Approval gates")
    policy: facets.Policy | None = fact("Policy")
    static_checks: list[StaticCheck] | None = fact("Code scanners", "Which scanners check the code that it writes?")
    provenance: facets.Provenance | None = fact("Traceability")
    runtime_logs: facets.RuntimeLogs | None = fact("Activity logs")
    state_validation: facets.StateValidation | None = fact("Pins and re-checks")
    extensions: facets.Extensions | None = fact("Extensions")
    assurances: facets.Assurances | None = fact("Tests and reviews")
    declared_controls: list[DeclaredControl] | None = fact("Other controls", "Which other controls does it have?")

    # The rest describes the facts, and no digest covers it.
    job: Job | None = Field(default=None, title="CI job")
    origins: dict[Text, Origin] = {}
    assumptions: list[Text] = []
    conflicts: list[Conflict] = []
    faults: list[Fault] = []
    unconfirmed: list[Unconfirmed] = []
    # Configured, but a setting stops them from starting. They count for nothing, and stay in the inventory.
    blocked_tool_servers: list[ToolServer] = []
    # For a file that came under another name, the path by which its findings are keyed.
    usual_paths: dict[Text, Text] = {}

    def value(self, path: str) -> Any:
        """The fact at a path such as `sandbox.enabled` or `tool_servers`; None when unknown."""
        facet, _, name = path.partition(".")
        found = getattr(self, facet)
        return getattr(found, name) if name and found is not None else found

    def origin(self, path: str, item: Item | str | None = None) -> Origin | None:
        """The origin of a fact, or of one entry of a list fact."""
        return (self.origins.get(entry_path(path, item)) if item is not None else None) or self.origins.get(path)


def entry_key(item: Item | str) -> str:
    return item if isinstance(item, str) else item.key


def entry_path(path: str, item: Item | str) -> str:
    return f"{path}[{entry_key(item)}]"
