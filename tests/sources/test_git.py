"""Reading and pushing with the real Git, against local folders and a loopback server."""

import json
import os
import random
import socket
import tempfile
import threading

import psutil
import pytest

from audits.core.parsing.limits import MAX_FILE_BYTES
from audits.reading.sources import read_folder
from audits.sources import git as git_module
from audits.sources import trees
from audits.sources.branches import push_branch
from audits.sources.forges.registry import connect
from audits.sources.git import find_head, open_remote
from audits.sources.trees import fetch_files, fetch_snapshot
from audits.sources.types import Connection, SourceError
from tests.support.repositories import Entry, add_commit, git, make_repository
from tests.support.stand_ins import TOKEN, StandIn, serving

SETTINGS = ".claude/settings.json"
HOOKS = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "./scripts/check.sh"}]}]}}
FILES = {
    SETTINGS: json.dumps(HOOKS),
    "scripts/check.sh": Entry(100755, "#!/bin/sh\nexit 2\n"),
    'apps/-é "x" */.mcp.json': '{"mcpServers": {"a": {"command": "npx"}}}',
    "examples/.codex/config.toml": 'sandbox_mode = "read-only"\n',
    "node_modules/a/.claude/settings.json": "{}",
    ".gemini/settings.json": " " * (MAX_FILE_BYTES + 1),
    "package.json": "{}",
    "odd\n\tname\udcff": "",
    "docs/CODEOWNERS": "* @docs",
    ".github/CODEOWNERS": "* @acme/shop",
    "photo.bin": random.Random(0).randbytes(200_000),
}
LOCAL = Connection("git", ("file:///",), allow_files=True)


