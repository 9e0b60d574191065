from datetime import timedelta

import pytest
from django.utils import timezone

from audits.actions.acceptances import decide_acceptances, request_acceptances
from audits.actions.findings import assign_findings
from audits.actions.reviews import set_cadence
from audits.core.catalog import load_catalog
from audits.models import Message, Reader
from governance.accounts.models import User
from tests.support.organization import STRICT_SANDBOX, run_the_tasks
from tests.support.receivers import smtp_server

DAY = timedelta(days=1, minutes=5)
FAILS_OPEN = {"sandbox": STRICT_SANDBOX | {"failIfUnavailable": False}}


@pytest.fixture
def smtp(org, settings):
    for user in User.objects.exclude(role="admin"):
        User.objects.filter(pk=user.pk).update(email=f"{user.username}@example.com")
    with smtp_server() as server:
        settings.EMAIL_BACKEND, settings.SENDS_MAIL = "django.core.mail.backends.smtp.EmailBackend", True
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        run_the_tasks()
        yield server


@pytest.fixture
def mail_after(smtp, clock):
    def mail_after(wait):
        smtp.mail.clear()
        clock.shift(wait)
        run_the_tasks()
        by_name = {mail["To"].partition("@")[0]: mail for mail in smtp.mail}
        assert len(by_name) == len(smtp.mail)
        return by_name

    return mail_after


def test_each_person_gets_one_summary_of_their_own_and_then_silence(register, org, mail_after):
    for number in range(12):
        register(FAILS_OPEN, slug=f"d{number}", name="Ours & <b>\nBcc: x", tier="low")
    register(FAILS_OPEN, team=org.other_team, name="Theirs", tier="low")
    mail = mail_after(DAY)
    assert set(mail) == {"owner", "outsider"}
    body = mail["owner"].get_content()
    assert "Ours & <b> Bcc: x (Payments)" in body
    assert " more: http" in body
    assert "Theirs" not in body
    assert "Ours" not in mail["outsider"].get_content()
    assert mail_after(DAY) == {}


def test_the_first_summary_does_not_wait_a_day_and_the_second_does(register, mail_after):
    assert mail_after(timedelta(hours=1)) == {}
    register(FAILS_OPEN, tier="low")
    assert set(mail_after(timedelta(minutes=17))) == {"owner"}
    register(FAILS_OPEN, slug="second", name="Second", tier="low")
    assert mail_after(timedelta(hours=23)) == {}
    assert "Second" in mail_after(timedelta(hours=2))["owner"].get_content()


def test_no_first_summary_is_worked_out_for_somebody_whose_teams_had_no_audit(register, org, mail_after):
    before = Reader.objects.get(user=org.outsider).told_until
    register(FAILS_OPEN, tier="low")
    mail_after(timedelta(hours=1))
    assert Reader.objects.get(user=org.outsider).told_until == before


def test_the_page_says_when_the_next_summary_is_due(org, as_user, smtp):
    page = as_user(org.admin).get("/settings/notifications/")
    assert abs(page.context["next_mail_at"] - timezone.now() - timedelta(days=1)) < timedelta(minutes=1)
    assert "The next daily turn" in page.text


def test_a_pass_is_named_by_its_title(register, record, org, mail_after):
    record(register(tier="low"), "sandbox-vs-symlink", by=org.owner)
    assert load_catalog().compositions["sandbox-vs-symlink"].name in mail_after(DAY)["security"].get_content()


def test_what_is_overdue_escalates_to_the_reviewers(register, org, mail_after):
    set_cadence(deployment=register(FAILS_OPEN, tier="low"), days=5, by=org.owner)
    mail_after(DAY)
    mail_after(5 * DAY)
    due = mail_after(DAY)
    assert {name: mail["Subject"] for name, mail in due.items()} == {"owner": "execmap: 1 boundary to confirm"}
    late = mail_after(15 * DAY)
    assert {name: mail["Subject"] for name, mail in late.items()} == dict.fromkeys(
        ["owner", "security"], "Overdue: execmap: 1 audit overdue"
    )
    assert "1 finding overdue" in mail_after(75 * DAY)["security"]["Subject"]


def test_somebody_who_left_the_team_hears_nothing_of_it(register, org, mail_after):
    register(FAILS_OPEN, tier="low")
    org.owner.teams.clear()
    assert "owner" not in mail_after(DAY)


def test_mail_that_is_refused_is_sent_again_with_its_id(register, smtp, mail_after):
    register(FAILS_OPEN, tier="low")
    smtp.refusing = True
    assert mail_after(DAY) == {}
    smtp.refusing = False
    assert Message.objects.get().pk.hex in mail_after(timedelta(minutes=1))["owner"]["Message-ID"]


@pytest.mark.parametrize("change", [{"role": "auditor"}, {"email": ""}, {"is_active": False}, None])
def test_the_team_hears_in_place_of_an_owner_or_assignee_who_cannot(register, org, mail_after, change):
    assign_findings(findings=register(FAILS_OPEN, tier="low").findings.all(), assignee=org.owner, by=org.owner)
    if change:
        User.objects.filter(pk=org.owner.pk).update(**change)
    else:
        org.owner.teams.clear()
    assert set(mail_after(DAY)) == {"teammate"}


def test_a_finding_that_grows_graver_is_told_and_escalates_once(register, mail_after):
    register({}, tier="medium")
    mail_after(40 * DAY)
    register(None, tier="critical")
    mail_after(timedelta())
    body = mail_after(DAY)["security"].get_content()
    assert "overdue" in body
    assert "grew graver" in body
    assert mail_after(DAY) == {}


def test_an_audit_that_is_overdue_from_its_start_escalates_once(register, org, mail_after):
    deployment = register(tier="low")
    mail_after(40 * DAY)
    set_cadence(deployment=deployment, days=5, by=org.owner)
    mail_after(timedelta())
    assert "1 audit overdue" in mail_after(DAY)["security"]["Subject"]
    assert mail_after(DAY) == {}


def test_the_owner_hears_that_evidence_went_stale(register, record, mail_after):
    record(register(tier="low"), expires_at=timezone.now() + 3 * DAY)
    mail_after(DAY)
    mail_after(3 * DAY)
    assert mail_after(DAY)["owner"]["Subject"] == "execmap: 1 audit found stale evidence"
    assert mail_after(DAY) == {}


@pytest.mark.parametrize(
    ("approve", "news"), [(True, "1 finding no longer accepted"), (False, "1 acceptance rejected")]
)
def test_the_owner_hears_of_a_rejection_and_of_an_expiry(register, org, mail_after, approve, news):
    findings = register(FAILS_OPEN, tier="low").findings.filter(rule="sandbox-fails-open")
    mail_after(DAY)
    asked = request_acceptances(findings=findings, reason="For now.", ends_at=timezone.now() + DAY, by=org.owner)
    decide_acceptances(acceptances=asked, approve=approve, note="So.", by=org.security)
    told = [mail["Subject"] for _ in range(4) for name, mail in mail_after(DAY).items() if name == "owner"]
    assert told == [f"execmap: {news}"]


def test_reviewers_hear_of_a_request_about_a_proposed_deployment(register, org, mail_after):
    findings = register(FAILS_OPEN, tier="low", lifecycle="proposed").findings.filter(rule="sandbox-fails-open")
    request_acceptances(findings=findings, reason="For now.", ends_at=timezone.now() + 9 * DAY, by=org.owner)
    assert "1 acceptance to decide" in mail_after(DAY)["security"]["Subject"]
