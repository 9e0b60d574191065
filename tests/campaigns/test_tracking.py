"""A finding's owner, due date and ticket."""

import json
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from audits.models import Finding
from tests.campaigns.conftest import FAULTY, MENDED, RULE


def test_only_a_reviewer_puts_off_a_date_and_it_outlasts_audits(org, register, api):
    finding = register(FAULTY).findings.get(rule=RULE)
    address, later = f"/api/v1/findings/{finding.pk}/", finding.due_at + timedelta(days=5)
    assert api(org.owner).put(address, {"due_at": later, "owner": "teammate"}).status_code == 403
    assert Finding.objects.get(pk=finding.pk).assignee is None
    reply = api(org.security).put(address, {"due_at": later, "owner": "teammate", "ticket_url": "https://a.example/1"})
    assert (reply.json()["owner"], reply.json()["ticket_url"]) == ("teammate", "https://a.example/1")
    register(FAULTY | {"permissions": {"deny": ["Bash(curl:*)"]}})
    assert Finding.objects.get(pk=finding.pk).due_at == later
    register(MENDED)
    register(FAULTY)
    assert Finding.objects.get(pk=finding.pk).due_at < later


def test_the_page_takes_an_earlier_day_and_only_a_web_address(org, register, client):
    finding = register(FAULTY).findings.get(rule=RULE)
    client.force_login(org.owner)
    address, day = reverse("finding_tracking", args=[finding.pk]), (timezone.now() + timedelta(days=1)).date()
    assert "whole address" in client.post(address, {"due_at": day, "ticket_url": "javascript:alert(1)"}).text
    page = client.post(address, {"due_at": day, "ticket_url": "https://a.example/1"}, follow=True)
    assert 'href="https://a.example/1"' in page.text
    assert Finding.objects.get(pk=finding.pk).due_at.date() == day


def test_whoever_pushes_does_not_become_the_owner(org, api):
    files = {".claude/settings.json": json.dumps(FAULTY)}
    api(org.admin).put("/api/v1/teams/payments/deployments/shop/", {"files": files})
    assert Finding.objects.get(rule=RULE).owner is None
