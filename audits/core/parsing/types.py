"""What goes into the importers and what comes out."""

from dataclasses import dataclass, field
from typing import Literal, Self, cast

from audits.core.boundary import AgentName, Boundary, Layer

FileStatus = Literal["read", "ignored-by-agent", "unreadable"]
# The top folder of a repository or an upload.
TOP = "."
# The strongest first.
LAYER_ORDER = ("managed", "job", "local", "project", "user", None)
# Those whose files lie in a checkout.
REPOSITORY_LAYERS: tuple[Layer, ...] = ("project", "local")


def workflow_of(job: str) -> str:
    """The file in a job's name, such as `.github/workflows/triage.yml#triage`."""
    return job.partition("#")[0]


def cause_of(error: OSError) -> str:
    """Why a file could not be used, for the end of a message."""
    return (error.strerror or "the system gave no cause").lower()


class InputError(ValueError):
    """Input that cannot be used. Its text names the file, the line and the cause, and holds no secret."""

    def __init__(self, cause: str, *, file: str | None = None, line: int | None = None) -> None:
        self.cause, self.file, self.line = cause, file, line
        place = f"{file}, line {line}" if file and line else file
        super().__init__(f"{place}: {cause}" if place else cause)


class UnreadError(InputError):
    """A file in a folder whose text cannot be had. It is reported, and the rest are read."""


@dataclass(frozen=True)
class SourceFile:
    path: str
    text: str
    # Given where a reviewer attached the file as a layer; otherwise the path decides.
    layer: Layer | None = None
    # "organization" or "team" for an attached file. Such a file joins an agent, but makes no deployment.
    inherited_from: str = ""
    # Why a folder scan could not take the text of this file, or look into this folder.
    unread: str = ""
    # The folder of the deployment that it was given for, where one was chosen. It may lie in a folder above.
    folder: str = ""
    # Why a folder scan found that no agent loads it.
    passed_over: str = ""
    # True where nothing is to be dropped from it. What is read from such a file must never be shown, sent or stored.
    as_written: bool = False
    # The CI job that it was given for, as in `.github/workflows/triage.yml#triage`.
    job: str = ""

    @classmethod
    def stored(cls, path: str, text: str, layer: str, inherited_from: str, folder: str = "", job: str = "") -> Self:
        """A revision's file. Only an inherited one was given its layer."""
        return cls(path, text, cast(Layer, layer) if inherited_from else None, inherited_from, folder=folder, job=job)


@dataclass(frozen=True)
class FileReport:
    """How one file was read. `source.text` is redacted, has LF line ends, and reads the same when read again."""

    source: SourceFile
    # Empty where the file is of no known format.
    format: str
    status: FileStatus
    layer: Layer | None = None
    # The agents that read this file; empty for a file that joins every agent, such as a dev container.
    agents: tuple[AgentName, ...] = ()
    # What was not understood, or has no effect.
    notes: tuple[str, ...] = ()
    # Set where the status is "unreadable", except for an unread path that shows no sign of being an agent's.
    error: InputError | None = None
    # Whether it is loaded: another file may take its place.
    in_force: bool = False
    # Why it is no part of this deployment: it is a sample, or another folder's, or lies where no agent looks.
    passed_over: str = ""


@dataclass(frozen=True)
class Reading:
    files: list[FileReport]
    boundaries: dict[AgentName, Boundary]
    # What a manifest says of the deployment itself: team, slug, name, tier, environment, product, external_id.
    details: dict[str, str] = field(default_factory=dict)
    # Where the agents are started.
    folder: str = TOP
    # Each folder among the files that has deployments, this one too, nearest the top first.
    agents_by_folder: dict[str, list[AgentName]] = field(default_factory=dict)
    # The CI job that starts the agents, or empty.
    job: str = ""
    # Each job among the files that runs an agent, or only this one.
    agents_by_job: dict[str, list[AgentName]] = field(default_factory=dict)
