"""Checks one component against the advisories held."""

from collections.abc import Iterable

from audits.advisories import versions
from audits.advisories.model import Advisory, Check, Component, newest
from audits.advisory_match import AdvisoryMatch
from audits.boundary import SEVERITIES

_MAX_NAMED = 3


def check(component: Component, advisories: Iterable[Advisory]) -> Check:
    def cannot_tell(reason: str) -> Check:
        return Check(component=component, outcome="cannot_tell", reason=reason)

    package, version = component.package or "", (component.version or "").strip()
    if obstacle := _obstacle(component.name, package, version):
        return cannot_tell(obstacle)
    held = [record for record in newest(advisories) if not record.withdrawn and package in record.packages]
    if not held:
        return cannot_tell(f"No advisory record is held for {package}, so there is nothing to compare it with.")
    if not versions.is_readable(package, version):
        return cannot_tell(f'"{version}" cannot be read as a version of {package}.')

    verdicts = {
        record.id: versions.combine(package, [versions.judge(e, version) for e in record.affected if e.key == package])
        for record in held
    }
    matches = [_match(package, group, verdicts) for group in _alias_groups(held) if _hits(group, verdicts)]
    if matches:
        matches.sort(key=lambda match: (-SEVERITIES.index(match.severity), match.id))
        count = "1 advisory" if len(matches) == 1 else f"{len(matches)} advisories"
        reason = f"{component.name} {version} is affected by {count}: {_some([match.id for match in matches])}."
        return Check(component=component, outcome="affected", reason=reason, matches=matches)
    if undecided := [name for name, verdict in verdicts.items() if verdict.affected is None]:
        return cannot_tell(
            f"Version {version} cannot be compared with {_some(undecided)}, "
            "where what is affected is given only as commits, or in no form that can be ordered."
        )
    reason = (
        f"None of the {len(held)} records held for {package} matches version {version}."
        if len(held) > 1
        else f"The 1 record held for {package} does not match version {version}."
    )
    return Check(component=component, outcome="no_match", reason=reason)


def _obstacle(name: str, package: str, version: str) -> str | None:
    if not package:
        return f"The package behind {name} is not known, so no advisory can be looked up."
    if ":" not in package:
        return f'The package "{package}" names no ecosystem; write it as ecosystem:name, such as npm:{package}.'
    if not version:
        return f"The version of {name} is not known, or is not pinned."
    if not versions.is_exact(version):
        return f'"{version}" is not one exact version of {name}, such as 1.2.3.'
    if versions.is_distribution_build(version):
        return f'"{version}" is a distribution\'s build of {name}, which may hold fixes that its number does not show.'
    return None


def _alias_groups(records: list[Advisory]) -> list[list[Advisory]]:
    """Records that share a name, directly or through others, describe one flaw."""
    groups: list[tuple[set[str], list[Advisory]]] = []
    for record in records:
        names, members, apart = {record.id, *record.aliases}, [record], []
        for other_names, others in groups:
            if names.isdisjoint(other_names):
                apart.append((other_names, others))
            else:
                names |= other_names
                members += others
        groups = [*apart, (names, members)]
    return [sorted(members, key=lambda record: record.id) for _, members in groups]


def _hits(group: list[Advisory], verdicts: dict[str, versions.Verdict]) -> list[Advisory]:
    return [record for record in group if verdicts[record.id].affected]


def _match(package: str, group: list[Advisory], verdicts: dict[str, versions.Verdict]) -> AdvisoryMatch:
    hits = _hits(group, verdicts)
    rated = [record for record in group if record.rated] or group
    return AdvisoryMatch(
        id=hits[0].id,
        aliases=sorted({name for record in group for name in (record.id, *record.aliases)} - {hits[0].id}),
        summary=next((record.summary for record in hits + group if record.summary), ""),
        severity=max((record.severity for record in rated), key=SEVERITIES.index),
        url=next((record.url for record in hits + group if record.url), ""),
        fixed=versions.combine(package, [verdicts[record.id] for record in hits]).fixed,
    )


def _some(names: list[str]) -> str:
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + (f" and {more} more" if more > 0 else "")
