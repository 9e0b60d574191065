"""Procurement sees where a product runs and its verdict, and can learn no more by searching, filtering or sorting."""

import pytest

from audits.models import Deployment
from governance.accounts.actions.users import add_user
from tests.support.site import populate, text_of, urls

LIST = "/api/v1/deployments/"


@pytest.fixture
def ledger(org, register):
    owner = add_user(username="zqx-owner", role="engineer", teams=[org.team], password=None, by=org.admin)
    return register(slug="ledger", name="Łódź (ledger)", owner=owner, environment="zqx-prod", external_id="zqx-17")


def slugs(client, **query):
    return [one["slug"] for one in client.get(LIST, query).json()["results"]]


def test_no_page_or_route_gives_an_owner_an_environment_or_an_external_id(org, ledger, register, as_user, api):
    rows = populate(org)
    register(None, owner=ledger.owner, environment="zqx-test", external_id="zqx-18")
    browser, program = as_user(org.procurement), api(org.procurement)
    replies = {name: (program if name.startswith("api:") else browser).get(url) for name, url in urls(rows).items()}
    # With the hyphen, since three letters alone turn up in random CSRF tokens.
    assert [name for name, reply in replies.items() if "zqx-" in text_of(reply)] == []
    assert ledger.name in text_of(replies["deployments"])


def test_the_list_keeps_its_keys(org, ledger, api):
    [whole], [seen] = (api(user).get(LIST).json()["results"] for user in (org.auditor, org.procurement))
    assert seen.keys() == whole.keys()
    assert {key for key, value in seen.items() if value not in (None, "")} == {
        *("team", "slug", "name", "url", "lifecycle", "created_at", "updated_at"),
        *("product", "product_slug", "agent", "place", "tier", "verdict", "baseline_version", "failed_tests"),
        "outdated",
    }
    assert (whole["owner"], whole["environment"], whole["external_id"]) == ("zqx-owner", "zqx-prod", "zqx-17")


def test_a_search_or_filter_matches_only_what_is_shown(org, ledger, api, as_user):
    program, browser, auditor = api(org.procurement), as_user(org.procurement), api(org.auditor)
    for query in ({"q": "zqx-prod"}, {"q": "zqx-17"}, {"external_id": "zqx-17"}):
        assert (slugs(auditor, **query), slugs(program, **query)) == (["ledger"], [])
    assert slugs(program, q="łÓdŹ (led payments") == slugs(auditor, environment="ZQX-prod") == ["ledger"]
    assert program.get(LIST, {"environment": "zqx-prod"}).status_code == 403
    queries = [{"q": "zqx"}, {"q": "ledger"}, {"environment": "zqx-prod"}, {"environment": "another"}]
    assert [len(browser.get("/deployments/", query).context["rows"]) for query in queries] == [0, 1, 1, 1]


def test_the_order_does_not_follow_findings(org, register, as_user):
    for slug in "ab":
        register(slug=slug, product="Acme")
    Deployment.objects.filter(slug="b").update(urgency=10_000)
    for user, order in ((org.auditor, ["b", "a"]), (org.procurement, ["a", "b"])):
        assert [one.slug for one in as_user(user).get("/deployments/").context["rows"]] == order
        assert [one.slug for one in as_user(user).get("/procurement/products/acme/").context["page"]] == order


def test_a_proposal_is_found_by_its_evaluations_id_until_the_team_gives_it_another(org, api, register):
    program = api(org.procurement)
    candidate = {"tier": "low", "external_id": "RFP-1", "answers": {"sandbox.enabled": "yes"}}
    url = f"/api/v1/evaluations/{program.post('/api/v1/evaluations/', candidate).json()['id']}/proposals/"
    proposal = {"team": "payments", "slug": "candidate"}
    assert program.post(url, proposal).json()["external_id"] == "RFP-1"
    assert slugs(program, external_id="RFP-1") == slugs(program, q="rfp-1") == ["candidate"]
    register(None, slug="candidate", owner=org.owner, environment="prod", external_id="theirs")
    again = program.post(url, proposal).json()
    assert (again["owner"], again["environment"], again["external_id"]) == (None, "", "")
