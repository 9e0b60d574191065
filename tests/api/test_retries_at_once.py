"""Of identical requests that arrive together, one makes the thing and the others find it."""

from collections import Counter
from functools import partial

from django.test import Client

from audits.models import Evaluation
from governance.accounts.actions.tokens import issue_token
from tests.probes.samples import report_of
from tests.support.visitor import at_once

# Fewer than the connections of PostgreSQL's pool, so that all of them are in the database together.
TOGETHER = 6


def test_each_route_that_creates_answers_201_once(transactional_db, org, deployment):
    headers = {"Authorization": f"Bearer {issue_token(user=org.admin, name='Tests', by=org.admin)[1]}"}

    def statuses(method, route, body):
        senders = [getattr(Client(headers=headers), method) for _ in range(TOGETHER)]
        replies = at_once([partial(send, f"/api/v1/{route}", body, "application/json") for send in senders])
        return Counter(reply.status_code for reply in replies)

    test = {
        "subject_type": "control",
        "subject": "os-sandbox",
        "result": "passed",
        "method": "probe",
        "summary": "https://ci.example.com/runs/1",
    }
    evaluation = {"tier": "low", "answers": {"sandbox.enabled": "yes"}, "product": "New", "external_id": "e1"}
    found = {
        route: statuses(method, route, body)
        for method, route, body in [
            ("post", "evidence/", {"team": "payments", "deployment": "checkout", "external_id": "t1", **test}),
            ("post", "teams/payments/deployments/checkout/probes/", report_of(deployment)),
            ("post", "evaluations/", evaluation),
            ("put", "teams/new/", {"name": "New"}),
            ("put", "teams/payments/deployments/new/", {"boundary": {}, "external_id": "d1"}),
            ("put", "baselines/ours/", {"name": "Ours", "tier": "low", "categories": {"isolation": "partial"}}),
        ]
    }
    made = Evaluation.objects.get().pk
    found["proposals"] = statuses("post", f"evaluations/{made}/proposals/", {"team": "payments", "slug": "proposed"})
    assert found == {route: {201: 1, 200: TOGETHER - 1} for route in found}
