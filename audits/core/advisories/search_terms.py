"""Reads what a person types into the exposure search: a name, and perhaps some versions."""

import re
from dataclasses import dataclass, replace

from packageurl import PackageURL

from audits.core.advisories import versions
from audits.core.advisories.mentions import credential_key, host_key
from audits.core.advisories.model import ecosystem_of, package_key
from audits.core.agent_spec import Agents

_REGISTRIES = ("npm", "pypi", "go", "jsr", "crates.io", "rubygems", "maven", "nuget")
ECOSYSTEMS = (*_REGISTRIES, "oci", "git", "vscode", "product", "github actions")
# What comes along when a name is pasted from a command line, a sentence or a result.
_NOISE = re.compile(r"^(?:(?:npx|bunx|uvx)(?: -\S+)* |host:|credential:)|[()\"'`“”]")
_PURL_TYPES = {"docker": "oci", "github": "github actions", "githubactions": "github actions"}
_WORDS = {"before": "<", "below": "<", "after": ">", "above": ">", "up to": "<=", "≤": "<=", "≥": ">=", "version": ""}
_NUMBER = r"v?(\d+(?:\.\d+)*)(?:(?:\.[x*])+|([-+.][\w.+-]*|(?:a|b|rc)\d+))?"
_CLAUSE = re.compile(rf"(<=|>=|~=|!=|[<>^~]|=*) ?{_NUMBER}(?:[ ,]+(?:and )?|$)", re.ASCII | re.IGNORECASE)
# The first place at which a name can end and its versions begin.
_SPLIT = re.compile(r"(?<=\S) ?@|:(?=v?\d+\.\d)| (?=v?\d+\b|\*$|latest$)| ?(?=[<>=!~^])", re.IGNORECASE)
_TAG = re.compile(r"\w[\w./:-]*")
_COMMIT = re.compile(r"(?:sha256:)?(?=\d*[a-f])[\da-f]{7,64}")
_VARIABLE = re.compile(r"(?:\$\{* ?(?:secrets\.|env[.:])?|secrets\.)(\w+) ?\}*")
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)+")

# An operator and a version.
_Clause = tuple[str, str]


class TermsError(ValueError):
    """Its text says what cannot be read."""


@dataclass(frozen=True)
class VersionRange:
    text: str
    # A version is in it if it meets every clause of one of these. There are none for a tag or a commit.
    alternatives: list[list[_Clause]]

    def includes(self, package: str, version: str) -> bool | None:
        """None where the version is not known or not pinned, or cannot be compared."""
        if self.text == "*" or version == self.text or (_COMMIT.fullmatch(self.text) and version.startswith(self.text)):
            return True
        if not self.alternatives or not versions.is_exact(version) or versions.is_distribution_build(version):
            return None
        met = [[_meets(package, version, *clause) for clause in clauses] for clauses in self.alternatives]
        return True if any(map(all, met)) else False if all(False in one for one in met) else None


@dataclass(frozen=True)
class Terms:
    name: str
    ecosystem: str = ""
    range: VersionRange | None = None
    # Set where the text names one package beyond doubt, as a purl or an agent's name with a version does.
    package: str = ""

    @property
    def packages(self) -> list[str]:
        """Those whose whole name it is."""
        ecosystems = [self.ecosystem] if self.ecosystem else ECOSYSTEMS
        return [self.package] if self.package else [package_key(f"{one}:{self.name}") for one in ecosystems]

    @property
    def covering_hosts(self) -> list[str]:
        """The patterns, such as `*.example.com`, that would cover it if it is a host."""
        labels = self.name.lower().split(".") if _HOST.fullmatch(self.name) else []
        return ["host:" + ".".join(["*", *labels[cut:]]) for cut in range(1, len(labels) + 1)]

    def names(self, key: str) -> bool:
        """Whether it is the whole name of this credential or host, or a domain above the host."""
        under = ecosystem_of(key) == "host" and key.endswith(f".{self.name.lower()}") and "." in self.name
        return under or key in (host_key(self.name), credential_key(self.name))


