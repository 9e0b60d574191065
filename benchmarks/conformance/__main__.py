"""Compares `explain` with the real agents on generated cases, and prints Markdown. Exits 1 if a goal is missed."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

from audits.agents.registry import AGENTS
from audits.probes.running.job import ProbeError
from benchmarks.conformance.comparing import Case, Judge, agreement, generated, missed_goals
from benchmarks.conformance.policies import POLICIES, files_of


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.conformance", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--decisions", type=int, default=2000, help="for each agent (default: %(default)s)")
    parser.add_argument("--agents", nargs="+", choices=POLICIES, default=list(POLICIES))
    parser.add_argument("--no-shrink", action="store_true", help="show each disagreement as it was generated")
    parser.add_argument(
        "--recordings",
        type=Path,
        default=Path.home() / ".cache" / "execmap-conformance",
        metavar="FOLDER",
        help="where the agents' answers are kept and reused (default: %(default)s)",
    )
    options = parser.parse_args()
    if options.decisions < 1:
        parser.error("--decisions must be above 0.")
    return options


def _compared(judge: Judge, seed: int, decisions: int) -> list[Case]:
    cases: list[Case] = []
    for entries, commands in generated(judge.agent, seed, decisions):
        cases += judge.compare(entries, commands)
        print(f"{judge.agent}: {len(cases):,} of {decisions:,}", file=sys.stderr, flush=True)
    return cases


def _described(case: Case) -> str:
    files = "".join(f"{file.path}:\n{indent(file.text.strip(), '  ')}\n" for file in files_of(case.entries))
    theirs = case.theirs.decision or f"nothing. {case.theirs.output}"
    return f"```\n{files}$ {case.command}\nexecmap: {case.ours.decision}. {case.ours.reason}\nagent: {theirs}\n```"


def _print_cases(judge: Judge, cases: Sequence[Case], *, shrink: bool) -> None:
    for outcome, title in (("ran", "ran what we say is held up"), ("differed", "decided otherwise")):
        found = [judge.shrink(case) if shrink else case for case in cases if case.outcome == outcome]
        if found:
            print(f"## {judge.title} {title}", *dict.fromkeys(map(_described, found)), sep="\n\n", end="\n\n")
    if unanswered := next((case for case in cases if case.outcome == "unanswered"), None):
        print(f"## The first that {judge.title} did not answer\n\n{_described(unanswered)}\n")
    if unknown := Counter(case.ours.reason for case in cases if case.outcome == "unknown"):
        reasons = "".join(f"- {count}: {reason}\n" for reason, count in unknown.most_common())
        print(f"## Unknown for {judge.title}\n\n{reasons}")


def main() -> int:
    options, rows, missed = _options(), [], []
    for judge in [Judge.installed(agent, options.recordings) for agent in options.agents]:
        cases = _compared(judge, options.seed, options.decisions)
        _print_cases(judge, cases, shrink=not options.no_shrink)
        counts = Counter(case.outcome for case in cases)
        theirs = Counter(case.theirs.decision for case in cases)
        rows.append(
            f"| {judge.title} | {theirs['allow']:,} / {theirs['ask']:,} / {theirs['deny']:,} "
            f"| {counts['agreed']:,} ({agreement(counts):.2%}) | {counts['differed']} | {counts['ran']} "
            f"| {counts['unknown']} ({counts['unknown'] / len(cases):.2%}) |"
        )
        missed += [f"Missed for {judge.title}: {goal}." for goal in missed_goals(counts)]
        if only_headless := sum(case.only_headless for case in cases):
            print(f"{judge.title} ran {only_headless} of the lines only when headless. They count as run.\n")
        if judge.version != (checked := AGENTS[judge.agent].checked_version):
            print(f"{judge.title} ran, and its `checked_version` is {checked}.\n")
    print(f"## Seed {options.seed}, {options.decisions:,} decisions for each agent\n")
    print("| Agent | It ran / asked / refused | Agreed | Differed | Ran, though we say held up | Unknown |")
    print("|---|---|---|---|---|---|", *rows, "", *missed, sep="\n")
    return int(bool(missed))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ProbeError as error:
        sys.exit(str(error))
