"""The words by which people say yes, no or that they do not know."""

import re

from audits.regexes import lazy_regex

_YES_OR_NO = dict.fromkeys(["yes", "y", "true", "1", "on", "✓", "✔"], True)
_YES_OR_NO |= dict.fromkeys(["no", "n", "false", "0", "off", "none"], False)
_UNKNOWN = {"unknown", "dontknow", "donotknow", "notknown", "notsure", "unsure", "na", "null", "nan", "tbd", "tbc"}
_NOT_YET = {"notyet", "noneyet", "planned", "todo", "pending", "inprogress", "never", "notdone", "notapplicable"}
_DENIAL = lazy_regex(
    r"(?<![^\s(])(no|nope|not|none|nobody|never|nothing|cannot|\w+n['\u2019]t|n/a|tb[acd]|todo|unknown|unsure|planned"
    r"|pending|roadmap|in progress|coming soon|#[a-z/0]+[!?])[.,;:!)]*(?!\S)",
    re.IGNORECASE,
)


def _words(text: str) -> str:
    """Less is folded than in a title, since `*.na` and `["null"]` are values."""
    return re.sub(r"(?<=\w)[ '’/.](?=\w)|^#|[.?]$", "", text.casefold())


def is_blank(text: str) -> bool:
    return not text.strip("?-–—") or _words(text) in _UNKNOWN


def yes_or_no(text: str) -> bool | None:
    return _YES_OR_NO.get(text.casefold().removesuffix("."))


def says_none(text: str, label: str | None = None) -> bool:
    """`label` is a fact's own word for it, such as "Nobody"."""
    is_label = label is not None and _letters(text) == _letters(label)
    return is_label or yes_or_no(text) is False or _words(text) in _NOT_YET


def says_only_none(text: str) -> bool:
    """Without the words that could also be a name, such as a server called "todo" or the command `false`."""
    return _words(text) in ("none", "no", "noneyet", "notyet", "notapplicable")


def denies(text: str) -> bool:
    """Whether English text has a word that denies or defers."""
    return _DENIAL.search(text) is not None


def is_remark(text: str, label: str | None = None) -> bool:
    """Any name claims a control, so "we have never run any" must not be taken for one. A plain "no" is understood."""
    return denies(text) and not is_blank(text.strip()) and not says_none(text.strip(), label)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
