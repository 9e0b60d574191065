"""Small workflows for the tests of CI jobs."""

from textwrap import dedent, indent

PATH = ".github/workflows/ci.yml"
JOB = f"{PATH}#agent"
CLAUDE, CODEX = "anthropics/claude-code-action@v1", "openai/codex-action@v1"
GEMINI, OPENCODE = "google-github-actions/run-gemini-cli@v0", "anomalyco/opencode/github@latest"


def block(text, depth):
    return indent(dedent(text).strip("\n"), " " * depth) + "\n" if text else ""


def uses(action, **inputs):
    lines = "".join(f"\n    {name}: |-\n{block(value, 6)}".rstrip() for name, value in inputs.items())
    return f"- uses: {action}\n  with:\n    key: ${{{{ secrets.MODEL_KEY }}}}{lines}"


def runs(script):
    return f"- run: |\n{block(script, 4)}"


def workflow(steps, *, on="issue_comment", job="", others="", top=""):
    head = f"on: {on}\n{block(top, 0)}jobs:\n{block(others, 2)}  agent:\n    runs-on: ubuntu-latest\n{block(job, 4)}"
    return {PATH: f"{head}    steps:\n      - uses: actions/checkout@v5\n{block(steps, 6)}"}
