"""A real SMTP server and a real HTTP receiver, on loopback."""

import email
import email.policy
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from aiosmtpd.controller import Controller

from tests.support.services import free_port


@contextmanager
def smtp_server():
    """Yields its `port` and the `mail` that it took. It refuses mail while `refusing` is set."""
    seen = SimpleNamespace(port=free_port(), mail=[], refusing=False)

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            if seen.refusing:
                return "451 Try later"
            seen.mail.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    controller = Controller(Handler(), hostname="127.0.0.1", port=seen.port, server_hostname="localhost")
    controller.start()
    try:
        yield seen
    finally:
        controller.stop()


@contextmanager
def http_receiver():
    """Yields its `url` and the `posts` that it got. It answers with `headers`, and `statuses` in turn, then 204."""
    seen = SimpleNamespace(posts=[], statuses=[], headers={"Location": "/elsewhere"})

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            seen.posts.append(SimpleNamespace(path=self.path, headers=dict(self.headers), body=body))
            self.send_response(seen.statuses.pop(0) if seen.statuses else 204)
            for name, value in seen.headers.items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    # Each post would otherwise load the public authorities, which is most of its time.
    no_authorities = patch.dict(os.environ, SSL_CERT_FILE="", SSL_CERT_DIR=str(Path(__file__).parent))
    with no_authorities, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        seen.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield seen
        finally:
            server.shutdown()
