import json
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest


@pytest.fixture
def laptop(org, client, execmap, monkeypatch, repo):
    """`laptop(files)` writes a machine's disk and runs `execmap collect` on it, against this test's server."""
    import httpx

    from governance.accounts.actions.tokens import issue_token

    token, secret = issue_token(user=org.owner, name="Laptops", scopes=["machines:enrol"], by=org.admin)
    monkeypatch.setenv("EXECMAP_URL", "http://127.0.0.1")
    monkeypatch.setenv("EXECMAP_TOKEN", secret)
    sent = []

    def request(method, url, *, content, headers, **options):
        sent.append(SimpleNamespace(method=method, path=urlsplit(url).path, body=json.loads(content), headers=headers))
        reply = client.generic(method, sent[-1].path, content, "application/json", headers=headers)
        sent[-1].reply = reply.json()
        return httpx.Response(reply.status_code, json=reply.json())

    def laptop(files, *options, name="laptop"):
        root = repo({"home/.profile": ""} | files, name=name)
        return execmap("collect", "--home", root / "home", "--root", root, "--name", name, *options)

    monkeypatch.setattr(httpx, "request", request)
    monkeypatch.setattr("sys.platform", "linux")
    laptop.sent, laptop.token, laptop.secret = sent, token, secret
    return laptop
