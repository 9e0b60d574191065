"""Finds secrets in text outside quotes. Every pattern is anchored or bounded, so that the time is linear."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from audits.core.redaction.names import Holds, holds
from audits.core.redaction.values import MARKER, is_placeholder, is_secret, looks_generated, looks_random


class SecretSpan(NamedTuple):
    start: int
    end: int
    # Put around the marker where it replaces a number, which would otherwise break the file's syntax.
    quote: str = ""


SCHEME = re.compile(r"(?:bearer|basic|token|bot|api-?key|key|ssws)(?: +|%20)|pass:", re.IGNORECASE)
# What YAML allows between a key and its value: an anchor, and a tag that leaves the value a literal.
YAML_PROPERTIES = r"(?>(?:&[\w.-]++|!!\w++|!override)[ \t]++){0,2}+"
_ISSUERS = tuple(
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp- sk_live_ sk_test_ "  # noqa: SIM905
    "rk_live_ rk_test_ whsec_ AIza ya29. GOCSPX- ATATT sk-ant- sk-proj- sk-or- sk-svcacct- lin_api_ dckr_pat_ "
    "dop_v1_ shpat_ sntrys_ sntryu_ hvs.".split()
)
# Ordinary words start with these too.
_VAGUE_ISSUERS = tuple("sk- npm_ hf_ pypi- tvly- pplx- xai- gsk_ ntn_ secret_ sbp_ figd_ ctx7sk- fc- dapi".split())  # noqa: SIM905
# A lookahead, since one token may start inside another.
_ISSUED_TOKEN = re.compile(
    r"(?<![\w-])(?=[\w.-]{16})(?=(?P<token>"
    rf"(?:{'|'.join(map(re.escape, _ISSUERS))})[\w-]{{12,}}+|(?:{'|'.join(_VAGUE_ISSUERS)})(?P<vague>[\w-]{{20,}}+)"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+|SG\.[\w-]{16,}+\.[\w-]{16,}+))",
    re.ASCII,
)
_NAMED = re.compile(
    rf"(?<![\w.-])(?P<name>[\w.-]++)(?P<joint>[ \t]*+=(?!=)[ \t]*+|:(?![-=/:])[ \t]*+{YAML_PROPERTIES})"
    r"|(?<![\w.-])(?P<flag>--?[A-Za-z][\w-]*+)(?:[ \t]++|\n[ \t#]*+-[ \t]++)(?!-)"
)
_WORD = re.compile(r"""[^\s"'`;&|<>(),\\]{1,4096}""")
_SHELL_WORD = re.compile(r"""(?:[^\s"'`;&|<>()\\]|&(?![&\s]|\w+=)){1,4096}""")
_REST_OF_LINE = re.compile(r"[^\s\[{|>&*!#\"'](?:[^\n #]|(?<! )#| (?! *+(?:#|$))){0,4096}", re.MULTILINE)
_LINE_START = re.compile(r"\n[ \t#/-]*+(?:export )?\Z")
_NUMBER = re.compile(r"\d+")
_DEFAULT = re.compile(r"\$\{(?:(?:localEnv|containerEnv|env):(\w++):|(\w++):?[-=])([^${}\n]++)\}")
_BEARER = re.compile(r"\b(?:Bearer|Basic) +([\w.~+/=-]{8,}+)", re.IGNORECASE)
_USER_INFO = re.compile(r"://(?:(?P<user>[^\s/:@]*+):(?P<password>[^\s/]{1,512})|(?P<alone>[^\s/:@]++))@")
# A password may hold a slash that nobody escaped. What starts like a port is a port.
_SLASHED_PASSWORD = re.compile(
    r"://[\w.%+-]*+:(?!\d++[/?#]|[$*<{])([^\s/@]{0,128}+/[^\s@]{0,128}+(?>@[^\s/@]{0,64}+(?=@))*+)@"
)
_HAS_AT_IN_PATHS = ("http", "https", "ws", "wss", "ssh", "git", "file", "docker", "oci")
_URL = re.compile(r"\bhttps?://[^\s?#]++")
_CAPABILITY_URL = re.compile(r"mcp|hook|/sse\b|/bot\d", re.IGNORECASE)
_SEGMENT = re.compile(r"(?<=[/:])[\w=-]{20,}+")
_SETTING = re.compile(
    r"\b(?:set|add|setx) [\w./:@-]{0,80}(?i:token|password|secret|_key|requirepass) ([^\s)-][^\s)]*+)"
)
# What a dev container gives a throwaway database. A variable's value is dropped all the same.
_STOCK_PASSWORD = re.compile(r"\b(?:POSTGRES|MYSQL|MARIADB)_(?:ROOT_)?PASSWORD(?:=|: )(?:postgres|mysql|root)\Z")
_LONE_WORD = re.compile(r"(?<![^\s=(}\[,])[A-Za-z0-9+][A-Za-z0-9+/_-]{15,}+={0,2}(?![^\s),;&\]:$])")


def value_span(text: str, start: int, end: int, kind: Holds) -> SecretSpan | None:
    """The secret in a value, less a scheme such as Bearer before it and a rule's wildcard after it."""
    if scheme := SCHEME.match(text, start, end):
        start = scheme.end()
    if text.endswith(":*", start, end):
        end -= 2
    if _STOCK_PASSWORD.search(text, max(start - 30, 0), end):
        return None
    return SecretSpan(start, end) if is_secret(text[start:end], kind) else None


