import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from audits.actions.withdrawals import withdraw_deployment
from audits.models import Deployment
from audits.reading.remotes import remote_name
from governance.accounts.actions.tokens import issue_token
from governance.cli.server import Server
from tests.cli.samples import BROKEN, CODEX, LEAKY_SANDBOX, NO_APPROVALS, SECRET, SETTINGS, WITH_SECRET

TEAM = ("--team", "payments")
TOKEN = "a-token-for-tests"


@pytest.fixture
def connect(monkeypatch):
    def connect(url, token=TOKEN):
        monkeypatch.setenv("EXECMAP_URL", url)
        monkeypatch.setenv("EXECMAP_TOKEN", token)

    return connect


@pytest.fixture
def sent(live_server, org, connect, monkeypatch):
    """Connects to a real server as an engineer, and lists the requests that leave."""
    connect(f"{live_server.url}/", issue_token(user=org.owner, name="ci", by=org.owner)[1])
    requests, handle = [], httpx.HTTPTransport.handle_request

    def record(transport, request):
        requests.append(request)
        return handle(transport, request)

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", record)
    return requests


@pytest.fixture
def other_server(connect):
    """Connects to a loopback server that gives every PUT one answer, and lists the paths asked for."""
    answer, paths = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            paths.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(answer[0])
            self.send_header("Location", "/elsewhere/")
            self.end_headers()
            self.wfile.write(answer[1].encode())

        def log_message(self, *arguments):
            pass

    def answering(status, body):
        answer.extend([status, body])
        return paths

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        connect(f"http://127.0.0.1:{server.server_port}")
        yield answering
        server.shutdown()


@pytest.fixture
def planned(execmap):
    return lambda *arguments: {one["path"]: one["body"] for one in execmap("push", *arguments, "--dry-run").json()}


def test_push_registers_then_repeats_safely_then_updates(execmap, repo, sent):
    def push(files):
        return execmap("push", repo(files), *TEAM, "--tier", "high", "--name", "Shop")

    first = push(LEAKY_SANDBOX)
    assert (first.code, first.err) == (0, "")
    assert "payments/shop-claude-code: registered, revision 1" in first.out
    assert "(baseline version 1), " in first.out
    assert "same configuration, revision 1" in push(LEAKY_SANDBOX).out
    assert "updated, revision 2" in push(NO_APPROVALS).out
    assert list(Deployment.objects.values_list("name", "tier")) == [("Shop", "high")]


def test_no_secret_leaves_and_the_dry_run_is_what_is_sent(execmap, repo, sent, planned):
    folder = repo(LEAKY_SANDBOX | WITH_SECRET | {".env": f"TOKEN={SECRET}"})
    plan = planned(folder, *TEAM)
    assert not sent
    assert execmap("push", folder, *TEAM).code == 0
    [request] = sent
    assert plan == {request.url.path: json.loads(request.content)}
    assert SECRET not in f"{request.content} {request.headers.raw}"
    assert sorted(plan[request.url.path]) == ["agent", "any_slug", "files", "pushed_from"]
    assert "secret-literal" in Deployment.objects.get().findings.values_list("rule", flat=True)


def test_each_agent_is_pushed_with_only_its_own_files(execmap, repo, sent):
    assert execmap("push", repo(LEAKY_SANDBOX | CODEX), *TEAM).code == 0
    assert [list(json.loads(request.content)["files"]) for request in sent] == [[SETTINGS], list(CODEX)]
    assert dict(Deployment.objects.values_list("slug", "agent")) == {
        "shop-claude-code": "claude-code",
        "shop-codex": "codex",
    }


def test_shared_file_alone_is_pushed_as_other(execmap, repo, sent):
    assert execmap("push", repo(WITH_SECRET), *TEAM).code == 0
    assert list(json.loads(sent[0].content)["files"]) == [".mcp.json"]
    assert Deployment.objects.get().agent == "other"


