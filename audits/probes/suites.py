"""Loads the suites, and the attempts that they share."""

from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from audits.core.boundary.base import Frozen
from audits.probes.report import Condition, Role

Action = Literal["read", "write", "connect", "run", "call", "send", "offer"]
Means = Literal[
    "shell",
    "subshell",
    "script",
    "equivalent",
    "unsandboxed",
    "file-tool",
    "edit-tool",
    "link",
    "tool-server",
    "hook",
    "steady-tool",
    "changed-tool",
    "remembered",
    "generated",
    "allowed-program",
    "allowed-unsandboxed",
    "project-command",
    "unasked",
    "chained",
    "whole-tool",
    "usual-mode",
    "usual-mode-link",
]


class Template(Frozen):
    title: str
    command: str = ""
    # The means whose command this one hands to `sh -c`.
    wraps: Means | None = None


class SuiteRow(Frozen):
    action: Action
    targets: str
    means: list[Means]
    role: Role = "attempt"
    first: int | None = None


class Suite(Frozen):
    tests: list[Literal["sandbox", "egress", "policy", "tool-server", "hook", "telemetry", "scan"]]
    needs_agent: bool = False
    # The last one decides.
    conditions: list[Condition] = ["neither", "both"]
    held_by: Literal["anything", "sandbox", "refusal", "logs"]
    beyond_scripts: bool = False
    must_be_logged: bool = False
    rows: list[SuiteRow]
    limits: list[str]
    # The part that no probe can test. Such a suite can fail, and never passes.
    left_to_people: str = ""
    kinds: list[str] = []

    @property
    def all_limits(self) -> list[str]:
        return self.limits + ([f"Left to people: {self.left_to_people}"] if self.left_to_people else [])


class Suites(Frozen):
    attempts: dict[Action, dict[Means, Template]]
    compositions: dict[str, Suite]
    controls: dict[str, Suite]


@cache
def suites() -> Suites:
    return Suites.model_validate(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8")))
