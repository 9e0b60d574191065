"""Withdrawing what was made by mistake, and changing one's own control kind."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError

from audits.actions.crosswalk import add_kind, remove_kind
from audits.actions.organization import save_shared_control
from audits.core.boundary import Boundary
from audits.models import CrosswalkOverride, Deployment, Evaluation, Event, OwnKind
from audits.queries.catalog import current_catalog
from audits.queries.deployments import Selection
from audits.queries.log import damage
from tests.scale.counting import check
from tests.support.organization import run_the_tasks

PAGE, WHY = "/teams/payments/deployments/checkout/withdraw/", {"reason": "Wrong team."}
ROUTE = "/api/v1/teams/payments/deployments/checkout/withdrawal/"
EVALUATION = {"tier": "low", "answers": {"sandbox.enabled": "yes"}, "external_id": "PO-1"}
KIND = "/crosswalk/kinds/recording/edit/"
DECLARED = Boundary(declared_controls=[{"kind": "recording", "name": "Recorder", "in_place": True}])


def test_its_author_withdraws_a_deployment_and_can_use_its_names_again(org, register, as_user):
    client = as_user(org.owner)
    for _ in range(2):
        mistake = register({}, name="Bot", external_id="CMDB-1", tier="high")
        assert PAGE in client.get(mistake.get_absolute_url()).text
        assert client.post(PAGE, WHY)["Location"] == "/deployments/"
    assert client.get("/").context["headline"].deployments == 0
    assert register(external_id="CMDB-1").revision_number == 1
    assert list(Deployment.objects.order_by("pk").values_list("slug", "lifecycle", "external_id")) == [
        ("checkout-withdrawn-1", "retired", ""),
        ("checkout-withdrawn-2", "retired", ""),
        ("checkout", "active", "CMDB-1"),
    ]
    assert "Withdrew Bot (payments/checkout): Wrong team." in as_user(org.auditor).get("/settings/log/").text
    assert list(damage([])) == []
    check(org.admin, Selection())


@pytest.mark.parametrize("cause", ["more than 24 hours ago", "teammate has worked on it", "A test of it has failed"])
def test_only_a_reviewer_withdraws_one_that_looks_real(org, deployment, register, record, api, as_user, clock, cause):
    if "hours" in cause:
        clock.shift(timedelta(hours=25))
    elif "teammate" in cause:
        register(None, by=org.teammate, environment="production")
    else:
        record(deployment, result="failed", by=org.owner)
    refused = api(org.owner).post(ROUTE, WHY)
    assert (refused.status_code, cause in refused.json()["detail"]) == (409, True)
    assert cause in as_user(org.owner).post(PAGE, WHY).text
    assert Deployment.objects.active().exists()
    assert api(org.security).post(ROUTE, WHY).status_code == 204
    assert not Deployment.objects.active().exists()


def test_a_page_left_open_does_not_withdraw_the_next_holder_of_the_slug(org, deployment, register, as_user):
    client = as_user(org.owner)
    left_open = WHY | {"seen": Event.objects.first().number}
    client.post(PAGE, WHY)
    register()
    assert "changed after you opened it" in client.post(PAGE, left_open).text
    assert Deployment.objects.active().count() == 1


def test_a_buyer_withdraws_a_proposal_and_then_its_evaluation(org, api, as_user):
    buyer = api(org.procurement)
    made = buyer.post("/api/v1/evaluations/", EVALUATION).json()["id"]
    buyer.post(f"/api/v1/evaluations/{made}/proposals/", {"team": "payments", "slug": "checkout"})
    assert buyer.post(f"/api/v1/evaluations/{made}/withdrawal/", WHY).status_code == 409
    page, url = as_user(org.procurement), f"/procurement/evaluations/{made}/withdraw/"
    assert PAGE in page.get(url).text
    assert buyer.post(ROUTE, WHY).status_code == 204
    assert page.post(url, WHY, follow=True).status_code == 200
    assert not Evaluation.objects.exists()
    assert buyer.get("/api/v1/products/").json()["results"] == []
    assert Event.objects.first().data["verdict"]
    assert buyer.post("/api/v1/evaluations/", EVALUATION | {"tier": "high"}).status_code == 201
    assert list(damage([])) == []


@pytest.fixture
def kind(org):
    about = {"summary": "It records.", "facet": "sandbox", "reason": "Ours.", "bypassed_by": {}}
    return add_kind(slug="recording", name="Recroding", category="egress", strength="primary", **about, by=org.security)


def test_a_renamed_kind_keeps_its_declarations_and_evidence(org, kind, register, record, as_user):
    deployment = register(answers=DECLARED)
    record(deployment, "recording")
    as_user(org.security).post(KIND, {"name": "Recording", "summary": "It records."})
    run_the_tasks()
    control = next(one for one in Deployment.objects.get().posture.assessment.controls if one.kind == "recording")
    assert (control.name, control.standing.state) == ("Recording", "passed")


def test_a_kind_is_removed_once_nothing_uses_it(org, kind, register, record, as_user):
    client, deployment = as_user(org.security), register(answers=DECLARED)
    evidence, audit = record(deployment, "recording"), deployment.audits.first()
    assert "while it is used by payments/checkout" in client.post(KIND, {"remove": ""}).text
    register(answers=Boundary())
    assert client.post(KIND, {"remove": ""})["Location"] == "/crosswalk/"
    run_the_tasks()
    assert "recording" not in current_catalog().kinds
    assert (OwnKind.objects.count(), CrosswalkOverride.objects.count()) == (0, 0)
    assert list(damage([])) == []
    tabs = (deployment.get_absolute_url() + tab for tab in ("", "evidence/", "revisions/1/", "history/", "report/"))
    for url in (*tabs, evidence.get_absolute_url(), f"/audits/{audit.pk}/", f"/audits/{audit.pk}/evidence-pack/"):
        assert client.get(url).status_code == 200, url


def test_a_shared_control_or_a_standing_failure_keeps_its_kind(org, kind, register, record):
    record(register(answers=DECLARED), "recording", "failed")
    register(answers=Boundary())
    save_shared_control(kind="recording", name="Recorder", teams=[org.other_team], by=org.security)
    with pytest.raises(ValidationError, match="the shared control Recorder and payments/checkout"):
        remove_kind(kind=kind, by=org.security)
