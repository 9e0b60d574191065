"""Who has a campaign's fault, and how far each team has come. Every status is read from the latest audits."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Case, CharField, Count, Exists, F, OuterRef, Q, QuerySet, Value, When
from django.utils import timezone

from audits.core.assessment.changes import finding_name
from audits.core.assessment.findings import GAP_RULES
from audits.core.catalog import Catalog
from audits.models import Audit, Campaign, CampaignItem, CampaignTicket, Deployment, Finding, Lifecycle, Place, Trigger
from audits.models.findings import FindingQuerySet, is_accepted
from audits.queries.deployments import Selection
from audits.queries.exposure import EXPOSED, Exposure, find_exposure
from governance.accounts.models import Role, User

Status = CampaignItem.Status
_ADVISORY_RULES = ("advisory-match", "advisory-possible")
# Audits that follow a change in the deployment, and those that follow a change in what is asked of it.
_OWN_CHANGES = (Trigger.REVISION, Trigger.INHERITED, Trigger.EVIDENCE, Trigger.SILENCE)
_OTHER_DEMANDS = (Trigger.ADVISORY, Trigger.CATALOG, Trigger.RULING)


class Detail(NamedTuple):
    """One place where a deployment has the fault."""

    deployment: int
    message: str
    fix: str
    file: str
    # Null for a search's match.
    finding: Finding | None = None

    @property
    def key(self) -> str:
        """Of the finding that stands for it in its deployment's assessment."""
        return (self.finding.became or self.finding.key) if self.finding else ""


def _unfixed() -> FindingQuerySet:
    """With those that closed only because they were merged into another, or became a question."""
    return Finding.objects.filter(Q(closed_at=None) | ~Q(became__in=("", "note")))


