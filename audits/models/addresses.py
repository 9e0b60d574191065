"""Addresses for the rows of a list, each of which would otherwise search the routes again."""

from functools import lru_cache
from urllib.parse import quote

from django.urls import get_script_prefix, reverse

# It fits a slug's place in a route, and a number's.
_MARK = "9090909090"


@lru_cache(maxsize=64)
def _pattern(route: str, blanks: int, prefix: str) -> str:
    return reverse(route, args=[_MARK] * blanks).replace(_MARK, "{}")


def address(route: str, *parts: str | int) -> str:
    return _pattern(route, len(parts), get_script_prefix()).format(*map(_quoted, parts))


def _quoted(part: str | int) -> str:
    text = str(part)
    return text if text.isascii() and text.replace("-", "").isalnum() else quote(text, safe=":")
