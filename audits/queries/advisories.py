"""The software that deployments run, and how current the advisories are."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max, QuerySet
from django.utils import timezone

from audits.core.advisories import Component, check
from audits.core.assessment import Assessment
from audits.core.assessment.wording import day
from audits.models import AdvisoryRecord, Heartbeat, Software
from governance.accounts.models import User

# The refresh is daily, so this allows for a long weekend's outage.
CURRENT_FOR = timedelta(days=7)
# The heartbeat that dates the last complete export to be imported.
COMPLETE_IMPORT = "advisory-import"


class AdvisoryFeed(NamedTuple):
    refreshed_at: datetime | None
    # Empty while the advisories are current.
    warning: str


def advisory_feed() -> AdvisoryFeed:
    """An imported file is a refresh only where the operator says that it is complete."""
    refreshes = Heartbeat.objects.filter(job__in=[Heartbeat.ADVISORY_REFRESH, COMPLETE_IMPORT])
    at = refreshes.aggregate(latest=Max("finished_at"))["latest"]
    if at is None:
        warning = (
            "Advisories have never been refreshed from OSV. Only the sample that ships with execmap and imported "
            "files are checked, so a known flaw may be missing."
        )
    elif at + CURRENT_FOR <= timezone.now():
        warning = f"Advisories were last refreshed from OSV on {day(at)}, so a flaw published since may be missing."
    else:
        warning = ""
    return AdvisoryFeed(at, warning)


def software_in_use(user: User) -> QuerySet[Software]:
    return Software.objects.visible_to(user).assessed().select_related("deployment__team")


def advisories_since(assessment: Assessment) -> list[str]:
    """The ids of advisories that match its software today, or may, and that it did not count."""
    software = [one for one in assessment.software if one.package and not one.blocked]
    rows = AdvisoryRecord.objects.filter(packages__package__in=[one.package for one in software]).distinct()
    held, found = [row.advisory for row in rows], set()
    for one in software:
        known = {name for match in (*one.matches, *one.possible_matches) for name in (match.id, *match.aliases)}
        today = check(Component.model_validate(one.model_dump(include={"role", "name", "package", "version"})), held)
        found |= {
            match.id
            for match in (*today.matches, *today.possible_matches)
            if known.isdisjoint({match.id, *match.aliases})
        }
    return sorted(found)