def read_terms(text: str, agents: Agents) -> Terms:
    text = re.sub(r"^(v?\d+\.[\d.]+) (\D+)$", r"\2 \1", " ".join(_NOISE.sub(" ", text).split()))
    if text.startswith("pkg:"):
        return _from_purl(text)
    if "://" in text and not text.startswith("git:"):
        return Terms(host_key(text).removeprefix("host:"))
    for word, operator in _WORDS.items():
        text = re.sub(rf"(?: {word} |(?=\W){word} ?)(?=v?\d)", f" {operator}", text, flags=re.IGNORECASE)
    ecosystem = ecosystem_of(package_key(text)) if ":" in text else ""
    if ecosystem in ECOSYSTEMS:
        return replace(_split(text.partition(":")[2].strip()), ecosystem=ecosystem)
    variable = _VARIABLE.fullmatch(text)
    terms = Terms(variable[1]) if variable else _split(re.sub(r":\d+$", "", text))
    words = set(re.split(r"[ _-]", terms.name.lower()))
    for agent in agents.values():
        is_named = agent.words and agent.words[0] in words and words <= {*agent.words, *agent.label.lower().split()}
        if terms.range and agent.package and is_named:
            return replace(terms, package=agent.package)
    return terms


def _from_purl(text: str) -> Terms:
    try:
        purl = PackageURL.from_string(text)
    except ValueError:
        raise TermsError("That purl cannot be read. Write it like `pkg:npm/example-mcp@1.2.3`.") from None
    name = (":" if purl.type == "maven" else "/").join(filter(None, [purl.namespace, purl.name]))
    package = package_key(f"{_PURL_TYPES.get(purl.type, purl.type)}:{name}")
    return replace(_split(f"{name}@{purl.version or ''}"), package=package)


def _split(text: str) -> Terms:
    found = _SPLIT.search(text)
    name, rest = (text[: found.start()].strip(), text[found.end() :].strip()) if found else (text, "")
    if not name:
        raise TermsError("Give a name, such as `example-mcp` or `example-mcp < 2`.")
    if not (found and rest):
        return Terms(name)
    if not _COMMIT.fullmatch(rest) and all(alternatives := _alternatives(rest)):
        return Terms(name, range=VersionRange(rest, alternatives))
    if rest in ("*", "latest") or _COMMIT.fullmatch(rest) or ("@" in found[0] and _TAG.fullmatch(rest)):
        return Terms(name, range=VersionRange(rest, []))
    raise TermsError(f"“{rest}” cannot be read as versions. Write them like `1.2.3`, `1.2`, `< 2` or `>= 1.2, < 1.4`.")


def _alternatives(text: str) -> list[list[_Clause]]:
    """An empty one stands for a part that cannot be read."""
    text = re.sub(r"(v?\d[\d.]*)(?: (?:-|to|through) (?=v?\d)|[-–](?=\d+\.\d+\.\d))", r">=\1 <=", text)
    text = re.sub(r"(\S+) (?:or|and) (?:earlier|older|below|lower)\b", r"<=\1", text)
    text = re.sub(r"(\S+?)(?: (?:or|and) (?:later|newer|above|higher)\b|\+$)", r">=\1", text)
    found: list[list[_Clause]] = []
    for part in re.split(r" ?\|\| ?|,? or ", text):
        given = [(operator.strip("=") and operator, number + rest) for operator, number, rest in _CLAUSE.findall(part)]
        if _CLAUSE.sub("", part) or not given:
            return [[]]
        # No version equals two others, so a list of versions means any of them.
        found += [[("=", bound)] for operator, bound in given if not operator]
        if clauses := [clause for operator, bound in given if operator for clause in _plain(operator, bound)]:
            found.append(clauses)
    return found


def _plain(operator: str, bound: str) -> list[_Clause]:
    """npm's `^` and `~` and pip's `~=` each give a lowest version, and keep some of its numbers."""
    numbers = _numbers(bound)
    first_nonzero = next((place for place, one in enumerate(numbers, 1) if one), len(numbers))
    kept = {"^": first_nonzero, "~": 2, "~=": max(len(numbers) - 1, 1)}.get(operator)
    return [(">=", bound), ("=", ".".join(map(str, numbers[:kept])))] if kept else [(operator, bound)]


def _numbers(version: str) -> list[int]:
    found = re.match(r"v?([\d.]*)", version, re.IGNORECASE)
    return [int(one) for one in found[1].split(".") if one] if found else []


def _meets(package: str, version: str, operator: str, bound: str) -> bool | None:
    """`1.2` stands for all of 1.2.x, where that takes in more."""
    if operator in ("=", "!=", "<=") and re.fullmatch(r"\d+(?:\.\d+)?", bound):
        wanted = _numbers(bound)
        own = _numbers(version)[: len(wanted)]
        order: int | None = (own > wanted) - (own < wanted)
    else:
        order = versions.order(package, version, bound)
    if order is None:
        return None
    return order != 0 if operator == "!=" else "<=>"[order + 1] in operator
