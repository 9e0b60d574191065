"""Makes users' text inert on a forge: it mentions nobody, closes nothing, runs no quick action and links nowhere."""

import re
import string

# Forges look for mentions and references after Markdown's escapes are undone, so those alone do not stop them.
_BREAK = "\N{ZERO WIDTH SPACE}"
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_JOINING = re.compile(r"""(?<=[!#$%&*./:<@\[^~-])(?=\S)""")
# GitLab acts on `closes #1` even inside code.
_ISSUE_NUMBER = re.compile(r"(?:(?<=[#!])|(?<=[A-Z]-)|(?<=issue:)|(?<=issues/)|(?<=items/)|(?<=incident/))(?=\d)")


def inert_title(text: str) -> str:
    """For a title or a commit's subject, which are one line and not Markdown."""
    return _JOINING.sub(_BREAK, _one_line(text))


def inert_text(text: str) -> str:
    """For a paragraph of a description. Line breaks stay."""
    return "\n".join(_PUNCTUATION.sub(r"\\\g<0>", inert_title(line)) for line in text.splitlines())


def inert_code(text: str) -> str:
    """A span of code, for a path, key or package that a reader may copy. Put a space or a line's end on each side."""
    line = _ISSUE_NUMBER.sub(_BREAK, _one_line(text))
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if line else ""


def inert_prose(text: str) -> str:
    """For one line in which backticks mark code, as in a finding's message."""
    line = ""
    for at, part in enumerate(_one_line(text).split("`")):
        if at % 2:
            # Two fences that touched would be read as one.
            line += (" " if line.endswith("`") else "") + inert_code(part)
        else:
            before = " " if part.startswith(" ") else ""
            after = " " if part.endswith(" ") and part != " " else ""
            line += before + inert_text(part) + after
    return line


def as_shown(markdown: str) -> str:
    """Undoes the escapes, to show a person what a forge will show. Code stays between backticks."""
    found = re.sub(r"\\(.)|` (.*?) `", lambda match: match[1] or f"`{match[2]}`", markdown)
    return found.replace(_BREAK, "")


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))
