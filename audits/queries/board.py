"""What the board's page says of the worst causes."""

from typing import NamedTuple

from django.db.models import Count
from django.db.models.functions import Coalesce

from audits.core.catalog import Catalog
from audits.models import Finding
from audits.queries.deployments import Selection, active_deployments
from audits.queries.finding_groups import FindingGroup, FindingGroups
from governance.accounts.models import User

_CAUSES = 5


class OwnedCause(NamedTuple):
    group: FindingGroup
    # Each person, or None for nobody, with the team and the number of findings. The most come first.
    owners: list[tuple[str | None, str, int]]


def worst_causes(user: User, selection: Selection, catalog: Catalog) -> tuple[list[OwnedCause], int]:
    """The five gravest among the active deployments, and how many causes there are."""
    findings = Finding.objects.visible_to(user).open().filter(deployment__in=active_deployments(user, selection))
    groups = FindingGroups(findings, catalog)
    owned = findings.annotate(person=Coalesce("assignee__username", "deployment__owner__username"))
    counted = (
        owned.values_list("person", "team__name").annotate(count=Count("pk")).order_by("-count", "team__name", "person")
    )
    return [OwnedCause(one, list(counted.filter(key=one.example.key))) for one in groups[:_CAUSES]], len(groups)
