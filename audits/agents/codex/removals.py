"""The one kind of command that Codex holds up with no rule: `rm` with the force option."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile

from audits.core.policy.programs import basename, shell_script
from audits.core.policy.shell import Word, parse

_DEEPEST = 8
_ENV_OWN = re.compile(r"-i$|--$|--ignore-environment$|[^-=][^=]*=")
_FORCE = re.compile(r"--force$|-(?!-).*f")
_LITERAL = re.compile(r"""(?>[^'"\\$`*?\[{~]|'[^']*+'|"[^"\\$`]*+")++""")


def removes_by_force(argv: Sequence[str], depth: int = 0) -> bool:
    """It looks through `sudo`, `env`, `trap` and a shell's script, and through no other wrapper."""
    if not argv or depth > _DEEPEST:
        return False
    program, arguments = basename(argv[0]), argv[1:]
    if program == "rm":
        return any(map(_FORCE.match, takewhile(lambda word: word != "--", arguments)))
    if program == "sudo":
        return removes_by_force(arguments, depth + 1)
    if program == "env":
        return removes_by_force(list(dropwhile(_ENV_OWN.match, arguments)), depth + 1)
    if program == "trap":
        script = next((word for word in arguments if word != "--"), None)
    else:
        script = shell_script(argv) if len(argv) == 3 and program in ("sh", "bash", "zsh") else None
    return any(removes_by_force(inner, depth + 1) for inner in _literal_commands(script or ""))


def _literal_commands(text: str) -> Iterator[list[str]]:
    """Each command at any depth, less the words that need expanding and those that follow a redirect."""
    script = parse(text, joins_lines=True)
    for part in () if "error" in script.features else script.parts:
        if part.words and _is_literal(part.words[0]):
            yield [word.value for word in part.words if _is_literal(word) and word.text in part.text]


def _is_literal(word: Word) -> bool:
    return bool(_LITERAL.fullmatch(word.text))
