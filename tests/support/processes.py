"""Real programs in process groups of their own, and waiting on conditions."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

# Only reached when a test is about to fail.
# Building the demo beside other tests takes 80 s on two cores.
PATIENCE_SECONDS = 240


def wait_for(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.1)
    return value


def bare_environment(home, **variables):
    """Nothing of the tests' own settings reaches the process."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "HOME": str(home), "PYTHONUNBUFFERED": "1", **variables}


def run(command, environment):
    return subprocess.run(
        command, env=environment, cwd=environment["HOME"], capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def output_of(command, environment):
    done = run(command, environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


class Process:
    """It can be started again, and its log goes on."""

    def __init__(self, name, command, environment):
        self.name, self.command, self.environment = name, command, environment
        self._log, self._popen = Path(environment["HOME"]) / f"{name}.log", None
        self._log.touch()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def pid(self):
        return self._popen.pid

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def start(self):
        if self._popen:
            return
        with self._log.open("a") as log:
            self._popen = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd=self.environment["HOME"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_for(self, condition, what):
        def holds():
            assert self._popen.poll() is None, f"{self.name} stopped:\n{self.log}"
            return condition()

        return wait_for(holds, what)

    def wait_to_say(self, words):
        self.wait_for(lambda: words in self.log, f"{self.name} to say {words!r}")

    def freeze(self):
        os.killpg(self._popen.pid, signal.SIGSTOP)

    def thaw(self):
        os.killpg(self._popen.pid, signal.SIGCONT)

    def kill(self):
        """The whole group, with no chance to tidy up."""
        if self._popen:
            with suppress(ProcessLookupError):
                os.killpg(self._popen.pid, signal.SIGKILL)
            self._popen.wait()
            self._popen = None
