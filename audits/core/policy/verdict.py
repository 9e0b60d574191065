"""What a model answers."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from audits.core.boundary import Origin, Rule

Outcome = Literal["allow", "ask", "deny", "unknown"]
# A prompt for one part holds the whole line up, whatever an unknown part would do.
STRICTNESS: dict[Outcome, int] = {"allow": 0, "unknown": 1, "ask": 2, "deny": 3}
MOST_SHOWN = 4
_VERBS = {"allow": "approves", "ask": "asks before", "deny": "refuses"}


class Explanation(NamedTuple):
    command: str
    decision: Outcome
    # The deciding rule as written; empty where none decided.
    rule: str
    reason: str
    origin: Origin | None
    # Whether a sandbox would hold the command if it ran; None when unknown.
    contained: bool | None
    # The same in words, and the ways out that the settings leave open.
    containment: str = ""
    exits: tuple[str, ...] = ()
    # The allow rules that match, but that the approval mode ignores.
    set_aside: tuple[str, ...] = ()
    model_decides: bool = False
    # Set where the agent is newer than the version that its model was checked against.
    version_caveat: str = ""


class Verdict(NamedTuple):
    decision: Outcome
    reason: str
    rule: Rule | None = None

    @classmethod
    def by(cls, rule: Rule, text: str) -> "Verdict":
        return cls(rule.decision, f"{code(rule.pattern)} {_VERBS[rule.decision]} {code(text)}.", rule)


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on a line from those on its parts. Among equals, one that names a rule explains more."""
    nothing = Verdict("allow", "It starts no program.")
    return max(verdicts, key=lambda found: (STRICTNESS[found.decision], found.rule is not None), default=nothing)


def code(text: str) -> str:
    """A user's text as code in a message: on one line, short, and with no backtick to end it early."""
    flat = " ".join(text.replace("`", "'").splitlines())
    return f"`{flat if len(flat) <= 160 else flat[:159] + '…'}`"


def joined(phrases: Sequence[str], most: int = MOST_SHOWN, conjunction: str = "and") -> str:
    """Such as "a, b and c", or "a, b and 3 more"."""
    shown = list(phrases[:most])
    if len(phrases) > most:
        shown.append(f"{len(phrases) - most} more")
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}" if len(shown) > 1 else "".join(shown)
