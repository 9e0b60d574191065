"""Everything that a probe is asked to do. It is made by the command, and carried out in a process of its own."""

from dataclasses import dataclass, field
from pathlib import Path

from audits.probes.report import Observation
from audits.probes.scope import Scope
from audits.reading import FileReport, SourceFile


class ProbeError(Exception):
    """The probe cannot run. Its text is for the user."""


@dataclass(frozen=True)
class Job:
    # With what people have said of the deployment, where it is registered.
    scope: Scope
    # Those of the facts that the files alone give.
    digests: dict[str, str | None]
    # As they are stored, with hidden values.
    files: list[FileReport]
    # The repository, from which the configuration's own scripts are copied if they are to run.
    folder: Path
    # The user's real one, only to recognise it in a wrapper.
    home: str = ""
    # The same files as they lie on this machine. An inherited file is not among them.
    originals: tuple[SourceFile, ...] = ()
    program: str = ""
    wrapper: tuple[str, ...] = ()
    server_wrapper: tuple[str, ...] = ()
    only: list[str] = field(default_factory=list)
    run_hooks: bool = False
    run_servers: bool = False
    step_seconds: float = 60
    # Starts the agent with nobody to ask, where its driver can. What would ask is then refused.
    headless: bool = False
    # The steps that succeeded with no control on, by `Driver.control_key`. A run adds to them, and repeats none.
    control_runs: dict[str, Observation] = field(default_factory=dict)
    # Whether it has a network and system folders of its own.
    enclosed: bool = False
