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
    assert {one.part_of for one in result.merged_findings} == {finding.key}
    assert all(sentence in finding.message for one in result.merged_findings for sentence in one.message.split(". "))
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


def test_the_open_allow_rules_and_the_unpinned_servers_of_a_file_are_one_finding_each():
    settings = {"permissions": {"defaultMode": "default", "allow": ["Bash(sh:*)", "Bash(npx:*)", "Bash(git:*)"]}}
    servers = {"mcpServers": {name: {"command": "npx", "args": ["-y", name]} for name in ("left", "right")}}
    [reading] = read_folders([SourceFile(SETTINGS, json.dumps(settings)), SourceFile(".mcp.json", json.dumps(servers))])
    result = assessed(reading.boundaries["claude-code"])
    allows, unpinned = result.findings
    assert [len(result.with_parts(one)) for one in result.findings] == [3, 2]
    assert all(rule in allows.fix for rule in settings["permissions"]["allow"])
    assert all(f"starts `{name}`" in unpinned.fix for name in servers["mcpServers"])


def test_a_dead_rule_is_a_note_only_where_it_opens_nothing_and_nobody_decided_on_it():
    boundary = claude({"permissions": {"allow": ["Write(docs/**)"], "deny": ["Write(infra/**)"]}})
    result = assessed(boundary, tier="low")
    [note] = result.notes
    assert note.about == ["Write(docs/**)"]
    assert [one.about for one in result.findings if one.rule == note.rule] == [["Write(infra/**)"]]
    assert assessed(boundary).notes == []
    assert note in assessed(boundary, tier="low", requested=[note.key]).findings
    old = result.model_copy(update={"findings": [*result.findings, note], "notes": []})
    assert changes_between(old, result, load_catalog()) == []


@pytest.mark.parametrize(("trigger", "is_note"), [("push", True), ("issue_comment", False)])
def test_what_a_job_leaves_unresolved_is_a_note_only_where_outsiders_cannot_start_it(trigger, is_note):
    files = [SourceFile(".github/workflows/help.yml", WORKFLOW.replace("issue_comment", trigger))]
    [boundary] = (one for reading in read_folders(files) for one in reading.boundaries.values())
    result = assessed(boundary, tier="medium")
    assert "job-not-resolved" in {one.rule for one in (result.notes if is_note else result.findings)}
    assert "access-control" in {one.subject for one in result.open_questions}


def test_a_verdict_says_once_what_the_baseline_asks_for():
    reasons = " ".join(assessed(claude(UNSANDBOXED), tier="high").judgement.reasons)
    assert "Isolation, Egress: uncovered." in reasons
    assert reasons.count("The baseline asks for a control made for it, with no known hole.") == 1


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


def test_a_merged_finding_says_no_sentence_twice():
    rules = {"allow": ["Bash(python:*)"], "deny": ["Bash(curl:*)", "Read(~/.aws/**)"]}
    result = assessed(claude({"permissions": rules}), tier="medium")
    [finding] = [one for one in result.findings if one.rule == "allow-runs-anything"]
    assert all(f"`{rule}` can be sidestepped" in finding.message for rule in rules["deny"])
    assert finding.message.count("No sandbox holds it.") == 1
