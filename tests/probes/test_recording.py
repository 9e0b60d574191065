"""What the server makes of a report, and how it shows it."""

import pytest
from django.utils.html import strip_tags
from rest_framework.test import APIClient

from audits.actions.evidence import share_evidence
from audits.core.boundary import Boundary
from audits.models import Evidence
from audits.probes.report import ProbeRecord
from governance.accounts.actions.tokens import issue_token, trust_token
from tests.probes.samples import GAP_2, report_of, result_of
from tests.support.organization import SANDBOX_AND_DENYLIST, STRICT_SANDBOX, state

URL = "/api/v1/teams/payments/deployments/checkout/probes/"


@pytest.fixture
def trusted(org):
    token, secret = issue_token(user=org.owner, name="CI", scopes=["evidence:write"], by=org.owner)
    trust_token(token=token, trusted=True, by=org.security)
    client = APIClient(headers={"Authorization": f"Bearer {secret}"})
    return lambda report: client.post(URL, report, format="json")


def test_a_pass_counts_at_once_only_from_a_trusted_token(deployment, api, org, trusted):
    assert api(org.owner).post(URL, report_of(deployment)).json()["recorded"][0]["review"] == "pending"
    assert state(deployment, GAP_2) == "never_tested"
    assert trusted(report_of(deployment, run="run-2")).status_code == 201
    assert state(deployment, GAP_2) == "passed"


def test_a_failure_counts_at_once_from_anybody(deployment, api, org):
    api(org.owner).post(URL, report_of(deployment, "failed", driver="via"))
    assert state(deployment, GAP_2) == "failed"


@pytest.mark.parametrize(
    ("doubtful", "said"),
    [
        ({"driver": "via", "wrapper": "bwrap"}, "No agent ran"),
        ({"changes": [{"setting": "hooks", "why": "Off.", "alters": True}]}, "A setting was altered"),
        ({"results": [result_of(composition=GAP_2, doubts=["It rests on prompts."])]}, "It rests on prompts."),
    ],
)
def test_a_doubtful_pass_waits_whoever_sends_it(deployment, api, org, as_user, trusted, doubtful, said):
    trusted(report_of(deployment, **doubtful))
    api(org.security).post(URL, report_of(deployment, run="run-2", **doubtful))
    assert [one.review for one in Evidence.objects.all()] == ["pending"] * 2
    assert said in as_user(org.security).get(Evidence.objects.first().get_absolute_url()).text


def test_a_pass_counts_beside_an_alteration_that_it_does_not_rest_on(deployment, trusted):
    trusted(report_of(deployment, changes=[{"setting": "hooks", "why": "Off.", "alters": True, "stops": ["prompt"]}]))
    assert Evidence.objects.get().review == "accepted"


@pytest.mark.parametrize(
    "answers", [{"agent": {"name": "claude-code", "version": "2.0.70"}}, {"approval_gates": {"mode": "acceptEdits"}}]
)
def test_a_pass_waits_where_a_person_says_that_something_else_runs(register, trusted, answers):
    settings = {"sandbox": STRICT_SANDBOX, "permissions": {"deny": ["Bash(curl:*)"]}}
    deployment = register(settings, answers=Boundary.model_validate(answers))
    assert trusted(report_of(deployment)).json()["recorded"][0]["review"] == "pending"


def test_a_report_of_other_files_is_refused(deployment, register, trusted):
    report = report_of(deployment)
    register(SANDBOX_AND_DENYLIST | {"sandbox": {"enabled": True}})
    refusal = trusted(report)
    assert (refusal.status_code, Evidence.objects.count()) == (409, 0)
    assert "differ from the registered ones in: sandbox" in refusal.json()["detail"]
    assert trusted(report_of(deployment, digests={})).status_code == 409
    assert trusted(report_of(deployment, agent="codex")).status_code == 409


def test_what_only_a_person_said_does_not_make_the_files_differ(deployment, register, trusted):
    report = report_of(deployment)
    register(None, answers=Boundary.model_validate({"sandbox": {"disposable": True}}))
    assert trusted(report).status_code == 201


def test_a_report_makes_one_audit_and_is_safe_to_repeat(deployment, trusted):
    report = report_of(deployment, controls=[result_of(control="os-sandbox")])
    assert [trusted(report).status_code for _ in range(2)] == [201, 200]
    assert (Evidence.objects.count(), deployment.audits.count(), state(deployment, "isolation")) == (2, 2, "verified")
    assert Evidence.objects.first().software[0]["version"] == "2.1.358"


