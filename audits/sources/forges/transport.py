"""Carries every call to a forge's API. Only this holds the token, so no library can log it or send it elsewhere."""

import time
from datetime import timedelta
from functools import cached_property
from ssl import SSLContext

import httpx

from audits.core.network import NetworkError, retry_after, send
from audits.sources.types import Connection, SourceError, origin

TIMEOUT_SECONDS, MAX_REPLY_BYTES, MAX_PAGES = 60, 32 * 1024 * 1024, 5000
# A longer wait is left to the caller, so that no worker sleeps through it.
_LONGEST_SLEEP, _TRIES = timedelta(seconds=5), 4
_CAUSES = {
    401: "The token is missing, wrong or expired",
    403: "The token may not do this; check its scope",
    404: "It does not exist, or the token cannot see it",
}


class ForgeTransport(httpx.BaseTransport):
    """Raises SourceError for any reply but a success."""

    def __init__(self, connection: Connection, server: httpx.URL, token_header: tuple[str, str]) -> None:
        self._connection, self._server, self._token_header = connection, origin(server), token_header
        # How many replies have named a next page.
        self.pages_turned = 0

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if origin(request.url) != self._server:
            raise SourceError(f"{self._server.host} named another server, to which the token is not sent.")
        name, scheme = self._token_header
        reply = self._exchange(request, {name: scheme + self._connection.token} if self._connection.token else {})
        if reply.has_redirect_location:
            raise SourceError(f"{self._server.host} redirects, which is not followed. Has the address changed?")
        if not reply.is_success:
            cause = _CAUSES.get(reply.status_code, "The server refused")
            said = self._connection.quote(reply.text) if _is_json(reply) else reply.reason_phrase
            where = f"HTTP {reply.status_code} for {self._connection.quote(request.url.path)}"
            raise SourceError(f"{cause} ({where}: {said}).", status=reply.status_code)
        if reply.headers.get("X-GitHub-SSO", "").startswith("partial-results"):
            raise SourceError("The list is not whole: authorize the token for each organization's single sign-on.")
        if link := reply.links.get("next"):
            reply.headers["Link"] = f'<{self._next_page(request.url, link["url"])}>; rel="next"'
        return reply

    def is_api(self, url: httpx.URL) -> bool:
        """Whether an API answers there. It asks without the token, since another application may."""
        reply = self._exchange(httpx.Request("GET", url), {})
        return reply.status_code in (200, 401, 403) and _is_json(reply)

    def _exchange(self, request: httpx.Request, headers: dict[str, str]) -> httpx.Response:
        sent = httpx.Request(request.method, request.url, headers=request.headers, content=request.read())
        sent.headers.update({"User-Agent": "execmap", "Accept-Encoding": "identity", **headers})
        for tries_left in reversed(range(_TRIES)):
            reply = self._read(sent)
            if (wait := _wait(reply)) is None:
                return reply
            if wait > _LONGEST_SLEEP or not tries_left:
                break
            time.sleep(wait.total_seconds())
        raise SourceError(f"The rate limit of {self._server.host} is used up.", retry_after=wait)

    @cached_property
    def _trusted(self) -> SSLContext:
        return httpx.create_ssl_context()

    def _read(self, request: httpx.Request) -> httpx.Response:
        body, private = bytearray(), self._connection.allow_private
        try:
            with send(request, allow_private=private, seconds=TIMEOUT_SECONDS, trusted=self._trusted) as reply:
                for piece in reply.iter_bytes():
                    body += piece
                    if len(body) > MAX_REPLY_BYTES:
                        raise SourceError(f"The server's reply is over the limit of {MAX_REPLY_BYTES >> 20} MiB.")
        except NetworkError as error:
            raise SourceError(str(error)) from None
        # It is unpacked already.
        reply.headers.pop("Content-Encoding", None)
        return httpx.Response(reply.status_code, headers=reply.headers, content=bytes(body))

    def _next_page(self, asked: httpx.URL, link: str) -> httpx.URL:
        self.pages_turned += 1
        following = asked.join(link)
        if origin(following) != self._server:
            # A forge behind a proxy often knows itself by another name. The query says which page is next.
            following = asked.copy_with(query=following.query)
        if following == asked or not following.query or self.pages_turned > MAX_PAGES:
            raise SourceError("The list is not whole: the server's links to its next page lead to no end.")
        return following


def _is_json(reply: httpx.Response) -> bool:
    return "json" in reply.headers.get("Content-Type", "")


def _wait(reply: httpx.Response) -> timedelta | None:
    """How long the reply asks to wait. None unless it is a refusal for the rate limit."""
    headers, status = reply.headers, reply.status_code
    if status in (403, 429, 503) and "Retry-After" in headers:
        return retry_after(headers["Retry-After"]) or timedelta(seconds=1)
    # GitHub's headers, then GitLab's. Both give the moment as seconds since 1970.
    for prefix in ("X-RateLimit", "RateLimit") if status in (403, 429) else ():
        if headers.get(f"{prefix}-Remaining") == "0" and (reset := headers.get(f"{prefix}-Reset", "")).isdecimal():
            return retry_after(str(int(reset[:12]) - int(time.time()))) or timedelta(seconds=1)
    is_limited = status == 429 or (status == 403 and "rate limit" in reply.text.lower())
    return timedelta(minutes=1) if is_limited else None
