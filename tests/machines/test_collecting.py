"""What the collector finds on a disk, and what it leaves there."""

import json
import plistlib
import subprocess

import pytest

from audits.agents.registry import AGENTS
from audits.sources.machine.collecting import collect
from audits.sources.machine.disk import Disk
from audits.sources.machine.installs import installs_of

CLAUDE = "node_modules/@anthropic-ai/claude-code/package.json"
PACKAGE = {"version": "1.2.3"}
PLIST = plistlib.dumps({"CFBundleShortVersionString": "1.2.3"}).decode()
LOCAL = ".claude/settings.local.json"


def allowing(name):
    return {"permissions": {"allow": [f"Bash({name}:*)"]}}


@pytest.fixture
def disk(repo):
    def disk(files, system="linux", **more):
        root = repo({"home/.profile": ""} | {path.replace("~", "home"): text for path, text in files.items()})
        return Disk(root / "home", root, system, **more)

    return disk


def agents_on(disk):
    return {one.agent: one for one in collect(disk, name="laptop").agents}


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        ("claude-code", {f"~/.nvm/versions/node/v22.1.0/lib/{CLAUDE}": PACKAGE}),
        ("claude-code", {f"~/.volta/tools/image/packages/@anthropic-ai/claude-code/lib/{CLAUDE}": PACKAGE}),
        ("claude-code", {f"~/AppData/Roaming/npm/{CLAUDE}": PACKAGE}),
        ("claude-code", {"~/.npmrc": "prefix=~/tools\n", f"~/tools/lib/{CLAUDE}": PACKAGE}),
        ("claude-code", {"~/.local/share/claude/versions/1.2.3": "", "~/.local/share/claude/versions/1.1.10": ""}),
        (
            "claude-code",
            {"opt/homebrew/Caskroom/claude-code/1.2.3/claude": "", "opt/homebrew/Caskroom/claude/0.9.1/a": ""},
        ),
        ("claude-code", {"~/.cursor/extensions/anthropic.claude-code-1.2.3-linux-x64/package.json": PACKAGE}),
        (
            "claude-code",
            {"var/lib/dpkg/status": "Package: claude-code\nStatus: install ok installed\nVersion: 1.2.3-1\n"},
        ),
        ("codex", {"~/.codex/packages/standalone/releases/1.2.3-aarch64-apple-darwin/codex": ""}),
        ("codex", {"~/Library/pnpm/global/5/node_modules/@openai/codex/package.json": PACKAGE}),
        ("gemini-cli", {"usr/local/Cellar/gemini-cli/1.2.3_1/a": ""}),
        (
            "gemini-cli",
            {"~/.local/share/mise/installs/node/22/lib/node_modules/@google/gemini-cli/package.json": PACKAGE},
        ),
        ("opencode", {"~/.bun/install/global/node_modules/opencode-ai/package.json": PACKAGE}),
        ("opencode", {"Applications/OpenCode.app/Contents/Info.plist": PLIST}),
        ("opencode", {"~/scoop/apps/opencode/1.2.3/opencode.exe": ""}),
        ("cursor", {"Applications/Cursor.app/Contents/Resources/app/package.json": PACKAGE}),
        ("cursor", {"Program Files/cursor/resources/app/package.json": PACKAGE}),
        ("cursor", {"~/Applications/Cursor-1.2.3-x86_64.AppImage": ""}),
        ("copilot", {"~/.vscode/extensions/github.copilot-chat-1.2.3/package.json": PACKAGE}),
        ("copilot", {"usr/share/code/resources/app/extensions/copilot/package.json": PACKAGE}),
    ],
)
def test_versions_come_from_package_metadata(disk, agent, files):
    machine = disk(files)
    found = {name: list(installs.values()) for name, one in AGENTS.items() if (installs := installs_of(one, machine))}
    assert found == {agent: ["1.2.3"]}


def test_the_linked_version_counts_and_a_removed_extension_does_not(disk):
    old = "anthropic.claude-code-1.0.0"
    files = {f"~/.local/share/claude/versions/{number}": "" for number in ("2.0.1", "2.1.0")}
    files |= {f"~/.vscode/extensions/{old}/package.json": PACKAGE, "~/.vscode/extensions/.obsolete": {old: True}}
    machine = disk(files | {"~/.local/bin/other": ""})
    (machine.home / ".local/bin/claude").symlink_to("../share/claude/versions/2.0.1")
    assert installs_of(AGENTS["claude-code"], machine) == {"~/.local/bin/claude": "2.0.1"}


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        ("opencode", {"~/.opencode/bin/opencode": ""}),
        ("codex", {"~/.vscode/extensions/openai.chatgpt-26.1.0/package.json": PACKAGE}),
        ("claude-code", {f"usr/lib/{CLAUDE}": "[broken"}),
        ("gemini-cli", {"usr/bin/gemini": ""}),
    ],
)
def test_an_install_that_states_no_version_has_none(disk, agent, files):
    assert list(installs_of(AGENTS[agent], disk(files)).values()) == [""]


@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
def test_each_system_gives_its_own_managed_files_and_they_alone_show_no_agent(disk, system):
    names = {"claude-code": "managed-settings.json", "codex": "requirements.toml", "gemini-cli": "settings.json"}
    names |= {"opencode": "opencode.json", "cursor": "hooks.json"}
    managed = {
        f"{folder[1:]}/{name}": "" if name.endswith(".toml") else {}
        for agent, name in names.items()
        for folder in AGENTS[agent].on_machine.managed_folders.values()
    }
    assert not agents_on(disk(managed, system))
    found = agents_on(disk({f"usr/bin/{AGENTS[agent].on_machine.command}": "" for agent in names}, system))
    for agent, name in names.items():
        path = f"{'C:' * (system == 'windows')}{AGENTS[agent].on_machine.managed_folders[system]}/{name}"
        assert (list(found[agent].managed_files), list(found[agent].managed_hashes)) == ([path], [path])


