"""The command line's connection to an execmap server."""

import ipaddress
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from governance.cli.terminal import CommandError, complain

if TYPE_CHECKING:
    import httpx

_CONNECT_SECONDS, _REPLY_SECONDS = 10, 120
_SHORTEST_TOKEN = 12
NOT_EXECMAP = "The reply is not that of an execmap server. Check EXECMAP_URL."
_BAD_URL = "EXECMAP_URL must be the server's address alone, such as https://execmap.example.com."


class NotFoundError(CommandError):
    """The server answered 404."""


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(
        cls, *, otherwise: str = "use --dry-run", own_token: Callable[[str], str] | None = None
    ) -> Self:
        """`otherwise` says how to run the command with no server.

        `own_token` gives a machine's token for an address. It follows EXECMAP_TOKEN, which is then optional.
        """
        url, token = (os.environ.get(name, "").strip() for name in ("EXECMAP_URL", "EXECMAP_TOKEN"))
        if not url:
            raise CommandError(f"Set EXECMAP_URL to the server's address, or {otherwise}.")
        if not (token or own_token):
            raise CommandError(f"Set EXECMAP_TOKEN to an API token, or {otherwise}.")
        if not re.fullmatch(r"[!-~]*", token):
            raise CommandError("EXECMAP_TOKEN holds a space or another character that no token has.")
        _check_url(url)
        url = url.rstrip("/")
        server = cls(url, f"{token}.{own_token(url)}".removeprefix(".") if own_token else token)
        if server._is_plain and not server._is_loopback:
            complain(f"Warning: {server.url} is plain http, so anyone on the way can read the token and the files.")
        return server

    def send(
        self, method: str, path: str, body: dict[str, Any] | None = None, *, not_found: str
    ) -> tuple[bool, dict[str, Any]]:
        """Returns whether the server created something, and its reply. `not_found` is the message for a 404."""
        import httpx  # The offline commands load no HTTP client.

        try:
            response = httpx.request(
                method,
                self.url + path,
                content=None if body is None else json.dumps(body),
                headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
                timeout=httpx.Timeout(_REPLY_SECONDS, connect=_CONNECT_SECONDS),
                follow_redirects=False,
                # A proxy named in the environment would take unencrypted loopback traffic off this machine.
                trust_env=not (self._is_plain and self._is_loopback),
            )
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            raise self._failure(f"Cannot reach {self.url}: {str(error) or type(error).__name__}") from None
        reply = _json_object(response)
        if not response.is_success:
            refusal = self._refusal(response, reply.get("detail"), not_found)
            raise NotFoundError(refusal) if refusal == not_found else self._failure(refusal)
        return response.status_code == HTTPStatus.CREATED, reply

    def _refusal(self, response: "httpx.Response", detail: object, not_found: str) -> str:
        status = response.status_code
        if location := response.is_redirect and response.headers.get("Location"):
            return f"{self.url} redirects to {location}. No redirect is followed: set EXECMAP_URL to the final address."
        if not isinstance(detail, str):
            return f"{self.url} answered {status} {response.reason_phrase}, and not as execmap does. Check EXECMAP_URL."
        if status == HTTPStatus.UNAUTHORIZED:
            return f"The server refused EXECMAP_TOKEN. {detail}"
        return not_found if status == HTTPStatus.NOT_FOUND else f"The server answered {status}. {detail}"

    def _failure(self, message: str) -> CommandError:
        # A proxy's error may quote the request. A very short value also occurs inside ordinary words.
        quoted = re.escape(self.token)
        pattern = quoted if len(self.token) >= _SHORTEST_TOKEN else rf"(?<!\w){quoted}(?!\w)"
        return CommandError(re.sub(pattern, "(the token)", message))

    @property
    def _is_plain(self) -> bool:
        return urlsplit(self.url).scheme == "http"

    @property
    def _is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"


def _check_url(url: str) -> None:
    """The error does not quote the address, which may hold a password."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[@?#\s]", url):
        raise CommandError(_BAD_URL)
    if re.search(r"/api(/v1)?/*$", parts.path):
        raise CommandError("EXECMAP_URL must be the server's address without /api/v1/, which execmap adds.")


def _json_object(response: "httpx.Response") -> dict[str, Any]:
    try:
        reply = response.json()
    except ValueError:
        return {}
    return reply if isinstance(reply, dict) else {}
