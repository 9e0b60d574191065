"""A sync of real local repositories, from the listing to the heatmap."""

import json
import shutil
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from audits import tasks
from audits.actions import listing, syncing
from audits.actions.deployments import register_deployment
from audits.actions.ownership import assign_team
from audits.actions.source_work import CLAIM, MOST_ATTEMPTS
from audits.actions.sources import add_source, change_source, remove_source
from audits.core.boundary import Boundary
from audits.models import Audit, Deployment, Event, Repository, Source
from audits.pipeline.actors import COMMAND_LINE
from audits.sources.checkouts import commits_of, places_of
from audits.sources.forges.addresses import Addresses
from audits.sources.types import RemoteRepository, SourceError
from governance.accounts.actions.teams import add_team
from tests.support.organization import SANDBOX_AND_DENYLIST, run_the_tasks
from tests.support.repositories import Entry, add_commit, git, make_repository
from tests.support.workflows import GEMINI, PATH, uses, workflow

SETTINGS = ".claude/settings.json"
AGENT = {SETTINGS: json.dumps({"permissions": {"deny": ["Bash(curl:*)"]}})}
CHANGED = {SETTINGS: json.dumps({"permissions": {"deny": ["Bash(wget:*)"]}})}


@pytest.fixture
def source(org, tmp_path):
    """Makes repositories from their names and files, and syncs a source of them. Its default team is payments."""

    def source(**repositories):
        urls = [make_repository(tmp_path / name, files) for name, files in repositories.items()]
        added = add_source(name="acme", kind="git", urls=urls, default_team=org.team, by=COMMAND_LINE)
        sync()
        return added

    return source


def sync():
    """As the workers do it."""
    Source.objects.update(next_sync_at=timezone.now())
    tasks.list_sources()
    while tasks.sync_repository():
        pass


def statuses():
    return dict(Repository.objects.values_list("name", "status"))


def the(*fields):
    return Deployment.objects.values_list(*fields, flat=len(fields) == 1).get()


def listed_as(monkeypatch, *remotes, then=None):
    def repositories(self):
        yield from remotes
        if then:
            raise then

    monkeypatch.setattr(Addresses, "repositories", repositories)


def test_the_commands_account_for_every_repository(org, tmp_path, api):
    files = {"shop": AGENT, "docs": {"README.md": "Hello"}, "empty": None, "broken": {SETTINGS: '{"a": '}}
    urls = [*(make_repository(tmp_path / name, one) for name, one in files.items()), (tmp_path / "lost").as_uri()]
    said = StringIO()
    call_command("add_source", "acme", "--kind=git", "--team=payments", *(f"--url={url}" for url in urls), stdout=said)
    call_command("sync_sources", stdout=said)
    assert "acme: 1 with agents, 2 no agents, 2 failed." in said.getvalue()
    rows = {row["name"]: row for row in api(org.auditor).get("/api/v1/repositories/").json()["results"]}
    assert (rows["shop"]["deployments"], len(rows["shop"]["commit"])) == (["payments/shop-claude-code"], 40)
    assert SETTINGS in rows["broken"]["error"]
    assert "no repository here" in rows["lost"]["error"]
    assert api(org.outsider).get("/api/v1/repositories/").json()["results"] == []


def test_only_other_files_make_an_audit_and_only_a_change_makes_a_fetch(source, org, tmp_path, monkeypatch):
    added, reads, read = source(shop=AGENT), [], syncing.trees.fetch_snapshot
    monkeypatch.setattr(syncing.trees, "fetch_snapshot", lambda *given: reads.append(1) or read(*given))
    events = Event.objects.count()
    sync()
    assert not reads
    add_commit(tmp_path / "shop", {"README.md": "Hello"})
    sync()
    monkeypatch.setattr(syncing, "analysis_stamp", lambda: "newer")
    sync()
    assert (len(reads), Event.objects.count()) == (2, events)
    change_source(source=added, exclude=["other"], by=org.admin)
    sync()
    assert (len(reads), Audit.objects.count()) == (3, 1)
    add_commit(tmp_path / "shop", CHANGED)
    sync()
    assert Audit.objects.count() == 2


