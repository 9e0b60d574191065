"""Small helpers for the sentences that explain a result. Backticks mark code."""

from collections.abc import Sequence
from datetime import date

from audits.core.policy.verdict import joined

TEST_AGAIN = "test again and record the pass."
MEND = f"Mend what the test found, then {TEST_AGAIN}"
# What a baseline asks for, by the least state that it takes. A state's own word would read as a result.
MINIMUMS = {
    "partial": "some control, even one with holes",
    "declared": "a control made for it, with no known hole",
    "verified": "a control made for it, with a current passing test",
    "stale": "a pass",
    "passed": "a current pass",
}
# For the states whose own word does not explain itself.
GLOSSES = {
    "unknown": "nobody has said",
    "partial": "what is there has holes, or only helps",
    "declared": "in place, never tested",
    "stale": "its pass no longer counts",
}
_MOST_LISTED = 6


def listing(words: Sequence[str], conjunction: str = "and") -> str:
    return joined(words, _MOST_LISTED, conjunction)


def code_list(words: Sequence[str]) -> str:
    return listing([f"`{word}`" for word in words])


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"
