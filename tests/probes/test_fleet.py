"""Runners lease set-ups, and their results cover every deployment that has one."""

import json
from datetime import timedelta
from importlib.metadata import version
from types import SimpleNamespace

import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from audits.actions.deployments import register_deployment
from audits.actions.evidence import review_evidence
from audits.core.boundary import Boundary
from audits.models import Evidence
from audits.queries.log import damage
from audits.reading import SourceFile
from governance.accounts.actions.tokens import issue_token, trust_token
from tests.probes.samples import GAP_2, result_of
from tests.support.organization import SANDBOX_AND_DENYLIST, state

URL = "/api/v1/probe-leases/"
LOOSER = SANDBOX_AND_DENYLIST | {"permissions": {"deny": ["Bash(wget:*)"]}}


@pytest.fixture
def runner(org):
    def runner(user=org.security, agent_version="2.1.358", *, trusted=True, **more):
        token, secret = issue_token(user=user, name="Nightly", by=user)
        trust_token(token=token, trusted=trusted, by=org.security)
        client = APIClient(headers={"Authorization": f"Bearer {secret}"})
        body = {"agent": "claude-code", "version": agent_version, "system": "linux", "equipment": "usual"}

        def ask():
            return client.post(URL, body | {"execmap": version("execmap")} | more, format="json")

        def send(lease, result="passed", **extra):
            report = {
                "run": lease["id"],
                "gathered_at": timezone.now().isoformat(),
                "driver": "agent",
                "agent": "claude-code",
                "agent_version": agent_version,
                "platform": "Linux",
                "digests": {},
                "results": [result_of(result, composition=GAP_2, **extra)],
            }
            return client.post(f"{URL}{lease['id']}/", report, format="json")

        def lease():
            return ask().json()["lease"]

        def probe(result="passed", **extra):
            assert send(lease(), result, **extra).status_code == 201

        return SimpleNamespace(client=client, ask=ask, lease=lease, send=send, probe=probe)

    return runner


def on_version(number):
    return Boundary.model_validate({"agent": {"name": "claude-code", "version": number}})


def cell(client, deployment):
    return client.get(f"{deployment.get_absolute_url()}compositions/").text


def test_one_result_covers_each_deployment_while_it_has_the_setup(org, register, runner, as_user):
    first, nightly = register(name="Secret checkout"), runner()
    second = register(SANDBOX_AND_DENYLIST | {"model": "opus"}, slug="index", team=org.other_team)
    nightly.probe()
    later = register(slug="later", team=org.other_team)
    assert [state(one, GAP_2) for one in (first, second, later)] == ["passed"] * 3
    assert nightly.ask().json() == {"lease": None, "waiting": 0, "running": 0, "elsewhere": []}

    outsider = as_user(org.outsider)
    pages = cell(outsider, later) + outsider.get(f"{later.get_absolute_url()}evidence/").text
    assert "with version 2.1.358 on Linux (its own version is not known) observed a" in pages
    assert not [word for word in ("checkout", "payments") if word in pages.lower()]

    register(LOOSER, slug="index", team=org.other_team)
    assert (state(second, GAP_2), state(first, GAP_2)) == ("stale", "passed")
    assert nightly.lease()["deployment"] == "search/index"
    assert not list(damage([]))


def test_a_token_needs_trust_and_gets_only_what_its_user_may_read(org, register, runner):
    register()
    assert runner(trusted=False).ask().status_code == 403
    assert runner(org.outsider).lease() is None
    assert runner(org.owner, execmap="0.0.1").ask().status_code == 409
    lease = runner(org.owner).lease()
    assert runner(org.outsider).send(lease).status_code == 404


def test_runners_share_the_work_worst_first_and_take_over_from_a_dead_one(register, runner, clock):
    register(tier="low")
    register(LOOSER, slug="vault", tier="critical")
    dead, alive = runner(), runner()
    lost = dead.lease()
    assert lost["deployment"] == "payments/vault"
    alive.probe()
    clock.shift(20)
    assert dead.client.put(f"{URL}{lost['id']}/").status_code == 204
    clock.shift(20)
    assert (alive.lease(), alive.ask().json()["running"]) == (None, 1)
    clock.shift(20)
    again = alive.lease()
    assert (again["setup"], dead.send(lost).status_code) == (lost["setup"], 404)
    alive.client.delete(f"{URL}{again['id']}/")
    assert alive.lease()["setup"] == lost["setup"]


