import json
from datetime import timedelta

import pytest
from django.utils import timezone

from audits.actions.evidence import share_evidence
from audits.actions.organization import attach_layer_files, save_shared_control
from audits.models import Deployment, Evaluation
from audits.reading import SourceFile
from audits.spreadsheets.questionnaire import boundary_from
from governance.accounts.actions.tokens import issue_token
from tests.support.organization import SANDBOX_AND_DENYLIST, everything_stored, state

URL = "/api/v1/evaluations/"
FILES = {".claude/settings.json": json.dumps(SANDBOX_AND_DENYLIST)}
MEDIUM = {
    "sandbox.runs_in": "vm",
    "approval_gates.commands": "human",
    "static_checks": "blocking",
    "approval_gates.diff_review": "Yes",
}
SECRET = "q8Zr" + "4Lm9Xw2VbT7cK1pD"


@pytest.fixture
def buyer(org, api):
    return api(org.procurement)


@pytest.mark.parametrize(
    ("given", "verdict"),
    [
        ({"files": {".claude/settings.json": "{}"}}, "falls_short"),
        ({"files": FILES}, "not_assessed"),
        ({"answers": MEDIUM}, "meets"),
        ({"answers": MEDIUM | {"static_checks": "don't know"}}, "not_assessed"),
        (
            {
                "files": FILES,
                "answers": {"static_checks": "blocking"},
                "boundary": {"approval_gates": {"diff_review": True}},
            },
            "meets",
        ),
    ],
)
def test_one_call_gives_the_verdict(buyer, given, verdict):
    reply = buyer.post(URL, {"tier": "medium", **given}).json()
    assert (reply["verdict"], bool(reply["reasons"])) == (verdict, verdict != "meets")
    assert reply["baseline"] == {"id": "default-medium", "version": 1, "latest_version": 1}
    assert not Deployment.objects.exists()


def test_a_gap_raises_the_three_questions_and_a_met_requirement_none(buyer):
    questions = buyer.post(URL, {"tier": "medium", "files": {".claude/settings.json": "{}"}}).json()["questions"]
    assert [one["asks"] for one in questions if one["about"] == "isolation"] == [
        "what_covers",
        "what_bypasses",
        "what_evidence",
    ]
    assert not [one for one in questions if one["about"] == "access-control"]


def test_a_vendors_pass_is_declared_at_most_and_its_failure_counts(buyer):
    def reported(result):
        test = {"subject": "microvm", "result": result, "gathered_at": timezone.now() - timedelta(days=3)}
        return buyer.post(URL, {"tier": "medium", "answers": MEDIUM, "tests": [test]}).json()

    passed, failed = reported("passed"), reported("failed")
    assert (passed["coverage"]["isolation"]["state"], passed["evidence"][0]["method"]) == ("declared", "vendor")
    assert (failed["coverage"]["isolation"]["state"], failed["verdict"]) == ("failed", "falls_short")


def test_our_shared_test_of_the_same_files_counts_until_it_expires(buyer, deployment, record, org, clock, api):
    share_evidence(evidence=record(deployment), shared=True, by=org.security)
    reply = buyer.post(URL, {"tier": "low", "files": FILES}).json()
    assert (reply["coverage"]["isolation"]["state"], reply["evidence"][0]["subject"]) == ("verified", "os-sandbox")
    clock.shift(timedelta(days=91))
    assert api(org.procurement).get(f"{URL}{reply['id']}/").json()["coverage"]["isolation"]["state"] == "stale"


def test_a_claim_cannot_borrow_our_test(buyer, deployment, record, org):
    share_evidence(evidence=record(deployment), shared=True, by=org.security)
    ours = deployment.current_revision().boundary.model_dump(mode="json", include={"agent", "sandbox", "mounts"})
    made = buyer.post(URL, {"tier": "low", "boundary": ours}).json()
    assert made["coverage"]["isolation"]["state"] == "declared"
    buyer.post(f"{URL}{made['id']}/proposals/", {"team": "payments", "slug": "trial"})
    assert state(Deployment.objects.get(slug="trial"), "isolation") == "declared"


def test_the_questionnaire_takes_a_sheets_words_for_yes_and_no():
    said = boundary_from({"sandbox.enabled": "on", "assurances.threat_model": "0"})
    assert (said.sandbox.enabled, said.assurances.threat_model) == (True, "")


def test_an_external_id_makes_a_retry_safe_and_finds_it(buyer):
    body = {"tier": "low", "files": FILES, "external_id": "RFP-7"}
    first, again, other = buyer.post(URL, body), buyer.post(URL, body), buyer.post(URL, body | {"tier": "high"})
    assert [one.status_code for one in (first, again, other)] == [201, 200, 409]
    assert [one["id"] for one in buyer.get(f"{URL}?external_id=RFP-7").json()["results"]] == [again.json()["id"]]


