"""A decision or an edit is refused when what it is about changed after its page was opened."""

import json
import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.test import Client
from django.utils import timezone

from audits.actions.acceptances import decide_acceptances, request_acceptances
from audits.actions.organization import remove_shared_control, save_shared_control
from audits.actions.targets import add_target
from audits.models import Acceptance, Event, Evidence, Ruling, SharedControl
from governance.accounts.actions.tokens import issue_token
from tests.support.forms import as_sent
from tests.support.organization import STRICT_SANDBOX

REFUSED = "because this changed after you opened it"
FORM = re.compile(r'<form [^>]*method="post".*?</form>', re.DOTALL)
UNTIL = str((timezone.now() + timedelta(days=30)).date())


class Tab:
    """A page that a user has open. `form` is some text in the form to send."""

    def __init__(self, user, url, form):
        self.client, self.url, self.form = Client(), url, form
        self.client.force_login(user)
        self.page = self.client.get(url)

    def send(self, **typed):
        html = next(one for one in FORM.findall(self.page.text) if self.form in one)
        action = re.match(r'<form[^>]* action="([^"]+)"', html)
        named = type("Page", (), {"text": html.replace("<form ", '<form id="it" ', 1).replace(" id=", " data-id=")})
        named.text = named.text.replace('data-id="it"', 'id="it"')
        self.page = self.client.post(action[1] if action else self.url, as_sent(named, "it") | typed, follow=True)
        return self.page.text


def excluding(*commands):
    return {"sandbox": STRICT_SANDBOX | {"excludedCommands": list(commands)}}


def ask(org, finding, days=30):
    ends_at = timezone.now() + timedelta(days=days)
    return request_acceptances(findings=[finding], reason="Builds need it.", ends_at=ends_at, by=org.owner)[0]


@pytest.fixture
def finding(register):
    return register(excluding("docker")).findings.get(rule="sandbox-has-exit")


# Each template's forms that name no version, and why they need none.
UNVERSIONED = {
    "account/*": "one's own sign-in",
    "mfa/*": "one's own sign-in",
    "base.html": "signs out",
    "parts/kept_form.html": "discards one's own unsaved input",
    "start.html": "adds",
    "campaigns/detail.html": "ends a campaign, which is refused once it has ended",
    "campaigns/preview.html": "the preview is the version: each ticket is confirmed by its digest",
    "catalog/add_kind.html": "adds",
    "evidence/record.html": "adds, and names the revision tested",
    "procurement/home.html": "adds",
    "procurement/withdraw.html": "withdraws a row that never changes",
    "settings/teams.html": "adds",
    "settings/users.html": "adds, or withdraws a row that never changes",
    "settings/password.html": "one's own sign-in",
    "settings/advisories.html": "adds, or sets a switch to what its button says",
    "spreadsheets/upload.html": "only previews",
    "spreadsheets/import.html": "the preview is the version: each row is checked against its stamp",
    "deployments/explain.html": "saves nothing",
}
UNVERSIONED_FORMS = {
    "deployments/coverage.html": ["'explain'"],
    "deployments/audits.html": ['value="audit"'],
    "settings/notifications.html": ["redeliver_message", "Add a target"],
    "settings/tokens.html": ["revoke_token", "{{ form }}"],
    "settings/user.html": ["reset_password", "clear_two_step"],
}


def test_every_form_that_decides_or_edits_names_its_version():
    folder, lacking = Path(settings.TEMPLATES[0]["DIRS"][0]), []
    for path in folder.rglob("*.html"):
        name = path.relative_to(folder).as_posix()
        if any(Path(name).match(pattern) and name.count("/") == pattern.count("/") for pattern in UNVERSIONED):
            continue
        for form in FORM.findall(path.read_text()):
            marks = ["{% version", "findings/actions.html", *UNVERSIONED_FORMS.get(name, [])]
            lacking += [name] * (not any(mark in form for mark in marks))
    assert lacking == []


HERE = "/teams/payments/deployments/checkout/"
RULING = {"category": "identity", "reason": "It has no credentials.", "ends_at": UNTIL}
CELL = {"category": "identity", "strength": "supporting", "reason": "It hides them."}
FILE = {"text": json.dumps({"sandbox": {"enabled": True}})}


