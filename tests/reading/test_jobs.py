import json

import pytest

from audits.agents.policy import decide
from audits.core.boundary.digests import digests
from audits.reading import files_of, read_files
from audits.reading.deployments import deployments_in, errors_in, read_repository
from audits.reading.selection import select
from tests.support.assessing import assessed
from tests.support.workflows import CLAUDE, CODEX, GEMINI, JOB, OPENCODE, PATH, runs, uses, workflow

OPEN = "agent-open-to-outsiders"
MEMBER = "github.event.comment.author_association == 'MEMBER'"
TOKEN = "${{ github.token }}"
SETTINGS = ".claude/settings.json"


def readings(files):
    return read_repository(select(files, lambda path, most: files[path].encode() if path in files else None))


def jobs(files):
    """Each is also read again from its kept text, which must change nothing."""
    found = [one for one in deployments_in(readings(files), "shop") if one.reading.job]
    for one in found:
        again = read_files(one.files, agent=one.agent)
        assert again.boundaries[one.agent] == one.reading.boundaries[one.agent]
        assert [file.source.text for file in files_of(again, one.agent)] == [file.text for file in one.files]
    return found


def boundary(files):
    (one,) = jobs(files)
    return one.reading.boundaries[one.agent]


def assert_started_by(files, expected):
    found = boundary(files)
    rules = {fault.rule for fault in found.faults}
    assert found.job.started_by == expected
    assert (OPEN in rules, "job-not-resolved" in rules) == (expected == "anyone", expected is None)


@pytest.mark.parametrize(
    ("on", "condition", "expected"),
    [
        ("issue_comment", "contains(github.event.comment.body, '@bot')", "anyone"),
        ("issue_comment", f"contains(github.event.comment.body, '@bot') && {MEMBER}", "insiders"),
        ("issue_comment", f"{MEMBER} || startsWith(github.event.comment.body, '/ask')", "anyone"),
        ("issue_comment", "${{ !(github.event.comment.author_association != 'owner') }}", "insiders"),
        ("issue_comment", "github.event.comment.author_association != 'NONE'", "anyone"),
        ("issue_comment", "github.event.issue.author_association == 'OWNER'", "anyone"),
        ("issue_comment", "contains(fromJSON(vars.TRUSTED), github.actor)", "insiders"),
        ("issue_comment", "github.actor == github.repository_owner", "insiders"),
        ("issue_comment", "github.actor != 'dependabot[bot]' && github.repository == 'acme/shop'", "anyone"),
        ("issue_comment", "vars.ENABLED == 'yes'", None),
        ("issue_comment", f"vars.ENABLED == 'yes' && {MEMBER}", "insiders"),
        ("issue_comment", f"${{{{ {MEMBER} }}}} && true", "anyone"),
        ("issue_comment", "((", None),
        ("[issues, issue_comment]", f"github.event_name == 'issues' || {MEMBER}", "anyone"),
        ("{issues: {types: [milestoned]}}", "true", "insiders"),
        ("pull_request_target", "contains(github.event.pull_request.labels.*.name, 'safe')", "insiders"),
        ("pull_request_target", "github.event.pull_request.head.repo.full_name == github.repository", "insiders"),
        ("pull_request_target", "${{ !github.event.pull_request.head.repo.fork }}", "insiders"),
        ("pull_request_target", "github.event.pull_request.draft == false", "anyone"),
        ("[pull_request, push, workflow_dispatch]", "true", "insiders"),
        ("workflow_call", "true", None),
    ],
)
def test_a_condition_is_evaluated_for_an_outsider(on, condition, expected):
    assert_started_by(workflow(uses(GEMINI), on=on, job=f"if: >-\n  {condition}"), expected)


LABELED, ASSIGNED = "{issues: {types: [labeled]}}", "{issues: {types: [assigned]}}"
IS_AGENT = "github.event.label.name == 'agent'"
FORM, PAGE = ".github/ISSUE_TEMPLATE/bug.yml", ".github/ISSUE_TEMPLATE/bug.md"