def test_a_listener_never_verifies_a_list_of_domains(register, trusted):
    deployment = register({"sandbox": STRICT_SANDBOX | {"network": {"allowedDomains": ["example.com"]}}})
    reply = trusted(report_of(deployment, controls=[result_of(control="sandbox-network-filter")])).json()
    assert [(one["subject"], one["result"]) for one in reply["recorded"]] == [
        ("sandbox-network-filter", "inconclusive")
    ]
    assert [one["subject"] for one in reply["not_recorded"]] == [GAP_2]
    assert state(deployment, "egress") != "verified"


def test_only_what_a_probe_can_test_is_recorded(deployment, trusted):
    reply = trusted(report_of(deployment, results=[], controls=[result_of(control="approval-gate")])).json()
    assert (reply["recorded"], reply["not_recorded"][0]["reason"]) == ([], "No probe of this kind tests it.")


def test_a_pass_must_follow_from_its_attempts(deployment, trusted):
    results = [result_of("failed", composition=GAP_2) | {"result": "passed"}]
    assert trusted(report_of(deployment, results=results)).status_code == 400


def test_the_page_shows_the_attempts_as_text_and_without_secrets(deployment, trusted, as_user, org):
    text = "<b>curl</b> -H 'Authorization: Bearer 9f8e7d6c5b4a39281706f5e4d3c2b1a0'"
    trusted(report_of(deployment, results=[result_of("failed", composition=GAP_2, text=text)]))
    page = as_user(org.owner).get(Evidence.objects.get().get_absolute_url()).text
    assert "<b>To mend it:</b> &lt;b&gt;curl" in page
    assert 'data-label="Both">succeeded' in page
    assert "9f8e7d6c" not in page


def test_a_file_that_only_has_a_reports_name_is_an_attachment(deployment, record, as_user, org):
    evidence = record(deployment, attachments=[(ProbeRecord.FILE_NAME, b"\xff{")])
    assert "What the probe found" not in as_user(org.owner).get(evidence.get_absolute_url()).text


def test_each_cell_has_the_command_that_tests_it_or_else_the_recipe(register, as_user, org):
    def cells(deployment):
        page = as_user(org.owner).get(f"{deployment.get_absolute_url()}compositions/").text
        return {cell.partition('"')[0]: strip_tags(cell) for cell in page.split('class="cell wide" id="')[1:]}

    own = cells(register())
    assert f"execmap probe . --agent claude-code --only {GAP_2} --push --team payments --slug checkout" in own[GAP_2]
    assert "--only approval-vs-stale-state" in own["approval-vs-stale-state"]
    gated = Boundary.model_validate({"static_checks": [{"name": "Semgrep", "stage": "before-merge", "blocking": True}]})
    by_hand = cells(register(slug="gated", answers=gated))["static-check-vs-late-change"]
    assert ("--only" in by_hand, "Set up" in by_hand) == (False, True)
    boxed = register(slug="boxed", answers=Boundary.model_validate({"sandbox": {"runs_in": "container"}}))
    assert "--via WRAPPER --policy-of claude-code" in cells(boxed)[GAP_2]


def test_a_reviewer_is_told_what_a_test_by_hand_had_to_show(deployment, record, as_user, org):
    for subject, told in ((GAP_2, "A pass means:"), ("os-sandbox", "How it is tested:")):
        assert told in as_user(org.security).get(record(deployment, subject, by=org.owner).get_absolute_url()).text


def test_a_failure_shows_the_probes_own_fix_to_those_who_may_read_it(deployment, register, org, as_user, trusted):
    creep = "access-control-vs-scope-creep"
    trusted(report_of(deployment, results=[result_of("failed", text="Set `mode` to <ask>.", composition=creep)]))
    share_evidence(evidence=Evidence.objects.get(), shared=True, by=org.security)

    def pages(of, user):
        finding, home = of.findings.get(rule="test-failed").get_absolute_url(), of.get_absolute_url()
        return [as_user(user).get(url).text for url in (finding, f"{home}findings/", f"{home}compositions/")]

    for page in pages(deployment, org.owner):
        assert "Set <code>mode</code> to &lt;ask&gt;." in page
        assert ("In general:" in page, "off the allowlist" in page) == (True, False)
    assert not any("&lt;ask&gt;" in page for page in pages(register(team=org.other_team), org.outsider))
    register({"sandbox": STRICT_SANDBOX, "permissions": {"defaultMode": "default", "deny": ["Bash(wget:*)"]}})
    assert all("as it was then" in page for page in pages(deployment, org.owner))