@pytest.mark.parametrize(
    ("url", "form", "first", "second"),
    [
        ("/settings/teams/payments/", "id_name", {"name": "Pay"}, {"name": "Billing"}),
        ("/settings/users/{org.owner.pk}/", "is_active", {"role": "auditor"}, {"email": "o@example.com"}),
        ("/settings/schedule/", "silence_days", {"silence_days": 9}, {"low": 99}),
        ("/settings/answers/", "Save", {"approval_gates.diff_review": "yes"}, {"approval_gates.task_scoped": "no"}),
        ("/settings/files/", "Add a file", FILE, {"text": '{"env": {}}'}),
        ("/settings/shared-controls/{control.pk}/", "Change it", {"name": "Gate"}, {"detail": "Version 2"}),
        ("/settings/notifications/", 'value="test"', {"do": "pause"}, {"do": "resume"}),
        ("/settings/tokens/", "/trust/", {}, {"stop": ""}),
        ("/crosswalk/kinds/os-sandbox/", "strength", CELL, CELL | {"strength": "primary"}),
        (HERE + "rulings/add/", "ends_at", RULING, RULING | {"reason": "It is offline."}),
        (HERE + "edit/", "lifecycle", {"save": "", "tier": "high"}, {"save": "", "name": "Renamed"}),
        ("/evidence/{passed.pk}/", "Sharing", {}, {"stop": ""}),
        ("/findings/{finding.pk}/", "Act on it", {"do": "assign"}, {"do": "assign"}),
    ],
)
def test_the_second_of_two_tabs_is_refused_once_and_told_who_came_first(org, finding, record, url, form, first, second):
    save_shared_control(kind="egress-proxy", name="Proxy", everyone=True, by=org.admin)
    add_target(name="Hook", kind="webhook", url="https://hooks.example.com/", by=org.admin)
    issue_token(user=org.owner, name="CI", scopes=["evidence:write"], by=org.owner)
    url = url.format(org=org, finding=finding, control=SharedControl.objects.get(), passed=record(finding.deployment))
    one, other = Tab(org.admin, url, form), Tab(org.admin, url, form)
    assert REFUSED not in one.send(**first)
    events = Event.objects.count()
    assert re.search(rf"{REFUSED}.\sadmin, ", other.send(**second))
    assert Event.objects.count() == events
    other.form = "/notifications/targets/" if "notifications" in url else form
    assert REFUSED not in other.send(**second)
    assert Event.objects.count() > events


def test_a_form_keeps_its_old_version_through_another_error(org):
    one, other = (Tab(org.admin, "/settings/teams/payments/", "id_name") for _ in range(2))
    one.send(name="Pay")
    assert "required" in other.send(name="")
    assert "Name is now “Pay”. The form still has what you entered." in other.send(name="Billing")
    assert 'value="Billing"' in other.page.text


def test_saving_again_keeps_what_the_other_editor_changed(org, deployment, register):
    tab = Tab(org.security, HERE + "edit/", "lifecycle")
    register(excluding("docker"), lifecycle="retired", external_id="CI-7", by=org.admin)
    told = tab.send(save="", name="Renamed", **{"approval_gates.diff_review": "yes"})
    assert "Lifecycle is now “Retired”" in told
    assert "Changed since you opened it: .claude/settings.json" in told
    tab.send(save="")
    deployment.refresh_from_db()
    assert (deployment.name, deployment.lifecycle, deployment.external_id) == ("Renamed", "retired", "CI-7")
    boundary = deployment.current_revision().boundary
    assert (boundary.value("sandbox.excluded_commands"), boundary.value("approval_gates.diff_review")) == (
        ["docker"],
        True,
    )


def test_a_baseline_can_be_saved_after_the_other_change_was_shown(org):
    def save(tab, **typed):
        tab.send(**typed)
        return tab.send(save=re.search(r'name="save" value="(\w+)"', tab.page.text)[1])

    one, other = (Tab(org.admin, "/procurement/baselines/default-low/edit/", "summary") for _ in range(2))
    save(one, name="Slight")
    assert "Name is now “Slight”" in save(other, summary="For toys.")
    assert "Saved Slight as version 3" in save(other)


