"""Whether a version lies in an advisory's ranges, in its ecosystem's own order."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from univers.nuget import InvalidNuGetVersion
from univers.versions import MavenVersion, NugetVersion, PypiVersion, RubygemsVersion, SemverVersion, Version

from audits.core.advisories.model import Affected, Range, ecosystem_of

_Scheme = Callable[[str], Version]
_SCHEMES: dict[str, _Scheme] = {
    **dict.fromkeys(("npm", "go", "crates.io", "vscode", "github actions", "product"), SemverVersion),
    "pypi": PypiVersion,
    "rubygems": RubygemsVersion,
    "maven": MavenVersion,
    "nuget": NugetVersion,
}
_MAX_LENGTH = 128
_EXACT = re.compile(r"[vV]?(?:\d+!)?\d+\.\d+\.\d+(?!\.[xX]|-\d+\.\d+\.\d)(?:[\w.+~-]*\w)?", re.ASCII)
# univers would turn nearly any text that starts with a digit, a commit too, into a semantic version.
_SEMVER_SHAPE = re.compile(r"[vV]?\d+(?:\.\d+){0,2}(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?", re.ASCII)
_DISTRIBUTION = re.compile(r"~|ubuntu|dfsg|\+ds|[.+]deb\d|\.(?:el|fc|amzn)\d|-r\d+$")


@dataclass(frozen=True)
class VersionMatch:
    # None where the record cannot be compared with the version.
    affected: bool | None
    fixed: str | None = None


def is_exact(version: str) -> bool:
    return len(version) <= _MAX_LENGTH and bool(_EXACT.fullmatch(version))


def is_distribution_build(version: str) -> bool:
    return bool(_DISTRIBUTION.search(version))


def is_readable(package: str, version: str) -> bool:
    return _parse(_scheme(package), version) is not None


def highest(package: str, versions: list[str]) -> str | None:
    ordered = [(parsed, text) for text in versions if (parsed := _parse(_scheme(package), text)) is not None]
    return max(ordered)[1] if ordered else max(versions, default=None)


def order(package: str, version: str, other: str) -> int | None:
    """-1, 0 or 1 as `version` comes before, with or after `other`. None if either cannot be read."""
    first, second = (_parse(_scheme(package), one) for one in (version, other))
    return None if first is None or second is None else int(first > second) - int(first < second)


def compare(entry: Affected, version: str) -> VersionMatch:
    scheme = _scheme(entry.key)
    ranges = [span for span in entry.ranges if span.type != "GIT"]
    comparisons = [_in_range(span, entry.key, version) for span in ranges]
    wanted = _parse(scheme, version)
    if any(_parse(scheme, listed) == wanted for listed in entry.versions):
        comparisons.append(VersionMatch(True))
    elif not ranges and (entry.ranges or not entry.versions):
        # A list of versions beside commits holds only the tags that existed when it was made.
        comparisons.append(VersionMatch(None))
    return combine(entry.key, comparisons)


def covers_every_version(entry: Affected) -> bool:
    return any(
        span.type != "GIT"
        and any(bound in ("0", "0.0.0", "0.0.0-0") for bound in span.introduced)
        and not (span.fixed or span.last_affected or (span.limit and "*" not in span.limit))
        for span in entry.ranges
    )


def last_fix(package: str, entries: list[Affected]) -> str | None:
    """A fixed version that comes after all that these entries affect, if they name one."""
    spans = [span for entry in entries for span in entry.ranges if span.type != "GIT"]
    if any(len(span.fixed) + len(span.last_affected) < len(span.introduced) for span in spans):
        return None
    fixes = [one for span in spans for one in span.fixed]
    affected = [one for span in spans for one in span.last_affected] + [one for e in entries for one in e.versions]
    last = highest(package, fixes + affected)
    return last if last in fixes else None


def combine(package: str, comparisons: list[VersionMatch]) -> VersionMatch:
    if any(comparison.affected for comparison in comparisons):
        return VersionMatch(
            True, highest(package, [comparison.fixed for comparison in comparisons if comparison.fixed])
        )
    return VersionMatch(None if any(comparison.affected is None for comparison in comparisons) else False)


def _scheme(package: str) -> _Scheme:
    return _SCHEMES.get(ecosystem_of(package), SemverVersion)


@lru_cache(maxsize=4096)
def _parse(scheme: _Scheme, text: str) -> Version | None:
    text = text.strip()
    if len(text) > _MAX_LENGTH or (scheme is SemverVersion and not _SEMVER_SHAPE.fullmatch(text)):
        return None
    try:
        # Build metadata, such as Go's +incompatible, has no part in the order.
        parsed = scheme(text.partition("+")[0])
    except (ValueError, InvalidNuGetVersion):
        return None
    # univers makes a NuGet version without a value from empty text.
    return None if parsed.value is None else parsed


def _in_range(span: Range, package: str, text: str) -> VersionMatch:
    scheme = SemverVersion if span.type == "SEMVER" else _SCHEMES.get(ecosystem_of(package))
    if scheme is None or not span.introduced or (version := _parse(scheme, text)) is None:
        return VersionMatch(None)
    events: dict[Version, dict[str, str]] = defaultdict(dict)
    for kind in ("introduced", "fixed", "last_affected", "limit"):
        for bound in getattr(span, kind):
            # These two stand before and after every version, pre-releases of 0.0.0 included.
            if (kind, bound) in (("introduced", "0"), ("limit", "*")):
                continue
            if (point := _parse(scheme, bound)) is None:
                return VersionMatch(None)
            events[point][kind] = bound
    if span.limit and "*" not in span.limit and not any(version < at for at in events if "limit" in events[at]):
        return VersionMatch(False)
    return _walk(sorted(events.items()), version, affected="0" in span.introduced)


def _walk(events: list[tuple[Version, dict[str, str]]], version: Version, *, affected: bool) -> VersionMatch:
    for point, kinds in events:
        opens = "introduced" in kinds
        closes = "fixed" in kinds or ("last_affected" in kinds and point != version)
        # Both at one version change nothing: two spans touch, or one ends where it begins.
        if opens == closes:
            continue
        if point <= version:
            affected = opens
        elif affected and closes:
            return VersionMatch(True, kinds.get("fixed"))
    return VersionMatch(affected)
