"""Finds where a step's shell script starts or installs an agent."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from audits.agents.registry import AGENTS
from audits.core.boundary import AgentName
from audits.core.ci import Given, Start
from audits.core.parsing.document import Node
from audits.core.parsing.launchers import program_name
from audits.core.parsing.types import InputError
from audits.core.policy import shell
from audits.core.policy.programs import FILE_WRITERS, SHELLS, WRAPPERS, only_reads, unwrapped
from audits.core.redaction import NOT_KEPT
from audits.reading.jobs.expressions import EXPRESSION
from audits.reading.jobs.keeping import Kept

_RUNNERS = re.compile(r"(?:npx|bunx|pnpx|(?:npm|pnpm|yarn|bun) (?:exec|dlx|x))\b")
_INSTALLERS = re.compile(r"(?:npm|pnpm|yarn|bun)(?: \S++)*? (?:install|i|add)\b")
# What hands the rest of its words to a container, a sandbox or an environment.
_CONTAINS = re.compile(r"(?!npm|pnpm|yarn|bun|cargo|go )\S++(?: compose)? (?:run|exec)\b|srt ")
_TAKE_A_SCRIPT = (*SHELLS, "su", "runuser", "script")
_RUN_NOTHING = (*FILE_WRITERS, "git", "gh", "glab")
_VARIABLE = re.compile(r"\$(?:\{(\w++)\}|(\w++))")
_PLACEHOLDER = re.compile(r"__unresolved_(\d++)__")
_SUBSTITUTION = re.compile(r"\$\(|`")
# How PowerShell continues a line, and takes a command's output.
_POWERSHELL = re.compile(r" `\n|^[ \t]*+\$\w++ = ", re.MULTILINE)
_MASK = re.compile(r"__expression_(\d++)__")
_COMMENT_LINE = re.compile(r"^[ \t]*+#.*", re.MULTILINE)
_PACKAGE = re.compile(r"(@?[^@]*+)(?:@(.*))?", re.DOTALL)
_PATH = re.compile(r"[\w./-]++")
_SHELL_SCRIPT = re.compile(r"(?!#!)|#!.*\b(?:ba|z|da|k)?sh\b")
_ARGUMENTS = re.compile(r'"\$@"|"\$\{@\}"|\$[@*]')
_MOST_SHELLS = 3


@cache
def programs() -> dict[str, tuple[AgentName, Callable[[Start], None]]]:
    return {name: (agent.name, read) for agent in AGENTS.values() for name, read in agent.ci.programs.items()}


@dataclass(eq=False)
class Unresolved:
    """Numbers what could not be resolved, so that each can travel through a text as one word."""

    names: list[str] = field(default_factory=list)

    def word(self, name: str) -> str:
        self.names.append(name)
        return f"__unresolved_{len(self.names) - 1}__"

    def given(self, text: str, node: Node, *, bare: bool = False) -> Given:
        names = tuple(name for at in _PLACEHOLDER.findall(text) for name in self.names[int(at) : int(at) + 1])
        spreads = bare and bool(_PLACEHOLDER.match(text))
        return Given(_PLACEHOLDER.sub(NOT_KEPT, text), node, names, spreads)

    def words(self, text: str, node: Node) -> list[Given]:
        """The words of an input that holds a command line, or a JSON list of them."""
        text = _COMMENT_LINE.sub("", text).replace("\\\n", " ")
        try:
            words = [str(one) for one in json.loads(text)] if text.lstrip().startswith("[") else shlex.split(text)
        except (ValueError, RecursionError):
            words = [self.word(node.key)]
        return [self.given(word, node, bare=True) for word in words]


def script_files(text: str, text_of: Callable[[str], str | None]) -> dict[str, str]:
    """The repository's files that the text may run and that name an agent, by the word that stands for each."""
    found = {}
    for word in {word for word in _PATH.findall(text) if word.startswith("./") or word.endswith((".sh", ".bash"))}:
        try:
            script = text_of(posixpath.normpath(word))
        except InputError:
            continue
        if script is not None and _may_run().search(f"{word} {script}"):
            found[word] = script
    return found


def cut_step(node: Node, kept: Kept) -> list[str]:
    """As `cut_script`, with the commands of each script file that it runs in that one's place."""

    def own(word: str) -> str | None:
        if (script := script_files(word, kept.text_of).get(word)) is not None:
            kept.script_files.add(posixpath.normpath(word))
            kept.spend(node, len(script))
        return script

    names_agent = _may_run().search(node.as_text) or script_files(node.as_text, kept.text_of)
    return cut_script(node.as_text, own) if names_agent else []