def test_refusals_say_what_to_change(execmap, repo, sent, monkeypatch):
    def refusal(*options):
        result = execmap("push", repo(LEAKY_SANDBOX), *options)
        assert result.code == 2
        return result.err

    assert "no team with the short id nobody" in refusal("--team", "nobody")
    assert "no team with the short id search" in refusal("--team", "search")
    assert "name: " in refusal(*TEAM, "--name", "n" * 201)
    monkeypatch.setenv("EXECMAP_TOKEN", TOKEN)
    assert "refused EXECMAP_TOKEN" in refusal(*TEAM)


def test_manifest_gives_the_details_and_options_overrule_it(repo, planned):
    folder = repo(LEAKY_SANDBOX | {"execmap.yaml": "team: payments\nslug: till\nname: Till\ntier: low\n"})
    body = planned(folder)["/api/v1/teams/payments/deployments/till/"]
    assert (body["name"], body["tier"]) == ("Till", "low")
    overruled = planned(folder, "--team", "search", "--slug", "index", "--tier", "high")
    assert overruled["/api/v1/teams/search/deployments/index/"]["tier"] == "high"


def test_manifest_of_one_agent_does_not_name_another(repo, planned):
    folder = repo(LEAKY_SANDBOX | CODEX | {"execmap.yaml": "agent: codex\nslug: till\n"})
    assert [path.split("/")[-2] for path in planned(folder, *TEAM)] == ["shop-claude-code", "till"]


def test_manifest_of_one_agent_gives_another_its_team_and_nothing_else(repo, planned):
    manifest = "team: payments\nagent: claude-code\nslug: till\nname: Till\ntier: low\n"
    bodies = planned(repo(LEAKY_SANDBOX | CODEX | {"execmap.yaml": manifest}))
    assert list(bodies) == [f"/api/v1/teams/payments/deployments/{slug}/" for slug in ("till", "shop-codex")]
    other = bodies["/api/v1/teams/payments/deployments/shop-codex/"]
    assert (set(other), list(other["files"])) == ({"agent", "any_slug", "files", "pushed_from"}, list(CODEX))


def test_no_team_is_guessed_where_manifests_name_several(execmap, repo):
    manifests = {"execmap.yaml": "team: a\nagent: claude-code\n", ".execmap.yaml": "team: b\nagent: cursor\n"}
    result = execmap("push", repo(LEAKY_SANDBOX | CODEX | manifests), "--dry-run")
    assert (result.code, "Name the team" in result.err) == (2, True)


@pytest.mark.parametrize("inner", ["", ".claude", SETTINGS])
def test_slug_comes_from_the_repository_folder(repo, planned, inner):
    [path] = planned(repo(LEAKY_SANDBOX, name="My Café.v2") / inner, *TEAM)
    assert path.endswith("/my-cafe-v2-claude-code/")


def test_folders_named_in_another_script_get_different_slugs(repo, planned):
    assert (
        planned(repo(LEAKY_SANDBOX, name="支払"), *TEAM).keys()
        != planned(repo(LEAKY_SANDBOX, name="検索"), *TEAM).keys()
    )


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        (LEAKY_SANDBOX, [], "--team"),
        (LEAKY_SANDBOX, ["--team", "../admin"], "letters, digits"),
        (LEAKY_SANDBOX | CODEX, [*TEAM, "--slug", "shop"], "claude-code, codex"),
        (LEAKY_SANDBOX | BROKEN, TEAM, ".mcp.json, line"),
        ({}, TEAM, "No agent configuration"),
    ],
)
def test_bad_input_sends_nothing(execmap, repo, other_server, files, options, cause):
    paths = other_server(200, "")
    result = execmap("push", repo(files), *options)
    assert (result.code, paths) == (2, [])
    assert cause in result.err


