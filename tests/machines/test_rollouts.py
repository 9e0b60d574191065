"""Planning a managed file, its preview, deploying it, and the machines that confirm it."""

import json
from datetime import timedelta
from unittest.mock import ANY

import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from audits import tasks
from audits.actions.deployments import register_deployment
from audits.actions.rollouts import mark_deployed, plan_managed_files, preview_again
from audits.core.assessment.baseline import requirements
from audits.models import Audit, Deployment, LayerFile, PlannedFile, PreviewRow
from audits.pipeline import previews
from audits.queries.log import damage
from audits.queries.rollouts import confirmation_of
from audits.reading import SourceFile
from tests.support.organization import STRICT_SANDBOX

PATH = "/etc/claude-code/managed-settings.json"
HOOK = {"Stop": [{"hooks": [{"type": "command", "command": "notify"}]}]}
LOCKED = {"allowManagedPermissionRulesOnly": True, "allowManagedHooksOnly": True, "allowedMcpServers": []}


def denying(name):
    return {"permissions": {"deny": [f"Bash({name}:*)"]}}


@pytest.fixture
def plan(org):
    def plan(settings, path=PATH):
        return plan_managed_files(files=[SourceFile(path, json.dumps(settings, indent=2))], by=org.security)[0]

    return plan


def rules(deployment):
    deployment.refresh_from_db()
    return sorted(rule.pattern for rule in deployment.current_revision().boundary.value("policy.rules"))


def changes(plan, *kinds):
    return sorted(plan.rows.filter(kind__in=kinds).values_list("kind", "what"))


def test_a_plan_counts_for_nothing_and_its_preview_comes_true(org, register, plan, as_user, monkeypatch):
    def only_isolation(catalog, coverage, *compositions):
        return requirements(catalog, {"isolation": coverage["isolation"]}, {}, {})

    monkeypatch.setattr("audits.core.assessment.engine.requirements", only_isolation)
    risky = register({"permissions": {"allow": ["Bash(*)"], "deny": ["Read(.env)"]}, "hooks": HOOK})
    audits, before = Audit.objects.count(), {one.title for one in risky.findings.open()}
    browser = as_user(org.security)
    text = json.dumps(LOCKED | {"sandbox": STRICT_SANDBOX, "permissions": {"defaultMode": "default"}})
    address = browser.post("/settings/files/", {"layer": "managed", "text": text})["Location"]
    assert (Audit.objects.count(), LayerFile.objects.count(), risky.verdict) == (audits, 0, "falls_short")

    page = browser.get(address)
    assert [(team, counts["would_meet"]) for team, counts in page.context["teams"]] == [(org.team, 1)]
    lost = [(row["kind"], row["what"]) for row in page.context["page"]]
    assert lost == [("allow", "Bash(*)"), ("deny", "Read(.env)"), ("hook", ANY)]
    assert lost[2][1].endswith(": notify")
    assert "Tick either" in browser.post(address, {"places": "repository"}).text
    browser.post(address, {"places": "repository", "everyone": "on"})
    after = {one.title for one in risky.findings.open()}
    assert {row["what"] for row in page.context["closing"]} == before - after != set()
    assert {row["what"] for row in page.context["opening"]} == after - before
    assert (Deployment.objects.get().verdict, PlannedFile.objects.count()) == ("meets", 0)
    assert not list(damage([]))


def test_an_overruled_rule_and_a_blocked_server_are_lost(org, plan):
    hosts = {"sandbox": {"enabled": True, "network": {"allowedDomains": ["example.com"]}}}
    files = {
        ".claude/settings.json": {"permissions": {"allow": ["Bash(npm publish:*)", "Bash(make:*)"]}} | hosts,
        ".mcp.json": {"mcpServers": {"docs": {"command": "docs-server"}}},
    }
    sources = [SourceFile(path, json.dumps(content)) for path, content in files.items()]
    register_deployment(team=org.team, slug="shop", files=sources, by=org.owner)
    planned = plan(
        denying("npm") | {"allowedMcpServers": [], "sandbox": {"network": {"allowManagedDomainsOnly": True}}}
    )
    lost = [("allow", "Bash(npm publish:*)"), ("host", "example.com"), ("server", "docs")]
    assert changes(planned, *PreviewRow.LOSSES) == lost


