import shlex

import pytest
import yaml

from audits.core.fixes.toolchains import Project
from tests.fixing.planning import fixed

PATH = ".github/workflows/agent.yml"
_GO = Project(frozenset(["go.mod"]))
_CLAUDE = "uses: anthropics/claude-code-action@v1\n        with:\n          prompt: Tidy up, it's late.\n          "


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


def test_a_literal_becomes_one_of_the_repositorys_secrets():
    token = "ghp_" + "a1B2c3D4" * 4 + "e5F6"
    text = fixed({PATH: workflow(_CLAUDE + f"github_token: {token}")}, None).texts[PATH]
    assert text.endswith('github_token: "${{ secrets.GH_TOKEN }}"\n')
