import base64
import json
from datetime import timedelta

import pytest
from django.urls import get_resolver
from django.utils import timezone
from rest_framework.test import APIClient

from audits.actions import acceptances, findings, targets
from audits.actions.evidence import review_evidence
from audits.models import Evidence, Finding, Message
from governance.accounts.actions.tokens import issue_token
from governance.accounts.scopes import SCOPES
from tests.support.site import populate, urls

URL = "/api/v1/teams/payments/deployments/checkout/"
FAILURE = {
    "team": "payments",
    "deployment": "checkout",
    "subject_type": "control",
    "subject": "os-sandbox",
    "result": "failed",
    "method": "probe",
}


def narrowed(user, *scopes):
    client = APIClient(
        headers={"Authorization": f"Bearer {issue_token(user=user, name='A', scopes=scopes, by=user)[1]}"}
    )
    client.default_format = "json"
    return client


@pytest.mark.parametrize(
    ("read", "write", "bodies"),
    [
        ("api:deployment", "api:deployment", [{"name": "A"}, {"name": "B"}]),
        ("api:team", "api:team", [{"name": "A"}, {"name": "B"}]),
        (
            "api:baseline",
            "api:baseline",
            [{"name": name, "tier": "low", "categories": {"egress": "partial"}} for name in "AB"],
        ),
        ("api:evidence", "api:evidence_review", [{"accept": True}, {"accept": False, "note": "No."}]),
        ("api:acceptance", "api:acceptance_decision", [{"approve": True}, {"approve": False, "note": "No."}]),
    ],
)
def test_if_match_refuses_to_overwrite_what_was_not_seen(org, api, read, write, bodies):
    addresses, client = urls(populate(org)), api(org.admin)
    seen = {"If-Match": client.get(addresses[read])["ETag"]}
    first, second = (client.put(addresses[write], body, headers=seen) for body in bodies)
    assert (first.status_code, second.status_code) == (200, 412)
    assert client.get(addresses[read])["ETag"] == first["ETag"]


def test_if_none_match_creates_only(org, api, deployment):
    client = api(org.owner)
    assert client.put(URL, {"boundary": {}}, headers={"If-None-Match": "*"}).status_code == 412
    assert client.put(URL.replace("checkout", "new"), {"boundary": {}}, headers={"If-Match": "*"}).status_code == 412


def test_evidence_sent_again_under_its_external_id_is_recorded_once(org, api, deployment):
    client, body = api(org.owner), FAILURE | {"external_id": "run-1"}
    replies = [client.post("/api/v1/evidence/", one) for one in (body, body, body | {"result": "passed"})]
    assert ([one.status_code for one in replies], Evidence.objects.count()) == ([201, 200, 409], 1)


def test_changed_since_gives_what_changed_by_any_way(org, api, register, record, clock):
    changing, still = register({"sandbox": {"enabled": True}}), register(slug="still")
    evidence = record(changing, by=org.owner)
    record(still, by=org.owner)
    clock.shift(timedelta(hours=1))
    since, finding = {"changed_since": timezone.now().isoformat()}, Finding.objects.filter(deployment=changing).first()
    review_evidence(evidence=evidence, accept=True, by=org.security)
    findings.assign_findings(findings=[finding], assignee=org.teammate, by=org.owner)

    def changed(route, key):
        return [one[key] for one in api(org.owner).get(f"/api/v1/{route}/", since).json()["results"]]

    assert (changed("deployments", "slug"), changed("audits", "deployment")) == (["checkout"], ["checkout"])
    assert (changed("evidence", "id"), changed("findings", "id")) == ([evidence.pk], [finding.pk])


def test_a_cursor_skips_and_repeats_nothing_while_rows_are_added(org, api, register):
    for slug in "bcd":
        register(slug=slug)
    client = api(org.owner)
    first = client.get("/api/v1/deployments/?page_size=2").json()
    register(slug="a")
    assert [one["slug"] for one in first["results"] + client.get(first["next"]).json()["results"]] == list("bcda")


def test_a_read_only_token_writes_nothing_and_a_narrow_one_reaches_only_its_own(org, deployment):
    reading, evidence = narrowed(org.admin, "read"), narrowed(org.owner, "evidence:write")
    assert [reading.get(URL).status_code, reading.put(URL, {"name": "A"}).status_code] == [200, 403]
    assert evidence.post("/api/v1/evidence/", FAILURE).status_code == 201
    assert "lacks the scope deployments:read" in evidence.get(URL).json()["detail"]
    assert narrowed(org.auditor, "deployments:write").put(URL, {"name": "A"}).status_code == 403


def test_every_route_has_a_scope_and_checks_it(org):
    addresses, client = urls(populate(org)), narrowed(org.admin, "catalog:read")
    # It takes no user's token, whatever its scopes.
    assert narrowed(org.admin).put(addresses.pop("api:own_machine"), {}).status_code == 401
    routes = {
        name: url
        for name, url in addresses.items()
        if name.startswith("api:") and name not in ("api:docs", "api:schema")
    }
    assert [name for name, url in routes.items() if client.get(url).status_code != 403] == ["api:catalog"]
    assert {f"{get_resolver().resolve(url).func.cls.scope}:read" for url in routes.values()} <= set(SCOPES)


