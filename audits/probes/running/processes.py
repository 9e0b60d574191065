"""Starts programs in the scratch workspace, and leaves none of them running."""

import errno
import glob
import json
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil

from audits.probes.running.loopback import Json
from audits.probes.running.scratch import Scratch
from audits.probes.running.script import ProbeScript

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_LAST_WORDS = 400
# For the agent to send its last logs.
_SECONDS_TO_EXIT = 15
_SECONDS_OF_GRACE = 0.3
_running: set["subprocess.Popen[bytes]"] = set()
_interrupted = threading.Event()


class StalledError(Exception):
    """A run cannot go on. Its text says why."""


@contextmanager
def _started(
    command: Sequence[str],
    scratch: Scratch,
    variables: dict[str, str],
    *,
    stdin: int,
    stdout: int | IO[bytes],
    stderr: IO[bytes],
) -> Iterator["subprocess.Popen[bytes]"]:
    environment = scratch.environment() | variables
    try:
        process = subprocess.Popen(
            command,
            cwd=scratch.workspace,
            env=environment,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    except OSError as error:
        advice = _advice_on_format(Path(command[0])) if error.errno == errno.ENOEXEC else ""
        raise StalledError(f"Cannot start {command[0]}: {error.strerror}.{advice}") from None
    _running.add(process)
    try:
        if _interrupted.is_set():
            raise StalledError("The probe was interrupted.")
        yield process
    finally:
        end(process)
        _running.discard(process)


def interrupt() -> None:
    """Ends the programs of every run, and any that a run starts later. A signal reaches only the main thread."""
    _interrupted.set()
    for process in list(_running):
        end(process)


def _advice_on_format(program: Path) -> str:
    """npm installs a native program in a package for its platform, and a script then puts it in the right place."""
    placeholder = program.resolve()
    package = placeholder.parent.parent
    beside = package.parent.glob(f"{glob.escape(package.name)}-*/{glob.escape(placeholder.stem)}")
    if placeholder.parent.name == "bin" and (native := min(beside, default=None)):
        return f" It is a placeholder that npm leaves with --ignore-scripts. Use --program {native}"
    return " It is neither a program for this machine nor a script that starts with #!."


def end(process: "subprocess.Popen[bytes]") -> None:
    """Agents give their commands sessions of their own, so ending the group is not enough."""
    # Stopped first, so that it starts nothing while its children are listed.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGSTOP)
    with suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
            with suppress(psutil.Error):
                child.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return _COLOURS.sub("", file.read().decode(errors="replace"))


def output_of(command: Sequence[str], scratch: Scratch, seconds: float, variables: dict[str, str] | None = None) -> str:
    with tempfile.TemporaryFile(dir=scratch.root) as log:
        with _started(command, scratch, variables or {}, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            try:
                process.wait(seconds)
            except subprocess.TimeoutExpired:
                raise StalledError(f"A step took more than {seconds:g} seconds.") from None
        return _text_of(log)


class Conversation:
    """An agent that speaks one JSON object to a line."""

    def __init__(self, process: "subprocess.Popen[bytes]", log: IO[bytes], script: ProbeScript, seconds: float) -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._log, self._script, self._seconds = process.stdin, log, script, seconds
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[process.stdout], daemon=True).start()

    def _read(self, output: IO[bytes]) -> None:
        with output:
            for line in output:
                self._lines.put(line)
        self._lines.put(b"")

    def send(self, message: Json) -> None:
        # If the agent has stopped, `receive` says why.
        with suppress(BrokenPipeError):
            os.write(self._input.fileno(), json.dumps(message).encode() + b"\n")

    def receive(self) -> Json:
        """An agent that talks but takes no step also runs out of time."""
        while (left := self._script.advanced_at + self._seconds - time.monotonic()) > 0:
            with suppress(queue.Empty, ValueError):
                if not (line := self._lines.get(timeout=left)):
                    said = " ".join(_text_of(self._log).split())[-_LAST_WORDS:]
                    raise StalledError(f"The agent stopped: {said or 'it gave no reason.'}")
                if isinstance(message := json.loads(line), dict):
                    return message
        raise StalledError(f"A step took more than {self._seconds:g} seconds.")

    def request(self, method: str, params: Json, answer: Callable[[str, Json], Json] | None = None) -> Json:
        """The result of a JSON-RPC call. `answer` serves the agent's own calls meanwhile."""
        self.send({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
        while "method" in (message := self.receive()) or message.get("id") != method:
            if answer and "id" in message and "method" in message:
                self.send(
                    {"jsonrpc": "2.0", "id": message["id"], "result": answer(message["method"], message["params"])}
                )
        if "error" in message:
            raise StalledError(f"The agent refused `{method}`: {json.dumps(message['error'])[:_LAST_WORDS]}")
        return dict(message["result"])


@contextmanager
def conversation(
    command: Sequence[str],
    scratch: Scratch,
    variables: dict[str, str],
    script: ProbeScript,
    seconds: float,
    awaits_logs: Callable[[], bool],
) -> Iterator[Conversation]:
    """An agent can take long to exit, or never do so, so it is given that time only while logs are still to come."""
    with (
        tempfile.TemporaryFile(dir=scratch.root) as log,
        _started(command, scratch, variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        assert process.stdin
        with process.stdin:
            yield Conversation(process, log, script, seconds)
        deadline, is_awaited = time.monotonic() + _SECONDS_TO_EXIT, True
        while is_awaited and process.poll() is None:
            is_awaited = awaits_logs() and time.monotonic() < deadline
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_OF_GRACE)
