import shlex

import pytest
import yaml

from audits.core.fixes.toolchains import Project
from audits.fixing.steps import in_words
from audits.queries.kept_patches import patch_from_kept
from tests.fixing.planning import fixed, targets_in
from tests.support.fixes import vagueness
from tests.support.repositories import git

PATH = ".github/workflows/agent.yml"
_GO = Project(frozenset(["go.mod"]))
_CLAUDE = "uses: anthropics/claude-code-action@v1\n        with:\n          prompt: Tidy up, it's late.\n          "
_GEMINI = "uses: google-github-actions/run-gemini-cli@v0\n        with:\n          prompt: Tidy up\n          "


def workflow(*steps):
    job = "  job{}:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v5 # ours\n      - {}\n"
    return "on: push\njobs:\n" + "".join(job.format(number, step) for number, step in enumerate(steps))


@pytest.mark.parametrize(
    "step",
    [
        _CLAUDE + 'claude_args: --allowedTools "Bash,Edit"',
        _CLAUDE + "claude_args: |\n            --max-turns 5\n            --allowedTools Bash",
        _CLAUDE + 'claude_args: "--dangerously-skip-permissions"',
        _CLAUDE + """settings: '{"permissions": {"allow": ["Edit", "Bash(*)"]}}'""",
        'run: claude -p --permission-mode bypassPermissions "Tidy up"',
        "uses: google-github-actions/run-gemini-cli@v0\n        with:\n          prompt: Tidy up",
        _GEMINI + 'settings: |-\n            {\n              "debug": false\n            }',
        _GEMINI + """settings: '{"coreTools": ["run_shell_command(go test)"]}'""",
        'run: gemini --yolo -p "Tidy up"',
    ],
)
def test_a_job_that_may_run_anything_gets_a_list(step):
    result = fixed({PATH: workflow(step)}, None, project=_GO)
    assert result.closed & {"allow-runs-anything", "approvals-off"}
    text = result.texts[PATH]
    assert "(go test" in text
    assert "# ours" in text
    assert "Tidy up" in text
    again = fixed(result.texts, None, project=_GO)
    assert not again.plan.changes
    assert not again.left & {"allow-runs-anything", "approvals-off"}


def test_each_job_of_a_workflow_is_fixed():
    action = "uses: openai/codex-action@v1\n        with:\n          sandbox: danger-full-access"
    result = fixed({PATH: workflow(action, "run: codex exec --yolo 'Tidy up'")})
    first, second = (job["steps"][1] for job in yaml.safe_load(result.texts[PATH])["jobs"].values())
    assert first["with"] == {"sandbox": "workspace-write"}
    assert shlex.split(second["run"]) == ["codex", "exec", "--sandbox", "workspace-write", "Tidy up"]


def test_a_sandbox_that_could_stop_a_job_is_left_to_a_person():
    result = fixed({PATH: workflow('run: claude -p "Tidy up"'), ".claude/settings.json": {"permissions": {}}})
    assert "sandbox" not in result.json(".claude/settings.json")
    (step,) = [step for step in result.plan.steps if f"{PATH}#job0" in step.what]
    assert "`sandbox.enabled` to true" in step.what


def test_a_change_names_the_job_in_which_it_refuses_commands():
    result = fixed({PATH: workflow("run: opencode run 'Tidy up'"), "opencode.json": {}}, None)
    [change] = result.plan.changes
    assert f"The job {PATH}#job0 loads these settings too." in " ".join(change.effects)


def test_a_literal_becomes_one_of_the_repositorys_secrets():
    token = "ghp_" + "a1B2c3D4" * 4 + "e5F6"
    text = fixed({PATH: workflow(_CLAUDE + f"github_token: {token}")}, None).texts[PATH]
    assert text.endswith('github_token: "${{ secrets.GH_TOKEN }}"\n')


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (_CLAUDE + "claude_args: --dangerously-skip-permissions", "`--dangerously-skip-permissions`"),
        (_GEMINI + "gemini_model: any", "`settings`"),
        ("run: codex exec 'Tidy up'", "No edit makes Codex"),
        ("run: copilot -p 'Tidy up' --allow-all-tools", "`--allow-all-tools`"),
        ("run: cursor-agent -p --force 'Tidy up'", "`--force`"),
        ("run: opencode run 'Tidy up'", "In `opencode.json`"),
    ],
)
def test_a_job_without_approvals_has_one_finding_about_them_in_its_own_words(step, words):
    [(_, finding)] = fixed({PATH: workflow(step)}, "low").plan.before
    assert words in finding.fix
    high = [one for _, one in fixed({PATH: workflow(step)}, most_trials=0).plan.before]
    assert [one.fix for one in high if vagueness(one)] == []


def test_an_expression_in_settings_does_not_hide_their_list_of_commands():
    settings = """settings: '{"debug": ${{ vars.DEBUG }}, "tools": {"core": ["run_shell_command(echo)"]}}'"""
    assert fixed({PATH: workflow(_GEMINI + settings)}, None).left == {"job-not-resolved"}


def test_an_unknown_version_or_runner_is_no_finding():
    text = workflow(_CLAUDE + "claude_args: --allowedTools Edit").replace("ubuntu-latest", "${{ vars.RUNNER }}")
    assert not fixed({PATH: text}, None).plan.before


def test_an_edit_of_a_flag_is_told_in_words():
    [edit] = fixed({PATH: workflow("run: codex exec --yolo 'Tidy up'")}, None).plan.edits
    assert in_words(edit) == f"In {PATH}, replace `--yolo` with `--sandbox workspace-write` in `jobs.job0.steps.1.run`."


@pytest.mark.parametrize(
    ("value", "applies"), [("danger-full-access", True), (">-\n            danger-full-access", False)]
)
def test_a_diff_of_kept_yaml_is_offered_where_its_lines_are_the_real_ones(tmp_path, value, applies):
    inputs = f"sandbox: {value}\n          safety-strategy: drop-sudo\n          prompt: Tidy up"
    files = {PATH: workflow(f"uses: openai/codex-action@v1\n        with:\n          {inputs}")}
    result = fixed(files, None)
    findings = [one for _, one in result.plan.before]
    patch = patch_from_kept(targets_in(files, None), findings, rules=0, may_write=bool, whole=True)
    assert [one.applies for one in patch.files] == [applies]
    if applies:
        (tmp_path / PATH).parent.mkdir(parents=True)
        (tmp_path / PATH).write_text(files[PATH])
        git(tmp_path, "apply", given=patch.text.encode())
        assert (tmp_path / PATH).read_text() == result.texts[PATH]
