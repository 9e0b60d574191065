"""Works out what a sheet would change, and all that is wrong with it. It writes nothing."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypedDict

from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import slug_re
from django.db.models import Max
from django.utils import timezone
from django.utils.text import Truncator, slugify

from audits.actions.deployments import check_rights
from audits.actions.inputs import checked_external_id, storable_answers, taken_by
from audits.agents.registry import AGENT_LABELS
from audits.core.boundary import Boundary, Origin
from audits.core.boundary.answers import apply_answers, as_read, is_answer
from audits.core.boundary.builder import BoundaryBuilder
from audits.core.boundary.confirmation import counted
from audits.core.boundary.facts import FactSpec, conflict_place, describe, fact_specs
from audits.core.boundary.words import is_blank
from audits.core.redaction import redact
from audits.models import Deployment, Lifecycle, Tier
from audits.pipeline.actors import require_reviewer
from audits.queries.catalog import current_catalog
from audits.queries.effective_boundary import choose_agent
from audits.queries.findings import colleagues
from audits.queries.sheets import details_of, with_answers
from audits.reading import InputError, read_files
from audits.spreadsheets import SheetRow, Table
from audits.spreadsheets.cells import agent_in, choice_in, fact_cell, fact_in, is_export_of, without_error
from audits.spreadsheets.columns import DETAILS
from audits.spreadsheets.dates import day_comes_first, read_date
from governance.accounts.models import Team, User

# A row's place, a column and a cause.
Problem = tuple[int | str, str, str]

_CHOICES: dict[str, dict[Any, Any]] = {"tier": dict(Tier.choices), "lifecycle": dict(Lifecycle.choices)}
_LONGEST = {"slug": 80, "name": 200, "environment": 100, "product": 200, "external id": 200}
_SHEET = Origin(kind="person")
_CONFLICTS: dict[str | None, str] = {
    "person": " This is a conflict, in which the answer counts.",
    "files": " This is a conflict, in which the files count.",
}


class PlannedRow(TypedDict):
    row: int | str
    team: str
    slug: str
    name: str
    # The deployment as the preview saw it. Empty for a new one.
    stamp: str
    # By column, only those that change.
    details: dict[str, str]
    # All of its answers, where any changes.
    answers: str | None
    # What changes, from what and to what, in words.
    changes: list[tuple[str, str, str]]
    # By what changes, what the files or others say of the same fact.
    notes: dict[str, str]


def stamp_of(deployment: Deployment | None) -> str:
    return f"{deployment.updated_at.timestamp()} {deployment.reviewed_at.timestamp()}" if deployment else ""


def _normalised(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().removesuffix(".").split())


def _slug_of(name: str) -> str:
    """A slug drops the letters of other scripts, so a hash stands in for them and keeps such names apart."""
    if all(slugify(letter) for letter in name if letter.isalpha()):
        return slugify(name)[: _LONGEST["slug"]]
    return (
        f"{slugify(name)[:70].strip('-') or 'deployment'}-{hashlib.sha256(_normalised(name).encode()).hexdigest()[:8]}"
    )


class _Index:
    """Looks rows up by each field in turn: first as spelled, then ignoring letter case and spacing."""

    def __init__(self, things: Iterable[Any], *fields: str) -> None:
        self.fields = fields
        self.named: dict[tuple[str, bool, str], list[Any]] = defaultdict(list)
        for thing in things:
            for field in fields:
                for key in self._keys(field, getattr(thing, field)):
                    self.named[key].append(thing)

    @staticmethod
    def _keys(field: str, name: str) -> list[tuple[str, bool, str]]:
        return [(field, True, name), (field, False, _normalised(name))] if name else []

    def find_all(self, name: str, *fields: str) -> list[Any]:
        keys = (key for field in fields or self.fields for key in self._keys(field, name))
        return next((self.named[key] for key in keys if key in self.named), [])

    def find(self, name: str, *fields: str) -> Any:
        return _only(self.find_all(name, *fields), self.fields[0])


def _only(found: list[Any], unique: str) -> Any:
    if len(found) > 1:
        raise InputError(f"fits more than one. Give the {unique}")
    return found[0] if found else None


def _given(row: SheetRow, column: str) -> str:
    """The cell, unless it stands for no value."""
    cell = row.cells.get(column, "")
    with suppress(InputError):
        return "" if is_blank(without_error(cell)) else cell
    return ""  # The error is reported under its column.


def _candidates(known: _Index, row: SheetRow) -> list[Any]:
    """The deployments that a row with no slug may mean: by external id, or by name among those with no other id."""
    name, external_id = redact(row.cells["name"]), _given(row, "external id")
    named = known.find_all(name, "name")
    if "external id" not in row.cells:
        return named
    # Ids that differ in letter case are different ids, unless the name agrees too.
    same = [one for one in known.find_all(external_id, "external_id") if one.external_id == external_id or one in named]
    return same or [one for one in named if is_blank(one.external_id)] or ([] if external_id else named)


class Planner:
    def __init__(self, table: Table, by: User) -> None:
        self.by, self.catalog = by, current_catalog()
        self.problems: list[Problem] = []
        self._teams = _Index(Team.objects.writable_by(by), "slug", "name")
        self._deployments: dict[int, _Index] = {}
        self._owners: dict[int, _Index] = {}
        # By team, the slug that has each external id once the rows so far are written.
        self._external_ids: dict[int, dict[str, str]] = {}
        self._first_rows: dict[tuple[str, str], SheetRow] = {}
        self._given_slugs = {
            (team.slug, _normalised(row.cells.get("slug", "")))
            for row in table.rows
            for team in self._teams.find_all(row.cells["team"])
        }
        self._day_first = day_comes_first(row.cells.get("last reviewed", "") for row in table.rows)
        self.plan = [planned for row in table.rows if (planned := self._plan(row))]

    @contextmanager
    def _checking(self, row: SheetRow, column: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            cell = Truncator(redact(row.cells.get(column, ""))).chars(60)
            self.problems.append((row.place, column, f"{f'“{cell}”' if cell else 'This cell'} {error.cause}."))
        except PermissionDenied as error:
            self.problems.append((row.place, column, str(error)))
        except ValidationError as error:
            self.problems.append((row.place, column, " ".join(error.messages)))

    def _plan(self, row: SheetRow) -> PlannedRow | None:
        team, slug, deployment = None, "", None
        with self._checking(row, "team"):
            team = self._teams.find(row.cells["team"])
            if not team:
                missing = "is not a team yet; an admin adds one under Settings"
                cause = missing if self.by.is_reviewer else "is not a team that you can change"
                raise InputError(cause if row.cells["team"] else "needs a team")
        if team and (row.cells["name"] or row.cells.get("slug")):
            with self._checking(row, "slug" if row.cells.get("slug") else "name"):
                slug, deployment = self._identify(row, team)
        old = details_of(deployment) if deployment else dict.fromkeys(DETAILS, "")
        if not deployment and "owner" in row.cells and not _given(row, "owner"):
            old["owner"] = self.by.username  # What it would have without the column.
        details = self._details(row, old, team, deployment)
        if team and slug and "external id" in details:
            with self._checking(row, "external id"):
                self._move_external_id(team, slug, old["external id"], details["external id"])
        changes = [(column.capitalize(), old[column], new) for column, new in details.items()]
        answers, answered, notes = self._answers(row, deployment)
        if not team:
            return None
        if slug and not deployment and (namesakes := self._deployments[team.pk].find_all(row.cells["name"], "name")):
            notes["External id"] = f"{team.slug}/{namesakes[0].slug} has the same name, and is another deployment."
        return PlannedRow(
            row=row.place,
            team=team.slug,
            slug=slug,
            name=details.get("name", old["name"]),
            stamp=stamp_of(deployment),
            details=details,
            answers=answers if answered else None,
            changes=changes + answered,
            notes=notes,
        )

    def _identify(self, row: SheetRow, team: Team) -> tuple[str, Any]:
        if team.pk not in self._deployments:
            held = list(with_answers(self.by).filter(team=team))
            self._deployments[team.pk] = _Index(held, "slug", "external_id", "name")
            self._external_ids[team.pk] = {one.external_id: one.slug for one in held}
        known, name = self._deployments[team.pk], redact(row.cells["name"])
        slug, external_id = without_error(row.cells.get("slug", "")), _given(row, "external id")
        if not _given(row, "slug") and not known.find(slug, "slug"):
            slug = ""
        if slug:
            deployment = known.find(slug, "slug")
            if not deployment and (not slug_re.match(slug) or len(slug) > _LONGEST["slug"] or redact(slug) != slug):
                raise InputError(f"is not a short id: up to {_LONGEST['slug']} letters, digits, - and _, and no secret")
        else:
            found = _candidates(known, row)
            # Among namesakes, one whose slug the sheet gives belongs to that other row.
            found = [one for one in found if (team.slug, _normalised(one.slug)) not in self._given_slugs] or found
            deployment, slug = _only(found, "slug"), _slug_of(name)
            if external_id and (known.find(slug, "slug") or (team.slug, slug) in self._first_rows):
                slug = f"{slug[:70]}-{hashlib.sha256(external_id.encode()).hexdigest()[:8]}"
            if not deployment and (not slug or known.find(slug, "slug")):
                raise InputError("makes no short id that is free in this team. Give one in a column named slug")
        slug = deployment.slug if deployment else slug
        if (first := self._first_rows.setdefault((team.slug, slug), row)) is not row:
            raise InputError(f"is the same deployment as row {first.place}. Remove one, or fill in their column slug")
        return slug, deployment

    def _move_external_id(self, team: Team, slug: str, old: str, new: str) -> None:
        if new and not is_blank(old) and _normalised(new) != _normalised(old):
            raise InputError(
                f"is not the external id of {team.slug}/{slug}, which is “{old}”. "
                "Give this row another short id in the column slug, or change the id on that deployment's page"
            )
        holders = self._external_ids[team.pk]
        if holders.get(old) == slug:
            del holders[old]
        if new and holders.setdefault(new, slug) != slug:
            raise taken_by(holders[new])

    def _details(self, row: SheetRow, old: dict[str, str], team: Team | None, deployment: Any) -> dict[str, str]:
        details: dict[str, str] = {}
        for column in DETAILS:
            cell = row.cells.get(column)
            if cell is None or column in ("team", "slug") or (deployment and is_export_of(cell, old[column])):
                continue
            with self._checking(row, column):
                new = self._detail(column, cell, team)
                if new is not None and new != old[column]:
                    self._check_allowed(column, new, deployment)
                    details[column] = new
        agent = details.get("agent", old["agent"] or "other")
        own_product = "" if agent == "other" else AGENT_LABELS[agent]
        follows_agent = "agent" in details and old["product"] in ("", *AGENT_LABELS.values())
        if details.get("product") == "" or (follows_agent and "product" not in details and not _given(row, "product")):
            details["product"] = own_product
        return {column: new for column, new in details.items() if new != old[column]}

    def _detail(self, column: str, cell: str, team: Team | None) -> str | None:
        """The value that a cell gives a detail, or None to leave the detail unchanged."""
        cell = without_error(cell)
        if column == "external id":
            cell = "" if is_blank(cell) else checked_external_id(cell)
        if column in _LONGEST:
            if column == "name" and not cell:
                raise InputError("needs a name")
            if len(text := cell if column == "external id" else redact(cell)) > _LONGEST[column]:
                raise InputError(f"is longer than the limit of {_LONGEST[column]} characters")
            return text
        if is_blank(cell):
            return "" if column == "owner" else None
        if column == "owner":
            return self._owner(cell, team) if team else None
        if column == "agent":
            return agent_in(cell)
        if column in _CHOICES:
            return str(choice_in(cell, _CHOICES[column]))
        day = read_date(cell, day_first=self._day_first)
        if not day.year >= 2000 or day > timezone.now().date():
            raise InputError("is in the future" if day.year >= 2000 else "is before the year 2000")
        return day.isoformat()

    def _owner(self, cell: str, team: Team) -> str:
        if team.pk not in self._owners:
            self._owners[team.pk] = _Index(colleagues([team.pk]), "username", "email")
        if not (owner := self._owners[team.pk].find(cell)):
            raise InputError("is not the user name or email address of an engineer in the team, or of a reviewer")
        return str(owner.username)

    def _check_allowed(self, column: str, new: Any, deployment: Deployment | None) -> None:
        if column == "last reviewed":
            require_reviewer(self.by, "say when a deployment was last reviewed")
            signed = deployment.reviews.aggregate(last=Max("signed_at"))["last"] if deployment else None
            if signed and new < signed.date().isoformat():
                raise InputError(f"is before its sign-off here on {signed.date()}. Empty the cell to keep that")
        elif column == "agent" and deployment:
            choose_agent(read_files(deployment.current_revision().own_files()), asked=new, fallback=None)
        else:
            check_rights(deployment, {column: new}, self.by)

    def _answers(self, row: SheetRow, deployment: Any) -> tuple[str, list[tuple[str, str, str]], dict[str, str]]:
        """The row's redacted answers as JSON, the changes to them, and notes on what files or others say."""
        earlier = Boundary.model_validate_json(deployment.answers_json) if deployment else Boundary()
        builder, touched = BoundaryBuilder.starting_from(earlier), []
        for path, cell in row.cells.items():
            if (spec := fact_specs().get(path)) and not is_export_of(cell, fact_cell(spec, earlier.value(path))):
                with self._checking(row, path):
                    builder.set(path, fact_in(cell, spec, earlier.value(path)), _SHEET)
                    touched.append(spec)
                if (
                    spec.confirmed_by
                    and spec.confirmed_by not in row.cells
                    and builder.get(path) != earlier.value(path)
                ):
                    # The earlier yes or no was about the earlier words.
                    builder.forget(spec.confirmed_by)
                    touched.append(fact_specs()[spec.confirmed_by])
        said = self._storable(row, builder.build(), earlier) if touched else earlier
        changed = [spec for spec in touched if earlier.value(spec.path) != said.value(spec.path)]
        changes = [(spec.title, _answer(spec, earlier), _answer(spec, said)) for spec in changed]
        notes = dict(_notes(changed, earlier, said, deployment)) if deployment and changed else {}
        for one in counted(said).unconfirmed if changed else ():
            notes[fact_specs()[one.fact].title] = f"Counts as unknown. {one.fix.replace('`', '')}"
        return said.model_dump_json(exclude_defaults=True, exclude={"origins"}), changes, notes

    def _storable(self, row: SheetRow, given: Boundary, earlier: Boundary) -> Boundary:
        """The answers as they would be stored. If they are refused, notes the problem and returns `earlier`."""
        with self._checking(row, "declared_controls" if given.declared_controls else ""):
            return storable_answers(given, said_by="", earlier=earlier, catalog=self.catalog)
        return earlier


def _answer(spec: FactSpec, answers: Boundary) -> str:
    """A fact's answer in words. A missing one is not called unknown, since a file may give the fact."""
    value = answers.value(spec.path)
    return "No answer" if value is None else describe(spec, value)


def _notes(
    changed: list[FactSpec], earlier: Boundary, said: Boundary, deployment: Deployment
) -> Iterator[tuple[str, str]]:
    boundary = deployment.current_revision().boundary
    read = as_read(boundary)
    conflicts = apply_answers(read, said).conflicts[len(read.conflicts) :]
    winners = {conflict_place(one)[0]: one.counted for one in conflicts}
    for spec in changed:
        value, origin = read.value(spec.path), read.origin(spec.path)
        if not origin or (is_answer(origin) and earlier.value(spec.path) is not None):
            continue
        given = f"“{Truncator(describe(spec, value)).chars(300)}” ({origin})."
        if is_answer(origin):
            yield spec.title, f"The organization's answer is {given}"
        else:
            yield spec.title, f"The files give {given}{_CONFLICTS.get(winners.get(spec.path), '')}"
