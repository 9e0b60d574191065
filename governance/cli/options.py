"""Arguments and options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from audits.agents.registry import AGENT_LABELS
from audits.core.parsing.spec import parse_version
from audits.reading import InputError
from audits.reading.places import clean_folder


def text_option(metavar: str, description: str, parse: Callable[[str], Any] = str) -> Any:
    """An option that takes any text but another option: `--name $UNSET --dry-run` must not send anything."""

    def parser(text: str) -> Any:
        if str(text).startswith("--"):
            raise BadParameter(f"it needs a value before {text}")
        return parse(text)

    return Option(parser=parser, metavar=f"<{metavar.lower()}>", help=description)


def _path(text: str) -> Path:
    # An unset shell variable must not stand for the current folder.
    if not text:
        raise BadParameter("it is empty")
    return Path(text)


def _folder(text: str) -> str:
    try:
        return clean_folder(text)
    except InputError as error:
        raise BadParameter(error.cause) from None


def _version(text: str) -> str:
    if not parse_version(text):
        raise BadParameter("give a version number, such as 2.1.0")
    return text


# Typer takes an option's choices from a Literal.
AgentChoice: Any = Literal[*AGENT_LABELS]
PathArgument = Annotated[Path, Argument(parser=_path, help="A repository's folder, one file, or a zip.")]
FolderOption = Annotated[str | None, text_option("DIR", "The folder of PATH in which the agent is started.", _folder)]
JobOption = Annotated[str | None, text_option("JOB", "A CI job, as in .github/workflows/triage.yml#triage.")]
VersionOption = Annotated[
    str | None, text_option("VERSION", "Use this version's defaults, not those of the newest known.", _version)
]
FormatOption = Annotated[Literal["text", "json"], Option("--format", help="What to print.")]