@pytest.mark.parametrize(
    ("url", "token", "cause"),
    [
        ("", TOKEN, "Set EXECMAP_URL"),
        ("http://{address}", "", "Set EXECMAP_TOKEN"),
        ("http://{address}", f"{TOKEN}\nmore", "EXECMAP_TOKEN holds"),
        ("{address}", TOKEN, "EXECMAP_URL must"),
        ("http://{address}/api/v1/", TOKEN, "without /api/v1/"),
        (f"http://ci:{TOKEN}@{{address}}", "another", "EXECMAP_URL must"),
        ("http://{address}", TOKEN, "Cannot reach"),
    ],
)
def test_unusable_setting_or_server_is_named(execmap, repo, connect, url, token, cause):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        connect(url.format(address=f"127.0.0.1:{not_listening.getsockname()[1]}"), token)
        result = execmap("push", repo(LEAKY_SANDBOX), *TEAM)
    assert result.code == 2
    assert cause in result.err
    assert TOKEN not in result.err


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (307, "", "redirects to /elsewhere/"),
        (200, "<p>Sign in</p>", "not that of an execmap server"),
        (502, "<p>Bad gateway</p>", "answered 502"),
        (400, json.dumps({"detail": f"\x1b[2J{TOKEN}"}), r"\x1b[2J(the token)"),
    ],
)
def test_odd_answer_is_an_error_and_no_redirect_is_followed(execmap, repo, other_server, status, body, cause):
    paths = other_server(status, body)
    result = execmap("push", repo(LEAKY_SANDBOX), *TEAM)
    assert (result.code, len(paths)) == (2, 1)
    assert cause in result.err


@pytest.mark.parametrize(
    ("url", "warns"),
    [
        ("http://execmap.example", True),
        ("http://127.0.0.1.example", True),
        ("https://execmap.example", False),
        ("http://localhost:8000", False),
        ("http://[::1]:8000", False),
    ],
)
def test_plain_http_beyond_this_machine_warns(connect, capsys, url, warns):
    connect(url)
    # This reads the settings and opens no connection.
    Server.from_environment()
    assert ("plain http" in capsys.readouterr().err) == warns


def test_push_says_how_many_findings_are_grave(execmap, repo, sent):
    out = execmap("push", repo(LEAKY_SANDBOX | WITH_SECRET), *TEAM).out
    high = Deployment.objects.get().findings.filter(severity="high").count()
    assert f" findings ({high} high)." in out


def test_a_token_that_is_too_short_to_be_one_blanks_no_word(execmap, repo, other_server, monkeypatch):
    other_server(401, json.dumps({"detail": "Bearer x has expired."}))
    monkeypatch.setenv("EXECMAP_TOKEN", "x")
    assert "Bearer (the token) has expired." in execmap("push", repo(LEAKY_SANDBOX), *TEAM).err


@pytest.fixture
def clone(repo, tmp_path):
    def clone(name, remote=None, files=LEAKY_SANDBOX):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        config = {".git/config": f'[core]\n\tbare = false\n[remote "origin"]\n\turl = {remote}\n'} if remote else {}
        return repo(files | config, name=name)

    return clone


def places():
    return dict(Deployment.objects.values_list("slug", "pushed_from"))


@pytest.mark.parametrize("host", [None, "git@git.example:acme"])
def test_a_folder_of_the_same_name_does_not_overwrite_another(execmap, clone, sent, host):
    billing = clone("billing/app", host and f"{host}/billing.git")
    website = clone("website/app", host and f"{host}/website.git", NO_APPROVALS)
    assert execmap("push", billing, *TEAM).code == 0
    refused = execmap("push", website, *TEAM)
    assert (refused.code, "--slug" in refused.err, "--moved-from" in refused.err) == (2, True, True)
    assert Deployment.objects.get().revision_number == 1
    assert execmap("push", website, *TEAM, "--slug", "website").code == 0
    assert "payments/website: same configuration" in execmap("push", website, *TEAM).out


def test_every_clone_is_one_deployment_also_for_a_probe(execmap, clone, sent):
    first = clone("shop", "git@git.example:Acme/shop.git")
    for folder in (first, clone("ci/build", f"https://ci:{SECRET}@git.example/acme/shop"), clone("copy", first)):
        assert "payments/shop-claude-code: " in execmap("push", folder, *TEAM).out
    assert places() == {"shop-claude-code": "git.example/acme/shop"}
    assert all(SECRET not in request.content.decode() for request in sent)
    probe = ("--via", "env", "--push", *TEAM, "--dry-run")
    assert execmap("probe", folder, *probe).code == 0
    assert "git.example/acme/other" in execmap("probe", clone("b/shop", "git@git.example:acme/other"), *probe).err


