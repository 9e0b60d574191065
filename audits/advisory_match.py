"""Made by `advisories` and stored by `assessment`. It is in neither, so that a scan need not load the matcher."""

from audits.boundary import Severity
from audits.frozen import Frozen


class AdvisoryMatch(Frozen):
    id: str
    aliases: list[str]
    summary: str
    severity: Severity
    url: str
    # The first later version that this advisory calls fixed. Another advisory may still affect it.
    fixed: str | None