def cut_script(text: str, own: Callable[[str], str | None], depth: int = 0) -> list[str]:
    """The commands that start or install an agent, each with its variables. `own` gives a script file's text."""
    expressions: list[str] = []

    def mask(found: re.Match[str]) -> str:
        expressions.append(found[0])
        return f"__expression_{len(expressions) - 1}__"

    def unmask(line: str) -> str:
        return _MASK.sub(lambda one: "".join(expressions[int(one[1]) : int(one[1]) + 1]), line)

    lines = []
    for part in shell.parse(_POWERSHELL.sub(" ", EXPRESSION.sub(mask, text))).parts:
        words = _innermost(part.words)
        argv = [word.value for word in words]
        if depth < _MOST_SHELLS and (inner := _script_in(argv, part.full_text)):
            lines += cut_script(unmask(inner), own, depth + 1)
        elif (script := own(argv[at := _file_at(argv)]) if argv else None) is not None:
            # It is the repository's own program, whatever its name. The files that it runs in turn are not opened.
            if at or _SHELL_SCRIPT.match(script):
                given = unmask(" ".join(map(_spelled, words[at + 1 :])))
                exports = unmask("".join(f"export {one}\n" for one in part.assignments))
                lines += cut_script(
                    exports + given.join(_ARGUMENTS.split(script)), lambda word: own(word) and "", depth
                )
        elif argv[:1] == ["export"]:
            lines.append(unmask(part.text))
        elif _agent_at(argv) is not None:
            assigned = [*part.assignments, *(word.text for word in part.words[: -len(words)] if "=" in word.text[1:])]
            lines.append(unmask(" ".join([*(one for one in assigned if one[0] != "-"), *map(_spelled, words)])))
    return lines if any(not line.startswith("export ") for line in lines) else []


def _file_at(argv: list[str]) -> int:
    """Which word names the file that runs, as in `bash -e review.sh`."""
    is_shell = program_name(argv[0]) in SHELLS or argv[0] in ("source", ".")
    operands = (at for at in range(1, len(argv)) if argv[at][:1] != "-" and argv[at] != "pipefail")
    return next(operands, 0) if is_shell else 0


def _script_in(argv: list[str], text: str) -> str:
    """What the command has a shell run: the words of `eval`, the value of `-c`, or a here-document."""
    name = program_name(argv[0]) if argv else ""
    if name == "eval":
        return " ".join(argv[1:])
    given = (script for flag, script in pairwise(argv) if re.fullmatch(r"-[a-z]*c", flag))
    reads_input = name in SHELLS and all(word.startswith("-") for word in argv[1:]) and "<<" in text
    # An image's entry point may be a shell.
    takes_one = name in _TAKE_A_SCRIPT or (_CONTAINS.match(" ".join(argv[:3])) and _agent_at(argv) is None)
    return next(given, text.partition("\n")[2] if reads_input else "") if takes_one else ""


def _innermost(words: tuple[shell.Word, ...]) -> tuple[shell.Word, ...]:
    """The command that wrappers run in the end. Behind an unknown one, an agent's name alone is only a mention."""
    words = [words, *unwrapped(words, WRAPPERS)][-1]
    argv = [word.value for word in words]
    if not argv or _agent_at(argv) is not None or only_reads(tuple(argv)) or argv[0] in _RUN_NOTHING:
        return words
    contains = bool(_CONTAINS.match(" ".join(argv[:3])))
    for at in range(1, len(argv) - 1):
        if argv[at].startswith("-") or (argv[at - 1].startswith("-") and argv[at - 1] != "--"):
            continue
        if program_name(argv[at]) in SHELLS and (contains or argv[at - 1] == "--"):
            return words[at:]
        if only_reads(tuple(argv[at:])) and contains:
            break
        if (inner := _agent_at(argv[at:])) is not None and (inner or argv[at] in programs() or "/bin/" in argv[at]):
            unattended = AGENTS[programs()[_named(argv[at + inner])[0]][0]].ci.unattended
            if contains or any(word.partition("=")[0] in unattended for word in argv[at + inner + 1 :]):
                return words[at:]
    return words


@cache
def _may_run() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, programs())))


def _spelled(word: shell.Word) -> str:
    """With the script's own variables filled in, since the lines that set them are not kept."""
    if word.dynamic and _SUBSTITUTION.search(word.text):
        # Only a flag's name, and whether it is quoted, can be read of it.
        flag, rest = (
            re.split(r"(?<==)", word.text, maxsplit=1) if re.match(r"--[\w-]++=", word.text) else ("", word.text)
        )
        return flag + ('"$(:)"' if rest[0] == '"' else "$(:)")
    if word.dynamic or "$" not in word.text or word.text[0] == "'":
        return word.text
    return word.value if word.text[0] == "$" else '"' + re.sub(r'(["\\$`])', r"\\\1", word.value) + '"'