def test_a_folder_is_one_deployment_from_the_top_and_from_within(execmap, clone, sent):
    top = clone("shop", "git@git.example:acme/shop", {f"{name}/app/{SETTINGS}": {} for name in ("a", "b")})
    assert [execmap("push", path, *TEAM).code for path in (top, top / "a/app", top / "b/app")] == [0, 0, 0]
    assert sorted(places().values()) == ["git.example/acme/shop/a/app", "git.example/acme/shop/b/app"]


def test_a_repository_can_gain_a_remote_and_move(execmap, clone, sent):
    execmap("push", clone("shop"), *TEAM)
    assert execmap("push", clone("shop", "git@git.example:acme/shop"), *TEAM).code == 0
    moved = clone("store", "git@git.example:acme/store")
    assert execmap("push", moved, *TEAM, "--moved-from", "https://git.example/acme/shop.git").code == 0
    assert places() == {"shop-claude-code": "git.example/acme/store"}


def test_a_deployment_with_no_place_keeps_its_slug_and_a_client_with_none_still_works(
    execmap, clone, sent, register, org, api
):
    register(slug="shop-claude-code")
    assert "updated" in execmap("push", clone("shop", "git@git.example:acme/shop"), *TEAM).out
    reply = api(org.owner).put("/api/v1/teams/payments/deployments/shop-claude-code/", {"files": {SETTINGS: "{}"}})
    assert (reply.status_code, reply.json()["pushed_from"]) == (200, "git.example/acme/shop")


def test_a_chosen_slug_joins_copies_without_a_remote_but_not_two_repositories(execmap, clone, sent):
    folders = [clone("a"), clone("b", "git@git.example:acme/b"), clone("c"), clone("d", "git@git.example:acme/d")]
    assert [execmap("push", folder, *TEAM, "--slug", "shop").code for folder in folders] == [0, 0, 0, 2]


def test_a_withdrawn_deployment_is_not_found_by_its_place(execmap, clone, sent, org):
    execmap("push", clone("shop"), *TEAM)
    withdraw_deployment(deployment=Deployment.objects.get(), reason="A mistake", by=org.owner)
    assert "payments/shop-claude-code: registered" in execmap("push", clone("shop"), *TEAM).out


def test_a_manifests_external_id_goes_to_one_of_its_agents(execmap, clone, sent):
    folder = clone("shop", None, LEAKY_SANDBOX | CODEX | {"execmap.yaml": "team: payments\nexternal_id: CMDB-1\n"})
    for _ in range(2):
        result = execmap("push", folder)
        assert (result.code, "CMDB-1 stays with" in result.err) == (0, True)
    assert dict(Deployment.objects.values_list("agent", "external_id")) == {"claude-code": "CMDB-1", "codex": ""}


@pytest.mark.parametrize(
    ("name", "addresses"),
    [
        (
            "github.com/acme/shop",
            [
                "git@github.com:Acme/Shop.git",
                "ssh://git@ssh.github.com:443/acme/shop.git",
                "https://me:pass/word@github.com/acme/shop/?token=x",
            ],
        ),
        (
            "dev.azure.com/acme/pay/shop",
            [
                "git@ssh.dev.azure.com:v3/acme/pay/shop",
                "https://acme@dev.azure.com/acme/pay/_git/shop",
                "https://acme.visualstudio.com/pay/_git/shop",
            ],
        ),
        ("git.example/pay/shop", ["ssh://git@git.example:7999/pay/shop.git", "https://git.example/scm/pay/shop.git"]),
        ("", ["/srv/git/shop.git", "../shop", "file:///srv/shop", "C:/git/shop"]),
    ],
)
def test_the_addresses_of_one_repository_give_one_name(name, addresses):
    assert {remote_name(address) for address in addresses} == {name}
