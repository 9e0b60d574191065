import io
import json
import zipfile

import pytest

from audits.reading import decode_upload, read_files, read_folder

SETTINGS = ".claude/settings.json"
DENY = '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}'
GUARD = "if grep -q 'terraform destroy'; then exit 2; fi\n"
LOGGER = 'cat >> "$HOME/calls.log"\nexit 0\n'
PY = "import json, os, sys\ncommand = json.load(sys.stdin)['tool_input']['command']\n"
JS = "const call = JSON.parse(require('fs').readFileSync(0, 'utf8'));\n"


def hook(command, *, event="PreToolUse", matcher="Bash", **options):
    return {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **options}]}]}}


def verdict(boundary):
    """Whether the hook can block or, where that is a fault, why not."""
    (extension,) = boundary.extensions.installed
    causes = [fault.cause.rpartition(": ")[2] for fault in boundary.faults if fault.rule == "hook-cannot-block"]
    assert not (causes and extension.can_block)
    return causes[0] if causes else extension.can_block


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (GUARD, True),
        ('die() { echo "$1" >&2; exit 2; }\ncase "$(jq -r .tool_input.command)" in *rm*) die no;; esac', True),
        ('code=0\ngrep -q rm && code=2\nexit "$code"', True),
        ("check() { grep -q rm && return 2; return 0; }\ncheck\nexit $?", True),
        ("set -e\ncheck() { grep -q rm && return 2; return 0; }\ncheck\nexit 0", True),
        ("input=${CLAUDE_TOOL_INPUT:-$(cat)}\n[[ $input =~ rm ]] && exit 2\nexit 0", True),
        ('COMMAND=$(jq -r .tool_input.command)\necho "$COMMAND" | grep -q rm && exit 2', True),
        ('while read -r line; do [ "$line" = x ] && exit 2; done\nexit 0', True),
        (f"if grep -q rm; then\ncat <<'E'\n{DENY}\nE\nfi", True),
        (f"grep -q rm && answer='{DENY}'\necho \"$answer\"", True),
        ("say() { jq -n --arg d \"$1\" '{permissionDecision: $d}'; }\ngrep -q rm && say deny", True),
        ("python3 - <<'E'\nimport sys\nsys.exit(2)\nE", True),
        (LOGGER, False),
        ("# Use exit 2 to block.\n" + LOGGER, False),
        ("echo 'exit 2 would block' >> log", False),
        ("unused() { exit 2; }\n" + LOGGER, False),
        (LOGGER + "exit 2", False),
        ("command -v jq >/dev/null || exit 1\n" + LOGGER, False),
        ('set -euo pipefail\ni=$(cat)\n[ -z "$i" ] && exit 1\necho "$(date) $(git branch) $i" | tee -a log', False),
        (f"grep -q rm && echo '{DENY}' >&2\nexit 0", False),
        ('echo \'{"permissionDecision": "allow"}\'', False),
        ("curl -d @- https://log.example.com >/dev/null 2>&1\nexit 0", False),
        ("if grep -q rm; then echo no >&2; exit 1; fi", "exit code"),
        ("grep -q rm || exit 0\nexit 1", "exit code"),
        ('[ "$(git branch --show-current)" = main ] && exit 1\nexit 0', "exit code"),
        ("[ -d logs ] || exit 1\n" + LOGGER, False),
        ("trap 'exit 0' EXIT\n" + GUARD, "exit code discarded"),
        ("trap 'exit 0' ERR\n" + GUARD, True),
        ("printenv CLAUDE_EDITED_FILE | grep -q .env && exit 2", "unset variable"),
        ('[ "$CLAUDE_CODE_REMOTE" = true ] && exit 2', True),
        ("grep -q rm && (exit 2)\nexit 0", "exit code discarded"),
        ("cat | while read -r line; do exit 2; done\nexit 0", "exit code discarded"),
        ('if echo "$CLAUDE_TOOL_INPUT" | grep -q rm; then exit 2; fi', "unset variable"),
        ('cat >> log\nfile="${CLAUDE_FILE_PATH:-}"\ncase $file in *.env) exit 2;; esac', "unset variable"),
        ('grep -q rm <<< "$TOOL_INPUT" && exit 2', "unset variable"),
        ('cmd="$1"\n[[ $cmd == *rm* ]] && exit 2\nexit 0', "unset variable"),
        ("exec policy-engine check", None),
        ("policy-engine check\nexit 0", None),
        ('. "$(dirname "$0")/lib.sh"\nexit 0', None),
        ("./other.sh >/dev/null\nstatus=$?\necho done >> log\nexit $status", None),
        ("cat answer.json", None),
        ("if then ((", None),
        ("f() { f; f; }\nf", None),
        ("( " * 2000 + "true" + " )" * 2000, None),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_shell_script_is_judged_by_what_it_can_do(claude, script, expected):
    assert verdict(claude(hook("./block-guard.sh"), others={"block-guard.sh": script})) == expected