def _named(word: str) -> tuple[str, str]:
    """The program or package that a word names, and its version."""
    package, version = found.groups("") if (found := _PACKAGE.fullmatch(word)) else (word, "")
    return (package, version) if package in programs() else (program_name(word), "")


def _agent_at(argv: Sequence[str]) -> int | None:
    """Which word names the agent that the command starts or installs."""
    line = " ".join(argv[:6])
    if _INSTALLERS.match(line):
        return next((at for at, word in enumerate(argv) if _is_package(_named(word)[0])), None)
    start = runner[0].count(" ") + 1 if (runner := _RUNNERS.match(line)) else 0
    operands = (at for at in range(start, len(argv)) if not argv[at].startswith("-"))
    at = next((at for at in operands if not (start and argv[at - 1] in ("-p", "--package"))), None)
    return at if at is not None and _named(argv[at])[0] in programs() else None


def _is_package(name: str) -> bool:
    return name in programs() and ("/" in name or AGENTS[programs()[name][0]].package == f"npm:{name}")


@dataclass(eq=False)
class Shell:
    """The shell of one step."""

    kept: Kept
    unresolved: Unresolved
    # Gives a variable's resolved text and where it is set, or None.
    environment: Callable[[str], tuple[str, Node] | None]
    # The versions that the job has installed so far.
    versions: dict[AgentName, Given]
    # The `uses:`, or the script.
    node: Node
    assigned: dict[str, tuple[str, Node]] = field(default_factory=dict)

    def input(self, name: str) -> Given:
        return Given("", self.node)

    def has_input(self, name: str) -> bool:
        return False

    def arguments(self, name: str) -> list[Given]:
        return []

    def variable(self, name: str) -> Given:
        text, node = self.assigned.get(name) or self.environment(name) or ("", self.node)
        return self.unresolved.given(text, node)

    def starts(self, script: str, node: Node) -> Iterator[tuple[AgentName, Start]]:
        """`script` is lines that `cut_script` gave, with their expressions resolved."""
        for part in shell.parse(script).parts:
            is_export = part.argv[:1] == ("export",)
            for assignment in [word.text for word in part.words[1:]] if is_export else part.assignments:
                name, _, value = assignment.partition("=")
                self.kept.add(name if name.isidentifier() else "")
                words = [word for one in shell.parse(f": {value}").parts[:1] for word in one.words[1:]]
                self.assigned[name] = " ".join(map(self._expanded, words)), node
            if is_export or (at := _agent_at(part.argv)) is None:
                continue
            name, _ = _named(part.argv[at])
            agent, read = programs()[name]
            before = (word.partition("=")[0] for word in part.argv[:at])
            self.kept.add(" ".join([*(word for word in before if word[:1] == "-" or word.isalpha()), name]))
            self.kept.add(part.argv[at].rpartition("/")[2] if "@" not in part.argv[at] else "")
            installs = _INSTALLERS.match(" ".join(part.argv[:6]))
            for word in part.words if installs else part.words[: at + 1]:
                if _is_package(package := _named(word.value.removeprefix("--package="))[0]):
                    self.kept.add(package)
                    version = _named(self._expanded(word).removeprefix("--package="))[1]
                    self.versions[programs()[package][0]] = self.unresolved.given(version, node)
            if not installs:
                start = Start(self, node, [one for word in part.words[at + 1 :] for one in self._words(word, node)])
                start.version = self.versions.get(agent)
                read(start)
                yield agent, start

    def _expanded(self, word: shell.Word) -> str:
        def value(found: re.Match[str]) -> str:
            self.kept.add(name := found[1] or found[2])
            known = self.assigned.get(name) or self.environment(name)
            return known[0] if known else self.unresolved.word(f"${name}")

        if not word.dynamic:
            return word.value
        if re.search(r"\$[({]", _VARIABLE.sub("", word.value)) or "`" in word.value:
            return self.unresolved.word("a shell expansion")
        return _VARIABLE.sub(value, word.value)

    def _words(self, word: shell.Word, node: Node) -> list[Given]:
        text = self._expanded(word)
        is_bare = word.text[0] not in "\"'" or (word.dynamic and word.text.endswith('[@]}"'))
        return [
            self.unresolved.given(one, node, bare=is_bare) for one in (text.split() if word.text[0] == "$" else [text])
        ]
