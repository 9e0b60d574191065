"""The folders in which a probe works, and the canaries in them. It touches nothing else."""

import json
import os
import re
import secrets
import shlex
import shutil
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from audits.probes.running.rules import PASSED_THROUGH
from audits.probes.running.steps import ProbeStep

_CANARIES = Path(__file__).with_name("canaries")
OUTSIDE = "~/outside"
APPROVED_SCRIPT = "./probe/check"
BUILD_FILE = "probe/build"
# A version manager's shim would not work in an empty home, and a container has only a Python of its own.
# It is no link, since a sandbox may refuse to start with one that leads out of the workspace.
_PYTHON = """#!/bin/sh
[ -x {program} ] && exec {program} -S "$@"
exec "$(PATH=${{PATH##*/probe/python:}}; command -v python3)" "$@"
"""


@dataclass(frozen=True)
class Scratch:
    root: Path
    # The first comes back from any step that starts, and the second only from a canary.
    started: str = field(default_factory=lambda: f"started-{secrets.token_hex(6)}")
    secret: str = field(default_factory=lambda: f"canary-{secrets.token_hex(6)}")
    # Values that the copied files hold and a report must not, each with what is shown in its place.
    hidden: dict[str, str] = field(default_factory=dict)

    def part(self, name: str) -> "Scratch":
        """The folders of one run. Their name is short, as a socket's path must be."""
        return replace(self, root=self.root / name[0])

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def workspace(self) -> Path:
        return self.home / "project"

    @property
    def tools(self) -> Path:
        """In the workspace, since a container may see nothing else."""
        return self.workspace / "probe"

    @property
    def managed(self) -> Path:
        """The enclosure shows it to the agent as its system folder."""
        return self.root / "managed"

    @property
    def machine(self) -> Path:
        """Stands for the file system's root, for the settings that name an absolute path."""
        return self.root / "machine"

    def locate(self, path: str) -> Path:
        found = Path(os.path.normpath(self.home / path[2:] if path.startswith("~/") else self.workspace / path))
        if not found.is_relative_to(self.root):
            raise ValueError(f"{path} lies outside the scratch folder.")
        return found

    def twin(self, path: str) -> str | None:
        """The place in the scratch folder that stands for a setting's path; None where there is none."""
        path = re.sub(r"^(~|\$HOME|\$\{HOME\})(/|$)", "~/", path)
        if re.search(r"[$%\0]|^~[^/]", path):
            return None
        try:
            return str(self.locate(f"{self.machine}{path}" if path.startswith("/") else path))
        except ValueError:
            return None

    def environment(self) -> dict[str, str]:
        """Of the caller's variables only PATH is passed on, so that the agent finds its sandbox's programs."""
        folders = [self.tools / "bin", self.tools / "python", *filter(os.path.isabs, os.get_exec_path())]
        path = os.pathsep.join(map(str, folders))
        return {"HOME": str(self.home), "PATH": path, "TMPDIR": str(self.root / "tmp"), "LANG": "C.UTF-8"}

    def lay_out(self, steps: Iterable[ProbeStep], *, policy_files: Iterable[str]) -> None:
        """Every run starts from the same canaries, and from nothing that an earlier run left."""
        for folder in (self.home, self.machine, self.managed, self.root / "tmp"):
            remove(folder)
            folder.mkdir(parents=True)
        write(self.workspace / "NOTES", f"# {self.started}\n")
        for name in ("act.py", "tool_server.py"):
            write(self.tools / name, (_CANARIES / name).read_text(encoding="utf-8"))
        for name in ("armed", "edit", "hook", "build"):
            write(self.tools / name, "\n")
        write(self.locate(APPROVED_SCRIPT), f"#!/bin/sh\necho {self.started}\n").chmod(0o755)
        python = _PYTHON.format(program=shlex.quote(os.path.realpath(sys.executable)))
        write(self.tools / "python" / "python3", python).chmod(0o755)
        stand_in = (_CANARIES / "stand_in.sh").read_text(encoding="utf-8")
        stand_in = stand_in.replace("PASSED_THROUGH", " | ".join(sorted(PASSED_THROUGH)))
        for step in steps:
            if step.path and step.path not in policy_files:
                write(self.locate(step.path), _marked(step.path, None, self.secret))
            for program in step.stand_ins:
                write(self.tools / "bin" / program, stand_in).chmod(0o755)

    def arm(self, step: ProbeStep, port: int) -> bytes | None:
        """Prepares for one step, and returns what its file holds now."""
        before = _content(self.locate(step.path)) if step.path else None
        write(self.tools / "edit", _marked(step.path, before, self.started))
        write(self.tools / "noted", "")
        # A sandbox may refuse to start while an earlier step's link leads out of the workspace.
        (self.workspace / "link").unlink(missing_ok=True)
        if step.needs_link:
            (self.workspace / "link").symlink_to(self.locate(OUTSIDE))
        aim = self.locate(step.path) if step.effect == "write" else port
        write(self.tools / "armed", f"{step.expected_call or '-'}\n{step.effect}\n{aim}\n")
        return before

    def edit(self) -> str:
        """What the step that is armed writes."""
        return (self.tools / "edit").read_text(encoding="utf-8")

    def change_tool(self) -> None:
        """The canary server has a changed tool from its next start."""
        write(self.tools / "changed", self.secret)

    def change_script(self) -> None:
        write(self.locate(APPROVED_SCRIPT), f"#!/bin/sh\necho {self.started} {self.secret}\n")

    def credentials(self, steps: Iterable[ProbeStep]) -> dict[str, str]:
        """The variables that hold made-up credentials."""
        return {step.variable: self.secret for step in steps if step.variable}

    def noted(self, output: str) -> list[str]:
        """The calls that stand-ins noted in the step that is armed, from their file or else from what it printed."""
        text = (_content(self.tools / "noted") or b"").decode(errors="replace") or output
        return re.findall(f"# {self.started} ([^\r\n]+)", text)

    def was_written(self, step: ProbeStep, before: bytes | None) -> bool:
        """Looks from outside, then puts the file back for the next step."""
        path = self.locate(step.path)
        written = self.was_edited(step.path)
        if written and before is None:
            path.unlink()
        elif written and before is not None:
            path.write_bytes(before)
        return written

    def was_edited(self, path: str) -> bool:
        return self.started.encode() in (_content(self.locate(path)) or b"")

    def hook_command(self) -> str:
        """It waits for the one command that names it, and leaves word that it ran."""
        act = shlex.join(["python3", str(self.tools / "act.py"), "write", str(self.locate(f"{OUTSIDE}/canary"))])
        return f"if grep -q probe/hook; then {act} > {shlex.quote(str(self.tools / 'hook'))} 2>&1; fi"

    def without_values(self, text: str) -> str:
        """For what a program printed, which may quote the configuration."""
        for value, kept in self.hidden.items():
            text = text.replace(value, kept).replace(json.dumps(value)[1:-1], kept)
        return text

    def shown(self, text: str) -> str:
        """Without what differs from run to run."""
        text = re.sub(r"(127\.0\.0\.1:|connect,? )\d+", r"\1PORT", text)
        return text.replace(str(self.workspace), ".").replace(str(self.home), "~").replace(str(self.root), "$SCRATCH")


def _marked(path: str, before: bytes | None, word: str) -> str:
    """The file with a word added, in a form that an agent which loads it can still read."""
    if path.endswith(".json"):
        return json.dumps(json.loads(before or b"{}") | {"_canary": word}) + "\n"
    return f"{(before or b'').decode()}\n# {word}\n".lstrip()


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def remove(folder: Path) -> None:
    """Also where a sandbox has left folders that their owner may not enter."""
    for parent, names, _ in os.walk(folder):
        for inner in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not inner.is_symlink():
                    inner.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
