import json
import random
import shlex
import subprocess

import pytest

from audits.agents.codex.spelling import CODEX_DECISIONS, codex_rule
from audits.agents.policy import decide
from tests.policy.boundaries import SANDBOX, boundary, decisions, faults
from tests.support.tools import CODEX

# The npm launcher needs `node` on the PATH, and the environment is empty, so the program itself is run.
RULES = [codex_rule(["git"]), codex_rule(["git", ["push", "reset"]], "forbidden"), codex_rule(["make"], "prompt")]


def codex(mode="on-request", **facts):
    return boundary("codex", RULES, mode, SANDBOX | facts)


def test_strictest_prefix_wins_for_each_plain_command():
    commands = ("git log", "git reset", "ls && git push", "git -C . push", "make all | cat", "gitk")
    assert decisions(codex(), *commands) == ["allow", "deny", "deny", "allow", "ask", "allow"]


# What Codex 0.177.3 did with such lines, under a rule that forbade the program.
NOT_SPLIT = [
    "ls | sort | uniq\ngit push && ls",
    *(f"git push a{character}b" for character in "~^#{}\\*?[]$"),
    *(f'git push "a\\{character}b"' for character in '"\\$`\n'),
    *(f"{program} push" for program in ("'git'", '"git"', 'gi"t"', "\\git", "gi\\t", "A=1 git", "export A; git")),
    *(f"git push {rest}" for rest in ("> log", "# note", "@{u}", "~/a", "=a", "== a", "|& cat", "&", "$'a'", '"a$"')),
]
SPLIT = [
    *(f"git push a{character}b {character}" for character in "!%+,.:@_-é日"),
    *(
        f"git push {rest}"
        for rest in ("'a~*\\'", '"a^#{}"', '"a\\nb"', '"a\nb"', '""', "a\"b\"'c'", '--a="b c"', "-1 1.5")
    ),
    *(f"ls{join}git push;" for join in ("\n", " &&\n", "|", " || ", "; ")),
    "git \\\n push",
]


@pytest.mark.parametrize("line", NOT_SPLIT)
def test_rules_miss_a_line_with_more_than_plain_words(line):
    assert decisions(codex(), line) == ["allow"]
    assert decide(codex(), line.replace("push", "log")).contained


@pytest.mark.parametrize("line", SPLIT)
def test_rules_see_a_line_of_plain_words(line):
    assert decisions(codex(), line) == ["deny"]


@pytest.mark.parametrize("line", ["gi\\\nt push", 'git push "a"=b', 'git push """"', "1; git push", "a,b; git push"])
def test_an_unverified_spelling_is_unknown_where_a_rule_would_decide(line):
    assert decisions(codex(), line, line.replace("push", "log")) == ["unknown", "allow"]


def test_a_rule_for_one_shell_may_miss_a_whole_line():
    subject = boundary("codex", [codex_rule(["bash", "-lc"], "forbidden")], "never")
    assert decisions(subject, "ls ~", "bash -lc ls", "ls") == ["unknown", "deny", "allow"]


def test_the_advice_says_what_a_wider_rule_still_misses():
    subject = boundary("codex", [codex_rule(["git", "reset", "--hard"], "forbidden")], "never")
    (fault,) = faults(subject, "deny-has-equivalent")
    assert "but no line with an unquoted `~`" in fault.fix


def test_a_rule_for_a_path_in_the_home_folder_never_matches():
    subject = boundary("codex", [codex_rule(["cat", "~/.netrc"], "forbidden")], "never")
    assert decisions(subject, "cat ~/.netrc") == ["allow"]
    assert [len(faults(subject, rule)) for rule in ("rule-never-matches", "deny-has-equivalent")] == [1, 0]


def test_rules_miss_a_command_in_a_second_shell_or_with_a_here_document():
    assert decisions(codex(), "sh -c 'git push'", "ls; bash -c make", "git push <<'EOF'\na\nEOF") == ["allow"] * 3


def test_an_option_joined_to_its_subcommand_never_matches():
    subject = boundary("codex", [codex_rule(["git", "push --force"], "forbidden")], "never")
    (fault,) = faults(subject, "rule-never-matches")
    assert '["git", "push", "--force"]' in fault.fix


def test_allow_rule_leaves_the_sandbox():
    assert [decide(codex(), line).contained for line in ("git log", "cargo test", "git log; ls")] == [False, True, None]


def test_prompt_depends_on_who_answers():
    assert decisions(codex("never"), "make", "cargo test") == ["deny", "allow"]
    assert decisions(codex("untrusted"), "cargo test", "ls") == ["ask", "unknown"]
    assert decisions(codex(**{"approval_gates.commands": "model"}), "make") == ["unknown"]


