"""A request to many teams for one change by a date, and the pull requests or issues that carry it."""

import json
import secrets
from typing import Any, ClassVar, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from audits.models.audits import Audit
from audits.models.base import TeamScoped
from audits.models.deployments import Deployment
from audits.models.sources import Repository
from audits.sources.markdown import as_shown
from governance.accounts.models import User


def new_marker() -> str:
    return secrets.token_hex(4)


class CampaignQuerySet(TeamScoped["Campaign"]):
    def of_teams(self, teams: list[int] | None) -> Self:
        """A team sees those that have started and that ask something of it."""
        if teams is None:
            return self
        return self.filter(started_at__isnull=False, pk__in=CampaignItem.objects.of_teams(teams).values("campaign"))

    def running(self) -> Self:
        return self.filter(started_at__isnull=False, ended_at=None)


class Campaign(models.Model):
    class Sends(models.TextChoices):
        PULL_REQUESTS = "pull_requests", "Pull requests, or an issue where there is no patch"
        ISSUES = "issues", "Issues"
        REMINDERS = "reminders", "Only reminders in the daily summary"

    name = models.CharField(max_length=150)
    note = models.TextField(max_length=2_000, blank=True)
    deadline = models.DateTimeField()
    sends = models.CharField(max_length=20, choices=Sends, default=Sends.PULL_REQUESTS)
    # What it is about: the findings of a rule and subject, those with one key, or an exposure search.
    rule = models.CharField(max_length=60, blank=True)
    subject = models.CharField(max_length=130, blank=True)
    key = models.CharField(max_length=80, blank=True)
    search = models.CharField(max_length=300, blank=True)
    # The filters of a `Selection`.
    selection = models.JSONField(default=dict, blank=True)
    # Names its branches. An id would say how many there are, and may recur after a restore.
    marker = models.CharField(max_length=20, default=new_marker)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Null while it is a draft, of which no owner hears.
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    refresh_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar = CampaignQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("campaign", args=[self.pk])

    @property
    def status(self) -> str:
        return "ended" if self.ended_at else "running" if self.started_at else "draft"

    @property
    def is_past_deadline(self) -> bool:
        return self.status == "running" and self.deadline <= timezone.now()


class CampaignItem(models.Model):
    """One deployment that has had the fault. While the campaign lasts, its status is read from its audits."""

    class Status(models.TextChoices):
        OPEN = "open"
        FIXED = "fixed"
        ACCEPTED = "accepted"
        RETIRED = "retired"
        NO_LONGER_APPLIES = "no_longer_applies", "No longer applies"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="items", db_index=False)
    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="+")
    # What the log last said of it, and since when.
    logged_status = models.CharField(max_length=20, choices=Status, default=Status.OPEN)
    changed_at = models.DateTimeField(default=timezone.now)
    # Its latest audit when it was last seen to have the fault. The audits after it say why the fault went.
    faulty_audit = models.ForeignKey(Audit, models.PROTECT, null=True, related_name="+", db_index=False)

    objects: ClassVar = TeamScoped["CampaignItem"].as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "deployment"], name="one_item_for_a_deployment")]

    def __str__(self) -> str:
        return f"Item {self.pk} of campaign {self.campaign_id}"


class CampaignTicket(models.Model):
    """One repository's pull request or issue. It is sent only while `confirmed_digest` equals `digest`."""

    class Kind(models.TextChoices):
        PULL_REQUEST = "pull_request", "Pull request"
        ISSUE = "issue"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="tickets", db_index=False)
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+")

    # A digest of all that the preview was made from.
    previewed_from = models.CharField(max_length=64, blank=True)
    kind = models.CharField(max_length=20, choices=Kind, blank=True)
    is_public = models.BooleanField(default=True)
    title = models.TextField(blank=True)
    body = models.TextField(blank=True)
    # For each file: its edits, its diff, and a digest of the kept text. Text, since jsonb loses the order of keys.
    files_json = models.TextField(default="[]")
    # Why nothing can be sent, or why it is an issue.
    remark = models.TextField(blank=True)
    # Of the preview. Empty where there is nothing to send.
    digest = models.CharField(max_length=64, blank=True)
    confirmed_digest = models.CharField(max_length=64, blank=True)
    sent_digest = models.CharField(max_length=64, blank=True)

    # Goes up when one that was merged or closed is followed by another.
    round = models.PositiveSmallIntegerField(default=1)
    sent_kind = models.CharField(max_length=20, choices=Kind, blank=True)
    number = models.PositiveBigIntegerField(null=True, blank=True)
    url = models.TextField(blank=True)
    # As the forge last gave it: open, merged or closed.
    state = models.CharField(max_length=10, blank=True)
    error = models.TextField(blank=True)

    # When to preview it, send it, or ask the forge about it. Null while there is nothing to do.
    due_at = models.DateTimeField(null=True, blank=True, default=timezone.now, db_index=True)
    claimed_until = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "repository"], name="one_ticket_for_a_repository")]

    def __str__(self) -> str:
        return f"{self.get_sent_kind_display()} #{self.number}" if self.number else "Not sent"

    @property
    def files(self) -> list[dict[str, Any]]:
        return list(json.loads(self.files_json))

    @property
    def shown_lines(self) -> list[str]:
        return [line for line in as_shown(self.body).splitlines() if line]

    @property
    def is_to_send(self) -> bool:
        return bool(self.digest) and self.digest == self.confirmed_digest != self.sent_digest

    @property
    def status(self) -> str:
        if not self.previewed_from:
            return "previewing"
        if self.is_to_send:
            return "sending" if self.due_at else "failed"
        if self.digest and self.digest != self.confirmed_digest:
            return "to_confirm"
        return "sent" if self.number else "not_sent"