@dataclass(frozen=True)
class CampaignCause:
    """A campaign's fault across all teams. Scope what it returns before showing it."""

    campaign: Campaign

    @cached_property
    def exposure(self) -> Exposure:
        """Raises TermsError for a search that cannot be read."""
        return find_exposure(User(role=Role.AUDITOR), self.campaign.search, Selection()).only(*EXPOSED)

    def findings(self) -> FindingQuerySet:
        one = self.campaign
        return _unfixed().filter(Q(key=one.key) if one.key else Q(rule=one.rule, subject=one.subject))

    def name(self, catalog: Catalog) -> str:
        if self.campaign.search:
            return f"Exposure to {self.campaign.search}"
        rule = catalog.rules.get(self.campaign.rule)
        return finding_name(catalog, rule.title if rule else self.campaign.rule, self.campaign.subject)

    def affected(self) -> QuerySet[Deployment]:
        """The deployments within its filters that have the fault."""
        rows = self.exposure.rows if self.campaign.search else self.findings().open()
        found = Deployment.objects.filter(pk__in=rows.values("deployment")).exclude(lifecycle=Lifecycle.RETIRED)
        return Selection(**self.campaign.selection).narrow(found)

    def items(self) -> QuerySet[Any]:
        """Each with its `status`."""
        items = CampaignItem.objects.filter(campaign=self.campaign)
        if self.campaign.ended_at:
            return items.annotate(status=F("logged_status"))
        is_present, is_open = self._search_conditions() if self.campaign.search else self._finding_conditions()
        status = Case(
            When(deployment__lifecycle=Lifecycle.RETIRED, then=Value(Status.RETIRED)),
            When(is_open, then=Value(Status.OPEN)),
            When(is_present, then=Value(Status.ACCEPTED)),
            # Why it went is settled once, so that a later push of something else does not pass for its fix.
            When(logged_status__in=(Status.FIXED, Status.NO_LONGER_APPLIES), then=F("logged_status")),
            When(self._went_by_own_change(), then=Value(Status.FIXED)),
            default=Value(Status.NO_LONGER_APPLIES),
            output_field=CharField(),
        )
        return items.annotate(status=status)

    def _went_by_own_change(self) -> Q:
        """Where what is asked of it changed too, it cannot be told which took the fault away, so that is no fix."""
        since = Audit.objects.filter(deployment=OuterRef("deployment"), pk__gt=OuterRef("faulty_audit"))
        other_demand = Q(trigger__in=_OTHER_DEMANDS) & ~Q(changes=[])
        if self.campaign.rule in GAP_RULES:
            # A push can bring another tier along with its files.
            other_demand |= ~Q(tier=OuterRef("faulty_audit__tier"))
        return Q(Exists(since.filter(trigger__in=_OWN_CHANGES)), ~Exists(since.filter(other_demand)))

    def _finding_conditions(self) -> tuple[Q, Q]:
        found, rule = self.findings(), self.campaign.rule
        if rule in GAP_RULES:
            # An untested control that has turned into a gap has not been fixed.
            found = _unfixed().filter(rule__in={rule, "baseline-gap"}, subject=self.campaign.subject)
        elif rule in _ADVISORY_RULES:
            # A further advisory, or a pin to an affected version, closes one finding and opens another.
            since = self.campaign.started_at or timezone.now()
            found |= _unfixed().filter(rule__in=_ADVISORY_RULES, opened_at__gte=since)
        found = found.filter(deployment=OuterRef("deployment"))
        return Q(Exists(found)), Q(Exists(found.exclude(is_accepted())))

    def _search_conditions(self) -> tuple[Q, Q]:
        """Only a search for an advisory has findings, and so something that can be accepted."""
        own = Q(deployment=OuterRef("deployment"))
        is_present = Q(Exists(self.exposure.rows.filter(own)))
        if not self.exposure.advisories:
            return is_present, is_present
        found = _unfixed().filter(own, rule__in=_ADVISORY_RULES)
        return is_present, is_present & Q(Exists(found.exclude(is_accepted())) | ~Exists(found))

    def to_send(self) -> QuerySet[Any]:
        """The open items that belong in a repository's ticket. What is on a laptop does not."""
        found = self.items().filter(status=Status.OPEN, deployment__repository__isnull=False)
        return found.exclude(deployment__place=Place.MACHINE)

    def details(self, deployments: list[int]) -> dict[int, list[Detail]]:
        if self.campaign.search:
            rows = self.exposure.rows.filter(deployment__in=deployments).order_by("package", "version", "name", "file")
            found = [
                Detail(
                    one.deployment_id,
                    f"`{one.label} {one.version}".strip() + f"`. {self.exposure.reason(one)}",
                    "",
                    one.file,
                )
                for one in rows
            ]
        else:
            findings = self.findings().exclude(is_accepted()).filter(deployment__in=deployments)
            found = [Detail(one.deployment_id, one.message, one.fix, one.file, one) for one in findings.order_by("key")]
        by_deployment = defaultdict(list)
        for one in found:
            by_deployment[one.deployment].append(one)
        return dict(by_deployment)


class TeamProgress(NamedTuple):
    slug: str
    name: str
    open: int
    fixed: int
    accepted: int
    retired: int
    no_longer_applies: int

    @property
    def total(self) -> int:
        return self.open + self.closed

    @property
    def closed(self) -> int:
        return self.fixed + self.accepted + self.retired + self.no_longer_applies


def visible_items(cause: CampaignCause, user: User) -> QuerySet[Any]:
    teams, items = user.reads_teams, cause.items()
    return items if teams is None else items.filter(deployment__team__in=teams)


def progress(cause: CampaignCause, user: User) -> tuple[TeamProgress, list[TeamProgress]]:
    """Of all the teams that the user may see, and of each. The team with most left to do comes first."""
    rows = visible_items(cause, user).values_list("deployment__team__slug", "deployment__team__name", "status")
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for slug, name, status, count in rows.annotate(count=Count("pk")):
        counts[slug, name][status] = count
    teams = [TeamProgress(*team, *(own[status] for status in Status.values)) for team, own in counts.items()]
    whole = sum(counts.values(), Counter[str]())
    total = TeamProgress("", "", *(whole[status] for status in Status.values))
    return total, sorted(teams, key=lambda one: (-one.open, one.name))


def tickets_by_repository(campaign: Campaign, items: list[Any]) -> dict[int, CampaignTicket]:
    found = campaign.tickets.filter(repository__in={one.deployment.repository_id for one in items})
    return {one.repository_id: one for one in found.select_related("repository")}


def ticket_counts(campaign: Campaign) -> Counter[str]:
    """How many tickets have each status. It is for those who see every team."""
    return Counter(one.status for one in campaign.tickets.defer("title", "body", "files_json"))