def test_no_secret_is_stored_and_a_file_that_counted_for_nothing_is_named(buyer):
    files = {".claude/settings.json": json.dumps({"env": {"A_TOKEN": SECRET}}), "notes.txt": "hello"}
    reply = buyer.post(
        URL,
        {"tier": "low", "files": files, "answers": {"runtime_logs.destination": f"https://a.example/?token={SECRET}"}},
    )
    assert SECRET not in reply.text + everything_stored()
    assert reply.json()["not_read"][0].startswith("notes.txt")


def test_a_sample_that_was_passed_over_is_named(buyer):
    reply = buyer.post(URL, {"tier": "low", "files": FILES | {"examples/a/.claude/settings.json": "{}"}}).json()
    assert [note.partition(". ")[0] for note in reply["not_read"]] == [
        "examples/a/.claude/settings.json does not count"
    ]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"files": FILES}, "either a tier or a baseline"),
        ({"baseline": "none", "files": FILES}, "no such baseline"),
        ({"tier": "low", "files": FILES, "external_id": f"token={SECRET}"}, "looks like a secret"),
        (
            {
                "tier": "low",
                "files": FILES,
                "tests": [{"subject": "microvm", "result": "passed", "gathered_at": "2026-01-01T00:00Z"}] * 201,
            },
            "no more than 200",
        ),
        ({"tier": "low"}, "Give configuration files"),
        (
            {"tier": "low", "answers": {"sandbox.enabled": "mostly", "colour": "red"}},
            "is not one of: yes, no. answers.colour",
        ),
        ({"tier": "low", "files": FILES | {".codex/config.toml": ""}}, "several agents"),
        ({"tier": "low", "files": {".claude/settings.json": "{"}}, "line 1"),
    ],
)
def test_bad_input_names_its_cause(buyer, body, words):
    assert words in buyer.post(URL, body).json()["detail"]
    assert not Evaluation.objects.exists()


def test_it_becomes_a_proposed_deployment_with_the_vendors_word_and_failures(buyer):
    test = {"subject": "microvm", "result": "failed", "gathered_at": timezone.now() - timedelta(days=3)}
    made = buyer.post(URL, {"tier": "medium", "product": "Example Agent", "answers": MEDIUM, "tests": [test]}).json()
    replies = [buyer.post(f"{URL}{made['id']}/proposals/", {"team": "payments", "slug": "trial"}) for _ in range(2)]
    assert [(one.status_code, one.json()["lifecycle"], one.json()["verdict"]) for one in replies] == [
        (code, "proposed", made["verdict"]) for code in (201, 200)
    ]
    deployment = Deployment.objects.get()
    assert state(deployment, "isolation") == "failed"
    assert "the vendor" in str(deployment.current_revision().boundary.origin("sandbox.runs_in"))


def test_a_product_is_summed_up_within_what_the_caller_sees(buyer, register, org, api):
    register(tier="low", product="Example  AGENT")
    register({}, team=org.other_team, product="example agent")
    register(slug="old", product="Example Agent", lifecycle="retired", by=org.security)
    summary = buyer.get("/api/v1/products/example-agent/").json()
    assert (summary["verdicts"], summary["teams"]) == (
        {"falls_short": 1, "not_assessed": 0, "meets": 1},
        ["payments", "search"],
    )
    assert [one["teams"] for one in api(org.owner).get("/api/v1/products/").json()["results"]] == [["payments"]]
    verdict = buyer.get("/api/v1/teams/search/deployments/checkout/verdict/")
    assert verdict.json()["reasons"][0].startswith("Isolation: uncovered")
    assert "settings.json" not in verdict.text


def test_our_own_controls_count_only_when_asked_for(buyer, org):
    save_shared_control(kind="egress-proxy", name="Proxy", everyone=True, by=org.security)
    replies = [buyer.post(URL, {"tier": "low", "answers": MEDIUM, **more}).json() for more in ({}, {"inherits": True})]
    assert [one["coverage"]["egress"]["state"] for one in replies] == ["unknown", "declared"]


def failure_of(subject):
    return {"subject": subject, "result": "failed", "gathered_at": timezone.now() - timedelta(days=3)}


def test_a_proposal_cannot_shed_the_vendors_failure(buyer):
    made = buyer.post(URL, {"tier": "medium", "answers": MEDIUM, "tests": [failure_of("os-sandbox")]}).json()
    refusal = buyer.post(f"{URL}{made['id']}/proposals/", {"team": "payments", "slug": "trial"})
    assert (made["verdict"], refusal.status_code) == ("falls_short", 400)
    assert "failed test of “OS sandbox”" in refusal.json()["detail"]
    assert not Deployment.objects.exists()


def test_a_proposal_under_a_slug_that_is_taken_is_a_conflict(buyer, deployment):
    made = buyer.post(URL, {"tier": "medium", "answers": MEDIUM}).json()
    assert buyer.post(f"{URL}{made['id']}/proposals/", {"team": "payments", "slug": "checkout"}).status_code == 409


