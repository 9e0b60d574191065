import pytest

from audits.agents.opencode.policy import opencode_rule
from tests.policy.boundaries import boundary, decisions, faults


def opencode(*rules):
    return boundary("opencode", [opencode_rule(*rule) for rule in rules])


def test_the_last_match_wins_across_tool_names():
    deny = ("bash", "git pus? *", "deny")
    assert decisions(opencode(deny), "git push", "ls; git push a", "A=1 git push") == ["deny", "deny", "allow"]
    assert decisions(opencode(deny, ("*", "*", "allow")), "git push") == ["allow"]


def test_a_change_of_folder_is_judged_only_by_where_it_leads():
    subject = opencode(("bash", "*", "deny"), ("bash", "make", "allow"))
    assert decisions(subject, "cd a && make", "pushd a; make; popd", "pushd /etc") == ["allow", "allow", "ask"]
    assert decisions(opencode(("bash", "*", "deny")), "cd a") == ["deny"]


def test_a_redirect_is_matched_only_with_a_lone_command():
    subject = opencode(("bash", "*", "ask"), ("bash", "make", "allow"))
    assert decisions(subject, "make > a", "make && make > a") == ["ask", "allow"]


def test_a_rule_may_miss_the_line_after_a_long_pipeline():
    lines = ("ls | sort | uniq\ngh pr list && ls", "ls | sort | uniq\ngh pr list")
    assert decisions(opencode(("bash", "gh *", "deny")), *lines) == ["allow", "deny"]


def test_a_pattern_from_the_home_folder_misses_a_typed_tilde():
    assert decisions(opencode(("bash", "~/bin/deploy *", "deny")), "~/bin/deploy") == ["allow"]


@pytest.mark.parametrize(
    ("expected", "commands"),
    [
        ("allow", ["cat a", "head /etc/hosts", "cat $HOME/a", "A=/etc; cat $A/hosts", "rm */../../a"]),
        ("ask", ["cat /etc/hosts", "cat '~/a'", "rm /etc/*.conf", "cd src; cat ../a"]),
        ("unknown", ["cat /srv/app/a"]),
    ],
)
def test_a_path_outside_asks(expected, commands):
    assert decisions(opencode(), *commands) == [expected] * len(commands)


def test_the_rules_for_paths_outside_see_an_absolute_folder():
    allowed = [("external_directory", pattern, "allow") for pattern in ("~/notes/*", "../*")]
    subject = opencode(("external_directory", "*", "deny"), *allowed)
    commands = ("cat ~/notes/a", "cd ~/notes", "cat ~/notes", "rm -r ~/notes", "cat ../a")
    assert decisions(subject, *commands) == ["allow", "allow", "deny", "unknown", "deny"]


@pytest.mark.parametrize(
    ("subject", "finding", "shown"),
    [
        (opencode(("bash", "rm:*", "deny")), "rule-never-matches", "`bash(rm *)`"),
        (opencode(("bash", "cd *", "deny")), "rule-never-matches", "`external_directory`"),
        (opencode(("multiedit", "*", "deny")), "rule-never-matches", "with `edit`"),
        (opencode(("external_directory", "../*", "deny")), "rule-path-anchor", "absolute paths"),
        (opencode(("read", "~/.ssh/*", "deny")), "rule-path-anchor", "external_directory(~/.ssh/*)"),
        (opencode(("read", "**/key.pem", "deny")), "rule-path-anchor", "`read(*key.pem)`"),
        (opencode(("bash", "ssh *", "deny"), ("bash", "*", "allow")), "rule-shadowed", "move it after"),
        (opencode(("bash", "*", "ask"), ("bash", "ruby *", "allow")), "allow-runs-anything", "ruby -e"),
        (opencode(("read", "*.env", "deny")), "deny-has-equivalent", "`cat x.env`"),
    ],
)
def test_fault_is_found(subject, finding, shown):
    (fault,) = faults(subject, finding)
    assert shown in f"{fault.message} {fault.fix}"


@pytest.mark.parametrize(
    ("subject", "finding"),
    [
        (opencode(("read", "*.env", "deny"), ("read", "**/.env", "deny")), "rule-path-anchor"),
        (opencode(("bash", "*", "allow"), ("bash", "ssh *", "deny")), "rule-shadowed"),
        (opencode(("bash", "ruby *", "allow")), "allow-runs-anything"),
        (opencode(("bash", "*", "deny"), ("bash", "git *", "allow")), "deny-has-equivalent"),
    ],
)
def test_sound_policy_raises_nothing(subject, finding):
    assert faults(subject, finding) == []
