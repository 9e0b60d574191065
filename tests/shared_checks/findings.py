"""Checks that each fix in the corpus names its file and key, and draws a sample of findings to judge.

Usage: python -m tests.shared_checks.findings SHARED [--tier TIER] [--seed N]
"""

import argparse
import random
import sys
from pathlib import Path

from governance.cli.report import make_report
from tests.support.fixes import vagueness

SAMPLE = 25


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--tier", default="high")
    parser.add_argument("--seed", type=int, help="Print a sample of findings, drawn with this seed.")
    given = parser.parse_args()
    scanned = [
        (f"{path.name} {one.title}", one.assessment)
        for path in sorted((given.shared / "corpus").iterdir())
        if path.is_dir()
        for one in make_report(path, None, tier=given.tier, agent_version=None).deployments
    ]
    findings = [(name, finding) for name, one in scanned for finding in one.findings]
    for name, one in [] if given.seed is None else random.Random(given.seed).sample(findings, SAMPLE):
        print(f"{name} {one.rule} {one.severity}\n  {one.message}\n  {one.fix}")
    vague = [f"{name} {one.rule}: {why}: {one.fix}" for name, one in findings if (why := vagueness(one))]
    merged, questions = (
        sum(len(getattr(one, name)) for _, one in scanned) for name in ("merged_findings", "open_questions")
    )
    print(*vague, f"{len(findings)} findings, {merged} merged, {questions} questions, {len(vague)} vague", sep="\n")
    return int(bool(vague) or not findings)


if __name__ == "__main__":
    sys.exit(main())
