"""A query that cannot mean what its sender meant is refused, and never answered with an empty list."""

import pytest

from audits.api.urls import urlpatterns

BY_TEAM = ["deployments/", "findings/", "acceptances/", "audits/", "evidence/", "events/"]


def test_a_repeated_parameter_is_refused(org, api):
    client = api(org.security)
    others = ["heatmaps/categories/", "heatmaps/compositions/", "next-steps/", "exports/findings.csv"]
    lists = [str(one.pattern) for one in urlpatterns if hasattr(getattr(one.callback, "cls", None), "list")]
    asked = [(route, "page_size", 1) for route in lists if "<" not in route]
    for route, name, value in [*asked, *((route, "team", "payments") for route in BY_TEAM + others)]:
        reply = client.get(f"/api/v1/{route}", {name: [value, value]})
        assert reply.status_code == 400, route
        assert [one["field"] for one in reply.json()["errors"]] == [name]


def test_an_unknown_team_and_anothers_are_refused_alike(org, deployment, api):
    client = api(org.outsider)
    for route in BY_TEAM:
        unknown, hidden, own = (
            client.get(f"/api/v1/{route}?team={team}") for team in ("paymnets", "payments", "search")
        )
        assert (unknown.status_code, unknown.json(), own.json()["results"]) == (404, hidden.json(), [])


def test_so_are_an_unknown_deployment_and_anothers(org, deployment, api):
    client = api(org.outsider)
    unknown, hidden = (client.get(f"/api/v1/findings/?deployment={slug}") for slug in ("chekout", "checkout"))
    assert (unknown.status_code, unknown.json()) == (404, hidden.json())
    assert api(org.owner).get("/api/v1/evidence/?team=payments&deployment=checkout").json()["results"] == []


@pytest.mark.parametrize("route", ["findings/", "exports/findings.csv"])
def test_an_unknown_rule_is_refused(org, api, route):
    client = api(org.owner)
    assert client.get(f"/api/v1/{route}?rule=secret-literal").status_code == 200
    reply = client.get(f"/api/v1/{route}?rule=nope")
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (400, "rule")


def test_several_errors_read_as_sentences(org, api):
    body = {"boundary": {"sandbox": {"enabled": "maybe", "nope": 1}}}
    detail = api(org.owner).put("/api/v1/teams/payments/deployments/a/", body).json()["detail"]
    assert detail.endswith("input. boundary.sandbox.nope: There is no such field.")


def test_an_answer_can_be_a_boolean_or_a_number(org, api):
    client = api(org.procurement)

    def isolation(said):
        answers = {"sandbox.enabled": said, "sandbox.runs_in": "host", "agent.version": 2}
        reply = client.post("/api/v1/evaluations/", {"tier": "low", "answers": answers}).json()
        return reply["coverage"]["isolation"]["state"] if "coverage" in reply else reply["errors"][0]["field"]

    assert [isolation(said) for said in (True, 1, False, 0)] == ["declared"] * 2 + ["uncovered"] * 2
    assert [isolation(said) for said in (2, [])] == ["answers.sandbox.enabled"] * 2
