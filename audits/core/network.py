"""Reaches an address that an admin gave, without letting it lead into the network that execmap runs in."""

import ipaddress
import re
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

_CONNECT_SECONDS = 10
_LONGEST_WAIT = timedelta(days=1)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
Address = ipaddress.IPv4Address | ipaddress.IPv6Address


class NetworkError(Exception):
    """Its text never holds the address's path, which may be a credential."""

    def __init__(self, message: str, *, timed_out: bool = False) -> None:
        super().__init__(message)
        self.timed_out = timed_out


def parse_url(text: str, *, allow_private: bool) -> httpx.URL:
    """Checks a URL without a DNS look-up. The addresses behind its name are checked by `resolve`."""
    try:
        url = httpx.URL(text)
        host = url.host  # Decoding it can fail too.
    except (httpx.InvalidURL, ValueError):
        raise NetworkError("This is not a URL.") from None
    if url.scheme not in ("https", "http") or not host:
        raise NetworkError("Give an address that starts with https://.")
    if not re.fullmatch(rb"[\w.:-]+", url.raw_host) or (url.port is not None and not 0 < url.port < 2**16):
        raise NetworkError("The host or the port of this address is not valid.")
    if url.userinfo:
        raise NetworkError("The address may not hold a user name or password.")
    if not allow_private:
        if url.scheme == "http":
            raise NetworkError("Plain http is refused, unless EXECMAP_ALLOW_PRIVATE_TARGETS is set.")
        if url.host.rstrip(".").rpartition(".")[2] == "localhost":
            _refuse_private(url.host, [ipaddress.ip_address("127.0.0.1")])
        try:
            _refuse_private(url.host, [ipaddress.ip_address(url.host)])
        except ValueError:
            return url
    return url


def _is_public(address: Address) -> bool:
    if isinstance(address, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which decides where they lead.
        inner = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        if inner := inner or address.ipv4_mapped or address.sixtofour:
            return _is_public(inner)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def _refuse_private(host: str, addresses: list[Address]) -> None:
    if not all(map(_is_public, addresses)):
        raise NetworkError(f"{host} is a private or loopback address, and EXECMAP_ALLOW_PRIVATE_TARGETS is not set.")


def resolve(url: httpx.URL, *, allow_private: bool) -> list[Address]:
    """The host's checked addresses. Connect to these and not to the name, since a second look-up may give others."""
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NetworkError(f"{url.host} cannot be looked up.") from None
    addresses = list(dict.fromkeys(ipaddress.ip_address(entry[4][0]) for entry in found))
    if not allow_private:
        _refuse_private(url.host, addresses)
    return addresses


@contextmanager
def send(
    request: httpx.Request, *, allow_private: bool, seconds: float, trusted: ssl.SSLContext | None = None
) -> Iterator[httpx.Response]:
    """Gives the reply with its body unread. It follows no redirect, and `seconds` also limits reading the body."""
    url, failure, timed_out = request.url, "no address", False
    addresses = resolve(url, allow_private=allow_private)
    # This honours SSL_CERT_FILE and SSL_CERT_DIR, which the client would ignore along with the proxy variables.
    trusted = trusted or httpx.create_ssl_context()
    with _Deadline(seconds) as deadline:
        for address in addresses[:3]:
            timeout = httpx.Timeout(seconds, connect=min(_CONNECT_SECONDS, deadline.seconds_left))
            try:
                with (
                    httpx.Client(verify=trusted, timeout=timeout, follow_redirects=False, trust_env=False) as client,
                    client.stream(
                        request.method,
                        url.copy_with(host=str(address)),
                        content=request.read(),
                        headers=request.headers,
                        extensions={"sni_hostname": url.raw_host.decode(), "trace": deadline.watch},
                    ) as reply,
                ):
                    yield reply
                    return
            except httpx.HTTPError as error:
                if not deadline.seconds_left:
                    raise NetworkError(f"{url.host} did not reply within {seconds} seconds.", timed_out=True) from None
                if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    raise NetworkError(f"{url.host} gave no proper reply ({type(error).__name__}).") from None
                failure = str(error) or type(error).__name__
                timed_out |= isinstance(error, httpx.ConnectTimeout)
    raise NetworkError(f"Cannot connect to {url.host}: {failure}", timed_out=timed_out)


def retry_after(header: str) -> timedelta | None:
    """The wait that the header asks for, as seconds or as a date. None if it is unreadable or asks for no wait."""
    try:
        if header.isdecimal():
            seconds = float(header)
        else:
            date = parsedate_to_datetime(header)
            seconds = (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    except (ValueError, OverflowError):
        return None
    return timedelta(seconds=min(seconds, _LONGEST_WAIT.total_seconds())) if seconds > 0 else None


class _Deadline(ExitStack):
    """Limits a whole request. httpx limits each read, so a reply that trickles in would never time out.

    Give `watch` to httpx as the `trace` extension. When time is up, the connection is shut and the request fails.
    """

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._ends_at = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return max(self._ends_at - time.monotonic(), 0)

    def watch(self, event: str, info: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            # A copy, since starting TLS takes the original over.
            connection = self.enter_context(info["return_value"].get_extra_info("socket").dup())
            timer = threading.Timer(self.seconds_left, _shut, [connection])
            timer.start()
            self.callback(timer.join)
            self.callback(timer.cancel)


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
