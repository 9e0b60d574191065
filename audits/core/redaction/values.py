"""Tells a literal secret from a placeholder, a reference or an ordinary setting."""

import re

from audits.core.redaction.names import Holds

# One plain word, so that it is harmless in JSON, TOML, YAML, a URL, a glob and a shell.
MARKER = "__REDACTED_SECRET__"
# Stands for a value that was dropped because the analysis has no use for it. It may or may not have been a secret.
NOT_KEPT = "__NOT_KEPT__"

_SETTINGS = frozenset(
    "true false null none nil yes no on off allow ask deny prompt forbidden read write mask include exclude auto "  # noqa: SIM905
    "enabled disabled disable required optional default never always inherit keyring file env oauth basic bearer "
    "token secret password pass string undefined empty unset unused test key apikey api-key api_key".split()
)
_PLACEHOLDER_WORD = re.compile(
    r"(?<![a-z])(?:your|replace|placeholder|change[-_ ]?(?:me|this|it)|(?:example|sample|dummy|todo|tbd|insert|paste"
    r"|here|redacted|enter|fill|not[-_ ]?(?:set|needed|used|a[-_ ]real))(?![a-z])"
    r"|my[-_](?:api|token|key|secret(?:[-_]key)?$))"
    r"|^(?:enter|insert|put|add)your|^(?:test|fake|mock)[-_](?:api[-_])?(?:token|key)$|^(?:token|key)[-_]value$"
    r"|^(?-i:__[A-Z_]++(?<=__)|@+[A-Z_]++@+)$",
    re.IGNORECASE,
)
_BLANKED = re.compile(r"\.\.\.|…|\*\*\*|(?<![A-Za-z0-9])(?:[xX]{3,}+|0{8,}+)(?![A-Za-z0-9])|^<[^<>]*>$|^\[[^\[\]]*\]$")
_REFERENCE = re.compile(
    r"\$[{(]|\{\{|\{(?:env|file):|^`|^%\w+%|^\{\w+\}$"
    r"|^[a-z][a-z0-9+.-]{0,20}://|^(?:env|file|vault|keychain|arn):|^(?:process\.env|os\.environ|os\.getenv)\b"
)
_VARIABLE = re.compile(r"\$(?:env:)?(?:[A-Z_][A-Z0-9_]*+|[A-Za-z_]++|\d)(?![A-Za-z0-9$])")
_VARIABLE_NAME = re.compile(r"[A-Z]+\d{0,2}(?:_[A-Z]+\d{0,2})+")
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Za-z]:)?[/\\]")
_SYMBOL = re.compile(r"[!#$%^&*?]|@(?![\w-]++\.)")
_WORD_AND_NUMBER = re.compile(r"[A-Za-z]{4}\d{2,}+\Z")
_RUN = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SHORT_WORD = re.compile(r"[a-z-]{1,9}")
_DIGEST = re.compile(r"sha\d+[-:]")


def looks_random(value: str) -> bool:
    """Mixed case and digits, in pieces too short to be words."""
    pieces = _PIECE.findall(value)
    letters = "".join(pieces)
    mixed = letters != letters.lower() and letters != letters.upper() and not letters.isalpha()
    return mixed and len(letters) >= 12 and len(letters) / len(pieces) < 2.7 and not _DIGEST.match(value)


def _mixed_runs(value: str) -> list[str]:
    return [run for run in _RUN.findall(value) if len(run) >= 12 and not run.isalpha() and not run.isdigit()]


def looks_generated(value: str) -> bool:
    """Random, or holding a long run of letters and digits, as hexadecimal keys do."""
    runs = _mixed_runs(value)
    return any(len(_PIECE.findall(run)) >= 4 for run in runs) or bool(_UUID.search(value)) or looks_random(value)


def _looks_chosen(value: str) -> bool:
    """Spelled as people spell passwords: with a symbol, a number after a word, or both cases and a digit."""
    if len(value) < 6 or " " in value or value.lower() == value.upper() or value.lower().startswith(("oauth", "auth0")):
        return False
    mixed = value not in (value.lower(), value.upper()) and any(map(str.isdigit, value))
    return mixed or bool(_SYMBOL.search(value) or _WORD_AND_NUMBER.search(value))


def _is_reference(value: str) -> bool:
    if _REFERENCE.search(value):
        return True
    if not (variable := _VARIABLE.match(value)):
        return False
    # A path, a query or another variable may follow a variable. In "$ecret!2026" the dollar is only a letter.
    rest = value[variable.end() :]
    continues = rest.startswith(("/", "\\")) or any(sign in rest for sign in "$= ")
    return continues or not (rest.startswith(("!", "#", "%", "^")) or _looks_chosen(rest) or looks_generated(rest))


def _only_starts_like_a_path(value: str) -> bool:
    name = _PATH.sub("", value, count=1)
    is_one_word = not any(sign in name for sign in "/\\.*")
    return is_one_word and (looks_generated(name) or bool(_SYMBOL.search(name) and _looks_chosen(name)))


def _only_ends_like_a_glob(value: str, kind: Holds) -> bool:
    word = value.strip("*")
    if any(sign in word for sign in "/* ") or word.startswith("."):
        return False
    is_whole_password = kind is Holds.PASSWORD and value[0] != "*" and word[-1].isalnum()
    return (is_whole_password or _looks_chosen(word) or looks_generated(word)) and is_secret(word, kind)


def is_placeholder(value: str) -> bool:
    if MARKER in value:
        return False
    return bool(_BLANKED.search(value) or _PLACEHOLDER_WORD.search(value)) and not looks_generated(value)


def is_secret(value: str, kind: Holds) -> bool:
    """Whether a whole value, under a name of this kind, is a literal secret."""
    if kind in (Holds.PUBLIC, Holds.UNKNOWN) or len(value) < 4 or not _RUN.search(value):
        return False
    if (
        MARKER in value
        or NOT_KEPT in value
        or value.lower() in _SETTINGS
        or _is_reference(value)
        or is_placeholder(value)
    ):
        return False
    if _VARIABLE_NAME.fullmatch(value):
        return looks_random(value)
    if _PATH.match(value):
        return looks_random(value) or _only_starts_like_a_path(value)
    if value[0] == "*" or value[-1] == "*":
        return looks_random(value) or _only_ends_like_a_glob(value, kind)
    if kind is Holds.PASSWORD or (kind is Holds.MAYBE_PASSWORD and _looks_chosen(value)):
        return True
    if " " in value:
        return kind is Holds.SECRET and looks_generated(value)
    if kind is Holds.SECRET:
        # Local model servers take any word as a key, such as "ollama".
        return len(value) >= 6 and not _SHORT_WORD.fullmatch(value)
    return bool(_mixed_runs(value) or looks_generated(value)) and not _DIGEST.match(value)
