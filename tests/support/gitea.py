"""A real Gitea on loopback, started once for all tests. Mark a test with `needs_gitea`, and give it its own owner."""

from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import pytest

from tests.support.processes import Process, bare_environment, output_of
from tests.support.repositories import make_repository
from tests.support.services import free_port

_PROGRAM = Path(__file__).parents[2] / ".tools" / "gitea" / "bin" / "gitea"
needs_gitea = pytest.mark.skipif(not _PROGRAM.exists(), reason="Gitea is not installed; run `make tools`.")

# The least that the manual asks for.
READ_SCOPES = ["read:organization", "read:repository"]
WRITE_SCOPES = ["write:repository", "write:issue", "read:user"]
ADMIN, _PASSWORD = "boss", "only-for-this-test"
_SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[repository]
ROOT = {home}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = bcrypt$4
[api]
MAX_RESPONSE_ITEMS = 2
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    """Its lists have two entries to a page. `read_token` and `write_token` are the admin's, with the least scopes."""

    def __init__(self, url, home, client):
        self.url, self._home, self._client, self._numbers = url, home, client, count()
        self.read_token, self.write_token = self.token(READ_SCOPES), self.token(WRITE_SCOPES)

    def call(self, method, path, **fields):
        """Calls the API as the admin."""
        reply = self._client.request(method, path, json=fields or None)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def token(self, scopes):
        return self.call("POST", f"users/{ADMIN}/tokens", name=f"token-{next(self._numbers)}", scopes=scopes)["sha1"]

    def add_organization(self):
        """Returns its name."""
        return self.call("POST", "orgs", username=f"org{next(self._numbers)}")["username"]

    def folder(self, name):
        """The bare repository. `add_commit` changes it without Gitea's hooks, each of which starts the program."""
        return self._home / "repositories" / f"{name}.git"

    def add_repository(self, name, files=None, **settings):
        """Adds `owner/name`, which is private unless `settings` say otherwise."""
        make_repository(self.folder(name), files)
        self.call("POST", f"admin/unadopted/{name}")
        if settings:
            self.call("PATCH", f"repos/{name}", **settings)


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("gitea"), free_port()
    url, environment = f"http://127.0.0.1:{port}", bare_environment(home)
    (home / "app.ini").write_text(_SETTINGS.format(home=home, port=port))
    program = [_PROGRAM, "--work-path", home, "--config", home / "app.ini"]

    def answers():
        with suppress(httpx.TransportError):
            return client.get(f"{url}/api/healthz", auth=None).is_success

    with (
        Process("gitea", [*program, "web"], environment) as server,
        httpx.Client(base_url=f"{url}/api/v1/", auth=(ADMIN, _PASSWORD), trust_env=False, timeout=60) as client,
    ):
        server.wait_for(answers, "Gitea to start")
        account = ["--username", ADMIN, "--password", _PASSWORD, "--email", "boss@example.com", "--admin"]
        output_of([*program, "admin", "user", "create", *account, "--must-change-password=false"], environment)
        yield Gitea(url, home, client)
