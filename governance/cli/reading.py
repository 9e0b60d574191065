"""Reads PATH, and picks the folders and agents that the options name."""

from dataclasses import replace
from pathlib import Path

from audits.agents.registry import AGENT_LABELS
from audits.core.boundary import AgentName
from audits.reading import TOP, Reading, read_folder
from audits.reading.deployments import errors_in, read_repository
from governance.cli.terminal import CommandError, counted


def read_path(
    path: Path, folder: str | None, agent_version: str | None = None, *, as_written: bool = False
) -> list[Reading]:
    """A reading for each folder, the top one first. `folder` is read even if it looks like a sample."""
    files = [replace(file, as_written=as_written) for file in read_folder(path, folder or "")]
    return read_repository(files, chosen=folder or "", agent_version=agent_version)


def chosen_folders(readings: list[Reading], path: Path, folder: str | None) -> list[Reading]:
    """The folder that was asked for, or else all of them."""
    if not folder:
        return readings
    chosen = [one for one in readings if one.folder == folder and (one.boundaries or errors_in([one]))]
    if not chosen:
        others = ", ".join(one.folder for one in readings if one.boundaries)
        raise CommandError(f"{nothing_found(path / folder)}{f' These folders have some: {others}.' if others else ''}")
    return chosen


def one_deployment(
    readings: list[Reading], path: Path, folder: str | None, agent: AgentName | None, *, option: str = "--agent"
) -> tuple[Reading, AgentName]:
    """The one deployment meant: in `folder`, or else at the top, or else in the only folder that has the agent."""
    found = chosen_deployments(readings, path, folder, agent)
    found = [(reading, name) for reading, name in found if reading.folder == TOP] or found
    if len(folders := list(dict.fromkeys(reading.folder for reading, _ in found))) > 1:
        raise CommandError(f"{path} has agents in {', '.join(folders)}, and none at the top. Choose one with --folder.")
    if len(found) > 1:
        names = ", ".join(name for _, name in found)
        raise CommandError(f"{path / folders[0]} configures {names}. Choose one with {option}.")
    return found[0]


def chosen_deployments(
    readings: list[Reading], path: Path, folder: str | None, asked: AgentName | None
) -> list[tuple[Reading, AgentName]]:
    """The deployments in `folder` of the agent `asked`, where None means all. Raises if there is none."""
    readings = chosen_folders(readings, path, folder)
    found = [(reading, agent) for reading in readings for agent in reading.boundaries]
    if not found:
        passed = sum(bool(file.passed_over) for reading in readings for file in reading.files)
        hint = f" `execmap scan` says why it passes over {counted(passed, 'file')}." if passed else ""
        raise next(iter(errors_in(readings)), CommandError(nothing_found(path) + hint))
    if asked and all(agent != asked for _, agent in found):
        names = ", ".join(dict.fromkeys(agent for _, agent in found))
        raise CommandError(f"{path / (folder or TOP)} configures {names}, not {asked}.")
    return [(reading, agent) for reading, agent in found if asked in (None, agent)]


def titled(agent: AgentName, folder: str) -> str:
    return AGENT_LABELS[agent] if folder == TOP else f"{AGENT_LABELS[agent]} in {folder}"


def nothing_found(path: Path) -> str:
    return f"No agent configuration was found in {path}."
