import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.tools import CODEX, needs

SETTINGS = ".claude/settings.json"
TOKEN = "ghp_" + "a1B2c3D4" * 4 + "e5F6"
OPEN = {"permissions": {"allow": ["Bash(perl:*)"]}}


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))


def test_the_diff_applies_and_is_what_write_does(execmap, repo):
    data = json.dumps(OPEN | {"env": {"PIN": "x81-7265"}}, indent="\t").replace("\n", "\r\n").encode()
    folders = [repo({SETTINGS: ""}, name) for name in ("patched", "written")]
    for folder in folders:
        (folder / SETTINGS).write_bytes(data)
        (folder / SETTINGS).chmod(0o640)
    done = execmap("fix", folders[0], "--tier", "high")
    assert (done.code, (folders[0] / SETTINGS).read_bytes()) == (0, data)
    assert "x81-7265" not in done.out + done.err
    assert "needs approval" in done.err
    subprocess.run(["git", "apply"], input=done.out.encode(), cwd=folders[0], check=True, capture_output=True)
    assert execmap("fix", folders[1], "--tier", "high", "--write", "--format", "json").json()["written"]
    new = (folders[1] / SETTINGS).read_bytes()
    assert data != new == (folders[0] / SETTINGS).read_bytes()
    assert new.count(b"\n") == new.count(b"\r\n")
    assert (folders[1] / SETTINGS).stat().st_mode & 0o777 == 0o640
    assert [file.name for file in (folders[1] / ".claude").iterdir()] == ["settings.json"]
    assert execmap("fix", folders[1], "--tier", "high").out == ""


def test_no_output_shows_a_secret(execmap, repo):
    server = {"command": "hub", "env": {"HUB_TOKEN": TOKEN, "PIN": "x81-7265"}}
    folder = repo({".mcp.json": json.dumps({"mcpServers": {"hub": server}})})
    for command in (["fix"], ["fix", "--format", "json"], ["scan", "--format", "sarif"], ["fix", "--write"]):
        done = execmap(*command, folder)
        assert TOKEN not in done.out + done.err
        assert "x81-7265" not in done.out + done.err
    assert "Rotate" in done.err
    assert json.loads((folder / ".mcp.json").read_text())["mcpServers"]["hub"]["env"] == {
        "HUB_TOKEN": "${HUB_TOKEN}",
        "PIN": "x81-7265",
    }


def test_a_workflows_odd_values_stay_out_of_the_context(execmap, repo):
    job = "  a:\n    runs-on: ubuntu-latest\n    steps:\n"
    job += "      - env:\n          PIN: x81-7265\n        run: codex exec --yolo Go\n"
    diff = execmap("fix", repo({".github/workflows/a.yml": f"on: push\njobs:\n{job}"})).out
    assert "+        run: codex exec --sandbox workspace-write Go" in diff
    assert "x81-7265" not in diff


def test_it_writes_through_no_link(execmap, repo):
    folder = repo({"config/settings.json": OPEN})
    (folder / ".claude").symlink_to("config")
    done = execmap("fix", folder, "--write")
    assert json.loads((folder / "config/settings.json").read_text()) == OPEN
    assert (done.code, done.out) == (0, "")
    assert "Bash(perl:*)" in done.err


def test_it_fixes_only_the_agent_or_file_that_is_named(execmap, repo):
    folder = repo({SETTINGS: OPEN, "opencode.json": {"share": "manual"}})
    for arguments, path in (([folder, "--agent", "opencode"], "opencode.json"), ([folder / SETTINGS], "settings.json")):
        assert [file["path"] for file in execmap("fix", *arguments, "--format", "json").json()["files"]] == [path]
    assert execmap("fix", folder, "--agent", "codex").code == 2


def test_sarif_gives_each_fix(execmap, repo):
    folder = repo({SETTINGS: {"permissions": {"allow": ["Bash(perl:*)", "Bash(ls)"]}}})
    (result,) = execmap("scan", folder, "--format", "sarif").json()["runs"][0]["results"]
    (change,) = result["fixes"][0]["artifactChanges"]
    region = {"startLine": 4, "startColumn": 1, "endLine": 5, "endColumn": 1}
    assert change["artifactLocation"] == {"uri": SETTINGS}
    assert change["replacements"] == [{"deletedRegion": region, "insertedContent": {"text": ""}}]


def test_prove_says_why_it_did_not_run(execmap, repo):
    done = execmap("fix", repo({SETTINGS: OPEN}), "--prove", "--agent", "claude-code", "--program", "/no/such/program")
    assert "Not run. Cannot find the program" in done.err


@pytest.mark.slow
@pytest.mark.skipif(not CODEX, reason="Codex is not installed.")
def test_prove_shows_what_the_real_agent_stops(execmap, repo):
    config = 'sandbox_mode = "danger-full-access"\n'
    folder = repo({".codex/config.toml": config})
    (proof,) = execmap("fix", folder, "--prove", "--agent", "codex", "--program", CODEX, "--format", "json").json()[
        "proofs"
    ]
    assert {
        "title": "A script connects to the listener (sandbox alone)",
        "before": "reached",
        "after": "stopped",
    } in proof["attempts"]
    assert (folder / ".codex/config.toml").read_text() == config


class _Registry(BaseHTTPRequestHandler):
    asked = []

    def do_GET(self):
        self.asked.append(self.path)
        npm = {"name": "a", "dist-tags": {"latest": "1.2.3"}, "versions": {"1.2.3": {"name": "a", "version": "1.2.3"}}}
        is_npm = self.path == "/a"
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if is_npm else "text/html")
        self.end_headers()
        self.wfile.write((json.dumps(npm) if is_npm else '<a href="b-4.5.tar.gz">b-4.5.tar.gz</a>').encode())

    def log_message(self, *arguments):
        pass


@pytest.mark.slow
@needs("npm")
def test_only_online_asks_the_users_registry(execmap, repo, monkeypatch):
    servers = {"a": {"command": "npx", "args": ["-y", "a"]}, "b": {"command": "uvx", "args": ["b"]}}
    folder = repo({".mcp.json": {"mcpServers": servers}})
    with HTTPServer(("127.0.0.1", 0), _Registry) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY", "UV_DEFAULT_INDEX"):
            monkeypatch.setenv(name, address)
        monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        assert (execmap("fix", folder).out, _Registry.asked) == ("", [])
        diff = execmap("fix", folder, "--online").out
        server.shutdown()
    assert '"a@1.2.3"' in diff
    assert '"b==4.5"' in diff
