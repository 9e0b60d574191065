"""A machine's report, from `execmap collect` to the pages."""

import shutil
from datetime import timedelta
from uuid import uuid4

import pytest
from django.urls import reverse
from rest_framework.test import APIClient

from audits.actions.machines import move_machine, remove_machine
from audits.actions.organization import attach_layer_files
from audits.models import Audit, Deployment, Machine
from audits.queries.log import damage
from audits.reading import SourceFile
from governance.accounts.actions.tokens import revoke_token
from tests.support.organization import SANDBOX_AND_DENYLIST, run_the_tasks, state
from tests.support.site import routes

NPM = "usr/lib/node_modules"
CLAUDE = {f"{NPM}/@anthropic-ai/claude-code/package.json": {"version": "1.0.20"}}
CODEX = {f"{NPM}/@openai/codex/package.json": {"version": "0.50.0"}}
LOCAL = {
    f"home/src/{name}/.claude/settings.local.json": {"permissions": {"deny": [f"Bash({name}:*)"]}} for name in "ab"
}


def denying(name):
    return {"permissions": {"deny": [f"Bash({name}:*)"]}}


def places():
    return {(one.agent, one.pushed_from.partition("/")[2]): one for one in Deployment.objects.active()}


def rules(deployment):
    return sorted(rule.pattern for rule in deployment.current_revision().boundary.value("policy.rules") or ())


def test_each_agent_and_checkout_is_a_deployment_judged_by_what_is_on_the_machine(org, laptop, api):
    for layer in ("managed", "user"):
        attached = SourceFile(".claude/settings.json", '{"permissions": {"deny": ["Bash(attached:*)"]}}')
        attach_layer_files(files=[attached], layer=layer, by=org.security)
    own = {"home/.claude/settings.json": denying("user"), "etc/claude-code/managed-settings.json": denying("managed")}
    printed = laptop(CLAUDE | CODEX | LOCAL | own, "--dry-run").json()
    assert not laptop.sent
    assert laptop({}).out == "Reported 2 agents and 2 checkouts.\n"
    assert printed == [{"method": one.method, "path": one.path, "body": one.body} for one in laptop.sent]
    both = ["Bash(managed:*)", "Bash(user:*)"]
    assert {key: rules(one) for key, one in places().items()} == {
        ("claude-code", "~"): both,
        ("claude-code", "~/src/a"): ["Bash(a:*)", *both],
        ("claude-code", "~/src/b"): ["Bash(b:*)", *both],
        ("codex", "~"): [],
    }
    assert places()["codex", "~"].current_revision().boundary.agent.version == "0.50.0"
    assert places()["claude-code", "~/src/b"].current_revision().boundary.agent.version == "1.0.20"

    [row] = api(org.owner).get("/api/v1/machines/").json()["results"]
    assert (row["name"], row["status"], len(row["deployments"]), len(row["managed_files"])) == (
        "laptop",
        "reporting",
        4,
        1,
    )
    assert api(org.outsider).get("/api/v1/machines/").json()["results"] == []


def test_the_same_report_makes_no_audit_and_what_has_gone_is_retired(laptop, tmp_path, monkeypatch):
    laptop(CLAUDE | CODEX | LOCAL | {"home/.claude.json": {"numStartups": 1}})
    audits = Audit.objects.count()
    laptop({"home/.claude.json": {"numStartups": 2}}, "--name", "renamed")
    assert (Audit.objects.count(), Machine.objects.get().name) == (audits, "renamed")

    for gone in ("home/src/a", f"{NPM}/@openai"):
        shutil.rmtree(tmp_path / "laptop" / gone)
    laptop({})
    assert set(places()) == {("claude-code", "~"), ("claude-code", "~/src/b")}
    laptop(CODEX)
    assert (len(places()), Deployment.objects.count()) == (3, 4)

    # A folder that cannot be read hides its checkouts, which have not gone.
    monkeypatch.setattr("audits.sources.machine.checkouts.os.walk", failing_at(tmp_path / "laptop/home/src"))
    assert "~/src: permission denied" in laptop({}).err
    assert (len(places()), Machine.objects.get().problems) == (3, ["~/src could not be read."])
    assert not list(damage([]))


def failing_at(folder):
    return lambda home, onerror: onerror(PermissionError(13, "Permission denied", str(folder))) or []


def test_a_broken_file_is_a_finding(laptop):
    laptop({"home/.claude/settings.json": "{"})
    assert Deployment.objects.get().findings.open().get(rule="files-not-read").severity == "high"
    assert Machine.objects.get().problems == ["~/.claude/settings.json could not be read."]


