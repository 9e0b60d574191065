"""Who is exposed: one search over the packages, hosts, credentials and actions of the deployments."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from django.db.models import Case, Count, Q, QuerySet, TextChoices, TextField, Value, When
from django.db.models.functions import Concat

from audits.agents.registry import AGENTS
from audits.core.advisories import Advisory, Component, check
from audits.core.advisories.model import ecosystem_of
from audits.core.advisories.search_terms import Terms, VersionRange, read_terms
from audits.core.boundary.base import storable
from audits.models import AdvisoryPackage, AdvisoryRecord, Software
from audits.models.advisories import searchable
from audits.queries.advisories import advisory_feed
from audits.queries.deployments import Selection
from governance.accounts.models import User

LONGEST_SEARCH = 300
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
# A package, a version, whether it is blocked, and the number of such rows.
_Group = tuple[str, str, bool, int]
# From a package and a version to whether it is affected (None where that cannot be told), and why.
_Judge = Callable[[str, str], tuple[bool | None, str]]


@dataclass(frozen=True)
class Exposure:
    # `Software` rows, each with its `status`.
    rows: QuerySet[Any]
    # The number of rows with each status.
    counts: Counter[str]
    # By package and version.
    reasons: dict[tuple[str, str], str]
    # How the search was read, in words.
    note: str = ""
    advisories: Sequence[Advisory] = ()

    def only(self, status: str) -> Self:
        """Its rows with this status, or all for an empty one. The counts stay whole."""
        return replace(self, rows=self.rows.filter(status=status)) if status else self

    def with_deployments(self) -> QuerySet[Any]:
        return self.rows.select_related("deployment__team", "deployment__owner")

    def worst_first(self) -> QuerySet[Any]:
        keys = [When(status=status, then=place) for place, status in enumerate(Status.values)]
        return self.rows.order_by(Case(*keys), "pk")

    def reason(self, row: Software) -> str:
        blocked = "A setting blocks it." if row.blocked else ""
        own = "" if row.outcome else row.reason
        return " ".join(filter(None, [own, blocked, self.reasons.get((row.package, row.version))]))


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
        return replace(exposure_to(named, rows), note=note, advisories=named)
    if _ADVISORY_ID.fullmatch(name):
        note = f"No advisory {name} is held, so nobody was checked. Import it, or search for its package and versions."
        return Exposure(_with_status(rows.none(), {}), Counter(), {}, note)

    terms = read_terms(text, AGENTS)
    whole = Q(package__in=terms.packages)
    if terms.package or ((terms.range or terms.ecosystem) and visible.filter(whole).exists()):
        rows, note = rows.filter(whole), f"Only the package `{terms.package or terms.name}` was looked for."
    else:
        rows, note = rows.filter(_partly_named(terms)), ""
    groups = _groups(rows)
    judge = _by_range(terms.range) if terms.range else _by_name(terms, {package for package, *_ in groups})
    found = _judged(rows, groups, judge)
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


def exposure_to(advisories: Sequence[Advisory], rows: QuerySet[Software]) -> Exposure:
    rows = rows.filter(package__in={package for one in advisories if not one.withdrawn for package in one.packages})
    return _judged(rows, _groups(rows), _by_advisories(advisories))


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


def _judged(rows: QuerySet[Software], groups: list[_Group], judge: _Judge) -> Exposure:
    """Each version is judged once, however many deployments run it."""
    judged = {(package, version): judge(package, version) for package, version, *_ in groups}
    counts: Counter[str] = Counter()
    for package, version, blocked, count in groups:
        counts[Status.BLOCKED if blocked else _STATUSES[judged[package, version][0]]] += count
    answers = {" ".join(key): answer for key, (answer, _) in judged.items()}
    return Exposure(_with_status(rows, answers), counts, {key: reason for key, (_, reason) in judged.items()})


def _groups(rows: QuerySet[Software]) -> list[_Group]:
    return list(rows.values_list("package", "version", "blocked").annotate(count=Count("*")))


def _with_status(rows: QuerySet[Software], answers: dict[str, bool | None]) -> QuerySet[Any]:
    """A row that was stored since the versions were judged may be affected."""
    cases = [
        When(release__in=[key for key in answers if answers[key] is answer], then=Value(_STATUSES[answer]))
        for answer in (True, False)
    ]
    status = Case(When(blocked=True, then=Value(Status.BLOCKED)), *cases, default=Value(Status.MAY_BE_AFFECTED))
    return rows.alias(release=Concat("package", Value(" "), "version", output_field=TextField())).annotate(
        status=status
    )


class AdvisoryHits(NamedTuple):
    record: AdvisoryRecord
    # Each status of `EXPOSED` that occurs, with its number of rows.
    counts: list[tuple[str, int]]


def advisory_hits(user: User, selection: Selection) -> list[AdvisoryHits]:
    """The advisories that affect something that the user's deployments run, or may. The newest come first."""
    rows = selection.narrow(Software.objects.visible_to(user), through="deployment__")
    running = rows.filter(package__in=AdvisoryPackage.objects.values("package"))
    groups = defaultdict(list)
    for package, version, _, count in _groups(running.filter(blocked=False)):
        groups[package].append((version, count))
    found = []
    for record in AdvisoryRecord.objects.filter(packages__package__in=groups).distinct().order_by("-known_at", "name"):
        judge, counts = _by_advisories([record.advisory]), Counter[str]()
        for package in () if record.advisory.withdrawn else record.advisory.packages:
            for version, count in groups[package]:
                counts[_STATUSES[judge(package, version)[0]]] += count
        if exposed := [(status.value, counts[status]) for status in EXPOSED if counts[status]]:
            found.append(AdvisoryHits(record, exposed))
    return found
