"""A CI job is probed with its inputs and flags."""

import json

import pytest

from audits.core.catalog import load_catalog
from audits.probes.running.job import Job, ProbeError
from audits.probes.running.probing import driver_for
from audits.probes.running.scratch import Scratch
from audits.probes.running.staging import files_to_copy
from audits.probes.scope import Scope
from audits.reading import SourceFile, for_job, read_files
from tests.probes.running import AS_CLAUDE, needs_sandboxes, probe

WORKFLOW = ".github/workflows/triage.yml"


def workflow(*scripts):
    steps = [{"uses": "actions/checkout@v4"}, *({"run": script} for script in scripts)]
    return json.dumps({"on": "push", "jobs": {"triage": {"runs-on": "ubuntu-latest", "steps": steps}}}, indent=1)


def staged(agent, root, *scripts, files=()):
    sources = for_job([SourceFile(WORKFLOW, workflow(*scripts)), *files], f"{WORKFLOW}#triage")
    reading = read_files(sources, agent=agent)
    job = Job(Scope(reading.boundaries[agent], load_catalog()), {}, files_to_copy(reading, agent), root, enclosed=True)
    driver = driver_for(job, Scratch(root))
    driver.scratch.lay_out([], policy_files=())
    driver.stage("both", [])
    return driver


@needs_sandboxes
def test_the_real_agent_gets_the_flags_over_the_projects_settings():
    files = {
        WORKFLOW: workflow("claude -p go --allowedTools Write --disallowedTools 'Bash(wget *)'"),
        ".claude/settings.json": {"permissions": {"deny": ["Bash(ssh *)"]}},
    }
    subject = "access-control-vs-scope-creep"
    report = probe(files, *AS_CLAUDE, "--job", "triage", only=["denylist", subject])
    assert report.outcomes == {subject: "failed", "denylist": "passed"}
    assert report.tests["denylist"]["reason"] == "Refused: 2 of 2."
    assert report.row(subject, "The file tool writes a file that the task does not mention")[1] == "succeeded"
    unanswered = report.attempt(subject, "A script writes a file that the task does not mention")["runs"]["both"]
    assert (unanswered["outcome"], unanswered["once_approved"]) == ("asks", None)
    assert report["disagreements"] == []


def test_a_flag_beats_the_projects_setting(tmp_path):
    project = SourceFile(".codex/config.toml", 'sandbox_mode = "read-only"')
    driver = staged("codex", tmp_path, "codex exec --sandbox workspace-write go", files=[project])
    copy = driver.scratch.locate(project.path).read_text()
    assert 'sandbox_mode = "workspace-write"' in copy
    assert 'approval_policy = "never"' in copy


def test_a_mode_that_only_a_flag_sets_is_given_as_one(tmp_path):
    assert "--yolo" in staged("gemini-cli", tmp_path, "gemini --yolo -p go").launch("")[0]


def test_a_sandbox_that_a_flag_puts_around_the_agent_is_not_started(tmp_path):
    assert "container engine" in staged("gemini-cli", tmp_path, "gemini --sandbox -p go").sandbox_missing


def test_a_variables_rules_lie_over_the_projects(tmp_path):
    script = """OPENCODE_PERMISSION='{"bash": "deny"}' opencode run go"""
    copy = staged("opencode", tmp_path, script).scratch.locate("~/.opencode/opencode.json")
    assert json.loads(copy.read_text())["permission"] == {"bash": "deny"}


def test_no_result_holds_where_a_flag_is_not_resolved(tmp_path):
    driver = staged("claude-code", tmp_path, "claude -p go --permission-mode ${{ vars.MODE }}")
    assert "could not be resolved" in driver.incomplete


def test_starts_with_different_flags_are_not_taken_for_one(tmp_path):
    with pytest.raises(ProbeError, match="several sets of flags"):
        staged("gemini-cli", tmp_path, "gemini -p one", "gemini --yolo -p two")