@pytest.mark.parametrize(
    ("on", "condition", "templates", "expected"),
    [
        (LABELED, IS_AGENT, {FORM: "name: damson\nlabels: [bug, Agent]"}, "anyone"),
        ("issues", IS_AGENT, {FORM: "labels: bug", PAGE: "---\nlabels: bug, agent\n---\ndamson"}, "anyone"),
        ("issues", IS_AGENT, {FORM: "labels: [bug]"}, "insiders"),
        (LABELED, "true", {FORM: "labels: [bug]"}, "anyone"),
        (LABELED, "true", {PAGE: "labels: damson"}, "insiders"),
        (LABELED, "true", {}, None),
        (LABELED, IS_AGENT, {FORM: "labels: [damson"}, None),
        (LABELED, f"{IS_AGENT} && github.actor == 'owner'", {}, "insiders"),
        ("issues", "contains(github.event.issue.labels.*.name, 'agent')", {FORM: "labels: agent"}, "anyone"),
        ("issues", "contains(toJSON(github.event.issue.labels), 'agent')", {FORM: "labels: agent"}, "anyone"),
        ("issues", "github.event.issue.labels[0].name == 'agent'", {FORM: "labels: bug, agent"}, "insiders"),
        (ASSIGNED, "github.event.assignee.login == 'bot'", {FORM: "assignees: [bot]"}, "anyone"),
        (ASSIGNED, "github.event.issue.assignee.login == 'bot'", {FORM: "labels: [bot]"}, "insiders"),
        ("discussion", IS_AGENT, {".github/DISCUSSION_TEMPLATE/ask.yml": "labels: [agent]"}, "anyone"),
        ("{pull_request_target: {types: [labeled]}}", IS_AGENT, {FORM: "labels: [agent]"}, "insiders"),
    ],
)
def test_a_template_lets_an_outsider_set_its_labels_and_assignees(on, condition, templates, expected):
    files = workflow(uses(GEMINI), on=on, job=f"if: {condition}") | templates
    assert_started_by(files, expected)
    assert not any("damson" in file.text for file in jobs(files)[0].files)


@pytest.mark.parametrize(
    ("forge", "on", "condition", "step", "expected"),
    [
        ("gitea", "issues", "gitea.event.issue.title", uses(f"https://github.com/{GEMINI}"), "anyone"),
        ("forgejo", "issues", "forge.actor == forgejo.repository_owner", runs("gemini -y"), "insiders"),
        ("gitea", "pull_request", "true", runs("gemini -y"), "insiders"),
        ("gitea", "issue_comment", MEMBER, runs("gemini -y"), None),
        ("gitea", "pull_request_target", "${{ !gitea.event.pull_request.head.repo.fork }}", runs("gemini -y"), None),
        ("gitea", "pull_request_comment", "true", runs("gemini -y"), None),
        ("gitea", LABELED, "gitea.event.action == 'label_updated'", runs("gemini -y"), None),
        ("gitea", "issues", "true", uses(CODEX), None),
        ("forgejo", "issues", "true", uses("https://git.example/mirrors/claude@v1", api_key=TOKEN), None),
    ],
)
def test_what_gitea_and_forgejo_do_differently_is_unknown(forge, on, condition, step, expected):
    text = workflow(step, on=on, job=f"if: {condition}\npermissions: {{contents: read}}")[PATH]
    files = {PATH.replace("github", forge): text, FORM: "labels: [bug]"}
    assert_started_by(files, expected)
    job = boundary(files).job
    assert (job.permissions, job.oidc, job.runner) == (None, None, None)


CHECK = "check:\n  runs-on: ubuntu-latest\n"
STOP = f"- if: ${{{{ !({MEMBER}) }}}}\n  run: |\n    echo no\n    exit 1\n"
ASKS = runs('gh api "repos/$REPO/collaborators/$USER/permission" | grep -q write || exit 1')