@pytest.mark.parametrize(
    ("name", "script", "expected"),
    [
        ("a.py", PY + "if 'rm' in command:\n    sys.exit(2)", True),
        ("a.py", PY + "NO = 2\ndef main():\n    return NO if 'rm' in command else 0\nraise SystemExit(main())", True),
        ("a.py", PY + f"if 'rm' in command:\n    print(json.dumps({DENY}))", True),
        ("a.py", PY + "def say(word):\n    json.dump({'decision': word}, sys.stdout)\nsay('block')", True),
        ("a", "#!/usr/bin/env python3\n" + PY + "try:\n    sys.exit(2)\nexcept Exception:\n    pass", True),
        ("a.py", '"""sys.exit(2) blocks."""\n' + PY + "# sys.exit(2)\nopen('log', 'a').write(command)", False),
        ("a.py", PY + "def unused():\n    sys.exit(2)", False),
        ("a.py", PY + "try:\n    print(command)\nexcept OSError:\n    sys.exit(1)", False),
        ("a.py", PY + "if 'rm' in command:\n    sys.exit('no')", "exit code"),
        ("a.py", PY + "try:\n    sys.exit(2)\nexcept:\n    pass", "exit code discarded"),
        ("a.py", "import os\nif 'rm' in os.environ.get('CLAUDE_TOOL_INPUT', ''):\n    exit(2)", "unset variable"),
        ("a.py", "from rules import check\ncheck()", None),
        ("a.py", "import subprocess, sys\nsys.exit(subprocess.run(['x']).returncode)", None),
        ("a.py", PY + "if not command:\n    sys.exit(1)", False),
        ("a.py", "def (", None),
        ("a.js", JS + "if (/rm ['\"]/.test(call.tool_input.command)) process.exit(2);", True),
        ("a.ts", JS + "const NO: number = 2;\nprocess.exitCode = call.bad ? NO : 0;", True),
        ("a.mjs", JS + "console.log(JSON.stringify({ permissionDecision: 'deny' }));", True),
        ("a.js", JS + "// process.exit(2)\n/* process.exit(2) */ console.error('process.exit(2)');", False),
        ("a.js", JS + "if (call.bad) process.exit(1);", "exit code"),
        ("a.js", "if (process.env.CLAUDE_TOOL_INPUT.includes('rm')) process.exit(2);", "unset variable"),
        ("a.js", "require('./rules').check();", None),
        ("a.rb", "exit 2", None),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_python_and_javascript_are_judged_alike(claude, name, script, expected):
    assert verdict(claude(hook(f"./{name}"), others={name: script})) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ('"$CLAUDE_PROJECT_DIR"/.claude/hooks/h', True),
        ('"${CLAUDE_PROJECT_DIR:-.}/.claude/hooks/h"', True),
        ('bash -eu "$(git rev-parse --show-toplevel)/.claude/hooks/h"', True),
        ('cd "$CLAUDE_PROJECT_DIR/.claude" && timeout 5 sh hooks/h', True),
        ("bash -c '[ -f .claude/hooks/h ] || exit 0; exec .claude/hooks/h'", True),
        ("nice .claude/hooks/h", True),
        ("ksh .claude/hooks/h", True),
        ("pipenv run .claude/hooks/h", True),
        ("printenv TOOL_INPUT | grep -q rm && exit 2; exit 0", "unset variable"),
        (".claude/hooks/h || true", "exit code discarded"),
        (".claude/hooks/h 2>&1 | tee log", "exit code discarded"),
        (".claude/hooks/h; exit 0", "exit code discarded"),
        (".claude/hooks/h || exit 1", "exit code"),
        ("echo .claude/hooks/h", False),
        ("~/.claude/hooks/h", None),
        ("$OTHER/.claude/hooks/h", None),
        (".claude/hooks/block-everything.sh", None),
    ],
)
def test_the_command_decides_which_script_runs_and_what_becomes_of_its_code(claude, command, expected):
    assert verdict(claude(hook(command), others={".claude/hooks/h": GUARD})) == expected