def test_ids_that_look_random_stay_apart_and_are_found(buyer):
    ids = ["a0B5g00000XyZ12EAF", "a0B5g00000XyZ13EAF"]
    made = [buyer.post(URL, {"tier": "low", "answers": MEDIUM, "external_id": one}).json() for one in ids]
    assert [one["external_id"] for one in made] == ids
    assert [one["id"] for one in buyer.get(URL, {"external_id": ids[1]}).json()["results"]] == [made[1]["id"]]


def test_inheriting_shows_our_files_only_to_those_who_may_read_them(buyer, org, api, as_user, client):
    settings = {"sandbox": {"enabled": True, "excludedCommands": ["zqx"]}, "permissions": {"deny": ["Write(zqx)"]}}
    servers = {"mcpServers": {"zqx": {"command": "npx", "args": ["zqx"]}}}
    ours = [
        SourceFile("managed-settings.json", json.dumps(settings)),
        SourceFile("managed-mcp.json", json.dumps(servers)),
    ]
    attach_layer_files(files=ours, layer="managed", teams=[], by=org.security)
    made = buyer.post(URL, {"tier": "low", "files": FILES, "inherits": True})
    pk = made.json()["id"]
    pages = [f"/procurement/evaluations/{pk}/", f"/procurement/compare/?chosen={pk}"]
    narrow = issue_token(user=org.security, name="A", scopes=["evaluations:read"], by=org.security)[1]
    withheld = [made, client.get(f"{URL}{pk}/", headers={"Authorization": f"Bearer {narrow}"})]
    withheld += map(as_user(org.procurement).get, pages)
    whole = [api(org.security).get(f"{URL}{pk}/"), *map(as_user(org.security).get, pages)]
    assert [(one.status_code < 300, "zqx" in one.text) for one in withheld] == [(True, False)] * 4
    assert all("zqx" in one.text for one in whole)
    assert [one["rule"] for one in made.json()["findings"]] == [one["rule"] for one in whole[0].json()["findings"]]


def test_a_listed_verdict_names_its_baseline_and_says_when_that_has_changed(buyer, org, api, as_user):
    def save(least):
        body = {"name": "Lenient", "tier": "critical", "categories": {"isolation": least}}
        api(org.security).put("/api/v1/baselines/lenient/", body)

    save("partial")
    buyer.post(
        URL, {"baseline": "lenient", "product": "C++ Agent", "answers": MEDIUM, "tests": [failure_of("egress-proxy")]}
    )
    save("verified")
    [listed] = buyer.get(URL).json()["results"]
    assert (listed["verdict"], listed["failed_tests"]) == ("falls_short", 1)
    assert listed["baseline"] == {"id": "lenient", "version": 1, "latest_version": 2}
    assert buyer.get(f"/api/v1/products/{listed['product_slug']}/").json()["name"] == "C++ Agent"
    assert "Changed since" in as_user(org.procurement).get("/procurement/").text


def test_a_required_test_that_an_answer_lifts_is_named(buyer, org, as_user):
    reply = buyer.post(URL, {"tier": "high", "answers": MEDIUM | {"credentials.available": "none"}}).json()
    lifted = reply["compositions_left_out"]["egress-vs-credentials"]
    assert (lifted["state"], lifted["required"]) == ("missing", "stale")
    page = as_user(org.procurement).get(f"/procurement/evaluations/{reply['id']}/")
    assert "“Are credentials kept from leaving by an allowed path?” is not asked for" in page.text


def test_a_failure_is_counted_beside_the_verdict(buyer, register, record, org, as_user):
    record(register(tier="low"), result="failed")
    register(slug="sound", tier="low")
    listed = buyer.get("/api/v1/deployments/").json()["results"]
    assert [(one["verdict"], one["failed_tests"]) for one in listed] == [("falls_short", 1), ("meets", 0)]
    assert buyer.get(f"/api/v1/products/{listed[0]['product_slug']}/").json()["failing"] == 1
    assert "1 failed" in as_user(org.procurement).get("/procurement/").text


def test_a_verdict_that_lapses_has_changed(buyer, deployment, record, org, clock, api):
    share_evidence(evidence=record(deployment), shared=True, by=org.security)
    api(org.security).put(
        "/api/v1/baselines/tested/", {"name": "A", "tier": "low", "categories": {"isolation": "verified"}}
    )
    ids = [buyer.post(URL, {"baseline": name, "files": FILES}).json()["id"] for name in ("tested", "default-low")]
    since = {"changed_since": (timezone.now() + timedelta(days=1)).isoformat()}
    clock.shift(timedelta(days=91))
    changed = api(org.procurement).get(URL, since).json()["results"]
    assert [(one["id"], one["verdict"]) for one in changed] == [(ids[0], "falls_short")]
