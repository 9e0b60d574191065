"""Posts to an address that an admin gave, without letting it reach into the network that execmap runs in."""

from collections.abc import Mapping
from datetime import datetime, timedelta

import httpx
from standardwebhooks.webhooks import Webhook

from audits.core.network import NetworkError, parse_url, retry_after, send

# For the whole request. Standard Webhooks recommends 15 to 30 seconds, and a dead address first still leaves 15.
TIMEOUT_SECONDS = 25
_BUSY = (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.BAD_GATEWAY, httpx.codes.GATEWAY_TIMEOUT)


class DeliveryError(Exception):
    """Its text never holds the target's path, which may be a credential."""

    def __init__(
        self, message: str, *, is_gone: bool = False, is_busy: bool = False, retry_after: timedelta | None = None
    ) -> None:
        super().__init__(message)
        self.is_gone, self.is_busy, self.retry_after = is_gone, is_busy, retry_after


def post(target: str, body: str, headers: Mapping[str, str], *, allow_private: bool) -> int:
    """Returns the status of a successful reply, or raises DeliveryError. It follows no redirect and reads no body."""
    sent = {"Content-Type": "application/json", "User-Agent": "execmap", **headers}
    try:
        url = parse_url(target, allow_private=allow_private)
        request = httpx.Request("POST", url, content=body.encode(), headers=sent)
        with send(request, allow_private=allow_private, seconds=TIMEOUT_SECONDS) as reply:
            return _success(reply)
    except NetworkError as error:
        raise DeliveryError(str(error), is_busy=error.timed_out) from None


def _success(reply: httpx.Response) -> int:
    status = reply.status_code
    if reply.is_success:
        return status
    raise DeliveryError(
        f"HTTP {status}" + (", a redirect, which is not followed" if httpx.codes.is_redirect(status) else ""),
        is_gone=status == httpx.codes.GONE,
        is_busy=status in _BUSY,
        retry_after=retry_after(reply.headers.get("Retry-After", "")),
    )


def signature_headers(secret: str, message_id: str, body: str, now: datetime) -> dict[str, str]:
    """The headers that the Standard Webhooks specification asks for."""
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