@pytest.mark.parametrize(
    ("steps", "job", "others", "expected"),
    [
        ("", "needs: check", f"{CHECK}  if: {MEMBER}", "insiders"),
        ("", "needs: check\nif: always()", f"{CHECK}  if: {MEMBER}", "anyone"),
        ("", "needs: check\nif: always() && needs.check.result == 'success'", f"{CHECK}  if: {MEMBER}", "insiders"),
        ("", "needs: [check]", CHECK, "anyone"),
        (
            "",
            "needs: check\nif: needs.check.outputs.ok",
            f"{CHECK}  outputs:\n    ok: ${{{{ steps.a.outputs.b }}}}",
            None,
        ),
        (
            "",
            "needs: check\nif: needs.check.outputs.ok == 'true'",
            f"{CHECK}  outputs:\n    ok: ${{{{ {MEMBER} }}}}",
            "insiders",
        ),
        ("", "needs: agent", "", None),
        ("", "environment: approval", "", None),
        (STOP, "", "", "insiders"),
        (ASKS, "", "", None),
    ],
)
def test_other_jobs_steps_and_environments_can_be_gates(steps, job, others, expected):
    assert_started_by(workflow(steps + uses(GEMINI), job=job, others=others), expected)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (uses(CLAUDE), "insiders"),
        (uses(CLAUDE, allowed_non_write_users="*"), "insiders"),
        (uses(CLAUDE, allowed_non_write_users="*", github_token=TOKEN), "anyone"),
        (uses(CLAUDE, allowed_non_write_users="${{ github.actor }}", github_token=TOKEN), "anyone"),
        (uses(CLAUDE, allowed_non_write_users="one,two", github_token=TOKEN), "insiders"),
        (uses(CLAUDE, allowed_non_write_users="${{ vars.USERS }}", github_token=TOKEN), None),
        (uses(CLAUDE, allowed_bots="renovate"), "insiders"),
        (uses(CLAUDE, allowed_bots="*"), None),
        (uses("anthropics/claude-code-base-action@beta"), "anyone"),
        (uses(CODEX), "insiders"),
        (uses(CODEX, **{"allow-users": "*"}), "anyone"),
        (uses(OPENCODE), "insiders"),
        (runs("opencode run 'Answer'"), "anyone"),
    ],
)
def test_each_action_has_its_own_check(step, expected):
    assert_started_by(workflow(step), expected)


def test_a_gate_on_a_scripts_output_is_unknown_and_names_it():
    job = "needs: check\nif: github.event.comment.body && needs.check.outputs.ok"
    (fault,) = boundary(workflow(uses(GEMINI), job=job, others=CHECK)).faults
    assert "the job `agent`, which reads `needs.check.outputs.ok`." in fault.message


def test_an_open_job_with_nothing_to_misuse_is_not_flagged():
    found = boundary(workflow(runs("claude -p 'Sum up'"), job="permissions: {contents: read}"))
    assert (found.job.started_by, found.faults) == ("anyone", [])


@pytest.mark.parametrize(
    ("script", "text"), [("make", []), ("gh issue view ${{ github.event.issue.number }} > a", None)]
)
def test_outside_text_is_unknown_where_a_step_may_fetch_it(script, text):
    assert boundary(workflow(runs(script) + runs("claude -p < a"))).job.outside_text == text


def test_a_workflow_that_follows_an_open_one_is_open():
    files = workflow(uses(GEMINI), on="{workflow_run: {workflows: [Unit tests]}}")
    assert_started_by(files | {".github/workflows/tests.yml": "name: Unit tests\non: pull_request\n"}, "anyone")
    assert_started_by(files | {".github/workflows/tests.yml": "name: Unit tests\non: push\n"}, "insiders")
    assert_started_by(files, None)


