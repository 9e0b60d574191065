"""What the commands share in reading PATH."""

import argparse
from pathlib import Path

from audits.boundary import AgentName
from audits.importers import InputError, Reading, files_of, read_files, read_folder
from audits.importers.formats.manifest import MANIFEST
from audits.importers.spec import parse_version
from governance.cli.terminal import CommandError


def add_path(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=_path, metavar="PATH", help="a repository's folder, one file, or a zip")


def add_agent_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--agent-version", type=_version, metavar="V", help="use this version's defaults, not those of the newest known"
    )


def read_path(path: Path, agent_version: str | None = None) -> Reading:
    return read_files(read_folder(path), agent_version=agent_version)


def nothing_found(path: Path) -> str:
    return f"No agent configuration was found in {path}."


def errors_of(reading: Reading, agent: AgentName) -> list[InputError]:
    """A folder that could not be read may hold any agent's files."""
    files = [*files_of(reading, agent), *(file for file in reading.files if not file.format)]
    return [file.error for file in files if file.error]


def details_of(reading: Reading, agent: AgentName) -> dict[str, str]:
    """What the manifests say of this agent's deployment. One that names another agent gives only the folder's team."""
    if not reading.details or len(reading.boundaries) == 1:
        return reading.details
    manifests = [file.source for file in files_of(reading, agent) if file.format == MANIFEST.name]
    details = read_files(manifests, agent=agent).details
    if "team" not in details and len(teams := named_teams(reading)) == 1:
        return details | {"team": teams[0]}
    return details


def named_teams(reading: Reading) -> list[str]:
    manifests = (file.source for file in reading.files if file.format == MANIFEST.name)
    return sorted({team for one in manifests if (team := read_files([one]).details.get("team"))})


def chosen_agents(reading: Reading, path: Path, asked: AgentName | None) -> list[AgentName]:
    """The agent that was asked for, or else all of them. There is at least one."""
    if not reading.boundaries:
        raise next((file.error for file in reading.files if file.error), CommandError(nothing_found(path)))
    if asked and asked not in reading.boundaries:
        raise CommandError(f"{path} configures {', '.join(reading.boundaries)}, not {asked}.")
    return [asked] if asked else list(reading.boundaries)


def _path(text: str) -> Path:
    # An unset shell variable must not stand for the current folder.
    if not text:
        raise argparse.ArgumentTypeError("it is empty")
    return Path(text)


def _version(text: str) -> str:
    if not parse_version(text):
        raise argparse.ArgumentTypeError("give a version number, such as 2.1.0")
    return text
