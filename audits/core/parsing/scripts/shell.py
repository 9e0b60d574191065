"""What a shell hook can do: `shell_walker` follows its syntax, and this judges each command."""

import posixpath
import re
from collections.abc import Callable

from audits.core.parsing.scripts import javascript, programs, python
from audits.core.parsing.scripts.shell_walker import EITHER, ShellWalker, TooComplexError, Value, redirects_of, union
from audits.core.parsing.scripts.signs import (
    CODES,
    DATA,
    NOTES,
    NOTHING,
    SOURCES,
    TESTS,
    UNKNOWN,
    Sign,
    is_never_set,
)

# The signs of the script at a path, as the command spells it.
Lookup = Callable[[str], Sign]

_JUDGING = TESTS | Sign.COMPARES | Sign.EXITS_2 | Sign.UNKNOWN_EXIT


def signs(code: str, lookup: Lookup = lambda path: UNKNOWN) -> Sign:
    """The signs of a script that is given the tool call on standard input."""
    try:
        return _Shell(lookup).program(code)
    except (TooComplexError, RecursionError):
        return UNKNOWN


def signs_of_code(language: programs.Language | None, code: str) -> Sign:
    if language == "javascript":
        return javascript.signs(code)
    return python.signs(code) if language == "python" else signs(code) if language == "shell" else UNKNOWN


