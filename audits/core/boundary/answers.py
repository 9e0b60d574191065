"""Joins what people said to what files said.

A person fills what is unknown and overrules a default or an assumption, since flags and server-delivered policy
appear in no file. Against a line in a file, the less protective value counts: a claim cannot close a hole that
a file shows. Every disagreement, other than with an assumption, is kept as a conflict.

An answer for many deployments was given without seeing their files, so it only fills what they leave open.
"""

from typing import Any

from audits.core.boundary.base import Item
from audits.core.boundary.builder import BoundaryBuilder
from audits.core.boundary.confirmation import SOMEONE, as_meant, claims, counted, without_unnamed_claims
from audits.core.boundary.facts import FactSpec, closed_questions, conflict_place, fact_specs, item_specs, known_facts
from audits.core.boundary.model import Boundary, Conflict, Origin, entry_key, entry_path

FOR_THE_ORGANIZATION, FOR_THE_SOURCE, FOR_THE_TEAM = " for the organization", " for the source", " for the team"
# What follows the author's name in the origin of an answer that many deployments inherit. The widest comes first.
SHARED = (FOR_THE_ORGANIZATION, FOR_THE_SOURCE, FOR_THE_TEAM)
# In a set of answers, the origin of an entry's name where the person only described an entry that was already there.
NAMED_ELSEWHERE = Origin(kind="file", detail="the deployment's files")


def name_path(path: str, entry: Item | str) -> str:
    return f"{entry_path(path, entry)}.name"


def only_describes(answers: Boundary, path: str, entry: Item | str) -> bool:
    """Whether the answer only describes an entry that a file lists. Such an answer never adds the entry."""
    return answers.origins.get(name_path(path, entry)) == NAMED_ELSEWHERE


def without_unused_descriptions(answers: Boundary, boundary: Boundary) -> Boundary:
    """`answers` without the descriptions of entries that `boundary` does not have."""
    if NAMED_ELSEWHERE not in answers.origins.values():
        return answers
    builder = BoundaryBuilder.starting_from(answers)
    for path, value in known_facts(answers).items():
        for entry in value if isinstance(value, list) else ():
            if only_describes(answers, path, entry) and entry_path(path, entry) not in boundary.origins:
                builder.remove(path, entry)
                del builder.origins[name_path(path, entry)]
                if not builder.get(path):
                    builder.forget(path)
    return builder.build()


def attribute(answers: Boundary, origin: Origin, *, earlier: Boundary | None = None) -> Boundary:
    """Keep only the facts of `answers`, credited to `origin`, or to whoever gave the same answer `earlier`."""
    builder = BoundaryBuilder(answers.agent.name)
    for path, value in known_facts(answers).items():
        unchanged = earlier is not None and earlier.value(path) == value
        builder.set(path, value, (earlier.origin(path) if earlier and unchanged else None) or origin)
        for entry in value if isinstance(value, list) else ():
            if only_describes(answers, path, entry):
                builder.origins[name_path(path, entry)] = NAMED_ELSEWHERE
    return builder.build()


def overlay(general: Boundary, specific: Boundary) -> Boundary:
    """Merge two sets of answers. Values of `specific` replace those of `general`, and lists are joined."""
    builder = BoundaryBuilder(specific.agent.name)
    for answers in (general, specific):
        facts = as_meant(answers)
        for closed, described in closed_questions().items():
            # A yes in one set must not confirm a description in the other.
            if closed in facts or described.path in facts:
                builder.forget(closed)
                if not described.is_list or not builder.get(described.path):
                    builder.forget(described.path)
        for path, value in facts.items():
            if isinstance(value, list) and value:
                for item in value:
                    if only_describes(answers, path, item) and entry_path(path, item) not in builder.origins:
                        builder.origins[name_path(path, item)] = NAMED_ELSEWHERE
                    builder.add(path, item, answers.origin(path, item) or SOMEONE, replace=True)
            else:
                builder.set(path, value, answers.origin(path) or SOMEONE)
    return builder.build()


def yields_to(origin: Origin | None, said_for: str) -> bool:
    """Whether a fact with this origin takes a shared answer. `said_for` is one of `SHARED`."""
    if origin is None or origin.kind == "assumption":
        return True
    return is_answer(origin) and origin.detail.endswith(SHARED[: SHARED.index(said_for) + 1])


def left_open(shared: Boundary, read: Boundary) -> Boundary:
    """The `shared` answers, without those on facts that were `read` from files. A list can still gain entries."""
    builder = BoundaryBuilder.starting_from(shared)
    for path, said in known_facts(shared).items():
        fact = closed_questions()[path].path if path in closed_questions() else path
        shown, origin, person = read.value(fact), read.origin(fact), shared.origin(path) or SOMEONE
        if shown is None or origin is None or origin.kind == "assumption":
            continue
        # A manifest is a claim too. Where the organization's differs, the less protective one counts.
        if origin.kind == "person" and person.detail.endswith(FOR_THE_ORGANIZATION):
            continue
        if not (isinstance(said, list) and said):
            builder.forget(path)
            continue
        entries = {entry.key: entry for entry in shown if isinstance(entry, Item)}
        for entry in said:
            if known := entries.get(entry_key(entry)):
                builder.amend(path, entry.model_copy(update=known.model_dump(exclude_none=True)))
    return builder.build()


