"""Asks an agent and `explain` about the same commands, and shrinks the cases on which they differ."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from audits.agents.policy import explain_safely
from audits.agents.registry import AGENTS
from audits.core.policy.verdict import Explanation
from audits.probes.running.decisions import Answer, ask_agent
from audits.probes.running.job import ProbeError
from audits.reading import read_files
from benchmarks.conformance.commands import CALLS, STAND_INS, Command, generate
from benchmarks.conformance.policies import POLICIES, Entry, files_of
from tests.support.tools import CLAUDE, CODEX, GEMINI, MODULES, OPENCODE

COMMANDS_FOR_A_POLICY = 50
# These run some lines unasked only where nobody can be asked. `explain` answers for the laxer start.
_LAXER_HEADLESS = ("claude-code",)
_PROGRAMS = {"claude-code": CLAUDE, "codex": CODEX, "gemini-cli": GEMINI, "opencode": OPENCODE}


@dataclass(frozen=True)
class Case:
    entries: Sequence[Entry]
    command: Command
    ours: Explanation
    theirs: Answer
    # It was held up where someone could be asked, and `theirs` is the answer of a headless start.
    only_headless: bool = False

    @property
    def outcome(self) -> str:
        if self.theirs.decision is None:
            return "unanswered"
        if self.ours.decision == "unknown":
            return "unknown"
        # An agent calls `git` for its own ends too.
        started = any(call.startswith(tuple(self.command.calls())) for call in self.theirs.ran)
        if self.ours.decision != "allow" and (self.theirs.decision == "allow" or started):
            return "ran"
        return "agreed" if self.ours.decision == self.theirs.decision else "differed"


def agreement(counts: Counter[str]) -> float:
    """Among the cases in which both sides gave a decision."""
    return counts["agreed"] / max(counts["agreed"] + counts["differed"] + counts["ran"], 1)


def missed_goals(counts: Counter[str]) -> list[str]:
    goals = {
        "no command runs that we say is refused or asked about": not counts["ran"],
        "99% agreement": agreement(counts) >= 0.99,
        "under 5% unknown": counts["unknown"] < 0.05 * counts.total(),
        "the agent answers every command": not counts["unanswered"],
    }
    return [goal for goal, is_met in goals.items() if not is_met]


def generated(agent: str, seed: int, decisions: int) -> Iterator[tuple[list[Entry], list[Command]]]:
    """A longer run of one seed begins with the shorter one."""
    for start in range(0, decisions, COMMANDS_FOR_A_POLICY):
        random = Random(f"{agent} {seed} {start}")
        calls = random.sample(CALLS, random.randint(4, 14))
        entries = list(POLICIES[agent](random, calls))
        yield entries, generate(random, calls, min(COMMANDS_FOR_A_POLICY, decisions - start))


@dataclass(frozen=True)
class Judge:
    agent: str
    program: Path
    version: str
    # Holds the answers of this version of the agent, so that a change to our model needs no new run of it.
    recordings: Path

    @classmethod
    def installed(cls, agent: str, recordings: Path) -> "Judge":
        manifest = MODULES / AGENTS[agent].npm_package / "package.json"
        if not ((program := _PROGRAMS[agent]) and manifest.exists()):
            raise ProbeError(f"{AGENTS[agent].label} is not installed. Run `make tools`.")
        version = json.loads(manifest.read_text())["version"]
        return cls(agent, program, version, recordings / f"{agent}-{version}")

    @property
    def title(self) -> str:
        return f"{AGENTS[self.agent].label} {self.version}"

    def compare(self, entries: Sequence[Entry], commands: Sequence[Command]) -> list[Case]:
        boundary = read_files(files_of(entries), agent=self.agent).boundaries[self.agent]
        texts = [str(command) for command in commands]
        answers = self._answers(entries, texts)
        held = [text for text in texts if answers[text].decision != "allow" and self.agent in _LAXER_HEADLESS]
        laxer = {
            text: answer
            for text, answer in self._answers(entries, held, headless=True).items()
            if answer.decision in ("allow", None)
        }
        return [
            Case(entries, command, explain_safely(boundary, text), laxer.get(text, answers[text]), text in laxer)
            for command, text in zip(commands, texts, strict=True)
        ]

    def _answers(self, entries: Sequence[Entry], commands: list[str], *, headless: bool = False) -> dict[str, Answer]:
        files = files_of(entries)
        name = hashlib.sha256(json.dumps([(file.path, file.text) for file in files]).encode()).hexdigest()
        path = self.recordings / f"{name[:20]}{'-headless' * headless}.json"
        recorded = json.loads(path.read_text()) if path.exists() else {}
        answers = {command: Answer(**answer) for command, answer in recorded.items()}
        if missing := [command for command in commands if command not in answers]:
            program = str(self.program)
            asked = ask_agent(self.agent, files, missing, program=program, stand_ins=STAND_INS, headless=headless)
            answers |= asked.by_command
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".new")
            draft.write_text(json.dumps({text: one.model_dump() for text, one in answers.items() if one.decision}))
            draft.replace(path)
        return {command: answers[command] for command in commands}

    def shrink(self, case: Case) -> Case:
        """A case with the same two decisions, from which no one form or entry can be taken."""
        while smaller := next((one for one in self._smaller(case) if _decisions(one) == _decisions(case)), None):
            case = smaller
        return case

    def _smaller(self, case: Case) -> Iterator[Case]:
        yield from self.compare(case.entries, sorted(case.command.smaller(), key=lambda one: len(str(one))))
        # Each policy costs a start of the agent, so the boldest cut comes first: all that names no word of the line.
        words = [word for word in str(case.command).split() if word.isalpha()]
        named = [one for one in case.entries if one.needed or any(word in f"{one.keys}{one.value}" for word in words)]
        without_one = ([one for one in case.entries if one is not left] for left in case.entries if not left.needed)
        for entries in (named, *without_one):
            if len(entries) < len(case.entries):
                yield from self.compare(entries, [case.command])


def _decisions(case: Case) -> tuple[str, str | None]:
    return case.ours.decision, case.theirs.decision
