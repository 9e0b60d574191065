from datetime import timedelta

from django.utils import timezone

from audits.actions.campaigns import confirm_campaign, draft_campaign
from audits.models import Finding
from tests.support.rights.roles import NOBODY, OVERSEERS, READERS, REVIEWERS, TEAM_READERS, TEAM_WRITERS

RIGHTS = {
    "campaigns": (READERS, NOBODY),
    "api:campaigns": (READERS, REVIEWERS),
    **dict.fromkeys(["new_campaign", "edit_campaign"], (REVIEWERS, REVIEWERS)),
    **dict.fromkeys(["campaign", "api:campaign_items"], (TEAM_READERS, NOBODY)),
    "api:campaign": (TEAM_READERS, REVIEWERS),
    "campaign_preview": (OVERSEERS, REVIEWERS),
    "api:campaign_tickets": (OVERSEERS, NOBODY),
    **dict.fromkeys(["end_campaign", "api:campaign_confirmation"], (NOBODY, REVIEWERS)),
    "api:finding": (TEAM_READERS, TEAM_WRITERS),
    "finding_tracking": (TEAM_WRITERS, TEAM_WRITERS),
}


def _draft(rows=None):
    finding = Finding.objects.open().filter(team__slug="payments").first()
    return {"name": "Mend it", "key": finding.key, "selection": {"team": "payments"}}


API_WRITES = {
    "api:campaigns": ("post", lambda rows: _draft() | {"deadline": "2999-01-01T00:00:00Z"}),
    "api:campaign": ("put", {"note": "Please"}),
    "api:campaign_confirmation": ("post", {}),
    "api:finding": ("put", {"ticket_url": "https://example.com/1"}),
}


def populate(org, rows, word):
    campaign = draft_campaign(**_draft() | {"name": word}, deadline=timezone.now() + timedelta(days=9), by=org.security)
    confirm_campaign(campaign=campaign, by=org.security)
    arguments = {name: {"id" if name.startswith("api:") else "pk": campaign.pk} for name in RIGHTS}
    arguments["finding_tracking"] = {"pk": Finding.objects.filter(team=org.team).first().pk}
    without = ("campaigns", "api:campaigns", "new_campaign", "api:finding")
    return {name: one for name, one in arguments.items() if name not in without}
