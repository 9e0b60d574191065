"""A deployment's boundary laid out for a diagram. Every state in it is the assessment's, and nothing is judged here."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from audits.core.assessment import Assessment
from audits.core.assessment.findings import GAP_RULES
from audits.core.assessment.presence import presences
from audits.core.assessment.results import Control, Finding
from audits.core.assessment.states import COVERAGE
from audits.core.assessment.wording import listing
from audits.core.boundary import Boundary
from audits.core.boundary.facts import describe, fact_specs
from audits.core.catalog import Catalog

# A cell's state, as it is said of a way out.
_WAY_IS = {
    "failed": "A test got through",
    "uncovered": "Open",
    "unknown": "Nobody has said",
    "partial": "Partly open",
    "stale": "Limited, old test",
    "declared": "Limited, not tested",
    "verified": "Limited and tested",
    "not_applicable": "Does not apply",
}
_OPEN = ("failed", "uncovered", "partial")
# What it means that a category is uncovered.
_UNLIMITED = {
    "isolation": "Nothing keeps its commands from any other file.",
    "access-control": "Nothing checks what it runs.",
    "egress": "Nothing keeps it from any host.",
    "identity": "Nothing narrows what they allow.",
    "mcp": "Any can be added, and nothing contains them.",
}
# By control kind, from the outermost.
_WALLS = {
    "disposable-runner": "A machine that is destroyed after each task",
    "microvm": "A virtual machine",
    "container": "A container",
    "os-sandbox": "A sandbox",
}
_STANDINGS = {"failed": "failed", "stale": "stale", "passed": "verified", "never_tested": "declared"}
# The rules whose findings lie on a category's way, even where it has no control for them to be holes in.
_RULES = {
    "isolation": ("container-reaches-host",),
    "access-control": ("approvals-off", "allow-runs-anything"),
    "egress": ("egress-allows-any", "model-endpoint-redirected"),
    "identity": ("secret-literal",),
    "mcp": ("tool-server-unpinned", "tool-server-outside-sandbox", "advisory-possible"),
}
_JOB_RULES = ("agent-open-to-outsiders", "job-not-resolved")


class Part(NamedTuple):
    """A wall, or a way through the walls."""

    name: str
    state: str
    word: str
    about: str = ""
    # The category whose cell explains it.
    category: str = ""
    # By title.
    findings: Collection[tuple[str, list[Finding]]] = ()
    # Each is a label and its names, which are None while unknown.
    lists: Collection[tuple[str, list[str] | None]] = ()
    # A finding shown on a wall that opens this way too.
    through_wall: Finding | None = None
    # Its primary controls.
    limits: Collection[Control] = ()

    @property
    def glyph(self) -> str:
        return COVERAGE[self.state].glyph

    @property
    def line(self) -> str:
        """How it is drawn. It is closed only where a control is known and no finding lies on it."""
        if self.state in _OPEN or self.findings:
            return "open"
        return "closed" if self.state in ("stale", "declared", "verified") else "unknown"


class Diagram:
    def __init__(self, boundary: Boundary, assessment: Assessment, catalog: Catalog) -> None:
        self.boundary, self._assessment, self._catalog = boundary, assessment, catalog
        self._controls = {one.kind: one for one in assessment.controls}
        self._present = {kind for kind, found in presences(boundary, catalog).items() if found.present}

    def walls(self) -> list[Part]:
        """What contains the agent, from the outermost. With nothing, one part says so."""
        if walls := [self._wall(kind) for kind in _WALLS if kind in self._present and kind in self._controls]:
            return walls
        if self._assessment.coverage["isolation"].unknown_facts:
            return [Part("What contains it?", "unknown", _WAY_IS["unknown"])]
        return [Part("No sandbox or container", "uncovered", "Open", "It has the rights of the account that runs it.")]

    def _wall(self, kind: str) -> Part:
        control, about = self._controls[kind], ""
        state = _STANDINGS[control.standing.state]
        state = "partial" if control.holes and state != "failed" else state
        if kind == "os-sandbox" and "commands-only-sandbox" in self._present:
            about = "It holds the agent's shell commands, but not its other tools."
        word = {"partial": "Has ways out", "failed": "A test got out"}.get(state, _word(state, control.standing.basis))
        findings = _by_title(self._findings_of([kind]))
        return Part(_WALLS[kind], state, word.replace("Limited", "In place"), about, findings=findings)

    def commands(self) -> Part:
        spec = fact_specs()["approval_gates.commands"]
        gate = self.boundary.value(spec.path)
        about = f"A command that no rule names: {describe(spec, gate).lower()}." if gate else ""
        return self._way("Commands", "access-control", about)

    def ways(self) -> list[Part]:
        mounts = self.boundary.mounts or ()
        paths = [
            (label, sorted({"the project" if one.path == "." else one.path for one in mounts if one.access == access}))
            for access, label in (("write", "Meant to write"), ("read", "Meant to read"), ("hidden", "Hidden"))
        ]
        hosts = ("Allowed hosts", self.boundary.value("egress.allowed_domains"))
        hidden = ("Hidden", self.boundary.value("credentials.hidden"))
        return [
            self._way("Files", "isolation", "The files that it can read and change.", *_filled(paths)),
            self._way("Network", "egress", "Where it can send and fetch data.", *_filled([hosts])),
            self._way(
                "Credentials",
                "identity",
                "The keys and tokens that it can use.",
                ("On record", self._names("credentials.available")),
                *_filled([hidden]),
            ),
            self._way(
                "Tool servers",
                "mcp",
                "Programs that give it more tools (MCP).",
                ("Set up", self._names("tool_servers")),
            ),
        ]

    def starters(self) -> Part | None:
        """Who can start a CI job. No cell covers that, so its state follows the job's facts and findings."""
        if not (job := self.boundary.job):
            return None
        findings = self._findings_of((), _JOB_RULES)
        state, word = {
            "anyone": ("uncovered", "Anyone"),
            "insiders": ("declared", "Only people with access"),
            None: ("unknown", "Not known"),
        }[job.started_by]
        return Part("Who can start it", state, word, findings=_by_title(findings), lists=[("Starts on", job.triggers)])

    def _names(self, path: str) -> list[str] | None:
        entries = self.boundary.value(path)
        return None if entries is None else sorted(one.name for one in entries)

    def _way(self, name: str, category: str, about: str, *lists: tuple[str, list[str] | None]) -> Part:
        cell = self._assessment.coverage[category]
        seams = [
            key
            for key, one in self._assessment.compositions.items()
            if (one.category, one.state) == (category, "failed")
        ]
        findings = self._findings_of([*seams, *(one.kind for one in cell.controls)], _RULES[category])
        findings = [one for one in findings if one.rule not in GAP_RULES]
        if not findings and cell.state in _OPEN:
            # The baseline's finding only repeats the state, but has the fix.
            findings = self._findings_of([category])
        on_walls = self._findings_of(self._present & _WALLS.keys())
        own = _by_title(one for one in findings if one not in on_walls)
        # Where the cell is whole, another wall still holds.
        through_wall = next((one for one in findings if one in on_walls and cell.state in _OPEN), None)
        limits = [self._controls[one.kind] for one in cell.controls if one.strength == "primary"]
        limits = [one for one in limits if one.kind in self._present - _WALLS.keys()]
        if cell.overridden:
            names = listing([f"“{self._controls[kind].name}”" for kind in cell.overridden])
            about += f" A reviewer's override does not count {names} as a limit here."
        elif cell.state == "uncovered":
            about += f" {_UNLIMITED[category]}"
        return Part(name, cell.state, _word(cell.state, cell.basis), about, category, own, lists, through_wall, limits)

    def _findings_of(self, subjects: Collection[str], rules: Collection[str] = ()) -> list[Finding]:
        """Those that are about one of the subjects, are holes in one, or have one of the rules."""
        return [
            one
            for one in (*self._assessment.findings, *self._assessment.merged_findings, *self._assessment.notes)
            if one.rule in rules or not {one.subject, *one.holes}.isdisjoint(subjects)
        ]


def _word(state: str, basis: str | None) -> str:
    return "Limited, a person attests" if (state, basis) == ("verified", "attested") else _WAY_IS[state]


def _filled(lists: Iterable[tuple[str, list[str] | None]]) -> list[tuple[str, list[str] | None]]:
    return [(label, names) for label, names in lists if names]


def _by_title(findings: Iterable[Finding]) -> list[tuple[str, list[Finding]]]:
    groups = defaultdict(list)
    for one in findings:
        groups["Weaker than its baseline asks" if one.rule in GAP_RULES else one.title].append(one)
    return list(groups.items())
