"""Who is exposed: one search over the packages, hosts, credentials and actions of the deployments."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple, Self

from django.db.models import Case, Count, Q, QuerySet, TextChoices, TextField, Value, When
from django.db.models.functions import Concat

from audits.agents.registry import AGENTS
from audits.core.advisories import Advisory, Component, check
from audits.core.advisories.model import ecosystem_of
from audits.core.advisories.search_terms import Terms, VersionRange, read_terms
from audits.core.boundary import SEVERITIES
from audits.core.boundary.base import storable
from audits.models import AdvisoryPackage, AdvisoryRecord, Deployment, Software
from audits.models.advisories import searchable
from audits.queries.advisories import advisory_feed
from audits.queries.deployments import Selection
from governance.accounts.models import User

LONGEST_SEARCH = 300
_MOST_NAMED = 10
_ADVISORY_ID = re.compile(r"[A-Z]+-\d{4}-\d+|GHSA(?:-\w{4}){3}", re.IGNORECASE)
_ONLY_ON_RECORD = (
    "Packages are judged by the advisories held. For a flaw that is not on record, add its versions, or `@*` for all."
)


class Status(TextChoices):
    AFFECTED = "affected", "Affected"
    MAY_BE_AFFECTED = "may_be_affected", "May be affected"
    BLOCKED = "blocked", "Blocked"
    NOT_AFFECTED = "not_affected", "Not affected"


EXPOSED = (Status.AFFECTED, Status.MAY_BE_AFFECTED)
_STATUSES = {True: Status.AFFECTED, None: Status.MAY_BE_AFFECTED, False: Status.NOT_AFFECTED}
# A package, a version, and whether it is blocked.
_Key = tuple[str, str, bool]
# From a package and a version to whether it is affected (None where that cannot be told), and why.
_Judge = Callable[[str, str], tuple[bool | None, str]]


class Group(NamedTuple):
    """The rows that are alike in package, version and being blocked."""

    status: str
    reason: str
    size: int


@dataclass(frozen=True)
class Exposure:
    """The result of a search. A slice of it is a list of rows, worst first."""

    # `Software` rows, each with its `status`.
    rows: QuerySet[Any]
    groups: dict[_Key, Group]
    # The rows of every status, without it: a condition on the status spoils the database's estimates.
    matches: QuerySet[Software]
    # How the search was read, in words.
    note: str = ""
    advisories: Sequence[Advisory] = ()

    @cached_property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for one in self.groups.values():
            counts[one.status] += one.size
        return counts

    def only(self, *statuses: str) -> Self:
        groups = {key: one for key, one in self.groups.items() if one.status in statuses}
        # The packages and versions follow from the statuses, but an index can find them.
        packages, versions = ({key[part] for key in groups} for part in (0, 1))
        rows = self.rows.filter(status__in=statuses, package__in=packages, version__in=versions)
        return replace(self, rows=rows, groups=groups)

    def with_deployments(self) -> QuerySet[Any]:
        return self.rows.select_related("deployment__team", "deployment__owner")

    def reason(self, row: Software) -> str:
        group = self.groups.get(_key_of(row))
        blocked = "A setting stops it from starting." if row.blocked else ""
        own = blocked if row.outcome else row.reason
        return f"{own} {group.reason if group else ''}".strip()

    def __len__(self) -> int:
        return self.counts.total()

    def __getitem__(self, window: slice) -> list[Any]:
        """The groups' sizes say which of them the window covers, so no other rows are read or sorted."""
        order = sorted(self.groups, key=lambda key: (Status.values.index(self.groups[key].status), key))
        start, stop, wanted = window.start, window.stop, Q(pk__in=[])
        for key in order:
            size, group = self.groups[key].size, Q(package=key[0], version=key[1], blocked=key[2])
            if start <= 0 and size <= stop:
                wanted |= group
            elif max(start, 0) < min(stop, size):
                ids = self.matches.filter(group).order_by("pk").values_list("pk", flat=True)
                wanted |= Q(pk__in=list(ids[max(start, 0) : stop]))
            if (stop := stop - size) <= 0:
                break
            start -= size
        places = {key: at for at, key in enumerate(order)}
        found: list[Any] = list(self.matches.filter(wanted).select_related("deployment__team", "deployment__owner"))
        for row in found:
            row.status = self.groups[_key_of(row)].status
        return sorted(found, key=lambda row: (places[_key_of(row)], row.pk))


