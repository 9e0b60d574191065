"""What differs between two assessments of one deployment."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from audits.core.assessment.baseline import other_keys
from audits.core.assessment.results import Assessment, Finding
from audits.core.assessment.subjects import subject_name
from audits.core.boundary.base import Frozen
from audits.core.catalog.schema import Catalog

ChangeKind = Literal["verdict", "category", "composition", "finding", "severity"]


class Change(Frozen):
    kind: ChangeKind
    subject: str
    name: str
    # States or severities. A finding is "open" or "accepted". None where it was absent on that side.
    before: str | None
    after: str | None


def changes_between(old: Assessment | None, new: Assessment, catalog: Catalog) -> list[Change]:
    """The changes from `old` to `new`. With no `old`, only the verdict and the findings are listed."""
    verdicts = [{"": one.judgement.verdict} if one and one.judgement else {} for one in (old, new)]
    changes = [Change(kind="verdict", name="Verdict", **one) for one in _differing(*verdicts)]
    if old:
        parts: dict[ChangeKind, str] = {"category": "coverage", "composition": "compositions"}
        for kind, part in parts.items():
            states = ({name: cell.state for name, cell in getattr(one, part).items()} for one in (old, new))
            changes += [
                Change(kind=kind, name=subject_name(catalog, one["subject"]), **one) for one in _differing(*states)
            ]
    before, after = ({finding.key: finding for finding in one.findings} if one else {} for one in (old, new))
    # One that is merged, or has become a question or a note, is not fixed, and one that stands alone again is not new.
    aside = [*new.merged_findings, *new.open_questions, *new.notes]
    unfixed = {key for one in aside for key in (one.key, *other_keys(one))}
    before = {key: one for key, one in before.items() if key not in unfixed}
    before |= {one.key: one for one in (old.merged_findings if old else ()) if one.key in after}
    statuses = ({key: _status(finding) for key, finding in side.items()} for side in (before, after))
    titles = {key: finding_name(catalog, one.title, one.subject) for key, one in (before | after).items()}
    was = {key: before[same] for key, one in after.items() for same in (*other_keys(one), key) if same in before}
    severities = ({key: side[key].severity for key in was} for side in (was, after))
    changes += [Change(kind="finding", name=titles[one["subject"]], **one) for one in _differing(*statuses)]
    return changes + [Change(kind="severity", name=titles[one["subject"]], **one) for one in _differing(*severities)]


def finding_name(catalog: Catalog, title: str, subject: str) -> str:
    return f"{title}: {subject_name(catalog, subject)}" if subject else title


def _status(finding: Finding) -> str:
    return "accepted" if finding.accepted_until else "open"


def _differing(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    for subject in {**before, **after}:
        if before.get(subject) != after.get(subject):
            yield {"subject": subject, "before": before.get(subject), "after": after.get(subject)}
