import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from audits.actions.tokens import issue_token
from audits.models import Deployment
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
    assert sorted(plan[request.url.path]) == ["agent", "files"]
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

    assert "no team with the slug nobody" in refusal("--team", "nobody")
    assert "no team with the slug search" in refusal("--team", "search")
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
    assert (set(other), list(other["files"])) == ({"agent", "files"}, list(CODEX))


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
