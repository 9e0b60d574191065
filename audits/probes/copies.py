"""Which files a probe copies, and which part of each. The runner stages them, and the server tells set-ups by them."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

from audits.core.parsing.document import ConfigFile
from audits.reading import FileReport, SourceFile
from audits.reading.jobs.files import separate
from audits.reading.loading import load_files


def flags_of_starts(files: list[SourceFile], job: str, agent: str) -> list[list[FileReport]]:
    """Each distinct way in which a CI job starts the agent: its inputs and flags, as files of the agent's format."""
    found = separate(files, job)[2].jobs.get(job)
    starts = {}
    for run in (run for run in (found.runs if found else ()) if run.agent == agent):
        starts[tuple(text for _, text in run.settings)] = [
            FileReport(
                SourceFile(next(iter(one.format.usual_paths)), text, layer=one.layer),
                one.format.name,
                "read",
                one.layer,
                in_force=True,
            )
            for one, text in run.settings
        ]
    return list(starts.values())


def weakest_first(files: list[FileReport], *formats: str) -> list[FileReport]:
    chosen = [file for file in files if file.format in formats and file.in_force]
    owners = ("organization", "team", "")

    def strength(file: FileReport) -> tuple[int, bool, int, str]:
        path = file.source.path
        return owners.index(file.source.inherited_from), ".d/" in path, path.count("/"), path

    # A job's flags keep their order, and come last.
    return sorted((file for file in chosen if file.layer != "job"), key=strength) + [
        file for file in chosen if file.layer == "job"
    ]


def parsed(file: FileReport) -> ConfigFile:
    (found,) = load_files([file.source])
    found.layer, found.format = file.layer, file.format
    return found


def data_of(file: FileReport) -> dict[str, Any]:
    return dict(parsed(file).root.plain() or {})


def keep_only(data: dict[str, Any], keys: Collection[str], prefix: str = "", *, switches: bool = True) -> list[str]:
    """Removes all but these dotted keys, and names what it removed. Each name in a key is a glob.

    A switch or a number names no program and no host. It stays, unless one could turn on a program of the agent's own.
    """
    removed = []
    for key, value in list(data.items()):
        inner = [rest for first, _, rest in (one.partition(".") for one in keys) if fnmatchcase(key, first)]
        if "" in inner or (switches and isinstance(value, int | float)):
            continue
        if inner and isinstance(value, dict):
            removed += keep_only(value, inner, f"{prefix}{key}.", switches=switches)
        else:
            del data[key]
            removed.append(prefix + key)
    return removed
