"""Cuts a command line down to the words that the analysis reads.

An argument list is handled as one line, with NEXT between its items. No file's text can hold that character.
"""

import re
from collections.abc import Callable

from audits.core.parsing import launchers
from audits.core.parsing.document import Span, replace_spans
from audits.core.parsing.limits import LimitError
from audits.core.parsing.scripts.programs import SCRIPT_SUFFIXES, WITH_READ_ARGUMENTS
from audits.core.policy.programs import names
from audits.core.policy.shell import parse
from audits.core.redaction import MARKER, NOT_KEPT, is_credential_name
from audits.reading.keeping.values import (
    bare_addresses,
    is_address,
    is_ordinary,
    references_only,
    value_in_pattern,
    without_fallbacks,
)

NEXT = "\0"
_LONGEST_PARSED = 10_000
_MOST_NEEDED = 20
_WORD = re.compile(r"(?>\$\{[^{}\0]*+\}|\\[^\s\"'\0]|[^\s\"'`;&|<>()\\\0])++")
_WINDOWS_PROGRAM = re.compile(r"\"?[A-Za-z]:[\\/][^\0]{0,200}?\.(?:exe|cmd|bat)\b", re.IGNORECASE)
_VALUE = r"""(?P<value>(?<=["'])(?<!\\.)[^"'\0]*+|[^\s"'`;&|<>()\0]*+)(?<!\$)"""
_ASSIGNMENT = re.compile(
    rf"""(?:(?<![^\s"'`;&|(^\0])[A-Z_][A-Z\d_]*+|(?:^|(?<=&& )|(?<=export )|(?<=\$env:))[A-Za-z_]\w*+)"""
    rf"""=(?!=)["']?+{_VALUE}"""
)
_HEADER = re.compile(r"""(?<![\w-])(?:-H|--header)[\s=\0]*+\\?["']?[\w-]++: *+(?P<value>[^"'\\\0\n]*+)""")
_OPTION = re.compile(r"--[A-Za-z][A-Za-z-]{0,40}|-[A-Za-z]{0,4}|/[cC]")
_SYNTAX = re.compile(rf"[^\w\s]{{1,2}}|-?\d|{MARKER}|{NOT_KEPT}")
_VARIABLE_NAME = re.compile(r"[A-Z]++(?>_[A-Z]++)++|TOKEN|PASSWORD")
_SCRIPT = re.compile(rf"[^:=]*\w(?:{'|'.join(map(re.escape, (*SCRIPT_SUFFIXES, '.jar')))})")
_STARTS_A_COMMAND = re.compile(r"(?:^[\s\"']*|(?:&&|;|\|) +[\"']?|\$\()\Z")
_ONLY_ASSIGNMENTS = re.compile(r"(?>\w++=\S*+ ++)++[\"']?")
_DROPPED_RUN = re.compile(rf"{NOT_KEPT}(?> ++{NOT_KEPT})++")
# Beside those that hooks are judged by, these start another program or say where it lies.
_ALSO_READ = names("sed awk git export local sudo xargs cmd uvx pipx npm pnpm pnpx yarn")
_READ_ARGUMENTS = re.compile("|".join([*map(re.escape, (*WITH_READ_ARGUMENTS, *_ALSO_READ)), r"python[\d.]*"]))


def without_values(line: str, *, even_ordinary: bool = True) -> str:
    """The line without the values of its variables, headers and URLs."""

    def assigned(found: re.Match[str]) -> str:
        value = found["value"]
        is_read = "$(" in value or "`" in value or _SCRIPT.fullmatch(value) or (value.isdigit() and len(value) == 1)
        if is_read or not value or (not even_ordinary and is_ordinary(value)):
            return found[0]
        return found[0].removesuffix(value) + value_in_pattern(value)

    line = _HEADER.sub(assigned, _ASSIGNMENT.sub(assigned, line))
    return bare_addresses(line, paths_too=even_ordinary)


def granting_rule(line: str) -> str:
    """Cut down an allow rule to its ordinary words. Agents save each approved command line whole, as a rule."""
    return _with_words(without_fallbacks(without_values(line)), _ordinary_only)


def limiting_rule(line: str) -> str:
    """Cut down a deny or ask rule. Its words stay however they are spelled, since they name what it stops."""
    return without_values(line, even_ordinary=False)


