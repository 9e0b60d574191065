"""The commands that need Django."""

import gc
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line
from django.core.wsgi import get_wsgi_application
from django.db import Error
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from governance import environment
from governance.datadir import data_dir
from governance.logs import scrub
from governance.outages import database_name, disconnect

_WORKERS, _THREADS = 2, 4


class _Log(Logger):  # type: ignore[misc]
    def setup(self, config: Any) -> None:
        """gunicorn's lines may quote a request, so they go through the site's log."""
        super().setup(config)
        self.error_log.handlers, self.error_log.propagate = [], True


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return get_wsgi_application()


def _fail(message: str) -> NoReturn:
    print(f"execmap: {message}", file=sys.stderr)
    raise SystemExit(2)


def _set_up() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "governance.settings")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        _fail(str(error))
    gc.freeze()  # As in `main`, for Django's modules.


@contextmanager
def _using_database() -> Iterator[None]:
    """Exits with 2 on a database error. A traceback would exit with 1, which from `verify_log` means tampering."""
    try:
        yield
    except Error as error:
        # Later lines quote the statement or the row.
        cause = scrub(str(error)).partition("\n")[0].rstrip(".")
        _fail(f"Cannot use {database_name()}: {cause}.")


def manage(argv: list[str]) -> None:
    _set_up()
    with _using_database():
        execute_from_command_line(argv)


def serve(*, demo: bool, host: str, port: int) -> None:
    listener = _listen(host, port)
    # Only the flag may ask for made-up data, since only it moves the database aside.
    os.environ["EXECMAP_DEMO"] = str(demo)
    if demo:
        # Made-up data must never reach a real database, queue or mailbox.
        os.environ.update(EXECMAP_DATA_DIR=str(data_dir() / "demo"), DATABASE_URL="", REDIS_URL="", EMAIL_URL="")
    address = f"[{host}]" if ":" in host else host
    os.environ["EXECMAP_ALLOWED_HOSTS"] = f"{address},{os.environ.get('EXECMAP_ALLOWED_HOSTS', '')}"
    os.environ["EXECMAP_SITE_URL"] = environment.text("EXECMAP_SITE_URL", f"http://{address or '127.0.0.1'}:{port}")
    _set_up()
    with _using_database():
        call_command("prepare")
    print(f"execmap is serving http://{address}:{port}/ from {data_dir()}. Ctrl-C stops it.", flush=True)
    _run_server(listener)


def _listen(host: str, port: int) -> socket.socket:
    """Opens the port. `serve` does so first, so that a port in use is reported before a password is shown."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        _fail(f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --host or --port.")


def _run_server(listener: socket.socket) -> None:
    from audits import scheduler  # It needs Django to be set up.

    options: dict[str, Any] = {
        "bind": f"fd://{listener.detach()}",
        "workers": _WORKERS,
        "threads": _THREADS,
        "timeout": 120,
        "graceful_timeout": 5,
        "loglevel": "warning",
        "logger_class": _Log,
        "control_socket_disable": True,
    }

    if not settings.REDIS_URL:
        options["post_worker_init"] = lambda worker: scheduler.start()

    disconnect()
    # A deployment and its posture refer to each other, so only a collection frees them, and an export reads thousands.
    # Full collections can be frequent once they skip what was loaded at the start.
    gc.freeze()
    gc.set_threshold(gc.get_threshold()[0], 1, 1)
    _Server(options).run()
