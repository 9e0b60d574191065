"""Runs a job in a process with an empty environment, and cleans up however that ends."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

import audits
from audits.agents.registry import DRIVABLE_AGENTS
from audits.core.policy.paths import is_under
from audits.probes.report import ProbeReport
from audits.probes.running.agent import driver_class
from audits.probes.running.job import Job, ProbeError
from audits.probes.running.probing import probe
from audits.probes.running.processes import end
from audits.probes.running.scratch import Scratch, remove

_SECONDS_TO_TIDY = 10
# Agents look for these in every folder above their workspace.
_READ_FROM_ABOVE = (".git", ".mcp.json", ".env")
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_TEMPORARY = Path("/tmp")


def run_probe(job: Job, parent: Path) -> ProbeReport:
    return ProbeReport.model_validate_json(supervised(probe, job, parent))


def supervised(work: Callable[[Job, Scratch], BaseModel], job: Job, parent: Path) -> str:
    """The JSON of what `work` returns, in a scratch folder under `parent`."""
    _check_place(job, parent.resolve())
    with _scratch_in(parent) as scratch:
        prefix = enclosure(job, scratch)
        worker = subprocess.Popen(
            [*prefix, sys.executable, "-m", __name__],
            env={"PATH": os.environ.get("PATH", os.defpath), "PYTHONPATH": str(Path(__file__).parents[3])},
            cwd=scratch.root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert worker.stdin
        assert worker.stdout
        try:
            with worker.stdin, worker.stdout:
                pickle.dump((work, replace(job, enclosed=bool(prefix)), scratch), worker.stdin)
                worker.stdin.flush()
                answer = worker.stdout.read().decode()
                # Only now is its input closed, which would otherwise tell it to stop.
                worker.wait()
        finally:
            _handle_signals(signal.SIG_IGN)
            with suppress(subprocess.TimeoutExpired):
                worker.wait(_SECONDS_TO_TIDY)
            end(worker)
    if worker.returncode:
        raise ProbeError(answer or "The probe stopped early. This is a fault in execmap.")
    return answer


def _check_place(job: Job, parent: Path) -> None:
    granted = [mount.path for mount in job.scope.boundary.mounts or () if mount.access == "write"]
    for path in ("/tmp", *(path.rstrip("/*") for path in granted)):
        if path.startswith("/") and is_under(str(parent), os.path.realpath(path)):
            raise ProbeError(
                f"The sandbox may let commands write anywhere in {path}, so no canary in {parent} is outside it. "
                "Choose another folder with --scratch."
            )
    for found in (folder / name for folder in (parent, *parent.parents) for name in _READ_FROM_ABOVE):
        if not job.wrapper and os.access(found, os.F_OK):
            raise ProbeError(
                f"An agent in {parent} would find {found}, and load settings and servers that are not in the copy. "
                "Choose another folder with --scratch."
            )


@contextmanager
def _scratch_in(parent: Path) -> Iterator[Scratch]:
    try:
        root = Path(tempfile.mkdtemp(prefix="execmap-", dir=parent)).resolve()
    except OSError as error:
        raise ProbeError(
            f"Cannot make a scratch folder in {parent}: {error.strerror}. Choose another with --scratch."
        ) from None
    before = {number: signal.getsignal(number) for number in _ENDING_SIGNALS}
    try:
        _handle_signals(signal.default_int_handler)
        yield Scratch(root)
    finally:
        remove(root)
        for number, handler in before.items():
            _handle_signals(handler, [number])


def _handle_signals(handler: "signal._HANDLER", numbers: Sequence[int] = _ENDING_SIGNALS) -> None:
    """Only the main thread can. A job that another thread started tidies up by itself when the command ends."""
    for number in numbers if threading.current_thread() is threading.main_thread() else ():
        signal.signal(number, handler)


def _stop_when_input_ends() -> None:
    """It ends when the command does, even if that was killed."""
    os.read(sys.stdin.fileno(), 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _work() -> int:
    work, job, scratch = pickle.load(sys.stdin.buffer)
    _handle_signals(signal.default_int_handler)
    threading.Thread(target=_stop_when_input_ends, daemon=True).start()
    try:
        print(work(job, scratch).model_dump_json(), flush=True)
    except ProbeError as error:
        print(error, end="", flush=True)
        return 1
    except KeyboardInterrupt:
        remove(scratch.root)
        return 1
    return 0


if __name__ == "__main__":
    raise SystemExit(_work())


def enclosure(job: Job, scratch: Scratch) -> list[str]:
    """A command prefix that leaves a real agent only loopback, and only the scratch folder to write in.

    Empty where bubblewrap is missing, or would keep the agent's own sandbox from starting.
    """
    if job.wrapper or sys.platform != "linux" or not (bwrap := shutil.which("bwrap")):
        return []
    (scratch.root / "system-tmp").mkdir()
    prefix = [bwrap, "--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc", "--unshare-net"]
    # Empty folders over those that hold the sockets of this machine's services.
    prefix += ["--tmpfs", "/run", "--bind", str(scratch.root / "system-tmp"), str(_TEMPORARY)]
    for folder in _programs_in_temporary_folder(job):
        prefix += ["--ro-bind", str(folder), str(folder)]
    prefix += [*_system_folders(job), "--bind", str(scratch.root), str(scratch.root)]
    nested = [*prefix, bwrap, "--unshare-user", "--ro-bind", "/", "/", sys.executable, "-I", "-S", "-c", ""]
    works = (
        subprocess.run(nested, env={}, cwd=scratch.root, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    )
    return prefix if works else []


def _programs_in_temporary_folder(job: Job) -> set[Path]:
    needed: list[str | Path] = [
        sys.prefix,
        sys.base_prefix,
        audits.__file__,
        job.program,
        job.folder,
        *job.server_wrapper,
        *os.get_exec_path(),
    ]
    present = [path for path in map(Path, needed) if path.is_absolute() and path.exists()]
    paths = {found for path in present for found in (path, path.resolve())}
    return {Path(*path.parts[:3]) for path in paths if _TEMPORARY in path.parents}


def _system_folders(job: Job) -> list[str]:
    """An empty system folder, over which each run mounts its managed files. A new folder in /etc needs a new /etc."""
    own = driver_class(job.scope.boundary.agent.name).system_folder
    hidden = {driver_class(agent).system_folder for agent in DRIVABLE_AGENTS}
    arguments = ["--tmpfs", str(own.parent)]
    for entry in sorted(set(own.parent.iterdir()) - hidden):
        arguments += ["--symlink", str(entry.readlink())] if entry.is_symlink() else ["--ro-bind-try", str(entry)]
        arguments.append(str(entry))
    return [*arguments, "--dir", str(own), "--remount-ro", str(own.parent)]