def shell_code(line: str) -> str:
    """Cut down a hook's command. The shell's own words stay, and the arguments of other programs go."""
    line = without_fallbacks(without_values(line))
    read: set[str] = set()
    unread: set[str] = set()
    for part in parse(line.replace(NEXT, " ")[:_LONGEST_PARSED]).parts:
        reads = bool(part.words and _READ_ARGUMENTS.fullmatch(launchers.program_name(part.words[0].value)))
        for index, word in enumerate(part.words):
            pieces = _WORD.findall(word.text)
            (read if reads or not index or "$(" in word.text else unread).update(pieces)
            reads = reads and not _SCRIPT.fullmatch(word.value)
    unread -= read
    return _with_words(line, lambda word: _names_only(word) if word in unread else _ordinary_only(word))


def launch(line: str) -> str:
    """Cut down a server's or helper's command. An argument stays only if it changes how the launch is judged."""
    line = without_fallbacks(bare_addresses(line, paths_too=False))
    wanted = _judged(line)
    trimmed = without_values(line)
    line = trimmed if _judged(trimmed) == wanted else line
    edits = [(found.span(), new) for found in _arguments(line) if (new := _names_only(found[0])) != found[0]]
    chosen: list[tuple[Span, str]] = []
    # Few arguments matter, so whole runs of them are tried at once.
    pending, needed = [edits], 0
    while pending:
        run = pending.pop()
        if _judged(replace_spans(line, chosen + run)) == wanted:
            chosen += run
        elif len(run) > 1:
            pending += [run[len(run) // 2 :], run[: len(run) // 2]]
        elif (needed := needed + 1) > _MOST_NEEDED:
            raise LimitError(f"what a command starts depends on more arguments than the limit of {_MOST_NEEDED}")
    line = replace_spans(line, chosen)
    shorter = _DROPPED_RUN.sub(NOT_KEPT, line)
    return shorter if _judged(shorter) == wanted else line


def _judged(line: str) -> launchers.Launch:
    command, *arguments = line.split(NEXT)
    return launchers.identify(launchers.words_of(command, arguments))


def _arguments(line: str) -> list[re.Match[str]]:
    """Every word but the programs."""
    assignments, spaced = _ONLY_ASSIGNMENTS.match(line), _WINDOWS_PROGRAM.match(line)
    words = _WORD.finditer(line, spaced.end() if spaced else 0)
    return [found for found in words if not _is_program(found, assignments.end() if assignments else 0)]


def _is_program(found: re.Match[str], first: int) -> bool:
    start = found.start()
    leads = start == first or _STARTS_A_COMMAND.search(found.string, max(start - 4, 0), start)
    return bool(leads) and "=" not in found[0] and (start <= first + 1 or is_ordinary(found[0]))


def _with_words(line: str, kept: Callable[[str], str]) -> str:
    """Apply `kept` to each word but the first, which is the program."""

    def replaced(found: re.Match[str]) -> str:
        return kept(found[0]) if found.start() or "=" in found[0] else found[0]

    return _WORD.sub(replaced, line)


def _ordinary_only(word: str) -> str:
    if is_ordinary(word) or _SCRIPT.fullmatch(word) or is_address(word):
        return word
    name, equals, value = word.partition("=")
    if equals and is_ordinary(name):
        return f"{name}={value_in_pattern(value)}"
    return _without_option_value(word)


def _names_only(word: str) -> str:
    """Keep the word only if it names an option, a script, a host or a variable."""
    name, equals, value = word.partition("=")
    is_variable = not value and _VARIABLE_NAME.fullmatch(name) and is_credential_name(name)
    if is_variable or any(known.fullmatch(word) for known in (_SYNTAX, _OPTION, _SCRIPT, _READ_ARGUMENTS)):
        return word
    if word.startswith(("http://", "https://")) and is_address(word):
        return bare_addresses(word, paths_too=True)
    if equals and value.strip("=") and (_OPTION.fullmatch(name) or (name.isupper() and name.isidentifier())):
        return f"{name}={references_only(value)}"
    return _without_option_value(word)


def _without_option_value(word: str) -> str:
    """A value may touch its option, as in -pVALUE."""
    if len(word) > 2 and word[0] == "-" and word[1].isalpha():
        return word[:2] + value_in_pattern(word[2:])
    return value_in_pattern(word)
