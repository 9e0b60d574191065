"""Follows every branch of a shell script's syntax, with signs in the place of values. Nothing is run."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from operator import or_
from typing import NamedTuple

from tree_sitter import Node

from audits.core.parsing.scripts.signs import (
    CODES,
    DATA,
    FAILURES,
    NOTHING,
    SOURCES,
    TESTS,
    UNKNOWN,
    Sign,
    decision_in,
    exit_code,
    is_never_set,
    refusal_in,
)
from audits.core.policy.shell import syntax_tree

_MAX_STEPS = 20_000
_LONGEST_VALUE = 10_000
EITHER = Sign.SUCCEEDS | Sign.FAILS
_LOOKS = re.compile(r"-[zdefrswx] [^&|=]*+")
# No agent fills in a template, as in {{tool_input.command}} or ${tool.name}.
_PLACEHOLDER = re.compile(r"\{\{ ?tool[\w.]*+ ?\}\}|\$\{tool\w*+\.[\w.]++\}")
_TESTED = {
    Sign.FROM_INPUT: Sign.TESTS_INPUT,
    Sign.FROM_UNSET_VARIABLE: Sign.TESTS_UNSET_VARIABLE,
    Sign.FROM_ARGUMENT: Sign.TESTS_ARGUMENT,
}


class Value(NamedTuple):
    # Without quotes. A part that is known only at run time stays as written.
    text: str
    signs: Sign = NOTHING


class TooComplexError(Exception):
    pass


def union(parts: Iterator[Sign] | list[Sign]) -> Sign:
    return reduce(or_, parts, NOTHING)


class ShellWalker(ABC):
    """Walks a script. Each node gives its exit codes, output and tests; one with no exit code has left the script."""

    def __init__(self) -> None:
        self.steps = 0
        self.variables: dict[str, Value] = {}
        self.functions: dict[str, Node] = {}
        self.literals: set[str] = set()
        self.options: set[str] = set()
        self.notes = self.exits = self.returns = self.last = NOTHING
        self.stdin, self.arguments, self.folder = Sign.FROM_INPUT, Sign.FROM_ARGUMENT, ""
        # The signs of the conditions that lead here, and whether this is a condition itself.
        self.conditions, self.is_condition = NOTHING, False
        self.always_succeeds = False

    @abstractmethod
    def _command(self, words: list[Value], stdin: Value | None) -> Sign:
        """What one simple command does. `stdin` is what a redirect or a here-document gives it."""

    @contextmanager
    def _with(self, **state: object) -> Iterator[None]:
        before = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        yield
        vars(self).update(before)

    def program(self, code: str) -> Sign:
        root = syntax_tree(_PLACEHOLDER.sub("{{tool}}", code).encode(errors="replace"))
        found = (self._subshell([root]) | self.notes) & ~(SOURCES | Sign.COMPARES)
        found = found & ~CODES | Sign.SUCCEEDS if self.always_succeeds else found
        return found | UNKNOWN if root.has_error else found

    def _subshell(self, nodes: list[Node]) -> Sign:
        with self._with(exits=NOTHING, options=set(self.options), folder=self.folder, is_condition=False):
            return self._sequence(nodes) | self.exits

    def _sequence(self, nodes: list[Node]) -> Sign:
        found = Sign.SUCCEEDS
        for node in nodes:
            if not node.is_named or node.type == "comment":
                continue
            result = self._run(node)
            if node.next_sibling and node.next_sibling.type == "&":
                result = Sign.SUCCEEDS | (Sign.UNKNOWN_OUTPUT if result & DATA else NOTHING)
            self.last, found = result, found & ~CODES | result
            if not result & CODES:
                break
        return found

    def _run(self, node: Node) -> Sign:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise TooComplexError
        match node.type:
            case "command" | "redirected_statement" | "pipeline" | "subshell" | "variable_assignment":
                result = self._statement(node)
                if "errexit" in self.options and not self.is_condition:
                    self.exits |= result & CODES
                return result
            case "list":
                return self._list(node, self._run)
            case "if_statement" | "elif_clause" | "while_statement":
                return self._conditional(node)
            case "case_statement":
                tested = self._test([self._value(part) for part in node.children_by_field_name("value")])
                bodies = [_without(item, "value") for item in node.children if item.type == "case_item"]
                return Sign.SUCCEEDS | union(self._branch(tested, body) for body in bodies)
            case "for_statement" | "c_style_for_statement":
                values = union(self._value(part).signs for part in node.children_by_field_name("value"))
                self.variables[_text(node.child_by_field_name("variable"))] = Value("$", values)
                return Sign.SUCCEEDS | self._sequence(node.children_by_field_name("body"))
            case "test_command":
                return self._test([Value(_text(node).lstrip("[! "), self._value(node).signs)])
            case "negated_command":
                return self._condition(node.children) & ~CODES | EITHER
        return self._block_or_definition(node)

    def _block_or_definition(self, node: Node) -> Sign:
        match node.type:
            case "function_definition":
                self.functions[_text(node.child_by_field_name("name"))] = node
                return Sign.SUCCEEDS
            case "declaration_command" | "variable_assignments":
                self._sequence([part for part in node.children if part.type == "variable_assignment"])
                return Sign.SUCCEEDS
            case "compound_statement" if node.children[0].type == "((":
                for name in re.findall(r"(\w+) *(?:\+\+|--|[-+]?=(?!=))", _text(node)[:200]):
                    self.variables[name] = Value("$", Sign.UNKNOWN_EXIT)
                return EITHER
            case "program" | "compound_statement" | "do_group" | "else_clause" | "ERROR":
                return self._sequence(node.children)
        return EITHER

    def _condition(self, nodes: list[Node]) -> Sign:
        with self._with(is_condition=True):
            return self._sequence(nodes)

    def _branch(self, condition: Sign, nodes: list[Node]) -> Sign:
        with self._with(conditions=self.conditions | condition):
            return self._sequence(nodes)

    def _conditional(self, node: Node) -> Sign:
        parts = node.children
        start = next((index for index, part in enumerate(parts) if part.type in ("then", "do_group")), 0)
        condition = self._condition(parts[:start])
        others = [part for part in parts if part.type in ("elif_clause", "else_clause")]
        bodies = [[part for part in parts[start:] if part not in others], *([other] for other in others)]
        found = condition & DATA | (NOTHING if others and others[-1].type == "else_clause" else Sign.SUCCEEDS)
        for body in bodies:
            self.last = condition
            found |= self._branch(condition, body)
        return found

    def _list(self, node: Node, run_last: Callable[[Node], Sign]) -> Sign:
        parts = [part for part in node.children if part.type != "comment"]
        left = self._condition(parts[:1])
        ends, goes_on = (FAILURES, Sign.SUCCEEDS) if parts[1].type == "&&" else (Sign.SUCCEEDS, FAILURES)
        found = left & ~CODES | left & ends
        if Sign.UNKNOWN_EXIT in left:
            found |= Sign.UNKNOWN_EXIT if parts[1].type == "&&" else Sign.SUCCEEDS
        if left & (goes_on | Sign.UNKNOWN_EXIT):
            with self._with(conditions=self.conditions | left):
                found |= run_last(parts[-1])
        return found

    def _statement(self, node: Node, redirects: tuple[Node, ...] = ()) -> Sign:
        """The grammar hangs a redirect on a whole list or pipeline. The shell gives it to the last command."""
        redirects += tuple(node.children_by_field_name("redirect"))
        body = node.child_by_field_name("body")
        if node.type == "redirected_statement" and body:
            return self._statement(body, redirects)
        if node.type == "list":
            return self._list(node, lambda last: self._statement(last, redirects))
        if node.type == "pipeline":
            return self._pipeline(node.named_children, redirects)
        stdin, prints, late_words = self._redirects(redirects)
        with self._with(stdin=self.stdin if stdin is None else stdin.signs):
            if node.type == "command":
                words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument"), *late_words]
                found = self._command([self._value(word) for word in words], stdin)
            elif node.type == "variable_assignment":
                found = self._assign(node)
            elif node.type == "subshell":
                found = self._subshell(node.children)
            else:
                found = Sign.SUCCEEDS if node.type == "redirected_statement" else self._run(node)
        return self._after_heredoc(found if prints else found & ~DATA, redirects)

    def _pipeline(self, stages: list[Node], redirects: tuple[Node, ...]) -> Sign:
        found = self.stdin
        for stage in (stage for stage in stages if stage.type != "comment"):
            earlier = found & (TESTS | CODES if "pipefail" in self.options else TESTS)
            with self._with(stdin=found & DATA, exits=NOTHING):
                found = earlier | self._statement(stage, redirects if stage == stages[-1] else ()) | self.exits
        return found

    def _redirects(self, nodes: tuple[Node, ...]) -> tuple[Value | None, bool, list[Node]]:
        """The new standard input, whether output still gets out, and arguments written after a target."""
        stdin, prints, late_words = None, True, []
        for node in (*nodes, *(inner for outer in nodes for inner in redirects_of(outer))):
            targets = node.children_by_field_name("destination")
            late_words += targets[1:]
            if node.type != "file_redirect":
                value = self._join([p for p in node.named_children if p.type == "heredoc_body"] or node.children[-1:])
                stdin = Value(value.text, value.signs & DATA | self._printed(value.text))
            elif re.match("(?:1|&)?>", _text(node)):
                prints = _text(node).endswith(("&1", "/dev/stdout"))
            elif targets and _text(node).startswith("<"):
                stdin = Value("$", self._file(self._value(targets[0])))
        return stdin, prints, late_words

    def _after_heredoc(self, found: Sign, redirects: tuple[Node, ...]) -> Sign:
        """The grammar puts the rest of a here-document's first line inside the redirect."""
        for node in (one for one in redirects if one.type == "heredoc_redirect"):
            for pipe in (part for part in node.children if part.type == "pipeline"):
                with self._with(stdin=found & DATA):
                    found = self._pipeline(pipe.named_children, ())
            if rest := node.children_by_field_name("right"):
                is_or = _text(node.child_by_field_name("operator")) == "||"
                found = (found & ~CODES | Sign.SUCCEEDS if is_or else found) | self._branch(found, rest)
        return found

    def _assign(self, node: Node) -> Sign:
        parts = node.children_by_field_name("value")
        value, name = self._join(parts), _text(node.child_by_field_name("name"))
        before = self.variables.get(name, Value("")).signs
        self.variables[name] = Value(value.text, before | value.signs)
        return value.signs & CODES | Sign.SUCCEEDS if "$(" in _text(node) else Sign.SUCCEEDS

    def _join(self, nodes: list[Node]) -> Value:
        values = [self._value(node) for node in nodes]
        text = "".join(value.text for value in values)
        if len(text) > _LONGEST_VALUE:
            return Value("$", Sign.UNKNOWN_OUTPUT | union(value.signs for value in values))
        return Value(text, union(value.signs for value in values))

    def _value(self, node: Node) -> Value:
        text = _text(node)
        match node.type:
            case "simple_expansion" | "expansion":
                return self._expansion(node)
            case "command_substitution" | "process_substitution":
                if redirects := node.children_by_field_name("redirect"):
                    return Value(text, (self._redirects(tuple(redirects))[0] or Value("")).signs)
                found = self._subshell(node.children) & (DATA | CODES)
                return Value("$PWD" if re.match(r".\(?(?:git rev-parse --show-toplevel|pwd)", text) else "$()", found)
            case "arithmetic_expansion":
                return Value(text, Sign.UNKNOWN_EXIT)
            case "number" if re.fullmatch("-?[0-9]{1,9}", text):
                return Value(text, exit_code(int(text)))
            case "string" | "heredoc_body":
                value = self._interpolated(node)
            case "raw_string" | "ansi_c_string":
                value = Value(text.partition("'")[2][:-1])
            case _ if node.children:
                value = self._join(node.children)
            case _:
                value = Value(re.sub(r"\\(.)", r"\1", text))
        self.literals.add(value.text)
        if "{{tool}}" in value.text:
            return Value(value.text, value.signs | Sign.FROM_UNSET_VARIABLE)
        return (
            Value(value.text, exit_code(int(value.text)))
            if re.fullmatch("[0-9]", value.text) and "$" not in text
            else value
        )

    def _interpolated(self, node: Node) -> Value:
        source, texts, found, done = node.text or b"", [], NOTHING, 0
        for part in (part for part in node.named_children if not part.type.endswith("_content")):
            value = self._value(part)
            texts += [source[done : part.start_byte - node.start_byte].decode(errors="replace"), value.text]
            found, done = found | value.signs, part.end_byte - node.start_byte
        text = "".join([*texts, source[done:].decode(errors="replace")])
        if len(text) > _LONGEST_VALUE:
            return Value("$", found | Sign.UNKNOWN_OUTPUT)
        return Value(re.sub(r'\\([$`"\\])', r"\1", text[1:-1]) if node.type == "string" else text, found)

    def _expansion(self, node: Node) -> Value:
        name = re.sub(r"^\$\{?[#!]?(\w+|.).*", r"\1", _text(node), flags=re.DOTALL)
        fallback = self._join(node.named_children[1:]).signs
        if name == "?":
            return Value("$?", self.last & CODES)
        if name in self.variables:
            return Value(self.variables[name].text, self.variables[name].signs | fallback)
        if name in tuple("123456789@*"):
            return Value(f"${name}", self.arguments | fallback)
        return Value(f"${name}", fallback | (Sign.FROM_UNSET_VARIABLE if is_never_set(name) else NOTHING))

    def _test(self, values: list[Value], stdin: Sign = NOTHING) -> Sign:
        sources = union(value.signs for value in values) | stdin
        tests = union(test for source, test in _TESTED.items() if source in sources)
        only_looks = bool(values and _LOOKS.fullmatch(values[0].text))
        # Checking that there is any input judges no call.
        if only_looks and values[0].text.startswith("-z"):
            tests &= ~Sign.TESTS_INPUT
        self.notes |= tests
        return EITHER | tests | (NOTHING if only_looks else Sign.COMPARES)

    def _printed(self, text: str) -> Sign:
        self.notes |= refusal_in(text)
        return decision_in(text, self.literals) | refusal_in(text)

    def _file(self, name: Value) -> Sign:
        return self.stdin if name.text in ("-", "/dev/stdin") else Sign.UNKNOWN_OUTPUT | name.signs & DATA


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _without(node: Node, field: str) -> list[Node]:
    return [child for index, child in enumerate(node.children) if node.field_name_for_child(index) != field]


def redirects_of(node: Node) -> tuple[Node, ...]:
    return tuple(node.children_by_field_name("redirect"))
