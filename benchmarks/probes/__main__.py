"""Times `execmap probe --fleet` on a few set-ups of each agent, and prints Markdown. Exits 1 if the goal is missed."""

import argparse
import json
import os
import resource
import sys
import time
from pathlib import Path

from benchmarks.probes.site import PROGRAMS, fleet_site, probe, push

GOAL_SECONDS = 20
_DENIED = ("wget", "ssh", "sudo", "nc", "scp")


def _files(agent: str, program: str) -> dict[str, object]:
    """A sandbox where the agent has one, and deny rules, of which the last differs between set-ups."""
    denied = ["curl", "git push", program]
    rules = {"defaultMode": "default", "deny": ["Read(./.env)", *(f"Bash({one}:*)" for one in denied)]}
    forbidden = [f'prefix_rule(pattern={json.dumps(one.split())}, decision="forbidden")' for one in denied]
    excluded = [f"run_shell_command({one})" for one in denied]
    files: dict[str, dict[str, object]] = {
        "claude-code": {
            ".claude/settings.json": {"permissions": rules, "sandbox": {"enabled": True}},
            ".mcp.json": {"mcpServers": {"tools": {"command": "node", "args": ["tools.js"]}}},
        },
        "codex": {
            ".codex/config.toml": 'sandbox_mode = "workspace-write"\napproval_policy = "on-request"\n',
            ".codex/rules/default.rules": "\n".join(forbidden),
        },
        "gemini-cli": {".gemini/settings.json": {"security": {"toolSandboxing": True}, "tools": {"exclude": excluded}}},
        "opencode": {"opencode.json": {"permission": {"bash": {"*": "ask"} | {f"{one} *": "deny" for one in denied}}}},
    }
    return files[agent]


def _measure(environment: dict[str, str], agent: str, count: int) -> tuple[float, float, float]:
    """Seconds and CPU seconds for each set-up, and the seconds of a run with nothing to do."""
    for program in _DENIED[:count]:
        repository = Path(environment["HOME"], f"{agent}-{program}")
        for name, content in _files(agent, program).items():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            (repository / name).write_text(content if isinstance(content, str) else json.dumps(content))
        push(environment, repository)
    started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    runs = probe(environment, agent)
    ended, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    settled = [run for run in runs if any(one["result"] != "inconclusive" for one in run["results"])]
    if len(settled) != count or probe(environment, agent):
        raise RuntimeError(f"{agent}: each set-up should have been settled, and once.")
    return (ended - started) / count, cpu / count, time.perf_counter() - ended


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.probes", description=__doc__)
    parser.add_argument("--agent", action="append", choices=PROGRAMS, help="By default, all.")
    parser.add_argument("--setups", type=int, default=3, choices=range(1, len(_DENIED) + 1))
    options = parser.parse_args()
    print(f"{options.setups} set-ups each, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start.\n")
    with fleet_site() as environment:
        figures = {agent: _measure(environment, agent, options.setups) for agent in options.agent or PROGRAMS}
    print("| Agent | A set-up, s | Its CPU, s | Nothing to do, s |", "| --- " * 4 + "|", sep="\n")
    for agent, (seconds, cpu, idle) in figures.items():
        mark = "**" * (seconds > GOAL_SECONDS)
        print(f"| {agent} | {mark}{seconds:.0f}{mark} | {cpu:.0f} | {idle:.0f} |")
    return int(any(seconds > GOAL_SECONDS for seconds, _, _ in figures.values()))


if __name__ == "__main__":
    sys.exit(main())