def test_one_token_enrols_many_and_each_then_needs_only_its_own(org, laptop, monkeypatch):
    laptop(CLAUDE, name="first")
    laptop(CODEX, "--name", "first", name="second")
    assert [[one.agent for one in machine.deployments.all()] for machine in Machine.objects.order_by("pk")] == [
        ["claude-code"],
        ["codex"],
    ]
    assert [one.reply for one in laptop.sent] == [{"refused": []}] * 2
    assert "--team" in laptop({}, "--team", "search", name="third").err

    revoke_token(token=laptop.token, by=org.admin)
    assert "revoked" in laptop({}, name="third").err
    monkeypatch.delenv("EXECMAP_TOKEN")
    assert "not enrolled" in laptop({}, name="third").err
    first, second = Machine.objects.order_by("pk")
    move_machine(machine=first, team=org.other_team, by=org.security)
    assert laptop(CODEX, name="first").code == 0
    assert [one.team for one in first.deployments.all()] == [org.other_team] * 2

    remove_machine(machine=second, by=org.security)
    assert "was removed" in laptop({}, name="second").err
    assert second.deployments.get().lifecycle == "retired"


def test_a_collectors_tokens_open_no_other_route(laptop):
    laptop({})
    both = laptop.sent[0].headers["Authorization"].removeprefix("Bearer ")
    addresses = [
        reverse(name, kwargs={one: uuid4() if one == "lease" else 1 for one in arguments})
        for name, arguments in routes()
        if name.startswith("api:") and name not in ("api:schema", "api:docs", "api:own_machine")
    ]
    assert len(addresses) > 40
    for secret in (both, *both.split(".")):
        client = APIClient(headers={"Authorization": f"Bearer {secret}"})
        replies = {client.generic(method, url).status_code for url in addresses for method in ("GET", "PUT")}
        assert replies == {403 if secret == laptop.secret else 401}
        assert client.get("/api/v1/machines/own/").status_code in (401, 405)
        assert client.get("/machines/").status_code == 302


def test_a_machine_cannot_answer_for_people_or_send_nonsense(laptop):
    laptop(CLAUDE)
    machine = APIClient(headers=laptop.sent[0].headers)

    def report(**agent):
        body = {"name": "a\0b", "system": "linux", "agents": [{"agent": "claude-code"} | agent]}
        return machine.put("/api/v1/machines/own/", body, format="json")

    assert report(user_files={"execmap.yaml/. ": "tier: low\nboundary: {sandbox: {runs_in: vm}}\n"}).status_code == 200
    deployment = Deployment.objects.get()
    assert (deployment.tier, deployment.current_revision().boundary.value("sandbox.runs_in")) == ("medium", None)
    assert report(agent="nonesuch").status_code == 400
    assert '".."' in report(user_files={"../a.json": "{}"}).json()["refused"][0]
    assert deployment.lifecycle == Deployment.objects.get().lifecycle == "active"


@pytest.fixture
def green(laptop, record, monkeypatch):
    """A machine's deployment that meets its baseline, and has a verified cell."""
    monkeypatch.setattr("audits.core.assessment.engine.requirements", lambda *results: [])
    settings = {"sandbox": SANDBOX_AND_DENYLIST["sandbox"], "permissions": {"defaultMode": "default"}}
    laptop({"home/.claude/settings.json": settings})
    record(Deployment.objects.get())
    assert shown() == ("meets", "verified")


def shown():
    deployment = Deployment.objects.get()
    return deployment.current_verdict, state(deployment, "isolation")


def test_a_silent_machine_is_not_green_even_before_a_sweep(clock, green, laptop, org, as_user):
    clock.shift(timedelta(days=15))
    assert shown() == ("not_assessed", "stale")
    assert "Silent" in as_user(org.owner).get(Machine.objects.get().get_absolute_url()).text
    run_the_tasks()
    assert shown() == ("not_assessed", "stale")
    assert Deployment.objects.get().findings.open().filter(rule="deployment-silent").exists()
    laptop({})
    assert shown() == ("meets", "verified")


def test_a_machine_that_goes_on_reporting_stays_green(clock, green, laptop):
    for _ in range(2):
        clock.shift(timedelta(days=10))
        laptop({})
        run_the_tasks()
        assert shown() == ("meets", "verified")


def test_exposure_finds_each_installed_version(org, laptop, api):
    newer = ".npm-global/lib/node_modules/@anthropic-ai/claude-code/package.json"
    laptop(CLAUDE | {f"home/{newer}": {"version": "2.1.3"}})
    rows = api(org.owner).get("/api/v1/exposure/", {"q": "claude code 2.1.3"}).json()["results"]
    assert {row["version"]: row["status"] for row in rows} == {"2.1.3": "affected", "1.0.20": "not_affected"}