def test_an_inconclusive_test_says_why_and_waits_for_a_change(org, deployment, runner, as_user, api):
    assert "--fleet" in cell(as_user(org.owner), deployment)
    runner().probe("inconclusive", text="This machine lacks socat.")
    assert "The last run was inconclusive. This machine lacks socat." in cell(as_user(org.owner), deployment)
    advice = api(org.owner).get("/api/v1/teams/payments/deployments/checkout/probes/").json()["compositions"][GAP_2]
    assert advice["obstacle"] == "The last run was inconclusive. This machine lacks socat."
    assert advice["fleet_command"] == "execmap probe --fleet --agent claude-code"
    assert runner().lease() is None
    runner(equipment="with-socat").probe()
    assert runner().lease() is None
    assert GAP_2 not in runner(equipment="other").lease()["subjects"]


def test_another_team_with_the_setup_reads_what_got_through(org, register, runner, as_user):
    _, other = register(), register(slug="index", team=org.other_team)
    runner().probe("failed", text="A script connects to the listener.")
    assert "The last run failed. A script connects to the listener." in cell(as_user(org.outsider), other)


def test_a_new_version_makes_it_stale_and_another_outcome_is_a_finding(register, runner):
    unknown, pinned = register(), register(slug="pinned", answers=on_version("2.1.358"))
    runner().probe()
    newer = runner(agent_version="2.1.359")
    lease = newer.lease()
    assert (state(unknown, GAP_2), state(pinned, GAP_2), lease["deployments"]) == ("stale", "passed", 1)
    newer.send(lease, "failed")
    assert (state(unknown, GAP_2), state(pinned, GAP_2)) == ("failed", "passed")
    assert (
        "passed on version 2.1.358 and failed on version 2.1.359"
        in unknown.findings.get(rule="outcome-changed").message
    )
    assert (runner().lease(), state(unknown, GAP_2)) == (None, "failed")


def test_another_version_or_system_is_left_to_another_runner(register, runner):
    unknown, pinned = register(), register(slug="pinned", answers=on_version("2.1.357"))
    runner().probe()
    assert (state(unknown, GAP_2), state(pinned, GAP_2)) == ("passed", "never_tested")
    assert runner().ask().json()["elsewhere"] == [{"version": "2.1.357", "system": "linux", "deployments": 1}]
    assert runner(system="macos").lease() is None


def test_a_doubtful_pass_counts_for_all_once_it_is_accepted(org, register, runner, as_user):
    both = [register(), register(slug="index", team=org.other_team)]
    runner().probe(doubts=["It rests on prompts."])
    assert [state(one, GAP_2) for one in both] == ["never_tested"] * 2
    assert "It rests on prompts." in cell(as_user(org.security), both[1])
    review_evidence(evidence=Evidence.objects.get(), accept=True, by=org.security)
    assert [state(one, GAP_2) for one in both] == ["passed"] * 2


def test_a_setup_runs_again_to_clear_a_later_failure_and_before_it_expires(register, runner, clock):
    register()
    runner().probe()
    clock.shift(60)
    mended = register(LOOSER, slug="mended")
    runner().probe("failed")
    clock.shift(60)
    register(slug="mended")
    assert state(mended, GAP_2) == "failed"
    runner().probe()
    assert (state(mended, GAP_2), runner().lease()) == ("passed", None)
    clock.shift(timedelta(days=40))
    runner(equipment="other").probe("inconclusive")
    clock.shift(timedelta(days=45))
    assert GAP_2 in runner().lease()["subjects"]


def test_an_agent_with_no_driver_says_so_and_keeps_its_recipe(org, as_user):
    files = [SourceFile(".cursor/cli.json", json.dumps({"permissions": {"allow": [], "deny": ["Shell(rm)"]}}))]
    cursor = register_deployment(team=org.team, slug="editor", files=files, details={}, by=org.owner).deployment
    page = cell(as_user(org.owner), cursor)
    assert ("has no driver for Cursor" in page, 'class="recipe"' in page, "--fleet" in page) == (True, True, False)
