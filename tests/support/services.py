"""Throwaway services on free loopback ports."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def postgresql_programs():
    """The folder that holds initdb, or None. Debian keeps it off PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class PostgreSQL:
    """A new, empty server, or the one kept in `folder`. Its `url` never holds the password."""

    def __init__(self, password=None, *, folder=None, settings="-c fsync=off -c jit=off"):
        port = free_port()
        self.url, self._password = f"postgres://execmap@127.0.0.1:{port}/postgres", password
        self._folder, self._options = folder, f"-p {port} -c listen_addresses=127.0.0.1 {settings}"
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None

    def __enter__(self):
        with ExitStack() as undo:
            self._folder = self._folder or undo.enter_context(tempfile.TemporaryDirectory(prefix="execmap-pg-"))
            if self._user:
                shutil.chown(self._folder, self._user)
            Path(self._folder, "password").write_text(self._password or "")
            access = ["--auth=scram-sha-256", "--pwfile=password"] if self._password else ["--auth=trust"]
            if not Path(self._folder, "data").exists():
                self._run("initdb", "--username=execmap", *access, "--encoding=UTF8", "--no-locale", "--no-sync")
            self.start()
            undo.callback(self.crash)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_):
        self._undo.close()

    def start(self):
        options = f"{self._options} -k {self._folder}"
        self._run("pg_ctl", "--wait", "--log", f"{self._folder}/log", "--options", options, "start")

    def crash(self):
        """It stops with no checkpoint, and must recover when it starts."""
        if Path(self._folder, "data", "postmaster.pid").exists():
            self._run("pg_ctl", "--wait", "--mode=immediate", "stop")

    def _run(self, program, *arguments):
        command = [postgresql_programs() / program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def postgresql(password=None, **options):
    """Yields the URL of such a server."""
    with PostgreSQL(password, **options) as server:
        yield server.url


def new_database(server_url, name, password=None):
    """Returns its URL."""
    with psycopg.connect(server_url, password=password, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"