def test_no_transcript_history_or_credential_is_sent(disk):
    state = {
        "oauthAccount": {"emailAddress": "hush@example.com"},
        "primaryApiKey": "hush",
        "mcpServers": {"docs": {"command": "docs-server", "env": {"PIN": "hush"}}},
        "projects": {"/work/hush": {"history": [{"display": "hush " * 500_000}]}},
    }
    kept_away = [".claude/.credentials.json", ".claude/history.jsonl", ".claude/projects/a/b.jsonl", ".codex/auth.json"]
    kept_away += [".gemini/oauth_creds.json", ".local/share/opencode/auth.json", ".cursor/ide_state.json"]
    files = {f"~/{path}": {"hush": "hush"} for path in kept_away} | {
        "~/.claude.json": state,
        "~/.claude/settings.json": '{"env": {"PIN": "hush"} "broken',
        "~/.gemini/.env": "GEMINI_API_KEY=hush\n",
        "~/.cursor/cli-config.json": {
            "permissions": {},
            "authInfo": {"email": "hush@example.com", "displayName": "hush"},
        },
        "~/.codex/config.toml": 'model = "a"\n[projects."/work/hush"]\n# Mine\ntrust_level = "trusted"\n'
        '[hooks.state."/work/hush/.codex/hooks.json:stop:0:0"]\nenabled = true\n[mcp_servers.docs]\ncommand = "docs"\n',
    }
    machine = disk(files)
    report = collect(machine, name="laptop")
    assert "hush" not in report.model_dump_json()
    claude = next(one for one in report.agents if one.agent == "claude-code")
    assert "docs-server" in claude.user_files["~/.claude.json"]
    codex = next(one for one in report.agents if one.agent == "codex")
    assert codex.user_files["~/.codex/config.toml"].splitlines()[6] == "[mcp_servers.docs]"
    assert claude.unread_files == ["~/.claude/settings.json"]
    assert machine.problems[0].startswith("~/.claude/settings.json, line 1")


def test_a_checkout_is_reported_for_what_is_not_committed(disk):
    shared = {".claude/settings.json": allowing("make"), "execmap.yaml": "tier: low\n"}
    shared[".github/workflows/a.yml"] = {"on": "push", "jobs": {"a": {"steps": [{"run": "claude -p hello"}]}}}
    machine = disk({f"~/src/{name}/{path}": text for name in "abc" for path, text in shared.items()})
    for name in "abc":
        for command in (["init", "-q"], ["add", "."]):
            subprocess.run(
                ["git", *command], cwd=machine.home / "src" / name, env={"PATH": "/usr/bin:/bin"}, check=True
            )
    disk({f"~/src/a/{LOCAL}": allowing("a"), "~/src/b/.claude/settings.json": allowing("b")})
    assert list(agents_on(disk({"~/src/c/opencode.json": {}}))) == ["claude-code"]
    assert [(one.path, sorted(one.files)) for one in agents_on(machine)["claude-code"].checkouts] == [
        ("~/src/a", [".claude/settings.json", LOCAL]),
        ("~/src/b", [".claude/settings.json"]),
    ]


def test_a_given_home_is_all_that_is_read(repo, execmap, monkeypatch):
    real = repo({".claude/settings.json": allowing("real"), f".nvm/versions/node/v1/lib/{CLAUDE}": PACKAGE}, "real")
    given = repo({".claude/commands/a.txt": "", ".npmrc": f"prefix={real}/.nvm/versions/node/v1\n"}, "given")
    (given / ".claude/settings.json").symlink_to(real / ".claude/settings.json")
    monkeypatch.setenv("HOME", str(real))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(real / ".claude"))
    ran = execmap("collect", "--home", given, "--dry-run")
    assert ran.json()[0]["body"]["agents"] == [{"agent": "claude-code", "unread_files": ["~/.claude/settings.json"]}]
    assert "--root / adds them" in ran.err
    assert not list(given.glob(".execmap*"))
    assert execmap("collect", "--home", "", "--dry-run").code == 2


def test_a_variable_moves_the_accounts_own_files(disk, tmp_path):
    machine = disk(
        {"elsewhere/config.toml": 'model = "a"\n'}, variables={"CODEX_HOME": str(tmp_path / "shop/elsewhere")}
    )
    assert list(agents_on(machine)["codex"].user_files) == ["~/.codex/config.toml"]


def test_a_scan_of_a_home_folder_keeps_checkouts_apart(repo, execmap, monkeypatch):
    home = repo({".claude/settings.json": allowing("own")} | {f"src/{name}/{LOCAL}": allowing(name) for name in "ab"})
    monkeypatch.setenv("HOME", str(home))
    scanned = execmap("scan", home, "--format", "json").json()["deployments"]
    rules = {one["folder"]: json.dumps(one["boundary"]["policy"]["rules"]) for one in scanned}
    assert {folder: [name for name in ("own", "a", "b") if f"({name}:" in text] for folder, text in rules.items()} == {
        ".": ["own"],
        "~/src/a": ["own", "a"],
        "~/src/b": ["own", "b"],
    }
