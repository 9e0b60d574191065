import time
from pathlib import Path
from typing import Any

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from audits.models import Machine
from governance.accounts.models import Token
from governance.outages import writing_to_data_folder

_MINUTE = 60


class TokenThrottle(BaseThrottle):
    """Counts a token's requests in each minute of the clock, as the length of a file that all processes append to."""

    def allow_request(self, request: Request, view: Any) -> bool:
        if not (settings.API_REQUESTS_A_MINUTE and isinstance(request.auth, Token | Machine)):
            return True
        digest = request.auth.digest if isinstance(request.auth, Token) else request.auth.token_digest
        with writing_to_data_folder():
            return bool(_count_request(digest) <= settings.API_REQUESTS_A_MINUTE)

    def wait(self) -> float:
        return _MINUTE - time.time() % _MINUTE


def _count_request(digest: str) -> int:
    folder: Path = settings.DATA_DIR / "requests"
    tally = folder / f"{digest}.{int(time.time() // _MINUTE)}"
    folder.mkdir(mode=0o700, exist_ok=True)
    with tally.open("ab", buffering=0) as file:
        file.write(b".")
        count = file.tell()
    if count == 1:
        for earlier in folder.glob(f"{digest}.*"):
            if earlier.name < tally.name:
                earlier.unlink(missing_ok=True)
    return count