def apply_answers(read: Boundary, answers: Boundary) -> Boundary:
    """The boundary that was `read` from files, with `answers` applied."""
    builder = BoundaryBuilder.starting_from(read)
    facts, unconfirmed = counted(answers)
    for path, said in facts.items():
        spec = fact_specs()[path]
        person = answers.origin(spec.confirmed_by or path) or answers.origin(path) or SOMEONE
        if spec.confirmed_by and any(one.fact == path for one in read.unconfirmed):
            # A manifest's words may mean "not here", which a general answer does not settle.
            if person.detail.endswith(SHARED):
                continue
            if not spec.is_list:
                builder.unconfirmed = [one for one in builder.unconfirmed if one.fact != path]
        if spec.is_list:
            _join_list(builder, path, said, answers, person)
        elif builder.get(path) != said:
            builder.set(path, *_settle(builder, spec, path, builder.get(path), read.origin(path), said, person))
        elif (origin := read.origin(path)) and origin.kind == "assumption":
            builder.set(path, said, person)
        if spec.confirmed_by and not any(one.fact == path for one in unconfirmed):
            value = builder.get(path)
            builder.set(spec.confirmed_by, bool(claims(value) if spec.is_list else value), builder.origins[path])
    builder.unconfirmed += unconfirmed
    return builder.build()


def as_read(boundary: Boundary) -> Boundary:
    """The boundary as the files give it: they win each conflict, and entries that people added are removed."""
    builder = BoundaryBuilder.starting_from(boundary)
    # The latest first, since an answer can overrule a manifest that overruled a file.
    for conflict in reversed(boundary.conflicts):
        if conflict.counted == "files":
            continue
        path, key, name = conflict_place(conflict)
        if not name:
            builder.set(path, conflict.files_say, conflict.files_origin)
        elif item := next((one for one in builder.get(path) or [] if one.key == key), None):
            builder.amend(path, item.model_copy(update={name: conflict.files_say}))
    for path, value in known_facts(boundary).items():
        for item in value if isinstance(value, list) else ():
            if _remoteness(boundary.origin(path, item)) > _remoteness(boundary.origin(path)):
                builder.remove(path, item)
    return builder.build()


def _remoteness(origin: Origin | None) -> int:
    """0 for an agent's own file, 1 for a manifest and 2 for an answer."""
    return 2 if is_answer(origin) else int(origin is not None and origin.kind == "person")


def is_answer(origin: Origin | None) -> bool:
    """Whether a person gave the fact as an answer. A manifest counts as a file."""
    return origin is not None and origin.kind == "person" and not origin.file


def is_own_answer(origin: Origin) -> bool:
    return is_answer(origin) and not origin.detail.endswith(SHARED)


def _settle(
    builder: BoundaryBuilder, spec: FactSpec, path: str, read: Any, source: Origin | None, said: Any, person: Origin
) -> tuple[Any, Origin]:
    if read is None or source is None or source.kind == "assumption":
        return said, person
    if spec.confirmed_by and read and said:
        # Both say that it is there, and only the words differ.
        return read, source
    order = spec.weakest_first
    is_weaker = not said if spec.confirmed_by else bool(order) and order.index(said) < order.index(read)
    person_counts = source.kind == "default" or is_weaker
    builder.conflicts.append(
        Conflict(
            fact=path,
            files_say=read,
            files_origin=source,
            person_says=said,
            person_origin=person,
            counted="person" if person_counts else "files",
        )
    )
    return (said, person) if person_counts else (read, source)


def _join_list(builder: BoundaryBuilder, path: str, said: list[Any], answers: Boundary, person: Origin) -> None:
    read = {entry_key(item): item for item in builder.get(path) or []}
    if said:
        said = [item for item in said if entry_key(item) in read or not only_describes(answers, path, item)]
        if not said:
            return
    # "No deny rules" does not dispute a file's allow rules.
    disputed = claims(read.values()) if fact_specs()[path].confirmed_by and answers.value(path) is None else read
    if disputed and not said:
        builder.conflicts.append(
            Conflict(
                fact=path,
                files_say=list(read),
                files_origin=builder.origins[entry_path(path, next(iter(read)))],
                person_says=[],
                person_origin=person,
                counted="files",
            )
        )
    builder.extend(path, (), person)
    for item in said:
        if entry_key(item) not in read:
            builder.add(path, without_unnamed_claims(item), answers.origin(path, item) or person)
        elif isinstance(item, Item):
            builder.amend(path, _join_item(builder, path, read[item.key], item, person))


def _join_item(builder: BoundaryBuilder, path: str, read: Item, said: Item, person: Origin) -> Item:
    place = entry_path(path, read)
    changes = {}
    for name, spec in item_specs(type(read)).items():
        was, answer = getattr(read, name), getattr(said, name)
        if answer is not None and answer != was:
            changes[name], origin = _settle(
                builder, spec, f"{place}.{name}", was, builder.origins[place], answer, person
            )
            if origin is person:
                builder.origins[f"{place}.{name}"] = person
    return read.model_copy(update=changes)
