"""Whether a probe observed a result, or a person attested it."""

import re
from typing import Literal

Basis = Literal["observed", "attested"]


def basis_of(method: str, subject: str, external_id: str) -> Basis:
    """Only a probe's report is stored under such an id. A person who chooses the method "probe" still attests."""
    is_reported = method == "probe" and re.fullmatch(f"probe:[a-z0-9-]{{1,64}}:{re.escape(subject)}", external_id)
    return "observed" if is_reported else "attested"