def bare_spans(text: str, kind: Holds, *, whole_lines: bool) -> Iterator[SecretSpan]:
    """`kind` is that of the name over this text. `whole_lines` is set outside any string, where YAML's values lie."""
    yield from _issued_tokens(text)
    public: set[int] = set()
    yield from _named_values(text, public, whole_lines=whole_lines)
    yield from _defaults(text, kind)
    yield from _in_urls(text)
    yield from _in_commands(text)
    if kind is not Holds.PUBLIC:
        for word in _LONE_WORD.finditer(text):
            beside_reference = kind in (Holds.PASSWORD, Holds.SECRET) and is_secret(word[0], Holds.MAYBE_SECRET)
            if word.start() not in public and MARKER not in word[0] and (beside_reference or _is_random_word(word[0])):
                yield SecretSpan(*word.span())


def _is_random_word(word: str) -> bool:
    # A path or a model's name has short parts; a key has at least one long one.
    return looks_random(word) and any(len(part) >= 14 and looks_random(part) for part in re.split("[/_-]", word))


def _issued_tokens(text: str) -> Iterator[SecretSpan]:
    for match in _ISSUED_TOKEN.finditer(text):
        vague = match["vague"]
        if vague and not (looks_generated(vague) or (vague.isalnum() and len(vague) >= 32)):
            continue
        if MARKER not in match["token"] and not is_placeholder(match["token"]):
            yield SecretSpan(*match.span("token"))


def _named_values(text: str, public: set[int], *, whole_lines: bool) -> Iterator[SecretSpan]:
    done = 0
    for match in _NAMED.finditer(text):
        kind, start = holds(match["name"] or match["flag"]), match.end()
        if kind is Holds.PUBLIC:
            public.add(start)
        if kind in (Holds.PUBLIC, Holds.UNKNOWN) or start < done:
            continue
        joint = match["joint"] or ""
        leads_line = whole_lines and bool(_LINE_START.search(text, max(0, match.start() - 80), match.start()))
        scheme = SCHEME.match(text, start)
        if leads_line and joint.endswith((" ", "\t")):
            value = _REST_OF_LINE.match(text, start)
        else:
            pattern = _SHELL_WORD if kind is Holds.PASSWORD and ":" not in joint else _WORD
            value = pattern.match(text, scheme.end() if scheme else start)
            if value and not scheme and _may_be_prose(joint, value[0]):
                kind = Holds.MAYBE_PASSWORD if kind is Holds.PASSWORD else Holds.MAYBE_SECRET
        if not value or (whole_lines and joint.startswith(": ") and is_alias(value[0])):
            continue
        done = value.end()
        if span := _unbracketed(text, value, kind):
            is_number = whole_lines and "=" in joint and joint != "=" and _NUMBER.fullmatch(text, span.start, span.end)
            yield span._replace(quote='"') if is_number else span


def is_alias(value: str) -> bool:
    """YAML's reference to an anchor."""
    return value.startswith("*") and value[1:].rstrip("]}").replace("-", "_").isidentifier()


def _may_be_prose(joint: str, value: str) -> bool:
    """As in "missing token: check the vault", "npm run token:refresh" and "the --token option"."""
    return joint == ":" or (joint != "=" and value.rstrip(".:*").replace("-", "").isalpha())


def _unbracketed(text: str, value: re.Match[str], kind: Holds) -> SecretSpan | None:
    word = value[0]
    if word[0] in "[{" or (word.endswith("$") and text.startswith("(", value.end())):
        return None
    closes_outside = "{" not in word and "[" not in word
    return value_span(text, value.start(), value.start() + len(word.rstrip("]},") if closes_outside else word), kind)


def _defaults(text: str, outer: Holds) -> Iterator[SecretSpan]:
    for match in _DEFAULT.finditer(text):
        before = re.search(r"([\w-]+)(?:=|: )\Z", text[max(0, match.start() - 60) : match.start()])
        for kind in (holds(match[1] or match[2]), outer, holds(before[1] if before else "")):
            if span := value_span(text, *match.span(3), kind):
                yield span
        if holds(match[1] or match[2]) is not Holds.PUBLIC and MARKER not in match[3] and _is_random_word(match[3]):
            yield SecretSpan(*match.span(3))


def _in_urls(text: str) -> Iterator[SecretSpan]:
    for match in _USER_INFO.finditer(text):
        for part in ("password", "user", "alone"):
            if match[part] and is_secret(match[part], Holds.PASSWORD if part == "password" else Holds.MAYBE_SECRET):
                yield SecretSpan(*match.span(part))
    for match in _SLASHED_PASSWORD.finditer(text):
        kind = Holds.MAYBE_PASSWORD if text.endswith(_HAS_AT_IN_PATHS, 0, match.start()) else Holds.PASSWORD
        if is_secret(match[1], kind):
            yield SecretSpan(*match.span(1))
    # Knowing the address of a webhook or a hosted tool server is often all that it takes to use it.
    for url in _URL.finditer(text):
        if _CAPABILITY_URL.search(url[0]) and "github" not in url[0]:
            for segment in _SEGMENT.finditer(text, url.start() + len("https://"), url.end()):
                if is_secret(segment[0], Holds.MAYBE_SECRET):
                    yield SecretSpan(*segment.span())


def _in_commands(text: str) -> Iterator[SecretSpan]:
    for match in _BEARER.finditer(text):
        kind = Holds.SECRET if re.search(r"\d", match[1]) and match[0].startswith("Bearer") else Holds.MAYBE_SECRET
        if is_secret(match[1], kind):
            yield SecretSpan(*match.span(1))
    for match in _SETTING.finditer(text):
        # "config set NAME VALUE" is also an English phrase.
        if span := value_span(text, *match.span(1), Holds.MAYBE_PASSWORD):
            yield span
