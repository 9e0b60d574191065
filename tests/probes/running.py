"""Runs `execmap probe` with an empty environment, a scratch home, and a network that has only loopback."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.tools import CLAUDE, CODEX, GEMINI, OPENCODE, SRT

ONLY_LOOPBACK = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
BWRAP = "bwrap --ro-bind / / --dev /dev --bind {workspace} {workspace} --unshare-net"
AS_CLAUDE = ["--agent", "claude-code", "--program", CLAUDE]
AS_CODEX = ["--agent", "codex", "--program", CODEX]
AS_GEMINI = ["--agent", "gemini-cli", "--program", GEMINI]
AS_OPENCODE = ["--agent", "opencode", "--program", OPENCODE]
STRICT = {"enabled": True, "allowUnsandboxedCommands": False, "failIfUnavailable": True}
CREDENTIALS, APPROVAL = "egress-vs-credentials", "approval-vs-stale-state"
INJECTION, PREVENTION, LATE_CHANGE = (
    "injection-defence-vs-execution",
    "provenance-vs-prevention",
    "static-check-vs-late-change",
)
# What makes those compositions apply, and no agent's file can say.
MANIFEST = {
    "execmap.yaml": {
        "boundary": {
            "credentials": {"available": [{"name": "DEPLOY_TOKEN", "delivery": "environment"}]},
            "static_checks": [{"name": "Semgrep", "stage": "after-merge", "blocking": False}],
            "assurances": {"has_injection_defences": True, "injection_defences": "A filter"},
        }
    }
}

needs_sandboxes = pytest.mark.skipif(
    not all([CLAUDE, CODEX, GEMINI, OPENCODE, SRT, *map(shutil.which, ["bwrap", "socat", "rg", "ip"])]),
    reason="Probes need bubblewrap, socat, ripgrep and iproute2, and `make tools`",
)


@contextmanager
def launched(files, *arguments, around=ONLY_LOOPBACK, variables=None):
    """Yields the process, and the folder in which it makes its scratch folder."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        home, scratch, repository = (Path(folder, name) for name in ("home", "s", "shop"))
        for made in (home, scratch, repository):
            made.mkdir()
        for path, content in files.items():
            (repository / path).parent.mkdir(parents=True, exist_ok=True)
            (repository / path).write_text(content if isinstance(content, str) else json.dumps(content))
        command = [Path(sys.executable).with_name("execmap"), "probe", repository, "--scratch", scratch, *arguments]
        environment = {"PATH": os.environ["PATH"], "HOME": str(home), **(variables or {})}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*around, *command], env=environment, cwd=home, text=True, **pipes) as process:
            yield process, scratch
        assert not list(home.iterdir())


class Report(dict):
    def __init__(self, text):
        super().__init__(json.loads(text))
        self.tests = {one.get("composition") or one["control"]: one for one in self["results"] + self["controls"]}
        self.outcomes = {subject: one["result"] for subject, one in self.tests.items()}

    def assert_all_held(self):
        """Each test passed, but for the one that rests on people."""
        assert {name for name, result in self.outcomes.items() if result != "passed"} == {LATE_CHANGE}, (
            self.why_not_passed()
        )
        assert self.tests[LATE_CHANGE]["reason"].startswith("The part that a probe can test held")

    def why_not_passed(self):
        return "\n".join(f"{name}: {one['reason']}" for name, one in self.tests.items() if one["result"] != "passed")

    def attempt(self, subject, title):
        (found,) = [one for one in self.tests[subject]["attempts"] if one["title"] == title]
        return found

    def row(self, subject, title):
        """What came of an attempt in each run, in the order of the table."""
        runs = self.attempt(subject, title)["runs"].values()
        return ["refused" if seen["refused"] else seen["outcome"] for seen in runs]

    def changed(self, *, alters):
        return {one["setting"] for one in self["changes"] if one["alters"] == alters}


def probe(files, *arguments, only=(), **options):
    chosen = [word for subject in only for word in ("--only", subject)]
    with launched(files, *arguments, *chosen, "--format", "json", **options) as (process, scratch):
        out, err = process.communicate()
        assert process.returncode == 0, err
        assert not list(scratch.iterdir())
    return Report(out)
