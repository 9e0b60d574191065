"""Says who owns a path, by a CODEOWNERS file as its forge reads it."""

import re
from collections.abc import Iterator

import re2  # type: ignore[import-untyped]
from codeowners import parse_owner, path_to_regex

from audits.sources.types import ForgeKind

# A forge uses the first of its places that holds a file.
LOCATIONS: dict[ForgeKind, tuple[str, ...]] = {
    "github": (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"),
    "gitlab": ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"),
    "gitea": ("CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS", ".github/CODEOWNERS"),
    "git": (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS", ".gitea/CODEOWNERS"),
}
_WORD = re.compile(r"(?:\\.|\S)+")
# GitLab's heading, with a number of approvals and the owners of the lines that name none.
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d*\])?(\s.*)?")
_LONGEST_LINE = 2000
_QUIET = re2.Options()
_QUIET.log_errors = False


def owners_of(kind: ForgeKind, codeowners: str, path: str) -> list[str]:
    """A file's owners as they are written: `@org/team`, `@name` or an email address. Later lines come first."""
    by_section: dict[str, list[str]] = {}
    excluded = set()
    for at, (section, pattern, owners) in enumerate(_rules(kind, codeowners)):
        plain, is_negated = pattern.removeprefix("!"), pattern.startswith("!")
        if kind == "gitea":
            # Every line that fits counts.
            section, fits = str(at), _fits_on_gitea(plain, path) != is_negated
        else:
            # On GitLab a pattern starts in any folder, unless it starts with a slash.
            fits = _fits(f"**/{plain}" if kind == "gitlab" and not plain.startswith("/") else plain, path)
            if fits and is_negated and kind != "github":
                excluded.add(section)
            fits &= not is_negated
        if fits:
            by_section.pop(section, None)
            by_section[section] = owners
    counting = (owners for section, owners in reversed(by_section.items()) if section not in excluded)
    return list(dict.fromkeys(owner for owners in counting for owner in owners))


def _rules(kind: ForgeKind, codeowners: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each line's section, pattern and owners."""
    section, defaults = "", list[str]()
    for line in map(str.strip, codeowners.splitlines()):
        if not line or line.startswith("#") or len(line) > _LONGEST_LINE:
            continue
        # Only GitLab reads owners after a #.
        line = line if kind == "gitlab" else line.partition(" #")[0]
        if kind in ("gitlab", "git") and (heading := _SECTION.fullmatch(line)):
            section, defaults = heading[1].lower(), _owners((heading[2] or "").split())
        else:
            pattern, *rest = _WORD.findall(line)
            yield section, pattern, _owners(rest) or defaults


def _owners(words: list[str]) -> list[str]:
    # `@@developer` is a role.
    return [word for word in words if parse_owner(word) and not word.startswith("@@")]


def _fits(glob: str, path: str) -> bool:
    """RE2 does the matching, since a pattern with many stars would keep Python's engine busy for hours."""
    try:
        return bool(re2.search(path_to_regex(glob).pattern.replace(r"\Z", "$"), path, _QUIET))
    except (ValueError, IndexError, re.error, re2.error):
        return False


def _fits_on_gitea(pattern: str, path: str) -> bool:
    """Gitea's patterns are regular expressions. Many files hold `*` or `/docs/` all the same, and mean GitHub's."""
    try:
        if re2.fullmatch(re.sub(r"\\(.)", r"\1", pattern), path, _QUIET):
            return True
    except re2.error:
        return _fits(pattern, path)
    return (pattern.startswith("/") or pattern.endswith("/")) and _fits(pattern, path)