@pytest.fixture(autouse=True)
def leaves_nothing(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield
    assert list(scratch.iterdir()) == []


@pytest.fixture
def server(tmp_path):
    with serving(StandIn, tmp_path) as server:
        server.add_repository("shop", FILES)
        server.connection = Connection("git", (f"{server.url}/shop.git",), TOKEN, True)
        yield server


def read(connection):
    return fetch_snapshot(connection, connection.urls[-1])


def test_the_files_are_those_of_a_scan_with_or_without_partial_clone(server, tmp_path):
    git(tmp_path, "clone", "shop.git", "checkout")
    snapshot = read(server.connection)
    assert snapshot.files == read_folder(tmp_path / "checkout")
    assert "scripts/check.sh" in [file.path for file in snapshot.files]
    assert (snapshot.head.branch, snapshot.codeowners) == ("main", "* @acme/shop")
    assert snapshot.partial == [".gemini/settings.json: the file is larger than the limit of 2 MiB"]
    assert sum(len(request.sent) for request in server.requests) < len(FILES["photo.bin"])
    git(tmp_path / "shop.git", "config", "uploadpack.allowFilter", "false")
    assert read(server.connection) == fetch_snapshot(LOCAL, (tmp_path / "shop.git").as_uri()) == snapshot


def test_links_submodules_and_lfs_are_named_and_not_followed(tmp_path):
    (tmp_path / "outside.json").write_text("{}")
    files = {
        SETTINGS: Entry(120000, str(tmp_path / "outside.json")),
        ".codex": Entry(160000, "1" * 40),
        ".gemini": Entry(120000, "config"),
        ".mcp.json": "version https://git-lfs.github.com/spec/v1\n",
        "library": Entry(160000, "1" * 40),
        "CODEOWNERS": Entry(120000, str(tmp_path / "outside.json")),
    }
    snapshot = fetch_snapshot(LOCAL, make_repository(tmp_path / "shop", files))
    assert sorted(reason.partition(":")[0] for reason in snapshot.partial) == sorted(list(files)[:4])
    assert {snapshot.codeowners, *(file.text for file in snapshot.files)} == {""}


def test_a_link_inside_the_commit_is_read_as_a_scan_reads_it(tmp_path):
    links = {
        ".claude": "config/claude",
        ".mcp.json": "./config/next.json",
        "config/next.json": "../.claude/../servers",
        ".codex/skills/a": "../../config/claude/skills/a",
    }
    files = {
        "config/claude/settings.json": json.dumps(HOOKS),
        "config/claude/skills/a/SKILL.md": "---\nname: a\n---\n",
        "config/servers": '{"mcpServers": {"a": {"command": "npx"}}}',
    }
    url = make_repository(tmp_path / "shop", files | {path: Entry(120000, to) for path, to in links.items()})
    git(tmp_path, "clone", "shop", "checkout")
    snapshot = fetch_snapshot(LOCAL, url)
    assert snapshot.files == read_folder(tmp_path / "checkout")
    assert {SETTINGS, ".mcp.json", ".codex/skills/a/SKILL.md"} <= {file.path for file in snapshot.files if file.text}
    broken = {".claude": ".", ".mcp.json": ".mcp.json", ".codex/skills/a": "../../../shop/config"}
    add_commit(tmp_path / "shop", {path: Entry(120000, to) for path, to in broken.items()})
    assert {reason.partition(":")[0] for reason in fetch_snapshot(LOCAL, url).partial} == set(broken)


def test_an_empty_repository_differs_from_one_whose_default_branch_is_missing(tmp_path):
    url = make_repository(tmp_path / "shop")
    assert fetch_snapshot(LOCAL, url) == trees.Snapshot(git_module.BranchHead("", ""), [])
    add_commit(tmp_path / "shop", {SETTINGS: "{}"}, "other", None)
    with pytest.raises(SourceError, match="default branch"):
        fetch_snapshot(LOCAL, url)


def test_a_commit_that_came_meanwhile_is_the_one_reported(tmp_path):
    git(tmp_path, "init", "--bare", "--object-format=sha256", "--initial-branch=main", "shop")
    add_commit(tmp_path / "shop", {"a": "1"}, parent=None)
    old = find_head(LOCAL, url := (tmp_path / "shop").as_uri())
    add_commit(tmp_path / "shop", {"a": "2"})
    assert fetch_snapshot(LOCAL, url, old).head.commit == git(tmp_path / "shop", "rev-parse", "main")
    assert fetch_files(LOCAL, url, old.commit, ["a", "b"]) == {"a": b"1"}


def test_this_machines_git_settings_are_ignored(server, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text(f'[url "{server.url}/other"]\ninsteadOf = {server.url}/shop\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    git_module._version.cache_clear()
    assert connect(server.connection).check() == "Connected, and Git can read shop."
    assert not (tmp_path / "trace").exists()


def test_the_token_is_in_no_command_line_file_or_error(server, tmp_path):
    seen = []

    def look(request):
        seen.extend(" ".join(child.cmdline()) for child in psutil.Process().children(recursive=True))
        seen.extend(file.read_text(errors="replace") for file in (tmp_path / "scratch").rglob("*") if file.is_file())
        seen.append(header := request.headers["Authorization"])
        return 500, {"Content-Type": "text/plain"}, f"Not {TOKEN} nor {header}".encode()

    server.intercept = look
    with pytest.raises(SourceError, match=r"Not \[token\]") as raised:
        read(server.connection)
    encoded = seen.pop().split()[1]
    assert any("ls-remote" in text for text in seen)
    assert not any(secret in text for secret in (TOKEN, encoded) for text in (*seen, str(raised.value)))


def test_the_token_goes_to_no_other_server_and_no_redirect_is_followed(server, tmp_path):
    with serving(StandIn, tmp_path) as other:
        server.intercept = lambda request: (302, {"Location": f"{other.url}{request.path}"}, b"")
        with pytest.raises(SourceError, match="redirects"):
            read(server.connection)
        assert other.requests == []
        with pytest.raises(SourceError, match="refused access"):
            read(Connection("git", (*server.connection.urls, f"{other.url}/shop.git"), TOKEN, True))
        assert {request.headers["Authorization"] for request in other.requests} == {None}


def test_git_connects_to_the_address_that_was_checked(server, monkeypatch):
    # Only the mock knows this name, so Git cannot have looked it up again.
    url = server.connection.urls[0].replace("127.0.0.1", "forge.test")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: [(0, 0, 0, "", ("127.0.0.1", 0))])
    assert find_head(Connection("git", (url,), TOKEN, True), url).branch == "main"
    assert server.requests[0].headers["Host"].startswith("forge.test:")


@pytest.mark.parametrize(
    "url",
    [
        "file:///srv/shop.git",
        "ext::true",
        "--upload-pack=true",
        "git@forge.test:acme/shop.git",
        "ssh://forge.test/shop",
        "http://forge.test/shop",
        "https://127.0.0.1/shop",
        f"https://{TOKEN}@forge.test/shop",
        f"https://forge.test/shop?token={TOKEN}",
    ],
)
def test_other_addresses_are_refused(url):
    with pytest.raises(SourceError) as raised:
        Connection("git", (url,))
    assert TOKEN not in str(raised.value)


def test_a_list_names_each_repository_once_and_apart():
    urls = ("https://a.test/x/shop.git", "https://a.test/x/shop", "https://b.test/x/shop", "file:///srv/site/.git")
    found = connect(Connection("git", urls, allow_files=True)).repositories()
    assert [repository.name for repository in found] == ["a.test/x/shop", "b.test/x/shop", "site"]


@pytest.mark.parametrize(("module", "limit"), [(git_module, "MAX_BYTES"), (trees, "MAX_LISTING_BYTES")])
def test_size_is_capped(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 500)
    with pytest.raises(SourceError, match="the limit"):
        fetch_snapshot(LOCAL, make_repository(tmp_path / "shop", FILES))


def test_a_silent_server_is_given_up_and_no_process_stays(server, monkeypatch):
    started, done = [], threading.Event()

    def stall(request):
        started.extend(one for one in psutil.Process().children(recursive=True) if one.name().startswith("git-remote"))
        monkeypatch.setattr(git_module, "time", type("Late", (), {"monotonic": lambda: float("inf")}))
        done.wait()

    server.answer = lambda request: stall(request) or (500, {}, b"")
    try:
        with pytest.raises(SourceError, match="longer than the limit"):
            read(server.connection)
        psutil.wait_procs(started, timeout=0.2)
        assert started
        assert not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in started)
    finally:
        done.set()


def push(server, commit, files, branch="execmap/k"):
    with open_remote(server.connection, server.connection.urls[0]) as remote:
        return push_branch(remote, remote.head(), branch, commit, files, "Fix it")


def test_a_branch_is_one_commit_on_the_given_one_until_a_person_amends_it(server, tmp_path):
    folder = tmp_path / "shop.git"
    old = git(folder, "rev-parse", "main")
    add_commit(folder, {"package.json": "[]"})
    new = git(folder, "rev-parse", "main")
    for commit, files in ((old, {SETTINGS: b"{}"}), (new, {"scripts/check.sh": b"exit 0\r\n", "a/b,c": b""})):
        assert push(server, commit, files)
        assert git(folder, "rev-parse", "execmap/k^", "main").split() == [commit, new]
        assert git(folder, "diff", "--name-only", commit, "execmap/k").split() == sorted(files)
    assert git(folder, "ls-tree", "execmap/k", "scripts/check.sh").startswith("100755")
    message = git(folder, "log", "-1", "--format=%B", "execmap/k")
    amended = git(folder, "commit-tree", f"{old}^{{tree}}", "-p", new, "-m", message)
    git(folder, "update-ref", "refs/heads/execmap/k", amended)
    assert not push(server, new, {SETTINGS: b"{}"})
    assert git(folder, "rev-parse", "execmap/k") == amended


def test_a_push_that_comes_meanwhile_is_not_overwritten(server, tmp_path):
    def get_in_first(request):
        if request.query.get("service") == "git-receive-pack":
            add_commit(tmp_path / "shop.git", {"mine": ""}, "execmap/k")

    server.intercept = get_in_first
    with pytest.raises(SourceError, match="stale info"):
        push(server, git(tmp_path / "shop.git", "rev-parse", "main"), {SETTINGS: b"{}"})
    assert git(tmp_path / "shop.git", "diff", "--name-only", "main", "execmap/k") == "mine"


@pytest.mark.parametrize(
    ("branch", "path", "cause"),
    [
        ("main", "b", "default branch"),
        ("execmap/k", "a", "nothing to propose"),
        ("execmap/k", "../a", "cannot be changed"),
        ("execmap/k", "link/a", "it is a link"),
    ],
)
def test_a_change_that_cannot_be_made_pushes_nothing(tmp_path, branch, path, cause):
    url = make_repository(tmp_path / "shop", {"a": "", "link": Entry(120000, os.devnull)})
    with open_remote(LOCAL, url) as remote, pytest.raises(SourceError, match=cause):
        push_branch(remote, head := remote.head(), branch, head.commit, {path: b""}, "Fix it")
    assert git(tmp_path / "shop", "rev-list", "--all", "--count") == "1"