def _key_of(row: Software) -> _Key:
    return row.package, row.version, row.blocked


def find_exposure(user: User, text: str, selection: Selection) -> Exposure:
    """Searches the active and proposed deployments that the user may see. Raises `TermsError` for unreadable text."""
    visible, text = Software.objects.visible_to(user), storable(text).strip()
    rows = selection.narrow(visible, through="deployment__")
    # The address of an advisory's page ends in its id.
    name = text.rstrip("/").rpartition("/")[2] if "://" in text else text
    if named := [
        one.advisory for one in AdvisoryRecord.objects.filter(names__name=name.upper()).distinct().order_by("name")
    ]:
        note = "It has been withdrawn." if all(one.withdrawn for one in named) else ""
        return replace(_exposure_to(named, rows), note=note, advisories=named)
    if _ADVISORY_ID.fullmatch(name):
        note = f"No advisory {name} is held, so nobody was checked. Import it, or search for its package and versions."
        return replace(_exposure_to([], rows), note=note)

    terms = read_terms(text, AGENTS)
    whole = Q(package__in=terms.packages)
    if terms.package or ((terms.range or terms.ecosystem) and visible.filter(whole).exists()):
        rows, note = rows.filter(whole), f"Only the package `{terms.package or terms.name}` was looked for."
    else:
        rows, note = rows.filter(_partly_named(terms)), ""
    sizes = _sizes(rows)
    judge = _by_range(terms.range) if terms.range else _by_name(terms, {package for package, *_ in sizes})
    found = _judged(rows, sizes, judge)
    if not terms.range and found.counts[Status.NOT_AFFECTED]:
        note = " ".join(filter(None, [note, _ONLY_ON_RECORD, advisory_feed().warning]))
    return replace(found, note=note)


def _partly_named(terms: Terms) -> Q:
    part = Q(*(("search_text__contains", word) for word in searchable(terms.name).split()))
    if terms.ecosystem:
        return part & Q(package__startswith=f"{terms.ecosystem}:")
    if terms.range:
        return part & ~Q(kind="credential")
    return part | Q(package__in=[*terms.packages, *terms.covering_hosts])


def _exposure_to(advisories: Sequence[Advisory], rows: QuerySet[Software]) -> Exposure:
    rows = rows.filter(package__in={package for one in advisories if not one.withdrawn for package in one.packages})
    return _judged(rows, _sizes(rows), _by_advisories(advisories))


def _by_advisories(advisories: Iterable[Advisory]) -> _Judge:
    by_package = defaultdict(list)
    for advisory in advisories:
        for package in advisory.packages:
            by_package[package].append(advisory)

    def judge(package: str, version: str) -> tuple[bool | None, str]:
        found = check(Component(role="tool-server", name="", package=package, version=version), by_package[package])
        return {"affected": True, "no_match": False}.get(found.outcome), found.reason

    return judge


def _by_range(versions: VersionRange) -> _Judge:
    def judge(package: str, version: str) -> tuple[bool | None, str]:
        if (inside := versions.includes(package, version)) is not None:
            return inside, f"Its version is {'' if inside else 'not '}among those searched for."
        return None, "It cannot be told which version runs." if version else "Its version is not known, or not pinned."

    return judge


def _by_name(terms: Terms, packages: set[str]) -> _Judge:
    """A package is judged by the advisories held. A host or a credential is affected if it is the one named."""
    held = AdvisoryRecord.objects.filter(pk__in=AdvisoryPackage.objects.filter(package__in=packages).values("record"))
    by_advisories = _by_advisories(one.advisory for one in held)

    def judge(package: str, version: str) -> tuple[bool | None, str]:
        if package and ecosystem_of(package) not in ("host", "credential"):
            return by_advisories(package, version)
        return terms.names(package) or None, ""

    return judge


