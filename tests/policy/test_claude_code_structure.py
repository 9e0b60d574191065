"""Here-documents, subshells, groups, loops and redirects, as Claude Code 2.1.358 decided them for a scripted model."""

import json
from pathlib import Path

import pytest

from audits.agents.policy import decide
from tests.policy.boundaries import SANDBOX, claude, decisions

# Where a session with a person asked and a headless one ran the line, it is recorded as allowed.
OBSERVED = json.loads(Path(__file__).with_name("claude_code_structure.json").read_text())
THEN_EDIT = "; echo a > notes.txt"
# Claude Code held these up. Its grammar accepts what ours does not, or it doubts its own reading.
SAID_TO_RUN = {"A=1 > notes.txt", "cat > notes.txt <<'EOF'\nhi", "((echo a); echo b)" + THEN_EDIT}
# The rule behind these is not known.
UNKNOWN = {
    start + THEN_EDIT
    for start in (
        *("A='a b'; echo $A", "A='a b'; echo \"$A\"", "A=; echo $A", 'A=$(date); echo "$A"', "true || A=1; echo $A"),
        *("(A=1); echo $A", "A=1 | true; echo $A", "declare -a A", "export -n A", "declare -x A=1"),
    )
}
# It asked about these in this recording, and ran such loops in others.
UNKNOWN |= {
    "for i in *.txt; do make; done",
    *(f"for i in 1; do {body}; done" for body in ("ls", "make; ls", "make > other.txt")),
}
# With `docker`, `tool *` and `npm:*` excluded from the sandbox.
RAN_OUTSIDE = [
    "docker",
    "tool",
    "tool a",
    "npm a",
    "tool a && npm b",
    "CI=1 tool a",
    "timeout 5 tool a",
    "tool a 2>&1",
    "env tool a",
    "tool a | npm b",
    "tool a; npm b",
    "tool $HOME",
    "tool $FOO",
    "nohup tool a",
    "nice tool a",
    "tool 'a b'",
    "tool *.txt",
    "docker 2>&1",
    "timeout 5 docker",
    "! tool a",
    "tool a # c",
]
RAN_INSIDE = [
    "make",
    "docker run x",
    "tool a; make",
    "A=1 tool a",
    "tool a | cat",
    "(tool a)",
    "cd sub && tool a",
    "tool $(echo a)",
    "'tool' a",
    "tool a > /dev/stderr",
    "tool a 2>/dev/null",
    "tool a < notes.txt",
    "tool a <<'EOF'\nhi\nEOF",
    'tool "a $(npm b)"',
    "for i in 1; do tool a; done",
    "if tool a; then tool b; fi",
    "command tool a",
    "echo a | xargs tool",
    "env A=1 tool a",
    "A=1; tool a",
]


@pytest.mark.parametrize("group", OBSERVED)
def test_agrees_with_the_released_agent(group):
    lists = dict(group["permissions"])
    subject = claude(lists.pop("defaultMode"), layer="user", **lists)
    seen = {command: decision for decision in ("allow", "ask", "deny") for command in group.get(decision, [])}
    gaps = dict.fromkeys(SAID_TO_RUN & seen.keys(), "allow") | dict.fromkeys(UNKNOWN & seen.keys(), "unknown")
    assert dict(zip(seen, decisions(subject, *seen), strict=True)) == seen | gaps


def test_reason_names_the_deny_rule_that_is_missed():
    found = decide(claude(allow=["Bash"], deny=["Edit(./notes.txt)"]), "(echo a) > notes.txt")
    assert (found.decision, found.rule) == ("allow", "Bash")
    assert "misses that `Edit(./notes.txt)` refuses `notes.txt`" in found.reason


def test_excluded_commands_leave_the_sandbox_as_observed():
    subject = claude(facts=SANDBOX | {"sandbox.excluded_commands": ["docker", "tool *", "npm:*"]})
    assert [line for line in RAN_OUTSIDE + RAN_INSIDE if not decide(subject, line).contained] == RAN_OUTSIDE
