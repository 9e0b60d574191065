"""OpenCode in CI: `opencode run`, and the action, which runs `opencode github run`."""

from audits.agents.opencode.files import CONFIG
from audits.core.ci import Given, InCI, Start

_APPROVING = ("--auto", "--dangerously-skip-permissions")
_CHORES = "auth mcp models upgrade uninstall stats export import session debug agent completion"


def _read_settings(start: Start, agent: Given | None) -> None:
    step = start.step
    start.lay(CONFIG, {})
    start.lay_given(CONFIG, step.variable("OPENCODE_CONFIG"), "user")
    start.lay_given(CONFIG, step.variable("OPENCODE_CONFIG_CONTENT"))
    if permission := step.variable("OPENCODE_PERMISSION"):
        start.lay_given(CONFIG, permission._replace(text=f'{{"permission": {permission.text}}}'))
    if agent and (name := start.read(agent)):
        start.lay(CONFIG, {"default_agent": name}, agent.node)


def _on_github(start: Start, uses_jobs_token: Given) -> None:
    start.admit()
    start.reads_thread = start.checks_out = True
    if start.read(uses_jobs_token, matters=False) != "true":
        start.own_permissions = ("contents: write", "issues: write", "pull-requests: write")


def _program(start: Start) -> None:
    flags = start.flags(start.words, switches=" ".join((*_APPROVING, "--print-logs --share --pure")), chores=_CHORES)
    if flags.operands and flags.operands[0].text == "github":
        start.kept.append("github")
        _on_github(start, start.step.variable("USE_GITHUB_TOKEN"))
    _read_settings(start, flags.last("--agent"))
    # These turn each rule that asks into one that allows.
    start.doubts += [given._replace(unresolved=(given.text,)) for given in flags.all(*_APPROVING)]
    start.folder = flags.last("--dir")
    start.set_model(flags.last("-m", "--model"))


def _action(start: Start) -> None:
    _on_github(start, start.step.input("use_github_token"))
    _read_settings(start, start.step.input("agent"))
    start.set_model(start.step.input("model"))


IN_CI = InCI(
    actions=dict.fromkeys(("anomalyco/opencode/github", "sst/opencode/github"), _action),
    programs=dict.fromkeys(("opencode", "opencode-ai"), _program),
    unattended=("run",),
)
