"""A running campaign for the demo. Its previews are real, and nothing is sent."""

from datetime import timedelta

from django.utils import timezone

from audits.actions.campaigns import confirm_campaign, draft_campaign
from governance.accounts.models import User

STARTED_DAYS_AGO = 101


def start_campaign() -> None:
    reviewer = User.objects.get(username="demo-security")
    campaign = draft_campaign(
        name="Keep every command inside the sandbox",
        note="Demo data: the demo contacts no forge.",
        deadline=timezone.now() + timedelta(days=STARTED_DAYS_AGO + 14),
        rule="sandbox-has-exit",
        by=reviewer,
    )
    confirm_campaign(campaign=campaign, by=reviewer)
