"""Events between `since` and `until`, for the daily summary and for Slack. Each is dated, so it is reported once."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse

from audits.core.assessment.changes import finding_name
from audits.core.assessment.findings import GAP_RULES
from audits.core.assessment.subjects import subject_name
from audits.core.boundary import SEVERITIES
from audits.core.catalog import Catalog
from audits.models import Acceptance, Audit, Campaign, CampaignItem, Deployment, Evidence, Finding, Lifecycle, Review
from audits.models.audits import GRACE
from audits.queries.campaigns import CampaignCause
from audits.queries.catalog import current_catalog
from audits.queries.links import absolute
from governance.accounts.models import Role, User

_MOST_ITEMS = 10
_NOTICE = timedelta(days=7)
_ALL, _NONE = Q(pk__isnull=False), Q(pk__isnull=True)


@dataclass(frozen=True)
class SummaryItem:
    text: str
    url: str


@dataclass(frozen=True)
class SummarySection:
    what: str
    count: int
    items: list[SummaryItem]
    url: str
    escalates: bool

    @property
    def more(self) -> int:
        return self.count - len(self.items)


def _item(text: str, deployment: Deployment, path: str) -> SummaryItem:
    # On one line, so that a name cannot pose as another part of the message.
    return SummaryItem(
        " ".join(f"{deployment.name} ({deployment.team.name}){text and ': '}{text}".split()), absolute(path)
    )


def _finding(row: Finding, catalog: Catalog) -> SummaryItem:
    name = finding_name(catalog, row.title, row.subject)
    return _item(f"{name} ({row.severity})", row.deployment, row.get_absolute_url())


def _review(row: Review, catalog: Catalog) -> SummaryItem:
    return _item("", row.deployment, reverse("deployment_audits", args=[row.deployment.team.slug, row.deployment.slug]))


def _evidence(row: Evidence, catalog: Catalog) -> SummaryItem:
    return _item(subject_name(catalog, row.subject), row.deployment, row.get_absolute_url())


def _audit(row: Audit, catalog: Catalog) -> SummaryItem:
    stale = ", ".join(one["name"] for one in row.changes if one["after"] == "stale")
    return _item(stale, row.deployment, row.get_absolute_url())


def _campaign_item(row: CampaignItem, catalog: Catalog) -> SummaryItem:
    text = f"{row.campaign.name}, due {row.campaign.deadline.day} {row.campaign.deadline:%b}"
    return _item(text, row.deployment, row.campaign.get_absolute_url())


_ITEMS: dict[type, Callable[[Any, Catalog], SummaryItem]] = {
    Finding: _finding,
    Review: _review,
    Evidence: _evidence,
    Audit: _audit,
    CampaignItem: _campaign_item,
}


def _section(one: str, many: str, rows: QuerySet[Any], page: str, query: str = "") -> SummarySection:
    items = []
    if count := rows.count():
        item, catalog = _ITEMS[rows.model], current_catalog()
        items = [item(row, catalog) for row in rows.select_related("deployment__team")[:_MOST_ITEMS]]
    return SummarySection(one if count == 1 else many, count, items, absolute(reverse(page) + query), "overdue" in one)


def mail_recipients() -> QuerySet[User]:
    """The users who get a daily summary."""
    return User.objects.filter(is_active=True, role__in=[Role.ADMIN, Role.SECURITY, Role.ENGINEER]).exclude(email="")


def _gets_no_summary(person: str) -> Q:
    """Matches rows where the field `person` is empty, or names a user who gets no summary about the deployment."""
    sees_it = Q(teams=OuterRef("deployment__team")) | ~Q(role=Role.ENGINEER)
    return Q(~Exists(mail_recipients().filter(sees_it, pk=OuterRef(person))))


def _own(user: User) -> Q:
    return Q(deployment__owner=user) | Q(_gets_no_summary("deployment__owner"), deployment__team__in=user.teams.all())


def _worsened(audits: QuerySet[Audit]) -> tuple[list[int], list[int], list[int]]:
    """The findings that grew graver, those that lost their acceptance, and the audits that found stale evidence."""
    graver, unaccepted, stale = set(), set(), []
    for pk, deployment, changes in audits.values_list("pk", "deployment", "changes").iterator():
        for one in changes:
            if one["kind"] == "severity" and SEVERITIES.index(one["after"]) > SEVERITIES.index(one["before"]):
                graver.add((deployment, one["subject"]))
            elif (one["before"], one["after"]) == ("accepted", "open"):
                unaccepted.add((deployment, one["subject"]))
        if any(one["after"] == "stale" for one in changes):
            stale.append(pk)
    return _findings_of(graver), _findings_of(unaccepted), stale


def _findings_of(causes: set[tuple[int, str]]) -> list[int]:
    near = Finding.objects.filter(deployment__in={pk for pk, _ in causes}, key__in={key for _, key in causes})
    return [pk for pk, deployment, key in near.values_list("pk", "deployment", "key") if (deployment, key) in causes]


def _still_a_gap() -> Q:
    """Matches a closed gap finding that another replaced when its cell became known or unknown. Nothing was fixed."""
    gaps = Finding.objects.open().filter(rule__in=GAP_RULES)
    return Q(Exists(gaps.filter(deployment=OuterRef("deployment"), subject=OuterRef("subject"))), rule__in=GAP_RULES)


def _campaign_reminders(since: datetime, until: datetime, assignee: User | None) -> tuple[Q, Q]:
    """Matches the open items to remind of, and those among whose findings one is the assignee's.

    An item is named when it opens, the day before the deadline, and each week counted from the deadline.
    """
    reminded, assigned = _NONE, _NONE
    for campaign in Campaign.objects.running().filter(started_at__lte=until):
        cause = CampaignCause(campaign)
        items = cause.items().filter(status=CampaignItem.Status.OPEN)
        weekly = until - (until - campaign.deadline) % _NOTICE
        if not any(since < moment <= until for moment in (weekly, campaign.deadline - timedelta(days=1))):
            items = items.filter(changed_at__gt=since, changed_at__lte=until)
        reminded |= Q(pk__in=items.values("pk"))
        if assignee and not campaign.search:
            assigned |= Q(
                campaign=campaign, deployment__in=cause.findings().filter(assignee=assignee).values("deployment")
            )
    return reminded, assigned


def summary_sections(
    deployments: QuerySet[Deployment], since: datetime, until: datetime, user: User | None = None
) -> list[SummarySection]:
    """Without a user, everything. A user gets their own work, and a reviewer also what is severe, late or requested."""

    def when(field: str, shift: timedelta = timedelta()) -> Q:
        return Q(**{f"{field}__gt": since + shift, f"{field}__lte": until + shift})

    reviewing = _ALL if user is None or user.is_reviewer else _NONE
    own = _own(user) if user else _ALL
    assigned = Q(assignee=user) | Q(own, _gets_no_summary("assignee")) if user else _ALL
    deployments = deployments.exclude(lifecycle=Lifecycle.RETIRED)
    audits = Audit.objects.filter(when("taken_at"), deployment__in=deployments).defer("assessment_json")
    graver, unaccepted, stale = _worsened(audits)
    findings = Finding.objects.filter(deployment__in=deployments).order_by("-weight", "pk")
    reviews = Review.objects.open().filter(deployment__in=deployments)
    refused = Acceptance.objects.filter(when("decided_at"), status=Acceptance.Status.REJECTED).values("finding")
    asked = Acceptance.objects.filter(when("requested_at"), status=Acceptance.Status.REQUESTED).values("finding")

    # A shorter cadence or a graver severity can put a date into the past, where no later summary would come upon it.
    turned_late = when("due_at", -GRACE) | when("audit__taken_at")
    late_audits = reviews.filter(turned_late, own | reviewing, due_at__lte=until - GRACE, audit__taken_at__lte=until)
    found_late = when("due_at") | Q(pk__in=graver + unaccepted, due_at__lte=until)
    late = findings.unaccepted().filter(found_late, assigned | reviewing)
    concerning = findings.open().filter(assigned | Q(reviewing, severity__in=["high", "critical"]))
    new, worse = concerning.filter(when("opened_at")), concerning.filter(pk__in=graver)
    exposed = findings.unaccepted().filter(assigned, pk__in=unaccepted)
    rejected = findings.open().filter(assigned, pk__in=refused)
    lapsed = audits.filter(own, pk__in=stale)
    to_confirm = reviews.filter(when("asked_at"), own, confirmed_at=None)
    to_sign = reviews.filter(when("confirmed_at"), reviewing)
    to_decide = findings.filter(reviewing, pk__in=asked)
    passes = Evidence.objects.filter(when("recorded_at"), reviewing, deployment__in=deployments, review="pending")
    ending = findings.open().filter(when("accepted_until", _NOTICE), assigned)
    closed = findings.filter(when("closed_at"), assigned, became="").exclude(_still_a_gap())
    reminded, of_assignee = _campaign_reminders(since, until, user)
    asked_of = CampaignItem.objects.filter(reminded, deployment__in=deployments).prefetch_related("campaign")
    asked_of = asked_of.order_by("campaign__deadline", "pk")
    missed = asked_of.filter(own | of_assignee | reviewing, campaign__deadline__lte=until)
    to_fix = asked_of.filter(own | of_assignee, campaign__deadline__gt=until)
    sections = [
        _section("audit overdue", "audits overdue", late_audits, "audits"),
        _section("finding overdue", "findings overdue", late, "findings", "?status=overdue"),
        _section("campaign fix overdue", "campaign fixes overdue", missed, "campaigns"),
        _section("fix that a campaign asks for", "fixes that campaigns ask for", to_fix, "campaigns"),
        _section("new finding", "new findings", new, "findings"),
        _section("finding grew graver", "findings grew graver", worse, "findings"),
        _section("finding no longer accepted", "findings no longer accepted", exposed, "findings"),
        _section("acceptance rejected", "acceptances rejected", rejected, "findings"),
        _section("audit found stale evidence", "audits found stale evidence", lapsed, "audits"),
        _section("boundary to confirm", "boundaries to confirm", to_confirm, "audits"),
        _section("audit to sign off", "audits to sign off", to_sign, "audits"),
        _section("acceptance to decide", "acceptances to decide", to_decide, "findings", "?status=requested"),
        _section("pass to review", "passes to review", passes, "evidence_list", "?show=pending"),
        _section("acceptance ends in a week", "acceptances end in a week", ending, "findings", "?status=accepted"),
        _section("finding closed", "findings closed", closed, "findings", "?status=closed"),
    ]
    return [section for section in sections if section.count]
