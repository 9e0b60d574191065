"""Reads PATH, and picks the folders and agents that the options name."""

from dataclasses import replace
from pathlib import Path

from audits.agents.registry import label_of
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


def chosen_job(readings: list[Reading], path: Path, job: str) -> list[Reading]:
    """The job of this name. Its id will do, or the workflow's name with it, where that fits only one."""
    jobs = [one for one in readings if one.job]
    chosen = [one for one in jobs if one.job == job] or [
        one for one in jobs if one.job.endswith((f"#{job}", f"/{job}"))
    ]
    if len(chosen) == 1:
        return chosen
    if not chosen and (errors := errors_in(readings)):
        raise errors[0]
    names = ", ".join(one.job for one in chosen or jobs)
    if chosen:
        raise CommandError(f"Several jobs have that name: {names}. Give one in full.")
    raise CommandError(f"No job {job} in {path} runs an agent.{f' These do: {names}.' if names else ''}")


def one_deployment(
    readings: list[Reading],
    path: Path,
    folder: str | None,
    agent: AgentName | None,
    *,
    option: str = "--agent",
    job: str | None = None,
) -> tuple[Reading, AgentName]:
    """The one deployment meant: in `folder`, or else at the top, or else in the only folder that has the agent."""
    own = chosen_job(readings, path, job) if job else [one for one in readings if not one.job]
    if not any(one.boundaries for one in own) and (jobs := [one.job for one in readings if one.job]):
        raise CommandError(f"{path} has agents only in CI jobs: {', '.join(jobs)}. `explain` takes one as --job.")
    found = chosen_deployments(own, path, folder, agent)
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


def titled(agent: AgentName, reading: Reading) -> str:
    place = reading.job or reading.folder
    label = label_of(agent, in_ci=bool(reading.job))
    return label if place == TOP else f"{label} in {place}"


def nothing_found(path: Path) -> str:
    return f"No agent configuration was found in {path}."
