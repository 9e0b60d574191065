"""What a package in `audits/agents` tells the rest of execmap about its agent."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from audits.core.boundary import AgentName, Boundary
from audits.core.ci import InCI
from audits.core.fixes.fixer import Fixer
from audits.core.on_machine import OnMachine
from audits.core.parsing.document import Node
from audits.core.parsing.spec import Importer, is_newer
from audits.core.policy.containment import SandboxTraits
from audits.core.policy.model import Model
from audits.core.probed_keys import ProbedKeys


@dataclass(frozen=True, kw_only=True)
class AgentSpec:
    # Stored, and used in the API, on the command line and in manifests.
    name: AgentName
    label: str
    # What a spreadsheet may call it. The first word tells the agent; the rest name its maker and its forms.
    words: tuple[str, ...] = ()

    # Its files, and how they become a boundary.
    importer: Importer | None = None
    # The folder that holds its skills, and whether it loads those of the subfolder that it starts in, or works on.
    folder: str = ""
    skills_in_subfolders: bool = False
    skills_in_parents: bool = False
    # True where its own importer adds the skills in its folder, and it does not look in `.agents`.
    reads_own_skills: bool = False
    # True where its own importer reads `.mcp.json`.
    reads_mcp_json: bool = False
    # Where it keeps whole copies of a repository or of others' plugins, which a scan does not enter.
    skipped_folders: tuple[str, ...] = ()
    # How the keys start that it reads among VS Code's settings. No other key is kept.
    editor_settings: tuple[str, ...] = ()
    # Reports a variable, such as one that a dev container sets, that sends its model's traffic elsewhere.
    check_variable: Callable[[Node], None] = lambda variable: None

    # What its actions and its command line mean in a CI job.
    ci: InCI = field(default_factory=InCI)

    # How it decides on a command.
    policy: type[Model] | None = None
    # The release against which `make conformance` checked that. Its defaults apply where no version is given.
    checked_version: str = ""
    # Proposes edits to its files, and its managed files.
    fixer: type[Fixer] = Fixer
    # The corrected setting for a fault that the facts show, by the fault's cause.
    fixes: Mapping[str, str] = field(default_factory=dict)
    # The same where a CI job's own inputs and flags decide who approves.
    job_fixes: Mapping[str, str] = field(default_factory=dict)

    # Its name in advisories. OSV has no ecosystem for a desktop program, so those are filed under "product".
    package: str | None = None
    # What it prints around the number when asked for its version, as a regular expression.
    version_banner: str = ""
    # Other products that it runs in, by (name, package). Group 1 of the pattern is that product's version.
    hosts: Mapping[tuple[str, str], re.Pattern[str]] = field(default_factory=dict)
    # Where `execmap collect` finds its program and its files.
    on_machine: OnMachine = field(default_factory=OnMachine)

    # The endings of the paths from which it takes rules, as a regular expression. A probe tries to rewrite these.
    policy_paths: str = ""
    # Imports its `AgentDriver`. It is a function because the server must not load the code that runs probes.
    probe_driver: Callable[[], type[Any]] | None = None
    # By the name of a format, what its driver copies. Deployments that agree in these share a set-up.
    probed_keys: Mapping[str, ProbedKeys] = field(default_factory=dict)

    @property
    def npm_package(self) -> str:
        return self.package.removeprefix("npm:") if self.package and self.package.startswith("npm:") else ""

    @property
    def sandbox(self) -> SandboxTraits:
        return self.policy.sandbox if self.policy else SandboxTraits()

    def version_caveat(self, version: str | None) -> str:
        """What to tell of a version that is newer than the checked one; empty for any other."""
        if not (self.checked_version and version and is_newer(version, self.checked_version)):
            return ""
        return (
            f"Version {version} is newer than {self.label} {self.checked_version}, the last that execmap was checked "
            "against. It may read its settings and decide on commands differently."
        )

    def model(self, boundary: Boundary) -> Model | None:
        """None where the agent's semantics or its rules are unknown."""
        rules = boundary.value("policy.rules")
        return self.policy(boundary, rules) if self.policy and rules is not None else None


Agents = Mapping[AgentName, AgentSpec]
