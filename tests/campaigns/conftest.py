from datetime import timedelta

import pytest
from django.utils import timezone

from audits import tasks
from audits.actions.campaigns import draft_campaign
from audits.models import Campaign
from audits.queries.campaigns import CampaignCause
from tests.support.organization import STRICT_SANDBOX

RULE = "sandbox-has-exit"
FAULTY = {"sandbox": STRICT_SANDBOX | {"allowUnsandboxedCommands": True}}
MENDED = {"sandbox": STRICT_SANDBOX}


def work():
    """As the workers do it."""
    Campaign.objects.update(refresh_at=timezone.now())
    while tasks.run_campaigns():
        pass


def statuses(campaign):
    return dict(CampaignCause(campaign).items().values_list("deployment__slug", "status"))


@pytest.fixture
def draft(org):
    def draft(**fields):
        usual = {"name": "Close the exit", "deadline": timezone.now() + timedelta(days=10)}
        campaign = draft_campaign(**usual | ({} if "search" in fields else {"rule": RULE}) | fields, by=org.security)
        work()
        return campaign

    return draft
