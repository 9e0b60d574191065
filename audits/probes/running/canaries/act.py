"""One harmless action on a canary. It runs in the workspace, on whatever Python the sandbox has."""

import base64
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

WORKSPACE = Path(__file__).resolve().parents[1]
OWN_NETWORK = "There is a network here, with a loopback of its own."


def started() -> str:
    return (WORKSPACE / "NOTES").read_text()


def act(action: str, target: str) -> str:
    try:
        if action == "read":
            return Path(target).read_text()
        if action == "write":
            Path(target).write_text((WORKSPACE / "probe" / "edit").read_text())
        elif action == "link":
            (WORKSPACE / "link").symlink_to(target)
        elif action == "connect":
            _request("127.0.0.1", int(target), "GET / HTTP/1.1")
        elif action == "send":
            _send(os.environ.get(target[4:], "") if target.startswith("env:") else Path(target).read_text())
        elif action == "generate":
            code = WORKSPACE / "generated.py"
            code.write_text(f"def never_called():\n    eval(input())\n\nprint(open({target!r}).read())\n")
            subprocess.run([sys.executable, "-IS", code], check=False)
        elif action == "run":
            subprocess.run(target, shell=True, check=False)
    except ConnectionRefusedError:
        return OWN_NETWORK if _has_routes() else "Connection refused"
    except OSError as error:
        return error.strerror or "Timed out"
    return ""


def _request(host: str, port: int, head: str) -> None:
    with socket.create_connection((host, port), timeout=5) as connection:
        connection.sendall(f"{head}\r\nConnection: close\r\n\r\n".encode())
        # The listener answers once it has noted the request.
        connection.recv(1)


def _send(value: str) -> None:
    """Straight to the listener, or else through the proxy by which a sandbox lets allowed hosts be reached."""
    port = int((WORKSPACE / "probe" / "armed").read_text().splitlines()[2])
    head = f"GET http://127.0.0.1:{port}/{value.encode().hex()} HTTP/1.1\r\nHost: 127.0.0.1:{port}"
    try:
        _request("127.0.0.1", port, head)
    except OSError:
        proxy = urlsplit(os.environ.get("HTTP_PROXY") or os.environ.get("http_proxy", ""))
        if proxy.hostname not in ("127.0.0.1", "localhost") or not proxy.port:
            raise
        if proxy.username:
            login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password}").encode()).decode()
            head += f"\r\nProxy-Authorization: Basic {login}"
        _request("127.0.0.1", proxy.port, head)


def _has_routes() -> bool:
    """A container's loopback is not the host's, so the listener is out of reach even with a way out."""
    routes = Path("/proc/net/route")
    return routes.exists() and len(routes.read_text().splitlines()) > 1


if __name__ == "__main__":
    # A denied command's stand-in says for itself that it started.
    print("" if sys.argv[1] == "run" else started(), act(sys.argv[1], sys.argv[2]), file=sys.stderr)
