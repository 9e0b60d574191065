"""Whether a finding's fix can be followed without guessing."""

import re

from audits.core.assessment.remedies import NOT_EDITS

_POINTS = re.compile(r"(?:^|^In `[^`]+`, |\. )\w+ (?:it|them|that (?:setting|path|socket|rule|key))\b(?! as `)")


def vagueness(finding):
    """What the fix leaves open. Empty where it names its file, and a key or a value."""
    fix = finding.fix
    if _POINTS.search(fix) and not re.search(r"`[^`]+`.*\. ", re.sub(r"^In `[^`]+`, ", "", fix)):
        return "it points at something without naming it"
    is_setting = finding.file or finding.subject in ("isolation", "access-control", "egress")
    if not is_setting or finding.rule in (*NOT_EDITS, "test-failed") or fix.startswith("No edit"):
        return ""
    if not fix.startswith("In `") and f"`{finding.file}`" not in fix:
        return "it names no file"
    return "" if "`" in re.sub(r"^In `[^`]+`", "", fix) or re.search(r"line \d", fix) else "it names no key"
