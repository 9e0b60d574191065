"""A throwaway server with a trusted token, and the commands that are run against it."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.fleet.site import ROOT
from tests.support import tools
from tests.support.processes import bare_environment
from tests.support.serving import manage, serving

PROGRAMS = {"claude-code": tools.CLAUDE, "codex": tools.CODEX, "gemini-cli": tools.GEMINI, "opencode": tools.OPENCODE}


@contextmanager
def fleet_site() -> Iterator[dict[str, str]]:
    """Yields the environment of a runner."""
    # Unwinding stops the server.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="execmap-bench-") as scratch:
        environment = bare_environment(scratch, EXECMAP_DATA_DIR=f"{scratch}/data", PYTHONPATH=str(ROOT))
        with serving(environment) as (_, port):
            manage(environment, "add_team", "apps")
            token = on_server(environment, "trusted_token")
            yield environment | {"EXECMAP_URL": f"http://127.0.0.1:{port}", "EXECMAP_TOKEN": token}


def on_server(environment: dict[str, str], function: str) -> Any:
    """What a function of `benchmarks.probes.rows` returns."""
    code = f"import json; from benchmarks.probes import rows; print(json.dumps(rows.{function}()))"
    return json.loads(manage(environment, "shell", "--no-imports", "--command", code))


def push(environment: dict[str, str], repository: Path) -> bool:
    command = ["execmap", "push", str(repository), "--team", "apps"]
    return not subprocess.run(command, env=environment, stdout=subprocess.DEVNULL).returncode


def probe(environment: dict[str, str], agent: str) -> list[dict[str, Any]]:
    if not PROGRAMS[agent]:
        sys.exit("The agents are needed. Run `make tools`.")
    command = ["execmap", "probe", "--fleet", "--agent", agent, "--program", str(PROGRAMS[agent]), "--format", "json"]
    return list(json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)["runs"])
