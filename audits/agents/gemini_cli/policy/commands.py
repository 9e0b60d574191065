"""What Gemini CLI knows of commands by itself: which are safe, which are dangerous, and which run a script."""

import re
import shlex
from collections.abc import Sequence

from audits.core.policy.paths import place, resolve
from audits.core.policy.programs import FIND_ACTIONS, SHELLS, WRAPPERS, basename, names, unwrapped
from audits.core.policy.shell import Script, SimpleCommand, parse

_ALWAYS_SAFE = names("echo expr false id pwd seq tr true uname which whoami")
_SAFE_IN_PROJECT = names("base64 cat cd cut find grep head ls nl numfmt paste rev stat tac tail uniq wc")
_FIND_ACTIONS = FIND_ACTIONS - {"-rm", "-files0-from"}
_GIT_READS = names("status log diff show branch")
_GIT_OPTIONS_WITH_VALUE = names("-C --exec-path --git-dir --namespace --super-prefix --work-tree")
_GIT_ACTING = names("--output --ext-diff --textconv --exec --paginate")
_BRANCH_LISTING = names("--list -l --show-current -a --all -r --remotes -v -vv --verbose")
_EXPANSIONS = {"variable", "unknown-variable", "substitution", "quoted-substitution", "braces", "error"}
_SHELLS = SHELLS | names("ash mksh csh tcsh")
_WRAPPERS = WRAPPERS.keys() - names("flock noglob strace watch")


def _tokens(text: str) -> list[str]:
    """The words and operators of a whole line. Both lists are tested on these, so only the first command counts."""
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return text.split()


def is_dangerous(text: str) -> bool:
    tokens = _tokens(text)
    start = next((index for index, token in enumerate(tokens) if token != "sudo"), None)
    return start is not None and _acts(tokens[start], tokens[start + 1 :])


def _acts(program: str, arguments: Sequence[str]) -> bool:
    if program == "rm":
        return bool(arguments) and arguments[0] in ("-f", "-rf", "-fr")
    if program == "ln":
        return any(re.match(r"--symbolic$|-(?!-).*s", word) for word in arguments)
    if program == "find":
        return not _FIND_ACTIONS.isdisjoint(arguments)
    if program == "base64":
        return any(re.match(r"-o|--output(?:=|$)", word) for word in arguments)
    if basename(program) == "rg":
        return any(re.match(r"(?:-z|--search-zip)$|--(?:pre|hostname-bin)(?:=|$)", word) for word in arguments)
    return program == "git" and _git_acts(arguments)


def _git_acts(arguments: Sequence[str]) -> bool:
    if any(word.startswith(("-c", "--config-env")) for word in arguments):
        return True
    verb, rest = _git_verb(arguments)
    if verb == "branch":
        return not all(word in _BRANCH_LISTING or word.startswith("--format=") for word in rest)
    return verb in _GIT_READS and any(word.partition("=")[0] in _GIT_ACTING for word in rest)


def _git_verb(arguments: Sequence[str]) -> tuple[str, Sequence[str]]:
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in _GIT_OPTIONS_WITH_VALUE else 1
    return (arguments[index], arguments[index + 1 :]) if index < len(arguments) else ("", ())


def is_safe(script: Script) -> bool | None:
    """None where it depends on the machine, such as on whether a path lies in the project."""
    words = [word for part in script.parts for word in part.words]
    has_ansi_string = "unusual-quoting" in script.features and "$'" in script.text
    # Some shells take a `#` inside a word for a wildcard.
    has_wildcard = any(word.glob or (word.text == word.value and "#" in word.text) for word in words)
    if _EXPANSIONS.intersection(script.features) or has_ansi_string or has_wildcard:
        return False
    tokens = _tokens(script.text)
    if len(tokens) == 3 and tokens[0] in ("bash", "zsh") and tokens[1] in ("-c", "-lc"):
        return not re.search(r"[()<>]|^\s*(?:ba|z)sh\s", tokens[2]) and is_safe(parse(tokens[2]))
    return bool(tokens) and not _acts(tokens[0], tokens[1:]) and _reads_project(tokens[0], tokens[1:])


def _reads_project(program: str, arguments: list[str]) -> bool | None:
    if program == "git":
        return _git_verb(arguments)[0] in _GIT_READS
    if program == "sed":
        prints = len(arguments) in (2, 3) and arguments[0] == "-n" and re.fullmatch(r"\d+(,\d+)?p", arguments[1])
        return bool(prints) and _inside(arguments[2:])
    if program.startswith("/") and basename(program) == "rg":
        return None
    if program not in _SAFE_IN_PROJECT:
        return program in _ALWAYS_SAFE
    paths = [word for word in arguments if not word.startswith("-")]
    if program == "cd":
        return _inside(paths or ["~"])
    if program not in ("find", "base64"):
        paths += [word.partition("=")[2] for word in arguments if word.startswith("-")]
    if program == "grep":
        paths += [word[2:] for word in arguments if word.startswith("-f")]
    return _inside(paths)


def _inside(paths: list[str]) -> bool | None:
    """Every operand is taken for a path, even a pattern of `grep`. One that starts at `~` is taken to lie outside."""
    places = {"outside" if re.search("^~|[$`]", path) else place(resolve(path)) for path in paths}
    return False if "outside" in places else None if "unknown" in places else True


def direct_script(part: SimpleCommand) -> str | None:
    """The script of a plain `sh -c SCRIPT`. Rules for the script alone can approve such a command."""
    argv = part.argv
    if part.assignments or len(argv) < 3 or basename(argv[0]) not in ("sh", "bash", "zsh") or argv[1] != "-c":
        return None
    if part.words[2].text.startswith(("'", '"')):
        return argv[2].strip() if len(argv) == 3 else None
    return None if argv[2].startswith(("-", "+")) else " ".join(word.text for word in part.words[2:])


def wrapped_script(part: SimpleCommand) -> str | None:
    """The script that a shell, `eval`, `watch` or `env -S` is given, behind any wrappers."""
    argv: list[str] = []
    for words in unwrapped(part.words, _WRAPPERS):
        argv = [word.value for word in words]
        if basename(argv[0]) == "env" and argv[1:2] == ["-S"]:
            return " ".join(argv[2:]).strip()
        if basename(argv[0]) == "watch":
            watched = [*unwrapped(words, {"watch"})][1:]
            return " ".join(word.value for word in watched[0]) if watched else None
    program = basename(argv[0]) if argv else ""
    if program == "eval":
        return " ".join(argv[1:]).strip()
    return _shell_script(argv[1:]) if program in _SHELLS else None


def _shell_script(arguments: list[str]) -> str | None:
    index, has_script = 0, False
    while index < len(arguments) and arguments[index].startswith(("-", "+")):
        letters = "" if arguments[index].startswith("--") else arguments[index]
        has_script = has_script or "c" in letters
        index += 1 + letters.lower().count("o") + (arguments[index] in ("--rcfile", "--init-file"))
    return arguments[index].strip() if has_script and index < len(arguments) else None


def has_substitution(text: str) -> bool:
    """Gemini CLI goes by quotes alone, so arithmetic and the body of a quoted here-document count too."""
    for found in re.finditer(r"""\\.|'[^']*'?|"(?:\\.|[^"\\])*"?|([$<>]\(|`)""", text, re.DOTALL):
        in_quotes = found[0].startswith('"') and re.search(r"\$\(|`", re.sub(r"\\.", "_", found[0]))
        if found[1] or in_quotes:
            return True
    return False
