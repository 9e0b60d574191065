"""One finding for one edit, questions apart, and fixes that leave nothing to guess."""

import json
from datetime import timedelta

import pytest

from audits.core.assessment import AcceptanceRecord
from audits.core.assessment.changes import changes_between
from audits.core.assessment.remedies import NOT_EDITS
from audits.core.catalog import load_catalog
from audits.reading import SourceFile
from audits.reading.reading import read_folders
from tests.cli.samples import SETTINGS, WITH_SECRET
from tests.support.assessing import NOW, assessed, claude
from tests.support.fixes import vagueness

UNSANDBOXED = {"permissions": {"defaultMode": "default", "deny": ["Read(./.env)"]}}
WORKFLOW = """\
on: issue_comment
jobs:
  help:
    runs-on: ubuntu-latest
    permissions: {contents: write}
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          allowed_non_write_users: "*"
          github_token: ${{ secrets.GITHUB_TOKEN }}
          claude_args: --allowedTools Bash
          settings: ${{ vars.SETTINGS }}
"""
SANDBOX = {
    "enabled": True,
    "enableWeakerNestedSandbox": True,
    "excludedCommands": ["docker"],
    "filesystem": {"allowWrite": ["~"]},
    "network": {"allowedDomains": ["*"], "allowUnixSockets": ["/var/run/docker.sock"]},
}
RULES = {"allow": ["Bash(python:*)", "Bash(rm:*)"], "deny": ["Bash(rm:*)", "bash(x)", "Read(/etc/passwd)"]}
HOOKS = {"pretooluse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}
TELEMETRY = {"CLAUDE_CODE_ENABLE_TELEMETRY": "1", "OTEL_LOGS_EXPORTER": "otlp"}
FAULTY = [
    {SETTINGS: {"sandbox": SANDBOX, "permissions": RULES}, ".mcp.json": {"mcpServers": {"a": {"command": "npx a"}}}},
    {SETTINGS: {"hooks": HOOKS, "allowManagedHooksOnly": True, "env": {"ANTHROPIC_BASE_URL": "https://a.example"}}},
    {SETTINGS: '{"model": "a", "model": "b", "permissions": {"defaultMode": "auto"}}'},
    {SETTINGS: "{}", "~/.claude/settings.json": {"env": TELEMETRY}},
    {SETTINGS: '{"model": "a",}'},
    {SETTINGS: "{}", ".devcontainer/devcontainer.json": {"image": "a", "runArgs": ["--privileged", "--pid=host"]}},
    {".codex/config.toml": 'sandbox_mode = "danger-full-access"\nask_for_approval = "never"\n'},
    {".codex/config.toml": 'sandbox_mode = "workspace-write"\n[sandbox_workspace_write]\nnetwork_access = true\n'},
    {".gemini/settings.json": {"servers": {"a": {}}}},
    {".cursor/cli.json": {"allow": ["Shell(ls)"]}},
    {".vscode/settings.json": {"chat.tools.global.autoApprove": True}},
    {"opencode.json": {"bash": "ask"}},
    {".github/workflows/help.yml": WORKFLOW},
    WITH_SECRET,
]
# A test, an answer, an upgrade or a push mends these, and no setting.
NO_SETTING = {
    *NOT_EDITS,
    "advisory-possible",
    "deployment-silent",
    "outcome-changed",
    "test-failed",
    "threat-model-unowned",
}


def test_what_the_sandbox_would_close_is_one_finding():
    result = assessed(claude(UNSANDBOXED), tier="high")
    [finding] = result.findings
    assert (finding.subject, finding.severity) == ("isolation", "high")
    assert {one.subject or one.rule for one in result.merged_findings} == {"egress", "deny-has-equivalent"}
    assert all(one.part_of == finding.key and one.message in finding.message for one in result.merged_findings)
    assert finding.fix.startswith('In `.claude/settings.json`, set `"enabled": true`')


def test_dead_rules_with_one_cause_are_one_finding():
    rules = {kind: [f"Bash({kind}{number} :*)" for number in range(4)] for kind in ("allow", "ask", "deny")}
    [finding] = assessed(claude({"permissions": rules})).findings
    assert finding.severity == "high"
    assert all(f"with `Bash({kind}0 *)`" in finding.fix for kind in rules)


def test_the_writable_mounts_of_one_container_are_one_finding():
    paths = ["${localEnv:HOME}/" + name for name in (".claude", ".codex", ".bashrc")]
    mounts = [f"source={path},target=/mnt/{number},type=bind" for number, path in enumerate(paths)]
    container = json.dumps({"image": "a", "mounts": mounts, "privileged": True})
    [reading] = read_folders([SourceFile(SETTINGS, "{}"), SourceFile(".devcontainer/devcontainer.json", container)])
    result = assessed(reading.boundaries["claude-code"])
    mounted, privileged = (one for one in result.findings if one.rule == "container-reaches-host")
    assert [len(result.with_parts(one)) for one in (mounted, privileged)] == [3, 1]
    assert all(name in mounted.fix for name in ("/.claude", "/.codex", "/.bashrc"))
    assert mounted.fix.endswith("in a VM of its own.")


def test_a_way_round_a_deny_rule_goes_with_the_allow_rule_that_opens_it():
    boundary = claude({"permissions": {"defaultMode": "default", "allow": ["Bash(sh:*)"], "deny": ["Bash(curl:*)"]}})
    assert [one.rule for one in assessed(boundary, tier="low").findings] == ["allow-runs-anything"]
    assert [one.rule for one in assessed(boundary).findings] == ["allow-runs-anything", "deny-has-equivalent"]


def test_a_missing_answer_is_a_question_and_is_not_green():
    result = assessed(claude({"sandbox": {"enabled": True}, "permissions": {"defaultMode": "default"}}), tier="medium")
    assert {one.subject for one in result.open_questions} == {"static-analysis", "scope-creep"}
    assert "baseline-unknown" not in {one.rule for one in result.findings}
    assert result.judgement.verdict == "not_assessed"


@pytest.mark.parametrize("subject", ["isolation", "egress"])
def test_an_acceptance_covers_one_part_only(subject):
    boundary = claude(UNSANDBOXED)
    key = next(one.key for one in assessed(boundary, tier="high").all_findings if one.subject == subject)
    result = assessed(boundary, tier="high", acceptances=[AcceptanceRecord(key, "high", NOW + timedelta(days=1), [])])
    assert [(one.key, result.with_parts(one)[1:]) for one in result.all_findings if one.accepted_until] == [(key, [])]
    assert [one.severity for one in result.findings if not one.accepted_until] == ["high"]


def test_an_upgrade_announces_nothing_as_closed():
    new = assessed(claude(UNSANDBOXED), tier="high")
    old = new.model_copy(update={"findings": new.all_findings, "merged_findings": [], "open_questions": []})
    assert changes_between(old, new, load_catalog()) == []


def test_every_rules_fix_names_its_file_and_key():
    findings = []
    for files in FAULTY:
        texts = [SourceFile(path, text if isinstance(text, str) else json.dumps(text)) for path, text in files.items()]
        for boundary in (one for reading in read_folders(texts) for one in reading.boundaries.values()):
            own = assessed(boundary, tier="high").all_findings
            findings += [one for one in own if one.file or not (boundary.job or one.rule == "baseline-unknown")]
    assert [(one.rule, why, one.fix) for one in findings if (why := vagueness(one))] == []
    assert set(load_catalog().rules) - {one.rule for one in findings} == NO_SETTING | {"baseline-unknown"}


@pytest.mark.parametrize("fix", ["In `a.json`, remove that setting.", "Remove `key`.", "In `a.json`, list the hosts."])
def test_a_vague_fix_is_noticed(fix):
    [finding] = assessed(claude(UNSANDBOXED)).findings
    assert vagueness(finding.model_copy(update={"fix": fix}))
