"""Wildcards and regular expressions that a user wrote, matched without backtracking."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Generic, NamedTuple, TypeVar

import re2  # type: ignore[import-untyped]

from audits.core.boundary.limits import MAX_RULES

T = TypeVar("T")

# Stands for "any text" in a sample. No rule holds it, so only a `*` matches it.
ANY = "\0"
# Keeps the comparison of every rule with every other from growing quadratically.
MOST_COMPARED = 300
_FRAGMENT = 8


class Pattern(NamedTuple):
    """Literal pieces with any text between them."""

    pieces: tuple[str, ...]
    # `ls *` also matches the bare `ls`.
    arguments_optional: bool = False
    # `?` in a piece is any one character.
    question_mark: bool = False

    @classmethod
    def glob(cls, text: str, *, question_mark: bool = False) -> "Pattern":
        return cls(tuple(text.split("*")), question_mark=question_mark)

    @classmethod
    def prefix(cls, words: str) -> "Pattern":
        """These words, alone or with arguments."""
        return cls((words + " ", ""), arguments_optional=True)

    @property
    def head(self) -> str:
        """What every match starts with."""
        first = self.pieces[0].partition("?")[0] if self.question_mark else self.pieces[0]
        return first.removesuffix(" ") if self.arguments_optional else first

    def matches(self, text: str) -> bool:
        return self._fits(text) or (self.arguments_optional and self._fits(text + " "))

    def fragments(self) -> list[str]:
        """Short texts that every match holds, once a space is added to its end."""
        literals = [
            one for piece in self.pieces for one in (piece.split("?") if self.question_mark else [piece]) if one
        ]
        starts = ((one, start) for one in literals for start in range(max(len(one) - _FRAGMENT, 0) + 1))
        return [one[start : start + _FRAGMENT] for one, start in starts] or [""]

    def samples(self) -> list[str]:
        """Texts such that a pattern which matches them all matches whatever this one does."""
        full = ANY.join(self.pieces)
        return [full, full[:-2]] if self.arguments_optional else [full]

    def example(self) -> str:
        return self.samples()[-1].removesuffix(ANY).replace(ANY, "x").strip()

    def _fits(self, text: str) -> bool:
        if len(self.pieces) == 1:
            return len(text) == len(self.pieces[0]) and self._find(self.pieces[0], text, 0, len(text)) == 0
        first, *middle, last = self.pieces
        start, end = len(first), len(text) - len(last)
        if start > end or self._find(first, text, 0, start) < 0 or self._find(last, text, end, len(text)) < 0:
            return False
        # The leftmost place for each piece leaves the most room for the rest, so no choice is ever undone.
        for piece in middle:
            if (found := self._find(piece, text, start, end)) < 0:
                return False
            start = found + len(piece)
        return True

    def _find(self, piece: str, text: str, start: int, end: int) -> int:
        if not (self.question_mark and "?" in piece) or len(piece) > end - start:
            return text.find(piece, start, end)
        found = re.compile(f"[^{ANY}]".join(map(re.escape, piece.split("?")))).search(text, start, end)
        return found.start() if found else -1


class PatternIndex(Generic[T]):
    """Finds the patterns that match a text, in the order added, without trying each."""

    def __init__(self) -> None:
        self._by_fragment: dict[str, list[tuple[int, Pattern, T]]] = {}
        self._lengths: set[int] = set()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, pattern: Pattern, value: T) -> None:
        # Under its least used fragment, so that patterns which start alike are not all tried for every text.
        fragment = min(pattern.fragments(), key=lambda one: (len(self._by_fragment.get(one, ())), -len(one)))
        self._by_fragment.setdefault(fragment, []).append((self._count, pattern, value))
        self._lengths.add(len(fragment))
        self._count += 1

    def matching(self, text: str) -> list[T]:
        return [value for _, _, value in sorted(entry for entry in self._near(text) if entry[1].matches(text))]

    def covering(self, other: Pattern) -> list[T]:
        """The values whose patterns match all that `other` does."""
        samples = other.samples()
        near = islice(self._near(samples[0]), MOST_COMPARED)
        return [value for _, _, value in sorted(entry for entry in near if all(map(entry[1].matches, samples)))]

    def _near(self, text: str) -> Iterator[tuple[int, Pattern, T]]:
        spaced = text + " "
        # It goes through the fragments or the text, whichever is shorter.
        if len(self._by_fragment) < len(spaced):
            held = {one for one in self._by_fragment if one in spaced}
        else:
            held = {spaced[start : start + length] for length in self._lengths for start in range(len(spaced))}
        return chain.from_iterable(self._by_fragment[one] for one in sorted(self._by_fragment.keys() & held))


def regex(source: str) -> Callable[[str], object] | None:
    """A search in linear time, or None for what RE2 cannot compile, such as a look-ahead."""
    return _small_regex(source) or _large_regex(source)


# Room for all of one policy, whose expressions are tried in turn for each command.
@lru_cache(maxsize=MAX_RULES + 1000)
def _small_regex(source: str) -> Callable[[str], object] | None:
    return _compiled(source, 1 << 15)


@lru_cache(maxsize=256)
def _large_regex(source: str) -> Callable[[str], object] | None:
    return _compiled(source, 1 << 20)


def _compiled(source: str, most_bytes: int) -> Callable[[str], object] | None:
    options = re2.Options()
    options.log_errors = False
    options.max_mem = most_bytes
    try:
        search: Callable[[str], object] = re2.compile(source, options).search
    except re2.error:
        return None
    return search