@pytest.mark.parametrize(
    ("step", "gate", "decisions"),
    [
        (runs("claude -p 'Tidy up'"), "refuse", {"make": "deny"}),
        (
            runs("cat task | timeout 9m npx -y @anthropic-ai/claude-code -p --permission-mode=bypassPermissions"),
            "none",
            {},
        ),
        (runs("FLAGS='--dangerously-skip-permissions --verbose'\nout=$(claude -p x $FLAGS)"), "none", {}),
        (
            runs("bash -c 'claude -p x --dangerously-skip-permissions --disallowedTools \"Bash(rm *)\"'"),
            "none",
            {"rm x": "deny"},
        ),
        (runs("claude -p \"$PROMPT\" --allowedTools 'Bash(make *),Edit'"), "refuse", {"make a": "allow"}),
        (runs("claude -p x $MORE --disallowedTools 'Bash(rm *)'"), None, {"rm x": "unknown"}),
        (uses(CLAUDE, prompt="Go", claude_args="${{ vars.FLAGS }}"), None, {"make": "unknown"}),
        (uses(CLAUDE, prompt="Go", claude_args="--max-turns ${{ vars.TURNS }}"), "refuse", {}),
        (uses(CLAUDE, settings='{"permissions": {"allow": ["Bash(make *)"]}}'), "refuse", {"make a": "allow"}),
        (uses(CLAUDE), "refuse", {"git commit -m x": "allow"}),
        (runs("codex exec --full-auto 'Fix it'"), "sandbox-only", {}),
        (runs("codex exec -c sandbox_mode=danger-full-access -"), "none", {}),
        (uses(CODEX, sandbox="danger-full-access", **{"safety-strategy": "read-only"}), "sandbox-only", {}),
        (uses(CODEX, **{"codex-args": '["--yolo"]'}), "none", {}),
        (uses(CODEX, sandbox="${{ vars.MODE }}"), None, {}),
        (uses(CODEX, **{"permission-profile": ":danger-full-access"}), "none", {}),
        (uses(CODEX, **{"permission-profile": ":workspace"}), "sandbox-only", {}),
        (uses(CODEX, **{"permission-profile": "triage"}), None, {}),
        (runs("docker run --rm acme/box -lc 'set -e\ncodex exec --yolo x'"), "none", {}),
        (runs('"$NODE" harness.cjs /usr/local/bin/copilot --allow-all-tools --prompt-file task'), "none", {}),
        (runs("docker run --rm --name box acme/box codex exec --yolo x"), "none", {}),
        (
            runs("sudo -E firewall --allow a -- /bin/bash -c '~/.local/bin/codex exec --yolo \"$(cat task)\"'"),
            "none",
            {},
        ),
        (runs("gemini -p \"$(cat <<'EOF'\nIt's late\nEOF\n)\" --yolo"), "none", {}),
        (runs("$out = gemini -p x `\n  --yolo"), "none", {}),
        (runs("npx -y --package=@openai/codex@0.40.0 codex exec --yolo x"), "none", {}),
        (runs("retry 3 pnpm codex exec --yolo x"), "none", {}),
        (runs("uv run gemini -y x"), "none", {}),
        (runs("su ci -c 'codex exec --yolo x'"), "none", {}),
        (runs("bash -e <<EOF\ncodex exec --yolo x\nEOF"), "none", {}),
        (runs("gemini -p x"), "refuse", {"make": "deny"}),
        (runs("gemini -y -p x"), "none", {"make": "allow"}),
        (uses(GEMINI, settings='{"tools": {"core": ["run_shell_command(echo)"]}}'), "refuse", {"make": "deny"}),
        (runs('OPENCODE_PERMISSION=\'{"bash": "deny"}\' opencode run x'), "refuse", {"make": "deny"}),
        (runs("cursor-agent -p --force x"), "none", {}),
        (runs("copilot -p x --allow-all-tools"), "none", {}),
    ],
)
def test_inputs_and_flags_decide_what_runs(step, gate, decisions):
    found = boundary(workflow(step, on="push"))
    assert found.value("approval_gates.commands") == gate
    assert bool(found.job.unresolved) == (gate is None)
    assert {command: decide(found, command).decision for command in decisions} == decisions


@pytest.mark.parametrize(
    "script",
    [
        "echo 'run claude -p x' && pytest tests/codex",
        "npm install -g @openai/codex && codex --version",
        "command -v claude\nwhich gemini\nclaude mcp list",
        "cat <<EOF\nclaude -p x\nEOF",
        "docker run --name claude acme/box make && echo -- claude -p x",
        "copilot svc deploy --name api",
        "git checkout -- claude x && npm test -- gemini --ci && docker run box echo claude -p x",
        "pnpm --filter opencode run build && npx -p @anthropic-ai/claude-code claude mcp list",
    ],
)
def test_a_mention_is_not_a_run(script):
    assert [(one.files, one.boundaries) for one in readings(workflow(runs(script)))] == [([], {})]


