"""The end of `execmap push`: tells the server which of a repository's deployments no longer have files."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from audits.core.redaction import redact
from audits.reading import Reading
from audits.reading.deployments import errors_in
from audits.reading.places import folder_of
from audits.sources.checkouts import places_of, project_folder
from governance.cli.server import Server
from governance.cli.terminal import CommandError, printable, show


def is_whole(path: Path, readings: list[Reading]) -> bool:
    """Whether all of a project's folder was read. Only then does a missing file show that it is gone."""
    unread = (file.source.unread and not file.passed_over for reading in readings for file in reading.files)
    return path.is_dir() and path.resolve() == project_folder(path) and not errors_in(readings) and not any(unread)


def has_others(replies: list[dict[str, Any]]) -> bool:
    """Whether the server has more from this repository than was just pushed."""
    pushed = len([reply for reply in replies if reply.get("lifecycle") != "retired"])
    return int(replies[-1].get("from_same_repository", 0)) > pushed


def report_all_gone(path: Path, readings: list[Reading]) -> bool:
    """For a folder with no agent left. Unless this returns True, that is the error which the user needs to hear."""
    with suppress(CommandError):
        return report_gone(Server.from_environment(), path, readings) > 0
    return False


def report_gone(server: Server, path: Path, readings: list[Reading]) -> int:
    """Returns how many have gone."""
    present = {(redact(one.job or one.folder), agent) for one in readings for agent in one.boundaries}
    # Such a folder is pushed with --folder.
    passed_over = {folder_of(file.source.path) for one in readings for file in one.files if file.passed_over} - {"."}
    query = urlencode({"pushed_from": redact(places_of(path)[0])})
    known = server.send("GET", f"/api/v1/pushes/?{query}", not_found="This server cannot retire.")[1]
    gone = [
        one
        for one in known.get("deployments", [])
        if (one["job"] or one["folder"], one["agent"]) not in present and one["folder"] not in passed_over
    ]
    for one in gone:
        name = f"{one['team']}/{one['slug']}"
        route = f"/api/v1/teams/{one['team']}/deployments/{one['slug']}/gone/"
        is_retired = server.send("POST", route, {}, not_found=f"{name} has just been moved. Push again.")[1]["retired"]
        outcome = "retired" if is_retired else "a reviewer decides whether to retire it"
        show(printable(f"{name}: its files are gone; {outcome}."))
    return len(gone)
