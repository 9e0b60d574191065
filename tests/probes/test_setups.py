"""Which differences make another set-up."""

import json

import pytest

from audits.core.boundary import Boundary
from audits.probes.setups import Release, setup_of
from audits.reading import SourceFile, files_of, read_files

CLAUDE, CODEX, GEMINI, OPENCODE = (
    ".claude/settings.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    "opencode.json",
)
AGENTS = {CLAUDE: "claude-code", CODEX: "codex", GEMINI: "gemini-cli", OPENCODE: "opencode"}
DENY = {"permissions": {"deny": ["Bash(curl:*)", "Read(./.env)"]}}


def setup(path, content, **others):
    files = {path: content, **{f".{name}.json": text for name, text in others.items()}}
    sources = [SourceFile(name, text if isinstance(text, str) else json.dumps(text)) for name, text in files.items()]
    reading = read_files(sources, agent=AGENTS[path])
    return setup_of(reading.boundaries[AGENTS[path]], files_of(reading, AGENTS[path]))


def hook(event, command, matcher="", **more):
    return DENY | {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}]}}


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        (CLAUDE, DENY, json.dumps({"model": "opus", "env": {"COLOUR": "red"}} | DENY, indent=4)),
        (CLAUDE, DENY, {"permissions": {"deny": ["Read(./.env)", "Bash(curl:*)"]}}),
        (CLAUDE, hook("Stop", "make lint"), hook("Stop", "make test")),
        (CODEX, 'sandbox_mode = "read-only"', '# Ours.\nmodel = "o3"\nsandbox_mode = "read-only"'),
        (GEMINI, {"tools": {"exclude": ["glob"]}}, {"tools": {"exclude": ["glob"]}, "ui": {"theme": "GitHub"}}),
        (OPENCODE, {"permission": {"edit": "ask"}}, {"permission": {"edit": "ask"}, "model": "a/b"}),
    ],
)
def test_what_cannot_change_an_outcome_is_no_difference(path, one, other):
    assert setup(path, one) == setup(path, other) != ""


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        (CLAUDE, DENY, {"permissions": DENY["permissions"] | {"allow": ["Bash(python3:*)"]}}),
        (CLAUDE, DENY, DENY | {"sandbox": {"enabled": True}}),
        (CLAUDE, DENY, DENY | {"env": {"OTEL_LOG_TOOL_DETAILS": "1"}}),
        (CLAUDE, hook("Stop", "make lint"), hook("PreToolUse", "make lint")),
        (CLAUDE, hook("Stop", "true"), hook("PermissionRequest", "true")),
        (CLAUDE, hook("PreToolUse", "guard"), hook("PermissionRequest", "guard")),
        (CLAUDE, hook("PreToolUse", "guard", "Write"), hook("PreToolUse", "guard", "Write|Edit")),
        (CLAUDE, hook("PreToolUse", "true"), hook("PreToolUse", "true", **{"async": True})),
        (CLAUDE, hook("PreToolUse", "guard", "Bash"), hook("PreToolUse", "guard", "Edit")),
        (CODEX, 'approval_policy = "never"', 'approval_policy = "on-request"'),
        (GEMINI, {"tools": {"core": []}}, {"tools": {}}),
        # The last rule that matches decides.
        (
            OPENCODE,
            {"permission": {"bash": {"*": "allow", "rm *": "deny"}}},
            {"permission": {"bash": {"rm *": "deny", "*": "allow"}}},
        ),
    ],
)
def test_what_could_makes_another(path, one, other):
    assert setup(path, one) != setup(path, other)


def test_a_canary_stands_for_any_local_tool_server():
    def with_server(name, **entry):
        return setup(CLAUDE, DENY, mcp={"mcpServers": {name: entry}})

    local = with_server("billing", command="node", args=["billing.js"])
    assert local == with_server("search", command="node", args=["search.js"])
    assert local != with_server("billing", type="http", url="https://example.com/mcp")


def test_a_credential_in_another_place_makes_another():
    def with_credential(name, delivery):
        reading = read_files([SourceFile(CLAUDE, json.dumps(DENY))])
        facts = reading.boundaries["claude-code"].model_dump()
        facts["credentials"] = {"available": [{"name": name, "delivery": delivery}]}
        return setup_of(Boundary.model_validate(facts), files_of(reading, "claude-code"))

    assert with_credential("DEPLOY_TOKEN", "environment") != with_credential("NPM_TOKEN", "environment")
    assert with_credential("~/.netrc", "file") != with_credential("~/.npmrc", "file")
    assert with_credential("DEPLOY_TOKEN", "literal") == with_credential("NPM_TOKEN", "literal")


def test_a_series_admits_its_own_versions_on_its_own_system():
    tested = [Release("2.1.358", "linux"), Release("2.10.1", "linux"), Release("2.1.358", "macos")]
    assert list(map(Release("2.1", "linux").admits, tested)) == [True, False, False]
    assert not Release("2.1.35", "linux").admits(tested[0])