def test_past_its_rate_a_token_is_told_when_to_come_back(org, api, settings, clock):
    settings.API_REQUESTS_A_MINUTE = 2
    clock.move_to(timezone.now().replace(second=10) + timedelta(minutes=1))
    client = api(org.owner)
    replies = [client.get("/api/v1/teams/") for _ in range(3)]
    assert [one.status_code for one in replies] == [200, 200, 429]
    assert api(org.owner).get("/api/v1/teams/").status_code == 200
    clock.shift(timedelta(seconds=int(replies[2]["Retry-After"])))
    assert client.get("/api/v1/teams/").status_code == 200


def test_a_webhook_is_queued_when_a_verdict_changes_and_only_then(org, register):
    targets.add_target(name="A", kind="webhook", url="https://receiver.invalid/", by=org.admin)
    register(tier="low", external_id="CMDB-1")
    register({}, tier="low")
    register(None, tier="medium")
    [data] = [json.loads(message.body)["data"] for message in Message.objects.filter(subject="verdict.changed")]
    assert (data["before"], data["after"], data["external_id"]) == ("meets", "falls_short", "CMDB-1")


def test_an_odd_query_is_refused_and_selects_nothing(org, api):
    client, cursor = api(org.admin), base64.b64encode(b"p=" + b"9" * 5000).decode()
    queries = [
        "evaluations/?verdict=meets",
        "evaluations/?external_id=",
        "teams/?name=a",
        f"products/?q={'a' * 60_000}",
    ]
    queries += [
        f"{route}/?changed_since={moment}"
        for route in ("deployments", "findings", "acceptances", "audits", "events", "evaluations")
        for moment in ("0001-01-01T00:00:00%2B14:00", "9999-12-31T23:59:59-14:00")
    ]
    assert [query for query in queries if client.get(f"/api/v1/{query}").status_code != 400] == []
    assert client.get("/api/v1/teams/", {"cursor": cursor}).status_code == 404


@pytest.fixture
def requested(org, register):
    finding = register({}).findings.first()
    ends_at = timezone.now() + timedelta(days=2)
    return acceptances.request_acceptances(findings=[finding], reason="For now.", ends_at=ends_at, by=org.owner)[0]


def test_a_decision_is_safe_to_repeat_and_cannot_be_reversed(org, api, requested):
    client, url = api(org.security), f"/api/v1/acceptances/{requested.pk}/decision/"
    first, again = (client.put(url, {"approve": True}) for _ in range(2))
    assert (again.status_code, again.json()) == (200, first.json())
    assert client.put(url, {"approve": False, "note": "No."}).status_code == 400


def test_changed_since_gives_what_time_alone_changed(org, api, requested, clock):
    acceptances.decide_acceptances(acceptances=[requested], approve=True, by=org.security)

    def changed(route, *, over):
        since = {"changed_since": (timezone.now() + timedelta(hours=1)).isoformat()}
        clock.shift(over)
        return {one["status"] for one in api(org.owner).get(f"/api/v1/{route}/", since).json()["results"]}

    assert changed("acceptances", over=timedelta(days=1)) == set()
    assert changed("acceptances", over=timedelta(days=2)) == {"expired"}
    assert changed("findings", over=timedelta(days=1)) == set()
    assert changed("findings", over=timedelta(days=200)) == {"overdue"}


def test_a_token_for_exports_alone_gets_no_files_or_attachments(org, deployment):
    url = f"/api/v1/audits/{deployment.audits.first().pk}/evidence-pack/"
    scopes = ["exports:read", "deployments:read", "evidence:read"]
    assert [narrowed(org.auditor, *scopes[:count]).get(url).status_code for count in (1, 2, 3)] == [403, 403, 200]


@pytest.mark.parametrize("route", ["deployments", "evidence", "findings", "audits", "events", "evaluations"])
def test_a_moment_may_have_any_offset(deployment, api, org, route):
    reply = api(org.admin).get(f"/api/v1/{route}/", {"changed_since": "2020-01-01T00:00:00+19:03"})
    assert reply.status_code == 200


def test_a_newcomers_slips_are_named(org, api):
    client = api(org.owner)
    assert "/api/v1/docs/" in client.get("/api/v1/deploymnets/").json()["detail"]
    assert "a + must be encoded" in client.get("/api/v1/findings/?changed_since=yesterday").json()["detail"]
    as_a_form = client.generic("PUT", URL, "tier=low", "application/x-www-form-urlencoded")
    assert (as_a_form.status_code, "Content-Type: application/json" in as_a_form.json()["detail"]) == (415, True)


@pytest.mark.parametrize("size", ["x", "0", "-1", "1.5", "²", "9" * 5000], ids=lambda size: size[:5])
def test_a_page_size_that_is_no_count_is_refused(org, api, size):
    reply = api(org.owner).get("/api/v1/teams/", {"page_size": size})
    assert (reply.status_code, reply.json().get("detail")) == (400, "page_size: Give a whole number from 1 to 500.")


def test_a_bad_choice_is_told_the_choices(org, api):
    client = api(org.admin)
    replies = [
        client.put(URL, {"tier": "huge"}),
        client.post("/api/v1/evaluations/", {"tier": "huge"}),
        *(client.get(f"/api/v1/{route}?tier=huge") for route in ("deployments/", "next-steps/", "exports/oscal.json")),
    ]
    assert all(one.json()["detail"].endswith("Choose from: low, medium, high, critical.") for one in replies)
    nested = client.put("/api/v1/baselines/ours/", {"name": "A", "tier": "low", "categories": {"mcp": "good"}})
    assert nested.json()["detail"].endswith("Choose from: partial, declared, verified.")
