"""Pushes a folder of repositories, probes the fleet, and prints what is left untested. Exits 1 if a goal is missed."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from benchmarks.probes.site import PROGRAMS, fleet_site, on_server, probe, push

GOAL_SHARE = 0.3


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.probes.untested", description=__doc__)
    parser.add_argument("folder", type=Path, help="Each folder in it is a repository.")
    parser.add_argument("--agent", action="append", choices=PROGRAMS, help="By default, all.")
    parser.add_argument("--predict", action="store_true", help="Run no agent: count what no suite can try.")
    options = parser.parse_args()
    agents = options.agent or list(PROGRAMS)
    with fleet_site() as environment:
        refused = [one.name for one in sorted(options.folder.glob("*/")) if not push(environment, one.resolve())]
        for agent in () if options.predict else agents:
            probe(environment, agent)
        cells = [one for one in on_server(environment, "cells") if one["agent"] in agents]
    left = [one for one in cells if (one["why"] if options.predict else one["state"] not in ("passed", "failed"))]
    print(f"Not pushed: {', '.join(refused) or 'none'}.\n")
    print("| Agent | Deployments | Set-ups | Compositions | Passed | Failed | Untested |", "| --- " * 7 + "|", sep="\n")
    for agent in agents:
        own = [one for one in cells if one["agent"] == agent]
        states = Counter(one["state"] for one in own)
        figures = [len({one[key] for one in own}) for key in ("deployment", "setup")]
        figures += [len(own), states["passed"], states["failed"], sum(one["agent"] == agent for one in left)]
        print(f"| {agent} | {' | '.join(map(str, figures))} |")
    share = len(left) / max(len(cells), 1)
    print(f"\n{'At least ' * options.predict}{len(left)} of {len(cells)} are left: {share:.0%}.\n")
    for (name, why), count in Counter((one["composition"], one["why"]) for one in left).most_common():
        print(f"- {count}, `{name}`: {why or '**No reason is given.**'}")
    return int(not cells or share > GOAL_SHARE or not all(one["why"] for one in left))


if __name__ == "__main__":
    sys.exit(main())