class _Shell(ShellWalker):
    """Knows what the shell's own commands, common programs and other scripts do."""

    def __init__(self, lookup: Lookup) -> None:
        super().__init__()
        self.lookup = lookup

    def _exit_code(self, values: list[Value]) -> Sign:
        if not values:
            return self.last & CODES
        code = values[0].signs & CODES | (Sign.UNKNOWN_EXIT if values[0].signs & DATA else NOTHING) or Sign.UNKNOWN_EXIT
        self.notes |= Sign.REACHES_EXIT_2 if Sign.EXITS_2 in code else NOTHING
        # `command -v jq || exit 1` reports a missing tool. An exit that follows a judgement, or says why, refuses.
        judged = self.conditions & _JUDGING or Sign.WORDS_OF_REFUSAL in self.last
        if Sign.FAILS in code and Sign.UNKNOWN_EXIT not in code and (judged or not self.conditions):
            return code | Sign.REFUSES_WITH_OTHER_CODE
        return code

    def _command(self, words: list[Value], stdin: Value | None) -> Sign:
        texts = [word.text for word in words]
        if texts[:1] == ["command"] and texts[1:2] in (["-v"], ["-V"]):
            return EITHER
        if not (rest := words[programs.wrapper_length(texts) :]):
            return Sign.SUCCEEDS
        name = programs.program_name(rest[0].text)
        if name in self.functions:
            return self._call(name, rest[1:])
        if name in ("exit", "return"):
            code = self._exit_code(rest[1:])
            self.exits, self.returns = (
                (self.exits | code, self.returns) if name == "exit" else (self.exits, self.returns | code)
            )
            return NOTHING
        found = (
            self._builtin(name, rest[1:])
            or self._common(name, rest[1:])
            or self._start(rest, stdin, wrapped=rest != words)
        )
        if texts[0] == "exec":
            self.exits |= found & CODES
            return found & ~CODES
        return found

    def _call(self, name: str, values: list[Value]) -> Sign:
        # Taken out while it runs, so that a call of itself counts as unknown.
        function = self.functions.pop(name)
        with self._with(arguments=union(value.signs for value in values), returns=NOTHING):
            found = self._statement(function.children_by_field_name("body")[0], redirects_of(function)) | self.returns
        self.functions[name] = function
        return found

    def _builtin(self, name: str, values: list[Value]) -> Sign:
        """Returns nothing for a command that is not one of the shell's own."""
        texts = [value.text for value in values]
        match name:
            case "false":
                return Sign.FAILS | (Sign.REFUSES_WITH_OTHER_CODE if self.conditions & TESTS else NOTHING)
            case "test" | "[":
                return self._test([Value(" ".join(texts).lstrip("! "), union(value.signs for value in values))])
            case "set":
                for option, spelling in (("errexit", r"(?<!\S)(?:-\w*e|-\w*o errexit)"), ("pipefail", "-.*pipefail")):
                    self.options |= {option} if re.search(spelling, " ".join(texts)[:200]) else set()
            case "read" | "mapfile" | "readarray":
                self.variables |= {text: Value("$", self.stdin) for text in texts}
                return EITHER
            case "cd":
                self.folder = posixpath.join(self.folder, *texts[:1]) if "$" not in "".join(texts[:1])[:1] else texts[0]
                return EITHER
            case "trap" if texts:
                self._trap(texts[0], texts[1:])
            case "source" | "." | "eval":
                self.exits |= Sign.UNKNOWN_EXIT
                return UNKNOWN
            case "true" | ":":
                pass
            case _:
                return NOTHING
        return Sign.SUCCEEDS

    def _trap(self, handler: str, signals: list[str]) -> None:
        """A trap may replace the exit code. One that only tidies up does not."""
        if "EXIT" in signals:
            self.always_succeeds = not self.conditions and handler.rpartition(";")[2].strip() == "exit 0"
        if handler != "-" and (found := self._code("shell", handler)) & ~EITHER:
            self.exits |= found

    def _common(self, name: str, values: list[Value]) -> Sign:
        """Nothing for a program that is not known."""
        given, text = union(value.signs for value in values) & DATA, " ".join(value.text for value in values)
        operands = [value for value in values if value.text == "-" or not value.text.startswith("-")]
        if name in programs.PRINTERS:
            return Sign.SUCCEEDS | given | self._printed(text)
        if name == "printenv":
            return EITHER | (Sign.FROM_UNSET_VARIABLE if is_never_set(text) else NOTHING)
        if name in programs.MATCHERS:
            stdin = NOTHING if len(operands) > 1 and "-e" not in text.split() else self.stdin
            return self._test(values, stdin) | (given | stdin) & SOURCES
        if name == "cat" and operands:
            return EITHER | union(map(self._file, operands))
        if name == "jq" and "halt_error" not in text:
            stdin = NOTHING if re.search(r"(?<!\S)(?:-[a-z]*n|--null-input)", text) else self.stdin & SOURCES
            tests = self._test(values, stdin) if re.search(r"(?<!\S)-[a-z]*e|\b(?:if|select)\b", text) else EITHER
            return tests | given | stdin | self._printed(text) | (self.stdin if "." in text.split() else NOTHING)
        if name in programs.FILTERS and name != "jq":
            return EITHER | self.stdin
        return EITHER if name in programs.BYSTANDERS else NOTHING

    def _start(self, words: list[Value], stdin: Value | None, *, wrapped: bool) -> Sign:
        start = programs.start_of([word.text for word in words], wrapped=wrapped)
        arguments = words[start.length if start else 1 :]
        given = union(word.signs for word in arguments) & SOURCES
        passed_on = given | self.stdin & SOURCES
        if not start:
            return UNKNOWN | passed_on
        if start.path:
            found = self.lookup(start.path if start.path[0] in "$~%" else posixpath.join(self.folder, start.path))
        else:
            code = start.code or (stdin.text if stdin else None)
            found = self._code(start.language, code) if code else UNKNOWN
        # Its tests are of what it is given here. An argument that is not given is as empty as an unset variable.
        tests = found & Sign.TESTS_UNSET_VARIABLE
        may_test = Sign.UNKNOWN_EXIT in found and not (self.conditions | found) & TESTS
        if may_test or Sign.TESTS_INPUT in found:
            tests |= self._test([], self.stdin)
        if Sign.TESTS_ARGUMENT in found:
            tests |= self._test([], given if arguments else Sign.FROM_ARGUMENT)
        self.notes |= found & NOTES & ~TESTS | tests & TESTS
        return found & ~TESTS | tests & TESTS | passed_on

    def _code(self, language: programs.Language | None, code: str) -> Sign:
        if language != "shell":
            return signs_of_code(language, code)
        inner = _Shell(self.lookup)
        inner.steps, inner.folder, inner.functions = self.steps + 100, self.folder, dict(self.functions)
        found = inner.program(code)
        self.steps = inner.steps
        return found