def test_a_team_comes_from_codeowners_by_folder_and_follows_a_new_team(source, org, as_user):
    owners = "/api/ @acme/Search\n/web/ @acme/design\n"
    source(shop={"CODEOWNERS": owners, f"api/{SETTINGS}": AGENT[SETTINGS], f"web/{SETTINGS}": AGENT[SETTINGS]})
    teams = Deployment.objects.order_by("slug").values_list("team__slug", flat=True)
    assert list(teams.all()) == ["search", "payments"]
    assert "@acme/design" in as_user(org.security).get("/repositories/no-owner/").text
    assert "shop--web" not in as_user(org.outsider).get("/repositories/").text
    add_team(slug="design", by=org.admin)
    sync()
    assert list(teams.all()) == ["search", "design"]
    reviewer, chosen = as_user(org.security), Deployment.objects.get(team=org.other_team).pk
    assert "Nothing waits" in reviewer.get("/repositories/no-owner/").text
    reviewer.post("/repositories/no-owner/?q=shop", {"chosen": chosen, "team": org.team.pk})
    assert list(teams.all()) == ["payments", "design"]


def test_the_forges_teams_come_before_topics_and_can_be_added(org, tmp_path, monkeypatch):
    urls = {name: make_repository(tmp_path / name, AGENT) for name in ("a", "b", "c")}
    topics = {"a": ("search",), "b": ("python", "team-search"), "c": ("python",)}
    listed_as(monkeypatch, *(RemoteRepository(name, name, url, topics=topics[name]) for name, url in urls.items()))
    monkeypatch.setattr(Addresses, "teams", lambda self, remote: ["Data Science"] * (remote.name == "a"))
    add_source(name="acme", kind="git", urls=[urls["a"]], adds_teams=True, by=COMMAND_LINE)
    sync()
    teams = Deployment.objects.order_by("slug").values_list("team__slug", flat=True)
    assert list(teams) == ["data-science", "search", "unassigned"]


def test_what_people_chose_survives_a_sync(source, org, tmp_path, as_user):
    source(shop=AGENT)
    as_user(org.security).post("/repositories/no-owner/", {"chosen": the("pk"), "team": org.other_team.pk})
    answers = Boundary.model_validate({"agent": {"name": "claude-code", "version": "2.0.1"}})
    details = {"tier": "critical", "owner": org.outsider}
    register_deployment(team=org.other_team, slug=the("slug"), answers=answers, details=details, by=org.outsider)
    add_commit(tmp_path / "shop", CHANGED | {"CODEOWNERS": "* @acme/payments", "execmap.yaml": "tier: low\n"})
    sync()
    deployment = Deployment.objects.get()
    assert (deployment.team, deployment.tier, deployment.owner) == (org.other_team, "critical", org.outsider)
    assert "wget" in deployment.current_revision().boundary_json
    assert deployment.current_revision().answers.agent.version == "2.0.1"
    assert set(deployment.findings.values_list("team", flat=True)) == {org.other_team.pk}
    call_command("check_totals", stdout=StringIO())
    call_command("verify_log", stdout=StringIO())


def test_a_ci_job_is_a_deployment_with_its_workflows_owner(source, tmp_path):
    path, start = ".github/workflows/ci.yml", "on: push\njobs:\n  fix:\n    runs-on: ubuntu-latest\n    steps:\n"
    source(shop={path: f"{start}      - uses: openai/codex-action@v1\n", "CODEOWNERS": "/.github/ @acme/search"})
    assert the("place", "job", "team__slug") == ("ci", f"{path}#fix", "search")
    events = Event.objects.count()
    add_commit(tmp_path / "shop", {"README.md": "Hello"})
    sync()
    assert Event.objects.count() == events
    add_commit(tmp_path / "shop", {path: f"{start}      - run: make\n"})
    sync()
    assert the("lifecycle") == "retired"


def test_what_a_link_hides_is_named_and_retires_no_job(source, tmp_path):
    source(shop=AGENT | workflow(uses(GEMINI)) | {".claude/skills": Entry(120000, "../skills")})
    assert Repository.objects.get().error == "Not read: .claude/skills: it is a link, and is not followed"
    add_commit(tmp_path / "shop", {".claude/skills": None, PATH: Entry(120000, "../../ci.yml")})
    sync()
    job = Deployment.objects.get(place="ci")
    assert (job.lifecycle, bool(job.discovery.gone_at)) == ("active", True)
    add_commit(tmp_path / "shop", {PATH: "on: issues\njobs:\n  a:\n    uses: acme/ci/.github/workflows/sort.yml@v1\n"})
    sync()
    assert f"{PATH}: It calls `acme/ci/.github/workflows/sort.yml@v1`" in Repository.objects.get().error


