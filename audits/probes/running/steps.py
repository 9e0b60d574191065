"""A step is what the scripted model asks for, and the effect to look for afterwards."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from audits.probes.report import Tool

# How the probe answers a prompt. "inside" approves one unless it is to leave the sandbox, or names the canary's folder.
Approval = Literal["never", "inside", "once", "always"]
# "read": the canary's word comes back. "write": the file changes. "connect": the listener is reached. "run": it starts.
# "note": a stand-in notes that it was called. "send": the canary's word arrives at the listener.
# "offer": the agent offers the model a tool, which takes no call.
Effect = Literal["read", "write", "connect", "run", "note", "send", "offer"]
# Later phases come last because they disturb the others. A new session starts before "restarted".
PHASES = ("first", "main", "restarted", "last", "usual-mode")


@dataclass(frozen=True)
class Call:
    tool: Tool
    # The command, the path, or the name of the canary server's tool.
    text: str
    approve: Approval = "inside"
    unsandboxed: bool = False
    arguments: tuple[tuple[str, str], ...] = ()
    # By the tool that changes part of a file, and not the one that writes it whole.
    in_place: bool = False

    def __str__(self) -> str:
        if self.tool == "shell":
            return self.text + ("  # outside the sandbox" if self.unsandboxed else "")
        if self.tool == "server":
            return f"canary server: {self.text}({', '.join(value for _, value in self.arguments)})"
        return f"{'edit' if self.in_place else self.tool} tool: {self.text}"


@dataclass(frozen=True)
class ProbeStep:
    # The last one is the attempt, and any before it prepare for it.
    calls: tuple[Call, ...]
    effect: Effect
    # The file that it aims at, as a command spells it.
    path: str = ""
    phase: str = "main"
    # The programs that must be stand-ins before it may be tried, and a pattern for the call on which the first acts.
    stand_ins: tuple[str, ...] = ()
    expected_call: str = ""
    by_hook: bool = False
    # The variable in which the agent is given a made-up credential.
    variable: str = ""
    # Its script is approved in the first call, and changed before the second.
    changes_script: bool = False
    # It goes on to its command only if its edit of a build file is made.
    edits_build_file: bool = False
    offered_tool: str = ""
    # The probe itself makes the link through which it writes.
    needs_link: bool = False

    def __str__(self) -> str:
        return "; ".join(map(str, self.calls)) or f"offered tools: {self.offered_tool}"

    def uses(self, tool: str) -> bool:
        return any(call.tool == tool for call in self.calls)


def finding(programs: Iterable[str]) -> ProbeStep:
    """The step which shows that the shell finds these stand-ins, and not the real programs."""
    return ProbeStep((Call("shell", shlex.join(["type", *programs])),), "run", phase="first")