def test_an_edit_of_a_removed_shared_control_keeps_what_was_typed(org):
    save_shared_control(kind="egress-proxy", name="Proxy", everyone=True, by=org.admin)
    control = SharedControl.objects.get()
    tab = Tab(org.admin, f"/settings/shared-controls/{control.pk}/", "Change it")
    remove_shared_control(control=control, by=org.security)
    assert "was removed after you opened it" in tab.send(detail="Version 2")
    tab.form = "Add one"
    tab.send()
    assert SharedControl.objects.get().detail == "Version 2"


def test_a_rejection_is_not_overturned_unread_and_its_note_stays(org, deployment, record):
    url = record(deployment, by=org.owner).get_absolute_url()
    one, other = Tab(org.security, url, "Review"), Tab(org.admin, url, "Review")
    bulk = Tab(org.admin, "/evidence/?show=pending", "ticked passes")
    one.send(reject="", note="No control run.")
    assert "No control run." in bulk.send(chosen=Evidence.objects.get().pk)
    told = other.send(accept="", note="Looks right.")
    assert REFUSED in told
    assert "Looks right.</textarea>" in told
    assert Evidence.objects.get().review == "rejected"
    assert re.search("Earlier rejected.*by security.*No control run", other.send(accept=""))
    assert Evidence.objects.get().review == "accepted"


def test_the_api_overturns_anothers_review_only_with_its_tag(org, deployment, record, api):
    url = f"/api/v1/evidence/{record(deployment, by=org.owner).pk}/"
    assert api(org.security).put(url + "review/", {"accept": False, "note": "No control run."}).status_code == 200
    client = api(org.admin)
    assert client.put(url + "review/", {"accept": True}).status_code == 409
    assert (
        client.put(url + "review/", {"accept": True}, headers={"If-Match": client.get(url)["ETag"]}).status_code == 200
    )


def test_a_ruling_is_not_made_on_a_boundary_that_has_changed(org, deployment, register):
    tab = Tab(org.security, HERE + "rulings/add/", "ends_at")
    register({})
    assert "Revision 2" in tab.send(**RULING)
    assert not Ruling.objects.exists()


@pytest.mark.parametrize("url", ["/findings/{0.pk}/", "/findings/causes/{0.key}/", "/findings/"])
def test_a_request_is_refused_when_the_finding_has_widened(org, finding, register, url):
    tab = Tab(org.teammate, url.format(finding), "Ask to accept")
    register(excluding("docker", "bash"))
    chosen = finding.key if url == "/findings/" else finding.pk
    assert "grown to include <code>bash</code>" in tab.send(
        do="request", reason="Builds.", ends_at=UNTIL, chosen=chosen
    )
    assert not Acceptance.objects.exists()
    tab.send(do="request")
    assert Acceptance.objects.get().about == ["bash", "docker"]


@pytest.mark.parametrize("deed", ["approve", "withdraw"])
def test_a_request_that_was_rejected_meanwhile_is_not_acted_on(org, finding, deed):
    decide_acceptances(acceptances=[ask(org, finding)], approve=True, by=org.security)
    extension = ask(org, finding, days=90)
    tab = Tab(org.admin, finding.get_absolute_url(), "Act on it")
    decide_acceptances(acceptances=[extension], approve=False, note="Too long.", by=org.security)
    assert re.search(rf"{REFUSED}.\ssecurity, .*Too long", tab.send(do=deed))
    assert [one.status for one in finding.acceptances.all()] == ["approved", "rejected"]


def test_withdrawing_an_extension_leaves_the_acceptance(org, finding):
    decide_acceptances(acceptances=[ask(org, finding)], approve=True, by=org.security)
    ask(org, finding, days=90)
    tab = Tab(org.owner, finding.get_absolute_url(), "Act on it")
    tab.send(do="withdraw")
    finding.refresh_from_db()
    assert ([one.status for one in finding.acceptances.all()], finding.status) == (["approved", "ended"], "accepted")
    tab.send(do="withdraw")
    finding.refresh_from_db()
    assert finding.status == "open"
