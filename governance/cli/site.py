"""The commands that need Django."""

import os
import socket
import sys
from typing import Any, NoReturn

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line
from django.db import OperationalError

from governance.datadir import data_dir
from governance.memory import collect_seldom, settle

_WORKERS, _THREADS = 2, 4


def _fail(message: str) -> NoReturn:
    print(f"execmap: {message}", file=sys.stderr)
    raise SystemExit(2)


def _set_up() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "governance.settings")
    collect_seldom()
    try:
        django.setup()
    except ImproperlyConfigured as error:
        _fail(str(error))


def manage(argv: list[str]) -> None:
    _set_up()
    execute_from_command_line(argv)


def serve(*, demo: bool, host: str, port: int) -> None:
    listener = _listen(host, port)
    if demo:
        # Made-up data must never reach a real database, queue or mailbox.
        os.environ.update(EXECMAP_DATA_DIR=str(data_dir() / "demo"), EXECMAP_DEMO="1", DATABASE_URL="", REDIS_URL="")
        os.environ["EMAIL_URL"] = ""
    address = f"[{host}]" if ":" in host else host
    os.environ["EXECMAP_ALLOWED_HOSTS"] = f"{address},{os.environ.get('EXECMAP_ALLOWED_HOSTS', '')}"
    os.environ.setdefault("EXECMAP_SITE_URL", f"http://{address}:{port}")
    _set_up()
    try:
        call_command("prepare", demo=demo)
    except OperationalError as error:
        _fail(f"Cannot use the database: {error}")
    print(f"execmap is serving http://{address}:{port}/ from {data_dir()}. Ctrl-C stops it.", flush=True)
    _run_server(listener)


def _listen(host: str, port: int) -> socket.socket:
    """Taken first, so that a port in use is reported before a password is shown."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        _fail(f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --host or --port.")
    # gunicorn sets this too late for a client that connects during start-up, whose every reply would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _run_server(listener: socket.socket) -> None:
    from django.conf import settings
    from gunicorn.app.base import BaseApplication
    from gunicorn.glogging import Logger

    from audits import scheduler
    from governance import urls  # noqa: F401  Loaded once here, and not by each worker's first request.
    from governance.outages import disconnect
    from governance.wsgi import application

    class Log(Logger):  # type: ignore[misc]
        def setup(self, config: Any) -> None:
            """Its lines may quote a request, so they go through the site's log."""
            super().setup(config)
            self.error_log.handlers, self.error_log.propagate = [], True

    options: dict[str, Any] = {
        "bind": f"fd://{listener.detach()}",
        "workers": _WORKERS,
        "threads": _THREADS,
        "timeout": 120,
        "graceful_timeout": 5,
        "loglevel": "warning",
        "logger_class": Log,
        "control_socket_disable": True,
    }

    if not settings.REDIS_URL:
        options["post_worker_init"] = lambda worker: scheduler.start()

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            return application

    disconnect()
    settle()
    Server().run()