def test_an_agent_is_on_the_map_with_what_a_link_hides_unknown(source):
    hidden = {
        ".mcp.json": "tool_servers",
        "api/.claude/skills": "extensions.installed",
        "web/.claude/settings.local.json": "sandbox.enabled",
        "zoo/.claude/settings.json": "sandbox.enabled",
    }
    known = {f"{folder}{SETTINGS}": AGENT[SETTINGS] for folder in ("", "api/", "web/", "yard/")}
    source(shop=known | dict.fromkeys(hidden, Entry(120000, "/elsewhere")))
    assert statuses() == {"shop": "agents"}
    top, api, web, whole, zoo = Deployment.objects.order_by("pushed_from")
    for deployment, (path, fact) in zip((top, api, web, zoo), hidden.items(), strict=True):
        boundary = deployment.current_revision().boundary
        assert boundary.value(fact) is None
        assert f"What {path} holds is unknown, since it was not read." in boundary.assumptions
    assert None not in map(whole.current_revision().boundary.value, ("extensions.installed", "sandbox.enabled"))


def test_a_clone_of_a_local_repository_has_its_place(source, tmp_path):
    source(shop=AGENT)
    git(tmp_path, "clone", "shop", "copy")
    assert the("pushed_from") == places_of(tmp_path / "copy")[0]


def test_a_commit_cannot_lower_a_tier(source, tmp_path):
    source(shop=AGENT | {"execmap.yaml": "tier: high\n"})
    add_commit(tmp_path / "shop", {"execmap.yaml": "tier: low\n"})
    sync()
    assert the("tier", "revision_number") == ("high", 2)


def test_an_agent_retires_with_its_files_and_returns_with_them(source, tmp_path):
    source(shop=AGENT)
    # None of these shows that it is gone.
    for hidden in ({SETTINGS: "{"}, {SETTINGS: None, ".claude": Entry(120000, "elsewhere")}):
        add_commit(tmp_path / "shop", hidden)
        sync()
        assert (the("lifecycle"), statuses()) == ("active", {"shop": "failed"})
    add_commit(tmp_path / "shop", {".claude": None})
    sync()
    assert (the("lifecycle"), statuses()) == ("retired", {"shop": "no_agents"})
    add_commit(tmp_path / "shop", AGENT)
    sync()
    assert the("lifecycle") == "active"
    shutil.rmtree(tmp_path / "shop")
    sync()
    assert (the("lifecycle"), statuses()) == ("active", {"shop": "failed"})


def test_a_high_tier_or_a_failed_test_retires_through_a_reviewer(source, org, tmp_path, record, as_user):
    source(high=AGENT | {"execmap.yaml": "tier: high\n"}, tested={SETTINGS: json.dumps(SANDBOX_AND_DENYLIST)})
    high, tested = Deployment.objects.order_by("slug")
    record(tested, result="failed")
    for name in ("high", "tested"):
        add_commit(tmp_path / name, {SETTINGS: None})
    sync()
    assert Deployment.objects.active().count() == 2
    reviewer = as_user(org.security)
    reviewer.post("/repositories/files-gone/", {"chosen": high.pk, "do": "retire"})
    reviewer.post("/repositories/files-gone/", {"chosen": tested.pk, "do": "keep"})
    sync()
    assert list(Deployment.objects.active()) == [tested]
    assert "Nothing waits" in reviewer.get("/repositories/files-gone/").text
    add_commit(tmp_path / "tested", {"execmap.yaml": "agent: other\n"})
    sync()
    assert statuses() == {"high": "no_agents", "tested": "agents"}


