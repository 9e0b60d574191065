"""What the board's page says of the worst causes. They are those of "Do next", so that the two pages agree."""

from typing import NamedTuple

from django.db.models import Count, Q
from django.db.models.functions import Coalesce

from audits.core.assessment.changes import finding_name
from audits.core.boundary import SEVERITIES
from audits.core.catalog import Catalog
from audits.models import Finding
from audits.models.findings import FindingQuerySet, is_accepted, is_overdue
from audits.queries.deployments import Selection, active_deployments
from audits.queries.overview import NextStep, do_next
from governance.accounts.models import User

_CAUSES = 5


class OwnedCause(NamedTuple):
    """Every number counts deployments."""

    name: str
    deployments: int
    # The gravest, and where it is that grave.
    severity: str
    that_grave: int
    overdue: int
    # Each person, or None for nobody, with the team. The most come first.
    owners: list[tuple[str | None, str, int]]


def _open_findings(user: User, selection: Selection) -> FindingQuerySet:
    return Finding.objects.visible_to(user).open().filter(deployment__in=active_deployments(user, selection))


def worst_causes(user: User, selection: Selection, catalog: Catalog) -> list[OwnedCause]:
    to_do = _open_findings(user, selection).unaccepted().filter(weight__gt=0)
    steps = do_next(user, selection, catalog)[:_CAUSES]
    return [_cause(one, to_do.filter(rule=one.rule, subject=one.subject), catalog) for one in steps]


def count_accepted(user: User, selection: Selection) -> int:
    return _open_findings(user, selection).filter(is_accepted()).count()


def _deployments(condition: Q | None = None) -> Count:
    return Count("deployment", distinct=True, filter=condition)


def _cause(step: NextStep, findings: FindingQuerySet, catalog: Catalog) -> OwnedCause:
    counted = {name: Q(severity=name) for name in SEVERITIES} | {"overdue": is_overdue()}
    counts = findings.aggregate(**{name: _deployments(condition) for name, condition in counted.items()})
    severity = max(filter(counts.get, SEVERITIES), key=SEVERITIES.index, default=step.example.severity)
    owned = findings.annotate(person=Coalesce("assignee__username", "deployment__owner__username"))
    owners = owned.values_list("person", "team__name").annotate(count=_deployments())
    return OwnedCause(
        name=finding_name(catalog, step.example.title, step.subject),
        deployments=step.deployments,
        severity=severity,
        that_grave=counts[severity] or step.deployments,
        overdue=counts["overdue"],
        owners=list(owners.order_by("-count", "team__name", "person")),
    )
