"""`execmap collect`."""

import os
import secrets
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from audits.core.boundary.digests import digest_of
from audits.core.parsing.types import cause_of
from audits.sources.machine.collecting import collect as collect_report
from audits.sources.machine.disk import Disk
from audits.sources.machine.report import MACHINE_TOKEN, SystemName
from governance.cli.options import text_option
from governance.cli.server import NOT_EXECMAP, Server
from governance.cli.terminal import BAD_USE, DONE, CommandError, complain, counted, show, show_json

_ROUTE = "/api/v1/machines/own/"
_SYSTEMS: dict[str, SystemName] = {"darwin": "macos", "win32": "windows"}


def collect(
    home: Annotated[str | None, text_option("DIR", "Read this home folder, and nothing outside it.")] = None,
    root: Annotated[
        str | None, text_option("DIR", "With --home: also read managed files and programs under this, such as /.")
    ] = None,
    team: Annotated[str | None, text_option("SLUG", "The team that a new machine joins.")] = None,
    name: Annotated[str | None, text_option("TEXT", "The machine's name. By default, its host and account.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the request and send nothing.")] = False,
) -> int:
    """Report this machine's agents to a server, with secrets removed. It runs none of them.

    EXECMAP_URL is the server's address. The first report needs an enrolment token in EXECMAP_TOKEN.
    """
    disk = _disk(home, root)
    server = None if dry_run else _server(disk.home)
    name = (name or f"{socket.gethostname()} ({disk.home.name})").encode(errors="replace").decode()
    report = collect_report(disk, name=name[:100], team=(team or "")[:60])
    body = report.model_dump(mode="json", exclude_defaults=True)
    for problem in dict.fromkeys(disk.problems):
        complain(f"Not read: {problem}")
    if not disk.root:
        complain("Managed files and programs outside the home folder were not looked for. --root / adds them.")
    if not server:
        show_json([{"method": "PUT", "path": _ROUTE, "body": body}])
        return DONE
    _, reply = server.send("PUT", _ROUTE, body, not_found="This server takes no reports. Check EXECMAP_URL.")
    if not isinstance(refused := reply.get("refused"), list):
        raise CommandError(NOT_EXECMAP)
    for cause in refused:
        complain(f"Refused: {cause}")
    checkouts = {one.path for agent in report.agents for one in agent.checkouts}
    show(f"Reported {counted(len(report.agents), 'agent')} and {counted(len(checkouts), 'checkout')}.")
    return BAD_USE if refused else DONE


def _disk(home: str | None, root: str | None) -> Disk:
    system = _SYSTEMS.get(sys.platform, "linux")
    if home is None:
        top = root if root is not None else os.environ.get("SYSTEMDRIVE", "") + os.sep
        return Disk(_folder(os.path.expanduser("~"), "The home folder"), _folder(top, "--root"), system, os.environ)  # noqa: PTH111 (Path.home may raise)
    return Disk(_folder(home, "--home"), None if root is None else _folder(root, "--root"), system)


def _folder(path: str, what: str) -> Path:
    """A folder that cannot be read must not pass for a machine with no agents."""
    try:
        os.listdir(path)  # noqa: PTH208 (Path takes an unset variable for the current folder)
    except OSError as error:
        raise CommandError(f'{what} "{path}": {cause_of(error)}.') from None
    return Path(path).resolve()


def _server(home: Path) -> Server:
    """It sends the machine's own token, after the enrolment token if there is one. Each server gets another."""
    return Server.from_environment(own_token=lambda url: _own_token(home / f".execmap-{digest_of(url)[:12]}.token"))


def _own_token(file: Path) -> str:
    """Made and kept before it is first sent, so that a lost reply enrols no second machine."""
    # An administrator may be running this in somebody else's folder, so no link is followed.
    create, flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL, getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    try:
        with suppress(FileExistsError), os.fdopen(os.open(file, create, 0o600), "w") as new:
            new.write(f"execmap_machine_{secrets.token_urlsafe(32)}")
        with os.fdopen(os.open(file, os.O_RDONLY | flags), errors="replace") as kept:
            token = kept.read(100).strip()
    except OSError as error:
        raise CommandError(f"Cannot keep the machine's token in {file}: {error.strerror}.") from None
    if not MACHINE_TOKEN.fullmatch(token):
        raise CommandError(f"{file} holds no machine's token. Delete it, and the machine enrols again.")
    return token
