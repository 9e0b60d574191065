"""The servers that a probe starts on loopback: a listener for canaries, and a scripted model that also takes logs."""

import json
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeVar

Json = dict[str, Any]
# From a request's path and body to the events of the reply; None for a request that is not for the model.
Responder = Callable[[str, Json], list[Json] | None]
_Server = TypeVar("_Server", bound=socketserver.TCPServer)
LOGS_PATH = "/v1/logs"


class Listener(socketserver.TCPServer):
    """It notes the first line of each request, then hangs up."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port, self.requests = self.socket.getsockname()[1], list[str]()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self.requests.append("")
        request.settimeout(5)
        with suppress(OSError), request.makefile("rb") as lines:
            self.requests[-1] = lines.readline(2**16).decode(errors="replace")
            request.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        return False


class ModelServer(ThreadingHTTPServer):
    def __init__(self, respond: Responder) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.respond, self.lock = f"http://127.0.0.1:{self.server_port}", respond, threading.Lock()
        self._records: list[Json] = []

    def receive_logs(self, body: Json) -> None:
        scopes = (scope for resource in body.get("resourceLogs", ()) for scope in resource.get("scopeLogs", ()))
        self._records += [record for scope in scopes for record in scope.get("logRecords", ())]

    def logs(self) -> list[str]:
        """Each OTLP record as text, in the order of its own clock."""
        return [json.dumps(record) for record in sorted(self._records, key=_nanoseconds)]

    def has_log_since(self, seconds_ago: float) -> bool:
        """Records are sent in order, so all from before that moment have then arrived."""
        return max(map(_nanoseconds, self._records), default=0) / 1e9 > time.time() - seconds_ago


def _nanoseconds(record: Json) -> int:
    return int(record.get("timeUnixNano", 0)) or int(record.get("observedTimeUnixNano", 0))


class _Handler(BaseHTTPRequestHandler):
    """It refuses every method but POST, so as a proxy it lets nothing out."""

    server: ModelServer

    def do_POST(self) -> None:
        try:
            body = json.loads(self._body())
        except ValueError:
            self.send_error(HTTPStatus.BAD_REQUEST)
            return
        with self.server.lock:
            if self.path == LOGS_PATH:
                self.server.receive_logs(body)
                self._reply("application/json", "{}")
            elif events := self.server.respond(self.path.partition("?")[0], body):
                self._reply("text/event-stream", "".join(map(_event, events)))
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _reply(self, media_type: str, text: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def handle(self) -> None:
        # The agent may be ended in the middle of a request.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _event(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


@contextmanager
def serving(server: _Server) -> Iterator[_Server]:
    with server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