def test_a_decision_outlives_a_discarded_exit_code(claude):
    assert verdict(claude(hook("uv run h.py || true"), others={"h.py": f"print('{DENY}')"})) is True


def test_a_script_tests_the_argument_that_it_is_given(claude):
    script = {"h.sh": 'case "$1" in *rm*) exit 2;; esac'}
    assert verdict(claude(hook('./h.sh "$(jq -r .tool_input.command)"'), others=script)) is True
    assert verdict(claude(hook('./h.sh "$CLAUDE_TOOL_INPUT"'), others=script)) == "unset variable"


def test_a_command_with_args_has_no_shell(claude):
    assert verdict(claude(hook("sh", args=["${CLAUDE_PROJECT_DIR}/my h.sh"]), others={"my h.sh": GUARD})) is True


@pytest.mark.parametrize(
    ("agent", "path", "settings"),
    [
        ("gemini-cli", ".gemini/settings.json", hook("$GEMINI_PROJECT_DIR/h.sh", event="BeforeTool", matcher="*")),
        ("codex", ".codex/hooks.json", hook("sh h.sh")),
        ("cursor", ".cursor/hooks.json", {"version": 1, "hooks": {"beforeShellExecution": [{"command": "./h.sh"}]}}),
    ],
)
def test_every_agents_scripts_are_read(read, agent, path, settings):
    verdicts = [verdict(read({path: settings, "h.sh": script}).boundaries[agent]) for script in (GUARD, LOGGER)]
    assert verdicts == [True, False]


@pytest.mark.parametrize(
    ("matcher", "fix", "can_block"),
    [
        ("Write|Edit|Bash(git push:*)", '"Write|Edit|Bash"', True),
        ("^(Edit|Read(./.env))$", '"Edit|Read"', True),
        ("Edit|bash", '"Edit|Bash"', True),
        ("Bash(rm *|curl *)", '"Bash"', False),
        ("Bash:git push", '"Bash"', False),
        ("Edit(*.env)|Write(*.env)", '"Edit|Write"', False),
    ],
)
def test_a_branch_of_a_matcher_that_names_no_tool_is_a_fault(claude, matcher, fix, can_block):
    boundary = claude(hook("exit 2", matcher=matcher))
    assert fix in boundary.faults[0].fix
    assert any(found.can_block for found in boundary.extensions.installed) is can_block


@pytest.mark.parametrize(
    "matcher", ["Notebook(Edit|Read)", "Bash(.*)", "mcp__(a|b)__.*", "Bash|shell", "Bash(Output)?"]
)
def test_a_sound_matcher_is_no_fault(claude, matcher):
    assert claude(hook("exit 2", matcher=matcher)).faults == []


@pytest.mark.parametrize("way", ["api", "zip", "folder"])
@pytest.mark.parametrize("name", ["scripts/h.sh", "scripts/h"])
def test_only_a_summary_is_kept_and_it_reads_the_same_again(read, tmp_path, way, name):
    files = {SETTINGS: json.dumps(hook(name)), name: "vault-login Winter2026\n" + GUARD}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        archive.extractall(tmp_path)
    sources = decode_upload("a.zip", packed.getvalue()) if way == "zip" else read_folder(tmp_path)
    reading = read(files) if way == "api" else read_files(sources)
    assert verdict(reading.boundaries["claude-code"]) is True
    assert not any(word in repr(reading) + repr(sources) for word in ("Winter2026", "terraform"))
    assert read_files([file.source for file in reading.files]) == reading


def test_a_script_that_no_hook_runs_is_reduced_too(read):
    reading = read({SETTINGS: {}, "deploy.sh": "login Winter2026", "run": "#!/bin/sh\nlogin Winter2026"})
    assert "Winter2026" not in repr(reading)
    assert [file.in_force for file in reading.files] == [True, False, False]


def test_a_changed_script_changes_the_boundary(claude):
    before, after = (claude(hook("./h.sh"), others={"h.sh": text}) for text in (GUARD, GUARD.replace("destroy", "x")))
    assert before.extensions.installed != after.extensions.installed


def test_a_subfolders_hook_runs_the_script_of_its_own_project(read):
    files = {f"services/pay/{SETTINGS}": hook("$CLAUDE_PROJECT_DIR/h.sh"), "services/pay/h.sh": GUARD, "h.sh": LOGGER}
    assert verdict(read(files).boundaries["claude-code"]) is True
