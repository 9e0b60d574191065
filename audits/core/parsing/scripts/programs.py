"""The programs that hooks commonly run, and how a command line names the code that it starts."""

import posixpath
import re
from typing import Literal, NamedTuple

Language = Literal["shell", "python", "javascript", "other"]

# These decide nothing by themselves. The first print their arguments, the second what they read, the third neither.
PRINTERS = frozenset(("echo", "printf", "basename", "dirname", "realpath", "readlink"))
FILTERS = frozenset(("cat", "jq", "tee", "sed", "cut", "tr", "head", "tail", "sort", "uniq", "wc", "base64", "rev"))
BYSTANDERS = frozenset(
    "date logger mkdir touch rm mv cp chmod sleep pwd whoami hostname id uname mktemp stat ls which type hash git "  # noqa: SIM905
    "shopt umask shift wait break continue afplay say paplay aplay notify-send terminal-notifier osascript".split()
)
MATCHERS = frozenset(("grep", "egrep", "fgrep", "rg"))

_INTERPRETERS: dict[str, Language] = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh"), "shell"),
    **dict.fromkeys(("python", "py", "uv"), "python"),
    **dict.fromkeys(("node", "nodejs", "bun", "deno", "tsx", "ts-node"), "javascript"),
    **dict.fromkeys(("ruby", "perl", "php", "pwsh", "powershell"), "other"),
}
_SUFFIXES: dict[str, Language] = {
    **dict.fromkeys((".sh", ".bash", ".zsh"), "shell"),
    ".py": "python",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"), "javascript"),
    **dict.fromkeys((".rb", ".pl", ".php", ".ps1", ".cmd", ".bat"), "other"),
}
_INLINE = {"shell": re.compile("-[a-z]*c[a-z]*"), "python": re.compile("-c"), "javascript": re.compile("-e|--eval")}
_WRAPPERS = ("env", "command", "exec", "time", "timeout", "nice", "nohup", "npx", "bunx", "uv", "poetry", "pipenv")
_OPTIONS_WITH_VALUE = ("--with", "--python", "--project", "-o", "-euo", "-eo", "--import", "--require", "-X", "-W")
_NOT_A_PROGRAM = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|run")
_INTERPRETER_OPTION = re.compile(r"-.*|run")

SCRIPT_SUFFIXES = tuple(_SUFFIXES)
_BUILTINS = ("exit", "return", "test", "set", "read", "mapfile", "readarray", "cd", "trap", "source", ".", "eval")
# The commands whose arguments the analysis reads. `reading.keeping` drops the arguments of others.
WITH_READ_ARGUMENTS = (*PRINTERS, *MATCHERS, *_INTERPRETERS, *_WRAPPERS, *_BUILTINS, "printenv", "cat", "jq")


class StartedCode(NamedTuple):
    """What a command starts: code on its command line, a file, or with neither, code on standard input."""

    language: Language | None
    code: str | None = None
    path: str = ""
    # How many of the command's words this takes. The rest are its arguments.
    length: int = 1


def program_name(word: str) -> str:
    """A program in a repository's own folder keeps its path, so that `./hooks/grep` is not taken for grep."""
    return posixpath.basename(word) if word.startswith(("/bin/", "/usr/", "/opt/homebrew/")) else word


def interpreter(word: str) -> Language | None:
    return _INTERPRETERS.get(posixpath.basename(word).removesuffix(".exe").rstrip("0123456789."))


def language_by_suffix(path: str) -> Language | None:
    return _SUFFIXES.get(posixpath.splitext(path)[1].lower())


def language_of(path: str, text: str) -> Language | None:
    if not text.startswith("#!"):
        return language_by_suffix(path)
    return next(filter(None, map(interpreter, text[2:200].partition("\n")[0].split())), "other")


def _first_operand(words: list[str], start: int, skipped: re.Pattern[str] = _NOT_A_PROGRAM) -> int:
    while start < len(words) and skipped.fullmatch(words[start]):
        start += 2 if words[start] in _OPTIONS_WITH_VALUE else 1
    return start


def wrapper_length(words: list[str]) -> int:
    """How many words come before the program, as in `timeout 5 env A=1 program`."""
    index = 0
    while index < len(words) and program_name(words[index]) in _WRAPPERS:
        index = _first_operand(words, index + 1)
    return index


def start_of(words: list[str], *, wrapped: bool) -> StartedCode | None:
    """The code or file that a command starts. None for a program that is looked up on the PATH."""
    language = interpreter(words[0])
    if not language:
        # A bare name is a file after a wrapper, as in `uv run hook.py`.
        return (
            StartedCode(None, path=words[0]) if "/" in words[0] or (wrapped and language_by_suffix(words[0])) else None
        )
    # An interpreter's code may start with an assignment, as in `sh -c 'a=1; …'`.
    index = _first_operand(words, 1, _INTERPRETER_OPTION)
    if index >= len(words) or "-" in words[1:index] or "-s" in words[1:index]:
        return StartedCode(language)
    if language in _INLINE and any(map(_INLINE[language].fullmatch, words[1:index])):
        return StartedCode(language, code=words[index], length=index + 1)
    return None if "-m" in words[1:index] else StartedCode(language, path=words[index], length=index + 1)
