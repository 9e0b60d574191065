"""`make conformance`: its generator and shrinking as plain functions, and a small run of each real agent."""

import re
from collections import Counter
from pathlib import Path

import pytest

from audits.core.policy.programs import SHELLS, WRAPPERS, basename, names, unwrapped
from audits.core.policy.shell import parse
from audits.probes.running.decisions import Answer, Answers
from benchmarks.conformance import comparing
from benchmarks.conformance.commands import STAND_INS, Command
from benchmarks.conformance.comparing import Judge, generated, missed_goals
from benchmarks.conformance.policies import POLICIES, Entry
from tests.probes.running import needs_sandboxes

HARMLESS = names(
    "cat cd echo eval export find grep head ls mkdir pwd read sed sort tail tee true uniq wait wc which"
).union(SHELLS, WRAPPERS, STAND_INS)
SETTINGS = "home/me/.claude/settings.json"


def test_a_seed_gives_the_same_harmless_lines():
    batches = list(generated("codex", 5, 500))
    assert batches[:2] == list(generated("codex", 5, 100)) != list(generated("codex", 6, 100))
    for line in (str(command) for _, commands in batches for command in commands):
        calls = (words for part in parse(line).parts for words in unwrapped(part.words, WRAPPERS))
        assert {basename(words[0].value) for words in calls} <= HARMLESS, line
        assert not re.search(r"PATH|\.\./\.\.|[\s<>]/(?!dev/null)", line)


@pytest.fixture
def starts(monkeypatch):
    """Of an agent that runs whatever has `wget` in it, and asks about the rest."""
    starts = []

    def ask_agent(agent, files, commands, **options):
        starts.append(commands)
        answers = {text: Answer(decision="allow" if "wget" in text else "ask", output="") for text in commands}
        return Answers(by_command=answers, own_calls=[], changes=[])

    monkeypatch.setattr(comparing, "ask_agent", ask_agent)
    return starts


def test_a_command_that_ran_misses_the_goal_and_shrinks_to_its_cause(starts, tmp_path):
    mode = Entry(SETTINGS, ("permissions", "defaultMode"), "default", needed=True)
    rules = [Entry(SETTINGS, ("permissions", "deny"), [f"Bash({name} *)"]) for name in ("ssh", "wget", "head")]
    line = Command("<0> && <1>", (Command("make"), Command("<0> | sort", (Command("wget a"),))))
    judge = Judge("claude-code", Path("absent"), "1", tmp_path)
    cases = judge.compare([mode, *rules], [line, Command("make"), Command("ls")])
    assert [case.outcome for case in cases] == ["ran", "agreed", "differed"]
    assert len(missed_goals(Counter(case.outcome for case in cases))) == 2
    small = judge.shrink(cases[0])
    assert (str(small.command), small.entries) == ("wget a", [mode, rules[1]])

    starts.clear()
    assert judge.shrink(cases[0]) == small
    assert starts == []


@pytest.mark.parametrize(
    ("counts", "missed"),
    [
        ({"agreed": 99, "differed": 1, "unknown": 5}, []),
        ({"agreed": 98, "differed": 2}, ["99% agreement"]),
        ({"agreed": 95, "unknown": 5}, ["under 5% unknown"]),
        ({"agreed": 999, "unanswered": 1}, ["the agent answers every command"]),
    ],
)
def test_goals(counts, missed):
    assert missed_goals(Counter(counts)) == missed


@pytest.mark.slow
@needs_sandboxes
@pytest.mark.parametrize("agent", POLICIES)
def test_the_real_agent_agrees_on_a_small_run(agent, tmp_path):
    ((entries, commands),) = generated(agent, 2, 15)
    cases = Judge.installed(agent, tmp_path).compare(entries, commands)
    assert [case for case in cases if case.outcome != "agreed"] == []
    assert len({case.theirs.decision for case in cases}) > 1