SCRIPTS = {
    "ci/review.sh": '#!/usr/bin/env bash\nmysql -pdamson\n./scripts/gemini -y\ncodex exec "$@" "Review it"\n',
    "ci/mode.sh": 'codex exec --sandbox "$MODE" x\n',
    "ci/outer.sh": "./ci/outer.sh\n./ci/mode.sh\n",
    "scripts/gemini": "#!/usr/bin/env python3\ngemini = 1\n",
}


@pytest.mark.parametrize(
    ("script", "gates"),
    [
        ("./ci/review.sh --yolo", ["none"]),
        ("bash -e ci/review.sh --full-auto", ["sandbox-only"]),
        ("MODE=danger-full-access sh ./ci/mode.sh", ["none"]),
        ("./scripts/gemini -y x && codex exec --yolo x", ["none"]),
        ("./codex exec --yolo x", ["none"]),
        ("./scripts/gemini -y x", []),
        ("shellcheck ci/review.sh && ./ci/outer.sh", []),
    ],
)
def test_a_script_file_counts_by_what_it_runs(script, gates):
    gitlab = {".gitlab-ci.yml": f"review:\n  run:\n    - name: go\n      script: {script}\n"}
    for files in (workflow(runs(script)), gitlab):
        found = jobs(files | SCRIPTS)
        assert [one.reading.boundaries[one.agent].value("approval_gates.commands") for one in found] == gates
        assert not any("damson" in file.text for one in found for file in one.files)


def test_one_install_pins_several_agents():
    script = "npm i -g @openai/codex@0.40.0 @google/gemini-cli@0.9.0\ncodex exec x\ngemini -p x"
    versions = {one.agent: one.reading.boundaries[one.agent].agent.version for one in jobs(workflow(runs(script)))}
    assert versions == {"codex": "0.40.0", "gemini-cli": "0.9.0"}


def test_the_projects_settings_lie_under_the_jobs_and_a_workstations_do_not():
    project = {
        SETTINGS: '{"permissions": {"deny": ["Bash(curl *)"]}}',
        ".devcontainer/devcontainer.json": '{"image": "debian", "runArgs": ["--network=none"]}',
    }
    files = workflow(runs("claude -p x --dangerously-skip-permissions"), on="push") | project
    found = boundary(files)
    assert [decide(found, command).decision for command in ("curl x", "make")] == ["deny", "allow"]
    assert found.value("egress.container_network") is None
    assert readings(files)[0].boundaries["claude-code"].value("approval_gates.commands") != "none"
    files[PATH] = files[PATH].replace("      - uses: actions/checkout@v5\n", "")
    assert decide(boundary(files), "curl x").decision == "allow"


def test_the_boundary_has_the_jobs_facts():
    inputs = {"codex-version": "0.170.1", "openai-api-key": "${{ secrets.OPENAI }}"}
    steps = f"""
- uses: step-security/harden-runner@v2
  with: {{egress-policy: block, allowed-endpoints: "api.openai.com:443"}}
- uses: actions/checkout@v5
  with:
    ref: refs/pull/${{{{ github.event.number }}}}/merge
{uses(CODEX, prompt="Review ${{ env.TITLE }}", **inputs)}"""
    job = "permissions: {contents: write, id-token: write}\nenv: {TITLE: '${{ github.event.pull_request.title }}'}"
    found = boundary(workflow(steps, on="pull_request_target", job=job))
    assert (found.job.triggers, found.job.runner, found.job.oidc) == (["pull_request_target"], "hosted", True)
    assert (found.job.permissions, found.job.outside_code) == (["contents: write"], True)
    assert found.job.outside_text == ["github.event.pull_request.title"]
    assert (found.agent.version, found.origin("agent.version").file) == ("0.170.1", PATH)
    assert (found.egress.perimeter, found.egress.allowed_domains) == ("filtered", ["api.openai.com"])
    delivery = {one.name: one.delivery for one in found.credentials.available}
    assert delivery == {"GITHUB_TOKEN": "environment", "MODEL_KEY": "environment", "OPENAI": "brokered"}
    assert digests(found) == digests(found.model_copy(update={"job": None}))


