import json
from pathlib import Path

import pytest

from audits.agents.policy import decide
from audits.core.boundary import Extension, Mount, Origin
from tests.policy.boundaries import SANDBOX, boundary, claude, decisions

# Recorded from Claude Code 2.1.358, with user-level settings, stand-in programs and a scripted model.
OBSERVED = json.loads(Path(__file__).with_name("claude_code_observed.json").read_text())
# It asked about these, and the model does not say so.
KNOWN_GAPS = {"cat ~/n": "unknown", "sed -i s/a/b/ x": "allow", "mv a b": "allow", 'node -e "a;\n# b\nc"': "allow"}

# It asked about these in one recording, and ran such loops in others.
KNOWN_GAPS |= dict.fromkeys(("for i in 1 2; do foo; done", "for i in 1; do foo a; done"), "unknown")


@pytest.mark.parametrize("group", OBSERVED)
def test_agrees_with_the_released_agent(group):
    lists = dict(group["permissions"])
    subject = claude(lists.pop("defaultMode", "default"), layer="user", **lists)
    seen = {command: decision for decision in ("allow", "ask", "deny") for command in group.get(decision, [])}
    gaps = {command: answer for command, answer in KNOWN_GAPS.items() if seen.get(command) == "ask"}
    assert dict(zip(seen, decisions(subject, *seen), strict=True)) == seen | gaps


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *((line, "allow") for line in ("A=$(make a)", 'A=`make a`; make "x $A"', "make \\\n a", 'echo "a $(pwd)"')),
        *((line, "ask") for line in ("A=$(npm a)", "A=1; make $A", 'echo "a $(make a)"', 'grep "a $(pwd)" x')),
        *((line, "ask") for line in ("ls '$a'", "git log '$a'", "pwd -P", "nohup ls", "cd a && cd b && make")),
        ("make -m \"$(cat <<'EOF'\na\nEOF\n)\"", "allow"),
        ("make \"$(cat <<'EOF'\na\nEOF\n)\"", "ask"),
        # A wildcard reaches across commands only where it would ask about the whole line.
        *((line, "allow") for line in ("make docker | wc", "make docker && ls")),
        *((line, "ask") for line in ("make docker && npm b", "make $(docker run) | wc")),
        *((line, "deny") for line in ("make docker | npm a", "make docker && ls > o", "(make docker && ls)")),
        *((line, "allow") for line in ("echo \"$(cat <<'EOF'\na\nEOF\n)\"", "ls | xargs -n 1 echo a")),
        *((line, "ask") for line in ("ls | xargs -n 1 cat", "ls | xargs -n 1 make")),
        ("2>/dev/null make a | head", "allow"),
        ("2>/dev/null make a", "ask"),
        # The whole line keeps its quotes.
        *((line, "ask") for line in ("make 'docker' | npm a", "make 'a docker' && ls > o", "stdbuf -oL ls")),
        *((line, "allow") for line in ("make \\\n", "make \\\n ")),
        *((line, "ask") for line in ("make \\", "(echo $(pwd)) > o")),
    ],
)
def test_what_generated_lines_showed(line, expected):
    assert decisions(claude(allow=["Bash(make *)"], deny=["Bash(* docker *)"]), line) == [expected]


def test_a_rule_for_a_whole_line_misses_it_in_quotes_or_inside_other_syntax():
    lists = {"allow": ["Bash"], "deny": ["Bash(make a | npm b)", "Bash(make a; npm b)"]}
    refused = ("make a|npm b", "CI=1 make a | npm b", "make a | npm b > x", "make a; npm b")
    assert decisions(claude(**lists), *refused) == ["deny"] * 4
    assert decisions(claude(**lists), "make 'a' | npm b", "! make a | npm b") == ["allow"] * 2
    sandboxed = claude(facts=SANDBOX | {"approval_gates.commands": "outside-sandbox"}, **lists)
    assert decisions(sandboxed, "make a|npm b", "make a; npm b") == ["deny", "allow"]


def test_a_rule_sees_a_variables_value_only_where_the_line_opens_with_it():
    subject = claude(allow=["Bash"], deny=["Bash(npm publish:*)", "Bash(cat ~/a)"])
    seen = ("T=npm; $T publish", "B=1; T=npm; make && $T publish", 'export A=publish; npm "$A"')
    missed = ("make; T=npm; $T publish", "T=npm; (make; $T publish)", "T=npm; make | $T publish", "cat $HOME/a")
    missed += ("T=npm; $T publish; make $X", "T=npm || true; $T publish", "T=npm; $T publish; T=ls; $T")
    assert decisions(subject, *seen, *missed) == ["deny"] * len(seen) + ["allow"] * len(missed)


def test_an_ask_rule_that_spells_out_a_command_comes_before_a_wildcard_that_denies_it():
    lists = {"deny": ["Bash(make:*)", "Bash(npm *)"], "ask": ["Bash(make test:*)", "Bash(npm a)", "Bash(npm b *)"]}
    assert decisions(claude(**lists), "make test", "ls && make 'test'", "npm a") == ["ask"] * 3
    assert decisions(claude(**lists), "make test a", "make test && make a", "npm b", "(make test)") == ["deny"] * 4
    sandboxed = claude(facts=SANDBOX | {"approval_gates.commands": "outside-sandbox"}, **lists)
    assert decisions(sandboxed, "make test", "npm a") == ["deny"] * 2