def _judged(rows: QuerySet[Software], sizes: dict[_Key, int], judge: _Judge) -> Exposure:
    """Each version is judged once, however many deployments run it. One that is stored meanwhile may be affected."""
    groups, releases = {}, defaultdict(list)
    for (package, version, blocked), count in sizes.items():
        answer, reason = judge(package, version)
        groups[package, version, blocked] = Group(Status.BLOCKED if blocked else _STATUSES[answer], reason, count)
        releases[answer].append(f"{package} {version}")
    known = [When(release__in=releases[answer], then=Value(_STATUSES[answer])) for answer in (True, False)]
    status = Case(When(blocked=True, then=Value(Status.BLOCKED)), *known, default=Value(Status.MAY_BE_AFFECTED))
    found = rows.filter(package__in={package for package, *_ in sizes})
    release = Concat("package", Value(" "), "version", output_field=TextField())
    return Exposure(found.alias(release=release).annotate(status=status), groups, rows)


def _sizes(rows: QuerySet[Software]) -> dict[_Key, int]:
    counted = rows.values_list("package", "version", "blocked").annotate(count=Count("*"))
    return {(package, version, blocked): count for package, version, blocked, count in counted}


class AdvisoryHits(NamedTuple):
    record: AdvisoryRecord
    # Each status of `EXPOSED` that occurs, with its number of rows.
    counts: list[tuple[str, int]]


def advisory_hits(user: User, selection: Selection) -> list[AdvisoryHits]:
    """The advisories that affect something that the user's deployments run, or may.

    The newest come first. Among those of one day, a sure hit and then the graver comes first.
    """
    rows = selection.narrow(Software.objects.visible_to(user), through="deployment__")
    running = rows.filter(package__in=AdvisoryPackage.objects.values("package"))
    groups = defaultdict(list)
    for (package, version, _), count in _sizes(running.filter(blocked=False)).items():
        groups[package].append((version, count))
    found = []
    for record in AdvisoryRecord.objects.filter(packages__package__in=groups).distinct().order_by("-known_at", "name"):
        judge, counts = _by_advisories([record.advisory]), Counter[str]()
        for package in () if record.advisory.withdrawn else record.advisory.packages:
            for version, count in groups[package]:
                counts[_STATUSES[judge(package, version)[0]]] += count
        if exposed := [(status.value, counts[status]) for status in EXPOSED if counts[status]]:
            found.append(AdvisoryHits(record, exposed))
    return sorted(found, key=_urgency, reverse=True)


def _urgency(hits: AdvisoryHits) -> tuple[date, bool, int]:
    is_sure = Status.AFFECTED in dict(hits.counts)
    return hits.record.known_at.date(), is_sure, SEVERITIES.index(hits.record.advisory.severity)


def whom_they_hit(advisories: Iterable[Advisory]) -> str:
    """In words, for whoever imported them. It names deployments of every team."""
    given = {one.id for one in advisories}
    in_use = AdvisoryPackage.objects.filter(package__in=Software.objects.values("package"))
    held = [one.advisory for one in AdvisoryRecord.objects.filter(pk__in=in_use.values("record")) if one.name in given]
    exposure, sentences = _exposure_to(held, Software.objects.all()), []
    surely, possibly = (Q(pk__in=exposure.only(status).rows.values("deployment")) for status in EXPOSED)
    for status, condition in zip(EXPOSED, (surely, possibly & ~surely), strict=True):
        found = Deployment.objects.filter(condition).order_by("-urgency", "pk")
        if count := found.count():
            names = ["/".join(one) for one in found.values_list("team__slug", "slug")[:_MOST_NAMED]]
            more = f" and {count - len(names):,} more" if count > len(names) else ""
            sentences.append(f"{status.label}: {', '.join(names)}{more}.")
    return " ".join(sentences) or "They hit no deployment."