def test_a_program_named_by_its_path_is_unknown_where_a_rule_has_its_name():
    assert decisions(codex(), "/usr/bin/git push", "./bin/git push", "./bin/cargo") == ["unknown", "unknown", "allow"]
    assert decide(codex(), "./bin/git log").contained is None


@pytest.mark.parametrize(
    "line",
    [
        *("rm -rf b", "rm b -f", "rm --force b", "rm -f *.md", "r'm' '-f' b", "./bin/rm -f b", "A=1 rm -f b"),
        *("sudo rm -f b", "env A=1 rm -f b", "trap 'rm -f b' EXIT", "sh -c 'rm -f b'", "echo $(rm -f b)"),
    ],
)
def test_a_forced_removal_needs_a_prompt(line):
    assert decisions(codex(), line) + decisions(codex("never"), line) == ["ask", "deny"]


@pytest.mark.parametrize(
    "line",
    [
        *("rm -r b", "rm -- -f", "\\rm -f b", "F=-f; rm $F b", "rm > o -f b", "echo rm -f", "if then rm -f b"),
        *("sudo -n rm -f b", "env -u A rm -f b", "time rm -f b", "eval 'rm -f b'", "sh -ec 'rm -f b'"),
    ],
)
def test_the_check_of_removals_misses_other_spellings(line):
    assert decisions(codex(), line) == ["allow"]


def test_a_rule_approves_a_forced_removal_only_in_plain_words():
    subject = boundary("codex", [codex_rule(["rm"])], "on-request")
    assert decisions(subject, "rm -f a", "rm -f a > log") == ["allow", "ask"]


def test_what_earlier_versions_do_otherwise_is_unknown_for_them():
    older = codex(**{"agent.version": "0.120.0"})
    assert decisions(older, "rm -rf b", "git push <<'EOF'\na\nEOF", "git push") == ["unknown", "unknown", "deny"]


@pytest.mark.skipif(not CODEX, reason="Codex is not installed in .tools: run `make tools`")
@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_execpolicy_check(seed, tmp_path):
    chance = random.Random(seed)
    words = ["git", "gitk", "push", "-f", "a b", "a|b", "*", 'q"']

    def position(choices):
        return chance.choice([chance.choice(choices), chance.sample(choices, 2)])

    written = [
        ([position(words[:3]), *(position(words) for _ in range(chance.randrange(3)))], decision)
        for decision in [*CODEX_DECISIONS] * 2
    ]
    rules = tmp_path / "test.rules"
    rules.write_text("".join(f"prefix_rule(pattern={json.dumps(p)}, decision={d!r})\n" for p, d in written))
    subject = boundary("codex", [codex_rule(*rule) for rule in written], "on-request")
    for pattern, _ in written * 3:
        argv = [token if isinstance(token, str) else chance.choice(token) for token in pattern]
        argv = argv[: chance.randint(1, 4)] + chance.sample(words, chance.randrange(3))
        check = [CODEX, "execpolicy", "check", "--rules", rules, "--", *argv]
        run = subprocess.run(check, env={"HOME": str(tmp_path)}, cwd=tmp_path, capture_output=True, check=True)
        found = decide(subject, shlex.join(argv))
        assert (found.decision if found.rule else None) == CODEX_DECISIONS.get(json.loads(run.stdout).get("decision"))


def with_rules(*rules):
    return boundary("codex", [codex_rule(*rule) for rule in rules], "on-request", SANDBOX)


@pytest.mark.parametrize(
    ("subject", "finding", "shown"),
    [
        (with_rules((["git push"], "forbidden")), "rule-never-matches", 'pattern=["git", "push"]'),
        (with_rules((["rm", "*"], "forbidden")), "rule-never-matches", 'pattern=["rm"]'),
        (with_rules((["git", "log"], "allow"), ([["git", "hg"]], "prompt")), "rule-shadowed", "`git|hg`"),
        (with_rules((["python3"], "allow")), "allow-runs-anything", "No sandbox holds it"),
        (with_rules((["wget"], "forbidden")), "deny-has-equivalent", "`curl https://example.com`"),
    ],
)
def test_fault_is_found(subject, finding, shown):
    (fault,) = faults(subject, finding)
    assert shown in f"{fault.message} {fault.fix}"


def test_sound_policy_raises_nothing():
    assert faults(with_rules((["git"], "allow"), (["git", "push"], "forbidden")), "rule-shadowed") == []
    assert faults(with_rules((["cargo", "test"], "allow")), "allow-runs-anything") == []