def test_a_rule_misses_the_cat_that_only_quotes_a_here_document():
    subject = claude(allow=["Bash(make *)"], deny=["Bash(cat:*)"])
    line = "make -m \"$(cat <<'EOF'\na\nEOF\n)\""
    assert decisions(subject, line, f"{line} | cat") == ["allow", "deny"]


def test_a_wildcard_across_commands_is_missed_where_nothing_would_ask():
    subject = claude("bypassPermissions", deny=["Bash(* docker *)"])
    assert decisions(subject, "make docker &", "ls docker | wc", "make docker | wc") == ["allow", "allow", "deny"]


def test_the_sandbox_does_not_approve_every_line():
    subject = claude(facts=SANDBOX | {"approval_gates.commands": "outside-sandbox"}, deny=["Bash(* docker *)"])
    assert decisions(subject, "A=1 make", "eval make", "{ make; }", r"find . -exec make {} \;") == ["ask"] * 4
    assert decisions(subject, "make $A", "make docker && ls") == ["allow", "deny"]


def test_explanation_names_the_rule_and_its_line():
    found = decide(claude(allow=["Bash"], deny=["Bash(ssh:*)"]), "ls && sudo ssh host")
    assert (found.decision, found.rule, str(found.origin)) == ("deny", "Bash(ssh:*)", "settings:2")
    assert "`ssh host`" in found.reason


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("default", ["ask", "ask", "allow", "ask"]),
        ("acceptEdits", ["ask", "allow", "allow", "ask"]),
        ("plan", ["unknown", "unknown", "allow", "ask"]),
        ("auto", ["unknown", "unknown", "allow", "ask"]),
        ("dontAsk", ["deny", "deny", "allow", "deny"]),
        ("bypassPermissions", ["allow", "allow", "allow", "ask"]),
        (None, ["unknown", "unknown", "allow", "ask"]),
    ],
)
def test_mode_decides_what_no_rule_does(mode, expected):
    subject = claude(mode, ask=["Bash(git push *)"], deny=["Bash(ssh *)"])
    assert decisions(subject, "make", "mkdir out", "ls", "git push", "ssh host") == [*expected, "deny"]


def auto_by_choice(**lists):
    subject = claude("auto", **lists)
    chosen = {"approval_gates.mode": Origin(kind="file", file="settings")}
    return subject.model_copy(update={"origins": subject.origins | chosen})


def test_auto_mode_sets_broad_allows_aside():
    subject = auto_by_choice(allow=["Bash", "Bash(python3 *)", "Bash(npm run *)", "Bash(cargo test *)"])
    assert decisions(subject, "make", "python3 x.py", "npm run x", "cargo test") == [*["unknown"] * 3, "allow"]


def test_sandbox_auto_allow_skips_only_the_bare_ask():
    facts = SANDBOX | {"approval_gates.commands": "outside-sandbox", "sandbox.excluded_commands": ["docker *"]}
    subject = claude(facts=facts, ask=["Bash", "Bash(git push *)"])
    assert decisions(subject, "make", "git push", "docker build .") == ["allow", "ask", "ask"]
    assert [decide(subject, line).contained for line in ("make", "docker ps", "docker ps; make")] == [True, False, True]


@pytest.mark.parametrize(
    ("facts", "held"),
    [
        ({}, False),
        ({"sandbox.enabled": None}, None),
        ({"sandbox.runs_in": "container"}, True),
        ({"sandbox.runs_in": "container", "sandbox.host_access": ["engine socket"]}, False),
        ({"sandbox.container_image": "node:22"}, None),
    ],
)
def test_containment_follows_the_sandbox_facts(facts, held):
    assert decide(claude(facts=facts), "make").contained is held


def test_added_directory_counts_as_inside():
    subject = claude(facts={"mounts": [Mount(path="../docs", access="write")]})
    assert decisions(subject, "cat ../docs/a", "cat ../other/a", "cat /srv/app/a") == ["allow", "ask", "unknown"]


@pytest.mark.parametrize(("name", "unlisted"), [("PreToolUse(Bash) 1a", "unknown"), ("PreToolUse(Edit) 1a", "ask")])
def test_shell_hook_may_skip_a_prompt_but_not_a_rule(name, unlisted):
    subject = claude(facts={"extensions.installed": [Extension(kind="hook", name=name)]}, ask=["Bash(git push *)"])
    assert decisions(subject, "make", "git push") == [unlisted, "ask"]


def test_unknown_agent_unknown_rules_and_huge_commands_are_unknown():
    assert decisions(boundary("other"), "ls") == ["unknown"]
    assert decisions(claude(facts={"policy.rules": None}), "ls") == ["unknown"]
    assert decisions(claude(), "ls " + "a" * 10_000) == ["unknown"]


def test_auto_mode_names_the_rule_set_aside_and_promises_nothing():
    subject = auto_by_choice(allow=["Bash(npm run *)", "Bash(cargo test *)", "Bash(*)"])
    found = decide(subject, "make test")
    assert (found.decision, found.model_decides, found.set_aside) == ("unknown", True, ("Bash(*)",))
    assert all(words in found.reason for words in ("a model decides", "no guarantee", "`Bash(*)` (settings:3)"))
    assert decide(subject, "ls && npm run a").set_aside == ("Bash(*)", "Bash(npm run *)")
    assert not decide(subject, "cargo test").model_decides


def test_where_auto_mode_is_only_the_default_a_broad_rule_still_approves_headless_runs():
    found = decide(claude("auto", allow=["Bash"]), "make test")
    assert (found.decision, found.rule, found.set_aside) == ("allow", "Bash", ("Bash",))
    assert all(words in found.reason for words in ("headless", "aside", "a model decides", "no guarantee"))
