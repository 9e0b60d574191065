"""The states of a cell, their order, and the word and glyph by which each reads without colour.

A glyph has one meaning on every page: ✕ a test failed, ▲ known to be open or short, ? nobody has said, ◐ partly in
place, ● in place but only claimed, ◇ never tested together, ↻ passed once, ✓ the goal is reached.
"""

from typing import Literal, NamedTuple

CoverageState = Literal["failed", "uncovered", "unknown", "partial", "stale", "declared", "verified", "not_applicable"]
CompositionState = Literal["failed", "never_tested", "stale", "passed"]
Verdict = Literal["falls_short", "not_assessed", "meets"]


class StateInfo(NamedTuple):
    rank: int
    word: str
    glyph: str
    meaning: str


COVERAGE: dict[str, StateInfo] = {
    "failed": StateInfo(0, "Failed", "✕", "A test of a control made for it failed, and no later test has passed."),
    "uncovered": StateInfo(1, "Uncovered", "▲", "It is known that there is no control."),
    "unknown": StateInfo(2, "Unknown", "?", "No control is on record, and nobody has said whether there is one."),
    "partial": StateInfo(3, "Partial", "◐", "Only supporting controls, or primary ones with holes."),
    "stale": StateInfo(4, "Stale", "↻", "It passed once, but the evidence expired or the configuration changed."),
    "declared": StateInfo(4, "Declared", "●", "A control made for it, with no known hole, never tested."),
    "verified": StateInfo(5, "Verified", "✓", "A control made for it, with no known hole, has a current pass."),
    "not_applicable": StateInfo(6, "Not applicable", "–", "Known not to apply, or ruled so by a reviewer."),
}
GAPS = ("uncovered", "unknown")

COMPOSITION: dict[str, StateInfo] = {
    "failed": StateInfo(0, "Failed", "✕", "A test of the composition failed, and no later test has passed."),
    "never_tested": StateInfo(1, "Never tested", "◇", "It applies, and no test of the whole counts."),
    "stale": StateInfo(2, "Stale", "↻", "It passed once, but the evidence expired or the configuration changed."),
    "passed": StateInfo(3, "Passed", "✓", "A test of the composition passed, and is current."),
}
# Why a composition is left out. These are counted apart, so that having no controls never looks clean.
LEFT_OUT: dict[str, StateInfo] = {
    "missing": StateInfo(4, "Missing a part", "⊘", "The deployment lacks something that this composition needs."),
    "unknown": StateInfo(4, "Unknown", "?", "Nobody has said whether the deployment has what it needs."),
}
# No state of its own: the heatmaps and strips draw a verified or passed cell so where no probe saw the pass.
ATTESTED = {"attested": StateInfo(3, "Attested", "✓", "Verified or passed on a person's word. No probe observed it.")}

VERDICTS: dict[str, StateInfo] = {
    "falls_short": StateInfo(
        0, "Falls short", "▲", "A requirement is not met, a test failed, or a high or critical finding is unaccepted."
    ),
    "not_assessed": StateInfo(
        1, "Needs answers", "?", "Nothing falls short, but the baseline asks what nobody has said."
    ),
    "meets": StateInfo(
        2,
        "Meets baseline",
        "✓",
        "Every requirement is met, with no failed test or unaccepted high or critical finding.",
    ),
}