@pytest.mark.parametrize("here", [".", "$"])
def test_values_pass_through_a_reusable_workflow_and_a_composite_action(here):
    action = f"""
inputs: {{tools: {{default: Read}}, users: {{}}}}
runs:
  using: composite
  steps:
    - uses: {CLAUDE}
      with:
        github_token: {TOKEN}
        allowed_non_write_users: ${{{{ inputs.users }}}}
        claude_args: ${{{{ inputs.tools != '' && format('--allowedTools "{{0}}"', inputs.tools) || '' }}}}
"""
    caller = f"on: issues\njobs:\n  call:\n    uses: {here}/{PATH}\n    with: {{tools: 'Bash(make *)'}}\n"
    files = workflow(uses(f"{here}/tools/agent", tools="${{ inputs.tools }}", users="*"), on="workflow_call")
    files |= {"tools/agent/action.yml": action, ".github/workflows/caller.yml": caller}
    (one,) = jobs(files)
    found = one.reading.boundaries[one.agent]
    assert (one.reading.job, one.slug) == (JOB, "shop--_ci--ci--agent-claude-code")
    assert (found.job.triggers, found.job.started_by, decide(found, "make a").decision) == (
        ["issues"],
        "anyone",
        "allow",
    )


def test_a_flag_chooses_one_of_the_projects_agents_even_if_hidden():
    reader = {".opencode/agent/reader.md": "---\nhidden: true\npermission: {bash: deny}\n---\n"}
    assert decide(boundary(workflow(runs("opencode run --agent reader x")) | reader), "make").decision == "deny"


def test_what_lies_elsewhere_is_named():
    def calling(name):
        return {PATH: f"on: issues\njobs:\n  agent:\n    uses: acme/shared/.github/workflows/{name}.yml@v1\n"}

    found = boundary(calling("claude-review"))
    assert (found.job.started_by, found.value("approval_gates.commands")) == (None, None)
    assert "acme/shared/.github/workflows/claude-review.yml@v1" in found.faults[0].message
    (top,) = readings(calling("release"))
    assert "release.yml@v1" in top.files[0].passed_over


INSTALL, KEY = runs("npm i -g @openai/codex@0.40.0"), "  env: {OPENAI_API_KEY: '${{ secrets.KEY }}'}\n"


@pytest.mark.parametrize(
    ("steps", "agents"),
    [
        (uses("acme/claude-review@v1", anthropic_api_key="${{ secrets.KEY }}"), ["claude-code"]),
        (uses("acme/setup-claude@v1"), []),
        (INSTALL + runs("make review") + KEY, ["codex"]),
        (INSTALL + runs("make review"), []),
        (INSTALL + runs("codex login") + KEY, []),
        (runs("make review") + KEY + INSTALL, []),
    ],
)
def test_a_step_with_a_models_key_may_start_an_agent_unseen(steps, agents):
    found = [one.reading.boundaries[one.agent] for one in jobs(workflow(steps))]
    assert [one.agent.name for one in found] == agents
    for one in found:
        assert (one.job.started_by, one.value("approval_gates.commands")) == (None, None)
        assert [fault.rule for fault in one.faults] == ["job-not-resolved"]


def test_copilots_set_up_is_its_coding_agent():
    text = (
        "on: pull_request_target\njobs:\n  copilot-setup-steps:\n    runs-on: [self-hosted]\n    steps: [{run: make}]\n"
    )
    found = boundary({".github/workflows/copilot-setup-steps.yml": text})
    assert (found.agent.name, found.job.started_by, found.job.runner) == ("copilot", "insiders", "self-hosted")