def test_a_large_preview_is_left_to_workers_who_never_store_a_batch_twice(org, register, plan, monkeypatch):
    monkeypatch.setattr(previews, "AT_ONCE", 2)
    for slug in "abc":
        register({}, slug=slug)
    planned = plan(denying("curl"))
    assert not planned.rows.exists()
    assert tasks.preview_plans()
    previews._preview_batch(planned)
    assert len(changes(planned, "short")) == 2
    assert (tasks.preview_plans(), tasks.preview_plans(), len(changes(planned, "short"))) == (True, False, 3)
    preview_again(plan=planned, by=org.security)
    assert not planned.rows.exists()


def test_a_new_version_for_one_team_takes_the_old_ones_place_there(org, register, plan):
    ours, theirs = register({}), register({}, team=org.other_team)
    mark_deployed(plan=plan(denying("old"), "managed-settings.json"), by=org.security)
    newer = plan(denying("new"))
    assert changes(newer, "deny") == [("deny", "Bash(old:*)")] * 2
    with pytest.raises(PermissionDenied):
        mark_deployed(plan=newer, teams=[org.team], by=org.owner)
    mark_deployed(plan=newer, teams=[org.team], by=org.security)
    assert (rules(ours), rules(theirs)) == (["Bash(new:*)"], ["Bash(old:*)"])
    opened = PlannedFile.objects.get()
    mark_deployed(plan=newer, by=org.security)
    assert (rules(ours), rules(theirs), LayerFile.objects.count()) == (["Bash(new:*)"], ["Bash(new:*)"], 1)
    with pytest.raises(ValidationError, match="after you opened it"):
        mark_deployed(plan=opened, by=org.security)


def test_a_job_gets_a_file_only_when_it_is_deployed_to_ci(org, register, plan):
    steps = [{"uses": "anthropics/claude-code-base-action@v1", "with": {"prompt": "Tidy up"}}]
    workflow = json.dumps({"on": "push", "jobs": {"tidy": {"runs-on": "ubuntu-latest", "steps": steps}}})
    files = [SourceFile(".github/workflows/a.yml", workflow, job=".github/workflows/a.yml#tidy")]
    job, repository = register_deployment(team=org.team, slug="job", files=files, by=org.owner).deployment, register({})
    mark_deployed(plan=plan(denying("desk")), by=org.security)
    mark_deployed(plan=plan(denying("runner")), places=["ci"], by=org.security)
    assert (rules(job), rules(repository)) == (["Bash(runner:*)"], ["Bash(desk:*)"])


def test_the_hash_confirms_the_whole_file_although_values_are_not_kept(org, plan, laptop, as_user, clock):
    def managed(pin):
        return denying("curl") | {"env": {"PIN": pin}}

    def with_file(text):
        return {"home/.claude/settings.json": {}} | ({PATH[1:]: text} if text else {})

    laptop(with_file(json.dumps(managed("hush"), indent=2)), name="silent")
    clock.shift(timedelta(days=15))
    laptop(with_file(json.dumps(managed("hush"), indent=2).replace("\n", "\r\n") + "\r\n"), name="same")
    laptop(with_file(json.dumps(managed("other"), indent=2)), name="other")
    laptop(with_file(""), name="lacking")
    laptop({"home/.codex/config.toml": ""}, name="another-agent")
    planned = plan(managed("hush") | {"permissions": {}})
    assert changes(planned, "deny") == [("deny", "Bash(curl:*)")] * 3
    mark_deployed(plan=plan(managed("hush")), by=org.security)

    file, browser = LayerFile.objects.get(), as_user(org.auditor)
    assert "hush" not in file.text
    assert "found on 1 of 4 machines (25%)" in browser.get("/settings/files/").text
    assert [one.name for one in browser.get(f"/machines/?without={file.pk}").context["page"]] == [
        "silent",
        "other",
        "lacking",
    ]
    assert rules(Deployment.objects.get(machine__name="lacking")) == []
    # Of a copy without its values, as of what release 0.1.0 stored, only the kept text can be compared.
    assert confirmation_of(org.auditor, plan(json.loads(file.text)).as_deployed()) == (4, 2)


def test_a_proposed_file_is_downloaded_as_it_is_planned(org, as_user, laptop):
    browser, address = as_user(org.security), "/settings/files/proposed/?tier=high&hosts=git.example.com"
    assert "C:\\Program Files\\ClaudeCode" in browser.get(address).text
    text = browser.get(f"{address}&download={PATH}").text
    assert "git.example.com" in text
    laptop({"home/.claude/settings.json": {}, PATH[1:]: text})
    assert "found on 1 of 1 machine (100%)" in browser.post(address, {"plan": PATH}, follow=True).text
    assert "Give host names" in browser.get("/settings/files/proposed/?hosts=https://a").text