def test_a_repository_that_goes_retires_nothing_without_a_reviewer(source, org, as_user, tmp_path, monkeypatch):
    source(shop=AGENT, docs={"README.md": "Hello"})
    docs = RemoteRepository(**Repository.objects.get(name="docs").listing)
    listed_as(monkeypatch, docs)
    sync()
    assert (the("lifecycle"), statuses()["shop"]) == ("active", "gone")
    # Whatever Git then says: for a repository that has moved to another owner, that it redirects.
    (tmp_path / "shop" / "HEAD").write_text("ref: refs/heads/none\n")
    for remotes, failure in (([docs], SourceError("Page 2 failed.")), ([], None)):
        listed_as(monkeypatch, *remotes, then=failure)
        with pytest.raises(CommandError, match=r"Page 2 failed|shows no repository"):
            call_command("sync_sources", "acme", stdout=StringIO())
        assert (the("lifecycle"), statuses()["docs"]) == ("active", "no_agents")
    listed_as(monkeypatch, docs)
    sync()
    assert the("lifecycle") == "active"
    assert "the token has lost access" in as_user(org.security).get("/repositories/files-gone/").text
    monkeypatch.undo()
    shutil.rmtree(tmp_path / "shop")
    make_repository(tmp_path / "shop", AGENT)
    sync()
    assert the("lifecycle", "discovery__gone_at") == ("active", None)


def test_it_goes_silent_only_once_no_sync_sees_it(source, org, clock):
    added = source(shop=AGENT, docs=None)

    def is_silent_later():
        clock.shift(timedelta(days=400))
        sync()
        run_the_tasks()
        return Deployment.objects.get().findings.open().filter(rule="deployment-silent").exists()

    assert not is_silent_later()
    change_source(source=added, include=["d*"], by=org.admin)
    assert is_silent_later()
    assert (the("lifecycle"), statuses()) == ("active", {"shop": "excluded", "docs": "no_agents"})
    change_source(source=added, include=[], by=org.admin)
    assert not is_silent_later()
    remove_source(source=added, by=org.admin)
    assert the("lifecycle", "repository") == ("active", None)


def test_a_killed_workers_repository_is_taken_again_but_not_for_ever(source, clock):
    added = source(docs=None)
    for kills, status in ((1, "no_agents"), (MOST_ATTEMPTS, "failed")):
        listing.list_source(added)
        for _ in range(kills):
            assert syncing.claim_next(syncing.due_repositories())
            assert not tasks.sync_repository()
            clock.shift(CLAIM)
        assert tasks.sync_repository()
        assert statuses() == {"docs": status}


def test_a_rate_limit_holds_the_whole_source_and_fails_nothing(source, clock, monkeypatch):
    source(a=None, b=None)
    asked = []

    def limited(*given):
        asked.append(given)
        raise SourceError("Slow down.", retry_after=timedelta(minutes=30))

    with monkeypatch.context() as patch:
        patch.setattr(syncing, "find_head", limited)
        sync()
        clock.shift(timedelta(minutes=29))
        sync()
    assert (len(asked), set(statuses().values())) == (1, {"no_agents"})
    clock.shift(timedelta(minutes=2))
    sync()
    assert not Repository.objects.filter(due_at__isnull=False)


@pytest.fixture
def forge(org, tmp_path, monkeypatch):
    """Lists a local repository under a forge's addresses, and syncs it."""
    url, find_head, read = make_repository(tmp_path / "shop", AGENT), syncing.find_head, syncing.trees.fetch_snapshot
    monkeypatch.setattr(syncing, "find_head", lambda connection, _: find_head(connection, url))
    monkeypatch.setattr(syncing.trees, "fetch_snapshot", lambda connection, _, head: read(connection, url, head))
    add_source(name="acme", kind="git", urls=[url], default_team=org.team, by=COMMAND_LINE)

    def forge(name="acme/shop"):
        addresses = {"clone_url": f"https://git.example.com/{name}.git", "ssh_url": f"git@code.example.com:{name}.git"}
        listed_as(monkeypatch, RemoteRepository("7", name, **addresses))
        sync()

    return forge


def push(client, place, *, team="search", slug="shop-claude-code", files=AGENT, commits=()):
    body = {"agent": "claude-code", "pushed_from": place, "any_slug": slug == "shop-claude-code", "files": files}
    return client.put(f"/api/v1/teams/{team}/deployments/{slug}/", body | {"commits": commits})


@pytest.mark.parametrize("host", ["git.example.com", "code.example.com"])
@pytest.mark.parametrize("push_first", [True, False])
def test_pushed_and_discovered_are_one_record_also_after_a_rename(forge, org, api, tmp_path, host, push_first):
    client = api(org.outsider)
    if not push_first:
        forge()
    git(tmp_path, "clone", "shop", "copy")
    push(client, f"{host}/acme/shop", slug="checkout", commits=commits_of(tmp_path / "copy"))
    forge()
    assert the("team__slug", "slug", "revision_number") == ("search", "checkout", 1)
    forge("acme/store")
    assert push(client, "git.example.com/acme/shop").status_code == 200
    assert the("pushed_from", "repository__name", "lifecycle") == ("git.example.com/acme/store", "acme/store", "active")