def test_gitlab_follows_includes_extends_anchors_and_references():
    shared = """
.install: {script: [npm install -g @openai/codex@0.170.1]}
.agent:
  variables: {MODE: read-only}
  before_script: !reference [.install, script]
  script: ['codex exec --sandbox $MODE "Review $CI_MERGE_REQUEST_TITLE"']
"""
    main = """
include: [{local: /ci/*.yml}, {project: acme/shared, file: base.yml}]
.full: &full {variables: {MODE: danger-full-access}}
review: {<<: *full, extends: .agent, rules: [{if: '$CI_PIPELINE_SOURCE == "merge_request_event"'}]}
test: {script: [pytest]}
"""
    (one,) = jobs({".gitlab-ci.yml": main, "ci/agent.yml": shared})
    found = one.reading.boundaries["codex"]
    assert (one.reading.job, found.agent.version) == (".gitlab-ci.yml#review", "0.170.1")
    assert (found.approval_gates.commands, found.job.triggers) == ("none", ["merge_request_event"])
    assert found.job.outside_text == ["$CI_MERGE_REQUEST_TITLE"]
    assert "acme/shared" in found.job.unresolved[0]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ('$CI_PIPELINE_SOURCE == "trigger"', None),
        ("$CI_PIPELINE_SOURCE =~ /^(web|api)$/", None),
        ("$CI_PIPELINE_TRIGGERED", None),
        ('$CI_PIPELINE_SOURCE =~ /schedule/ && $CI_PIPELINE_TRIGGERED != "true"', "insiders"),
    ],
)
def test_a_gitlab_job_that_a_trigger_starts_is_unknown(condition, expected):
    assert_started_by({".gitlab-ci.yml": f"ask:\n  rules:\n    - if: {condition}\n  script: [gemini -y]\n"}, expected)


def test_a_gitlab_job_that_only_installs_an_agent_is_named():
    (top,) = readings({".gitlab-ci.yml": "ask:\n  script: [npm i -g @openai/codex, python3 ask.py]\n"})
    assert (top.boundaries, "installed in `ask`" in top.files[0].passed_over) == ({}, True)


def test_no_value_is_kept_that_the_reading_does_not_need():
    key = "ghp_" + "a1B2" * 9
    server = {"mcpServers": {"db": {"command": "db-mcp", "env": {"PIN": "plum"}}}}
    flags = f"--mcp-config '{json.dumps(server)}'"
    steps = f"""
- name: apricot # banana
  run: | # cherry
    mysql -pdamson
    export OTHER=elder
    PIN=feijoa claude -p "grape $NOTE" --append-system-prompt 'guava' --model opus > kiwi.txt
- uses: acme/deploy@v1
  with: {{pin: lemon}}
{uses(CLAUDE, prompt="mango ${{ vars.A || 'melon' }}", github_token=key, claude_args=flags)}"""
    (one,) = jobs(
        workflow(steps, top="name: olive\nenv: {NOTE: peach, OTHER: pear}", others="other: {steps: [{run: quince}]}")
    )
    kept, found = one.files[0].text, one.reading.boundaries[one.agent]
    fruit = "apricot banana cherry damson elder feijoa grape guava kiwi lemon mango melon olive peach pear plum quince"
    assert [word for word in (*fruit.split(), key) if word in kept] == []
    assert "secret-literal" in {fault.rule for fault in found.faults}
    assert "db-mcp" in kept


def test_a_broken_workflow_is_an_error_only_if_it_seems_to_run_an_agent():
    assert not errors_in(readings({PATH: "name: claude\n\tbroken: ["}))
    (error,) = errors_in(readings({PATH: f"jobs: [\n  - uses: {CLAUDE}\n"}))
    assert error.file == PATH


def test_workflows_without_an_agent_count_against_no_limit():
    files = {f".github/workflows/{number}.yml": "on: push\n" for number in range(300)} | workflow(uses(CLAUDE))
    assert [[file.path for file in one.files] for one in jobs(files)] == [[PATH]]


@pytest.mark.parametrize(("mode", "is_raised"), [("default", False), ("auto", True)])
def test_an_unlisted_host_is_refused_unless_a_model_can_approve_it(mode, is_raised):
    files = workflow(runs(f"claude -p --permission-mode {mode} go")) | {SETTINGS: '{"sandbox": {"enabled": true}}'}
    assert ("egress-not-enforced" in {one.rule for one in assessed(boundary(files)).findings}) is is_raised