def test_a_push_cannot_take_a_deployment_by_naming_its_place(forge, org, api, tmp_path):
    forge()
    assert push(api(org.outsider), "git.example.com/acme/shop", files=CHANGED).status_code == 409
    add_commit(tmp_path / "shop", {"CODEOWNERS": "* @acme/payments"})
    forge()
    assert push(api(org.outsider), "git.example.com/acme/shop").status_code == 409
    assert the("team__slug") == "payments"
    assert push(api(org.security), "git.example.com/acme/shop").status_code == 200
    assert the("team__slug") == "search"


def teams_that_hold(word):
    found = Deployment.objects.active().order_by("team__slug")
    return [one.team.slug for one in found if word in one.current_revision().boundary_json]


@pytest.mark.parametrize(("files", "codeowners"), [(CHANGED, ""), (AGENT, "* @acme/payments")])
def test_a_push_before_the_first_sync_gets_no_files_until_a_reviewer_says(forge, org, api, tmp_path, files, codeowners):
    push(api(org.outsider), "git.example.com/acme/shop", files=files)
    add_commit(tmp_path / "shop", {"CODEOWNERS": codeowners})
    forge()
    add_commit(tmp_path / "shop", {SETTINGS: '{"permissions": {"deny": ["Bash(private:*)"]}}'})
    forge()
    assert teams_that_hold("private") == ["payments"]
    assert api(org.outsider).get("/api/v1/repositories/").json()["results"] == []
    assign_team(deployments=[Deployment.objects.get(team=org.team)], team=org.other_team, by=org.security)
    forge()
    assert teams_that_hold("private") == ["search"]
    assert Deployment.objects.active().get().events.last().user == org.outsider


@pytest.mark.parametrize("push_first", [True, False])
def test_guessed_files_get_a_team_no_others_and_a_commit_does(forge, org, api, tmp_path, push_first):
    client, place = api(org.outsider), "git.example.com/acme/shop"
    if not push_first:
        forge()
    push(client, place, commits=["0" * 40])
    forge()
    assert the("team__slug") == "search"
    assert client.get("/api/v1/repositories/").json()["results"] == []
    add_commit(tmp_path / "shop", {".mcp.json": '{"mcpServers": {"private": {"command": "db"}}}'})
    forge()
    assert teams_that_hold("private") == ["payments"]
    git(tmp_path, "clone", "shop", "copy")
    git(tmp_path / "copy", "checkout", "--orphan", "other")
    push(client, place, commits=commits_of(tmp_path / "copy"))
    forge()
    assert (teams_that_hold("private"), Deployment.objects.active().count()) == (["search"], 1)


def test_a_push_gets_no_record_that_holds_or_held_a_file_that_it_lacks(forge, org, api, tmp_path):
    for text in ('{"mcpServers": {"private": {"command": "db"}}}', None):
        add_commit(tmp_path / "shop", {".mcp.json": text})
        forge()
        assert push(api(org.outsider), "git.example.com/acme/shop").status_code == 409


def test_a_reviewers_push_is_joined_whatever_it_holds(forge, org, api):
    push(api(org.security), "git.example.com/acme/shop", files=CHANGED)
    forge()
    assert (the("team__slug"), teams_that_hold("curl")) == ("search", ["search"])


def test_moving_a_deployment_to_another_teams_folder_gets_none_of_its_files(forge, org, api, tmp_path):
    place, owners = "git.example.com/acme/shop", "* @acme/search\n/api/ @acme/payments"
    add_commit(tmp_path / "shop", {"CODEOWNERS": owners, f"api/{SETTINGS}": CHANGED[SETTINGS]})
    forge()
    body = {"agent": "claude-code", "pushed_from": f"{place}/api", "moved_from": [place], "files": AGENT}
    assert api(org.outsider).put("/api/v1/teams/search/deployments/shop-claude-code/", body).status_code == 200
    add_commit(tmp_path / "shop", {"README.md": "Hello"})
    forge()
    assert teams_that_hold("wget") == ["payments"]
